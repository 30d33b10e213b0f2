//! Shows a run's events in a terminal and in files, and reads results back to merge and compare.
//!
//! Names and messages come from tests and tools. Every report shows them as text, whatever they hold.

mod baseline;
mod file;
mod github;
mod groups;
mod html;
mod json;
mod junit;
mod markdown;
mod merge;
mod options;
mod terminal;
mod text;
mod wording;

pub use baseline::compare;
pub use json::{ReadError, Results};
pub use merge::Merged;
pub use options::{Reports, check_replaceable};
pub use terminal::{Detail, Terminal};
pub use text::{counted, printable};
pub use wording::blame;
