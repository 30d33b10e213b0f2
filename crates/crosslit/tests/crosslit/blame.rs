//! `--vary`, and whose fault a failure is, with real compilers and devices.

use crate::sandbox::Sandbox;

/// A shader of one group with the buffers `a` and `r`, whose keys follow their formats.
fn hlsl(element: &str, threads: u32, body: &str, a: &str, r: &str) -> String {
    let format = match element {
        "float" => "Float32",
        _ => "Int32",
    };
    format!(
        "//--- source.hlsl\nRWStructuredBuffer<{element}> a : register(u0);\n\
         RWStructuredBuffer<{element}> r : register(u1);\n[numthreads({threads}, 1, 1)]\n\
         void main(uint i : SV_GroupIndex) {{ {body} }}\n//--- pipeline.yaml\nBuffers:\n\
         - {{ Name: a, Format: {format}, Data: {a} }}\n- {{ Name: r, Format: {format}, {r} }}\n"
    )
}

#[test]
fn the_command_that_reproduces_a_lucky_pass_names_its_variation() {
    let sandbox = Sandbox::new();
    sandbox.file(
        "a.test",
        "//--- source.wgsl\n@group(0) @binding(0) var<storage, read_write> r: atomic<u32>;\n\
         @compute @workgroup_size(1)\n\
         fn main(@builtin(workgroup_id) g: vec3u) { atomicExchange(&r, g.x); }\n\
         //--- pipeline.yaml\nBuffers: [{ Name: r, Format: UInt32, Data: [0], Expect: [1] }]\n\
         DispatchParameters: { DispatchGroupCount: [2, 1, 1] }\n",
    );
    sandbox.run("").exits(0);
    let varied = sandbox.run("--vary");
    varied.gives(&["a.test naga-spirv/reference FAIL compare"]);
    assert_eq!(varied.blames("naga-spirv/reference"), "test");
    let command = varied.results()[0]["reproduce"].as_str().unwrap();
    assert!(command.ends_with("--variation=backward"), "{command}");
    sandbox
        .crosslit(command.trim_start_matches("crosslit"))
        .exits(1);
    sandbox
        .run("--variation sideways")
        .exits(2)
        .says("the variations are");
}

#[test]
#[ignore = "needs the toolchain"]
fn a_party_is_named_only_on_evidence() {
    let lit = "r[0] = lit(a[0], a[1], a[2]).z;";
    let lit = |r| hlsl("float", 1, lit, "[0.5, 0.5, 3]", r);
    let by_vote = lit("Size: 4, Expect: reference, Epsilon: 0.001");
    let sum = "int sum = WaveActiveSum(1); if (i == 0) r[0] = sum;";
    let unset = "int x; if (a[0] != 0) x = 5; r[0] = x;";
    let (spirv, both) = (
        "dxc-spirv/reference",
        "--backend dxc-spirv/reference --backend dxc-dxil/reference",
    );
    for (test, backends, failing, party) in [
        (
            lit("Expect: [0.125], Epsilon: 0.001"),
            both,
            spirv,
            "compiler",
        ),
        (by_vote.clone(), both, "dxc-dxil/reference", "unknown"),
        (
            by_vote,
            &format!("{both} --backend slang-spirv/reference"),
            spirv,
            "compiler",
        ),
        (
            hlsl("int", 1, "r[0] = a[0];", "[1]", "Expect: [2]"),
            both,
            spirv,
            "test",
        ),
        (
            hlsl("int", 1, "r[0] = a[0] % a[1];", "[-17, -5]", "Expect: [-2]"),
            both,
            spirv,
            "compiler",
        ),
        (
            hlsl("int", 1, unset, "[0]", "Expect: [5]"),
            both,
            spirv,
            "undefined-behaviour",
        ),
        (
            hlsl("int", 32, sum, "[0]", "Expect: [32]"),
            "--backend slang-spirv/lavapipe",
            "slang-spirv/lavapipe",
            "test",
        ),
    ] {
        let sandbox = Sandbox::with_toolchain();
        let devices = format!("{}/devices.toml", std::env::var("TOOLCHAIN").unwrap());
        sandbox.file("crosslit.toml", std::fs::read(devices).unwrap());
        let run = sandbox.file("a.test", &test).run(backends);
        assert_eq!(run.exits(1).blames(failing), party, "{test}\n{}", run.text);
    }
}
