//! Conversions to and from floats.

use numerics::float::Rounding;
use serde::{Deserialize, Serialize};

use super::{Width, low_word};

/// How the bits of a scalar are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Number {
    #[default]
    Unsigned,
    Signed,
    Float,
}

/// A conversion to an integer saturates, and takes a NaN to zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Conversion {
    pub from: Number,
    pub to: Number,
    /// The width of the result.
    pub width: Width,
    pub rounding: Rounding,
}

impl Conversion {
    #[inline(always)]
    pub(crate) fn evaluate(self, width: Width, bits: u64) -> u64 {
        let integer = match self.from {
            Number::Unsigned => i128::from(bits),
            Number::Signed => i128::from(width.signed(bits)),
            Number::Float
                if self.to == Number::Float
                    && width <= Width::WORD
                    && self.rounding == Rounding::NearestEven =>
            {
                return self.width.short_float_bits(width.float(bits));
            }
            Number::Float => return self.convert_float(width.float(bits)),
        };
        match self.to {
            Number::Float if width <= Width::WORD => self.convert_float(integer as i64 as f64),
            Number::Float => {
                let (format, magnitude) = (self.width.format(), integer.unsigned_abs() as u64);
                self.width
                    .wrap(format.round(integer < 0, magnitude, 0, self.rounding))
            }
            Number::Unsigned => integer.clamp(0, self.width.ones().into()) as u64,
            Number::Signed => self.saturate_signed(integer.min(i64::MAX.into()) as i64),
        }
    }

    #[inline(always)]
    fn convert_float(self, value: f64) -> u64 {
        let whole = match self.rounding {
            Rounding::NearestEven => value.round_ties_even(),
            Rounding::TowardZero => value.trunc(),
            Rounding::Up => value.ceil(),
            Rounding::Down => value.floor(),
        };
        let (ones, sign_bit) = (self.width.ones() as f64, self.width.sign_bit() as f64);
        match self.to {
            Number::Unsigned if self.width <= Width::WORD => self.saturate(whole, 0.0, ones),
            Number::Signed if self.width <= Width::WORD => {
                self.saturate(whole, -sign_bit, sign_bit - 1.0)
            }
            Number::Unsigned => (whole as u64).min(self.width.ones()),
            Number::Signed => self.saturate_signed(whole as i64),
            Number::Float if self.rounding == Rounding::NearestEven || value.is_nan() => {
                self.width.float_bits(value)
            }
            Number::Float => self
                .width
                .wrap(self.width.format().encode(value, self.rounding)),
        }
    }

    /// The same as `as`, for up to 32 bits, in a formula that makes vector code.
    #[inline(always)]
    fn saturate(self, whole: f64, least: f64, most: f64) -> u64 {
        let number = if whole.is_nan() { 0.0 } else { whole };
        self.width.wrap(low_word(number.clamp(least, most)).into())
    }

    #[inline(always)]
    fn saturate_signed(self, value: i64) -> u64 {
        let most = (self.width.sign_bit() - 1) as i64;
        self.width.wrap(value.clamp(-most - 1, most) as u64)
    }
}
