//! Renumbers registers densely, and reuses those that live within one block.

use std::cmp::Reverse;

use super::liveness::Liveness;
use crate::ir::{Block, Constant, ObjectId, Program, Register, Role};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Unused,
    /// Written once by an instruction of this block, and read no later than the one at `last`.
    Temporary {
        block: u32,
        last: u32,
    },
    Lasting,
}

/// The place in a block of its exit and edges.
const END: u32 = u32::MAX;

/// Registers that are needed until later blocks get lower numbers, so that
/// [`Block::needs_below`] says which ones a write must leave alone in the inactive lanes.
pub(super) fn allocate(program: &mut Program, liveness: Option<&Liveness>) {
    for (id, handle) in (0..).map(ObjectId).zip(program.notes.handles.drain(..)) {
        program.constants[handle.index()] = Some(Constant {
            bits: id.handle(),
            ..Constant::default()
        });
    }
    let spares = order_moves(program);
    let mut lives = lives(program);
    for register in spares.iter().chain([&Register::ZERO]) {
        lives[register.index()] = Life::Lasting;
    }
    let needs = last_needs(program, liveness);
    let mut order = Vec::from_iter((0..lives.len()).filter(|&index| lives[index] == Life::Lasting));
    order.sort_by_key(|&index| Reverse(needs[index]));
    let mut numbers = vec![Register::ZERO; lives.len()];
    for (number, &index) in (0..).zip(&order) {
        numbers[index] = Register(number);
    }
    program.inputs.retain_mut(|(register, _)| {
        *register = numbers[register.index()];
        *register != Register::ZERO
    });
    let first_temporary = Register(order.len() as u32);
    let mut count = first_temporary.0;
    for (here, block) in program.blocks.iter_mut().enumerate() {
        count = count.max(renumber(block, &lives, &mut numbers, first_temporary));
        let needed = order.partition_point(|&index| needs[index] >= here);
        block.needs_below = Some(Register(needed as u32));
    }
    program.constants = order.iter().map(|&it| program.constants[it]).collect();
    program.constants.resize(count as usize, None);
    program.notes = Default::default();
}

/// For each register, the last block at whose start it may hold something.
fn last_needs(program: &Program, liveness: Option<&Liveness>) -> Vec<usize> {
    let unless_live = liveness.map_or(program.blocks.len(), |_| 0);
    let fixed = program.fixed_registers().into_iter();
    let mut needs = Vec::from_iter(fixed.map(|it| if it { usize::MAX } else { unless_live }));
    for (here, live) in liveness
        .iter()
        .flat_map(|it| it.at_start.iter().enumerate())
    {
        live.iter().for_each(|it| needs[it.index()] = here);
    }
    needs
}

/// Makes the moves of each edge safe to do one by one. Returns the registers that this takes.
fn order_moves(program: &mut Program) -> Vec<Register> {
    let mut spares = Vec::new();
    let mut blocks = std::mem::take(&mut program.blocks);
    let mut overwritten = rustc_hash::FxHashSet::default();
    for edge in blocks.iter_mut().flat_map(|block| &mut block.edges) {
        let mut saves = Vec::new();
        overwritten.clear();
        for (to, from) in &mut edge.moves {
            if overwritten.contains(from) {
                if saves.len() == spares.len() {
                    spares.push(program.register());
                }
                let spare = spares[saves.len()];
                saves.push((spare, std::mem::replace(from, spare)));
            }
            overwritten.insert(*to);
        }
        edge.moves.splice(0..0, saves);
    }
    program.blocks = blocks;
    spares
}

fn lives(program: &mut Program) -> Vec<Life> {
    let mut lives = vec![Life::Unused; program.constants.len()];
    for (here, block) in (0..).zip(&mut program.blocks) {
        let mut note = |register: &mut Register, role, last| {
            let life = &mut lives[register.index()];
            *life = match (*life, role) {
                (Life::Unused, Role::Written) if last != END => {
                    Life::Temporary { block: here, last }
                }
                (Life::Temporary { block, .. }, Role::Read) if block == here => {
                    Life::Temporary { block, last }
                }
                _ => Life::Lasting,
            };
        };
        for (place, instruction) in (0..).zip(&mut block.instructions) {
            instruction
                .action
                .visit_registers(&mut |register, role| note(register, role, place));
        }
        block.visit_exit_registers(&mut |register, role| note(register, role, END));
    }
    lives
}

/// Returns the number of registers that the block needs.
fn renumber(block: &mut Block, lives: &[Life], numbers: &mut [Register], first: Register) -> u32 {
    let mut count = first.0;
    let (mut free, mut dying) = (Vec::new(), Vec::new());
    for (place, instruction) in (0..).zip(&mut block.instructions) {
        let action = &mut instruction.action;
        let dies = |register: &Register| matches!(lives[register.index()], Life::Temporary { last, .. } if last == place);
        dying.clear();
        action.visit_registers(&mut |register, role| {
            if role == Role::Read && dies(register) && !dying.contains(register) {
                dying.push(*register);
            }
        });
        // The first operand is freed last, and so is the first to be taken again.
        let reusable = dying.extract_if(.., |&mut operand| action.may_overwrite(operand));
        let before = free.len();
        free.extend(reusable.map(|operand| numbers[operand.index()]));
        free[before..].reverse();
        action.visit_registers(&mut |register, role| {
            if role == Role::Written && lives[register.index()] != Life::Lasting {
                numbers[register.index()] = free.pop().unwrap_or_else(|| {
                    count += 1;
                    Register(count - 1)
                });
                dying.extend(Some(*register).filter(dies));
            }
            *register = numbers[register.index()];
        });
        free.extend(dying.iter().map(|register| numbers[register.index()]));
    }
    block.visit_exit_registers(&mut |register, _| *register = numbers[register.index()]);
    count
}
