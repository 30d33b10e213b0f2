//! The stages `execute` and `compare`.

use std::num::{NonZeroU32, NonZeroUsize};

use pipeline::device::DeviceError;
use pipeline::finding::FindingKind;
use verdict::attribution::Party;
use verdict::{End, Stage};

use crate::{Machine, ONE, crash, lacks, race, test};

#[test]
fn a_drivers_failure_stands_only_if_it_happens_again() {
    for (directive, answers, verdict) in [
        ("", &[Ok(1)][..], "PASS"),
        ("", &[Ok(2), Ok(2)], "FAIL compare"),
        ("", &[Ok(2), Ok(1)], "FLAKYPASS"),
        ("", &[crash(), crash()], "FAIL execute"),
        ("", &[crash(), Ok(1)], "FLAKYPASS"),
        ("", &[lacks()], "UNSUPPORTED"),
        ("", &[Err(DeviceError::TimedOut)], "TIMEOUT execute"),
        (
            "",
            &[Err(DeviceError::Unresolved("a gap".into()))],
            "UNRESOLVED",
        ),
        (
            "",
            &[Err(DeviceError::InvalidModule("no id".into()))],
            "FAIL execute",
        ),
        ("; XFAIL: driver", &[Ok(2)], "XFAIL compare"),
        ("; XFAIL: driver", &[Ok(1)], "XPASS"),
        ("; UNSUPPORTED: driver", &[], "UNSUPPORTED"),
        ("; ALLOW_RETRIES: 1", &[Ok(2), Ok(2), Ok(1)], "FLAKYPASS"),
    ] {
        // To judge a driver, the reference device is asked which variations the job can feel.
        let asks = 1 + usize::from(verdict.starts_with(['F', 'T']) && verdict != "FLAKYPASS");
        let results = Machine::answering(&vec![Ok(1); asks], answers).run(&test(directive, ONE));
        assert_eq!(results.verdicts(), ["PASS", verdict], "{answers:?}");
    }
}

#[test]
fn the_reference_says_whose_fault_it_is_even_if_it_is_not_selected() {
    for (reference, party) in [
        (Ok(1), Party::Driver),
        (Ok(2), Party::Unknown),
        (lacks(), Party::Unknown),
        (race(), Party::UndefinedBehaviour),
    ] {
        let mut machine = Machine::answering(&[reference], &[Ok(2), Ok(2)]);
        machine.unwanted = &["c0/reference"];
        let results = machine.run(&test("", ONE));
        assert_eq!(results.verdicts(), ["FAIL compare"]);
        assert_eq!(results.party(0), Some(party));
    }
}

#[test]
fn an_expected_failure_is_looked_into_only_on_request() {
    for (asks, party) in [(1, None), (2, Some(Party::Driver))] {
        let mut machine = Machine::answering(&vec![Ok(1); asks], &[Ok(2)]);
        machine.settings.inquire_into_all = party.is_some();
        assert_eq!(machine.run(&test("; XFAIL: driver", ONE)).party(1), party);
    }
}

#[test]
fn a_driver_is_not_blamed_for_a_job_that_it_was_not_given() {
    let misfit = Err(DeviceError::InvalidJob("another format".into()));
    let results = Machine::answering(&[Ok(1)], &[misfit]).run(&test("", ONE));
    assert_eq!(results.verdicts(), ["PASS", "FAIL execute"]);
    let evidence = &results.all[1].attribution.as_ref().unwrap().evidence;
    assert!(evidence.contains("does not allow"), "{evidence}");
}

#[test]
fn a_driver_that_cannot_start_is_an_error_of_the_run_and_tells_no_secret() {
    let answer = Err(DeviceError::Setup("madeup123 has expired".into()));
    let results = Machine::answering(&[Ok(1)], &[answer]).run(&test("; XFAIL: driver", ONE));
    assert_eq!(results.verdicts(), ["PASS", "UNRESOLVED"]);
    let why = "the device `driver` cannot be started: $KEY has expired";
    assert_eq!(results.all[1].outcome.end, End::Setup(why.into()));
}

#[test]
fn an_interrupted_backend_has_no_result() {
    let results = Machine::answering(&[Ok(1)], &[Err(DeviceError::Cancelled)]).run(&test("", ONE));
    assert_eq!(results.verdicts(), ["PASS"]);
}

#[test]
fn one_wrong_execution_is_not_made_good_by_a_later_one() {
    let test = test("; ENTRY: main compute\n; ENTRY: other compute", ONE);
    let machine = Machine::answering(&[Ok(2), Ok(1), Ok(2), Ok(1)], &[Ok(2), Ok(2), Ok(1)]);
    let results = machine.run(&test);
    assert_eq!(results.verdicts(), ["FAIL compare"; 2]);
    assert_eq!(results.party(1), Some(Party::Unknown));
}

#[test]
fn a_job_gets_the_tests_limits_and_the_callers() {
    let mut machine = Machine::answering(&[Ok(1)], &[Ok(1)]);
    machine.settings.device.step_limit = NonZeroU32::new(9);
    machine.settings.device.threads = NonZeroUsize::new(3);
    let results = machine.run(&test("; ALLOW: out-of-bounds", ONE));
    for options in [&results.reference[0], &results.driver[0]] {
        assert_eq!(options.allow, [FindingKind::OutOfBounds.into()]);
        assert!(options.stop.deadline.is_some());
        assert_eq!(
            (options.step_limit, options.threads),
            (NonZeroU32::new(9), NonZeroUsize::new(3))
        );
    }
}

#[test]
fn a_timeout_names_its_limit() {
    let machine = Machine::answering(&[Err(DeviceError::TimedOut)], &[Ok(1)]);
    let results = machine.run(&test("; TIMEOUT: 50", ONE));
    assert_eq!(results.message(0), "a.test: reference timed out after 50 s");
}

#[test]
fn compare_runs_only_where_something_is_expected() {
    for (keys, compares) in [(ONE, true), ("Format: UInt8, Size: 1", false)] {
        let results = Machine::answering(&[Ok(1)], &[Ok(1)]).run(&test("", keys));
        assert_eq!(results.verdicts(), ["PASS"; 2]);
        assert_eq!(
            results.all[0].outcome.ran.contains(&Stage::Compare),
            compares
        );
    }
}

#[test]
fn affects_holds_only_if_a_changed_input_is_seen_to_change_the_output() {
    let test = test("", ONE) + "  - { Name: a, Format: UInt8, Data: [1], Affects: r }";
    for (reference, verdict, message) in [
        (vec![Ok(1), Ok(5)], "PASS", ""),
        (vec![Ok(1), crash(), Ok(5)], "PASS", ""),
        (vec![Ok(1); 8], "FAIL compare", "does not depend"),
        (
            vec![Ok(1), Ok(1), crash(), Ok(1)],
            "UNSUPPORTED",
            "cannot tell",
        ),
        (
            vec![Ok(1), Ok(1), Ok(1), Err(DeviceError::TimedOut)],
            "TIMEOUT compare",
            "cannot tell",
        ),
    ] {
        // A driver is never given changed inputs.
        let results = Machine::answering(&reference, &[Ok(1)]).run(&test);
        assert_eq!(results.verdicts(), [verdict, "PASS"]);
        assert!(results.message(0).contains(message));
        assert_ne!(results.party(0), Some(Party::Driver));
        let allows =
            |at: usize| results.reference[at].allows(FindingKind::UndefinedOperation, None);
        assert!(!allows(0) && allows(1));
    }
}

#[test]
fn values_that_a_backend_cannot_check_give_no_pass() {
    let fragment = |keys| Machine::answering(&[], &[]).run(&test("; ENTRY: main fragment", keys));
    assert_eq!(fragment(ONE).verdicts(), ["UNSUPPORTED"]);
    assert_eq!(fragment("Format: UInt8, Size: 1").verdicts(), ["PASS"]);
    for (key, verdict) in [("", "UNSUPPORTED"), ("execute = false", "PASS")] {
        let mut machine = Machine::answering(&[], &[]);
        machine.compilers = vec![format!(
            "language = 'spvasm'\ntarget = 'text'\ncommand = 'cat {{source}}'\n{key}"
        )];
        assert_eq!(machine.run(&test("", ONE)).verdicts(), [verdict]);
    }
}

#[test]
fn a_job_that_does_not_fit_lists_bindings_only_if_some_are_missing() {
    let misfit = Err(DeviceError::InvalidJob("it does not fit".into()));
    let mut machine = Machine::answering(&[misfit], &[]);
    machine.unwanted = &["c0/driver"];
    let message = machine.run(&test("", ONE)).message(0);
    assert!(message.ends_with("it does not fit"), "{message}");
}
