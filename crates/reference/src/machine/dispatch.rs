//! Runs the groups of a dispatch.
//!
//! The schedule that defines results is one group after another. A long dispatch is spread over
//! threads on the guess that its groups are independent, and the guess is checked afterwards.

use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, LazyLock};

use pipeline::device::{DeviceError, Options, Shortcuts};
use pipeline::finding::FindingKind;

use super::calls::Compiled;
use super::code::compile;
use super::fault::{Halt, OrHalt};
use super::group::{Group, Stop, Turn};
use super::guards::Aliases;
use super::guesses::Guesses;
use super::image::Decoded;
use super::indices::Indices;
use super::lanes::{BATCH_LANES, Plane};
use super::matrix::Matrices;
use super::memory::Memory;
use super::packing::Packing;
use super::placement::Layout;
use super::print::Printed;
use super::processor::Vectors;
use super::race::{DeviceRaces, Doubts, Focus, Spares, Suspicions, VectorCells};
use super::registers::Registers;
use super::schedule::Schedule;
use super::stage::Stage;
use super::stragglers::{Plan, Stragglers};
use super::trace::TraceLine;
use crate::ir::{Action, Launch, Program};
use crate::limits;

/// The instructions to run on one thread before others are worth starting.
const SERIAL_WORK: u64 = 100_000;
/// The instructions between two looks at the clock.
const POLL_WORK: u64 = 8192;
/// The invocations of the smallest dispatch for which to guess more than packing.
const WORTH_GUESSING: u32 = 128;
const MOST_THREADS: usize = 16;
/// The instructions that a job's first run goes on for, once the race detector wants another. If the
/// doubt is a race, the program may not end.
const DOUBTFUL_WORK: u64 = 100_000;
/// The invocations of the largest dispatch in which each may run by itself.
const MOST_RUN_ALONE: u32 = 1 << 16;
/// The bytes that the registers of a group may then take.
const MOST_BYTES_ALONE: usize = 1 << 31;

/// Asking takes several calls to the system.
static CORES: LazyLock<Option<NonZero<usize>>> =
    LazyLock::new(|| std::thread::available_parallelism().ok());

/// How to run a dispatch.
#[derive(Clone, Copy)]
pub(crate) struct Strategy<'a> {
    pub schedule: Schedule,
    /// The most invocations that run each instruction together.
    pub lockstep: Lockstep,
    pub parallel: bool,
    pub guesses: Guesses,
    /// What earlier runs have left for the race detector to look at. `None` turns it off.
    pub suspicions: Option<&'a Suspicions>,
    pub spares: &'a Arc<Spares>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lockstep {
    Batch,
    Subgroup,
    /// One invocation, unless the program needs its subgroups or that would take long.
    Least,
}

impl Lockstep {
    fn lanes(self, program: &Program, launch: &Launch) -> u32 {
        let shape = program.shape;
        let registers = program.register_count() * shape.group_invocations() as usize;
        let is_small = launch.group_count() * shape.group_invocations() <= MOST_RUN_ALONE
            && registers * Registers::BYTES_OF_EACH <= MOST_BYTES_ALONE;
        match self {
            Self::Batch => BATCH_LANES as u32,
            Self::Least if is_small && !program.actions().any(Action::crosses_lanes) => 1,
            Self::Least | Self::Subgroup => shape.subgroup_size,
        }
    }
}

/// What a dispatch noted beside its results.
#[derive(Default)]
pub(crate) struct Records {
    pub trace_lines: Vec<TraceLine>,
    /// For each instruction of the module that starts a run that was executed, where the run ends.
    pub executed: Vec<u32>,
    /// A group waited for another one's write.
    pub groups_wait: bool,
    pub doubts: Doubts,
    pub printed: Printed,
}

impl Records {
    pub(super) fn mark(&mut self, start: usize, end: u32) {
        if self.executed.len() <= start {
            self.executed.resize(start + 1, 0);
        }
        self.executed[start] = self.executed[start].max(end);
    }

    /// Adds those of another thread.
    fn include(&mut self, other: Self) {
        for (start, end) in other.executed.into_iter().enumerate() {
            self.mark(start, end);
        }
        self.doubts.include(other.doubts);
    }
}

/// What all the threads of a dispatch share.
pub(super) struct Machine<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    /// `None` for a compute shader.
    pub stage: Option<&'a dyn Stage>,
    pub options: &'a Options,
    pub layout: &'a Layout,
    /// The steps of each block.
    pub code: Vec<Compiled<'a>>,
    /// The job's resources, then the program's global variables.
    pub memories: Vec<&'a Memory>,
    pub focus: Focus<'a>,
    pub spares: &'a Arc<Spares>,
    is_first_run: bool,
    pub schedule: Schedule,
    pub packing: Packing,
    pub stragglers: Option<Plan>,
    pub vector_cells: VectorCells,
    /// Without shortcuts, each instruction works a lane at a time.
    pub takes_shortcuts: bool,
    pub vectors: Vectors,
    pub step_limit: u32,
    /// The most threads that may run its groups.
    pub threads: usize,
    /// One for each object.
    pub decoded: Vec<Decoded>,
    /// Set by a thread whose work has to be thrown away.
    abandoned: AtomicBool,
    pub has_guessed_wrong: AtomicBool,
}

impl Machine<'_> {
    pub(super) fn allows(&self, kind: FindingKind) -> bool {
        self.options.allows(kind, None)
    }

    fn pack_count(&self) -> u32 {
        self.launch.group_count().div_ceil(self.packing.groups)
    }
}

/// The state of one thread.
pub(super) struct Worker<'a> {
    pub machine: &'a Machine<'a>,
    pub races: DeviceRaces,
    pub aliases: Aliases,
    /// The address that each lane of the current instruction accesses.
    pub addresses: Plane,
    /// Room for the words or the cells at those addresses.
    pub indices: Indices,
    pub stragglers: Stragglers,
    pub matrices: Matrices,
    pub records: Records,
    pub work: u64,
    next_poll: u64,
    /// The work that it had done when it last had no doubt.
    work_in_trust: u64,
}

pub(crate) fn run_dispatch(
    (program, launch, stage): (&Program, &Launch, Option<&dyn Stage>),
    resources: &[Memory],
    options: &Options,
    mut strategy: Strategy,
    records: &mut Records,
) -> OrHalt {
    // These need each lane to keep its place in a group of its own.
    let prints = (program.actions()).any(|it| matches!(it, Action::Print { .. }));
    if prints || launch.uneven_size.is_some() {
        strategy.guesses = Guesses::None;
        strategy.parallel &= !prints;
    }
    let may_race = |name: &str| {
        strategy.suspicions.is_none() || options.allows(FindingKind::DataRace, Some(name))
    };
    let mut layout = Layout::new(launch, resources.len(), may_race);
    let packing = match strategy.guesses >= Guesses::Packing {
        true => Packing::tight(program, launch, &layout),
        false => Packing::apart(program, strategy.lockstep.lanes(program, launch)),
    };
    layout.arrange(launch, packing);
    let (mut stragglers, mut vector_cells) = Default::default();
    if strategy.guesses == Guesses::All
        && launch.group_count() * packing.invocations >= WORTH_GUESSING
    {
        stragglers = Plan::new(program, &layout).filter(|_| stage.is_none());
        vector_cells = VectorCells::new(program, launch, &mut layout);
    }
    let takes_shortcuts = options.shortcuts != Shortcuts::None;
    let none = Suspicions::default();
    let suspicions = strategy.suspicions.unwrap_or(&none);
    let mut machine = Machine {
        program,
        launch,
        stage,
        options,
        layout: &layout,
        code: Vec::new(),
        memories: resources.iter().chain(&layout.globals).collect(),
        focus: Focus::new(program, launch, &layout, suspicions),
        spares: strategy.spares,
        is_first_run: suspicions.is_empty(),
        schedule: strategy.schedule,
        packing,
        stragglers,
        vector_cells,
        takes_shortcuts,
        vectors: Vectors::under(takes_shortcuts),
        step_limit: options.step_limit.map_or(limits::STEPS, NonZero::get),
        threads: 1,
        decoded: launch.objects.iter().map(|_| Decoded::default()).collect(),
        abandoned: AtomicBool::new(false),
        has_guessed_wrong: AtomicBool::new(false),
    };
    machine.code = compile(&machine);
    if strategy.parallel
        && strategy.schedule == Schedule::Forward
        && machine.pack_count() > 1
        && !(layout.hides_conflicts || layout.has_device_atomics)
        && !machine.focus.spans_groups()
        && options.trace.is_none()
    {
        let threads = options.threads.or_else(|| *CORES);
        machine.threads = threads.map_or(1, NonZero::get).min(MOST_THREADS);
    }
    let mut worker = Worker::new(&machine);
    worker.records.printed = std::mem::take(&mut records.printed);
    let ending = worker.run_all();
    *records = worker.records;
    match ending {
        Ok(()) => records.doubts.require_none_stored(&machine.memories),
        Err(Halt::Error(error)) if !matches!(*error, DeviceError::Unresolved(_)) => {
            Err(Halt::Error(error))
        }
        Err(Halt::Interference) if !machine.has_guessed_wrong.load(Relaxed) => {
            Err(Halt::Interference)
        }
        // Another invocation may have a finding that comes first.
        Err(halt) => machine.require_no_guess().and(Err(halt)),
    }
}

impl<'a> Worker<'a> {
    fn new(machine: &'a Machine<'a>) -> Self {
        Self {
            machine,
            races: DeviceRaces::new(machine),
            aliases: Aliases::default(),
            addresses: Default::default(),
            indices: Indices::default(),
            stragglers: Stragglers::default(),
            matrices: Matrices::default(),
            records: Records::default(),
            work: 0,
            next_poll: 0,
            work_in_trust: 0,
        }
    }

    #[inline(always)]
    pub(super) fn poll(&mut self) -> OrHalt {
        if self.work < self.next_poll {
            Ok(())
        } else {
            self.poll_now()
        }
    }

    #[cold]
    fn poll_now(&mut self) -> OrHalt {
        self.next_poll = self.work + POLL_WORK;
        self.machine.options.stop.check()?;
        if self.records.doubts.fresh.is_empty() || !self.machine.is_first_run {
            self.work_in_trust = self.work;
        }
        if self.work > self.work_in_trust + DOUBTFUL_WORK {
            Err(Halt::Doubt)
        } else if self.machine.abandoned.load(Relaxed) {
            Err(Halt::Interference)
        } else {
            Ok(())
        }
    }

    fn run_all(&mut self) -> OrHalt {
        let mut pending = 0..self.machine.pack_count();
        self.run_groups(&mut pending, |worker| {
            worker.machine.threads > 1 && worker.work > SERIAL_WORK
        })?;
        match self.machine.threads.min(pending.len()) {
            0 | 1 => {
                (self.run_groups(&mut pending, |_| false)).and_then(|()| self.run_stragglers(1))
            }
            threads => self.run_side_by_side(pending.start, threads),
        }
    }

    fn run_side_by_side(&mut self, first: u32, threads: usize) -> OrHalt {
        let machine = self.machine;
        let count = machine.pack_count();
        let share = ((count - first) / (16 * threads as u32)).max(1);
        let next = AtomicU32::new(first);
        let work = |worker: &mut Worker| {
            let mut group = Group::new(machine);
            let starts = std::iter::repeat_with(|| next.fetch_add(share, Relaxed))
                .take_while(|&start| start < count);
            let mut indices = starts.flat_map(|start| start..count.min(start + share));
            let finished = indices.all(|index| {
                group.start(worker, index);
                matches!(group.run(worker, Turn::usual(machine)), Ok(Stop::Finished))
                    && worker.run_stragglers(BATCH_LANES).is_ok()
            }) && worker.run_stragglers(1).is_ok();
            machine.abandoned.fetch_or(!finished, Relaxed);
        };
        let mut helpers: Vec<_> = (1..threads).map(|_| Worker::new(machine)).collect();
        std::thread::scope(|scope| {
            for helper in &mut helpers {
                // If a thread cannot be had, the others take its share.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || work(helper));
            }
            work(self);
        });
        for helper in &mut helpers {
            self.records.include(std::mem::take(&mut helper.records));
        }
        // What the threads found out may be worth another try side by side.
        if machine.is_first_run && !self.records.doubts.fresh.is_empty() {
            return Err(Halt::Doubt);
        }
        self.poll_now()?;
        let races = helpers.iter().chain([&*self]).map(|worker| &worker.races);
        if DeviceRaces::interfere(&Vec::from_iter(races)) {
            return Err(Halt::Interference);
        }
        Ok(())
    }
}

/// A run that has outgrown what the race detector can keep.
pub(super) fn detector_limit(what: &str) -> Halt {
    DeviceError::Unresolved(format!(
        "the dispatch is past a limit of the race detector: {what}"
    ))
    .into()
}
