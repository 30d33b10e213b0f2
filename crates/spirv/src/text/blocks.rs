//! The order and the depth that a function's structured control flow gives its blocks, for
//! `--nested-indent` and `--reorder-blocks`.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::{Module, Op};

pub(super) struct Block {
    /// From its `OpLabel` on.
    pub(super) instructions: Range<usize>,
    /// A construct's body is two deeper than its header, and a loop's continue target one.
    pub(super) depth: usize,
}

/// The blocks of the function whose first label is instruction `first`, with each construct before
/// its merge block. Blocks that nothing reaches come last.
pub(super) fn in_structured_order(module: &Module, first: usize) -> Vec<Block> {
    let opcode = |index: &usize| module.instruction(*index).opcode;
    let end = (first..module.len()).find(|it| opcode(it) == Op::FunctionEnd);
    let end = end.unwrap_or(module.len());
    let starts = Vec::from_iter(
        (first..end)
            .filter(|it| opcode(it) == Op::Label)
            .chain([end]),
    );
    let spans = Vec::from_iter(starts.windows(2).map(|pair| pair[0]..pair[1]));
    let label = |(number, span): (usize, &Range<usize>)| {
        Some((module.instruction(span.start).result?, number))
    };
    let numbers = FxHashMap::from_iter(spans.iter().enumerate().filter_map(label));
    let targets = |block: usize| {
        let all = targets(module, spans[block].clone()).into_iter();
        Vec::from_iter(all.filter_map(|(id, deeper)| Some((*numbers.get(&id)?, deeper))))
    };

    // A search that enters the merge block first leaves it first, and so lists it last.
    let (mut depths, mut is_entered) = (vec![None; spans.len()], vec![false; spans.len()]);
    let (mut path, mut left) = (vec![(None, vec![(0, 0)].into_iter())], Vec::new());
    depths[0] = Some(0);
    while let Some((block, rest)) = path.last_mut() {
        match rest.next() {
            Some((next, _)) if is_entered[next] => {}
            Some((next, _)) => {
                is_entered[next] = true;
                let (own, targets) = (depths[next].unwrap_or(0), targets(next));
                for &(target, deeper) in &targets {
                    depths[target].get_or_insert(own + deeper);
                }
                path.push((Some(next), targets.into_iter()));
            }
            None => {
                left.extend(*block);
                path.pop();
            }
        }
    }
    let unreached = (0..spans.len()).filter(|&block| !is_entered[block]);
    let block = |number: usize| Block {
        instructions: spans[number].clone(),
        depth: depths[number].unwrap_or(0),
    };
    left.into_iter().rev().chain(unreached).map(block).collect()
}

/// The labels that a block names, from the one to be listed last, each with how much deeper it lies.
fn targets(module: &Module, block: Range<usize>) -> Vec<(u32, usize)> {
    let mut ends = block.skip(1).rev().map(|index| module.instruction(index));
    let (Some(branch), merge) = (ends.next(), ends.next()) else {
        return Vec::new();
    };
    let mut targets = match merge.map(|it| (it.opcode, it.operands)) {
        Some((Op::LoopMerge, &[merge, resume, ..])) => vec![(merge, 0), (resume, 1)],
        Some((Op::SelectionMerge, &[merge, ..])) => vec![(merge, 0)],
        _ => Vec::new(),
    };
    let (skipped, deeper) = match branch.opcode {
        Op::Branch if targets.is_empty() => (0, 0),
        Op::Branch => (0, 2),
        Op::BranchConditional | Op::Switch => (1, 2),
        _ => return targets,
    };
    let ids = module.operands(branch).flatten().filter_map(|it| it.id());
    let labels = Vec::from_iter(ids.skip(skipped));
    targets.extend(labels.into_iter().rev().map(|label| (label, deeper)));
    targets
}
