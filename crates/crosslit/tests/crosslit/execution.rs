//! The stages `execute` and `compare` on the reference device, and who is blamed.

use crate::long_form::with_dxc;
use crate::sandbox::{DOUBLE, EMPTY_MODULE, Sandbox, assemble, expecting};

/// Both invocations store to `r[0]`, and one of them to `r[1]`.
fn racy(value: &str) -> String {
    DOUBLE.replace(
        "r[i] = 2 * a[i];",
        &format!("r[0] = {value}; if i == 1 {{ r[1] = a[0]; }}"),
    )
}

/// naga again, under another name, and a compiler that ignores its source.
fn with_three_compilers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .validator()
        .file(".module", assemble(EMPTY_MODULE))
        .file(
            "crosslit.toml",
            "[compiler.twin]\npreset = 'naga-spirv'\n\
         [compiler.lazy]\nlanguage = 'wgsl'\ntarget = 'spirv'\ncommand = 'cp .module {output}'",
        );
    sandbox
}

#[test]
fn the_smoke_suite_passes_with_no_tool() {
    let sandbox = Sandbox::new();
    let smoke = concat!(env!("CARGO_MANIFEST_DIR"), "/../../suite/smoke");
    std::os::unix::fs::symlink(smoke, sandbox.path("smoke")).unwrap();
    sandbox.run("smoke").exits(0).says("10 PASS, 1 XFAIL");
}

#[test]
fn a_wrong_value_is_shown_with_its_index() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "a.test",
        format!("{DOUBLE}// CHECK: absent\n{}", expecting("[6, 9]")),
    );
    let run = sandbox.run("");
    run.exits(1)
        .gives(&["a.test naga-spirv/reference FAIL check compare"]);
    run.says("a.test:10: buffer r")
        .says("r[1]: expected 9, actual 8");
}

#[test]
fn a_result_that_is_never_written_is_undefined() {
    let sandbox = Sandbox::new();
    sandbox
        .file("a.test", DOUBLE.to_owned() + &expecting("[6, 8, 0]"))
        .file("b.test", DOUBLE.to_owned() + &expecting("[6, 8, _]"));
    sandbox.run("").gives(&[
        "a.test naga-spirv/reference FAIL execute undefined-value",
        "b.test naga-spirv/reference PASS",
    ]);
}

#[test]
fn allow_and_strict_races_reach_the_device() {
    let sandbox = Sandbox::new();
    let races = racy("i") + &expecting("[_, 3]");
    sandbox
        .file("races.test", &races)
        .file("allowed.test", format!("// ALLOW: data-race\n{races}"))
        .file("by-rule.test", &races)
        .file(
            "expectations.toml",
            "[[expect]]\ntests = 'by-rule.test'\nallow = ['data-race']",
        )
        .file("same.test", racy("7") + &expecting("[7, 3]"));
    sandbox.run("").gives(&[
        "races.test naga-spirv/reference FAIL execute data-race",
        "allowed.test naga-spirv/reference PASS",
        "by-rule.test naga-spirv/reference PASS",
        "same.test naga-spirv/reference PASS",
    ]);
    (sandbox.run("same.test --strict-races"))
        .gives(&["same.test naga-spirv/reference FAIL execute data-race"]);
}

#[test]
fn expect_reference_takes_the_first_compiler_selected_in_a_tie() {
    let sandbox = with_three_compilers();
    sandbox.file(
        "a.test",
        DOUBLE.to_owned() + &expecting("reference, FillSize: 8"),
    );
    let run = sandbox.run("--backend twin --backend naga-spirv --backend lazy");
    run.exits(1).gives(&[
        "a.test twin/reference PASS",
        "a.test naga-spirv/reference PASS",
        "a.test lazy/reference FAIL compare",
    ]);
    run.says("--backend twin/reference --backend naga-spirv/reference --backend lazy/reference");
    assert_eq!(run.blames("lazy/reference"), "unknown");
    sandbox.run("--backend twin --backend naga-spirv").exits(0);
}

#[test]
fn the_other_backends_say_whose_fault_it_is() {
    let sandbox = with_three_compilers();
    let blamed = |test: String, backends: &str, backend| {
        sandbox
            .file("a.test", test)
            .run(backends)
            .blames(backend)
            .to_owned()
    };
    let double = |values: &str| DOUBLE.to_owned() + &expecting(&format!("{values}, FillSize: 8"));
    let (twins, twin) = ("--backend naga-spirv --backend twin", "twin/reference");
    assert_eq!(blamed(double("[6, 8]"), "", "lazy/reference"), "compiler");
    // Two names for one compiler are one opinion.
    assert_eq!(blamed(double("[6, 9]"), twins, twin), "unknown");
    assert_eq!(blamed(double("[6, 9]"), "", twin), "unknown");
    assert_eq!(blamed(double("[6, 9]"), "--backend twin", twin), "unknown");
    assert_eq!(
        blamed(racy("i") + &expecting("[_, 3]"), twins, twin),
        "undefined-behaviour"
    );
}

#[test]
fn not_inverts_a_wrong_value_but_never_a_finding() {
    let sandbox = with_dxc(&assemble(EMPTY_MODULE));
    let test = |command: &str, buffer: &str| {
        format!(
            "# RUN: split-file %s %t\n# RUN: %dxc_target -Fo %t.o %t/source.hlsl\n\
             # RUN: {command} %t/pipeline.yaml %t.o\n#--- source.hlsl\n#--- pipeline.yaml\n\
             Buffers: [{{ Name: r, Format: Int32, Expect: [1]{buffer} }}]"
        )
    };
    sandbox
        .file("wrong.test", test("%offloader", ", Data: [2]"))
        .file("inverted.test", test("not %offloader", ", Data: [2]"))
        .file("right.test", test("not %offloader", ", Data: [1]"))
        .file("finding.test", test("not %offloader", ""));
    sandbox.run("").says("wrong.test:6: buffer r").gives(&[
        "wrong.test dxc-spirv/reference FAIL compare",
        "inverted.test dxc-spirv/reference PASS",
        "right.test dxc-spirv/reference FAIL execute",
        "finding.test dxc-spirv/reference FAIL execute undefined-value",
    ]);
}

#[test]
fn what_is_kept_reproduces_the_failure() {
    let sandbox = with_three_compilers();
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 9]"));
    sandbox.run("--backend twin --keep .kept").exits(1);
    let kept = sandbox.path(".kept/a.test/twin@reference");
    for name in ["source.wgsl", "source.main.compute.spv", "pipeline.yaml"] {
        assert!(kept.join(name).is_file(), "{name}");
    }
    let script = sandbox
        .command("sh")
        .arg(kept.join("reproduce.sh"))
        .output();
    let again = sandbox.finished(script.unwrap());
    again
        .exits(1)
        .says("gpu-exec: error: pipeline.yaml:3: buffer r");
    again.says("FAIL: a.test [twin/reference] at compare");
}

#[test]
fn exec_has_offloaders_arguments_and_output() {
    let sandbox = Sandbox::new();
    let pipeline =
        |expect| format!("Buffers: [{{ Name: r, Format: Int32, Data: [5], Expect: [{expect}] }}]");
    sandbox
        .file("right.yaml", pipeline(5))
        .file("wrong.yaml", pipeline(6))
        .file("module.spvasm", EMPTY_MODULE)
        .file("cut.spv", &assemble(EMPTY_MODULE)[..30]);
    let exec = |arguments| sandbox.crosslit(&format!("exec {arguments}"));
    exec("right.yaml module.spvasm")
        .exits(0)
        .says("Using Vulkan API\n---")
        .says("[ 5 ]");
    assert_eq!(
        exec("-quiet right.yaml -api=vk module.spvasm").text,
        "Using Vulkan API\n"
    );
    exec("right.yaml module.spvasm --trace 0,0,0")
        .exits(0)
        .says("OpReturn");
    exec("wrong.yaml module.spvasm")
        .exits(1)
        .says("expected 6, actual 5");
    exec("right.yaml module.spvasm -o right.yaml")
        .exits(2)
        .says("is an input");
    let idle = pipeline(5).replace(
        "}]",
        "}, { Name: a, Format: Int32, Data: [1], Affects: r }]",
    );
    sandbox.file("idle.yaml", idle);
    exec("idle.yaml module.spvasm")
        .exits(1)
        .says("does not depend");
    exec("right.yaml cut.spv")
        .exits(2)
        .says("cut.spv: the module is truncated");
    exec("right.yaml module.spvasm --device gpu")
        .exits(2)
        .says("no device `gpu`");
}
