//! Builds and runs small kernels.

use crosslit_reference::Reference;
use pipeline::device::{Contents, Device, DeviceError, Options};
use pipeline::job::{Binding, Descriptor, Dispatch, Job, Module, ResourceId, Step, Target};
use pipeline::resource::Resource;

/// A kernel with the pointer arguments `%in0`, `%in1`, `%in2` and `%out`, in which `%id` is the global id.
pub(crate) fn kernel(inputs: [&str; 3], output: &str, declarations: &str, body: &str) -> String {
    let [a, b, c] = inputs;
    let types = ["u8", "u16", "u32", "u64", "f16", "f32", "f64"].map(|name| {
        let kind = match name.split_at(1) {
            ("u", bits) => format!("Int {bits} 0"),
            (_, bits) => format!("Float {bits}"),
        };
        format!("%{name} = OpType{kind}\n%p_{name} = OpTypePointer CrossWorkgroup %{name}\n")
    });
    format!(
        r#"OpCapability Kernel
        %cl = OpExtInstImport "OpenCL.std"
        %glsl = OpExtInstImport "GLSL.std.450"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main "main" %ids
        OpDecorate %ids BuiltIn GlobalInvocationId
        {types}
        %void = OpTypeVoid
        %bool = OpTypeBool
        %u64x3 = OpTypeVector %u64 3
        %p_ids = OpTypePointer Input %u64x3
        %ids = OpVariable %p_ids Input
        %no = OpConstant %u8 0
        %yes = OpConstant %u8 1
        {declarations}
        %signature = OpTypeFunction %void %p_{a} %p_{b} %p_{c} %p_{output}
        %main = OpFunction %void None %signature
        %in0 = OpFunctionParameter %p_{a}
        %in1 = OpFunctionParameter %p_{b}
        %in2 = OpFunctionParameter %p_{c}
        %out = OpFunctionParameter %p_{output}
        %entry = OpLabel
        %all = OpLoad %u64x3 %ids
        %id = OpCompositeExtract %u64 %all 0
        {body}
        OpReturn
        OpFunctionEnd"#,
        types = types.concat()
    )
}

pub(crate) fn assemble(text: &str) -> Module {
    let module = spirv::assemble(text.as_bytes(), &spirv::AssembleOptions::default());
    Module {
        target: Target::SpirV,
        bytes: module
            .unwrap_or_else(|error| panic!("{error}\n{text}"))
            .to_bytes()
            .into(),
    }
}

/// One dispatch over four buffers, which reads the last.
pub(crate) fn job(text: &str, buffers: [Vec<u8>; 4], [groups, group_size]: [u32; 2]) -> Job {
    let binding = |index: usize| Binding {
        elements: vec![Descriptor {
            resource: Some(ResourceId(index)),
            ..Descriptor::default()
        }],
        kernel_argument: Some(index as u32),
        ..Binding::default()
    };
    let dispatch = Dispatch {
        groups: [groups, 1, 1],
        group_size: Some([group_size, 1, 1]),
        arguments: Vec::from_iter((0..4).map(binding)).into(),
        ..Dispatch::default()
    };
    Job {
        modules: vec![assemble(text)],
        resources: buffers
            .map(|bytes| Resource {
                name: "buffer".into(),
                bytes,
                ..Resource::default()
            })
            .into(),
        steps: vec![
            Step::Dispatch(Box::new(dispatch)),
            Step::Read(ResourceId(3)),
        ],
        ..Job::default()
    }
}

pub(crate) fn run(job: &Job) -> Result<Contents, DeviceError> {
    Reference
        .execute(job, &Options::default())
        .map(|mut execution| execution.reads.remove(0))
}

pub(crate) fn bits_of(ty: &str) -> u32 {
    ty[1..].parse().unwrap_or(8)
}

/// The result of an instruction on each row of operands, or `None` where it is undefined.
/// `instruction` has `%T` for its result type, and names its operands `%a`, `%b` and `%c`.
pub(crate) fn apply(
    instruction: &str,
    inputs: [&str; 3],
    output: &str,
    rows: &[[u64; 3]],
) -> Vec<Option<u64>> {
    let stored = if output == "bool" { "u8" } else { output };
    let loads = (0..3).map(|n| {
        let (name, ty) = (["a", "b", "c"][n], inputs[n]);
        format!(
            "%at_{name} = OpPtrAccessChain %p_{ty} %in{n} %id\n%{name} = OpLoad %{ty} %at_{name}\n"
        )
    });
    let widen = if output == "bool" {
        "OpSelect %u8 %x %yes %no".into()
    } else {
        format!("OpCopyObject %{output} %x")
    };
    let body = format!(
        "{}%x = {}\n%y = {widen}\n%at = OpPtrAccessChain %p_{stored} %out %id\nOpStore %at %y",
        loads.collect::<String>(),
        instruction.replace("%T", &format!("%{output}"))
    );
    let size = |ty| bits_of(ty) as usize / 8;
    let column = |n: usize| {
        rows.iter()
            .flat_map(|row| row[n].to_le_bytes().into_iter().take(size(inputs[n])))
            .collect()
    };
    let buffers = [
        column(0),
        column(1),
        column(2),
        vec![0; rows.len() * size(stored)],
    ];
    let job = job(
        &kernel(inputs, stored, "", &body),
        buffers,
        [1, rows.len() as u32],
    );
    let contents = run(&job).unwrap_or_else(|error| panic!("{instruction} on {inputs:?}: {error}"));
    let value = |(index, bytes): (usize, &[u8])| {
        let is_undefined = contents
            .undefined
            .iter()
            .any(|run| run.bytes.contains(&(index * bytes.len())));
        (!is_undefined).then(|| {
            bytes
                .iter()
                .rev()
                .fold(0, |all, &byte| all << 8 | u64::from(byte))
        })
    };
    contents
        .bytes
        .chunks(size(stored))
        .enumerate()
        .map(value)
        .collect()
}

/// Seeded rows of operands. About half of the values are from `edges`.
pub(crate) fn rows(
    edges: &[u64],
    mut other: impl FnMut(&mut fastrand::Rng) -> u64,
) -> Vec<[u64; 3]> {
    let mut random = fastrand::Rng::with_seed(7);
    let mut value = || {
        if random.bool() {
            edges[random.usize(..edges.len())]
        } else {
            other(&mut random)
        }
    };
    (0..1000).map(|_| [value(), value(), value()]).collect()
}
