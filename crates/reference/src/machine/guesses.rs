//! What the machine guesses about a dispatch, to run it faster.
//!
//! Each guess is right where invocations do not affect one another. At any sign that they do, and at
//! any finding, the job starts again with fewer guesses. So what it reports is what the plain
//! schedule gives.

use std::sync::atomic::Ordering::Relaxed;

use super::dispatch::Machine;
use super::fault::{Halt, OrHalt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guesses {
    None,
    /// Small groups may share a batch: see [`super::packing`].
    Packing,
    /// Also [`super::stragglers`], and the sieve's [`super::race::VectorCells`].
    All,
}

impl Machine<'_> {
    /// What to guess next time, if this run fails. `None` if it guesses nothing.
    pub(super) fn fewer_guesses(&self) -> Option<Guesses> {
        if self.stragglers.is_some() || self.vector_cells.any() {
            Some(Guesses::Packing)
        } else {
            self.packing.is_packed().then_some(Guesses::None)
        }
    }

    /// Stops before something that is right only if nothing has been guessed.
    pub(super) fn require_no_guess(&self) -> OrHalt {
        self.fewer_guesses().map_or(Ok(()), |fewer| {
            self.has_guessed_wrong.store(true, Relaxed);
            Err(Halt::WrongGuess(fewer))
        })
    }
}
