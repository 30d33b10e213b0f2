//! The sieve's time for one class of memory: a group's life, cut into phases by its barriers.

use super::present::Present;
use crate::ir::{Class, Shape};
use crate::machine::dispatch::detector_limit;
use crate::machine::fault::OrHalt;
use crate::machine::packing::Packing;

/// Groups take turns to hold the timeline of buffers and that of images.
#[derive(Default)]
pub(in crate::machine) struct Timeline {
    /// The stamp that position 0 gets.
    now: u32,
    /// Some access has a stamp of this moment.
    used: bool,
    /// The group that held it last.
    holder: Option<u32>,
}

/// Which barriers are sure to order all the accesses to a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::machine) enum Trust {
    /// Any that releases and acquires its class.
    Any,
    /// Only one that also makes writes available and visible.
    Flushing,
    None,
}

pub(in crate::machine) struct Phases {
    pub timeline: Timeline,
    /// The stamps that one moment takes up: the lanes of a pack, rounded up to a power of two.
    stride: u32,
    group_mask: u32,
    subgroup_size: u32,
    /// When this group's turn began.
    turn: u32,
    /// For each [`Trust`], the group's accesses with lower stamps are before all of its present.
    barriers: [u32; 3],
    /// The same for each subgroup, for [`Trust::Any`]. It is empty until one has a barrier.
    subgroup_barriers: Vec<u32>,
}

impl Phases {
    pub(in crate::machine) fn new(class: Class, shape: &Shape, packing: Packing) -> Self {
        let stride = packing.lanes().next_power_of_two();
        Self {
            timeline: Timeline::default(),
            stride,
            // The groups of a pack have shared memories of their own.
            group_mask: match class {
                Class::Shared => 0,
                Class::Buffer | Class::Image => (stride - 1) & !(packing.stride - 1),
            },
            subgroup_size: shape.subgroup_size,
            turn: 0,
            barriers: [0; 3],
            subgroup_barriers: Vec::new(),
        }
    }

    pub(in crate::machine) fn start(&mut self) {
        self.barriers = [0; 3];
        self.subgroup_barriers.clear();
    }

    /// Starts a timeline that only this group uses.
    pub(in crate::machine) fn start_alone(&mut self) {
        self.start();
        (self.timeline.now, self.timeline.used, self.turn) = (self.stride, false, 0);
    }

    /// Half of the timeline is used up, and everything on it is before a barrier.
    pub(in crate::machine) fn is_old_and_settled(&self) -> bool {
        let barrier = self.barriers[Trust::Any as usize];
        barrier > u32::MAX / 2 && barrier == self.timeline.now
    }

    /// Begins a group's turn on a timeline that others use too.
    pub(in crate::machine) fn resume(&mut self, group: u32) -> OrHalt {
        if self.timeline.holder.replace(group) != Some(group) {
            self.timeline.used |= self.timeline.now == 0;
            self.turn = self.tick()?;
        }
        Ok(())
    }

    /// Returns a time that is after every access so far.
    fn tick(&mut self) -> OrHalt<u32> {
        let timeline = &mut self.timeline;
        if std::mem::take(&mut timeline.used) {
            let next = timeline.now.checked_add(self.stride);
            timeline.now =
                next.ok_or_else(|| detector_limit("its invocations pass too many barriers"))?;
        }
        Ok(timeline.now)
    }

    pub(in crate::machine) fn group_barrier(&mut self, flushes: bool) -> OrHalt {
        let now = self.tick()?;
        self.barriers[Trust::Any as usize] = now;
        if flushes {
            self.barriers[Trust::Flushing as usize] = now;
        }
        self.subgroup_barriers.clear();
        Ok(())
    }

    /// A barrier of the whole subgroup that holds a position.
    pub(in crate::machine) fn subgroup_barrier(&mut self, position: u32) -> OrHalt {
        let count = self.stride.div_ceil(self.subgroup_size);
        self.subgroup_barriers.resize(count as usize, 0);
        self.subgroup_barriers[(position / self.subgroup_size) as usize] = self.tick()?;
        Ok(())
    }

    /// Notes that the batch whose first position is `base` is making an access.
    #[inline(always)]
    pub(in crate::machine) fn access(&mut self, base: u32, trust: Trust) -> Present<'_> {
        self.timeline.used = true;
        let position_mask = self.stride - 1;
        Present {
            now: self.timeline.now + base,
            turn: self.turn,
            barrier: self.barriers[trust as usize],
            position_mask,
            group_mask: self.group_mask,
            subgroup_mask: position_mask & !(self.subgroup_size - 1) | self.group_mask,
            subgroup_barriers: match trust {
                Trust::Any => &self.subgroup_barriers,
                Trust::Flushing | Trust::None => &[],
            },
        }
    }
}
