//! Where a module says how large an entry point's groups are.

use crate::{BuiltIn, Decoration, ExecutionMode, Module, Op};

/// The declaration that decides the size of a group. A valid module gives three of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupSize<'a> {
    /// `LocalSize`.
    Literals(&'a [u32]),
    /// `LocalSizeId`: the ids of scalar constants.
    Scalars(&'a [u32]),
    /// The id of a vector constant that is the built-in `WorkgroupSize`, which overrides both modes.
    Vector(u32),
}

impl Module {
    /// That of the entry point whose function has this id. A kernel need not declare one.
    pub fn group_size(&self, function: u32) -> Option<GroupSize<'_>> {
        let (mut declared, mut decorated) = (None, Vec::new());
        for instruction in self
            .instructions()
            .take_while(|it| it.opcode != Op::Function)
        {
            match (instruction.opcode, instruction.operands) {
                (Op::ExecutionMode | Op::ExecutionModeId, &[entry, mode, ref sizes @ ..])
                    if entry == function =>
                {
                    match ExecutionMode(mode) {
                        ExecutionMode::LocalSize => declared = Some(GroupSize::Literals(sizes)),
                        ExecutionMode::LocalSizeId => declared = Some(GroupSize::Scalars(sizes)),
                        _ => {}
                    }
                }
                (Op::Decorate, &[id, decoration, built_in])
                    if Decoration(decoration) == Decoration::BuiltIn
                        && BuiltIn(built_in) == BuiltIn::WorkgroupSize =>
                {
                    decorated.push(id);
                }
                (Op::GroupDecorate, [group, targets @ ..]) if decorated.first() == Some(group) => {
                    decorated.extend(targets);
                }
                _ => {}
            }
        }
        // In a kernel the built-in is a variable, which only reports the size.
        let is_constant = |&id: &u32| {
            let opcode = self.definition(id).map(|definition| definition.opcode);
            !matches!(opcode, None | Some(Op::Variable | Op::DecorationGroup))
        };
        let constant = decorated.into_iter().rfind(is_constant);
        constant.map(GroupSize::Vector).or(declared)
    }
}
