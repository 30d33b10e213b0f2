//! Pairs types, constants and global variables, wherever they stand among the declarations.

use align::Pairs;

use super::mix;
use super::pairing::{NEW, OLD, Pairing};
use crate::Op;

#[derive(Clone, Copy)]
enum Evidence {
    /// The same content, name and decorations.
    Everything,
    Name,
    ContentAndDecorations,
    Content,
    /// A variable's binding, location or built-in.
    Decorations,
}

const SUREST_FIRST: [Evidence; 5] = [
    Evidence::Everything,
    Evidence::Name,
    Evidence::ContentAndDecorations,
    Evidence::Decorations,
    Evidence::Content,
];

impl Pairing<'_, '_> {
    /// Leaves alone those that look alike, for their uses to tell apart.
    pub(super) fn pair_distinct_declarations(&mut self) {
        for evidence in SUREST_FIRST {
            self.pair_declarations(evidence, align::unique);
        }
        self.pair_parts();
    }

    pub(super) fn pair_remaining_declarations(&mut self) {
        self.pair_parts();
        for evidence in SUREST_FIRST {
            self.pair_declarations(evidence, align::in_turn);
        }
        self.pair_parts();
        // Ids that nothing defines are known only by their mentions.
        let [old, new] = [OLD, NEW].map(|side| {
            let nodes = 0..self.sides[side].nodes.len();
            nodes
                .filter(|&node| {
                    self.sides[side].definition(node).is_none()
                        && self.partner(side, node).is_none()
                })
                .collect::<Vec<_>>()
        });
        old.into_iter()
            .zip(new)
            .for_each(|(old, new)| self.pair(old, new));
    }

    fn pair_declarations(&mut self, evidence: Evidence, line_up: fn(&[u64], &[u64]) -> Pairs) {
        let [(old, old_keys), (new, new_keys)] = [OLD, NEW].map(|side| {
            let keyed = self.sides[side]
                .declarations
                .clone()
                .filter_map(|index| Some((index, self.key(side, index, evidence)?)));
            keyed.unzip::<_, _, Vec<_>, Vec<_>>()
        });
        for (a, b) in line_up(&old_keys, &new_keys) {
            self.pair_results(old[a], new[b]);
        }
    }

    fn key(&mut self, side: usize, index: usize, evidence: Evidence) -> Option<u64> {
        let module = self.sides[side];
        let result = module
            .result(index)
            .filter(|&node| self.partner(side, node).is_none())?;
        let (node, opcode) = (module.nodes[result], module.opcode(index));
        match evidence {
            Evidence::Everything => Some(self.content(side, index, module.annotations(index))),
            Evidence::ContentAndDecorations => Some(self.content(side, index, node.decorations)),
            Evidence::Content => Some(self.content(side, index, 0)),
            Evidence::Name => (node.name != 0).then(|| mix(node.name, opcode.0.into())),
            Evidence::Decorations => {
                (opcode == Op::Variable && node.decorations != 0).then_some(node.decorations)
            }
        }
    }

    /// Pairs what paired declarations are made of. A part comes before its whole, so one pass
    /// backward reaches all.
    fn pair_parts(&mut self) {
        let [old, new] = self.sides;
        for index in old.declarations.clone().rev() {
            let partner = old
                .result(index)
                .and_then(|node| new.definition(self.partner(OLD, node)?));
            if let Some(partner) = partner
                && old.mentions(index).len() == new.mentions(partner).len()
            {
                for (&a, &b) in old.mentions(index).iter().zip(new.mentions(partner)) {
                    self.pair_by_use(a as usize, b as usize);
                }
            }
        }
    }
}
