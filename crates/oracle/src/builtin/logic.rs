//! Comparisons, classifications, selections and casts of bits.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::arguments::Domain::{Any, Special};
use super::{Expected, Number, Operation, Overload, Type};
use crate::accuracy::Language;
use numerics::float::Rounding;

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    (predicate(name, overload))
        .or_else(|| selection(name, overload))
        .or_else(|| cast(name, overload))
}

fn predicate(name: &str, overload: Overload) -> Option<Operation> {
    let (form, is_opencl) = (overload.form, overload.language == Language::OpenCl);
    // In OpenCL, truth is the integer 1, and in a vector it has every bit set.
    let (result, truth) = match (is_opencl, form.width) {
        (false, _) => (form.of(Type::Bool), 1),
        (true, 1) => (form.of(Type::I32), 1),
        (true, _) => (form.of(Type::Signed(form.scalar.bits())), -1),
    };
    let answer = move |holds: bool| Some(Expected::integer(if holds { truth } else { 0 }));
    let least = overload.arithmetic().map(|m| m.format.smallest_normal());
    let class = |rule: fn(f64, f64) -> bool| {
        let least = least?;
        Some(Operation::each([form.over(Special)], result, move |x| {
            answer(rule(x[0].real(), least))
        }))
    };
    // A shader may assume that it meets no NaN.
    let operand = form.over(if is_opencl { Special } else { Any });
    let comparison = |holds_for: &'static [Option<Ordering>]| {
        Some(Operation::each([operand; 2], result, move |x| {
            answer(holds_for.contains(&match (x[0], x[1]) {
                (Number::Integer(a), Number::Integer(b)) => Some(a.cmp(&b)),
                (a, b) => a.real().partial_cmp(&b.real()),
            }))
        }))
    };
    match name {
        "is_nan" => class(|x, _| x.is_nan()),
        "is_infinite" => class(|x, _| x.is_infinite()),
        "is_finite" => class(|x, _| x.is_finite()),
        "is_normal" => class(|x, least| x.is_finite() && x.abs() >= least),
        "sign_bit" => Some(Operation::each([form.over(Any)], result, move |x| {
            answer(x[0].real().is_sign_negative())
        })),
        "equal" => comparison(&[Some(Equal)]),
        "not_equal" => comparison(&[Some(Less), Some(Greater), None]),
        "less" => comparison(&[Some(Less)]),
        "less_equal" => comparison(&[Some(Less), Some(Equal)]),
        "greater" => comparison(&[Some(Greater)]),
        "greater_equal" => comparison(&[Some(Greater), Some(Equal)]),
        "less_greater" => comparison(&[Some(Less), Some(Greater)]),
        "ordered" => comparison(&[Some(Less), Some(Equal), Some(Greater)]),
        "unordered" => comparison(&[None]),
        _ => None,
    }
}

fn selection(name: &str, overload: Overload) -> Option<Operation> {
    let (form, is_opencl) = (overload.form, overload.language == Language::OpenCl);
    let any = form.over(Any);
    let is_set = |value: Number| value.real() != 0.0;
    let has_top_bit = |value: Number| value.integer() < 0;
    let reduction = |all: bool| {
        let (result, is_true): (_, fn(Number) -> bool) = match is_opencl {
            true => (Type::I32, has_top_bit),
            false => (Type::Bool, is_set),
        };
        Operation::whole([any], result.scalar(), move |call| {
            let settles = call[0].iter().any(|&it| is_true(it) != all);
            Some(vec![Expected::integer(settles != all)])
        })
    };
    let flags = |rule: fn(bool, bool) -> bool| {
        Operation::each([any; 2], form, move |x| {
            Some(Expected::integer(rule(is_set(x[0]), is_set(x[1]))))
        })
    };
    Some(match name {
        "identity" => Operation::each([any], form, |x| Some(x[0].into())),
        "all" => reduction(true),
        "any" => reduction(false),
        "and" if form.scalar == Type::Bool => flags(|a, b| a && b),
        "or" if form.scalar == Type::Bool => flags(|a, b| a || b),
        "not" if form.scalar == Type::Bool => {
            Operation::each([any], form, move |x| Some(Expected::integer(!is_set(x[0]))))
        }
        "select" => {
            let (condition, is_true): (_, fn(Number) -> bool) = match (is_opencl, form.width) {
                (false, _) => (Type::Bool, is_set),
                (true, 1) => (Type::Signed(form.scalar.bits()), is_set),
                (true, _) => (Type::Signed(form.scalar.bits()), has_top_bit),
            };
            Operation::each([any, any, form.of(condition).over(Any)], form, move |x| {
                Some(x[usize::from(is_true(x[2]))].into())
            })
        }
        _ => return None,
    })
}

fn cast(name: &str, overload: Overload) -> Option<Operation> {
    let (form, from) = (overload.form, overload.form.scalar);
    let to = match name {
        "as_signed" => Type::Signed(from.bits()),
        "as_unsigned" => Type::Unsigned(from.bits()),
        "as_float" => Type::float(from.bits())?,
        _ => return None,
    };
    Some(Operation::each([form.over(Any)], form.of(to), move |x| {
        let bits = match from {
            // A shader need not keep the sign of zero.
            Type::Float(_) if x[0].real() == 0.0 && x[0].real().is_sign_negative() => return None,
            Type::Float(format) => format.encode(x[0].real(), Rounding::NearestEven).into(),
            _ => Type::Unsigned(from.bits()).wrap(x[0].integer()),
        };
        match to {
            Type::Float(format) => {
                let value = format.decode(bits as u64);
                let is_denormal = value != 0.0 && value.abs() < format.smallest_normal();
                Expected::float(value).filter(|_| !is_denormal)
            }
            _ => Some(Expected::integer(to.wrap(bits))),
        }
    }))
}
