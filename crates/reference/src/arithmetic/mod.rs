//! The machine's arithmetic. Every operation is total: what an API leaves undefined is tested
//! separately, by code that lowering adds.
//!
//! A value is held in the low bits of a `u64`, with zeros above.

/// Gives a [`Visitor`] a formula that is always inlined, and so gets the vectors of its caller.
macro_rules! visit {
    ($visitor:expr, $formula:expr) => {
        $visitor.visit(
            #[inline(always)]
            $formula,
        )
    };
}

mod conversion;
mod definedness;
mod estimate;
mod float;
mod geometry;
pub(crate) mod half;
mod inexact;
mod integer;
mod math;

pub(crate) use conversion::{Conversion, Number};
pub(crate) use definedness::Partial;
pub(crate) use estimate::UNSURE;
pub(crate) use float::FloatOp;
pub(crate) use geometry::GeometryOp;
pub(crate) use inexact::{Accuracy, End, Function, Inexact};
pub(crate) use integer::{IntegerOp, WILD};
pub(crate) use math::MathOp;
use numerics::float::Rounding;
use serde::{Deserialize, Serialize};

/// The number of bits in a value, from 1 to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Width(pub u32);

impl Width {
    pub(crate) const BOOL: Self = Self(1);
    pub(crate) const BYTE: Self = Self(8);
    pub(crate) const HALF: Self = Self(16);
    pub(crate) const WORD: Self = Self(32);
    pub(crate) const LONG: Self = Self(64);

    #[inline(always)]
    pub(crate) fn ones(self) -> u64 {
        u64::MAX >> (64 - self.0)
    }

    #[inline(always)]
    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.0 - 1)
    }

    #[inline(always)]
    pub(crate) fn wrap(self, value: u64) -> u64 {
        value & self.ones()
    }

    #[inline(always)]
    pub(crate) fn signed(self, value: u64) -> i64 {
        (value << (64 - self.0)) as i64 >> (64 - self.0)
    }

    pub(crate) fn bytes(self) -> u32 {
        self.0.div_ceil(8)
    }
}

/// The last place of this number, and of all near it, is one. So adding it rounds to a whole number,
/// which the low bits of the sum then hold.
const UNITS: f64 = (3_u64 << 51) as f64;

/// The low bits of the whole number nearest to one below 2^51.
/// Unlike `as`, which saturates, this makes vector code.
#[inline(always)]
pub(crate) fn low_word(whole: f64) -> u32 {
    (whole + UNITS).to_bits() as u32
}

/// Receives an operation's formula as a type of its own, so that a loop over lanes can inline it.
pub(crate) trait Visitor {
    type Output;

    fn visit(self, formula: impl Formula) -> Self::Output;
}

/// From a width and three operands to a result.
pub(crate) trait Formula: Fn(Width, u64, u64, u64) -> u64 + Copy + Sync + 'static {}

impl<F: Fn(Width, u64, u64, u64) -> u64 + Copy + Sync + 'static> Formula for F {}

/// An operation on up to three operands. Its width is that of the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Operation {
    Integer(IntegerOp),
    Float(FloatOp),
    /// Arithmetic on float32 that may give any NaN.
    Loose(FloatOp),
    /// Float arithmetic that does not round to nearest.
    Directed(FloatOp, Rounding),
    Math(MathOp),
    Geometry(GeometryOp),
    Convert(Conversion),
    /// A function at one end of the error that its API allows.
    Inexact(Inexact),
}

/// Only asks whether there is a formula.
pub(crate) struct Ignore;

impl Visitor for Ignore {
    type Output = ();

    fn visit(self, _: impl Formula) {}
}

/// Applies a formula to one set of operands.
pub(crate) struct Apply(pub Width, pub [u64; 3]);

impl Visitor for Apply {
    type Output = u64;

    #[inline(always)]
    fn visit(self, formula: impl Formula) -> u64 {
        let Self(width, [a, b, c]) = self;
        formula(width, a, b, c)
    }
}

impl Operation {
    pub(crate) fn evaluate(self, width: Width, operands: [u64; 3]) -> u64 {
        match self {
            Self::Integer(op) => op.accept(Apply(width, operands)),
            Self::Float(op) | Self::Loose(op) => op.accept(Apply(width, operands)),
            Self::Directed(op, rounding) => op.directed(width, operands, rounding),
            Self::Math(op) => op.evaluate(width, operands),
            Self::Geometry(op) => op.accept(Apply(width, operands)),
            Self::Convert(conversion) => conversion.evaluate(width, operands[0]),
            Self::Inexact(inexact) => inexact.evaluate(width, operands),
        }
    }

    #[inline(always)]
    pub(crate) fn result_width(self, width: Width) -> Width {
        match self {
            Self::Integer(op) if op.is_predicate() => Width::BOOL,
            Self::Float(op) if op.is_predicate() => Width::BOOL,
            Self::Math(op) if op.gives_integer() => Width::WORD,
            Self::Geometry(op) => op.result_width(),
            Self::Convert(conversion) => conversion.width,
            _ => width,
        }
    }
}

impl From<IntegerOp> for Operation {
    fn from(op: IntegerOp) -> Self {
        Self::Integer(op)
    }
}

impl From<FloatOp> for Operation {
    fn from(op: FloatOp) -> Self {
        Self::Float(op)
    }
}

impl From<MathOp> for Operation {
    fn from(op: MathOp) -> Self {
        Self::Math(op)
    }
}
