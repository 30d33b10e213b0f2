//! Removes the copies and unused results that lowering leaves.

use rustc_hash::FxHashMap;

use super::promote::{offset_within, private_variables};
use crate::ir::{Action, Program, Register, Role};

/// Within each block, reads the source of a copy in place of its destination.
pub(super) fn forward_copies(program: &mut Program) {
    // A copy holds only until its source is next written.
    let mut writes = vec![0_u32; program.constants.len()];
    let mut copies = FxHashMap::<Register, (Register, u32)>::default();
    let source = |copies: &FxHashMap<_, _>, writes: &[u32], register: Register| match copies
        .get(&register)
    {
        Some(&(from, then)) if writes[Register::index(from)] == then => from,
        _ => register,
    };
    for block in &mut program.blocks {
        copies.clear();
        for instruction in &mut block.instructions {
            instruction
                .action
                .visit_registers(&mut |register, role| match role {
                    Role::Read => *register = source(&copies, &writes, *register),
                    Role::Written => {
                        writes[register.index()] += 1;
                        copies.remove(register);
                    }
                });
            if let Action::Move { to, from } = instruction.action {
                copies.insert(to, (from, writes[from.index()]));
            }
        }
        block.visit_exit_registers(&mut |register, role| {
            if role == Role::Read {
                *register = source(&copies, &writes, *register);
            }
        });
    }
}

/// Whether each register reaches an instruction that has an effect.
fn needed_registers(program: &mut Program) -> Vec<bool> {
    // Each pair says that the second register is needed if the first is.
    let mut needs = Vec::<(Register, Register)>::new();
    let mut pending = Vec::new();
    let mut inputs = Vec::new();
    for block in &mut program.blocks {
        for instruction in &mut block.instructions {
            let pure = instruction.action.is_pure();
            inputs.clear();
            instruction
                .action
                .visit_registers(&mut |&mut register, role| match role {
                    Role::Read if pure => inputs.push(register),
                    Role::Read => pending.push(register),
                    Role::Written => needs.extend(inputs.iter().map(|&input| (register, input))),
                });
        }
        block
            .exit
            .visit_registers(&mut |&mut register, _| pending.push(register));
        needs.extend(block.edges.iter().flat_map(|edge| &edge.moves));
    }
    reached(program.register_count(), pending, needs)
}

/// For each of `count` registers, whether it is one of `pending`, or pairs lead to it from one.
pub(super) fn reached(
    count: usize,
    mut pending: Vec<Register>,
    mut needs: Vec<(Register, Register)>,
) -> Vec<bool> {
    needs.sort_unstable();
    let mut needed = vec![false; count];
    while let Some(register) = pending.pop() {
        if !std::mem::replace(&mut needed[register.index()], true) {
            let from = needs.partition_point(|&(result, _)| result < register);
            pending.extend(
                needs[from..]
                    .iter()
                    .take_while(|need| need.0 == register)
                    .map(|need| need.1),
            );
        }
    }
    needed
}

fn is_used(action: &mut Action, needed: &[bool]) -> bool {
    let mut used = false;
    action.visit_registers(&mut |register, role| {
        used |= role == Role::Written && needed[register.index()]
    });
    used
}

/// Drops instructions and moves that have no effect but results, where those reach nothing else.
pub(super) fn remove_dead_code(program: &mut Program) {
    let needed = needed_registers(program);
    let mut blocks = std::mem::take(&mut program.blocks);
    let variables = private_variables(program);
    let is_harmless = |action: &Action| match action {
        Action::Load { access, .. } => {
            let id = variables.get(&access.object.register);
            id.is_some_and(|&id| offset_within(program, id, access).is_some())
        }
        _ => action.is_pure(),
    };
    for block in &mut blocks {
        (block.instructions)
            .retain_mut(|it| is_used(&mut it.action, &needed) || !is_harmless(&it.action));
        for edge in &mut block.edges {
            edge.moves.retain(|(to, _)| needed[to.index()]);
        }
    }
    program.blocks = blocks;
}

/// Nothing can wait on an atomic whose value it ignores.
pub(super) fn note_ignored_atomics(program: &mut Program) {
    if program.atomics().next().is_none() {
        return;
    }
    let needed = needed_registers(program);
    for instruction in program
        .blocks
        .iter_mut()
        .flat_map(|it| &mut it.instructions)
    {
        let used = is_used(&mut instruction.action, &needed);
        if let Action::Atomic(atomic) = &mut instruction.action {
            atomic.access.volatile &= used;
        }
    }
}
