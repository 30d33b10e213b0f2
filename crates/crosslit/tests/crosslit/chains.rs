//! Chains of compilers. Most links here are commands that edit the text of a module.

use crate::sandbox::{CROSSLIT, DOUBLE, Finished, Sandbox, expecting};

/// `same` passes a module on, `add` makes its multiplication an addition, and `spoil` removes its
/// memory model. `list` writes text, which `spirv-asm` takes, and `list-add` does so wrongly.
/// `triple` edits a source, and `tidy` leaves it as it is.
fn with_links() -> Sandbox {
    let sed = process::which("sed").unwrap();
    let sandbox = Sandbox::new();
    sandbox.validator();
    sandbox.tool("sed", &format!("exec '{}' \"$@\"", sed.display()));
    sandbox.tool("dis", &format!("exec '{CROSSLIT}' dis \"$@\""));
    let mut config = String::new();
    for (name, language, target, command) in [
        ("same", "spirv", "spirv", "cp {source} {output}"),
        (
            "add",
            "spirv",
            "spirv",
            "dis {source} | sed s/OpIMul/OpIAdd/",
        ),
        ("edit", "spirv", "spirv", "dis {source} | sed -e '' {flags}"),
        (
            "spoil",
            "spirv",
            "spirv",
            "dis {source} | sed /OpMemoryModel/d",
        ),
        ("refuse", "spirv", "spirv", "test -d {source}"),
        ("list", "spirv", "spvasm", "dis {source}"),
        (
            "list-add",
            "spirv",
            "spvasm",
            "dis {source} | sed s/OpIMul/OpIAdd/",
        ),
        (
            "garble",
            "spirv",
            "spvasm",
            "dis {source} | sed s/OpIMul/OpNone/",
        ),
        (
            "asm-add",
            "spvasm",
            "spirv",
            "sed s/OpIMul/OpIAdd/ {source}",
        ),
        ("triple", "wgsl", "wgsl", "sed 's/2 [*]/3 */' {source}"),
        ("tidy", "wgsl", "wgsl", "cat {source}"),
    ] {
        config += &format!(
            "[compiler.{name}]\nlanguage = '{language}'\ntarget = '{target}'\ncommand = \"{command}\"\n"
        );
    }
    sandbox.file("crosslit.toml", config);
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 8]"));
    sandbox
}

/// The stages, the party and the link of a run's only result.
fn fault(run: &Finished) -> String {
    let [result] = run.results() else {
        panic!("{}", run.text);
    };
    let stages = result["stages"].as_array().unwrap().iter();
    let words = stages.chain(["party", "link"].map(|key| &result["attribution"][key]));
    Vec::from_iter(words.filter_map(|it| it.as_str())).join(" ")
}

#[test]
fn a_chain_runs_only_where_it_is_named() {
    let sandbox = with_links();
    let listed = |arguments: &str| {
        let text = sandbox
            .crosslit(&format!("list {arguments}"))
            .exits(0)
            .text
            .clone();
        Vec::from_iter(text.lines().filter_map(|it| it.strip_prefix("a.test "))).join(" ")
    };
    assert_eq!(listed(""), "naga-spirv/reference tidy triple");
    assert_eq!(listed("--backend naga-*"), "naga-spirv/reference");
    assert_eq!(listed("--backend naga-msl"), "naga-msl");
    assert_eq!(
        listed("--backend *-spirv+s*"),
        "naga-spirv+same/reference naga-spirv+spoil/reference"
    );
    sandbox.file("over.toml", "backends = ['naga-spirv+same']");
    assert_eq!(listed("--config over.toml"), "naga-spirv+same/reference");
    assert_eq!(
        listed("--config over.toml --backend */reference"),
        listed("")
    );
    assert_eq!(
        listed("--config over.toml --backend reference"),
        "naga-spirv/reference"
    );
}

#[test]
fn a_chain_that_cannot_be_is_an_error() {
    let sandbox = with_links();
    let long = format!("naga-spirv{}", "+same".repeat(8));
    for (backend, message) in [
        (
            "naga-spirv+tidy",
            "`naga-spirv` writes spirv and `tidy` takes wgsl",
        ),
        ("naga-spirv+sane", "names no known compiler `sane`"),
        ("*-dxil+same", "matches no compiler"),
        ("naga-spirv+spirv-opt", "`spirv-opt` is not on PATH"),
        (
            "naga-s*+spirv-opt --backend naga-spirv",
            "`spirv-opt` is not on PATH",
        ),
        ("{naga-spirv,naga-spirv+same}/*", "has a `+` in braces"),
        ("*+*+*+*+*", "more than 256 chains"),
        (&long, "at most 8 links"),
    ] {
        sandbox
            .run(&format!("--backend {backend}"))
            .exits(2)
            .says(message);
    }
    sandbox.tool("spirv-opt", "exit 1");
    sandbox
        .run("--backend spirv-opt")
        .exits(2)
        .says("`spirv-asm+spirv-opt`");
    sandbox.file("over.toml", "\nbackends = ['naga-spirv+tidy']");
    sandbox
        .run("--config over.toml")
        .exits(2)
        .says("over.toml:2: ");
}

#[test]
fn a_failure_names_the_link_at_which_it_starts() {
    let sandbox = with_links();
    sandbox
        .run("--backend tidy+naga-spirv+list+spirv-asm+same")
        .exits(0);
    for (chain, expected) in [
        ("naga-spirv+add+same", "compare compiler add"),
        ("naga-spirv+same+add", "compare compiler add"),
        ("triple+naga-spirv+same", "compare compiler triple"),
        ("tidy+triple+naga-spirv", "compare compiler triple"),
        ("triple+tidy+naga-spirv", "compare compiler triple"),
        ("naga-spirv+list-add+spirv-asm", "compare compiler list-add"),
        ("naga-spirv+list+asm-add", "compare compiler asm-add"),
        (
            "naga-spirv+list-add+asm-add",
            "compare compiler list-add+asm-add",
        ),
        ("naga-spirv+spoil+same", "validate compiler spoil"),
        ("naga-spirv+refuse+same", "compile compiler refuse"),
        ("naga-spirv+garble+spirv-asm", "compile compiler garble"),
    ] {
        let run = sandbox.run(&format!("--backend {chain}"));
        assert_eq!(fault(run.exits(1)), expected, "{}", run.text);
    }
    sandbox
        .run("--backend naga-spirv+add")
        .says("at fault: the compiler, at add: ");
    sandbox.file("a.test", DOUBLE.to_owned() + &expecting("[6, 9]"));
    assert_eq!(
        fault(&sandbox.run("--backend naga-spirv+add")),
        "compare unknown naga-spirv"
    );
}

#[test]
fn the_modules_on_the_way_are_kept_and_shown() {
    let sandbox = with_links();
    let run = sandbox.run("--backend naga-spirv+list-add+spirv-asm --keep kept --html page.html");
    let names = [
        "source.main.compute.spv",
        "source.2-list-add.main.compute.spvasm",
        "source.3-spirv-asm.main.compute.spv",
    ];
    let result = &run.results()[0];
    let listings = result["exhibits"]["listings"].as_array().unwrap();
    assert_eq!(Vec::from_iter(listings.iter().map(|it| &it["name"])), names);
    let kept = sandbox.path(result["kept"].as_str().unwrap());
    assert!(names.iter().all(|name| kept.join(name).is_file()));
    let again = sandbox.command(kept.join("reproduce.sh")).output().unwrap();
    sandbox
        .finished(again)
        .exits(1)
        .says("the compiler, at list-add");
}

#[test]
fn a_chain_has_the_directives_and_rules_of_its_start_and_its_own() {
    let sandbox = with_links();
    let all = "--backend naga-spirv+edit --backend naga-spirv+add --backend naga-spirv+add+same";
    let with = |directives: &str| {
        sandbox.file(
            "a.test",
            format!("{directives}\n{DOUBLE}{}", expecting("[6, 8]")),
        );
        let run = sandbox.run(&format!("-j1 {all}"));
        Vec::from_iter(
            run.results()
                .iter()
                .map(|it| it["verdict"].as_str().unwrap()),
        )
        .join(" ")
    };
    assert_eq!(
        with("// UNSUPPORTED: Naga"),
        "UNSUPPORTED UNSUPPORTED UNSUPPORTED"
    );
    assert_eq!(with("// XFAIL: add"), "PASS XFAIL XFAIL");
    assert_eq!(
        with("// FLAGS(*+edit): -e s/OpIMul/OpISub/"),
        "FAIL FAIL FAIL"
    );
    let version = "// FLAGS: --spirv-version 1.5\n// CHECK: Version: 1.5\n// XFAIL: add";
    assert_eq!(with(version), "PASS XFAIL XFAIL");
    for (backends, verdicts) in [
        ("naga-spirv", "XPASS XFAIL XFAIL"),
        ("naga-spirv+add", "PASS XFAIL XFAIL"),
        ("*+*+same/*", "PASS FAIL XFAIL"),
        ("*add", "PASS FAIL FAIL"),
    ] {
        let rule = format!("[[expect]]\nbackends = '{backends}'\nverdict = 'xfail'\nreason = 'a'");
        sandbox.file("expectations.toml", rule);
        assert_eq!(with(""), verdicts, "{backends}");
    }
}

#[test]
fn a_check_line_that_names_a_compiler_is_for_its_output_alone() {
    let sandbox = with_links();
    let with = |checks: &str, chain: &str| {
        sandbox.file("a.test", format!("{DOUBLE}{checks}\n"));
        sandbox.run(&format!("--backend {chain}"))
    };
    with(
        "// CHECK-NAGA: OpIMul\n// CHECK-ADD-NOT: OpIMul",
        "naga-spirv+add+same",
    )
    .exits(0);
    with("// CHECK-ADD: OpNone", "naga-spirv").exits(0);
    with("// CHECK-MSL: kernel void", "naga-msl").exits(0);
    with("// CHECK-NAGGA: OpIMul", "naga-spirv").gives(&["a.test naga-spirv UNRESOLVED"]);
    for (checks, expected) in [
        ("// CHECK: OpIMul", "check compiler add"),
        ("// CHECK-NAGA: OpNone", "check unknown naga-spirv"),
    ] {
        assert_eq!(fault(&with(checks, "naga-spirv+add+same")), expected);
    }
    with(
        "// CHECK-ADD: OpIAdd\n// CHECK-SPVASM: Op\n// CHECK: Op",
        "naga-spirv+add",
    )
    .exits(0);
    sandbox.crosslit("lint").exits(0);
}

#[test]
fn chains_that_start_alike_share_that_work() {
    let sandbox = with_links();
    let script = "echo ran >> \"$SANDBOX/.log\"; cp \"$1\" \"$2\"";
    let config = sandbox
        .read("crosslit.toml")
        .replace("cp {source}", "counted {source}");
    sandbox
        .tool("counted", script)
        .file("crosslit.toml", config);
    let chains = "--backend naga-spirv+same --backend naga-spirv+same+edit \
                  --backend naga-spirv+same+list+spirv-asm";
    for jobs in ["-j1", "-j3"] {
        sandbox
            .file(".log", "")
            .run(&format!("{jobs} {chains}"))
            .exits(0);
        assert_eq!(sandbox.read(".log"), "ran\n");
    }
}

#[test]
fn a_run_line_compiles_through_the_whole_chain() {
    let sandbox = with_links();
    let module = sandbox.run("--backend naga-spirv+add --keep kept");
    let module = sandbox.path(module.results()[0]["kept"].as_str().unwrap());
    std::fs::copy(
        module.join("source.main.compute.spv"),
        sandbox.path(".module"),
    )
    .unwrap();
    let dxc = "echo ran >> \"$SANDBOX/.log\"\n\
               while [ $# -gt 0 ]; do [ \"$1\" = -Fo ] && cp \"$SANDBOX/.module\" \"$2\"; shift; done; true";
    let script = |commands: &str| {
        let text = format!(
            "// RUN: split-file %s %t\n{commands}\n{}",
            expecting("[6, 8]")
        );
        sandbox.file("a.test", text).file(".log", "");
    };
    sandbox.tool("dxc", dxc);
    script("// RUN: %dxc_target -T cs_6_0 -Fo %t.o\n// RUN: %offloader %t/pipeline.yaml %t.o");
    sandbox
        .run("--backend dxc-spirv+same --backend dxc-spirv+edit --backend dxc-spirv")
        .exits(0);
    assert_eq!(sandbox.read(".log"), "ran\n");
    assert_eq!(
        fault(&sandbox.run("--backend dxc-spirv+add+same")),
        "compare compiler add"
    );
    sandbox
        .run("--backend dxc-spirv+list")
        .gives(&["a.test dxc-spirv+list UNSUPPORTED"]);
    // `not` is about the first link, and a compile with no module gives the others nothing.
    sandbox.file("a.test", "// RUN: not %dxc_target -Fo %t.o");
    assert_eq!(
        fault(&sandbox.run("--backend dxc-spirv+refuse")),
        "compile compiler refuse"
    );
    sandbox.file("a.test", "// RUN: %dxc_target -T cs_6_0");
    sandbox
        .run("--backend dxc-spirv+same")
        .gives(&["a.test dxc-spirv+same UNSUPPORTED"]);
}

#[test]
fn opt_gives_each_level_a_backend() {
    let sandbox = Sandbox::new();
    let record =
        "for word; do case $word in -O*) echo $word >> \"$SANDBOX/.log\";; esac; done; exit 1";
    sandbox.validator().tool("dxc", record);
    let test =
        format!("// OPT: 3, 0\n// FLAGS(dxc-*): -O1\n// XFAIL: O3\n//--- source.hlsl\n{DOUBLE}");
    sandbox.file("a.test", test).file(".log", "");
    let run = sandbox.run("-j1 --backend dxc-dxil --backend naga-spirv");
    run.gives(&[
        "a.test dxc-dxil@O0 FAIL compile",
        "a.test dxc-dxil@O3 XFAIL compile",
        "a.test naga-spirv PASS",
    ]);
    assert_eq!(sandbox.read(".log"), "-Od\n-O3\n");
    let again = run.results()[0]["reproduce"].as_str().unwrap();
    let again = sandbox.run(again.trim_start_matches("crosslit run"));
    again.gives(&["a.test dxc-dxil@O0 FAIL compile"]);
    for line in ["// OPT: 4", "// OPT: 0 3", "// OPT 0, 3"] {
        sandbox
            .file("a.test", format!("{DOUBLE}{line}\n"))
            .run("")
            .exits(1)
            .says("a.test:6: ");
    }
}

#[test]
fn a_command_gets_the_profile() {
    let sandbox = Sandbox::new();
    let table = "[compiler.echo]\nlanguage = 'x'\ntarget = 'text'\ncommand = 'say {profile}'";
    let test = "// REQUIRES: SM_6_7\n// ENTRY: a\n// ENTRY: b fragment\n//--- source.x\n\
                // CHECK: cs_6_7\n// CHECK-NEXT: ps_6_7\n";
    sandbox
        .tool("say", "echo $1")
        .file("crosslit.toml", table)
        .file("a.test", test);
    sandbox.run("").gives(&["a.test echo PASS"]);
}

#[test]
fn nagas_msl_keeps_the_numbers_of_the_bindings() {
    let checks = "// CHECK: a [[buffer(0)]]\n// CHECK: r [[buffer(1)]]\n".replace("[[", "{{..}}");
    let sandbox = Sandbox::new();
    sandbox.file("a.test", format!("{DOUBLE}{checks}"));
    sandbox
        .run("--backend naga-msl")
        .gives(&["a.test naga-msl PASS"]);
}

/// Each kind of thing that HLSL binds otherwise than Vulkan does. No register is its binding.
const BOUND: &str = "//--- source.comp
#version 450
layout(local_size_x_id = 3) in;
layout(constant_id = 0) const float scale = 1.5;
layout(constant_id = 1) const int offset = 0;
layout(push_constant) uniform Pushed { uint pushed; };
layout(set = 0, binding = 0) buffer Pair { uint v; } pair[2];
layout(set = 0, binding = 1) buffer Out { int r[]; };
layout(set = 1, binding = 0) uniform sampler2D image;
void main() {
  if (gl_WorkGroupID.x != 0 || gl_LocalInvocationID.x != 1) return;
  r[0] = int(pushed + pair[1].v);
  r[1] = int(gl_NumWorkGroups.x) + offset;
  r[2] = int(scale * textureLod(image, vec2(0.5), 0).x);
}
//--- pipeline.yaml
Shaders:
  - SpecializationConstants:
      - { ConstantID: 0, Type: Float32, Value: 2.5 }
      - { ConstantID: 1, Type: Int32, Value: -10 }
      - { ConstantID: 3, Type: UInt32, Value: 2 }
Buffers:
  - { Name: pair, Format: UInt32, ArraySize: 2, Data: [[1], [20]] }
  - { Name: r, Format: Int32, Expect: [320, -7, 10] }
  - { Name: image, Format: Float32, Channels: 4, Data: [4, 0, 0, 0], OutputProps: { Width: 1 } }
Samplers: [{ Name: image }]
PushConstants: [{ Values: [{ Format: UInt32, Data: [300] }] }]
DispatchParameters: { DispatchGroupCount: [3, 1, 1] }
DescriptorSets:
  - Resources:
      - { Name: pair, Kind: RWStructuredBuffer, VulkanBinding: { Binding: 0 } }
      - { Name: r, Kind: RWStructuredBuffer, VulkanBinding: { Binding: 1 }, DirectXBinding: { Register: 7 } }
  - Resources:
      - { Name: image, Kind: SampledTexture2D, VulkanBinding: { Binding: 0 } }
";

#[test]
#[ignore = "needs the toolchain"]
fn one_pipeline_serves_a_whole_chain() {
    let sandbox = Sandbox::with_toolchain();
    sandbox.file("a.test", BOUND);
    for rest in [
        "spirv-opt",
        "spirv-cross-glsl+glslang-spirv",
        "spirv-cross-hlsl+dxc-dxil",
        "spirv-opt+spirv-cross-hlsl+dxc-dxil",
    ] {
        let backend = format!("glslang-spirv+{rest}/reference");
        let run = sandbox.run(&format!("--backend {backend}"));
        run.gives(&[&format!("a.test {backend} PASS")]);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn an_entry_point_keeps_its_name_through_text() {
    let sandbox = Sandbox::with_toolchain();
    let test = "// RUN: split-file %s %t\n\
                // RUN: %dxc_target -T cs_6_0 -E twice -Fo %t.o %t/source.hlsl\n\
                // RUN: %offloader %t/pipeline.yaml %t.o\n//--- source.hlsl\n\
                RWStructuredBuffer<uint> a : register(u0);\nRWStructuredBuffer<uint> r : register(u1);\n\
                [numthreads(2, 1, 1)] void twice(uint i : SV_GroupIndex) { r[i] = 2 * a[i]; }\n";
    sandbox.file(
        "a.test",
        format!(
            "{test}{}Shaders: [{{ Entry: twice }}]\n",
            expecting("[6, 8]")
        ),
    );
    let run = sandbox.run("--backend dxc-spirv+spirv-cross-*+{glslang,dxc}-*/reference");
    run.exits(0).says(": 3 PASS");
}

#[test]
#[ignore = "needs the toolchain"]
fn slang_takes_its_own_language_and_its_modules() {
    let sandbox = Sandbox::with_toolchain();
    let test = "// OPT: 0, 2\n//--- source.hlsl\nthis is not for Slang\n//--- source.slang\nimport my_steps;\n\
                RWStructuredBuffer<uint> a : register(u0);\nRWStructuredBuffer<uint> r : register(u1);\n\
                [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) { r[i] = twice(a[i]); }\n\
                //--- my-steps.slang\nmodule my_steps;\npublic uint twice(uint v) { return 2 * v; }\n";
    sandbox.file("a.test", test.to_owned() + &expecting("[6, 8]"));
    sandbox.run("--backend slang-*/reference").gives(&[
        "a.test slang-dxil@O0/reference PASS",
        "a.test slang-dxil@O2/reference PASS",
        "a.test slang-spirv@O0/reference PASS",
        // The toolchain's Slang lacks its optimiser for SPIR-V.
        "a.test slang-spirv@O2/reference UNSUPPORTED",
    ]);
}
