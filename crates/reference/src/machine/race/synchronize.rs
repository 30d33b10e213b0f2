//! Tells the detector of fences, barriers and atomics.

use super::order::{Flag, Meeting};
use super::state::GroupRaces;
use super::{Kind, Sifting, Touch};
use crate::ir::{Action, Atomic, Block, Class, Exit, Fence, ObjectId, Scope, Update};
use crate::machine::batch::Run;
use crate::machine::dispatch::Worker;
use crate::machine::fault::OrHalt;
use crate::machine::lanes::Lanes;
use crate::machine::placement::Home;

/// What a block's barrier does, as far as the sieve can tell.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(in crate::machine) struct Settlement {
    /// For each [`Class`], whether all that came before it is before all that comes after.
    pub classes: [bool; 3],
    flushes: bool,
    names_images: bool,
}

impl Settlement {
    pub(in crate::machine) fn of(block: &Block) -> Self {
        let Exit::Barrier { fence, .. } = block.exit else {
            return Self::default();
        };
        Self {
            classes: Class::ALL.map(|class| settles(block, fence, class)),
            flushes: fence.available && fence.visible,
            names_images: fence.classes[Class::Image as usize],
        }
    }
}

impl GroupRaces {
    /// A barrier that the whole group has reached.
    pub(in crate::machine) fn barrier(
        &mut self,
        worker: &mut Worker,
        settlement: Settlement,
        fence: Fence,
    ) -> OrHalt {
        let (machine, settled) = (worker.machine, settlement.classes);
        for (phases, _) in self.phases.iter_mut().zip(settled).filter(|pair| pair.1) {
            phases.group_barrier(settlement.flushes)?;
        }
        self.phase += u64::from(settled[Class::Shared as usize]);
        if self.phases[Class::Shared as usize].is_old_and_settled()
            && machine.layout.barriers_order_shared_memory()
        {
            self.restart_shared_sieves();
        }
        for &class in &machine.focus.classes {
            let members = Vec::from_iter(0..machine.program.shape.group_invocations());
            let meeting = Meeting::new(Scope::Group, settled[class as usize]);
            self.orders[class as usize].fence(&mut worker.races.clock, &members, fence, meeting);
        }
        Ok(())
    }
}

impl Meeting {
    fn new(scope: Scope, settled: bool) -> Option<Self> {
        let settles = if settled { scope } else { Scope::Invocation };
        Some(Self { scope, settles })
    }
}

/// Whether a group's barrier puts all that came before it in `class` before all that comes after.
fn settles(block: &Block, fence: Fence, class: Class) -> bool {
    let releases = |fence: Fence| fence.releases(class) && fence.scope >= Scope::Group;
    let actions = block.instructions.iter().map(|it| &it.action);
    let mut just_before = actions.rev().take_while(|action| {
        action.is_pure() || action.only_watches() || matches!(action, Action::Fence(_))
    });
    releases(fence) && fence.acquire
        || fence.relays_to_group()
            && just_before.any(|action| matches!(*action, Action::Fence(it) if releases(it)))
}

impl Run<'_, '_> {
    fn follow_fence(
        &mut self,
        lanes: Lanes,
        fence: Fence,
        meeting: impl Fn(Class) -> Option<Meeting>,
    ) {
        for &class in &self.worker.machine.focus.classes {
            let members = Vec::from_iter(lanes.iter().map(|lane| self.base + lane as u32));
            let order = &mut self.group.races.orders[class as usize];
            order.fence(
                &mut self.worker.races.clock,
                &members,
                fence,
                meeting(class),
            );
        }
    }

    pub(in crate::machine) fn fence(&mut self, fence: Fence, lanes: Lanes) -> OrHalt {
        self.group.guards.fence(self.base, lanes, fence);
        self.follow_fence(lanes, fence, |_| None);
        Ok(())
    }

    pub(in crate::machine) fn subgroup_barrier(&mut self, fence: Fence) -> OrHalt {
        self.group.guards.fence(self.base, self.active, fence);
        let size = self.program.shape.subgroup_size;
        for lanes in self.active.split(size as usize) {
            let first = lanes.first().unwrap_or(0);
            let is_whole = lanes == Lanes::around(first, size as usize) & self.all;
            let settles = |class| {
                is_whole && fence.scope >= Scope::Subgroup && fence.acquire && fence.releases(class)
            };
            for class in Class::ALL.into_iter().filter(|&class| settles(class)) {
                let phases = &mut self.group.races.phases[class as usize];
                phases.subgroup_barrier(self.base + first as u32)?;
            }
            self.follow_fence(lanes, fence, |class| {
                Meeting::new(Scope::Subgroup, settles(class))
            });
        }
        Ok(())
    }

    /// Records an atomic that `lanes` have done in order, and of which some `wrote`.
    #[inline(always)]
    pub(in crate::machine) fn touch_atomically(
        &mut self,
        atomic: &Atomic,
        id: ObjectId,
        [lanes, wrote]: [Lanes; 2],
        sifting: Sifting,
    ) -> OrHalt {
        let orders = self.placement(id).polled || atomic.fence.acquire || atomic.fence.release;
        if orders && self.worker.machine.focus.follows_order() {
            let mut lanes = lanes.iter();
            lanes.try_for_each(|lane| self.synchronize(atomic, id, lane, wrote.has(lane)))
        } else {
            self.touch_as_atomic(atomic, id, [lanes, wrote], sifting)
        }
    }

    #[inline(always)]
    fn touch_as_atomic(
        &mut self,
        atomic: &Atomic,
        id: ObjectId,
        [lanes, wrote]: [Lanes; 2],
        sifting: Sifting,
    ) -> OrHalt {
        let is_uniform = self.has_one_address(&atomic.access, id);
        let scope = match atomic.fence.scope {
            Scope::Group if self.placement(id).class == Class::Shared => Scope::Device,
            scope => scope,
        };
        let reads = !matches!(atomic.update, Update::Store);
        let wide = atomic.access.size == 8 && scope != Scope::Invocation;
        for (writes, lanes) in [(true, lanes & wrote), (false, lanes & !wrote)] {
            if lanes.any() {
                let kind = Kind {
                    reads,
                    writes,
                    scope,
                    wide,
                };
                let touch = Touch::new(kind, atomic.access.coherence, atomic.access.size, lanes);
                self.touch(
                    id,
                    Touch {
                        is_uniform,
                        sifting,
                        ..touch
                    },
                )?;
            }
        }
        Ok(())
    }

    fn flag(&self, id: ObjectId, lane: usize) -> Flag {
        let home = self.placement(id).home;
        Flag {
            home,
            owner: matches!(home, Home::Group(_)).then_some(self.group.index),
            address: self.worker.lane_addresses()[lane],
        }
    }

    #[inline(never)]
    fn synchronize(&mut self, atomic: &Atomic, id: ObjectId, lane: usize, wrote: bool) -> OrHalt {
        let (classes, placement) = (&self.worker.machine.focus.classes, self.placement(id));
        let (position, flag) = (self.base + lane as u32, self.flag(id, lane));
        let mut fence = match atomic.update {
            Update::CompareExchange(_) if !wrote => atomic.failure,
            _ => atomic.fence,
        };
        let reads = !matches!(atomic.update, Update::Store);
        (fence.acquire, fence.release) = (fence.acquire && reads, fence.release && wrote);
        for &class in classes {
            let order = &mut self.group.races.orders[class as usize];
            order.make_available(&mut self.worker.races.clock, position, fence);
            if reads {
                order.observe(position, (flag, placement.class), fence);
            } else {
                order.overwrite(flag);
            }
        }
        let only = Lanes::only(lane);
        self.touch_as_atomic(
            atomic,
            id,
            [only, if wrote { only } else { Lanes::NONE }],
            Sifting::Needed,
        )?;
        for &class in classes {
            let order = &mut self.group.races.orders[class as usize];
            let clock = &mut self.worker.races.clock;
            if wrote && placement.polled {
                order.publish(clock, position, (flag, placement.class), fence);
            }
            order.make_visible(clock, position, fence);
        }
        Ok(())
    }

    /// A plain access to memory that holds flags. A store ends their release sequences, and a load
    /// that sees atomics whole serves as an atomic read.
    #[inline(never)]
    pub(super) fn access_flags(&mut self, id: ObjectId, touch: Touch) {
        let class = self.placement(id).class;
        let polls = touch.kind.reads && self.placement(id).loads_poll;
        for &followed in &self.worker.machine.focus.classes {
            for lane in touch.lanes.iter() {
                let flag = self.flag(id, lane);
                let order = &mut self.group.races.orders[followed as usize];
                if polls {
                    order.observe(self.base + lane as u32, (flag, class), Fence::default());
                } else if touch.kind.writes {
                    order.overwrite(flag);
                }
            }
        }
    }
}
