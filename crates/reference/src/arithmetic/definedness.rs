//! Which bits of a result are undefined, given those of the operands.
//!
//! A bit is called defined only if it is the same for every choice of the undefined bits.

use super::{IntegerOp, Operation, Width};

/// A value of which some bits may be undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Partial {
    pub bits: u64,
    pub undefined: u64,
}

impl Partial {
    pub(crate) fn defined(bits: u64) -> Self {
        Self { bits, undefined: 0 }
    }

    fn least(self) -> u64 {
        self.bits & !self.undefined
    }

    fn most(self) -> u64 {
        self.bits | self.undefined
    }

    /// Maps signed order onto unsigned order.
    fn biased(self, width: Width) -> Self {
        Self {
            bits: self.bits ^ width.sign_bit(),
            ..self
        }
    }

    /// The undefined bits of a choice between `a` and `b` by an undefined condition.
    pub(crate) fn either(a: Self, b: Self) -> u64 {
        a.undefined | b.undefined | (a.bits ^ b.bits)
    }
}

impl Operation {
    pub(crate) fn evaluate_partial(self, width: Width, operands: [Partial; 3]) -> Partial {
        let [a, b, _] = operands;
        let is_defined = operands.iter().all(|operand| operand.undefined == 0);
        Partial {
            bits: self.evaluate(width, operands.map(|operand| operand.bits)),
            undefined: if is_defined {
                0
            } else {
                self.undefined_bits(width, a, b)
            },
        }
    }

    /// Those of a result, when some operand has any. A third operand is never looked at.
    ///
    /// It is inlined so that a loop over lanes, given a constant operation, keeps only that rule.
    #[inline(always)]
    pub(crate) fn undefined_bits(self, width: Width, a: Partial, b: Partial) -> u64 {
        self.result_width(width).wrap(match self {
            Self::Integer(op) => undefined_bits(op, width, a, b),
            _ => u64::MAX,
        })
    }
}

#[inline(always)]
fn undefined_bits(op: IntegerOp, w: Width, a: Partial, b: Partial) -> u64 {
    use IntegerOp::*;
    let (op, a, b) = match op {
        SignedLess => (Less, a.biased(w), b.biased(w)),
        SignedLessEqual => (LessEqual, a.biased(w), b.biased(w)),
        SignedMin => (Min, a.biased(w), b.biased(w)),
        SignedMax => (Max, a.biased(w), b.biased(w)),
        _ => (op, a, b),
    };
    let any = a.undefined | b.undefined;
    let upward = |bits: u64| bits | bits.wrapping_neg();
    let downward = |bits: u64| u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0);
    let scaled = |a: Partial, b: Partial| {
        upward(a.undefined)
            .checked_shl(b.most().trailing_zeros())
            .unwrap_or(0)
    };
    match op {
        And => any & a.most() & b.most(),
        Or => any & !a.least() & !b.least(),
        Xor => any,
        Add => any | op.apply(w, a.least(), b.least()) ^ op.apply(w, a.most(), b.most()),
        Subtract => any | op.apply(w, a.least(), b.most()) ^ op.apply(w, a.most(), b.least()),
        Multiply => scaled(a, b) | scaled(b, a),
        ShiftLeft | ShiftRight | SignedShiftRight if b.undefined & u64::from(w.0 - 1) == 0 => {
            op.apply(w, a.undefined, b.bits)
        }
        ShiftLeft | ShiftRight | SignedShiftRight if a.most() == 0 => 0,
        Remainder if b.undefined == 0 && b.bits.is_power_of_two() => a.undefined & (b.bits - 1),
        Divide if b.undefined == 0 && b.bits.is_power_of_two() => a.undefined / b.bits,
        Reverse => op.apply(w, a.undefined, 0),
        Equal | NotEqual => u64::from((a.bits ^ b.bits) & !any == 0),
        Less | LessEqual => op.apply(w, a.least(), b.most()) ^ op.apply(w, a.most(), b.least()),
        AddOverflows => op.apply(w, a.least(), b.least()) ^ op.apply(w, a.most(), b.most()),
        Min | Max if a.most() <= b.least() => {
            if op == Min {
                a.undefined
            } else {
                b.undefined
            }
        }
        Min | Max if b.most() <= a.least() => {
            if op == Min {
                b.undefined
            } else {
                a.undefined
            }
        }
        Min | Max => Partial::either(a, b),
        CountOnes | LeadingZeros | TrailingZeros => {
            downward(op.apply(w, a.least(), 0) ^ op.apply(w, a.most(), 0))
        }
        _ => u64::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::IntegerOp::*;
    use super::*;

    #[test]
    fn a_defined_bit_is_the_same_whatever_the_undefined_bits_are() {
        let operations = [
            Add,
            Subtract,
            Multiply,
            MultiplyHigh,
            Divide,
            Remainder,
            SignedDivide,
            And,
            Or,
            Xor,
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
            CountOnes,
            LeadingZeros,
            TrailingZeros,
            Reverse,
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for operation in operations.map(Operation::Integer) {
            for _ in 0..2000 {
                let mut byte = || u64::from(random.u8(..));
                let operands = [(); 3].map(|()| Partial {
                    bits: byte() & byte(),
                    undefined: byte() & byte() & byte(),
                });
                let result = operation.evaluate_partial(Width::BYTE, operands);
                for _ in 0..16 {
                    let other = operation.evaluate(
                        Width::BYTE,
                        operands.map(|operand| operand.bits ^ operand.undefined & byte()),
                    );
                    assert_eq!(
                        (other ^ result.bits) & !result.undefined,
                        0,
                        "{operation:?} on {operands:x?}"
                    );
                }
            }
        }
    }
}
