//! Tables, in discovery and in `expand`.

use crate::sandbox::{CROSSLIT, Sandbox};

/// The first example of the manual's page.
fn example() -> &'static str {
    let page = include_str!("../../../../docs/tables.md");
    page.split("```\n").nth(1).unwrap()
}

#[test]
fn a_table_acts_as_the_folder_that_it_expands_into() {
    let sandbox = Sandbox::new();
    sandbox.file("one/small.table", example());
    sandbox
        .crosslit("expand one/small.table two/small")
        .exits(0)
        .says("Wrote 3 tests");
    let list = |path: &str| {
        let listed = sandbox.crosslit(&format!("list {path}"));
        let mut lines: Vec<_> = listed.exits(0).text.lines().map(String::from).collect();
        lines.sort();
        lines
    };
    assert_eq!(list("one").len(), 3);
    assert_eq!(list("one"), list("two"));
    assert_eq!(list("one"), list("one/small.table"));
    assert_eq!(list("one/small/min"), list("one --filter min/"));
    assert_eq!(
        list("one/small/abs/i32.test"),
        ["small/abs/i32.test naga-spirv/reference"]
    );
    let missing = sandbox.crosslit("list one/small/abs/u32.test");
    missing.exits(2).says("its table has no such test");
}

#[test]
fn expand_keeps_a_file_that_was_edited() {
    let sandbox = Sandbox::new();
    sandbox
        .file("small.table", example())
        .file("out/abs/i32.test", "mine");
    let refused = sandbox.crosslit("expand small.table out");
    refused.exits(2).says("--force");
    assert_eq!(sandbox.read("out/abs/i32.test"), "mine");
    assert!(!sandbox.path("out/min").exists());
    sandbox.crosslit("expand small.table out --force").exits(0);
    assert!(sandbox.read("out/abs/i32.test").contains("abs(a[1])"));
}

#[test]
fn a_table_of_scripts_sees_its_own_text_and_its_folder() {
    let sandbox = Sandbox::new();
    sandbox.file("in here/Inputs/word", "yes\n").file(
        "in here/words.table",
        "axes.word = ['yes', 'no']\n---\n# RUN: FileCheck %s < %S/Inputs/word\n# CHECK: ${word}\n",
    );
    sandbox.file(
        "in here/expectations.toml",
        "[[expect]]\ntests = 'words/no.test'\nverdict = 'xfail'\nreason = 'it is yes'\n",
    );
    let run = sandbox.run("");
    let verdict = |name: &str| {
        let result = run.results().iter().find(|it| it["test"] == name);
        result.unwrap()["verdict"].clone()
    };
    run.exits(0);
    assert_eq!(verdict("in here/words/yes.test"), "PASS");
    assert_eq!(verdict("in here/words/no.test"), "XFAIL");
}

#[test]
fn only_the_selected_tests_are_made() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "a.table",
        "axes.n = [1, 2]\n---\n# RUN: echo ${error('not this one') if n == 2 else n}\n",
    );
    sandbox.run("--filter 1").exits(0);
    sandbox.run("").exits(2).says("a.table:3: not this one");
}

#[test]
fn a_file_may_not_have_the_name_of_a_tables_test() {
    let sandbox = Sandbox::new();
    sandbox
        .file("small.table", example())
        .file("small/min/i32.test", "# RUN: echo\n");
    let listed = sandbox.crosslit("list");
    listed.exits(2).says("small.table:1: two tests are named");
}

#[test]
fn a_result_that_does_not_depend_on_its_input_fails() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "sum.table",
        "[axes.body]
kept = { value = 'a[0] + a[1] + a[2] + a[3]' }
folded = { value = '10 + (a[0] & 0)' }
---
//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(1) fn main() { r[0] = ${value}; }
//--- pipeline.wgsl.yaml
Buffers:
  - { Name: a, Format: UInt32, Affects: r, Data: [1, 2, 3, 4] }
  - { Name: r, Format: UInt32, Expect: [10] }
",
    );
    sandbox
        .run("")
        .gives(&[
            "sum/folded.test naga-spirv/reference FAIL compare",
            "sum/kept.test naga-spirv/reference PASS",
        ])
        .says("folded.test:7: buffer r does not depend on buffer a");
}

#[test]
fn a_sample_of_the_builtins_suite_runs_as_recorded() {
    let sandbox = Sandbox::new();
    let suite = concat!(env!("CARGO_MANIFEST_DIR"), "/../../suite/builtins");
    let mut command = sandbox.command(CROSSLIT);
    command.args(["run", suite, "--json", ".results.json"]);
    command.args([
        "--filter",
        r"(^|/)(clamp|dot|subgroupAdd|textureGather)\b.*32",
    ]);
    let run = sandbox.finished(command.output().unwrap());
    let passed = run.results().iter().filter(|it| it["verdict"] == "PASS");
    assert!(passed.count() >= 50, "{}", run.text);
    run.exits(0);
}

#[test]
fn a_template_is_never_run_as_it_stands() {
    let sandbox = Sandbox::new();
    let base = "axes.a = [1]\r\n---\r\n// RUN: echo ${a}\r\n";
    sandbox
        .file("t.base", base)
        .file("t.table", "extends = 't.base'");
    sandbox.file("yaml.txt", "# RUN: echo\n---\nname: a");
    sandbox.crosslit("run").exits(0).says("2 results");
    (sandbox.crosslit("run t.base").exits(1)).says("must end in `.table`");
}
