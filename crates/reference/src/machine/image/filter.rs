//! Which texels the samples of a chunk read, and with what weights. Positions keep their full
//! precision, unless that is varied.

use pipeline::resource::{AddressMode, Filter, ImageShape, Sampler};

use super::cube;
use crate::arithmetic::{End, low_word};
use crate::ir::Dimension;
use crate::machine::lanes::{CHUNK_LANES, Chunk, per_lane};

pub(super) type Reals = [f64; CHUNK_LANES];

/// One level of an image.
#[derive(Clone, Copy)]
pub(super) struct Level {
    extent: [u32; 3],
    /// The index of its first texel.
    first: u32,
}

impl Level {
    pub(super) fn new(shape: &ImageShape, level: u32) -> Self {
        Self {
            extent: shape.extent_at(level),
            first: shape.texels_before(level) as u32,
        }
    }

    #[inline(always)]
    fn index(self, layer: u32, [x, y, z]: [u32; 3]) -> u32 {
        let [width, height, depth] = self.extent;
        let step =
            |outer: u32, count: u32, inner: u32| outer.wrapping_mul(count).wrapping_add(inner);
        step(step(step(layer, depth, z), height, y), width, x).wrapping_add(self.first)
    }
}

/// A place for each lane to sample, within one layer or face.
pub(super) struct Spots {
    pub dimension: Dimension,
    /// Floats.
    pub position: [Chunk; 3],
    /// Signed integers.
    pub offset: [Chunk; 3],
    pub layer: Chunk,
    pub end: Option<End>,
}

/// The two texels that a filter covers along one axis, and the weight of the second.
#[derive(Clone, Copy, Default)]
struct Spans {
    /// From -1 to the size, inclusive.
    indices: [Chunk; 2],
    weight: Reals,
}

/// The texels that a filter covers in one level. Its taps are numbered with x varying fastest.
pub(super) struct Footprint<'s> {
    spots: &'s Spots,
    level: Level,
    spans: [Spans; 3],
    /// The axes along which it covers two texels.
    wide_axes: usize,
}

/// What a tap outside its layer or face reads.
pub(super) enum Beyond {
    Border,
    Texel(u32),
    /// The mean of the three texels that meet at a corner of a cube.
    Corner([u32; 3]),
}

impl Spots {
    #[inline(always)]
    pub(super) fn footprint(
        &self,
        sampler: &Sampler,
        level: Level,
        filter: Filter,
    ) -> Footprint<'_> {
        let axes = self.dimension.axes();
        let mut footprint = Footprint {
            spots: self,
            level,
            spans: [Spans::default(); 3],
            wide_axes: if filter == Filter::Linear { axes } else { 0 },
        };
        for (axis, spans) in footprint.spans.iter_mut().enumerate().take(axes) {
            let size = level.extent[axis];
            let scale = if sampler.normalized { size as f32 } else { 1.0 };
            let (mode, centre) = match (self.dimension, filter) {
                (Dimension::Cube, Filter::Linear) => (AddressMode::ClampToBorder, 0.5),
                (Dimension::Cube, Filter::Nearest) => (AddressMode::ClampToEdge, 0.0),
                (_, Filter::Linear) => (sampler.address[axis], 0.5),
                (_, Filter::Nearest) => (sampler.address[axis], 0.0),
            };
            let mut texels = per_lane(|lane| f64::from(self.position[axis].float(lane) * scale));
            // OpenCL defines the nearest texel to an unnormalized position exactly.
            if let Some(end) = self.end
                && (sampler.normalized || filter == Filter::Linear)
            {
                texels = texels.map(|position| snap(position, end));
            }
            for (lane, texel) in texels.iter_mut().enumerate() {
                let position = *texel - centre;
                // Within this range, arithmetic on whole numbers is exact.
                let position = if position.is_nan() {
                    0.0
                } else {
                    position.clamp(-1e15, 1e15)
                };
                *texel = position.floor() + f64::from(self.offset[axis].0[lane] as i32);
                spans.weight[lane] = position - position.floor();
            }
            spans.indices[0] = wrap(&texels, size.into(), mode);
            if filter == Filter::Linear && mode == AddressMode::Repeat {
                let next = |lane: usize| spans.indices[0].0[lane].wrapping_add(1);
                spans.indices[1] = Chunk::from_fn(|it| if next(it) == size { 0 } else { next(it) });
            } else if filter == Filter::Linear {
                spans.indices[1] = wrap(&per_lane(|lane| texels[lane] + 1.0), size.into(), mode);
            }
        }
        footprint
    }

    pub(super) fn is_outside(&self, sampler: &Sampler, level: Level, lane: usize) -> bool {
        (0..self.dimension.axes()).any(|axis| {
            let end = if sampler.normalized {
                1.0
            } else {
                level.extent[axis] as f32
            };
            !(0.0..end).contains(&self.position[axis].float(lane))
        })
    }
}

impl Footprint<'_> {
    #[inline(always)]
    pub(super) fn taps(&self) -> usize {
        1 << self.wide_axes
    }

    #[inline(always)]
    fn texels(&self, tap: usize) -> [&Chunk; 3] {
        let along = |axis: usize| &self.spans[axis].indices[tap >> axis & 1];
        [along(0), along(1), along(2)]
    }

    #[inline(always)]
    pub(super) fn weights(&self, tap: usize) -> Reals {
        let mut weights = [1.0; CHUNK_LANES];
        for (axis, spans) in self.spans.iter().enumerate().take(self.wide_axes) {
            let is_second = tap >> axis & 1 == 1;
            for (weight, &second) in weights.iter_mut().zip(&spans.weight) {
                *weight *= if is_second { second } else { 1.0 - second };
            }
        }
        weights
    }

    /// The index of each lane's texel, and the lanes in which it is inside the layer or face.
    #[inline(always)]
    pub(super) fn indices(&self, tap: usize) -> (Chunk, u32) {
        let ([x, y, z], [width, height, depth]) = (self.texels(tap), self.level.extent);
        let indices = Chunk::from_fn(
            #[inline(always)]
            |lane| {
                let texel = [x.0[lane], y.0[lane], z.0[lane]];
                self.level.index(self.spots.layer.0[lane], texel)
            },
        );
        let inside = Chunk::mask(
            #[inline(always)]
            |lane| (x.0[lane] < width) & (y.0[lane] < height) & (z.0[lane] < depth),
        );
        (indices, inside.signs())
    }

    /// Filtering a cube is seamless: a texel beyond a face's edge comes from the next face.
    pub(super) fn beyond(&self, tap: usize, lane: usize) -> Beyond {
        if self.spots.dimension != Dimension::Cube {
            return Beyond::Border;
        }
        let [i, j, _] = self
            .texels(tap)
            .map(|along| i64::from(along.0[lane] as i32));
        let (size, layer) = (self.level.extent[0], self.spots.layer.0[lane]);
        let clamp = |index: i64| index.clamp(0, i64::from(size) - 1);
        let on_face = |face: usize, [i, j]: [i64; 2]| {
            let texel = [clamp(i) as u32, clamp(j) as u32, 0];
            self.level.index(layer - layer % 6 + face as u32, texel)
        };
        let face = layer as usize % 6;
        let across = |texel| {
            let (other, texel) = cube::across_edge(face, texel, size);
            on_face(other, texel)
        };
        if clamp(i) == i || clamp(j) == j {
            return Beyond::Texel(across([i, j]));
        }
        Beyond::Corner([
            on_face(face, [i, j]),
            across([i, clamp(j)]),
            across([clamp(i), j]),
        ])
    }
}

/// A position or a level of detail with eight bits of fraction, which is what Direct3D requires.
pub(super) fn snap(value: f64, end: End) -> f64 {
    end.fixed_point(value * 256.0) / 256.0
}

/// Applies an addressing mode to whole numbers. They are floats because vectors divide only those.
#[inline(always)]
fn wrap(indices: &Reals, size: f64, mode: AddressMode) -> Chunk {
    let mirror = |index: f64| index.max(-1.0 - index);
    let modulo = |index: f64, size: f64| index - (index / size).floor() * size;
    let last = size - 1.0;
    let wrapped = match mode {
        AddressMode::None | AddressMode::ClampToEdge => {
            per_lane(|lane| indices[lane].max(0.0).min(last))
        }
        AddressMode::ClampToBorder => per_lane(|lane| indices[lane].max(-1.0).min(size)),
        AddressMode::Repeat => per_lane(|lane| modulo(indices[lane], size)),
        AddressMode::MirroredRepeat => {
            per_lane(|lane| last - mirror(modulo(indices[lane], 2.0 * size) - size))
        }
        AddressMode::MirrorOnce => per_lane(|lane| mirror(indices[lane]).min(last)),
    };
    integers(&wrapped)
}

/// Converts whole numbers that fit 32 bits.
#[inline(always)]
pub(super) fn integers(whole: &Reals) -> Chunk {
    Chunk::from_fn(|lane| low_word(whole[lane]))
}
