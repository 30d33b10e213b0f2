//! A batch: up to 128 invocations that run blocks together. It has whole subgroups, of one group or
//! of several small ones.

use pipeline::finding::FindingKind;

use super::calls::{Compiled, run_steps};
use super::dispatch::{Machine, Worker};
use super::fault::{Halt, OrHalt};
use super::flow::{Progress, Queue};
use super::group::GroupState;
use super::lanes::{Chunk, Chunks, Lanes, Plane};
use super::registers::Registers;
use crate::ir::{
    Block, BlockId, Constant, Edge, Exit, Input, Launch, Program, Register, Scalar, Site,
};

/// Up to this many, a switch tries each of its cases. Beyond, it tries each value that a lane has.
const FEW_CASES: usize = 8;
/// Every register is below this one.
const ALL_REGISTERS: Register = Register(u32::MAX);

pub(super) struct Batch {
    /// The lanes of its pack that come before it.
    pub base: u32,
    pub registers: Registers,
    /// The lanes that wait at each barrier.
    pub parked: Vec<(BlockId, Lanes)>,
    /// Its lanes, whether or not each has an invocation.
    width: usize,
    /// Those that have one.
    pub all: Lanes,
    queue: Queue,
    /// The next instruction of the lowest block, if the batch paused in it.
    resume_at: Option<(BlockId, Lanes, usize)>,
    progress: Progress,
}

/// A batch while it runs. The other modules add the instructions to it.
pub(super) struct Run<'r, 'a> {
    pub worker: &'r mut Worker<'a>,
    pub group: &'r mut GroupState,
    pub registers: &'r mut Registers,
    pub progress: &'r mut Progress,
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub base: u32,
    /// The lanes that have an invocation.
    pub all: Lanes,
    pub active: Lanes,
    /// The chunks that hold the active lanes, and all ones in those lanes.
    pub chunks: Chunks,
    pub mask: Plane,
    /// So many chunks are active that it is quickest to compute them all.
    pub is_wide: bool,
    /// The active lane, if there is only one.
    pub lone: Option<usize>,
    /// Below this register, a result must leave the inactive lanes alone.
    pub keep_below: Register,
    pub site: Site,
    /// Some of the lanes that have spun did so on an atomic.
    pub polled: bool,
}

impl Batch {
    pub(super) fn new(machine: &Machine, base: u32) -> Self {
        let (program, packing) = (machine.program, machine.packing);
        let width = (packing.lanes() - base).min(packing.batch_lanes) as usize;
        let mut registers =
            Registers::new(program.register_count(), width, machine.takes_shortcuts);
        for (register, constant) in (0..).map(Register).zip(&program.constants) {
            if let Some(constant) = *constant {
                let origin = constant.origin.in_dispatch(machine.launch.number);
                registers.fill(register, Constant { origin, ..constant });
            }
        }
        let positions = (base..base + width as u32).map(|lane| lane % packing.stride);
        for &(register, input) in &program.inputs {
            match input {
                Input::Position => registers.set_runs(register, 1, positions.clone()),
                Input::LocalId(axis) => {
                    let ids = positions.clone().map(|it| program.shape.local_id(it)[axis]);
                    registers.set_runs(register, 1, ids);
                }
                Input::GroupCount(axis) => registers.splat(register, machine.launch.groups[axis]),
                Input::GroupId(_) | Input::Vertex(_) | Input::Fragment(_) => {}
            }
        }
        Self {
            base,
            registers,
            parked: Vec::new(),
            width,
            all: Lanes::NONE,
            queue: Queue::default(),
            resume_at: None,
            progress: Progress::default(),
        }
    }

    /// `ids` are those of the groups of its pack.
    pub(super) fn start(&mut self, machine: &Machine, ids: &[[u32; 3]]) {
        let packing = machine.packing;
        for &(register, input) in &machine.program.inputs {
            if let Input::GroupId(axis) = input {
                let values = ids.iter().map(|id| id[axis]);
                (self.registers).set_runs(register, packing.stride as usize, values);
            }
        }
        self.all = match packing.is_packed() {
            true => (0..ids.len() as u32).fold(Lanes::NONE, |all, it| all | packing.lanes_of(it)),
            false => Lanes::run(0, self.width),
        };
        self.parked.clear();
        self.queue.clear();
        self.queue.add(BlockId::ENTRY, self.all);
        self.resume_at = None;
        self.progress = Progress::new(self.all, machine.step_limit);
    }

    /// Takes the other lanes out of a batch that has just started.
    pub(super) fn keep_only(&mut self, invocations: Lanes, helpers: Lanes) {
        self.all &= invocations;
        (self.progress.live, self.progress.helpers) = (self.all, helpers);
        self.queue.clear();
        if self.all.any() {
            self.queue.add(BlockId::ENTRY, self.all);
        }
    }

    /// The positions in its group of the invocations that are not helpers.
    pub(super) fn kept(&self) -> u128 {
        (self.all & !self.progress.helpers).0 << self.base
    }

    pub(super) fn start_stragglers(&mut self, worker: &mut Worker) {
        let machine = worker.machine;
        let Some(plan) = &machine.stragglers else {
            return;
        };
        let places = worker
            .stragglers
            .restore(plan, &mut self.registers, self.width);
        self.all = Lanes::run(0, places.len());
        self.progress = Progress::new(self.all, machine.step_limit);
        for (lane, (block, steps)) in places.into_iter().enumerate() {
            self.queue.add(block, Lanes::only(lane));
            self.progress.resume(lane, steps);
        }
    }

    pub(super) fn can_run(&self) -> bool {
        self.queue.lowest().is_some() || self.resume_at.is_some()
    }

    pub(super) fn finished(&self) -> Lanes {
        self.all & !self.progress.live
    }

    /// The barriers at which any of `members` wait, and those lanes.
    pub(super) fn parked_among(&self, members: Lanes) -> impl Iterator<Item = (BlockId, Lanes)> {
        let parked = self
            .parked
            .iter()
            .map(move |&(block, lanes)| (block, lanes & members));
        parked.filter(|(_, lanes)| lanes.any())
    }

    /// Sends the lanes that wait at barriers on.
    pub(super) fn release(&mut self, blocks: &[Block]) {
        for (block, lanes) in self.parked.drain(..) {
            self.queue.add(blocks[block.index()].edges[0].target, lanes);
        }
    }

    /// Runs until every lane has ended, is at a barrier, or has yielded, or the batch pauses.
    pub(super) fn run(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        worker.machine.vectors.call(
            #[inline(always)]
            || self.run_blocks(worker, group),
        )
    }

    #[inline(always)]
    fn run_blocks(&mut self, worker: &mut Worker, group: &mut GroupState) -> OrHalt {
        let (queue, parked, machine) = (&mut self.queue, &mut self.parked, worker.machine);
        let (blocks, code) = (&machine.program.blocks[..], &machine.code[..]);
        let mut run = Run {
            worker,
            group,
            registers: &mut self.registers,
            progress: &mut self.progress,
            program: machine.program,
            launch: machine.launch,
            base: self.base,
            all: self.all,
            active: Lanes::NONE,
            chunks: Chunks::default(),
            is_wide: false,
            lone: None,
            mask: Plane::default(),
            keep_below: Register::ZERO,
            site: Site(0),
            polled: false,
        };
        let mut asleep = Lanes::NONE;
        let mut resumed = self.resume_at.take();
        while let Some((mut id, active, mut done)) =
            (resumed.take()).or_else(|| queue.take(asleep).map(|(id, lanes)| (id, lanes, 0)))
        {
            let others = queue.lowest();
            run.activate(active);
            run.keep_below = match others {
                _ if !parked.is_empty() => blocks[0].needs_below.unwrap_or(ALL_REGISTERS),
                Some(block) => blocks[block.index()].needs_below.unwrap_or(ALL_REGISTERS),
                None => Register::ZERO,
            };
            // The same lanes go on from block to block, until they part or catch up with others.
            loop {
                let (block, Compiled { steps, first_set }) =
                    (&blocks[id.index()], &code[id.index()]);
                run.worker.work += steps.len() as u64 + 1;
                let mut rest = steps[std::mem::take(&mut done)..].iter();
                match run_steps(&mut run, &mut rest, *first_set) {
                    Ok(()) => {}
                    Err(Halt::Pause) => {
                        self.resume_at = Some((id, active, steps.len() - rest.len()));
                        return Ok(());
                    }
                    Err(halt) => return Err(halt),
                }
                run.site = block.exit_site;
                // A table of all the exits would be one more indirect jump.
                let edge = match block.exit {
                    Exit::Jump => block.edges.first(),
                    Exit::Repeat => {
                        asleep |= run.repeat()?;
                        block.edges.first()
                    }
                    Exit::Branch(condition) => run.branch(condition, block, queue)?,
                    _ => match std::hint::black_box(&block.exit) {
                        Exit::Switch { selector, cases } => {
                            run.switch(*selector, cases, &block.edges, queue)?
                        }
                        Exit::Barrier { .. } => break parked.push((id, active)),
                        exit => break run.end(exit)?,
                    },
                };
                let Some(edge) = edge else { break };
                run.make_moves(edge);
                if let Some(plan) = &machine.stragglers
                    && plan.ends_outer_loop[id.index()]
                    && run.save_if_straggling(plan, edge.target)
                {
                    break;
                }
                id = edge.target;
                if others.is_some_and(|others| others <= id) || (asleep & active).any() {
                    break queue.add(id, active);
                }
            }
        }
        Ok(())
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    fn activate(&mut self, lanes: Lanes) {
        if lanes != self.active {
            (self.active, self.chunks) = (lanes, lanes.chunks());
            self.is_wide = self.chunks.len() > 1;
            self.lone = lanes.first().filter(|_| lanes.0.is_power_of_two());
            for chunk in self.chunks.clone() {
                self.mask[chunk] = Chunk::expand(lanes.chunk(chunk));
            }
        }
    }

    #[inline(always)]
    fn make_moves(&mut self, edge: &Edge) {
        for &(to, from) in &edge.moves {
            self.copy(to, from);
        }
    }

    /// Sends some of the lanes of a block along an edge. The others may take another.
    #[inline(always)]
    fn part(&mut self, lanes: Lanes, edge: &Edge, queue: &mut Queue) {
        if !edge.moves.is_empty() {
            self.activate(lanes);
            self.keep_below = ALL_REGISTERS;
            self.make_moves(edge);
        }
        queue.add(edge.target, lanes);
    }

    /// Returns the edge that all the lanes take, or else sends each on its own way.
    #[inline(always)]
    fn branch<'e>(
        &mut self,
        condition: Register,
        block: &'e Block,
        queue: &mut Queue,
    ) -> OrHalt<Option<&'e Edge>> {
        self.require(condition, Exit::BRANCH)?;
        let (active, edges) = (self.active, &block.edges[..2]);
        if let Some(lane) = self.lone {
            return Ok(Some(
                &edges[usize::from(self.registers.word(condition, lane) == 0)],
            ));
        }
        let taken = (self.registers).lanes_where(condition, active, |value| value != 0);
        if taken == active || !taken.any() {
            return Ok(Some(&edges[usize::from(taken != active)]));
        }
        for (lanes, edge) in [taken, active & !taken].into_iter().zip(edges) {
            self.part(lanes, edge, queue);
        }
        Ok(None)
    }

    /// The same for a switch.
    #[inline(always)]
    fn switch<'e>(
        &mut self,
        selector: Scalar,
        cases: &[u64],
        edges: &'e [Edge],
        queue: &mut Queue,
    ) -> OrHalt<Option<&'e Edge>> {
        for register in selector.registers() {
            self.require(register, "a switch")?;
        }
        let edge_for = |value| {
            cases
                .iter()
                .position(|&it| it == value)
                .map_or(0, |case| case + 1)
        };
        if let Some(lane) = self.lone {
            return Ok(Some(&edges[edge_for(self.registers.bits(selector, lane))]));
        }
        let (active, mut rest) = (self.active, self.active);
        let mut unmatched = Lanes::NONE;
        let mut listed = cases.iter();
        while let Some(lane) = rest.first() {
            let registers = &self.registers;
            let value = if rest == active || cases.len() > FEW_CASES {
                registers.bits(selector, lane)
            } else if let Some(&case) = listed.next() {
                case
            } else {
                unmatched |= rest;
                break;
            };
            let same = registers.lanes_where(selector.low, rest, |low| low == value as u32);
            let same =
                registers.lanes_where(selector.high, same, |high| high == (value >> 32) as u32);
            match edge_for(value) {
                edge if same == active => return Ok(Some(&edges[edge])),
                edge @ 1.. if same.any() => self.part(same, &edges[edge], queue),
                _ => unmatched |= same,
            }
            rest &= !same;
        }
        if unmatched == active {
            return Ok(Some(&edges[0]));
        } else if unmatched.any() {
            self.part(unmatched, &edges[0], queue);
        }
        Ok(None)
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

    fn end(&mut self, exit: &Exit) -> OrHalt {
        self.progress.live &= !self.active;
        if !matches!(exit, Exit::Unreachable) {
            return Ok(());
        }
        let rule = "behaviour is undefined if an invocation executes an instruction that is declared unreachable";
        let lane = self.active.first().unwrap_or(0);
        self.report(FindingKind::UndefinedOperation, lane, rule, || {
            let message = "control reaches a place that the module says it cannot";
            (message.into(), None)
        })
    }
}
