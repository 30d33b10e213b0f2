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
mod record;
mod spares;

pub(super) use cells::Cells;
pub(in crate::machine) use phases::Trust;
pub(super) use phases::{Phases, Timeline};
pub(crate) use spares::Spares;
pub(super) use spares::Supply;

use self::present::Present;
use self::record::{Gathered, Record};
use super::Kind;
use crate::ir::Scope;
use crate::machine::indices::Indices;
use crate::machine::lanes::Lanes;

/// The stamps of one memory.
pub(super) struct Sieve {
    bytes: usize,
    supply: Supply,
    /// One for each kind of access that has been made.
    records: Vec<Record>,
    gathered: Gathered,
}

impl Sieve {
    pub(super) fn new(bytes: usize, supply: Supply) -> Self {
        Self {
            bytes,
            supply,
            records: Vec::new(),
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
    pub(super) fn sift(
        &mut self,
        present: Present,
        kind: Kind,
        cells: &Cells,
        indices: &mut Indices,
    ) -> Lanes {
        let own = self.records.iter().position(|record| record.kind == kind);
        let own = own.unwrap_or_else(|| self.add_record(kind, cells.shift));
        let now = present.moment();
        self.records[own].moments.get_or_insert([now; 2])[1] = now;
        let is_vectorial = cells.by_chunks && !cells.lanes.is_sparse();
        if is_vectorial {
            let (chunks, count) = (cells.lanes.chunks(), self.records[own].first.len());
            indices.set(cells.addresses, chunks, (cells.shift, cells.index), count);
            indices.find_pattern();
        }
        let mut doubtful = Lanes::NONE;
        for record in &self.records {
            let safe = kind.safe_within(record.kind);
            let may_be_unordered = (record.moments).is_some_and(|it| !present.follows_all(it));
            if safe != Scope::Device && record.kind != kind && may_be_unordered {
                let unclear = match is_vectorial {
                    true => record.check(present, (cells, indices), &mut self.gathered),
                    false => cells.lanes,
                };
                if unclear.any() {
                    doubtful |= record.check_each(present, safe, cells, unclear);
                }
            }
        }
        let left = match is_vectorial {
            true => self.records[own].update(present, (cells, indices), &mut self.gathered),
            false => cells.lanes,
        };
        if left.any() {
            doubtful |= self.records[own].update_each(present, cells, left);
        }
        doubtful
    }

    #[cold]
    fn add_record(&mut self, kind: Kind, shift: u32) -> usize {
        let cells = (self.bytes >> shift) + 2;
        self.records.push(Record {
            kind,
            first: self.supply.zeros(cells),
            second: Vec::new(),
            moments: None,
        });
        self.records.len() - 1
    }
}

impl Drop for Sieve {
    fn drop(&mut self) {
        for record in self.records.drain(..) {
            self.supply.give_back(record.first);
        }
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
