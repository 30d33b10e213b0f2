//! bfloat16 and the 8-bit floats. The machine has no arithmetic for them: a value is its bits, and is
//! converted to or from an ordinary float.

use numerics::float::Rounding;

use crate::arithmetic::{End, Number, Width};
use crate::ir::Scalar;
use crate::lower::Builder;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::lower) enum Encoding {
    BFloat16,
    /// It has no infinity, and one NaN of each sign.
    E4M3,
    E5M2,
}

impl Encoding {
    pub(in crate::lower) fn width(self) -> Width {
        if self == Self::BFloat16 {
            Width::HALF
        } else {
            Width::BYTE
        }
    }

    /// The bits of its fraction, the exponent of its least normal value, and its greatest finite
    /// value's bits. The next bits are those of its infinity, or of E4M3's NaN.
    fn layout(self) -> (i64, i64, u32) {
        match self {
            Self::BFloat16 => (7, -126, 0x7f7f),
            Self::E4M3 => (3, -6, 0x7e),
            Self::E5M2 => (2, -14, 0x7b),
        }
    }
}

impl Builder {
    /// The same value in 32 bits.
    pub(in crate::lower) fn decode_float(&self, x: Scalar, encoding: Encoding) -> Scalar {
        let bits = self.resize(x, Width::WORD);
        let from_half = |bits| self.resize_float(self.resize(bits, Width::HALF), Width::WORD);
        self.unvaried(|| match encoding {
            Encoding::BFloat16 => self.shl(bits, self.word(16)),
            Encoding::E5M2 => from_half(self.shl(bits, self.word(8))),
            Encoding::E4M3 => {
                // As a half, the same exponent and fraction give 1/256 of the value.
                let rest = self.and(bits, self.word(0x7f));
                let sign = self.shl(self.xor(bits, rest), self.word(8));
                let small = from_half(self.or(sign, self.shl(rest, self.word(7))));
                let nan = self.word(f32::NAN.to_bits());
                self.select(
                    self.eq(rest, self.word(0x7f)),
                    nan,
                    self.fmul(small, self.float(small, 256.0)),
                )
            }
        })
    }

    /// `x` is an ordinary float. With no `rounding`, either neighbour is allowed. If it `saturates`,
    /// what is too large, infinity too, becomes the greatest finite value.
    pub(in crate::lower) fn encode_float(
        &self,
        x: Scalar,
        encoding: Encoding,
        rounding: Option<Rounding>,
        saturates: bool,
    ) -> Scalar {
        let rounding = rounding.unwrap_or_else(|| match self.floats.end() {
            None => Rounding::NearestEven,
            Some(End::Low) => Rounding::Down,
            Some(End::High) => Rounding::Up,
        });
        let (fraction_bits, least, greatest) = encoding.layout();
        self.unvaried(|| {
            let x = self.resize_float(x, Width::LONG);
            let (high, number) = (x.high.word(), |value: i64| self.word(value as u32));
            let biased = self.and(self.shr(high, number(20)), number(0x7ff));
            // An exponent past 200 is too large for every encoding.
            let above_least = self.smin(
                self.smax(self.sub(biased, number(1023 + least)), number(0)),
                number(200 - least),
            );
            let power = self.sub(number(1023 + fraction_bits - least), above_least);
            let scale = Scalar::pair(Scalar::ZERO.low, self.shl(power, number(20)).low);
            let bound = self.float(x, f64::from(1 << (fraction_bits + 1)));
            let scaled = self.fclamp(self.fmul(x, scale), self.fneg(bound), bound);
            let units = self.convert_rounding(
                scaled,
                Number::Float,
                Number::Signed,
                Width::WORD,
                Some(rounding),
            );
            let bits = self.add(
                self.shl(above_least, number(fraction_bits)),
                self.abs(units),
            );
            let is_negative = self.is_negative(high);
            let rounds_inward = match rounding {
                Rounding::TowardZero => self.boolean(true),
                Rounding::Up => is_negative,
                Rounding::Down => self.not(is_negative),
                _ => self.boolean(false),
            };
            let stays_finite = self.or(
                self.boolean(saturates),
                self.and(rounds_inward, self.is_finite(x)),
            );
            let most = self.select(stays_finite, self.word(greatest), self.word(greatest + 1));
            let sign = encoding.width().sign_bit() as u32;
            let magnitude = self.select(self.is_nan(x), self.word(sign - 1), self.min(bits, most));
            let signed = self.or(
                magnitude,
                self.select(is_negative, self.word(sign), Scalar::ZERO),
            );
            self.resize(signed, encoding.width())
        })
    }
}
