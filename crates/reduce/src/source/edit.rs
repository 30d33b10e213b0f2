//! Changes to a text, and the checks that spare the judge a candidate that is plainly broken.

use std::collections::BTreeMap;
use std::ops::Range;

use super::tree::{Kind, Node, Tree};
use crate::Candidate;
use crate::search::{Edits, Grain};

/// Spans that do not overlap, each with its new text.
#[derive(Clone, Debug, Default)]
pub(super) struct Edit(Vec<(Range<usize>, String)>);

impl Edit {
    pub(super) fn replace(span: Range<usize>, text: impl Into<String>) -> Self {
        Self(vec![(span, text.into())])
    }

    pub(super) fn delete(span: Range<usize>) -> Self {
        Self::replace(span, "")
    }

    /// Leaves an item of `block` out.
    pub(super) fn omit(block: &Node, item: &Node) -> Self {
        Self::replace(
            item.span.clone(),
            if block.kind == Kind::Bare { ";" } else { "" },
        )
    }

    /// Leaves out one of a list's spans, with a comma.
    pub(super) fn omit_from(list: &[Range<usize>], index: usize) -> Self {
        let own = &list[index];
        Self::delete(match (list.get(index + 1), index.checked_sub(1)) {
            (Some(next), _) => own.start..next.start,
            (None, Some(before)) => list[before].end..own.end,
            (None, None) => own.clone(),
        })
    }

    /// Puts `inner` in the place of `outer`. Edits within `inner` still apply.
    pub(super) fn hoist(outer: &Range<usize>, inner: &Range<usize>) -> Self {
        let around = [outer.start..inner.start, inner.end..outer.end];
        around
            .into_iter()
            .filter(|it| !it.is_empty())
            .map(Self::delete)
            .collect()
    }

    pub(super) fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(super) fn apply(&self, text: &str) -> String {
        apply(text, &[self])
    }
}

impl FromIterator<Self> for Edit {
    fn from_iter<I: IntoIterator<Item = Self>>(edits: I) -> Self {
        edits.into_iter().fold(Self::default(), Self::and)
    }
}

/// An edit that overlaps an earlier one, or itself, is left out.
fn apply(text: &str, edits: &[&Edit]) -> String {
    let mut taken = BTreeMap::<(usize, usize), &str>::new();
    for Edit(splices) in edits {
        let mut added = Vec::new();
        for (span, new) in splices {
            let key = (span.start, span.end);
            let before = taken.range(..(span.end, 0)).next_back();
            if taken.contains_key(&key) || before.is_some_and(|((_, end), _)| *end > span.start) {
                added.iter().for_each(|key| _ = taken.remove(key));
                break;
            }
            taken.insert(key, new);
            added.push(key);
        }
    }
    let (mut result, mut from) = (String::with_capacity(text.len()), 0);
    for ((start, end), new) in taken {
        join(&mut result, &text[from..start]);
        join(&mut result, new);
        from = end;
    }
    join(&mut result, &text[from..]);
    result
}

/// Keeps two words, or two signs, from becoming one token.
fn join(text: &mut String, more: &str) {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    if let (Some(last), Some(first)) = (text.chars().next_back(), more.chars().next())
        && (is_word(last) && is_word(first) || last == first && "+-&".contains(last))
    {
        text.push(' ');
    }
    text.push_str(more);
}

/// A pass whose edits are all made on the one tree.
pub(super) fn pass<'a>(
    best: &'a Candidate,
    grain: Grain,
    list: impl FnOnce(&Tree<'_>) -> Vec<Edit>,
) -> Edits<'a> {
    let tree = Tree::parse(&best.source, &best.language);
    let flaws = Flaws::of(&tree);
    Edits::new(grain, list(&tree), move |chosen| {
        flaws.admit(best, apply(&best.source, chosen))
    })
}

/// A pass whose edits build on each other. `step` makes one of them, on a tree of the text so far,
/// in the order of the list. A step that does not apply is passed over.
pub(super) fn stepwise_pass<'a, E: 'a>(
    best: &'a Candidate,
    list: impl FnOnce(&Tree<'_>) -> Vec<E>,
    step: impl Fn(&Tree<'_>, &E) -> Option<Edit> + 'a,
) -> Edits<'a> {
    /// Each step parses the text again, so a longer text waits until other passes have cut it.
    const MOST_TOKENS: usize = 4000;
    let tree = Tree::parse(&best.source, &best.language);
    if tree.tokens.len() > MOST_TOKENS {
        return Edits::none();
    }
    let flaws = Flaws::of(&tree);
    Edits::new(Grain::Together, list(&tree), move |chosen| {
        let text = chosen.iter().fold(best.source.clone(), |text, it| {
            let edit = step(&Tree::parse(&text, &best.language), it);
            edit.map(|edit| edit.apply(&text)).unwrap_or(text)
        });
        flaws.admit(best, text)
    })
}

/// What no edit may add to.
#[derive(Clone, Copy)]
struct Flaws {
    errors: usize,
    /// Variables that are read before anything is written to them. A judge cannot find them all,
    /// since some compilers choose a value for one even with their optimisers off.
    unassigned: usize,
}

impl Flaws {
    fn of(tree: &Tree<'_>) -> Self {
        let is_zeroed = *tree.language == testfile::Language::WGSL;
        let locals = tree
            .functions()
            .filter(|_| !is_zeroed)
            .flat_map(Node::items);
        let bare = locals.filter(|(_, it)| it.kind == Kind::Variable && it.children.is_empty());
        let unassigned = bare.flat_map(|(block, item)| {
            item.names
                .iter()
                .filter(move |name| is_read_first(tree, block, item, name))
        });
        Self {
            errors: tree.errors,
            unassigned: unassigned.count(),
        }
    }

    fn admit(self, best: &Candidate, text: String) -> Option<Candidate> {
        let new = Self::of(&Tree::parse(&text, &best.language));
        (new.errors <= self.errors && new.unassigned <= self.unassigned)
            .then(|| best.with_source(text))
    }
}

/// Whether the first use of a variable is neither an assignment's target nor an argument that is written.
fn is_read_first(tree: &Tree<'_>, block: &Node, declaration: &Node, name: &str) -> bool {
    let Some(first) = tree
        .words_in(&(declaration.span.end..block.span.end))
        .find(|it| it.text == name)
    else {
        return false;
    };
    let mut around = block.descendants().filter(|it| it.contains(&first.span()));
    !around.any(|node| match node.kind {
        Kind::Call => {
            let callee = tree.functions().find(|it| it.names[0] == node.names[0]);
            let parameters = callee
                .and_then(|it| tree.parameters(it))
                .unwrap_or_default();
            let Some(index) = node
                .children
                .iter()
                .position(|it| it.contains(&first.span()))
            else {
                return false;
            };
            let is_out = parameters
                .get(index)
                .is_some_and(|it| it.tokens.iter().any(|it| it.text == "out"));
            is_out || tree.text_of(&node.children[index]).starts_with('&')
        }
        Kind::Assignment | Kind::Operation => node.children.first().is_some_and(|target| {
            let next = tree.tokens.get(tree.indices(&target.span).end);
            target.span.start == first.start && next.is_some_and(|it| it.text == "=")
        }),
        _ => false,
    })
}
