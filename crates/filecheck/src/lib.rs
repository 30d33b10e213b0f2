//! Matches FileCheck's check lines against text, with the verdicts and diagnostics of LLVM 22's
//! FileCheck. The crate opens no file and starts no process.
//!
//! ```
//! use crosslit_filecheck::{Options, Source, Status, check};
//!
//! let checks = Source::new("a.test", "CHECK: [[R:%[0-9]+]] = add\nCHECK-NEXT: ret [[R]]");
//! let options = Options::default();
//! let outcome = check(checks, Source::new("a.ll", "%1 = add\nret %1\n"), &options);
//! assert_eq!(outcome.status, Status::Passed);
//!
//! let outcome = check(checks, Source::new("a.ll", "%1 = add\nret %2\n"), &options);
//! assert_eq!(outcome.status, Status::Failed);
//! assert!(outcome.text().starts_with("a.test:2:13: error: CHECK-NEXT: expected string not found"));
//! ```
//!
//! | Need | Use |
//! |---|---|
//! | Check one text against another | [`check`], or [`check_until`] with a deadline |
//! | Whether a text has check lines, and where | [`directives`] |
//! | Every malformed check line | [`mistakes`] |
//! | Read FileCheck's command line | [`CommandLine::parse`] |
//! | Be the `FileCheck` program | [`main`], given a [`System`] |
//!
//! To check with one section of a file and keep its line numbers, put newlines before it.

mod command_line;
mod matching;
mod number;
mod options;
mod parse;
mod pattern;
mod program;
mod regex;
mod report;
mod text;

use std::borrow::Cow;

pub use command_line::{CommandLine, UsageError};
pub use options::{DumpFilter, DumpInput, Options};
pub use parse::{Directive, directives, mistakes};
pub use program::{Exit, System, main};

use crate::parse::{Checks, Sheet};

/// A text, and its name in diagnostics.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a [u8],
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        let text = text.as_ref();
        Self { name, text }
    }
}

/// The result of a check.
#[derive(Clone, Debug)]
pub struct Checked {
    pub status: Status,
    /// What FileCheck writes to stderr. It quotes both texts byte for byte.
    pub diagnostics: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    /// The input does not satisfy the checks.
    Failed,
    /// The checks or the options are malformed, there are no checks, or the input is empty.
    Invalid,
    /// The caller asked to stop.
    Interrupted,
}

impl Checked {
    pub fn passed(&self) -> bool {
        self.status == Status::Passed
    }

    /// The diagnostics as text.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.diagnostics)
    }

    fn invalid(diagnostics: impl Into<Vec<u8>>) -> Self {
        Self {
            status: Status::Invalid,
            diagnostics: diagnostics.into(),
        }
    }
}

/// Checks `input` against the check lines in `checks`.
pub fn check(checks: Source<'_>, input: Source<'_>, options: &Options) -> Checked {
    check_until(checks, input, options, &|| false)
}

/// Like [`check`], but asks `stop` now and then whether to give up.
pub fn check_until(
    checks: Source<'_>,
    input: Source<'_>,
    options: &Options,
    stop: &dyn Fn() -> bool,
) -> Checked {
    if let Err(message) = options.validate() {
        return Checked::invalid(message);
    }
    with_checks(
        checks.name,
        checks.text.into(),
        options,
        |checks| match empty_input(input, options) {
            Some(message) => Checked::invalid(message),
            None => matching::run(checks, input.name, input.text.into(), options, stop),
        },
    )
}

/// Parses the checks and, if they are well formed, passes them on.
fn with_checks(
    name: &str,
    text: Vec<u8>,
    options: &Options,
    then: impl FnOnce(Checks<'_>) -> Checked,
) -> Checked {
    let sheet = Sheet::new(name, text, options);
    Checks::parse(&sheet, options).map_or_else(|outcome| outcome, then)
}

fn empty_input(input: Source<'_>, options: &Options) -> Option<String> {
    let refused = input.text.is_empty() && !options.allow_empty;
    refused.then(|| format!("FileCheck error: '{}' is empty.\n", input.name))
}
