use crosslit_pipeline::ParseError;
use crosslit_pipeline::device::Api;
use crosslit_pipeline::job::{Dispatch, Job, Step};

use crate::{buffer, job, parse, returning};

const LONG: &str = "---
Shaders:
  - Stage: Compute
    Entry: main
    SpecializationConstants:
      - { ConstantID: 3, Type: Bool, Value: true }
Buffers:
  - Name: In      # a comment
    Format: Float32
    Data: &values [ 1.5,, -0, 0x1p-3,\t-nan ]
  - { Name: 'Out', Format: Hex16, FillSize: 4, FillValue: 0xab }
  - { Name: Wanted, Format: Hex16, Data: [1, 2] }
PushConstants:
  - Values: [{ Format: UInt16, Offset: 2, Data: [258] }]
DescriptorSets:
  - Resources:
    - Name: In
      Kind: StructuredBuffer
      DirectXBinding: { Register: 4, Space: 1 }
    - Name: Out
      Kind: RWStructuredBuffer
      DirectXBinding: { Register: 0, Space: 0 }
      VulkanBinding: { Binding: 7 }
Results:
  - { Result: Same, Rule: BufferExact, Actual: Out, Expected: Wanted }
...
";

fn dispatches(job: &Job) -> impl Iterator<Item = &Dispatch> {
    job.steps.iter().filter_map(|step| match step {
        Step::Dispatch(dispatch) => Some(&**dispatch),
        _ => None,
    })
}

#[test]
fn the_long_form_is_read_as_llvm_reads_it() {
    for text in [
        LONG.to_owned(),
        format!("\u{feff}{}", LONG.replace('\n', "\r\n")),
    ] {
        let pipeline = parse(&text).unwrap();
        let job = job(&pipeline, Api::DirectX);
        let floats = [0x3fc0_0000_u32, 0x8000_0000, 0x3e00_0000, 0xffc0_0000];
        assert_eq!(
            job.resources[0].bytes,
            floats.map(u32::to_le_bytes).concat()
        );
        assert_eq!(job.resources[1].bytes, [0xab, 0, 0xab, 0]);
        let dispatch = dispatches(&job).next().unwrap();
        assert_eq!(dispatch.arguments.push_constants, [0, 0, 2, 1]);
        assert_eq!(dispatch.shader.specialization[0].bytes, [1, 0, 0, 0]);
        let lacking = Some("the pipeline has no VulkanBinding for In");
        assert_eq!(pipeline.unsupported(Api::Vulkan), lacking);
    }
}

#[test]
fn the_short_form_binds_buffers_and_then_samplers_by_position() {
    let yaml = "Samplers: [{ Name: s }]
Buffers: [{ Name: a, Format: Int8, Data: [1] }, { Name: b, Format: Int8, Expect: [1] }]";
    let job = job(&parse(yaml).unwrap(), Api::OpenCl);
    let dispatch = dispatches(&job).next().unwrap();
    assert_eq!(
        (dispatch.groups, dispatch.arguments.bindings.len()),
        ([1; 3], 3)
    );
    for (index, binding) in (0..).zip(&dispatch.arguments.bindings) {
        let register = binding.register.map(|register| register.index);
        let places = [binding.vulkan_binding, binding.kernel_argument, register];
        assert_eq!(places, [Some(index); 3]);
        assert_eq!(binding.elements[0].sampler.is_some(), index == 2);
    }
}

#[test]
fn a_buffer_is_read_back_once_between_writes() {
    let yaml =
        "Buffers: [{ Name: a, Format: Int8, Data: [1] }, { Name: b, Format: Int8, Data: [2] }]
Steps:
  - Dispatch: { Arguments: [a], DispatchGroupCount: [2] }
  - Check: { Name: a, Expect: [3] }
  - Check: { Name: a, Expect: [{ Min: 0 }] }
  - Copy: { From: a, To: b }";
    let steps = job(&parse(yaml).unwrap(), Api::Vulkan).steps;
    let names = steps.iter().map(|step| match step {
        Step::Dispatch(dispatch) => format!("dispatch {:?}", dispatch.groups),
        Step::Copy { from, to, .. } => format!("copy {} to {}", from.0, to.0),
        Step::Read(buffer) => format!("read {}", buffer.0),
        Step::Draw(_) | Step::Clear(_) => "graphics".into(),
    });
    let expected = ["dispatch [2, 1, 1]", "read 0", "copy 0 to 1", "read 1"];
    assert_eq!(Vec::from_iter(names), expected);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    for (keys, words) in [
        ("Format: Int8, Data: [128]", "from -128 to 127"),
        ("Format: Int8, Expects: [1]", "Expects"),
        ("Format: Int8, Data: [1], Data: [2]", "Data"),
        ("Format: Int8", "has no size"),
        (
            "Format: Int8, Data: [1, 2], Expect: [1]",
            "the buffer holds 2",
        ),
        ("Format: Int8, Expect: [1], ULP: 1", "of a float buffer"),
        (
            "Format: Int8, Expect: [{ Min: 2, Max: 1 }]",
            "no value lies",
        ),
        ("Format: Float16, Data: [0.5, 1]", "write 1.0"),
        (
            "Format: Int8, Data: [1], OutputProps: { Width: 2 }",
            "needs 2",
        ),
        ("Format: Int8, FillSize: 2000000000", "past the limit"),
        ("Format: Int8, Data: [1", "unexpected"),
    ] {
        let error = parse(&format!("Buffers:\n  - {{ Name: r, {keys} }}")).unwrap_err();
        let error = error.to_string();
        assert!(
            error.starts_with("a.test:2:") && error.contains(words),
            "{error}"
        );
    }
}

#[test]
fn nesting_and_aliases_have_limits() {
    let doubling = (1..40).map(|n| format!("k{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let doubling = format!("k0: &a0 [1]\n{}", String::from_iter(doubling));
    for text in ["[".repeat(100_000), doubling] {
        assert!(parse(&text).unwrap_err().to_string().contains("limit"));
    }
}

#[test]
fn a_pipeline_that_traces_rays_is_no_mistake() {
    let parsed = parse("Shaders: [{ Stage: RayGeneration }]\nAnything: 1");
    assert!(matches!(parsed, Err(ParseError::TracesRays(_))));
}

#[test]
fn no_cut_or_missing_character_makes_a_panic() {
    for at in 0..LONG.len() {
        for text in [&LONG[..at], &[&LONG[..at], &LONG[at + 1..]].concat()] {
            match parse(text) {
                Ok(pipeline) => assert!(pipeline.print(&returning(&[])).ends_with("...\n")),
                Err(error) => assert!(error.to_string().starts_with("a.test:")),
            }
        }
    }
}

#[test]
fn numbers_are_printed_and_wrapped_as_llvm_does() {
    let values = [
        0.1,
        1e6,
        123456.7,
        -0.0,
        f32::NAN,
        1.5e-5,
        100000.0,
        0.333333,
        2.0,
    ];
    let printed = buffer("Format: Float32, FillSize: 36")
        .print(&returning(&[&values.map(f32::to_le_bytes).concat()]));
    let expected = "\
    Data:            [ 0.1, 1e+06, 123457, -0, nan, 1.5e-05, 100000, 0.333333, \n\
    \x20                      2 ]\n";
    assert!(printed.contains(expected), "{printed}");
}

#[test]
fn a_packed_format_takes_its_own_number_of_channels() {
    let resource = |channels: &str| {
        let image = "Data: [1, 2], OutputProps: { Width: 2, Height: 1 }";
        let text = format!("Buffers: [{{ Name: r, Format: RGB10A2UNorm, {channels}{image} }}]");
        let pipeline = parse(&text).map_err(|error| error.to_string());
        pipeline.map(|it| format!("{:?}", job(&it, Api::Vulkan).resources))
    };
    assert_eq!(resource("Channels: 4, ").unwrap(), resource("").unwrap());
    let error = resource("Channels: 2, ").unwrap_err();
    assert!(error.contains("give `Channels: 4`"), "{error}");
}
