//! The results of a run, as every report gets them. The types here are also the JSON format.

pub mod change;
pub mod coverage;
mod event;
pub mod exhibit;

pub use event::{Counts, Event, ReportedFailure, Reporter, Shard, Status, Summary, TestResult};
