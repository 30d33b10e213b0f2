//! Chooses arguments. The first parameter takes its domain's values in turn, so that every edge is
//! met, and the others take theirs by a generator that the overload seeds.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use super::{Number, Overload, Parameter, Type};
use numerics::float::{FloatFormat, Rounding};

/// How often a call is chosen anew before its operation counts as never defined.
pub(super) const TRIES: usize = 200;
pub(super) const COMPONENT_TRIES: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Domain {
    /// The edges of the type, and some ordinary values. No float is denormal, infinite or NaN.
    Any,
    /// `Any`, with infinities and NaN.
    Special,
    /// Values whose sums and products are far from overflow.
    Moderate,
    /// Small multiples of a half, or small integers.
    Small,
    Positive,
    /// From -1 to 1.
    Unit,
    Angle,
    /// Those that a half holds, and a few that it does not.
    Half,
    /// The integers from the first to the second.
    Range(i32, i32),
}

const MODERATE: [f64; 16] = [
    0.0, 1.0, -1.0, 0.5, -0.5, 1.5, -2.5, 0.1, -0.3, 0.75, 2.0, 3.7, -4.25, 5.3, -7.6, 9.0,
];
const SMALL: [f64; 10] = [1.0, -1.5, 2.0, 0.5, -3.0, 0.0, 2.5, -1.0, 3.0, -2.0];
const POSITIVE: [f64; 14] = [
    1.0, 2.0, 0.5, 0.1, 3.7, 4.0, 0.75, 1.25, 10.0, 100.3, 0.003, 1000.0, 7.0, 0.0,
];
const UNIT: [f64; 16] = [
    0.0, 1.0, -1.0, 0.5, -0.5, 0.1, -0.2, 0.25, 0.33, -0.4, 0.6, -0.75, 0.8, 0.97, -0.9, 0.01,
];
const ANGLE: [f64; 16] = [
    0.0, 1.0, -1.0, 0.5, FRAC_PI_4, -FRAC_PI_2, 2.0, -2.5, 3.125, -0.1, 0.001, -3.0, 1.3, PI,
    100.0, -1000.5,
];
const HALF: [f64; 12] = [
    0.0,
    1.0,
    -2.5,
    65504.0,
    0.1,
    -0.375,
    1024.0,
    -65504.0,
    1.0009765625,
    -1000.3,
    0.00006103515625,
    77.25,
];
/// Each is cut to the width of the type.
const BIT_PATTERNS: [u64; 7] = [
    0x5555_5555_5555_5555,
    0xaaaa_aaaa_aaaa_aaaa,
    0x0123_4567_1234_5678,
    0xfedc_ba98_89ab_cdef,
    0x0000_f000_00f0_0f10,
    0x7f80_01ff_807f_ff01,
    0x0000_0c00_0000_0000,
];

impl Domain {
    fn values(self, scalar: Type) -> Vec<Number> {
        match (self, scalar) {
            (_, Type::Bool) => [0, 1].map(Number::Integer).into(),
            (_, Type::Float(format)) => {
                let rounded = (self.reals(format).into_iter())
                    .map(|real| format.rounded(real, Rounding::NearestEven));
                rounded.map(Number::Float).collect()
            }
            _ => {
                let integers = self.integers(scalar).into_iter();
                (integers.map(|value| Number::Integer(scalar.wrap(value)))).collect()
            }
        }
    }

    fn reals(self, format: FloatFormat) -> Vec<f64> {
        let (largest, least, epsilon) =
            (format.largest(), format.smallest_normal(), format.epsilon());
        match self {
            Self::Any => {
                // Cases for rounding: ties, a number just below one, and where fractions run out.
                let (whole, below_half) = (1.0 / epsilon, 0.5 - epsilon / 4.0);
                let rounding = [2.5, -3.5, whole - 0.5, whole + 1.0, below_half];
                let edges = [-0.0, largest, -least, -largest, least, 1.0 + epsilon];
                [&MODERATE[..], &rounding, &edges, &[-1000.7]].concat()
            }
            Self::Special => {
                let (nan, infinity) = (f64::NAN, f64::INFINITY);
                let finite = [0.0, -0.0, 1.0, -2.5, largest, -least, 0.1];
                [&[nan, infinity][..], &finite, &[-infinity]].concat()
            }
            Self::Moderate => MODERATE.into(),
            Self::Small => SMALL.into(),
            Self::Positive => [&POSITIVE[..], &[largest / 8.0, least, 1.0 + epsilon]].concat(),
            Self::Unit => UNIT.into(),
            Self::Angle => ANGLE.into(),
            Self::Half => HALF.into(),
            Self::Range(min, max) => (min..=max).map(f64::from).collect(),
        }
    }

    fn integers(self, scalar: Type) -> Vec<i128> {
        let (top, middle) = (1 << (scalar.bits() - 1), 1 << (scalar.bits() / 2));
        match self {
            Self::Range(min, max) => (min..=max).map(i128::from).collect(),
            Self::Small | Self::Moderate if scalar.is_signed() => vec![1, -2, 3, 0, -1, 5, -7, 4],
            Self::Small | Self::Moderate => vec![1, 2, 3, 0, 6, 5, 7, 4],
            _ => {
                let edges = [0, -1, top, 1, top - 1, 2, -2, top + 1, middle, middle - 1];
                let ordinary = [7, -100, 100, 255, -129, 12345];
                [&edges[..], &ordinary, &BIT_PATTERNS.map(i128::from)].concat()
            }
        }
    }
}

pub(super) struct Chooser {
    parameters: Vec<(Parameter, Vec<Number>)>,
    /// The first parameter's next value.
    turn: usize,
    state: u64,
}

impl Chooser {
    pub(super) fn new(name: &str, overload: Overload, all: &[Parameter], attempt: u64) -> Self {
        let with_values = |own: &Parameter| (*own, own.domain.values(own.form.scalar));
        let mut chooser = Self {
            parameters: all.iter().map(with_values).collect(),
            turn: 0,
            state: attempt,
        };
        let form = overload.form;
        let seeds = [form.scalar.bits() as usize, form.width, form.vectors];
        for seed in name.bytes().map(usize::from).chain(seeds) {
            chooser.state ^= seed as u64;
            chooser.state = chooser.random();
        }
        // A test with few calls meets only some of the values, so each width starts at another.
        chooser.turn = 8 * (form.width - 1) + attempt as usize;
        for (index, parameter) in all.iter().enumerate() {
            if parameter.is_constant {
                let value = chooser.any(index);
                chooser.parameters[index].1 = vec![value];
            }
        }
        chooser
    }

    /// SplitMix64.
    fn random(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.random().is_multiple_of(count)
    }

    fn any(&mut self, parameter: usize) -> Number {
        let random = self.random();
        let values = &self.parameters[parameter].1;
        values[(random % values.len() as u64) as usize]
    }

    fn next(&mut self, parameter: usize) -> Number {
        let values = &self.parameters[parameter].1;
        // Flags in turn would make every vector of them the same.
        if parameter > 0 || values.len() <= 2 {
            return self.any(parameter);
        }
        self.turn += 1;
        values[(self.turn - 1) % values.len()]
    }

    /// The calls of lanes that work together, which now and then all pass the same.
    pub(super) fn calls(&mut self, lanes: usize) -> Vec<Vec<Vec<Number>>> {
        match lanes > 1 && self.one_in(5) {
            true => vec![self.call(); lanes],
            false => (0..lanes).map(|_| self.call()).collect(),
        }
    }

    fn call(&mut self) -> Vec<Vec<Number>> {
        let mut call: Vec<Vec<Number>> = Vec::with_capacity(self.parameters.len());
        for index in 0..self.parameters.len() {
            let own = self.parameters[index].0;
            let is_like = |(other, _): &(Parameter, _)| {
                (other.form, other.domain) == (own.form, own.domain) && !own.is_constant
            };
            let like = self.parameters[..index].iter().position(is_like);
            let components = own.form.components();
            let one_value_in = if own.form.scalar == Type::Bool { 3 } else { 12 };
            let mut argument = match like {
                // Equal arguments, and equal components, are edges of their own.
                Some(like) if self.one_in(7) => call[like].clone(),
                _ if components > 1 && self.one_in(one_value_in) => {
                    vec![self.any(index); components]
                }
                _ => (0..components).map(|_| self.next(index)).collect(),
            };
            // Or a width that divides the number of values would tie each to one component.
            if index == 0 {
                argument.rotate_left((self.random() % components as u64) as usize);
            }
            call.push(argument);
        }
        call
    }

    /// Chooses one component of each argument again, but not a scalar that others share.
    pub(super) fn replace(&mut self, call: &mut [Vec<Number>], component: usize) {
        let width = call.iter().map(Vec::len).max().unwrap_or(1);
        for (index, argument) in call.iter_mut().enumerate() {
            if argument.len() == width {
                argument[component] = self.next(index);
            }
        }
    }
}
