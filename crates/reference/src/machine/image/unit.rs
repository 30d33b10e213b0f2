//! Samples one image with one sampler, a chunk of lanes at a time.

use numerics::texel::Numeric;
use pipeline::device::Api;
use pipeline::resource::{AddressMode, Border, Comparison, Filter, ImageShape, Sampler};

use super::codec::Codec;
use super::cube;
use super::detail::{Alike, Detail, lod_of_gradients};
use super::filter::{Beyond, Footprint, Level, Reals, Spots, snap};
use crate::ir::{Dimension, Origin, Register, Sample, SampleOutput};
use crate::machine::lanes::{CHUNK_LANES, Chunk, each_in_chunk, each_in_chunk_unrolled, per_lane};
use crate::machine::memory::Memory;
use crate::machine::registers::Registers;

/// Lanes are numbered within the chunk.
pub(super) struct Unit<'a> {
    pub sample: &'a Sample,
    pub sampler: Sampler,
    pub shape: ImageShape,
    pub codec: Codec,
    pub memory: &'a Memory,
    pub start: u32,
    /// [`Sample::outside`], in this dispatch.
    pub outside: Origin,
    /// The depths that the lanes compare with.
    pub reference: Option<Chunk>,
    /// The lanes and addresses of the reads, if the image may be raced on.
    pub reads: Option<Vec<(usize, u32)>>,
    /// Reading a texel only gives its channels: none is undefined or raced on.
    pub is_quiet: bool,
    pub decoded: Option<&'a [[f32; 4]]>,
    /// The results that are undefined. The first entry for each gives its origin.
    pub flaws: Vec<Flaw>,
}

pub(super) struct Flaw {
    pub lane: usize,
    pub channel: usize,
    pub origin: Origin,
}

impl Unit<'_> {
    /// The four results of each of `lanes`.
    #[inline(always)]
    pub(super) fn sample(
        &mut self,
        registers: &Registers,
        chunk: usize,
        lanes: u32,
        results: &mut [Chunk; 4],
    ) {
        let (sample, sampler) = (self.sample, self.sampler);
        let operand = |register| registers.chunk(register, chunk);
        let spots = self.spots(registers, chunk, lanes);
        if let SampleOutput::Gather(channel) | SampleOutput::GatherRaw(channel) = sample.output {
            return self.gather(&spots, lanes, channel, results);
        }
        let has_one_way = self.shape.mip_levels == 1 && sampler.min_filter == sampler.mag_filter;
        if self.is_quiet && has_one_way && sample.output == SampleOutput::Filtered {
            let alike = Alike {
                lanes,
                first_level: 0,
                is_between_levels: false,
                filter: sampler.mag_filter,
            };
            return self.sample_alike(&spots, &[0.0; CHUNK_LANES], alike, results);
        }
        let mut wanted = per_lane(|lane| f64::from(operand(sample.lod).float(lane)));
        if let Some(gradients) = sample.gradients {
            each_in_chunk(lanes, |lane| {
                wanted[lane] +=
                    self.implicit_lod(gradients, |register| operand(register).float(lane));
            });
        }
        if let (Some(end), Filter::Linear) = (sample.end, sampler.mip_filter) {
            wanted = wanted.map(|lod| snap(lod, end));
        }
        let detail = Detail::new(&wanted, sample.min_lod.map(operand), &sampler, &self.shape);
        if sample.output == SampleOutput::Lod {
            return results[..2]
                .copy_from_slice(&[floats(&detail.level), floats(&detail.unclamped)]);
        }
        let mut rest = lanes;
        while let Some(alike) = detail.next_alike(&sampler, &mut rest) {
            self.sample_alike(&spots, &detail.level, alike, results);
        }
    }

    #[inline(always)]
    fn sample_alike(
        &mut self,
        spots: &Spots,
        levels: &Reals,
        alike: Alike,
        results: &mut [Chunk; 4],
    ) {
        let level = Level::new(&self.shape, alike.first_level);
        if self.sampler.address[0] == AddressMode::None {
            self.flag_outside(spots, level, alike.lanes);
        }
        let is_one_texel = alike.filter == Filter::Nearest && !alike.is_between_levels;
        let channels = if is_one_texel || self.codec.is_integer() {
            let footprint = spots.footprint(&self.sampler, level, Filter::Nearest);
            self.fetch(&footprint, 0, alike.lanes)
        } else if self.filter_decoded(spots, levels, alike, results).is_some() {
            return;
        } else {
            self.filter(spots, levels, alike)
        };
        let mask = Chunk::expand(alike.lanes);
        for (result, channel) in results.iter_mut().zip(&channels) {
            result.blend(channel, &mask);
        }
    }

    #[inline(always)]
    fn spots(&self, registers: &Registers, chunk: usize, lanes: u32) -> Spots {
        let sample = self.sample;
        let operand = |register| *registers.chunk(register, chunk);
        let operands = |[x, y, z]: [Register; 3]| [operand(x), operand(y), operand(z)];
        let mut spots = Spots {
            dimension: sample.dimension,
            position: operands(sample.coordinates),
            offset: operands(sample.offset),
            layer: Chunk::ZERO,
            end: sample.end,
        };
        let is_cube = sample.dimension == Dimension::Cube;
        if sample.layer != Register::ZERO {
            let (layer, faces) = (operand(sample.layer), if is_cube { 6 } else { 1 });
            let last = self.shape.layers / faces - 1;
            spots.layer = Chunk::from_fn(|lane| {
                (layer.float(lane).round_ties_even() as u32).min(last) * faces
            });
        }
        if is_cube {
            each_in_chunk(lanes, |lane| {
                let direction = spots.position.each_ref().map(|along| along.float(lane));
                let face = cube::face(direction);
                for (along, value) in spots
                    .position
                    .iter_mut()
                    .zip(cube::project(face, direction))
                {
                    along.0[lane] = value.to_bits();
                }
                spots.layer.0[lane] += face as u32;
            });
        }
        spots
    }

    fn implicit_lod(&self, gradients: [[Register; 3]; 2], float: impl Fn(Register) -> f32) -> f64 {
        let dimension = self.sample.dimension;
        let mut gradients = gradients.map(|gradient| gradient.map(&float));
        if dimension == Dimension::Cube {
            let direction = self.sample.coordinates.map(float);
            let face = cube::face(direction);
            gradients = gradients.map(|change| cube::project_gradient(face, direction, change));
        }
        lod_of_gradients(gradients, self.shape.extent, dimension.axes())
    }

    #[inline(never)]
    fn flag_outside(&mut self, spots: &Spots, level: Level, lanes: u32) {
        each_in_chunk(lanes, |lane| {
            if spots.is_outside(&self.sampler, level, lane) {
                self.flaws.extend((0..4).map(|channel| Flaw {
                    lane,
                    channel,
                    origin: self.outside,
                }));
            }
        });
    }

    #[inline(always)]
    fn filter(&mut self, spots: &Spots, levels: &Reals, alike: Alike) -> [Chunk; 4] {
        let mut sums = [[0.0; CHUNK_LANES]; 4];
        for number in alike.levels() {
            let shares = alike.shares(levels, number);
            let level = Level::new(&self.shape, number);
            let footprint = spots.footprint(&self.sampler, level, alike.filter);
            for tap in 0..footprint.taps() {
                let weights = footprint.weights(tap);
                // A texel of no weight is not read, and even an infinite one adds nothing.
                let counts = Chunk::mask(|lane| weights[lane] != 0.0);
                let lanes = if self.is_quiet {
                    alike.lanes
                } else {
                    alike.lanes & counts.signs()
                };
                let weights = per_lane(|lane| shares[lane] * weights[lane]);
                for (sums, texels) in sums.iter_mut().zip(&self.fetch(&footprint, tap, lanes)) {
                    for (lane, sum) in sums.iter_mut().enumerate() {
                        let texel = f32::from_bits(texels.0[lane] & counts.0[lane]);
                        *sum += weights[lane] * f64::from(texel);
                    }
                }
            }
        }
        let [r, g, b, a] = &sums;
        [floats(r), floats(g), floats(b), floats(a)]
    }

    /// The same sums, a texel at a time. `None` without decoded texels, or if a tap is outside them.
    #[inline(always)]
    fn filter_decoded(
        &self,
        spots: &Spots,
        levels: &Reals,
        alike: Alike,
        results: &mut [Chunk; 4],
    ) -> Option<()> {
        let (texels, mut sums) = (self.decoded?, [[0.0; 4]; CHUNK_LANES]);
        for number in alike.levels() {
            let (shares, level) = (
                alike.shares(levels, number),
                Level::new(&self.shape, number),
            );
            let footprint = spots.footprint(&self.sampler, level, alike.filter);
            for tap in 0..footprint.taps() {
                let ((indices, inside), weights) = (footprint.indices(tap), footprint.weights(tap));
                (alike.lanes & !inside == 0).then_some(())?;
                let weights = per_lane(|lane| shares[lane] * weights[lane]);
                each_in_chunk_unrolled(
                    alike.lanes,
                    #[inline(always)]
                    |lane| {
                        let (texel, sum) = (texels[indices.0[lane] as usize], &mut sums[lane]);
                        for channel in 0..4 {
                            sum[channel] += weights[lane] * f64::from(texel[channel]);
                        }
                    },
                );
            }
        }
        each_in_chunk_unrolled(
            alike.lanes,
            #[inline(always)]
            |lane| {
                for channel in 0..4 {
                    results[channel].0[lane] = (sums[lane][channel] as f32).to_bits();
                }
            },
        );
        Some(())
    }

    /// Vulkan and Direct3D both gather from the first level, whatever the sampler's bias and clamps.
    #[inline(always)]
    fn gather(&mut self, spots: &Spots, lanes: u32, channel: usize, results: &mut [Chunk; 4]) {
        let level = Level::new(&self.shape, 0);
        let footprint = spots.footprint(&self.sampler, level, Filter::Linear);
        let mut flaws = Vec::new();
        // Results go anticlockwise from the lower left, and taps in reading order.
        for (tap, place) in (0..footprint.taps()).zip([3, 2, 0, 1]) {
            results[place] = self.fetch(&footprint, tap, lanes)[channel];
            let gathered = self.flaws.drain(..).filter(|flaw| flaw.channel == channel);
            flaws.extend(gathered.map(|flaw| Flaw {
                channel: place,
                ..flaw
            }));
        }
        if self.sampler.address[0] == AddressMode::None {
            self.flag_outside(spots, level, lanes);
        }
        self.flaws.append(&mut flaws);
    }

    fn is_raw(&self) -> bool {
        matches!(self.sample.output, SampleOutput::GatherRaw(_))
    }

    /// The channels of a tap, or the result of comparing its depth.
    #[inline(always)]
    fn fetch(&mut self, footprint: &Footprint, tap: usize, lanes: u32) -> [Chunk; 4] {
        let (indices, inside) = footprint.indices(tap);
        let quick = if self.is_quiet { lanes & inside } else { 0 };
        let addresses = Chunk::from_fn(|lane| self.address(indices.0[lane]));
        let mut channels = self.codec.read_chunk(self.memory, &addresses, quick);
        each_in_chunk(lanes & !quick, |lane| {
            let texel = if inside >> lane & 1 != 0 {
                self.read(lane, indices.0[lane])
            } else {
                self.read_beyond(lane, footprint.beyond(tap, lane))
            };
            for (channel, bits) in channels.iter_mut().zip(texel) {
                channel.0[lane] = bits;
            }
        });
        if let Some(reference) = &self.reference {
            channels = [self.compare(reference, &channels[0]); 4];
        }
        channels
    }

    #[inline(never)]
    fn compare(&self, references: &Chunk, depths: &Chunk) -> Chunk {
        let comparison = self.sampler.compare.unwrap_or(Comparison::Never);
        Chunk::from_fn(|lane| {
            let mut reference = references.float(lane);
            if self.codec.numeric == Numeric::UNorm {
                reference = reference.clamp(0.0, 1.0);
            }
            f32::from(passes(comparison, reference, depths.float(lane))).to_bits()
        })
    }

    #[inline(never)]
    fn read_beyond(&mut self, lane: usize, beyond: Beyond) -> [u32; 4] {
        let texels = match beyond {
            Beyond::Border => return self.border(),
            Beyond::Texel(index) => return self.read(lane, index),
            Beyond::Corner(indices) => indices.map(|index| self.read(lane, index)),
        };
        if self.codec.is_integer() {
            return texels[0];
        }
        std::array::from_fn(|channel| {
            let values = texels.map(|texel| f64::from(f32::from_bits(texel[channel])));
            ((values.iter().sum::<f64>() / 3.0) as f32).to_bits()
        })
    }

    fn border(&self) -> [u32; 4] {
        let one = self.codec.one();
        let (colour, alpha) = match self.sampler.border {
            _ if self.sample.api == Api::OpenCl => (0, 0),
            Border::TransparentBlack => (0, 0),
            Border::OpaqueBlack => (0, one),
            Border::OpaqueWhite => (one, one),
        };
        let colour = |channel| if self.codec.has(channel) { colour } else { 0 };
        let alpha = if self.codec.has(3) { alpha } else { one };
        [colour(0), colour(1), colour(2), alpha]
    }

    #[inline(always)]
    fn address(&self, index: u32) -> u32 {
        index.wrapping_mul(self.codec.size).wrapping_add(self.start)
    }

    #[inline(never)]
    fn read(&mut self, lane: usize, index: u32) -> [u32; 4] {
        let address = self.address(index);
        if let Some(reads) = &mut self.reads {
            reads.push((lane, address));
        }
        let channels = if self.is_raw() {
            self.codec.read_raw(self.memory, address)
        } else {
            self.codec.read(self.memory, address)
        };
        for (channel, read) in channels.iter().enumerate() {
            if read.value.undefined != 0 {
                self.flaws.push(Flaw {
                    lane,
                    channel,
                    origin: read.origin,
                });
            }
        }
        channels.map(|channel| channel.value.bits as u32)
    }
}

#[inline(always)]
fn floats(values: &Reals) -> Chunk {
    Chunk::from_fn(|lane| (values[lane] as f32).to_bits())
}

fn passes(comparison: Comparison, reference: f32, depth: f32) -> bool {
    match comparison {
        Comparison::Never => false,
        Comparison::Less => reference < depth,
        Comparison::Equal => reference == depth,
        Comparison::LessEqual => reference <= depth,
        Comparison::Greater => reference > depth,
        Comparison::NotEqual => reference != depth,
        Comparison::GreaterEqual => reference >= depth,
        Comparison::Always => true,
    }
}
