//! What WGSL leaves to its host: overrides, and the number of groups.

use crate::sandbox::Sandbox;

fn constant(id: u32, ty: &str, value: &str) -> String {
    format!("{{ ConstantID: {id}, Type: {ty}, Value: {value} }}")
}

fn overrides() -> String {
    let step = |constants: &[String], expected: f32| {
        format!(
            "  - Dispatch: {{ SpecializationConstants: [{}] }}\n  - Check: {{ Name: r, Expect: [{expected}] }}\n",
            constants.join(", ")
        )
    };
    let scale = |value| constant(1, "Float32", value);
    let steps = [
        step(&[scale("0.5")], 1.0),
        step(&[scale("2"), constant(2, "Int32", "-3")], -6.0),
        step(
            &[
                scale("2"),
                constant(3, "Bool", "true"),
                constant(9, "UInt32", "1"),
            ],
            5.0,
        ),
        step(&[scale("0.5")], 1.0),
    ];
    format!(
        "//--- source.wgsl
@id(1) override scale: f32;
@id(2) override count: i32 = 2;
@id(3) override more: bool = false;
@group(0) @binding(0) var<storage, read_write> r: array<f32>;
@compute @workgroup_size(1) fn main() {{ r[0] = scale * f32(count) + f32(more); }}
//--- pipeline.yaml
Buffers: [{{ Name: r, Format: Float32, FillSize: 4 }}]
Steps:
{}",
        steps.concat()
    )
}

const GROUPS: &str = "//--- source.wgsl
struct Ids { @builtin(num_workgroups) count: vec3u, @builtin(workgroup_id) group: vec3u }
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
@compute @workgroup_size(1) fn main(ids: Ids) {
    if all(ids.group == vec3u()) { r[0] = dot(ids.count, vec3u(100, 10, 1)); }
}
//--- pipeline.yaml
Buffers: [{ Name: r, Format: UInt32, Expect: [123] }]
Steps:
  - Dispatch: { DispatchGroupCount: [3, 2, 1] }
  - Check: { Name: r, Expect: [321] }
  - Dispatch: { DispatchGroupCount: [1, 2, 3] }
";

#[test]
fn each_dispatch_has_its_own_overrides() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", overrides());
    sandbox.file(
        "wide.test",
        overrides().replace("Type: Float32", "Type: Float64"),
    );
    sandbox.run("").says("@id(1)").gives(&[
        "a.test naga-spirv/reference PASS",
        "wide.test naga-spirv/reference UNRESOLVED",
    ]);
}

#[test]
#[ignore = "needs the toolchain"]
fn both_reach_dxil() {
    let sandbox = Sandbox::with_toolchain();
    sandbox.file("a.test", overrides()).file("b.test", GROUPS);
    sandbox.run("--backend naga-dxil/reference").gives(&[
        "a.test naga-dxil/reference PASS",
        "b.test naga-dxil/reference PASS",
    ]);
}
