use std::ops::Range;
use std::sync::Arc;

use crosslit_pipeline::device::{Api, Undefined};
use crosslit_pipeline::finding::{FindingKind, Place, Related};

use crate::{buffer, job, parse, returning};

fn undefined(bytes: Range<usize>) -> Undefined {
    let origin = Arc::new(Related {
        is_uninitialised: false,
        message: "nothing wrote it".into(),
        place: Place::default(),
    });
    Undefined { bytes, origin }
}

#[test]
fn floats_are_equal_as_offloader_has_it() {
    let after_one = |ulp: u32| f32::from_bits(1f32.to_bits() + ulp);
    for (keys, accepted, rejected) in [
        ("[1]", 1.0, after_one(1)),
        ("[1], ULP: 2", after_one(2), after_one(3)),
        ("[0]", -0.0, f32::from_bits(1)),
        ("[nan]", -f32::NAN, f32::INFINITY),
        ("[1], ULP: 4000000000", 9.0, f32::NAN),
        ("[1], Epsilon: 0.5", 1.25, 1.5),
        ("[1e-40]", 0.0, 2e-40),
        ("[1e-40], DenormMode: Preserve", 1e-40, 0.0),
        ("[0], ULP: 1", 1e-45, 3e-45),
        ("[-1e-40]", -0.0, 0.0),
        ("[1e-45], ULP: 2", -1e-45, -3e-45),
        ("[0.25], ZeroTolerance: 0.5", 0.75, 0.8),
        ("[0.75], ZeroTolerance: 0.5", 0.5, 0.625),
        ("[-0.5], ZeroTolerance: 0.5", 0.0, 0.25),
        // The difference is under 1 only in double precision.
        ("[1e-9], Epsilon: 1", 0.99, 1.0),
        ("[{ Min: 1, Max: 2 }]", 1.0, 0.5),
        ("[{ Min: 1, Max: 2 }]", 2.0, f32::NAN),
        ("[{ AnyOf: [7, { Max: -1 }] }]", -5.0, 0.0),
    ] {
        let pipeline = buffer(&format!("Format: Float32, Expect: {keys}"));
        let passes = |value: f32| {
            let execution = returning(&[&value.to_le_bytes()]);
            pipeline.compare(&execution, &[]).passed()
        };
        assert!(passes(accepted) && !passes(rejected), "{keys}");
    }
}

#[test]
fn halves_are_never_flushed_and_doubles_are_subtracted_as_doubles() {
    let passes = |keys, bytes: &[u8]| buffer(keys).compare(&returning(&[bytes]), &[]).passed();
    assert!(!passes("Format: Float16, Expect: [0x0001]", &[0, 0]));
    assert!(passes("Format: Float64, Expect: [1e-310]", &[0; 8]));
    let one = 1f64.to_le_bytes();
    assert!(passes("Format: Float64, Expect: [1e-9], Epsilon: 1", &one));
}

#[test]
fn a_mismatch_says_what_would_have_been_accepted() {
    for (keys, wording) in [
        ("Int32, Expect: [-1]", "-1"),
        ("Int32, Expect: [{ Min: 1, Max: 2 }]", "1 to 2"),
        ("Int32, Expect: [{ Min: 1 }]", "at least 1"),
        ("Int32, Expect: [{ Max: -1 }]", "at most -1"),
        ("Int32, Expect: [{ AnyOf: [1, 2] }]", "1 or 2"),
        ("Float32, Expect: [2]", "2.0 (0x40000000)"),
        (
            "Float32, Expect: [2], ULP: 3",
            "2.0 (0x40000000) within 3 ULP",
        ),
        (
            "Float32, Expect: [2], Epsilon: 1",
            "2.0 (0x40000000) within 1.0",
        ),
    ] {
        let comparison = buffer(&format!("Format: {keys}")).compare(&returning(&[&[0; 4]]), &[]);
        assert_eq!(comparison.mismatches[0].elements[0].expected, wording);
    }
}

#[test]
fn every_wrong_element_is_counted_and_the_first_few_are_shown() {
    let pipeline = buffer(&format!("Format: UInt16, Expect: {:?}", [1; 12]));
    let values = [[1, 0], [1, 0], [0xcd, 0xcd]]
        .into_iter()
        .chain([[0xcd, 0]; 9]);
    let bytes: Vec<u8> = values.flatten().collect();
    let mismatch = &pipeline.compare(&returning(&[&bytes]), &[]).mismatches[0];
    assert_eq!(mismatch.summary, "10 of 12 values are wrong");
    let shown = mismatch.elements.iter();
    assert!(shown.clone().map(|it| it.index).eq(2..10));
    let unwritten = shown.filter(|it| it.actual.contains("never written"));
    assert!(unwritten.map(|it| it.index).eq([2]));

    let filled = buffer("Format: UInt8, FillSize: 1, Expect: [1]");
    let comparison = filled.compare(&returning(&[&[0]]), &[]);
    assert_eq!(comparison.mismatches[0].elements[0].actual, "0");
}

#[test]
fn buffer_exact_tells_the_zeros_apart() {
    let pipeline = parse(
        "Buffers: [{ Name: a, Format: Float32, FillSize: 4 }, { Name: b, Format: Float32, Data: [0] }]
DescriptorSets: [{ Resources: [{ Name: a, Kind: RWBuffer, VulkanBinding: { Binding: 0 } }] }]
Results: [{ Result: Zero, Rule: BufferExact, Actual: a, Expected: b }]",
    );
    let execution = returning(&[&(-0f32).to_le_bytes()]);
    assert_eq!(
        pipeline.unwrap().compare(&execution, &[]).mismatches[0].to_string(),
        "a.test:3: Test failed: Zero: buffer a: 1 of 1 values is wrong\n  \
         a[0]: expected 0.0 (0x00000000), actual -0.0 (0x80000000)"
    );
}

#[test]
fn a_buffer_that_nothing_writes_fails_even_if_it_expects_the_usual_poison() {
    for keys in [
        "UInt8, Expect: [0xcd]",
        "UInt8, Expect: [{ Min: 1 }]",
        "Int32, Expect: [{ Max: 0 }]",
        "Int32, Expect: [{ Max: 2147483646 }]",
        "Int32, Expect: [{ Min: -2147483647 }]",
        "Float32, Expect: [{ Min: -inf, Max: inf }]",
    ] {
        let pipeline = buffer(&format!("Format: {keys}"));
        let untouched = returning(&[&job(&pipeline, Api::Vulkan).resources[0].bytes]);
        let message = pipeline.compare(&untouched, &[]).mismatches[0].to_string();
        assert!(message.contains("it was never written"), "{message}");
    }
}

#[test]
fn an_undefined_element_is_a_finding_only_where_it_is_compared() {
    let mut execution = returning(&[&[1, 2]]);
    execution.reads[0].undefined.push(undefined(1..2));
    let [named, any] = ["2", "_"].map(|it| buffer(&format!("Format: Int8, Expect: [1, {it}]")));
    assert!(named.compare(&execution, &[]).undefined.is_some());
    assert!(
        named
            .compare(&execution, &[FindingKind::UndefinedValue.into()])
            .passed()
    );
    assert!(any.compare(&execution, &[]).passed());
    assert!(any.print(&execution).contains("[ 1, poison ]"));
}

#[test]
fn one_undefined_byte_spoils_its_element_and_not_the_neighbours() {
    for bytes in [6..7, 7..8] {
        let mut execution = returning(&[&[0; 10]]);
        execution.reads[0].undefined.push(undefined(bytes));
        let compare =
            |values| buffer(&format!("Format: Int16, Expect: {values}")).compare(&execution, &[]);
        assert!(compare("[0, 0, 0, _, 0]").passed());
        let finding = compare("[_, _, _, 0, _]").undefined.unwrap();
        assert!(finding.message.starts_with("r[3] is undefined"));
    }
}

#[test]
fn equal_bytes_prove_nothing_if_either_side_is_undefined() {
    let pipeline = parse(
        "Buffers: [{ Name: a, Format: Int8, Size: 1 }, { Name: b, Format: Int8, Size: 1 }]
Results: [{ Result: Same, Rule: BufferExact, Actual: a, Expected: b }]",
    );
    let pipeline = pipeline.unwrap();
    for side in 0..2 {
        let mut execution = returning(&[&[1], &[1]]);
        assert!(pipeline.compare(&execution, &[]).passed());
        execution.reads[side].undefined.push(undefined(0..1));
        assert!(!pipeline.compare(&execution, &[]).passed());
    }
}

#[test]
fn a_device_that_returns_too_little_or_too_much_does_not_pass() {
    let pipeline = buffer("Format: Int8, Expect: [1, _]");
    for execution in [returning(&[]), returning(&[&[1]]), returning(&[&[1, 2, 3]])] {
        assert!(!pipeline.compare(&execution, &[]).passed());
    }
}

#[test]
fn reference_values_are_expected_and_poisoned_like_any_others() {
    let pipeline = buffer("Format: UInt8, Size: 2, Expect: reference");
    assert!(pipeline.needs_reference());
    assert!(!buffer("Format: UInt8, Expect: [1]").needs_reference());
    let mut values = returning(&[&[0xcd, 5]]);
    let resolved = pipeline.with_reference(&values).unwrap();
    assert!(resolved.compare(&values, &[]).passed());
    assert!(!resolved.compare(&returning(&[&[0xcd, 6]]), &[]).passed());
    assert_ne!(job(&resolved, Api::Vulkan).resources[0].bytes[0], 0xcd);
    values.reads[0].undefined.push(undefined(1..2));
    assert!(pipeline.with_reference(&values).is_none());
}

#[test]
fn a_wrong_value_of_an_image_names_its_pixel() {
    let image = buffer("Format: UInt8, OutputProps: { Width: 2, Height: 2 }, Expect: [1, 2, 3, 4]");
    let comparison = image.compare(&returning(&[&[1, 2, 9, 4]]), &[]);
    let message = comparison.mismatches[0].to_string();
    assert!(message.contains("is wrong, in pixel (0, 1)"), "{message}");
}
