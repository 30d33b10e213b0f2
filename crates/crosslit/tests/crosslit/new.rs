//! `crosslit new`.

use crate::sandbox::Sandbox;

const SCALE: &str = "struct Options { scale: f32, shift: u32 }
@group(0) @binding(0) var<uniform> options: Options;
@group(0) @binding(1) var<storage> a: array<u32>;
@group(0) @binding(2) var<storage, read_write> r: array<f32>;
// RUN: not a command
@compute @workgroup_size(4)
fn scale(@builtin(global_invocation_id) id: vec3u) { r[id.x] = options.scale * f32(a[id.x] << options.shift); }
";

fn pipeline(sandbox: &Sandbox) -> String {
    sandbox
        .read("a.test")
        .split_once("//--- pipeline.yaml\n")
        .unwrap()
        .1
        .into()
}

#[test]
fn the_test_passes_and_would_catch_a_change() {
    let sandbox = Sandbox::new();
    sandbox.file("a.wgsl", SCALE);
    sandbox
        .crosslit("new a.wgsl -o a.test --groups 2")
        .exits(0)
        .says("PASS: a.test [naga-spirv/reference]");
    let written = pipeline(&sandbox);
    for words in [
        "# Its members are scale, shift.",
        "{ Format: Float32, Data: [",
        "{ Name: r, Format: Float32, Expect: [",
        "DispatchGroupCount: [2, 1, 1]",
    ] {
        assert!(written.contains(words), "{written}");
    }
    assert!(
        !written.contains("DescriptorSets") && !written.contains(" _"),
        "{written}"
    );
    sandbox.file("a.test", sandbox.read("a.test").replace("<<", ">>"));
    sandbox
        .run("a.test")
        .gives(&["a.test naga-spirv/reference FAIL compare"]);
}

#[test]
fn only_the_shader_and_the_seed_decide_the_text() {
    let sandbox = Sandbox::new();
    let write = |source: &str, seed| {
        sandbox
            .file("a.wgsl", source)
            .crosslit(&format!("new a.wgsl -o a.test --force --seed {seed}"))
            .exits(0);
        sandbox.read("a.test")
    };
    let first = write(SCALE, 1);
    assert_eq!(
        write(&format!("\u{feff}{}", SCALE.replace('\n', "\r\n")), 1),
        first
    );
    assert_ne!(write(SCALE, 2), first);
}

#[test]
fn images_samplers_and_other_sets_are_bound() {
    let sandbox = Sandbox::new();
    let source = "@group(0) @binding(3) var s: sampler;
        @group(1) @binding(0) var t: texture_2d<f32>;
        @group(1) @binding(1) var o: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(2, 2) fn main(@builtin(global_invocation_id) id: vec3u) {
          textureStore(o, id.xy, textureSampleLevel(t, s, vec2f(id.xy) / 4.0 + 0.1, 0.0));
        }";
    sandbox
        .file("a.wgsl", source)
        .crosslit("new a.wgsl -o a.test")
        .exits(0);
    let written = pipeline(&sandbox);
    assert!(
        written
            .contains("Name: o, Format: UNorm8, Channels: 4, OutputProps: { Width: 4, Height: 4 }"),
        "{written}"
    );
}

#[test]
fn what_depends_on_order_is_left_open_and_a_race_is_told() {
    let sandbox = Sandbox::new();
    let source = "@group(0) @binding(0) var<storage, read_write> n: atomic<u32>;
        @group(0) @binding(1) var<storage, read_write> r: array<u32>;
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { r[id.x] = atomicAdd(&n, 1u); }";
    sandbox
        .file("a.wgsl", source)
        .crosslit("new a.wgsl -o a.test --groups 2")
        .exits(0)
        .says("2 of the results depend on");
    assert!(pipeline(&sandbox).contains("Expect: [_, _]"));
    sandbox.file("a.wgsl", source.replace("r[id.x]", "r[0]"));
    sandbox
        .crosslit("new a.wgsl -o a.test --groups 2 --force")
        .exits(1)
        .says("data-race")
        .says("--> a.test:5");
    assert!(pipeline(&sandbox).contains("Expect: reference"));
}

#[test]
fn it_says_why_it_writes_no_test() {
    let sandbox = Sandbox::new();
    sandbox
        .file("mine.test", "my work")
        .file("a.wgsl", SCALE)
        .file(
            "two.wgsl",
            format!("{SCALE}@compute @workgroup_size(1) fn other() {{}}"),
        )
        .file("wrong.wgsl", SCALE.replace("options.scale", "absent"))
        .file("vertex.wgsl", "@vertex fn main() {}")
        .file("a.frag", "")
        .file("a.txt", "");
    for (arguments, words) in [
        ("a.wgsl -o mine.test", "mine.test exists already"),
        ("a.wgsl -o a.wgsl --force", "a.wgsl"),
        (
            "two.wgsl -o b.test",
            "choose one of other, scale with --entry",
        ),
        ("wrong.wgsl -o b.test", "wrong.wgsl:7"),
        ("vertex.wgsl -o b.test", "no function has `@compute`"),
        ("a.frag -o b.test", "only compute shaders and kernels"),
        ("a.txt -o b.test", "must end in .hlsl"),
        ("absent.wgsl -o b.test", "cannot read absent.wgsl"),
        ("a.wgsl -o b.test --groups 0", "numbers above 0"),
        ("a.wgsl -o b.test --groups 60000,60000", "fewer --groups"),
    ] {
        sandbox
            .crosslit(&format!("new {arguments}"))
            .exits(2)
            .says(words);
    }
    assert_eq!(
        (sandbox.read("mine.test"), sandbox.read("a.wgsl")),
        ("my work".into(), SCALE.into())
    );
    assert!(!sandbox.path("b.test").exists());
}

#[test]
#[ignore = "needs the toolchain"]
fn clashing_registers_includes_and_macros_serve_both_targets() {
    let sandbox = Sandbox::with_toolchain();
    let source = "#include <item.hlsli>\ncbuffer Options : register(b0) { uint step; };\n\
        StructuredBuffer<Item> items : register(t0);\nAppendStructuredBuffer<float> r : register(u0);\n\
        [numthreads(1, 1, 1)] void Gather() { r.Append(items[AT + step].place.z * items[0].count); }\n";
    sandbox.file("a.hlsl", source).file(
        "with space/item.hlsli",
        "struct Item { uint count; float3 place; float2x3 turn; };",
    );
    let mut command = sandbox.command(crate::sandbox::CROSSLIT);
    command.args([
        "new",
        "a.hlsl",
        "-o",
        "out/a.test",
        "-I",
        "with space",
        "-D",
        "AT=20",
        "--backend",
        "dxc-*/reference",
    ]);
    sandbox
        .finished(command.output().unwrap())
        .exits(0)
        .says("2 PASS");
    let test = sandbox.read("out/a.test");
    for words in [
        "-fvk-u-shift",
        "-fvk-use-dx-layout",
        "//--- item.hlsli",
        "Size: 1280",
        "HasCounter: true",
    ] {
        assert!(test.contains(words), "{test}");
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_blur_may_read_past_its_edge_and_write_three_channels() {
    let sandbox = Sandbox::with_toolchain();
    let source = "Texture2D<float3> t;\nRWTexture2D<float3> r;\n\
        [numthreads(2, 2, 1)] void main(int3 id : SV_DispatchThreadID) { r[id.xy] = t[id.xy - 1] + t[id.xy]; }";
    sandbox
        .file("a.hlsl", source)
        .crosslit("new a.hlsl -o a.test --backend dxc-*/reference")
        .exits(0)
        .says("2 PASS");
    assert!(
        sandbox.read("a.test").contains("// ALLOW: out-of-bounds")
            && pipeline(&sandbox).contains(", _,")
    );
}

#[test]
#[ignore = "needs the toolchain"]
fn kernels_and_glsl_get_their_arguments_and_a_disagreement_is_told() {
    let sandbox = Sandbox::with_toolchain();
    let kernel = "kernel void sum(global const float *a, local float *tile, global float *r, int n) {\n\
        int i = get_local_id(0); tile[i] = a[i * n]; barrier(CLK_LOCAL_MEM_FENCE); r[i] = sin(tile[i ^ 1]); }";
    let glsl = "#version 450\nlayout(local_size_x = 2) in;\nlayout(push_constant) uniform P { float f; int n; } p;\n\
        layout(binding = 0) buffer R { float r[]; };\nvoid main() { r[gl_LocalInvocationIndex + p.n] = p.f; }";
    let hlsl = "RWStructuredBuffer<uint> r;\n[numthreads(1, 1, 1)] void main() { r[0] = abs(r[0] | 0xc0000000u); }";
    sandbox
        .file("a.cl", kernel)
        .crosslit("new a.cl -o a.test")
        .exits(0);
    assert!(
        pipeline(&sandbox).contains("Name: tile, Format: UInt32, Size: 32 }")
            && pipeline(&sandbox).contains("ULP")
    );
    sandbox
        .file("a.comp", glsl)
        .crosslit("new a.comp -o a.test --force")
        .exits(0);
    assert!(pipeline(&sandbox).contains("PushConstants"));
    sandbox
        .file("a.hlsl", hlsl)
        .crosslit("new a.hlsl -o a.test --force --backend dxc-*/reference")
        .exits(1)
        .says("none has a majority")
        .says("at fault: unknown");
}
