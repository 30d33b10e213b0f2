//! lit's output: on the terminal while tests run and after, and in its two file formats.

mod files;
mod listing;
mod progress;
mod summary;

use std::io::{self, Write};

use events::TestResult;
use verdict::Verdict;

pub(crate) use self::files::write_files;
pub(crate) use self::listing::listing;
pub(crate) use self::progress::Progress;
pub(crate) use self::summary::summary;
use crate::config::Test;

/// A test that was found, and what became of it.
pub(crate) struct Row<'a> {
    pub(crate) test: Test<'a>,
    pub(crate) code: Code,
    pub(crate) result: Option<TestResult>,
}

/// lit's result codes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Code {
    /// Not selected.
    Excluded,
    /// The run stopped first.
    Skipped,
    Ran(Verdict),
}

impl Code {
    pub(crate) fn is_failure(self) -> bool {
        matches!(self, Self::Ran(verdict) if verdict.is_unexpected())
    }
}

impl Row<'_> {
    fn seconds(&self) -> f64 {
        self.result.as_ref().map_or(0.0, |result| result.seconds)
    }
}

/// What lit calls a test's output.
fn output_of(result: &TestResult) -> &str {
    match result.failures.first() {
        Some(failure) => &failure.message,
        None if result.log.is_empty() => &result.message,
        None => &result.log,
    }
}

/// Writes to stdout, whose reader may leave early. Of the control sequences in the text, only
/// colours get through, since `FILECHECK_OPTS=--color` asks for those.
pub(crate) fn print(text: &str) -> io::Result<()> {
    let mut parts = text.split("\x1b[");
    let mut shown = report::printable(parts.next().unwrap_or_default()).into_owned();
    for part in parts {
        let after_parameters = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        shown += if after_parameters.starts_with('m') {
            "\x1b["
        } else {
            r"\u{1b}["
        };
        shown += &report::printable(part);
    }
    let mut stdout = io::stdout().lock();
    match stdout
        .write_all(shown.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
