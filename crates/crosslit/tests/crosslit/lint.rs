//! `crosslit lint`. In each test here, `<- KIND` marks the lines that must be reported, and no other
//! line may be.

use crate::sandbox::{DOUBLE, Sandbox, expecting};

const READS_CHECK: &str = "// RUN: tool %s | FileCheck %s\n// CHECK: start\n";

#[track_caller]
fn lints(files: &[(&str, &str)]) {
    for (start, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let (sandbox, mut expected) = (Sandbox::new(), Vec::new());
        for (name, marked) in files {
            let mut text = start.to_owned();
            for (line, number) in marked.lines().zip(1..) {
                let (code, kind) = line.split_once(" <- ").unzip();
                expected.extend(kind.map(|kind| format!("{name}:{number} {kind}]")));
                text = text + code.unwrap_or(line) + line_end;
            }
            sandbox.file(name, text);
        }
        let run = sandbox.crosslit("lint");
        let place_and_kind = |line: &str| {
            let (place, kind) = (line.split_once(": ")?.0, line.rsplit_once('[')?.1);
            Some(format!("{place} {kind}"))
        };
        let mut found: Vec<_> = run.text.lines().filter_map(place_and_kind).collect();
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{}", run.text);
        run.exits(i32::from(!expected.is_empty()));
    }
}

#[test]
fn misspelt_checks_are_found_and_remarks_are_not() {
    let checks = "\
// CEHCK: a <- misspelt-directive
// CHECK-Next: a <- misspelt-directive
// CHECK-NO: a <- misspelt-directive
// CHECKNEXT: a <- misspelt-directive
// CHECK-COUNT3: a <- misspelt-directive
// check: %a <- misspelt-directive
// CHECK : a <- misspelt-directive
// CHECK; %a <- misspelt-directive
// CHECK %a = add <- misspelt-directive
// CHECK-NOTstore <- misspelt-directive
// CHECK-DAG store <- misspelt-directive
int x; // CHEK: x <- misspelt-directive
// CHECK_NEXT: a <- malformed-check
// CHECK: {{(}} <- malformed-check
// CHECK-LABEL: [[X:.*]] <- malformed-check
// CHECK that the loop is gone.
// CHECK-NOT is too weak here.
// Check: the loop is gone.
// TODO: %a should be folded
// COM: CHECK-OFF: a
CHECK(x == 1);
check:
";
    lints(&[("a.c", &format!("{READS_CHECK}{checks}"))]);
}

#[test]
fn a_prefix_needs_a_run_line_that_enables_it() {
    let test = "\
; DEFINE: %{check} = FileCheck %s --check-prefixes=DEFINED
; RUN: tool | %{check}
; RUN: tool | FileCheck %s -check-prefix \\
; RUN:   %if fast %{ FAST %} %else %{ SLOW %}
; DEFINED: a
; FAST: a
; SLOW: a
; BORROWED-NEXT-DOOR: {{a}}
; CHECK: a <- unused-prefix
; CHECK-NEXT: a
; OLD: a <- unused-prefix
; OLD-NOT: a
; NOTE: a";
    lints(&[
        ("a.ll", test),
        (
            "b.ll",
            "; RUN: tool | FileCheck %S/a.ll --check-prefix=BORROWED-NEXT-DOOR",
        ),
        ("c.ll", "; RUN: %check_tidy %s\n; CHECK-FIXES: a"),
        ("d.ll", "; RUN: %verify %s\n; CHECK: a"),
        (
            "lit.cfg.py",
            "config.substitutions.append(('%verify', 'tool | FileCheck'))",
        ),
    ]);
}

#[test]
fn commands_that_do_not_run_as_written() {
    let test = "\
; RUN: llc %s -o %t
; llc -O2 %s <- disabled-run
; RUNx: validate %t \\ <- disabled-run
; RUNx:   --strict
; R/U/N: validate %t <- disabled-run
; RUN : validate %t <- disabled-run
; TODO: validate %t.o <- disabled-run
; XRUN: validate %t <- still-runs
; RUN: llc %s | FileCheck %s \\ <- dangling-run
; RUN: llc -O3 %s
; RUN: not \\
; RUN:   llc %s \\
; The next line goes on.
; RUN:   --bad
; REQUIRE: x86 <- misspelt-directive
; XFAIL * <- misspelt-directive

; Run this with care. It was made by
; clang %s -S
; CHECK: a";
    lints(&[
        ("a.ll", test),
        ("b.ll", "; RUN: llc %s \\ <- dangling-run"),
        ("c.ll", "; RNU: llc %s <- disabled-run"),
    ]);
}

#[test]
fn features_are_known_by_each_kind_of_configuration() {
    let requiring = |features: &str| format!("// REQUIRES: {features}\n{READS_CHECK}");
    lints(&[
        ("crosslit.toml", "features = ['nightly']"),
        (
            "a.c",
            &requiring("nightly, Int64, dxc-spirv || NV, shaderInt8, VK_KHR_spirv_1_4"),
        ),
        ("b.c", &requiring("Int46 <- unknown-feature")),
        ("c.c", &requiring("!weekly <- unknown-feature")),
    ]);
    lints(&[
        ("plain/lit.cfg.py", "config.available_features.add('zlib')"),
        ("plain/a.c", &requiring("zlib")),
        ("plain/b.c", &requiring("zstd <- unknown-feature")),
        (
            "probing/lit.cfg.py",
            "config.available_features |= {'asserts', *probe()} | more",
        ),
        ("probing/a.c", &requiring("zstd")),
        ("probing/b.c", &requiring("assert <- unknown-feature")),
    ]);
}

#[test]
fn tests_that_check_nothing_or_one_target() {
    let source = "//--- source.hlsl";
    let marked = DOUBLE.replacen('\n', " <- checks-nothing\n", 1);
    let no_values = expecting("[6, 8]").replace("Expect", "Data");
    lints(&[
        ("crosslit.toml", "goldens = ['golden.test']"),
        ("golden.test", source),
        (
            "expects.test",
            &format!("{DOUBLE}// CHECK-SPIRV: a\n{}", expecting("[6, 8]")),
        ),
        ("executes.test", &format!("{marked}{no_values}")),
        (
            "prints.test",
            &format!("{DOUBLE}// CHECK-OUTPUT: a\n{no_values}"),
        ),
        ("compiles.test", &format!("{source} <- checks-nothing")),
        (
            "allowed.test",
            &format!("// NOLINT: checks-nothing\n{source}"),
        ),
        ("idle.test", "RUN: split-file %s %t <- checks-nothing"),
        (
            "lax.test",
            "RUN: tool | FileCheck %s || true <- checks-nothing\nCHECK: a",
        ),
        (
            "both.test",
            &format!("{source}\n// CHECK-SPIRV: a\n// CHECK-DXIL: b"),
        ),
        (
            "one.test",
            &format!("{source} <- one-target\n// CHECK-SPIRV: a"),
        ),
        (
            "said.test",
            &format!("// REQUIRES: Vulkan\n{source}\n// CHECK-SPIRV: a"),
        ),
        (
            "glsl.test",
            "//--- source.comp\n// CHECK-SPIRV: a\n// CHECK-DXIL: b <- unused-prefix",
        ),
        (
            "slip.test",
            &format!("{source}\n// CHECK: a\n// CHECK-SPRIV: b <- misspelt-directive"),
        ),
        (
            "broken.test",
            &format!("{source}\n// ENTRY: a b <- malformed-test"),
        ),
    ]);
}

#[test]
fn parts_that_no_compiler_uses() {
    let test = "\
// FLAGS(dxc-*): -O0
// FLAGS(naga-*): -x <- unused-part
// CHECK: a
//--- source.hlsl
//--- source.spriv.hlsl <- unused-part
//--- source.wsgl <- unused-part";
    lints(&[("a.test", test)]);
}

#[test]
fn the_short_forms_own_directives_are_spelt_right() {
    let test = "\
// FLAG(dxc-*): -O0 <- misspelt-directive
// FLAGS(dxc-*) -O0 <- misspelt-directive
// FLAGS(dxc-*): -O0
// ENTRY main vertex <- misspelt-directive
// TIMEOUT : 5 <- misspelt-directive
// XFAIL(dxc-*): * <- misspelt-directive
// CHECK: a
//--- source.hlsl";
    lints(&[("a.test", test)]);
}

#[test]
fn a_table_is_linted_by_its_first_test() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "t.table",
        format!("axes.a = [1, 2]\n---\n{READS_CHECK}// CHEKC: ${{a}}\n// CHECK-OTHER: b"),
    );
    let run = sandbox.crosslit("lint");
    run.exits(1)
        .says("t/1.test:3: `CHEKC`")
        .says("1 finding in 2 tests");
}

#[test]
fn each_glob_of_a_rule_must_match_a_test() {
    let rule = |mark, tests| format!("[[expect]]{mark}\ntests = {tests}\nverdict = 'pass'\n");
    let stale = " <- unmatched-rule";
    let rules = rule("", "'new/*'") + &rule(stale, "['new/a.c', 'new/gone.c']");
    lints(&[
        ("new/a.c", READS_CHECK),
        ("expectations.toml", &rules),
        ("empty/expectations.toml", &rule(stale, "'**'")),
    ]);
}

#[test]
fn the_command_line() {
    let sandbox = Sandbox::new();
    sandbox.crosslit("lint").exits(2).says("no tests found");
    sandbox
        .file("s/a.c", format!("{READS_CHECK}// CHEKC: a"))
        .file(
            "expectations.toml",
            "[[expect]]\ntests = 'other/*'\nverdict = 'pass'",
        );
    let run = sandbox.crosslit("lint s --json .results.json");
    run.exits(1).says("1 finding in 1 test");
    run.says("s/a.c:3: `CHEKC` is not `CHECK`, so this line checks nothing [misspelt-directive]");
    assert_eq!(run.json["findings"][0]["kind"], "misspelt-directive");
    sandbox
        .crosslit("lint s --allow misspelt-directive")
        .exits(0);
}
