//! The tokens that the C-like languages and WGSL have in common. Comments are none.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Word,
    Number,
    /// An operator, a bracket or a string.
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) text: &'a str,
    pub(super) start: usize,
    pub(super) class: Class,
}

impl Token<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn span(&self) -> Range<usize> {
        self.start..self.end()
    }

    /// 1 for an opening bracket, and -1 for a closing one.
    pub(super) fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }
}

static LEXEME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x) //[^\n]* | /\*(?s:.*?)\*/ | "(?:[^"\\\n]|\\.)*"
        | \.?[0-9](?:[eEpP][-+][0-9]|[0-9A-Za-z_.])* | [0-9A-Za-z_[^\x00-\x7f]]+
        | <<= | >>= | \+\+ | -- | -> | :: | && | \|\| | << | >> | \#\# | [-+*/%&|^=!<>]= | [^\s\\]"#;
    Regex::new(pattern).expect("the pattern is a constant")
});

fn is_comment(lexeme: &str) -> bool {
    lexeme.starts_with("//") || lexeme.starts_with("/*")
}

pub(super) fn split(text: &str) -> Vec<Token<'_>> {
    let lexemes = LEXEME.find_iter(text).filter(|it| !is_comment(it.as_str()));
    let tokens = lexemes.map(|found| Token {
        text: found.as_str(),
        start: found.start(),
        class: match found.as_str().as_bytes() {
            [b'0'..=b'9', ..] | [b'.', _, ..] => Class::Number,
            [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => Class::Word,
            _ => Class::Symbol,
        },
    });
    tokens.collect()
}

pub(super) fn comments(text: &str) -> impl Iterator<Item = Range<usize>> {
    let lexemes = LEXEME.find_iter(text);
    lexemes
        .filter(|it| is_comment(it.as_str()))
        .map(|it| it.range())
}

/// The index of the bracket that closes the one at `open`.
pub(super) fn closing(tokens: &[Token<'_>], open: usize) -> Option<usize> {
    let mut depth = 0;
    let length = tokens.get(open..)?.iter().position(|token| {
        depth += token.nesting();
        depth <= 0
    });
    Some(open + length?).filter(|close| *close > open)
}

/// What stands between commas that are in no bracket. In a list of declarations, `<` is a bracket.
pub(super) fn separated<'t, 'a>(
    tokens: &'t [Token<'a>],
    has_templates: bool,
) -> Vec<&'t [Token<'a>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += match token.text {
            "<" if has_templates => 1,
            ">" | ">>" if has_templates => -(token.text.len() as i32),
            _ => token.nesting(),
        };
        depth == 0 && token.text == ","
    });
    parts.filter(|_| !tokens.is_empty()).collect()
}

/// From the start of the first to the end of the last.
pub(super) fn span_of(tokens: &[Token<'_>]) -> Option<Range<usize>> {
    Some(tokens.first()?.start..tokens.last()?.end())
}

/// Whether a line is for the preprocessor.
pub(super) fn is_directive(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Whether the byte at `at` is on such a line.
pub(super) fn is_in_directive(text: &str, at: usize) -> bool {
    is_directive(&text[text[..at].rfind('\n').map_or(0, |it| it + 1)..])
}
