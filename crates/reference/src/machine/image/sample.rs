//! The instruction that samples or gathers: its checks, and the [`Unit`] for each of its images.

use pipeline::resource::{Filter, Sampler};

use super::codec::Codec;
use super::fit;
use super::unit::Unit;
use crate::ir::{Coherence, Register, Role, Sample, SampleOutput, Texture};
use crate::machine::access::{Target, memory_at};
use crate::machine::batch::Run;
use crate::machine::fault::OrHalt;
use crate::machine::lanes::{CHUNK_LANES, Chunk, Lanes};
use crate::machine::race::{Kind, Touch};
use crate::machine::tracked::Tracked;

impl Run<'_, '_> {
    #[inline(always)]
    pub(in crate::machine) fn sample(&mut self, sample: &Sample) -> OrHalt {
        self.targets(sample.sampler)?;
        let mut images = self.targets(sample.image)?;
        for to in sample.to {
            self.copy(to, Register::ZERO);
        }
        while let Some(image) = self.next_target(sample.image.register, &mut images) {
            let mut samplers = image.lanes;
            while let Some(chosen) = self.next_target(sample.sampler.register, &mut samplers) {
                let target = Target {
                    lanes: chosen.lanes,
                    ..image
                };
                match (
                    self.texture(target)?,
                    self.launch.objects[chosen.id.index()].sampler,
                ) {
                    (Some(texture), Some(sampler)) => {
                        self.sample_with(sample, target, texture, sampler)?
                    }
                    (_, None) => self.report_unbound(
                        chosen.lanes.first().unwrap_or(0),
                        chosen.id,
                        "a sampler",
                    )?,
                    (None, _) => {}
                }
            }
        }
        if !self.registers.has_shadows() {
            return Ok(());
        }
        // Sampling is safe at any coordinate, so an undefined one only makes the result undefined.
        sample.clone().visit_registers(&mut |&mut register, role| {
            if role == Role::Read {
                (self.registers.undefined(register) & self.active).each(|lane| {
                    let result = Tracked::undefined(
                        u64::MAX,
                        self.registers.get_word(register, lane).origin,
                    );
                    sample
                        .to
                        .iter()
                        .for_each(|&to| self.registers.put_word(to, lane, result));
                });
            }
        });
        Ok(())
    }

    #[inline(always)]
    fn sample_with(
        &mut self,
        sample: &Sample,
        target: Target,
        texture: Texture,
        sampler: Sampler,
    ) -> OrHalt {
        let shape = texture.shape;
        if let Some(misfit) = fit::shape(sample, shape) {
            return self.report_misfit(target, misfit);
        }
        let codec = match sample.output {
            SampleOutput::GatherRaw(_) | SampleOutput::Lod => Codec::new(texture.format),
            _ => self.codec(target, texture, sample.taken_for)?,
        };
        if let Some(misfit) = fit::sampler(sample, shape, &sampler) {
            self.report_misfit(target, misfit)?;
        }
        let (placement, unwritten) = (self.placement(target.id), self.unwritten(target.id));
        let (machine, memory) = (
            self.worker.machine,
            memory_at(self.worker.machine, self.group, placement.home),
        );
        let is_quiet = machine.takes_shortcuts
            && codec.reads_quickly(memory, placement.start)
            && placement.watched.is_none()
            && !matches!(sample.output, SampleOutput::GatherRaw(_));
        let is_filtered = sample.output == SampleOutput::Filtered
            && sample.reference.is_none()
            && [sampler.min_filter, sampler.mag_filter].contains(&Filter::Linear);
        let decoded = (is_quiet && is_filtered && !placement.is_written).then(|| {
            let samples = target.lanes.0.count_ones() as usize;
            machine.decoded[target.id.index()].texels(samples, &codec, (memory, placement))
        });
        for chunk in target.lanes.chunks() {
            let (first, lanes) = (chunk * CHUNK_LANES, target.lanes.chunk(chunk));
            let mut unit = Unit {
                sample,
                sampler,
                shape,
                codec,
                memory: memory_at(self.worker.machine, self.group, placement.home),
                start: placement.start,
                outside: self.origin(sample.outside),
                reference: sample
                    .reference
                    .map(|depth| *self.registers.chunk(depth, chunk)),
                reads: placement.watched.map(|_| Vec::new()),
                is_quiet,
                decoded: decoded.flatten(),
                flaws: Vec::new(),
            };
            let mut results = [Chunk::ZERO; 4];
            unit.sample(self.registers, chunk, lanes, &mut results);
            let mask = Chunk::expand(lanes);
            for (to, result) in sample.to.into_iter().zip(&results) {
                self.registers.chunk_mut(to, chunk).blend(result, &mask);
            }
            for flaw in unit.flaws.iter().rev() {
                let result = Tracked::undefined(u64::MAX, flaw.origin).or_from(unwritten);
                self.registers
                    .put_word(sample.to[flaw.channel], first + flaw.lane, result);
            }
            let mut reads = unit.reads.unwrap_or_default();
            reads.sort_by_key(|&(lane, _)| lane);
            for (lane, address) in reads {
                self.worker.set_address(first + lane, address);
                let touch = Touch::new(Kind::READ, Coherence::FULL, 1, Lanes::only(first + lane));
                self.touch_texels(target.id, touch)?;
            }
        }
        Ok(())
    }
}
