//! Takes the last few lanes of a long loop out of their batch, to run on with others like them.
//!
//! A batch costs as much for three lanes as for 128. A *straggler* is saved at the end of an
//! iteration, and its batch goes on without it. Once a thread has saved a batch of them, they go on
//! together. This is one of the machine's [`super::guesses`].

use super::batch::Run;
use super::dispatch::Worker;
use super::fault::OrHalt;
use super::group::{Group, Turn};
use super::lanes::Lanes;
use super::placement::Layout;
use super::registers::Registers;
use super::tracked::Tracked;
use crate::ir::{Action, BlockId, Exit, Program, Register};

/// Saving this many values of lanes, and restoring them, takes about as long as one instruction.
const VALUES_FOR_AN_INSTRUCTION: u64 = 3;

/// Where a program's lanes may be taken out, and what they take along.
pub(super) struct Plan {
    /// For each block, whether it ends an iteration of a loop that no other is around. From an inner
    /// loop, the lanes would part again in each iteration of the outer one.
    pub ends_outer_loop: Vec<bool>,
    carried: Vec<Register>,
}

impl Plan {
    /// `None` unless each invocation keeps to its own registers, and to memory that the dispatch
    /// only reads or only writes. The sieve would not know a straggler's earlier accesses for its own.
    pub(super) fn new(program: &Program, layout: &Layout) -> Option<Self> {
        let mut placements = layout.placements.iter();
        let is_alone = !layout.hides_conflicts
            && layout.group_memories.iter().all(|&(size, _)| size == 0)
            && placements.all(|it| !(it.guarded || it.is_written && it.is_read))
            && program.fences().next().is_none()
            && !program.actions().any(|it| matches!(it, Action::Copy(_)))
            && !program.may_wait()
            && !program.feels_subgroups();
        is_alone.then_some(())?;
        let (mut ends_outer_loop, mut outer) = (vec![false; program.blocks.len()], usize::MAX);
        for (index, block) in program.blocks.iter().enumerate().rev() {
            if matches!(block.exit, Exit::Repeat) && index < outer {
                (ends_outer_loop[index], outer) = (true, block.edges[0].target.index());
            }
        }
        let lasting = (0..program.blocks[0].needs_below?.0).map(Register);
        let carried = lasting.filter(|it| program.constants[it.index()].is_none());
        ends_outer_loop.contains(&true).then(|| Self {
            ends_outer_loop,
            carried: carried.collect(),
        })
    }
}

/// The stragglers that one thread has saved.
#[derive(Default)]
pub(super) struct Stragglers {
    /// Where each goes on, and the steps that it has taken.
    places: Vec<(BlockId, u32)>,
    /// The carried registers of one after another.
    values: Vec<Tracked>,
    /// What runs them, and how often it has.
    group: Option<Box<Group>>,
    turns: u32,
}

impl Stragglers {
    /// Puts the newest in the first lanes of a batch. Returns their places.
    pub(super) fn restore(
        &mut self,
        plan: &Plan,
        registers: &mut Registers,
        most: usize,
    ) -> Vec<(BlockId, u32)> {
        let (first, count) = (self.places.len().saturating_sub(most), plan.carried.len());
        let lanes = self.places.len() - first;
        for (index, &register) in plan.carried.iter().enumerate() {
            let values = self.values[first * count + index..].iter().step_by(count);
            registers.set_runs(register, 1, values.clone().map(|it| it.value.bits as u32));
            registers.mark_defined(register, Lanes::run(0, lanes));
            for (lane, value) in values.enumerate().filter(|it| it.1.value.undefined != 0) {
                registers.put_word(register, lane, *value);
            }
        }
        self.values.truncate(first * count);
        self.places.split_off(first)
    }
}

impl Run<'_, '_> {
    /// Saves the active lanes, if they are few and have cost more than saving them does. Returns
    /// whether it saved them.
    #[inline(always)]
    pub(super) fn save_if_straggling(&mut self, plan: &Plan, header: BlockId) -> bool {
        let (count, work) = (self.active.0.count_ones(), self.worker.work);
        let progress = &mut *self.progress;
        if 8 * count > 3 * self.all.0.count_ones() {
            progress.sparse_since = None;
            return false;
        }
        let wasted = work - *progress.sparse_since.get_or_insert(work);
        let is_due =
            wasted * VALUES_FOR_AN_INSTRUCTION > u64::from(count + 8) * plan.carried.len() as u64;
        if is_due {
            self.save(plan, header);
        }
        is_due
    }

    #[inline(never)]
    fn save(&mut self, plan: &Plan, header: BlockId) {
        let saved = &mut self.worker.stragglers;
        for lane in self.active.iter() {
            let steps = u32::try_from(self.progress.steps(lane)).unwrap_or(u32::MAX);
            saved.places.push((header, steps));
            let values = plan
                .carried
                .iter()
                .map(|&it| self.registers.get_word(it, lane));
            saved.values.extend(values);
        }
        self.progress.live &= !self.active;
        self.progress.sparse_since = None;
    }
}

impl Worker<'_> {
    /// Runs stragglers for as long as there are `fewest`, which is not zero.
    pub(super) fn run_stragglers(&mut self, fewest: usize) -> OrHalt {
        while self.stragglers.places.len() >= fewest {
            let machine = self.machine;
            let group = self.stragglers.group.take();
            let mut group = group.unwrap_or_else(|| Box::new(Group::new(machine)));
            // No group has this number, so the sieve takes each batch of them for another group.
            self.stragglers.turns += 1;
            group.start_stragglers(self, u32::MAX - self.stragglers.turns);
            group.run(self, Turn::usual(machine))?;
            self.stragglers.group = Some(group);
        }
        Ok(())
    }
}
