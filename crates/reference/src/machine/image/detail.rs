//! The level of detail of each sample in a chunk.

use std::ops::Range;

use pipeline::resource::{Filter, ImageShape, Sampler};

use super::filter::{Reals, integers};
use crate::machine::lanes::{Chunk, per_lane};

pub(super) struct Detail {
    pub unclamped: Reals,
    /// The level to read. Between two levels, both are read.
    pub level: Reals,
    /// The first of those.
    first: Chunk,
    /// The lanes that use the minification filter.
    minified: u32,
    /// The lanes that are between two levels.
    between: u32,
}

/// Lanes that are filtered in the same way.
#[derive(Clone, Copy)]
pub(super) struct Alike {
    pub lanes: u32,
    pub first_level: u32,
    pub is_between_levels: bool,
    pub filter: Filter,
}

impl Alike {
    #[inline(always)]
    pub(super) fn levels(self) -> Range<u32> {
        self.first_level..self.first_level + 1 + u32::from(self.is_between_levels)
    }

    /// How much of each sample comes from one of [`Self::levels`], given [`Detail::level`].
    #[inline(always)]
    pub(super) fn shares(self, levels: &Reals, number: u32) -> Reals {
        per_lane(|lane| {
            let upper = levels[lane] - f64::from(self.first_level);
            if number == self.first_level {
                1.0 - upper
            } else {
                upper
            }
        })
    }
}

impl Detail {
    /// `wanted` is from the shader's operands alone, and `least` holds the floats that clamp it.
    #[inline(always)]
    pub(super) fn new(
        wanted: &Reals,
        least: Option<&Chunk>,
        sampler: &Sampler,
        shape: &ImageShape,
    ) -> Self {
        let unclamped = per_lane(|lane| wanted[lane] + f64::from(sampler.lod_bias));
        let least = least.unwrap_or(&const { Chunk::splat(f32::NAN.to_bits()) });
        let lod = per_lane(|lane| {
            let least = sampler.min_lod.max(least.float(lane));
            unclamped[lane]
                .max(least.into())
                .min(sampler.max_lod.into())
        });
        let mut level = per_lane(|lane| lod[lane].max(0.0).min(f64::from(shape.mip_levels - 1)));
        if sampler.mip_filter == Filter::Nearest {
            level = per_lane(|lane| (level[lane] + 0.5).ceil() - 1.0);
        }
        let floor = per_lane(|lane| level[lane].floor());
        Self {
            unclamped,
            level,
            first: integers(&floor),
            minified: Chunk::mask(|lane| lod[lane] > 0.0).signs(),
            between: Chunk::mask(|lane| level[lane] > floor[lane]).signs(),
        }
    }

    /// Takes from `rest` the lanes that are filtered as its first is.
    #[inline(always)]
    pub(super) fn next_alike(&self, sampler: &Sampler, rest: &mut u32) -> Option<Alike> {
        let leader = rest.trailing_zeros();
        let first_level = *self.first.0.get(leader as usize)?;
        let leads = |lanes: u32| lanes >> leader & 1 != 0;
        let as_leader = |lanes: u32| if leads(lanes) { lanes } else { !lanes };
        let mut lanes = *rest & self.first.test(|first| first == first_level);
        lanes &= as_leader(self.between);
        if sampler.min_filter != sampler.mag_filter {
            lanes &= as_leader(self.minified);
        }
        *rest &= !lanes;
        Some(Alike {
            lanes,
            first_level,
            is_between_levels: leads(self.between),
            filter: if leads(self.minified) {
                sampler.min_filter
            } else {
                sampler.mag_filter
            },
        })
    }
}

/// The level of detail at which a step along either gradient covers one texel.
pub(super) fn lod_of_gradients(gradients: [[f32; 3]; 2], extent: [u32; 3], axes: usize) -> f64 {
    let squared = |gradient: [f32; 3]| {
        (0..axes)
            .map(|axis| (f64::from(gradient[axis]) * f64::from(extent[axis])).powi(2))
            .sum::<f64>()
    };
    pxfm::f_log2(squared(gradients[0]).max(squared(gradients[1]))) / 2.0
}
