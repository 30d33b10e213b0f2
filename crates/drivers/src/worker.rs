//! The worker process: it loads one driver, and answers requests until its parent goes away.

use std::borrow::Cow;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pipeline::device::{DeviceError, Execution};
use pipeline::job::{Job, Target};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::driver::Description;
use crate::opencl::OpenCl;
use crate::vulkan::Vulkan;
use crate::{DeviceConfig, DriverApi};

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

/// The whole of a worker process. Call it from the command that [`Settings`](crate::Settings) names.
pub fn serve() -> io::Result<()> {
    let mut loaded = None;
    process::serve(|request| {
        let reply = catch_unwind(AssertUnwindSafe(|| answer(request, &mut loaded)));
        let reply = reply.unwrap_or_else(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            Err(DeviceError::Unresolved(format!(
                "crosslit's worker panicked: {}",
                message.unwrap_or_default()
            )))
        });
        reply.unwrap_or_else(|error| encode(&Err::<(), _>(error)))
    })
}

fn encode<T: Serialize>(reply: &Result<T>) -> Vec<u8> {
    // The parent reports an empty reply as garbled.
    postcard::to_stdvec(reply).unwrap_or_default()
}

fn answer(request: &[u8], loaded: &mut Option<Box<dyn Loaded>>) -> Result<Vec<u8>> {
    let request: Request = postcard::from_bytes(request)
        .map_err(|error| DeviceError::Unresolved(error.to_string()))?;
    let driver = match loaded {
        Some(driver) => driver,
        None => loaded.insert(load(&request).map_err(DeviceError::Setup)?),
    };
    Ok(match request.action {
        Action::Describe => encode(&Ok(driver.describe())),
        Action::Execute(job, bounds) => {
            let modules = job.modules.iter().map(|module| match module.target {
                Target::SpirV => spirv::Module::parse(&module.bytes)
                    .map_err(|error| DeviceError::InvalidModule(error.to_string())),
                Target::Dxil => Err(DeviceError::Unsupported(
                    "this device does not run DXIL".to_owned(),
                )),
            });
            encode(&driver.execute(&job, &modules.collect::<Result<Vec<_>>>()?, bounds))
        }
    })
}

fn load(request: &Request) -> std::result::Result<Box<dyn Loaded>, String> {
    Ok(match request.config.api {
        DriverApi::Vulkan => Box::new(Vulkan::load(&request.config, request.validation_layers)?),
        DriverApi::OpenCl => Box::new(OpenCl::load(&request.config)?),
    })
}
