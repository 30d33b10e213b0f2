//! How the places that the lanes of a chunk access lie in memory.
//!
//! Neighbouring lanes mostly use one word, or a word each in a row. That is looked for in runs of
//! eight lanes, the least width of a common group.

use std::hint::black_box;

use super::lanes::{Chunk, RUN};

/// What the lanes of every run have.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Pattern {
    Same,
    Row,
    #[default]
    Scattered,
}

impl Pattern {
    /// `step` is what lies between two neighbours in a row.
    #[inline(always)]
    pub(super) fn of(places: &Chunk, step: u32) -> Self {
        // Told that a run's first step is zero, the compiler would take its vectors apart.
        let firsts = black_box(places);
        let steps = Chunk::from_fn(|lane| places.0[lane].wrapping_sub(firsts.0[lane / RUN * RUN]));
        let from_row = Chunk::from_fn(|lane| steps.0[lane] ^ (step * (lane % RUN) as u32));
        if !from_row.meets(&from_row) {
            Self::Row
        } else if !steps.meets(&steps) {
            Self::Same
        } else {
            Self::Scattered
        }
    }
}
