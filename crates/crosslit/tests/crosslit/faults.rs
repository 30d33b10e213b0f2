//! Bad tests and bad tools cost one result each.

use std::process::{Command, Stdio};

use crate::sandbox::{
    CROSSLIT, DOUBLE, EMPTY_MODULE, SHELL_COMPILER, Sandbox, assemble, expecting, interrupt,
    wait_until,
};

/// Starts a grandchild, and waits for it.
const HANGS: &str =
    "#--- source.sh\nsleep 600 & echo $! > .child.new; cp .child.new .child; wait\n";

fn wait_for_the_childs_end(sandbox: &Sandbox) {
    let pid = sandbox.read(".child");
    wait_until("the compiler's child is dead", || {
        let alive = Command::new("sh")
            .arg("-c")
            .arg(format!("kill -0 {pid}"))
            .output();
        let state = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
        !alive.unwrap().status.success() || state.is_ok_and(|state| state.contains(") Z"))
    });
}

#[test]
fn a_malformed_test_is_unresolved_and_says_where() {
    let pipeline = |yaml: &str| format!("{DOUBLE}//--- pipeline.yaml\n{yaml}");
    for (text, place, words) in [
        (pipeline("Buffers: [\n  { Name: a"), "a.test:8", ""),
        (
            pipeline("Buffers:\n- { Name: a, Format: Int16, Data: [70000] }"),
            "a.test:8",
            "70000",
        ),
        (pipeline("Bufers: []"), "a.test:7", "Bufers"),
        (expecting("[1]"), "a.test:1", "no source section"),
        (
            format!("{DOUBLE}//--- pipline.yaml\n"),
            "a.test:6",
            "nothing uses the section",
        ),
        (
            "\n//--- source.wsgl\n".into(),
            "a.test:2",
            "no known compiler takes `source.wsgl`",
        ),
        (
            format!("{DOUBLE}// ENTRY: main shade"),
            "a.test:6",
            "unknown shader stage",
        ),
        (
            format!("{DOUBLE}// ALLOW: race"),
            "a.test:6",
            "unknown finding",
        ),
        (
            format!("{DOUBLE}// TIMEOUT: soon"),
            "a.test:6",
            "TIMEOUT needs a number",
        ),
        (format!("{DOUBLE}// REQUIRES: a &&"), "a.test:6", ""),
        (
            format!("{DOUBLE}// CHECK-NEXT: first"),
            "a.test:6",
            "without previous",
        ),
        (
            format!("// RUN: echo\n{}", pipeline("")),
            "a.test:7",
            "the short form has no RUN lines",
        ),
        ("\n# RUN: echo a |\n".into(), "a.test:2", ""),
    ] {
        let sandbox = Sandbox::new();
        sandbox.file("a.test", text);
        sandbox.file(
            "expectations.toml",
            "[[expect]]\ntests = 'a.*'\nverdict = 'xfail'\nreason = '?'",
        );
        let run = sandbox.file("b.test", DOUBLE).run("-j1");
        run.exits(1).says(place).says(words);
        let verdicts: Vec<_> = run.results().iter().map(|it| &it["verdict"]).collect();
        assert_eq!(verdicts, ["UNRESOLVED", "PASS"], "{}", run.text);
    }
}

#[test]
fn a_compiler_that_crashes_hangs_or_writes_nothing_costs_one_test() {
    let sandbox = Sandbox::new();
    sandbox
        .file("crosslit.toml", SHELL_COMPILER)
        .file(
            "crashes.test",
            "#--- source.sh\necho last words >&2; kill -SEGV $$",
        )
        .file("hangs.test", format!("# TIMEOUT: 2\n{HANGS}"))
        .file("silent.test", "#--- source.sh\n")
        .file("works.test", "#--- source.sh\necho fine");
    let run = sandbox.run("");
    run.exits(1).gives(&[
        "crashes.test mock FAIL compile",
        "hangs.test mock TIMEOUT compile",
        "silent.test mock FAIL compile",
        "works.test mock PASS",
    ]);
    run.says("crashes.test:1: mock was killed by signal 11")
        .says("last words");
    run.says("hangs.test:2: mock timed out after 2 s")
        .says("wrote no output");
    wait_for_the_childs_end(&sandbox);
}

#[test]
fn ctrl_c_ends_the_tools_and_keeps_the_results_so_far() {
    let sandbox = Sandbox::new();
    sandbox
        .file("crosslit.toml", SHELL_COMPILER)
        .file("a.test", DOUBLE)
        .file("b.test", format!("{DOUBLE}{HANGS}"))
        .file("c.test", DOUBLE);
    let mut command = sandbox.command(CROSSLIT);
    command.args(["run", "-j1", "--json", ".results.json"]);
    let child = command.stdout(Stdio::piped()).spawn().unwrap();
    let has_started = || std::fs::metadata(sandbox.path(".child")).is_ok_and(|it| it.len() > 0);
    wait_until("the compiler has started", has_started);
    interrupt(&child);
    let run = sandbox.finished(child.wait_with_output().unwrap());
    run.exits(130).says("2 PASS; interrupted; 2 not run");
    run.gives(&["a.test naga-spirv PASS", "b.test naga-spirv PASS"]);
    wait_for_the_childs_end(&sandbox);
}

#[test]
fn a_tools_escapes_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.file("crosslit.toml", SHELL_COMPILER);
    sandbox.file(
        "$(a) \x1b[2J.test",
        "#--- source.sh\nprintf '\\033[31m'; exit 1",
    );
    let run = sandbox.run("");
    run.says("\\u{1b}[31m")
        .says("crosslit run '$(a) \\u{1b}[2J.test'");
}

#[test]
fn fail_fast_starts_no_more_tests() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", "RUN: not echo")
        .file("b.test", "RUN: echo");
    let run = sandbox.run("-j1 --fail-fast");
    run.exits(1)
        .gives(&["a.test host FAIL script"])
        .says("1 not run");
}

#[test]
fn a_missing_section_is_the_tests_fault_and_not_the_compilers() {
    let sandbox = Sandbox::new();
    sandbox.tool("dxc", "exit 1").file(
        "a.test",
        "# XFAIL: *\n# RUN: split-file %s %t\n# RUN: %dxc_target %t/source.hlsl\n#--- sourc.hlsl\n",
    );
    let run = sandbox.run("--backend dxc-dxil");
    run.says("a.test:3: the test has no section `source.hlsl`; it has sourc.hlsl");
    run.gives(&["a.test dxc-dxil UNRESOLVED"]);
}

#[test]
fn a_failure_that_no_fork_server_had_a_part_in_stands() {
    let sandbox = Sandbox::new();
    sandbox
        .validator()
        .file(".module", assemble(EMPTY_MODULE))
        .file("a.test", "//--- source.comp\n#version 450\n")
        .tool(
            "glslang",
            "cd \"$SANDBOX\"; test -e .ran || { : >.ran; exit 1; }\n\
             for last; do :; done; cp .module \"$last\"",
        );
    sandbox
        .run("")
        .gives(&["a.test glslang-spirv FAIL compile"]);
}
