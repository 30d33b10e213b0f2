//! The GLSL.std.450 instructions.

use pipeline::variation::Variation;
use spirv::GlslOp;

use super::Recipe::{One, Three, Two, Whole};
use super::arithmetic::members;
use super::composites::columns;
use super::types::Kind;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, MathOp, Number, Width};
use crate::ir::Scalar;
use crate::lower::{Builder, Error, Latitude, Result};

const EMPTY_RANGE: &str = "the lower bound of a clamp is above the upper one";

pub(super) fn recipe(op: GlslOp) -> Option<Recipe> {
    library(op)
        .or_else(|| common(op))
        .or_else(|| geometric(op))
        .or_else(|| packing(op))
        .or_else(|| interpolation(op))
}

fn interpolation(op: GlslOp) -> Option<Recipe> {
    Some(Whole(match op {
        GlslOp::InterpolateAtCentroid => {
            |l, node| l.interpolate_at(GlslOp::InterpolateAtCentroid, node)
        }
        GlslOp::InterpolateAtSample => {
            |l, node| l.interpolate_at(GlslOp::InterpolateAtSample, node)
        }
        GlslOp::InterpolateAtOffset => {
            |l, node| l.interpolate_at(GlslOp::InterpolateAtOffset, node)
        }
        _ => return None,
    }))
}

fn library(op: GlslOp) -> Option<Recipe> {
    Some(match op {
        GlslOp::Radians => One(|b, x| b.math(MathOp::Radians, &[x])),
        GlslOp::Degrees => One(|b, x| b.math(MathOp::Degrees, &[x])),
        GlslOp::Sin => One(|b, x| b.math(MathOp::Sin, &[x])),
        GlslOp::Cos => One(|b, x| b.math(MathOp::Cos, &[x])),
        GlslOp::Tan => One(|b, x| b.math(MathOp::Tan, &[x])),
        GlslOp::Asin => One(|b, x| b.math(MathOp::Asin, &[x])),
        GlslOp::Acos => One(|b, x| b.math(MathOp::Acos, &[x])),
        GlslOp::Atan => One(|b, x| b.math(MathOp::Atan, &[x])),
        GlslOp::Sinh => One(|b, x| b.math(MathOp::Sinh, &[x])),
        GlslOp::Cosh => One(|b, x| b.math(MathOp::Cosh, &[x])),
        GlslOp::Tanh => One(|b, x| b.math(MathOp::Tanh, &[x])),
        GlslOp::Asinh => One(|b, x| b.math(MathOp::Asinh, &[x])),
        GlslOp::Acosh => One(|b, x| b.math(MathOp::Acosh, &[x])),
        GlslOp::Atanh => One(|b, x| b.math(MathOp::Atanh, &[x])),
        GlslOp::Exp => One(|b, x| b.math(MathOp::Exp, &[x])),
        GlslOp::Exp2 => One(|b, x| b.math(MathOp::Exp2, &[x])),
        GlslOp::Log => One(|b, x| b.math(MathOp::Log, &[x])),
        GlslOp::Log2 => One(|b, x| b.math(MathOp::Log2, &[x])),
        GlslOp::Sqrt => One(Builder::sqrt),
        GlslOp::InverseSqrt => One(|b, x| b.math(MathOp::InverseSqrt, &[x])),
        GlslOp::Atan2 => Two(|b, y, x| {
            let zero = b.float(x, 0.0);
            b.undefined_if(
                b.and(b.feq(x, zero), b.feq(y, zero)),
                b.math(MathOp::Atan2, &[y, x]),
                "both operands of Atan2 are zero",
            )
        }),
        GlslOp::Pow => Two(|b, x, y| {
            let zero = b.float(x, 0.0);
            let outside = b.or(b.flt(x, zero), b.and(b.feq(x, zero), b.fle(y, zero)));
            b.undefined_if(
                outside,
                b.math(MathOp::Pow, &[x, y]),
                "Pow has a negative base, or a zero one and an exponent that is not positive",
            )
        }),
        GlslOp::Ldexp => Two(|b, x, n| {
            let result = b.math_by_integer(MathOp::Ldexp, x, n);
            let most = b.word(1 << (x.width.format().exponent_bits - 1));
            let too_large = b.or(
                b.and(b.is_finite(x), b.is_infinite(result)),
                b.slt(
                    most,
                    b.convert(n, Number::Signed, Number::Signed, Width::WORD),
                ),
            );
            b.undefined_if(
                too_large,
                result,
                "the exponent or the result of Ldexp is too large",
            )
        }),
        GlslOp::Modf | GlslOp::ModfStruct => Whole(|l, node| {
            l.with_second_result::<1>(node, |b, [x]| {
                b.floats.within(Latitude::Uncontracted, || b.modf(x))
            })
        }),
        GlslOp::Frexp | GlslOp::FrexpStruct => Whole(|l, node| {
            l.with_second_result::<1>(node, |b, [x]| {
                let parts = [
                    b.math(MathOp::Significand, &[x]),
                    b.math_to_integer(MathOp::Exponent, &[x]),
                ];
                parts.map(|part| {
                    b.undefined_if(
                        b.not(b.is_finite(x)),
                        part,
                        "the operand of Frexp is not finite",
                    )
                })
            })
        }),
        _ => return None,
    })
}

fn common(op: GlslOp) -> Option<Recipe> {
    Some(match op {
        GlslOp::Round => One(Builder::round_either_way),
        GlslOp::RoundEven => One(|b, x| b.arithmetic(FloatOp::RoundEven, &[x])),
        GlslOp::Trunc => One(|b, x| b.arithmetic(FloatOp::Trunc, &[x])),
        GlslOp::Floor => One(Builder::floor),
        GlslOp::Ceil => One(|b, x| b.arithmetic(FloatOp::Ceil, &[x])),
        GlslOp::Fract => One(|b, x| {
            b.floats
                .within(Latitude::Uncontracted, || b.fsub(x, b.floor(x)))
        }),
        GlslOp::FAbs => One(Builder::fabs),
        GlslOp::SAbs => One(Builder::abs),
        GlslOp::FSign => One(Builder::fsign),
        GlslOp::SSign => One(|b, x| b.smin(b.smax(x, b.like(x, -1)), b.like(x, 1))),
        GlslOp::NMin => Two(Builder::fmin),
        GlslOp::NMax => Two(Builder::fmax),
        GlslOp::FMin => Two(|b, x, y| open_for_nan(b, [x, y], b.fmin(x, y))),
        GlslOp::FMax => Two(|b, x, y| open_for_nan(b, [x, y], b.fmax(x, y))),
        GlslOp::UMin => Two(Builder::min),
        GlslOp::UMax => Two(Builder::max),
        GlslOp::SMin => Two(Builder::smin),
        GlslOp::SMax => Two(Builder::smax),
        GlslOp::NClamp => Three(clamp),
        GlslOp::FClamp => {
            Three(|b, x, least, most| open_for_nan(b, [x, least, most], clamp(b, x, least, most)))
        }
        GlslOp::UClamp => Three(|b, x, least, most| {
            b.undefined_if(b.lt(most, least), b.min(b.max(x, least), most), EMPTY_RANGE)
        }),
        GlslOp::SClamp => Three(|b, x, least, most| {
            b.undefined_if(
                b.slt(most, least),
                b.smin(b.smax(x, least), most),
                EMPTY_RANGE,
            )
        }),
        GlslOp::FMix => {
            Three(|b, x, y, a| b.fadd(b.fmul(x, b.fsub(b.float(a, 1.0), a)), b.fmul(y, a)))
        }
        GlslOp::Step => Two(Builder::step),
        GlslOp::SmoothStep => Three(Builder::smooth_step),
        // Vulkan gives it only the accuracy of a multiplication and an addition.
        GlslOp::Fma => Three(|b, x, y, z| match b.floats.varies(Variation::Unfused) {
            true => b.fadd(b.fmul(x, y), z),
            false => b.fma(x, y, z),
        }),
        GlslOp::FindILsb => {
            One(|b, x| b.resize_signed(b.count_or_none(IntegerOp::TrailingZeros, x), x.width))
        }
        GlslOp::FindUMsb => One(|b, x| b.resize_signed(b.highest_bit(x), x.width)),
        GlslOp::FindSMsb => One(|b, x| b.resize_signed(b.highest_bit(b.without_sign(x)), x.width)),
        _ => return None,
    })
}

fn clamp(b: &Builder, x: Scalar, least: Scalar, most: Scalar) -> Scalar {
    b.undefined_if(b.flt(most, least), b.fclamp(x, least, most), EMPTY_RANGE)
}

/// Unlike their N forms, FMin, FMax and FClamp may choose a NaN over a number.
fn open_for_nan<const N: usize>(b: &Builder, operands: [Scalar; N], result: Scalar) -> Scalar {
    b.undefined_if(
        b.compute(
            FloatOp::PartlyNan,
            &[operands[0], operands[1], operands[N - 1]],
        ),
        result,
        "FMin, FMax or FClamp chooses between a number and a NaN",
    )
}

fn geometric(op: GlslOp) -> Option<Recipe> {
    Some(Whole(match op {
        GlslOp::Length => |l, node| Ok(vec![l.b.length(&l.parts(node, 0)?)]),
        GlslOp::Distance => |l, node| {
            Ok(vec![l.b.length(
                &l.b.difference(&l.parts(node, 0)?, &l.parts(node, 1)?),
            )])
        },
        GlslOp::Cross => |l, node| Ok(l.b.cross(&l.parts(node, 0)?, &l.parts(node, 1)?)),
        GlslOp::Normalize => |l, node| Ok(l.b.normalize(&l.parts(node, 0)?)),
        GlslOp::FaceForward => |l, node| {
            let (b, cosine) = (l.b, l.b.dot(&l.parts(node, 2)?, &l.parts(node, 1)?));
            l.each(node, |[normal]| {
                b.select(b.flt(cosine, b.float(cosine, 0.0)), normal, b.fneg(normal))
            })
        },
        GlslOp::Reflect => |l, node| {
            let (b, incident, normal) = (l.b, l.parts(node, 0)?, l.parts(node, 1)?);
            let cosine = b.dot(&normal, &incident);
            Ok(b.difference(
                &incident,
                &b.scale(&normal, b.fmul(b.float(cosine, 2.0), cosine)),
            ))
        },
        GlslOp::Refract => |l, node| {
            let (b, incident, normal) = (l.b, l.parts(node, 0)?, l.parts(node, 1)?);
            let cosine = b.dot(&normal, &incident);
            let (eta, zero, one) = (
                b.resize_float(l.scalar(node, 2)?, cosine.width),
                b.float(cosine, 0.0),
                b.float(cosine, 1.0),
            );
            let k = b.fsub(
                one,
                b.fmul(b.fmul(eta, eta), b.fsub(one, b.fmul(cosine, cosine))),
            );
            let refracted = b.difference(
                &b.scale(&incident, eta),
                &b.scale(&normal, b.fadd(b.fmul(eta, cosine), b.sqrt(k))),
            );
            Ok(refracted
                .into_iter()
                .map(|x| b.select(b.flt(k, zero), zero, x))
                .collect())
        },
        GlslOp::Determinant => |l, node| {
            l.square_matrix(node)
                .map(|(matrix, size)| vec![l.b.determinant(&matrix, size)])
        },
        GlslOp::MatrixInverse => |l, node| {
            l.square_matrix(node)
                .map(|(matrix, size)| l.b.inverse(&matrix, size))
        },
        _ => return None,
    }))
}

fn packing(op: GlslOp) -> Option<Recipe> {
    Some(Whole(match op {
        GlslOp::PackSnorm4x8 => |l, node| l.pack(node, Number::Signed, Width::BYTE),
        GlslOp::PackUnorm4x8 => |l, node| l.pack(node, Number::Unsigned, Width::BYTE),
        GlslOp::PackSnorm2x16 => |l, node| l.pack(node, Number::Signed, Width::HALF),
        GlslOp::PackUnorm2x16 => |l, node| l.pack(node, Number::Unsigned, Width::HALF),
        GlslOp::PackHalf2x16 => |l, node| l.pack(node, Number::Float, Width::HALF),
        GlslOp::UnpackSnorm4x8 => |l, node| l.unpack(node, Number::Signed, Width::BYTE),
        GlslOp::UnpackUnorm4x8 => |l, node| l.unpack(node, Number::Unsigned, Width::BYTE),
        GlslOp::UnpackSnorm2x16 => |l, node| l.unpack(node, Number::Signed, Width::HALF),
        GlslOp::UnpackUnorm2x16 => |l, node| l.unpack(node, Number::Unsigned, Width::HALF),
        GlslOp::UnpackHalf2x16 => |l, node| l.unpack(node, Number::Float, Width::HALF),
        GlslOp::PackDouble2x32 | GlslOp::UnpackDouble2x32 => {
            |l, node| Ok(l.b.regroup(&l.parts(node, 0)?, node.ty.width()?))
        }
        _ => return None,
    }))
}

/// The least value of a normalized number, and the integer that stands for one.
fn normalized_range(number: Number, width: Width) -> (f64, f64) {
    if number == Number::Signed {
        (-1.0, (width.sign_bit() - 1) as f64)
    } else {
        (0.0, width.ones() as f64)
    }
}

impl Lowering<'_> {
    /// An operation whose second result is the second member of a structure, or is stored through
    /// the pointer after its `N` operands.
    pub(super) fn with_second_result<const N: usize>(
        &mut self,
        node: &Node,
        apply: fn(&Builder, [Scalar; N]) -> [Scalar; 2],
    ) -> Result<Parts> {
        let b = self.b;
        let mut first = members(&self.each(node, |operands| apply(b, operands))?);
        let mut second = first.split_off(first.len() / 2);
        let pointer = (node.operands.len() > N)
            .then(|| self.value(node, N))
            .transpose()?;
        let ty = match (&pointer, &node.ty.kind) {
            (Some(pointer), _) => self.pointee(&pointer.ty)?,
            (None, Kind::Struct { members, .. }) if members.len() == 2 => members[1].ty.clone(),
            _ => {
                return Err(Error::invalid(
                    "the result must be a structure of two members",
                ));
            }
        };
        let width = ty.width()?;
        second
            .iter_mut()
            .for_each(|part| *part = b.resize_signed(*part, width));
        match pointer {
            Some(pointer) => {
                let place = self.place(&pointer, &ty, &mut &[][..])?;
                self.write(place, &ty, pointer.matrix, &second)?
            }
            None => first.extend(second),
        }
        Ok(first)
    }

    fn square_matrix(&mut self, node: &Node) -> Result<(Parts, usize)> {
        let matrix = self.value(node, 0)?;
        let size = columns(&matrix.ty)?;
        if matrix.parts.len() == size * size {
            Ok((matrix.parts.to_vec(), size))
        } else {
            Err(Error::invalid("the matrix is not square"))
        }
    }

    fn pack(&mut self, node: &Node, number: Number, width: Width) -> Result<Parts> {
        let (b, (least, scale)) = (self.b, normalized_range(number, width));
        let fields = self.each(node, |[x]| {
            if number == Number::Float {
                return b.convert_either_way(x, number, width);
            }
            let clamped = b.fclamp(x, b.float(x, least), b.float(x, 1.0));
            let whole = b.round_either_way(b.fmul(clamped, b.float(x, scale)));
            b.convert(whole, Number::Float, number, width)
        })?;
        Ok(b.regroup(&fields, Width::WORD))
    }

    fn unpack(&mut self, node: &Node, number: Number, width: Width) -> Result<Parts> {
        let (b, (least, scale)) = (self.b, normalized_range(number, width));
        let unpack = |field| {
            let x = b.convert(field, number, Number::Float, Width::WORD);
            if number == Number::Float {
                x
            } else {
                b.unvaried(|| b.fmax(b.fdiv(x, b.float(x, scale)), b.float(x, least)))
            }
        };
        Ok(b.regroup(&self.parts(node, 0)?, width)
            .into_iter()
            .map(unpack)
            .collect())
    }
}
