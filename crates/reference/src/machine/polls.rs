//! Tells a group that waits for another from one that is only busy.
//!
//! A group has waited if one of its invocations read the same value twice with one instruction, and
//! another group changed that value before the group's next turn.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::batch::Run;
use super::lanes::Lanes;
use super::memory::Memory;
use super::placement::Home;
use crate::ir::{ObjectId, Site};

/// The atomic and volatile reads of buffers and images that a group has lately made.
#[derive(Default)]
pub(super) struct Polls {
    /// Reads are noted only towards the end of a turn.
    pub listening: bool,
    /// The last read of each instruction by each position.
    last: FxHashMap<(Site, u32), Poll>,
    /// The reads of this turn that repeated the one before.
    repeated: Vec<Poll>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Poll {
    memory: usize,
    word: usize,
    value: u32,
}

impl Poll {
    fn present_value(self, memories: &[&Memory]) -> u32 {
        memories[self.memory].words()[self.word].load(Relaxed)
    }
}

impl Polls {
    pub(super) fn clear(&mut self) {
        self.last.clear();
        self.repeated.clear();
    }

    /// Drops the reads whose value the group itself has changed since.
    pub(super) fn end_turn(&mut self, memories: &[&Memory]) {
        self.repeated
            .retain(|poll| poll.present_value(memories) == poll.value);
    }

    /// Returns whether another group has given this one what it was waiting for.
    pub(super) fn begin_turn(&mut self, memories: &[&Memory]) -> bool {
        let mut repeated = self.repeated.drain(..);
        repeated.any(|poll| poll.present_value(memories) != poll.value)
    }
}

impl Run<'_, '_> {
    /// Notes that `lanes` have read their addresses, and left them as they were.
    #[inline(always)]
    pub(super) fn note_polls(&mut self, id: ObjectId, size: u32, lanes: Lanes) {
        if let (true, Home::Device(memory)) = (self.group.polls.listening, self.placement(id).home)
        {
            self.record_polls(memory, size, lanes);
        }
    }

    #[cold]
    fn record_polls(&mut self, memory: usize, size: u32, lanes: Lanes) {
        let words = self.worker.machine.memories[memory].words();
        for lane in lanes.iter() {
            let first = self.worker.lane_addresses()[lane] as usize / 4;
            let poll = |word: usize| Poll {
                memory,
                word,
                value: words[word].load(Relaxed),
            };
            let polls = &mut self.group.polls;
            let key = (self.site, self.base + lane as u32);
            if polls.last.insert(key, poll(first)) == Some(poll(first)) {
                let all = first..first + size.div_ceil(4) as usize;
                polls.repeated.extend(all.map(poll));
            }
        }
    }
}
