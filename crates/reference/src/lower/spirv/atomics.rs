//! Atomics and barriers.

use spirv::{MemoryModel, MemorySemantics, Op, StorageClass};

use super::types::Kind;
use super::{Lowering, Node, Parts, Recipe};
use crate::arithmetic::{FloatOp, IntegerOp, Operation, Width};
use crate::ir::{Action, Class, Coherence, Fence, Scalar, Scope, Update};
use crate::lower::{Error, Result};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        _ if op == Op::AtomicExchange || combination(op).is_some() => |l, node| {
            let update = combination(node.opcode).map_or(Update::Exchange, Update::Combine);
            // A vector of halves is updated a component at a time.
            let operands = l.value(node, 3)?.parts;
            (operands.iter().enumerate())
                .map(|(index, &operand)| l.atomic_component(node, index, update, operand))
                .collect()
        },
        Op::AtomicLoad => |l, node| l.atomic(node, Update::Load, l.b.constant(node.ty.width()?, 0)),
        Op::AtomicStore => |l, node| {
            let operand = l.scalar(node, 3)?;
            l.atomic(node, Update::Store, operand)
        },
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => |l, node| {
            let (operand, expected) = (l.scalar(node, 4)?, l.scalar(node, 5)?);
            l.atomic(node, Update::CompareExchange(expected), operand)
        },
        Op::AtomicIIncrement => |l, node| {
            l.atomic(
                node,
                Update::Combine(IntegerOp::Add.into()),
                l.b.constant(node.ty.width()?, 1),
            )
        },
        Op::AtomicIDecrement => |l, node| {
            l.atomic(
                node,
                Update::Combine(IntegerOp::Subtract.into()),
                l.b.constant(node.ty.width()?, 1),
            )
        },
        Op::AtomicFlagTestAndSet => |l, node| {
            Ok(vec![
                l.b.is_set(l.atomic(node, Update::Exchange, l.b.word(1))?[0]),
            ])
        },
        Op::AtomicFlagClear => {
            |l, node| l.atomic(node, Update::Store, l.b.constant(Width::WORD, 0))
        }
        Op::MemoryBarrier => |l, node| {
            let fence = l.fence(node, 0)?;
            l.b.emit(Action::Fence(fence));
            Ok(Vec::new())
        },
        Op::ControlBarrier => |l, node| {
            let fence = l.fence(node, 1)?;
            match l.scope(node, 0)? {
                Scope::Invocation => l.b.emit(Action::Fence(fence)),
                Scope::Subgroup => l.b.emit(Action::SubgroupBarrier(fence)),
                Scope::Group => l.b.barrier(fence),
                Scope::Device => {
                    return Err(Error::invalid(
                        "a barrier cannot wait for more than a workgroup",
                    ));
                }
            }
            Ok(Vec::new())
        },
        _ => return None,
    }))
}

fn combination(op: Op) -> Option<Operation> {
    Some(match op {
        Op::AtomicIAdd => IntegerOp::Add.into(),
        Op::AtomicISub => IntegerOp::Subtract.into(),
        Op::AtomicSMin => IntegerOp::SignedMin.into(),
        Op::AtomicUMin => IntegerOp::Min.into(),
        Op::AtomicSMax => IntegerOp::SignedMax.into(),
        Op::AtomicUMax => IntegerOp::Max.into(),
        Op::AtomicAnd => IntegerOp::And.into(),
        Op::AtomicOr => IntegerOp::Or.into(),
        Op::AtomicXor => IntegerOp::Xor.into(),
        Op::AtomicFAddEXT => FloatOp::Add.into(),
        Op::AtomicFMinEXT => FloatOp::Min.into(),
        Op::AtomicFMaxEXT => FloatOp::Max.into(),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn scope(&mut self, node: &Node, index: usize) -> Result<Scope> {
        self.scope_by_id(node.word(index)?)
    }

    pub(super) fn scope_by_id(&mut self, id: u32) -> Result<Scope> {
        Ok(match spirv::Scope(self.constant_by_id(id)? as u32) {
            spirv::Scope::Invocation => Scope::Invocation,
            spirv::Scope::Subgroup => Scope::Subgroup,
            spirv::Scope::Workgroup => Scope::Group,
            spirv::Scope::CrossDevice | spirv::Scope::Device | spirv::Scope::QueueFamily => {
                Scope::Device
            }
            other => {
                return Err(Error::invalid(format!(
                    "the scope {other} has no meaning in this stage"
                )));
            }
        })
    }

    /// Outside Vulkan's memory model, an access needs nothing to be made available or visible.
    pub(super) fn coherence(&self, non_private: bool, scope: Option<Scope>) -> Coherence {
        match (self.declared.memory_model, non_private) {
            (MemoryModel::Vulkan, false) => Coherence::Private,
            (MemoryModel::Vulkan, true) => Coherence::Within(scope.unwrap_or(Scope::Invocation)),
            _ => Coherence::FULL,
        }
    }

    /// Reads a memory scope and the semantics after it.
    fn fence(&mut self, node: &Node, index: usize) -> Result<Fence> {
        let scope = self.scope(node, index)?;
        self.semantics(node, index + 1, scope)
    }

    fn semantics(&mut self, node: &Node, index: usize, scope: Scope) -> Result<Fence> {
        let semantics = self.constant(node, index)?;
        let has = |flags: MemorySemantics| semantics & flags.0 != 0;
        let both = MemorySemantics::AcquireRelease | MemorySemantics::SequentiallyConsistent;
        let buffers = MemorySemantics::UniformMemory | MemorySemantics::CrossWorkgroupMemory;
        let classes = [
            MemorySemantics::WorkgroupMemory,
            buffers,
            MemorySemantics::ImageMemory,
        ]
        .map(has);
        let acquire = has(both | MemorySemantics::Acquire);
        let release = has(both | MemorySemantics::Release);
        Ok(Fence {
            scope,
            acquire,
            release,
            classes,
            available: has(MemorySemantics::MakeAvailable),
            visible: has(MemorySemantics::MakeVisible),
            relays: acquire && release && self.declared.memory_model != MemoryModel::Vulkan,
        })
    }

    fn atomic(&mut self, node: &Node, update: Update, operand: Scalar) -> Result<Parts> {
        Ok(vec![self.atomic_component(node, 0, update, operand)?])
    }

    fn atomic_component(
        &mut self,
        node: &Node,
        index: usize,
        update: Update,
        operand: Scalar,
    ) -> Result<Scalar> {
        let (pointer, fence) = (self.value(node, 0)?, self.fence(node, 1)?);
        let mut place = self.place(&pointer, &node.ty, &mut &[][..])?;
        place.coherence = self.coherence(true, Some(fence.scope));
        if index > 0 {
            let (index, size) = (self.b.word(index as u32), operand.width.bytes());
            place.pointer = self.b.advance(place.pointer, index, size.into());
        }
        let mut fences = [fence; 2];
        if let Update::CompareExchange(_) = update {
            fences[1] = self.semantics(node, 3, fence.scope)?;
        }
        // In OpenCL, an atomic orders the address space that it is in, whether or not it names it.
        let storage = pointer.storage()?;
        for fence in fences.iter_mut().filter(|_| self.declared.is_kernel) {
            fence.classes[Class::Shared as usize] |= storage != StorageClass::CrossWorkgroup;
            fence.classes[Class::Buffer as usize] |= storage != StorageClass::Workgroup;
        }
        if let Kind::Pointer {
            storage: StorageClass::Image,
            ..
        } = pointer.ty.kind
        {
            self.check_declared_format(pointer.parts[0]);
        }
        Ok(self.b.atomic(place, update, operand, fences))
    }
}
