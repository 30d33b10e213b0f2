//! What the declaration of a buffer or an image says about sharing its memory.

use pipeline::job::Binding;
use spirv::{Decoration, FunctionParameterAttribute, MemoryModel, Op};

use super::types::{Kind, Member, Type};
use super::{Lowering, Node};
use crate::ir::Sharing;

impl Lowering<'_> {
    /// For a variable whose descriptors have the type `element`.
    pub(super) fn variable_sharing(&self, id: u32, element: &Type) -> Sharing {
        let has = |decoration| self.declared.decoration(id, None, decoration).is_some();
        let members = element.members();
        // Vulkan's memory model says it on each access instead.
        let is_whole = has(Decoration::Coherent)
            || has(Decoration::Volatile)
            || self.declared.memory_model == MemoryModel::Vulkan;
        let bytes = |member: &Member| {
            let later = members.iter().map(|other| other.offset);
            let end = later.filter(|&offset| offset > member.offset).min();
            member.offset..end.unwrap_or(u32::MAX)
        };
        let coherent = members.iter().filter(|member| member.coherent).map(bytes);
        Sharing {
            coherent: (!is_whole).then(|| coherent.collect()),
            restrict: has(Decoration::Restrict)
                || !members.is_empty() && members.iter().all(|member| member.restrict),
            declaration: id,
            ..Sharing::default()
        }
    }

    /// For a buffer that is reached by address. Any type may be laid over it, so it counts as coherent
    /// if some member of some struct is.
    pub(super) fn address_sharing(&self) -> Sharing {
        let is_coherent =
            |decoration| [Decoration::Coherent, Decoration::Volatile].contains(&decoration);
        let mut declarations = self
            .module
            .instructions()
            .take(self.declared.first_function);
        let is_whole = self.declared.memory_model == MemoryModel::Vulkan
            || declarations.any(|it| {
                matches!((it.opcode, it.operands), (Op::MemberDecorate, &[_, _, decoration]) if is_coherent(Decoration(decoration)))
            });
        Sharing {
            coherent: (!is_whole).then(Default::default),
            ..Sharing::default()
        }
    }

    /// For a parameter of a kernel.
    pub(super) fn argument_sharing(&self, node: &Node, binding: &Binding) -> Sharing {
        let id = node.result.unwrap_or(0);
        let mut attributes = self
            .declared
            .decorations(id, None, Decoration::FuncParamAttr);
        Sharing {
            needs_image_fence: matches!(node.ty.kind, Kind::Image(_)),
            read_only: !binding.is_writable(),
            restrict: self.is_decorated(node, Decoration::Restrict)
                || attributes.any(|it| it == FunctionParameterAttribute::NoAlias.0),
            declaration: id,
            ..Sharing::default()
        }
    }
}
