//! Gives a phi and the values that are moved to it one register, where their lives do not overlap.
//! The moves then do nothing, and the program is no longer in SSA form.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use super::liveness::Liveness;
use crate::ir::{Program, Register, Role};

/// The overlaps that may be found, in all.
const PATIENCE: usize = 1 << 21;

/// For each register of a move, those that are live where it is written, or the other way round.
struct Overlaps {
    with: FxHashMap<Register, FxHashSet<Register>>,
    patience: usize,
}

pub(super) fn coalesce_moves(program: &mut Program) -> Option<()> {
    let moves = moves_by_depth(program)?;
    let Some(mut overlaps) = Overlaps::new(program, &moves) else {
        return Some(());
    };
    let mut merged = FxHashMap::default();
    for (to, from) in moves {
        let [mut kept, mut gone] = [to, from].map(|register| leader(&merged, register));
        if kept == gone || overlaps.with[&kept].contains(&gone) {
            continue;
        }
        if overlaps.with[&kept].len() < overlaps.with[&gone].len() {
            std::mem::swap(&mut kept, &mut gone);
        }
        merged.insert(gone, kept);
        for other in overlaps.with.remove(&gone).unwrap_or_default() {
            overlaps.add(kept, leader(&merged, other));
        }
    }
    for block in &mut program.blocks {
        block.visit_registers(&mut |register, _| *register = leader(&merged, *register));
        for edge in &mut block.edges {
            edge.moves.retain(|(to, from)| to != from);
        }
    }
    Some(())
}

fn leader(merged: &FxHashMap<Register, Register>, mut register: Register) -> Register {
    while let Some(&next) = merged.get(&register) {
        register = next;
    }
    register
}

/// The moves from registers that are not fixed. Those in the deepest loops come first.
fn moves_by_depth(program: &Program) -> Option<Vec<(Register, Register)>> {
    let mut depths = vec![0; program.blocks.len()];
    for span in Graph::new(program)?.loops {
        (depths[span.header..=span.end].iter_mut()).for_each(|depth| *depth += 1);
    }
    let mut blocks = Vec::from_iter(program.blocks.iter().zip(depths));
    blocks.sort_by_key(|&(_, depth)| std::cmp::Reverse(depth));
    let edges = blocks.into_iter().flat_map(|(block, _)| &block.edges);
    let (moves, is_fixed) = (
        edges.flat_map(|edge| &edge.moves),
        program.fixed_registers(),
    );
    Some(
        moves
            .filter(|it| !is_fixed[it.1.index()])
            .copied()
            .collect(),
    )
}

impl Overlaps {
    fn new(program: &mut Program, moves: &[(Register, Register)]) -> Option<Self> {
        let registers = moves.iter().flat_map(|&(to, from)| [to, from]);
        let mut overlaps = Self {
            with: registers.map(|it| (it, FxHashSet::default())).collect(),
            patience: PATIENCE,
        };
        let mut at_start = Liveness::new(program)?.at_start;
        for live in &mut at_start {
            live.retain(|register| overlaps.with.contains_key(register));
        }
        for block in &mut program.blocks {
            let mut live = FxHashSet::default();
            for edge in &block.edges {
                let mut beyond = FxHashSet::from_iter(at_start[edge.target.index()].clone());
                for &(to, _) in &edge.moves {
                    overlaps.write(to, &beyond)?;
                }
                (edge.moves.iter()).for_each(|(to, _)| _ = beyond.remove(to));
                live.extend(beyond.into_iter().chain(edge.moves.iter().map(|it| it.1)));
            }
            (block.exit).visit_registers(&mut |&mut register, _| _ = live.insert(register));
            live.retain(|register| overlaps.with.contains_key(register));
            for instruction in block.instructions.iter_mut().rev() {
                let action = &mut instruction.action;
                let [mut operands, results] =
                    [Role::Read, Role::Written].map(|it| action.registers(it));
                operands.retain(|register| overlaps.with.contains_key(register));
                let needed = operands.iter().filter(|&&it| !action.may_overwrite(it));
                live.extend(needed.chain(&results));
                for &result in &results {
                    overlaps.write(result, &live)?;
                }
                results.iter().for_each(|result| _ = live.remove(result));
                live.extend(operands);
            }
        }
        Some(overlaps)
    }

    fn write(&mut self, register: Register, live: &FxHashSet<Register>) -> Option<()> {
        if self.with.contains_key(&register) {
            self.patience = self.patience.checked_sub(live.len())?;
            live.iter().for_each(|&other| self.add(register, other));
        }
        Some(())
    }

    fn add(&mut self, one: Register, other: Register) {
        if one != other
            && let [Some(of_one), Some(of_other)] = self.with.get_disjoint_mut([&one, &other])
        {
            of_one.insert(other);
            of_other.insert(one);
        }
    }
}
