//! Finds comments that were meant as check lines or directives, and that nothing reads.
//!
//! `lint` reports these in any test. In the short form, a misspelt one is an error.

mod checks;
mod comments;
mod keywords;
mod spelling;

pub use checks::{Enabled, in_check_lines, prefix_of};
pub use comments::{Colon, Comment, comments, is_prose, is_word_character};
pub use keywords::{OWN_KEYWORDS, in_keywords};
pub use spelling::intended;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slip {
    pub line: usize,
    pub kind: SlipKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlipKind {
    Misspelt,
    /// It is well formed, but nothing enables its prefix.
    UnusedPrefix,
}

/// The kinds of finding that a test's `NOLINT:` lines accept.
pub fn accepted(text: &str) -> impl Iterator<Item = &str> {
    let text = if text.contains("NOLINT:") { text } else { "" };
    let lists = comments(text).filter(|comment| comment.word == "NOLINT");
    lists.flat_map(|comment| comment.rest.split([',', ' ']))
}
