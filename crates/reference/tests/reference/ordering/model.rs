//! The appendix "Memory Model" of the Vulkan specification, definition by definition, as relations
//! between every pair of operations. It shares no code with the detector.
//!
//! It departs from the appendix where `docs/races.md` says that the detector does: see
//! [`Execution::relays`], [`Execution::sequence`] and [`Execution::is_bridged`].

use super::program::{Action, Class, Location, Program, Scope, Semantics, Update};

#[derive(Clone)]
struct Operation {
    by: u32,
    step: usize,
    scope: Scope,
    semantics: Semantics,
    what: What,
}

#[derive(Clone, Copy, PartialEq)]
enum What {
    Access(Access),
    /// With the execution scope of a control barrier.
    Barrier(Option<Scope>),
    Availability,
    Visibility,
}

#[derive(Clone, Copy, PartialEq)]
struct Access {
    at: Location,
    reads: bool,
    writes: bool,
    atomic: bool,
    /// The value that an atomic read.
    read: Option<u32>,
    /// The scope of its own availability or visibility operation. `None` if it is private.
    flush: Option<Scope>,
}

impl Operation {
    fn access(&self) -> Option<Access> {
        match self.what {
            What::Access(access) => Some(access),
            _ => None,
        }
    }

    fn is_barrier(&self) -> bool {
        matches!(self.what, What::Barrier(_))
    }

    fn names(&self, class: Class) -> bool {
        self.semantics.classes.contains(&class)
    }
}

/// The operations of each invocation are in program order.
struct Execution<'a> {
    program: &'a Program,
    operations: Vec<Operation>,
}

/// `log` holds what each atomic read, at the index that is the value it would write.
pub(super) fn has_race(program: &Program, log: &[u32]) -> bool {
    let mut operations = Vec::new();
    for (n, step) in program.steps.iter().enumerate() {
        for by in (0..program.invocations()).filter(|by| step.by >> by & 1 != 0) {
            let operation = operation(program, n, by, log[Program::value(n, by) as usize]);
            let Semantics {
                acquire,
                release,
                available,
                visible,
                ..
            } = operation.semantics;
            let beside = |what| Operation {
                what,
                semantics: Semantics {
                    classes: operation.semantics.classes.clone(),
                    ..Semantics::default()
                },
                ..operation.clone()
            };
            operations.extend((available && release).then(|| beside(What::Availability)));
            operations.push(operation.clone());
            operations.extend((visible && acquire).then(|| beside(What::Visibility)));
        }
    }
    let execution = Execution {
        program,
        operations,
    };
    super::program::CLASSES
        .into_iter()
        .any(|class| execution.races_in(class))
}

fn operation(program: &Program, step: usize, by: u32, read: u32) -> Operation {
    let (scope, semantics, what) = match program.steps[step].action.clone() {
        Action::Plain { at, writes, flush } => {
            let flush = match program.vulkan {
                true => flush,
                false => Some(if program.coherent {
                    Scope::Device
                } else {
                    Scope::Group
                }),
            };
            let access = Access {
                at,
                reads: !writes,
                writes,
                atomic: false,
                read: None,
                flush,
            };
            (
                Scope::Invocation,
                Semantics::default(),
                What::Access(access),
            )
        }
        Action::Atomic {
            at,
            update,
            scope,
            semantics,
        } => {
            let (reads, writes, mut semantics) = match update {
                Update::Load => (true, false, semantics),
                Update::Store => (false, true, semantics),
                Update::CompareExchange(failure) if read != 0 => (true, false, failure),
                Update::CompareExchange(_) | Update::Exchange => (true, true, semantics),
            };
            semantics.acquire &= reads;
            semantics.release &= writes;
            let flush = Some(match scope {
                _ if program.vulkan => scope,
                Scope::Invocation if !program.coherent => Scope::Group,
                _ => Scope::Device,
            });
            let access = Access {
                at,
                reads,
                writes,
                atomic: true,
                read: reads.then_some(read),
                flush,
            };
            (scope, semantics, What::Access(access))
        }
        Action::Fence {
            waits,
            scope,
            semantics,
        } => (scope, semantics, What::Barrier(waits)),
    };
    Operation {
        by,
        step,
        scope,
        semantics,
        what,
    }
}

/// For each operation, whether it happens before each other one.
type Relation = Vec<Vec<bool>>;

impl Execution<'_> {
    fn all(&self) -> std::ops::Range<usize> {
        0..self.operations.len()
    }

    fn distance(&self, a: usize, b: usize) -> Scope {
        (self.program).distance(self.operations[a].by, self.operations[b].by)
    }

    fn program_order(&self, a: usize, b: usize) -> bool {
        a < b && self.operations[a].by == self.operations[b].by
    }

    fn in_scope_of_each_other(&self, a: usize, b: usize) -> bool {
        self.distance(a, b) <= self.operations[a].scope.min(self.operations[b].scope)
    }

    fn same_location(&self, a: usize, b: usize) -> bool {
        let both = self.operations[a].access().zip(self.operations[b].access());
        both.is_some_and(|(x, y)| {
            x.at == y.at && (x.at.0 != Class::Shared || self.distance(a, b) < Scope::Device)
        })
    }

    fn mutually_ordered(&self, a: usize, b: usize) -> bool {
        let is_atomic = |n: usize| self.operations[n].access().is_some_and(|it| it.atomic);
        is_atomic(a)
            && is_atomic(b)
            && self.same_location(a, b)
            && self.in_scope_of_each_other(a, b)
    }

    /// The writes whose release sequences hold what an atomic read. Any read-modify-write continues
    /// one, whatever its scope.
    fn sequence(&self, mut read: usize) -> Vec<usize> {
        let mut heads = Vec::new();
        while let Some(value) = self.operations[read].access().and_then(|it| it.read) {
            let wrote_it =
                |it: &Operation| it.access().is_some() && Program::value(it.step, it.by) == value;
            let Some(write) = self.operations.iter().position(wrote_it) else {
                break;
            };
            heads.push(write);
            read = write;
        }
        heads
    }

    /// Under GLSL450, a group's barrier that acquires and releases also completes earlier fences.
    fn relays(&self, n: usize) -> bool {
        let it = &self.operations[n];
        let both = it.semantics.acquire && it.semantics.release;
        !self.program.vulkan
            && it.what == What::Barrier(Some(Scope::Group))
            && both
            && it.scope >= Scope::Group
    }

    /// The control barriers of `a`'s invocation, from `a` on, that meet one of `b`'s: that one.
    fn meetings(&self, a: usize, b: usize) -> impl Iterator<Item = usize> {
        let meets = move |&theirs: &usize| {
            let it = &self.operations[theirs];
            let is_mine = |mine: usize| {
                let mine = &self.operations[mine];
                mine.is_barrier() && (mine.step, mine.by) == (it.step, self.operations[a].by)
            };
            it.by == self.operations[b].by
                && matches!(it.what, What::Barrier(Some(waits)) if self.distance(a, b) <= waits)
                && (a..self.operations.len()).any(is_mine)
        };
        (0..=b).filter(meets)
    }

    /// "Synchronizes-With", between two operations that have `class` in their semantics.
    fn synchronizes_with(&self, class: Class, a: usize, b: usize) -> bool {
        let (first, second) = (&self.operations[a], &self.operations[b]);
        if !(first.semantics.release && first.names(class) && self.in_scope_of_each_other(a, b)) {
            return false;
        }
        let acquires = second.semantics.acquire && second.names(class);
        let by_barrier = first.is_barrier()
            && second.is_barrier()
            && (acquires || self.relays(b))
            && self.meetings(a, b).next().is_some();
        let signals = |x: usize, flag: Class| match first.is_barrier() {
            false => x == a,
            true => {
                let is_relayed =
                    first.scope == Scope::Device && self.meetings(a, x).any(|it| self.relays(it));
                first.names(flag) && (self.program_order(a, x) || is_relayed)
            }
        };
        let polls = |y: usize, flag: Class| match second.is_barrier() {
            false => y == b,
            true => second.names(flag) && self.program_order(y, b),
        };
        let by_atomics = |y: usize| {
            self.operations[y]
                .access()
                .is_some_and(|Access { at: (flag, _), .. }| {
                    let passes = |x: usize| self.mutually_ordered(x, y) && signals(x, flag);
                    polls(y, flag) && self.sequence(y).into_iter().any(passes)
                })
        };
        by_barrier || acquires && self.all().any(by_atomics)
    }

    /// "Inter-Thread-Happens-Before" for one class, and then "Happens-Before".
    fn happens_before(&self, class: Class) -> Relation {
        let concerns =
            |it: &Operation| it.names(class) || it.access().is_some_and(|it| it.at.0 == class);
        let edge = |a: usize, b: usize| {
            let (first, second) = (&self.operations[a], &self.operations[b]);
            let releases = second.semantics.release && second.names(class);
            let acquires = first.semantics.acquire && first.names(class) || self.relays(a);
            self.program_order(a, b)
                && (concerns(first) && releases || acquires && concerns(second))
                || a != b && self.synchronizes_with(class, a, b)
        };
        let mut before: Relation = self
            .all()
            .map(|a| self.all().map(|b| edge(a, b)).collect())
            .collect();
        for via in self.all() {
            let onward = before[via].clone();
            for row in before.iter_mut().filter(|row| row[via]) {
                row.iter_mut()
                    .zip(&onward)
                    .for_each(|(it, onward)| *it |= onward);
            }
        }
        for (a, row) in before.iter_mut().enumerate() {
            row.iter_mut()
                .enumerate()
                .for_each(|(b, it)| *it |= self.program_order(a, b));
        }
        before
    }

    /// Where the availability chains that start at a write end, or the visibility chains that end at
    /// a read start, for `domain`.
    fn chains(
        &self,
        before: &Relation,
        (link, scope): (usize, Scope),
        what: What,
        class: Class,
        domain: Scope,
    ) -> Vec<usize> {
        let extends = |&next: &usize| {
            let it = &self.operations[next];
            let in_order = if what == What::Availability {
                before[link][next]
            } else {
                before[next][link]
            };
            it.what == what
                && it.names(class)
                && it.scope > scope
                && self.distance(link, next) <= scope
                && in_order
        };
        let longer = |next: usize| {
            self.chains(
                before,
                (next, self.operations[next].scope),
                what,
                class,
                domain,
            )
        };
        let mut ends = Vec::from_iter(self.all().filter(extends).flat_map(longer));
        ends.extend((scope >= domain).then_some(link));
        ends.sort_unstable();
        ends.dedup();
        ends
    }

    /// "Location-Ordered", for two accesses to one location.
    fn location_ordered(&self, before: &Relation, a: usize, b: usize) -> bool {
        let [x, y] = [a, b].map(|n| self.operations[n].access().unwrap());
        let (Some(available), Some(visible), false) = (x.flush, y.flush, self.program_order(a, b))
        else {
            return self.program_order(a, b);
        };
        let through = |domain: Scope| {
            let ends = self.chains(before, (a, available), What::Availability, x.at.0, domain);
            let starts = match y.reads {
                true => self.chains(before, (b, visible), What::Visibility, x.at.0, domain),
                false => vec![b],
            };
            ends.iter()
                .any(|&end| starts.iter().any(|&start| before[end][start]))
        };
        let domains = [Scope::Subgroup, Scope::Group, Scope::Device].into_iter();
        before[a][b] && (!x.writes || domains.filter(|&it| it >= self.distance(a, b)).any(through))
    }

    /// "Data Race": the pairs that must be location-ordered.
    fn conflict(&self, a: usize, b: usize) -> bool {
        let writes = |n: usize| self.operations[n].access().is_some_and(|it| it.writes);
        a != b
            && self.same_location(a, b)
            && (writes(a) || writes(b))
            && !self.mutually_ordered(a, b)
    }

    /// A later write has taken the place of `a`, or a read by the invocation of `b` has seen it.
    fn is_bridged(&self, before: &Relation, a: usize, b: usize) -> bool {
        let rereads = self.operations[b]
            .access()
            .is_some_and(|it| it.reads && it.flush.is_some());
        self.all().any(|z| {
            self.same_location(a, z)
                && before[a][z]
                && (self.program_order(a, z) || self.conflict(a, z))
                && (self.operations[z].access().unwrap().writes
                    || rereads && self.program_order(z, b))
                && self.location_ordered(before, z, b)
        })
    }

    fn races_in(&self, class: Class) -> bool {
        let is_of_class = |&n: &usize| {
            self.operations[n]
                .access()
                .is_some_and(|it| it.at.0 == class)
        };
        let pairs = self
            .all()
            .filter(is_of_class)
            .flat_map(|b| (0..b).map(move |a| (a, b)));
        let pairs = Vec::from_iter(pairs.filter(|&(a, b)| self.conflict(a, b)));
        if pairs.is_empty() {
            return false;
        }
        let before = self.happens_before(class);
        let ordered = |a, b| self.location_ordered(&before, a, b) || self.is_bridged(&before, a, b);
        pairs
            .into_iter()
            .any(|(a, b)| !ordered(a, b) && !ordered(b, a))
    }
}
