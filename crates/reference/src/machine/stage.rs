//! Runs a stage of a draw as a dispatch. A group is 128 vertices, or 32 quads.

use pipeline::finding::Shaded;
use raster::{Mask, Values};

use super::batch::{Batch, Run};
use super::lanes::{BATCH_LANES, Chunk, Lanes};
use super::tracked::Tracked;
use crate::ir::{Input, Origin, Program, Question, Register};

/// The fixed-function stages on either side of a shader. Groups may come in any order, from any thread.
pub(crate) trait Stage: Sync {
    /// The positions of a group that have an invocation, and those of them that are helpers.
    fn invocations(&self, group: u32) -> [Mask; 2];

    /// The value of an input, if it is quickly known to be defined and the same for the whole group.
    fn shared_input(&self, _group: u32, _input: Input) -> Option<u32> {
        None
    }

    /// `into` starts defined.
    fn input(&self, group: u32, input: Input, into: &mut Values);

    /// `outputs` are in the order of the program's interface, and mean something for the positions
    /// in `kept`: those that ended as no helpers.
    fn finish(&self, group: u32, kept: Mask, outputs: &[Values]);

    fn describe(&self, group: u32, position: u32) -> Shaded;
}

/// Gives the batches of a group, which have just started, their invocations and their inputs.
#[inline(always)]
pub(super) fn feed(stage: &dyn Stage, program: &Program, group: u32, batches: &mut [Batch]) {
    let [invocations, helpers] = stage.invocations(group);
    for batch in &mut *batches {
        batch.keep_only(
            Lanes(invocations >> batch.base),
            Lanes(helpers >> batch.base),
        );
    }
    let mut values = Values::default();
    for &(register, input) in &program.inputs {
        if !matches!(input, Input::Vertex(_) | Input::Fragment(_)) {
            continue;
        } else if let Some(bits) = stage.shared_input(group, input) {
            for batch in &mut *batches {
                batch.registers.splat(register, bits);
                batch.registers.mark_defined(register, !Lanes::NONE);
            }
            continue;
        }
        values.define_all();
        stage.input(group, input, &mut values);
        for batch in &mut *batches {
            let (base, registers) = (batch.base as usize, &mut batch.registers);
            registers.set_lanes(register, &values.bits[base..]);
            for lane in (Lanes(values.undefined() >> base) & batch.all).iter() {
                let origin = Origin(values.origin(base + lane).unwrap_or_default().0);
                registers.put_word(register, lane, Tracked::undefined(u32::MAX.into(), origin));
            }
        }
    }
}

impl Run<'_, '_> {
    #[inline(always)]
    pub(super) fn output(&mut self, port: u16, from: Register) {
        let (base, values) = (
            self.base as usize,
            &mut self.group.outputs[usize::from(port)],
        );
        let plane = self.registers.plane(from);
        if self.active.0 == u128::MAX {
            values.bits = *plane;
        } else {
            (self.active)
                .each_unrolled(|lane| values.bits[(base + lane) % BATCH_LANES] = plane[lane]);
        }
        for lane in (self.registers.undefined(from) & self.active).iter() {
            let origin = self.registers.get_word(from, lane).origin;
            values.spoil(base + lane, raster::Origin(origin.0));
        }
    }

    #[inline(always)]
    pub(super) fn ask(&mut self, to: Register, question: Question) {
        let yes = match question {
            Question::IsHelper => self.progress.helpers,
            Question::IsQuadDivided => !self.active.whole_quads(),
        };
        if !(yes & self.active).any() {
            self.splat(to, 0);
            return self.registers.mark_defined(to, self.active);
        }
        self.registers.define(to, self.active, |chunk| {
            let set = Chunk::expand(yes.chunk(chunk));
            Chunk::from_fn(|lane| set.0[lane] & 1)
        });
    }
}
