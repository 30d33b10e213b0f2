//! What a shader does with its images, and with which samplers.

use std::collections::{BTreeSet, HashMap};

use spirv::{ImageOperands, Instruction, Op};

use crate::reflect::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
    Fetch,
    Read,
    Write,
    Atomic,
    Sample,
    Gather,
    /// A sample or a gather with a depth reference.
    Compare,
}

impl Operation {
    fn of(opcode: Op) -> Option<Self> {
        Some(match opcode {
            Op::ImageFetch | Op::ImageSparseFetch => Self::Fetch,
            Op::ImageRead | Op::ImageSparseRead => Self::Read,
            Op::ImageWrite => Self::Write,
            Op::ImageTexelPointer => Self::Atomic,
            Op::ImageSampleImplicitLod
            | Op::ImageSampleExplicitLod
            | Op::ImageSampleProjImplicitLod
            | Op::ImageSampleProjExplicitLod
            | Op::ImageSparseSampleImplicitLod
            | Op::ImageSparseSampleExplicitLod => Self::Sample,
            Op::ImageGather | Op::ImageSparseGather => Self::Gather,
            Op::ImageSampleDrefImplicitLod
            | Op::ImageSampleDrefExplicitLod
            | Op::ImageSampleProjDrefImplicitLod
            | Op::ImageSampleProjDrefExplicitLod
            | Op::ImageSparseSampleDrefImplicitLod
            | Op::ImageSparseSampleDrefExplicitLod
            | Op::ImageDrefGather
            | Op::ImageSparseDrefGather => Self::Compare,
            _ => return None,
        })
    }
}

/// What an instruction's other operands ask of its image and its sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Operands {
    /// The kind and the width of the numbers that it reads or writes, if that can be told.
    pub numbers: Option<(Numbers, u32)>,
    /// How many components it writes.
    pub written: Option<u32>,
    /// The least and the greatest component of its constant offsets.
    pub offsets: Option<(i32, i32)>,
    pub is_gather: bool,
    /// It projects, has an offset, or has an implicit level of detail.
    pub needs_normalized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Numbers {
    Floats,
    Signed,
    Unsigned,
}

impl Operands {
    fn of(entry: &Entry, operation: Operation, instruction: Instruction) -> Self {
        let module = entry.module;
        let name = instruction.opcode.name().unwrap_or_default();
        let is_gather = name.ends_with("Gather");
        let has_third = is_gather || matches!(operation, Operation::Write | Operation::Compare);
        let optional = instruction.operands.get(2 + usize::from(has_third)..);
        let optional = optional.filter(|_| operation != Operation::Atomic);
        let (&mask, values) = optional.and_then(<[u32]>::split_first).unwrap_or((&0, &[]));
        let has = |operand: ImageOperands| mask & operand.0 != 0;

        let type_of = |id: &u32| module.definition(*id)?.result_type;
        let texel = match operation {
            Operation::Write => instruction.operands.get(2).and_then(type_of),
            _ => instruction.result_type,
        };
        let mut ty = texel.and_then(|id| module.definition(id));
        let components = ty.filter(|it| it.opcode == Op::TypeVector);
        let components = components.and_then(|it| it.operands.get(1).copied());
        // The texel of a sparse instruction is in a struct, and that of an atomic behind a pointer.
        for (holder, part) in [
            (Op::TypeStruct, 1),
            (Op::TypePointer, 1),
            (Op::TypeVector, 0),
        ] {
            if let Some(whole) = ty.filter(|it| it.opcode == holder) {
                ty = (whole.operands.get(part)).and_then(|&id| module.definition(id));
            }
        }
        let numbers = ty.and_then(|ty| match (ty.opcode, ty.operands) {
            (Op::TypeFloat, &[width, ..]) => Some((Numbers::Floats, width)),
            (Op::TypeInt, &[width, signed]) => {
                let is_signed = has(ImageOperands::SignExtend)
                    || signed != 0 && !has(ImageOperands::ZeroExtend);
                Some((
                    if is_signed {
                        Numbers::Signed
                    } else {
                        Numbers::Unsigned
                    },
                    width,
                ))
            }
            _ => None,
        });

        let is_offset = [
            ImageOperands::ConstOffset,
            ImageOperands::Offset,
            ImageOperands::ConstOffsets,
        ];
        let is_offset = is_offset.into_iter().any(has);
        // The offsets follow the bias, the level, and the two gradients.
        let before = [
            ImageOperands::Bias,
            ImageOperands::Lod,
            ImageOperands::Grad,
            ImageOperands::Grad,
        ];
        let offset = values.get(before.into_iter().filter(|&it| has(it)).count());
        let parts = |id: u32| match module.definition(id) {
            Some(whole) if whole.opcode == Op::ConstantComposite => whole.operands.to_vec(),
            _ => vec![id],
        };
        let scalars = offset
            .filter(|_| is_offset)
            .into_iter()
            .flat_map(|&id| parts(id));
        let offsets = scalars.flat_map(parts).filter_map(|id| entry.constant(id));
        let offsets = offsets.map(|offset| (offset as i32, offset as i32));
        Self {
            numbers,
            written: (operation == Operation::Write).then(|| components.unwrap_or(1)),
            offsets: offsets.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))),
            is_gather,
            needs_normalized: !is_gather
                && (is_offset || name.contains("Proj") || name.contains("Implicit")),
        }
    }
}

/// Each operation, with the ids that its image and sampler may come from, their variables among
/// them. A parameter comes from the arguments of every call.
pub(super) fn operations(entry: &Entry) -> Vec<(Operation, Operands, BTreeSet<u32>)> {
    let mut sources = HashMap::<u32, Vec<u32>>::new();
    let mut uses = BTreeSet::new();
    for &function in &entry.functions {
        for instruction in entry.body(function) {
            let result = instruction.result.unwrap_or_default();
            let mut flows = |to, from: &[u32]| sources.entry(to).or_default().extend(from);
            match (instruction.opcode, instruction.operands) {
                (
                    Op::Load
                    | Op::AccessChain
                    | Op::InBoundsAccessChain
                    | Op::CopyObject
                    | Op::CompositeExtract,
                    &[from, ..],
                ) => flows(result, &[from]),
                (Op::SampledImage | Op::Image | Op::Phi, from) | (Op::Select, [_, from @ ..]) => {
                    flows(result, from)
                }
                (Op::Store, &[pointer, value, ..]) => flows(pointer, &[value]),
                (Op::ReturnValue, value) => flows(function, value),
                (Op::FunctionCall, &[callee, ref arguments @ ..]) => {
                    flows(result, &[callee]);
                    for (parameter, argument) in entry.parameters(callee).zip(arguments) {
                        flows(parameter.result.unwrap_or_default(), &[*argument]);
                    }
                }
                (opcode, &[image, ..]) if let Some(operation) = Operation::of(opcode) => {
                    uses.insert((
                        operation,
                        Operands::of(entry, operation, instruction),
                        image,
                    ));
                }
                _ => {}
            }
        }
    }
    let origins = |operand| {
        let (mut seen, mut pending) = (BTreeSet::from([operand]), vec![operand]);
        while let Some(id) = pending.pop() {
            let earlier = sources.get(&id).into_iter().flatten();
            pending.extend(earlier.filter(|id| seen.insert(**id)));
        }
        seen
    };
    (uses.into_iter())
        .map(|(operation, operands, image)| (operation, operands, origins(image)))
        .collect()
}
