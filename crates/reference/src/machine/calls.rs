//! Calls the steps of a block.
//!
//! Under the mitigations of most virtual machines, a processor foresees an indirect call only if it
//! goes where it went last, and a miss costs about as much as an instruction. So there are 128 places
//! that call a step, and the steps of neighbouring blocks take them in turn.

use std::hint::black_box;
use std::slice;

use super::batch::Run;
use super::code::Step;
use super::fault::OrHalt;
use crate::ir::Site;

/// The places come in 16 sets of this many.
const CALLS_IN_A_SET: usize = 8;

pub(super) struct Compiled<'a> {
    pub steps: Vec<(Site, Step<'a>)>,
    /// The set of places that its first steps are called from.
    pub first_set: usize,
}

/// Gives each block its places.
pub(super) fn lay_out<'a>(
    blocks: impl Iterator<Item = Vec<(Site, Step<'a>)>>,
) -> Vec<Compiled<'a>> {
    let mut next = 0;
    let blocks = blocks.map(|steps| {
        let first_set = next;
        next += steps.len().div_ceil(CALLS_IN_A_SET);
        Compiled { steps, first_set }
    });
    blocks.collect()
}

#[inline(always)]
pub(super) fn run_steps(
    run: &mut Run,
    steps: &mut slice::Iter<(Site, Step)>,
    mut set: usize,
) -> OrHalt {
    /// Picks a set by one bit of its number at a time. Conditional branches are foreseen well.
    macro_rules! calls {
        ($number:expr; $bit:literal $($rest:literal)*) => {
            if set & $bit == 0 {
                calls!($number; $($rest)*)
            } else {
                calls!($number + $bit; $($rest)*)
            }
        };
        ($number:expr;) => {
            for _ in 0..CALLS_IN_A_SET {
                let Some((site, step)) = steps.next() else {
                    return Ok(());
                };
                run.site = *site;
                step(run)?;
                // This keeps the compiler from making one set of them all.
                black_box($number);
            }
        };
    }
    loop {
        calls!(0; 8 4 2 1);
        set += 1;
    }
}
