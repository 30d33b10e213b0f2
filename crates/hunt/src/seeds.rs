//! Which seeds a run takes.

use std::num::NonZeroU64;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Seeds {
    /// Where the first run in a folder starts.
    pub first: u64,
    /// How many seeds all the shards take together in this run.
    pub count: Option<u64>,
    /// This shard, counted from 1, and the number of shards.
    pub shard: (NonZeroU64, NonZeroU64),
}

impl Seeds {
    /// The seeds of all the shards, in a run that starts at `start`.
    pub(crate) fn span(&self, start: u64) -> Range<u64> {
        start..start.saturating_add(self.count.unwrap_or(u64::MAX))
    }

    /// Those of this shard, in a run that starts at `start`.
    pub fn starting_at(self, start: u64) -> impl Iterator<Item = u64> {
        let (index, count) = self.shard;
        self.span(start)
            .filter(move |&seed| seed % count == index.get() - 1)
    }
}
