//! crosslit.toml, custom compilers and validators.

use crate::sandbox::{DOUBLE, EMPTY_MODULE, SHELL_COMPILER, Sandbox, assemble};

#[test]
fn a_backend_that_is_named_but_missing_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE);
    let run = |arguments| sandbox.run(arguments);
    run("--backend dxc-dxil/*")
        .exits(2)
        .says("`dxc` is not on PATH");
    run("--backend nagga/*")
        .exits(2)
        .says("no known compiler `nagga`");
    run("--backend naga-spirv/gpu")
        .exits(2)
        .says("no known device `gpu`");
    run("--backend *-spirv/*").exits(0);
    sandbox.file("crosslit.toml", "backends = ['naga-spirv', 'slang-spirv']");
    run("").exits(2).says("`slang-spirv` is named but missing");
    sandbox.crosslit("doctor").exits(2).says("get Slang from");
    sandbox.file(
        "crosslit.toml",
        "[compiler.dev]\npreset = 'dxc-dxil'\nprogram = 'out/dxc'",
    );
    run("").exits(2).says("out/dxc`");
}

#[test]
fn a_fault_in_a_configuration_has_its_line() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE);
    for (text, message) in [
        ("\nbackend = []", "crosslit.toml:2: unknown field `backend`"),
        (
            "\n\nbackends = ['a/b/c']",
            "crosslit.toml:3: `a/b/c` is no backend",
        ),
        (
            "[compiler.x]\nprogam = 'x'",
            "crosslit.toml:2: unknown field `progam`",
        ),
        (
            "\n[compiler.x]\npreset = 'dxc'",
            "crosslit.toml:2: compiler `x`: unknown preset",
        ),
        ("[compiler.x]\nlanguage = 'cl'", "it has no `target`"),
        (
            "[device.x]\nenv = {}",
            "crosslit.toml:1: a device needs an `api`",
        ),
        ("[device.reference]\napi = 'vulkan'", "is reserved"),
        ("features = [", "crosslit.toml:1: "),
    ] {
        sandbox
            .file("crosslit.toml", text)
            .run("")
            .exits(2)
            .says(message);
    }
}

#[test]
fn an_adjusted_preset_keeps_its_features_flags_and_rules() {
    let sandbox = Sandbox::new();
    sandbox.validator();
    sandbox
        .tool("built", r#"echo "$@" >&2; exit 1"#)
        .file(
            "crosslit.toml",
            "[compiler.dev]\npreset = 'dxc-spirv'\nargs = ['-O0']",
        )
        .file("ci/over.toml", "[compiler.dev]\nprogram = '../.bin/built'")
        .file(
            "expectations.toml",
            "[[expect]]\nbackends = 'dxc-spirv'\nverdict = 'xfail'\nreason = 'a mock'\n\
             message = '-spirv .*-T cs_6_6 -E main -enable-16bit-types -O0 -HV 2021 source.hlsl'",
        )
        .file(
            "a.test",
            "// REQUIRES: DXC && Vulkan, Half, SM_6_6\n// FLAGS(dxc-*): -HV 2021\n\
             // FLAGS(clang-*): -Wall\n//--- source.hlsl\n",
        );
    (sandbox.run("--config ci/over.toml").exits(0)).gives(&["a.test dev XFAIL compile"]);
}

#[test]
fn each_validator_is_a_stage_of_its_own() {
    let sandbox = Sandbox::new();
    let with_fxc = |fxc: &str| {
        let config = format!(
            "[compiler.naga-hlsl]\npreset = 'naga-dxil'\ntarget = 'hlsl'\n\
             validators = {{ dxc = 'grep absent {{output}}', fxc = 'grep {fxc} {{output}}' }}"
        );
        sandbox
            .file("crosslit.toml", config)
            .run("--backend naga-hlsl")
    };
    sandbox.file(
        "a.test",
        format!("{DOUBLE}// CHECK-HLSL: [numthreads(2, 1, 1)]"),
    );
    sandbox.file(
        "expectations.toml",
        "[[expect]]\nverdict = 'xfail'\nstage = 'validate:dxc'\nreason = 'a mock'",
    );
    with_fxc("numthreads").gives(&["a.test naga-hlsl XFAIL validate:dxc"]);
    with_fxc("absent").gives(&["a.test naga-hlsl FAIL validate:dxc validate:fxc"]);
}

#[test]
fn validation_is_never_skipped_in_silence() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", DOUBLE);
    let skipped = sandbox.run("");
    skipped
        .exits(0)
        .says("validation was skipped: `spirv-val` is not on PATH");
    assert!(skipped.results()[0]["validation_skipped"].is_string());

    sandbox.file("crosslit.toml", "validate = true");
    sandbox.run("").exits(2).says("`spirv-val` is not on PATH");

    sandbox.tool("spirv-val", r#"echo "$@"; exit 1"#);
    (sandbox.run("").gives(&["a.test naga-spirv FAIL validate"]))
        .says("--target-env vulkan1.3 --scalar-block-layout source");
    sandbox
        .run("--no-validate")
        .exits(0)
        .says("validation was skipped");
}

#[test]
fn a_custom_compiler_may_write_binary_or_assembly() {
    let sandbox = Sandbox::new();
    sandbox.validator();
    let compiler = |name, command| {
        format!("[compiler.{name}]\nlanguage = 'x'\ntarget = 'spirv'\ncommand = '{command}'\n")
    };
    let binary = compiler("binary", "cp module.spv {output}");
    sandbox
        .file("suite/module.spv", assemble(EMPTY_MODULE))
        .file(
            "suite/crosslit.toml",
            binary + &compiler("text", "cat {source} | cat > {output}"),
        )
        .file(
            "suite/a.test",
            format!("; CHECK: LocalSize 1\n;--- source.x\n{EMPTY_MODULE}"),
        );
    (sandbox.run("suite")).gives(&["a.test binary PASS", "a.test text PASS"]);
}

#[test]
fn substitutions_and_fixtures_reach_run_lines() {
    let sandbox = Sandbox::new();
    let config = "[substitutions]\n'%greet' = 'echo hello'\n\
                  [fixture.words]\ncommand = 'echo built >> .count && echo world > {output}'";
    sandbox.file("crosslit.toml", config.to_owned() + SHELL_COMPILER);
    for name in ["a.test", "b.test"] {
        sandbox.file(
            name,
            "RUN: %greet | cat - %{words} | FileCheck %s\nCHECK: hello\nCHECK: world",
        );
    }
    sandbox
        .run("")
        .gives(&["a.test host PASS", "b.test host PASS"]);
    assert_eq!(sandbox.read(".count"), "built\n");
}
