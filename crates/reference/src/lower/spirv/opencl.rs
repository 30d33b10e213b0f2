//! The OpenCL.std instructions. Unless that is varied, the `half_` and `native_` functions are as
//! exact as the others.

use spirv::{GlslOp, OpenClOp as Cl};

use super::Recipe::{One, Three, Two, Whole};
use super::conversions::rounding;
use super::{Lowering, Node, Parts, Recipe, glsl};
use crate::arithmetic::{IntegerOp, MathOp, Number, Width};
use crate::ir::Scalar;
use crate::lower::recipe::{Place, Predicate};
use crate::lower::{Builder, Error, Latitude, Result};

pub(super) fn recipe(op: Cl) -> Option<Recipe> {
    same_in_glsl(op)
        .and_then(glsl::recipe)
        .or_else(|| library(op))
        .or_else(|| float(op))
        .or_else(|| integer(op))
        .or_else(|| vector(op))
}

fn same_in_glsl(op: Cl) -> Option<GlslOp> {
    Some(match op {
        Cl::acos => GlslOp::Acos,
        Cl::acosh => GlslOp::Acosh,
        Cl::asin => GlslOp::Asin,
        Cl::asinh => GlslOp::Asinh,
        Cl::atan => GlslOp::Atan,
        Cl::atanh => GlslOp::Atanh,
        Cl::cos | Cl::half_cos | Cl::native_cos => GlslOp::Cos,
        Cl::sin | Cl::half_sin | Cl::native_sin => GlslOp::Sin,
        Cl::tan | Cl::half_tan | Cl::native_tan => GlslOp::Tan,
        Cl::cosh => GlslOp::Cosh,
        Cl::sinh => GlslOp::Sinh,
        Cl::tanh => GlslOp::Tanh,
        Cl::exp | Cl::half_exp | Cl::native_exp => GlslOp::Exp,
        Cl::exp2 | Cl::half_exp2 | Cl::native_exp2 => GlslOp::Exp2,
        Cl::log | Cl::half_log | Cl::native_log => GlslOp::Log,
        Cl::log2 | Cl::half_log2 | Cl::native_log2 => GlslOp::Log2,
        Cl::sqrt | Cl::half_sqrt | Cl::native_sqrt => GlslOp::Sqrt,
        Cl::rsqrt | Cl::half_rsqrt | Cl::native_rsqrt => GlslOp::InverseSqrt,
        Cl::ceil => GlslOp::Ceil,
        Cl::floor => GlslOp::Floor,
        Cl::trunc => GlslOp::Trunc,
        Cl::rint => GlslOp::RoundEven,
        Cl::fabs => GlslOp::FAbs,
        Cl::fmax | Cl::fmax_common => GlslOp::NMax,
        Cl::fmin | Cl::fmin_common => GlslOp::NMin,
        Cl::modf => GlslOp::Modf,
        Cl::fclamp => GlslOp::NClamp,
        Cl::degrees => GlslOp::Degrees,
        Cl::radians => GlslOp::Radians,
        Cl::step => GlslOp::Step,
        Cl::smoothstep => GlslOp::SmoothStep,
        Cl::sign => GlslOp::FSign,
        Cl::cross => GlslOp::Cross,
        Cl::distance | Cl::fast_distance => GlslOp::Distance,
        Cl::length | Cl::fast_length => GlslOp::Length,
        Cl::s_abs => GlslOp::SAbs,
        Cl::s_clamp => GlslOp::SClamp,
        Cl::u_clamp => GlslOp::UClamp,
        Cl::s_max => GlslOp::SMax,
        Cl::u_max => GlslOp::UMax,
        Cl::s_min => GlslOp::SMin,
        Cl::u_min => GlslOp::UMin,
        _ => return None,
    })
}

fn library(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::acospi => One(|b, x| b.math(MathOp::AcosPi, &[x])),
        Cl::asinpi => One(|b, x| b.math(MathOp::AsinPi, &[x])),
        Cl::atanpi => One(|b, x| b.math(MathOp::AtanPi, &[x])),
        Cl::cospi => One(|b, x| b.math(MathOp::CosPi, &[x])),
        Cl::sinpi => One(|b, x| b.math(MathOp::SinPi, &[x])),
        Cl::tanpi => One(|b, x| b.math(MathOp::TanPi, &[x])),
        Cl::cbrt => One(|b, x| b.math(MathOp::Cbrt, &[x])),
        Cl::erf => One(|b, x| b.math(MathOp::Erf, &[x])),
        Cl::erfc => One(|b, x| b.math(MathOp::Erfc, &[x])),
        Cl::exp10 | Cl::half_exp10 | Cl::native_exp10 => One(|b, x| b.math(MathOp::Exp10, &[x])),
        Cl::expm1 => One(|b, x| b.math(MathOp::ExpM1, &[x])),
        Cl::log10 | Cl::half_log10 | Cl::native_log10 => One(|b, x| b.math(MathOp::Log10, &[x])),
        Cl::log1p => One(|b, x| b.math(MathOp::Log1P, &[x])),
        Cl::lgamma => One(|b, x| b.math(MathOp::LogGamma, &[x])),
        Cl::tgamma => One(|b, x| b.math(MathOp::Gamma, &[x])),
        Cl::round => One(|b, x| b.math(MathOp::Round, &[x])),
        Cl::atan2 => Two(|b, y, x| b.math(MathOp::Atan2, &[y, x])),
        Cl::atan2pi => Two(|b, y, x| b.math(MathOp::Atan2Pi, &[y, x])),
        Cl::fmod => Two(|b, x, y| b.math(MathOp::Remainder, &[x, y])),
        Cl::remainder => Two(|b, x, y| b.math(MathOp::NearestRemainder, &[x, y])),
        Cl::hypot => Two(|b, x, y| b.math(MathOp::Hypot, &[x, y])),
        Cl::nextafter => Two(|b, x, y| b.math(MathOp::NextAfter, &[x, y])),
        Cl::pow => Two(|b, x, y| b.math(MathOp::Pow, &[x, y])),
        Cl::powr | Cl::half_powr | Cl::native_powr => Two(positive_power),
        Cl::pown => Two(|b, x, n| b.math_by_integer(MathOp::IntegerPower, x, n)),
        Cl::rootn => Two(|b, x, n| b.math_by_integer(MathOp::IntegerRoot, x, n)),
        Cl::ldexp => Two(|b, x, n| b.math_by_integer(MathOp::Ldexp, x, n)),
        Cl::frexp => Whole(|l, node| {
            l.with_second_result(node, |b, [x]| {
                [
                    b.math(MathOp::Significand, &[x]),
                    b.math_to_integer(MathOp::Exponent, &[x]),
                ]
            })
        }),
        Cl::lgamma_r => Whole(|l, node| {
            l.with_second_result(node, |b, [x]| {
                [
                    b.math(MathOp::LogGamma, &[x]),
                    b.math_to_integer(MathOp::GammaSign, &[x]),
                ]
            })
        }),
        Cl::sincos => Whole(|l, node| {
            l.with_second_result(node, |b, [x]| {
                [b.math(MathOp::Sin, &[x]), b.math(MathOp::Cos, &[x])]
            })
        }),
        Cl::remquo => Whole(|l, node| {
            l.with_second_result(node, |b, [x, y]| {
                [
                    b.math(MathOp::NearestRemainder, &[x, y]),
                    b.math_to_integer(MathOp::NearestQuotient, &[x, y]),
                ]
            })
        }),
        _ => return None,
    })
}

fn float(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::copysign => Two(Builder::copy_sign),
        Cl::half_divide | Cl::native_divide => Two(Builder::fdiv),
        Cl::half_recip | Cl::native_recip => One(|b, x| b.fdiv(b.float(x, 1.0), x)),
        Cl::fdim => Two(|b, x, y| b.select(b.fle(x, y), b.float(x, 0.0), b.fsub(x, y))),
        Cl::fma => Three(Builder::fma),
        Cl::mad => Three(|b, x, y, z| b.fadd(b.fmul(x, y), z)),
        Cl::mix => Three(|b, x, y, a| b.fadd(x, b.fmul(b.fsub(y, x), a))),
        Cl::maxmag => Two(|b, x, y| {
            b.select(
                b.flt(b.fabs(y), b.fabs(x)),
                x,
                b.select(b.flt(b.fabs(x), b.fabs(y)), y, b.fmax(x, y)),
            )
        }),
        Cl::minmag => Two(|b, x, y| {
            b.select(
                b.flt(b.fabs(x), b.fabs(y)),
                x,
                b.select(b.flt(b.fabs(y), b.fabs(x)), y, b.fmin(x, y)),
            )
        }),
        Cl::nan => One(|b, code| {
            b.or(
                b.float(code, f64::NAN),
                b.and(code, b.constant(code.width, code.width.sign_bit() - 1)),
            )
        }),
        Cl::ilogb => One(|b, x| {
            let special = b.select(
                b.is_finite(x),
                b.word(i32::MIN as u32),
                b.word(i32::MAX as u32),
            );
            b.select(is_ordinary(b, x), exponent(b, x), special)
        }),
        Cl::logb => One(|b, x| {
            let special = b.select(b.is_finite(x), b.float(x, f64::NEG_INFINITY), b.fabs(x));
            b.select(
                is_ordinary(b, x),
                b.convert(exponent(b, x), Number::Signed, Number::Float, x.width),
                special,
            )
        }),
        Cl::fract => Whole(|l, node| {
            l.with_second_result(node, |b, [x]| {
                let is_whole = b.or(b.is_infinite(x), b.feq(x, b.float(x, 0.0)));
                [
                    b.select(is_whole, b.copy_sign(b.float(x, 0.0), x), b.fraction(x)),
                    b.floor(x),
                ]
            })
        }),
        Cl::normalize | Cl::fast_normalize => Whole(|l, node| {
            let (b, vector) = (l.b, l.parts(node, 0)?);
            let (zero, infinite) = (
                b.all(vector.iter().map(|&x| b.feq(x, b.float(x, 0.0)))),
                b.any(vector.iter().map(|&x| b.is_infinite(x))),
            );
            let direction = |&x: &Scalar| {
                b.select(
                    b.is_infinite(x),
                    b.copy_sign(b.float(x, 1.0), x),
                    b.fmul(x, b.float(x, 0.0)),
                )
            };
            let finite: Parts = vector
                .iter()
                .map(|x| b.select(infinite, direction(x), *x))
                .collect();
            Ok(b.normalize(&finite)
                .into_iter()
                .zip(vector.iter())
                .map(|(unit, &x)| b.select(zero, x, unit))
                .collect())
        }),
        _ => return None,
    })
}

/// Finite, and not zero.
fn is_ordinary(b: &Builder, x: Scalar) -> Scalar {
    b.and(
        b.is_finite(x),
        b.compare(Predicate::NotEqual, x, b.float(x, 0.0)),
    )
}

fn exponent(b: &Builder, x: Scalar) -> Scalar {
    b.sub(b.math_to_integer(MathOp::Exponent, &[x]), b.word(1))
}

/// `exp2(y * log2(x))`, with the NaNs of that formula.
fn positive_power(b: &Builder, x: Scalar, y: Scalar) -> Scalar {
    let formula = b.fmul(y, b.math(MathOp::Log2, &[x]));
    b.select(
        b.is_nan(formula),
        formula,
        b.math(MathOp::Pow, &[b.fabs(x), y]),
    )
}

fn integer(op: Cl) -> Option<Recipe> {
    Some(match op {
        Cl::u_abs => One(|_, x| x),
        Cl::s_abs_diff => Two(|b, x, y| b.sub(b.smax(x, y), b.smin(x, y))),
        Cl::u_abs_diff => Two(|b, x, y| b.sub(b.max(x, y), b.min(x, y))),
        Cl::s_add_sat => Two(|b, x, y| b.saturating(IntegerOp::Add, x, y, true)),
        Cl::u_add_sat => Two(|b, x, y| b.saturating(IntegerOp::Add, x, y, false)),
        Cl::s_sub_sat => Two(|b, x, y| b.saturating(IntegerOp::Subtract, x, y, true)),
        Cl::u_sub_sat => Two(|b, x, y| b.saturating(IntegerOp::Subtract, x, y, false)),
        Cl::s_hadd => Two(|b, x, y| b.add(b.and(x, y), b.sar(b.xor(x, y), b.like(x, 1)))),
        Cl::u_hadd => Two(|b, x, y| b.add(b.and(x, y), b.shr(b.xor(x, y), b.like(x, 1)))),
        Cl::s_rhadd => Two(|b, x, y| b.sub(b.or(x, y), b.sar(b.xor(x, y), b.like(x, 1)))),
        Cl::u_rhadd => Two(|b, x, y| b.sub(b.or(x, y), b.shr(b.xor(x, y), b.like(x, 1)))),
        Cl::clz => One(|b, x| b.compute(IntegerOp::LeadingZeros, &[x])),
        Cl::ctz => One(|b, x| b.compute(IntegerOp::TrailingZeros, &[x])),
        Cl::popcount => One(|b, x| b.compute(IntegerOp::CountOnes, &[x])),
        Cl::s_mul_hi => Two(Builder::signed_mul_high),
        Cl::u_mul_hi => Two(Builder::mul_high),
        Cl::s_mad_hi => Three(|b, x, y, z| b.add(b.signed_mul_high(x, y), z)),
        Cl::u_mad_hi => Three(|b, x, y, z| b.add(b.mul_high(x, y), z)),
        Cl::s_mul24 | Cl::u_mul24 => Two(Builder::mul),
        Cl::s_mad24 | Cl::u_mad24 => Three(|b, x, y, z| b.add(b.mul(x, y), z)),
        Cl::u_mad_sat => Three(|b, x, y, z| {
            b.select(
                b.is_set(b.mul_high(x, y)),
                b.like(x, -1),
                b.saturating(IntegerOp::Add, b.mul(x, y), z, false),
            )
        }),
        Cl::s_mad_sat => Three(|b, x, y, z| {
            let (product, sign) = (b.mul(x, y), |x: Scalar| {
                b.sar(x, b.like(x, i64::from(x.width.0) - 1))
            });
            let low = b.add(product, z);
            let high = b.add(b.add(b.signed_mul_high(x, y), sign(z)), b.lt(low, product));
            b.select(
                b.eq(high, sign(low)),
                low,
                b.xor(sign(high), b.constant(x.width, x.width.sign_bit() - 1)),
            )
        }),
        Cl::rotate => Two(|b, x, count| b.or(b.shl(x, count), b.shr(x, b.neg(count)))),
        Cl::s_upsample | Cl::u_upsample => Whole(|l, node| {
            let b = l.b;
            Ok(b.regroup(
                &l.each(node, |[high, low]| [low, high])?.concat(),
                node.ty.width()?,
            ))
        }),
        Cl::bitselect => Three(|b, x, y, mask| b.or(b.and(x, b.not(mask)), b.and(y, mask))),
        Cl::select => Whole(|l, node| {
            let (b, is_vector) = (l.b, node.ty.count()? > 1);
            l.each(node, |[x, y, test]| {
                b.select(
                    if is_vector {
                        b.is_negative(test)
                    } else {
                        b.is_set(test)
                    },
                    y,
                    x,
                )
            })
        }),
        _ => return None,
    })
}

fn vector(op: Cl) -> Option<Recipe> {
    Some(Whole(match op {
        Cl::vloadn | Cl::vload_half | Cl::vload_halfn => |l, node| l.vector_load(node, false),
        Cl::vloada_halfn => |l, node| l.vector_load(node, true),
        Cl::vstoren
        | Cl::vstore_half
        | Cl::vstore_half_r
        | Cl::vstore_halfn
        | Cl::vstore_halfn_r => |l, node| l.vector_store(node, false),
        Cl::vstorea_halfn | Cl::vstorea_halfn_r => |l, node| l.vector_store(node, true),
        Cl::shuffle | Cl::shuffle2 => |l, node| {
            let (b, last) = (l.b, node.operands.len().clamp(2, 3) - 1);
            let pool = (0..last)
                .map(|index| l.parts(node, index))
                .collect::<Result<Vec<_>>>()?
                .concat();
            b.spend(pool.len().saturating_mul(l.parts(node, last)?.len()))?;
            l.each(&node.skip(last), |[index]| {
                b.pick(&pool, b.and(index, b.like(index, pool.len() as i64 - 1)))
            })
        },
        Cl::prefetch => |_, _| Ok(Vec::new()),
        Cl::printf => |l, node| l.printf(node),
        _ => return None,
    }))
}

/// `None` for a function that has the latitude of any other instruction.
fn latitude(op: Cl) -> Option<Latitude> {
    let name = op.name()?;
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    Some(match op {
        Cl::mad => Latitude::Contracted,
        Cl::cross | Cl::mix | Cl::smoothstep => return None,
        // These must keep denormals, or have rules of their own for a device that flushes them.
        _ if starts(&["vload", "vstore", "nextafter"]) => Latitude::None,
        _ if starts(&["half_", "native_", "fast_"]) => Latitude::Fast,
        _ => Latitude::Uncontracted,
    })
}

impl Lowering<'_> {
    pub(super) fn opencl(&mut self, op: Cl, node: &Node) -> Result<Parts> {
        let (b, recipe) = (self.b, recipe(op).ok_or_else(|| Error::unimplemented(op))?);
        match latitude(op) {
            Some(latitude) => b.floats.within(latitude, || self.apply(recipe, node)),
            None => self.apply(recipe, node),
        }
    }

    /// Vector `offset` of those at a pointer to scalars, and the scalars' width. The operands are
    /// the offset and the pointer. An aligned vector of three takes the room of four.
    fn vector_place(&mut self, node: &Node, count: usize, aligned: bool) -> Result<(Place, Width)> {
        let (offset, pointer) = (self.scalar(node, 0)?, self.value(node, 1)?);
        let width = self.pointee(&pointer.ty)?.width()?;
        if count > 16 {
            return Err(Error::invalid("a vector has more than 16 components"));
        }
        let size = width.bytes()
            * if aligned {
                count.next_power_of_two()
            } else {
                count
            } as u32;
        let pointer = self.b.advance(pointer.parts[0], offset, size.into());
        Ok((
            Place::aligned(pointer, if aligned { size } else { width.bytes() }),
            width,
        ))
    }

    fn vector_load(&mut self, node: &Node, aligned: bool) -> Result<Parts> {
        let (b, count, wanted) = (self.b, node.ty.count()?, node.ty.width()?);
        let (place, width) = self.vector_place(node, count, aligned)?;
        Ok((0..count as u32)
            .map(|n| b.resize_float(b.load(place, n * width.bytes(), width), wanted))
            .collect())
    }

    fn vector_store(&mut self, node: &Node, aligned: bool) -> Result<Parts> {
        let (b, data) = (self.b, self.parts(node, 0)?);
        let (place, width) = self.vector_place(&node.skip(1), data.len(), aligned)?;
        for (n, &value) in (0..).zip(data.iter()) {
            let rounding = node.operands.get(3).copied().map(rounding);
            b.store(
                place,
                n * width.bytes(),
                b.convert_rounding(value, Number::Float, Number::Float, width, rounding),
            );
        }
        Ok(Vec::new())
    }
}
