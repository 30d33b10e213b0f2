//! The quick half of the detector. It clears the accesses that barriers alone put in order.
//!
//! Every access has a *stamp*: the time of its class, plus its invocation's position in the group.
//! For each kind of access, a cell keeps two: the latest that followed the one before it, and the
//! unordered one that is furthest from that. What barriers put after both, they put after every
//! access that was not kept. So the sieve may doubt an access that is in order, but it never clears
//! one that races.

mod cells;
mod indices;
mod phases;
mod present;
mod record;

pub(super) use cells::Cells;
pub(in crate::machine) use phases::Trust;
pub(super) use phases::{Phases, Timeline};

use self::cells::ChunkCells;
use self::indices::Indices;
use self::present::Present;
use self::record::{Gathered, Record};
use super::Kind;
use crate::ir::Scope;
use crate::machine::lanes::Lanes;
use crate::machine::pages::dense_zeros;

/// An access by no more lanes than this is sifted a lane at a time.
const FEW_LANES: u32 = 4;

/// The stamps of one memory.
pub(super) struct Sieve {
    bytes: usize,
    /// Few other sieves share the cells of its memory with this one.
    is_dense: bool,
    /// One for each kind of access that has been made.
    records: Vec<Record>,
    /// Room for the work on one chunk.
    indices: Indices,
    gathered: Gathered,
}

impl Sieve {
    pub(super) fn new(bytes: usize, is_dense: bool) -> Self {
        Self {
            bytes,
            is_dense,
            records: Vec::new(),
            indices: Indices::default(),
            gathered: Gathered::default(),
        }
    }

    pub(super) fn clear(&mut self) {
        for record in &mut self.records {
            record.first.fill(0);
            record.second.clear();
            record.moments = None;
        }
    }

    /// Records accesses, and returns the lanes that it cannot clear.
    #[inline(always)]
    pub(super) fn sift(&mut self, present: Present, kind: Kind, cells: &Cells) -> Lanes {
        let own = self.records.iter().position(|record| record.kind == kind);
        let own = own.unwrap_or_else(|| self.add_record(kind, cells.shift));
        let now = present.moment();
        self.records[own].moments.get_or_insert([now; 2])[1] = now;
        let (count, mut doubtful) = (self.records[own].first.len(), Lanes::NONE);
        let is_vectorial = cells.by_chunks && cells.lanes.0.count_ones() > FEW_LANES;
        for chunk in cells.lanes.chunks() {
            let of_chunk = ChunkCells::new(cells, chunk, count, &mut self.indices);
            for record in &self.records {
                let safe = kind.safe_within(record.kind);
                let may_be_unordered = (record.moments).is_some_and(|it| !present.follows_all(it));
                if safe != Scope::Device && record.kind != kind && may_be_unordered {
                    let unclear = match is_vectorial {
                        true => record.check(present, &of_chunk, &mut self.gathered),
                        false => of_chunk.lanes,
                    };
                    if unclear != 0 {
                        doubtful |= record.check_each(
                            present,
                            safe,
                            cells,
                            Lanes::of_chunk(chunk, unclear),
                        );
                    }
                }
            }
            let left = match is_vectorial {
                true => self.records[own].update(present, &of_chunk, &mut self.gathered),
                false => of_chunk.lanes,
            };
            if left != 0 {
                doubtful |=
                    self.records[own].update_each(present, cells, Lanes::of_chunk(chunk, left));
            }
        }
        doubtful
    }

    #[cold]
    fn add_record(&mut self, kind: Kind, shift: u32) -> usize {
        let cells = (self.bytes >> shift) + 2;
        self.records.push(Record {
            kind,
            first: if self.is_dense {
                dense_zeros(cells)
            } else {
                vec![0; cells]
            },
            second: Vec::new(),
            moments: None,
        });
        self.records.len() - 1
    }
}

/// Whether a cell that one of these sieves has a write of is in another one too.
pub(super) fn interfere<'a>(sieves: impl Iterator<Item = &'a Sieve> + Clone) -> bool {
    const STEP: usize = 1024;
    const WRITTEN: u8 = 2;
    let cells = sieves
        .clone()
        .flat_map(|sieve| &sieve.records)
        .map(|record| record.first.len())
        .max();
    (0..cells.unwrap_or(0)).step_by(STEP).any(|start| {
        let mut earlier = [0_u8; STEP];
        sieves.clone().any(|sieve| {
            let mut uses = [0_u8; STEP];
            for record in &sieve.records {
                let flags = if record.kind.writes { WRITTEN | 1 } else { 1 };
                for (used, &stamp) in uses.iter_mut().zip(&record.first[start..]) {
                    *used |= if stamp != 0 { flags } else { 0 };
                }
            }
            let mut clashes = 0;
            for (earlier, used) in earlier.iter_mut().zip(uses) {
                clashes |= if *earlier != 0 && used != 0 {
                    *earlier | used
                } else {
                    0
                };
                *earlier |= used;
            }
            clashes & WRITTEN != 0
        })
    })
}
