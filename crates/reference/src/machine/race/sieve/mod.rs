//! The quick half of the detector. It clears the accesses that barriers alone put in order.
//!
//! Every access has a *stamp*: the time of its class, plus its invocation's position in the group.
//! For each kind of access, a cell keeps two: the latest that followed the one before it, and the
//! unordered one that is furthest from that. What barriers put after both, they put after every
//! access that was not kept. So the sieve may doubt an access that is in order, but it never clears
//! one that races.

mod cells;
mod phases;
mod present;

pub(super) use cells::Cells;
pub(in crate::machine) use phases::Trust;
pub(super) use phases::{Phases, Timeline};

use self::cells::{Rows, update_cells};
use self::present::Present;
use super::Kind;
use crate::ir::Scope;
use crate::machine::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes};
use crate::machine::pages::dense_zeros;

/// The stamps of one memory.
pub(super) struct Sieve {
    bytes: usize,
    /// Few other sieves share the cells of its memory with this one.
    is_dense: bool,
    /// One for each kind of access that has been made.
    records: Vec<Record>,
}

/// A stamp for each cell, or zero. Pages that stay zero cost nothing.
struct Record {
    kind: Kind,
    first: Vec<u32>,
    /// Empty until two accesses are unordered.
    second: Vec<u32>,
    /// The earliest and the latest moment that any cell was accessed at.
    moments: Option<[u32; 2]>,
}

impl Sieve {
    pub(super) fn new(bytes: usize, is_dense: bool) -> Self {
        Self {
            bytes,
            is_dense,
            records: Vec::new(),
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
        let mut rows = [const { None }; BATCH_LANES / CHUNK_LANES];
        for chunk in cells.lanes.chunks() {
            rows[chunk % 4] = cells.row(chunk, (self.bytes >> cells.shift) + 1);
        }
        let mut doubtful = Lanes::NONE;
        for record in &self.records {
            let safe = kind.safe_within(record.kind);
            let may_be_unordered = record
                .moments
                .is_some_and(|moments| !present.follows_all(moments));
            if safe != Scope::Device && record.kind != kind && may_be_unordered {
                let unclear = record.check(present, cells, &rows);
                if unclear.any() {
                    doubtful |= record.check_each(present, safe, cells, unclear);
                }
            }
        }
        let unordered = self.records[own].update(present, cells, &rows);
        if unordered.any() {
            doubtful |= self.records[own].update_each(present, cells, unordered);
        }
        doubtful
    }

    #[cold]
    fn add_record(&mut self, kind: Kind, shift: u32) -> usize {
        let cells = (self.bytes >> shift) + 2;
        self.records.push(Record {
            kind,
            first: if self.is_dense { dense_zeros(cells) } else { vec![0; cells] },
            second: Vec::new(),
            moments: None,
        });
        self.records.len() - 1
    }
}

impl Record {
    /// The lanes that program order and group barriers do not put after these accesses.
    #[inline(always)]
    fn check(&self, present: Present, cells: &Cells, rows: &Rows) -> Lanes {
        let mut unclear = Lanes::NONE;
        for stamps in [&self.first, &self.second]
            .into_iter()
            .filter(|stamps| !stamps.is_empty())
        {
            for chunk in cells.lanes.chunks() {
                let stamps = cells.gather(stamps, chunk, rows);
                let first = chunk * CHUNK_LANES;
                let bits = Chunk::mask(
                    #[inline(always)]
                    |lane| !present.follows(first + lane, stamps.0[lane]),
                )
                .signs();
                unclear |= Lanes::of_chunk(chunk, bits);
            }
        }
        unclear & cells.lanes
    }

    fn stamps(&self, cell: usize) -> [u32; 2] {
        [
            self.first[cell],
            self.second.get(cell).copied().unwrap_or(0),
        ]
    }

    /// Those of `lanes` that neither subgroup barriers nor the scope of atomics clear.
    #[inline(never)]
    fn check_each(&self, present: Present, safe: Scope, cells: &Cells, lanes: Lanes) -> Lanes {
        let mut doubtful = Lanes::NONE;
        lanes.each(|lane| {
            if !present.clears(lane, safe, self.stamps(cells.of(lane))) {
                doubtful |= Lanes::only(lane);
            }
        });
        doubtful
    }

    /// Records accesses of this kind. Returns the lanes that may race with these or one another,
    /// and so have not been recorded.
    #[inline(always)]
    fn update(&mut self, present: Present, cells: &Cells, rows: &Rows) -> Lanes {
        let safe = self.kind.safe_within(self.kind);
        let (first, second) = (&mut self.first[..], &mut self.second[..]);
        if second.is_empty() {
            update_cells(
                [first],
                cells,
                rows,
                #[inline(always)]
                |lane, [first]| (present.follows(lane, first), [present.stamp(lane)]),
            )
        } else if safe >= Scope::Group && present.subgroup_barriers.is_empty() {
            let is_anywhere = safe == Scope::Device;
            update_cells(
                [first, second],
                cells,
                rows,
                #[inline(always)]
                |lane, [first, second]| {
                    let follows = [present.follows(lane, first), present.follows(lane, second)];
                    (
                        is_anywhere | present.is_near(lane, first) & present.is_near(lane, second),
                        present.record(lane, [first, second], follows),
                    )
                },
            )
        } else {
            update_cells(
                [first, second],
                cells,
                rows,
                #[inline(always)]
                |lane, [first, second]| {
                    (
                        present.follows(lane, first) & present.follows(lane, second),
                        [present.stamp(lane), second],
                    )
                },
            )
        }
    }

    /// Records the lanes one by one, and returns those that it cannot clear.
    #[inline(never)]
    fn update_each(&mut self, present: Present, cells: &Cells, lanes: Lanes) -> Lanes {
        let (safe, mut doubtful) = (self.kind.safe_within(self.kind), Lanes::NONE);
        lanes.each(|lane| {
            let cell = cells.of(lane);
            let old = self.stamps(cell);
            if !present.clears(lane, safe, old) {
                doubtful |= Lanes::only(lane);
            }
            let follows = old.map(|stamp| present.follows_in_subgroup(lane, stamp));
            let [first, second] = present.record(lane, old, follows);
            self.first[cell] = first;
            if second != old[1] {
                if self.second.is_empty() {
                    self.second = vec![0; self.first.len()];
                }
                self.second[cell] = second;
            }
        });
        doubtful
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
