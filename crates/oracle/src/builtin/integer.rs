//! Operations on integers: arithmetic, bits and atomics. Every result is exact.

use super::arguments::Domain::{Any, Range, Small};
use super::{Arguments, Expected, Form, Operation, Overload, Parameter, Type};
use crate::accuracy::Language;

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    if !overload.form.scalar.is_integer() {
        return None;
    }
    (arithmetic(name, overload))
        .or_else(|| bits(name, overload))
        .or_else(|| atomic(name, overload.form))
}

/// The result wraps to its type.
fn each<const N: usize>(
    parameters: [Parameter; N],
    result: Form,
    rule: impl Fn([i128; N]) -> Option<i128> + 'static,
) -> Operation {
    Operation::each(parameters, result, move |arguments| {
        let value = rule(std::array::from_fn(|index| arguments[index].integer()))?;
        Some(Expected::integer(result.scalar.wrap(value)))
    })
}

fn arithmetic(name: &str, overload: Overload) -> Option<Operation> {
    let Overload { form, language, .. } = overload;
    let (t, any) = (form.scalar, form.over(Any));
    let unsigned = form.of(Type::Unsigned(t.bits()));
    let binary = |rule: fn(Type, i128, i128) -> i128| {
        each([any; 2], form, move |[a, b]| Some(rule(t, a, b)))
    };
    // HLSL does not say what a signed overflow gives.
    let overflow_wraps = !(language == Language::Hlsl && t.is_signed());
    let checked = move |value: i128| (overflow_wraps || t.holds(value)).then_some(value);
    Some(match name {
        "abs" if language == Language::OpenCl => each([any], unsigned, |[a]| Some(a.abs())),
        "abs" => each([any], form, move |[a]| checked(a.abs())),
        "sign" if language == Language::Hlsl => {
            each([any], form.of(Type::I32), |[a]| Some(a.signum()))
        }
        "sign" => each([any], form, |[a]| Some(a.signum())),
        "min" => binary(|_, a, b| a.min(b)),
        "max" => binary(|_, a, b| a.max(b)),
        "clamp" => each([any; 3], form, |[x, low, high]| {
            (low <= high).then(|| x.clamp(low, high))
        }),
        "mad" => each([any; 3], form, move |[a, b, c]| {
            checked(checked(a.wrapping_mul(b))?.wrapping_add(c))
        }),
        "dot" => {
            let domain = if overflow_wraps { Any } else { Small };
            Operation::whole([form.over(domain); 2], t.scalar(), move |call| {
                let pairs = call[0].iter().zip(&call[1]);
                let products = pairs.map(|(a, b)| a.integer().wrapping_mul(b.integer()));
                let sum = products.fold(0, i128::wrapping_add);
                Some(vec![Expected::integer(t.wrap(sum))])
            })
        }
        "add" => binary(|_, a, b| a + b),
        "sub" => binary(|_, a, b| a - b),
        "mul" => binary(|_, a, b| a.wrapping_mul(b)),
        "carry" => binary(|t, a, b| (!t.holds(a + b)).into()),
        "borrow" => binary(|t, a, b| (!t.holds(a - b)).into()),
        "abs_diff" => each([any; 2], unsigned, |[a, b]| Some((a - b).abs())),
        "add_sat" => binary(|t, a, b| t.saturate(a + b)),
        "sub_sat" => binary(|t, a, b| t.saturate(a - b)),
        "half_add" => binary(|_, a, b| (a + b) >> 1),
        "rounded_half_add" => binary(|_, a, b| (a + b + 1) >> 1),
        // An unsigned product may wrap in an `i128`, which changes none of the bits that are kept.
        "mul_high" => binary(|t, a, b| a.wrapping_mul(b) >> t.bits()),
        "mad_high" => each([any; 3], form, move |[a, b, c]| {
            Some((a.wrapping_mul(b) >> t.bits()) + c)
        }),
        "mad_sat" => each([any; 3], form, move |[a, b, c]| {
            Some(t.saturate(a.saturating_mul(b).saturating_add(c)))
        }),
        "mul24" => each([any; 2], form, move |[a, b]| {
            (t.resized(24).holds(a) && t.resized(24).holds(b)).then(|| a * b)
        }),
        "mad24" => each([any; 3], form, move |[a, b, c]| {
            (t.resized(24).holds(a) && t.resized(24).holds(b)).then(|| a * b + c)
        }),
        "upsample" if t.bits() < 64 => {
            let wide = form.of(t.resized(2 * t.bits()));
            each([any, unsigned.over(Any)], wide, move |[high, low]| {
                Some(high << t.bits() | low)
            })
        }
        _ => return None,
    })
}

fn bits(name: &str, overload: Overload) -> Option<Operation> {
    let Overload { form, language, .. } = overload;
    let (t, any, size) = (form.scalar, form.over(Any), form.scalar.bits());
    let pattern = move |value: i128| Type::Unsigned(size).wrap(value) as u64;
    let (count, position) = match language {
        Language::Hlsl => (form.of(Type::U32), Type::U32),
        Language::Glsl => (form.of(Type::I32), Type::I32),
        Language::Wgsl | Language::OpenCl => (form, Type::U32),
    };
    let counting = |rule: fn(u64, u32) -> u32| {
        each([any], count, move |[a]| Some(rule(pattern(a), size).into()))
    };
    let position = position.scalar().over(Range(0, size as i32));
    // WGSL cuts a field off at the top, but refuses one that is constant. GLSL leaves it undefined.
    let cuts = language == Language::Wgsl && overload.arguments == Arguments::Loaded;
    let field = move |offset: i128, length: i128| {
        let room = i128::from(size) - offset;
        (cuts || length <= room).then(|| length.min(room) as u32)
    };
    Some(match name {
        "count_ones" => counting(|a, _| a.count_ones()),
        "leading_zeros" => counting(|a, size| a.leading_zeros() - (64 - size)),
        "trailing_zeros" => counting(|a, size| a.trailing_zeros().min(size)),
        "highest_bit" => each([any], count, |[a]| {
            let unlike_sign = if a < 0 { !a } else { a };
            Some(unlike_sign.checked_ilog2().map_or(-1, i128::from))
        }),
        "lowest_bit" => each([any], count, |[a]| {
            Some(if a == 0 {
                -1
            } else {
                a.trailing_zeros().into()
            })
        }),
        "reverse_bits" => each([any], form, move |[a]| {
            Some((pattern(a).reverse_bits() >> (64 - size)).into())
        }),
        "rotate" => each([any; 2], form, move |[a, by]| {
            let (a, by) = (
                u128::from(pattern(a)),
                (pattern(by) % u64::from(size)) as u32,
            );
            Some((a << by | a >> (size - by)) as i128)
        }),
        "bit_select" => each([any; 3], form, |[a, b, mask]| Some(a & !mask | b & mask)),
        "extract_bits" => each(
            [any, position, position],
            form,
            move |[a, offset, length]| {
                Some(match field(offset, length)? {
                    0 => 0,
                    length => t.resized(length).wrap(a >> offset),
                })
            },
        ),
        "insert_bits" => {
            let parameters = [any, any, position, position];
            each(parameters, form, move |[a, new, offset, length]| {
                let mask = ((1 << field(offset, length)?) - 1) << offset;
                Some(a & !mask | new << offset & mask)
            })
        }
        _ => return None,
    })
}

/// The first argument is what the memory holds. The result is that, and what it holds afterward.
fn atomic(name: &str, form: Form) -> Option<Operation> {
    let (operands, update): (usize, fn(&[i128]) -> i128) = match name.strip_prefix("atomic_")? {
        "load" => (0, |x| x[0]),
        "increment" => (0, |x| x[0] + 1),
        "decrement" => (0, |x| x[0] - 1),
        "exchange" => (1, |x| x[1]),
        "add" => (1, |x| x[0] + x[1]),
        "sub" => (1, |x| x[0] - x[1]),
        "min" => (1, |x| x[0].min(x[1])),
        "max" => (1, |x| x[0].max(x[1])),
        "and" => (1, |x| x[0] & x[1]),
        "or" => (1, |x| x[0] | x[1]),
        "xor" => (1, |x| x[0] ^ x[1]),
        "compare_exchange" => (2, |x| if x[0] == x[1] { x[2] } else { x[0] }),
        _ => return None,
    };
    let t = form.scalar;
    let parameters = vec![t.scalar().over(Any); operands + 1];
    Some(Operation::whole(parameters, t.vector(2), move |call| {
        let values: Vec<_> = call.iter().map(|argument| argument[0].integer()).collect();
        Some(
            [values[0], t.wrap(update(&values))]
                .map(Expected::integer)
                .into(),
        )
    }))
}
