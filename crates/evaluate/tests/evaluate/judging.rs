//! The evidence that is gathered on a failure, with compilers that are small shell commands.

#![cfg(unix)]

use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pipeline::device::DeviceError;
use pipeline::finding::{FindingKind, Place, Related};
use tempfile::TempDir;
use verdict::attribution::Party;

use crate::{ASSEMBLER, Answer, Machine, ONE, SOURCE, copier, finding, missing_golden, race, test};

const DRIVERS: &[&str] = &["c0/driver", "c1/driver"];

/// Compilers on the reference device alone.
fn machine(compilers: &[&str], reference: &[Answer]) -> Machine {
    let mut machine = Machine::answering(reference, &[]);
    machine.compilers = compilers.iter().map(|&table| table.into()).collect();
    machine.unwanted = DRIVERS;
    machine
}

/// A DXC that writes one module whatever it is given, and notes its arguments.
struct Dxc(TempDir);

impl Dxc {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let text = SOURCE.split_once('\n').unwrap().1;
        let module = spirv::assemble(text, &spirv::AssembleOptions::for_test(None)).unwrap();
        std::fs::write(folder.path().join("module"), module.to_bytes()).unwrap();
        let script = "#!/bin/sh\ncd \"$(dirname \"$0\")\"; echo \"$@\" >> calls\n\
                      for last; do :; done; cp module \"$last\"\n";
        // A file that this process has had open for writing may be busy in another thread's fork.
        let write = ["-c", "printf %s \"$0\" > dxc && chmod +x dxc", script];
        assert!(
            Command::new("sh")
                .args(write)
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
        Self(folder)
    }

    fn table(&self) -> String {
        format!(
            "preset = 'dxc-spirv'\nprogram = '{}/dxc'",
            self.0.path().display()
        )
    }

    /// Whether each compile so far had its optimiser off.
    fn calls(&self) -> Vec<bool> {
        let calls = std::fs::read_to_string(self.0.path().join("calls")).unwrap();
        calls.lines().map(|line| line.contains("-Od")).collect()
    }
}

fn hlsl(directives: &str) -> String {
    test(directives, ONE).replace("source.spvasm", "source.hlsl")
}

#[test]
fn a_compiler_is_tried_with_its_optimiser_off() {
    for (directives, reference, calls, party) in [
        (
            "",
            &[race(), Ok(1)][..],
            &[false, true][..],
            Party::Compiler,
        ),
        (
            "",
            &[race(), race()],
            &[false, true],
            Party::UndefinedBehaviour,
        ),
        (
            "; FLAGS(*): -Od",
            &[race()],
            &[true],
            Party::UndefinedBehaviour,
        ),
        ("", &[Ok(2), Ok(2), Ok(1)], &[false, true], Party::Compiler),
        // The copy is no other compiler, whose disagreement would be worth a word.
        ("", &[Ok(2), Ok(2), Ok(3)], &[false, true], Party::Unknown),
    ] {
        let dxc = Dxc::new();
        let results = machine(&[&dxc.table()], reference).run(&hlsl(directives));
        assert_eq!((results.party(0), &dxc.calls()[..]), (Some(party), calls));
        let evidence = results.evidence(0);
        assert_eq!(
            evidence.ends_with("with its optimiser off"),
            party == Party::Compiler
        );
        assert!(!evidence.contains("same way"), "{evidence}");
    }
}

#[test]
fn another_compiler_clears_a_source_of_a_race_but_not_of_an_uninitialised_variable() {
    let related = Related {
        message: String::new(),
        place: Place::default(),
        is_uninitialised: true,
    };
    let unset = finding(FindingKind::UndefinedValue, Some(related));
    let results = machine(&[&copier(0), ASSEMBLER], &[unset.clone(), Ok(1)]).run(&test("", ONE));
    assert_eq!(results.party(0), Some(Party::UndefinedBehaviour));

    // WGSL has no uninitialised variables, so one in a module is its compiler's.
    let of_wgsl = copier(0).replace("spvasm", "wgsl");
    let results = machine(&[&of_wgsl, ASSEMBLER], &[unset, Ok(1), Ok(1)]).run(&test("", ONE));
    assert_eq!(results.party(0), Some(Party::Compiler));

    let results = machine(&[&copier(0), ASSEMBLER], &[race(), Ok(1), Ok(1)]).run(&test("", ONE));
    assert_eq!(results.party(0), Some(Party::Compiler));
}

#[test]
fn a_retry_compiles_again_but_another_device_does_not() {
    let dxc = Dxc::new();
    let mut machine = Machine::answering(&[Ok(2), Ok(2), Ok(1)], &[Ok(1)]);
    machine.compilers = vec![dxc.table()];
    let results = machine.run(&hlsl("; ALLOW_RETRIES: 2"));
    assert_eq!(results.verdicts(), ["FLAKYPASS", "PASS"]);
    assert_eq!(dxc.calls().len(), 3);
}

#[test]
fn witnesses_are_told_apart_by_program_source_and_target() {
    let (first, second) = (copier(0), copier(1));
    let party = |compilers: &[&str], reference: &[Answer], test: &str| {
        machine(compilers, reference).run(test).party(0)
    };
    let (plain, wrong) = (test("", ONE), vec![Ok(2); 4]);
    assert_eq!(party(&[&first, &second], &wrong, &plain), Some(Party::Test));
    assert_eq!(
        party(&[&first, &second], &[Ok(2), Ok(3), Ok(2), Ok(3)], &plain),
        Some(Party::Unknown)
    );
    assert_eq!(
        party(&[&first, &first], &wrong, &plain),
        Some(Party::Unknown)
    );

    let two_sources = SOURCE.replace("spvasm", "txt") + &plain;
    let other = second.replace("spvasm", "txt");
    assert_eq!(
        party(&[&first, &other], &[Ok(2), Ok(1), Ok(2)], &two_sources),
        Some(Party::Unknown)
    );

    // Only the text has the names of the source.
    let text = second.replace("'spirv'", "'text'");
    let checked = format!("{SOURCE}; CHECK: %signature");
    assert_eq!(party(&[&first, &text], &[], &checked), Some(Party::Unknown));

    let undeclared = SOURCE.replace("%void =", "%long = OpTypeInt 64 0\n%void =");
    assert_eq!(party(&[ASSEMBLER], &[], &undeclared), Some(Party::Test));
    assert_eq!(party(&[&first], &[], &undeclared), Some(Party::Compiler));
}

#[test]
fn an_input_that_has_no_effect_counts_as_a_wrong_value() {
    let affects = test("", ONE) + "  - { Name: a, Format: UInt8, Data: [1], Affects: r }";
    let results = machine(&[&copier(0), &copier(1)], &vec![Ok(1); 16]).run(&affects);
    assert_eq!(results.party(0), Some(Party::Test));

    let interrupted = [Ok(1), Ok(1), Ok(1), Err(DeviceError::Cancelled)];
    let results = machine(&[ASSEMBLER], &interrupted).run(&affects);
    assert!(results.all.is_empty());
}

#[test]
fn a_compiler_that_was_given_other_flags_is_no_witness() {
    let (dxc, refuses) = (Dxc::new(), "preset = 'dxc-spirv'\nprogram = 'false'");
    for (given_to, party) in [("*", Party::Compiler), ("c1", Party::Unknown)] {
        let test = format!("; FLAGS({given_to}): -T cs_6_6\n{SOURCE}").replace("spvasm", "hlsl");
        let results = machine(&[refuses, &dxc.table()], &[]).run(&test);
        assert_eq!(results.party(0), Some(party));
    }
}

#[test]
fn a_driver_that_is_right_speaks_for_a_module() {
    let results = Machine::answering(&[Ok(2), Ok(2)], &[Ok(1)]).run(&test("", ONE));
    assert!(results.evidence(0).ends_with("but right on c0/driver"));
}

#[test]
fn the_failure_that_no_rule_names_is_the_one_explained() {
    let mut machine = Machine::answering(&[Ok(1), Ok(1)], &[Ok(2)]);
    machine.expected_stage = Some(verdict::Stage::Check);
    let checked = test("", ONE).replace(";--- pipeline", "; CHECK: absent\n;--- pipeline");
    let results = machine.run(&checked);
    assert_eq!(results.verdicts(), ["XFAIL check", "FAIL check compare"]);
    assert_eq!(results.party(1), Some(Party::Driver));
}

#[test]
fn no_party_is_named_on_the_host_or_for_an_unresolved_test() {
    let results = machine(&[], &[]).run("RUN: false");
    assert_eq!(
        [0, 1].map(|at| results.party(at)),
        [None, Some(Party::Unknown)]
    );
    let gap = Err(DeviceError::Unresolved("a gap".into()));
    let checked = test("", ONE).replace(";--- pipeline", "; CHECK: absent\n;--- pipeline");
    let results = machine(&[ASSEMBLER], &[gap]).run(&checked);
    assert_eq!(
        (results.verdicts(), results.party(0)),
        (vec!["UNRESOLVED check".into()], None)
    );
}

#[test]
fn a_question_is_asked_once_and_has_a_short_time_limit() {
    for directives in ["; ALLOW_RETRIES: 1", "; XFAIL: driver"] {
        let is_expected = directives.contains("XFAIL");
        let mut machine =
            Machine::answering(&[Ok(2)], &vec![Ok(2); if is_expected { 1 } else { 4 }]);
        (machine.unwanted, machine.settings.inquire_into_all) = (&["c0/reference"], true);
        let started = Instant::now();
        let asked = machine.run(&test(directives, ONE)).reference;
        assert_eq!(asked.len(), 1);
        let deadline = asked[0].stop.deadline.unwrap();
        let patience = Duration::from_secs(if is_expected { 2 } else { 20 });
        assert!((started + patience..=Instant::now() + patience).contains(&deadline));
    }
}

#[test]
fn an_unexpected_failure_is_looked_into_before_an_expected_one() {
    let mut machine = Machine::answering(&vec![Ok(2); 2], &vec![Ok(2); 3]);
    machine.compilers = vec![copier(0), copier(1)];
    machine.unwanted = &["c0/reference", "c1/reference"];
    machine.settings.inquire_into_all = true;
    let started = Instant::now();
    let results = machine.run(&test("; XFAIL: c0", ONE));
    assert_eq!(results.verdicts(), ["XFAIL compare", "FAIL compare"]);
    // Both need both answers, so each question had the longer limit.
    let mut deadlines = results.reference.iter().map(|it| it.stop.deadline.unwrap());
    assert!(deadlines.all(|it| it >= started + Duration::from_secs(20)));
}

#[test]
fn an_interruption_ends_the_compiler() {
    let mut machine = machine(&[], &[]);
    machine.compilers = vec![copier(0).replace("cat", "sleep 600; cat")];
    machine.settings.cancelled.store(true, Ordering::Relaxed);
    assert!(machine.run(SOURCE).all.is_empty());
}

#[test]
fn a_panic_is_a_fault_of_ours() {
    let results = machine(&[ASSEMBLER], &[]).run(&test("; XFAIL: *", ONE));
    assert_eq!(results.verdicts(), ["UNRESOLVED"]);
    assert_eq!(
        results.message(0),
        "crosslit panicked: an execution too many"
    );
}

#[test]
fn an_observation_has_the_module_its_golden_and_its_files() {
    let dxc = Dxc::new();
    let mut machine = machine(&[&dxc.table()], &[]);
    machine.goldens = vec![missing_golden()];
    machine.settings.retain.artifacts = true;
    machine.settings.spirv_version = Some("1.1".parse().unwrap());
    // The flags are for HLSL. Assembly takes the version of the run.
    let flagged = format!("; FLAGS(*): --target-env spv1.4\n{SOURCE}");
    let seen = machine.run(&flagged).observations.remove(0);
    assert_eq!(seen.modules[0].bytes[4..8], [0, 1, 1, 0]);
    assert!(seen.golden.is_some());
    assert!(!seen.artifacts.files.is_empty());
}
