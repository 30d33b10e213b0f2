//! The parts of a test that no compiler would read, installed or not.

use testfile::{OUTPUT_PREFIX, Program, TestError, Variant};

use crate::Definition;

/// Fails if none of `all` would read some part of a test, unless a `NOLINT:` line in its `text`
/// accepts that. One of a table's tests is not `is_alone`, and may have parts that are for the others.
pub fn refuse_unread(
    program: &Program,
    text: &str,
    all: &[Definition],
    is_alone: bool,
) -> Result<(), TestError> {
    // A source or a pipeline that others merely override would serve one more target or language.
    let suits = |compiler: &Definition, index: usize| {
        compiler.choose(&[program.variants[index].kind()]).is_some()
    };
    let parts = if is_alone {
        untaken(program, all, suits)
    } else {
        Vec::new()
    };
    let parts = parts.into_iter().map(|error| (error, "unused-part"));
    let check = unread_check(program, all, is_alone).map(|error| (error, "unused-prefix"));
    (parts.chain(check)).try_for_each(|(error, kind)| error.unless_accepted(kind, text))
}

/// Each source that none of `all` takes, and a pipeline that no source has. In a table, another
/// test may be the one that needs them.
pub fn unread_parts(program: &Program, all: &[Definition]) -> Vec<TestError> {
    let kinds = Vec::from_iter(program.variants.iter().map(Variant::kind));
    let mut parts = untaken(program, all, |compiler, index| {
        compiler.choose(&kinds) == Some(index)
    });
    parts.extend(program.unused_pipeline());
    parts
}

/// Each of `all` followed by one that takes its module. A test may have check lines for such a chain
/// in a run that does not name it, as it may for a compiler that is not installed.
pub fn with_translators(all: &[Definition]) -> impl Iterator<Item = Definition> {
    let translators = all.iter().filter(|it| it.takes_a_module());
    translators.flat_map(|next| {
        all.iter()
            .filter(|it| it.feeds(next))
            .map(|it| it.then(next))
    })
}

fn untaken(
    program: &Program,
    all: &[Definition],
    takes: impl Fn(&Definition, usize) -> bool,
) -> Vec<TestError> {
    let variants = program.variants.iter().enumerate();
    let untaken = variants.filter(|&(index, _)| !all.iter().any(|compiler| takes(compiler, index)));
    let sources = untaken.filter_map(|(_, variant)| variant.sources.first());
    let errors = sources.map(|source| TestError {
        line: source.first_line.max(2) - 1,
        message: format!("no compiler takes `{}`", source.file_name),
    });
    errors.collect()
}

/// The first check line whose prefix names none of `all`, nor the target of one. If `is_alone`, and so not
/// one of a table's tests, the compiler must also take a source that the line is for.
fn unread_check(program: &Program, all: &[Definition], is_alone: bool) -> Option<TestError> {
    let kinds = Vec::from_iter(program.variants.iter().map(Variant::kind));
    let unread = program.target_checks.iter().find(|check| {
        let applies = |index: usize| {
            let sources = program.variants[index].sources.iter();
            (sources.flat_map(|source| &source.checks)).any(|checks| checks.applies(check.line))
        };
        let reads = |compiler: &Definition| {
            compiler.reads(&check.prefix)
                && (!is_alone || compiler.choose(&kinds).is_some_and(applies))
        };
        let is_of_output = check.prefix == OUTPUT_PREFIX
            && (program.pipeline.is_some() || !program.language_pipelines.is_empty());
        !is_of_output && !all.iter().any(reads) && !with_translators(all).any(|it| reads(&it))
    })?;
    Some(TestError {
        line: unread.line,
        message: format!(
            "no compiler of this source has a target or a name for `{}`, so this line checks nothing",
            unread.prefix
        ),
    })
}

#[cfg(test)]
mod tests {
    use testfile::{Body, Test};

    use super::*;

    fn lines(text: &str, is_alone: bool) -> Vec<usize> {
        let Body::Program(program) = Test::parse(text, "a.test").unwrap().body else {
            panic!("{text}");
        };
        let all = Vec::from_iter(Definition::presets());
        let parts = unread_parts(&program, &all).into_iter();
        let errors = parts.chain(unread_check(&program, &all, is_alone));
        errors.map(|error| error.line).collect()
    }

    #[test]
    fn what_no_compiler_reads_is_found() {
        for (text, line) in [
            ("//--- source.hlsl\n//--- source.wsgl\n", 2),
            ("//--- source.hlsl\n//--- source.spriv.hlsl\n", 2),
            ("//--- source.hlsl\n// CHECK-SPRIV: a\n", 2),
            ("//--- source.hlsl\n// CHECK-NO: a\n", 2),
            (
                "//--- source.hlsl\n//--- source.comp\n// CHECK-DXIL: a\n",
                3,
            ),
            (
                "//--- source.cl\n//--- pipeline.yaml\n//--- pipeline.cl.yaml\n",
                2,
            ),
        ] {
            assert_eq!(lines(text, true), [line], "{text}");
        }
        let shared = "// CHECK-DXIL-NOT: a\n//--- source.comp\n";
        assert!(lines(shared, false).is_empty());
        assert!(lines(&format!("{shared}//--- source.hlsl\n"), true).is_empty());
    }
}
