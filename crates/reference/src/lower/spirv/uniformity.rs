//! Operands that invocations must agree on, and instructions that they must all reach.

use pipeline::finding::FindingKind;
use spirv::{Op, StorageClass};

use super::types::Kind;
use super::{Lowering, Node};
use crate::arithmetic::IntegerOp;
use crate::ir::{Scalar, Scope, Span, Violation};
use crate::lower::Result;
use crate::lower::recipe::Combine;

pub(super) static VARYING_OPERAND: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "an operand that must be uniform differs between invocations",
    rule: "behaviour is undefined unless the id of a broadcast, the delta of a rotation and the value of an inverse ballot are dynamically uniform",
};

static VARYING_PUSH_CONSTANT: Violation = Violation {
    kind: FindingKind::NonUniformIndex,
    message: "the index of an array in push constants differs between invocations",
    rule: "an array in push constants must be accessed only by dynamically uniform indices (VUID-RuntimeSpirv-None-04745)",
};

static PART_OF_A_SUBGROUP: Violation = Violation {
    kind: FindingKind::BarrierDivergence,
    message: "only some invocations of the subgroup reach this instruction",
    rule: "behaviour is undefined unless all invocations of its scope execute the same dynamic instance of a group instruction, or of a kernel's barrier",
};

impl Lowering<'_> {
    /// The rules of this kind for instructions that otherwise have nothing to do with subgroups.
    pub(super) fn check_uniformity(&mut self, node: &Node) -> Result<()> {
        match (node.opcode, &node.ty.kind) {
            (Op::ControlBarrier, _) if self.declared.is_kernel => {
                if self.scope(node, 0)? == Scope::Subgroup {
                    self.require_whole_subgroup();
                }
                Ok(())
            }
            (
                Op::AccessChain | Op::InBoundsAccessChain,
                Kind::Pointer {
                    storage: StorageClass::PushConstant,
                    ..
                },
            ) => self.check_push_constant_indices(node),
            _ => Ok(()),
        }
    }

    fn check_push_constant_indices(&mut self, node: &Node) -> Result<()> {
        let (b, base) = (self.b, self.value(node, 0)?);
        let mut ty = self.pointee(&base.ty)?;
        for operand in 1..node.operands.len() {
            let index = self.scalar(node, operand)?;
            let inner = match &ty.kind {
                Kind::Array { element, .. } => {
                    b.forbid_if_defined(b.varies(&self.shape, index), &VARYING_PUSH_CONSTANT);
                    Some(element)
                }
                Kind::Struct { members, .. } => {
                    (b.known(index)).and_then(|index| Some(&members.get(index as usize)?.ty))
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            ty = inner.clone();
        }
        Ok(())
    }

    /// Within each subgroup.
    pub(super) fn require_uniform(&mut self, node: &Node, index: usize) -> Result<()> {
        let (b, parts) = (self.b, self.parts(node, index)?);
        let varies = b.any(parts.iter().map(|&part| b.varies(&self.shape, part)));
        b.forbid_if_defined(varies, &VARYING_OPERAND);
        Ok(())
    }

    /// For an instruction that the whole group executes together.
    pub(super) fn require_same_in_group(
        &mut self,
        values: &[Scalar],
        violation: &'static Violation,
    ) -> Result<()> {
        let b = self.b;
        for &value in values {
            if value
                .registers()
                .any(|word| b.initial_value(word).is_none())
            {
                let first = self.exchange(value, |value_at| value_at(Scalar::ZERO))?;
                b.forbid(b.ne(value, first), violation);
            }
        }
        Ok(())
    }

    pub(super) fn require_whole_subgroup(&self) {
        let (b, shape) = (self.b, &self.shape);
        let first = b.sub(b.position(), b.lane(shape));
        let left = b.sub(self.invocations(), first);
        let active = b.scan(Combine::Integer(IntegerOp::Add), Span::All, b.word(1));
        let is_partial = b.ne(active, b.min(left, b.word(shape.subgroup_size)));
        b.forbid(is_partial, &PART_OF_A_SUBGROUP);
    }
}
