//! Makes a lowered program ready to run, and quicker. No pass changes a result or a finding, but
//! for [`fuse`] under its variation.
//!
//! `tests/passes` has files of before and after for each pass.

mod aggregates;
mod cleanup;
mod coalesce;
mod combine;
mod flatten;
mod fuse;
mod graph;
mod hoist;
mod liveness;
mod loops;
mod nans;
mod order;
mod promote;
mod provenance;
mod registers;
mod simplify;
mod ssa;
#[cfg(test)]
mod tests;
mod unroll;
mod usage;

use self::liveness::Liveness;
use crate::ir::Program;
use crate::limits::Exceeded;

/// The instructions of the largest program that is worth [`Effort::Full`].
const MOST_OPTIMIZED: usize = 200_000;
/// The depth of nested loops that may be unrolled.
const UNROLLING_ROUNDS: usize = 3;
/// The length of a chain of arrays, each indexed by the one before, that may become registers.
const PROMOTING_ROUNDS: usize = 3;

/// Which passes to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// Only those without which the program cannot run.
    None,
    /// Also those that pay for themselves in one invocation.
    Basic,
    Full,
}

pub(crate) fn finish(mut program: Program, effort: Effort) -> Result<Program, Exceeded> {
    // Products meet their sums only in registers.
    let tidies = effort > Effort::None || !program.notes.contractible.is_empty();
    order::order_blocks(&mut program)?;
    if tidies {
        promote::promote_variables(&mut program)?;
    }
    provenance::trace_pointers(&mut program);
    order::join_blocks(&mut program);
    if tidies {
        cleanup::forward_copies(&mut program);
        fuse::fuse(&mut program);
        cleanup::remove_dead_code(&mut program);
    }
    cleanup::note_ignored_atomics(&mut program);
    usage::record_usage(&mut program);
    let mut liveness = None;
    if effort == Effort::Full && program.actions().count() <= MOST_OPTIMIZED {
        let mut quicker = program.clone();
        if speed_up(&mut quicker).is_some() {
            liveness = Liveness::new(&mut quicker);
            program = quicker;
        }
    }
    registers::allocate(&mut program, liveness.as_ref());
    Ok(program)
}

/// Gives up on a program whose loops are irreducible, or that would take long to analyse.
fn speed_up(program: &mut Program) -> Option<()> {
    order::drop_unreachable_blocks(program);
    settle(program)?;
    for round in 0.. {
        if flatten::flatten_branches(program)? {
            simplify_and_tidy(program)?;
        }
        if round == UNROLLING_ROUNDS || !unroll::unroll_loops(program)? {
            break;
        }
        settle(program)?;
        // The indices of an array may all have become constants, and its elements may index another.
        for _ in 0..PROMOTING_ROUNDS {
            if !promote::promote_variables(program).ok()? {
                break;
            }
            settle(program)?;
        }
    }
    aggregates::elide_copies(program)?;
    hoist::hoist_invariants(program)?;
    simplify_and_tidy(program)?;
    combine::combine_instructions(program);
    cleanup::remove_dead_code(program);
    nans::loosen_nans(program);
    coalesce::coalesce_moves(program)?;
    tidy(program);
    Some(())
}

/// Brings a program in which registers are variables to its simplest SSA form.
fn settle(program: &mut Program) -> Option<()> {
    ssa::to_ssa(program)?;
    simplify_and_tidy(program)
}

fn simplify_and_tidy(program: &mut Program) -> Option<()> {
    simplify::simplify(program)?;
    tidy(program);
    Some(())
}

fn tidy(program: &mut Program) {
    cleanup::remove_dead_code(program);
    order::skip_empty_blocks(program);
    order::join_blocks(program);
}
