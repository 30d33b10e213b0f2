//! Decides a test's verdict, and whose fault a failure is.
//!
//! Everything here is a pure function of what the stages found. Nothing is run, read or written, and
//! no decision depends on the text of a message, but for a rule's own `message`. Where more
//! evidence is needed, [`attribution::attribute`] asks for it.

pub mod attribution;
mod failure;
mod obligation;
mod outcome;
mod stage;
mod verdict;

pub use failure::{Cause, Failure, Signature};
pub use obligation::Obligation;
pub use outcome::{End, Outcome};
pub use stage::{Stage, UnknownStage};
pub use verdict::{Expect, Expected, Verdict, decide, deserves_retry};
