//! The directives that crosslit adds to lit's. Each must start a comment, so that a check line
//! or a label may hold the same word.

use std::collections::BTreeSet;
use std::time::Duration;

use pipeline::finding::Allowed;

use crate::limits::{DIRECTIVE_BYTES, DIRECTIVES, at_most};
use crate::{Entry, Flags, ShaderStage, TestError};

pub(crate) const FLAGS: &str = "FLAGS";
/// The levels of optimisation that `OPT` may name.
pub const LEVELS: std::ops::RangeInclusive<u8> = 0..=3;

/// `KEYWORD: value` or `KEYWORD(argument): value`.
#[derive(Clone, Copy)]
pub(crate) struct Line<'a> {
    pub(crate) number: usize,
    argument: Option<&'a str>,
    value: &'a str,
}

pub(crate) fn lines<'a>(text: &'a str, keyword: &'a str) -> impl Iterator<Item = Line<'a>> {
    let text = if text.contains(keyword) { text } else { "" };
    text.lines().zip(1..).filter_map(move |(line, number)| {
        let is_marker = |c: char| c.is_whitespace() || "/#;*!%-<\u{feff}".contains(c);
        let rest = line.trim_start_matches(is_marker).strip_prefix(keyword)?;
        let (argument, value) = match rest.strip_prefix('(') {
            Some(rest) => rest.split_once("):").map(|(a, value)| (Some(a), value))?,
            None => (None, rest.strip_prefix(':')?),
        };
        let value = value.trim_end().trim_end_matches("*/").trim();
        Some(Line {
            number,
            argument,
            value,
        })
    })
}

pub(crate) fn limited<'a>(
    keyword: &str,
    lines: impl Iterator<Item = Line<'a>>,
) -> Result<impl Iterator<Item = Line<'a>>, TestError> {
    let what = format!("{keyword} lines");
    let lines = at_most(DIRECTIVES, &what, lines, |line| line.number)?;
    for line in &lines {
        let problem = if line.value.len() > DIRECTIVE_BYTES {
            format!("{what} have at most {DIRECTIVE_BYTES} bytes")
        } else if line.argument.is_some() && keyword != FLAGS {
            format!("{keyword} is for every backend, and takes nothing in parentheses")
        } else {
            continue;
        };
        return Err(TestError::new(line.number, problem));
    }
    Ok(lines.into_iter())
}

/// Only the short form has compilers to give flags to. A plain `FLAGS:` may be a check line.
pub(crate) fn refuse_flags(text: &str) -> Result<(), TestError> {
    match lines(text, FLAGS).find(|line| line.argument.is_some()) {
        Some(line) => Err(TestError::new(
            line.number,
            "FLAGS has no effect in a test with RUN lines; put the flags in the command",
        )),
        None => Ok(()),
    }
}

pub(crate) fn timeout(line: Line<'_>) -> Result<Duration, TestError> {
    let seconds = line.value.parse().ok().filter(|&seconds| seconds > 0.0);
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.ok_or_else(|| TestError::new(line.number, "TIMEOUT needs a number of seconds above 0"))
}

pub(crate) fn allow<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Vec<Allowed>, TestError> {
    let names = lines.flat_map(|line| line.value.split(',').map(move |name| (line.number, name)));
    names
        .map(|(line, name)| (name.trim().parse()).map_err(|error| TestError::new(line, error)))
        .collect()
}

pub(crate) fn levels<'a>(lines: impl Iterator<Item = Line<'a>>) -> Result<Vec<u8>, TestError> {
    let mut levels = BTreeSet::new();
    for line in lines {
        for word in line.value.split(',') {
            let level = word
                .trim()
                .parse()
                .ok()
                .filter(|level| LEVELS.contains(level));
            let why = "OPT lists levels of optimisation from 0 to 3, as in `OPT: 0, 3`";
            levels.insert(level.ok_or_else(|| TestError::new(line.number, why))?);
        }
    }
    Ok(levels.into_iter().collect())
}

pub(crate) fn entry(line: Line<'_>) -> Result<Entry, TestError> {
    let error = |message: String| TestError::new(line.number, message);
    let (name, stage) = match line.value.split_whitespace().collect::<Vec<_>>()[..] {
        [name] => (name, Ok(ShaderStage::Compute)),
        [name, stage] => (name, stage.parse()),
        _ => return Err(error("write `ENTRY: NAME STAGE`".into())),
    };
    if name.starts_with('-') || name.contains(['/', '\\']) {
        return Err(error(format!("`{name}` cannot name an entry point")));
    }
    Ok(Entry {
        name: name.into(),
        stage: stage.map_err(|unknown| error(unknown.to_string()))?,
    })
}

pub(crate) fn flags(line: Line<'_>) -> Result<Flags, TestError> {
    let words = shlex::split(line.value);
    Ok(Flags {
        compilers: line.argument.unwrap_or("*").trim().into(),
        words: words.ok_or_else(|| TestError::new(line.number, "a quote is not closed"))?,
        line: line.number,
    })
}
