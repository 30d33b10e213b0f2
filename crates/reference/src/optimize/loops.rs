//! Finds loops, and for each the blocks at which its lanes reconverge.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Block, BlockId, Exit, Program};
use crate::limits::{self, Exceeded};

pub(super) struct Loop {
    pub header: BlockId,
    /// The blocks that branch back to the header.
    pub latches: Vec<BlockId>,
    /// The blocks that run only once every lane has left the loop.
    pub after: Vec<BlockId>,
}

struct Graph<'a> {
    blocks: &'a [Block],
    predecessors: Vec<Vec<BlockId>>,
    /// When a depth-first walk entered and left each block.
    visits: Vec<(u32, u32)>,
}

pub(super) fn find_loops(program: &Program) -> Result<Vec<Loop>, Exceeded> {
    let (graph, mut loops) = Graph::walk(&program.blocks);
    let mut instructions = program.blocks.iter().flat_map(|block| &block.instructions);
    let convergence_matters = instructions.any(|instruction| instruction.action.crosses_lanes());
    let mut budget = program.blocks.len() * limits::NESTING;
    for each in &mut loops {
        let body = graph.body(each);
        budget = budget.checked_sub(body.len()).ok_or(Exceeded {
            what: "the depth of loops",
            limit: limits::NESTING,
        })?;
        each.after = match program.notes.structure.get(&each.header) {
            Some(structure) if structure.continue_target.is_some() => vec![structure.merge],
            _ if convergence_matters => graph.meeting_points(each, &body),
            _ => graph.successors_outside(&body),
        };
    }
    Ok(loops)
}

impl<'a> Graph<'a> {
    fn walk(blocks: &'a [Block]) -> (Self, Vec<Loop>) {
        const OPEN: u32 = u32::MAX;
        let mut graph = Self {
            blocks,
            predecessors: vec![Vec::new(); blocks.len()],
            visits: vec![(0, 0); blocks.len()],
        };
        let mut latches = FxHashMap::<BlockId, Vec<BlockId>>::default();
        let mut stack = vec![(BlockId::ENTRY, 0)];
        let mut clock = 1;
        graph.visits[0] = (clock, OPEN);
        while let Some((block, next)) = stack.pop() {
            let Some(edge) = blocks[block.index()].edges.get(next) else {
                graph.visits[block.index()].1 = clock;
                continue;
            };
            stack.push((block, next + 1));
            graph.predecessors[edge.target.index()].push(block);
            match graph.visits[edge.target.index()] {
                (0, _) => {
                    clock += 1;
                    graph.visits[edge.target.index()] = (clock, OPEN);
                    stack.push((edge.target, 0));
                }
                (_, OPEN) => latches.entry(edge.target).or_default().push(block),
                _ => {}
            }
        }
        let mut loops: Vec<_> = latches
            .into_iter()
            .map(|(header, latches)| Loop {
                header,
                latches,
                after: Vec::new(),
            })
            .collect();
        loops.sort_by_key(|each| each.header);
        (graph, loops)
    }

    fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        self.blocks[block.index()]
            .edges
            .iter()
            .map(|edge| edge.target)
    }

    /// The blocks on a way from the header back to it.
    fn body(&self, each: &Loop) -> FxHashSet<BlockId> {
        let (entered, left) = self.visits[each.header.index()];
        let mut body = FxHashSet::from_iter([each.header]);
        let mut stack = each.latches.clone();
        while let Some(block) = stack.pop() {
            if (entered..=left).contains(&self.visits[block.index()].0) && body.insert(block) {
                stack.extend(&self.predecessors[block.index()]);
            }
        }
        body
    }

    fn successors_outside(&self, region: &FxHashSet<BlockId>) -> Vec<BlockId> {
        let mut outside: Vec<_> = region
            .iter()
            .flat_map(|&block| self.successors(block))
            .filter(|block| !region.contains(block))
            .collect();
        outside.sort();
        outside.dedup();
        outside
    }

    /// Where the ways out of a loop meet. What lies on one of them alone runs within the iteration
    /// that took it. If they meet only to end, lanes wait for each other at the loop's own exit.
    fn meeting_points(&self, each: &Loop, body: &FxHashSet<BlockId>) -> Vec<BlockId> {
        let exits = self.successors_outside(body);
        if exits.len() < 2 {
            return exits;
        }
        let tests = each.latches.iter().chain([&each.header]);
        let mut own_exits = tests
            .flat_map(|&block| self.successors(block))
            .filter(|block| !body.contains(block));
        let own = own_exits.next().unwrap_or(exits[exits.len() - 1]);
        let others = exits.iter().filter(|&&exit| exit != own);
        let mut points: Vec<_> = others.flat_map(|&exit| self.frontier(exit, body)).collect();
        let own_frontier = self.frontier(own, body);
        if own_frontier
            .iter()
            .any(|&point| points.contains(&point) && !self.only_ends(point))
        {
            points.extend(own_frontier);
        } else {
            points.push(own);
        }
        points
    }

    /// The first blocks after `exit` that can also be reached another way.
    fn frontier(&self, exit: BlockId, body: &FxHashSet<BlockId>) -> Vec<BlockId> {
        if !matches!(self.predecessors[exit.index()][..], [only] if body.contains(&only)) {
            return vec![exit];
        }
        let mut region = FxHashSet::from_iter([exit]);
        let mut arrivals = FxHashMap::<BlockId, usize>::default();
        let mut stack = vec![exit];
        while let Some(block) = stack.pop() {
            for next in self.successors(block) {
                let arrived = arrivals.entry(next).or_default();
                *arrived += 1;
                if *arrived == self.predecessors[next.index()].len() && region.insert(next) {
                    stack.push(next);
                }
            }
        }
        self.successors_outside(&region)
    }

    fn only_ends(&self, block: BlockId) -> bool {
        let block = &self.blocks[block.index()];
        block
            .instructions
            .iter()
            .all(|instruction| instruction.action.only_watches())
            && matches!(block.exit, Exit::Finish)
    }
}
