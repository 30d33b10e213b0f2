//! The flow of control of a program whose blocks are in order.

use crate::ir::{BlockId, Exit, Program};

/// An edge, by the block that it leaves and its place among that block's edges.
#[derive(Clone, Copy)]
pub(super) struct Way {
    pub from: usize,
    pub edge: usize,
}

/// The blocks from a loop's header to the one that repeats it. Some may be on a way out.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub header: usize,
    pub end: usize,
}

impl Span {
    pub(super) fn holds(self, block: usize) -> bool {
        (self.header..=self.end).contains(&block)
    }
}

pub(super) struct Graph {
    pub ways_in: Vec<Vec<Way>>,
    /// Inner loops come before those around them.
    pub loops: Vec<Span>,
    /// The loop that each block is the header of.
    pub headed: Vec<Option<Span>>,
    /// The nearest block that is on every way to each block.
    pub dominator: Vec<usize>,
    /// The numbers that a walk of the tree of dominators gives each block and those under it.
    subtrees: Vec<std::ops::Range<usize>>,
}

pub(super) fn ways_in(program: &Program) -> Vec<Vec<Way>> {
    let mut ways_in = vec![Vec::new(); program.blocks.len()];
    for (from, block) in program.blocks.iter().enumerate() {
        for (edge, each) in block.edges.iter().enumerate() {
            ways_in[each.target.index()].push(Way { from, edge });
        }
    }
    ways_in
}

impl Graph {
    /// `None` unless every block can be reached, and loops nest and are entered at their headers.
    pub(super) fn new(program: &Program) -> Option<Self> {
        let (ways_in, count) = (ways_in(program), program.blocks.len());
        let (mut dominator, mut headed) = (vec![0; count], vec![None; count]);
        let mut loops = Vec::new();
        // The loops around the present block, and how many more steps up the tree may be taken.
        let (mut open, mut patience) = (Vec::<Span>::new(), 64 * count);
        for (block, ways) in ways_in.iter().enumerate() {
            let (earlier, later) = ways.split_at(ways.partition_point(|way| way.from < block));
            let entrance = open.last().map_or(0, |around| around.header);
            if let Some(first) = earlier.first() {
                (first.from >= entrance).then_some(())?;
                dominator[block] = first.from;
            } else {
                (block == BlockId::ENTRY.index() && later.is_empty()).then_some(())?;
            }
            for way in earlier {
                let (mut one, mut other) = (dominator[block], way.from);
                while one != other {
                    (one, other) = (one.min(other), dominator[one.max(other)]);
                    patience = patience.checked_sub(1)?;
                }
                dominator[block] = one;
            }
            if let [Way { from: end, .. }, others @ ..] = later {
                let is_nested = open.last().is_none_or(|around| *end < around.end);
                let repeats = matches!(program.blocks[*end].exit, Exit::Repeat);
                (is_nested && repeats && others.is_empty()).then_some(())?;
                let span = Span {
                    header: block,
                    end: *end,
                };
                headed[block] = Some(span);
                open.push(span);
            }
            loops.extend(open.pop_if(|span| span.end == block));
        }
        Some(Self {
            ways_in,
            loops,
            headed,
            subtrees: subtrees(&dominator),
            dominator,
        })
    }

    /// Whether every way to `block` passes `above`. A block dominates itself.
    pub(super) fn dominates(&self, above: usize, block: usize) -> bool {
        self.subtrees[above].contains(&self.subtrees[block].start)
    }
}

fn subtrees(dominator: &[usize]) -> Vec<std::ops::Range<usize>> {
    let mut sizes = vec![1; dominator.len()];
    for block in (1..dominator.len()).rev() {
        sizes[dominator[block]] += sizes[block];
    }
    // Each range grows as the blocks under it take their numbers.
    let mut ranges = vec![0..1; dominator.len()];
    for block in 1..dominator.len() {
        let start = ranges[dominator[block]].end;
        ranges[dominator[block]].end += sizes[block];
        ranges[block] = start..start + 1;
    }
    ranges
}
