//! The stamps of one kind of access to one memory.

use super::cells::Cells;
use super::present::Present;
use crate::ir::Scope;
use crate::machine::indices::Indices;
use crate::machine::lanes::{CHUNK_LANES, Chunk, Lanes, Plane};
use crate::machine::race::Kind;

/// So few lanes of a chunk are quicker to record one by one than to test further.
const FEW_LANES: usize = CHUNK_LANES / 4;

/// A stamp for each cell, or zero. Pages that stay zero cost nothing.
pub(super) struct Record {
    pub kind: Kind,
    pub first: Vec<u32>,
    /// Empty until two accesses are unordered.
    pub second: Vec<u32>,
    /// The earliest and the latest moment that any cell was accessed at.
    pub moments: Option<[u32; 2]>,
}

/// Room for the stamps of an access's cells.
pub(super) type Gathered = [Plane; 2];

impl Record {
    /// The lanes that program order and group barriers do not put after these accesses.
    #[inline(always)]
    pub(super) fn check(
        &self,
        present: Present,
        (cells, indices): (&Cells, &Indices),
        [stamps, _]: &mut Gathered,
    ) -> Lanes {
        indices.gather(&self.first, stamps);
        let mut unclear = present.not_following(cells.lanes, stamps);
        if !self.second.is_empty() {
            indices.gather(&self.second, stamps);
            unclear |= present.not_following(cells.lanes, stamps);
        }
        unclear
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

    /// Records accesses of this kind, where that is simple. Returns the lanes that it has left to
    /// [`Self::update_each`].
    #[inline(always)]
    pub(super) fn update(
        &mut self,
        present: Present,
        (cells, indices): (&Cells, &Indices),
        [first, second]: &mut Gathered,
    ) -> Lanes {
        let safe = self.kind.safe_within(self.kind);
        let mut left = cells.lanes;
        if self.second.is_empty() {
            left = self.succeed(present, (cells, indices), first);
        }
        if !left.any() || safe < Scope::Group || !present.subgroup_barriers.is_empty() {
            return left;
        }
        indices.gather(&self.first, first);
        if safe == Scope::Device {
            // An earlier group's access stands for all that come after it.
            left = left.filter_chunks(
                #[inline(always)]
                |chunk| !first[chunk].test(|stamp| present.is_of_earlier_turn(stamp)),
            );
        }
        if !left.any() || self.second.is_empty() {
            return left;
        } else if safe == Scope::Device && !present.not_following(cells.lanes, first).any() {
            return self.succeed(present, (cells, indices), first);
        }
        indices.gather(&self.second, second);
        // A cell that many have accessed seldom changes.
        let mut unsettled = Lanes::NONE;
        for chunk in left.chunks() {
            let (first, second) = (&first[chunk], &second[chunk]);
            let unshared = present.not_widely_shared(chunk, [first, second]) & left.chunk(chunk);
            if unshared.count_ones() as usize <= FEW_LANES {
                unsettled |= Lanes::of_chunk(chunk, unshared);
                continue;
            }
            let lanes = Chunk::test_lanes(
                #[inline(always)]
                |index| {
                    let (lane, old) = (
                        chunk * CHUNK_LANES + index,
                        [first.0[index], second.0[index]],
                    );
                    let follows = [present.follows(lane, old[0]), present.follows(lane, old[1])];
                    let is_near = present.is_near(lane, old[0]) & present.is_near(lane, old[1]);
                    let changes = follows[0] & (old[0] != present.stamp(lane))
                        | !follows[0]
                            & (old[1] != present.stamp(lane))
                            & present.is_spare(lane, old, follows[1]);
                    changes | (safe != Scope::Device) & !is_near
                },
            );
            unsettled |= Lanes::of_chunk(chunk, lanes);
        }
        left & unsettled
    }

    /// Replaces the first stamp in the lanes that follow it, and returns others. Of whole chunks,
    /// those are all the lanes if any does not.
    #[inline(always)]
    fn succeed(
        &mut self,
        present: Present,
        (cells, indices): (&Cells, &Indices),
        old: &mut Plane,
    ) -> Lanes {
        if !cells.lanes.are_whole_chunks() {
            return self.succeed_each(present, cells);
        }
        indices.exchange(&mut self.first, present.stamp(0), old);
        if !present.not_following(cells.lanes, old).any() {
            return Lanes::NONE;
        }
        indices.restore(&mut self.first, old);
        cells.lanes
    }

    #[inline(never)]
    fn succeed_each(&mut self, present: Present, cells: &Cells) -> Lanes {
        let mut left = Lanes::NONE;
        cells.lanes.each(|lane| {
            let stamp = &mut self.first[cells.of(lane)];
            if present.follows(lane, *stamp) {
                *stamp = present.stamp(lane);
            } else {
                left |= Lanes::only(lane);
            }
        });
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
