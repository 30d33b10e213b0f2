//! The short form: `source.*` sections and a pipeline, with no RUN lines.

use std::ops::Range;
use std::path::{Component, Path};
use std::sync::Arc;

use crate::limits::{SECTIONS, at_most};
use crate::{
    Entry, Language, PipelineSource, Program, Section, ShaderStage, Source, TestError, Variant,
    keywords, sections, unread,
};

const PIPELINE: &str = "pipeline.yaml";

/// The check lines of one source. A test's sources share its text.
#[derive(Clone, Debug)]
pub struct Checks {
    test: Arc<str>,
    /// The lines of each source, in order.
    spans: Arc<[Range<usize>]>,
    own: usize,
}

impl Checks {
    /// Whether a check on this line of the test is for this source.
    pub fn applies(&self, line: usize) -> bool {
        applies(line, &self.spans, self.own)
    }

    /// The test, with the lines of its other sources left blank.
    pub fn text(&self) -> String {
        let lines = self.test.lines().zip(1..);
        let kept = lines.map(|(line, at)| if self.applies(at) { line } else { "" });
        kept.flat_map(|line| [line, "\n"]).collect()
    }
}

/// A line in a source section is for that source, and a line outside them all is for each.
fn applies(line: usize, spans: &[Range<usize>], own: usize) -> bool {
    let next = spans.partition_point(|span| span.end <= line);
    next == own || spans.get(next).is_none_or(|span| line < span.start)
}

pub(crate) fn parse(text: &str) -> Result<Program, TestError> {
    check_separators(text)?;
    let mut program = Program {
        target_checks: unread::target_checks(text),
        ..Program::default()
    };
    let mut sources = Vec::new();
    let sections = at_most(SECTIONS, "sections", sections(text)?, |it| {
        it.first_line - 1
    })?;
    if let Some(first) = sections.first() {
        let before = text.split_inclusive('\n').take(first.first_line - 2);
        unread::refuse_outside(&text[..before.map(str::len).sum()], 1)?;
    }
    for section in sections {
        if section.name == PIPELINE {
            program.pipeline = Some(PipelineSource::Yaml(with_yaml_comments(section)));
        } else if let Some(language) = language_of_pipeline(&section.name) {
            if (program.language_pipelines.iter()).any(|(other, _)| *other == language) {
                return Err(doubled(section.first_line));
            }
            let source = PipelineSource::Yaml(with_yaml_comments(section));
            program.language_pipelines.push((language, source));
        } else if section.name.starts_with("source.") {
            sources.push(section);
        } else if section.name == "end" {
            unread::refuse_outside(&section.text, section.first_line)?;
        } else {
            program.includes.push(section);
        }
    }
    if sources.is_empty() {
        return Err(TestError::new(
            1,
            "the test has no RUN line and no source section; add one such as `//--- source.hlsl`",
        ));
    }
    let lines = |keyword| keywords::limited(keyword, keywords::lines(text, keyword));
    let flags = lines(keywords::FLAGS)?.map(keywords::flags);
    program.flags = flags.collect::<Result<_, _>>()?;
    program.levels = keywords::levels(lines("OPT")?)?;
    if !program.includes.is_empty() {
        let lines = || text.lines().filter(|line| !line.contains("--- "));
        let includes = Vec::from_iter(lines().filter(|line| line.contains("include"))).join("\n");
        let is_import = |word: &str| word.starts_with("import");
        let imports = lines().filter(|line| line.split_whitespace().take(2).any(is_import));
        let imports = Vec::from_iter(imports).join("\n");
        for section in &program.includes {
            check_include(section, &includes, &imports)?;
        }
    }
    let entries = lines("ENTRY")?.map(|at| Ok((at.number, keywords::entry(at)?)));
    let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
    let spans: Arc<[_]> = sources.iter().map(lines_of).collect();
    let checked: Option<Arc<str>> = text.contains("CHECK").then(|| text.into());
    for (own, section) in sources.into_iter().enumerate() {
        let mut own_entries: Vec<Entry> = Vec::new();
        for (line, entry) in &entries {
            if applies(*line, &spans, own) && !own_entries.contains(entry) {
                own_entries.push(entry.clone());
            }
        }
        let checks = checked.clone().map(|test| Checks {
            test,
            spans: spans.clone(),
            own,
        });
        let first_line = section.first_line;
        let new = variant(section, own_entries, checks)?;
        let is_alike = |it: &Variant| (&it.language, &it.target) == (&new.language, &new.target);
        match program.variants.iter().position(is_alike) {
            None => program.variants.push(new),
            Some(index) => {
                let sources = &mut program.variants[index].sources;
                if sources
                    .iter()
                    .any(|it| stage_of(&it.file_name) == stage_of(&new.sources[0].file_name))
                {
                    return Err(doubled(first_line));
                }
                sources.extend(new.sources);
            }
        }
    }
    for (language, pipeline) in &program.language_pipelines {
        if let PipelineSource::Yaml(section) = pipeline
            && !program.variants.iter().any(|it| it.language == *language)
        {
            let message = format!("there is no `source.{language}` for this pipeline");
            return Err(TestError::new(section.first_line - 1, message));
        }
    }
    Ok(program)
}

/// A section whose separator is mistyped, or has been reformatted, would be passed over.
fn check_separators(text: &str) -> Result<(), TestError> {
    let mut dashed = text
        .lines()
        .zip(1..)
        .filter(|(line, _)| line.contains("--"));
    let mistyped = dashed.find_map(|(line, number)| {
        let is_marker = |c: char| c.is_whitespace() || "/#;*!-".contains(c);
        let name = line.trim_matches(is_marker);
        let is_name = !name.contains(char::is_whitespace)
            && (name.starts_with("source.")
                || name == PIPELINE
                || language_of_pipeline(name).is_some());
        let is_passed_over = || script::sections(line).is_ok_and(|found| found.is_empty());
        (is_name && is_passed_over()).then_some((number, name))
    });
    mistyped.map_or(Ok(()), |(line, name)| {
        let message =
            format!("this starts no section: write `//--- {name}` at the start of the line");
        Err(TestError::new(line, message))
    })
}

/// The stage that the name of a section gives, as `source.frag` and `source.frag.hlsl` do.
/// `source.comp` may have any.
pub fn stage_of(name: &str) -> Option<ShaderStage> {
    let mut stages = name
        .rsplit('.')
        .take(2)
        .filter_map(ShaderStage::of_extension);
    stages.find(|stage| *stage != ShaderStage::Compute)
}

/// One language has two names, as `glsl` and `comp` are.
fn doubled(first_line: usize) -> TestError {
    TestError::new(
        first_line - 1,
        "an earlier section is for the same language",
    )
}

pub(crate) fn language_of_pipeline(name: &str) -> Option<Language> {
    let extension = name.strip_prefix("pipeline.")?.strip_suffix(".yaml")?;
    Some(Language::new(extension))
}

/// The pipeline is often the last section, so the test's own comments, check lines among them,
/// come to stand in it.
fn with_yaml_comments(mut section: Section) -> Section {
    let lines = section.text.split_inclusive('\n').flat_map(|line| {
        let is_comment = line.starts_with("//") || line.starts_with(';');
        [if is_comment { "# " } else { "" }, line]
    });
    section.text = lines.collect();
    section
}

fn variant(
    section: Section,
    mut entries: Vec<Entry>,
    checks: Option<Checks>,
) -> Result<Variant, TestError> {
    let is_word = |word: &&str| {
        !word.is_empty() && (word.chars()).all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let mut words: Vec<_> = section.name.split('.').skip(1).collect();
    if let [.., stage, _] = words[..]
        && stage_of(stage).is_some()
    {
        words.remove(words.len() - 2);
    }
    let (target, extension) = match words[..] {
        [extension] if words.iter().all(is_word) => (None, extension),
        [target, extension] if words.iter().all(is_word) => (Some(target.into()), extension),
        _ => {
            return Err(TestError::new(
                section.first_line - 1,
                "a source is named `source.LANGUAGE` or `source.TARGET.LANGUAGE`, and may have a stage such as `frag` before its language",
            ));
        }
    };
    if let Some(stage) = stage_of(&section.name) {
        entries.retain(|entry| entry.stage == stage);
        if entries.is_empty() {
            entries.push(Entry {
                stage,
                ..Entry::default()
            });
        }
    }
    let language = Language::new(extension);
    Ok(Variant {
        language: language.clone(),
        target,
        sources: vec![Source {
            first_line: section.first_line,
            entries,
            checks,
            ..Source::new(section.name, language, section.text)
        }],
    })
}

/// A misspelt `pipeline.yaml` would otherwise leave a test that passes without executing.
fn check_include(section: &Section, includes: &str, imports: &str) -> Result<(), TestError> {
    let (name, path) = (&section.name, Path::new(&section.name));
    let error = |message: String| Err(TestError::new(section.first_line - 1, message));
    if !(path.components()).all(|part| matches!(part, Component::Normal(_))) {
        return error(format!(
            "the section `{name}` must have a plain relative name"
        ));
    }
    let file_name = name.rsplit('/').next().unwrap_or(name);
    let stem = file_name.split('.').next().unwrap_or(file_name);
    // Slang's `import a_b` reads `a-b.slang`.
    let names_it = |text: &str| text.contains(stem) || text.contains(&stem.replace('-', "_"));
    let is_module_part =
        name.ends_with(".slang") && includes.contains("__include") && names_it(includes);
    if !includes.contains(file_name) && (stem.is_empty() || !names_it(imports) && !is_module_part) {
        return error(format!(
            "nothing uses the section `{name}`; a section is a `source.*`, `{PIPELINE}`, or a \
             file that a source includes"
        ));
    }
    Ok(())
}

fn lines_of(section: &Section) -> Range<usize> {
    section.first_line..section.first_line + section.text.lines().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_in_a_source_is_for_that_source_alone() {
        let program = parse(concat!(
            "// ENTRY: shared compute\n",
            "//--- source.hlsl\n",
            "// ENTRY: paint pixel\n",
            "// CHECK: ENTRY: one\n",
            "//--- source.dxil.ll\n",
            "; CHECK: two\n",
        ))
        .unwrap();
        let [hlsl, ll] = [0, 1].map(|index| &program.variants[index].sources[0]);
        assert_eq!((hlsl.entries.len(), ll.entries.len()), (2, 1));
        assert_eq!(program.variants[1].target.as_deref(), Some("dxil"));
        let checks = ll.checks.as_ref().unwrap().text();
        let checks: Vec<_> = checks.lines().collect();
        assert_eq!((checks[3], checks[5]), ("", "; CHECK: two"));
    }

    #[test]
    fn what_would_be_passed_over_is_an_error() {
        for (text, line) in [
            ("// --- pipeline.yaml\n//--- source.hlsl\n", 1),
            ("//--- source.hlsl\n//--- end\n  //--- source.wgsl\n", 3),
            ("//---source.hlsl\r\n//--- source.wgsl\r\n", 1),
            ("//--- source.glsl\n//--- source.comp\n", 2),
            ("//--- pipeline.glsl.yaml\n//--- pipeline.comp.yaml\n", 2),
            ("//--- source.hlsl\n// ALLOW(pocl): data-race\n", 2),
            ("//--- source.hlsl\n// TIMEOUT(pocl): 5\n", 2),
            ("// RUN: true\n// FLAGS(dxc-*): -O0\n", 2),
        ] {
            let error = crate::Test::parse(text, "a.test").unwrap_err();
            assert_eq!(error.line, line, "{text}");
        }
    }

    #[test]
    fn any_pipeline_may_hold_the_tests_comments() {
        let text = "//--- source.cl\n//--- pipeline.cl.yaml\n// CHECK: a: b\n\
                    Buffers: [{ Name: r, Format: Int32, Expect: [1] }]\n";
        let program = parse(text).unwrap();
        let pipeline = program.load_pipeline(&program.variants[0], "a.test", ".".as_ref());
        assert_eq!(pipeline.unwrap().unwrap().expectations().len(), 1);
    }

    #[test]
    fn a_section_that_nothing_uses_is_an_error() {
        let test = |name| format!("//--- source.hlsl\n#include \"a.h\"\n//--- {name}\n");
        assert_eq!(parse(&test("a.h")).unwrap().includes.len(), 1);
        assert_eq!(parse(&test("pipeline.yml")).unwrap_err().line, 3);
        assert_eq!(parse(&test("../a.h")).unwrap_err().line, 3);
    }
}
