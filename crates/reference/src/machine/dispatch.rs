//! Runs the groups of a dispatch.
//!
//! The schedule that defines results is one group after another. A long dispatch is spread over
//! threads on the guess that its groups are independent, and the guess is checked afterwards.

use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use pipeline::device::{DeviceError, Options};
use pipeline::finding::FindingKind;

use super::code::{Step, compile};
use super::fault::{Halt, Outcome};
use super::group::{Group, Progress, Turn};
use super::lanes::{BATCH_LANES, Plane};
use super::memory::Memory;
use super::placement::Layout;
use super::race::{History, Timeline, Watch, histories_interfere};
use super::schedule::Schedule;
use super::trace::Observation;
use crate::ir::{Program, Site};
use crate::limits;

/// The instructions to run on one thread before others are worth starting.
const SERIAL_WORK: u64 = 100_000;
/// The instructions between two looks at the clock.
const POLL_WORK: u64 = 8192;
const MOST_THREADS: usize = 16;

/// How to run a dispatch.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub schedule: Schedule,
    pub parallel: bool,
    pub watch: Option<Watch>,
}

/// What a dispatch noted beside its results.
#[derive(Default)]
pub(crate) struct Records {
    pub observations: Vec<Observation>,
    /// For each instruction of the module that starts a run that was executed, where the run ends.
    pub executed: Vec<u32>,
    /// A group waited for another one's write.
    pub groups_wait: bool,
}

impl Records {
    pub(super) fn mark(&mut self, start: usize, end: u32) {
        if self.executed.len() <= start {
            self.executed.resize(start + 1, 0);
        }
        self.executed[start] = self.executed[start].max(end);
    }
}

/// What all the threads of a dispatch share.
pub(super) struct Machine<'a> {
    pub program: &'a Program,
    pub options: &'a Options,
    pub layout: &'a Layout,
    /// The steps of each block.
    pub code: Vec<Vec<(Site, Step<'a>)>>,
    /// The job's resources, then the program's global variables.
    pub memories: Vec<&'a Memory>,
    pub watch: Option<Watch>,
    pub schedule: Schedule,
    /// The most invocations in a batch. A schedule that orders subgroups gives each its own.
    pub batch_lanes: usize,
    pub step_limit: u32,
    /// Set by a thread whose work has to be thrown away.
    abandoned: AtomicBool,
}

impl Machine<'_> {
    pub(super) fn allows(&self, kind: FindingKind) -> bool {
        self.options.allows(kind, None)
    }
}

/// The state of one thread.
pub(super) struct Worker<'a> {
    pub machine: &'a Machine<'a>,
    /// One for each of the machine's memories.
    pub histories: Vec<History>,
    /// For buffers and for images. The group that is running holds them.
    pub timelines: [Timeline; 2],
    /// The address that each lane of the current instruction accesses.
    pub addresses: Plane,
    /// The instruction that last made the watched access.
    pub watched_site: Option<Site>,
    pub records: Records,
    pub work: u64,
    next_poll: u64,
}

pub(crate) fn run_dispatch(
    program: &Program,
    resources: &[Memory],
    options: &Options,
    plan: Plan,
    records: &mut Records,
) -> Outcome {
    let detect_races = !options.allows(FindingKind::DataRace, None);
    let layout = Layout::new(program, resources.len(), detect_races);
    let memories = resources.iter().chain(&layout.globals).collect();
    let machine = Machine {
        program,
        options,
        layout: &layout,
        code: compile(program),
        memories,
        watch: plan.watch,
        schedule: plan.schedule,
        batch_lanes: match plan.schedule {
            Schedule::Forward => BATCH_LANES,
            Schedule::Backward | Schedule::Interleaved => program.shape.subgroup_size as usize,
        },
        step_limit: options.step_limit.map_or(limits::STEPS, NonZero::get),
        abandoned: AtomicBool::new(false),
    };
    let may_spread = plan.parallel
        && plan.schedule == Schedule::Forward
        && detect_races
        && !layout.has_device_atomics
        && options.trace.is_none();
    let mut worker = Worker::new(&machine);
    let outcome = worker.run_all(may_spread);
    *records = worker.records;
    outcome
}

impl<'a> Worker<'a> {
    fn new(machine: &'a Machine<'a>) -> Self {
        Self {
            machine,
            histories: machine
                .memories
                .iter()
                .map(|memory| History::new(memory.size()))
                .collect(),
            timelines: Default::default(),
            addresses: Default::default(),
            watched_site: None,
            records: Records::default(),
            work: 0,
            next_poll: 0,
        }
    }

    #[inline(always)]
    pub(super) fn poll(&mut self) -> Outcome {
        if self.work < self.next_poll {
            Ok(())
        } else {
            self.poll_now()
        }
    }

    #[cold]
    fn poll_now(&mut self) -> Outcome {
        self.next_poll = self.work + POLL_WORK;
        self.machine.options.stop.check()?;
        if self.machine.abandoned.load(Relaxed) {
            Err(Halt::Interference)
        } else {
            Ok(())
        }
    }

    fn run_all(&mut self, may_spread: bool) -> Outcome {
        let mut pending = 0..self.machine.program.shape.group_count();
        self.run_groups(&mut pending, |worker| {
            may_spread && worker.work > SERIAL_WORK
        })?;
        if pending.is_empty() {
            return Ok(());
        }
        let asked = self.machine.options.threads;
        let threads = asked.or_else(|| std::thread::available_parallelism().ok());
        match threads
            .map_or(1, NonZero::get)
            .min(MOST_THREADS)
            .min(pending.len())
        {
            1 => self.run_groups(&mut pending, |_| false),
            threads => self.run_side_by_side(pending.start, threads),
        }
    }

    fn run_side_by_side(&mut self, first: u32, threads: usize) -> Outcome {
        let machine = self.machine;
        let count = machine.program.shape.group_count();
        let share = ((count - first) / (16 * threads as u32)).max(1);
        let next = AtomicU32::new(first);
        let work = |worker: &mut Worker| {
            let mut group = Group::new(machine);
            let starts = std::iter::repeat_with(|| next.fetch_add(share, Relaxed))
                .take_while(|&start| start < count);
            let mut indices = starts.flat_map(|start| start..count.min(start + share));
            let finished = indices.all(|index| {
                group.start(machine, index);
                matches!(
                    group.run(worker, Turn::usual(machine)),
                    Ok(Progress::Finished)
                )
            });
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
        self.poll_now()?;
        for memory in 0..self.histories.len() {
            let histories = helpers
                .iter()
                .chain([&*self])
                .map(|worker| &worker.histories[memory]);
            if histories_interfere(histories) {
                return Err(Halt::Interference);
            }
        }
        for (start, &end) in helpers
            .iter()
            .flat_map(|helper| helper.records.executed.iter().enumerate())
        {
            self.records.mark(start, end);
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
