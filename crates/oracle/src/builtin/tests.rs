use super::*;
use crate::accuracy::Language::{Glsl, Hlsl, OpenCl, Wgsl};
use crate::interval::Interval;

fn overload(language: Language, scalar: &str, width: usize) -> Overload {
    Overload {
        language,
        form: scalar.parse::<Type>().unwrap().vector(width),
        arguments: Arguments::Loaded,
    }
}

fn evaluate(name: &str, overload: Overload, call: &Call) -> Option<Vec<Expected>> {
    match define(name, overload).unwrap().rule {
        Rule::Each(rule) => Some(vec![rule(&call.concat())?]),
        Rule::Whole(rule) => rule(call),
        Rule::Lanes(_) => unreachable!(),
    }
}

fn real(name: &str, language: Language, scalar: &str, arguments: &[f64]) -> Option<Interval> {
    let call: Vec<_> = arguments.iter().map(|&x| vec![Number::Float(x)]).collect();
    match evaluate(name, overload(language, scalar, 1), &call)?[..] {
        [Expected::Float(interval)] => Some(interval),
        _ => unreachable!(),
    }
}

#[test]
fn integers_follow_each_language() {
    const MIN: i128 = i32::MIN as i128;
    const ALL: i128 = u64::MAX as i128;
    let cases: &[(_, _, _, &[i128], _)] = &[
        ("abs", Wgsl, "i32", &[MIN], Some(MIN)),
        ("abs", OpenCl, "i32", &[MIN], Some(-MIN)),
        ("abs", Hlsl, "i32", &[MIN], None),
        ("highest_bit", Wgsl, "i32", &[-1], Some(-1)),
        ("highest_bit", Glsl, "i32", &[-6], Some(2)),
        ("highest_bit", Hlsl, "u64", &[0], Some(0xffff_ffff)),
        ("lowest_bit", Hlsl, "i16", &[-32768], Some(15)),
        ("count_ones", Hlsl, "i16", &[-1], Some(16)),
        ("leading_zeros", OpenCl, "u8", &[0], Some(8)),
        ("reverse_bits", Wgsl, "i32", &[1], Some(MIN)),
        ("extract_bits", Wgsl, "i32", &[0xf0, 4, 4], Some(-1)),
        ("extract_bits", Wgsl, "u32", &[-MIN, 30, 8], Some(2)),
        ("extract_bits", Glsl, "u32", &[-MIN, 30, 8], None),
        ("insert_bits", Wgsl, "u32", &[0xff, 5, 2, 4], Some(0xd7)),
        ("rotate", OpenCl, "u8", &[0x81, 9], Some(3)),
        ("mul_high", OpenCl, "u64", &[ALL, ALL], Some(ALL - 1)),
        ("mad_sat", OpenCl, "u64", &[ALL, ALL, 1], Some(ALL)),
        ("half_add", OpenCl, "i8", &[-128, -127], Some(-128)),
        ("upsample", OpenCl, "i8", &[-1, 2], Some(-254)),
        ("dot_bytes", Wgsl, "i32", &[0x02ff, 0x0304], Some(2)),
    ];
    for &(name, language, scalar, arguments, wanted) in cases {
        let call = Vec::from_iter(arguments.iter().map(|&x| vec![Number::Integer(x)]));
        let result = evaluate(name, overload(language, scalar, 1), &call);
        assert_eq!(result, wanted.map(|x| vec![Expected::integer(x)]), "{name}");
    }
}

/// The processor's own single-precision functions are one legal implementation, and a result that
/// is off by a part in fifty is none.
#[test]
fn an_interval_holds_the_true_result_and_is_narrow() {
    type Function = fn(f32) -> f32;
    let functions: [(_, Function); 17] = [
        ("sqrt", f32::sqrt),
        ("exp", f32::exp),
        ("exp2", f32::exp2),
        ("log", f32::ln),
        ("log2", f32::log2),
        ("sin", f32::sin),
        ("cos", f32::cos),
        ("tan", f32::tan),
        ("asin", f32::asin),
        ("acos", f32::acos),
        ("atan", f32::atan),
        ("sinh", f32::sinh),
        ("cosh", f32::cosh),
        ("tanh", f32::tanh),
        ("atanh", f32::atanh),
        ("degrees", f32::to_degrees),
        ("radians", f32::to_radians),
    ];
    for (name, function) in functions {
        for language in [Wgsl, Hlsl, Glsl, OpenCl] {
            for x in [0.125_f32, 0.3, 0.75, 0.9] {
                let legal = real(name, language, "f32", &[x.into()]).unwrap();
                let result = f64::from(function(x));
                assert!(legal.contains(result), "{name}({x}) in {language:?}");
                assert!(!legal.contains(result * 1.02), "{name}({x}): {legal:?}");
            }
        }
    }
}

#[test]
fn accuracy_is_the_languages_own() {
    let width = |language| {
        let legal = real("sin", language, "f32", &[1.0]).unwrap();
        legal.max - legal.min
    };
    assert!(width(OpenCl) < 5e-7 && width(Wgsl) > 9e-4 && width(Hlsl) > 1.5e-3);
    assert!(real("sin", OpenCl, "f32", &[100.0]).is_some());
    assert!(real("sin", Wgsl, "f32", &[100.0]).is_none());
    let [a, c] = [1.0 + 0.5_f64.powi(12), -1.0];
    let fused = 0.5_f64.powi(11) + 0.5_f64.powi(24);
    assert_eq!(real("fma", OpenCl, "f32", &[a, a, c]), Some(fused.into()));
    let either = real("fma", Wgsl, "f32", &[a, a, c]).unwrap();
    assert!(either.contains(fused) && either.contains(0.5_f64.powi(11)));
}

#[test]
fn opencl_rounds_a_difference_to_the_nearest_and_a_fraction_is_never_one() {
    for (scalar, bits) in [("f16", 11), ("f32", 24), ("f64", 53)] {
        let (tiny, below_one) = (0.5_f64.powi(bits + 2), 1.0 - 0.5_f64.powi(bits));
        let fraction = |language| real("fract", language, scalar, &[-tiny]).unwrap();
        assert_eq!(fraction(OpenCl), below_one.into());
        assert_eq!(fraction(Wgsl), Interval::new(below_one, 1.0));
        let difference = real("fdim", OpenCl, scalar, &[1.0, tiny]).unwrap();
        assert!(difference.contains(1.0));
        assert_eq!(difference.contains(below_one), scalar == "f16");
    }
}

#[test]
fn opencl_asks_no_more_of_a_dot_product_of_doubles_than_of_singles() {
    let legal = |scalar| real("dot", OpenCl, scalar, &[1.0, 1.0]);
    assert_eq!(legal("f64"), legal("f32"));
}

#[test]
fn a_matrix_is_indexed_by_column() {
    let numbers = |values: &[i32]| Vec::from_iter(values.iter().map(|&x| Number::Float(x.into())));
    let mut two_columns = overload(Wgsl, "f32", 2);
    two_columns.form.vectors = 2;
    let matrix = numbers(&[1, 2, 3, 4]);
    for (name, second, wanted) in [
        ("transpose", &[][..], &[1, 3, 2, 4][..]),
        ("determinant", &[], &[-2]),
        ("matrix_times_vector", &[1, 10], &[31, 42]),
        ("matrix_times_matrix", &[1, 10, 0, 1], &[31, 42, 3, 4]),
    ] {
        let result = evaluate(name, two_columns, &[matrix.clone(), numbers(second)]);
        let wanted = numbers(wanted).into_iter().map(Expected::from);
        assert_eq!(result, Some(wanted.collect()), "{name}");
    }
}

#[test]
fn calls_meet_the_edges_of_the_type() {
    let calls = calls("count_ones", overload(Wgsl, "i32", 1), 32).unwrap();
    for edge in [0, -1, i32::MIN, i32::MAX] {
        let call = vec![vec![Number::Integer(edge.into())]];
        assert!(calls.arguments.contains(&call), "{edge}");
    }
}

#[test]
fn a_scan_gives_each_lane_the_sum_of_those_before_it() {
    let calls = calls("lanes_exclusive_add", overload(Wgsl, "u32", 1), 8).unwrap();
    let values = Vec::from_iter(calls.arguments.iter().map(|it| it[0][0].integer() as u32));
    assert_eq!(calls.expected[4], [Expected::integer(0)]);
    let sum = values[4].wrapping_add(values[5]);
    assert_eq!(calls.expected[6], [Expected::integer(sum)]);
}

#[test]
fn calls_that_a_constant_would_satisfy_are_refused() {
    let refusal = |name, count| calls(name, overload(Wgsl, "u32", 1), count).unwrap_err();
    assert_eq!(refusal("abs", 1), CallsError::Constant);
    assert_eq!(refusal("sin", 4), CallsError::Unknown);
    assert_eq!(refusal("lanes_add", 6), CallsError::PartOfAGroup);
}
