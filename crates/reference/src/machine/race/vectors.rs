//! Lets the sieve see a whole vector as one cell, in memory that is only accessed by vectors.
//!
//! A vector's load or store is a *run* of accesses at one offset, with a displacement for each
//! component. The first of a run then stands for the others. This is one of the machine's
//! [`guesses`](crate::machine::guesses): a vector that is not aligned proves it wrong.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Action, Block, Launch, Program, Register, Role, Storage};
use crate::machine::placement::{Home, Layout};

/// The base-2 logarithms of the bytes of the vectors and structs that are looked for, from the best.
const SHIFTS: [u32; 4] = [6, 5, 4, 3];

#[derive(Default)]
pub(in crate::machine) struct VectorCells {
    /// The accesses that another stands for, by their blocks and their places there.
    covered: FxHashSet<(usize, usize)>,
}

/// The bytes of each run so far, by its object, its offset, its vector there, and whether it writes.
type Runs = FxHashMap<(usize, Register, u32, bool), u32>;

impl VectorCells {
    /// Widens the cells of each memory that allows it.
    pub(in crate::machine) fn new(program: &Program, launch: &Launch, layout: &mut Layout) -> Self {
        let mut cells = Self::default();
        let mut accesses = program.actions().filter_map(Action::access);
        if accesses.any(|access| access.candidates.is_none_or(|it| it.count != 1)) {
            return cells;
        }
        for shift in SHIFTS {
            let mut unfit = FxHashSet::default();
            // An object without storage shares no memory, whatever its home.
            let objects = layout.placements.iter().zip(&launch.objects);
            for (placement, object) in objects.filter(|it| !matches!(it.1.storage, Storage::None)) {
                let is_plain = object.texture.is_none() && !object.usage.atomic;
                let is_aligned = (placement.start | placement.size).trailing_zeros() >= shift;
                if !(is_plain && is_aligned && placement.watched.is_some_and(|it| !it.by_vectors)) {
                    unfit.insert(placement.home);
                }
            }
            if (layout.placements.iter()).all(|it| it.watched.is_none() || unfit.contains(&it.home))
            {
                continue;
            }
            let mut covered = Vec::new();
            for (here, block) in program.blocks.iter().enumerate() {
                let found = survey(block, layout, shift, &mut unfit);
                covered.extend(found.into_iter().map(|(home, index)| (home, (here, index))));
            }
            covered.retain(|(home, _)| !unfit.contains(home));
            cells
                .covered
                .extend(covered.into_iter().map(|(_, place)| place));
            for placement in layout
                .placements
                .iter_mut()
                .filter(|it| !unfit.contains(&it.home))
            {
                if let Some(watched) = &mut placement.watched {
                    (watched.shift, watched.by_vectors) = (shift, true);
                }
            }
        }
        cells
    }

    pub(in crate::machine) fn any(&self) -> bool {
        !self.covered.is_empty()
    }

    pub(in crate::machine) fn covers(&self, block: usize, index: usize) -> bool {
        self.covered.contains(&(block, index))
    }
}

/// Returns the accesses of a block that come later in a run. A memory is `unfit` if it has a run that
/// is not one whole vector, in order.
fn survey(
    block: &Block,
    layout: &Layout,
    shift: u32,
    unfit: &mut FxHashSet<Home>,
) -> Vec<(Home, usize)> {
    let (mut open, mut covered) = (Runs::default(), Vec::new());
    let home = |object: usize| layout.placements[object].home;
    for (index, instruction) in block.instructions.iter().enumerate() {
        let action = &instruction.action;
        if let Some(access) = action.access()
            && let Some(object) = access.candidates.map(|it| it.first.index())
            && !unfit.contains(&home(object))
        {
            let (vector, within) = (
                access.displacement >> shift,
                access.displacement % (1 << shift),
            );
            let key = (
                object,
                access.offset,
                vector,
                matches!(action, Action::Store { .. }),
            );
            let done = open.remove(&key).unwrap_or(0);
            if done != within || done + access.size > 1 << shift {
                unfit.insert(home(object));
            } else if done + access.size < 1 << shift {
                open.insert(key, done + access.size);
            }
            covered.extend((done > 0).then_some((home(object), index)));
        }
        // A run ends where its offset changes, or where the sieve's time moves on.
        if !open.is_empty() {
            let written = action.clone().registers(Role::Written);
            let ends_all = matches!(action, Action::SubgroupBarrier(_));
            let ended = open.extract_if(|key, _| ends_all || written.contains(&key.1));
            unfit.extend(ended.map(|(key, _)| home(key.0)));
        }
    }
    unfit.extend(open.into_keys().map(|key| home(key.0)));
    covered
}
