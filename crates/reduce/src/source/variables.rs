//! Puts the value of a variable in the places where it is read.

use std::cmp::Reverse;

use super::edit::{Edit, stepwise_pass};
use super::tokens::Token;
use super::tree::{Kind, Node, Tree};
use crate::search::{Edits, Subject};

/// From the last statement to the first, so that no step moves the statement of a later step.
pub(super) fn forward(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    let list = |tree: &Tree<'_>| {
        let items = tree
            .root
            .items()
            .into_iter()
            .filter(|(_, it)| definition(tree, it).is_some());
        let mut starts = Vec::from_iter(items.map(|(_, it)| it.span.start));
        starts.sort_by_key(|start| Reverse(*start));
        starts
    };
    stepwise_pass(best, list, |tree, start| {
        let (block, item) = tree
            .root
            .items()
            .into_iter()
            .find(|(_, it)| it.span.start == *start)?;
        forwarded(tree, block, item)
    })
}

/// The name and the value in `T name = value;` or `name = value;`.
fn definition<'t>(tree: &Tree<'t>, item: &'t Node) -> Option<(&'t str, &'t Node)> {
    let (name, value) = match (item.kind, &item.names[..], &item.children[..]) {
        (Kind::Variable, [name], [value]) => (name.as_str(), value),
        (Kind::Assignment, _, [target, value]) if target.kind == Kind::Name => {
            (tree.text_of(target), value)
        }
        _ => return None,
    };
    let sign = tree
        .tokens_in(&(item.span.start..value.span.start))
        .last()?;
    (sign.text == "=" && !tree.text_of(value).starts_with('{')).then_some((name, value))
}

fn forwarded(tree: &Tree<'_>, block: &Node, item: &Node) -> Option<Edit> {
    let (name, value) = definition(tree, item)?;
    let mut edit = Edit::omit(block, item);
    let mut reads = Vec::<&Token>::new();
    for later in block
        .children
        .iter()
        .filter(|it| it.span.start >= item.span.end)
    {
        let new_value =
            definition(tree, later).filter(|it| it.0 == name && later.kind == Kind::Assignment);
        let span = new_value.map_or(&later.span, |(_, value)| &value.span);
        reads.extend(tree.words_in(span).filter(|it| it.text == name));
        if let Some((_, new)) = new_value {
            // That assignment now declares the variable.
            if item.kind == Kind::Variable {
                let head = &tree.text[item.span.start..value.span.start];
                edit = edit.and(Edit::replace(later.span.start..new.span.start, head));
            }
            break;
        } else if tree.modifies(later, name) {
            return None;
        }
    }
    let (text, length) = (tree.operand(value), tree.indices(&value.span).len());
    let is_shorter = reads.len() * (length + 1) < tree.indices(&item.span).len() || length == 1;
    let each = reads.iter().map(|it| Edit::replace(it.span(), &text));
    (is_shorter && !reads.is_empty()).then(|| edit.and(each.collect()))
}
