//! The order in which the groups of a dispatch take their turns on one thread.
//!
//! Under every schedule, a group that waits for an earlier one gets to see it run.

use std::collections::VecDeque;
use std::ops::Range;

use pipeline::variation::Variation;

use super::dispatch::Worker;
use super::fault::OrHalt;
use super::group::{Group, Stop, Turn};
use super::lanes::BATCH_LANES;
use crate::limits;

/// The rounds without any group ending, after which groups stop taking turns at atomics. A group
/// that waits for ever then reaches the step limit without all the others doing the same.
const INTERLEAVED_ROUNDS: u32 = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// One group after another, and in each, batches of 128 invocations.
    #[default]
    Forward,
    /// Groups, subgroups and the lanes of an atomic, from the last to the first.
    Backward,
    /// Groups and subgroups take turns at each atomic.
    Interleaved,
}

impl Schedule {
    pub(crate) fn of(variation: Option<Variation>) -> Self {
        match variation {
            Some(Variation::Backward) => Self::Backward,
            Some(Variation::Interleaved) => Self::Interleaved,
            _ => Self::Forward,
        }
    }
}

impl Worker<'_> {
    /// Runs the groups in `pending`. Returns early, with the rest still there, once no group is
    /// under way and `enough` says so.
    pub(super) fn run_groups(
        &mut self,
        pending: &mut Range<u32>,
        enough: impl Fn(&Self) -> bool,
    ) -> OrHalt {
        let machine = self.machine;
        let most_resident = (limits::GROUP_BYTES as usize / Group::bytes(machine).max(1))
            .clamp(2, limits::RESIDENT_GROUPS);
        let mut resident = VecDeque::new();
        let mut spare = None;
        while !(resident.is_empty() && enough(self)) {
            // A group that waits may be waiting for all the groups before it.
            let index = if machine.schedule == Schedule::Backward && resident.is_empty() {
                pending.next_back()
            } else {
                pending.next()
            };
            let Some(index) = index else { break };
            let mut group = spare
                .take()
                .unwrap_or_else(|| Box::new(Group::new(machine)));
            group.start(self, index);
            match group.run(self, self.turn_of(&group))? {
                Stop::Finished => spare = Some(group),
                Stop::Waiting => resident.push_back(group),
            }
            self.run_stragglers(BATCH_LANES)?;
            spare = spare.or(self.drain(&mut resident, most_resident - 1)?);
        }
        self.drain(&mut resident, 0).map(drop)
    }

    fn turn_of(&self, group: &Group) -> Turn {
        // Were all turns equal, no group would ever overtake the one before it.
        let atomics = if group.index() % 3 == 2 { 4 } else { 1 };
        Turn {
            atomics: (self.machine.schedule == Schedule::Interleaved).then_some(atomics),
            ..Turn::usual(self.machine)
        }
    }

    /// Gives the resident groups turns until only `most` remain. Returns one that has ended.
    fn drain(
        &mut self,
        resident: &mut VecDeque<Box<Group>>,
        most: usize,
    ) -> OrHalt<Option<Box<Group>>> {
        let usual = Turn::usual(self.machine).yields;
        // While nothing ends, the oldest group's turns grow, for the reason that
        // `INTERLEAVED_ROUNDS` gives.
        let (mut next, mut rounds, mut long_turn, mut ended) = (0, 0, usual, None);
        while resident.len() > most {
            let mut turn = self.turn_of(&resident[next]);
            turn.atomics = turn.atomics.filter(|_| rounds < INTERLEAVED_ROUNDS);
            if next == 0 && turn.atomics.is_none() {
                turn.yields = long_turn;
                long_turn += long_turn.div_ceil(8);
            }
            match resident[next].run(self, turn)? {
                Stop::Finished => {
                    ended = resident.remove(next);
                    (rounds, long_turn) = (0, usual);
                }
                Stop::Waiting => next += 1,
            }
            if next == resident.len() {
                (next, rounds) = (0, rounds + 1);
            }
        }
        Ok(ended)
    }
}
