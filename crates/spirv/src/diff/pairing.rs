//! A one-to-one pairing of two modules' ids, built from the surest evidence to the least sure.

use super::side::Side;
use super::{mix, mix_all};
use crate::Op;

pub(super) const OLD: usize = 0;
pub(super) const NEW: usize = 1;

pub(super) struct Pairing<'s, 'a> {
    pub(super) sides: [&'s Side<'a>; 2],
    pub(super) stop: align::Stop<'s>,
    partners: [Vec<Option<u32>>; 2],
    /// For a node with no partner, the hash of what defines it, once that has been computed.
    contents: [Vec<u64>; 2],
    /// The old nodes of paired functions whose bodies are still to be compared.
    pub(super) pending: Vec<usize>,
}

impl<'s, 'a> Pairing<'s, 'a> {
    pub(super) fn find(old: &'s Side<'a>, new: &'s Side<'a>, stop: align::Stop<'s>) -> Self {
        let sides = [old, new];
        let mut pairing = Self {
            sides,
            stop,
            partners: sides.map(|side| vec![None; side.nodes.len()]),
            contents: sides.map(|side| vec![0; side.nodes.len()]),
            pending: Vec::new(),
        };
        if old.is_renumbering_of(new) {
            (0..old.nodes.len()).for_each(|node| pairing.pair(node, node));
        } else {
            pairing.pair_distinct_declarations();
            pairing.pair_functions();
            pairing.pair_remaining_declarations();
        }
        pairing
    }

    pub(super) fn partner(&self, side: usize, node: usize) -> Option<usize> {
        self.partners[side][node].map(|partner| partner as usize)
    }

    /// Each pair, as its old id and its new one.
    pub(super) fn ids(&self) -> impl Iterator<Item = (u32, u32)> {
        let [old, new] = self.sides;
        let pair =
            move |node: usize| Some((old.nodes[node].id, new.nodes[self.partner(OLD, node)?].id));
        (0..old.nodes.len()).filter_map(pair)
    }

    pub(super) fn are_free(&self, old: usize, new: usize) -> bool {
        self.partners[OLD][old].is_none() && self.partners[NEW][new].is_none()
    }

    pub(super) fn pair(&mut self, old: usize, new: usize) {
        if self.are_free(old, new) {
            self.partners[OLD][old] = Some(new as u32);
            self.partners[NEW][new] = Some(old as u32);
            let side = self.sides[OLD];
            if side
                .definition(old)
                .is_some_and(|index| side.opcode(index) == Op::Function)
            {
                self.pending.push(old);
            }
        }
    }

    pub(super) fn pair_results(&mut self, old_index: usize, new_index: usize) {
        if let Some((old, new)) = self.sides[OLD]
            .result(old_index)
            .zip(self.sides[NEW].result(new_index))
        {
            self.pair(old, new);
        }
    }

    /// Pairs two ids that stand in the same place, if one could be an edit of the other. A number
    /// is never an edit of another, so that the lines that use it show the change.
    pub(super) fn pair_by_use(&mut self, old: usize, new: usize) {
        let [before, after] = self.sides;
        let is_plausible = match (before.definition(old), after.definition(new)) {
            (Some(a), Some(b))
                if matches!(before.opcode(a), Op::Constant | Op::TypeInt | Op::TypeFloat) =>
            {
                self.surface(OLD, a) == self.surface(NEW, b)
            }
            (Some(a), Some(b))
                if a < before.declarations.end || before.opcode(a) == Op::Function =>
            {
                before.opcode(a) == after.opcode(b)
            }
            (Some(_), Some(b)) => b >= after.declarations.end && after.opcode(b) != Op::Function,
            (a, b) => a == b,
        };
        if is_plausible {
            self.pair(old, new);
        }
    }

    /// What a node and its partner have in common, if it has one.
    pub(super) fn colour(&self, side: usize, node: usize) -> Option<u32> {
        let partner = self.partners[side][node]?;
        Some(if side == OLD { node as u32 } else { partner })
    }

    /// A hash of an instruction's shape and of those of its operands that are paired.
    pub(super) fn surface(&self, side: usize, index: usize) -> u64 {
        self.hash(side, index, |_| 0)
    }

    /// A hash of an instruction and of all that it is made of, back to ids that are paired.
    /// Instructions must be hashed in order; an operand that comes later counts as blank.
    pub(super) fn content(&mut self, side: usize, index: usize, extra: u64) -> u64 {
        let module = self.sides[side];
        let is_earlier = |node| {
            module
                .definition(node)
                .is_some_and(|definition| definition < index)
        };
        let hash = self.hash(side, index, |node| {
            if is_earlier(node) {
                self.contents[side][node]
            } else {
                0
            }
        });
        let hash = mix(hash, extra);
        if let Some(result) = module.result(index) {
            self.contents[side][result] = hash;
        }
        hash
    }

    fn hash(&self, side: usize, index: usize, unpaired: impl Fn(usize) -> u64) -> u64 {
        let operands = self.sides[side].mentions(index).iter().map(|&node| {
            self.colour(side, node as usize)
                .map_or_else(|| unpaired(node as usize), |colour| u64::from(colour) + 1)
        });
        mix_all(self.sides[side].shape_hash(index), operands)
    }
}
