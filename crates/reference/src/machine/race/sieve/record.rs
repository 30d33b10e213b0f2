//! The stamps of one kind of access to one memory.

use super::cells::{Cells, ChunkCells};
use super::present::Present;
use crate::ir::Scope;
use crate::machine::lanes::{Chunk, Lanes, each_in_chunk};
use crate::machine::race::Kind;

/// A stamp for each cell, or zero. Pages that stay zero cost nothing.
pub(super) struct Record {
    pub kind: Kind,
    pub first: Vec<u32>,
    /// Empty until two accesses are unordered.
    pub second: Vec<u32>,
    /// The earliest and the latest moment that any cell was accessed at.
    pub moments: Option<[u32; 2]>,
}

/// Room for the stamps of a chunk's cells.
pub(super) type Gathered = [Chunk; 2];

impl Record {
    /// The lanes of a chunk that program order and group barriers do not put after these accesses.
    #[inline(always)]
    pub(super) fn check(
        &self,
        present: Present,
        cells: &ChunkCells,
        [stamps, _]: &mut Gathered,
    ) -> u32 {
        cells.gather(&self.first, stamps);
        let mut unclear = present.not_following(cells.first, stamps);
        if !self.second.is_empty() {
            cells.gather(&self.second, stamps);
            unclear |= present.not_following(cells.first, stamps);
        }
        unclear & cells.lanes
    }

    #[inline(always)]
    fn stamps(&self, cell: usize) -> [u32; 2] {
        [
            self.first[cell],
            self.second.get(cell).copied().unwrap_or(0),
        ]
    }

    /// Those of `lanes` that neither subgroup barriers nor the scope of atomics clear.
    #[inline(never)]
    pub(super) fn check_each(
        &self,
        present: Present,
        safe: Scope,
        cells: &Cells,
        lanes: Lanes,
    ) -> Lanes {
        let mut doubtful = Lanes::NONE;
        lanes.each(|lane| {
            if !present.clears(lane, safe, self.stamps(cells.of(lane))) {
                doubtful |= Lanes::only(lane);
            }
        });
        doubtful
    }

    /// Records a chunk's accesses of this kind, where that is simple. Returns the lanes that it has
    /// left to [`Self::update_each`].
    #[inline(always)]
    pub(super) fn update(
        &mut self,
        present: Present,
        cells: &ChunkCells,
        [first, second]: &mut Gathered,
    ) -> u32 {
        let safe = self.kind.safe_within(self.kind);
        let mut left = cells.lanes;
        if self.second.is_empty() {
            left = self.succeed(present, cells, first);
        }
        if left == 0 || safe < Scope::Group || !present.subgroup_barriers.is_empty() {
            return left;
        }
        cells.gather(&self.first, first);
        if safe == Scope::Device {
            // An earlier group's access stands for all that come after it.
            left &= !first.test(|stamp| present.is_of_earlier_turn(stamp));
        }
        if left == 0 || self.second.is_empty() {
            return left;
        } else if safe == Scope::Device
            && present.not_following(cells.first, first) & cells.lanes == 0
        {
            return self.succeed(present, cells, first);
        }
        cells.gather(&self.second, second);
        // A cell that many have accessed seldom changes.
        let unsettled = Chunk::test_lanes(
            #[inline(always)]
            |index| {
                let (lane, old) = (cells.first + index, [first.0[index], second.0[index]]);
                let follows = [present.follows(lane, old[0]), present.follows(lane, old[1])];
                let is_near = present.is_near(lane, old[0]) & present.is_near(lane, old[1]);
                let changes = follows[0] & (old[0] != present.stamp(lane))
                    | !follows[0]
                        & (old[1] != present.stamp(lane))
                        & present.is_spare(lane, old, follows[1]);
                changes | (safe != Scope::Device) & !is_near
            },
        );
        left & unsettled
    }

    /// Replaces the first stamp in the lanes that follow it, and returns others. Those are all of a
    /// whole chunk, if any does not.
    #[inline(always)]
    fn succeed(&mut self, present: Present, cells: &ChunkCells, old: &mut Chunk) -> u32 {
        if let Some(indices) = cells.whole {
            indices.exchange(&mut self.first, present.stamp(cells.first), old);
            if present.not_following(cells.first, old) == 0 {
                return 0;
            }
            indices.restore(&mut self.first, old);
            return cells.lanes;
        }
        let mut left = 0;
        each_in_chunk(
            cells.lanes,
            #[inline(always)]
            |index| {
                let lane = cells.first + index;
                let stamp = &mut self.first[cells.cells.of(lane)];
                if present.follows(lane, *stamp) {
                    *stamp = present.stamp(lane);
                } else {
                    left |= 1 << index;
                }
            },
        );
        left
    }

    /// Records the lanes one by one, and returns those that it cannot clear.
    #[inline(never)]
    pub(super) fn update_each(&mut self, present: Present, cells: &Cells, lanes: Lanes) -> Lanes {
        let (safe, mut doubtful) = (self.kind.safe_within(self.kind), Lanes::NONE);
        lanes.each(|lane| {
            let cell = cells.of(lane);
            let old = self.stamps(cell);
            if safe != Scope::Device && !present.clears(lane, safe, old) {
                doubtful |= Lanes::only(lane);
            }
            let follows = |stamp| present.follows_in_subgroup(lane, stamp);
            if follows(old[0]) {
                self.first[cell] = present.stamp(lane);
            } else if present.is_spare(lane, old, follows(old[1])) {
                if self.second.is_empty() {
                    self.second = vec![0; self.first.len()];
                }
                self.second[cell] = present.stamp(lane);
            }
        });
        doubtful
    }
}
