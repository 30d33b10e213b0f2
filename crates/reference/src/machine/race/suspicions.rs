//! What one run of a job tells the next to look at.

use rustc_hash::FxHashMap;

use super::ledger::Access;
use crate::machine::placement::Home;

/// The loads of one cell by one invocation, between two barriers of its group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Loads {
    pub dispatch: u16,
    pub home: Home,
    pub cell: u32,
    pub group: u32,
    pub position: u16,
    /// How many barriers have ordered the group's shared memory.
    pub phase: u64,
}

#[derive(Default)]
pub(crate) struct Suspicions {
    /// For each dispatch and memory, a bit for each cell that the sieve could not clear.
    cells: FxHashMap<(u16, Home), Vec<u64>>,
    /// Loads that turned out to race with a later write.
    pub(super) loads: FxHashMap<Loads, Access>,
}

/// The suspected cells of one memory.
#[derive(Clone, Copy, Default)]
pub(in crate::machine) struct Suspects<'a>(&'a [u64]);

impl Suspects<'_> {
    #[inline(always)]
    pub(in crate::machine) fn any(self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn has(self, cell: usize) -> bool {
        let word = self.0.get(cell / 64);
        word.is_some_and(|word| word >> (cell % 64) & 1 != 0)
    }
}

impl Suspicions {
    pub(crate) fn is_empty(&self) -> bool {
        self.cells.is_empty() && self.loads.is_empty()
    }

    pub(in crate::machine) fn cells(&self, dispatch: u16, home: Home) -> Suspects<'_> {
        let words = self.cells.get(&(dispatch, home));
        words.map(|words| Suspects(words)).unwrap_or_default()
    }

    pub(super) fn suspect(&mut self, dispatch: u16, home: Home, cell: usize) {
        let words = self.cells.entry((dispatch, home)).or_default();
        words.resize(words.len().max(cell / 64 + 1), 0);
        words[cell / 64] |= 1 << (cell % 64);
    }

    pub(crate) fn include(&mut self, other: Self) {
        for (key, new) in other.cells {
            let words = self.cells.entry(key).or_default();
            words.resize(words.len().max(new.len()), 0);
            words
                .iter_mut()
                .zip(new)
                .for_each(|(word, new)| *word |= new);
        }
        self.loads.extend(other.loads);
    }
}
