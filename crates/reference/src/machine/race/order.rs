//! What happens before what, for one class of memory, as one group sees it.

use rustc_hash::FxHashMap;

use super::graph::{Graph, NodeId, Reach, Release};
use super::present::Present;
use crate::ir::{Fence, Scope, Shape};
use crate::machine::dispatch::detector_limit;
use crate::machine::fault::Outcome;
use crate::machine::lanes::{BATCH_LANES, Lanes};
use crate::machine::placement::Home;

type Location = (Home, u32);

/// The time of one class of memory. Groups take turns to hold that of buffers and of images.
#[derive(Default)]
pub(in crate::machine) struct Timeline {
    /// The stamp that position 0 gets.
    now: u32,
    /// Some access has a stamp of this moment.
    used: bool,
    /// When each group's turn began.
    turns: Vec<(u32, u32)>,
    graph: Graph,
    /// The releases that an atomic read of each location observes.
    published: FxHashMap<Location, (u32, Reached<NodeId>)>,
}

/// Something that reaches the rest of the group, and the part of it that reaches the device.
#[derive(Clone, Copy, Default)]
struct Reached<T> {
    group: T,
    device: T,
}

/// What an invocation has learnt from fences and atomics.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    acquired: NodeId,
    /// What its next acquire fence will acquire.
    observed: Reached<NodeId>,
    /// Its last release fences.
    released: Reached<Release>,
}

pub(in crate::machine) struct Order {
    pub timeline: Timeline,
    group: u32,
    invocations: u32,
    /// The stamps that one moment takes up: the group's size, rounded up to a power of two.
    stride: u32,
    subgroup_size: u32,
    /// When this group's turn began.
    turn: u32,
    /// The group's accesses with lower stamps happen before all of its present.
    barrier: u32,
    /// The same for each subgroup. It is empty until there is a subgroup barrier.
    subgroup_barriers: Vec<u32>,
    /// For each batch, the lanes that have made an access since their last fence or barrier.
    unfenced: Vec<Lanes>,
    /// The narrowest scope of the release fences since the last barrier.
    fenced: Option<Scope>,
    /// One for each invocation. It is empty until any has knowledge.
    knowledge: Vec<Knowledge>,
    /// Some invocation has acquired something.
    has_acquired: bool,
}

impl Order {
    pub(in crate::machine) fn new(shape: &Shape) -> Self {
        let invocations = shape.group_invocations();
        Self {
            timeline: Timeline::default(),
            group: 0,
            invocations,
            stride: invocations.next_power_of_two(),
            subgroup_size: shape.subgroup_size,
            turn: 0,
            barrier: 0,
            subgroup_barriers: Vec::new(),
            unfenced: vec![Lanes::NONE; (invocations as usize).div_ceil(BATCH_LANES)],
            fenced: None,
            knowledge: Vec::new(),
            has_acquired: false,
        }
    }

    pub(in crate::machine) fn start(&mut self, group: u32) {
        (self.group, self.barrier, self.fenced, self.has_acquired) = (group, 0, None, false);
        self.subgroup_barriers.clear();
        self.unfenced.fill(Lanes::NONE);
        self.knowledge.clear();
    }

    /// Starts a timeline that only this group uses.
    pub(in crate::machine) fn restart_timeline(&mut self) {
        let timeline = &mut self.timeline;
        (timeline.now, timeline.used, timeline.graph, self.turn) =
            (self.stride, false, Graph::default(), 0);
        timeline.published.clear();
    }

    /// Half of the timeline is used up, and everything on it is before a barrier.
    pub(in crate::machine) fn is_old_and_settled(&self) -> bool {
        self.barrier > u32::MAX / 2 && self.barrier == self.timeline.now
    }

    /// Begins this group's turn on a timeline that others use too.
    pub(in crate::machine) fn resume(&mut self) -> Outcome {
        if self.timeline.turns.last() == Some(&(self.turn, self.group)) {
            return Ok(());
        }
        self.timeline.used |= self.timeline.now == 0;
        self.turn = self.tick()?;
        self.timeline.turns.pop_if(|last| last.0 == self.turn);
        self.timeline.turns.push((self.turn, self.group));
        Ok(())
    }

    /// Returns a time that is after every access so far.
    fn tick(&mut self) -> Outcome<u32> {
        let timeline = &mut self.timeline;
        if std::mem::take(&mut timeline.used) {
            let next = timeline.now.checked_add(self.stride);
            timeline.now = next.ok_or_else(|| {
                detector_limit("its invocations pass too many barriers and fences")
            })?;
        }
        Ok(timeline.now)
    }

    pub(super) fn stamp(&self, position: u32) -> u32 {
        self.timeline.now + position
    }

    /// Names the span of this group's turn that no barrier or acquire divides, if there is one.
    pub(super) fn epoch(&self) -> Option<[u32; 3]> {
        (!self.has_graph()).then_some([self.group, self.turn, self.barrier])
    }

    /// The group and the position that made an access.
    pub(super) fn author(&self, stamp: u32) -> (u32, u32) {
        let turns = &self.timeline.turns;
        let group = if stamp >= self.turn {
            self.group
        } else {
            turns[turns.partition_point(|turn| turn.0 <= stamp) - 1].1
        };
        (group, stamp & (self.stride - 1))
    }

    /// Notes that lanes are making an access.
    #[inline(always)]
    pub(super) fn access(&mut self, base: u32, lanes: Lanes) -> Present {
        self.timeline.used = true;
        self.unfenced[base as usize / BATCH_LANES] |=
            Lanes(lanes.0 << (base as usize % BATCH_LANES));
        let position_mask = self.stride - 1;
        Present {
            now: self.stamp(base),
            turn: self.turn,
            barrier: self.barrier,
            position_mask,
            subgroup_mask: position_mask & !(self.subgroup_size - 1),
        }
    }

    /// More than [`Present`] knows may order accesses.
    #[inline(always)]
    pub(super) fn has_graph(&self) -> bool {
        self.has_acquired || !self.subgroup_barriers.is_empty()
    }

    /// The narrowest scope that holds both an invocation and the author of a stamp.
    pub(super) fn distance(&self, position: u32, stamp: u32) -> Scope {
        let (group, author) = self.author(stamp);
        match author ^ position {
            _ if group != self.group => Scope::Device,
            0 => Scope::Invocation,
            apart if apart < self.subgroup_size => Scope::Subgroup,
            _ => Scope::Group,
        }
    }

    /// Whether the access with a stamp, at that distance, happens before an invocation's present.
    pub(super) fn reaches(&mut self, position: u32, stamp: u32, distance: Scope) -> Reach {
        let by_barrier = match distance {
            Scope::Invocation => true,
            Scope::Subgroup => stamp < self.barrier.max(self.subgroup_barrier_of(position)),
            Scope::Group => stamp < self.barrier,
            Scope::Device => false,
        };
        if by_barrier {
            return Reach::Yes;
        }
        let acquired = self
            .knowledge
            .get(position as usize)
            .map(|knowledge| knowledge.acquired)
            .unwrap_or_default();
        let author = self.author(stamp);
        self.timeline
            .graph
            .reaches(acquired, stamp, author, self.subgroup_size)
    }

    fn subgroup_barrier_of(&self, position: u32) -> u32 {
        self.subgroup_barriers
            .get((position / self.subgroup_size) as usize)
            .copied()
            .unwrap_or(0)
    }

    fn knowledge_mut(&mut self, position: u32) -> &mut Knowledge {
        if self.knowledge.is_empty() {
            self.knowledge
                .resize(self.invocations as usize, Knowledge::default());
        }
        &mut self.knowledge[position as usize]
    }

    /// All that is before an invocation's present. `now` is after its accesses.
    fn release_by(&mut self, position: u32, now: u32) -> Release {
        let acquired = self
            .knowledge
            .get(position as usize)
            .map(|knowledge| knowledge.acquired)
            .unwrap_or_default();
        Release::new(
            self.group,
            position,
            [now, self.subgroup_barrier_of(position), self.barrier],
            acquired,
        )
    }

    fn acquire(&mut self, position: u32, node: NodeId) {
        if node.is_some() {
            let acquired = self.knowledge_mut(position).acquired;
            self.knowledge_mut(position).acquired = self.timeline.graph.join(acquired, node);
            self.has_acquired = true;
        }
    }

    pub(in crate::machine) fn fence(&mut self, base: u32, lanes: Lanes, fence: Fence) -> Outcome {
        // Within a subgroup, only its barriers order accesses.
        if fence.scope < Scope::Group {
            return Ok(());
        }
        if fence.acquire && !self.knowledge.is_empty() {
            lanes.each(|lane| self.acquire_observed(base + lane as u32, fence.scope));
        }
        if fence.release {
            let now = self.tick()?;
            lanes.each(|lane| {
                let release = self.release_by(base + lane as u32, now);
                self.knowledge_mut(base + lane as u32)
                    .released
                    .set(release, fence.scope);
            });
            self.unfenced[base as usize / BATCH_LANES] &=
                !Lanes(lanes.0 << (base as usize % BATCH_LANES));
            self.fenced = Some(self.fenced.unwrap_or(Scope::Device).min(fence.scope));
        }
        Ok(())
    }

    fn acquire_observed(&mut self, position: u32, scope: Scope) {
        let observed = &mut self.knowledge_mut(position).observed;
        let near = std::mem::take(&mut observed.group);
        let far = if scope == Scope::Device {
            std::mem::take(&mut observed.device)
        } else {
            NodeId::default()
        };
        self.acquire(position, near);
        self.acquire(position, far);
    }

    /// An atomic read.
    pub(in crate::machine) fn observe(&mut self, position: u32, location: Location, scope: Scope) {
        let Some(&(group, published)) = self.timeline.published.get(&location) else {
            return;
        };
        let mut observed = self.knowledge_mut(position).observed;
        if group == self.group {
            observed.group = self.timeline.graph.join(observed.group, published.group);
        }
        if scope == Scope::Device {
            observed.device = self.timeline.graph.join(observed.device, published.device);
        }
        self.knowledge_mut(position).observed = observed;
    }

    /// An atomic write. One that `continues` a release sequence keeps what was published before.
    pub(in crate::machine) fn publish(
        &mut self,
        position: u32,
        location: Location,
        scope: Scope,
        releases: bool,
        continues: bool,
    ) -> Outcome {
        let mut own = Reached::<NodeId>::default();
        if let Some(knowledge) = self.knowledge.get_mut(position as usize) {
            own = knowledge.released.nodes(&mut self.timeline.graph);
        }
        if releases {
            let now = self.tick()?;
            let mut release = self.release_by(position, now);
            own.set(self.timeline.graph.add(&mut release), scope);
        }
        if scope != Scope::Device {
            own.device = NodeId::default();
        }
        let Timeline {
            graph,
            published,
            now,
            ..
        } = &mut self.timeline;
        let is_empty = !own.group.is_some() && !own.device.is_some();
        match published.get_mut(&location) {
            Some((group, earlier)) if continues => {
                let near = if *group == self.group {
                    earlier.group
                } else {
                    NodeId::default()
                };
                *earlier = Reached {
                    group: graph.join(near, own.group),
                    device: graph.join(earlier.device, own.device),
                };
                *group = self.group;
            }
            Some(_) if is_empty => drop(published.remove(&location)),
            _ if is_empty => {}
            _ => drop(published.insert(location, (self.group, own))),
        }
        if graph.forget_if_full(*now, published.len()) {
            published.clear();
        }
        Ok(())
    }

    /// A barrier among some lanes of one subgroup, or the `whole` of it.
    pub(in crate::machine) fn subgroup_barrier(
        &mut self,
        base: u32,
        lanes: Lanes,
        whole: bool,
    ) -> Outcome {
        let now = self.tick()?;
        let positions = || lanes.iter().map(|lane| base + lane as u32);
        if whole {
            self.subgroup_barriers
                .resize(self.invocations.div_ceil(self.subgroup_size) as usize, 0);
            let first = positions().next().unwrap_or(base);
            self.subgroup_barriers[(first / self.subgroup_size) as usize] = now;
        }
        let mut all = NodeId::default();
        if !whole || self.has_acquired {
            for position in positions() {
                let mut release = self.release_by(position, now);
                let node = if whole {
                    release.acquired()
                } else {
                    self.timeline.graph.add(&mut release)
                };
                all = self.timeline.graph.join(all, node);
            }
            positions().for_each(|position| self.acquire(position, all));
            self.timeline.graph.forget_if_full(now, 0);
        }
        Ok(())
    }

    /// A barrier of the whole group, with its scope if it covers this class. One that does not
    /// still passes on what fences before it released.
    pub(in crate::machine) fn group_barrier(
        &mut self,
        scope: Option<Scope>,
        releases: bool,
    ) -> Outcome {
        let fenced = self.fenced.take();
        let all_fenced = fenced.filter(|_| self.unfenced.iter().all(|lanes| !lanes.any()));
        match scope.max(all_fenced) {
            Some(scope @ (Scope::Group | Scope::Device)) => {
                return self.full_barrier(scope, releases);
            }
            Some(Scope::Subgroup) => {
                let now = self.tick()?;
                self.subgroup_barriers =
                    vec![now; self.invocations.div_ceil(self.subgroup_size) as usize];
            }
            Some(Scope::Invocation) | None => {}
        }
        if fenced.is_some() {
            let graph = &mut self.timeline.graph;
            let mut all = Reached::<NodeId>::default();
            for knowledge in &mut self.knowledge {
                let own = knowledge.released.nodes(graph);
                all = Reached {
                    group: graph.join(all.group, own.group),
                    device: graph.join(all.device, own.device),
                };
            }
            for position in 0..self.invocations {
                self.acquire(position, all.group);
                self.knowledge_mut(position).released = Reached {
                    group: Release::of(all.group),
                    device: Release::of(all.device),
                };
            }
            self.timeline.graph.forget_if_full(self.timeline.now, 0);
        }
        Ok(())
    }

    fn full_barrier(&mut self, scope: Scope, releases: bool) -> Outcome {
        self.barrier = self.tick()?;
        self.unfenced.fill(Lanes::NONE);
        if !releases {
            // Nothing outside the group can be known, and the barrier says all the rest.
            self.has_acquired = false;
            self.knowledge.clear();
            return Ok(());
        }
        let mut all = NodeId::default();
        for position in 0..self.knowledge.len() as u32 {
            self.acquire_observed(position, scope);
            all = self
                .timeline
                .graph
                .join(all, self.knowledge[position as usize].acquired);
        }
        self.knowledge
            .iter_mut()
            .for_each(|knowledge| knowledge.acquired = all);
        if scope == Scope::Device {
            let mut release = self.release_by(0, self.barrier);
            let release = Release::of(self.timeline.graph.add(&mut release));
            (0..self.invocations)
                .for_each(|position| self.knowledge_mut(position).released.set(release, scope));
            self.timeline.graph.forget_if_full(self.barrier, 0);
        }
        Ok(())
    }
}

impl<T: Copy> Reached<T> {
    fn set(&mut self, value: T, scope: Scope) {
        self.group = value;
        if scope == Scope::Device {
            self.device = value;
        }
    }
}

impl Reached<Release> {
    fn nodes(&mut self, graph: &mut Graph) -> Reached<NodeId> {
        let same = self.group == self.device;
        let group = graph.add(&mut self.group);
        if same {
            self.device = self.group;
        }
        Reached {
            group,
            device: graph.add(&mut self.device),
        }
    }
}
