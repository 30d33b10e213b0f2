//! The stages `execute` and `compare`.

use crosslit_runner::event::Party;
use crosslit_runner::outcome::Stage;
use pipeline::device::DeviceError;
use pipeline::finding::{Finding, FindingKind, Place};

use crate::{Answer, Machine, SOURCE};

const ONE: &str = "Format: UInt8, Expect: [1]";
const LIKE_THE_REFERENCE: &str = "Format: UInt8, Size: 1, Expect: reference";
const TWINS: &str = "[compiler.twin]\npreset = 'spirv-asm'";

/// A test with these directives, and these keys for its buffer `r`.
fn test(directives: &str, keys: &str) -> String {
    format!("{directives}\n{SOURCE};--- pipeline.yaml\nBuffers:\n  - {{ Name: r, {keys} }}\n")
}

fn race() -> Answer {
    Err(DeviceError::Finding(Box::new(Finding {
        kind: FindingKind::DataRace,
        message: String::new(),
        place: Place::default(),
        related: None,
        rule: String::new(),
    })))
}

fn crash() -> Answer {
    Err(DeviceError::Failed("it crashed".into()))
}

#[test]
fn a_drivers_failure_stands_only_if_it_happens_again() {
    let lacks = Err(DeviceError::Unsupported("no Half".into()));
    for (directive, answers, verdict) in [
        ("", &[Ok(1)][..], "PASS"),
        ("", &[Ok(2), Ok(2)], "FAIL compare"),
        ("", &[Ok(2), Ok(1)], "FLAKYPASS"),
        ("", &[crash(), crash()], "FAIL execute"),
        ("", &[crash(), Ok(1)], "FLAKYPASS"),
        ("", &[lacks], "UNSUPPORTED"),
        ("", &[Err(DeviceError::TimedOut)], "TIMEOUT execute"),
        ("; XFAIL: driver", &[Ok(2)], "XFAIL compare"),
        ("; XFAIL: driver", &[Ok(1)], "XPASS"),
    ] {
        let results = Machine::answering(&[Ok(1)], answers).run(&test(directive, ONE), &[]);
        assert_eq!(results.verdicts(), ["PASS", verdict], "{answers:?}");
    }
}

#[test]
fn the_reference_is_asked_once_and_its_answer_says_whose_fault_it_is() {
    for (reference, verdict, party) in [
        (Ok(1), "PASS", Party::Driver),
        (Ok(2), "FAIL compare", Party::Unknown),
        (race(), "FAIL execute data-race", Party::UndefinedBehaviour),
    ] {
        let results = Machine::answering(&[reference], &[Ok(2), Ok(2)]).run(&test("", ONE), &[]);
        assert_eq!(results.verdicts(), [verdict, "FAIL compare"]);
        assert_eq!(results.0[1].attribution.as_ref().unwrap().party, party);
    }
}

#[test]
fn a_driver_is_not_blamed_for_a_job_that_it_was_not_given() {
    let misfit = || Err(DeviceError::InvalidJob("another format".into()));
    let evidence = "does not allow";
    for reference in [Ok(1), misfit()] {
        let results = Machine::answering(&[reference], &[misfit()]).run(&test("", ONE), &[]);
        let evidence_of = |at: usize| Some(&*results.0[at].attribution.as_ref()?.evidence);
        assert_eq!(results.verdicts()[1], "FAIL execute");
        assert!(evidence_of(1).unwrap().contains(evidence));
        assert!(evidence_of(0).is_none_or(|own| !own.contains(evidence)));
    }
}

#[test]
fn a_driver_that_cannot_start_is_an_error_of_the_run() {
    let answer = Err(DeviceError::Setup("no loader".into()));
    let results = Machine::answering(&[Ok(1)], &[answer]).run(&test("; XFAIL: driver", ONE), &[]);
    assert_eq!(results.verdicts(), ["PASS", "UNRESOLVED"]);
    assert_eq!(
        results.1.errors,
        ["the device `driver` cannot be started: no loader"]
    );
}

#[test]
fn one_wrong_execution_is_not_made_good_by_a_later_one() {
    let test = test("; ENTRY: main compute\n; ENTRY: other compute", ONE);
    let machine = Machine::answering(&[Ok(2), Ok(1)], &[Ok(2), Ok(2), Ok(1)]);
    let results = machine.run(&test, &[]);
    assert_eq!(results.verdicts(), ["FAIL compare"; 2]);
    assert_eq!(
        results.0[1].attribution.as_ref().unwrap().party,
        Party::Unknown
    );
}

#[test]
fn a_device_gets_the_tests_time_limit_and_allowances() {
    let machine = Machine::answering(&[Ok(1)], &[Ok(1)]);
    machine.run(&test("; ALLOW: out-of-bounds", ONE), &[]);
    let options = machine.driver.options.lock().unwrap().take().unwrap();
    assert_eq!(options.allow, [FindingKind::OutOfBounds.into()]);
    assert!(options.stop.deadline.is_some());
}

#[test]
fn compare_runs_only_where_something_is_expected() {
    for (keys, compares) in [(ONE, true), ("Format: UInt8, Size: 1", false)] {
        let results = Machine::answering(&[Ok(1)], &[Ok(1)]).run(&test("", keys), &[]);
        assert_eq!(results.0[0].ran.contains(&Stage::Compare), compares);
    }
}

#[test]
fn only_the_reference_is_given_changed_inputs() {
    let test = test("", ONE) + "  - { Name: a, Format: UInt8, Data: [1], Affects: r }";
    let results = Machine::answering(&[Ok(1), Ok(5)], &[Ok(1)]).run(&test, &[]);
    assert_eq!(results.verdicts(), ["PASS", "PASS"]);
    let results = Machine::answering(&vec![Ok(1); 4], &[Ok(1)]).run(&test, &[]);
    assert_eq!(results.verdicts(), ["FAIL compare", "PASS"]);
    assert!(results.0[0].message.contains("does not depend"));
}

#[test]
fn each_execution_is_compared_with_the_references_own() {
    let test = test(
        "; ENTRY: main compute\n; ENTRY: other compute",
        LIKE_THE_REFERENCE,
    );
    // The reference runs once for its result, and once more for the values.
    let reference = [Ok(7), Ok(8), Ok(7), Ok(8)];
    let results = Machine::answering(&reference, &[Ok(7), Ok(8)]).run(&test, &[]);
    assert_eq!(results.verdicts(), ["UNSUPPORTED", "PASS"]);
    let results = Machine::answering(&reference, &[Ok(7), Ok(7), Ok(7)]).run(&test, &[]);
    assert_eq!(results.verdicts(), ["UNSUPPORTED", "FAIL compare"]);
}

#[test]
fn nothing_passes_if_the_reference_has_no_values() {
    let lacks = Err(DeviceError::Unsupported("no Half".into()));
    let raced = "FAIL execute data-race";
    for (answer, verdicts) in [
        (race(), [raced, raced, "UNRESOLVED", "UNRESOLVED"]),
        (
            crash(),
            ["FAIL execute", "UNRESOLVED", "UNRESOLVED", "UNRESOLVED"],
        ),
        (lacks, ["UNSUPPORTED"; 4]),
    ] {
        let machine = Machine::answering(&[answer.clone(), answer], &[]);
        let results = machine.run(&test("", LIKE_THE_REFERENCE), &[("crosslit.toml", TWINS)]);
        assert_eq!(results.verdicts(), verdicts);
        let message = &results.0[1].message;
        assert!(
            message.contains("no values from spirv-asm/reference"),
            "{message}"
        );
    }
}
