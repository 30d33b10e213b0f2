//! Where the lanes of a batch are, and how many steps each has taken.

use pipeline::finding::FindingKind;

use super::batch::Run;
use super::fault::OrHalt;
use super::lanes::{CHUNK_LANES, Chunk, Lanes, Plane};
use crate::ir::BlockId;
use crate::limits;

/// The iterations that a loop may spend on reads that change nothing, before it yields.
const PATIENCE: u32 = 16;

/// The lanes that wait at each block, from the highest block down. The two lists go side by side,
/// since a processor is slow to load as one what it has just stored in parts.
#[derive(Default)]
pub(super) struct Queue {
    blocks: Vec<BlockId>,
    lanes: Vec<Lanes>,
}

impl Queue {
    pub(super) fn clear(&mut self) {
        self.blocks.clear();
        self.lanes.clear();
    }

    #[inline(always)]
    pub(super) fn lowest(&self) -> Option<BlockId> {
        self.blocks.last().copied()
    }

    #[inline(always)]
    pub(super) fn add(&mut self, mut block: BlockId, mut lanes: Lanes) {
        let mut place = self.blocks.len();
        while place > 0 && self.blocks[place - 1] <= block {
            place -= 1;
            if self.blocks[place] == block {
                return self.lanes[place] |= lanes;
            }
        }
        // The lists are short, and this is quicker than the calls that `insert` makes.
        for at in place..self.blocks.len() {
            block = std::mem::replace(&mut self.blocks[at], block);
            lanes = std::mem::replace(&mut self.lanes[at], lanes);
        }
        self.blocks.push(block);
        self.lanes.push(lanes);
    }

    /// Takes the lanes at the lowest block, but for those that are asleep.
    #[inline(always)]
    pub(super) fn take(&mut self, asleep: Lanes) -> Option<(BlockId, Lanes)> {
        if !asleep.any() {
            return self.blocks.pop().zip(self.lanes.pop());
        }
        let place = self.lanes.iter().rposition(|&it| (it & !asleep).any())?;
        let (block, lanes) = (self.blocks.remove(place), self.lanes.remove(place));
        if (lanes & asleep).any() {
            self.add(block, lanes & asleep);
        }
        Some((block, lanes & !asleep))
    }
}

/// How far the lanes of a batch have come.
#[derive(Default)]
pub(super) struct Progress {
    /// The lanes that have not ended.
    pub live: Lanes,
    /// The fragments that only serve their quads. Nothing that they write is kept.
    pub helpers: Lanes,
    /// The lanes whose last atomic or volatile read may have been a wait.
    pub spun: Lanes,
    spins: u32,
    /// No lane has done more steps than this.
    repeats: u64,
    /// No lane can be past the limit until `repeats` is past this.
    next_check: u64,
    /// A lane's steps are those that all took together, and its own.
    common_steps: u64,
    own_steps: Plane,
    /// The thread's work when few lanes were first left in the present loop.
    pub sparse_since: Option<u64>,
}

impl Progress {
    pub(super) fn new(live: Lanes, step_limit: u32) -> Self {
        Self {
            live,
            next_check: step_limit.into(),
            ..Self::default()
        }
    }

    pub(super) fn steps(&mut self, lane: usize) -> u64 {
        self.common_steps + u64::from(*self.own_steps(lane))
    }

    /// Gives a lane the steps that it has taken in another batch.
    pub(super) fn resume(&mut self, lane: usize, steps: u32) {
        *self.own_steps(lane) = steps;
        self.repeats = self.repeats.max(steps.into());
    }

    fn own_steps(&mut self, lane: usize) -> &mut u32 {
        &mut self.own_steps[lane / CHUNK_LANES].0[lane % CHUNK_LANES]
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    pub(super) fn count_step(&mut self) -> OrHalt {
        let progress = &mut *self.progress;
        if self.active == progress.live {
            progress.common_steps += 1;
        } else if let Some(lane) = self.lone {
            *progress.own_steps(lane) = progress.own_steps(lane).wrapping_add(1);
        } else {
            for chunk in self.chunks.clone() {
                let (steps, taken) = (&mut progress.own_steps[chunk], &self.mask[chunk]);
                *steps = Chunk::from_fn(|lane| steps.0[lane].wrapping_sub(taken.0[lane]));
            }
        }
        progress.repeats += 1;
        if progress.repeats > progress.next_check {
            self.check_steps()?;
        }
        Ok(())
    }

    /// Ends an iteration, and returns the lanes that should let others run.
    #[inline(always)]
    pub(super) fn repeat(&mut self) -> OrHalt<Lanes> {
        self.count_step()?;
        self.worker.poll()?;
        let spinning = self.progress.spun & self.active;
        if spinning.any() {
            self.spin(spinning)
        } else {
            Ok(Lanes::NONE)
        }
    }

    /// Whole subgroups yield, so that it never changes which lanes of a subgroup run together.
    #[inline(never)]
    fn spin(&mut self, spinning: Lanes) -> OrHalt<Lanes> {
        let progress = &mut *self.progress;
        progress.spun &= !spinning;
        progress.spins += 1;
        if progress.spins < PATIENCE {
            return Ok(Lanes::NONE);
        }
        self.worker.machine.require_no_guess()?;
        progress.spins = 0;
        if std::mem::take(&mut self.polled) {
            let extra = PATIENCE * (limits::STEPS_OF_A_WAIT - 1);
            progress.repeats += u64::from(extra);
            spinning.each(|lane| {
                let steps = progress.own_steps(lane);
                *steps = steps.saturating_add(extra);
            });
        }
        let size = self.program.shape.subgroup_size as usize;
        Ok(spinning
            .split(size)
            .filter_map(Lanes::first)
            .fold(Lanes::NONE, |all, lane| all | Lanes::around(lane, size)))
    }

    #[cold]
    fn check_steps(&mut self) -> OrHalt {
        let (limit, progress) = (self.worker.machine.step_limit, &mut *self.progress);
        let (mut most, mut first_over) = (0, None);
        for lane in progress.live.iter() {
            let steps = progress.steps(lane);
            most = most.max(steps);
            if steps > limit.into() && self.active.has(lane) {
                first_over.get_or_insert(lane);
            }
        }
        progress.next_check = progress.repeats + u64::from(limit).saturating_sub(most);
        let Some(lane) = first_over else {
            return Ok(());
        };
        // If the test allows the finding, there is nothing more to look for.
        progress.next_check = u64::MAX;
        let rule = "every invocation must end";
        self.report(FindingKind::StepLimit, lane, rule, || {
            let message = format!(
                "this loop is still running when the invocation has used its {limit} steps"
            );
            (message, None)
        })
    }
}
