//! What the lanes of a batch need of their [`Phases`](super::Phases), in a form that loops can inline.

use crate::ir::Scope;
use crate::machine::lanes::{CHUNK_LANES, Chunk, Lanes, Plane};

#[derive(Clone, Copy)]
pub(in crate::machine) struct Present<'a> {
    /// The stamp of lane 0.
    pub now: u32,
    pub turn: u32,
    pub barrier: u32,
    pub position_mask: u32,
    /// The bits of a stamp that tell the groups of a pack apart, and those that tell subgroups apart.
    pub group_mask: u32,
    pub subgroup_mask: u32,
    pub subgroup_barriers: &'a [u32],
}

impl Present<'_> {
    /// The stamp of position 0.
    #[inline(always)]
    pub(super) fn moment(self) -> u32 {
        self.now & !self.position_mask
    }

    #[inline(always)]
    pub(super) fn stamp(self, lane: usize) -> u32 {
        self.now + lane as u32
    }

    /// True if `stamp` is none, or is before the lane's present by program order or a group barrier.
    #[inline(always)]
    pub(super) fn follows(self, lane: usize, stamp: u32) -> bool {
        self.against_following(lane, stamp) == 0
    }

    /// Zero where the lane follows. Of numbers that are zero where a condition holds, the least says
    /// "or" and the union "and", which makes better vector code than booleans do.
    #[inline(always)]
    fn against_following(self, lane: usize, stamp: u32) -> u32 {
        let apart = stamp ^ self.stamp(lane);
        let of_another_group = self.turn.saturating_sub(stamp) | apart & self.group_mask;
        let since_barrier = stamp.saturating_sub(self.barrier.saturating_sub(1));
        stamp.min(of_another_group | since_barrier.min(apart & self.position_mask))
    }

    /// Those of `lanes` that do not follow their stamps.
    #[inline(always)]
    pub(super) fn not_following(self, lanes: Lanes, stamps: &Plane) -> Lanes {
        let mut any = Chunk::ZERO;
        for chunk in lanes.chunks() {
            let against = self.against_chunk(chunk, stamps);
            any = Chunk::from_fn(|lane| any.0[lane] | against.0[lane]);
        }
        if any.union() == 0 {
            return Lanes::NONE;
        }
        let mut found = Lanes::NONE;
        for chunk in lanes.chunks() {
            found |= Lanes::of_chunk(chunk, self.against_chunk(chunk, stamps).test(|it| it != 0));
        }
        found & lanes
    }

    #[inline(always)]
    fn against_chunk(self, chunk: usize, stamps: &Plane) -> Chunk {
        Chunk::from_fn(
            #[inline(always)]
            |lane| self.against_following(chunk * CHUNK_LANES + lane, stamps[chunk % 4].0[lane]),
        )
    }

    /// A bit for each lane of a chunk, unless both its stamps are of this moment, and of two
    /// subgroups of its own group. A further access changes nothing in such a cell.
    #[inline(always)]
    pub(super) fn not_widely_shared(self, chunk: usize, [first, second]: [&Chunk; 2]) -> u32 {
        let moment_and_group = !self.position_mask | self.group_mask;
        Chunk::mask(
            #[inline(always)]
            |lane| {
                let (own, first, second) = (
                    self.stamp(chunk * CHUNK_LANES + lane),
                    first.0[lane],
                    second.0[lane],
                );
                let is_elsewhere = (first ^ own | second ^ own) & moment_and_group != 0;
                is_elsewhere | ((first ^ second) & self.subgroup_mask == 0)
            },
        )
        .signs()
    }

    /// The same as [`Self::follows`], or by a barrier of the lane's subgroup.
    #[inline(always)]
    pub(super) fn follows_in_subgroup(self, lane: usize, stamp: u32) -> bool {
        if self.subgroup_barriers.is_empty() {
            return self.follows(lane, stamp);
        }
        let own = self.stamp(lane) & self.subgroup_mask;
        let subgroup = own.checked_shr(self.subgroup_mask.trailing_zeros());
        let barrier = self.subgroup_barriers.get(subgroup.unwrap_or(0) as usize);
        let is_near = stamp >= self.turn && stamp & self.subgroup_mask == own;
        self.follows(lane, stamp) || is_near && barrier.is_some_and(|&barrier| stamp < barrier)
    }

    /// True if the lane cannot race with two stamps, which need no order within `safe`.
    pub(super) fn clears(self, lane: usize, safe: Scope, stamps: [u32; 2]) -> bool {
        stamps.into_iter().all(|stamp| match safe {
            Scope::Device => true,
            Scope::Group => self.is_near(lane, stamp),
            Scope::Subgroup | Scope::Invocation => self.follows_in_subgroup(lane, stamp),
        })
    }

    /// True if a group barrier puts every access from `earliest` to `latest` before the present.
    #[inline(always)]
    pub(super) fn follows_all(self, [earliest, latest]: [u32; 2]) -> bool {
        self.group_mask == 0 && earliest >= self.turn && latest < self.barrier
    }

    /// True if `stamp` is of the lane's own group, in this turn.
    #[inline(always)]
    fn is_of_group(self, lane: usize, stamp: u32) -> bool {
        (stamp >= self.turn) & ((stamp ^ self.stamp(lane)) & self.group_mask == 0)
    }

    /// The same, or if `stamp` is none.
    #[inline(always)]
    pub(super) fn is_near(self, lane: usize, stamp: u32) -> bool {
        (stamp == 0) | self.is_of_group(lane, stamp)
    }

    /// True if `stamp` is of another turn. Whatever comes after it is then doubted if the two conflict.
    #[inline(always)]
    pub(super) fn is_of_earlier_turn(self, stamp: u32) -> bool {
        (stamp != 0) & (stamp < self.turn)
    }

    /// For a lane that does not follow the first of a cell's stamps, true if its own should replace
    /// the second: it follows that, or is further from the first.
    #[inline(always)]
    pub(super) fn is_spare(
        self,
        lane: usize,
        [first, second]: [u32; 2],
        follows_second: bool,
    ) -> bool {
        let (apart, own) = (first ^ second, first ^ self.stamp(lane));
        let is_nearer = (apart & self.subgroup_mask == 0)
            | (apart & self.group_mask == 0) & (own & self.group_mask != 0);
        (first >= self.turn) & (follows_second | (second >= self.turn) & is_nearer)
    }
}
