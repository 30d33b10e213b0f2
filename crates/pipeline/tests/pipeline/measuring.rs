//! How far a wrong value is from a right one.

use crosslit_pipeline::Distance::{self, *};
use crosslit_pipeline::device::Api;
use crosslit_pipeline::expectation::{Accept, Expectation, Rule, Tolerance};
use crosslit_pipeline::resource::Resource;
use crosslit_pipeline::scalar::{Class, Scalar};
use crosslit_pipeline::{Builder, Pipeline};

use crate::{buffer, parse, returning};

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
