//! The commands that work on SPIR-V modules.

use serde_json::Value;

use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox, assemble, expecting};

fn json(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("out.json")).unwrap()
}

#[test]
fn text_and_binary_are_the_same_module() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.spvasm", EMPTY_MODULE)
        .crosslit("asm a.spvasm -o a.spv")
        .exits(0);
    sandbox
        .crosslit("dis a.spv")
        .exits(0)
        .says("OpExecutionMode %1 LocalSize 1 1 1");
    sandbox.crosslit("diff a.spvasm a.spv").exits(0);
    sandbox.file("b.spvasm", EMPTY_MODULE.replace("1 1 1", "1 2 1"));
    sandbox
        .crosslit("diff a.spv b.spvasm")
        .exits(1)
        .says("LocalSize 1 2 1");
}

/// A loop around a selection, with its blocks in an order other than that of the control flow.
const NESTED: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
%void = OpTypeVoid
%bool = OpTypeBool
%yes = OpConstantTrue %bool
%type = OpTypeFunction %void
%main = OpFunction %void None %type
%entry = OpLabel
OpBranch %loop
%loop = OpLabel
OpLoopMerge %end %next None
OpBranchConditional %yes %body %end
%end = OpLabel
OpReturn
%body = OpLabel
OpSelectionMerge %join None
OpBranchConditional %yes %then %join
%join = OpLabel
OpBranch %next
%next = OpLabel
OpBranch %loop
%then = OpLabel
OpBranch %join
%unreached = OpLabel
OpUnreachable
OpFunctionEnd
"#;

#[test]
#[ignore = "needs the toolchain"]
fn the_layouts_of_a_listing_are_those_of_spirv_dis() {
    let sandbox = Sandbox::new();
    sandbox.file("a.spv", assemble(NESTED));
    for flags in [
        "--nested-indent",
        "--reorder-blocks",
        "--nested-indent --reorder-blocks --no-indent",
        "--color --comment --offsets --nested-indent",
    ] {
        let mut real = std::process::Command::new("spirv-dis");
        real.args(flags.split(' ')).arg(sandbox.path("a.spv"));
        let real = real.output().unwrap();
        let ours = sandbox.crosslit(&format!("dis {flags} a.spv"));
        assert_eq!(ours.exits(0).text, String::from_utf8_lossy(&real.stdout));
    }
}

#[test]
fn a_diff_can_pair_variables_without_their_bindings() {
    let module = |first: u32, second: u32| {
        format!(
            "OpDecorate %a Binding {first}\nOpDecorate %b Binding {second}\n\
             %sampler = OpTypeSampler\n%pointer = OpTypePointer UniformConstant %sampler\n\
             %void = OpTypeVoid\n%type = OpTypeFunction %void\n\
             %a = OpVariable %pointer UniformConstant\n%b = OpVariable %pointer UniformConstant\n\
             %main = OpFunction %void None %type\n%entry = OpLabel\n\
             %used = OpLoad %sampler %a\nOpReturn\nOpFunctionEnd"
        )
    };
    let sandbox = Sandbox::new();
    sandbox
        .file("a.spvasm", module(0, 1))
        .file("b.spvasm", module(1, 0));
    let diff = |flags: &str| sandbox.crosslit(&format!("diff -U0 {flags} a.spvasm b.spvasm"));
    diff("--ignore-set-binding --no-indent --no-color")
        .exits(1)
        .says("\n-OpDecorate %1 Binding 0");
    diff("--ignore-set-binding --with-id-map --color")
        .says("Src ->  Dst")
        .says("\x1b[31m");
}

#[test]
fn a_bad_module_is_an_error_with_its_place() {
    let sandbox = Sandbox::new();
    let binary = assemble(EMPTY_MODULE);
    sandbox
        .file("cut.spv", &binary[..binary.len() - 4])
        .file("bad.spvasm", "\nOpNoSuch");
    sandbox
        .crosslit("caps cut.spv")
        .exits(2)
        .says("cut.spv: the module is truncated");
    for command in ["asm", "dis", "caps", "coverage", "diff cut.spv"] {
        sandbox
            .crosslit(&format!("{command} bad.spvasm"))
            .exits(2)
            .says("bad.spvasm:2:1: ");
    }
}

#[test]
fn a_missing_capability_fails_caps_and_the_stage_until_it_is_mended() {
    let sandbox = Sandbox::new();
    let lacking = EMPTY_MODULE.replace("%void =", "%double = OpTypeFloat 64\n%void =");
    sandbox.file("a.spvasm", &lacking);
    sandbox
        .crosslit("caps a.spvasm --json out.json --fix b.spvasm")
        .exits(1)
        .says("line 5: ");
    assert_eq!(json(&sandbox)["missing"][0], "Float64");
    sandbox
        .crosslit("caps b.spvasm")
        .exits(0)
        .says("shaderFloat64");
    sandbox.file("a.test", format!(";--- source.spvasm\n{lacking}"));
    sandbox.file(
        "b.test",
        format!(";--- source.spvasm\n{}", sandbox.read("b.spvasm")),
    );
    sandbox.run("").gives(&[
        "a.test spirv-asm FAIL capabilities",
        "b.test spirv-asm PASS",
    ]);
}

#[test]
fn only_what_a_passing_test_ran_is_executed() {
    let sandbox = Sandbox::new();
    let passes = DOUBLE.replace(
        "r[i] = 2 * a[i];",
        "r[i] = 2 * a[i]; if a[i] > 9 { r[i] ^= 1; }",
    );
    let fails = DOUBLE.replace("2 * a[i]", "~a[i]");
    sandbox.file("passes.test", passes + &expecting("[6, 8]"));
    sandbox.file("fails.test", fails + &expecting("[6, 8]"));
    sandbox.file(
        "module.spvasm",
        EMPTY_MODULE.replace("OpReturn", "OpUnreachable"),
    );
    sandbox.file("plain.test", "RUN: echo > %S/ran");
    sandbox.file("negative.spvasm", "; RUN: not spirv-as %s\nOpMisspelt");
    sandbox
        .crosslit("coverage . --env vulkan --json out.json --markdown out.md")
        .exits(0);
    let report = json(&sandbox);
    let row = |name: &str| {
        let row = report["features"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name);
        ["covered", "executed"].map(|key| row.unwrap()[key] == true)
    };
    assert_eq!(row("OpIMul"), [true, true]);
    for name in ["OpBitwiseXor", "OpNot", "OpUnreachable"] {
        assert_eq!(row(name), [true, false], "{name}");
    }
    assert_eq!(row("OpFMul"), [false, false]);
    assert!(
        sandbox
            .read("out.md")
            .contains("- [x] OpIMul: executed by `passes.test`")
    );
    assert!(!sandbox.path("ran").exists());
    sandbox
        .crosslit("coverage passes.test --fail-under 1")
        .exits(0);
    sandbox
        .crosslit("coverage fails.test --fail-under 1 --executed")
        .exits(1);
}
