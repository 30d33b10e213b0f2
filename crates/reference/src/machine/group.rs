//! Runs the batches of one group, or the one batch of a pack of groups, from barrier to barrier.

use pipeline::finding::FindingKind;
use raster::Values;

use super::batch::Batch;
use super::copies::InFlight;
use super::dispatch::{Machine, Worker};
use super::fault::{Fault, Halt, OrHalt, Point, Relation};
use super::guards::Guards;
use super::lanes::{BATCH_LANES, Lanes};
use super::memory::Memory;
use super::placement::Home;
use super::polls::Polls;
use super::race::{GroupRaces, Settlement};
use super::registers::Registers;
use super::schedule::Schedule;
use super::stage::feed;
use crate::ir::{Block, BlockId, Exit, Storage};

pub(super) struct Group {
    batches: Vec<Batch>,
    state: GroupState,
    /// The ids of the groups of its pack.
    ids: Vec<[u32; 3]>,
}

/// What the batches of a group share.
pub(super) struct GroupState {
    /// The number of the pack, which is that of the group unless groups are packed.
    pub index: u32,
    pub memories: Vec<Memory>,
    pub races: GroupRaces,
    pub guards: Guards,
    pub polls: Polls,
    pub copies: Vec<InFlight>,
    /// One for each output of a stage.
    pub outputs: Vec<Values>,
    /// A batch pauses after each atomic.
    pub pauses: bool,
}

/// Why a group has stopped running.
pub(super) enum Stop {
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
        let (packing, memories) = (machine.packing, machine.layout.group_memories.iter());
        let bases = (0..packing.lanes()).step_by(packing.batch_lanes as usize);
        let state = GroupState {
            index: 0,
            memories: memories
                .map(|&(size, pitch)| Memory::zeroed(size, pitch))
                .collect(),
            races: GroupRaces::new(machine),
            guards: Guards::default(),
            polls: Polls::default(),
            copies: Vec::new(),
            outputs: vec![Values::default(); machine.program.interface.outputs.len()],
            pauses: false,
        };
        let mut batches: Vec<_> = bases.map(|base| Batch::new(machine, base)).collect();
        if machine.schedule == Schedule::Backward {
            batches.reverse();
        }
        Self {
            batches,
            state,
            ids: Vec::new(),
        }
    }

    pub(super) fn index(&self) -> u32 {
        self.state.index
    }

    /// About how much memory a group takes.
    pub(super) fn bytes(machine: &Machine) -> usize {
        let batches = machine
            .packing
            .lanes()
            .div_ceil(machine.packing.batch_lanes) as usize;
        let variables = machine.layout.group_memories.iter().map(|&(size, _)| size);
        machine.program.register_count() * batches * Registers::BYTES_OF_EACH
            + 4 * variables.sum::<usize>()
    }

    pub(super) fn start(&mut self, worker: &mut Worker, index: u32) {
        let (machine, state) = (worker.machine, &mut self.state);
        state.index = index;
        state.polls.clear();
        state.copies.clear();
        let (launch, groups) = (machine.launch, machine.packing.groups);
        let first = index * groups;
        self.ids.clear();
        (self.ids).extend(
            (first..launch.group_count().min(first + groups)).map(|it| launch.group_id(it)),
        );
        for (object, placement) in launch.objects.iter().zip(&machine.layout.placements) {
            if let (Storage::Shared(initial), Home::Group(memory)) =
                (&object.storage, placement.home)
            {
                let words = object.size.div_ceil(4) as usize;
                for copy in 0..self.ids.len() {
                    state.memories[memory].initialize(copy * words..(copy + 1) * words, initial);
                }
            }
        }
        state.races.start(&mut worker.races, index);
        state.guards.clear();
        for batch in &mut self.batches {
            batch.start(machine, &self.ids);
            if launch.uneven_size.is_some() {
                let count = (launch.shape_of(index, machine.program.shape)).group_invocations();
                let own = count.saturating_sub(batch.base).min(BATCH_LANES as u32);
                batch.keep_only(
                    Lanes(u128::MAX.unbounded_shr(u128::BITS - own)),
                    Lanes::NONE,
                );
            }
        }
        if let Some(stage) = machine.stage {
            state.outputs.iter_mut().for_each(Values::define_all);
            machine.vectors.call(
                #[inline(always)]
                || feed(stage, machine.program, index, &mut self.batches),
            );
        }
    }

    /// Starts its first batch with the thread's newest stragglers, under a number of their own.
    pub(super) fn start_stragglers(&mut self, worker: &mut Worker, index: u32) {
        self.state.index = index;
        self.state.races.start(&mut worker.races, index);
        self.batches[0].start_stragglers(worker);
    }

    /// Runs until the group ends, or its turn does.
    pub(super) fn run(&mut self, worker: &mut Worker, turn: Turn) -> OrHalt<Stop> {
        let memories = &worker.machine.memories;
        worker.records.groups_wait |= self.state.polls.begin_turn(memories);
        self.state
            .races
            .begin_turn(&mut worker.races, self.state.index)?;
        let progress = self.run_batches(worker, turn);
        self.state.races.end_turn(&mut worker.races);
        self.state.polls.end_turn(memories);
        if let (Ok(Stop::Finished), Some(stage)) = (&progress, worker.machine.stage) {
            let kept = self
                .batches
                .iter()
                .fold(0, |kept, batch| kept | batch.kept());
            stage.finish(self.state.index, kept, &self.state.outputs);
        }
        progress
    }

    fn run_batches(&mut self, worker: &mut Worker, turn: Turn) -> OrHalt<Stop> {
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
                return Ok(Stop::Finished);
            }
        }
        Ok(Stop::Waiting)
    }

    /// Lets the lanes that wait at a barrier go on. Returns whether there were any.
    fn pass_barrier(&mut self, worker: &mut Worker) -> OrHalt<bool> {
        let machine = worker.machine;
        let blocks = &machine.program.blocks;
        let mut reached = self.batches.iter().flat_map(|batch| &batch.parked);
        let Some(block) = reached.next().map(|(block, _)| &blocks[block.index()]) else {
            return Ok(false);
        };
        let settlement = Settlement::of(block);
        if !machine.allows(FindingKind::BarrierDivergence) {
            self.check_barrier(machine)?;
        }
        if machine.packing.is_packed() {
            // Each group may be at a barrier of its own, but they share a clock.
            let mut others = reached.map(|(other, _)| Settlement::of(&blocks[other.index()]));
            if others.any(|other| other != settlement) {
                return machine.require_no_guess().map(|()| true);
            }
        }
        if let Exit::Barrier { fence, .. } = block.exit {
            self.state.guards.barrier(fence);
            self.state.races.barrier(worker, settlement, fence)?;
        }
        self.batches
            .iter_mut()
            .for_each(|batch| batch.release(blocks));
        Ok(true)
    }

    fn check_barrier(&self, machine: &Machine) -> OrHalt {
        let (blocks, packing) = (&machine.program.blocks, machine.packing);
        let Some((here, message, there)) = self.divergence(blocks, !Lanes::NONE) else {
            return Ok(());
        };
        let mut groups = (0..packing.groups).map(|group| packing.lanes_of(group));
        if packing.is_packed() && groups.all(|lanes| self.divergence(blocks, lanes).is_none()) {
            return Ok(());
        }
        Err(Halt::Fault(Box::new(Fault {
            kind: FindingKind::BarrierDivergence,
            point: here,
            message: "only some invocations of the group reach this barrier".into(),
            rule: "every invocation of a group must execute the same dynamic instance of a barrier",
            relation: Some(Relation::Other {
                message: message.into(),
                point: there,
            }),
        })))
    }

    /// Among `members` of each batch, an invocation at a barrier, and how and where another one is
    /// not at that instance of it.
    fn divergence(&self, blocks: &[Block], members: Lanes) -> Option<(Point, &'static str, Point)> {
        let parked = |batch| Batch::parked_among(batch, members);
        let mut batches = self.batches.iter();
        let (leader, (block, lanes)) = batches.find_map(|it| Some((it, parked(it).next()?)))?;
        let (first, Exit::Barrier { iterations, .. }) =
            (lanes.first()?, &blocks[block.index()].exit)
        else {
            return None;
        };
        let point = |batch: &Batch, lane: usize, block: Option<BlockId>| Point {
            group: self.state.index,
            position: batch.base + lane as u32,
            site: block.map(|block| blocks[block.index()].exit_site),
        };
        let diverged = |batch, lanes: Lanes, at, message| {
            let there = point(batch, lanes.first()?, at);
            Some((point(leader, first, Some(block)), message, there))
        };
        self.batches.iter().find_map(|batch| {
            let message = "another invocation has already ended";
            diverged(batch, batch.finished() & members, None, message).or_else(|| {
                parked(batch).find_map(|(other, lanes)| {
                    if other != block {
                        let message = "another invocation waits at a different barrier";
                        return diverged(batch, lanes, Some(other), message);
                    }
                    iterations.iter().find_map(|&counter| {
                        let expected = leader.registers.word(counter, first);
                        let late =
                            (batch.registers).lanes_where(counter, lanes, |it| it != expected);
                        let message =
                            "another invocation reaches it in a different iteration of a loop";
                        diverged(batch, late, Some(other), message)
                    })
                })
            })
        })
    }
}
