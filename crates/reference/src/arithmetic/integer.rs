//! Integer and boolean operations.

use serde::{Deserialize, Serialize};

use super::{Apply, Visitor, Width, low_word};

/// Marks an offset that came from an index outside its array. The bits below hold that index.
pub(crate) const WILD: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    MultiplyHigh,
    SignedMultiplyHigh,
    /// Division by zero gives all ones, as do the three below.
    Divide,
    Remainder,
    SignedDivide,
    SignedRemainder,
    And,
    Or,
    Xor,
    /// A shift takes its count modulo the width.
    ShiftLeft,
    ShiftRight,
    SignedShiftRight,
    Min,
    Max,
    SignedMin,
    SignedMax,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    SignedLess,
    SignedLessEqual,
    AddOverflows,
    SignedAddOverflows,
    SignedSubtractOverflows,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    Reverse,
    /// The index `a` if it is below the length `b`; else that index marked [`WILD`].
    Bound,
    /// The offset `a + b * c`, saturated. It stays [`WILD`] if `a` or `b` is.
    Offset,
    /// The same from offset zero: `a * b`, where `c` is the largest `a` that does not saturate.
    Scale,
}

impl IntegerOp {
    #[inline(always)]
    pub(super) fn is_predicate(self) -> bool {
        use IntegerOp::*;
        matches!(
            self,
            Equal | NotEqual | Less | LessEqual | SignedLess | SignedLessEqual
        ) || matches!(
            self,
            AddOverflows | SignedAddOverflows | SignedSubtractOverflows
        )
    }

    /// Operands of this width give the same result when they are taken for 32-bit ones.
    #[inline(always)]
    pub(crate) fn ignores_width(self, width: Width) -> bool {
        use IntegerOp::*;
        width < Width::WORD
            && matches!(
                self,
                And | Or | Xor | Min | Max | Equal | NotEqual | Less | LessEqual
            )
    }

    /// Which operand the operation merely returns, given the values of those that are constant.
    pub(crate) fn identity(self, width: Width, a: Option<u64>, b: Option<u64>) -> Option<usize> {
        use IntegerOp::*;
        let ones = Some(width.ones());
        match (self, a, b) {
            (
                Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | SignedShiftRight | Offset,
                _,
                Some(0),
            )
            | (Multiply | Divide, _, Some(1))
            | (And | Multiply, Some(0), _) => Some(0),
            (Add | Or | Xor, Some(0), _)
            | (Multiply, Some(1), _)
            | (And | Multiply, _, Some(0)) => Some(1),
            (And, _, _) if b == ones => Some(0),
            (And, _, _) if a == ones => Some(1),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn apply(self, width: Width, a: u64, b: u64) -> u64 {
        self.accept(Apply(width, [a, b, 0]))
    }

    #[inline(always)]
    pub(crate) fn accept<V: Visitor>(self, v: V) -> V::Output {
        #[inline(always)]
        fn count(w: Width, b: u64) -> u32 {
            b as u32 & (w.0 - 1)
        }
        match self {
            Self::Add => visit!(v, |w, a, b, _| w.wrap(a.wrapping_add(b))),
            Self::Subtract => visit!(v, |w, a, b, _| w.wrap(a.wrapping_sub(b))),
            Self::Multiply => visit!(v, |w, a, b, _| w.wrap(a.wrapping_mul(b))),
            Self::MultiplyHigh => {
                visit!(v, |w, a, b, _| w
                    .wrap(((u128::from(a) * u128::from(b)) >> w.0) as u64))
            }
            Self::SignedMultiplyHigh => visit!(v, |w, a, b, _| {
                w.wrap(((i128::from(w.signed(a)) * i128::from(w.signed(b))) >> w.0) as u64)
            }),
            Self::Divide => visit!(v, |w, a, b, _| unless_by_zero(w, b, quotient(w, a, b))),
            Self::Remainder => visit!(v, |w, a, b, _| {
                unless_by_zero(w, b, a.wrapping_sub(quotient(w, a, b).wrapping_mul(b)))
            }),
            Self::SignedDivide => {
                visit!(v, |w, a, b, _| unless_by_zero(
                    w,
                    b,
                    signed_quotient(w, a, b)
                ))
            }
            Self::SignedRemainder => visit!(v, |w, a, b, _| {
                unless_by_zero(
                    w,
                    b,
                    a.wrapping_sub(signed_quotient(w, a, b).wrapping_mul(b)),
                )
            }),
            Self::And => visit!(v, |_, a, b, _| a & b),
            Self::Or => visit!(v, |_, a, b, _| a | b),
            Self::Xor => visit!(v, |_, a, b, _| a ^ b),
            Self::ShiftLeft => visit!(v, |w, a, b, _| match w {
                Width::WORD => u64::from((a as u32) << count(w, b)),
                _ => w.wrap(a << count(w, b)),
            }),
            Self::ShiftRight => visit!(v, |w, a, b, _| match w {
                Width::WORD => u64::from(a as u32 >> count(w, b)),
                _ => a >> count(w, b),
            }),
            Self::SignedShiftRight => visit!(v, |w, a, b, _| match w {
                Width::WORD => u64::from((a as i32 >> count(w, b)) as u32),
                _ => w.wrap((w.signed(a) >> count(w, b)) as u64),
            }),
            Self::Min => visit!(v, |_, a, b, _| a.min(b)),
            Self::Max => visit!(v, |_, a, b, _| a.max(b)),
            Self::SignedMin => visit!(v, |w, a, b, _| if is_below(w, a, b) { a } else { b }),
            Self::SignedMax => visit!(v, |w, a, b, _| if is_below(w, b, a) { a } else { b }),
            Self::Equal => visit!(v, |_, a, b, _| u64::from(a == b)),
            Self::NotEqual => visit!(v, |_, a, b, _| u64::from(a != b)),
            Self::Less => visit!(v, |_, a, b, _| u64::from(a < b)),
            Self::LessEqual => visit!(v, |_, a, b, _| u64::from(a <= b)),
            Self::SignedLess => visit!(v, |w, a, b, _| u64::from(is_below(w, a, b))),
            Self::SignedLessEqual => visit!(v, |w, a, b, _| u64::from(!is_below(w, b, a))),
            Self::AddOverflows => visit!(v, |w, a, b, _| u64::from(w.wrap(!b) < a)),
            Self::SignedAddOverflows => visit!(v, |w, a, b, _| {
                u64::from(!(a ^ b) & (a ^ a.wrapping_add(b)) & w.sign_bit() != 0)
            }),
            Self::SignedSubtractOverflows => visit!(v, |w, a, b, _| {
                u64::from((a ^ b) & (a ^ a.wrapping_sub(b)) & w.sign_bit() != 0)
            }),
            Self::CountOnes => visit!(v, |w, a, _, _| u64::from(match w {
                Width::WORD => (a as u32).count_ones(),
                _ => a.count_ones(),
            })),
            Self::LeadingZeros => visit!(v, |w, a, _, _| u64::from(match w {
                Width::WORD => (a as u32).leading_zeros(),
                _ => a.leading_zeros() - (64 - w.0),
            })),
            Self::TrailingZeros => visit!(v, |w, a, _, _| u64::from(match w {
                Width::WORD => (a as u32).trailing_zeros(),
                _ => a.trailing_zeros().min(w.0),
            })),
            Self::Reverse => visit!(v, |w, a, _, _| match w {
                Width::WORD => (a as u32).reverse_bits().into(),
                _ => a.reverse_bits() >> (64 - w.0),
            }),
            Self::Bound => visit!(v, |_, a, b, _| a | u64::from(u32::from(a >= b) * WILD)),
            Self::Scale => visit!(v, |_, a, b, c| {
                let (index, stride) = (a as u32, b as u32);
                u64::from(if a <= c {
                    index.wrapping_mul(stride)
                } else {
                    index.max(WILD - 1)
                })
            }),
            Self::Offset => visit!(v, |_, a, b, c| offset(a as u32, b as u32, c as u32).into()),
        }
    }
}

/// `a < b`, of signed integers. Comparing them in 64 bits would halve the lanes of a vector.
#[inline(always)]
fn is_below(w: Width, a: u64, b: u64) -> bool {
    match 32_u32.checked_sub(w.0) {
        Some(unused) => (a as i32) << unused < (b as i32) << unused,
        None => w.signed(a) < w.signed(b),
    }
}

#[inline(always)]
fn unless_by_zero(w: Width, divisor: u64, result: u64) -> u64 {
    if divisor == 0 {
        w.ones()
    } else {
        w.wrap(result)
    }
}

/// Vectors divide only floats, and an `f64` is exact enough for 32 bits.
#[inline(always)]
fn quotient(w: Width, a: u64, b: u64) -> u64 {
    if w > Width::WORD {
        return a.checked_div(b).unwrap_or(0);
    }
    low_word((f64::from(a as u32) / f64::from(b as u32)).trunc()).into()
}

#[inline(always)]
fn signed_quotient(w: Width, a: u64, b: u64) -> u64 {
    let (a, b) = (w.signed(a), w.signed(b));
    if w > Width::WORD {
        return a.checked_div(b).unwrap_or(i64::MIN) as u64;
    }
    low_word((f64::from(a as i32) / f64::from(b as i32)).trunc()).into()
}

#[inline(always)]
fn offset(start: u32, index: u32, stride: u32) -> u32 {
    const MOST: u32 = WILD - 1;
    // A float tells a product that is surely too large from one that surely fits 32 bits.
    let stride = stride.min(MOST);
    let is_huge = index as i32 as f32 * stride as i32 as f32 > 3e9;
    let bytes = if is_huge {
        MOST
    } else {
        index.wrapping_mul(stride)
    };
    let sum = start.wrapping_add(bytes.min(MOST)).min(MOST);
    let moved = if index & WILD != 0 { index } else { sum };
    if start & WILD != 0 { start } else { moved }
}
