//! Availability and visibility, as Vulkan's memory model has them. Happening before a read is not
//! enough for a write: it must be made available in a scope that holds both, and then visible.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Moment, Past};
use crate::ir::Scope;
use crate::machine::fault::OrHalt;

/// An operation that makes writes available to a scope, or visible from it. An access counts as
/// one for its own location.
#[derive(Clone, Copy)]
pub(super) struct Flush {
    pub past: Past,
    pub scope: Scope,
}

/// Those that the fences, barriers and atomics of each group have made, in order.
#[derive(Default)]
pub(super) struct Flushes {
    pub available: Log,
    pub visible: Log,
}

#[derive(Default)]
pub(super) struct Log {
    groups: FxHashMap<u32, Vec<Flush>>,
    pub count: usize,
}

impl Log {
    pub(super) fn add(&mut self, past: Past, scope: Scope) {
        let of_group = self.groups.entry(past.moment.group).or_default();
        of_group.push(Flush { past, scope });
        self.count += 1;
    }

    /// Those between two times that widen the scope which the invocation of `link` has reached.
    fn widening(
        &self,
        (link, scope): (Moment, Scope),
        [start, end]: [u64; 2],
    ) -> impl DoubleEndedIterator<Item = &Flush> {
        let all = self.groups.get(&link.group).map_or(&[][..], Vec::as_slice);
        let all = &all[..all.partition_point(|flush| flush.past.moment.time < end)];
        let all = &all[all.partition_point(|flush| flush.past.moment.time <= start)..];
        all.iter()
            .filter(move |flush| flush.scope > scope && link.distance(flush.past.moment) <= scope)
    }
}

impl Flushes {
    /// Whether a chain of operations carries a write, which is available to `scope` at `from`, out
    /// to `domain`, and another carries it in from there to `to`.
    pub(super) fn carry(
        &self,
        graph: &mut Graph,
        (from, scope): (Moment, Scope),
        domain: Scope,
        to: &Flush,
    ) -> OrHalt<bool> {
        if scope >= domain {
            return self.carry_in(graph, from, domain, to);
        }
        let times = [from.time, to.past.moment.time];
        for next in self.available.widening((from, scope), times) {
            if graph.is_before(from, &next.past)?
                && self.carry(graph, (next.past.moment, next.scope), domain, to)?
            {
                return Ok(true);
            }
        }
        graph.require_kept(from).map(|()| false)
    }

    fn carry_in(&self, graph: &mut Graph, from: Moment, domain: Scope, to: &Flush) -> OrHalt<bool> {
        // What does not happen before the end of a chain does not happen before its start.
        let is_before = graph.is_before(from, &to.past)?;
        if to.scope >= domain || !is_before {
            return Ok(is_before);
        }
        let (link, times) = ((to.past.moment, to.scope), [from.time, to.past.moment.time]);
        for earlier in self.visible.widening(link, times).rev() {
            if graph.is_before(earlier.past.moment, &to.past)?
                && self.carry_in(graph, from, domain, earlier)?
            {
                return Ok(true);
            }
        }
        graph.require_kept(from).map(|()| false)
    }
}
