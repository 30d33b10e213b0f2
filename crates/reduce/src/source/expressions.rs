//! Passes that put an operand or a constant in the place of an expression.

use std::cmp::Reverse;

use super::edit::{Edit, pass};
use super::tree::{Kind, Node, Tree};
use crate::search::{Edits, Grain, Subject};

/// From this many tokens on, most of an expression is likely to be of no account.
const LONG: usize = 16;

/// Each expression whose value is read, with its parent. Outer ones come first.
pub(super) fn values<'t>(tree: &'t Tree<'_>) -> Vec<(&'t Node, &'t Node)> {
    let (mut values, mut stack) = (Vec::new(), vec![(&tree.root, &tree.root, false)]);
    while let Some((parent, node, is_place)) = stack.pop() {
        if node.kind.is_expression() && !is_place && parent.kind != Kind::Statement {
            values.push((parent, node));
        }
        let has_place = match node.kind {
            Kind::Assignment => true,
            Kind::Access => {
                is_place
                    || node
                        .children
                        .first()
                        .is_some_and(|it| it.kind == Kind::Name)
            }
            _ => false,
        };
        let children = node.children.iter().enumerate().rev();
        stack.extend(children.map(|(index, child)| (node, child, has_place && index == 0)));
    }
    values
}

fn longest_first(node: &Node) -> Vec<&Node> {
    let mut children = Vec::from_iter(&node.children);
    children.sort_by_key(|it| Reverse(it.span.len()));
    children
}

/// Each long sum, product and so on becomes its longer operand.
pub(super) fn long_chains(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |tree| {
        let is_long = |it: &&Node| it.kind == Kind::Binary && tree.indices(&it.span).len() >= LONG;
        let nodes = values(tree).into_iter().map(|(_, it)| it).filter(is_long);
        nodes
            .filter_map(|it| Some(Edit::hoist(&it.span, &longest_first(it).first()?.span)))
            .collect()
    })
}

pub(super) fn operands(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let mut edits = Vec::new();
        for (_, node) in values(tree)
            .into_iter()
            .filter(|(_, it)| it.kind != Kind::Parentheses)
        {
            // An array is no stand-in for its element, and `constants` tries numbers.
            let is_array = |it: &Node| {
                node.kind == Kind::Access
                    && node.children.len() > 1
                    && it.span.start == node.span.start
            };
            let is_constant = node.children.iter().all(|it| it.kind == Kind::Literal);
            let children = longest_first(node)
                .into_iter()
                .filter(|it| (is_constant || it.kind != Kind::Literal) && !is_array(it));
            edits.extend(children.map(|child| Edit::hoist(&node.span, &child.span)));
        }
        edits
    })
}

pub(super) fn constants(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let is_inside_parentheses = |parent: &Node| parent.kind == Kind::Parentheses;
        let nodes = values(tree)
            .into_iter()
            .filter(|(parent, it)| it.kind != Kind::Literal && !is_inside_parentheses(parent));
        let edits = nodes.flat_map(|(parent, node)| {
            let words = if is_truth(tree, parent, node) {
                ["true", "false"]
            } else {
                ["0", "1"]
            };
            words.map(|word| Edit::replace(node.span.clone(), word))
        });
        edits.collect()
    })
}

fn is_truth(tree: &Tree<'_>, parent: &Node, node: &Node) -> bool {
    let operator = |node: &Node| {
        let left = node
            .children
            .first()
            .filter(|_| node.kind == Kind::Binary)?;
        Some(tree.tokens.get(tree.indices(&left.span).end)?.text)
    };
    let inner = node
        .descendants()
        .find(|it| it.kind != Kind::Parentheses)
        .unwrap_or(node);
    parent.kind == Kind::Control
        || matches!(operator(parent), Some("&&" | "||"))
        || matches!(
            operator(inner),
            Some("<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||")
        )
}

/// Parentheses that change nothing: around a whole value, or around what needs none.
fn needless_parentheses(tree: &Tree<'_>) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (parent, node) in values(tree)
        .into_iter()
        .filter(|(_, it)| it.kind == Kind::Parentheses)
    {
        let is_first = parent.span.start == node.span.start;
        let is_operand = matches!(parent.kind, Kind::Binary | Kind::Operation)
            || parent.kind == Kind::Access && is_first;
        let inner = node
            .children
            .first()
            .filter(|it| !is_operand || !matches!(it.kind, Kind::Binary | Kind::Operation));
        edits.extend(inner.map(|inner| Edit::hoist(&node.span, &inner.span)));
    }
    edits
}

pub(super) fn parentheses(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, needless_parentheses)
}
