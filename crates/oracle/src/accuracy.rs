//! Float arithmetic as a language allows it: each operation gives every result that is legal.
//!
//! The figures are those of WGSL's "Floating Point Accuracy", Vulkan's "Precision of Individual
//! Operations" (for GLSL), the Direct3D 11.3 functional specification's instruction reference, and
//! the OpenCL SPIR-V environment's "Relative Error as ULPs". HLSL runs on Direct3D and on Vulkan,
//! so it gets the worse of the two.

use std::f64::consts::{LN_2, LOG2_E, PI};

use crate::interval::Interval;
use numerics::float::{DOUBLE, FloatFormat, HALF, Rounding, SINGLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Wgsl,
    Hlsl,
    Glsl,
    OpenCl,
}

/// Direct3D's bound on the relative error of `exp`, `log`, `rcp` and `rsq`.
const DIRECT3D_RELATIVE: f64 = 1.0 / (1 << 21) as f64;
const DIRECT3D_SINE: f64 = 0.0008;

#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub language: Language,
    pub format: FloatFormat,
    /// No operation has an error, so a formula gives its exact value.
    is_ideal: bool,
}

impl Arithmetic {
    pub fn new(language: Language, format: FloatFormat) -> Self {
        Self {
            language,
            format,
            is_ideal: false,
        }
    }

    pub(crate) fn ideal(self) -> Self {
        Self {
            is_ideal: true,
            ..self
        }
    }

    /// The figure for this format.
    pub(crate) fn by_format<T>(self, half: T, wider: T) -> T {
        if self.format == HALF { half } else { wider }
    }

    /// "Correctly rounded": either neighbour of the exact result.
    pub fn round(self, exact: Interval) -> Interval {
        self.representable(exact, Rounding::Down, Rounding::Up)
    }

    /// Within an absolute error, or else correctly rounded.
    pub fn within(self, error: f64, exact: Interval) -> Interval {
        if self.is_ideal {
            return exact;
        }
        let wide = exact.widen(error);
        let inside = self.representable(wide, Rounding::Up, Rounding::Down);
        if inside.is_defined() {
            inside.hull(self.round(exact))
        } else {
            self.round(wide)
        }
    }

    pub(crate) fn within_ulps(self, ulps: f64, exact: Interval) -> Interval {
        // Vulkan asks no more of a double than of a single.
        let is_lax = self.format == DOUBLE && self.language != Language::OpenCl;
        let format = if is_lax { SINGLE } else { self.format };
        if exact.min == exact.max {
            // A power of two has the narrower spacing, that of the numbers below it. One that only
            // bounds an interval may stand for a number above.
            return self.within(ulps * format.ulp(exact.magnitude().next_down()), exact);
        }
        let at = |bound: f64| self.within(ulps * format.ulp(bound), bound.into());
        at(exact.min).hull(at(exact.max))
    }

    /// "Inherited from" a formula. Vulkan allows its largest error on both sides of the exact value.
    pub fn inherited(self, formula: impl Fn(Self) -> Interval) -> Interval {
        let legal = formula(self);
        if self.is_ideal || self.language == Language::Wgsl {
            return legal;
        }
        let exact = formula(self.ideal());
        legal.hull(self.within((legal - exact).magnitude(), exact))
    }

    fn representable(self, real: Interval, min: Rounding, max: Rounding) -> Interval {
        if self.is_ideal || !real.is_defined() {
            return real;
        }
        let (format, least) = (self.format, self.format.smallest_normal());
        let rounded = Interval::new(format.rounded(real.min, min), format.rounded(real.max, max))
            .provided(real.magnitude() <= format.largest());
        // A denormal may be flushed to zero.
        match rounded.min < least && rounded.max > -least {
            true => rounded.hull(0.0.into()),
            false => rounded,
        }
    }

    /// Adds what Direct3D allows, if the language is its own. It gives no figures for halves.
    fn or_direct3d(self, legal: Interval, direct3d: impl FnOnce() -> Interval) -> Interval {
        match self.language == Language::Hlsl && self.format != HALF {
            true => legal.hull(direct3d()),
            false => legal,
        }
    }

    fn or_direct3d_relative(self, legal: Interval, exact: Interval) -> Interval {
        let error = exact.magnitude() * DIRECT3D_RELATIVE;
        self.or_direct3d(legal, || self.within(error, exact))
    }
}

/// The operations of shaders, from which the others inherit their accuracy.
impl Arithmetic {
    pub fn add(self, a: Interval, b: Interval) -> Interval {
        self.round(a + b)
    }

    pub fn sub(self, a: Interval, b: Interval) -> Interval {
        self.round(a - b)
    }

    pub fn mul(self, a: Interval, b: Interval) -> Interval {
        self.round(a * b)
    }

    /// The product with a constant that the format may not hold.
    pub fn scale(self, a: Interval, constant: f64) -> Interval {
        self.mul(a, self.round(Interval::from(constant).approximate(|c| c)))
    }

    pub fn div(self, a: Interval, b: Interval) -> Interval {
        let least = self.format.smallest_normal();
        let in_range = b.min.abs().min(b.max.abs()) >= least && b.magnitude() <= 1.0 / least;
        self.within_ulps(2.5, a / b).provided(in_range)
    }

    pub(crate) fn reciprocal(self, x: Interval) -> Interval {
        let one = Interval::from(1.0);
        self.or_direct3d_relative(self.div(one, x), one / x)
    }

    /// In any order: no partial sum is larger than that of the magnitudes.
    pub fn sum(self, terms: impl IntoIterator<Item = Interval>) -> Interval {
        let (mut exact, mut largest, mut count) = (Interval::from(0.0), 0.0, 0.0);
        for term in terms {
            (exact, largest, count) = (exact + term, largest + term.magnitude(), count + 1.0);
        }
        if count <= 2.0 || self.is_ideal {
            return self.round(exact);
        }
        let error = (count - 2.0) * self.format.ulp(largest).max(self.format.smallest_normal());
        (self.round(exact.widen(error))).provided(largest <= self.format.largest())
    }

    /// In any order, of factors whose partial products are normal.
    pub fn product(self, factors: impl IntoIterator<Item = Interval>) -> Interval {
        let (mut exact, mut count) = (Interval::from(1.0), 0.0);
        for factor in factors {
            (exact, count) = (exact * factor, count + 1.0);
        }
        if count <= 2.0 || self.is_ideal {
            return self.round(exact);
        }
        self.round(exact.widen((count - 2.0) * self.format.epsilon() * exact.magnitude()))
    }

    pub fn dot(self, a: &[Interval], b: &[Interval]) -> Interval {
        self.sum(a.iter().zip(b).map(|(&a, &b)| self.mul(a, b)))
    }

    pub(crate) fn inverse_sqrt(self, x: Interval) -> Interval {
        let exact = x.approximate(|x| 1.0 / x.sqrt());
        self.or_direct3d_relative(self.within_ulps(2.0, exact), exact)
    }

    pub fn sqrt(self, x: Interval) -> Interval {
        self.div(1.0.into(), self.inverse_sqrt(x))
    }

    fn exponential(self, x: Interval, exact: Interval) -> Interval {
        self.within_ulps(self.by_format(1.0, 3.0) + 2.0 * x.magnitude(), exact)
    }

    pub fn exp2(self, x: Interval) -> Interval {
        let exact = x.approximate(libm::exp2);
        self.or_direct3d_relative(self.exponential(x, exact), exact)
    }

    pub fn exp(self, x: Interval) -> Interval {
        let legal = self.exponential(x, x.approximate(libm::exp));
        match self.language {
            Language::Hlsl => legal.hull(self.exp2(self.scale(x, LOG2_E))),
            _ => legal,
        }
    }

    fn logarithm(self, x: Interval, exact: Interval) -> Interval {
        let near_one = self.within(0.5_f64.powi(self.by_format(7, 21)), exact);
        let elsewhere = self.or_direct3d_relative(self.within_ulps(3.0, exact), exact);
        match (x.min >= 0.5 && x.max <= 2.0, x.max < 0.5 || x.min > 2.0) {
            (true, _) => near_one,
            (_, true) => elsewhere,
            _ => near_one.hull(elsewhere),
        }
    }

    pub fn log2(self, x: Interval) -> Interval {
        self.logarithm(x, x.approximate(libm::log2))
    }

    pub fn log(self, x: Interval) -> Interval {
        let legal = self.logarithm(x, x.approximate(libm::log));
        match self.language {
            Language::Hlsl => legal.hull(self.scale(self.log2(x), LN_2)),
            _ => legal,
        }
    }

    pub fn pow(self, x: Interval, y: Interval) -> Interval {
        self.exp2(self.mul(y, self.log2(x)))
    }

    /// The sine or cosine of a number.
    pub fn wave(self, function: fn(f64) -> f64, x: f64) -> Interval {
        let exact = Interval::from(x).approximate(function);
        let legal = self.within(0.5_f64.powi(self.by_format(7, 11)), exact);
        (self.or_direct3d(legal, || self.within(DIRECT3D_SINE, exact))).provided(x.abs() <= PI)
    }

    pub fn atan(self, x: Interval) -> Interval {
        self.within_ulps(self.by_format(5.0, 4096.0), x.approximate(libm::atan))
    }

    pub fn atan2(self, y: Interval, x: Interval) -> Interval {
        let at = |x: f64| y.approximate(|y| libm::atan2(y, x));
        let is_normal = y.min.abs().min(y.max.abs()) >= self.format.smallest_normal();
        let in_range = self.div(y, x).is_defined() && is_normal && !y.contains(0.0);
        let ulps = self.by_format(5.0, 4096.0);
        (self.within_ulps(ulps, at(x.min).hull(at(x.max)))).provided(in_range)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EPSILON: f64 = f32::EPSILON as f64;

    fn single(language: Language) -> Arithmetic {
        Arithmetic::new(language, SINGLE)
    }

    #[test]
    fn a_bound_admits_the_numbers_within_it_and_no_others() {
        let wgsl = single(Language::Wgsl);
        assert_eq!(
            wgsl.div(3.0.into(), 2.0.into()),
            Interval::new(1.5 - 2.0 * EPSILON, 1.5 + 2.0 * EPSILON)
        );
        assert_eq!(
            wgsl.div(3.0.into(), 3.0.into()),
            Interval::new(1.0 - EPSILON, 1.0 + EPSILON)
        );
        assert_eq!(wgsl.add(1.0.into(), 0.5.into()), 1.5.into());
        assert_eq!(
            wgsl.add(1.0.into(), 1e-10.into()),
            Interval::new(1.0, 1.0 + EPSILON)
        );
        let sine = wgsl.wave(libm::sin, 0.0);
        assert_eq!(sine, Interval::new(-1.0 / 2048.0, 1.0 / 2048.0));
        assert!(
            single(Language::Hlsl)
                .wave(libm::sin, 0.0)
                .contains(0.00079)
        );
    }

    #[test]
    fn nothing_is_promised_outside_the_stated_range() {
        let (wgsl, half) = (
            single(Language::Wgsl),
            Arithmetic::new(Language::Wgsl, HALF),
        );
        for result in [
            wgsl.wave(libm::cos, 4.0),
            wgsl.div(1.0.into(), 3e38.into()),
            wgsl.sqrt(0.0.into()),
            wgsl.atan2(0.0.into(), 1.0.into()),
            half.exp(12.0.into()),
            half.sum([60000.0, 60000.0, -60000.0].map(Interval::from)),
        ] {
            assert!(!result.is_defined(), "{result:?}");
        }
    }

    #[test]
    fn a_denormal_may_be_flushed() {
        let product = single(Language::Glsl).mul(1e-20.into(), 1e-20.into());
        assert!(product.contains(0.0) && product.contains(1e-40) && !product.contains(2e-40));
    }

    #[test]
    fn a_sum_holds_every_order() {
        let [a, b, c] = [1e8_f32, 3.0, -1e8];
        let sum = single(Language::Wgsl).sum([a, b, c].map(|x| f64::from(x).into()));
        for result in [(a + b) + c, (a + c) + b] {
            assert!(sum.contains(result.into()));
        }
    }
}
