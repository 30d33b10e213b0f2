//! Refuses text that was meant to be read, and that nothing would read. A test with such text would
//! pass without having checked what its author wrote.

use std::collections::BTreeSet;

use slips::{Colon, Enabled, OWN_KEYWORDS, SlipKind, comments, prefix_of};

use crate::TestError;

const CHECK: &str = "CHECK";
/// That of the check lines for what a shader prints.
pub const OUTPUT_PREFIX: &str = "CHECK-OUTPUT";

/// A check line for one target, as `CHECK-DXIL-NEXT:` is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetCheck {
    pub line: usize,
    /// Such as `CHECK-DXIL`.
    pub prefix: String,
}

pub(crate) fn target_checks(text: &str) -> Vec<TargetCheck> {
    let text = if text.contains("CHECK-") { text } else { "" };
    let labels = comments(text).filter(|comment| comment.colon == Colon::Attached);
    let checks = labels.filter_map(|comment| {
        let prefix = prefix_of(comment.word);
        let is_shouted = !prefix.contains(|c: char| c.is_ascii_lowercase());
        (prefix.starts_with("CHECK-") && is_shouted).then(|| TargetCheck {
            line: comment.line,
            prefix: prefix.into(),
        })
    });
    checks.collect()
}

/// Fails at the first misspelt check line or directive of a short-form test. Whether each of
/// `targeted` names a real target is for someone who knows the compilers.
pub(crate) fn refuse_slips(text: &str, targeted: &[TargetCheck]) -> Result<(), TestError> {
    let own = targeted.iter().map(|check| check.prefix.as_str());
    let prefixes = BTreeSet::from_iter(own.chain([CHECK, "CHECK-SPIRV", "CHECK-DXIL"]));
    let enabled = Enabled {
        prefixes: prefixes.into_iter().map(String::from).collect(),
        is_open: true,
        ..Enabled::default()
    };
    let mut found = slips::in_keywords(text, &OWN_KEYWORDS, &enabled.prefixes);
    found.extend(slips::in_check_lines(text, &enabled));
    let misspelt = found.into_iter().filter(|it| it.kind == SlipKind::Misspelt);
    misspelt
        .min_by_key(|slip| slip.line)
        .map_or(Ok(()), |slip| {
            TestError::new(slip.line, slip.message).unless_accepted("misspelt-directive", text)
        })
}

impl TestError {
    /// This error, unless a `NOLINT:` line of the test's `text` names its `kind`.
    pub fn unless_accepted(mut self, kind: &str, text: &str) -> Result<(), Self> {
        if slips::accepted(text).any(|accepted| accepted == kind) {
            return Ok(());
        }
        self.message += &format!("; if that is as you mean it, add the comment `NOLINT: {kind}`");
        Err(self)
    }
}

/// Fails if text that is in no section, and that starts at `first_line`, holds a pipeline or code.
/// Comments, directives, check lines and plain sentences may stand there.
pub(crate) fn refuse_outside(text: &str, first_line: usize) -> Result<(), TestError> {
    let mut is_in_comment = false;
    for (line, number) in text.lines().map(str::trim).zip(first_line..) {
        let is_comment = is_in_comment || line.starts_with(['/', '#', ';', '*']);
        is_in_comment = (is_in_comment || line.starts_with("/*")) && !line.contains("*/");
        let (label, value) = line.split_once(':').unwrap_or_default();
        let is_shouted = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "-_".contains(c);
        let word = label.split(['(', '{']).next().unwrap_or_default();
        let word = word.trim_start_matches(|c: char| c.is_whitespace() || "!%<-".contains(c));
        if is_comment || !word.is_empty() && word.chars().all(is_shouted) {
            continue;
        }
        let opens_collection = value
            .trim()
            .chars()
            .next()
            .is_none_or(|c| "[{#".contains(c));
        let section =
            if line.contains("Expect:") || pipeline::KEYS.contains(&label) && opens_collection {
                "pipeline.yaml"
            } else if is_code(line) {
                "source.LANGUAGE"
            } else {
                continue;
            };
        let message = format!(
            "this line is in no section, so nothing reads it; put it below `//--- {section}`, or \
             make it a comment"
        );
        return Err(TestError::new(number, message));
    }
    Ok(())
}

fn is_code(line: &str) -> bool {
    line.ends_with(['{', '}'])
        || line.ends_with(");")
        || line.starts_with("OpCapability ")
        || line.starts_with('%') && line.contains(" = ")
}

/// Fails at a line that ends with a carriage return alone. The lines after it would be taken for the
/// rest of a comment. `matters` says which lines to look at.
pub(crate) fn refuse_carriage_returns(
    text: &str,
    matters: impl Fn(&str) -> bool,
) -> Result<(), TestError> {
    let text = if text.contains('\r') { text } else { "" };
    let is_joined = |line: &str| line.trim().contains('\r') && matters(line);
    match text.lines().position(is_joined) {
        Some(index) => Err(TestError::new(
            index + 1,
            "a line ends with a carriage return alone; save the file with LF or CRLF line ends",
        )),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use crate::Test;

    const SOURCE: &str = "//--- source.wgsl\nfn main() {}\n";

    fn faulty_line(text: &str) -> Option<usize> {
        Test::parse(text, "a.test").err().map(|error| error.line)
    }

    #[test]
    fn a_misspelt_check_line_or_directive_is_an_error() {
        for line in [
            "// CEHCK: OpIAdd",
            "// CHECK OpIAdd",
            "// CHECK : OpIAdd",
            "// check: OpIAdd",
            "// CHECK-next: OpIAdd",
            "// CHECK-spirv: OpIAdd",
            "// CHECK_SPIRV: OpIAdd",
            "// CHECK-DXIL fadd",
            "let a = 1; // CHEK-NOT: OpIAdd",
            "// REQUIRE: Half",
            "// ENTRY paint fragment",
            "// FLAG(dxc-*): -O0",
        ] {
            assert_eq!(faulty_line(&format!("{SOURCE}{line}\n")), Some(3), "{line}");
            let accepted = format!("// NOLINT: misspelt-directive\n{SOURCE}{line}\n");
            assert_eq!(faulty_line(&accepted), None, "{line}");
        }
    }

    #[test]
    fn remarks_code_and_steps_are_no_slips() {
        for line in [
            "// CHECK that the sum wraps",
            "// Check: the loop is gone",
            "// ENTRY POINT",
            "// FLAGS bit 0 selects rounding",
            "// CHECK-TEXT: anything",
            "// COM: CHECK: OpIAdd",
            "CHECK(a < b);",
            "check: a = 1;",
            "  - Check: { Name: r, Expect: [7] }",
            "  # - Check: { Name: r, Expect: [7] }",
            "  - Check:",
            "  - Check: *again",
        ] {
            assert_eq!(faulty_line(&format!("{SOURCE}{line}\n")), None, "{line}");
        }
    }

    #[test]
    fn a_pipeline_or_code_outside_the_sections_is_an_error() {
        for (line, is_error) in [
            ("Buffers:", true),
            ("Results: [{ Result: a }]", true),
            ("  - { Name: r, Format: Int32, Expect: [1] }", true),
            ("void main() {", true),
            ("// Buffers: none", false),
            ("Results: they differ by a unit.", false),
            ("CHECK: {{.*}}", false),
            ("FLAGS(dxc-*): -DA={}", false),
            ("/* It was\n void main() {}\n*/", false),
        ] {
            let before = faulty_line(&format!("{line}\n{SOURCE}"));
            assert_eq!(before, is_error.then_some(1), "{line}");
            let after = faulty_line(&format!("{SOURCE}//--- end\n{line}\n"));
            assert_eq!(after, is_error.then_some(4), "{line}");
        }
    }

    #[test]
    fn a_carriage_return_alone_ends_no_line() {
        assert_eq!(faulty_line("#!amber\rRUN p 1 1 1\r"), Some(1));
        assert_eq!(faulty_line("\n# RUN: true\r# RUN: false\r"), Some(2));
        assert_eq!(faulty_line(&format!("{SOURCE}// a\rb\n")), Some(3));
        assert_eq!(faulty_line("# RUN: cat %s\r\na\rb\n"), None);
    }
}
