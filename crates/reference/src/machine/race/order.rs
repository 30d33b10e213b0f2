//! What happens before what, for one class of memory, as one group sees it.
//!
//! This follows "Synchronizes-With" and "Inter-Thread-Happens-Before" in Vulkan's memory model.

use rustc_hash::FxHashMap;

use super::flushes::Flushes;
use super::graph::{Clock, Graph, Instance, Moment, NodeId, Past};
use crate::ir::{Class, Fence, Scope, Shape};
use crate::machine::placement::Home;

/// The scopes across which anything can be passed.
const LEVELS: [Scope; 3] = [Scope::Subgroup, Scope::Group, Scope::Device];

/// Those of [`LEVELS`] that lie within a scope, with their indices.
fn levels(widest: Scope) -> impl Iterator<Item = (usize, Scope)> {
    LEVELS.into_iter().enumerate().take(widest as usize)
}

/// The word of an atomic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Flag {
    pub home: Home,
    /// Each group has its own shared memory.
    pub owner: Option<u32>,
    pub address: u32,
}

/// What groups pass to one another. They take turns to hold that of buffers and that of images.
#[derive(Default)]
pub(super) struct Exchange {
    pub graph: Graph,
    pub flushes: Flushes,
    /// The releases that an atomic read of each flag observes, by where the reader is.
    published: FxHashMap<Flag, FxHashMap<Instance, NodeId>>,
}

/// What an invocation has learnt from fences and atomics.
#[derive(Clone, Default)]
struct Knowledge {
    acquired: NodeId,
    /// By class and level, what an acquire fence will get if it names that class of flag and
    /// reaches that level.
    observed: [[NodeId; 3]; 3],
    /// Likewise, its last release fence that named that class and reached that level.
    released: [[Past; 3]; 3],
}

/// The control barrier that a fence is part of.
#[derive(Clone, Copy)]
pub(super) struct Meeting {
    /// Its execution scope.
    pub scope: Scope,
    /// Within this scope, everything before it happens before everything after.
    pub settles: Scope,
}

/// What the whole program may do, which lets an order skip some work.
#[derive(Clone, Copy)]
pub(super) struct Habits {
    /// Some atomic or load may tell an invocation what another has done.
    pub polls: bool,
    pub has_subgroup_scope: bool,
}

pub(super) struct Order {
    pub exchange: Box<Exchange>,
    class: Class,
    habits: Habits,
    invocations: u32,
    subgroup_size: u32,
    group: u32,
    /// What the group did before this time happens before all of its present.
    barrier: u64,
    /// The same for each subgroup.
    subgroup_barriers: Vec<u64>,
    /// One for each invocation. It is empty until any has knowledge.
    knowledge: Vec<Knowledge>,
}

impl Order {
    pub(super) fn new(class: Class, shape: &Shape, habits: Habits) -> Self {
        Self {
            exchange: Box::default(),
            class,
            habits,
            invocations: shape.group_invocations(),
            subgroup_size: shape.subgroup_size,
            group: 0,
            barrier: 0,
            subgroup_barriers: Vec::new(),
            knowledge: Vec::new(),
        }
    }

    pub(super) fn start(&mut self, group: u32) {
        (self.group, self.barrier) = (group, 0);
        self.subgroup_barriers.clear();
        self.knowledge.clear();
        if self.class == Class::Shared {
            *self.exchange = Exchange::default();
        }
    }

    pub(super) fn barrier(&self) -> u64 {
        self.barrier
    }

    pub(super) fn moment(&self, position: u32, time: u64) -> Moment {
        Moment {
            group: self.group,
            subgroup: (position / self.subgroup_size) as u16,
            position: position as u16,
            time,
        }
    }

    /// What happens before an invocation's present.
    pub(super) fn past(&self, position: u32, time: u64) -> Past {
        let moment = self.moment(position, time);
        let subgroup = self.subgroup_barriers.get(usize::from(moment.subgroup));
        let knowledge = self.knowledge.get(position as usize);
        Past {
            moment,
            barriers: [subgroup.copied().unwrap_or(0), self.barrier],
            acquired: knowledge.map(|known| known.acquired).unwrap_or_default(),
        }
    }

    fn knowledge(&mut self, position: u32) -> (&mut Knowledge, &mut Graph) {
        if self.knowledge.is_empty() {
            self.knowledge
                .resize(self.invocations as usize, Knowledge::default());
        }
        let knowledge = &mut self.knowledge[position as usize];
        (knowledge, &mut self.exchange.graph)
    }

    fn acquire(&mut self, position: u32, node: NodeId) {
        if node.is_some() {
            let (known, graph) = self.knowledge(position);
            known.acquired = graph.join(known.acquired, node);
        }
    }

    fn notice(&mut self, position: u32, class: Class, level: usize, node: NodeId) {
        if node.is_some() {
            let (known, graph) = self.knowledge(position);
            let observed = &mut known.observed[class as usize][level];
            *observed = graph.join(*observed, node);
        }
    }

    /// What comes just before a fence, a barrier or an atomic.
    pub(super) fn make_available(&mut self, clock: &mut Clock, position: u32, fence: Fence) {
        if fence.available && fence.releases(self.class) {
            let past = self.past(position, clock.tick());
            self.exchange.flushes.available.add(past, fence.scope);
        }
    }

    /// What comes just after one.
    pub(super) fn make_visible(&mut self, clock: &mut Clock, position: u32, fence: Fence) {
        if fence.visible && fence.acquires(self.class) {
            let past = self.past(position, clock.tick());
            self.exchange.flushes.visible.add(past, fence.scope);
        }
    }

    /// The invocations at these positions execute a fence, alone or as part of a barrier.
    pub(super) fn fence(
        &mut self,
        clock: &mut Clock,
        members: &[u32],
        fence: Fence,
        meeting: Option<Meeting>,
    ) {
        for &position in members {
            self.make_available(clock, position, fence);
        }
        let now = clock.tick();
        let is_closed = self.class == Class::Shared || !self.habits.polls;
        match meeting {
            None => self.acquire_and_release(members, fence, now),
            // Nothing from outside the group can be known, and the barrier says all the rest.
            Some(meeting) if meeting.settles == Scope::Group && is_closed => {
                self.barrier = now;
                self.knowledge.clear();
            }
            Some(meeting) => {
                self.acquire_and_release(members, fence, now);
                self.meet(members, fence, meeting, now);
                self.acquire_and_release(members, fence, now);
            }
        }
        for &position in members {
            self.make_visible(clock, position, fence);
        }
        self.keep_within_limit(clock);
    }

    fn acquire_and_release(&mut self, members: &[u32], fence: Fence, now: u64) {
        let slots = || {
            let with_levels = |class| levels(fence.scope).map(move |(n, _)| (class as usize, n));
            fence.covered().flat_map(with_levels)
        };
        for &position in members {
            if fence.acquires(self.class) && !self.knowledge.is_empty() {
                let (known, graph) = self.knowledge(position);
                for (class, level) in slots() {
                    let node = std::mem::take(&mut known.observed[class][level]);
                    known.acquired = graph.join(known.acquired, node);
                }
            }
            if fence.releases(self.class) {
                let past = self.past(position, now);
                let (known, _) = self.knowledge(position);
                slots().for_each(|(class, level)| known.released[class][level] = past);
            }
        }
    }

    /// A control barrier does what an atomic would: it shows each member the others' releases.
    fn meet(&mut self, members: &[u32], fence: Fence, meeting: Meeting, now: u64) {
        let relays = fence.relays_to_group() && meeting.scope == Scope::Group;
        for (level, scope) in levels(meeting.scope) {
            let size = match scope {
                Scope::Subgroup => self.subgroup_size,
                _ => self.invocations,
            };
            for members in members.chunk_by(|a, b| a / size == b / size) {
                let all = self.gather(members, self.class, level, scope <= meeting.settles);
                for &position in members {
                    self.notice(position, self.class, level, all);
                    if relays {
                        self.acquire(position, all);
                    }
                }
            }
        }
        for class in Class::ALL.into_iter().filter(|_| relays) {
            let is_replaced = fence.releases(self.class) && fence.releases(class);
            if !(is_replaced && fence.scope == Scope::Device) {
                let all = Past::of(self.gather(members, class, 2, false));
                for known in &mut self.knowledge {
                    known.released[class as usize][2] = all;
                }
            }
        }
        match (meeting.settles, members.first()) {
            (Scope::Group, _) => self.barrier = now,
            (Scope::Subgroup, Some(first)) => {
                let count = self.invocations.div_ceil(self.subgroup_size);
                self.subgroup_barriers.resize(count as usize, 0);
                self.subgroup_barriers[(first / self.subgroup_size) as usize] = now;
            }
            _ => {}
        }
    }

    /// What the members have released. If they are `settled`, their own accesses are left out.
    fn gather(&mut self, members: &[u32], class: Class, level: usize, settled: bool) -> NodeId {
        let (graph, mut all) = (&mut self.exchange.graph, NodeId::default());
        for &position in members {
            if let Some(known) = self.knowledge.get_mut(position as usize) {
                let past = &mut known.released[class as usize][level];
                let node = if settled {
                    past.acquired
                } else {
                    graph.add(past)
                };
                all = graph.join(all, node);
            }
        }
        all
    }

    /// An atomic read of a flag in memory of `class`.
    pub(super) fn observe(&mut self, position: u32, (flag, class): (Flag, Class), fence: Fence) {
        let Some(published) = self.exchange.published.get(&flag) else {
            return;
        };
        let moment = self.moment(position, 0);
        let nodes = LEVELS.map(|scope| published.get(&moment.instance(scope)).copied());
        for (level, _) in levels(fence.scope) {
            let node = nodes[level].unwrap_or_default();
            if fence.acquires(self.class) {
                self.acquire(position, node);
            } else {
                self.notice(position, class, level, node);
            }
        }
    }

    /// A write that is no read-modify-write ends the release sequences of its word.
    pub(super) fn overwrite(&mut self, flag: Flag) {
        self.exchange.published.remove(&flag);
    }

    /// An atomic write to a flag in memory of `class`.
    pub(super) fn publish(
        &mut self,
        clock: &mut Clock,
        position: u32,
        (flag, class): (Flag, Class),
        fence: Fence,
    ) {
        let mut own = self.past(position, clock.tick());
        let skipped = usize::from(!self.habits.has_subgroup_scope);
        let (moment, graph) = (own.moment, &mut self.exchange.graph);
        let mut nodes = [NodeId::default(); 3];
        for (level, _) in levels(fence.scope).skip(skipped) {
            nodes[level] = match self.knowledge.get_mut(position as usize) {
                _ if fence.releases(self.class) => graph.add(&mut own),
                Some(known) => graph.add(&mut known.released[class as usize][level]),
                None => NodeId::default(),
            };
        }
        for (scope, node) in LEVELS.into_iter().zip(nodes) {
            if node.is_some() {
                let published = self.exchange.published.entry(flag).or_default();
                let all = published.entry(moment.instance(scope)).or_default();
                *all = graph.join(*all, node);
            }
        }
        self.keep_within_limit(clock);
    }

    fn keep_within_limit(&mut self, clock: &mut Clock) {
        let Exchange {
            graph,
            flushes,
            published,
        } = &mut *self.exchange;
        let others = published.len() + flushes.available.count + flushes.visible.count;
        if graph.drop_if_full(clock.tick(), others) {
            published.clear();
            *flushes = Flushes::default();
        }
    }
}
