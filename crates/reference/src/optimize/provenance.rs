//! Finds the objects that a pointer may refer to where lowering could not, because it passes
//! through a phi, a choice, a variable or a function's result. Without this, one store through such
//! a pointer would have the race detector watch all memory.

use crate::ir::{Access, Action, Constant, Objects, Program, Register, Role};

/// The objects whose handles a register may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Holds {
    Nothing,
    OneOf(Objects),
    Anything,
}

impl Holds {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, only) | (only, Self::Nothing) => only,
            _ if self == other => self,
            _ => Self::Anything,
        }
    }
}

pub(super) fn trace_pointers(program: &mut Program) {
    if accesses(program).all(|access| access.candidates.is_some()) {
        return;
    }
    let (mut holds, mut flows) = seeds_and_flows(program);
    flows.sort_unstable();
    let mut pending: Vec<_> = (0..holds.len() as u32).map(Register).collect();
    while let Some(register) = pending.pop() {
        let first = flows.partition_point(|&(from, _)| from < register);
        for &(_, to) in flows[first..].iter().take_while(|flow| flow.0 == register) {
            let joined = holds[to.index()].or(holds[register.index()]);
            if std::mem::replace(&mut holds[to.index()], joined) != joined {
                pending.push(to);
            }
        }
    }
    for access in accesses(program) {
        if let Holds::OneOf(objects) = holds[access.object.register.index()] {
            access.candidates.get_or_insert(objects);
        }
    }
}

fn accesses(program: &mut Program) -> impl Iterator<Item = &mut Access> {
    let instructions = program
        .blocks
        .iter_mut()
        .flat_map(|block| &mut block.instructions);
    instructions.filter_map(|instruction| match &mut instruction.action {
        Action::Load { access, .. } | Action::Store { access, .. } => Some(access),
        Action::Atomic(atomic) => Some(&mut atomic.access),
        _ => None,
    })
}

/// What each register gets other than from another, and each pair of which the second gets the
/// handle of the first.
fn seeds_and_flows(program: &mut Program) -> (Vec<Holds>, Vec<(Register, Register)>) {
    // A number may be any address, but an undefined one is never used as one.
    let seed = |constant: &Option<Constant>| match constant {
        Some(Constant { undefined: 0, .. }) => Holds::Anything,
        _ => Holds::Nothing,
    };
    let mut holds: Vec<_> = program.constants.iter().map(seed).collect();
    for (register, _) in &program.inputs {
        holds[register.index()] = Holds::Anything;
    }
    let mut flows = Vec::new();
    for block in &mut program.blocks {
        for instruction in &mut block.instructions {
            match instruction.action {
                Action::Move { to, from } => flows.push((from, to)),
                Action::Select { to, choices, .. } => flows.extend(choices.map(|from| (from, to))),
                ref mut action => action.visit_registers(&mut |&mut register, role| match (
                    role,
                    program.notes.advanced_from.get(&register),
                ) {
                    (Role::Read, _) => {}
                    (Role::Written, Some(&from)) => flows.push((from, register)),
                    (Role::Written, None) => holds[register.index()] = Holds::Anything,
                }),
            }
        }
        let moves = block.edges.iter().flat_map(|edge| &edge.moves);
        flows.extend(moves.map(|&(to, from)| (from, to)));
    }
    for (register, &objects) in &program.notes.provenance {
        holds[register.index()] = Holds::OneOf(objects);
    }
    (holds, flows)
}
