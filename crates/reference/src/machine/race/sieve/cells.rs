//! The cells that the lanes of one access touch. A row of them is handled as a vector.

use std::ops::Range;

use crate::machine::lanes::{
    BATCH_LANES, CHUNK_LANES, Chunk, Lanes, Plane, each_in_chunk, each_in_chunk_unrolled,
};

/// For each chunk, its cells if they form a row.
pub(super) type Rows = [Option<Range<usize>>; BATCH_LANES / CHUNK_LANES];

/// One cell of each lane of an access.
pub(in crate::machine) struct Cells<'a> {
    pub addresses: &'a Plane,
    pub shift: u32,
    /// Which of an access's cells.
    pub index: u32,
    pub lanes: Lanes,
}

impl Cells<'_> {
    #[inline(always)]
    pub(in crate::machine) fn of(&self, lane: usize) -> usize {
        let address = self.addresses[lane / CHUNK_LANES % 4].0[lane % CHUNK_LANES];
        ((address >> self.shift) + self.index) as usize
    }

    #[inline(always)]
    fn of_chunk(&self, chunk: usize) -> Chunk {
        let addresses = &self.addresses[chunk % 4];
        Chunk::from_fn(|lane| (addresses.0[lane] >> self.shift).wrapping_add(self.index))
    }

    /// The stamps of a chunk's cells. Those of other lanes mean nothing.
    #[inline(always)]
    pub(super) fn gather(&self, stamps: &[u32], chunk: usize, rows: &Rows) -> Chunk {
        let mut gathered = Chunk::ZERO;
        match &rows[chunk % 4] {
            Some(row) => gathered.0.copy_from_slice(&stamps[row.clone()]),
            None => {
                let cells = self.of_chunk(chunk);
                each_in_chunk_unrolled(
                    self.lanes.chunk(chunk),
                    #[inline(always)]
                    |lane| gathered.0[lane] = stamps[cells.0[lane] as usize],
                );
            }
        }
        gathered
    }

    /// The cells of a chunk, if its lanes access one each in a row and all are below `end`.
    #[inline(always)]
    pub(super) fn row(&self, chunk: usize, end: usize) -> Option<Range<usize>> {
        let (taken, cells) = (self.lanes.chunk(chunk), self.of_chunk(chunk));
        let leader = taken.trailing_zeros() % CHUNK_LANES as u32;
        let start = (self.of(chunk * CHUNK_LANES + leader as usize) as u32).checked_sub(leader)?;
        let strays = Chunk::mask(|lane| cells.0[lane] != start.wrapping_add(lane as u32)).signs();
        let row = start as usize..start as usize + CHUNK_LANES;
        (strays & taken == 0 && row.end <= end).then_some(row)
    }
}

/// Gives the cells the stamps that `update` returns, where it accepts them. Returns the lanes in
/// which it did not.
#[inline(always)]
pub(super) fn update_cells<const N: usize>(
    mut stamps: [&mut [u32]; N],
    cells: &Cells,
    rows: &Rows,
    update: impl Fn(usize, [u32; N]) -> (bool, [u32; N]) + Copy,
) -> Lanes {
    let mut refused = Lanes::NONE;
    for chunk in cells.lanes.chunks() {
        refused |= update_chunk(&mut stamps, cells, chunk, rows, update);
    }
    refused
}

#[inline(always)]
fn update_chunk<const N: usize>(
    stamps: &mut [&mut [u32]; N],
    cells: &Cells,
    chunk: usize,
    rows: &Rows,
    update: impl Fn(usize, [u32; N]) -> (bool, [u32; N]),
) -> Lanes {
    let (first, mut taken) = (chunk % 4 * CHUNK_LANES, cells.lanes.chunk(chunk));
    let row = &rows[chunk % 4];
    if row.is_some() || N > 1 {
        let (mut old, mut new, mut accepted) =
            ([Chunk::ZERO; N], [Chunk::ZERO; N], Chunk::expand(taken));
        for n in 0..N {
            old[n] = cells.gather(stamps[n], chunk, rows);
        }
        for lane in 0..CHUNK_LANES {
            let (accepts, updated) = update(
                first + lane,
                std::array::from_fn(
                    #[inline(always)]
                    |n| old[n].0[lane],
                ),
            );
            accepted.0[lane] &= u32::from(accepts).wrapping_neg();
            for n in 0..N {
                new[n].0[lane] = updated[n];
            }
        }
        if let Some(row) = row {
            for n in 0..N {
                old[n].blend(&new[n], &accepted);
                stamps[n][row.clone()].copy_from_slice(&old[n].0);
            }
            return Lanes::of_chunk(chunk, taken & !accepted.signs());
        }
        // Lanes may share a cell, so they take turns at it. But one that many have accessed
        // seldom changes, and the lanes that would leave theirs as it is can all go first.
        let mut settled = accepted.signs();
        for n in 0..N {
            settled &= Chunk::mask(|lane| old[n].0[lane] == new[n].0[lane]).signs();
        }
        taken &= !settled;
    }
    let (indices, mut refused) = (cells.of_chunk(chunk), 0);
    each_in_chunk(
        taken,
        #[inline(always)]
        |lane| {
            let cell = indices.0[lane] as usize;
            let old = std::array::from_fn(
                #[inline(always)]
                |n| stamps[n][cell],
            );
            match update(first + lane, old) {
                (true, new) => (0..N).for_each(|n| stamps[n][cell] = new[n]),
                (false, _) => refused |= 1 << lane,
            }
        },
    );
    Lanes::of_chunk(chunk, refused)
}
