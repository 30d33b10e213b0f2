//! The rules that only Amber scripts state, through the builder.

use crosslit_pipeline::Builder;
use crosslit_pipeline::expectation::{Accept, Expectation, Rectangle, Rule, Snapshot, Tolerance};
use crosslit_pipeline::resource::Resource;
use crosslit_pipeline::scalar::{Class, Scalar};

use crate::returning;

const BYTE: Scalar = Scalar::new(Class::Unsigned, 1);
const SINGLE: Scalar = Scalar::new(Class::Float, 4);

/// What is wrong with `actual`, by a rule that may refer to `other`.
fn fault(
    scalar: Scalar,
    actual: &[u8],
    other: &[u8],
    rule: impl Fn(Snapshot) -> Rule,
) -> Option<String> {
    let mut builder = Builder::new("a.amber");
    let [actual, other] = [("a", actual), ("b", other)].map(|(name, bytes)| {
        let resource = builder.add_resource(Resource {
            name: name.into(),
            bytes: bytes.into(),
            ..Resource::default()
        });
        builder.snapshot(resource.unwrap()).unwrap()
    });
    builder.expect(Expectation {
        label: None,
        line: 1,
        actual,
        scalar,
        rule: rule(other),
    });
    let comparison = builder.finish(Vec::new()).compare(&returning(&[]), &[]);
    let message = comparison.mismatches.first()?.to_string();
    Some(message.replace("a.amber:1: buffer a: ", ""))
}

fn singles(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn values(offset: usize, values: &[Accept]) -> impl Fn(Snapshot) -> Rule {
    move |_| Rule::Values {
        offset,
        values: values.into(),
        tolerance: Tolerance::Exact,
    }
}

#[test]
fn each_probe_accepts_what_it_says() {
    let near = |value, distance| Accept::Near { value, distance };
    let two = 2f32.to_bits().into();
    let not_two = Accept::Not(Accept::Value(two).into());
    for (accept, accepted, rejected, wording) in [
        (near(2.0, 0.5), 2.5, 2.75, "2.0 within 0.5"),
        (near(2.0, 0.5), 1.5, f32::NAN, "2.0 within 0.5"),
        (near(f64::NAN, 9.0), f32::NAN, 0.0, "NaN within 9.0"),
        (
            near(f64::INFINITY, f64::INFINITY),
            f32::INFINITY,
            1.0,
            "inf",
        ),
        (Accept::Below(two), 1.5, 2.0, "less than 2.0"),
        (Accept::Above(two), 2.5, 2.0, "more than 2.0"),
        (not_two, 1.0, 2.0, "anything but 2.0"),
    ] {
        let rule = [accept];
        let judge = |value| fault(SINGLE, &singles(&[value]), &[], values(0, &rule));
        assert_eq!(judge(accepted), None, "{wording}");
        let message = judge(rejected).unwrap();
        assert!(
            message.contains(&format!("expected {wording}")),
            "{message}"
        );
    }
}

#[test]
fn values_start_at_their_offset_and_must_end_within_the_buffer() {
    let short = Scalar::new(Class::Unsigned, 2);
    let three = [7, 8, 9].map(Accept::Value);
    let judge = |offset| {
        fault(
            short,
            &[0, 0, 7, 0, 8, 0, 9, 0],
            &[],
            values(offset, &three),
        )
    };
    assert_eq!(judge(2), None);
    assert_eq!(
        judge(4).unwrap(),
        "it has 8 bytes, and the values end at byte 10"
    );
}

#[test]
fn buffers_of_two_sizes_differ_and_so_does_a_last_part_of_an_element() {
    let same = |other| Rule::SameAs(other, Tolerance::Exact);
    assert_eq!(
        fault(BYTE, &[1, 2], &[1], same).unwrap(),
        "it has 2 bytes, and b has 1"
    );
    let word = Scalar::new(Class::Unsigned, 4);
    assert_eq!(
        fault(word, &[1, 0, 0, 0, 5, 1], &[1, 0, 0, 0, 5, 2], same).unwrap(),
        "1 of 2 values is wrong\n  a[1]: expected 517, actual 261"
    );
}

#[test]
fn the_root_mean_square_leaves_out_padding_and_floats_of_equal_bits() {
    let within = |limit| {
        move |other| Rule::RootMeanSquare {
            other,
            limit,
            counted: vec![true, true, false],
        }
    };
    let (actual, other) = ([11, 27, 99, 31, 47], [10, 20, 0, 32, 40]);
    assert_eq!(fault(BYTE, &actual, &other, within(5.0)), None);
    assert_eq!(
        fault(BYTE, &actual, &other, within(4.9)).unwrap(),
        "the root mean square error is 5, and at most 4.9 is allowed"
    );
    let [nan, three] = [[f32::NAN, 0.0], [f32::NAN, 3.0]].map(|it| singles(&it));
    assert_eq!(fault(SINGLE, &nan, &nan, within(0.0)), None);
    assert!(fault(SINGLE, &nan, &three, within(2.0)).is_some());
    assert!(fault(SINGLE, &nan, &singles(&[0.0, 0.0]), within(9.0)).is_some());
}

#[test]
fn histograms_ignore_order_and_go_by_the_worst_channel() {
    let judge = |other: &[u8], limit| {
        let actual = [1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4];
        fault(BYTE, &actual, other, |other| Rule::Histogram {
            other,
            limit,
        })
    };
    assert_eq!(judge(&[5, 6, 7, 8, 1, 2, 3, 4, 1, 2, 3, 4], 0.0), None);
    // Of three texels, one's green is 96 levels higher, and another's blue 3 lower.
    let moved = [1, 98, 3, 4, 5, 6, 4, 8, 1, 2, 3, 4];
    assert_eq!(
        judge(&moved, 0.1).unwrap(),
        "the distance between the histograms is 0.125, and at most 0.1 is allowed"
    );
}

#[test]
fn a_rectangle_covers_its_own_texels_and_must_be_within_the_image() {
    // Five texels by four, of three floats each. The first float of a texel is its index.
    let image = singles(&Vec::from_iter(
        (0..20u8).flat_map(|it| [it.into(), 0.0, 7.0]),
    ));
    let judge = |corner, size, first: Accept| {
        let texel = vec![first, Accept::Any, Accept::Value(7f32.to_bits().into())];
        let rule = |_| {
            Rule::Rectangle(Rectangle {
                corner,
                size,
                width: 5,
                texel: texel.clone(),
                tolerance: Tolerance::Exact,
            })
        };
        fault(SINGLE, &image, &[], rule)
    };
    let near = |value, distance| Accept::Near { value, distance };
    assert_eq!(judge([0, 0], [5, 4], near(9.5, 9.5)), None);
    assert_eq!(judge([3, 2], [2, 2], near(16.0, 3.0)), None);
    let wrong = judge([3, 2], [2, 2], near(15.5, 2.5)).unwrap();
    assert!(
        wrong.starts_with("1 of 8 values is wrong") && wrong.contains("a[57]"),
        "{wrong}"
    );
    for (corner, size) in [([1, 0], [5, 1]), ([0, 1], [1, 4]), ([9, 9], [1, 1])] {
        let outside = judge(corner, size, Accept::Any).unwrap();
        assert_eq!(
            outside.trim_end(),
            "the rectangle is not within its 5 by 4 texels"
        );
    }
}
