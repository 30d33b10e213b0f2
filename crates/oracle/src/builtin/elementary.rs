//! Roots, powers, logarithms, and circular and hyperbolic functions.
//!
//! OpenCL bounds each in ULPs. The shader languages bound a few, and derive the rest by formulas.

use std::f64::consts::{LOG10_2, LOG10_E, PI};

use super::arguments::Domain::{self, Angle, Any, Moderate, Positive, Range, Unit};
use super::float::each;
use super::{Expected, Operation, Overload, Type};
use crate::accuracy::{Arithmetic, Language};
use crate::interval::Interval;
use numerics::float::DOUBLE;

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    let m = overload.arithmetic()?;
    match m.language {
        Language::OpenCl => opencl_unary(name, overload, m).or(opencl_binary(name, overload, m)),
        _ => shader(name, overload, m),
    }
}

fn opencl_unary(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    // The domain, the function, and the ULPs for a half and for a wider float.
    let (domain, exact, half, wider): (Domain, fn(f64) -> f64, f64, f64) = match name {
        "acos" => (Unit, libm::acos, 2.0, 4.0),
        "acosh" => (Positive, libm::acosh, 2.0, 4.0),
        "acospi" => (Unit, |x| libm::acos(x) / PI, 2.0, 5.0),
        "asin" => (Unit, libm::asin, 2.0, 4.0),
        "asinh" => (Any, libm::asinh, 2.0, 4.0),
        "asinpi" => (Unit, |x| libm::asin(x) / PI, 2.0, 5.0),
        "atan" => (Any, libm::atan, 2.0, 5.0),
        "atanh" => (Unit, libm::atanh, 2.0, 5.0),
        "atanpi" => (Any, |x| libm::atan(x) / PI, 2.0, 5.0),
        "cbrt" => (Any, libm::cbrt, 2.0, 2.0),
        "cos" => (Angle, libm::cos, 2.0, 4.0),
        "cosh" => (Moderate, libm::cosh, 2.0, 4.0),
        "cospi" => (Unit, |x| libm::sin(PI * (0.5 - x.abs())), 2.0, 4.0),
        "degrees" => (Any, f64::to_degrees, 2.0, 2.0),
        "erf" => (Moderate, libm::erf, 4.0, 16.0),
        "erfc" => (Moderate, libm::erfc, 4.0, 16.0),
        "exp" => (Any, libm::exp, 2.0, 3.0),
        "exp10" => (Moderate, |x| libm::pow(10.0, x), 2.0, 3.0),
        "exp2" => (Any, libm::exp2, 2.0, 3.0),
        "expm1" => (Any, libm::expm1, 2.0, 3.0),
        "inverse_sqrt" => (Positive, |x| 1.0 / x.sqrt(), 1.0, 2.0),
        "log" => (Positive, libm::log, 2.0, 3.0),
        "log10" => (Positive, libm::log10, 2.0, 3.0),
        "log1p" => (Positive, libm::log1p, 2.0, 2.0),
        "log2" => (Positive, libm::log2, 2.0, 3.0),
        "radians" => (Any, f64::to_radians, 2.0, 2.0),
        "sin" => (Angle, libm::sin, 2.0, 4.0),
        "sinh" => (Moderate, libm::sinh, 2.0, 4.0),
        "sinpi" => (Unit, sinpi, 2.0, 4.0),
        "sqrt" if m.format == DOUBLE => {
            return Some(each(overload, [Positive], |[x]| x.sqrt().into()));
        }
        "sqrt" => (Positive, f64::sqrt, 1.5, 3.0),
        "tan" => (Angle, libm::tan, 2.5, 5.0),
        "tanh" => (Any, libm::tanh, 2.0, 5.0),
        "tgamma" => (Moderate, libm::tgamma, 4.0, 16.0),
        _ => return None,
    };
    let ulps = m.by_format(half, wider);
    Some(each(overload, [domain], move |[x]| {
        m.within_ulps(ulps, Interval::from(x).approximate(exact))
    }))
}

/// For `x` from -1 to 1, without the error of a product near π.
fn sinpi(x: f64) -> f64 {
    libm::sin(PI * x.abs().min(1.0 - x.abs())).copysign(x)
}

fn opencl_binary(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    let form = overload.form;
    let (any, integer) = (form.over(Moderate), form.of(Type::I32).over(Range(-3, 5)));
    let (parameters, exact, half, wider): (_, fn(f64, f64) -> f64, f64, f64) = match name {
        "atan2" => ([any; 2], libm::atan2, 2.0, 6.0),
        "atan2pi" => ([any; 2], |y, x| libm::atan2(y, x) / PI, 2.0, 6.0),
        "hypot" => ([form.over(Any); 2], libm::hypot, 2.0, 4.0),
        "pow" => ([any; 2], libm::pow, 4.0, 16.0),
        "pown" => ([any, integer], libm::pow, 4.0, 16.0),
        "powr" => ([any; 2], positive_power, 4.0, 16.0),
        "rootn" => ([any, integer], root, 4.0, 16.0),
        _ => return None,
    };
    let ulps = m.by_format(half, wider);
    Some(Operation::each(parameters, form, move |x| {
        let exact = x[0].interval().approximate(|it| exact(it, x[1].real()));
        Expected::float(m.within_ulps(ulps, exact))
    }))
}

fn positive_power(x: f64, y: f64) -> f64 {
    if x > 0.0 { libm::pow(x, y) } else { f64::NAN }
}

fn root(x: f64, n: f64) -> f64 {
    match n == 0.0 || x < 0.0 && n % 2.0 == 0.0 {
        true => f64::NAN,
        false => libm::pow(x.abs(), 1.0 / n).copysign(x),
    }
}

fn shader(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    let stated = |domain, rule: fn(Arithmetic, Interval) -> Interval| {
        each(overload, [domain], move |[x]| rule(m, x.into()))
    };
    let inherited = |domain, formula: fn(Arithmetic, Interval) -> Interval| {
        each(overload, [domain], move |[x]| {
            m.inherited(|m| formula(m, x.into()))
        })
    };
    Some(match name {
        "reciprocal" => stated(Any, Arithmetic::reciprocal),
        "inverse_sqrt" => stated(Positive, Arithmetic::inverse_sqrt),
        "sqrt" => inherited(Positive, Arithmetic::sqrt),
        "exp" => stated(Moderate, Arithmetic::exp),
        "exp2" => stated(Moderate, Arithmetic::exp2),
        "log" => stated(Positive, Arithmetic::log),
        "log2" => stated(Positive, Arithmetic::log2),
        "log10" => inherited(Positive, |m, x| {
            (m.scale(m.log2(x), LOG10_2)).hull(m.scale(m.log(x), LOG10_E))
        }),
        "pow" => each(overload, [Positive, Moderate], move |[x, y]| {
            m.inherited(|m| m.pow(x.into(), y.into()))
        }),
        "degrees" => inherited(Any, |m, x| m.scale(x, 180.0 / PI)),
        "radians" => inherited(Any, |m, x| m.scale(x, PI / 180.0)),
        "sin" => stated(Angle, |m, x| m.wave(libm::sin, x.min)),
        "cos" => stated(Angle, |m, x| m.wave(libm::cos, x.min)),
        "tan" => inherited(Angle, |m, x| {
            m.div(m.wave(libm::sin, x.min), m.wave(libm::cos, x.min))
        }),
        "atan" => stated(Any, Arithmetic::atan),
        "atan2" => each(overload, [Moderate; 2], move |[y, x]| {
            m.atan2(y.into(), x.into())
        }),
        "asin" => inherited(Unit, |m, x| {
            let exact = x.approximate(libm::asin);
            or_wgsl(m, m.atan2(x, other_leg(m, x)), [3.91e-3, 6.81e-5], exact)
        }),
        "acos" => inherited(Unit, |m, x| {
            let exact = x.approximate(libm::acos);
            or_wgsl(m, m.atan2(other_leg(m, x), x), [3.91e-3, 6.77e-5], exact)
        }),
        "sinh" => inherited(Moderate, sinh),
        "cosh" => inherited(Moderate, cosh),
        "tanh" => inherited(Moderate, |m, x| {
            let exact = x.approximate(libm::tanh);
            or_wgsl(m, m.div(sinh(m, x), cosh(m, x)), [1e-5; 2], exact)
        }),
        "asinh" => inherited(Moderate, |m, x| {
            m.log(m.add(x, m.sqrt(m.add(m.mul(x, x), 1.0.into()))))
        }),
        "acosh" => inherited(Positive, |m, x| {
            m.log(m.add(x, m.sqrt(m.sub(m.mul(x, x), 1.0.into()))))
        }),
        "atanh" => inherited(Unit, |m, x| {
            let ratio = m.div(m.add(1.0.into(), x), m.sub(1.0.into(), x));
            m.mul(m.log(ratio), 0.5.into())
        }),
        _ => return None,
    })
}

/// WGSL allows an absolute error, for a half and for a single, where that is the worse.
fn or_wgsl(
    m: Arithmetic,
    formula: Interval,
    [half, single]: [f64; 2],
    exact: Interval,
) -> Interval {
    match m.language {
        Language::Wgsl => formula.hull(m.within(m.by_format(half, single), exact)),
        _ => formula,
    }
}

/// Of a right triangle whose hypotenuse is 1.
fn other_leg(m: Arithmetic, x: Interval) -> Interval {
    m.sqrt(m.sub(1.0.into(), m.mul(x, x)))
}

fn sinh(m: Arithmetic, x: Interval) -> Interval {
    m.mul(m.sub(m.exp(x), m.exp(-x)), 0.5.into())
}

fn cosh(m: Arithmetic, x: Interval) -> Interval {
    m.mul(m.add(m.exp(x), m.exp(-x)), 0.5.into())
}
