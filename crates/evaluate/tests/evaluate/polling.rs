//! `Expect: reference`.

use pipeline::variation::Variation;
use verdict::attribution::Party;

use crate::{ASSEMBLER, Answer, Machine, copier, crash, lacks, race, test};

const KEYS: &str = "Format: UInt8, Size: 2, Expect: reference";
const DRIVERS: &[&str] = &["c0/driver", "c1/driver", "c2/driver"];

fn with_compilers(compilers: &[usize], reference: &[Answer]) -> Machine {
    let mut machine = Machine::answering(reference, &[]);
    machine.compilers = compilers.iter().map(|&number| copier(number)).collect();
    machine.unwanted = DRIVERS;
    machine
}

#[test]
fn the_majority_gives_the_values_whatever_the_order() {
    let (pass, fail, alone) = ("PASS", "FAIL compare", "UNSUPPORTED");
    for (compilers, values, verdicts, party) in [
        (&[0][..], &[7][..], &[alone][..], None),
        (&[0, 0], &[7, 7], &[pass, pass], None),
        (&[0, 1], &[7, 8], &[alone, fail], Some(Party::Unknown)),
        (
            &[0, 1, 2],
            &[7, 8, 8],
            &[fail, pass, pass],
            Some(Party::Compiler),
        ),
        (
            &[0, 1, 2],
            &[8, 8, 7],
            &[pass, pass, fail],
            Some(Party::Compiler),
        ),
        (
            &[0, 1, 1],
            &[7, 8, 8],
            &[alone, fail, fail],
            Some(Party::Unknown),
        ),
    ] {
        let answers = Vec::from_iter(values.iter().map(|&value| Ok(value)));
        let results = with_compilers(compilers, &answers).run(&test("", KEYS));
        assert_eq!(results.verdicts(), verdicts, "{compilers:?} {values:?}");
        assert_eq!((0..values.len()).find_map(|at| results.party(at)), party);
    }
}

#[test]
fn a_compiler_that_is_not_wanted_still_votes() {
    let mut machine = with_compilers(&[0, 1], &[Ok(7), Ok(7)]);
    machine.unwanted = &["c0/reference", "c0/driver", "c1/driver"];
    let results = machine.run(&test("", KEYS));
    assert_eq!(results.verdicts(), ["PASS"]);
    assert_eq!(results.voters, ["c0/reference", "c1/reference"]);
}

#[test]
fn a_compiler_with_a_finding_has_no_say() {
    let results = with_compilers(&[0, 1, 2], &[race(), Ok(7), Ok(7)]).run(&test("", KEYS));
    assert_eq!(
        results.verdicts(),
        ["FAIL execute data-race", "PASS", "PASS"]
    );
}

#[test]
fn each_execution_is_compared_with_the_references_own() {
    let test = test("; ENTRY: main compute\n; ENTRY: other compute", KEYS);
    let results = Machine::answering(&[Ok(7), Ok(8)], &[Ok(7), Ok(8)]).run(&test);
    assert_eq!(results.verdicts(), ["PASS", "PASS"]);
    let results = Machine::answering(&[Ok(7), Ok(8)], &[Ok(7), Ok(7), Ok(7)]).run(&test);
    assert_eq!(results.verdicts(), ["UNSUPPORTED", "FAIL compare"]);
    assert_eq!(results.party(1), Some(Party::Driver));
}

#[test]
fn nothing_passes_if_the_reference_has_no_values() {
    let raced = "FAIL execute data-race";
    for (answer, verdicts) in [
        (race(), [raced, raced]),
        (crash(), ["FAIL execute", "UNRESOLVED"]),
        (lacks(), ["UNSUPPORTED"; 2]),
    ] {
        let mut machine = Machine::answering(&[answer.clone(), answer], &[]);
        machine.compilers = vec![ASSEMBLER.into(); 2];
        let results = machine.run(&test("", KEYS));
        assert_eq!(results.verdicts(), [verdicts; 2].concat());
        assert!(results.message(1).contains("no values from c0/reference"));
    }
}

#[test]
fn no_variation_is_tried_while_a_driver_agrees() {
    let mut machine = Machine::answering(&[Ok(0x0201)], &[Ok(0x0201)]);
    machine.reference.variations = vec![Variation::Fused];
    assert_eq!(machine.run(&test("", KEYS)).reference.len(), 1);
}

#[test]
fn an_element_that_varies_is_not_held_against_a_driver() {
    use Variation::{Backward, Fused};
    for (variation, varied, driver, verdicts, party) in [
        (Fused, 0x0209, &[0x0205; 3][..], ["PASS", "PASS"], None),
        (
            Fused,
            0x0209,
            &[0x0305; 4],
            ["UNSUPPORTED", "FAIL compare"],
            Some(Party::Driver),
        ),
        (Fused, 0x0909, &[0x0305; 3], ["UNSUPPORTED"; 2], None),
        (Backward, 0x0209, &[0x0205; 3], ["PASS", "PASS"], None),
        (Backward, 0x0209, &[0x0305; 4], ["UNSUPPORTED"; 2], None),
    ] {
        let driver = Vec::from_iter(driver.iter().map(|&value| Ok(value)));
        let mut machine = Machine::answering(&[Ok(0x0201), Ok(varied)], &driver);
        machine.reference.variations = vec![variation];
        let results = machine.run(&test("", KEYS));
        assert_eq!(results.verdicts(), verdicts, "{variation} {varied:x}");
        assert_eq!(results.party(1), party);
        assert!(
            results.all[1]
                .outcome
                .log
                .contains("differ between legal results")
        );
    }
}

#[test]
fn values_are_varied_once_they_are_known_and_only_on_request() {
    for (vary, reference, verdict) in [
        (false, &[Ok(7)][..], "PASS"),
        (true, &[Ok(7), Ok(7)], "PASS"),
    ] {
        let mut machine = Machine::answering(reference, &[Ok(7)]);
        (machine.settings.vary, machine.reference.variations) = (vary, vec![Variation::Fused]);
        assert_eq!(machine.run(&test("", KEYS)).verdicts(), [verdict; 2]);
    }
}
