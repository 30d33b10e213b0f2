//! Runs tests on threads, and emits their results as events.
//!
//! The engine ([`schedule`]) knows nothing of what a test does, so a front door may bring tests of
//! its own. [`run`] is the front door of `crosslit run`: it reads each planned test, has it
//! evaluated and judged, and reports what came of it.

mod exhibits;
mod keep;
mod reproduce;
mod run;
pub mod schedule;
mod survey;

pub use run::{Observer, RunOptions, observe, run};
pub use survey::{Sighting, survey};
