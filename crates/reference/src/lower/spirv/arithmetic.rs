//! Arithmetic, bit, relational and logical instructions.

use pipeline::device::Api;
use pipeline::finding::FindingKind;
use spirv::{Decoration, Op};

use super::Recipe::{One, Three, Two, Whole};
use super::composites::columns;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, MathOp, Number, Width};
use crate::ir::{Scalar, Violation};
use crate::lower::recipe::{Derivative, Predicate};
use crate::lower::{Builder, Result};

static SIGNED_WRAP: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an operation that is decorated NoSignedWrap overflows",
    rule: "behaviour is undefined if an instruction that is decorated NoSignedWrap overflows",
};

static UNSIGNED_WRAP: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an operation that is decorated NoUnsignedWrap overflows",
    rule: "behaviour is undefined if an instruction that is decorated NoUnsignedWrap overflows",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    integer(op).or_else(|| float(op)).or_else(|| relation(op))
}

fn integer(op: Op) -> Option<Recipe> {
    Some(match op {
        Op::IAdd => Whole(|l, node| l.wrapping(node, IntegerOp::Add)),
        Op::ISub => Whole(|l, node| l.wrapping(node, IntegerOp::Subtract)),
        Op::IMul => Whole(|l, node| l.wrapping(node, IntegerOp::Multiply)),
        Op::ShiftLeftLogical => Whole(|l, node| l.wrapping(node, IntegerOp::ShiftLeft)),
        Op::SNegate => Whole(|l, node| {
            let operands = l.parts(node, 0)?;
            Ok(operands
                .iter()
                .map(|&x| l.check_wrap(node, IntegerOp::Subtract, l.b.like(x, 0), x, l.b.neg(x)))
                .collect())
        }),
        Op::UDiv => Two(|b, x, y| b.divide(IntegerOp::Divide, x, y)),
        Op::SDiv => Two(|b, x, y| b.divide(IntegerOp::SignedDivide, x, y)),
        Op::UMod => Two(|b, x, y| b.divide(IntegerOp::Remainder, x, y)),
        Op::SRem | Op::SMod => Whole(|l, node| l.signed_remainder(node)),
        Op::ShiftRightLogical => Two(|b, x, y| b.shift(IntegerOp::ShiftRight, x, y)),
        Op::ShiftRightArithmetic => Two(|b, x, y| b.shift(IntegerOp::SignedShiftRight, x, y)),
        Op::BitwiseAnd | Op::LogicalAnd => Two(Builder::and),
        Op::BitwiseOr | Op::LogicalOr => Two(Builder::or),
        Op::BitwiseXor => Two(Builder::xor),
        Op::Not | Op::LogicalNot => One(Builder::not),
        Op::BitReverse => One(|b, x| b.compute(IntegerOp::Reverse, &[x])),
        Op::BitCount => One(|b, x| b.compute(IntegerOp::CountOnes, &[x])),
        Op::BitFieldUExtract => Three(|b, x, offset, count| {
            within_width(b, b.extract_field(x, offset, count, false), offset, count)
        }),
        Op::BitFieldSExtract => Three(|b, x, offset, count| {
            within_width(b, b.extract_field(x, offset, count, true), offset, count)
        }),
        Op::BitFieldInsert => Whole(|l, node| {
            let b = l.b;
            l.each(node, |[base, insert, offset, count]| {
                within_width(
                    b,
                    b.insert_field(base, insert, offset, count),
                    offset,
                    count,
                )
            })
        }),
        Op::IAddCarry => Whole(|l, node| {
            l.two_results(node, |b, x, y| {
                [
                    b.add(x, y),
                    b.resize(b.wraps(IntegerOp::Add, x, y, false), x.width),
                ]
            })
        }),
        Op::ISubBorrow => Whole(|l, node| {
            l.two_results(node, |b, x, y| [b.sub(x, y), b.resize(b.lt(x, y), x.width)])
        }),
        Op::UMulExtended => {
            Whole(|l, node| l.two_results(node, |b, x, y| [b.mul(x, y), b.mul_high(x, y)]))
        }
        Op::SMulExtended => {
            Whole(|l, node| l.two_results(node, |b, x, y| [b.mul(x, y), b.signed_mul_high(x, y)]))
        }
        Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
            Whole(|l, node| l.integer_dot(node))
        }
        _ => return None,
    })
}

fn float(op: Op) -> Option<Recipe> {
    Some(match op {
        Op::FAdd => Two(Builder::fadd),
        Op::FSub => Two(Builder::fsub),
        Op::FMul | Op::VectorTimesScalar | Op::MatrixTimesScalar => Two(Builder::fmul),
        Op::FDiv => Two(Builder::fdiv),
        Op::FNegate => One(Builder::fneg),
        Op::FmaKHR => Three(Builder::fma),
        Op::FRem => Two(|b, x, y| float_remainder(b, x, y, FloatOp::Trunc)),
        Op::FMod => Two(|b, x, y| float_remainder(b, x, y, FloatOp::Floor)),
        Op::QuantizeToF16 => One(|b, x| {
            let half = b.convert_either_way(x, Number::Float, Width::HALF);
            b.resize_float(b.compute(FloatOp::Flush, &[half]), x.width)
        }),
        Op::Dot => Whole(|l, node| Ok(vec![l.b.dot(&l.parts(node, 0)?, &l.parts(node, 1)?)])),
        Op::OuterProduct => Whole(|l, node| l.product(node, 1)),
        Op::VectorTimesMatrix => Whole(|l, node| {
            let rows = l.parts(node, 0)?.len();
            l.product(node, rows)
        }),
        Op::MatrixTimesVector | Op::MatrixTimesMatrix => Whole(|l, node| {
            let inner = columns(&l.value(node, 0)?.ty)?;
            l.product(node, inner)
        }),
        Op::DPdx => Whole(|l, node| l.derivative(node, &[0], Derivative::Either)),
        Op::DPdy => Whole(|l, node| l.derivative(node, &[1], Derivative::Either)),
        Op::Fwidth => Whole(|l, node| l.derivative(node, &[0, 1], Derivative::Either)),
        Op::DPdxFine => Whole(|l, node| l.derivative(node, &[0], Derivative::Fine)),
        Op::DPdyFine => Whole(|l, node| l.derivative(node, &[1], Derivative::Fine)),
        Op::FwidthFine => Whole(|l, node| l.derivative(node, &[0, 1], Derivative::Fine)),
        Op::DPdxCoarse => Whole(|l, node| l.derivative(node, &[0], Derivative::Coarse)),
        Op::DPdyCoarse => Whole(|l, node| l.derivative(node, &[1], Derivative::Coarse)),
        Op::FwidthCoarse => Whole(|l, node| l.derivative(node, &[0, 1], Derivative::Coarse)),
        _ => return None,
    })
}

fn relation(op: Op) -> Option<Recipe> {
    use Predicate::*;
    Some(match op {
        Op::IEqual | Op::LogicalEqual => Two(Builder::eq),
        Op::INotEqual | Op::LogicalNotEqual => Two(Builder::ne),
        Op::ULessThan => Two(Builder::lt),
        Op::ULessThanEqual => Two(Builder::le),
        Op::UGreaterThan => Two(|b, x, y| b.lt(y, x)),
        Op::UGreaterThanEqual => Two(|b, x, y| b.le(y, x)),
        Op::SLessThan => Two(Builder::slt),
        Op::SLessThanEqual => Two(Builder::sle),
        Op::SGreaterThan => Two(|b, x, y| b.slt(y, x)),
        Op::SGreaterThanEqual => Two(|b, x, y| b.sle(y, x)),
        Op::FOrdEqual => Two(|b, x, y| b.compare(Equal, x, y)),
        Op::FOrdNotEqual | Op::LessOrGreater => Two(|b, x, y| b.compare(NotEqual, x, y)),
        Op::FOrdLessThan => Two(|b, x, y| b.compare(Less, x, y)),
        Op::FOrdLessThanEqual => Two(|b, x, y| b.compare(LessEqual, x, y)),
        Op::FOrdGreaterThan => Two(|b, x, y| b.compare(Greater, x, y)),
        Op::FOrdGreaterThanEqual => Two(|b, x, y| b.compare(GreaterEqual, x, y)),
        Op::FUnordEqual => Two(|b, x, y| b.not(b.compare(NotEqual, x, y))),
        Op::FUnordNotEqual => Two(|b, x, y| b.not(b.compare(Equal, x, y))),
        Op::FUnordLessThan => Two(|b, x, y| b.not(b.compare(GreaterEqual, x, y))),
        Op::FUnordLessThanEqual => Two(|b, x, y| b.not(b.compare(Greater, x, y))),
        Op::FUnordGreaterThan => Two(|b, x, y| b.not(b.compare(LessEqual, x, y))),
        Op::FUnordGreaterThanEqual => Two(|b, x, y| b.not(b.compare(Less, x, y))),
        Op::Unordered => Two(|b, x, y| b.compare(Unordered, x, y)),
        Op::Ordered => Two(|b, x, y| b.not(b.compare(Unordered, x, y))),
        Op::IsNan => One(Builder::is_nan),
        Op::IsInf => One(Builder::is_infinite),
        Op::IsFinite => One(Builder::is_finite),
        Op::IsNormal => One(Builder::is_normal),
        Op::SignBitSet => One(Builder::is_negative),
        Op::Any => Whole(|l, node| Ok(vec![l.b.any(l.parts(node, 0)?.iter().copied())])),
        Op::All => Whole(|l, node| Ok(vec![l.b.all(l.parts(node, 0)?.iter().copied())])),
        _ => return None,
    })
}

fn within_width(b: &Builder, result: Scalar, offset: Scalar, count: Scalar) -> Scalar {
    let [offset, count] = [offset, count].map(|x| b.resize(b.min(x, b.like(x, 127)), Width::WORD));
    b.undefined_if(
        b.lt(b.word(result.width.0), b.add(offset, count)),
        result,
        "a bit field ends past the width of its operand",
    )
}

/// `x - y * whole(x / y)`. The result is exact, but Vulkan allows that very formula.
fn float_remainder(b: &Builder, x: Scalar, y: Scalar, whole: FloatOp) -> Scalar {
    let zero = b.float(y, 0.0);
    let mut rest = b.math(MathOp::Remainder, &[x, y]);
    if b.floats.api == Api::Vulkan && b.floats.end().is_some() {
        rest = b.fsub(x, b.fmul(y, b.arithmetic(whole, &[b.fdiv(x, y)])));
    } else if whole == FloatOp::Floor {
        let opposite = b.and(b.is_negative(b.xor(rest, y)), b.not(b.feq(rest, zero)));
        rest = b.copy_sign(b.select(opposite, b.unvaried(|| b.fadd(rest, y)), rest), y);
    }
    b.undefined_if(
        b.feq(y, zero),
        rest,
        "the divisor of a float remainder is zero",
    )
}

impl Lowering<'_> {
    fn wrapping(&mut self, node: &Node, op: IntegerOp) -> Result<Parts> {
        let b = self.b;
        let result = |x, y| {
            if op == IntegerOp::ShiftLeft {
                b.shift(op, x, y)
            } else {
                b.compute(op, &[x, y])
            }
        };
        let operands = self.each(node, |pair: [Scalar; 2]| pair)?;
        Ok(operands
            .into_iter()
            .map(|[x, y]| self.check_wrap(node, op, x, y, result(x, y)))
            .collect())
    }

    fn check_wrap(
        &self,
        node: &Node,
        op: IntegerOp,
        x: Scalar,
        y: Scalar,
        mut result: Scalar,
    ) -> Scalar {
        for (decoration, signed, violation) in [
            (Decoration::NoSignedWrap, true, &SIGNED_WRAP),
            (Decoration::NoUnsignedWrap, false, &UNSIGNED_WRAP),
        ] {
            if self.is_decorated(node, decoration) {
                result =
                    self.undefined_behaviour(self.b.wraps(op, x, y, signed), result, violation);
            }
        }
        result
    }

    fn signed_remainder(&mut self, node: &Node) -> Result<Parts> {
        let b = self.b;
        let needs_positive = !self.declared.is_kernel
            && !self.request.enables("maintenance8")
            && !self.request.enables("VK_KHR_maintenance8");
        self.each(node, |[x, y]| {
            let mut rest = b.divide(IntegerOp::SignedRemainder, x, y);
            if node.opcode == Op::SMod {
                rest = b.select(
                    b.and(b.is_set(rest), b.is_negative(b.xor(rest, y))),
                    b.add(rest, y),
                    rest,
                );
            }
            let negative = b.and(b.boolean(needs_positive), b.is_negative(b.or(x, y)));
            b.undefined_if(
                negative,
                rest,
                "under Vulkan, an operand of OpSRem or OpSMod is negative",
            )
        })
    }

    /// A structure of two members, each with a component for each of the operands'.
    fn two_results(
        &mut self,
        node: &Node,
        apply: fn(&Builder, Scalar, Scalar) -> [Scalar; 2],
    ) -> Result<Parts> {
        let b = self.b;
        Ok(members(&self.each(node, |[x, y]| apply(b, x, y))?))
    }

    fn integer_dot(&mut self, node: &Node) -> Result<Parts> {
        let (b, width) = (self.b, node.ty.width()?);
        let signed = match node.opcode {
            Op::SDot | Op::SDotAccSat => [true, true],
            Op::SUDot | Op::SUDotAccSat => [true, false],
            _ => [false, false],
        };
        let unpacked = |parts: &[Scalar]| {
            if parts.len() == 1 {
                b.regroup(parts, Width::BYTE)
            } else {
                parts.to_vec()
            }
        };
        let sum = b.integer_dot(
            &unpacked(&self.parts(node, 0)?),
            &unpacked(&self.parts(node, 1)?),
            signed,
            width,
        );
        Ok(vec![match node.opcode {
            Op::SDot | Op::UDot | Op::SUDot => sum,
            _ => b.saturating(IntegerOp::Add, sum, self.scalar(node, 2)?, signed[0]),
        }])
    }

    fn product(&mut self, node: &Node, inner: usize) -> Result<Parts> {
        let (left, right) = (self.parts(node, 0)?, self.parts(node, 1)?);
        self.b.spend(left.len().saturating_mul(right.len()))?;
        Ok(self.b.matrix_product(&left, &right, inner))
    }

    /// A derivative along one axis, or the sum of the magnitudes of two.
    fn derivative(&mut self, node: &Node, axes: &[u32], kind: Derivative) -> Result<Parts> {
        let (b, shape) = (self.b, self.shape);
        self.each(node, |[x]| match *axes {
            [axis] => b.derivative(&shape, x, axis, kind),
            _ => b.fadd(
                b.fabs(b.derivative(&shape, x, 0, kind)),
                b.fabs(b.derivative(&shape, x, 1, kind)),
            ),
        })
    }
}

/// Turns a pair for each component into a structure of two vectors.
pub(super) fn members(pairs: &[[Scalar; 2]]) -> Parts {
    (0..2)
        .flat_map(|member| pairs.iter().map(move |pair| pair[member]))
        .collect()
}
