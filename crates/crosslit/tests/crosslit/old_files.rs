//! The files of crosslit 0.1.0 still open, and give the same verdicts.
//!
//! That version read the tests and the configuration in `tests/format-1`, and wrote the rule, the
//! golden and the results there. Never bless those files: users have files like them.

use std::fs;

use crate::sandbox::Sandbox;

const FAILURE: &str = "wrong.test shell FAIL check";
const VERDICTS: [&str; 4] = [
    "known.test shell XFAIL compile",
    "skipped.test shell UNSUPPORTED",
    "store.test spirv-asm/reference PASS",
    FAILURE,
];

fn old_suite() -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1")).unwrap() {
        let entry = entry.unwrap();
        let contents = fs::read(entry.path()).unwrap();
        sandbox.file(entry.file_name().to_str().unwrap(), contents);
    }
    sandbox
}

#[test]
fn an_old_suite_gives_its_old_verdicts() {
    let run = old_suite().run("");
    run.exits(1).gives(&VERDICTS);
    let store = run.results().iter().find(|it| it["test"] == "store.test");
    let stages = store.unwrap()["ran"].as_array().unwrap();
    assert!(stages.contains(&"golden".into()));
}

#[test]
fn old_results_become_every_report() {
    let reports = "--json .results.json --html a.html --junit a.xml --markdown a.md";
    let report = old_suite().crosslit(&format!("report results.json {reports}"));
    report.exits(1).gives(&VERDICTS);
}

#[test]
fn old_results_are_a_baseline() {
    let sandbox = old_suite();
    sandbox.crosslit("run --json now.json").exits(1);
    let report = sandbox.crosslit("report now.json --baseline results.json --allow-old-failures");
    report.exits(0).says("Changes since results.json: none");
}

#[test]
fn old_results_say_what_to_run_again() {
    let rerun = old_suite().run("--rerun-failed results.json");
    rerun.exits(1).gives(&[FAILURE]);
}
