//! What one run of a hunt came to. These types are the format of `--json`.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Fault;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// Those that ran on at least one backend.
    pub programs: u64,
    pub seconds: f64,
    /// The time in compilers and validators, summed over the threads, but for that of `reduce`.
    pub tool_seconds: f64,
    /// Where the next run starts.
    pub next_seed: u64,
    pub backends: BTreeMap<String, Tally>,
    /// Those that this run found.
    pub faults: Vec<Fault>,
}

/// What the programs came to on a backend, before anything was taken out of them.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub passed: u64,
    /// The compiler did not take them, or crashed.
    pub refused: u64,
    /// They failed at a later stage.
    pub failed: u64,
    pub unsupported: u64,
    /// crosslit has a gap or a fault.
    pub unresolved: u64,
}

impl Tally {
    pub fn programs(&self) -> u64 {
        self.passed + self.refused + self.failed + self.unsupported + self.unresolved
    }
}

impl Summary {
    /// In programs a second.
    pub fn rate(&self) -> f64 {
        self.programs as f64 / self.seconds.max(1e-3)
    }

    pub fn faults_on(&self, backend: &str) -> usize {
        self.faults
            .iter()
            .filter(|it| it.backend == backend)
            .count()
    }
}
