//! Indirect dispatches, printing, ray queries, cooperative matrices and narrow floats.

use std::fmt::Write;

use crate::drivers::with_drivers;
use crate::sandbox::Sandbox;

const INDIRECT: &str = "// ENTRY: count compute
// ENTRY: fill compute
//--- source.wgsl
@group(0) @binding(0) var<storage, read_write> groups: array<u32, 3>;
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(1) fn count() { groups = array(3, 1, 1); }
@compute @workgroup_size(1) fn fill(@builtin(workgroup_id) id: vec3u) { r[id.x] = id.x + 1; }
//--- pipeline.yaml
Buffers:
  - { Name: groups, Format: UInt32, Expect: [_, _, _] }
  - { Name: r, Format: UInt32, Data: [0, 0, 0, 0], Expect: [1, 2, 3, 0] }
Steps:
  - Dispatch: { Entry: count }
  - Dispatch: { Entry: fill, Indirect: groups }
";

#[test]
fn an_indirect_dispatch_has_the_groups_that_an_earlier_step_wrote() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", INDIRECT);
    sandbox.file(
        "b.test",
        INDIRECT.replace("groups = array(3, 1, 1)", "groups[0] = 3"),
    );
    sandbox.file("c.test", INDIRECT.replace("array(3, 1", "array(3, 70000"));
    (sandbox.run(". --backend naga-spirv/reference"))
        .gives(&[
            "a.test naga-spirv/reference PASS",
            "b.test naga-spirv/reference FAIL execute undefined-value",
            "c.test naga-spirv/reference FAIL execute",
        ])
        .says("an undefined value in `groups`")
        .says("the limit is 65535");
}

/// Each of two groups of two prints its ids, twice.
const PRINTING: &str = r#"//--- source.spvasm
OpCapability Shader
OpExtension "SPV_KHR_non_semantic_info"
%debug = OpExtInstImport "NonSemantic.DebugPrintf"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 2 1 1
%first = OpString "at %v3u"
%second = OpString "then %.1f"
OpDecorate %id BuiltIn GlobalInvocationId
%void = OpTypeVoid
%function = OpTypeFunction %void
%uint = OpTypeInt 32 0
%float = OpTypeFloat 32
%half = OpConstant %float 0.5
%uint3 = OpTypeVector %uint 3
%input = OpTypePointer Input %uint3
%id = OpVariable %input Input
%main = OpFunction %void None %function
%start = OpLabel
%ids = OpLoad %uint3 %id
%1 = OpExtInst %void %debug 1 %first %ids
%2 = OpExtInst %void %debug 1 %second %half
OpReturn
OpFunctionEnd
//--- pipeline.yaml
Buffers: []
DispatchParameters: { DispatchGroupCount: [2] }
"#;

#[test]
fn what_is_printed_is_checked_in_the_order_of_the_invocations() {
    let sandbox = Sandbox::new();
    let lines = "// CHECK-OUTPUT: at 0,0,0\n// CHECK-OUTPUT-NEXT: then 0.5\n\
        // CHECK-OUTPUT-NEXT: at 1,0,0\n// CHECK-OUTPUT: at 3,0,0\n";
    sandbox.file("a.test", format!("{lines}{PRINTING}"));
    sandbox.file(
        "b.test",
        format!("{lines}// CHECK-OUTPUT: at 2\n{PRINTING}"),
    );
    let (source, _) = PRINTING.split_once("//--- pipeline").unwrap();
    sandbox.file("c.test", format!("{lines}{source}"));
    sandbox.run("a.test b.test --vary").gives(&[
        "a.test spirv-asm/reference PASS",
        "b.test spirv-asm/reference FAIL compare",
    ]);
    (sandbox.run("c.test").exits(1)).says("this line checks nothing");
    let wrong = PRINTING.replace("%second %half", "%second");
    sandbox.file("d.test", wrong);
    (sandbox.run("d.test").says("`%.1f` has no argument")).says("it printed:");
}

/// A test that converts `from` to a float of `encoding`, and stores its bits and its value.
fn conversions(encoding: &str, decoration: &str, cases: &[(&str, u32, &str)]) -> String {
    let (bits, capability, extension) = match encoding {
        "BFloat16KHR" => (16, "BFloat16TypeKHR", "SPV_KHR_bfloat16"),
        _ => (8, "Float8EXT", "SPV_EXT_float8"),
    };
    let list =
        |each: fn(&(&str, u32, &str)) -> String| Vec::from_iter(cases.iter().map(each)).join(", ");
    format!(
        "//--- source.spvasm
; Version: 1.3
OpCapability Shader
OpCapability Int{bits}
OpCapability StorageBuffer16BitAccess
OpCapability {capability}
OpExtension \"{extension}\"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main \"main\" %id
OpExecutionMode %main LocalSize {count} 1 1
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %array ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %values DescriptorSet 0
OpDecorate %values Binding 0
OpDecorate %codes DescriptorSet 0
OpDecorate %codes Binding 1
{decoration}
%void = OpTypeVoid
%function = OpTypeFunction %void
%uint = OpTypeInt 32 0
%small = OpTypeInt {bits} 0
%float = OpTypeFloat 32
%narrow = OpTypeFloat {bits} {encoding}
%zero = OpConstant %uint 0
%array = OpTypeRuntimeArray %float
%block = OpTypeStruct %array
%to_block = OpTypePointer StorageBuffer %block
%to_float = OpTypePointer StorageBuffer %float
%input = OpTypePointer Input %uint
%id = OpVariable %input Input
%values = OpVariable %to_block StorageBuffer
%codes = OpVariable %to_block StorageBuffer
%main = OpFunction %void None %function
%start = OpLabel
%index = OpLoad %uint %id
%value_at = OpAccessChain %to_float %values %zero %index
%code_at = OpAccessChain %to_float %codes %zero %index
%given = OpLoad %float %value_at
%converted = OpFConvert %narrow %given
%back = OpFConvert %float %converted
%code = OpBitcast %small %converted
%number = OpConvertUToF %float %code
OpStore %value_at %back
OpStore %code_at %number
OpReturn
OpFunctionEnd
//--- pipeline.yaml
Buffers:
  - {{ Name: values, Format: Float32, Data: [{}], Expect: [{}] }}
  - {{ Name: codes, Format: Float32, Expect: [{}] }}
",
        list(|it| it.0.into()),
        list(|it| it.2.into()),
        list(|it| it.1.to_string()),
        count = cases.len(),
    )
}

#[test]
fn narrow_floats_round_to_nearest_even_and_overflow_as_their_encodings_do() {
    let sandbox = Sandbox::new();
    let saturated = "OpDecorate %converted SaturatedToLargestFloat8NormalConversionEXT";
    let tests = [
        conversions(
            "BFloat16KHR",
            "",
            &[
                ("1", 0x3f80, "1"),
                ("1.00390625", 0x3f80, "1"),
                ("1.01171875", 0x3f82, "1.015625"),
                ("-0.0", 0x8000, "-0.0"),
                ("3.4e38", 0x7f80, "inf"),
                ("nan", 0x7fff, "nan"),
            ],
        ),
        conversions(
            "BFloat16KHR",
            "OpDecorate %converted FPRoundingMode RTZ",
            &[
                ("-1.0078", 0xbf80, "-1"),
                ("3.4e38", 0x7f7f, "3.3895314e38"),
                ("-inf", 0xff80, "-inf"),
            ],
        ),
        conversions(
            "Float8E4M3EXT",
            "",
            &[
                ("448", 0x7e, "448"),
                ("464", 0x7e, "448"),
                ("465", 0x7f, "nan"),
                ("-1.0625", 0xb8, "-1"),
                ("0.001953125", 0x01, "0.001953125"),
                ("0.0009765625", 0, "0"),
                ("0.015", 0x08, "0.015625"),
            ],
        ),
        conversions(
            "Float8E4M3EXT",
            saturated,
            &[("1e30", 0x7e, "448"), ("-inf", 0xfe, "-448")],
        ),
        conversions(
            "Float8E5M2EXT",
            "",
            &[
                ("57344", 0x7b, "57344"),
                ("61440", 0x7c, "inf"),
                ("1.375", 0x3e, "1.5"),
                ("1.52587890625e-5", 0x01, "1.52587890625e-5"),
            ],
        ),
    ];
    for (number, test) in tests.iter().enumerate() {
        sandbox.file(&format!("{number}.test"), test);
    }
    (sandbox.run(". --shortcuts compare").exits(0)).says("5 PASS");
}

/// Seeded rays through a seeded scene. Each reports its nearest hit, and all that it meets.
fn random_scene(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut instances = String::new();
    for index in 0..6 {
        let mut entry = |at: usize| random.f32() * 0.8 - 0.4 + f32::from(at.is_multiple_of(5));
        let transform: [f32; 12] = std::array::from_fn(&mut entry);
        let flags = [
            "",
            "TriangleCullDisable",
            "TriangleFrontCounterclockwise",
            "ForceOpaque",
            "ForceNonOpaque",
        ];
        let (flag, mask) = (flags[random.usize(..flags.len())], random.u8(1..4));
        writeln!(
            instances,
            "        - {{ BLAS: mesh, Transform: {transform:?}, InstanceID: {}, InstanceMask: {mask}, InstanceFlags: [{flag}] }}",
            10 * index
        )
        .unwrap();
    }
    format!(
        "// REQUIRES: SM_6_5
//--- source.hlsl
StructuredBuffer<float> numbers : register(t0);
RWStructuredBuffer<uint> ids : register(u1);
RWStructuredBuffer<float> places : register(u2);
RaytracingAccelerationStructure scene : register(t3);
float3 vector_at(uint i) {{ return float3(numbers[i], numbers[i + 1], numbers[i + 2]); }}
[numthreads(64, 1, 1)]
void main(uint i : SV_GroupIndex) {{
  static const uint flags[] = {{ 0, 0x1, 0x2, 0x10, 0x20, 0x40, 0x80, 0x21 }};
  RayDesc ray = {{ 2 * vector_at(6 * i), 0.125, vector_at(6 * i + 3) - 2 * vector_at(6 * i), 4 }};
  RayQuery<RAY_FLAG_NONE> q, every;
  q.TraceRayInline(scene, flags[i % 8], 1 + i / 8 % 3, ray);
  while (q.Proceed())
    if (q.CandidatePrimitiveIndex() % 3 != 0)
      q.CommitNonOpaqueTriangleHit();
  uint all = 0, nearest = 0;
  float3 place = 0;
  every.TraceRayInline(scene, RAY_FLAG_FORCE_NON_OPAQUE, 0xff, ray);
  while (every.Proceed())
    all += 1000 + every.CandidatePrimitiveIndex() * (1 + every.CandidateInstanceIndex());
  if (q.CommittedStatus() == COMMITTED_TRIANGLE_HIT) {{
    nearest = 1 + q.CommittedTriangleFrontFace() + 2 * q.CommittedGeometryIndex() + 10 * q.CommittedPrimitiveIndex()
        + 1000 * q.CommittedInstanceID();
    place = float3(q.CommittedRayT(), q.CommittedTriangleBarycentrics());
  }}
  ids[2 * i] = all, ids[2 * i + 1] = nearest;
  places[3 * i] = place.x, places[3 * i + 1] = place.y, places[3 * i + 2] = place.z;
}}
//--- pipeline.yaml
Buffers:
  - {{ Name: numbers, Format: Float32, Size: 1536, Fill: {{ Random: {seed}, Min: -1, Max: 1 }} }}
  - {{ Name: ids, Format: UInt32, Size: 512, Expect: reference }}
  - {{ Name: places, Format: Float32, Size: 768, Expect: reference, Epsilon: 0.001 }}
  - {{ Name: solid, Format: Float32, Size: 360, Fill: {{ Random: 1{seed}, Min: -1, Max: 1 }} }}
  - {{ Name: clear, Format: Float32, Size: 720, Fill: {{ Random: 2{seed}, Min: -1, Max: 1 }} }}
AccelerationStructures:
  BLAS:
    - Name: mesh
      Triangles: [{{ VertexBuffer: solid, VertexCount: 30 }}, {{ VertexBuffer: clear, VertexCount: 60, Opaque: false }}]
  TLAS:
    - Name: scene
      Instances:
{instances}"
    )
}

#[test]
#[ignore = "needs the toolchain"]
fn rays_meet_the_same_in_random_scenes_as_on_lavapipe() {
    let sandbox = with_drivers();
    for seed in 0..20 {
        sandbox.file(&format!("{seed}.test"), random_scene(seed));
    }
    let backends = "--backend dxc-*/reference --backend dxc-spirv/lavapipe";
    let run = sandbox.run(&format!(
        ". {backends} --shortcuts compare --validation-layers"
    ));
    run.exits(0).says("60 PASS");
}

#[test]
#[ignore = "needs the toolchain"]
fn drivers_dispatch_indirectly_and_print() {
    let sandbox = with_drivers();
    sandbox.file("a.test", INDIRECT);
    (sandbox.run("a.test --backend naga-spirv/lavapipe --validation-layers"))
        .gives(&["a.test naga-spirv/lavapipe PASS"]);
    let kernel = "// CHECK-OUTPUT: seen 41 and 41,8\n//--- source.cl
        kernel void k(global int *a) { printf(\"seen %d and %v2hld\\n\", a[0], (int2)(a[0], 8)); }
//--- pipeline.yaml\nBuffers: [{ Name: a, Format: Int32, Data: [41] }]\n";
    sandbox.file("one.test", kernel);
    sandbox.file("two.test", format!("{kernel}GroupSize: [2]\n"));
    sandbox.file("wrong.test", kernel.replace("[41]", "[42]"));
    (sandbox.run("one.test two.test wrong.test --backend clang-opencl/intel-cpu")).gives(&[
        "one.test clang-opencl/intel-cpu PASS",
        "two.test clang-opencl/intel-cpu UNSUPPORTED",
        "wrong.test clang-opencl/intel-cpu FAIL compare",
    ]);
}

#[test]
#[ignore = "needs the toolchain"]
fn an_amber_script_may_have_a_kernel_or_passes() {
    let sandbox = Sandbox::with_toolchain();
    let kernel = "#!amber\nSHADER compute k OPENCL-C
kernel void scale(global int *v, int by) { v[get_global_id(0)] = by * EXTRA + get_work_dim(); }\nEND
BUFFER v DATA_TYPE int32 SIZE 4 FILL 0
PIPELINE compute p\nATTACH k ENTRY_POINT scale SPECIALIZE 0 AS uint32 2
COMPILE_OPTIONS k\n-pod-ubo -DEXTRA=2\nEND
BIND BUFFER v KERNEL ARG_NUMBER 0\nSET KERNEL ARG_NAME by AS int32 50\nEND
RUN p 2 1 1\nEXPECT v IDX 0 EQ 103 103 103 103\n";
    // Only the pass keeps the index within the array.
    let passes = "#!amber\nSHADER compute s GLSL\n#version 450
layout(binding = 0) buffer B { uint at; uint v[2]; };\nvoid main() { v[at] = 7; }\nEND
BUFFER b DATA_TYPE uint32 DATA 5 0 0 END
PIPELINE compute p\nATTACH s\nSHADER_OPTIMIZATION s\n--graphics-robust-access\nEND
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\nEXPECT b IDX 0 EQ 5 0 7\n";
    sandbox
        .file("kernel.amber", kernel)
        .file("passes.amber", passes);
    sandbox.run(". --backend */reference").gives(&[
        "kernel.amber clang-opencl/reference PASS",
        "passes.amber glslang-spirv/reference PASS",
    ]);
}
