//! Operations across a subgroup of which only the first [`LANES`] lanes are active, so that no
//! result depends on the device's subgroup size.

use std::ops::Range;

use super::arguments::Domain::{self, Any, Moderate, Small};
use super::{Call, Expected, Form, LANES, Number, Operation, Overload, Parameter, Rule, Type};
use crate::accuracy::Arithmetic;

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    let name = name.strip_prefix("lanes_")?;
    (reduction(name, overload))
        .or_else(|| permutation(name, overload.form))
        .or_else(|| vote(name, overload.form))
}

/// `rule` gives a component of a lane's result.
fn across(
    parameters: &[Parameter],
    result: Form,
    rule: impl Fn(&[&Call], usize, usize) -> Option<Expected> + 'static,
) -> Operation {
    let rule = move |lanes: &[&Call], lane| {
        (0..result.components())
            .map(|component| rule(lanes, lane, component))
            .collect()
    };
    Operation {
        parameters: parameters.into(),
        result,
        rule: Rule::Lanes(Box::new(rule)),
    }
}

/// One component of the first argument of some lanes.
fn column<'a>(lanes: &'a [&Call], component: usize) -> impl Iterator<Item = Number> + 'a {
    lanes.iter().map(move |call| call[0][component])
}

fn reduction(name: &str, overload: Overload) -> Option<Operation> {
    let (name, span): (_, fn(usize) -> Range<usize>) = match name.split_once('_') {
        Some(("inclusive", name)) => (name, |lane| 0..lane + 1),
        Some(("exclusive", name)) => (name, |lane| 0..lane),
        _ => (name, |_| 0..LANES),
    };
    let (form, t) = (overload.form, overload.form.scalar);
    if let Some(m) = overload.arithmetic() {
        let (domain, combine): (_, fn(_, &mut dyn Iterator<Item = f64>) -> _) = match name {
            "add" => (Moderate, |m: Arithmetic, x| m.sum(x.map(Into::into))),
            "mul" => (Small, |m, x| m.product(x.map(Into::into))),
            "min" => (Any, |_, x| x.fold(f64::INFINITY, f64::min).into()),
            "max" => (Any, |_, x| x.fold(-f64::INFINITY, f64::max).into()),
            _ => return None,
        };
        return Some(across(&[form.over(domain)], form, move |lanes, lane, i| {
            let mut values = column(&lanes[span(lane)], i).map(Number::real);
            Expected::float(combine(m, &mut values))
        }));
    }
    let (identity, combine): (_, fn(i128, i128) -> i128) = match name {
        "add" => (0, i128::wrapping_add),
        "mul" => (1, i128::wrapping_mul),
        "min" => (t.max(), i128::min),
        "max" => (t.min(), i128::max),
        "and" => (-1, |a, b| a & b),
        "or" => (0, |a, b| a | b),
        "xor" => (0, |a, b| a ^ b),
        // Flags, counted.
        "count" => (0, i128::wrapping_add),
        _ => return None,
    };
    let result = if name == "count" { Type::U32 } else { t };
    Some(across(
        &[form.over(Any)],
        form.of(result),
        move |lanes, lane, i| {
            let values = column(&lanes[span(lane)], i).map(Number::integer);
            Some(Expected::integer(
                result.wrap(values.fold(identity, combine)),
            ))
        },
    ))
}

fn permutation(name: &str, form: Form) -> Option<Operation> {
    let varying = Type::U32.scalar().over(Domain::Range(0, LANES as i32 - 1));
    let constant = Parameter {
        is_constant: true,
        ..Type::U32.scalar().over(Domain::Range(1, LANES as i32 - 1))
    };
    // The lane to read, from this one and its second argument.
    let (index, source): (_, fn(usize, usize) -> usize) = match name {
        "first" => (None, |_, _| 0),
        "swap_x" => (None, |lane, _| lane ^ 1),
        "swap_y" => (None, |lane, _| lane ^ 2),
        "swap_diagonal" => (None, |lane, _| lane ^ 3),
        "broadcast" => (Some(constant), |_, index| index),
        "shuffle" => (Some(varying), |_, index| index),
        "shuffle_xor" => (Some(constant), |lane, mask| lane ^ mask),
        "shuffle_up" => (Some(constant), usize::wrapping_sub),
        "shuffle_down" => (Some(constant), |lane, delta| lane + delta),
        _ => return None,
    };
    let parameters: Vec<_> = [form.over(Any)].into_iter().chain(index).collect();
    Some(across(&parameters, form, move |lanes, lane, i| {
        let index = lanes[lane].get(1).map_or(0, |it| it[0].integer() as usize);
        let source = lanes.get(source(lane, index));
        Some(source.map_or(Expected::Any, |call| call[0][i].into()))
    }))
}

fn vote(name: &str, form: Form) -> Option<Operation> {
    let (any, flag, mask) = (form.over(Any), Type::Bool.scalar(), Type::U32.vector(4));
    // The lanes for which something holds, as the first word of a mask.
    let word = |component: usize, holds: &dyn Fn(usize) -> bool| {
        let lanes = (0..LANES).filter(|&lane| component == 0 && holds(lane));
        Some(Expected::integer(lanes.map(|lane| 1 << lane).sum::<i32>()))
    };
    // Whether zeros of either sign are equal here is not settled.
    let has_negative_zero = |lanes: &[&Call]| {
        let mut values = lanes.iter().flat_map(|call| &call[0]);
        values.any(|it| it.real() == 0.0 && it.real().is_sign_negative())
    };
    Some(match name {
        "ballot" => across(&[flag.over(Any)], mask, move |lanes, _, i| {
            word(i, &|lane| lanes[lane][0][0].integer() != 0)
        }),
        "match" => across(&[any], mask, move |lanes, own, i| {
            word(i, &|lane| lanes[lane] == lanes[own]).filter(|_| !has_negative_zero(lanes))
        }),
        "all_equal" => across(&[any], flag, move |lanes, _, _| {
            let equal = lanes.iter().all(|call| *call == lanes[0]);
            (!has_negative_zero(lanes)).then(|| Expected::integer(equal))
        }),
        "each_equal" => across(&[any], form.of(Type::Bool), move |lanes, _, i| {
            let equal = column(lanes, i).all(|it| it == lanes[0][0][i]);
            (!has_negative_zero(lanes)).then(|| Expected::integer(equal))
        }),
        // The builtin takes nothing, so the test compares its result with an argument.
        "is_first_equals" => across(&[flag.over(Any)], flag, |lanes, lane, _| {
            let flag = lanes[lane][0][0].integer() != 0;
            Some(Expected::integer(flag == (lane == 0)))
        }),
        _ => return None,
    })
}
