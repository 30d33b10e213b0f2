//! Gives each write of a variable a register of its own: static single assignment.
//!
//! Where ways with different values meet, each edge moves its value to one new register, a *phi*.

use super::graph::Graph;
use super::liveness::Liveness;
use crate::ir::{Program, Register, Role};

pub(super) fn to_ssa(program: &mut Program) -> Option<()> {
    let (graph, mut live) = (Graph::new(program)?, Liveness::new(program)?.at_start);
    let writers = writers_of_variables(program, &live[0]);
    let is_variable = |register: Register| !writers[register.index()].is_empty();
    for registers in &mut live {
        registers.retain(|&register| is_variable(register));
    }
    // A variable that is read before any write is zero.
    let mut names = vec![Register::ZERO; writers.len()];
    // For each edge of each block, the names of the variables that are live at its target.
    let mut passed = Vec::<Vec<Vec<Register>>>::new();
    // For each block, its phis, and the places of their variables among the live ones.
    let mut phis = vec![Vec::new(); program.blocks.len()];
    let mut blocks = std::mem::take(&mut program.blocks);
    for (here, block) in blocks.iter_mut().enumerate() {
        for (place, variable) in live[here].iter().enumerate() {
            let earlier = graph.ways_in[here].iter().filter(|way| way.from < here);
            let mut arriving = earlier.map(|way| passed[way.from][way.edge][place]);
            let mut name = arriving.next().unwrap_or(Register::ZERO);
            let changes_in_loop = graph.headed[here].is_some_and(|span| {
                let blocks = &writers[variable.index()];
                let next = blocks.get(blocks.partition_point(|&block| block < here));
                next.is_some_and(|&block| span.holds(block))
            });
            if changes_in_loop || arriving.any(|other| other != name) {
                name = program.register();
                phis[here].push((name, place));
            }
            names[variable.index()] = name;
        }
        let mut rename = |register: &mut Register, role| {
            if is_variable(*register) {
                if role == Role::Written {
                    names[register.index()] = program.register();
                }
                *register = names[register.index()];
            }
        };
        for instruction in &mut block.instructions {
            instruction.action.visit_registers(&mut rename);
        }
        block.exit.visit_registers(&mut rename);
        let name = |register: Register| match is_variable(register) {
            true => names[register.index()],
            false => register,
        };
        let edges = block.edges.iter_mut().map(|edge| {
            let variables = &live[edge.target.index()];
            let mut values = Vec::from_iter(variables.iter().copied().map(name));
            for (to, from) in edge.moves.drain(..) {
                if let Ok(place) = variables.binary_search(&to) {
                    values[place] = name(from);
                }
            }
            values
        });
        passed.push(edges.collect());
    }
    for (block, passed) in blocks.iter_mut().zip(passed) {
        for (edge, values) in block.edges.iter_mut().zip(passed) {
            let phis = phis[edge.target.index()].iter();
            edge.moves = phis.map(|&(phi, place)| (phi, values[place])).collect();
        }
    }
    program.blocks = blocks;
    Some(())
}

/// For each register, the blocks that write it, in order. There are none for one that is in SSA form.
fn writers_of_variables(program: &mut Program, read_first: &[Register]) -> Vec<Vec<usize>> {
    let mut writes = vec![0_u8; program.register_count()];
    let phis = program.blocks.iter().flat_map(|block| &block.edges);
    let phis = phis.flat_map(|edge| &edge.moves).map(|(to, _)| to);
    for register in phis.chain(read_first) {
        writes[register.index()] = 2;
    }
    for block in &mut program.blocks {
        block.visit_registers(&mut |register, role| {
            let count = &mut writes[register.index()];
            *count = count.saturating_add((role == Role::Written).into());
        });
    }
    let mut writers = vec![Vec::new(); writes.len()];
    for (here, block) in program.blocks.iter_mut().enumerate() {
        block.visit_registers(&mut |register, role| {
            if role == Role::Written && writes[register.index()] > 1 {
                writers[register.index()].push(here);
            }
        });
    }
    writers
}
