//! What the lanes of a batch need of their [`Order`](super::Order) for the common cases, in a form
//! that loops can inline.

use std::hint::select_unpredictable;

#[derive(Clone, Copy)]
pub(super) struct Present {
    /// The stamp of lane 0.
    pub now: u32,
    pub turn: u32,
    pub barrier: u32,
    pub position_mask: u32,
    pub subgroup_mask: u32,
}

impl Present {
    #[inline(always)]
    pub(super) fn stamp(self, lane: usize) -> u32 {
        self.now + lane as u32
    }

    /// True if `stamp` is none, or is before the lane's present by program order or a group barrier.
    #[inline(always)]
    pub(super) fn follows(self, lane: usize, stamp: u32) -> bool {
        let own = (stamp ^ self.stamp(lane)) & self.position_mask == 0;
        (stamp == 0) | (stamp >= self.turn) & ((stamp < self.barrier) | own)
    }

    /// True if a group barrier puts every access from `earliest` to `latest` before the present.
    #[inline(always)]
    pub(super) fn follows_all(self, [earliest, latest]: [u32; 2]) -> bool {
        earliest >= self.turn && latest < self.barrier
    }

    /// True if `stamp` is none, or is of this group's turn.
    #[inline(always)]
    pub(super) fn is_near(self, stamp: u32) -> bool {
        (stamp == 0) | (stamp >= self.turn)
    }

    /// Puts the lane's stamp in place of one of two that it follows, or else of a nearer one.
    #[inline(always)]
    pub(super) fn record(self, lane: usize, [first, second]: [u32; 2]) -> [u32; 2] {
        let (stamp, follows) = (self.stamp(lane), self.follows(lane, first));
        let is_spare = (first < self.turn)
            | self.follows(lane, second)
            | (second >= self.turn) & ((first ^ second) & self.subgroup_mask == 0);
        [
            select_unpredictable(follows, stamp, first),
            select_unpredictable(!follows & is_spare, stamp, second),
        ]
    }
}
