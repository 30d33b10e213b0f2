//! Closed intervals of real numbers. Every operation rounds outward, so its result holds the exact
//! result for any points of its operands.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// How far, in units of an `f64`'s last place, `libm` is taken to be from the exact result.
const LIBRARY_ERROR: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub min: f64,
    pub max: f64,
}

impl Interval {
    /// The result of an operation that is undefined, or may overflow. It spreads as a NaN does.
    pub const UNDEFINED: Self = Self {
        min: f64::NAN,
        max: f64::NAN,
    };

    pub fn new(min: f64, max: f64) -> Self {
        match min.is_finite() && max.is_finite() && min <= max {
            true => Self { min, max },
            false => Self::UNDEFINED,
        }
    }

    pub(crate) fn is_defined(self) -> bool {
        !self.min.is_nan()
    }

    pub fn contains(self, value: f64) -> bool {
        self.min <= value && value <= self.max
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        self.min.abs().max(self.max.abs())
    }

    pub fn hull(self, other: Self) -> Self {
        // Which of two zeros `min` and `max` give depends on the build. The sum is always +0.
        Self::new(self.min.min(other.min) + 0.0, self.max.max(other.max) + 0.0)
            .provided(self.is_defined() && other.is_defined())
    }

    pub fn provided(self, condition: bool) -> Self {
        if condition { self } else { Self::UNDEFINED }
    }

    pub fn widen(self, distance: f64) -> Self {
        self + Self::new(-distance, distance)
    }

    /// The image under a monotonic function that `f64` computes exactly.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        (Self::from(function(self.min)).hull(function(self.max).into())).provided(self.is_defined())
    }

    /// The image under a monotonic function that is built on `libm`.
    pub(crate) fn approximate(self, function: impl Fn(f64) -> f64) -> Self {
        let image = self.map(function);
        let error = |bound: f64| bound.abs() * (LIBRARY_ERROR * f64::EPSILON);
        Self::new(image.min - error(image.min), image.max + error(image.max))
    }

    /// A rounded result, and the sign of what the exact one has beyond it.
    fn around(rounded: f64, rest: f64) -> Self {
        if rest < 0.0 {
            Self::new(rounded.next_down(), rounded)
        } else if rest > 0.0 {
            Self::new(rounded, rounded.next_up())
        } else {
            rounded.into()
        }
    }

    fn quotient(a: f64, b: f64) -> Self {
        Self::around(a / b, libm::fma(-(a / b), b, a) * b.signum())
    }

    fn corners(self, other: Self, operation: impl Fn(f64, f64) -> Self) -> Self {
        let with = |left| operation(left, other.min).hull(operation(left, other.max));
        with(self.min).hull(with(self.max))
    }
}

impl From<f64> for Interval {
    fn from(value: f64) -> Self {
        Self::new(value, value)
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.max, -self.min)
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        // Knuth's TwoSum.
        let sum = |a: f64, b: f64| {
            let rounded = a + b;
            let b_part = rounded - a;
            Self::around(rounded, (a - (rounded - b_part)) + (b - b_part))
        };
        Self::new(sum(self.min, other.min).min, sum(self.max, other.max).max)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.corners(other, |a, b| Self::around(a * b, libm::fma(a, b, -(a * b))))
    }
}

impl Div for Interval {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.corners(other, Self::quotient)
            .provided(!other.contains(0.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inexact_result_lies_between_neighbours() {
        let [one, three] = [1.0, 3.0].map(Interval::from);
        assert_eq!(one + three, 4.0.into());
        assert_eq!(one + 1e-30.into(), Interval::new(1.0, 1.0_f64.next_up()));
        assert_eq!(one - 1e-30.into(), Interval::new(1.0_f64.next_down(), 1.0));
        // The nearest double to a third is below it.
        let third = Interval::new(1.0 / 3.0, (1.0_f64 / 3.0).next_up());
        assert_eq!((one / three, one / -three), (third, -third));
        assert!((third * three).contains(1.0));
    }

    #[test]
    fn what_is_undefined_stays_so() {
        let one = Interval::from(1.0);
        for undefined in [
            one / Interval::new(-1.0, 1.0),
            Interval::from(f64::MAX) * 2.0.into(),
            (-one).approximate(libm::log),
        ] {
            assert!(!(undefined * 0.0.into()).hull(one).is_defined());
            assert!(!undefined.map(|x| x.max(0.0)).is_defined());
        }
    }
}
