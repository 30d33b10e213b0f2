//! A pipeline's data files, its missing bindings and its schema.

use serde_json::Value;

use crate::sandbox::{DOUBLE, Sandbox, expecting};

const THREE_AND_FOUR: [u8; 8] = [3, 0, 0, 0, 4, 0, 0, 0];

fn from_a_file(values: &str) -> String {
    expecting(values).replace("Data: [3, 4]", "File: in put.bin")
}

#[test]
fn a_data_file_is_beside_the_test_for_every_command() {
    let sandbox = Sandbox::new();
    sandbox
        .file("s/in put.bin", THREE_AND_FOUR)
        .file("s/a.test", DOUBLE.to_owned() + &from_a_file("[0, 0]"));
    sandbox.crosslit("lint s").exits(0);
    sandbox
        .run("s --keep kept")
        .gives(&["a.test naga-spirv/reference FAIL compare"]);
    let copy = sandbox.run("kept/a.test/naga-spirv@reference/a.test");
    copy.gives(&["a.test naga-spirv/reference FAIL compare"]);
    sandbox
        .crosslit("bless --expect s")
        .says("only naga-spirv gave them");
    sandbox
        .file("s/a.test", DOUBLE.to_owned() + &from_a_file("[6, 8]"))
        .run("s")
        .exits(0);
}

#[test]
#[ignore = "needs the toolchain"]
fn the_long_form_finds_its_data_file_too() {
    let sandbox = Sandbox::with_toolchain();
    let test = format!(
        "//--- source.hlsl\nRWStructuredBuffer<uint> a : register(u0), r : register(u1);\n\
         [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {{ r[i] = 2 * a[i]; }}\n{}//--- end\n\
         # RUN: split-file %s %t\n# RUN: %dxc_target -T cs_6_5 -Fo %t.o %t/source.hlsl\n",
        from_a_file("[6, 8]")
    );
    let copied = "# RUN: cp %t/pipeline.yaml %t/other.yaml && echo '#' >> %t/other.yaml\n\
                  # RUN: cp %S/*.bin %t && cd %t && %offloader other.yaml %t.o\n";
    sandbox
        .file("s/in put.bin", THREE_AND_FOUR)
        .file(
            "s/a.test",
            test.clone() + "# RUN: %offloader %t/pipeline.yaml %t.o\n",
        )
        .file("s/b.test", test + copied);
    sandbox.run("s --backend dxc-dxil/reference").gives(&[
        "a.test dxc-dxil/reference PASS",
        "b.test dxc-dxil/reference PASS",
    ]);
    sandbox
        .crosslit("show s/a.test --backend dxc-dxil")
        .exits(0)
        .says("@dx.op.");
}

#[test]
fn one_message_has_every_missing_binding() {
    let source = DOUBLE.replace("2 * a[i]", "a[i] + b + c[0]")
        + "@group(0) @binding(7) var<uniform> b: u32;\n\
           @group(1) @binding(0) var<storage> c: array<u32>;\n\
           @group(1) @binding(1) var<storage> unused: array<u32>;\n";
    let sandbox = Sandbox::new();
    let run = sandbox
        .file("a.test", source + &expecting("[0, 0]"))
        .run("");
    let message = run.exits(1).results()[0]["message"].as_str().unwrap();
    let lines = message
        .lines()
        .filter_map(|it| Some(it.split_once("`, a ")?.1));
    assert_eq!(
        Vec::from_iter(lines),
        [
            "constant buffer in set 0, `VulkanBinding: { Binding: 7 }`",
            "buffer in set 1, `VulkanBinding: { Binding: 0 }`"
        ]
    );
}

#[test]
#[ignore = "needs the toolchain"]
fn a_register_is_missing_if_it_is_bound_in_another_class() {
    let test = "//--- source.hlsl
Buffer<uint> a : register(t0);
cbuffer C : register(b3, space1) { uint k; }
RWStructuredBuffer<uint> r : register(u0);
[numthreads(1, 1, 1)] void main() { r[0] = a[0] + k; }
//--- pipeline.yaml
Buffers: [{ Name: r, Format: UInt32, Expect: [1] }]
DescriptorSets: [{ Resources: [{ Name: r, Kind: RWStructuredBuffer, DirectXBinding: { Register: 0 } }] }]
";
    let sandbox = Sandbox::with_toolchain();
    let run = sandbox
        .file("a.test", test)
        .run("--backend dxc-dxil/reference");
    run.exits(1)
        .says("a texel buffer at t0, `DirectXBinding: { Register: 0, Space: 0 }`")
        .says("a constant buffer at b3, `DirectXBinding: { Register: 3, Space: 1 }`");
    assert!(!run.text.contains("at u0"));
}

/// The message for an unknown key or name lists the known ones.
#[test]
fn the_schema_has_the_keys_and_names_that_are_read() {
    let sandbox = Sandbox::new();
    let schema: Value = serde_json::from_str(&sandbox.crosslit("schema pipeline").text).unwrap();
    let buffer = |keys: &str| format!("Buffers: [{{ Name: r, Format: Float32, {keys} }}]");
    let beside = |text: &str| format!("{}\n{text}", buffer("Size: 4"));
    let resource = |keys| {
        beside(&format!(
            "DescriptorSets: [{{ Resources: [{{ Name: r, {keys} }}] }}]"
        ))
    };
    let sampler = |keys| beside(&format!("Samplers: [{{ Name: s, {keys} }}]"));
    let step = |text| beside(&format!("Steps: [{{ {text} }}]"));
    let pixel = "Shaders: [{ Stage: Vertex }, { Stage: Pixel }]";
    let drawing = |key, text| beside(&format!("{pixel}\n{key}: {{ {text} }}"));
    for (definition, yaml) in [
        ("stage", beside("Shaders: [{ Stage: zz }]")),
        ("draw", step("Draw: { zz: 1 }")),
        ("clear", step("Clear: { zz: 1 }")),
        ("bindings", drawing("Bindings", "zz: 1")),
        ("topology", drawing("Bindings", "Topology: zz")),
        (
            "attribute",
            drawing("Bindings", "VertexAttributes: [{ zz: 1 }]"),
        ),
        ("drawState", drawing("DrawState", "zz: 1")),
        ("viewport", drawing("DrawState", "Viewport: { zz: 1 }")),
        ("depthBias", drawing("DrawState", "DepthBias: { zz: 1 }")),
        ("comparison", drawing("DrawState", "DepthCompare: zz")),
        ("stencil", drawing("DrawState", "Stencil: { zz: 1 }")),
        ("stencilOp", drawing("DrawState", "Stencil: { Pass: zz }")),
        ("blend", drawing("DrawState", "Blend: { zz: 1 }")),
        (
            "equation",
            drawing("DrawState", "Blend: { Alpha: { zz: 1 } }"),
        ),
        ("factor", drawing("DrawState", "Blend: { Src: zz }")),
        ("", beside("zz: 1")),
        ("buffer", buffer("zz: 1")),
        ("format", "Buffers: [{ Name: r, Format: zz }]".into()),
        (
            "addressOf",
            "Buffers: [{ Name: r, Format: UInt64, Data: [{ zz: 1 }] }]".into(),
        ),
        ("fill", buffer("Size: 4, Fill: { zz: 1 }")),
        ("field", buffer("Fields: [{ zz: 1 }]")),
        ("image", buffer("OutputProps: { zz: 1 }")),
        ("choice", buffer("Expect: [{ zz: 1 }]")),
        ("denormals", buffer("Expect: [1], DenormMode: zz")),
        ("resource", resource("zz: 1")),
        ("kind", resource("Kind: zz")),
        ("register", resource("DirectXBinding: { zz: 1 }")),
        ("binding", resource("VulkanBinding: { zz: 1 }")),
        ("sampler", sampler("zz: 1")),
        ("sampling", sampler("Elements: [{ zz: 1 }]")),
        ("address", sampler("Address: zz")),
        ("filter", sampler("MinFilter: zz")),
        ("step", step("zz: 1")),
        ("dispatch", step("Dispatch: { zz: 1 }")),
        (
            "constant",
            step("Dispatch: { SpecializationConstants: [{ zz: 1 }] }"),
        ),
        ("copy", step("Copy: { zz: 1 }")),
        ("check", step("Check: { zz: 1 }")),
        ("shader", beside("Shaders: [{ zz: 1 }]")),
        ("pushConstants", beside("PushConstants: [{ zz: 1 }]")),
        ("parameters", beside("DispatchParameters: { zz: 1 }")),
        ("result", beside("Results: [{ zz: 1 }]")),
        (
            "rootParameter",
            beside("RuntimeSettings: { DirectX: { RootParameters: [{ zz: 1 }] } }"),
        ),
    ] {
        let message = sandbox.file("p.yaml", yaml).crosslit("exec p.yaml").text;
        let first = message
            .lines()
            .next()
            .unwrap()
            .trim_end_matches(", found `zz`");
        let (_, known) = first
            .split_once(" here are ")
            .or(first.split_once("one of "))
            .unwrap();
        let mut read = Vec::from_iter(known.split(", "));
        let own = schema["definitions"].get(definition).unwrap_or(&schema);
        let mut described = match (own["properties"].as_object(), own["enum"].as_array()) {
            (Some(keys), _) => Vec::from_iter(keys.keys().map(String::as_str)),
            (_, names) => Vec::from_iter(names.unwrap().iter().filter_map(Value::as_str)),
        };
        read.sort();
        described.sort();
        assert_eq!(described, read, "{definition}");
    }
}
