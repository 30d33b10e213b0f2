//! Sources, entry points and check lines.

use crate::sandbox::{DOUBLE, EMPTY_MODULE, SHELL_COMPILER, Sandbox};

#[test]
fn a_check_line_applies_to_its_source_and_its_target() {
    let sandbox = Sandbox::new();
    let wgsl = "// CHECK: OpIMul\n// CHECK-DXIL: absent\n// CHECK-SPIRV: OpReturn\n";
    sandbox.file("crosslit.toml", SHELL_COMPILER).file(
        "a.test",
        format!("{DOUBLE}{wgsl}#--- source.sh\necho one\n# CHECK-TEXT: two\n"),
    );
    let run = sandbox.run("");
    run.gives(&["a.test naga-spirv PASS", "a.test mock FAIL check"]);
    run.says("a.test:11:15: error: CHECK-TEXT: expected string not found");
}

#[test]
fn a_check_line_outside_the_sources_is_not_lost() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", format!("// CHECK: OpFDiv\n{DOUBLE}"));
    sandbox.run("").gives(&["a.test naga-spirv FAIL check"]);
}

#[test]
fn a_targets_source_overrides_the_shared_one() {
    let sandbox = Sandbox::new();
    sandbox.file("crosslit.toml", SHELL_COMPILER).file(
        "a.test",
        "#--- source.sh\nexit 1\n#--- source.text.sh\necho \"$2\"\n# CHECK: two words\n\
         # FLAGS(m*): one 'two words'",
    );
    sandbox.run("").gives(&["a.test mock PASS"]);
}

#[test]
fn a_compilers_message_has_the_line_of_the_test() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", DOUBLE.replace("2 * a", "2 * b"))
        .file(
            "b.test",
            ";\n;\n;--- source.spvasm\nOpCapability Shader\nOpWhat\n",
        );
    let run = sandbox.run("");
    run.gives(&[
        "a.test naga-spirv FAIL compile",
        "b.test spirv-asm FAIL compile",
    ]);
    run.says("a.test:5:63").says("b.test:5:1:");
    run.says("reproduce: crosslit run b.test --backend spirv-asm\n");
}

#[test]
fn a_text_module_takes_the_version_that_it_is_given() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "a.test",
        format!("; CHECK: Version: 1.4\n;--- source.spvasm\n{EMPTY_MODULE}"),
    );
    sandbox.run("").gives(&["a.test spirv-asm FAIL check"]);
    sandbox
        .run("--spirv-version 1.4")
        .gives(&["a.test spirv-asm PASS"]);
}

#[test]
fn a_missing_capability_fails_its_stage_and_the_checks_still_run() {
    let sandbox = Sandbox::new();
    let module = EMPTY_MODULE.replace("%void =", "%double = OpTypeFloat 64\n%void =");
    sandbox.file(
        "a.test",
        format!("; CHECK: absent\n;--- source.spvasm\n{module}"),
    );
    (sandbox
        .run("")
        .gives(&["a.test spirv-asm FAIL capabilities check"]))
    .says("Float64");
}

#[test]
fn a_file_from_windows_gives_the_same_result() {
    let sandbox = Sandbox::new();
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    sandbox
        .file("crosslit.toml", windows("features = ['x']\n"))
        .file(
            "expectations.toml",
            windows("[[expect]]\nverdict = 'pass'\n"),
        )
        .file(
            "a b.test",
            windows(&format!(
                "{DOUBLE}// REQUIRES: x\n// ENTRY: main compute\n// CHECK: OpIMul\n"
            )),
        );
    sandbox.run("").gives(&["a b.test naga-spirv PASS"]);
}

#[test]
fn check_lines_may_follow_the_pipeline() {
    let sandbox = Sandbox::new();
    let test = |check| {
        format!(
            "{DOUBLE}{}// CHECK: {check}\n",
            crate::sandbox::expecting("[6, 8]")
        )
    };
    sandbox
        .file("true.test", test("OpIMul"))
        .file("false.test", test("OpFMul"));
    sandbox.run("").gives(&[
        "true.test naga-spirv/reference PASS",
        "false.test naga-spirv/reference FAIL check",
    ]);
}

#[test]
fn tests_share_a_compile_only_if_all_that_the_compiler_gets_is_the_same() {
    let sandbox = Sandbox::new();
    sandbox.validator();
    let writes = r#"echo >> "$SANDBOX/.runs"; for last; do :; done; cp "$SANDBOX/.module" "$last""#;
    (sandbox.tool("glslang", writes)).file(".module", crate::sandbox::assemble(EMPTY_MODULE));
    let test = |head: &str, header: &str| {
        format!("{head}\n//--- source.comp\n#include \"a.h\"\n//--- a.h\n{header}\n")
    };
    (sandbox.file("a.test", test("", "one")))
        .file("b.test", test("// Another test.\n", "one"))
        .file("c.test", test("", "two"))
        .file("d.test", test("// FLAGS: -DX", "one"))
        .file("e.test", test("// ENTRY: other", "one"));
    let runs = |arguments| {
        sandbox.file(".runs", "").run(arguments).exits(0);
        sandbox.read(".runs").len()
    };
    assert_eq!(runs("-j 1 --keep .kept") - runs("-j 1"), 1);
}
