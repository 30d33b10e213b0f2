//! What a worker process is asked, what it answers, and what it needs of a driver to do so.

use std::borrow::Cow;

use pipeline::device::Execution;
use pipeline::job::Job;
use serde::{Deserialize, Serialize};

use crate::{DeviceConfig, Result};

/// Every request says which driver it is for, so any one can be a worker's first.
#[derive(Serialize, Deserialize)]
pub(crate) struct Request<'a> {
    pub config: Cow<'a, DeviceConfig>,
    pub validation_layers: bool,
    pub action: Action<'a>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Action<'a> {
    /// Answered with a `Result<Description>`.
    Describe,
    /// Answered with a `Result<Execution>`.
    Execute(Cow<'a, Job>, Bounds),
}

/// What becomes of an access outside a buffer.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Bounds {
    /// A write that reaches the guard bytes fails the job.
    Guarded,
    /// The test requires a feature that defines it, and gets no stronger one.
    AsRequired,
    /// The test allows it, and the driver is asked to make it harmless.
    Robust,
}

/// What a driver says of its device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Description {
    /// Such as `llvmpipe (LLVM 21.1.0, 256 bits)`.
    pub device: String,
    /// The versions of the API and of the driver.
    pub version: String,
    /// The features that `REQUIRES` sees. The device's own name is not among them.
    pub features: Vec<String>,
    /// The subgroup size of every dispatch that asks for no size, or `None` if that size varies.
    pub subgroup_size: Option<u32>,
}

/// A driver that has been loaded into this process.
pub(crate) trait Loaded {
    fn describe(&self) -> Description;

    /// `modules` are those of `job`, parsed.
    fn execute(
        &mut self,
        job: &Job,
        modules: &[spirv::Module],
        bounds: Bounds,
    ) -> Result<Execution>;
}
