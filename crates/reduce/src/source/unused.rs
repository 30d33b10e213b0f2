//! Deletes the functions, variables and types that nothing names.

use rustc_hash::FxHashMap;

use super::edit::{Edit, pass};
use super::tokens::Class;
use super::tree::{Kind, Node};
use crate::search::{Edits, Grain, Subject};

/// A declaration comes after those that were its last users.
pub(super) fn declarations(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |tree| {
        let mut uses = FxHashMap::<&str, Vec<usize>>::default();
        for (index, token) in tree.tokens.iter().enumerate() {
            if token.class == Class::Word {
                uses.entry(token.text).or_default().push(index);
            }
        }
        // A member cannot go without moving those after it.
        let types = Vec::from_iter(tree.root.descendants().filter(|it| it.kind == Kind::Type));
        let is_member = |item: &Node| {
            item.kind == Kind::Variable && types.iter().any(|it| it.contains(&item.span))
        };
        let mut items = tree.root.items();
        items.retain(|(_, it)| {
            it.kind.is_declaration()
                && !it.names.is_empty()
                && !is_member(it)
                && !tree.is_entry(it, &best.entries)
        });
        let functions = Vec::from_iter(tree.functions());
        let (mut is_gone, mut edits) = (vec![false; tree.tokens.len()], Vec::new());
        loop {
            let found = edits.len();
            for (block, item) in items.iter().rev() {
                let own = tree.indices(&item.span);
                let is_local = item.kind != Kind::Function
                    && functions.iter().any(|it| it.contains(&item.span));
                let scope = tree.indices(if is_local {
                    &block.span
                } else {
                    &tree.root.span
                });
                let is_use = |at: &usize| scope.contains(at) && !own.contains(at) && !is_gone[*at];
                let is_used = |name: &String| {
                    uses.get(name.as_str())
                        .is_some_and(|all| all.iter().any(is_use))
                };
                if is_gone.get(own.start) == Some(&false) && !item.names.iter().any(is_used) {
                    is_gone[own].fill(true);
                    edits.push(Edit::omit(block, item));
                }
            }
            if edits.len() == found {
                return edits;
            }
        }
    })
}
