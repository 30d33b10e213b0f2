//! Changes to a program: making it defined, taking a feature out of it, and shrinking it.

mod remove;
mod repair;
mod retype;
mod shrink;
mod substitute;

pub(crate) use repair::repaired;
