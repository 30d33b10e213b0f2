//! IEEE 754's basic operations, on 16, 32 and 64 bits.
//!
//! Each is computed in `f64` and rounded again. For these operations that equals rounding once,
//! because `f64` has more than twice the precision of the narrower formats.

use numerics::float::{DOUBLE, FloatFormat, HALF, Rounding, SINGLE};
use rustc_apfloat::{Float, Round, ieee};

use super::{Operation, Visitor, Width};

impl Width {
    #[inline(always)]
    pub(crate) fn format(self) -> FloatFormat {
        match self {
            Self::LONG => DOUBLE,
            Self::WORD => SINGLE,
            _ => HALF,
        }
    }

    #[inline(always)]
    pub(crate) fn float(self, bits: u64) -> f64 {
        match self {
            Self::LONG => f64::from_bits(bits),
            Self::WORD => f64::from(f32::from_bits(bits as u32)),
            _ => decode_half(bits),
        }
    }

    /// Rounds to nearest. Every NaN becomes the same one, so that hosts agree.
    #[inline(always)]
    pub(crate) fn float_bits(self, value: f64) -> u64 {
        match self {
            Self::LONG if value.is_nan() => 0x7ff8 << 48,
            Self::LONG => value.to_bits(),
            Self::WORD if (value as f32).is_nan() => 0x7fc0 << 16,
            Self::WORD => u64::from((value as f32).to_bits()),
            _ => encode_half(value),
        }
    }
}

/// The exponent field that the least normal half has as an `f64`.
const LEAST_HALF_EXPONENT: u64 = 1023 - 14;
/// How many more bits of fraction an `f64` has.
const HALF_SHIFT: u32 = 52 - 10;

/// [`FloatFormat::decode`] without branches, so that it makes vector code.
#[inline(always)]
fn decode_half(bits: u64) -> f64 {
    let (exponent, widened) = (bits & HALF.infinity(), (bits & 0x7fff) << HALF_SHIFT);
    let least = LEAST_HALF_EXPONENT << 52;
    let denormal = f64::from_bits(widened | least) - f64::from_bits(least);
    let magnitude = if exponent == 0 {
        denormal.to_bits()
    } else if exponent == HALF.infinity() {
        widened | DOUBLE.infinity()
    } else {
        widened + least - (1 << 52)
    };
    f64::from_bits(magnitude | (bits & HALF.sign_bit()) << 48)
}

/// The same for [`FloatFormat::encode`], to nearest. Adding a number whose last place is that of
/// the result makes the processor round, and leaves the significand in the low bits.
#[inline(always)]
fn encode_half(value: f64) -> u64 {
    let magnitude = value.abs().min(65536.0);
    let exponent = magnitude
        .max(f64::from_bits(LEAST_HALF_EXPONENT << 52))
        .to_bits()
        >> 52;
    let aligner = f64::from_bits((exponent + u64::from(HALF_SHIFT)) << 52);
    let significand = (magnitude + aligner).to_bits() - aligner.to_bits();
    let bits = ((exponent - LEAST_HALF_EXPONENT) << 10) + significand;
    if value.is_nan() {
        0x7e00
    } else {
        bits | value.to_bits() >> 48 & HALF.sign_bit()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    FusedMultiplyAdd,
    Sqrt,
    /// A NaN loses to a number, and -0 is below +0.
    Min,
    Max,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Replaces a denormal with a zero of its sign.
    Flush,
    /// This and the two below are false if an operand is a NaN.
    Equal,
    Less,
    LessEqual,
    Unordered,
}

impl FloatOp {
    pub(super) fn is_predicate(self) -> bool {
        matches!(
            self,
            Self::Equal | Self::Less | Self::LessEqual | Self::Unordered
        )
    }

    #[inline(always)]
    pub(crate) fn accept<V: Visitor>(self, v: V) -> V::Output {
        match self {
            Self::Add => v.visit(|w, a, b, _| w.float_bits(w.float(a) + w.float(b))),
            Self::Subtract => v.visit(|w, a, b, _| w.float_bits(w.float(a) - w.float(b))),
            Self::Multiply => v.visit(|w, a, b, _| w.float_bits(w.float(a) * w.float(b))),
            Self::Divide => v.visit(|w, a, b, _| w.float_bits(w.float(a) / w.float(b))),
            Self::FusedMultiplyAdd => v.visit(|w, a, b, c| {
                let (a, b, c) = (w.float(a), w.float(b), w.float(c));
                // Here `f64` is too narrow for the sum of an exact `f32` product.
                w.float_bits(match w {
                    Width::WORD => f64::from((a as f32).mul_add(b as f32, c as f32)),
                    _ => a.mul_add(b, c),
                })
            }),
            Self::Sqrt => v.visit(|w, a, _, _| w.float_bits(w.float(a).sqrt())),
            Self::Min => v.visit(|w, a, b, _| choose(w, a, b, a | b, w.float(a) < w.float(b))),
            Self::Max => v.visit(|w, a, b, _| choose(w, a, b, a & b, w.float(a) > w.float(b))),
            Self::Floor => v.visit(|w, a, _, _| w.float_bits(w.float(a).floor())),
            Self::Ceil => v.visit(|w, a, _, _| w.float_bits(w.float(a).ceil())),
            Self::Trunc => v.visit(|w, a, _, _| w.float_bits(w.float(a).trunc())),
            Self::RoundEven => v.visit(|w, a, _, _| w.float_bits(w.float(a).round_ties_even())),
            Self::Flush => v.visit(|w, a, _, _| {
                if a & w.format().infinity() == 0 {
                    a & w.sign_bit()
                } else {
                    a
                }
            }),
            Self::Equal => v.visit(|w, a, b, _| u64::from(w.float(a) == w.float(b))),
            Self::Less => v.visit(|w, a, b, _| u64::from(w.float(a) < w.float(b))),
            Self::LessEqual => v.visit(|w, a, b, _| u64::from(w.float(a) <= w.float(b))),
            Self::Unordered => {
                v.visit(|w, a, b, _| u64::from(w.float(a).is_nan() | w.float(b).is_nan()))
            }
        }
    }

    pub(super) fn directed(self, width: Width, operands: [u64; 3], rounding: Rounding) -> u64 {
        let exact = match width {
            Width::LONG => self.in_software::<ieee::Double>(operands, rounding),
            Width::WORD => self.in_software::<ieee::Single>(operands, rounding),
            _ => self.in_software::<ieee::Half>(operands, rounding),
        };
        match exact {
            Some(bits) => width.float_bits(width.float(bits)),
            None => Operation::Float(self).evaluate(width, operands),
        }
    }

    /// `None` for an operation that no API asks to round in a direction.
    fn in_software<F: Float>(self, operands: [u64; 3], rounding: Rounding) -> Option<u64> {
        let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
        let round = match rounding {
            Rounding::NearestEven => Round::NearestTiesToEven,
            Rounding::TowardZero => Round::TowardZero,
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
        };
        let result = match self {
            Self::Add => a.add_r(b, round),
            Self::Subtract => a.sub_r(b, round),
            Self::Multiply => a.mul_r(b, round),
            Self::Divide => a.div_r(b, round),
            Self::FusedMultiplyAdd => a.mul_add_r(b, c, round),
            _ => return None,
        };
        Some(result.value.to_bits() as u64)
    }
}

/// `a` if it wins or `b` is a NaN, `tie` if they are equal, else `b`.
#[inline(always)]
fn choose(w: Width, a: u64, b: u64, tie: u64, a_wins: bool) -> u64 {
    if w.float(a) == w.float(b) {
        tie
    } else if a_wins | w.float(b).is_nan() {
        a
    } else {
        b
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_convert_as_the_general_format_does() {
        for bits in 0..=u64::from(u16::MAX) {
            let value = HALF.decode(bits);
            assert_eq!(decode_half(bits).to_bits(), value.to_bits());
            if value.is_nan() {
                assert_eq!(encode_half(value), 0x7e00);
                continue;
            }
            let next = HALF.decode(bits + 1).abs().min(65536.0).copysign(value);
            let tie = value.midpoint(next);
            for near in [
                value,
                tie.next_down(),
                tie,
                tie.next_up(),
                value * 1e9,
                value * 1e-300,
            ] {
                assert_eq!(
                    encode_half(near),
                    HALF.encode(near, Rounding::NearestEven),
                    "{near}"
                );
            }
        }
    }
}
