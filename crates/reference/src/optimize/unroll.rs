//! Unrolls the innermost loops that run a few times, by a constant count. It needs SSA form, and
//! leaves a program that is not in it.
//!
//! It puts a copy of the loop before the loop for each iteration, and leaves it to
//! [`super::simplify`] to find that the loop is then never reached. So a wrong count is only slow.

use rustc_hash::FxHashMap;

use super::graph::{Graph, Span};
use crate::ir::{Action, Block, BlockId, Edge, Exit, Instruction, Program, Register, Storage};

const MOST_ITERATIONS: usize = 64;
/// The instructions of all the copies of one loop.
const MOST_UNROLLED: usize = 768;
/// The same for a loop that indexes a private array, which may then go to registers.
const MOST_UNROLLED_FOR_ARRAYS: usize = 6144;
/// The instructions that one run of this pass may add.
const MOST_GROWTH: usize = 16384;

/// Returns whether it found any such loop.
pub(super) fn unroll_loops(program: &mut Program) -> Option<bool> {
    // Only the end of a real iteration lets other invocations run.
    if program.may_wait() {
        return Some(false);
    }
    let (graph, mut room) = (Graph::new(program)?, MOST_GROWTH);
    let chosen = graph.loops.iter().filter_map(|&span| {
        let blocks = &program.blocks[span.header..=span.end];
        let (_, before_end) = blocks.split_last()?;
        let stays = |block: &Block| matches!(block.exit, Exit::Repeat | Exit::Barrier { .. });
        if before_end.iter().any(stays) {
            return None;
        }
        let size: usize = blocks.iter().map(|it| it.instructions.len() + 1).sum();
        let most = match indexes_private_array(program, blocks) {
            true => MOST_UNROLLED_FOR_ARRAYS,
            false => MOST_UNROLLED,
        };
        let most = (most.min(room) / size).min(MOST_ITERATIONS + 1);
        let copies = count_entries(program, &graph, span, most)?;
        room -= copies * size;
        Some((span, copies))
    });
    let chosen = Vec::from_iter(chosen);
    peel(program, &chosen);
    Some(!chosen.is_empty())
}

fn indexes_private_array(program: &Program, blocks: &[Block]) -> bool {
    let instructions = blocks.iter().flat_map(|block| &block.instructions);
    let accesses = instructions.filter_map(|instruction| instruction.action.access());
    let mut objects = accesses.filter_map(|access| access.candidates);
    objects.any(|it| {
        matches!(
            program.objects[it.first.index()].storage,
            Storage::Private(_)
        )
    })
}

/// How often the header is entered, if constants decide that and it is at most `most`.
fn count_entries(program: &Program, graph: &Graph, span: Span, most: usize) -> Option<usize> {
    let [entrance, _] = graph.ways_in[span.header][..] else {
        return None;
    };
    let mut values = Values {
        program,
        known: FxHashMap::default(),
    };
    values.follow(&program.blocks[entrance.from].edges[entrance.edge]);
    for entries in 1..=most {
        let mut is_tested = false;
        for here in span.header..=span.end {
            let block = &program.blocks[here];
            (block.instructions.iter()).for_each(|it| _ = values.evaluate(&it.action));
            if let Exit::Branch(condition) = block.exit
                && let Some(set) = values.get(condition)
                && graph.dominates(here, span.end)
            {
                if block.edges[usize::from(set == 0)].target.index() > span.end {
                    return Some(entries);
                }
                is_tested = true;
            }
        }
        is_tested.then_some(())?;
        values.follow(&program.blocks[span.end].edges[0]);
    }
    None
}

/// The registers that have a constant value in one iteration.
struct Values<'a> {
    program: &'a Program,
    known: FxHashMap<Register, u32>,
}

impl Values<'_> {
    fn get(&self, register: Register) -> Option<u32> {
        (self.known.get(&register).copied()).or(self.program.known(register))
    }

    fn follow(&mut self, edge: &Edge) {
        let moves = edge.moves.iter();
        let moves = moves.filter_map(|&(to, from)| Some((to, self.get(from)?)));
        self.known = moves.collect();
    }

    fn evaluate(&mut self, action: &Action) -> Option<()> {
        let Action::Compute {
            operation,
            to,
            operands,
        } = *action
        else {
            return None;
        };
        let [a, b, c] = operands.map(|operand| operand.value(|register| self.get(register)));
        let bits = operation.evaluate(operands[0].width, [a?, b?, c?]);
        (self.known).extend(to.registers().zip([bits as u32, (bits >> 32) as u32]));
        Some(())
    }
}

/// Puts that many copies before each loop. The loops are in order, and apart.
fn peel(program: &mut Program, loops: &[(Span, usize)]) {
    let length = |span: Span| span.end + 1 - span.header;
    // Where an edge from outside a loop finds each block.
    let mut places = Vec::with_capacity(program.blocks.len());
    let (mut later, mut added) = (loops.iter().peekable(), 0);
    for block in 0..program.blocks.len() {
        places.push(block + added);
        let ended = later.next_if(|(span, _)| span.end == block);
        added += ended.map_or(0, |&(span, copies)| copies * length(span));
    }
    let old = std::mem::take(&mut program.blocks);
    let mut copy = |index: usize, within: Option<(Span, usize)>, is_peeled: bool| {
        let mut block = old[index].clone();
        let ends_iteration = is_peeled && matches!(block.exit, Exit::Repeat);
        for edge in &mut block.edges {
            let target = edge.target.index();
            let inside = within.filter(|(span, _)| span.holds(target));
            let shift = inside.map_or(0, |(span, number)| {
                (number + usize::from(ends_iteration)) * length(span)
            });
            edge.target = BlockId((places[target] + shift) as u32);
        }
        if ends_iteration {
            block.exit = Exit::Jump;
            block.instructions.push(Instruction {
                site: block.exit_site,
                action: Action::Step,
            });
        }
        program.blocks.push(block);
    };
    let mut next = 0;
    for &(span, copies) in loops {
        (next..span.header).for_each(|index| copy(index, None, false));
        for number in 0..=copies {
            let within = Some((span, number));
            (span.header..=span.end).for_each(|index| copy(index, within, number < copies));
        }
        next = span.end + 1;
    }
    (next..old.len()).for_each(|index| copy(index, None, false));
}
