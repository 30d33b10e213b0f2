//! Passes that delete statements, or put a body in the place of its branch or loop.

use rustc_hash::FxHashSet;

use super::edit::{Edit, pass};
use super::tokens::is_directive;
use super::tree::{Kind, Node, Tree};
use crate::search::{Edits, Grain, Subject};

/// What else goes with a statement. Those of one role are tried together.
#[derive(PartialEq)]
enum Role {
    /// Nothing.
    Effect,
    /// The functions that it calls, where the fault may be.
    Call,
    /// All that uses what it declares or returns.
    Declaration,
}

fn omissions(tree: &Tree<'_>, role: &Role) -> Vec<Edit> {
    let defined = FxHashSet::from_iter(tree.functions().map(|it| &it.names[0]));
    let role_of = |item: &Node| {
        let calls = |it: &Node| it.kind == Kind::Call && defined.contains(&it.names[0]);
        let is_outer = !tree.functions().any(|it| it.contains(&item.span));
        match item.kind {
            kind if kind.is_declaration() || kind == Kind::Return || is_outer => Role::Declaration,
            _ if item.descendants().any(calls) => Role::Call,
            _ => Role::Effect,
        }
    };
    let items = tree
        .root
        .items()
        .into_iter()
        .filter(|(_, item)| role_of(item) == *role);
    items.map(|(block, item)| Edit::omit(block, item)).collect()
}

pub(super) fn effects(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |tree| omissions(tree, &Role::Effect))
}

pub(super) fn calls(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |tree| omissions(tree, &Role::Call))
}

/// Members, directives and returns, and names that only seem to be used.
pub(super) fn declarations(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        omissions(tree, &Role::Declaration)
    })
}

/// Each body in the place of its statement, after the loop's own variable.
pub(super) fn unwrap(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |tree| {
        let mut edits = Vec::new();
        for control in tree
            .root
            .descendants()
            .filter(|it| it.kind == Kind::Control)
        {
            let variable = control
                .children
                .first()
                .filter(|it| it.kind == Kind::Variable);
            let head = variable.map(|it| format!("{};\n", tree.text_of(it).trim_end_matches(';')));
            let bodies = control
                .children
                .iter()
                .filter(|it| it.kind.has_items() && !it.children.is_empty());
            for body in bodies {
                let before = Edit::replace(
                    control.span.start..body.span.start,
                    head.clone().unwrap_or_default(),
                );
                edits.push(before.and(Edit::delete(body.span.end..control.span.end)));
            }
        }
        edits
    })
}

/// Whole lines, where the parser has not understood the text.
pub(super) fn lines(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |tree| {
        let mut end = 0;
        let lines = tree.text.split_inclusive('\n').filter_map(|line| {
            let span = end..end + line.len();
            end = span.end;
            let is_balanced = tree
                .tokens_in(&span)
                .iter()
                .map(|it| it.nesting())
                .sum::<i32>()
                == 0;
            let is_wanted = tree.errors > 0 || is_directive(line) && line.contains("define");
            (is_wanted && is_balanced && !line.trim().is_empty()).then(|| Edit::delete(span))
        });
        // A later line uses an earlier one.
        Vec::from_iter(lines).into_iter().rev().collect()
    })
}
