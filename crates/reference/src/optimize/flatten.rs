//! Computes both arms of a short `if`, and selects their results. It needs SSA form.
//!
//! Parting the lanes of a batch and joining them again costs as much as several instructions.

use super::graph::Graph;
use super::order::drop_unreachable_blocks;
use crate::arithmetic::{IntegerOp, Operation};
use crate::ir::{Action, Edge, Exit, Instruction, Program, Register};

/// The instructions of both arms, with one for each result.
const MOST_FLATTENED: usize = 14;

/// Returns whether it found any such `if`.
pub(super) fn flatten_branches(program: &mut Program) -> Option<bool> {
    let (graph, mut changed) = (Graph::new(program)?, false);
    for here in 0..program.blocks.len() {
        let block = &program.blocks[here];
        let (&Exit::Branch(condition), [if_set, if_clear]) = (&block.exit, &block.edges[..]) else {
            continue;
        };
        let [(first, if_set), (second, if_clear)] =
            [if_set, if_clear].map(|edge| arm(program, &graph, edge));
        let size = first.len() + second.len() + if_set.moves.len();
        let phis = |edge: &Edge| Vec::from_iter(edge.moves.iter().map(|&(phi, _)| phi));
        if if_set.target == if_clear.target
            && size <= MOST_FLATTENED
            && phis(if_set) == phis(if_clear)
        {
            let (arms, edges) = ([first, second].concat(), [if_set.clone(), if_clear.clone()]);
            join_arms(program, here, condition, arms, edges);
            changed = true;
        }
    }
    drop_unreachable_blocks(program);
    Some(changed)
}

/// The instructions that any lane may run for an edge, and the edge that then remains.
fn arm<'p>(program: &'p Program, graph: &Graph, edge: &'p Edge) -> (&'p [Instruction], &'p Edge) {
    let block = &program.blocks[edge.target.index()];
    let is_alone = graph.ways_in[edge.target.index()].len() == 1 && edge.moves.is_empty();
    let mut actions = block.instructions.iter().map(|it| &it.action);
    if is_alone && matches!(block.exit, Exit::Jump) && actions.all(is_cheap) {
        (&block.instructions, &block.edges[0])
    } else {
        (&[], edge)
    }
}

fn is_cheap(action: &Action) -> bool {
    use IntegerOp::{Divide, Remainder, SignedDivide, SignedRemainder};
    match action {
        Action::Compute { operation, .. } => !matches!(
            operation,
            Operation::Integer(Divide | Remainder | SignedDivide | SignedRemainder)
                | Operation::Math(_)
                | Operation::Directed(..)
                | Operation::Inexact(_)
        ),
        _ => action.is_movable(),
    }
}

fn join_arms(
    program: &mut Program,
    here: usize,
    condition: Register,
    arms: Vec<Instruction>,
    [mut edge, if_clear]: [Edge; 2],
) {
    // A branch goes by its condition's bits, where a test allows them to be undefined.
    let decided = program.register();
    let mut actions = vec![
        Action::Require {
            value: condition,
            purpose: Exit::BRANCH,
        },
        Action::Freeze {
            to: decided,
            from: condition,
        },
    ];
    for ((_, value), (_, other)) in edge.moves.iter_mut().zip(if_clear.moves) {
        if *value != other {
            let to = program.register();
            actions.push(Action::Select {
                to,
                condition: decided,
                choices: [std::mem::replace(value, to), other],
            });
        }
    }
    let block = &mut program.blocks[here];
    let site = block.exit_site;
    let choices = actions
        .into_iter()
        .map(|action| Instruction { site, action });
    block.instructions.extend(arms.into_iter().chain(choices));
    (block.exit, block.edges) = (Exit::Jump, vec![edge]);
}
