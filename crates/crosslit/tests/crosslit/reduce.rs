//! `crosslit reduce`. Most faults here are planted by a link that changes one operation.

use std::process::Stdio;

use crate::sandbox::{CROSSLIT, Sandbox, interrupt, wait_until};

/// `-` reaches the result through a call, a loop and a branch.
const LONG: &str = "//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@group(0) @binding(2) var<storage, read_write> tile: array<u32>;
fn step(x: u32, y: u32) -> u32 {
  var s = x;
  for (var k = 0u; k < 3u; k++) {
    if y > k { s = s * 5u + (y - k); }
  }
  return s;
}
@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
  tile[i] = a[i];
  storageBarrier();
  r[i] = step(i, tile[i ^ 1u]) + 1u;
}
//--- pipeline.yaml
Buffers:
  - { Name: a, Format: UInt32, Data: [3, 4, 5, 6] }
  - { Name: r, Format: UInt32, Expect: [118, 212, 430, 524] }
  - { Name: tile, Format: UInt32, FillSize: 16 }
";
const FAULTY: &str = "--backend naga-spirv+add/reference";
const BOTH: &str = "--backend naga-spirv+add/reference --backend naga-spirv/reference";

/// The link `add` makes each subtraction an addition, and `refuse` takes no module that has one.
fn with_faults() -> Sandbox {
    let (sed, sandbox) = (process::which("sed").unwrap(), Sandbox::new());
    sandbox.tool("sed", &format!("exec '{}' \"$@\"", sed.display()));
    sandbox.tool("dis", &format!("exec '{CROSSLIT}' dis \"$@\""));
    let link = |name: &str, command: &str| {
        format!(
            "[compiler.{name}]\nlanguage = 'spirv'\ntarget = 'spirv'\ncommand = \"{command}\"\n"
        )
    };
    let links = [
        link("add", "dis {source} | sed s/OpISub/OpIAdd/"),
        link(
            "refuse",
            "! dis {source} | grep -q OpISub && cp {source} {output}",
        ),
    ];
    sandbox.file(
        "crosslit.toml",
        format!("validate = false\n{}", links.concat()),
    );
    sandbox.file("a.test", LONG);
    sandbox
}

fn source(sandbox: &Sandbox) -> String {
    let text = sandbox.read("small.test");
    text.split("//--- ").nth(1).unwrap().into()
}

#[test]
fn a_wrong_value_shrinks_to_a_test_that_fails_alike_and_passes_on_its_witness() {
    let sandbox = with_faults();
    let run = sandbox.crosslit(&format!("reduce a.test -o small.test {BOTH}"));
    run.exits(0)
        .says("Fails on naga-spirv+add/reference at compare. Passes on naga-spirv/reference.")
        .says("at fault: the compiler, at add");
    assert!(
        sandbox
            .read("small.test")
            .starts_with("// Reduced by crosslit 0.1.0; naga ")
    );
    let source = source(&sandbox);
    assert!(
        source.contains(" - ") && !source.contains("fn step") && !source.contains("tile"),
        "{source}"
    );
    sandbox.run(&format!("small.test {BOTH} --vary")).gives(&[
        "small.test naga-spirv+add/reference FAIL compare",
        "small.test naga-spirv/reference PASS",
    ]);
}

#[test]
fn a_draw_shrinks_too() {
    let sandbox = with_faults();
    let (source, _) = LONG.split_once("@compute").unwrap();
    let rest = "@fragment fn paint(@builtin(position) p: vec4f) -> @location(0) u32 {
  return step(u32(p.x), a[1]) + 1u;
}
//--- pipeline.yaml
Bindings: { RenderTarget: colour }
Buffers:
  - { Name: a, Format: UInt32, Data: [3, 4] }
  - { Name: colour, Format: UInt32, OutputProps: { Width: 2 }, Expect: [118, 243] }
";
    sandbox.file(
        "a.test",
        format!("// ENTRY: paint fragment\n{source}{rest}"),
    );
    (sandbox.crosslit(&format!("reduce a.test -o small.test {BOTH}"))).exits(0);
    let small = self::source(&sandbox);
    assert!(
        small.contains("@fragment") && !small.contains("fn step"),
        "{small}"
    );
    sandbox.run(&format!("small.test {BOTH} --vary")).gives(&[
        "small.test naga-spirv+add/reference FAIL compare",
        "small.test naga-spirv/reference PASS",
    ]);
}

#[test]
fn each_source_of_a_draw_shrinks() {
    let sandbox = with_faults();
    let test = "// ENTRY: place vertex
// ENTRY: paint fragment
//--- source.vert.wgsl
struct V { @builtin(position) p: vec4f, @location(0) @interpolate(flat) n: u32 }
fn spare(x: u32) -> u32 { return x * 5u; }
@vertex fn place(@builtin(vertex_index) i: u32) -> V {
  return V(vec4(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1), spare(i) | 2u);
}
//--- source.frag.wgsl
fn twice(x: u32) -> u32 { return x * 2u; }
@fragment fn paint(@location(0) @interpolate(flat) n: u32) -> @location(0) u32 { return twice(n) - 1u; }
//--- pipeline.yaml
Bindings: { RenderTarget: colour }
Buffers:
  - { Name: colour, Format: UInt32, OutputProps: { Width: 1 }, Expect: [3] }
";
    sandbox.file("a.test", test);
    (sandbox.crosslit(&format!("reduce a.test -o small.test {BOTH}"))).exits(0);
    let small = sandbox.read("small.test");
    assert!(
        !small.contains("spare") && !small.contains("twice"),
        "{small}"
    );
    sandbox.run(&format!("small.test {BOTH} --vary")).gives(&[
        "small.test naga-spirv+add/reference FAIL compare",
        "small.test naga-spirv/reference PASS",
    ]);
}

#[test]
fn the_module_that_a_later_link_refuses_is_reduced_too() {
    let sandbox = with_faults();
    let command = "reduce a.test -o small.test --module --backend naga-spirv+refuse/reference --backend naga-spirv/reference";
    sandbox
        .crosslit(command)
        .exits(0)
        .says("Fails on spirv-asm+refuse/reference at compile");
    let module = source(&sandbox);
    assert!(
        module.contains("OpISub") && module.lines().count() < 32,
        "{module}"
    );
    sandbox
        .run("small.test --backend spirv-asm+refuse/reference --backend spirv-asm/reference")
        .gives(&[
            "small.test spirv-asm+refuse/reference FAIL compile",
            "small.test spirv-asm/reference PASS",
        ]);
}

#[test]
fn the_branches_loops_and_calls_of_a_module_go() {
    let sandbox = with_faults();
    let listing = sandbox.crosslit("show a.test --backend naga-spirv").text;
    let pipeline = &LONG[LONG.find("//--- pipeline").unwrap()..];
    sandbox.file(
        "b.test",
        format!("//--- source.spvasm\n{listing}{pipeline}"),
    );
    let backends = "--backend spirv-asm+add/reference --backend spirv-asm/reference";
    sandbox
        .crosslit(&format!("reduce b.test -o small.test {backends}"))
        .exits(0);
    let module = source(&sandbox);
    assert_eq!(module.matches("OpLabel").count(), 1, "{module}");
    assert!(
        module.contains("OpISub") && !module.contains("OpUndef") && module.lines().count() < 36,
        "{module}"
    );
}

#[test]
fn a_finding_needs_no_witness_and_stays_the_same_finding() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "a.test",
        LONG.replace("storageBarrier();", "").replace('\n', "\r\n"),
    );
    sandbox
        .crosslit("reduce a.test -o small.test")
        .exits(0)
        .says("Passes on nothing");
    assert!(!source(&sandbox).contains("fn step"));
    let run = sandbox.run("small.test");
    run.gives(&["small.test naga-spirv/reference FAIL execute data-race"])
        .says("`tile`");
}

#[test]
fn a_fault_is_not_traded_for_a_race() {
    // The link drops barriers. Any race in the source would fail on it in the same way.
    let sandbox = with_faults();
    let config = sandbox
        .read("crosslit.toml")
        .replace("s/OpISub/OpIAdd/", "'s/OpControlBarrier.*/OpNop/'");
    sandbox.file("crosslit.toml", config);
    sandbox
        .crosslit(&format!("reduce a.test -o small.test {BOTH}"))
        .exits(0);
    assert!(source(&sandbox).contains("storageBarrier"));
    sandbox.run(&format!("small.test {BOTH} --vary")).gives(&[
        "small.test naga-spirv+add/reference FAIL execute data-race",
        "small.test naga-spirv/reference PASS",
    ]);
}

#[test]
fn an_amber_script_becomes_the_short_form() {
    let sandbox = with_faults();
    let listing = sandbox.crosslit("show a.test --backend naga-spirv").text;
    let script = format!(
        "#!amber\nSHADER compute s SPIRV-ASM\n{listing}END\n\
         BUFFER a DATA_TYPE uint32 DATA 3 4 5 6 END\nBUFFER r DATA_TYPE uint32 SIZE 4 FILL 0\n\
         BUFFER t DATA_TYPE uint32 SIZE 4 FILL 0\n\
         PIPELINE compute p\nATTACH s\nBIND BUFFER a AS storage DESCRIPTOR_SET 0 BINDING 0\n\
         BIND BUFFER r AS storage DESCRIPTOR_SET 0 BINDING 1\n\
         BIND BUFFER t AS storage DESCRIPTOR_SET 0 BINDING 2\nEND\nRUN p 1 1 1\nEXPECT r IDX 0 EQ 118 212\n"
    );
    let backends = "--backend spirv-asm+add/reference --backend spirv-asm/reference";
    sandbox
        .file("a.amber", script)
        .crosslit(&format!("reduce a.amber -o small.test --time 0 {backends}"))
        .exits(0)
        .says("the best so far");
    let text = sandbox.read("small.test");
    assert!(
        text.contains("Expect: [0x76, 0xD4, 0x1AE, 0x20C]"),
        "{text}"
    );
    sandbox.run(&format!("small.test {backends}")).gives(&[
        "small.test spirv-asm+add/reference FAIL compare",
        "small.test spirv-asm/reference PASS",
    ]);
}

#[test]
fn it_says_why_it_cannot_reduce_and_harms_no_file() {
    let sandbox = with_faults();
    sandbox
        .file("mine.test", "my work")
        .file("wrong.test", LONG.replace("118", "0"));
    for (arguments, words) in [
        (
            format!("a.test -o mine.test {BOTH}"),
            "mine.test exists already",
        ),
        (format!("a.test -o a.test --force {BOTH}"), "a.test"),
        (
            "a.test -o b.test --backend naga-spirv".into(),
            "it fails on none of its backends",
        ),
        (
            "wrong.test -o b.test --backend naga-spirv".into(),
            "passes on no backend that takes the same source",
        ),
        (format!(". -o b.test {FAULTY}"), "takes one test"),
    ] {
        sandbox
            .crosslit(&format!("reduce {arguments}"))
            .exits(2)
            .says(words);
    }
    assert_eq!(
        (sandbox.read("mine.test"), sandbox.read("a.test")),
        ("my work".into(), LONG.into())
    );
    assert!(!sandbox.path("b.test").exists());
}

#[test]
fn ctrl_c_leaves_the_best_test_so_far() {
    let sandbox = with_faults();
    // Once the source has lost a part, the link waits.
    let wait = "(cd \\\"$SANDBOX\\\"; ! test -e small.test || grep -q 'tile:' small.test \
        || { : > waiting; sleep 60; }); dis";
    sandbox.file(
        "crosslit.toml",
        sandbox.read("crosslit.toml").replacen("dis", wait, 1),
    );
    let mut command = sandbox.command(CROSSLIT);
    let arguments = format!("reduce a.test -o small.test {BOTH}");
    let child = command
        .args(arguments.split(' '))
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the link waits", || sandbox.path("waiting").exists());
    interrupt(&child);
    sandbox
        .finished(child.wait_with_output().unwrap())
        .exits(130)
        .says("the best so far");
    assert!(!source(&sandbox).contains("tile"));
    sandbox
        .run("small.test --backend naga-spirv")
        .gives(&["small.test naga-spirv/reference PASS"]);
}

#[test]
#[ignore = "needs the toolchain"]
fn a_long_form_test_with_a_fault_of_dxc_becomes_one_statement() {
    let sandbox = Sandbox::with_toolchain();
    let test = "#--- source.hlsl\nRWStructuredBuffer<uint> r : register(u3);\nstatic uint twice(uint x) { return 2 * x; }\n\
        [numthreads(2, 1, 1)] void start(uint i : SV_GroupIndex) { uint u; u = r[i]; r[i] = twice(abs(u | MASK)); }\n\
        //--- pipeline.yaml\nShaders: [{ Stage: Compute, Entry: start }]\nBuffers:\n\
        - { Name: r, Format: UInt32, Stride: 4, Data: [1, 2] }\n- { Name: e, Format: UInt32, Stride: 4, Data: [0x80000002, 0x80000004] }\n\
        Results: [{ Result: T, Rule: BufferExact, Actual: r, Expected: e }]\nDescriptorSets:\n- Resources:\n  \
        - { Name: r, Kind: RWStructuredBuffer, DirectXBinding: { Register: 3, Space: 0 }, VulkanBinding: { Binding: 3 } }\n\
        #--- end\n# RUN: split-file %s %t\n# RUN: %dxc_target -T cs_6_5 -E start -D MASK=0xc0000000u -Fo %t.o %t/source.hlsl\n\
        # RUN: %offloader %t/pipeline.yaml %t.o\n";
    let backends = "--backend dxc-spirv/reference --backend dxc-dxil/reference";
    sandbox
        .file("a.test", test)
        .crosslit(&format!("reduce a.test -o small.test {backends}"))
        .exits(0);
    assert!(
        source(&sandbox).contains("r[0] = abs(0xc0000000u);"),
        "{}",
        source(&sandbox)
    );
    sandbox.run(&format!("small.test {backends}")).gives(&[
        "small.test dxc-spirv/reference FAIL compare",
        "small.test dxc-dxil/reference PASS",
    ]);
}

#[test]
#[ignore = "needs the toolchain"]
fn the_pass_of_llvm_after_which_a_test_fails_is_named() {
    let sandbox = Sandbox::with_toolchain();
    let test = "//--- source.cl\nkernel void k(global uint *r) { r[0] *= 8; }\n// CHECK-NOT: OpShiftLeftLogical\n";
    sandbox.file("a.test", test);
    let run = sandbox.crosslit("reduce a.test -o small.test --backend clang-opencl");
    run.exits(0)
        .says("at check")
        .says("The first pass at fault is clang-opencl's")
        .says("`instcombine on ");
    sandbox
        .run("small.test --backend clang-opencl")
        .gives(&["small.test clang-opencl FAIL check"]);
}

#[test]
#[ignore = "needs the toolchain"]
fn the_pass_of_spirv_opt_that_has_a_fault_is_named() {
    let sandbox = Sandbox::with_toolchain();
    let script = format!(
        "spirv-opt \"$@\" || exit\ncase \" $* \" in *' --vector-dce '*) for out; do :; done\n\
         '{CROSSLIT}' dis \"$out\" | sed s/OpISub/OpIAdd/ | spirv-as --target-env spv1.3 -o \"$out\" - ;; esac"
    );
    sandbox.tool("faulty-opt", &script).file("a.test", LONG);
    for (arguments, pass) in [
        ("'--ccp', '--vector-dce', '--merge-blocks'", "number 2, "),
        ("'-O'", "number "),
    ] {
        let config =
            format!("[compiler.spirv-opt]\nprogram = './.bin/faulty-opt'\nargs = [{arguments}]\n");
        let script = script.replace("*' --vector-dce '*", "*' --vector-dce '* | *' -O '*");
        sandbox
            .tool("faulty-opt", &script)
            .file("crosslit.toml", config);
        let command = "reduce a.test -o small.test --time 0 --backend naga-spirv+spirv-opt/reference --backend naga-spirv/reference";
        sandbox
            .crosslit(command)
            .exits(0)
            .says(&format!("is spirv-opt's {pass}"))
            .says("`--vector-dce`");
        assert!(sandbox.read("small.test").contains("`--vector-dce`"));
    }
}

/// naga's SPIR-V clamps an index, and its HLSL reads zero. WGSL allows both.
#[test]
#[ignore = "needs the toolchain"]
fn an_access_out_of_bounds_in_wgsl_blames_no_compiler_and_is_not_brought_in() {
    let sandbox = Sandbox::with_toolchain();
    let test = |index: &str, expected: u32| {
        format!(
            "//--- source.wgsl
@group(0) @binding(0) var<storage> a: array<u32>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(1) fn main() {{
  var i = a[0];
  i = {index};
  r[0] = a[i];
}}
//--- pipeline.yaml
Buffers:
  - {{ Name: a, Format: UInt32, Data: [128, 4] }}
  - {{ Name: r, Format: UInt32, Expect: [{expected}] }}"
        )
    };
    let backends = "--backend naga-dxil/reference --backend naga-spirv/reference";
    sandbox.file("a.test", test("9u", 4));
    (sandbox.run(&format!("a.test {backends}")).exits(1))
        .says("at fault: unknown")
        .says("WGSL allows several results");

    // Without the statement that has the fault, the two backends would still differ.
    let fault = "select(0u, 1u, unpack4x8snorm(i).x < -1.004)";
    sandbox.file("a.test", test(fault, 128));
    (sandbox.crosslit(&format!("reduce a.test -o small.test {backends}")))
        .exits(0)
        .says("at fault: the compiler");
    assert!(
        source(&sandbox).contains("unpack4x8snorm"),
        "{}",
        source(&sandbox)
    );
}
