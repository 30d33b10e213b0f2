//! Orders the blocks so that running the lowest one first makes lanes reconverge.
//!
//! Every construct comes before its merge block. Every loop ends with a block of its own that
//! repeats it, where lanes wait until all have finished the iteration.

use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::{Loop, find_loops};
use crate::arithmetic::IntegerOp;
use crate::ir::{
    Action, BlockId, Edge, Exit, Instruction, Program, Register, Scalar, reverse_post_order,
};
use crate::limits::Exceeded;

pub(super) fn order_blocks(program: &mut Program) -> Result<(), Exceeded> {
    let loops = find_loops(program)?;
    let ends: FxHashMap<_, _> = loops
        .iter()
        .map(|each| (each.header, (add_end(program, each), &each.after[..])))
        .collect();
    let order = structured_order(program, &ends);
    arrange(program, &order);
    program.notes.structure.clear();
    count_iterations(program);
    Ok(())
}

/// Joins each block to the one before it, if that is the only way in and leads nowhere else.
pub(super) fn join_blocks(program: &mut Program) {
    let mut ways_in = vec![0_u32; program.blocks.len()];
    for edge in program.blocks.iter().flat_map(|block| &block.edges) {
        ways_in[edge.target.index()] += 1;
    }
    let mut order = vec![BlockId::ENTRY];
    for id in (1..program.blocks.len() as u32).map(BlockId) {
        let (earlier, rest) = program.blocks.split_at_mut(id.index());
        let last = &mut earlier[order[order.len() - 1].index()];
        let leads_here =
            matches!(&last.edges[..], [edge] if edge.target == id && edge.moves.is_empty());
        if leads_here && matches!(last.exit, Exit::Jump) && ways_in[id.index()] == 1 {
            let mut next = std::mem::take(&mut rest[0]);
            last.instructions.append(&mut next.instructions);
            (last.exit, last.exit_site, last.edges) = (next.exit, next.exit_site, next.edges);
        } else {
            order.push(id);
        }
    }
    arrange(program, &order);
}

/// Leads each edge to a block that only jumps on straight to that block's target.
///
/// The lanes wait there for as long, since a later block never runs before an earlier one.
pub(super) fn skip_empty_blocks(program: &mut Program) {
    let repeats = program
        .blocks
        .iter()
        .filter(|it| matches!(it.exit, Exit::Repeat));
    let headers = FxHashSet::from_iter(repeats.map(|block| block.edges[0].target));
    for here in (0..program.blocks.len()).rev() {
        let (block, later) = program.blocks.split_at_mut(here + 1);
        let block = &mut block[here];
        let takes_moves = !matches!(block.exit, Exit::Barrier { .. });
        for edge in &mut block.edges {
            if let Some(index) = edge.target.index().checked_sub(here + 1)
                && let (next, [onward]) = (&later[index], &later[index].edges[..])
                && next.instructions.is_empty()
                && matches!(next.exit, Exit::Jump)
                && edge.moves.is_empty()
                && (takes_moves || onward.moves.is_empty())
                && !headers.contains(&edge.target)
                && !headers.contains(&onward.target)
            {
                edge.clone_from(onward);
            }
        }
    }
    drop_unreachable_blocks(program);
}

pub(super) fn drop_unreachable_blocks(program: &mut Program) {
    let blocks = &program.blocks;
    let targets = |index: usize| blocks[index].edges.iter().map(|edge| edge.target.index());
    let mut reached = reverse_post_order(blocks.len(), targets);
    reached.sort_unstable();
    let order = Vec::from_iter(reached.into_iter().map(|index| BlockId(index as u32)));
    arrange(program, &order);
}

/// Keeps only these blocks, in this order.
fn arrange(program: &mut Program, order: &[BlockId]) {
    let mut places = vec![BlockId::ENTRY; program.blocks.len()];
    for (place, block) in order.iter().enumerate() {
        places[block.index()] = BlockId(place as u32);
    }
    program.blocks = order
        .iter()
        .map(|block| std::mem::take(&mut program.blocks[block.index()]))
        .collect();
    for edge in program.blocks.iter_mut().flat_map(|block| &mut block.edges) {
        edge.target = places[edge.target.index()];
    }
}

/// Leads every way back to a loop's header through one new block.
fn add_end(program: &mut Program, each: &Loop) -> BlockId {
    let end = program.block();
    for latch in &each.latches {
        let edges = program.blocks[latch.index()].edges.iter_mut();
        edges
            .filter(|edge| edge.target == each.header)
            .for_each(|edge| edge.target = end);
    }
    let site = program.blocks[each.latches[0].index()].exit_site;
    let block = &mut program.blocks[end.index()];
    (block.exit, block.exit_site, block.edges) = (Exit::Repeat, site, vec![Edge::to(each.header)]);
    end
}

/// A block that is visited earlier ends up later, so a construct's merge is visited first.
fn structured_order(
    program: &Program,
    ends: &FxHashMap<BlockId, (BlockId, &[BlockId])>,
) -> Vec<BlockId> {
    let successors = |index: usize| {
        let block = BlockId(index as u32);
        let mut first = Vec::new();
        let structure = program.notes.structure.get(&block);
        if let Some(&(end, after)) = ends.get(&block) {
            first.extend(after.iter().rev());
            first.push(end);
        }
        first.extend(structure.map(|structure| structure.merge));
        first.extend(structure.and_then(|structure| structure.continue_target));
        first.extend(
            program.blocks[block.index()]
                .edges
                .iter()
                .rev()
                .map(|edge| edge.target),
        );
        first.into_iter().map(BlockId::index)
    };
    let order = reverse_post_order(program.blocks.len(), successors);
    order
        .into_iter()
        .map(|index| BlockId(index as u32))
        .collect()
}

/// Gives each loop that holds a barrier a counter, by which the barrier tells its instances apart.
fn count_iterations(program: &mut Program) {
    let is_barrier = |&index: &usize| matches!(program.blocks[index].exit, Exit::Barrier { .. });
    let barriers: Vec<usize> = (0..program.blocks.len()).filter(is_barrier).collect();
    let mut counters = FxHashMap::<BlockId, Register>::default();
    for end in 0..program.blocks.len() {
        if !matches!(program.blocks[end].exit, Exit::Repeat) {
            continue;
        }
        let header = program.blocks[end].edges[0].target;
        let from = barriers.partition_point(|&barrier| barrier < header.index());
        let inside = &barriers[from..barriers.partition_point(|&barrier| barrier < end).max(from)];
        if inside.is_empty() {
            continue;
        }
        let (counter, next) = (program.register(), program.register());
        let one = program.word(1);
        counters.insert(header, counter);
        for &barrier in inside {
            if let Exit::Barrier { iterations, .. } = &mut program.blocks[barrier].exit {
                iterations.push(counter);
            }
        }
        let block = &mut program.blocks[end];
        let operands = [counter.word(), one.word(), Scalar::ZERO];
        let action = Action::Compute {
            operation: IntegerOp::Add.into(),
            to: next.word(),
            operands,
        };
        block.instructions.push(Instruction {
            site: block.exit_site,
            action,
        });
        block.edges[0].moves.push((counter, next));
    }
    for block in program
        .blocks
        .iter_mut()
        .filter(|block| !matches!(block.exit, Exit::Repeat))
    {
        for edge in &mut block.edges {
            edge.moves.extend(
                counters
                    .get(&edge.target)
                    .map(|&counter| (counter, Register::ZERO)),
            );
        }
    }
}
