//! The types and values of arguments and results.

use std::fmt;
use std::str::FromStr;

use super::Parameter;
use super::arguments::Domain;
use crate::interval::Interval;
use numerics::float::{DOUBLE, FloatFormat, HALF, SINGLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(FloatFormat),
}

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub scalar: Type,
    /// The components of a vector, or 1.
    pub width: usize,
    /// The vectors that index a matrix, or 1. They are columns in WGSL and GLSL, and rows in HLSL.
    pub vectors: usize,
}

/// A flag is the integer 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Integer {
        min: i128,
        max: i128,
    },
    Float(Interval),
    /// What a lane reads from one that does not exist.
    Any,
}

impl Type {
    pub const I32: Self = Self::Signed(32);
    pub const U32: Self = Self::Unsigned(32);
    pub const F32: Self = Self::Float(SINGLE);

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
            Self::Float(format) => 1 + format.exponent_bits + format.fraction_bits,
        }
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    pub(super) fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// An integer of the same signedness.
    pub(super) fn resized(self, bits: u32) -> Self {
        match self {
            Self::Signed(_) => Self::Signed(bits),
            _ => Self::Unsigned(bits),
        }
    }

    /// The float of this many bits.
    pub(super) fn float(bits: u32) -> Option<Self> {
        let mut all = [HALF, SINGLE, DOUBLE].map(Self::Float).into_iter();
        all.find(|float| float.bits() == bits)
    }

    /// The least integer.
    pub fn min(self) -> i128 {
        -i128::from(self.is_signed()) << (self.bits() - 1)
    }

    /// The greatest integer.
    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits()) - 1
    }

    pub(super) fn holds(self, value: i128) -> bool {
        (self.min()..=self.max()).contains(&value)
    }

    /// The integer that has the low bits of `value`.
    pub(super) fn wrap(self, value: i128) -> i128 {
        (value.wrapping_sub(self.min()) & ((1 << self.bits()) - 1)) + self.min()
    }

    pub(super) fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.max())
    }

    pub(super) fn scalar(self) -> Form {
        self.vector(1)
    }

    pub fn vector(self, width: usize) -> Form {
        Form {
            scalar: self,
            width,
            vectors: 1,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Float(_) => write!(f, "f{}", self.bits()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown type `{0}`; the types are bool, i8 to i64, u8 to u64, and f16 to f64")]
pub struct UnknownType(String);

impl FromStr for Type {
    type Err = UnknownType;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let sized = || match (name.get(..1)?, name.get(1..)?.parse().ok()?) {
            ("i", bits @ (8 | 16 | 32 | 64)) => Some(Self::Signed(bits)),
            ("u", bits @ (8 | 16 | 32 | 64)) => Some(Self::Unsigned(bits)),
            ("f", bits) => Self::float(bits),
            _ => None,
        };
        ((name == "bool").then_some(Self::Bool).or_else(sized))
            .ok_or_else(|| UnknownType(name.into()))
    }
}

impl Form {
    pub fn components(self) -> usize {
        self.width * self.vectors
    }

    /// The same shape, of another type.
    pub(super) fn of(self, scalar: Type) -> Self {
        Self { scalar, ..self }
    }

    /// A parameter whose arguments come from `domain`.
    pub(super) fn over(self, domain: Domain) -> Parameter {
        Parameter {
            form: self,
            is_constant: false,
            domain,
        }
    }
}

impl Number {
    pub(super) fn integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub(super) fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub(super) fn interval(self) -> Interval {
        self.real().into()
    }
}

impl Expected {
    pub(super) fn integer(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self::Integer {
            min: value,
            max: value,
        }
    }

    pub(super) fn float(legal: impl Into<Interval>) -> Option<Self> {
        let legal = legal.into();
        legal.is_defined().then_some(Self::Float(legal))
    }

    /// Whether all that this accepts is less than all that `other` does.
    pub(super) fn is_below(self, other: Self) -> bool {
        match (self, other) {
            (Self::Integer { max, .. }, Self::Integer { min, .. }) => max < min,
            (Self::Float(low), Self::Float(high)) => low.max < high.min,
            _ => false,
        }
    }
}

impl From<Number> for Expected {
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(value) => Self::integer(value),
            Number::Float(value) => Self::Float(value.into()),
        }
    }
}
