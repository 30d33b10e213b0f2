//! Which registers hold a value that may still be read, at the start of each block.

use rustc_hash::FxHashSet;

use super::graph::{Way, ways_in};
use crate::ir::{Program, Register, Role};

/// The pairs of a block and a live register that may be found, for each instruction and block.
const PATIENCE: usize = 64;

pub(super) struct Liveness {
    /// For each block, in order. Registers that nothing writes are left out.
    pub at_start: Vec<Vec<Register>>,
}

impl Liveness {
    /// `None` if there are so many that finding them would take long.
    pub(super) fn new(program: &mut Program) -> Option<Self> {
        let count = program.register_count();
        // Pairs of a register and a block.
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let mut on_edges = FxHashSet::default();
        let (mut written_in, mut is_written) = (vec![usize::MAX; count], vec![false; count]);
        let mut patience = 1024 * PATIENCE;
        for (here, block) in program.blocks.iter_mut().enumerate() {
            let mut note = |&mut register: &mut Register, role| {
                let index = register.index();
                match role {
                    _ if written_in[index] == here => {}
                    Role::Read => reads.push((register, here)),
                    Role::Written => {
                        (written_in[index], is_written[index]) = (here, true);
                        writes.push((register, here));
                    }
                }
            };
            for instruction in &mut block.instructions {
                instruction.action.visit_registers(&mut note);
            }
            block.exit.visit_registers(&mut note);
            for (number, edge) in block.edges.iter_mut().enumerate() {
                for (to, from) in &mut edge.moves {
                    note(from, Role::Read);
                    on_edges.insert((*to, here, number));
                }
            }
            patience += PATIENCE * (block.instructions.len() + 1);
        }
        for (register, ..) in &on_edges {
            is_written[register.index()] = true;
        }
        reads.retain(|(register, _)| is_written[register.index()]);
        reads.sort_unstable();
        writes.sort_unstable();

        let ways_in = ways_in(program);
        let mut at_start = vec![Vec::new(); program.blocks.len()];
        for (register, block) in reads {
            let mut pending = vec![block];
            while let Some(block) = pending.pop() {
                if at_start[block].last() == Some(&register) {
                    continue;
                }
                at_start[block].push(register);
                patience = patience.checked_sub(ways_in[block].len())?;
                let passes = |way: &&Way| {
                    !on_edges.contains(&(register, way.from, way.edge))
                        && writes.binary_search(&(register, way.from)).is_err()
                };
                pending.extend(ways_in[block].iter().filter(passes).map(|way| way.from));
            }
        }
        Some(Self { at_start })
    }
}
