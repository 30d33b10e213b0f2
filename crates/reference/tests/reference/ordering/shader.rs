//! Writes a program as SPIR-V. Each invocation logs what each of its atomics read.

use std::collections::BTreeSet;

use numerics::texel::TexelFormat;
use pipeline::job::{self, Binding, Descriptor, Dispatch, Job, ResourceId};
use pipeline::resource::{ImageShape, Resource};

use super::program::{Action, Class, Program, SUBGROUP_SIZE, Scope, Semantics, Update, WORDS};
use crate::kernel::assemble;

const TYPES: &str = r#"
    OpDecorate %ids BuiltIn GlobalInvocationId
    OpDecorate %words ArrayStride 4
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %log Binding 0
    OpDecorate %buffer Binding 1
    OpDecorate %image Binding 2
    %void = OpTypeVoid
    %bool = OpTypeBool
    %u32 = OpTypeInt 32 0
    %u32x3 = OpTypeVector %u32 3
    %u32x4 = OpTypeVector %u32 4
    %words = OpTypeRuntimeArray %u32
    %block = OpTypeStruct %words
    %texels = OpTypeImage %u32 1D 0 0 0 2 R32ui
    %signature = OpTypeFunction %void
    %p_ids = OpTypePointer Input %u32x3
    %p_block = OpTypePointer StorageBuffer %block
    %p_texels = OpTypePointer UniformConstant %texels
    %p_Buffer = OpTypePointer StorageBuffer %u32
    %p_Shared = OpTypePointer Workgroup %u32
    %p_Image = OpTypePointer Image %u32
    %ids = OpVariable %p_ids Input
    %log = OpVariable %p_block StorageBuffer
    %buffer = OpVariable %p_block StorageBuffer
    %image = OpVariable %p_texels UniformConstant"#;

#[derive(Default)]
struct Writer {
    constants: BTreeSet<u32>,
}

impl Writer {
    fn word(&mut self, value: u32) -> String {
        self.constants.insert(value);
        format!("%c{value}")
    }

    fn scope(&mut self, scope: Scope) -> String {
        self.word(4 - scope as u32)
    }

    fn semantics(&mut self, semantics: &Semantics) -> String {
        let order =
            [0, 2, 4, 8][usize::from(semantics.acquire) + 2 * usize::from(semantics.release)];
        let classes = semantics
            .classes
            .iter()
            .map(|&it| [0x100, 0x40, 0x800][it as usize]);
        let flushes = u32::from(semantics.available) << 13 | u32::from(semantics.visible) << 14;
        self.word(order | flushes | classes.sum::<u32>())
    }

    fn pointer(&mut self, n: usize, (class, word): (Class, u32)) -> String {
        let word = self.word(word);
        match class {
            Class::Shared => format!("%at{n} = OpAccessChain %p_Shared %shared {word}"),
            Class::Buffer => format!("%at{n} = OpAccessChain %p_Buffer %buffer %c0 {word}"),
            Class::Image => format!("%at{n} = OpImageTexelPointer %p_Image %image {word} %c0"),
        }
    }

    fn action(&mut self, program: &Program, n: usize, action: &Action) -> String {
        match *action {
            Action::Plain { at, writes, flush } => {
                let noun = if at.0 == Class::Image {
                    "Texel"
                } else {
                    "Pointer"
                };
                let state = if writes { "Available" } else { "Visible" };
                let operands = match flush.filter(|_| program.vulkan) {
                    None => String::new(),
                    Some(Scope::Invocation) => format!("NonPrivate{noun}"),
                    Some(it) => format!("Make{noun}{state}|NonPrivate{noun} {}", self.scope(it)),
                };
                let (pointer, word) = (self.pointer(n, at), self.word(at.1));
                match (at.0, writes) {
                    (Class::Image, true) => format!("OpImageWrite %handle {word} %v{n} {operands}"),
                    (Class::Image, _) => {
                        format!("%x{n} = OpImageRead %u32x4 %handle {word} {operands}")
                    }
                    (_, true) => format!("{pointer}\nOpStore %at{n} %v{n} {operands}"),
                    (_, _) => format!("{pointer}\n%x{n} = OpLoad %u32 %at{n} {operands}"),
                }
            }
            Action::Atomic {
                at,
                ref update,
                scope,
                ref semantics,
            } => {
                let pointer = self.pointer(n, at);
                let common = format!("%at{n} {} {}", self.scope(scope), self.semantics(semantics));
                let operation = match update {
                    Update::Store => return format!("{pointer}\nOpAtomicStore {common} %v{n}"),
                    Update::Load => format!("Load %u32 {common}"),
                    Update::Exchange => format!("Exchange %u32 {common} %v{n}"),
                    Update::CompareExchange(failure) => {
                        format!(
                            "CompareExchange %u32 {common} {} %v{n} %c0",
                            self.semantics(failure)
                        )
                    }
                };
                format!(
                    "{pointer}
                    %x{n} = OpAtomic{operation}
                    %slot{n} = OpAccessChain %p_Buffer %log %c0 %v{n}
                    OpStore %slot{n} %x{n}"
                )
            }
            Action::Fence {
                waits,
                scope,
                ref semantics,
            } => {
                let operands = format!("{} {}", self.scope(scope), self.semantics(semantics));
                match waits {
                    Some(waits) => format!("OpControlBarrier {} {operands}", self.scope(waits)),
                    None => format!("OpMemoryBarrier {operands}"),
                }
            }
        }
    }

    fn body(&mut self, program: &Program) -> String {
        let mut body = String::new();
        for (n, step) in program.steps.iter().enumerate() {
            let (base, by) = (self.word(Program::value(n, 0)), self.word(step.by));
            let action = self.action(program, n, &step.action);
            body += &format!("%v{n} = OpIAdd %u32 %id {base}\n");
            body += &match step.by == program.everyone() {
                true => action + "\n",
                false => format!(
                    "%in{n} = OpBitwiseAnd %u32 %bit {by}
                    %takes{n} = OpINotEqual %bool %in{n} %c0
                    OpSelectionMerge %after{n} None
                    OpBranchConditional %takes{n} %step{n} %after{n}
                    %step{n} = OpLabel
                    {action}
                    OpBranch %after{n}
                    %after{n} = OpLabel\n"
                ),
            };
        }
        body
    }
}

impl Program {
    fn text(&self) -> String {
        let mut writer = Writer {
            constants: [0, 1, WORDS].into(),
        };
        let body = writer.body(self);
        let constants = writer.constants.iter();
        let constants =
            String::from_iter(constants.map(|it| format!("%c{it} = OpConstant %u32 {it}\n")));
        let model = if self.vulkan { "Vulkan" } else { "GLSL450" };
        let coherent = match self.coherent && !self.vulkan {
            true => "OpDecorate %buffer Coherent\nOpDecorate %image Coherent",
            false => "",
        };
        format!(
            r#"OpCapability Shader
            OpMemoryModel Logical {model}
            OpEntryPoint GLCompute %main "main"
            OpExecutionMode %main LocalSize {size} 1 1
            {coherent}
            {TYPES}
            {constants}
            %tile = OpTypeArray %u32 %c{WORDS}
            %p_tile = OpTypePointer Workgroup %tile
            %zeros = OpConstantNull %tile
            %shared = OpVariable %p_tile Workgroup %zeros
            %main = OpFunction %void None %signature
            %entry = OpLabel
            %all = OpLoad %u32x3 %ids
            %id = OpCompositeExtract %u32 %all 0
            %bit = OpShiftLeftLogical %u32 %c1 %id
            %handle = OpLoad %texels %image
            {body}
            OpReturn
            OpFunctionEnd"#,
            size = self.group_size,
        )
    }

    /// It reads back the log, which is indexed by [`Program::value`].
    pub(super) fn job(&self) -> Job {
        let resource = |name: &str, words: u32| Resource {
            name: name.into(),
            bytes: vec![0; 4 * words as usize],
            ..Resource::default()
        };
        let image = Resource {
            texel: TexelFormat::from_spirv_name("R32ui"),
            image: Some(ImageShape {
                extent: [WORDS, 1, 1],
                layers: 1,
                mip_levels: 1,
                samples: 1,
            }),
            ..resource("image", WORDS)
        };
        let binding = |index: u32| Binding {
            elements: vec![Descriptor {
                resource: Some(ResourceId(index as usize)),
                ..Descriptor::default()
            }],
            vulkan_binding: Some(index),
            ..Binding::default()
        };
        let dispatch = Dispatch {
            groups: [self.groups, 1, 1],
            subgroup_size: Some(SUBGROUP_SIZE),
            arguments: Vec::from_iter((0..3).map(binding)).into(),
            ..Dispatch::default()
        };
        let log = resource("log", Self::value(self.steps.len(), 0));
        Job {
            modules: vec![assemble(&self.text())],
            resources: vec![log, resource("buffer", WORDS), image],
            steps: vec![
                job::Step::Dispatch(Box::new(dispatch)),
                job::Step::Read(ResourceId(0)),
            ],
            ..Job::default()
        }
    }
}
