//! What a shader does with its images, and with which samplers.

use std::collections::{BTreeSet, HashMap};

use spirv::Op;

use crate::reflect::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operation {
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

/// Each operation, with the ids that its image and sampler may come from, their variables among
/// them. A parameter comes from the arguments of every call.
pub(super) fn operations(entry: &Entry) -> Vec<(Operation, BTreeSet<u32>)> {
    let mut sources = HashMap::<u32, Vec<u32>>::new();
    let mut operands = BTreeSet::new();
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
                (opcode, &[image, ..]) => operands.extend(Operation::of(opcode).zip(Some(image))),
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
    (operands.into_iter())
        .map(|(operation, operand)| (operation, origins(operand)))
        .collect()
}
