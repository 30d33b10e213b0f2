//! Estimates of the common functions of the math library, in formulas that make vector code.
//!
//! An estimate is within [`ERROR`] of the true value, or is a NaN. It almost always decides how that
//! value rounds to a float32 or a half. Where it does not, the library is asked, so the result is
//! the library's in every case.

use std::f64::consts::{FRAC_1_PI, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_10, LOG2_E, LOG10_2, PI};

use super::{MathOp, UNITS, Visitor, Width};

/// The largest relative error of an estimate. The worst, that of `pow`, is about a quarter of it.
const ERROR: f64 = 1.0 / (1_u64 << 40) as f64;

/// What an estimate's formula gives where the library must be asked. No other NaN leaves one.
pub(crate) const UNSURE: u32 = u32::MAX;

impl MathOp {
    /// The formula of an estimate, for widths up to 32.
    pub(crate) fn estimate<V: Visitor>(self, v: V) -> Option<V::Output> {
        macro_rules! of {
            (|$x:pat_param, $y:pat_param| $estimate:expr) => {
                v.visit(
                    #[inline(always)]
                    |w, a, b, _| {
                        let ($x, $y) = (w.float(a), w.float(b));
                        round(w, $estimate)
                    },
                )
            };
        }
        Some(match self {
            Self::Sin => of!(|x, _| sin(x)),
            Self::Cos => of!(|x, _| cos(x)),
            Self::Tan => of!(|x, _| sin(x) / cos(x)),
            Self::Asin => of!(|x, _| atan2(x, ((1.0 - x) * (1.0 + x)).sqrt())),
            Self::Acos => of!(|x, _| atan2(((1.0 - x) * (1.0 + x)).sqrt(), x)),
            Self::Atan => of!(|x, _| atan2(x, 1.0)),
            Self::Atan2 => of!(|y, x| atan2(y, x)),
            Self::Sinh => of!(|x, _| sinh(x)),
            Self::Cosh => of!(|x, _| cosh(x)),
            Self::Tanh => of!(|x, _| tanh(x)),
            Self::Exp => of!(|x, _| exp2(x * LOG2_E)),
            Self::Exp2 => of!(|x, _| exp2(x)),
            Self::Exp10 => of!(|x, _| exp2(x * LOG2_10)),
            Self::Log => of!(|x, _| log2(x) * LN_2),
            Self::Log2 => of!(|x, _| log2(x)),
            Self::Log10 => of!(|x, _| log2(x) * LOG10_2),
            Self::Pow => of!(|x, y| exp2(y * log2(x))),
            Self::InverseSqrt => of!(|x, _| inverse_sqrt(x)),
            Self::Degrees => of!(|x, _| x.to_degrees()),
            Self::Radians => of!(|x, _| x.to_radians()),
            Self::Round => of!(|x, _| x.round()),
            Self::Remainder => of!(|x, y| remainder(x, y)),
            _ => return None,
        })
    }
}

#[inline(always)]
fn round(width: Width, estimate: f64) -> u64 {
    let (low, high) = (estimate * (1.0 - ERROR), estimate * (1.0 + ERROR));
    let (bits, is_sure) = match width {
        Width::WORD => ((low as f32).to_bits(), low as f32 == high as f32),
        _ => {
            let bits = width.float_bits(low);
            (
                bits as u32,
                (bits == width.float_bits(high)) & !low.is_nan(),
            )
        }
    };
    u64::from(if is_sure { bits } else { UNSURE })
}

/// The sum of `terms[n] * x^n`. Its even and odd terms are summed apart, so that fewer steps wait for
/// one another.
#[inline(always)]
fn series<const N: usize>(terms: [f64; N], x: f64) -> f64 {
    let mut sums = [terms[N - 2], terms[N - 1]];
    for n in (0..N - 2).rev() {
        let sum = &mut sums[(N - n) % 2];
        *sum = sum.mul_add(x * x, terms[n]);
    }
    sums[(N + 1) % 2].mul_add(x, sums[N % 2])
}

/// `1 / (first + n * step)!`, for each `n`.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut factorial, mut k) = ([0.0; N], 1.0, 1);
    while k < first + N * step {
        factorial *= k as f64;
        if k >= first && (k - first).is_multiple_of(step) {
            terms[(k - first) / step] = 1.0 / factorial;
        }
        k += 1;
    }
    terms
}

/// 1, 1/3, 1/5 and so on.
const fn inverse_odds<const N: usize>() -> [f64; N] {
    let (mut terms, mut n) = ([0.0; N], 0);
    while n < N {
        terms[n] = 1.0 / (2 * n + 1) as f64;
        n += 1;
    }
    terms
}

#[inline(always)]
fn nan_unless(holds: bool, value: f64) -> f64 {
    if holds { value } else { f64::NAN }
}

#[inline(always)]
fn sin(x: f64) -> f64 {
    let shifted = x.mul_add(FRAC_1_PI, UNITS);
    sine_from(x, shifted - UNITS, shifted.to_bits())
}

#[inline(always)]
fn cos(x: f64) -> f64 {
    let shifted = x.mul_add(FRAC_1_PI, 0.5) + UNITS;
    sine_from(x, (shifted - UNITS) - 0.5, shifted.to_bits())
}

/// The sine of `x - turns * π`, which is at most π/2 from zero, negated if `count` is odd.
#[inline(always)]
fn sine_from(x: f64, turns: f64, count: u64) -> f64 {
    /// What `PI` falls short of π by.
    const PI_REST: f64 = 1.224_646_799_147_353_2e-16;
    let rest = (-turns).mul_add(PI_REST, (-turns).mul_add(PI, x));
    let sine = rest * series(const { inverse_factorials::<9>(1, 2) }, -(rest * rest));
    nan_unless(x.abs() < 4e6, f64::from_bits(sine.to_bits() ^ count << 63))
}

/// Two numbers for which `2^x` is `scale * (1 + growth)`.
#[inline(always)]
fn scale_and_growth(x: f64) -> (f64, f64) {
    // Beyond this, every result is zero or infinite in a float32. A NaN stays one.
    let x = x.clamp(-200.0, 200.0);
    let shifted = x + UNITS;
    let rest = (x - (shifted - UNITS)) * LN_2;
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (
        scale,
        rest * series(const { inverse_factorials::<11>(1, 1) }, rest),
    )
}

#[inline(always)]
fn exp2(x: f64) -> f64 {
    let (scale, growth) = scale_and_growth(x);
    scale.mul_add(growth, scale)
}

/// `e^x - 1`, for an `x` that is not negative.
#[inline(always)]
fn exp_m1(x: f64) -> f64 {
    let (scale, growth) = scale_and_growth(x * LOG2_E);
    scale * growth + (scale - 1.0)
}

#[inline(always)]
fn sinh(x: f64) -> f64 {
    let grown = exp_m1(x.abs());
    (0.5 * (grown + grown / (grown + 1.0))).copysign(x)
}

#[inline(always)]
fn cosh(x: f64) -> f64 {
    let power = exp2(x.abs() * LOG2_E);
    0.5 * (power + 1.0 / power)
}

#[inline(always)]
fn tanh(x: f64) -> f64 {
    let grown = exp_m1(2.0 * x.abs());
    (grown / (grown + 2.0)).copysign(x)
}

/// It is minus infinity for +0, which makes `pow` right there too.
#[inline(always)]
fn log2(x: f64) -> f64 {
    const LEAST: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    // `x` is `2^exponent * m`, with `m` from √½ to √2. The exponent is biased, to keep it positive.
    let biased = x.to_bits().wrapping_add(1.0_f64.to_bits() - LEAST) >> 52;
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased.wrapping_sub(1023) << 52));
    let exponent = f64::from_bits(UNITS.to_bits() | biased) - (UNITS + 1023.0);
    let ratio = (m - 1.0) / (m + 1.0);
    let sum = series(const { inverse_odds::<9>() }, ratio * ratio);
    let log = (2.0 * LOG2_E * ratio).mul_add(sum, exponent);
    match x.to_bits() {
        0 => f64::NEG_INFINITY,
        _ => nan_unless((x > 0.0) & (x < f64::INFINITY), log),
    }
}

#[inline(always)]
fn atan2(y: f64, x: f64) -> f64 {
    const TAN_OF_AN_EIGHTH: f64 = std::f64::consts::SQRT_2 - 1.0;
    let is_steep = y.abs() > x.abs();
    let rise = if is_steep { x.abs() } else { y.abs() };
    let run = if is_steep { y.abs() } else { x.abs() };
    // The series is quick only near zero, so a larger angle is measured from π/4.
    let is_large = rise > TAN_OF_AN_EIGHTH * run;
    let slope = if is_large { rise - run } else { rise } / if is_large { rise + run } else { run };
    let small = slope * series(const { inverse_odds::<16>() }, -(slope * slope));
    let angle = if is_large { FRAC_PI_4 + small } else { small };
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    if x < 0.0 { PI - angle } else { angle }.copysign(y)
}

/// One step of Newton's method doubles the precision of a float32's result.
#[inline(always)]
fn inverse_sqrt(x: f64) -> f64 {
    let guess = f64::from(1.0 / (x as f32).sqrt());
    guess * (-0.5 * x * guess).mul_add(guess, 1.5)
}

/// It is exact, since a small quotient times a float32 is.
#[inline(always)]
fn remainder(x: f64, y: f64) -> f64 {
    let quotient = (x / y).trunc();
    nan_unless(quotient.abs() < 6e7, (x - quotient * y).copysign(x))
}

#[cfg(test)]
mod tests {
    use super::MathOp::*;
    use super::*;
    use crate::arithmetic::Apply;

    const ESTIMATED: [MathOp; 22] = [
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
        Exp,
        Exp2,
        Exp10,
        Log,
        Log2,
        Log10,
        Pow,
        InverseSqrt,
        Degrees,
        Radians,
        Round,
        Remainder,
    ];

    /// Returns whether the estimate was sure.
    fn check(op: MathOp, width: Width, a: u32, b: u32) -> bool {
        let operands = [a.into(), b.into(), 0];
        let estimate = op.estimate(Apply(width, operands)).unwrap();
        let is_sure = estimate != u64::from(UNSURE);
        let exact = op.evaluate(width, operands);
        assert!(!is_sure || estimate == exact, "{op:?} of {a:#x}, {b:#x}");
        is_sure
    }

    #[test]
    fn a_sure_estimate_is_the_librarys_result() {
        let special = [
            0.0, 1e-45, 1e-38, 0.5, 1.0, 2.0, 3.0, 88.8, 128.0, 150.0, 3e38,
        ];
        let special = special.into_iter().chain([f32::INFINITY, f32::NAN]);
        let special = Vec::from_iter(special.flat_map(|x| [x, -x].map(f32::to_bits)));
        let mut random = fastrand::Rng::with_seed(11);
        for op in ESTIMATED {
            for (&a, &b) in special
                .iter()
                .flat_map(|a| special.iter().map(move |b| (a, b)))
            {
                check(op, Width::WORD, a, b);
            }
            let mut sure = 0;
            for _ in 0..20_000 {
                check(op, Width::WORD, random.u32(..), random.u32(..));
                check(
                    op,
                    Width::HALF,
                    random.u32(..1 << 16),
                    random.u32(..1 << 16),
                );
                let [a, b] = [random.f32(), 40.0 * random.f32() - 20.0].map(f32::to_bits);
                check(op, Width::WORD, b, a);
                sure += u32::from(check(op, Width::WORD, a, b));
            }
            assert!(sure > 19_900, "{op:?} is sure of only {sure}");
        }
    }

    /// Rounding hides an error that is too large in all but a few of the operands.
    #[test]
    fn estimates_are_well_within_their_error() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..50_000 {
            let mut within = |most: f32| f64::from(most * (2.0 * random.f32() - 1.0));
            let (unit, wide, far) = (within(1.0), within(88.0), within(3e6));
            let near_a_zero = f64::from((far.round() * FRAC_PI_2 / 2.0) as f32);
            let (base, positive) = (f64::from((1.0 + unit) as f32), wide.abs());
            let power = f64::from((wide / base.log2()) as f32);
            let pairs = [
                (sin(far), pxfm::f_sin(far)),
                (sin(near_a_zero), pxfm::f_sin(near_a_zero)),
                (cos(near_a_zero), pxfm::f_cos(near_a_zero)),
                (atan2(unit, wide / 88.0), pxfm::f_atan2(unit, wide / 88.0)),
                (exp2(wide * LOG2_E), pxfm::f_exp(wide)),
                (sinh(unit), pxfm::f_sinh(unit)),
                (tanh(unit), pxfm::f_tanh(unit)),
                (log2(base), pxfm::f_log2(base)),
                (exp2(power * log2(base)), pxfm::f_pow(base, power)),
                (inverse_sqrt(positive), pxfm::f_rsqrt(positive)),
            ];
            for (number, (estimate, exact)) in pairs.into_iter().enumerate() {
                let is_off = (estimate - exact).abs() > ERROR / 4.0 * exact.abs();
                assert!(!is_off, "function {number}: {estimate} for {exact}");
            }
        }
    }
}
