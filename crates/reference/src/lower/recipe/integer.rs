//! Integer arithmetic and bit fields.

use pipeline::finding::FindingKind;

use crate::arithmetic::{IntegerOp, Width};
use crate::ir::{Scalar, Violation};
use crate::lower::Builder;

macro_rules! binary {
    ($($name:ident => $op:ident,)*) => {
        $(pub(in crate::lower) fn $name(&self, a: Scalar, b: Scalar) -> Scalar {
            self.compute(IntegerOp::$op, &[a, b])
        })*
    };
}

static DIVISION_BY_ZERO: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an integer is divided by zero",
    rule: "behaviour is undefined if the divisor of an integer division or remainder is zero",
};

static DIVISION_OVERFLOW: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the least signed integer is divided by -1",
    rule: "behaviour is undefined if a signed division or remainder overflows",
};

impl Builder {
    binary! {
        add => Add, sub => Subtract, mul => Multiply,
        and => And, or => Or, xor => Xor,
        shl => ShiftLeft, shr => ShiftRight, sar => SignedShiftRight,
        eq => Equal, ne => NotEqual, lt => Less, le => LessEqual, slt => SignedLess, sle => SignedLessEqual,
        min => Min, max => Max, smin => SignedMin, smax => SignedMax,
        mul_high => MultiplyHigh, signed_mul_high => SignedMultiplyHigh,
    }

    pub(in crate::lower) fn word(&self, bits: u32) -> Scalar {
        self.constant(Width::WORD, bits.into())
    }

    pub(in crate::lower) fn boolean(&self, value: bool) -> Scalar {
        self.constant(Width::BOOL, value.into())
    }

    /// A constant as wide as `model`.
    pub(in crate::lower) fn like(&self, model: Scalar, bits: i64) -> Scalar {
        self.constant(model.width, bits as u64)
    }

    pub(in crate::lower) fn not(&self, x: Scalar) -> Scalar {
        self.xor(x, self.like(x, -1))
    }

    pub(in crate::lower) fn neg(&self, x: Scalar) -> Scalar {
        self.sub(self.like(x, 0), x)
    }

    pub(in crate::lower) fn is_zero(&self, x: Scalar) -> Scalar {
        self.eq(x, self.like(x, 0))
    }

    pub(in crate::lower) fn is_set(&self, x: Scalar) -> Scalar {
        self.ne(x, self.like(x, 0))
    }

    pub(in crate::lower) fn is_negative(&self, x: Scalar) -> Scalar {
        self.slt(x, self.like(x, 0))
    }

    pub(in crate::lower) fn abs(&self, x: Scalar) -> Scalar {
        self.smax(x, self.neg(x))
    }

    pub(in crate::lower) fn all(&self, conditions: impl IntoIterator<Item = Scalar>) -> Scalar {
        conditions
            .into_iter()
            .fold(self.boolean(true), |all, each| self.and(all, each))
    }

    pub(in crate::lower) fn any(&self, conditions: impl IntoIterator<Item = Scalar>) -> Scalar {
        conditions
            .into_iter()
            .fold(self.boolean(false), |any, each| self.or(any, each))
    }

    /// Extends with the sign, or truncates.
    pub(in crate::lower) fn resize_signed(&self, x: Scalar, width: Width) -> Scalar {
        if width <= x.width {
            return self.resize(x, width);
        }
        let spare = self.word(32_u32.saturating_sub(x.width.0));
        let low = self.sar(self.shl(x.low.word(), spare), spare);
        match width {
            Width::LONG => Scalar::pair(low.low, self.sar(low, self.word(31)).low),
            _ => self.resize(low, width),
        }
    }

    pub(in crate::lower) fn extend(&self, x: Scalar, width: Width, signed: bool) -> Scalar {
        if signed {
            self.resize_signed(x, width)
        } else {
            self.resize(x, width)
        }
    }

    /// A division or a remainder, whose bad operands are undefined behaviour.
    pub(in crate::lower) fn divide(&self, op: IntegerOp, a: Scalar, b: Scalar) -> Scalar {
        self.forbid(self.is_zero(b), &DIVISION_BY_ZERO);
        let power = self.known(b).filter(|divisor| divisor.is_power_of_two());
        match (op, power) {
            (IntegerOp::Divide, Some(power)) => {
                return self.shr(a, self.like(a, power.ilog2().into()));
            }
            (IntegerOp::Remainder, Some(power)) => {
                return self.and(a, self.constant(a.width, power - 1));
            }
            (IntegerOp::SignedDivide | IntegerOp::SignedRemainder, _) => {
                let least = self.eq(a, self.constant(a.width, a.width.sign_bit()));
                self.forbid(
                    self.and(self.eq(b, self.like(b, -1)), least),
                    &DIVISION_OVERFLOW,
                );
            }
            _ => {}
        }
        self.compute(op, &[a, b])
    }

    /// A shift whose result is undefined if its count is the width or more.
    pub(in crate::lower) fn shift(&self, op: IntegerOp, x: Scalar, count: Scalar) -> Scalar {
        let too_far = self.le(self.like(count, x.width.0.into()), count);
        self.undefined_if(
            too_far,
            self.compute(op, &[x, count]),
            "the count of a shift is the width of its operand or more",
        )
    }

    /// Whether an addition, subtraction, multiplication or left shift wraps.
    pub(in crate::lower) fn wraps(
        &self,
        op: IntegerOp,
        a: Scalar,
        b: Scalar,
        signed: bool,
    ) -> Scalar {
        let result = || self.compute(op, &[a, b]);
        match (op, signed) {
            (IntegerOp::Add, true) => self.compute(IntegerOp::SignedAddOverflows, &[a, b]),
            (IntegerOp::Add, false) => self.compute(IntegerOp::AddOverflows, &[a, b]),
            (IntegerOp::Subtract, true) => {
                self.compute(IntegerOp::SignedSubtractOverflows, &[a, b])
            }
            (IntegerOp::Subtract, false) => self.lt(a, b),
            (IntegerOp::Multiply, true) => self.ne(
                self.signed_mul_high(a, b),
                self.sar(result(), self.like(a, i64::from(a.width.0) - 1)),
            ),
            (IntegerOp::Multiply, false) => self.is_set(self.mul_high(a, b)),
            (IntegerOp::ShiftLeft, true) => self.ne(self.sar(result(), b), a),
            (IntegerOp::ShiftLeft, false) => self.ne(self.shr(result(), b), a),
            _ => self.boolean(false),
        }
    }

    /// An addition or a subtraction that saturates.
    pub(in crate::lower) fn saturating(
        &self,
        op: IntegerOp,
        a: Scalar,
        b: Scalar,
        signed: bool,
    ) -> Scalar {
        let bound = match (signed, op) {
            (true, _) => {
                let sign = a.width.sign_bit();
                self.select(
                    self.is_negative(a),
                    self.constant(a.width, sign),
                    self.constant(a.width, sign - 1),
                )
            }
            (false, IntegerOp::Add) => self.like(a, -1),
            (false, _) => self.like(a, 0),
        };
        self.select(
            self.wraps(op, a, b, signed),
            bound,
            self.compute(op, &[a, b]),
        )
    }

    /// The lowest `count` bits, where `count` may be the whole width.
    pub(in crate::lower) fn low_bits(&self, width: Width, count: Scalar) -> Scalar {
        let ones = self.constant(width, u64::MAX);
        self.select(
            self.lt(count, self.like(count, width.0.into())),
            self.not(self.shl(ones, count)),
            ones,
        )
    }

    pub(in crate::lower) fn extract_field(
        &self,
        x: Scalar,
        offset: Scalar,
        count: Scalar,
        signed: bool,
    ) -> Scalar {
        let field = self.and(self.shr(x, offset), self.low_bits(x.width, count));
        if !signed {
            return field;
        }
        let spare = self.sub(self.like(count, x.width.0.into()), count);
        self.sar(self.shl(field, spare), spare)
    }

    pub(in crate::lower) fn insert_field(
        &self,
        base: Scalar,
        insert: Scalar,
        offset: Scalar,
        count: Scalar,
    ) -> Scalar {
        let mask = self.shl(self.low_bits(base.width, count), offset);
        self.or(
            self.and(base, self.not(mask)),
            self.and(self.shl(insert, offset), mask),
        )
    }

    /// The 32-bit count that an operation gives, or -1 if `x` is zero.
    pub(in crate::lower) fn count_or_none(&self, op: IntegerOp, x: Scalar) -> Scalar {
        self.select(self.is_zero(x), self.word(u32::MAX), self.compute(op, &[x]))
    }

    /// The index of the highest set bit, or -1.
    pub(in crate::lower) fn highest_bit(&self, x: Scalar) -> Scalar {
        self.sub(
            self.word(x.width.0 - 1),
            self.compute(IntegerOp::LeadingZeros, &[x]),
        )
    }

    /// `x` if it is positive, else its complement.
    pub(in crate::lower) fn without_sign(&self, x: Scalar) -> Scalar {
        self.xor(x, self.sar(x, self.like(x, i64::from(x.width.0) - 1)))
    }

    /// Regroups bits into scalars of another width. The first scalar holds the lowest bits.
    pub(in crate::lower) fn regroup(&self, parts: &[Scalar], width: Width) -> Vec<Scalar> {
        let Some(from) = parts
            .first()
            .map(|part| part.width)
            .filter(|&from| from != width)
        else {
            return parts.to_vec();
        };
        if from == Width::LONG {
            let words: Vec<_> = parts
                .iter()
                .flat_map(|part| [part.low.word(), part.high.word()])
                .collect();
            self.regroup(&words, width)
        } else if width == Width::LONG {
            self.regroup(parts, Width::WORD)
                .chunks_exact(2)
                .map(|pair| Scalar::pair(pair[0].low, pair[1].low))
                .collect()
        } else if from > width {
            let pieces = |&part: &Scalar| {
                (0..from.0 / width.0).map(move |n| {
                    self.resize(self.shr(part.low.word(), self.word(n * width.0)), width)
                })
            };
            parts.iter().flat_map(pieces).collect()
        } else {
            let join = |pieces: &[Scalar]| {
                let placed = (0..)
                    .zip(pieces)
                    .map(|(n, piece)| self.shl(piece.low.word(), self.word(n * from.0)));
                Scalar {
                    width,
                    ..placed.fold(Scalar::ZERO, |all, piece| self.or(all, piece))
                }
            };
            parts
                .chunks_exact((width.0 / from.0) as usize)
                .map(join)
                .collect()
        }
    }

    /// The element at an index that is known only at run time. Past the end it is the last one.
    pub(in crate::lower) fn pick(&self, elements: &[Scalar], index: Scalar) -> Scalar {
        let chosen = elements
            .iter()
            .enumerate()
            .rev()
            .map(|(n, &element)| (self.eq(index, self.like(index, n as i64)), element));
        chosen
            .fold(None, |rest, (here, element)| {
                Some(rest.map_or(element, |rest| self.select(here, element, rest)))
            })
            .unwrap_or(Scalar::ZERO)
    }

    /// The sum of products, each of whose factors is first extended to `width`.
    pub(in crate::lower) fn integer_dot(
        &self,
        a: &[Scalar],
        b: &[Scalar],
        signed: [bool; 2],
        width: Width,
    ) -> Scalar {
        let products = a.iter().zip(b).map(|(&a, &b)| {
            self.mul(
                self.extend(a, width, signed[0]),
                self.extend(b, width, signed[1]),
            )
        });
        products.fold(self.constant(width, 0), |sum, product| {
            self.add(sum, product)
        })
    }
}
