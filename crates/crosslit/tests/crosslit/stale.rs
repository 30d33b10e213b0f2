//! No rerun or report shows an earlier run's green, or a green that nothing has earned.

use crate::sandbox::{DOUBLE, EMPTY_MODULE, SHELL_COMPILER, Sandbox, expecting};

const REPORTS: &str = "--json r.json --junit r.xml --html r.html --markdown r.md";
const FILES: [&str; 4] = ["r.json", "r.xml", "r.html", "r.md"];
const PASSES: &str = "#--- source.sh\necho fine\n";
const FAILS: &str = "#--- source.sh\nexit 1\n";

fn suite() -> Sandbox {
    let sandbox = Sandbox::new();
    let twin = SHELL_COMPILER.replace("mock", "twin");
    sandbox.file("crosslit.toml", format!("{SHELL_COMPILER}{twin}"));
    sandbox
}

#[test]
fn a_failure_leaves_the_results_only_by_running_again() {
    let sandbox = suite();
    let rerun = |part: &str| sandbox.crosslit(&format!("run {part} --json r.json --rerun-failed"));
    sandbox.file("a.test", FAILS).file("b.test", FAILS);
    sandbox.crosslit("run --json r.json").exits(1);
    sandbox.file("a.test", PASSES);
    rerun("a.test --backend mock")
        .exits(0)
        .says("3 failures of other tests");
    rerun("a.test --backend mock")
        .exits(2)
        .says("none of the 3 failures");
    rerun("a.test --backend absent").exits(2);
    rerun("a.test").exits(0).says("1 PASS");
    sandbox.crosslit("report r.json").exits(1);
    rerun(".").exits(1).says("2 FAIL");
    sandbox.file("b.test", PASSES);
    rerun(".").exits(0).says("2 PASS");
    let last = sandbox.read("r.json");
    rerun(".").exits(0).says("Nothing failed");
    assert_eq!(sandbox.read("r.json"), last);
}

#[test]
fn a_failed_test_runs_again_on_the_backends_that_it_has_now() {
    let wrong = DOUBLE.to_owned() + &expecting("[6, 9]");
    for first in [
        &format!("// ALLOW: dat-race\n{wrong}"),
        "//--- source.wgsl\nfn (",
        FAILS,
    ] {
        let sandbox = suite();
        sandbox
            .file("a.test", first)
            .crosslit("run --json r.json")
            .exits(1);
        let rerun = sandbox.file("a.test", &wrong).run("--rerun-failed r.json");
        rerun.gives(&["a.test naga-spirv/reference FAIL compare"]);
    }
}

#[test]
fn what_a_run_did_not_reach_is_not_forgotten_by_a_partial_rerun() {
    let sandbox = suite();
    sandbox.file("a.test", FAILS).file("b.test", FAILS);
    sandbox
        .crosslit("run -j1 --fail-fast --json r.json")
        .exits(1);
    sandbox.file("a.test", PASSES);
    sandbox
        .crosslit("run a.test --json r.json --rerun-failed")
        .exits(0);
    sandbox
        .crosslit("run --json r.json --rerun-failed")
        .exits(1)
        .says("b.test");
}

#[test]
fn an_error_in_the_set_up_replaces_the_last_reports() {
    let sandbox = suite();
    sandbox.file("t/green.test", PASSES).file("bad.toml", "key");
    for command in [
        "run t --backend absent",
        "run t --config bad.toml",
        "run absent",
        "report absent.json",
    ] {
        sandbox.crosslit(&format!("run t {REPORTS}")).exits(0);
        sandbox.crosslit(&format!("{command} {REPORTS}")).exits(2);
        for file in FILES {
            let text = sandbox.read(file);
            assert!(!text.contains("green.test"), "{command}: {file}");
            assert!(
                text.contains("absent") || text.contains("bad.toml"),
                "{command}: {file}"
            );
        }
    }
}

#[test]
fn a_report_replaces_no_test_and_no_input() {
    let sandbox = suite();
    sandbox
        .file("a.test", PASSES)
        .file("b.test", PASSES)
        .file("plain", "RUN: true");
    for file in ["a.test", "b.test", "plain", "crosslit.toml"] {
        let old = sandbox.read(file);
        sandbox
            .crosslit(&format!("run --html {file} b.test"))
            .exits(2)
            .says(file);
        for command in ["lint", "coverage"] {
            sandbox
                .crosslit(&format!("{command} --json {file} b.test"))
                .exits(2)
                .says(file);
        }
        assert_eq!(sandbox.read(file), old);
    }
    // Whatever its name, a report of ours may be replaced.
    for _ in 0..2 {
        sandbox.crosslit("run b.test --junit out.txt").exits(0);
    }
}

#[test]
fn old_failures_are_allowed_only_if_no_pass_has_vanished() {
    let sandbox = suite();
    sandbox
        .file("a.test", PASSES)
        .file("b.test", FAILS)
        .file("c.test", PASSES);
    sandbox.crosslit("run --json old.json").exits(1);
    let status = |run: &str| {
        sandbox.crosslit(&format!("run {run} --json new.json"));
        (sandbox.crosslit("report new.json --baseline old.json --allow-old-failures")).status
    };
    assert_eq!(
        [status("."), status("b.test c.test"), status("a.test")],
        [0, 1, 1]
    );
    sandbox.file("a.test", format!("# UNSUPPORTED: twin\n{PASSES}"));
    assert_eq!(status("."), 1);
    // A crash is not the failure that there was before.
    sandbox
        .file("a.test", PASSES)
        .file("b.test", "#--- source.sh\nkill -SEGV $$\n");
    assert_eq!(status("."), 1);
}

#[test]
fn every_report_counts_what_had_no_backend_or_no_validator() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", DOUBLE)
        .file("b.test", "//--- source.hlsl\n");
    let run = sandbox.crosslit(&format!("run -q {REPORTS} --github-annotations"));
    run.exits(0)
        .says("note: 1 test had no backend")
        .says("::notice");
    for file in FILES {
        let text = sandbox.read(file);
        assert!(
            text.contains("b.test") && text.contains("is not on PATH"),
            "{file}"
        );
    }
    sandbox
        .crosslit("report r.json")
        .says("1 test had no backend");
}

#[test]
fn spirv_from_an_installed_compiler_does_not_pass_unvalidated() {
    let sandbox = Sandbox::new();
    sandbox
        .file(".module", crate::sandbox::assemble(EMPTY_MODULE))
        .tool(
            "glslang",
            "for last; do :; done; cp \"$SANDBOX/.module\" \"$last\"",
        )
        .file("a.test", "//--- source.comp\n")
        .file("b.test", "//--- source.comp\n// CHECK: absent\n");
    let [pass, fail] = [
        "a.test glslang-spirv PASS",
        "b.test glslang-spirv FAIL check",
    ];
    sandbox
        .run("")
        .gives(&["a.test glslang-spirv UNSUPPORTED", fail]);
    sandbox.run("a.test").exits(2).says("nothing ran");
    sandbox
        .run("--backend glslang-spirv")
        .exits(2)
        .says("`spirv-val` is not on PATH")
        .gives(&[]);
    sandbox
        .run("--backend glslang-spirv --no-validate")
        .gives(&[pass, fail]);
    sandbox.file("crosslit.toml", "validate = false");
    sandbox
        .run("--backend glslang-spirv")
        .gives(&[pass, fail])
        .says("validation was skipped");
}

#[test]
fn a_list_or_a_glob_of_the_configuration_that_selects_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a/one.test", DOUBLE)
        .file("b/two.test", DOUBLE)
        .file("c.test", "//--- source.hlsl\n");
    for (config, words) in [
        ("backends = []", "is empty"),
        (
            "backends = ['naga-spirv', 'dcx-*/reference']",
            "matches no compiler",
        ),
        (
            "backends = ['naga-spirv', 'dxc-*']",
            "no compiler that is installed",
        ),
        (
            "backends = ['naga-spirv', 'lava*']",
            "no compiler or device",
        ),
        (
            "goldens = ['a/**', 'bb/**']",
            "`bb/**` in `goldens` matches no test",
        ),
    ] {
        sandbox.file("crosslit.toml", config);
        sandbox.run("").exits(2).says("crosslit.toml:1").says(words);
    }
    // The other glob matches a test that is not being run.
    sandbox
        .file("crosslit.toml", "goldens = ['b/*.test']")
        .run("a")
        .exits(0);
}

#[test]
fn a_section_of_values_that_no_command_is_given_is_no_pass() {
    let sandbox = Sandbox::new();
    let test = |line: &str| {
        format!(
            "# RUN: split-file %s %t\n# RUN: {line}\n#--- pipeline.yaml\nBuffers: [{{ Name: r, Format: Int32, Expect: [1] }}]"
        )
    };
    sandbox
        .file("never.test", test("true"))
        .file(
            "elsewhere.test",
            test("%if Darwin && Windows %{ cat %t/pipeline.yaml %}"),
        )
        .file("read.test", test("cat %t/pipeline.yaml"));
    sandbox.run("").gives(&[
        "never.test host UNRESOLVED",
        "elsewhere.test host UNSUPPORTED",
        "read.test host PASS",
    ]);
}
