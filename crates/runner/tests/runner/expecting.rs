//! Which rule decides a test.

use pipeline::finding::FindingKind;

use crate::{Machine, SOURCE};

const PIPELINE: &str = ";--- pipeline.yaml\nBuffers: [{ Name: r, Format: UInt8, Expect: [1] }]";
const RULES: &str = "
[[expect]]
backends = '*/driver'
verdict = 'xfail'
reason = 'known'

[[expect]]
allow = 'data-race'
";

#[test]
fn a_rule_is_for_its_backends_and_an_allowance_leaves_the_verdict() {
    let machine = Machine::answering(&[Ok(2)], &[Ok(2)]);
    let test = format!("; ALLOW: out-of-bounds\n{SOURCE}{PIPELINE}");
    let results = machine.run(&test, &[("expectations.toml", RULES)]);
    assert_eq!(results.verdicts(), ["FAIL compare", "XFAIL compare"]);
    let options = machine.driver.options.lock().unwrap().take().unwrap();
    assert_eq!(
        options.allow,
        [FindingKind::OutOfBounds, FindingKind::DataRace].map(Into::into)
    );
}

#[test]
fn no_rule_brings_back_a_test_that_excludes_itself() {
    let test = format!("; UNSUPPORTED: driver\n{SOURCE}{PIPELINE}");
    let results = Machine::answering(&[Ok(1)], &[]).run(&test, &[("expectations.toml", RULES)]);
    assert_eq!(results.verdicts(), ["PASS", "UNSUPPORTED"]);
    assert!(results.0[1].reason.as_ref().unwrap().contains("driver"));
}
