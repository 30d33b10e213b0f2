//! The evidence that is gathered on a chain, with links that are small shell commands.

#![cfg(unix)]

use verdict::Stage;
use verdict::attribution::Party;

use crate::{Machine, THEN};

const TEST: &str = "//--- source.txt\ngood\n";
const COPY: &str = "cat {source}";
const SPOIL: &str = "sed {flags} s/good/bad/ {source}";
/// It refuses what has been spoilt.
const TAKE: &str = "grep {flags} good {source}";

fn link(language: &str, target: &str, command: &str) -> String {
    format!("language = '{language}'\ntarget = '{target}'\ncommand = '{command}'")
}

fn chain(links: &[String]) -> Machine {
    let mut machine = Machine::answering(&[], &[]);
    machine.compilers = vec![links.join(THEN)];
    machine.settings.inquire_into_all = true;
    machine
}

#[test]
fn a_link_that_keeps_its_language_is_left_out_even_for_a_known_failure() {
    for expected_stage in [None, Some(Stage::Compile)] {
        let mut machine = chain(&[COPY, SPOIL, TAKE].map(|it| link("txt", "txt", it)));
        machine.expected_stage = expected_stage;
        let results = machine.run(TEST);
        assert_eq!(
            (results.party(0), results.link(0)),
            (Some(Party::Compiler), Some("l1"))
        );
        assert!(
            results.evidence(0).ends_with("and c0+l2 compiles"),
            "{}",
            results.evidence(0)
        );
        assert_eq!(results.observations[0].intermediates.len(), 2);
    }
}

#[test]
fn a_link_is_replaced_only_for_a_new_failure_and_if_it_has_no_flags() {
    for (directives, expected_stage, is_replaced) in [
        ("", None, true),
        ("// FLAGS(c0+l1): -i\n", None, true),
        ("// FLAGS(c0): -E\n", None, false),
        ("", Some(Stage::Compile), false),
    ] {
        let mut machine = chain(&[link("txt", "mid", SPOIL), link("mid", "text", TAKE)]);
        machine.stand_in = Some(link("txt", "mid", COPY));
        machine.expected_stage = expected_stage;
        let results = machine.run(&format!("{directives}{TEST}"));
        let evidence = results.evidence(0);
        assert_eq!(
            evidence.ends_with("and s0+l1 compiles"),
            is_replaced,
            "{directives}{evidence}"
        );
        assert_eq!(results.link(0), Some("c0"));
    }
}

#[test]
fn an_invalid_output_is_put_down_to_the_link_that_wrote_it() {
    let refused = link("txt", "txt", COPY) + "\nvalidators = { own = 'false' }";
    let mut machine = chain(&[link("txt", "txt", COPY), refused, link("txt", "text", COPY)]);
    machine.settings.no_validate = false;
    let results = machine.run(TEST);
    assert_eq!(results.verdicts(), ["FAIL validate:own"]);
    assert_eq!(results.link(0), Some("l1"));
}

#[test]
fn a_compiler_that_reads_other_check_lines_is_no_witness() {
    for (line, party) in [
        ("CHECK: good", Party::Compiler),
        ("CHECK-C0: good\n// CHECK-C1: good", Party::Unknown),
    ] {
        let mut machine = chain(&[link("txt", "text", SPOIL)]);
        machine.compilers.push(link("txt", "text", COPY));
        let results = machine.run(&format!("// {line}\n{TEST}"));
        assert_eq!(results.verdicts(), ["FAIL check", "PASS"]);
        assert_eq!(results.party(0), Some(party), "{line}");
    }
}
