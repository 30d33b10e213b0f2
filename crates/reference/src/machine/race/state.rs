//! What the detector keeps for a dispatch, for each of its threads and for each group.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::graph::Clock;
use super::ledger::Ledger;
use super::order::{Exchange, Habits, Order};
use super::sieve::{self, Phases, Sieve, Supply, Timeline};
use super::suspicions::{Suspects, Suspicions};
use crate::ir::{Class, Launch, Origin, Program, Scope};
use crate::machine::dispatch::Machine;
use crate::machine::fault::{Fault, Halt, OrHalt};
use crate::machine::memory::Memory;
use crate::machine::placement::{Home, Layout};

/// Each thread has sieves of its own. With more than this many, each leaves most of its pages alone.
const FEW_THREADS: usize = 4;
/// A dispatch with more cells than this for each invocation may touch too few to repay clearing all.
const CLEARED_FOR_AN_INVOCATION: usize = 32;

/// What a dispatch looks at closely.
pub(in crate::machine) struct Focus<'a> {
    pub(super) suspicions: &'a Suspicions,
    /// For each object.
    pub(in crate::machine) suspects: Vec<Suspects<'a>>,
    /// The classes whose order is followed in full, because a cell of theirs is suspected.
    pub(super) classes: Vec<Class>,
    habits: Habits,
}

impl<'a> Focus<'a> {
    pub(in crate::machine) fn new(
        program: &Program,
        launch: &Launch,
        layout: &Layout,
        suspicions: &'a Suspicions,
    ) -> Self {
        let placements = layout.placements.iter();
        let suspects: Vec<_> = placements
            .clone()
            .map(|placement| match placement.watched {
                Some(_) => suspicions.cells(launch.number, placement.home),
                None => Suspects::default(),
            })
            .collect();
        let is_suspected = |&class: &Class| {
            let mut all = placements.clone().zip(&suspects);
            all.any(|(placement, suspects)| placement.class == class && suspects.any())
        };
        let classes: Vec<_> = Class::ALL.into_iter().filter(is_suspected).collect();
        let habits = Habits {
            polls: placements.clone().any(|placement| placement.polled),
            has_subgroup_scope: !classes.is_empty()
                && program.fences().any(|fence| fence.scope == Scope::Subgroup),
        };
        Self {
            suspicions,
            suspects,
            classes,
            habits,
        }
    }

    #[inline(always)]
    pub(in crate::machine) fn follows_order(&self) -> bool {
        !self.classes.is_empty()
    }

    /// A ledger serves more than one group, so they must run on one thread.
    pub(in crate::machine) fn spans_groups(&self) -> bool {
        self.classes.iter().any(|&class| class != Class::Shared)
    }
}

/// The accesses that one memory has had.
pub(super) struct History {
    pub sieve: Sieve,
    pub ledger: Ledger,
}

impl History {
    fn new(bytes: usize, supply: Supply) -> Self {
        Self {
            sieve: Sieve::new(bytes, supply),
            ledger: Ledger::default(),
        }
    }
}

/// What the detector found that did not stop the program.
#[derive(Default)]
pub(crate) struct Doubts {
    /// What this run could not settle, and the next should look at.
    pub fresh: Suspicions,
    /// The first load beside an atomic. It is a race if another order changes the result.
    pub beside: Option<Fault>,
    /// The race behind each undefined value that a load has given. It counts once the value does.
    pub(super) racing_loads: FxHashMap<Origin, Fault>,
}

impl Doubts {
    /// Adds those of another thread. The earlier group's race is kept, as on one thread.
    pub(in crate::machine) fn include(&mut self, other: Self) {
        self.fresh.include(other.fresh);
        let both = self.beside.take().into_iter().chain(other.beside);
        self.beside = both.min_by_key(|fault| fault.point.group);
        for (origin, fault) in other.racing_loads {
            let known = self.racing_loads.get(&origin);
            if known.is_none_or(|known| known.point.group > fault.point.group) {
                self.racing_loads.insert(origin, fault);
            }
        }
    }

    /// Something depends on an undefined value. Stops at the race behind it, if there is one.
    pub(in crate::machine) fn require_no_race(&self, origin: Origin) -> OrHalt {
        let fault = self.racing_loads.get(&origin);
        fault.map_or(Ok(()), |fault| Err(Halt::Fault(Box::new(fault.clone()))))
    }

    /// Stops if a dispatch has left the value of a racing load in one of `memories`.
    pub(in crate::machine) fn require_none_stored(&self, memories: &[&Memory]) -> OrHalt {
        let memories = memories.iter().filter(|_| !self.racing_loads.is_empty());
        let mut runs = memories.flat_map(|memory| memory.undefined_runs());
        runs.try_for_each(|(_, origin)| self.require_no_race(origin))
    }
}

/// One thread's state for buffers and images.
pub(in crate::machine) struct DeviceRaces {
    /// One for each of the machine's memories.
    histories: Vec<History>,
    /// For buffers and for images. The group that is running holds them.
    lent: [(Timeline, Box<Exchange>); 2],
    pub(super) clock: Clock,
}

impl DeviceRaces {
    pub(in crate::machine) fn new(machine: &Machine) -> Self {
        let invocations =
            machine.launch.group_count() as usize * machine.packing.invocations as usize;
        let most_cleared = invocations.saturating_mul(CLEARED_FOR_AN_INVOCATION);
        let supply = match machine.threads <= FEW_THREADS {
            true => Supply::Reused(Arc::clone(machine.spares), most_cleared),
            false => Supply::Sparse,
        };
        let sizes = machine.memories.iter().map(|memory| memory.size());
        Self {
            histories: sizes.map(|it| History::new(it, supply.clone())).collect(),
            lent: Default::default(),
            clock: Clock::default(),
        }
    }

    /// Whether one thread has written a cell that another has accessed.
    pub(in crate::machine) fn interfere(threads: &[&Self]) -> bool {
        let memories = threads.first().map_or(0, |first| first.histories.len());
        (0..memories).any(|memory| {
            sieve::interfere(threads.iter().map(|thread| &thread.histories[memory].sieve))
        })
    }
}

/// One group's state.
pub(in crate::machine) struct GroupRaces {
    /// One for each of the group's memories.
    histories: Vec<History>,
    /// These two have one for each [`Class`].
    pub(super) phases: [Phases; 3],
    pub(super) orders: [Order; 3],
    pub(super) started: u64,
    /// How many barriers have ordered its shared memory.
    pub(super) phase: u64,
}

impl GroupRaces {
    pub(in crate::machine) fn new(machine: &Machine) -> Self {
        let (shape, sizes) = (&machine.program.shape, &machine.layout.group_memories);
        Self {
            histories: sizes
                .iter()
                .map(|&(size, _)| History::new(size, Supply::Dense))
                .collect(),
            phases: Class::ALL.map(|class| Phases::new(class, shape, machine.packing)),
            orders: Class::ALL.map(|class| Order::new(class, shape, machine.focus.habits)),
            started: 0,
            phase: 0,
        }
    }

    pub(in crate::machine) fn start(&mut self, device: &mut DeviceRaces, group: u32) {
        (self.started, self.phase) = (device.clock.tick(), 0);
        self.phases.iter_mut().for_each(Phases::start);
        self.orders.iter_mut().for_each(|order| order.start(group));
        self.restart_shared_sieves();
        for history in &mut self.histories {
            history.ledger = Ledger::default();
        }
    }

    pub(super) fn restart_shared_sieves(&mut self) {
        self.phases[Class::Shared as usize].start_alone();
        for history in &mut self.histories {
            history.sieve.clear();
        }
    }

    pub(in crate::machine) fn begin_turn(
        &mut self,
        device: &mut DeviceRaces,
        group: u32,
    ) -> OrHalt {
        self.swap(device);
        let mut shared_with_others = self.phases[1..].iter_mut();
        shared_with_others.try_for_each(|phases| phases.resume(group))
    }

    pub(in crate::machine) fn end_turn(&mut self, device: &mut DeviceRaces) {
        self.swap(device);
    }

    fn swap(&mut self, device: &mut DeviceRaces) {
        for (class, (timeline, exchange)) in (1..).zip(&mut device.lent) {
            std::mem::swap(&mut self.phases[class].timeline, timeline);
            std::mem::swap(&mut self.orders[class].exchange, exchange);
        }
    }

    /// The history of a memory, and the rest of what an access to it needs.
    #[inline(always)]
    pub(super) fn split<'s>(
        &'s mut self,
        device: &'s mut DeviceRaces,
        home: Home,
    ) -> (&'s mut History, &'s mut [Phases; 3], &'s mut [Order; 3]) {
        let history = match home {
            Home::Device(index) => &mut device.histories[index],
            Home::Group(index) => &mut self.histories[index],
        };
        (history, &mut self.phases, &mut self.orders)
    }
}
