//! Draws: their state, their wrong images, and their agreement with real drivers.

use std::fs;

use fastrand::Rng;
use pipeline::Bitmap;

use crate::drivers::with_drivers;
use crate::sandbox::{CROSSLIT, Sandbox};

const ON_REFERENCE: &str = "--backend naga-spirv/reference";

/// Each vertex has a position and a colour.
const SHADERS: &str = "// ENTRY: place vertex
// ENTRY: paint fragment
//--- source.wgsl
struct Vertex { @builtin(position) position: vec4f, @location(0) colour: vec4f }
@vertex fn place(@location(0) position: vec4f, @location(1) colour: vec4f) -> Vertex {
  return Vertex(position, colour);
}
@fragment fn paint(vertex: Vertex) -> @location(0) vec4f { return vertex.colour; }
//--- pipeline.yaml
";
const ATTRIBUTES: &str = "VertexBuffer: vertices, VertexAttributes: \
     [{ Format: Float32, Channels: 4 }, { Format: Float32, Channels: 4 }]";

/// A triangle that covers the viewport, at one depth and in one grey.
fn cover(depth: f32, grey: f32) -> Vec<f32> {
    let vertex = |[x, y]: [f32; 2]| [x, y, depth, 1.0, grey, grey, grey, grey];
    [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]
        .map(vertex)
        .concat()
}

/// A test that draws to `colour`, which is 2 by 1 pixels of one channel.
fn drawing(vertices: &[f32], bindings: &str, rest: &str, expected: &str) -> String {
    format!(
        "{SHADERS}Bindings: {{ RenderTarget: colour, {ATTRIBUTES}, {bindings} }}
Buffers:
  - {{ Name: vertices, Format: Float32, Data: {vertices:?} }}
  - {{ Name: colour, Format: Float32, OutputProps: {{ Width: 2 }}, Expect: {expected} }}
{rest}
"
    )
}

/// Each has its name, and draws a near triangle of 0.25 and then a far one of 0.5.
fn states() -> Vec<(&'static str, String)> {
    let vertices = [cover(0.25, 0.25), cover(0.75, 0.5)].concat();
    let stencil = "  - { Name: s, Format: UInt8, OutputProps: { Width: 2 }, Data: [1, 2], Expect: [1, 4] }
DrawState: { DepthCompare: Always, Stencil: { Compare: Less, Reference: 1, Pass: IncrementAndClamp } }";
    let depths = "  - { Name: d, Format: Depth32, OutputProps: { Width: 2 }, Data: [0, 1], Expect: [0, 0.25] }";
    let steps = "Steps: [{ Clear: { Name: colour, Value: 2 } }, { Draw: { DrawState: { Viewport: { X: 1, Width: 1 } } } }]";
    let indices = "  - { Name: i, Format: UInt16, Data: [3, 4, 5] }";
    let blend = "DrawState: { DepthCompare: Always, Blend: { Src: SrcAlpha, Dst: One } }";
    let cases = [
        ("nearest", "", "", "[0.25, 0.25]"),
        (
            "last",
            "",
            "DrawState: { DepthCompare: Always }",
            "[0.5, 0.5]",
        ),
        (
            "unwritten-depth",
            "",
            "DrawState: { DepthWrite: false }",
            "[0.5, 0.5]",
        ),
        ("culled", "", "DrawState: { CullMode: Front }", "[0, 0]"),
        (
            "not-culled",
            "",
            "DrawState: { CullMode: Back }",
            "[0.25, 0.25]",
        ),
        ("masked", "", "DrawState: { WriteMask: GBA }", "[0, 0]"),
        ("blended", "", blend, "[0.3125, 0.3125]"),
        (
            "first-vertex",
            "",
            "DispatchParameters: { FirstVertex: 3 }",
            "[0.5, 0.5]",
        ),
        ("indexed", "IndexBuffer: i", indices, "[0.5, 0.5]"),
        ("stencil", "StencilBuffer: s", stencil, "[0, 0.5]"),
        ("depths", "DepthBuffer: d", depths, "[0, 0.25]"),
        ("steps", "", steps, "[2, 0.25]"),
    ];
    let test =
        |(name, bindings, rest, expected)| (name, drawing(&vertices, bindings, rest, expected));
    cases.map(test).into()
}

fn each_state_passes(sandbox: &Sandbox, backend: &str, options: &str) {
    let mut expected = Vec::new();
    for (name, test) in states() {
        sandbox.file(&format!("{name}.test"), test);
        expected.push(format!("{name}.test {backend} PASS"));
    }
    let run = sandbox.run(&format!("--backend {backend} {options}"));
    run.gives(&Vec::from_iter(expected.iter().map(String::as_str)));
}

#[test]
fn each_part_of_the_state_has_its_effect() {
    each_state_passes(
        &Sandbox::new(),
        "naga-spirv/reference",
        "--shortcuts compare",
    );
}

#[test]
#[ignore = "needs the toolchain"]
fn drivers_agree_on_each_part_of_the_state() {
    for backend in ["naga-spirv/lavapipe", "naga-spirv/swiftshader"] {
        each_state_passes(&with_drivers(), backend, "--validation-layers");
    }
}

#[test]
fn a_wrong_image_is_counted_shown_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.file("a.test", drawing(&cover(0.0, 1.0), "", "", "[1, 0]"));
    let run = sandbox.run(&format!("{ON_REFERENCE} --keep kept"));
    run.gives(&["a.test naga-spirv/reference FAIL compare"])
        .says("1 of 2 values is wrong, in pixel (1, 0)");
    let [black, white, red] = [[0; 3], [u16::MAX; 3], [u16::MAX, 0, 0]];
    for (role, colour) in [("expected", black), ("actual", white), ("difference", red)] {
        let file = sandbox.path(&format!(
            "kept/a.test/naga-spirv@reference/colour.{role}.png"
        ));
        let bitmap = Bitmap::from_png(&fs::read(file).unwrap()).unwrap();
        assert_eq!(bitmap.pixels[1][..3], colour, "{role}");
    }
}

#[test]
fn an_undefined_position_counts_only_where_a_pixel_is_compared() {
    let sandbox = Sandbox::new();
    let unwritten = |expected| {
        let test = drawing(&[], "", "", expected);
        test.replace("Data: []", "Size: 96")
    };
    sandbox.file("compared.test", unwritten("[0, _]")).file(
        "ignored.test",
        unwritten("[_, _]").replace(", Expect: [_, _]", ""),
    );
    sandbox.run(ON_REFERENCE).gives(&[
        "compared.test naga-spirv/reference FAIL execute undefined-value",
        "ignored.test naga-spirv/reference PASS",
    ]);
}

/// A fragment shader fills an image of 2 by 1 pixels with `grey`, and `comparison` is the last RUN line.
fn image_test(grey: &str, comparison: &str) -> String {
    format!(
        r#"#--- module.spvasm
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %colour
OpExecutionMode %main OriginUpperLeft
OpDecorate %colour Location 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%float = OpTypeFloat 32
%pointer = OpTypePointer Output %float
%colour = OpVariable %pointer Output
%grey = {grey}
%main = OpFunction %void None %signature
%start = OpLabel
OpStore %colour %grey
OpReturn
OpFunctionEnd
#--- pipeline.yaml
Bindings: {{ RenderTarget: Output }}
Buffers: [{{ Name: Output, Format: Float32, OutputProps: {{ Width: 2 }} }}]
#--- rules.yaml
[{{ Type: PixelPercent, Val: 100 }}]
#--- end
# REQUIRES: goldenimage
# RUN: split-file %s %t
# RUN: %offloader %t/pipeline.yaml %t/module.spvasm -r Output -o %t/Output.png
# RUN: {comparison}
"#
    )
}

#[test]
fn imgdiff_is_the_stage_compare_of_a_written_image() {
    let sandbox = Sandbox::new();
    let white = Bitmap {
        width: 2,
        height: 1,
        pixels: vec![[u16::MAX; 4]; 2],
        is_deep: false,
    };
    sandbox.file("white.png", white.to_png().unwrap());
    let plain = "imgdiff %t/Output.png %goldenimage_dir/white.png";
    let [one, zero] = ["OpConstant %float 1", "OpConstant %float 0"];
    sandbox.file("a.test", image_test(one, plain));
    sandbox.run("").gives(&["a.test reference UNSUPPORTED"]);
    sandbox.file(
        "crosslit.toml",
        "substitutions = { '%goldenimage_dir' = '%S' }",
    );
    for (grey, comparison, result) in [
        (one, plain.to_owned(), "PASS"),
        (zero, format!("not {plain}"), "PASS"),
        (zero, format!("{plain} -rules %t/rules.yaml"), "PASS"),
        (one, plain.replace("white", "missing"), "UNRESOLVED"),
        (
            "OpUndef %float",
            plain.into(),
            "FAIL execute undefined-value",
        ),
        (zero, plain.into(), "FAIL compare"),
    ] {
        sandbox.file("a.test", image_test(grey, &comparison));
        sandbox
            .run("")
            .gives(&[&format!("a.test reference {result}")]);
    }
    (sandbox.run("--keep kept"))
        .says("in 2 pixels from (0, 0) to (1, 0)")
        .says("(1, 0): expected [255, 255, 255], actual [0, 0, 0]");
    let kept = "kept/a.test/reference/Output";
    (sandbox.crosslit(&format!(
        "imgdiff white.png {kept}.expected.png -mode exact"
    )))
    .exits(0);
    (sandbox.crosslit(&format!(
        "imgdiff white.png {kept}.actual.png -o marked.png"
    )))
    .exits(1);
    assert!(sandbox.path("marked.png").exists());
}

#[test]
fn an_external_device_draws_and_decides_only_what_its_digits_can() {
    let sandbox = Sandbox::new();
    let device = "[device.far]\napi = 'vulkan'\ncommand = '.bin/offloader {pipeline} {modules}'";
    sandbox
        .tool("offloader", &format!("'{CROSSLIT}' exec \"$@\""))
        .file("crosslit.toml", device);
    for (rest, expected, result) in [
        ("", "[0.25, 0.25], Epsilon: 0.001", "PASS"),
        ("", "[0.25, 0.5]", "FAIL compare"),
        ("", "[0.25, 0.25]", "UNSUPPORTED"),
        ("", "[0.25, 0.2500001]", "UNSUPPORTED"),
        (
            "DrawState: { CullMode: Back }",
            "[0.25, 0.25], Epsilon: 0.001",
            "UNSUPPORTED",
        ),
    ] {
        sandbox.file("a.test", drawing(&cover(0.0, 0.25), "", rest, expected));
        (sandbox.run("--backend naga-spirv/far"))
            .gives(&[&format!("a.test naga-spirv/far {result}")]);
    }
}

/// Triangles in perspective, of which some leave the view. Each has a depth of its own.
fn random_triangles(rng: &mut Rng) -> Vec<f32> {
    let mut vertices = Vec::new();
    let mut depths = Vec::from_iter(1..=12_u8);
    rng.shuffle(&mut depths);
    for depth in depths.into_iter().flat_map(|it| [f32::from(it) / 16.0; 3]) {
        let w = 0.5 + 2.0 * rng.f32();
        let [x, y] = [(); 2].map(|()| 2.6 * rng.f32() - 1.3);
        vertices.extend([x * w, y * w, depth * w, w]);
        vertices.extend([(); 4].map(|()| rng.f32()));
    }
    vertices
}

/// `Expect: reference` leaves out the pixels that Vulkan lets differ.
#[test]
#[ignore = "needs the toolchain"]
fn random_triangles_look_as_they_do_on_lavapipe() {
    let (sandbox, mut expected) = (with_drivers(), Vec::new());
    for seed in 0..24 {
        let vertices = random_triangles(&mut Rng::with_seed(seed));
        let state = [
            "",
            "CullMode: Back",
            "DepthCompare: Always, Blend: { Src: SrcAlpha, Dst: OneMinusSrcAlpha }",
        ];
        let targets = [
            "RenderTarget: colour",
            "RenderTarget: samples, ResolveTarget: colour",
        ];
        let (state, targets) = (state[seed as usize % 3], targets[seed as usize % 2]);
        let image = "Format: Float32, Channels: 4, OutputProps: { Width: 24, Height: 20";
        let samples = match targets.contains("samples") {
            true => format!("  - {{ Name: samples, {image}, Samples: 4 }} }}"),
            false => String::new(),
        };
        let test = format!(
            "{SHADERS}Bindings: {{ {targets}, {ATTRIBUTES} }}\nDrawState: {{ {state} }}\nBuffers:
  - {{ Name: vertices, Format: Float32, Data: {vertices:?} }}
  - {{ Name: colour, {image} }}, Expect: reference, Epsilon: 0.02 }}\n{samples}\n"
        );
        sandbox.file(&format!("{seed}.test"), test);
        expected.push(format!("{seed}.test naga-spirv/lavapipe PASS"));
    }
    let run = sandbox.run("--backend naga-spirv/lavapipe --validation-layers");
    run.gives(&Vec::from_iter(expected.iter().map(String::as_str)));
}
