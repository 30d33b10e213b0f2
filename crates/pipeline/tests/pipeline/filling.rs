//! `Fill` and `Fields`.

use crosslit_pipeline::device::Api;

use crate::{buffer, job, parse};

fn bytes(keys: &str) -> Vec<u8> {
    job(&buffer(keys), Api::Vulkan).resources.remove(0).bytes
}

fn floats(keys: &str) -> Vec<f32> {
    let bytes = bytes(&format!("Format: Float32, {keys}"));
    Vec::from_iter(bytes.as_chunks().0.iter().map(|it| f32::from_le_bytes(*it)))
}

#[test]
fn a_series_starts_at_from_and_integers_wrap() {
    assert_eq!(
        bytes("Format: UInt8, Size: 3, Fill: { From: 254 }"),
        [254, 255, 0]
    );
    assert_eq!(
        bytes("Format: Int8, Fill: { Step: -2 }, Expect: [_, 1]"),
        [0, 254]
    );
    assert_eq!(
        floats("Size: 12, Fill: { From: 1, Step: 0.25 }"),
        [1.0, 1.25, 1.5]
    );
    assert_eq!(
        bytes("Format: Float16, Size: 4, Fill: { From: 1 }"),
        [0, 0x3c, 0, 0x40]
    );
    let image = "Format: UInt8, OutputProps: { Width: 2, Height: 2 }, Fill: { From: 5 }";
    assert_eq!(bytes(image), [5, 6, 7, 8]);
    let array = buffer("Format: UInt8, ArraySize: 2, Size: 2, Fill: { From: 1 }");
    let second = &job(&array, Api::Vulkan).resources[1];
    assert_eq!((&second.bytes[..], second.poisoned), (&[3, 4][..], false));
}

/// These are SplitMix64's first outputs for the seed 0.
#[test]
fn random_values_never_change() {
    let outputs = [0xe220_a839_7b1d_cdaf_u64, 0x6e78_9e6a_a1b9_65f4];
    let whole = bytes("Format: UInt64, Size: 16, Fill: { Random: 0 }");
    assert_eq!(whole, outputs.map(u64::to_le_bytes).concat());
    assert_eq!(
        bytes("Format: UInt8, Size: 2, Fill: { Random: 0 }"),
        [0xe2, 0x6e]
    );
    let shares = outputs.map(|it| (it as f64 / 2_f64.powi(64)) as f32);
    assert_eq!(floats("Size: 8, Fill: { Random: 0 }"), shares);
    assert_ne!(floats("Size: 8, Fill: { Random: 1 }"), shares);
}

#[test]
fn random_values_reach_both_bounds_and_pass_neither() {
    let mut small = bytes("Format: Int8, Size: 200, Fill: { Random: 7, Min: -1, Max: 1 }");
    small.sort();
    small.dedup();
    assert_eq!(small, [0, 1, 255]);
    let wide = floats("Size: 4000, Fill: { Random: 7, Min: -3e38, Max: 3e38 }");
    assert!(wide.iter().all(|it| it.abs() <= 3e38));
    assert!(wide.iter().any(|it| *it < -2e38) && wide.iter().any(|it| *it > 2e38));
}

#[test]
fn fields_follow_each_other_and_zeros_fill_the_rest() {
    let fields = "Fields: [{ Format: Float32, Data: [1] }, { Format: Int16, Data: [-2] }, \
                  { Format: UInt8, Offset: 8, Data: [9] }]";
    let wanted = [0, 0, 0x80, 0x3f, 0xfe, 0xff, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0];
    assert_eq!(bytes(fields), wanted[..12]);
    assert_eq!(bytes(&format!("Size: 16, {fields}")), wanted);
}

#[test]
fn a_mistake_in_the_contents_is_refused() {
    for (keys, words) in [
        ("Int8, Fill: { From: 1 }", "has no size"),
        (
            "Int8, Size: 1, Fill: { Random: 1, Step: 1 }",
            "expected { Random",
        ),
        ("Int8, Size: 1, Fill: { Min: 1 }", "expected { Random"),
        (
            "Int8, Size: 1, Fill: { Random: 1, Min: 2, Max: 1 }",
            "no value lies",
        ),
        (
            "Int8, Size: 1, Fill: { Random: 1, Max: 128 }",
            "from -128 to 127",
        ),
        ("Int8, Size: 1, Fill: { Step: 0.5 }", "a whole number"),
        (
            "Int16, Size: 3, Fill: { From: 1 }",
            "no whole number of 2-byte",
        ),
        (
            "Float32, Size: 4, Fill: { Random: 1, Min: 2 }",
            "no value lies",
        ),
        (
            "Float16, Size: 2, Fill: { Random: 1, Max: 70000 }",
            "does not fit",
        ),
        ("Float16, Size: 4, Fill: { Step: 70000 }", "do not all fit"),
        (
            "Int8, Size: 4000000000, Fill: { From: 1 }",
            "past the limit",
        ),
        ("Int8, Data: [1], Fill: { From: 1 }", "only one of"),
        ("Int8, Size: 1, File: a", "only one of"),
        ("Int8, File: .", "no plain file"),
        ("Int8, File: absent.bin", "cannot read `absent.bin`"),
        ("Int8, Fields: []", "lists no values"),
        (
            "Int8, Size: 1, Fields: [{ Format: Int16, Data: [1] }]",
            "take 2 bytes",
        ),
        (
            "Int8, Fields: [{ Format: Int8, Offset: 4000000000, Data: [1] }]",
            "past the limit",
        ),
    ] {
        let error = parse(&format!("Buffers:\n- {{ Name: r, Format: {keys} }}")).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("a.test:2:") && message.contains(words),
            "{message}"
        );
    }
}
