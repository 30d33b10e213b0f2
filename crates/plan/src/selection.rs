//! What the user asked for, and why it may not be possible.

use std::path::PathBuf;

use compilers::{Missing, Validator};
use regex::Regex;

use crate::document::FileError;
use crate::pattern::PatternError;

/// The tests and backends that the command line names.
#[derive(Debug, Default)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    pub configs: Vec<PathBuf>,
    pub expectations: Vec<PathBuf>,
    /// If there are any, they replace the configuration's.
    pub backends: Vec<String>,
    /// Searched for in each test's name.
    pub filter: Option<Regex>,
    /// Folders that hold our own output.
    pub ignore: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{place}: {cause}")]
    Pattern { place: String, cause: PatternError },
    #[error("the backend `{pattern}` names no known {kind} `{name}`; there are {}", known.join(", "))]
    Unknown {
        pattern: String,
        kind: &'static str,
        name: String,
        known: Vec<String>,
    },
    #[error("the compiler `{name}` is named but missing: {cause}")]
    Missing { name: String, cause: Missing },
    #[error(
        "`{0}` takes a SPIR-V module; name it after a compiler that writes one, as in `spirv-asm+{0}`"
    )]
    NoSource(String),
    #[error("`validate = true` is set, but `{0}` is not on PATH")]
    NoValidator(Validator),
    #[error(
        "`{validator}` is not on PATH, so the output of `{compiler}` cannot be validated; install \
         it, or go without by `validate = false` or `--no-validate`"
    )]
    Unvalidated {
        compiler: String,
        validator: Validator,
    },
    #[error("{place}: the backend `{pattern}` matches no {kind}; see `crosslit doctor`")]
    Unmatched {
        place: String,
        pattern: String,
        kind: &'static str,
    },
}
