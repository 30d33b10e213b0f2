//! A batch: whole subgroups of one group, which run blocks together.

use std::ops::Range;

use pipeline::finding::FindingKind;

use super::dispatch::{Machine, Worker};
use super::fault::{Halt, OrHalt};
use super::group::GroupState;
use super::lanes::{CHUNK_LANES, Chunk, Lanes, Plane};
use super::registers::Registers;
use crate::ir::{Block, BlockId, Edge, Exit, Program, Register, Scalar, Site};
use crate::limits;

/// The iterations that a loop may spend on reads that change nothing, before it yields.
const PATIENCE: u32 = 16;

pub(super) struct Batch {
    /// The position in the group of lane 0.
    pub base: u32,
    pub registers: Registers,
    /// The lanes that wait at each barrier.
    pub parked: Vec<(BlockId, Lanes)>,
    all: Lanes,
    flow: Flow,
}

/// Where the lanes of a batch are.
#[derive(Default)]
struct Flow {
    /// The lanes that wait at each block, from the highest block down.
    waiting: Vec<(BlockId, Lanes)>,
    /// The block that the batch paused in, its lanes, and the next of its instructions.
    paused: Option<(BlockId, Lanes, usize)>,
    /// The lanes that have not ended.
    live: Lanes,
    /// The lanes whose last atomic or volatile read may have been a wait.
    spun: Lanes,
    spins: u32,
    /// No lane has done more steps than this.
    repeats: u64,
    next_check: u64,
    /// A lane's steps are those that all took together, and its own.
    common_steps: u64,
    own_steps: Plane,
}

/// A batch while it runs. The other modules add the instructions to it.
pub(super) struct Run<'r, 'a> {
    pub worker: &'r mut Worker<'a>,
    pub group: &'r mut GroupState,
    pub registers: &'r mut Registers,
    pub program: &'a Program,
    pub base: u32,
    pub active: Lanes,
    /// The chunks that hold the active lanes, and all ones in those lanes.
    pub chunks: Range<usize>,
    pub mask: Plane,
    /// Below this register, a result must leave the inactive lanes alone.
    pub keep_below: Register,
    pub site: Site,
    pub spun: Lanes,
    /// Some of those lanes spun on an atomic.
    pub polled: bool,
}

impl Batch {
    pub(super) fn new(machine: &Machine, base: u32) -> Self {
        let program = machine.program;
        let count = ((program.shape.group_invocations() - base) as usize).min(machine.batch_lanes);
        let mut registers = Registers::new(program.register_count, count);
        for &(register, constant) in &program.constants {
            registers.fill(register, constant);
        }
        for (lane, position) in (0..count).zip(base..) {
            registers.set_word(Register::POSITION, lane, position);
            for (register, id) in Register::LOCAL_ID
                .into_iter()
                .zip(program.shape.local_id(position))
            {
                registers.set_word(register, lane, id);
            }
        }
        Self {
            base,
            registers,
            parked: Vec::new(),
            all: Lanes::run(0, count),
            flow: Flow::default(),
        }
    }

    pub(super) fn start(&mut self, group_id: [u32; 3]) {
        for (register, id) in Register::GROUP_ID.into_iter().zip(group_id) {
            self.registers.plane_mut(register).fill(id);
        }
        self.parked.clear();
        let mut waiting = std::mem::take(&mut self.flow.waiting);
        waiting.clear();
        waiting.push((BlockId::ENTRY, self.all));
        self.flow = Flow {
            waiting,
            live: self.all,
            ..Flow::default()
        };
    }

    pub(super) fn can_run(&self) -> bool {
        !self.flow.waiting.is_empty() || self.flow.paused.is_some()
    }

    pub(super) fn finished(&self) -> Lanes {
        self.all & !self.flow.live
    }

    /// Sends the lanes that wait at barriers on.
    pub(super) fn release(&mut self, blocks: &[Block]) {
        for (block, lanes) in self.parked.drain(..) {
            self.flow
                .enqueue(blocks[block.index()].edges[0].target, lanes);
        }
    }

    /// Runs until every lane has ended, is at a barrier, or has yielded, or the batch pauses.
    pub(super) fn run(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        #[cfg(target_arch = "x86_64")]
        if super::code::has_avx2() {
            // SAFETY: the processor has every feature that the function is compiled for.
            return unsafe { self.run_with_avx2(worker, group) };
        }
        self.run_portably(worker, group)
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt")]
    fn run_with_avx2(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        self.run_blocks(worker, group)
    }

    #[inline(never)]
    fn run_portably(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        self.run_blocks(worker, group)
    }

    /// This is inlined, so that each caller gets it in its own vectors.
    #[inline(always)]
    fn run_blocks(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        let Self {
            base,
            registers,
            parked,
            flow,
            ..
        } = self;
        let (program, code) = (worker.machine.program, &worker.machine.code);
        let mut run = Run {
            worker,
            group,
            registers,
            program,
            base: *base,
            active: Lanes::NONE,
            chunks: 0..0,
            mask: Plane::default(),
            keep_below: Register::ZERO,
            site: Site(0),
            spun: flow.spun,
            polled: false,
        };
        let mut asleep = Lanes::NONE;
        let mut done = 0;
        if let Some((id, lanes, next)) = flow.paused.take() {
            // It was the lowest block, so it is taken first.
            flow.waiting.push((id, lanes));
            done = next;
        }
        while let Some((id, active)) = flow.dequeue(asleep) {
            let block = &program.blocks[id.index()];
            run.activate(active);
            run.keep_below = if active == flow.live {
                Register::ZERO
            } else {
                program.first_temporary
            };
            run.worker.work += block.instructions.len() as u64 + 1;
            let mut steps = code[id.index()][std::mem::take(&mut done)..].iter();
            while let Some((site, step)) = steps.next() {
                run.site = *site;
                match step(&mut run) {
                    Ok(()) => {}
                    Err(Halt::Pause) => {
                        flow.paused = Some((id, active, code[id.index()].len() - steps.len()));
                        flow.spun = run.spun;
                        return Ok(());
                    }
                    Err(halt) => return Err(halt),
                }
            }
            run.site = block.exit_site;
            let mut taken = active;
            match &block.exit {
                Exit::Jump => {}
                Exit::Repeat => asleep |= flow.repeat(&mut run)?,
                Exit::Branch(condition) => {
                    run.require(*condition, "a branch")?;
                    taken = run
                        .registers
                        .lanes_where(*condition, active, |value| value != 0);
                    flow.follow(run.registers, &block.edges[1], active & !taken);
                }
                Exit::Switch { selector, cases } => {
                    taken = flow.switch(&mut run, *selector, cases, &block.edges[1..])?
                }
                Exit::Barrier { .. } => {
                    parked.push((id, active));
                    continue;
                }
                Exit::Finish | Exit::Unreachable => {
                    if matches!(block.exit, Exit::Unreachable) {
                        run.report_unreachable()?;
                    }
                    flow.live &= !active;
                    continue;
                }
            }
            flow.follow(run.registers, &block.edges[0], taken);
        }
        flow.spun = run.spun;
        Ok(())
    }
}

impl Flow {
    #[inline(always)]
    fn enqueue(&mut self, block: BlockId, lanes: Lanes) {
        let mut place = self.waiting.len();
        while place > 0 && self.waiting[place - 1].0 <= block {
            place -= 1;
            if self.waiting[place].0 == block {
                return self.waiting[place].1 |= lanes;
            }
        }
        // The list is short, and this is quicker than the call that `insert` makes.
        self.waiting.push((block, lanes));
        for at in (place + 1..self.waiting.len()).rev() {
            self.waiting.swap(at - 1, at);
        }
    }

    /// Takes the lanes at the lowest block, but for those that are asleep.
    #[inline(always)]
    fn dequeue(&mut self, asleep: Lanes) -> Option<(BlockId, Lanes)> {
        if !asleep.any() {
            return self.waiting.pop();
        }
        let place = self
            .waiting
            .iter()
            .rposition(|&(_, lanes)| (lanes & !asleep).any())?;
        let (block, lanes) = self.waiting.remove(place);
        if (lanes & asleep).any() {
            self.waiting.insert(place, (block, lanes & asleep));
        }
        Some((block, lanes & !asleep))
    }

    #[inline(always)]
    fn follow(&mut self, registers: &mut Registers, edge: &Edge, lanes: Lanes) {
        if lanes.any() {
            if !edge.moves.is_empty() {
                registers.make_moves(&edge.moves, lanes, lanes != self.live);
            }
            self.enqueue(edge.target, lanes);
        }
    }

    /// Sends lanes to their cases, and returns those that have none.
    fn switch(
        &mut self,
        run: &mut Run,
        selector: Scalar,
        cases: &[u64],
        edges: &[Edge],
    ) -> OrHalt<Lanes> {
        selector
            .registers()
            .try_for_each(|register| run.require(register, "a switch"))?;
        let (mut rest, mut unmatched) = (run.active, Lanes::NONE);
        while let Some(lane) = rest.first() {
            let value = run.registers.bits(selector, lane);
            let same = run
                .registers
                .lanes_where(selector.low, rest, |low| low == value as u32);
            let same = run
                .registers
                .lanes_where(selector.high, same, |high| high == (value >> 32) as u32);
            match cases.iter().position(|&case| case == value) {
                Some(case) => self.follow(run.registers, &edges[case], same),
                None => unmatched |= same,
            }
            rest &= !same;
        }
        Ok(unmatched)
    }

    /// Counts a step, and returns the lanes that should let others run. Those are whole subgroups,
    /// so that yielding never changes which lanes of a subgroup run together.
    #[inline(always)]
    fn repeat(&mut self, run: &mut Run) -> OrHalt<Lanes> {
        if run.active == self.live {
            self.common_steps += 1;
        } else {
            for chunk in run.chunks.clone() {
                let (steps, taken) = (&mut self.own_steps[chunk], &run.mask[chunk]);
                *steps = Chunk::from_fn(|lane| steps.0[lane].wrapping_sub(taken.0[lane]));
            }
        }
        self.repeats += 1;
        if self.repeats > self.next_check.max(run.worker.machine.step_limit.into()) {
            self.next_check = self.repeats + 256;
            self.check_steps(run)?;
        }
        run.worker.poll()?;
        let spinning = run.spun & run.active;
        if !spinning.any() {
            return Ok(Lanes::NONE);
        }
        run.spun &= !spinning;
        self.spins += 1;
        if self.spins < PATIENCE {
            return Ok(Lanes::NONE);
        }
        self.spins = 0;
        if std::mem::take(&mut run.polled) {
            let extra = PATIENCE * (limits::STEPS_OF_A_WAIT - 1);
            self.repeats += u64::from(extra);
            spinning.each(|lane| {
                let steps = &mut self.own_steps[lane / CHUNK_LANES].0[lane % CHUNK_LANES];
                *steps = steps.saturating_add(extra);
            });
        }
        let size = run.program.shape.subgroup_size as usize;
        Ok(spinning
            .split(size)
            .filter_map(Lanes::first)
            .fold(Lanes::NONE, |all, lane| all | Lanes::around(lane, size)))
    }

    #[cold]
    fn check_steps(&self, run: &Run) -> OrHalt {
        let limit = run.worker.machine.step_limit;
        let steps = |lane: usize| {
            self.common_steps + u64::from(self.own_steps[lane / CHUNK_LANES].0[lane % CHUNK_LANES])
        };
        match run
            .active
            .iter()
            .find(|&lane| steps(lane) > limit.into())
        {
            None => Ok(()),
            Some(lane) => run.report(
                FindingKind::StepLimit,
                lane,
                "every invocation must end",
                || {
                    (
                        format!(
                            "this loop is still running when the invocation has used its {limit} steps"
                        ),
                        None,
                    )
                },
            ),
        }
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    fn activate(&mut self, lanes: Lanes) {
        if lanes != self.active {
            (self.active, self.chunks) = (lanes, lanes.chunks());
            for chunk in self.chunks.clone() {
                self.mask[chunk] = Chunk::expand(lanes.chunk(chunk));
            }
        }
    }

    /// Lets other batches run after an atomic, if the schedule says so.
    #[inline(always)]
    pub(super) fn pause_if_asked(&self) -> OrHalt {
        if self.group.pauses {
            Err(Halt::Pause)
        } else {
            Ok(())
        }
    }

    fn report_unreachable(&self) -> OrHalt {
        let rule = "behaviour is undefined if an invocation executes an instruction that is declared unreachable";
        self.report(
            FindingKind::UndefinedOperation,
            self.active.first().unwrap_or(0),
            rule,
            || {
                (
                    "control reaches a place that the module says it cannot".into(),
                    None,
                )
            },
        )
    }
}
