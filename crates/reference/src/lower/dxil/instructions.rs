//! LLVM's own instructions on values.

use dxil::{BinaryOp, CastOp, Flags, Op, Type, TypeId, ValueId};

use super::{Lowering, Parts};
use crate::arithmetic::{FloatOp, IntegerOp, MathOp, Number, Width};
use crate::ir::Scalar;
use crate::lower::recipe::Predicate;
use crate::lower::{Builder, Error, Latitude, Result};

/// The bit of [`Flags::fast_math`] that allows contraction.
const FAST: u8 = 1;

impl Lowering<'_> {
    /// Lowers a constant expression, or any instruction but a phi or a terminator.
    pub(super) fn instruction(&mut self, op: &Op, result: Option<ValueId>) -> Result<Parts> {
        let (b, module) = (self.b, self.module);
        match (op, result) {
            (
                &Op::Binary {
                    op,
                    left,
                    right,
                    flags,
                },
                _,
            ) => self.each([left, right], |[x, y]| binary(b, op, flags, x, y)),
            (
                &Op::Compare {
                    predicate,
                    left,
                    right,
                    ..
                },
                _,
            ) => self.each([left, right], |[x, y]| compare(b, predicate, x, y)),
            (&Op::Cast { op, value }, Some(result)) => self.cast(op, value, module[result].ty),
            (
                &Op::Select {
                    condition,
                    if_true,
                    if_false,
                },
                Some(result),
            ) => {
                self.handles.merge(result, [if_true, if_false]);
                self.each([condition, if_true, if_false], |[condition, x, y]| {
                    b.select(condition, x, y)
                })
            }
            (
                Op::Call {
                    function,
                    arguments,
                },
                _,
            ) => self.call(op, *function, arguments, result),
            (Op::ExtractValue { aggregate, indices }, _) => {
                let range = self.member_range(module[*aggregate].ty, indices)?;
                Ok(self.parts(*aggregate)?[range].to_vec())
            }
            (
                Op::InsertValue {
                    aggregate,
                    value,
                    indices,
                },
                _,
            ) => {
                let mut parts = self.parts(*aggregate)?.to_vec();
                parts.splice(
                    self.member_range(module[*aggregate].ty, indices)?,
                    self.parts(*value)?.iter().copied(),
                );
                Ok(parts)
            }
            (&Op::ExtractElement { vector, index }, _) => {
                let (parts, index) = (self.parts(vector)?, self.scalar(index)?);
                Ok(vec![within(b, index, parts.len(), b.pick(&parts, index))])
            }
            (
                &Op::InsertElement {
                    vector,
                    value,
                    index,
                },
                _,
            ) => {
                let (parts, value, index) = (
                    self.parts(vector)?,
                    self.scalar(value)?,
                    self.scalar(index)?,
                );
                let inserted = |(n, &old)| b.select(b.eq(index, b.like(index, n)), value, old);
                Ok((0..)
                    .zip(parts.iter())
                    .map(|part| within(b, index, parts.len(), inserted(part)))
                    .collect())
            }
            (
                &Op::Shuffle {
                    first,
                    second,
                    mask,
                },
                Some(result),
            ) => {
                let (both, (_, width)) = (
                    [self.parts(first)?, self.parts(second)?].concat(),
                    self.first_number(module[result].ty)?,
                );
                let chosen = |&index: &Scalar| both.get(b.known(index)? as usize).copied();
                Ok(self
                    .parts(mask)?
                    .iter()
                    .map(|index| {
                        chosen(index)
                            .unwrap_or_else(|| b.undefined(width, "a shuffle's mask has `undef`"))
                    })
                    .collect())
            }
            _ => self.memory_instruction(op, result),
        }
    }

    fn cast(&mut self, op: CastOp, value: ValueId, ty: TypeId) -> Result<Parts> {
        let (b, (_, width)) = (self.b, self.first_number(ty)?);
        let to_integer = |x, number| {
            let outside = b.misses_integer(x, number, width, None);
            b.undefined_if(
                outside,
                b.convert(x, Number::Float, number, width),
                "a float is converted to an integer type that cannot hold it",
            )
        };
        // Direct3D 11.3, 22.13.5, only recommends that `itof` rounds to nearest.
        let to_float = |x, number| match width {
            Width::WORD => b.convert_either_way(x, number, width),
            _ => b.convert(x, number, Number::Float, width),
        };
        match op {
            CastOp::Trunc | CastOp::ZExt => self.each([value], |[x]| b.resize(x, width)),
            CastOp::SExt => self.each([value], |[x]| b.resize_signed(x, width)),
            CastOp::FpToUi => self.each([value], |[x]| to_integer(x, Number::Unsigned)),
            CastOp::FpToSi => self.each([value], |[x]| to_integer(x, Number::Signed)),
            CastOp::UiToFp => self.each([value], |[x]| to_float(x, Number::Unsigned)),
            CastOp::SiToFp => self.each([value], |[x]| to_float(x, Number::Signed)),
            // LLVM rounds to nearest, and Direct3D 11.3, 3.2.2, toward zero.
            CastOp::FpTrunc if width == Width::HALF => {
                self.each([value], |[x]| b.narrow_or_truncate(x, width))
            }
            CastOp::FpTrunc | CastOp::FpExt => self.each([value], |[x]| b.resize_float(x, width)),
            CastOp::Bitcast | CastOp::AddrSpaceCast
                if matches!(self.module[ty], Type::Pointer { .. }) =>
            {
                self.each([value], |[x]| x)
            }
            CastOp::Bitcast => Ok(b.regroup(&self.parts(value)?, width)),
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => Err(Error::invalid(
                format!("DXIL does not allow this `{}`", op.name()),
            )),
        }
    }
}

fn within(b: &Builder, index: Scalar, length: usize, value: Scalar) -> Scalar {
    b.undefined_if(
        b.le(b.like(index, length as i64), index),
        value,
        "an index is outside its vector",
    )
}

/// Fast-math flags make no NaN or infinity undefined: HLSL sets them on all that is not `precise`,
/// and Direct3D's rules for those values hold all the same.
fn binary(b: &Builder, op: BinaryOp, flags: Flags, x: Scalar, y: Scalar) -> Scalar {
    let contractible = |op| match flags.fast_math & FAST {
        0 => b.arithmetic(op, &[x, y]),
        _ => b
            .floats
            .within(Latitude::Contracted, || b.arithmetic(op, &[x, y])),
    };
    let integer = match op {
        BinaryOp::FAdd => return contractible(FloatOp::Add),
        BinaryOp::FSub => return contractible(FloatOp::Subtract),
        BinaryOp::FMul => return contractible(FloatOp::Multiply),
        BinaryOp::FDiv => return b.fdiv(x, y),
        BinaryOp::FRem => return b.math(MathOp::Remainder, &[x, y]),
        BinaryOp::Add => IntegerOp::Add,
        BinaryOp::Sub => IntegerOp::Subtract,
        BinaryOp::Mul => IntegerOp::Multiply,
        BinaryOp::UDiv => IntegerOp::Divide,
        BinaryOp::SDiv => IntegerOp::SignedDivide,
        BinaryOp::URem => IntegerOp::Remainder,
        BinaryOp::SRem => IntegerOp::SignedRemainder,
        BinaryOp::Shl => IntegerOp::ShiftLeft,
        BinaryOp::LShr => IntegerOp::ShiftRight,
        BinaryOp::AShr => IntegerOp::SignedShiftRight,
        BinaryOp::And => IntegerOp::And,
        BinaryOp::Or => IntegerOp::Or,
        BinaryOp::Xor => IntegerOp::Xor,
    };
    let mut value = match op {
        BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
            b.divide(integer, x, y)
        }
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => b.shift(integer, x, y),
        _ => b.compute(integer, &[x, y]),
    };
    if flags.exact {
        let undone = if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
            b.mul(value, y)
        } else {
            b.shl(value, y)
        };
        value = b.undefined_if(
            b.ne(undone, x),
            value,
            "an `exact` operation drops bits that are set",
        );
    }
    if flags.no_signed_wrap {
        value = b.undefined_if(
            b.wraps(integer, x, y, true),
            value,
            "an `nsw` operation overflows",
        );
    }
    if flags.no_unsigned_wrap {
        value = b.undefined_if(
            b.wraps(integer, x, y, false),
            value,
            "an `nuw` operation overflows",
        );
    }
    value
}

fn compare(b: &Builder, predicate: dxil::Predicate, x: Scalar, y: Scalar) -> Scalar {
    use dxil::Predicate as P;
    let holds = |predicate| b.compare(predicate, x, y);
    match predicate {
        P::FFalse | P::FTrue => b.boolean(predicate == P::FTrue),
        P::FOeq => holds(Predicate::Equal),
        P::FOne => holds(Predicate::NotEqual),
        P::FOgt => holds(Predicate::Greater),
        P::FOge => holds(Predicate::GreaterEqual),
        P::FOlt => holds(Predicate::Less),
        P::FOle => holds(Predicate::LessEqual),
        P::FUno => holds(Predicate::Unordered),
        P::FUne => b.not(holds(Predicate::Equal)),
        P::FUeq => b.not(holds(Predicate::NotEqual)),
        P::FUle => b.not(holds(Predicate::Greater)),
        P::FUlt => b.not(holds(Predicate::GreaterEqual)),
        P::FUge => b.not(holds(Predicate::Less)),
        P::FUgt => b.not(holds(Predicate::LessEqual)),
        P::FOrd => b.not(holds(Predicate::Unordered)),
        P::Eq => b.eq(x, y),
        P::Ne => b.ne(x, y),
        P::Ugt => b.lt(y, x),
        P::Uge => b.le(y, x),
        P::Ult => b.lt(x, y),
        P::Ule => b.le(x, y),
        P::Sgt => b.slt(y, x),
        P::Sge => b.sle(y, x),
        P::Slt => b.slt(x, y),
        P::Sle => b.sle(x, y),
    }
}
