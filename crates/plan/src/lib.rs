//! From paths to a plan: configuration, discovery, rules, and the matrix of tests by backends.
//!
//! Everything that is read from a suite's folders is read here. Nothing is run, but for what it
//! takes to find compilers and drivers.

mod axes;
mod chains;
mod config;
mod device_table;
mod devices;
mod discover;
mod document;
pub mod expectations;
mod found;
pub mod goldens;
mod limits;
mod matrix;
pub mod pattern;
mod plan;
mod selection;
mod subset;
mod suite;
mod tables;

pub use axes::Axes;
pub use config::Config;
pub use device_table::{DeviceSettings, DriverSettings};
pub use devices::Devices;
pub use discover::{Discovered, discover, survey};
pub use document::{FileError, folder_of, literal_glob, path_globs, shorten};
pub use found::{Found, Text};
pub use plan::{Extent, Plan, Planned};
pub use selection::{PlanError, Selection};
pub use subset::ShardChoice;
pub use suite::Suite;
pub use tables::load_table;
