//! What sampling an image may give, by the formulas of the OpenCL SPIR-V Environment
//! specification's chapter "Image Addressing and Filtering".
//!
//! Vulkan's and D3D's formulas differ from these only exactly on an edge between texels, where
//! either neighbour is allowed anyway. Nothing here is shared with the reference device, which
//! these values judge.

use std::ops::RangeInclusive;

/// How far off a device may place a coordinate, in texels: D3D's eight bits of fraction.
pub const SUBTEXEL: f64 = 1.0 / 256.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Outside the image is undefined.
    None,
    /// Outside the image is zero.
    Clamp,
    ClampToEdge,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
}

/// One channel of an image.
#[derive(Clone, Copy, Debug)]
pub struct Channel<'a> {
    /// One to three sizes, none of them zero.
    pub size: &'a [usize],
    /// As many as the sizes make, with x changing fastest.
    pub texels: &'a [f64],
}

/// The texels that one axis selects, each with its weight. One may lie outside the image.
type Taps = Vec<(i64, f64)>;

impl Sampler {
    /// The ranges in which the result at `point` may lie, before any error of arithmetic. There
    /// are none if it may be undefined.
    pub fn sample(self, channel: Channel<'_>, point: &[f64]) -> Vec<RangeInclusive<f64>> {
        let mut choices = vec![Vec::new()];
        for (&coordinate, &size) in point.iter().zip(channel.size) {
            let own = self.placements(coordinate, size as f64);
            let extended = choices.iter().flat_map(|before: &Vec<Taps>| {
                (own.iter()).map(|&at| [&before[..], &[self.taps(at, size as f64)]].concat())
            });
            choices = extended.collect();
        }
        let values = choices.iter().map(|axes| self.blend(channel, axes));
        let mut values = values.collect::<Option<Vec<_>>>().unwrap_or_default();
        values.sort_by(f64::total_cmp);
        values.dedup();
        match (self.filter, &values[..]) {
            (Filter::Linear, &[least, .., most]) => vec![least..=most],
            _ => values.into_iter().map(|value| value..=value).collect(),
        }
    }

    /// The coordinates, in texels, at which a device's result can be at its least or its most.
    fn placements(self, coordinate: f64, size: f64) -> Vec<f64> {
        if !self.normalized && self.filter == Filter::Nearest {
            return vec![coordinate];
        }
        let at = coordinate * if self.normalized { size } else { 1.0 };
        let (low, high) = (at - SUBTEXEL, at + SUBTEXEL);
        // A linear result turns only at a texel's centre.
        vec![low, (at.floor() + 0.5).clamp(low, high), high]
    }

    fn taps(self, at: f64, size: f64) -> Taps {
        let (unit, last) = (at / size, size as i64 - 1);
        let at = match self.addressing {
            Addressing::Repeat => (unit - unit.floor()) * size,
            Addressing::MirroredRepeat => {
                (unit - 2.0 * (0.5 * unit).round_ties_even()).abs() * size
            }
            _ => at,
        };
        let address = |index: f64| match self.addressing {
            Addressing::None | Addressing::Clamp => index as i64,
            Addressing::ClampToEdge | Addressing::MirroredRepeat => (index as i64).clamp(0, last),
            Addressing::Repeat => (index as i64).rem_euclid(last + 1),
        };
        let (first, fraction) = ((at - 0.5).floor(), (at - 0.5).rem_euclid(1.0));
        match self.filter {
            Filter::Nearest => vec![(address(at.floor()), 1.0)],
            Filter::Linear => vec![
                (address(first), 1.0 - fraction),
                (address(first + 1.0), fraction),
            ],
        }
    }

    /// A texel outside the image makes the result undefined, or counts as zero.
    fn blend(self, Channel { size, texels }: Channel<'_>, axes: &[Taps]) -> Option<f64> {
        let (Some((taps, inner_axes)), Some((&count, size))) =
            (axes.split_last(), size.split_last())
        else {
            return texels.first().copied();
        };
        let slice = texels.len() / count;
        let weighted = taps.iter().map(|&(index, weight)| {
            match usize::try_from(index).ok().filter(|&index| index < count) {
                Some(index) => {
                    let texels = &texels[index * slice..][..slice];
                    Some(weight * self.blend(Channel { size, texels }, inner_axes)?)
                }
                None => (self.addressing == Addressing::Clamp).then_some(0.0),
            }
        });
        weighted.sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROW: Channel = Channel {
        size: &[3],
        texels: &[10.0, 20.0, 50.0],
    };

    fn sampler(normalized: bool, addressing: Addressing, filter: Filter) -> Sampler {
        Sampler {
            normalized,
            addressing,
            filter,
        }
    }

    #[test]
    fn each_addressing_mode_tiles_the_line_in_its_own_way() {
        for (addressing, expected) in [
            (Addressing::Clamp, [0, 0, 0, 0, 10, 20, 50, 0, 0, 0, 0]),
            (
                Addressing::ClampToEdge,
                [10, 10, 10, 10, 10, 20, 50, 50, 50, 50, 50],
            ),
            (
                Addressing::Repeat,
                [50, 10, 20, 50, 10, 20, 50, 10, 20, 50, 10],
            ),
            (
                Addressing::MirroredRepeat,
                [50, 50, 20, 10, 10, 20, 50, 50, 20, 10, 10],
            ),
        ] {
            for (texel, value) in (-4..).zip(expected.map(f64::from)) {
                let centre = [(f64::from(texel) + 0.5) / 3.0];
                let nearest = sampler(true, addressing, Filter::Nearest).sample(ROW, &centre);
                assert_eq!(nearest, [value..=value], "{addressing:?} at {texel}");
                let linear = sampler(true, addressing, Filter::Linear).sample(ROW, &centre);
                let (least, most) = linear[0].clone().into_inner();
                assert!(least - 1e-9 <= value && value <= most + 1e-9 && most - least < 0.4);
            }
        }
    }

    #[test]
    fn only_an_unnormalised_edge_has_one_nearest_texel() {
        let nearest = |normalized| sampler(normalized, Addressing::Clamp, Filter::Nearest);
        assert_eq!(nearest(false).sample(ROW, &[1.0]), [20.0..=20.0]);
        let either = [10.0..=10.0, 20.0..=20.0];
        assert_eq!(nearest(true).sample(ROW, &[1.0 / 3.0]), either);
    }

    #[test]
    fn a_filter_weighs_the_eight_texels_around_a_point() {
        // The value is x + 10y + 100z, which interpolation keeps.
        let texels = [0.0, 1.0, 10.0, 11.0, 100.0, 101.0, 110.0, 111.0];
        let (size, texels) = (&[2; 3], &texels);
        let linear = sampler(false, Addressing::None, Filter::Linear);
        let ranges = linear.sample(Channel { size, texels }, &[0.75, 1.0, 1.25]);
        let (exact, slack) = (0.25 + 5.0 + 75.0, 111.0 * SUBTEXEL);
        assert_eq!(ranges, [exact - slack..=exact + slack]);
    }

    #[test]
    fn with_no_addressing_even_a_weight_of_zero_outside_is_undefined() {
        let linear = sampler(false, Addressing::None, Filter::Linear);
        assert_eq!(linear.sample(ROW, &[2.5]), []);
    }
}
