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
        .file("plain.wgsl", "fn main() {}")
        .file("a.geom", "")
        .file("a.txt", "");
    for (arguments, words) in [
        ("a.wgsl -o mine.test", "mine.test exists already"),
        ("a.wgsl -o a.wgsl --force", "a.wgsl"),
        (
            "two.wgsl -o b.test",
            "choose one of other, scale with --entry",
        ),
        ("wrong.wgsl -o b.test", "wrong.wgsl:7"),
        ("plain.wgsl -o b.test", "no function has `@compute`"),
        ("a.geom -o b.test", "this is a .geom shader"),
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
fn a_ray_query_gets_triangles_to_meet() {
    let sandbox = Sandbox::with_toolchain();
    let source = "RaytracingAccelerationStructure scene;\nRWStructuredBuffer<uint> hits;\n\
        [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {\n\
        RayDesc ray = { float3(0.5, 0.25, 0), 0, float3(i - 3.5, 1, 2), 99 };\n\
        RayQuery<RAY_FLAG_NONE> q; q.TraceRayInline(scene, 0, 255, ray); q.Proceed();\n\
        hits[i] = 70 + q.CommittedStatus(); }";
    (sandbox.file("a.hlsl", source))
        .crosslit("new a.hlsl -o a.test --backend dxc-*/reference")
        .exits(0)
        .says("2 PASS");
    assert!(pipeline(&sandbox).contains("71"), "no ray meets anything");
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

const DRAWN: &str = "struct Camera { transform: mat4x4f }
@group(0) @binding(0) var<uniform> camera: Camera;
struct Varyings {
  @builtin(position) position: vec4f,
  @location(0) shade: vec3f,
  @location(2) @interpolate(flat) kind: u32,
}
@vertex fn place(@location(0) at: vec3f, @location(2) kind: u32) -> Varyings {
  return Varyings(camera.transform * vec4(at, 1), at + 2, kind + 5);
}
@fragment fn paint(v: Varyings) -> @location(0) vec3f { return v.shade * f32(v.kind + 7); }
";

#[test]
fn each_stage_of_a_draw_gets_a_test_that_would_catch_a_change() {
    let sandbox = Sandbox::new();
    sandbox.file("a.wgsl", DRAWN);
    for (entry, companion, old, new) in [
        ("place", "source.frag.wgsl", "kind + 5", "kind + 6"),
        ("place", "source.frag.wgsl", "vec4(at, 1)", "vec4(at, 2)"),
        ("paint", "source.vert.wgsl", "v.kind + 7", "v.kind + 8"),
    ] {
        let command = format!("new a.wgsl -o a.test --force --entry {entry}");
        (sandbox.crosslit(&command).exits(0)).says("PASS: a.test [naga-spirv/reference]");
        let test = sandbox.read("a.test");
        assert!(test.contains(companion), "{test}");
        let run = "a.test --backend naga-spirv/reference --vary";
        (sandbox.run(run)).gives(&["a.test naga-spirv/reference PASS"]);
        sandbox.file("a.test", test.replace(old, new));
        (sandbox.run(run)).gives(&["a.test naga-spirv/reference FAIL compare"]);
    }
}

#[test]
#[ignore = "needs the toolchain"]
fn a_draw_gets_its_other_shader_in_every_language() {
    let sandbox = Sandbox::with_toolchain();
    let hlsl = "struct V { float4 p : SV_Position; float2 unused : A; float3 shade : B1; uint kind : C; };
        cbuffer Camera : register(b0) { float4x4 transform; };
        V place(float2 unread : D, float3 at : POSITION) {
          V v = { mul(transform, float4(at, 1)), at.xy, at, 3 }; return v; }
        float2 paint(V v, out float z : SV_Depth) : SV_Target1 { z = v.shade.x; return v.shade.yz * v.kind; }";
    let vert = "#version 450\nlayout(location = 0) in vec2 at; layout(location = 1) in mat2 turn;
        layout(location = 1) out Block { vec2 a[2]; flat int b; } o;
        void main() { gl_Position = vec4(at, 0, 1); o.a = vec2[](turn * at, at); o.b = 4; }";
    let frag = "#version 450\nlayout(location = 1) in vec2 a; layout(location = 1, component = 2) in float b;
        layout(location = 2) flat in ivec2 c; layout(location = 0) out vec4 o;
        void main() { o = vec4(a, b, c.y); }";
    sandbox.file("a.hlsl", hlsl);
    sandbox.file("a.vert", vert);
    sandbox.file("a.frag", frag);
    for stage in ["vert", "frag"] {
        let mut glslang = sandbox.command("glslang");
        let output = format!("{stage}.spv");
        glslang.args(["-V", &format!("a.{stage}"), "-o", &output]);
        assert!(glslang.status().unwrap().success());
    }
    for (shader, compilers) in [
        ("a.hlsl --entry place", "dxc-*"),
        ("a.hlsl --entry paint", "dxc-*"),
        ("a.vert", "glslang-spirv"),
        ("a.frag", "glslang-spirv"),
        ("vert.spv", "spirv-asm"),
        ("frag.spv", "spirv-asm"),
    ] {
        let command = format!("new {shader} -o a.test --force --backend {compilers}/reference");
        sandbox.crosslit(&command).exits(0).says("PASS: a.test");
        let test = sandbox.read("a.test");
        assert!(test.contains("Expect: ["), "{test}");
    }
}

#[test]
fn wgsl_gets_buffers_that_it_stays_inside_though_naga_would_clamp_the_index() {
    let sandbox = Sandbox::new();
    let source = "@group(0) @binding(0) var<storage> a: array<u32>;
        @group(0) @binding(1) var<storage, read_write> r: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { r[i] = a[i + 5]; }";
    sandbox.file("a.wgsl", source);
    sandbox.crosslit("new a.wgsl -o a.test").exits(0);
    let written = pipeline(&sandbox);
    assert!(
        written.contains("Name: a, Format: UInt32, Size: 32"),
        "{written}"
    );
}
