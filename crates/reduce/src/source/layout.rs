//! Changes that only a reader can see.

use testfile::Language;

use super::edit::Edit;
use super::tokens::{self, is_directive};
use crate::Candidate;

pub(super) fn without_comments(candidate: &Candidate) -> Candidate {
    let text = candidate.source.replace("\r\n", "\n").replace("\\\n", "");
    let text = match candidate.language == Language::LLVM_IR {
        true => (text
            .split_inclusive('\n')
            .filter(|it| !it.trim_start().starts_with(';')))
        .collect(),
        false => {
            Edit::from_iter(tokens::comments(&text).map(|it| Edit::replace(it, " "))).apply(&text)
        }
    };
    candidate.with_source(text)
}

/// Indents by brackets, and drops the blank lines and runs of spaces that edits have left.
pub(crate) fn laid_out(candidate: &Candidate) -> Candidate {
    let (mut text, mut depth) = (String::new(), 0);
    for line in with_braces_apart(&candidate.source).lines() {
        let tokens = tokens::split(line);
        let Some(first) = tokens.first() else {
            continue;
        };
        let indent = if is_directive(line) {
            0
        } else {
            depth + first.nesting().min(0)
        };
        text += &"  ".repeat(indent.max(0) as usize);
        let mut before = first;
        for token in &tokens {
            let is_tight =
                matches!(token.text, ";" | "," | ")" | "]") || matches!(before.text, "(" | "[");
            if token.start > before.end() && !is_tight {
                text.push(' ');
            }
            text += token.text;
            (before, depth) = (token, depth + token.nesting());
        }
        text.push('\n');
    }
    candidate.with_source(text)
}

/// Braces that are not on one line have no code beside them on their inner sides.
fn with_braces_apart(text: &str) -> String {
    let tokens = tokens::split(text);
    let opening = (0..tokens.len())
        .filter(|&at| tokens[at].text == "{" && !tokens::is_in_directive(text, tokens[at].start));
    let pairs = opening
        .filter_map(|at| Some(tokens[at].end()..tokens[tokens::closing(&tokens, at)?].start));
    let long = pairs.filter(|inside| text[inside.clone()].contains('\n'));
    Edit::from_iter(
        long.flat_map(|it| [it.start, it.end])
            .map(|at| Edit::replace(at..at, "\n")),
    )
    .apply(text)
}
