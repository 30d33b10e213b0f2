//! Takes a test that is held in memory through compilers and devices.
//!
//! [`evaluate`] is the one way in. It reads no test file and writes no report: the caller brings
//! the test, its goldens and its rules, and gets what each stage found as typed values. Programs
//! that need files get a scratch folder, and the built-in compilers need none.
//!
//! ```text
//! Subject x Backends --evaluate--> Evaluation --judge--> verdicts and parties
//! ```

mod attempts;
mod backend;
mod context;
mod evaluation;
mod features;
mod fixture;
pub mod flags;
mod group;
pub mod imgdiff;
mod inquiry;
mod observation;
pub mod offloader;
mod poll;
mod recent;
mod shared;
mod source_lines;
mod stages;
mod stand_ins;
mod subject;

pub use attempts::{Attempted, Attempts, STACK_SIZE};
pub use backend::{AssignedDevice, Backend, BackendName};
pub use evaluation::{Evaluated, Evaluation, Trial, evaluate};
pub use fixture::{FixtureSettings, Fixtures};
pub use observation::{Artifacts, Executed, Observation};
pub use stages::check::{options as check_options, output_options};
pub use stages::golden;
pub use stand_ins::StandIns;
pub use subject::{Retain, Settings, Setup, StoredGolden, Subject, script_uses};
