//! The math library. A result is the correctly rounded `f64`, rounded again to its own width.

use serde::{Deserialize, Serialize};

use super::Width;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum MathOp {
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    SinPi,
    CosPi,
    TanPi,
    AsinPi,
    AcosPi,
    AtanPi,
    Atan2Pi,
    Exp,
    Exp2,
    Exp10,
    ExpM1,
    Log,
    Log2,
    Log10,
    Log1P,
    Pow,
    InverseSqrt,
    Cbrt,
    Hypot,
    Erf,
    Erfc,
    Gamma,
    LogGamma,
    Degrees,
    Radians,
    /// Rounds ties away from zero.
    Round,
    /// The remainder with the sign of the first operand.
    Remainder,
    /// The remainder of the quotient rounded to nearest.
    NearestRemainder,
    NextAfter,
    /// The significand, from 0.5 up to 1.
    Significand,
    /// The second operand of these three is a signed 32-bit integer.
    Ldexp,
    IntegerPower,
    IntegerRoot,
    /// These three give a signed 32-bit integer.
    Exponent,
    GammaSign,
    NearestQuotient,
}

impl MathOp {
    pub(super) fn gives_integer(self) -> bool {
        matches!(
            self,
            Self::Exponent | Self::GammaSign | Self::NearestQuotient
        )
    }

    /// Its operands and its result are floats, so it gives the same for every NaN.
    pub(crate) fn takes_only_floats(self) -> bool {
        !matches!(self, Self::Ldexp | Self::IntegerPower | Self::IntegerRoot)
            && !self.gives_integer()
    }

    pub(super) fn evaluate(self, width: Width, [a, b, _]: [u64; 3]) -> u64 {
        let (x, y, n) = (width.float(a), width.float(b), b as i32);
        let integer = |value: i32| u64::from(value as u32);
        width.float_bits(match self {
            Self::Sin => pxfm::f_sin(x),
            Self::Cos => pxfm::f_cos(x),
            Self::Tan => pxfm::f_tan(x),
            Self::Asin => pxfm::f_asin(x),
            Self::Acos => pxfm::f_acos(x),
            Self::Atan => pxfm::f_atan(x),
            Self::Atan2 => pxfm::f_atan2(x, y),
            Self::Sinh => pxfm::f_sinh(x),
            Self::Cosh => pxfm::f_cosh(x),
            Self::Tanh => pxfm::f_tanh(x),
            Self::Asinh => pxfm::f_asinh(x),
            Self::Acosh => pxfm::f_acosh(x),
            Self::Atanh => pxfm::f_atanh(x),
            Self::SinPi => pxfm::f_sinpi(x),
            Self::CosPi => pxfm::f_cospi(x),
            Self::TanPi => pxfm::f_tanpi(x),
            Self::AsinPi => pxfm::f_asinpi(x),
            Self::AcosPi => pxfm::f_acospi(x),
            Self::AtanPi => pxfm::f_atanpi(x),
            Self::Atan2Pi => pxfm::f_atan2pi(x, y),
            Self::Exp => pxfm::f_exp(x),
            Self::Exp2 => pxfm::f_exp2(x),
            Self::Exp10 => pxfm::f_exp10(x),
            Self::ExpM1 => pxfm::f_expm1(x),
            Self::Log => pxfm::f_log(x),
            Self::Log2 => pxfm::f_log2(x),
            Self::Log10 => pxfm::f_log10(x),
            Self::Log1P => pxfm::f_log1p(x),
            Self::Pow => pxfm::f_pow(x, y),
            Self::InverseSqrt => pxfm::f_rsqrt(x),
            Self::Cbrt => pxfm::f_cbrt(x),
            Self::Hypot => pxfm::f_hypot(x, y),
            Self::Erf => pxfm::f_erf(x),
            Self::Erfc => pxfm::f_erfc(x),
            Self::Gamma => pxfm::f_tgamma(x),
            Self::LogGamma => pxfm::f_lgamma(x),
            Self::Degrees => x.to_degrees(),
            Self::Radians => x.to_radians(),
            Self::Round => x.round(),
            Self::Remainder => libm::fmod(x, y),
            Self::NearestRemainder => libm::remainder(x, y),
            Self::NextAfter => return next_after(width, a, b),
            Self::Significand => libm::frexp(x).0,
            Self::Ldexp => libm::scalbn(x, n),
            Self::IntegerPower => pxfm::f_pow(x, n.into()),
            Self::IntegerRoot => integer_root(x, n),
            Self::Exponent => return integer(libm::frexp(x).1),
            Self::GammaSign => return integer(libm::lgamma_r(x).1),
            Self::NearestQuotient => return integer(libm::remquo(x, y).1),
        })
    }
}

fn next_after(width: Width, from: u64, toward: u64) -> u64 {
    let (x, y) = (width.float(from), width.float(toward));
    if x.is_nan() || y.is_nan() {
        width.float_bits(f64::NAN)
    } else if x == y {
        toward
    } else if x == 0.0 {
        toward & width.sign_bit() | 1
    } else if (x < y) == (x > 0.0) {
        width.wrap(from.wrapping_add(1))
    } else {
        width.wrap(from.wrapping_sub(1))
    }
}

fn integer_root(x: f64, n: i32) -> f64 {
    let odd = n & 1 == 1;
    if n == 0 || x < 0.0 && !odd {
        return f64::NAN;
    }
    let n = f64::from(n);
    let mut root = pxfm::f_pow(x.abs(), n.recip());
    // `1 / n` is inexact; the first-order term makes up for its error.
    let error = (-n).mul_add(n.recip(), 1.0) / n;
    if root.is_normal() {
        root += root * error * pxfm::f_log(x.abs());
    }
    if odd { root.copysign(x) } else { root }
}
