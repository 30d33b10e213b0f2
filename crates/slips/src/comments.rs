//! Reads comments as the directives that they may have been meant for, in any language.

/// No directive is longer.
const WORD_LIMIT: usize = 100;

/// The start of a comment, or of a line that has no comment marker.
#[derive(Clone, Copy)]
pub struct Comment<'a> {
    pub line: usize,
    /// Whether a marker comes first. Without one, this is probably code.
    pub marked: bool,
    /// All of it, from `word` on.
    pub text: &'a str,
    pub word: &'a str,
    pub colon: Colon,
    /// What follows the word and its colon, trimmed.
    pub rest: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colon {
    Attached,
    AfterSpace,
    Missing,
}

/// Each line's start, and the comment that follows its code.
pub fn comments(text: &str) -> impl Iterator<Item = Comment<'_>> {
    let is_marker = |c: char| "/#;*!-<".contains(c);
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    text.lines().zip(1..).flat_map(move |(whole, line)| {
        let whole = whole.trim_matches(is_blank);
        let body = |text| str::trim_start_matches(text, |c| is_marker(c) || is_blank(c));
        // `- ` starts an item of a YAML list.
        let marked = whole.starts_with(is_marker) && !whole.starts_with("- ");
        let markers = ["//", "/*", " ;", " # "].into_iter().filter(|_| !marked);
        let trailing = markers.filter_map(|marker| whole.find(marker)).min();
        let trailing = trailing.and_then(|at| Comment::new(line, true, body(&whole[at..])));
        [Comment::new(line, marked, body(whole)), trailing]
            .into_iter()
            .flatten()
    })
}

pub fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

impl<'a> Comment<'a> {
    fn new(line: usize, marked: bool, text: &'a str) -> Option<Self> {
        let after = text.trim_start_matches(is_word_character);
        let word = &text[..text.len() - after.len()];
        let after = after.strip_prefix("{LITERAL}").unwrap_or(after);
        let (colon, rest) = match after.trim_start().strip_prefix(':') {
            Some(rest) if after.starts_with(':') => (Colon::Attached, rest),
            Some(rest) => (Colon::AfterSpace, rest),
            None => (Colon::Missing, after),
        };
        (!text.is_empty() && word.len() <= WORD_LIMIT).then(|| Self {
            line,
            marked,
            text,
            word,
            colon,
            rest: rest.trim_start(),
        })
    }
}

/// Words that sentences have, and compilers' output seldom has.
const ENGLISH: &str = "a an and are as be below by can do does for has have here if in is it \
    line lines of on our should that the there these this those was we what when whether which will with";

pub(crate) fn starts_as_prose(text: &str) -> bool {
    let first = text.split_whitespace().next();
    ENGLISH.split_whitespace().any(|word| Some(word) == first)
}

/// Whether some text is a sentence, and not a pattern or a command.
pub fn is_prose(text: &str) -> bool {
    let is_diagnostic = ["error:", "warning:", "note:"].map(|word| text.contains(word));
    let mut words = text.split_whitespace();
    !is_pattern(text) && !is_diagnostic.contains(&true) && words.any(starts_as_prose)
}

/// Whether some text is plainly meant for FileCheck.
pub(crate) fn is_pattern(text: &str) -> bool {
    let is_instruction = |rest: &str| rest.starts_with(|c: char| c.is_ascii_uppercase());
    text.contains("{{")
        || text.contains("[[")
        || text.starts_with('%')
        || text.strip_prefix("Op").is_some_and(is_instruction)
}
