//! Pairs functions, and then the ids within them by lining up their instructions.

use std::cmp::Reverse;
use std::ops::Range;

use align::Pairs;
use rustc_hash::FxHashMap;

use super::mix_all;
use super::pairing::{NEW, OLD, Pairing};
use crate::Op;

#[derive(Clone, Copy)]
enum FunctionEvidence {
    Name,
    Body,
    Type,
    Nothing,
}

/// How alike two instructions must be to line up. Each level works on the gaps that the last left.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    /// They compute the same from the same, and nothing else in the function does.
    Content,
    Surface,
    Shape,
    Opcode,
}

const CLOSEST_FIRST: [Likeness; 4] = [
    Likeness::Content,
    Likeness::Surface,
    Likeness::Shape,
    Likeness::Opcode,
];

impl Pairing<'_, '_> {
    /// Bodies are compared after each step, because a call pairs the functions that it calls.
    pub(super) fn pair_functions(&mut self) {
        self.pair_functions_by(FunctionEvidence::Name, align::unique);
        self.pair_functions_by(FunctionEvidence::Body, align::unique);
        self.pair_pending_bodies();
        for evidence in [
            FunctionEvidence::Name,
            FunctionEvidence::Body,
            FunctionEvidence::Type,
            FunctionEvidence::Nothing,
        ] {
            self.pair_functions_by(evidence, align::in_turn);
            self.pair_pending_bodies();
        }
    }

    fn pair_functions_by(
        &mut self,
        evidence: FunctionEvidence,
        line_up: fn(&[u64], &[u64]) -> Pairs,
    ) {
        let [(old, old_keys), (new, new_keys)] = [OLD, NEW].map(|side| {
            let module = self.sides[side];
            let keyed = module.functions.iter().filter_map(|body| {
                let node = module
                    .result(body.start)
                    .filter(|&node| self.partner(side, node).is_none())?;
                let key = match evidence {
                    FunctionEvidence::Name => {
                        Some(module.nodes[node].name).filter(|&name| name != 0)?
                    }
                    FunctionEvidence::Body => {
                        mix_all(0, body.clone().map(|index| self.surface(side, index)))
                    }
                    FunctionEvidence::Type => self.surface(side, body.start),
                    FunctionEvidence::Nothing => 0,
                };
                Some((node, key))
            });
            keyed.unzip::<_, _, Vec<_>, Vec<_>>()
        });
        for (a, b) in line_up(&old_keys, &new_keys) {
            self.pair(old[a], new[b]);
        }
    }

    /// The instructions of the function that a node names.
    pub(super) fn body(&self, side: usize, node: usize) -> Option<Range<usize>> {
        let (functions, start) = (
            &self.sides[side].functions,
            self.sides[side].definition(node)?,
        );
        let position = functions
            .binary_search_by_key(&start, |body| body.start)
            .ok()?;
        Some(functions[position].clone())
    }

    fn pair_pending_bodies(&mut self) {
        while let Some(function) = self.pending.pop() {
            let partner = self
                .partner(OLD, function)
                .and_then(|partner| self.body(NEW, partner));
            if let Some((old, new)) = self.body(OLD, function).zip(partner) {
                let mut lined_up = vec![(old.start, new.start)];
                self.line_up(
                    [old.start + 1..old.end, new.start + 1..new.end],
                    &CLOSEST_FIRST,
                    &mut lined_up,
                );
                self.pair_by_majority(&lined_up);
            }
        }
    }

    fn line_up(&mut self, ranges: [Range<usize>; 2], levels: &[Likeness], lined_up: &mut Pairs) {
        let [likeness, looser @ ..] = levels else {
            return;
        };
        if ranges.iter().any(Range::is_empty) {
            return;
        }
        let [old_keys, new_keys] = [OLD, NEW].map(|side| {
            ranges[side]
                .clone()
                .map(|index| self.likeness_key(side, index, *likeness))
                .collect::<Vec<_>>()
        });
        let pairs = match likeness {
            Likeness::Content if old_keys != new_keys => {
                align::longest_ordered(&align::unique(&old_keys, &new_keys))
            }
            _ => align::common(&old_keys, &new_keys, self.stop),
        };
        let [old, new] = ranges;
        let (mut old_next, mut new_next) = (old.start, new.start);
        for (a, b) in pairs
            .into_iter()
            .map(|(a, b)| (old.start + a, new.start + b))
        {
            self.line_up([old_next..a, new_next..b], looser, lined_up);
            // One label or variable looks much like the next, so its uses have a say.
            if *likeness == Likeness::Content
                || !matches!(self.sides[OLD].opcode(a), Op::Label | Op::Variable)
            {
                self.pair_results(a, b);
            }
            lined_up.push((a, b));
            (old_next, new_next) = (a + 1, b + 1);
        }
        self.line_up([old_next..old.end, new_next..new.end], looser, lined_up);
    }

    fn likeness_key(&mut self, side: usize, index: usize, likeness: Likeness) -> u64 {
        let module = self.sides[side];
        match likeness {
            Likeness::Content => self.content(side, index, module.annotations(index)),
            Likeness::Surface => self.surface(side, index) ^ module.annotations(index),
            Likeness::Shape => module.shape_hash(index),
            Likeness::Opcode => module.opcode(index).0.into(),
        }
    }

    /// Pairs the ids that most often stand in the same place of instructions that line up.
    fn pair_by_majority(&mut self, lined_up: &[(usize, usize)]) {
        let [old, new] = self.sides;
        let mut votes = FxHashMap::<(usize, usize), usize>::default();
        for &(a, b) in lined_up {
            for (&a, &b) in old.mentions(a).iter().zip(new.mentions(b)) {
                if self.are_free(a as usize, b as usize) {
                    *votes.entry((a as usize, b as usize)).or_default() += 1;
                }
            }
        }
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&(pair, count)| (Reverse(count), pair));
        for ((a, b), _) in votes {
            self.pair_by_use(a, b);
        }
    }
}
