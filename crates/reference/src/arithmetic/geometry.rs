//! The steps of `length` and `normalize` on float32, which are computed in float64.

use serde::{Deserialize, Serialize};

use super::{Visitor, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum GeometryOp {
    /// The length of a vector of three float32, as a float64.
    WideLength,
    /// The same, rounded to a float32.
    Length,
    /// A float32 over a float64, rounded to a float64 and then to a float32.
    Quotient,
}

impl GeometryOp {
    pub(super) fn result_width(self) -> Width {
        match self {
            Self::WideLength => Width::LONG,
            Self::Length | Self::Quotient => Width::WORD,
        }
    }

    #[inline(always)]
    pub(crate) fn accept<V: Visitor>(self, v: V) -> V::Output {
        const SINGLE: Width = Width::WORD;
        match self {
            Self::WideLength => visit!(v, |_, x, y, z| Width::LONG.float_bits(length(x, y, z))),
            Self::Length => visit!(v, |_, x, y, z| SINGLE.float_bits(length(x, y, z))),
            Self::Quotient => {
                visit!(v, |_, a, b, _| SINGLE
                    .float_bits(SINGLE.float(a) / Width::LONG.float(b)))
            }
        }
    }
}

#[inline(always)]
fn length(x: u64, y: u64, z: u64) -> f64 {
    let (x, y, z) = (
        Width::WORD.float(x),
        Width::WORD.float(y),
        Width::WORD.float(z),
    );
    (x * x + y * y + z * z).sqrt()
}
