//! Disguises what a grammar does not know. A mask has the length of what it covers, so each span of
//! the tree is still a span of the real text.

use std::ops::Range;

use super::tokens::{Class, Token, closing};

/// What OpenCL C adds to a declaration of C. Each may have two underscores before it.
const OPENCL_QUALIFIERS: [&str; 9] = [
    "kernel",
    "global",
    "local",
    "constant",
    "private",
    "generic",
    "read_only",
    "write_only",
    "read_write",
];
/// The starts of WGSL's words after which `<` opens a list.
const WGSL_TEMPLATES: [&str; 9] = [
    "vec",
    "mat",
    "array",
    "atomic",
    "binding_array",
    "bitcast",
    "ptr",
    "texture_",
    "var",
];

/// The grammars take `(int(a)) * b` for a cast. They are given a call of another name.
pub(super) fn constructors(text: &str, tokens: &[Token<'_>]) -> Vec<u8> {
    let mut bytes = Vec::from(text);
    let is_type =
        |word: &str| matches!(word, "bool" | "int" | "float" | "double") || word.ends_with("_t");
    for pair in tokens
        .windows(2)
        .filter(|it| is_type(it[0].text) && it[1].text == "(")
    {
        bytes[pair[0].end() - 1] = b'_';
    }
    bytes
}

/// The grammar takes `layout(local_size_x = 4) in;` for the start of the next declaration. It is
/// given a call in its place.
pub(super) fn glsl(text: &str, tokens: &[Token<'_>]) -> Vec<u8> {
    let mut bytes = constructors(text, tokens);
    for (at, token) in tokens
        .iter()
        .enumerate()
        .filter(|(_, it)| it.text == "layout")
    {
        if let Some([storage, end, ..]) = closing(tokens, at + 1).map(|close| &tokens[close + 1..])
            && end.text == ";"
        {
            bytes[token.start] = b'L';
            bytes[storage.span()].fill(b' ');
        }
    }
    bytes
}

/// With blanks for its qualifiers and attributes, OpenCL C is C.
pub(super) fn opencl(text: &str, tokens: &[Token<'_>]) -> Vec<u8> {
    let mut bytes = Vec::from(text);
    for (at, token) in tokens.iter().enumerate() {
        if OPENCL_QUALIFIERS.contains(&token.text.trim_start_matches("__")) {
            bytes[token.span()].fill(b' ');
        } else if let ("__attribute__", Some(close)) = (token.text, closing(tokens, at + 1)) {
            bytes[token.start..tokens[close].end()].fill(b' ');
        }
    }
    bytes
}

/// With blanks for its types and attributes, and parentheses around its conditions, WGSL is C in
/// which `fn`, `let` and `var` are types. tree-sitter's own grammar is of an early draft of WGSL,
/// and naga keeps its syntax tree to itself.
pub(super) fn wgsl(text: &str, tokens: &[Token<'_>]) -> Vec<u8> {
    let mut mask = Mask {
        bytes: text.into(),
        tokens,
    };
    let mut members = 0..0;
    for (at, token) in tokens.iter().enumerate() {
        match (token.text, mask.text(at + 1)) {
            _ if mask.bytes[token.start] == b' ' => {}
            ("@", _) => mask.blank(
                at..closing(tokens, at + 2)
                    .filter(|_| mask.text(at + 2) == "(")
                    .unwrap_or(at + 1)
                    + 1,
            ),
            ("(", _) if at > 1 && tokens[at - 2].text == "fn" => {
                mask.blank(at + 1..closing(tokens, at).unwrap_or(at))
            }
            ("->", _) => mask.blank(at..mask.next(at, &["{"])),
            (":", next) if next != "{" => mask.ascription(at, members.contains(&at)),
            (word, "<") if is_template(word) => mask.blank(at + 1..mask.type_end(at)),
            ("struct", _) => {
                members = at..closing(tokens, at + 2).unwrap_or(at);
                mask.put_beside(tokens[members.end].end(), b';');
            }
            ("const", _) => mask.bytes[token.start] = b'_',
            ("loop" | "continuing", _) => mask.blank(at..at + 1),
            ("case" | "default", _) => mask.blank(at..mask.next(at, &["{"])),
            ("break", "if") => {
                mask.blank(at..at + 2);
            }
            ("if" | "while" | "switch", _) => mask.parenthesise(at),
            (number, _) if token.class == Class::Number && number.ends_with(['i', 'h']) => {
                mask.bytes[token.end() - 1] = b'0'
            }
            _ => {}
        }
    }
    mask.bytes
}

fn is_template(word: &str) -> bool {
    let rest = |start: &&str| {
        word.strip_prefix(start)
            .filter(|it| *start == "texture_" || it.chars().all(|c| "234x".contains(c)))
    };
    WGSL_TEMPLATES.iter().any(|start| rest(start).is_some())
}

struct Mask<'a> {
    bytes: Vec<u8>,
    tokens: &'a [Token<'a>],
}

impl<'a> Mask<'a> {
    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |it| it.text)
    }

    /// The index of the first of `words` after `at`.
    fn next(&self, at: usize, words: &[&str]) -> usize {
        at + self.tokens[at..]
            .iter()
            .position(|it| words.contains(&it.text))
            .unwrap_or(0)
    }

    fn blank(&mut self, tokens: Range<usize>) {
        for token in self.tokens.get(tokens).unwrap_or_default() {
            self.bytes[token.span()].fill(b' ');
        }
    }

    /// Writes over a byte of white space, if that is one.
    fn put_beside(&mut self, offset: usize, byte: u8) {
        if let Some(old) = self
            .bytes
            .get_mut(offset)
            .filter(|it| it.is_ascii_whitespace())
        {
            *old = byte;
        }
    }

    /// The index after the type that starts at `at`.
    fn type_end(&self, at: usize) -> usize {
        let mut depth = 0;
        let length = self.tokens.iter().skip(at + 1).position(|token| {
            let was_closed = depth <= 0;
            depth += match token.text {
                "<" => 1,
                ">" | ">>" => -(token.text.len() as i32),
                _ => 0,
            };
            was_closed && token.text != "<"
        });
        at + 1 + length.unwrap_or(0)
    }

    /// `: T`. A member of a struct ends in `;` and not in a comma.
    fn ascription(&mut self, at: usize, is_member: bool) {
        let end = self.type_end(at + 1).min(self.tokens.len());
        self.blank(at..end);
        if is_member {
            let last = if self.text(end) == "," { end } else { end - 1 };
            self.bytes[self.tokens[last].end() - 1] = b';';
        }
    }

    fn parenthesise(&mut self, keyword: usize) {
        let open = self.next(keyword, &["{"]);
        let sides = [
            self.tokens[keyword].end(),
            self.tokens[open].start.saturating_sub(1),
        ];
        let has_them = self.text(keyword + 1) == "("
            && closing(self.tokens, keyword + 1) == open.checked_sub(1);
        if !has_them
            && sides
                .iter()
                .all(|&it| self.bytes.get(it).is_some_and(u8::is_ascii_whitespace))
        {
            self.put_beside(sides[0], b'(');
            self.put_beside(sides[1], b')');
        }
    }
}
