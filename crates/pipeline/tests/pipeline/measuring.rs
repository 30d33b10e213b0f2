//! How far a wrong value is from a right one.

use crosslit_pipeline::Distance::{self, *};
use crosslit_pipeline::device::Api;
use crosslit_pipeline::expectation::{Accept, Expectation, Rectangle, Rule, Tolerance};
use crosslit_pipeline::resource::Resource;
use crosslit_pipeline::scalar::{Class, Scalar};
use crosslit_pipeline::{Builder, Pipeline};

use crate::{buffer, job, parse, returning};

fn distance(pipeline: &Pipeline, api: Api, actual: &[u8]) -> Distance {
    let execution = returning(&[actual, actual]);
    let mismatches = pipeline.compare(&execution, &[]).mismatches;
    assert!(!mismatches.is_empty());
    pipeline.distance(&mismatches, &execution, api)
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

#[test]
fn a_float_is_as_far_as_its_worst_element() {
    let tiny = 2f32.powi(-22);
    for (expect, actual, wanted) in [
        ("1000", &[1000.25][..], Rounding),
        ("1000", &[1001.0], Far),
        ("-1000", &[-999.75], Rounding),
        ("0x1p-29", &[2f32.powi(-12)], Small),
        ("0x1p-29", &[2f32.powi(-10)], Far),
        ("0x1p-29", &[tiny / 2.0], Small),
        ("0", &[tiny], Rounding),
        ("0", &[2.0 * tiny], Small),
        ("0x1p-22", &[0.0], Rounding),
        ("1", &[f32::NAN], Far),
        ("inf", &[3.0], NotFinite),
        ("1000, 0x1p-29, _", &[1000.25, 0.0001, 9.0], Small),
        ("{ Min: 1, Max: 1000 }", &[1000.25], Rounding),
        ("{ Min: 1, Max: 1000 }", &[0.5], Far),
        ("{ AnyOf: [1, 1000] }", &[1000.25], Rounding),
    ] {
        let pipeline = buffer(&format!("Format: Float32, Expect: [{expect}]"));
        let found = distance(&pipeline, Api::Vulkan, &bytes(actual));
        assert_eq!(found, wanted, "{expect}: {actual:?}");
    }
}

#[test]
fn a_half_may_be_further_off_and_an_integer_not_at_all() {
    let half = buffer("Format: Float16, Expect: [1.0]");
    assert_eq!(distance(&half, Api::Vulkan, &[8, 0x3c]), Rounding);
    assert_eq!(distance(&half, Api::Vulkan, &[9, 0x3c]), Far);
    let integer = buffer("Format: UInt32, Expect: [0x40000000]");
    assert_eq!(distance(&integer, Api::Vulkan, &[1, 0, 0, 0x40]), Far);
    assert_eq!(
        (half.printed_distance(), integer.printed_distance()),
        (Unmeasured, Far)
    );
}

#[test]
fn only_a_shader_may_assume_that_it_meets_no_infinity() {
    let nan = buffer("Format: Float32, Expect: [nan]");
    assert_eq!(distance(&nan, Api::OpenCl, &bytes(&[3.0])), Far);
    let is_infinite = parse(
        "Buffers: [{ Name: r, Format: UInt32, Expect: [1] }, { Name: a, Format: Float32, Data: [inf] }]",
    );
    let is_infinite = is_infinite.unwrap();
    assert_eq!(distance(&is_infinite, Api::Vulkan, &[0; 4]), NotFinite);
    assert_eq!(distance(&is_infinite, Api::OpenCl, &[0; 4]), Far);
}

#[test]
fn the_poison_of_a_result_is_no_input() {
    // No finite value is rejected here, so the buffer starts as NaNs.
    let pipeline = buffer("Format: Float32, Expect: [{ Min: -inf, Max: inf }, 1]");
    assert_eq!(distance(&pipeline, Api::Vulkan, &bytes(&[0.0, 2.0])), Far);
}

#[test]
fn another_buffer_or_an_interval_is_measured_like_a_value() {
    let near = Accept::Near {
        value: 1000.0,
        distance: 100.0,
    };
    for (accept, actual, wanted) in [
        (None, 1000.25, Rounding),
        (None, 1001.0, Far),
        (Some(&near), 1100.25, Rounding),
        (Some(&near), 899.75, Rounding),
        (Some(&near), 1101.0, Far),
    ] {
        let mut builder = Builder::new("a.test");
        let [actual_buffer, other] = [true, false].map(|poisoned| {
            let resource = Resource {
                bytes: bytes(&[1000.0]),
                poisoned,
                ..Resource::default()
            };
            let id = builder.add_resource(resource).unwrap();
            builder.snapshot(id).unwrap()
        });
        let tolerance = Tolerance::Exact;
        builder.expect(Expectation {
            label: None,
            line: 1,
            actual: actual_buffer,
            scalar: Scalar::new(Class::Float, 4),
            rule: match accept {
                Some(accept) => Rule::Values {
                    offset: 0,
                    values: vec![accept.clone()],
                    tolerance,
                },
                None => Rule::SameAs(other, tolerance),
            },
        });
        let found = distance(&builder.finish(Vec::new()), Api::Vulkan, &bytes(&[actual]));
        assert_eq!(found, wanted, "{actual}");
    }
}

#[test]
fn six_digits_decide_only_what_the_lost_digits_could_not_change() {
    for (keys, is_rounded, decides) in [
        ("Expect: [1000]", false, true),
        ("Expect: [1000.001]", false, true),
        ("Expect: [1000]", true, false),
        ("Expect: [1000.001]", true, false),
        ("Expect: [1000], Epsilon: 0.01", true, true),
        ("Expect: [{ Min: 1000, Max: 1001 }]", true, false),
        ("Expect: [{ Min: 999, Max: 1000 }]", true, false),
        ("Expect: [2000]", true, true),
    ] {
        let mut execution = returning(&[&bytes(&[1000.0])]);
        execution.rounded.extend(is_rounded.then_some(0));
        let checked =
            buffer(&format!("Format: Float32, {keys}")).check_digits(&execution, Api::Vulkan);
        assert_eq!(checked.is_ok(), decides, "{keys}");
    }
}

/// What an element of [`with_a_rectangle`] must be, if it is inside.
fn right(element: usize) -> f32 {
    [1000.0, 2000.0][element % 2]
}

fn is_inside(element: usize) -> bool {
    [5, 6, 9, 10].contains(&(element / 2))
}

/// An image of four texels by four, with two floats each. Its four in the middle are compared.
/// Before it is poisoned, it is right everywhere.
fn with_a_rectangle() -> Pipeline {
    let mut builder = Builder::new("a.amber");
    let image = builder.add_resource(Resource {
        bytes: bytes(&Vec::from_iter((0..32).map(right))),
        poisoned: true,
        ..Resource::default()
    });
    let actual = builder.snapshot(image.unwrap()).unwrap();
    builder.expect(Expectation {
        label: None,
        line: 1,
        actual,
        scalar: Scalar::new(Class::Float, 4),
        rule: Rule::Rectangle(Rectangle {
            corner: [1, 1],
            size: [2, 2],
            width: 4,
            texel: [0, 1]
                .map(|it| Accept::Value(right(it).to_bits().into()))
                .into(),
            tolerance: Tolerance::Exact,
        }),
    });
    builder.finish(Vec::new())
}

#[test]
fn every_element_inside_a_rectangle_is_wrong_until_it_is_written() {
    let pipeline = with_a_rectangle();
    let untouched = &job(&pipeline, Api::Vulkan).resources[0].bytes;
    let comparison = pipeline.compare(&returning(&[untouched]), &[]);
    let message = comparison.mismatches[0].to_string();
    assert!(message.contains("8 of 8 values are wrong"), "{message}");
}

#[test]
fn a_rectangle_is_as_far_as_the_worst_element_inside_it() {
    let pipeline = with_a_rectangle();
    for spoilt in 0..32 {
        let mut values = Vec::from_iter((0..32).map(|it| right(it) + 0.125));
        values[spoilt] = 1.0;
        let wanted = if is_inside(spoilt) { Far } else { Rounding };
        assert_eq!(
            distance(&pipeline, Api::Vulkan, &bytes(&values)),
            wanted,
            "{spoilt}"
        );
    }
}
