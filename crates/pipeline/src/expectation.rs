//! What a test expects of the resources that a job reads back, whatever format the test had.

use std::cmp::Ordering;

use numerics::float::FloatFormat;

use crate::job::ResourceId;
use crate::scalar::Scalar;

#[derive(Clone, Debug)]
pub struct Expectation {
    /// The name of the `Results` entry, if it is one.
    pub label: Option<String>,
    /// The line of the test's file that states it.
    pub line: usize,
    pub actual: Snapshot,
    /// How the bytes divide into elements.
    pub scalar: Scalar,
    pub rule: Rule,
}

/// A resource at one point of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub resource: ResourceId,
    /// An index into `Execution::reads`. `None` is the resource's first contents.
    pub read: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Rule {
    /// The elements from byte `offset` on are each accepted.
    Values {
        offset: usize,
        values: Vec<Accept>,
        tolerance: Tolerance,
    },
    Rectangle(Rectangle),
    /// The size and every element are those of another resource.
    SameAs(Snapshot, Tolerance),
    /// Every element is what the reference device gives. See `Pipeline::with_reference`.
    Reference(Tolerance),
    /// The root mean square of the differences from another resource is at most `limit`.
    RootMeanSquare {
        other: Snapshot,
        limit: f64,
        /// A repeating pattern of which elements count. The others are padding.
        counted: Vec<bool>,
    },
    /// For each of four 8-bit channels, the earth mover's distance from another resource's
    /// histogram, scaled to 0..1, is at most `limit`.
    Histogram {
        other: Snapshot,
        limit: f64,
    },
}

/// A rectangle of an image, in which every texel is held to the same values.
#[derive(Clone, Debug)]
pub struct Rectangle {
    pub corner: [usize; 2],
    pub size: [usize; 2],
    /// The texels in a row of the image.
    pub width: usize,
    /// One for each element of a texel.
    pub texel: Vec<Accept>,
    pub tolerance: Tolerance,
}

impl Rectangle {
    /// The index in the image of each element, and what it may be.
    pub(crate) fn elements(&self) -> impl Iterator<Item = (usize, &Accept)> {
        let [columns, rows] =
            [0, 1].map(|axis| self.corner[axis]..self.corner[axis] + self.size[axis]);
        let texels = rows.flat_map(move |y| columns.clone().map(move |x| y * self.width + x));
        texels.flat_map(|texel| (texel * self.texel.len()..).zip(&self.texel))
    }

    pub(crate) fn accept(&self, element: usize) -> &Accept {
        let texel = element / self.texel.len();
        let place = [texel % self.width, texel / self.width];
        let is_inside = |axis: usize| place[axis].wrapping_sub(self.corner[axis]) < self.size[axis];
        match is_inside(0) && is_inside(1) {
            true => &self.texel[element % self.texel.len()],
            false => &Accept::Any,
        }
    }
}

/// The values that one element may have.
#[derive(Clone, Debug)]
pub enum Accept {
    /// Anything, an undefined value too.
    Any,
    /// This value, within the rule's tolerance.
    Value(u64),
    AnyOf(Box<[Accept]>),
    /// From `min` to `max`, both included. A NaN is in no range.
    Range {
        min: Option<u64>,
        max: Option<u64>,
    },
    /// No further than `distance` from `value`. A NaN is near only a NaN.
    Near {
        value: f64,
        distance: f64,
    },
    Below(u64),
    Above(u64),
    Not(Box<Accept>),
}

/// When two floats count as equal. Integers are always compared exactly.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tolerance {
    /// The bits are the same.
    #[default]
    Exact,
    /// At most `ulp` representable values apart, or, where either is within `near_zero` of zero, at most that far apart.
    Ulp {
        ulp: u32,
        near_zero: f64,
        denormals: Denormals,
    },
    /// Less than `epsilon` apart.
    Epsilon { epsilon: f64, denormals: Denormals },
}

/// What may stand for an expected 32- or 64-bit denormal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    /// Itself, or a zero of its sign.
    MayFlush,
    Kept,
}

impl Tolerance {
    pub(crate) fn equal(self, scalar: Scalar, actual: u64, expected: u64) -> bool {
        if actual == expected {
            return true;
        }
        let (Some(format), Self::Ulp { denormals, .. } | Self::Epsilon { denormals, .. }) =
            (scalar.float(), self)
        else {
            return false;
        };
        let (got, wanted) = (format.decode(actual), format.decode(expected));
        if got.is_nan() || wanted.is_nan() {
            return got.is_nan() && wanted.is_nan();
        }
        let flushed = expected & format.infinity() == 0 && actual == expected & format.sign_bit();
        if got == wanted || flushed && denormals == Denormals::MayFlush && scalar.size > 2 {
            return true;
        }
        // offloader subtracts in single precision unless the data is double.
        let narrow = |value: f64| {
            if scalar.size == 8 {
                value
            } else {
                f64::from(value as f32)
            }
        };
        let distance = narrow((got - wanted).abs());
        match self {
            Self::Exact => false,
            Self::Epsilon { epsilon, .. } => distance < narrow(epsilon),
            Self::Ulp { near_zero, .. }
                if near_zero > 0.0 && got.abs().min(wanted.abs()) <= narrow(near_zero) =>
            {
                distance <= narrow(near_zero)
            }
            Self::Ulp { ulp, .. } => {
                rank(format, actual).abs_diff(rank(format, expected)) <= ulp.into()
            }
        }
    }

    fn describe(self) -> String {
        match self {
            Self::Exact | Self::Ulp { ulp: 0, .. } => String::new(),
            Self::Ulp { ulp, .. } => format!(" within {ulp} ULP"),
            Self::Epsilon { epsilon, .. } => format!(" within {epsilon:?}"),
        }
    }
}

/// A float's place in the order of all floats of its format. Both zeros are 0.
fn rank(format: FloatFormat, bits: u64) -> i64 {
    let magnitude = (bits & !format.sign_bit()) as i64;
    if bits & format.sign_bit() == 0 {
        magnitude
    } else {
        -magnitude
    }
}

impl Accept {
    pub(crate) fn accepts(&self, scalar: Scalar, tolerance: Tolerance, actual: u64) -> bool {
        let order = |bound: u64| scalar.compare(actual, bound);
        match self {
            Self::Any => true,
            Self::Value(expected) => tolerance.equal(scalar, actual, *expected),
            Self::AnyOf(choices) => choices
                .iter()
                .any(|choice| choice.accepts(scalar, tolerance, actual)),
            Self::Range { min, max } => {
                min.is_none_or(|min| order(min).is_some_and(Ordering::is_ge))
                    && max.is_none_or(|max| order(max).is_some_and(Ordering::is_le))
            }
            Self::Near { value, distance } => {
                let actual = scalar.real(actual);
                actual == *value
                    || actual.is_nan() && value.is_nan()
                    || value.is_finite() && (actual - value).abs() <= *distance
            }
            Self::Below(bound) => order(*bound) == Some(Ordering::Less),
            Self::Above(bound) => order(*bound) == Some(Ordering::Greater),
            Self::Not(other) => !other.accepts(scalar, tolerance, actual),
        }
    }

    /// A value that is not accepted, if one can be found. `usual` is tried first.
    pub(crate) fn rejected(&self, scalar: Scalar, tolerance: Tolerance, usual: u64) -> Option<u64> {
        let largest_signed = scalar.mask() >> 1;
        let candidates = [usual, u64::MAX, largest_signed, !largest_signed]
            .into_iter()
            .chain(0..=255);
        candidates
            .map(|bits| bits & scalar.mask())
            .find(|bits| !self.accepts(scalar, tolerance, *bits))
    }

    pub(crate) fn describe(&self, scalar: Scalar, tolerance: Tolerance) -> String {
        let show = |bits: &u64| scalar.show(*bits);
        match self {
            Self::Any
            | Self::Range {
                min: None,
                max: None,
            } => "anything".to_owned(),
            Self::Value(bits) => show(bits) + &tolerance.describe(),
            Self::AnyOf(choices) => {
                let choices: Vec<_> = choices
                    .iter()
                    .map(|choice| choice.describe(scalar, tolerance))
                    .collect();
                choices.join(" or ")
            }
            Self::Range {
                min: Some(min),
                max: Some(max),
            } => format!("{} to {}", show(min), show(max)),
            Self::Range { min: Some(min), .. } => format!("at least {}", show(min)),
            Self::Range { max: Some(max), .. } => format!("at most {}", show(max)),
            Self::Near { value, distance } => format!("{value:?} within {:?}", *distance as f32),
            Self::Below(bound) => format!("less than {}", show(bound)),
            Self::Above(bound) => format!("more than {}", show(bound)),
            Self::Not(other) => format!("anything but {}", other.describe(scalar, tolerance)),
        }
    }
}
