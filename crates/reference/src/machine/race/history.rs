//! The accesses that each granule of a memory has had.
//!
//! For each kind of access, a granule keeps two stamps: the latest one that followed the one before
//! it, and the unordered one that is furthest from that. Where only barriers order accesses, one
//! that races with any earlier access races with one of these two.

use super::agreements::Agreements;
use super::cells::{Cells, Rows, update_cells};
use super::graph::Reach;
use super::order::Order;
use super::present::Present;
use super::{Kind, Touch};
use crate::ir::Scope;
use crate::machine::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes, Plane};

/// The earlier access that a lane's access races with.
pub(super) struct Race {
    pub lane: usize,
    pub cell: u32,
    pub kind: Kind,
    pub stamp: u32,
    pub clash: Clash,
}

pub(super) enum Clash {
    Unordered,
    NarrowScope(Scope),
    Incoherent,
    /// The graph has forgotten too much to tell.
    Unknown,
}

pub(in crate::machine) struct History {
    bytes: usize,
    /// One for each kind of access that has been made.
    records: Vec<Record>,
    agreements: Agreements,
}

/// A stamp for each granule, or zero. Pages that stay zero cost nothing.
struct Record {
    kind: Kind,
    first: Vec<u32>,
    /// Empty until two accesses are unordered.
    second: Vec<u32>,
    /// The earliest and the latest moment that any granule was accessed at.
    moments: Option<[u32; 2]>,
}

impl History {
    pub(in crate::machine) fn new(bytes: usize) -> Self {
        Self {
            bytes,
            records: Vec::new(),
            agreements: Agreements::default(),
        }
    }

    pub(in crate::machine) fn clear(&mut self) {
        self.agreements = Agreements::default();
        for record in &mut self.records {
            record.first.fill(0);
            record.second.clear();
            record.moments = None;
        }
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        order: &mut Order,
        base: u32,
        addresses: &Plane,
        shift: u32,
        touch: Touch,
        incoherent: bool,
    ) -> Result<(), Race> {
        let present = order.access(base, touch.lanes);
        let own = self
            .records
            .iter()
            .position(|record| record.kind == touch.kind)
            .unwrap_or_else(|| self.add_record(touch.kind, shift));
        let now = order.stamp(0);
        self.records[own].moments.get_or_insert([now; 2])[1] = now;
        for index in 0..(touch.size >> shift).max(1) {
            let mut cells = Cells {
                addresses,
                shift,
                index,
                base,
                touch,
                incoherent,
            };
            if touch.kind == Kind::Read && !self.agreements.is_empty() {
                cells.touch.lanes &= !self.agreements.reading_back(order, &cells);
            }
            let mut rows = [const { None }; BATCH_LANES / CHUNK_LANES];
            for chunk in cells.touch.lanes.chunks() {
                rows[chunk % 4] = cells.row(chunk, (self.bytes >> shift) + 1);
            }
            for record in &self.records {
                let needs_order = touch.kind.safe_within(record.kind) != Scope::Device;
                let may_be_unordered = record
                    .moments
                    .is_some_and(|moments| !present.follows_all(moments));
                if needs_order && record.kind != touch.kind && may_be_unordered {
                    record.check(order, present, &cells, &rows)?;
                }
            }
            let unordered = self.records[own].update(order, present, &cells, &rows);
            if unordered.any() {
                self.records[own].update_unordered(
                    order,
                    present,
                    &cells,
                    unordered,
                    &mut self.agreements,
                )?;
            }
        }
        Ok(())
    }

    #[cold]
    fn add_record(&mut self, kind: Kind, shift: u32) -> usize {
        self.records.reserve_exact(Kind::COUNT - self.records.len());
        self.records.push(Record {
            kind,
            first: vec![0; (self.bytes >> shift) + 2],
            second: Vec::new(),
            moments: None,
        });
        self.records.len() - 1
    }
}

impl Record {
    /// Checks accesses of another kind against these.
    #[inline(always)]
    fn check(
        &self,
        order: &mut Order,
        present: Present,
        cells: &Cells,
        rows: &Rows,
    ) -> Result<(), Race> {
        let mut doubtful = Lanes::NONE;
        for stamps in [&self.first, &self.second]
            .into_iter()
            .filter(|stamps| !stamps.is_empty())
        {
            for chunk in cells.touch.lanes.chunks() {
                let stamps = cells.gather(stamps, chunk, rows);
                let first = chunk * CHUNK_LANES;
                let bits = Chunk::mask(
                    #[inline(always)]
                    |lane| !present.follows(first + lane, stamps.0[lane]),
                )
                .signs();
                doubtful |= Lanes::of_chunk(chunk, bits);
            }
        }
        (doubtful & cells.touch.lanes)
            .iter()
            .try_for_each(|lane| self.check_lane(order, cells, lane))
    }

    #[inline(never)]
    fn check_lane(&self, order: &mut Order, cells: &Cells, lane: usize) -> Result<(), Race> {
        let (cell, kind, position) = (cells.of(lane), cells.touch.kind, cells.base + lane as u32);
        let safe = kind.safe_within(self.kind);
        if safe == Scope::Device || self.kind == Kind::Write && cells.touch.unchanged.has(lane) {
            return Ok(());
        }
        for &stamp in [self.first.get(cell), self.second.get(cell)]
            .into_iter()
            .flatten()
            .filter(|&&stamp| stamp != 0)
        {
            let distance = order.distance(position, stamp);
            if distance <= safe {
                continue;
            }
            let clash = match order.reaches(position, stamp, distance) {
                Reach::Yes
                    if cells.incoherent
                        && distance == Scope::Device
                        && (self.kind, kind) == (Kind::Write, Kind::Read) =>
                {
                    Clash::Incoherent
                }
                Reach::Yes => continue,
                Reach::Unknown => Clash::Unknown,
                Reach::No if safe == Scope::Invocation => Clash::Unordered,
                Reach::No => Clash::NarrowScope(safe),
            };
            return Err(Race {
                lane,
                cell: cell as u32,
                kind: self.kind,
                stamp,
                clash,
            });
        }
        Ok(())
    }

    /// Records accesses of this kind. Returns the lanes that may race with these or one another,
    /// and so have not been recorded.
    #[inline(always)]
    fn update(&mut self, order: &Order, present: Present, cells: &Cells, rows: &Rows) -> Lanes {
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
        } else if safe >= Scope::Group && !order.has_graph() {
            let is_anywhere = safe == Scope::Device;
            update_cells(
                [first, second],
                cells,
                rows,
                #[inline(always)]
                |lane, [first, second]| {
                    (
                        is_anywhere | present.is_near(first) & present.is_near(second),
                        present.record(lane, [first, second]),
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

    #[inline(never)]
    fn update_unordered(
        &mut self,
        order: &mut Order,
        present: Present,
        cells: &Cells,
        lanes: Lanes,
        agreements: &mut Agreements,
    ) -> Result<(), Race> {
        for lane in lanes.iter() {
            self.check_lane(order, cells, lane)?;
            let (cell, position) = (cells.of(lane), cells.base + lane as u32);
            let first = self.first[cell];
            if first == 0
                || order.reaches(position, first, order.distance(position, first)) == Reach::Yes
            {
                self.first[cell] = present.stamp(lane);
                continue;
            }
            if self.kind == Kind::Write {
                let other = if present.is_near(first) {
                    order.author(first).1
                } else {
                    position
                };
                agreements.add(order, cell, [position, other]);
            }
            if self.second.is_empty() {
                self.second = vec![0; self.first.len()];
            }
            [self.first[cell], self.second[cell]] =
                present.record(lane, [first, self.second[cell]]);
        }
        Ok(())
    }
}

/// Whether a granule that one of these histories has a write of is in another one too.
pub(in crate::machine) fn histories_interfere<'a>(
    histories: impl Iterator<Item = &'a History> + Clone,
) -> bool {
    const STEP: usize = 1024;
    const WRITTEN: u8 = 2;
    let cells = histories
        .clone()
        .flat_map(|history| &history.records)
        .map(|record| record.first.len())
        .max();
    (0..cells.unwrap_or(0)).step_by(STEP).any(|start| {
        let mut earlier = [0_u8; STEP];
        histories.clone().any(|history| {
            let mut uses = [0_u8; STEP];
            for record in &history.records {
                let flags = if record.kind.writes() { WRITTEN | 1 } else { 1 };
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
