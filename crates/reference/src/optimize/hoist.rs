//! Moves what is the same in every iteration out of its loop. It needs SSA form.

use super::graph::Graph;
use crate::ir::{Program, Role};

pub(super) fn hoist_invariants(program: &mut Program) -> Option<()> {
    let graph = Graph::new(program)?;
    // The block that has each register from its start, or writes it.
    let mut homes = vec![0; program.register_count()];
    for (here, block) in program.blocks.iter_mut().enumerate() {
        for instruction in &mut block.instructions {
            let results = instruction.action.registers(Role::Written);
            results
                .iter()
                .for_each(|result| homes[result.index()] = here);
        }
        for edge in &block.edges {
            let phis = edge.moves.iter();
            phis.for_each(|(phi, _)| homes[phi.index()] = edge.target.index());
        }
    }
    for span in &graph.loops {
        let before = graph.dominator[span.header];
        let (earlier, rest) = program.blocks.split_at_mut(span.header);
        for block in &mut rest[..=span.end - span.header] {
            let hoisted = block.instructions.extract_if(.., |instruction| {
                let action = &mut instruction.action;
                let is_invariant = action.is_movable()
                    && (action.registers(Role::Read).iter())
                        .all(|operand| homes[operand.index()] < span.header);
                if is_invariant {
                    for result in action.registers(Role::Written) {
                        homes[result.index()] = before;
                    }
                }
                is_invariant
            });
            earlier[before].instructions.extend(hoisted);
        }
    }
    Some(())
}
