//! Removes what nothing uses, and the names and decorations of what is gone.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Class, Decoration, Op};

use super::code::{Code, Instruction};

impl Instruction {
    /// Whether it only says something about its first operand.
    fn is_remark(&self) -> bool {
        self.id.is_none() && self.op.class() == Class::Annotation
            || matches!(self.op, Op::Name | Op::MemberName | Op::TypeForwardPointer)
    }

    /// The decoration that makes a constant the size of a group.
    fn sizes_groups(&self) -> bool {
        self.op == Op::Decorate
            && self.operands[1..] == [Decoration::BuiltIn.0, BuiltIn::WorkgroupSize.0]
    }
}

impl Code {
    /// Whether an instruction of a function does more than compute its result.
    pub(super) fn has_effect(&self, instruction: &Instruction) -> bool {
        let is_pointer = |id| {
            let ty = self.definition(id).and_then(|it| self.definition(it.ty?));
            ty.is_some_and(|it| it.op == Op::TypePointer)
        };
        match instruction.op {
            Op::ExtInst => instruction.uses().any(is_pointer),
            Op::FunctionCall | Op::GroupAsyncCopy => true,
            op => instruction.id.is_none() || op.class() == Class::Atomic,
        }
    }

    pub(super) fn sweep(&mut self) {
        let all = &self.instructions;
        let places = FxHashMap::from_iter(
            all.iter()
                .enumerate()
                .filter_map(|(at, it)| Some((it.id?, at))),
        );
        let mut is_live = vec![false; all.len()];
        let is_root =
            |at: &usize| all[*at].id.is_none() && !all[*at].is_remark() || all[*at].sizes_groups();
        let mut work = Vec::from_iter((0..self.first_function()).filter(is_root));
        while let Some(at) = work.pop() {
            if std::mem::replace(&mut is_live[at], true) {
                continue;
            }
            let it = &all[at];
            // An entry point's interface keeps no variable alive.
            let uses = it.uses().take(if it.op == Op::EntryPoint {
                1
            } else {
                usize::MAX
            });
            work.extend(uses.chain(it.ty).filter_map(|id| places.get(&id)));
            if it.op == Op::Function {
                let length = all[at..]
                    .iter()
                    .take_while(|it| it.op != Op::FunctionEnd)
                    .count();
                let body = at..(at + length + 1).min(all.len());
                work.extend(body.filter(|&at| all[at].is_structure() || self.has_effect(&all[at])));
            }
        }
        let mut is_live = is_live.into_iter();
        (self.instructions).retain(|it| is_live.next() == Some(true) || it.is_remark());
        self.drop_dangling();
    }

    pub(super) fn drop_dangling(&mut self) {
        let defined = FxHashSet::from_iter(self.instructions.iter().filter_map(|it| it.id));
        (self.instructions)
            .retain(|it| !it.is_remark() || it.uses().all(|id| defined.contains(&id)));
        for entry in self
            .instructions
            .iter_mut()
            .filter(|it| it.op == Op::EntryPoint)
        {
            let Some(&start) = entry.ids.get(1) else {
                continue;
            };
            let mut interface = entry.operands.split_off(start);
            interface.retain(|id| defined.contains(id));
            entry.ids.truncate(1);
            *entry = entry.clone().with_ids(&interface);
        }
    }
}
