//! `--rerun-failed` with no file of results.

use crate::sandbox::{CROSSLIT, DOUBLE, Finished, Sandbox, expecting};

const PASSES: &str = "RUN: echo";
const FAILS: &str = "RUN: not echo";

/// The file of `--json` is not there beforehand, so the cache decides.
fn rerun(sandbox: &Sandbox) -> Finished {
    sandbox.run("--rerun-failed")
}

#[test]
fn a_failure_is_pending_until_it_passes() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES).file("b.test", FAILS);
    sandbox.file("c.test", FAILS).crosslit("run").exits(1);
    rerun(&sandbox).gives(&["b.test host FAIL script", "c.test host FAIL script"]);
    sandbox
        .file("b.test", PASSES)
        .crosslit("run b.test")
        .exits(0);
    (sandbox.crosslit("run --rerun-failed").exits(1))
        .says("1 result in")
        .says("FAIL: c.test");
    rerun(sandbox.file("c.test", PASSES)).gives(&["c.test host PASS"]);
}

#[test]
fn an_earlier_pass_is_never_taken_for_granted() {
    let sandbox = Sandbox::new();
    rerun(sandbox.file("a.test", PASSES)).gives(&["a.test host PASS"]);
    (rerun(sandbox.file("a.test", FAILS)).exits(1)).says("so they all run");
}

#[test]
fn what_a_run_did_not_reach_is_pending() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES).file("b.test", FAILS);
    (sandbox.file("c.test", PASSES)).crosslit("run -j1 --fail-fast");
    rerun(&sandbox).gives(&["b.test host FAIL script", "c.test host PASS"]);
}

#[test]
fn a_test_that_has_changed_runs_on_its_new_backends() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES).file("b.test", FAILS);
    sandbox.crosslit("run").exits(1);
    sandbox.file("b.test", DOUBLE.to_owned() + &expecting("[6, 8]"));
    rerun(&sandbox).gives(&["b.test naga-spirv/reference PASS"]);
    rerun(&sandbox).says("so they all run");
}

#[test]
fn an_error_in_the_set_up_is_not_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", PASSES);
    for again in ["", "--rerun-failed"] {
        let run = sandbox.crosslit(&format!("run --backend spirv-asm {again}"));
        run.exits(2).says("named but ran nothing");
    }
}

#[test]
fn a_cache_that_is_damaged_or_cannot_be_written_makes_everything_run() {
    let sandbox = Sandbox::new();
    sandbox.file("t/a.test", PASSES).file("t/b.test", FAILS);
    let rerun_with = |cache: &str| {
        let mut command = sandbox.command(CROSSLIT);
        command.env("XDG_CACHE_HOME", sandbox.path(cache));
        let output = command.args(["run", "t", "--rerun-failed"]).output();
        sandbox.finished(output.unwrap())
    };
    rerun_with("cache").says("2 results");
    rerun_with("cache").says("1 result in");
    for file in sandbox.path("cache/crosslit/pending").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "{").unwrap();
    }
    for cache in ["cache", "t/a.test", "t/a.test"] {
        rerun_with(cache).exits(1).says("2 results");
    }
}
