//! Runs the batches of one group from barrier to barrier.

use pipeline::finding::FindingKind;

use super::batch::Batch;
use super::copies::InFlight;
use super::dispatch::{Machine, Worker};
use super::fault::{Fault, Halt, OrHalt, Point, Relation};
use super::guards::Guards;
use super::lanes::{CHUNK_LANES, Lanes};
use super::memory::Memory;
use super::placement::Home;
use super::polls::Polls;
use super::race::GroupRaces;
use super::schedule::Schedule;
use crate::ir::{Block, BlockId, Exit, Register, Storage};

pub(super) struct Group {
    batches: Vec<Batch>,
    state: GroupState,
}

/// What the batches of a group share.
pub(super) struct GroupState {
    pub index: u32,
    pub memories: Vec<Memory>,
    pub races: GroupRaces,
    pub guards: Guards,
    pub polls: Polls,
    pub copies: Vec<InFlight>,
    /// A batch pauses after each atomic.
    pub pauses: bool,
}

pub(super) enum Progress {
    Finished,
    /// Its turn has ended.
    Waiting,
}

/// How long a group runs before others get to.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    /// How often it may yield in a loop that seems to wait.
    pub yields: u64,
    /// How many atomics each of its batches may do, if they are counted.
    pub atomics: Option<u64>,
}

impl Turn {
    /// It uses up a small share of an invocation's steps.
    pub(super) fn usual(machine: &Machine) -> Self {
        Self {
            yields: u64::from(machine.step_limit >> 14).clamp(2, 64),
            atomics: None,
        }
    }
}

impl Group {
    pub(super) fn new(machine: &Machine) -> Self {
        let (shape, sizes) = (&machine.program.shape, &machine.layout.group_sizes);
        let bases = (0..shape.group_invocations()).step_by(machine.batch_lanes);
        let state = GroupState {
            index: 0,
            memories: sizes.iter().map(|&size| Memory::zeroed(size)).collect(),
            races: GroupRaces::new(machine),
            guards: Guards::default(),
            polls: Polls::default(),
            copies: Vec::new(),
            pauses: false,
        };
        let mut batches: Vec<_> = bases.map(|base| Batch::new(machine, base)).collect();
        if machine.schedule == Schedule::Backward {
            batches.reverse();
        }
        Self { batches, state }
    }

    pub(super) fn index(&self) -> u32 {
        self.state.index
    }

    /// About how much memory a group takes.
    pub(super) fn bytes(machine: &Machine) -> usize {
        let batches =
            (machine.program.shape.group_invocations() as usize).div_ceil(machine.batch_lanes);
        let lanes = (machine.program.shape.group_invocations() as usize).max(batches * CHUNK_LANES);
        let registers = machine.program.register_count * lanes;
        4 * (registers + machine.layout.group_sizes.iter().sum::<usize>())
    }

    pub(super) fn start(&mut self, worker: &mut Worker, index: u32) {
        let (machine, state) = (worker.machine, &mut self.state);
        state.index = index;
        state.polls.clear();
        state.copies.clear();
        for (object, placement) in machine
            .program
            .objects
            .iter()
            .zip(&machine.layout.placements)
        {
            if let (Storage::Shared(initial), Home::Group(memory)) =
                (&object.storage, placement.home)
            {
                state.memories[memory].initialize(0..object.size.div_ceil(4) as usize, initial);
            }
        }
        state.races.start(&mut worker.races, index);
        state.guards.clear();
        let id = machine.program.shape.group_id(index);
        self.batches.iter_mut().for_each(|batch| batch.start(id));
    }

    /// Runs until the group ends, or its turn does.
    pub(super) fn run(&mut self, worker: &mut Worker, turn: Turn) -> OrHalt<Progress> {
        let memories = &worker.machine.memories;
        worker.records.groups_wait |= self.state.polls.begin_turn(memories);
        self.state
            .races
            .begin_turn(&mut worker.races, self.state.index)?;
        let progress = self.run_batches(worker, turn);
        self.state.races.end_turn(&mut worker.races);
        self.state.polls.end_turn(memories);
        progress
    }

    fn run_batches(&mut self, worker: &mut Worker, turn: Turn) -> OrHalt<Progress> {
        let (mut yields, most) = (0, turn.atomics.unwrap_or(turn.yields));
        self.state.pauses = turn.atomics.is_some();
        while yields < most {
            self.state.polls.listening = self.state.pauses || yields + 2 >= most;
            for batch in &mut self.batches {
                batch.run(worker, &mut self.state)?;
            }
            worker.poll()?;
            if self.batches.iter().any(Batch::can_run) {
                yields += 1;
            } else if !self.pass_barrier(worker)? {
                return Ok(Progress::Finished);
            }
        }
        Ok(Progress::Waiting)
    }

    /// Lets the lanes that wait at a barrier go on. Returns whether there were any.
    fn pass_barrier(&mut self, worker: &mut Worker) -> OrHalt<bool> {
        let machine = worker.machine;
        let blocks = &machine.program.blocks;
        let Some((leader, (block, lanes))) = self
            .batches
            .iter()
            .find_map(|batch| Some((batch, *batch.parked.first()?)))
        else {
            return Ok(false);
        };
        if let Exit::Barrier { fence, iterations } = &blocks[block.index()].exit {
            if !machine.allows(FindingKind::BarrierDivergence) {
                self.check_barrier(blocks, leader, (block, lanes), iterations)?;
            }
            self.state.guards.barrier(*fence);
            self.state
                .races
                .barrier(worker, &blocks[block.index()], *fence)?;
        }
        self.batches
            .iter_mut()
            .for_each(|batch| batch.release(blocks));
        Ok(true)
    }

    /// Checks that every invocation is at the instance of the barrier that one of `leader`'s is at.
    fn check_barrier(
        &self,
        blocks: &[Block],
        leader: &Batch,
        (block, lanes): (BlockId, Lanes),
        iterations: &[Register],
    ) -> OrHalt {
        let first = lanes.first().unwrap_or(0);
        let point = |batch: &Batch, lane: usize, block: Option<BlockId>| Point {
            group: self.state.index,
            position: batch.base + lane as u32,
            site: block.map(|block| blocks[block.index()].exit_site),
        };
        let diverged = |batch, lanes: Lanes, at, message: &str| match lanes.first() {
            None => Ok(()),
            Some(lane) => Err(Halt::Fault(Box::new(Fault {
                kind: FindingKind::BarrierDivergence,
                point: point(leader, first, Some(block)),
                message: "only some invocations of the group reach this barrier".into(),
                rule: "every invocation of a group must execute the same dynamic instance of a barrier",
                relation: Some(Relation::Other {
                    message: message.into(),
                    point: point(batch, lane, at),
                }),
            }))),
        };
        for batch in &self.batches {
            diverged(
                batch,
                batch.finished(),
                None,
                "another invocation has already ended",
            )?;
            for &(other, lanes) in &batch.parked {
                if other != block {
                    diverged(
                        batch,
                        lanes,
                        Some(other),
                        "another invocation waits at a different barrier",
                    )?;
                }
                for &counter in iterations {
                    let expected = leader.registers.word(counter, first);
                    let late = batch
                        .registers
                        .lanes_where(counter, lanes, |count| count != expected);
                    diverged(
                        batch,
                        late,
                        Some(other),
                        "another invocation reaches it in a different iteration of a loop",
                    )?;
                }
            }
        }
        Ok(())
    }
}
