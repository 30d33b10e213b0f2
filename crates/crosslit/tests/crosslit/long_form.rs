//! RUN lines, with a mock of DXC that writes one module whatever its source.

use crate::sandbox::{EMPTY_MODULE, Sandbox, assemble};

const COMPILE: &str = "# RUN: split-file %s %t\n# RUN: %dxc_target -Fo %t.o %t/source.hlsl\n";
const SECTIONS: &str = "#--- source.hlsl\n#--- pipeline.yaml\n\
                        Buffers: [{ Name: r, Format: Int32, Data: [x] }]\n";

pub(crate) fn with_dxc(module: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.validator();
    sandbox.file(".module", module).tool(
        "dxc",
        r#"echo >> "$SANDBOX/.compiles"
           while [ "$1" != -Fo ]; do shift; done
           if grep -q wrong "$3"; then echo "$3:1:1: error: wrong" >&2; exit 1; fi
           cp "$SANDBOX/.module" "$2""#,
    );
    sandbox.file("crosslit.toml", "backends = ['dxc-spirv']");
    sandbox
}

#[test]
fn a_failed_command_has_the_stage_of_its_tool() {
    let sandbox = with_dxc(&assemble(EMPTY_MODULE));
    let test = |last: &str| format!("{COMPILE}# RUN: {last}\n# CHECK: absent\n{SECTIONS}");
    sandbox
        .file("check.test", test("echo %if Vulkan %{ a %} | FileCheck %s"))
        .file("script.test", test("test -d %t.o"))
        .file("compile.test", format!("{COMPILE}#--- source.hlsl\nwrong"));
    let run = sandbox.run("");
    run.gives(&[
        "check.test dxc-spirv FAIL check",
        "script.test dxc-spirv FAIL script",
        "compile.test dxc-spirv FAIL compile",
    ]);
    run.says("script.test:3: test exited with status 1")
        .says("compile.test:4:1: error: wrong");
}

#[test]
fn an_invalid_module_does_not_stop_the_script() {
    let sandbox = with_dxc(&assemble(EMPTY_MODULE));
    sandbox.tool("spirv-val", "exit 1");
    sandbox.file("a.test", format!("{COMPILE}# RUN: not echo\n{SECTIONS}"));
    sandbox
        .run("")
        .gives(&["a.test dxc-spirv FAIL validate script"]);
}

#[test]
fn a_bad_pipeline_is_unresolved_unless_the_test_wants_the_error() {
    let sandbox = with_dxc(&assemble(EMPTY_MODULE));
    let test = |last: &str| format!("{COMPILE}# RUN: {last}\n# CHECK: gpu-exec: error\n{SECTIONS}");
    sandbox
        .file(
            "bad.test",
            test("%offloader %t/pipeline.yaml %t.o") + "# XFAIL: *",
        )
        .file("absent.test", test("%offloader %t/other.yaml %t.o"))
        .file(
            "wanted.test",
            test("not %offloader %t/pipeline.yaml %t.o 2>&1 | FileCheck %s"),
        );
    let run = sandbox.run("");
    run.gives(&[
        "bad.test dxc-spirv/reference UNRESOLVED",
        "absent.test dxc-spirv/reference UNRESOLVED",
        "wanted.test dxc-spirv/reference PASS",
    ]);
    run.says("bad.test:7:")
        .says("absent.test:3: the test has no section `other.yaml`");
}

#[test]
fn not_never_inverts_unsupported() {
    let sandbox = with_dxc(&assemble(EMPTY_MODULE));
    sandbox.file(
        "a.test",
        format!(
            "{COMPILE}# RUN: not %offloader %t/pipeline.yaml %t.o\n#--- source.hlsl\n\
             #--- pipeline.yaml\nShaders: [{{ Stage: RayGeneration, Entry: main }}]"
        ),
    );
    sandbox
        .run("")
        .gives(&["a.test dxc-spirv/reference UNSUPPORTED"]);
}

#[test]
fn a_truncated_module_fails_validation_with_no_validator() {
    let module = assemble(EMPTY_MODULE);
    for length in [3, 22, module.len() - 4] {
        let sandbox = with_dxc(&module[..length]);
        sandbox.file(
            "a.test",
            format!(
                "{COMPILE}# RUN: %offloader %t/pipeline.yaml %t.o\n#--- source.hlsl\n\
                 #--- pipeline.yaml\nBuffers: []"
            ),
        );
        let run = sandbox.run("");
        run.gives(&["a.test dxc-spirv/reference FAIL validate"]);
        run.says("a.test:2: dxc-spirv's output is unusable");
    }
}
