//! Operations on each component of floats that are exact, or are a short formula.

use super::arguments::Domain::{self, Any, Half, Moderate, Range, Special, Unit};
use super::{Expected, Operation, Overload, Type};
use crate::accuracy::{Arithmetic, Language};
use crate::interval::Interval;
use numerics::float::{DOUBLE, HALF, Rounding, SINGLE};

/// An operation whose parameters and result all have the overload's type.
pub(super) fn each<const N: usize>(
    overload: Overload,
    domains: [Domain; N],
    rule: impl Fn([f64; N]) -> Interval + 'static,
) -> Operation {
    let form = overload.form;
    Operation::each(domains.map(|it| form.over(it)), form, move |arguments| {
        Expected::float(rule(std::array::from_fn(|index| arguments[index].real())))
    })
}

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    let m = overload.arithmetic()?;
    (exact(name, overload, m))
        .or_else(|| formula(name, overload, m))
        .or_else(|| with_exponent(name, overload, m))
}

fn exact(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    let unary = |f: fn(f64) -> f64| each(overload, [Any], move |[x]| m.round(f(x).into()));
    let binary = |domain, f: fn(f64, f64) -> f64| {
        each(overload, [domain; 2], move |[x, y]| m.round(f(x, y).into()))
    };
    Some(match name {
        "abs" => unary(f64::abs),
        "ceil" => unary(f64::ceil),
        "floor" => unary(f64::floor),
        "trunc" => unary(f64::trunc),
        "round_even" => unary(f64::round_ties_even),
        "round_away" => unary(f64::round),
        "modf_fraction" => unary(f64::fract),
        "saturate" => unary(|x| x.clamp(0.0, 1.0)),
        "sign" if m.language == Language::Hlsl => {
            let (form, result) = (overload.form, overload.form.of(Type::I32));
            Operation::each([form.over(Any)], result, |x| {
                Some(Expected::integer(sign(x[0].real()) as i32))
            })
        }
        "sign" => unary(sign),
        "min" => binary(Any, f64::min),
        "max" => binary(Any, f64::max),
        "min_number" => binary(Special, f64::min),
        "max_number" => binary(Special, f64::max),
        "min_magnitude" => binary(Any, |x, y| by_magnitude(x, y, y.abs() - x.abs(), x.min(y))),
        "max_magnitude" => binary(Any, |x, y| by_magnitude(x, y, x.abs() - y.abs(), x.max(y))),
        "copysign" => binary(Any, f64::copysign),
        "step" => binary(Any, |edge, x| f64::from(x >= edge)),
        "remainder" => binary(Moderate, libm::remainder),
        "fmod" if m.language == Language::OpenCl => binary(Moderate, libm::fmod),
        "clamp" => each(overload, [Any; 3], |[x, low, high]| {
            Interval::from(x.max(low).min(high)).provided(low <= high)
        }),
        "nextafter" => each(overload, [Any; 2], move |[x, y]| {
            let toward = |next, rounding| m.format.rounded(next, rounding);
            m.round(Interval::from(match x.partial_cmp(&y) {
                Some(std::cmp::Ordering::Less) => toward(x.next_up(), Rounding::Up),
                Some(std::cmp::Ordering::Greater) => toward(x.next_down(), Rounding::Down),
                _ => y,
            }))
        }),
        "quantize_to_half" => each(overload, [Half], move |[x]| {
            Arithmetic::new(m.language, HALF).round(x.into())
        }),
        _ => return None,
    })
}

fn sign(x: f64) -> f64 {
    if x == 0.0 { 0.0 } else { x.signum() }
}

/// `x` if its lead is positive, and `y` if it is negative.
fn by_magnitude(x: f64, y: f64, lead: f64, tie: f64) -> f64 {
    match sign(lead) {
        0.0 => tie,
        1.0 => x,
        _ => y,
    }
}

fn formula(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    let is_opencl = m.language == Language::OpenCl;
    let inherited = |domains, formula: fn(Arithmetic, [Interval; 3]) -> Interval, opencl_error| {
        each(overload, domains, move |arguments| {
            let formula = |m| formula(m, arguments.map(Interval::from));
            match opencl_error {
                Some(error) if is_opencl => m.within(error, formula(m.ideal())),
                _ => m.inherited(formula),
            }
        })
    };
    // OpenCL bounds the error of these for singles only. The formula bounds the others.
    let for_singles = |error: f64| (m.format == SINGLE).then_some(error);
    let modulo = |whole: fn(f64) -> f64| {
        each(overload, [Moderate; 2], move |[x, y]| {
            let (x, y) = (Interval::from(x), Interval::from(y));
            let times = m.div(x, y).map(whole);
            let formula = |m: Arithmetic| {
                (m.sub(x, m.mul(y, times))).hull(m.mul(y, m.sub(m.div(x, y), times)))
            };
            // Where the quotient may round either way, any result is legal.
            m.inherited(formula).provided(times.min == times.max)
        })
    };
    Some(match name {
        // OpenCL's is never 1, although the difference for a small negative number rounds to that.
        "fract" if is_opencl => each(overload, [Any], move |[x]| {
            let below_one = 1.0 - m.format.epsilon() / 2.0;
            opencl_difference(m, x, x.floor()).map(|it| it.min(below_one))
        }),
        "fract" => each(overload, [Any], move |[x]| {
            m.sub(x.into(), x.floor().into())
        }),
        "fdim" => each(overload, [Any; 2], move |[x, y]| {
            opencl_difference(m, x.max(y), y)
        }),
        "fmod" => modulo(f64::trunc),
        "mod" => modulo(f64::floor),
        "fma" if is_opencl => each(overload, [Moderate; 3], move |[a, b, c]| match m.format {
            DOUBLE => libm::fma(a, b, c).into(),
            SINGLE => f64::from(libm::fmaf(a as f32, b as f32, c as f32)).into(),
            _ => m.round(Interval::from(a * b) + c.into()),
        }),
        "fma" | "mad" => inherited([Moderate; 3], |m, [a, b, c]| m.add(m.mul(a, b), c), None),
        "mix" => {
            let rule = |m: Arithmetic, [x, y, a]: [Interval; 3]| {
                let weighted = m.add(m.mul(x, m.sub(1.0.into(), a)), m.mul(y, a));
                let distributed = m.sum([x, -m.mul(x, a), m.mul(y, a)]);
                (weighted
                    .hull(distributed)
                    .hull(m.add(x, m.mul(m.sub(y, x), a))))
                .provided(a.min >= 0.0 || m.language != Language::OpenCl)
            };
            inherited([Moderate, Moderate, Unit], rule, for_singles(1e-3))
        }
        "smoothstep" => {
            let rule = |m: Arithmetic, [low, high, x]: [Interval; 3]| {
                let t = m.div(m.sub(x, low), m.sub(high, low));
                let t = t.map(|t| t.clamp(0.0, 1.0)).provided(low.max < high.min);
                m.product([t, t, m.sub(3.0.into(), m.mul(2.0.into(), t))])
            };
            inherited([Moderate, Moderate, Unit], rule, for_singles(1e-5))
        }
        _ => return None,
    })
}

/// OpenCL's full profile rounds to the nearest, except that a device may cut a half toward zero.
fn opencl_difference(m: Arithmetic, x: f64, y: f64) -> Interval {
    let either = m.sub(x.into(), y.into());
    let nearest = m.format.rounded(x - y, Rounding::NearestEven);
    m.by_format(
        either,
        m.round(nearest.into()).provided(either.is_defined()),
    )
}

/// HLSL's exponents are floats.
fn with_exponent(name: &str, overload: Overload, m: Arithmetic) -> Option<Operation> {
    let (form, is_hlsl) = (overload.form, m.language == Language::Hlsl);
    let integers = form.of(Type::I32);
    let exponent = |x: f64| libm::frexp(x).1;
    Some(match name {
        // HLSL does not say whether the fraction has the sign, and DXC's two targets differ.
        "frexp_fraction" => each(overload, [Any], move |[x]| {
            Interval::from(libm::frexp(x).0).provided(x >= 0.0 || !is_hlsl)
        }),
        "frexp_exponent" if is_hlsl => {
            each(overload, [Any], move |[x]| f64::from(exponent(x)).into())
        }
        "frexp_exponent" => Operation::each([form.over(Any)], integers, move |x| {
            Some(Expected::integer(exponent(x[0].real())))
        }),
        "logb" => each(overload, [Any], move |[x]| {
            Interval::from(f64::from(exponent(x) - 1)).provided(x != 0.0)
        }),
        "ilogb" => Operation::each([form.over(Any)], integers, move |x| {
            (x[0].real() != 0.0).then(|| Expected::integer(exponent(x[0].real()) - 1))
        }),
        "ldexp" if is_hlsl => each(overload, [Moderate, Range(-12, 12)], move |[x, power]| {
            m.inherited(|m| m.mul(x.into(), m.exp2(power.into())))
        }),
        "ldexp" => {
            let parameters = [form.over(Any), integers.over(Range(-12, 12))];
            Operation::each(parameters, form, move |x| {
                let exact = libm::ldexp(x[0].real(), x[1].integer() as i32);
                let is_tiny = exact != 0.0 && exact.abs() < m.format.smallest_normal();
                Expected::float(m.round(exact.into()).provided(!is_tiny))
            })
        }
        _ => return None,
    })
}
