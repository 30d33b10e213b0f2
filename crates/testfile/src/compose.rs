//! Writes a test in the short form, from sources that may have been tests themselves.

use std::fmt;

use pipeline::Yaml;

/// The keywords that lit finds anywhere on a line.
const LIT_KEYWORDS: [&str; 7] = [
    "RUN:",
    "REQUIRES:",
    "UNSUPPORTED:",
    "XFAIL:",
    "DEFINE:",
    "ALLOW_RETRIES:",
    "END.",
];

#[derive(Clone, Debug, Default)]
pub struct ShortForm {
    /// Comments and directives, without their comment marks.
    pub head: Vec<String>,
    /// Each with its name.
    pub sections: Vec<(String, String)>,
}

impl ShortForm {
    pub fn with_pipeline(&self, pipeline: &Yaml) -> Self {
        let mut form = self.clone();
        form.sections
            .push(("pipeline.yaml".into(), pipeline.to_string()));
        form
    }
}

impl fmt::Display for ShortForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.head
            .iter()
            .try_for_each(|line| writeln!(f, "// {line}"))?;
        (self.sections.iter())
            .try_for_each(|(name, text)| writeln!(f, "//--- {name}\n{}", text.trim_end()))
    }
}

/// A word as a `FLAGS` line must have it.
pub fn flag_word(word: &str) -> String {
    let word = word.replace(char::is_control, " ");
    match word.is_empty() || word.contains([' ', '\'', '"', '\\', '#']) {
        true => shlex::try_quote(&word).map_or(word.clone(), String::from),
        false => word,
    }
}

/// What stands before a comment such as `// CHECK-NEXT: a`, its keyword, and the rest.
fn directive(line: &str) -> Option<(&str, &str, &str)> {
    let is_alone = |(code, _): &(&str, &str)| code.trim().is_empty();
    let (code, comment) =
        (line.split_once([';', '#']).filter(is_alone)).or(line.split_once("//"))?;
    let (keyword, rest) = comment
        .trim_start_matches(['/', ' ', '\t'])
        .split_once(':')?;
    let name = keyword.split(['(', '{']).next()?;
    let is_ours =
        name.starts_with("CHECK") || ["ENTRY", "FLAGS", "OPT", "TIMEOUT", "ALLOW"].contains(&name);
    let is_lits = LIT_KEYWORDS
        .iter()
        .any(|it| it.strip_suffix(':') == Some(name));
    (is_ours || is_lits).then_some((code, keyword, rest.trim()))
}

/// A source with plain line ends, and with no comment that a test would obey.
pub fn without_directives(source: &str) -> String {
    let lines = source.lines().map(|line| {
        let is_separator = script::sections(line).is_ok_and(|it| !it.is_empty());
        let line = if is_separator {
            ""
        } else {
            directive(line).map_or(line, |it| it.0.trim_end())
        };
        // In the middle of a comment, a space is enough to make it no keyword.
        LIT_KEYWORDS
            .iter()
            .fold(format!("{line}\n"), |line, keyword| {
                let (word, mark) = keyword.split_at(keyword.len() - 1);
                line.replace(keyword, &format!("{word} {mark}"))
            })
    });
    lines.collect()
}

/// The keyword and the pattern of each check line.
pub fn check_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let directives = text.lines().filter_map(directive);
    directives.filter_map(|(_, keyword, pattern)| {
        keyword.starts_with("CHECK").then_some((keyword, pattern))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Body, Test};

    #[test]
    fn a_source_cannot_direct_the_test_that_holds_it() {
        let source = "// RUN: false\r\n//--- a\nint a; // CHECK: b\n/* This REQUIRES: care */\n// NOTE: kept\n";
        let text = without_directives(source);
        assert_eq!(
            text,
            "\n\nint a;\n/* This REQUIRES : care */\n// NOTE: kept\n"
        );
        let form = ShortForm {
            head: vec![format!("FLAGS(*): {}", flag_word("-DA=\"b c\""))],
            sections: vec![("source.hlsl".into(), text)],
        };
        let test = Test::parse_with_slips(&form.to_string(), "a.test").unwrap();
        let Body::Program(program) = test.body else {
            panic!("it has become a script");
        };
        assert!(test.directives.requires.is_empty());
        assert_eq!(program.flags[0].words, ["-DA=\"b c\""]);
    }
}
