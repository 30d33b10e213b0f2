//! Vulkan and OpenCL devices. Each driver is loaded only in worker processes, which are reused.
//!
//! ```no_run
//! use crosslit_drivers::{Driver, Settings};
//! use pipeline::device::Device;
//!
//! if std::env::args().nth(1).as_deref() == Some("worker") {
//!     return Ok(crosslit_drivers::serve()?);
//! }
//! let worker = process::Command::new(std::env::current_exe()?).arg("worker");
//! let settings = Settings { worker, validation_layers: false };
//! // With `[device.NAME]` tables, call `Driver::new` for each instead.
//! for (name, config) in crosslit_drivers::installed() {
//!     let driver = Driver::new(name, config, &settings);
//!     if let Some(version) = driver.version() {
//!         println!("{}: {version}", driver.name());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - A [`Driver`] starts nothing until it is asked for its version or features, or to execute.
//! - [`installed`] lists drivers whose hardware may be absent. Drop those whose features are an
//!   error, unless the user named them.
//! - A job may fail because of an earlier one on the same worker. `Device::confirm` runs it again on
//!   a fresh one.

mod config;
mod discovery;
mod driver;
mod memory;
mod opencl;
mod protocol;
mod reflect;
mod vulkan;
mod worker;

pub use config::DeviceConfig;
pub use discovery::{installed, possible_features};
pub use driver::{Driver, Settings};
pub use pipeline::driver::DriverApi;
pub use worker::serve;

use pipeline::device::DeviceError;

type Result<T> = std::result::Result<T, DeviceError>;

/// A test that is past one of the device's limits is unsupported.
fn within(name: &str, used: u64, limit: impl Into<u64>) -> Result<()> {
    let limit = limit.into();
    if used > limit {
        return Err(DeviceError::Unsupported(format!(
            "the device's {name} is {limit}, and the test needs {used}"
        )));
    }
    Ok(())
}

/// Other jobs and programs share the memory, so this says nothing of the driver or of the test.
fn out_of_memory(sign: &str) -> DeviceError {
    DeviceError::Unresolved(format!(
        "the device or the host ran out of memory: {sign}; try fewer jobs at once, with -j"
    ))
}
