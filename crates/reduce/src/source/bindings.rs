//! Closes the gap that a buffer leaves among bindings that go by position.

use testfile::Language;

use super::edit::Edit;
use super::tokens::span_of;
use super::tree::Tree;
use crate::Candidate;

/// The source with each binding after `index` moved up, unless it still uses that one.
pub(crate) fn without_binding(candidate: &Candidate, index: usize) -> Option<String> {
    let tree = Tree::parse(&candidate.source, &candidate.language);
    let edit = match candidate.language == Language::OPENCL_C {
        true => without_argument(&tree, &candidate.entries, index),
        false => renumbered(&tree, index),
    };
    Some(edit?.apply(tree.text))
}

fn without_argument(tree: &Tree<'_>, entries: &[String], index: usize) -> Option<Edit> {
    let kernels = tree.functions().filter(|it| tree.is_entry(it, entries));
    let each = kernels.map(|kernel| {
        let parameters = tree.parameters(kernel)?;
        let Some(parameter) = parameters.get(index) else {
            return Some(Edit::default());
        };
        let spans = Vec::from_iter(parameters.iter().filter_map(|it| span_of(it.tokens)));
        let is_used = tree
            .words_in(&kernel.children[0].span)
            .any(|it| it.text == parameter.name);
        (!is_used).then(|| Edit::omit_from(&spans, index))
    });
    each.collect()
}

/// `register(u2)`, `binding(2)` and `binding = 2`.
fn renumbered(tree: &Tree<'_>, index: usize) -> Option<Edit> {
    let places = tree
        .tokens
        .windows(3)
        .filter(|it| matches!(it[0].text, "register" | "binding"));
    let numbers = places.filter_map(|it| {
        let class = it[2].text.trim_end_matches(|c: char| c.is_ascii_digit());
        Some((
            it[2].span(),
            class,
            it[2].text[class.len()..].parse::<usize>().ok()?,
        ))
    });
    let later = numbers.filter(|(.., number)| *number >= index);
    later
        .map(|(span, class, number)| {
            (number > index).then(|| Edit::replace(span, format!("{class}{}", number - 1)))
        })
        .collect()
}
