//! Finds the accesses to shared memory that nothing can race with, before the program runs.
//!
//! Barriers that order shared memory cut the program into *intervals*. All the invocations of a group
//! are in the same one at any time, or else that is a finding. So where an interval only loads from
//! an object, or only does atomics on it, a barrier lies between those and every other access.

use pipeline::finding::FindingKind;
use rustc_hash::FxHashMap;

use super::Trust;
use super::synchronize::Settlement;
use crate::ir::{Action, Class, Exit, Scope};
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
    /// How each interval accesses each object. `None` is any object.
    manners: FxHashMap<(usize, Option<usize>), Manner>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Loads,
    /// Of this many bytes, and atomic for the whole group.
    Atomics(u32),
    Conflicting,
}

/// The object of an access, and its manner. Only descriptors come in arrays, so the first of several
/// candidates is not shared memory, and neither are the others.
fn manner_of(action: &Action) -> Option<(Option<usize>, Manner)> {
    let access = action.access()?;
    let manner = match action {
        Action::Load { .. } => Manner::Loads,
        Action::Atomic(it) if it.fence.scope >= Scope::Group => Manner::Atomics(access.size),
        _ => Manner::Conflicting,
    };
    Some((access.candidates.map(|it| it.first.index()), manner))
}

impl Intervals {
    /// `None` where there is nothing to find.
    pub(in crate::machine) fn new(machine: &Machine) -> Option<Self> {
        let blocks = &machine.program.blocks;
        let has_barrier = blocks
            .iter()
            .any(|it| matches!(it.exit, Exit::Barrier { .. }));
        if !has_barrier
            || !machine.takes_shortcuts
            || machine.allows(FindingKind::BarrierDivergence)
        {
            return None;
        }
        let mut leaders = Vec::from_iter(0..blocks.len());
        for (here, block) in blocks.iter().enumerate() {
            if !Settlement::of(block).classes[Class::Shared as usize] {
                for edge in &block.edges {
                    let [one, other] =
                        [here, edge.target.index()].map(|it| leader(&mut leaders, it));
                    leaders[one.max(other)] = one.min(other);
                }
            }
        }
        let of_blocks = Vec::from_iter((0..blocks.len()).map(|it| leader(&mut leaders, it)));
        let mut manners = FxHashMap::default();
        for (block, &interval) in blocks.iter().zip(&of_blocks) {
            for (object, manner) in block
                .instructions
                .iter()
                .filter_map(|it| manner_of(&it.action))
            {
                let known = manners.entry((interval, object)).or_insert(manner);
                if *known != manner {
                    *known = Manner::Conflicting;
                }
            }
        }
        Some(Self { of_blocks, manners })
    }

    pub(in crate::machine) fn sifting(
        &self,
        machine: &Machine,
        block: usize,
        action: &Action,
    ) -> Sifting {
        let Some((Some(object), manner)) = manner_of(action) else {
            return Sifting::Needed;
        };
        let watched = machine.layout.placements[object].watched;
        let is_like = |object| {
            let others = self.manners.get(&(self.of_blocks[block], object));
            others.is_none_or(|&others| others == manner)
        };
        let is_ordered = watched
            .is_some_and(|it| it.class == Class::Shared && it.trust == Trust::Any)
            && manner != Manner::Conflicting
            && is_like(Some(object))
            && is_like(None);
        if is_ordered {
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
