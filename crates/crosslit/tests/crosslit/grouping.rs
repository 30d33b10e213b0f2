//! The terminal explains one of the failures that look alike, and lists the others.

use crate::sandbox::{DOUBLE, Finished, Sandbox, expecting};

fn explained(run: &Finished) -> usize {
    run.exits(1).text.matches("  reproduce: ").count()
}

fn misspelt(name: &str) -> String {
    format!("//--- source.wgsl\nconst a = {name};\n")
}

#[test]
fn failures_with_one_signature_are_explained_once() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", misspelt("one"))
        .file("b.test", misspelt("one"))
        .file("c.test", misspelt("two"))
        .file("d.test", misspelt("("));
    let run = sandbox.crosslit("run -j1");
    assert_eq!(explained(&run), 2);
    run.says(
        "Unexpected results
  FAIL: a.test [naga-spirv] at compile
    2 more like it (--verbose explains each):
    FAIL: b.test [naga-spirv] at compile
    FAIL: c.test [naga-spirv] at compile: error: no definition in scope for identifier: `two`
  FAIL: d.test [naga-spirv] at compile
",
    );
    assert_eq!(explained(&sandbox.crosslit("run --verbose")), 4);
}

#[test]
fn wrong_values_in_different_files_are_different_faults() {
    let sandbox = Sandbox::new();
    for name in ["a.test", "b.test"] {
        sandbox.file(name, DOUBLE.to_owned() + &expecting("[6, 9]"));
    }
    assert_eq!(explained(&sandbox.crosslit("run")), 2);
}

#[test]
fn one_typo_in_a_table_is_one_fault_on_every_backend() {
    let sandbox = Sandbox::new();
    let (values, pipeline) = (Vec::from_iter(10..40), expecting("[6, ${n}]"));
    sandbox
        .file("crosslit.toml", "[compiler.second]\npreset = 'naga-spirv'")
        .file(
            "a.table",
            format!("axes.n = {values:?}\n---\n{DOUBLE}{pipeline}"),
        );
    let run = sandbox.crosslit("run");
    assert_eq!(explained(&run), 1);
    run.says("    59 more like it").says("    and 9 more\n");
    sandbox.file(
        "a.table",
        sandbox.read("a.table").replace("Expect", "Expcet"),
    );
    assert_eq!(explained(&sandbox.crosslit("run")), 1);
}

#[test]
fn a_failure_that_the_baseline_has_does_not_stand_for_a_new_one() {
    let sandbox = Sandbox::new();
    (sandbox.file("a.test", misspelt("one"))).crosslit("run --json .old");
    sandbox.file("b.test", misspelt("one"));
    (sandbox.file("c.test", misspelt("one"))).crosslit("run --json .new");
    let report = sandbox.crosslit("report .new --baseline .old");
    assert_eq!(explained(&report), 1);
    report.says("  FAIL: b.test [naga-spirv] at compile\n    1 more like it");
}
