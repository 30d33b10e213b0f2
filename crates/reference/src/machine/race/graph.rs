//! Releases, and which others each one had acquired.
//!
//! Adding a release costs the same however much it carries. What an invocation knows is worked
//! out only on demand, by a search backwards in time that later questions resume.

use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::Scope;
use crate::limits;
use crate::machine::dispatch::detector_limit;
use crate::machine::fault::OrHalt;

/// Counts what a thread does, in the order that it does it.
#[derive(Default)]
pub(super) struct Clock(u64);

impl Clock {
    /// A time after all the earlier ones.
    pub(super) fn tick(&mut self) -> u64 {
        self.0 += 1;
        self.0
    }
}

/// An invocation at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Moment {
    pub group: u32,
    pub subgroup: u16,
    pub position: u16,
    pub time: u64,
}

/// One invocation, subgroup or group, or the whole device.
pub(super) type Instance = (Scope, u32, u16);

impl Moment {
    /// The narrowest scope that holds both invocations.
    pub(super) fn distance(self, other: Self) -> Scope {
        match () {
            () if self.group != other.group => Scope::Device,
            () if self.subgroup != other.subgroup => Scope::Group,
            () if self.position != other.position => Scope::Subgroup,
            () => Scope::Invocation,
        }
    }

    pub(super) fn instance(self, scope: Scope) -> Instance {
        match scope {
            Scope::Invocation => (scope, self.group, self.position),
            Scope::Subgroup => (scope, self.group, self.subgroup),
            Scope::Group => (scope, self.group, 0),
            Scope::Device => (scope, 0, 0),
        }
    }
}

/// A set of releases. The default is the empty set. Later nodes have higher ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NodeId(u64);

impl NodeId {
    pub(super) fn is_some(self) -> bool {
        self.0 != 0
    }
}

/// All that happens before a moment.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Past {
    pub moment: Moment,
    /// What its subgroup, and its group, did before these times.
    pub barriers: [u64; 2],
    pub acquired: NodeId,
}

impl Past {
    /// Nothing but a node.
    pub(super) fn of(acquired: NodeId) -> Self {
        Self {
            acquired,
            ..Self::default()
        }
    }

    /// It holds what each of these did before its time.
    fn bounds(&self) -> impl Iterator<Item = (Instance, u64)> {
        let [subgroup, group] = self.barriers;
        let bounds = [
            (Scope::Invocation, self.moment.time),
            (Scope::Subgroup, subgroup),
            (Scope::Group, group),
        ];
        let bounds = bounds.into_iter().filter(|&(_, time)| time != 0);
        bounds.map(|(scope, time)| (self.moment.instance(scope), time))
    }
}

struct Node {
    past: Past,
    /// A second set that it includes.
    other: NodeId,
    /// Nothing that it includes is as late as this.
    horizon: u64,
}

#[derive(Default)]
pub(super) struct Graph {
    nodes: Vec<Node>,
    /// The number of nodes that have been dropped.
    dropped: u64,
    /// What was dropped concerns only times before this.
    dropped_horizon: u64,
    /// The lanes of a batch tend to join the same two sets.
    last_join: ([NodeId; 2], NodeId),
    search: Search,
}

#[derive(Default)]
struct Search {
    root: NodeId,
    /// By horizon.
    frontier: BinaryHeap<(u64, NodeId)>,
    seen: FxHashSet<NodeId>,
    bounds: FxHashMap<Instance, u64>,
}

impl Graph {
    fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.0.checked_sub(self.dropped + 1)? as usize)
    }

    fn push(&mut self, past: Past, other: NodeId) -> NodeId {
        let parents = [past.acquired, other].map(|parent| self.get(parent));
        let horizons = parents.into_iter().flatten().map(|parent| parent.horizon);
        let horizon = horizons.fold(past.moment.time, u64::max);
        self.nodes.push(Node {
            past,
            other,
            horizon,
        });
        NodeId(self.dropped + self.nodes.len() as u64)
    }

    /// The node of what a release covers. Asking again gives the same one.
    pub(super) fn add(&mut self, past: &mut Past) -> NodeId {
        if past.moment.time != 0 {
            let node = match self.nodes.last() {
                Some(last) if last.past == *past => NodeId(self.dropped + self.nodes.len() as u64),
                _ => self.push(*past, NodeId::default()),
            };
            *past = Past::of(node);
        }
        past.acquired
    }

    pub(super) fn join(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let (older, newer) = (a.min(b), a.max(b));
        let includes = |node: &Node| node.past.acquired == older || node.other == older;
        if !older.is_some() || older == newer || self.get(newer).is_some_and(includes) {
            return newer;
        }
        if self.last_join.0 != [older, newer] {
            self.last_join = ([older, newer], self.push(Past::of(newer), older));
        }
        self.last_join.1
    }

    /// Drops every node if they and `others` are too many. Returns whether it did.
    pub(super) fn drop_if_full(&mut self, now: u64, others: usize) -> bool {
        let full = self.nodes.len() + others > limits::SYNCHRONIZATIONS;
        if full {
            self.dropped += self.nodes.len() as u64;
            self.dropped_horizon = now + 1;
            self.nodes.clear();
            self.search = Search::default();
        }
        full
    }

    /// Whether what was done at a moment happens before another.
    pub(super) fn is_before(&mut self, earlier: Moment, later: &Past) -> OrHalt<bool> {
        let [subgroup, group] = later.barriers;
        let bound = match earlier.distance(later.moment) {
            Scope::Invocation => later.moment.time,
            Scope::Subgroup => subgroup.max(group),
            Scope::Group => group,
            Scope::Device => 0,
        };
        if earlier.time < bound || later.acquired.is_some() && self.search(later.acquired, earlier)
        {
            return Ok(true);
        }
        self.require_kept(earlier).map(|()| false)
    }

    /// Fails if something that bears on a moment may have been dropped.
    pub(super) fn require_kept(&self, moment: Moment) -> OrHalt {
        if moment.time < self.dropped_horizon {
            return Err(detector_limit(
                "it has too many releases to tell whether two accesses were ordered",
            ));
        }
        Ok(())
    }

    fn search(&mut self, root: NodeId, wanted: Moment) -> bool {
        let mut search = std::mem::take(&mut self.search);
        if search.root != root {
            search = Search {
                root,
                ..Search::default()
            };
            search.frontier.push((u64::MAX, root));
        }
        let keys = [Scope::Invocation, Scope::Subgroup, Scope::Group].map(|s| wanted.instance(s));
        let found = loop {
            let mut bounds = keys.iter().filter_map(|key| search.bounds.get(key));
            if bounds.any(|&bound| wanted.time < bound) {
                break true;
            }
            let next = search.frontier.peek();
            let Some(&(_, id)) = next.filter(|&&(horizon, _)| wanted.time < horizon) else {
                break false;
            };
            search.frontier.pop();
            let Some(Node { past, other, .. }) = self.get(id) else {
                continue;
            };
            for (key, bound) in past.bounds() {
                let known = search.bounds.entry(key).or_default();
                *known = bound.max(*known);
            }
            for parent in [past.acquired, *other] {
                if let Some(node) = self.get(parent).filter(|_| search.seen.insert(parent)) {
                    search.frontier.push((node.horizon, parent));
                }
            }
        };
        self.search = search;
        found
    }
}
