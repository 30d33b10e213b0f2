//! IEEE 754's basic operations, on 16, 32 and 64 bits.
//!
//! Each is computed in a wider format and rounded again. For these operations that equals rounding
//! once, because each format has more than twice the precision of the next narrower one.

use numerics::float::{DOUBLE, FloatFormat, HALF, Rounding, SINGLE};
use rustc_apfloat::{Float, Round, ieee};
use serde::{Deserialize, Serialize};

use super::{Ignore, Operation, Visitor, Width, half};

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
    fn exponent_bits(self) -> u64 {
        self.sign_bit() - (1 << self.format().fraction_bits)
    }

    #[inline(always)]
    pub(crate) fn float(self, bits: u64) -> f64 {
        match self {
            Self::LONG => f64::from_bits(bits),
            Self::WORD => f64::from(f32::from_bits(bits as u32)),
            _ => f64::from(half::decode(bits as u32)),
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
            _ => half::encode_double(value).into(),
        }
    }

    /// The same for a value that may first be rounded to an `f32`, if it is to be a half.
    #[inline(always)]
    pub(crate) fn short_float_bits(self, value: f64) -> u64 {
        match self {
            Self::LONG | Self::WORD => self.float_bits(value),
            _ => half::encode(value as f32).into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    FusedMultiplyAdd,
    /// `a * b + c`, with the product rounded. The next three are `a * b - c`, `a + b * c` and
    /// `a - b * c`.
    ProductPlus,
    ProductMinus,
    PlusProduct,
    MinusProduct,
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
    /// Some of three operands are NaNs, and some are not.
    PartlyNan,
}

impl FloatOp {
    pub(super) fn is_predicate(self) -> bool {
        matches!(
            self,
            Self::Equal | Self::Less | Self::LessEqual | Self::Unordered | Self::PartlyNan
        )
    }

    #[inline(always)]
    pub(crate) fn accept<V: Visitor>(self, v: V) -> V::Output {
        match self {
            Self::Add => visit!(v, |w, a, b, _| w.short_float_bits(w.float(a) + w.float(b))),
            Self::Subtract => visit!(v, |w, a, b, _| w.short_float_bits(w.float(a) - w.float(b))),
            Self::Multiply => visit!(v, |w, a, b, _| w.short_float_bits(w.float(a) * w.float(b))),
            Self::Divide => visit!(v, |w, a, b, _| w.short_float_bits(w.float(a) / w.float(b))),
            Self::FusedMultiplyAdd => visit!(v, |w, a, b, c| {
                let (a, b, c) = (w.float(a), w.float(b), w.float(c));
                match w {
                    Width::LONG => w.float_bits(a.mul_add(b, c)),
                    Width::WORD => w.float_bits((a as f32).mul_add(b as f32, c as f32).into()),
                    _ => half::encode(half::multiply_add(a as f32, b as f32, c as f32)).into(),
                }
            }),
            Self::ProductPlus => {
                visit!(v, |w, a, b, c| w
                    .short_float_bits(product(w, a, b) + w.float(c)))
            }
            Self::ProductMinus => {
                visit!(v, |w, a, b, c| w
                    .short_float_bits(product(w, a, b) - w.float(c)))
            }
            Self::PlusProduct => {
                visit!(v, |w, a, b, c| w
                    .short_float_bits(w.float(a) + product(w, b, c)))
            }
            Self::MinusProduct => {
                visit!(v, |w, a, b, c| w
                    .short_float_bits(w.float(a) - product(w, b, c)))
            }
            Self::Sqrt => visit!(v, |w, a, _, _| w.short_float_bits(w.float(a).sqrt())),
            Self::Min => visit!(v, |w, a, b, _| choose(
                w,
                a,
                b,
                a | b,
                w.float(a) < w.float(b)
            )),
            Self::Max => visit!(v, |w, a, b, _| choose(
                w,
                a,
                b,
                a & b,
                w.float(a) > w.float(b)
            )),
            Self::Floor => visit!(v, |w, a, _, _| w.short_float_bits(w.float(a).floor())),
            Self::Ceil => visit!(v, |w, a, _, _| w.short_float_bits(w.float(a).ceil())),
            Self::Trunc => visit!(v, |w, a, _, _| w.short_float_bits(w.float(a).trunc())),
            Self::RoundEven => visit!(v, |w, a, _, _| w
                .short_float_bits(w.float(a).round_ties_even())),
            Self::Flush => visit!(v, |w, a, _, _| {
                if a & w.exponent_bits() == 0 {
                    a & w.sign_bit()
                } else {
                    a
                }
            }),
            Self::Equal => visit!(v, |w, a, b, _| u64::from(w.float(a) == w.float(b))),
            Self::Less => visit!(v, |w, a, b, _| u64::from(w.float(a) < w.float(b))),
            Self::LessEqual => visit!(v, |w, a, b, _| u64::from(w.float(a) <= w.float(b))),
            Self::PartlyNan => visit!(v, |w, a, b, c| {
                let first = w.float(a).is_nan();
                u64::from((first != w.float(b).is_nan()) | (first != w.float(c).is_nan()))
            }),
            Self::Unordered => {
                visit!(v, |w, a, b, _| u64::from(
                    w.float(a).is_nan() | w.float(b).is_nan()
                ))
            }
        }
    }

    /// The formula of [`Operation::Loose`].
    pub(crate) fn loosely<V: Visitor>(self, v: V) -> Option<V::Output> {
        macro_rules! of {
            (|$a:pat_param, $b:pat_param, $c:pat_param| $result:expr) => {
                visit!(v, |_, a, b, c| {
                    let ($a, $b, $c) = (
                        f32::from_bits(a as u32),
                        f32::from_bits(b as u32),
                        f32::from_bits(c as u32),
                    );
                    u64::from($result.to_bits())
                })
            };
        }
        Some(match self {
            Self::Add => of!(|a, b, _| a + b),
            Self::Subtract => of!(|a, b, _| a - b),
            Self::Multiply => of!(|a, b, _| a * b),
            Self::FusedMultiplyAdd => of!(|a, b, c| a.mul_add(b, c)),
            Self::ProductPlus => of!(|a, b, c| a * b + c),
            Self::ProductMinus => of!(|a, b, c| a * b - c),
            Self::PlusProduct => of!(|a, b, c| a + b * c),
            Self::MinusProduct => of!(|a, b, c| a - b * c),
            _ => return None,
        })
    }

    pub(crate) fn has_loose_form(self) -> bool {
        self.loosely(Ignore).is_some()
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

/// A product that is rounded to its width.
#[inline(always)]
fn product(w: Width, a: u64, b: u64) -> f64 {
    let exact = w.float(a) * w.float(b);
    match w {
        Width::WORD => (exact as f32).into(),
        _ => w.float(w.short_float_bits(exact)),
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
