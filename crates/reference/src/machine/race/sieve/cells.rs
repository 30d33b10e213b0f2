//! The cells that the lanes of one access touch. Those of a whole chunk are handled as vectors.

use super::indices::Indices;
use crate::machine::lanes::{CHUNK_LANES, Chunk, Lanes, Plane, each_in_chunk};

/// One cell of each lane of an access.
pub(in crate::machine) struct Cells<'a> {
    pub addresses: &'a Plane,
    pub shift: u32,
    /// Which of an access's cells.
    pub index: u32,
    pub lanes: Lanes,
    /// Without it, each lane is sifted by itself.
    pub by_chunks: bool,
}

impl Cells<'_> {
    #[inline(always)]
    pub(in crate::machine) fn of(&self, lane: usize) -> usize {
        let address = self.addresses[lane / CHUNK_LANES % 4].0[lane % CHUNK_LANES];
        ((address >> self.shift) + self.index) as usize
    }
}

/// The cells of the lanes of one chunk.
pub(super) struct ChunkCells<'a> {
    pub cells: &'a Cells<'a>,
    /// The number of its first lane, and a bit for each that makes the access.
    pub first: usize,
    pub lanes: u32,
    /// Where all of them do.
    pub whole: Option<&'a Indices>,
}

impl<'a> ChunkCells<'a> {
    /// `count` is the number of cells of the memory.
    #[inline(always)]
    pub(super) fn new(
        cells: &'a Cells,
        chunk: usize,
        count: usize,
        indices: &'a mut Indices,
    ) -> Self {
        let (lanes, addresses) = (cells.lanes.chunk(chunk), &cells.addresses[chunk % 4]);
        if lanes == u32::MAX {
            indices.set(count, |lane| {
                (addresses.0[lane] >> cells.shift).wrapping_add(cells.index)
            });
        }
        Self {
            cells,
            first: chunk % 4 * CHUNK_LANES,
            lanes,
            whole: (lanes == u32::MAX).then_some(indices),
        }
    }

    /// What it gives the lanes that make no access means nothing.
    #[inline(always)]
    pub(super) fn gather(&self, stamps: &[u32], gathered: &mut Chunk) {
        match self.whole {
            Some(indices) => indices.gather(stamps, gathered),
            None => each_in_chunk(
                self.lanes,
                #[inline(always)]
                |lane| gathered.0[lane] = stamps[self.cells.of(self.first + lane)],
            ),
        }
    }
}
