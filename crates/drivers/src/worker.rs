//! The worker process: it loads one driver, and answers requests until its parent goes away.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pipeline::device::DeviceError;
use pipeline::job::Target;
use serde::Serialize;

use crate::opencl::OpenCl;
use crate::protocol::{Action, Loaded, Request};
use crate::vulkan::Vulkan;
use crate::{DriverApi, Result};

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
