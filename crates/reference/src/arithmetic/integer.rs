//! Integer and boolean operations.

use super::{Apply, Visitor, Width};

/// Marks an offset that came from an index outside its array. The bits below hold that index.
pub(crate) const WILD: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
            Self::Add => v.visit(|w, a, b, _| w.wrap(a.wrapping_add(b))),
            Self::Subtract => v.visit(|w, a, b, _| w.wrap(a.wrapping_sub(b))),
            Self::Multiply => v.visit(|w, a, b, _| w.wrap(a.wrapping_mul(b))),
            Self::MultiplyHigh => {
                v.visit(|w, a, b, _| w.wrap(((u128::from(a) * u128::from(b)) >> w.0) as u64))
            }
            Self::SignedMultiplyHigh => v.visit(|w, a, b, _| {
                w.wrap(((i128::from(w.signed(a)) * i128::from(w.signed(b))) >> w.0) as u64)
            }),
            Self::Divide => v.visit(|w, a, b, _| a.checked_div(b).unwrap_or(w.ones())),
            Self::Remainder => v.visit(|w, a, b, _| a.checked_rem(b).unwrap_or(w.ones())),
            Self::SignedDivide => v.visit(|w, a, b, _| match b {
                0 => w.ones(),
                _ => w.wrap(w.signed(a).checked_div(w.signed(b)).unwrap_or(i64::MIN) as u64),
            }),
            Self::SignedRemainder => v.visit(|w, a, b, _| match b {
                0 => w.ones(),
                _ => w.wrap(w.signed(a).checked_rem(w.signed(b)).unwrap_or(0) as u64),
            }),
            Self::And => v.visit(|_, a, b, _| a & b),
            Self::Or => v.visit(|_, a, b, _| a | b),
            Self::Xor => v.visit(|_, a, b, _| a ^ b),
            Self::ShiftLeft => v.visit(|w, a, b, _| match w {
                Width::WORD => u64::from((a as u32) << count(w, b)),
                _ => w.wrap(a << count(w, b)),
            }),
            Self::ShiftRight => v.visit(|w, a, b, _| match w {
                Width::WORD => u64::from(a as u32 >> count(w, b)),
                _ => a >> count(w, b),
            }),
            Self::SignedShiftRight => v.visit(|w, a, b, _| match w {
                Width::WORD => u64::from((a as i32 >> count(w, b)) as u32),
                _ => w.wrap((w.signed(a) >> count(w, b)) as u64),
            }),
            Self::Min => v.visit(|_, a, b, _| a.min(b)),
            Self::Max => v.visit(|_, a, b, _| a.max(b)),
            Self::SignedMin => v.visit(|w, a, b, _| if w.signed(a) < w.signed(b) { a } else { b }),
            Self::SignedMax => v.visit(|w, a, b, _| if w.signed(a) > w.signed(b) { a } else { b }),
            Self::Equal => v.visit(|_, a, b, _| u64::from(a == b)),
            Self::NotEqual => v.visit(|_, a, b, _| u64::from(a != b)),
            Self::Less => v.visit(|_, a, b, _| u64::from(a < b)),
            Self::LessEqual => v.visit(|_, a, b, _| u64::from(a <= b)),
            Self::SignedLess => v.visit(|w, a, b, _| u64::from(w.signed(a) < w.signed(b))),
            Self::SignedLessEqual => v.visit(|w, a, b, _| u64::from(w.signed(a) <= w.signed(b))),
            Self::AddOverflows => v.visit(|w, a, b, _| u64::from(w.wrap(!b) < a)),
            Self::SignedAddOverflows => v.visit(|w, a, b, _| {
                u64::from(!(a ^ b) & (a ^ a.wrapping_add(b)) & w.sign_bit() != 0)
            }),
            Self::SignedSubtractOverflows => v.visit(|w, a, b, _| {
                u64::from((a ^ b) & (a ^ a.wrapping_sub(b)) & w.sign_bit() != 0)
            }),
            Self::CountOnes => v.visit(|_, a, _, _| u64::from(a.count_ones())),
            Self::LeadingZeros => v.visit(|w, a, _, _| u64::from(a.leading_zeros() - (64 - w.0))),
            Self::TrailingZeros => v.visit(|w, a, _, _| u64::from(a.trailing_zeros().min(w.0))),
            Self::Reverse => v.visit(|w, a, _, _| a.reverse_bits() >> (64 - w.0)),
            Self::Bound => v.visit(|_, a, b, _| if a < b { a } else { a | u64::from(WILD) }),
            Self::Offset => v.visit(|_, a, b, c| {
                let wild = u64::from(WILD);
                let offset = a.wrapping_add(b.wrapping_mul(c)).min(wild - 1);
                if a >= wild {
                    a
                } else if b >= wild {
                    b
                } else {
                    offset
                }
            }),
        }
    }
}
