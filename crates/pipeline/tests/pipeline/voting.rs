//! `Expect: reference` by majority, and without what varies.

use crosslit_pipeline::variation::Variation;
use crosslit_pipeline::{Ballot, Matter, Pipeline};

use crate::{buffer, returning};

const TWO_BYTES: &str = "Format: UInt8, Size: 2, Expect: reference";

/// The values, who is outvoted, and whether the values are seconded.
fn vote(pipeline: &Pipeline, matter: Matter, cast: &[(usize, &[u8])]) -> (Vec<u8>, String, bool) {
    let executions = Vec::from_iter(cast.iter().map(|(_, bytes)| returning(&[bytes])));
    let ballots = (cast.iter().zip(&executions))
        .map(|(&(program, _), execution)| Ballot { program, execution });
    let mut vote = pipeline.vote(&Vec::from_iter(ballots), matter).unwrap();
    let outvoted = vote.outvoted.iter().map(|&it| if it { 'x' } else { '-' });
    (
        vote.values.reads.remove(0).bytes,
        outvoted.collect(),
        vote.is_seconded,
    )
}

#[test]
fn each_element_has_the_value_of_most_programs() {
    let (a, b, c, d): (&[u8], &[u8], &[u8], &[u8]) = (&[1, 1], &[2, 1], &[1, 3], &[1]);
    for (cast, values, outvoted, is_seconded) in [
        (&[(0, a)][..], a, "-", false),
        (&[(0, a), (0, a)], a, "--", true),
        (&[(0, b), (1, a)], b, "--", false),
        (&[(0, b), (1, a), (2, a)], a, "x--", true),
        (&[(0, b), (1, a), (1, a)], b, "---", false),
        (&[(0, b), (1, c), (2, a)], a, "xx-", true),
        (&[(0, b), (1, b), (2, a), (3, a)], b, "----", true),
        (&[(0, d), (1, a)], a, "--", false),
    ] {
        let found = vote(&buffer(TWO_BYTES), Matter::Reference, cast);
        assert_eq!(
            found,
            (values.into(), outvoted.into(), is_seconded),
            "{cast:?}"
        );
    }
}

#[test]
fn values_within_the_tolerance_agree() {
    let pipeline = buffer("Format: Float16, Size: 2, Expect: reference, ULP: 1");
    let cast = [
        (0, &[9, 0x3c][..]),
        (1, &[1, 0x3c]),
        (2, &[2, 0x3c]),
        (3, &[3, 0x3c]),
    ];
    let found = vote(&pipeline, Matter::Reference, &cast);
    assert_eq!(found, (vec![2, 0x3c], "x---".into(), true));
}

#[test]
fn a_list_is_voted_on_only_when_it_is_to_be_filled_in() {
    let pipeline = buffer("Format: UInt8, Expect: [_]");
    assert!(!pipeline.needs_reference() && !pipeline.expects_values());
    assert!(buffer(TWO_BYTES).expects_values());
    let cast = [(0, &[5][..]), (1, &[6]), (2, &[6])];
    assert_eq!(vote(&pipeline, Matter::Reference, &cast).0, [5]);
    assert_eq!(vote(&pipeline, Matter::ReferenceAndLists, &cast).0, [6]);
}

#[test]
fn an_element_that_varies_accepts_anything() {
    let pipeline = buffer("Format: UInt16, Size: 6, Expect: reference");
    let [plain, other] = [[1, 0, 2, 0, 3, 0], [1, 0, 9, 0, 3, 0]].map(|it| returning(&[&it]));
    for (variation, unordered) in [(Variation::Fused, &[][..]), (Variation::Backward, &[0])] {
        let varied = [
            (Variation::Interleaved, &plain),
            (variation, &other),
            (variation, &other),
        ];
        let steady = pipeline
            .with_steady_reference(&plain, &plain, &varied)
            .unwrap();
        assert_eq!((steady.excused, &steady.unordered[..]), (1, unordered));
        let passes = |bytes: [u8; 6]| steady.pipeline.compare(&returning(&[&bytes]), &[]).passed();
        assert!(steady.pipeline.expects_values());
        assert!(passes([1, 0, 7, 7, 3, 0]) && !passes([1, 0, 2, 0, 4, 0]));
    }
}
