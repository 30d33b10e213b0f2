//! Finds the loads of shared memory that no write can race with, before the program runs.
//!
//! Barriers that order shared memory cut the program into *intervals*. All the invocations of a group
//! are in the same one at any time, or else that is a finding. So where an interval has no write to
//! an object, a barrier lies between each of its loads and each write.

use pipeline::finding::FindingKind;
use rustc_hash::FxHashSet;

use super::Trust;
use super::synchronize::Settlement;
use crate::ir::{Access, Action, Class, Exit};
use crate::machine::dispatch::Machine;

/// Whether the sieve must see an access.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum Sifting {
    Needed,
    Needless,
}

pub(in crate::machine) struct Intervals {
    /// The interval of each block, named by one of its blocks.
    of_blocks: Vec<usize>,
    /// Each interval with each object that it writes. `None` is any object.
    writes: FxHashSet<(usize, Option<usize>)>,
}

impl Intervals {
    /// `None` where there is nothing to find.
    pub(in crate::machine) fn new(machine: &Machine) -> Option<Self> {
        let blocks = &machine.program.blocks;
        let has_barrier = blocks.iter().any(|it| matches!(it.exit, Exit::Barrier { .. }));
        if !has_barrier || !machine.takes_shortcuts || machine.allows(FindingKind::BarrierDivergence) {
            return None;
        }
        let mut leaders = Vec::from_iter(0..blocks.len());
        for (here, block) in blocks.iter().enumerate() {
            if !Settlement::of(block).classes[Class::Shared as usize] {
                for edge in &block.edges {
                    let [one, other] = [here, edge.target.index()].map(|it| leader(&mut leaders, it));
                    leaders[one.max(other)] = one.min(other);
                }
            }
        }
        let of_blocks = Vec::from_iter((0..blocks.len()).map(|it| leader(&mut leaders, it)));
        let mut writes = FxHashSet::default();
        for (block, &interval) in blocks.iter().zip(&of_blocks) {
            let actions = block.instructions.iter().map(|it| &it.action);
            let written = actions.filter(|action| !matches!(action, Action::Load { .. }));
            // Only descriptors come in arrays, and those are not shared memory.
            let objects = written.filter_map(Action::access).map(|it| it.candidates);
            writes.extend(objects.map(|it| (interval, it.map(|it| it.first.index()))));
        }
        Some(Self { of_blocks, writes })
    }

    pub(in crate::machine) fn sifting(&self, machine: &Machine, block: usize, load: &Access) -> Sifting {
        let is_written = |object| self.writes.contains(&(self.of_blocks[block], object));
        let is_ordered = load.candidates.is_some_and(|objects| {
            let index = objects.first.index();
            let watched = machine.layout.placements[index].watched;
            watched.is_some_and(|it| it.class == Class::Shared && it.trust == Trust::Any)
                && !is_written(Some(index))
        });
        if is_ordered && !is_written(None) {
            Sifting::Needless
        } else {
            Sifting::Needed
        }
    }
}

fn leader(leaders: &mut [usize], mut block: usize) -> usize {
    while leaders[block] != block {
        leaders[block] = leaders[leaders[block]];
        block = leaders[block];
    }
    block
}
