//! From paths to results: configuration, discovery, the matrix of tests by backends, and its run.

mod attribution;
mod bless;
mod config;
mod devices;
mod discover;
mod exhibits;
mod features;
mod fixture;
mod keep;
mod matrix;
mod observe;
mod plan;
mod run;
mod subset;
mod tables;

pub use bless::{BlessError, BlessOptions, Blessing, Change, LineChange, Refusal, WriteError};
pub use config::{Config, DeviceSettings, DriverApi};
pub use devices::{Devices, Driver};
pub use discover::{Found, Text, survey};
pub use matrix::Lane;
pub use observe::Sighting;
pub use plan::{Plan, PlanError, Planned, Selection, Suite};
pub use run::RunOptions;
pub use subset::ShardChoice;
pub use tables::load_table;

pub(crate) use exhibits::Material;
pub(crate) use features::api_name;
pub(crate) use keep::Artifacts;
pub(crate) use observe::Evidence;

pub use crate::stages::check::options as check_options;
