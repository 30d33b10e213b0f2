//! How the invocations of a dispatch are laid out over the lanes of batches.
//!
//! A large group takes several batches. Small groups are *packed*, several to a batch, which is one of
//! the machine's [`super::guesses`].

use super::lanes::{BATCH_LANES, Lanes};
use super::placement::{Home, Layout};
use crate::ir::{Access, Action, Atomic, Launch, Program};

/// The bytes that the variables of the groups in one batch may take.
const MOST_PACKED_BYTES: usize = 1 << 22;

/// A *pack* is the groups that start and end together. Without packing, it is one group.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    /// The groups of a pack. The last pack may have fewer.
    pub groups: u32,
    /// The invocations of one group.
    pub invocations: u32,
    /// The lanes from one group to the next: a power of two.
    pub stride: u32,
    /// The most lanes of a batch: a power of two.
    pub batch_lanes: u32,
}

impl Packing {
    pub(super) fn apart(program: &Program, batch_lanes: u32) -> Self {
        let invocations = program.shape.group_invocations();
        Self {
            groups: 1,
            invocations,
            stride: invocations.next_power_of_two(),
            batch_lanes,
        }
    }

    /// As many groups as fit in a batch, if their order cannot show without the sieve's noticing.
    pub(super) fn tight(program: &Program, launch: &Launch, layout: &Layout) -> Self {
        let apart = Self::apart(program, BATCH_LANES as u32);
        if launch.group_count() < 2 || groups_may_meet(program, layout) {
            return apart;
        }
        let stride = match program.feels_subgroups() {
            true => apart.stride.max(program.shape.subgroup_size),
            false => apart.stride,
        };
        let affordable = MOST_PACKED_BYTES / Layout::group_bytes(launch, stride).max(1);
        match (apart.batch_lanes / stride)
            .min(launch.group_count())
            .min(affordable as u32)
        {
            0 | 1 => apart,
            groups => Self {
                groups,
                stride,
                ..apart
            },
        }
    }

    pub(super) fn is_packed(self) -> bool {
        self.groups > 1
    }

    /// The lanes of a pack, over all its batches, with any gaps between its groups.
    pub(super) fn lanes(self) -> u32 {
        (self.groups - 1) * self.stride + self.invocations
    }

    /// The lanes of one of the groups in a packed batch.
    pub(super) fn lanes_of(self, group: u32) -> Lanes {
        Lanes::run((group * self.stride) as usize, self.invocations as usize)
    }
}

fn groups_may_meet(program: &Program, layout: &Layout) -> bool {
    let is_outside_group = |index: usize| matches!(layout.placements[index].home, Home::Device(_));
    let leaves_group =
        |access: &Access| (access.candidates).is_none_or(|it| it.indices().any(is_outside_group));
    let may_wait = |action: &Action| {
        let access = action.access();
        matches!(action, Action::Copy(_))
            || access.is_some_and(|it| it.volatile && leaves_group(it))
    };
    let mut objects = (0..layout.placements.len()).filter(|&index| is_outside_group(index));
    layout.hides_conflicts
        || objects.any(|index| layout.placements[index].loads_poll)
        || program.actions().any(may_wait)
        || Atomic::order_shows(program.atomics().filter(|it| leaves_group(&it.access)))
}
