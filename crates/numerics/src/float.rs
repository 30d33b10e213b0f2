//! Binary floating-point formats no wider than `f64`, with correctly rounded conversions.

use serde::{Deserialize, Serialize};

/// The direction in which an inexact result is rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rounding {
    NearestEven,
    TowardZero,
    Up,
    Down,
}

/// An IEEE 754 style format, given by the widths of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
}

/// IEEE 754 binary16.
pub const HALF: FloatFormat = FloatFormat::new(5, 10);
/// IEEE 754 binary32.
pub const SINGLE: FloatFormat = FloatFormat::new(8, 23);
/// IEEE 754 binary64.
pub const DOUBLE: FloatFormat = FloatFormat::new(11, 52);

impl FloatFormat {
    pub const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }

    pub const fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of positive infinity, which are also the mask of the exponent field.
    pub const fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The exact value of `bits`. A NaN keeps its sign and payload.
    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        if self == DOUBLE {
            return f64::from_bits(bits);
        }
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let exponent = bits & self.infinity();
        let widened = fraction << (52 - self.fraction_bits);
        let magnitude = if exponent == self.infinity() {
            DOUBLE.infinity() | widened
        } else if exponent == 0 {
            let unit = (1024 - self.bias() - self.fraction_bits as i32) as u64;
            (fraction as f64 * f64::from_bits(unit << 52)).to_bits()
        } else {
            ((exponent >> self.fraction_bits) + (1023 - self.bias()) as u64) << 52 | widened
        };
        f64::from_bits(magnitude | u64::from(bits & self.sign_bit() != 0) << 63)
    }

    /// The bits of `value`, rounded once. A NaN becomes quiet and keeps the top of its payload.
    #[inline]
    pub fn encode(self, value: f64, rounding: Rounding) -> u64 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        let fraction = value.to_bits() & ((1 << 52) - 1);
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
        if value.is_nan() {
            let payload = (fraction | 1 << 51) >> (52 - self.fraction_bits);
            sign | self.infinity() | payload
        } else if value.is_infinite() {
            sign | self.infinity()
        } else if exponent == 0 {
            self.round(negative, fraction, -1074, rounding)
        } else {
            self.round(negative, fraction | 1 << 52, exponent - 1075, rounding)
        }
    }

    /// The bits of `significand` × 2^`exponent`, negated if `negative`, rounded once.
    #[inline]
    pub fn round(self, negative: bool, significand: u64, exponent: i32, rounding: Rounding) -> u64 {
        let sign = if negative { self.sign_bit() } else { 0 };
        if significand == 0 {
            return sign;
        }
        let away_from_zero = rounding
            == if negative {
                Rounding::Down
            } else {
                Rounding::Up
            };
        let top = (exponent + significand.ilog2() as i32).max(1 - self.bias());
        if top > self.bias() {
            let overflows = away_from_zero || rounding == Rounding::NearestEven;
            return sign | (self.infinity() - u64::from(!overflows));
        }
        let dropped = top - self.fraction_bits as i32 - exponent;
        let rounded = if dropped <= 0 {
            significand << -dropped
        } else {
            let dropped = dropped.min(65);
            let kept = (u128::from(significand) >> dropped) as u64;
            let rest = u128::from(significand) & ((1 << dropped) - 1);
            let half = 1 << (dropped - 1);
            let up = match rounding {
                Rounding::NearestEven => rest > half || rest == half && kept & 1 == 1,
                _ => away_from_zero && rest != 0,
            };
            kept + u64::from(up)
        };
        // The implicit bit, and any carry out of the fraction, add themselves to the exponent.
        sign | ((((top + self.bias() - 1) as u64) << self.fraction_bits) + rounded)
    }

    pub fn largest(self) -> f64 {
        self.decode(self.infinity() - 1)
    }

    pub fn smallest_normal(self) -> f64 {
        self.decode(1 << self.fraction_bits)
    }

    /// The distance from 1 to the next number.
    pub fn epsilon(self) -> f64 {
        1.0 / (1_u64 << self.fraction_bits) as f64
    }

    /// The spacing of the numbers at `value`; at a power of two, the wider one.
    pub fn ulp(self, value: f64) -> f64 {
        let power = f64::from_bits(value.to_bits() & DOUBLE.infinity());
        power.max(self.smallest_normal()) * self.epsilon()
    }

    pub fn rounded(self, value: f64, rounding: Rounding) -> f64 {
        self.decode(self.encode(value, rounding))
    }
}
