//! Real drivers are given only what their API allows.

use crate::drivers::with_drivers;

/// A GLSL test that declares `declarations` and runs `body`. `rest` follows the buffer `r`.
fn test(declarations: &str, body: &str, rest: &str) -> String {
    format!(
        "//--- source.comp
#version 450
#extension GL_EXT_samplerless_texture_functions : require
layout(binding = 0) buffer R {{ float r; }};
{declarations}
void main() {{ {body} }}
//--- pipeline.yaml
Buffers:
  - {{ Name: r, Format: Float32, Expect: [1] }}
{rest}
"
    )
}

#[test]
#[ignore = "needs the toolchain"]
fn the_validation_layer_has_nothing_to_say() {
    let image = |format: &str, channels, data: &str| {
        format!(
            "  - {{ Name: t, Format: {format}, Channels: {channels}, Data: [{data}], OutputProps: {{ Width: 1, Height: 1 }} }}\n"
        )
    };
    let one = &image("Float32", 1, "1");
    let unnormalized = &format!("{one}Samplers: [{{ Name: t, Normalized: false }}]");
    let normalized = &format!("{one}Samplers: [{{ Name: t }}]");
    let depth = "  - { Name: t, Format: Depth16, Channels: 1, Data: [0, 0, 0, 0, 0, 0, 0, 0, 0, 65535], \
                 OutputProps: { Width: 3, Height: 3, MipLevels: 2 } }";
    let pushed = "PushConstants: [{ Values: [{ Format: Float32, Data: [1] }] }]";
    let block = |rest| format!("layout(push_constant) uniform P {{ float used; {rest} }};");
    let bound = |ty| format!("layout(binding = 1) uniform {ty} t;");
    let fetch = "r = texelFetch(t, ivec2(0), 0).x;";
    let offset = |x| format!("r = textureLodOffset(t, vec2(0.5), 0, ivec2({x}, 0)).x;");
    let cases = [
        (
            test(
                &bound("texture2D"),
                "r = texelFetch(t, ivec2(0), 1).x;",
                depth,
            ),
            "PASS",
        ),
        (test(&block("uint unused;"), "r = used;", pushed), "PASS"),
        (
            test(
                &block("layout(row_major) mat2x3 m; vec3 a[2];"),
                "r = used;",
                pushed,
            ),
            "PASS",
        ),
        (
            test(&block("vec4 a[900];"), "r = used;", pushed),
            "UNSUPPORTED",
        ),
        (
            test(
                &bound("sampler2D"),
                "r = textureLod(t, vec2(0.5), 0).x;",
                unnormalized,
            ),
            "PASS",
        ),
        (
            test(&bound("sampler2D"), &offset(1), unnormalized),
            "UNSUPPORTED",
        ),
        (
            test(
                &bound("sampler2D"),
                "r = textureProjLod(t, vec3(1), 0).x;",
                unnormalized,
            ),
            "UNSUPPORTED",
        ),
        (test(&bound("sampler2D"), &offset(7), normalized), "PASS"),
        (
            test(&bound("itexture2D"), fetch, &image("Int8", 1, "1")),
            "PASS",
        ),
        (
            test(&bound("utexture2D"), fetch, &image("Int8", 1, "1")),
            "FAIL execute",
        ),
        (test(&bound("utexture2D"), fetch, one), "FAIL execute"),
        (
            test(&bound("texture2D"), fetch, &image("UInt32", 1, "1")),
            "FAIL execute",
        ),
    ];
    let sandbox = with_drivers();
    let mut wanted = Vec::new();
    for (number, (text, verdict)) in cases.iter().enumerate() {
        sandbox.file(&format!("{number}.test"), text);
        wanted.push(format!("{number}.test glslang-spirv/lavapipe {verdict}"));
    }
    let run = sandbox.run("--backend glslang-spirv/lavapipe --validation-layers");
    run.gives(&Vec::from_iter(wanted.iter().map(String::as_str)));
    assert!(!run.json.to_string().contains("VUID"), "{}", run.text);
}

#[test]
#[ignore = "needs the toolchain"]
fn the_kernels_of_one_source_share_its_variables() {
    let sandbox = with_drivers();
    let test = "// FLAGS(clang-opencl): -cl-std=CL2.0
//--- source.cl
global int total = 1;
kernel void add(global int *r) { total += 2; }
kernel void get(global int *r) { r[0] = total; }
//--- pipeline.yaml
GroupSize: [1, 1, 1]
Buffers: [{ Name: r, Format: Int32, Expect: [3] }]
Steps: [{ Dispatch: { Entry: add } }, { Dispatch: { Entry: get } }]
";
    sandbox.file("a.test", test).run("").gives(&[
        "a.test clang-opencl/reference PASS",
        "a.test clang-opencl/intel-cpu PASS",
        "a.test clang-opencl/pocl PASS",
    ]);
}

/// Oclgrind is an OpenCL 1.2 driver.
#[test]
#[ignore = "needs the toolchain"]
fn a_driver_without_spirv_still_runs_host_programs() {
    let sandbox = with_drivers();
    let table = format!(
        "[device.old]\napi = 'opencl'\nloader = '{}/devices/lib/libOpenCL.so.1'\n\
         env = {{ OCL_ICD_VENDORS = 'old.icd' }}",
        std::env::var("TOOLCHAIN").unwrap()
    );
    sandbox.file("old.icd", "/usr/lib/oclgrind/liboclgrind-rt-icd.so\n");
    sandbox.file("crosslit.toml", table);
    sandbox.file(
        "host.test",
        "RUN: %on_device sh -c 'test $CROSSLIT_DEVICE = old'",
    );
    let kernel = "//--- source.cl\nkernel void f(global int *r) { r[0] = 1; }\n\
                  //--- pipeline.yaml\nBuffers: [{ Name: r, Format: Int32, Expect: [1] }]";
    sandbox.file("kernel.test", kernel);
    sandbox
        .run("--backend old --backend clang-opencl/old")
        .gives(&[
            "host.test old PASS",
            "kernel.test clang-opencl/old UNSUPPORTED",
        ]);
}
