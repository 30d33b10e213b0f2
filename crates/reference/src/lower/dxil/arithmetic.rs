//! The `dx.op` operations on numbers.

use numerics::float::Rounding;
use pipeline::variation::Variation;

use super::Recipe::{self, One, Three, Two, Whole};
use crate::arithmetic::{FloatOp, IntegerOp, MathOp, Number, Width};
use crate::ir::Scalar;
use crate::lower::{Builder, Denormals, Latitude};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    float(name)
        .or_else(|| integer(name))
        .or_else(|| conversion(name))
}

/// The tables of DXIL.rst give these the same result for a denormal `float` as for a zero.
pub(super) fn reads_denormals_as_zero(name: &str) -> bool {
    const NAMES: [&str; 14] = [
        "Acos", "Asin", "Atan", "Cos", "Exp", "Frc", "Hcos", "Hsin", "Htan", "Log", "Rsqrt", "Sin",
        "Sqrt", "Tan",
    ];
    NAMES.contains(&name) || name.starts_with("Round_")
}

/// The operand of such an operation. A module that leaves denormals open also allows keeping one.
pub(super) fn as_tabulated(b: &Builder, x: Scalar) -> Scalar {
    let is_open = b.floats.mode(x.width).denormals == Denormals::Open;
    if is_open && !b.floats.varies(Variation::KeepDenormals) {
        b.compute(FloatOp::Flush, &[x])
    } else {
        x
    }
}

/// Direct3D lets these operations fuse their own steps, even where they are `precise`.
fn fused_or_not<T>(b: &Builder, lower: impl FnOnce() -> T) -> T {
    b.floats.within(Latitude::Contracted, lower)
}

fn float(name: &str) -> Option<Recipe> {
    Some(match name {
        // DXIL.rst has this keep a denormal, whatever the mode.
        "FAbs" => One(Builder::clear_sign),
        "Saturate" => One(Builder::saturate),
        "IsNaN" => One(Builder::is_nan),
        "IsInf" => One(Builder::is_infinite),
        "IsFinite" => One(Builder::is_finite),
        "IsNormal" => One(Builder::is_normal),
        "Cos" => One(|b, x| b.math(MathOp::Cos, &[x])),
        "Sin" => One(|b, x| b.math(MathOp::Sin, &[x])),
        "Tan" => One(|b, x| b.math(MathOp::Tan, &[x])),
        "Acos" => One(|b, x| b.math(MathOp::Acos, &[x])),
        "Asin" => One(|b, x| b.math(MathOp::Asin, &[x])),
        "Atan" => One(|b, x| b.math(MathOp::Atan, &[x])),
        "Hcos" => One(|b, x| b.math(MathOp::Cosh, &[x])),
        "Hsin" => One(|b, x| b.math(MathOp::Sinh, &[x])),
        "Htan" => One(|b, x| b.math(MathOp::Tanh, &[x])),
        "Exp" => One(|b, x| b.math(MathOp::Exp2, &[x])),
        "Log" => One(|b, x| b.math(MathOp::Log2, &[x])),
        "Rsqrt" => One(|b, x| b.math(MathOp::InverseSqrt, &[x])),
        "Sqrt" => One(Builder::sqrt),
        "Frc" => One(Builder::fraction),
        "Round_ne" => One(|b, x| b.arithmetic(FloatOp::RoundEven, &[x])),
        "Round_ni" => One(Builder::floor),
        "Round_pi" => One(|b, x| b.arithmetic(FloatOp::Ceil, &[x])),
        "Round_z" => One(|b, x| b.arithmetic(FloatOp::Trunc, &[x])),
        "FMax" => Two(Builder::fmax),
        "FMin" => Two(Builder::fmin),
        "FMad" => Three(|b, x, y, z| fused_or_not(b, || b.fadd(b.fmul(x, y), z))),
        "Fma" => Three(Builder::fma),
        "Dot2" | "Dot3" | "Dot4" | "FDot" => Whole(|l, call| {
            let all = call
                .arguments
                .iter()
                .map(|&id| l.parts(id))
                .collect::<Result<Vec<_>, _>>()?
                .concat();
            let (x, y) = all.split_at(all.len() / 2);
            Ok(vec![fused_or_not(l.b, || l.b.dot(x, y))])
        }),
        "Dot2AddHalf" => Whole(|l, call| {
            let [sum, factors @ ..] = l
                .arguments::<5>(call, 0)?
                .map(|x| l.b.resize_float(x, Width::WORD));
            Ok(vec![l.b.fadd(l.b.dot(&factors[..2], &factors[2..]), sum)])
        }),
        _ => return None,
    })
}

fn integer(name: &str) -> Option<Recipe> {
    Some(match name {
        "Bfrev" => One(|b, x| b.compute(IntegerOp::Reverse, &[x])),
        "Countbits" => One(|b, x| b.compute(IntegerOp::CountOnes, &[x])),
        "FirstbitLo" => One(|b, x| b.count_or_none(IntegerOp::TrailingZeros, x)),
        "FirstbitHi" => One(|b, x| b.count_or_none(IntegerOp::LeadingZeros, x)),
        "FirstbitSHi" => One(|b, x| b.count_or_none(IntegerOp::LeadingZeros, b.without_sign(x))),
        "IMax" => Two(Builder::smax),
        "IMin" => Two(Builder::smin),
        "UMax" => Two(Builder::max),
        "UMin" => Two(Builder::min),
        "IMad" | "UMad" => Three(|b, x, y, z| b.add(b.mul(x, y), z)),
        "IMul" | "UMul" | "UDiv" | "UAddc" | "USubb" => Whole(|l, call| {
            let (b, [x, y]) = (l.b, l.arguments(call, 0)?);
            Ok(match call.name {
                "IMul" => vec![b.signed_mul_high(x, y), b.mul(x, y)],
                "UMul" => vec![b.mul_high(x, y), b.mul(x, y)],
                // Unlike `udiv`, this gives all ones for a divisor of zero, as the machine does.
                "UDiv" => [IntegerOp::Divide, IntegerOp::Remainder]
                    .map(|op| b.compute(op, &[x, y]))
                    .to_vec(),
                "UAddc" => vec![b.add(x, y), b.wraps(IntegerOp::Add, x, y, false)],
                _ => vec![b.sub(x, y), b.lt(x, y)],
            })
        }),
        "Msad" => Three(|b, reference, source, sum| {
            let pairs = bytes(b, reference).into_iter().zip(bytes(b, source));
            let differences =
                pairs.map(|(x, y)| b.select(b.is_zero(x), x, b.sub(b.max(x, y), b.min(x, y))));
            let total =
                differences.fold(Scalar::ZERO, |total, difference| b.add(total, difference));
            b.undefined_if(
                b.wraps(IntegerOp::Add, sum, total, false),
                b.add(sum, total),
                "a masked sum of differences overflows",
            )
        }),
        "Ibfe" => Three(|b, count, offset, x| extract(b, x, offset, count, true)),
        "Ubfe" => Three(|b, count, offset, x| extract(b, x, offset, count, false)),
        "Bfi" => Whole(|l, call| {
            let (b, [count, offset, insert, base]) = (l.b, l.arguments(call, 0)?);
            Ok(vec![b.insert_field(
                base,
                insert,
                offset,
                b.and(count, b.word(31)),
            )])
        }),
        "Dot4AddI8Packed" => Three(|b, sum, x, y| {
            b.add(
                sum,
                b.integer_dot(&bytes(b, x), &bytes(b, y), [true; 2], sum.width),
            )
        }),
        "Dot4AddU8Packed" => Three(|b, sum, x, y| {
            b.add(
                sum,
                b.integer_dot(&bytes(b, x), &bytes(b, y), [false; 2], sum.width),
            )
        }),
        "VectorReduceAnd" | "VectorReduceOr" => Whole(|l, call| {
            let (b, op) = (
                l.b,
                if call.name == "VectorReduceAnd" {
                    IntegerOp::And
                } else {
                    IntegerOp::Or
                },
            );
            Ok(Vec::from_iter(
                l.parts(call.id(0)?)?
                    .iter()
                    .copied()
                    .reduce(|all, each| b.compute(op, &[all, each])),
            ))
        }),
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<Recipe> {
    Some(match name {
        "BitcastI16toF16" | "BitcastF16toI16" | "BitcastI32toF32" | "BitcastF32toI32"
        | "BitcastI64toF64" | "BitcastF64toI64" => One(|_, x| x),
        "MakeDouble" => Two(|_, low, high| Scalar::pair(low.low, high.low)),
        "SplitDouble" => Whole(|l, call| {
            l.argument(call, 0)
                .map(|x| vec![x.low.word(), x.high.word()])
        }),
        // Direct3D's rules for converting to a narrower float round toward zero.
        "LegacyF32ToF16" => One(|b, x| {
            b.convert_rounding(
                x,
                Number::Float,
                Number::Float,
                Width::HALF,
                Some(Rounding::TowardZero),
            )
        }),
        "LegacyF16ToF32" => One(|b, x| b.resize_float(b.resize(x, Width::HALF), Width::WORD)),
        "LegacyDoubleToFloat" => One(|b, x| b.resize_float(x, Width::WORD)),
        "LegacyDoubleToSInt32" => {
            One(|b, x| b.convert(x, Number::Float, Number::Signed, Width::WORD))
        }
        "LegacyDoubleToUInt32" => {
            One(|b, x| b.convert(x, Number::Float, Number::Unsigned, Width::WORD))
        }
        "Unpack4x8" => Whole(|l, call| {
            let (b, signed, packed) = (
                l.b,
                l.choice(call, 0, &[false, true])?,
                l.argument(call, 1)?,
            );
            Ok(bytes(b, packed)
                .into_iter()
                .map(|byte| b.extend(byte, Width::WORD, signed))
                .collect())
        }),
        "Pack4x8" => Whole(|l, call| {
            let (b, range) = (
                l.b,
                l.choice(call, 0, &[None, Some([0, 255]), Some([-128, 127])])?,
            );
            let clamp = |x| {
                range.map_or(x, |[least, most]| {
                    b.smin(b.smax(x, b.like(x, least)), b.like(x, most))
                })
            };
            Ok(b.regroup(
                &l.arguments::<4>(call, 1)?
                    .map(|x| b.resize(clamp(x), Width::BYTE)),
                Width::WORD,
            ))
        }),
        _ => return None,
    })
}

fn bytes(b: &Builder, packed: Scalar) -> Vec<Scalar> {
    b.regroup(&[b.resize(packed, Width::WORD)], Width::BYTE)
}

/// The offset and the count are taken modulo 32, and a field stops at the end of the word.
fn extract(b: &Builder, x: Scalar, offset: Scalar, count: Scalar, signed: bool) -> Scalar {
    let [offset, count] = [offset, count].map(|number| b.and(number, b.word(31)));
    b.extract_field(x, offset, b.min(count, b.sub(b.word(32), offset)), signed)
}
