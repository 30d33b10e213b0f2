//! The exact half of the detector. It keeps every access to a cell until a later one stands for it.
//!
//! This follows "Location-Ordered" and "Data Race" in Vulkan's memory model.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Kind;
use super::flushes::Flush;
use super::graph::Moment;
use super::order::{Exchange, Order};
use crate::ir::{Class, Coherence, Scope, Site};
use crate::limits;
use crate::machine::dispatch::detector_limit;
use crate::machine::fault::OrHalt;

/// What a bundle costs beside its entries, in entries.
const BUNDLE_COST: usize = 6;
/// The entries that a bundle may have before those that others stand for are dropped.
const SMALL_BUNDLE: usize = 64;

/// How an access was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Manner {
    pub kind: Kind,
    pub class: Class,
    pub coherence: Coherence,
    /// It is a plain load that sees an atomic whole, before it or after it.
    pub is_indivisible: bool,
}

/// Who made an access, when, and with which instruction.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub moment: Moment,
    pub site: Site,
}

#[derive(Clone, Copy)]
pub(super) struct Access {
    pub manner: Manner,
    pub entry: Entry,
}

/// Why two accesses race.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clash {
    /// Neither happens before the other.
    Unordered,
    Private,
    /// The write is not made available to the other access, or not made visible.
    Unflushed,
}

pub(super) struct Race {
    pub earlier: Access,
    pub clash: Clash,
}

/// What the caller knows about an access, beyond how it was made.
#[derive(Clone, Copy)]
pub(super) struct Leave {
    /// Stores of the same bytes need no order.
    pub agreeing: bool,
    /// It stored the bytes that were there already.
    pub unchanged: bool,
    /// A load beside an atomic has been seen, so another one is no news.
    pub beside: bool,
    /// When its group started.
    pub started: u64,
}

/// The accesses to the suspected cells of one memory.
#[derive(Default)]
pub(super) struct Ledger {
    cells: FxHashMap<u32, Cell>,
    /// In entries.
    size: usize,
}

#[derive(Default)]
struct Cell {
    bundles: Vec<Bundle>,
    /// How many times its bytes may have changed.
    version: u64,
}

/// Accesses that differ only in their entries, which are in order of time.
struct Bundle {
    manner: Manner,
    /// For plain writes, and for reads by an invocation that made one, the version they agree on.
    agreed: Option<u64>,
    /// A plain write has changed the cell since.
    is_old: bool,
    /// The group that made all of them, if one did.
    group: Option<u32>,
    entries: Vec<Entry>,
    /// The length at which to prune.
    most: usize,
}

impl Manner {
    /// Whether one is an atomic and the other a load that may come before or after it.
    pub(super) fn is_beside(self, other: Self, distance: Scope) -> bool {
        let sees = |load: Self, atomic: Self| {
            load.is_indivisible && atomic.kind.is_atomic() && load.coherence.reaches(distance)
        };
        sees(self, other) || sees(other, self)
    }
}

impl Ledger {
    /// The earlier accesses to a cell that an access races with. `keep` says from those whether to
    /// add the access.
    pub(super) fn add(
        &mut self,
        orders: &mut [Order; 3],
        cell: u32,
        access: Access,
        leave: Leave,
        keep: impl FnOnce(&[Race]) -> bool,
    ) -> OrHalt<Vec<Race>> {
        let cell = self.cells.entry(cell).or_default();
        let kind = access.manner.kind;
        let changes = kind.writes && !(kind == Kind::WRITE && leave.agreeing && leave.unchanged);
        cell.version += u64::from(changes);
        let agrees = kind == Kind::WRITE || kind == Kind::READ && cell.reads_back(access, leave);
        let agreed = (leave.agreeing && agrees).then_some(cell.version);
        let races = cell.races(orders, access, agreed, leave)?;
        if keep(&races) {
            self.size -= cell.size();
            if changes && kind == Kind::WRITE {
                cell.retire();
            }
            cell.record(access, agreed);
            self.size += cell.size();
        }
        if self.size > limits::SUSPECTED_ACCESSES {
            return Err(detector_limit(
                "too many of its accesses are ordered by something other than barriers",
            ));
        }
        Ok(races)
    }
}

impl Cell {
    fn size(&self) -> usize {
        let sizes = self.bundles.iter().map(|bundle| bundle.entries.len());
        sizes.map(|size| size + BUNDLE_COST).sum()
    }

    /// Whether the reader has itself stored the present bytes.
    fn reads_back(&self, read: Access, leave: Leave) -> bool {
        let mut bundles = self.bundles.iter();
        bundles.any(|bundle| {
            let moments = bundle.entries.iter().rev().map(|entry| entry.moment);
            bundle.manner.kind.writes
                && bundle.agreed == Some(self.version)
                && moments
                    .take_while(|moment| moment.time > leave.started)
                    .any(|moment| moment.distance(read.entry.moment) == Scope::Invocation)
        })
    }

    fn races(
        &self,
        orders: &mut [Order; 3],
        access: Access,
        agreed: Option<u64>,
        leave: Leave,
    ) -> OrHalt<Vec<Race>> {
        let (manner, moment) = (access.manner, access.entry.moment);
        let mut races = Vec::new();
        for bundle in &self.bundles {
            let safe = manner.kind.safe_within(bundle.manner.kind);
            let furthest = match bundle.group {
                Some(group) if group == moment.group => Scope::Group,
                _ => Scope::Device,
            };
            if safe >= furthest
                || agreed.is_some() && agreed == bundle.agreed
                || leave.beside && manner.is_beside(bundle.manner, furthest)
                || furthest == Scope::Group && bundle.is_settled(orders, manner)
            {
                continue;
            }
            for &entry in &bundle.entries {
                let earlier = Access {
                    manner: bundle.manner,
                    entry,
                };
                if entry.moment.distance(moment) > safe
                    && let Some(clash) = clash(orders, earlier, access)?
                    && !self.is_bridged(orders, (earlier, bundle.agreed), access)?
                {
                    races.push(Race { earlier, clash });
                }
            }
        }
        Ok(races)
    }

    /// Whether some access in between is ordered after `earlier` and before `later`, and is a write
    /// that has taken the place of `earlier`, or a read that has made it visible to `later`.
    fn is_bridged(
        &self,
        orders: &mut [Order; 3],
        (earlier, agreed): (Access, Option<u64>),
        later: Access,
    ) -> OrHalt<bool> {
        let (first, last) = (earlier.entry.moment, later.entry.moment);
        let rereads = later.manner.kind.reads && later.manner.coherence != Coherence::Private;
        for bundle in &self.bundles {
            let manner = bundle.manner;
            let agrees = agreed.is_some() && agreed == bundle.agreed;
            let entries = bundle.entries.iter().rev();
            for &entry in entries.take_while(|entry| entry.moment.time > first.time) {
                // Two accesses that had to be in order are, or the program would have stopped.
                let distance = entry.moment.distance(first);
                let follows = distance == Scope::Invocation
                    || distance > manner.kind.safe_within(earlier.manner.kind)
                        && !agrees
                        && !manner.is_beside(earlier.manner, distance);
                if follows
                    && (manner.kind.writes
                        || rereads && entry.moment.distance(last) == Scope::Invocation)
                    && clash(orders, Access { manner, entry }, later)?.is_none()
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A plain write that changes the cell follows every earlier access, and stands for them. A
    /// store that agrees with it need not follow it, so they are kept until the next change.
    fn retire(&mut self) {
        self.bundles
            .retain_mut(|bundle| !std::mem::replace(&mut bundle.is_old, true));
    }

    fn record(&mut self, Access { manner, entry }: Access, agreed: Option<u64>) {
        let mut bundles = self.bundles.iter_mut();
        match bundles.find(|it| (it.manner, it.agreed, it.is_old) == (manner, agreed, false)) {
            Some(bundle) => bundle.add(entry),
            None => {
                self.bundles.reserve_exact(1);
                self.bundles.push(Bundle {
                    manner,
                    agreed,
                    is_old: false,
                    group: Some(entry.moment.group),
                    entries: vec![entry],
                    most: SMALL_BUNDLE,
                });
            }
        }
    }
}

impl Bundle {
    /// Whether a barrier of their group is enough to put them all before a new access of it.
    fn is_settled(&self, orders: &[Order; 3], later: Manner) -> bool {
        let barrier = orders[later.class as usize].barrier();
        let is_plain = |manner: Manner| manner.coherence.reaches(Scope::Group);
        let last = self.entries.last();
        (self.manner.class == later.class && is_plain(self.manner) && is_plain(later))
            && last.is_some_and(|entry| entry.moment.time < barrier)
    }

    /// An invocation's latest access stands for its earlier ones.
    fn add(&mut self, entry: Entry) {
        self.group = self.group.filter(|&group| group == entry.moment.group);
        // An earlier write may be the one that bridges two other accesses.
        if !self.manner.kind.writes {
            self.entries
                .pop_if(|last| last.moment.distance(entry.moment) == Scope::Invocation);
        }
        self.entries.push(entry);
        if self.entries.len() > self.most {
            let mut seen = FxHashSet::default();
            self.entries.reverse();
            self.entries
                .retain(|entry| seen.insert(entry.moment.instance(Scope::Invocation)));
            self.entries.reverse();
            self.most = SMALL_BUNDLE.max(2 * self.entries.len());
        }
    }
}

/// Why one access is not location-ordered before another, which is being made now.
fn clash(orders: &mut [Order; 3], earlier: Access, later: Access) -> OrHalt<Option<Clash>> {
    let (from, to) = (earlier.entry.moment, later.entry.moment);
    let domain = from.distance(to);
    if domain == Scope::Invocation {
        return Ok(None);
    }
    // They differ only where one memory is bound both as a buffer and as an image.
    let classes = [earlier.manner.class, later.manner.class];
    for class in Class::ALL.into_iter().filter(|it| classes.contains(it)) {
        let order = &mut orders[class as usize];
        let past = order.past(to.position.into(), to.time);
        let Exchange { graph, flushes, .. } = &mut *order.exchange;
        if !graph.is_before(from, &past)? {
            return Ok(Some(Clash::Unordered));
        }
        let scopes = [earlier, later].map(|access| access.manner.coherence.scope());
        let [Some(available), Some(mut scope)] = scopes else {
            return Ok(Some(Clash::Private));
        };
        // Only a read needs the write to be visible.
        if !later.manner.kind.reads {
            scope = Scope::Device;
        }
        if earlier.manner.kind.writes
            && !flushes.carry(graph, (from, available), domain, &Flush { past, scope })?
        {
            return Ok(Some(Clash::Unflushed));
        }
    }
    Ok(None)
}
