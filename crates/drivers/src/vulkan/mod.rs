//! A Vulkan driver, inside its worker.
//!
//! The `unsafe` blocks here call Vulkan. Each is sound because its handles are alive and belong
//! together, and what its structures point to outlives the call. What the module itself does is
//! beyond checking, which is why a driver has a process of its own.

mod access;
mod descriptors;
mod device;
mod dispatch;
mod draw;
mod features;
mod floats;
mod format;
mod graphics_pipeline;
mod image;
mod interface;
mod multisample;
mod names;
pub(crate) mod physical;
mod push_constants;
mod reconvergence;
mod sampler;
mod scenes;
mod session;
mod targets;
mod texels;
mod validation;

use std::rc::Rc;

use ash::vk;
use pipeline::device::{DeviceError, Execution};
use pipeline::job::Job;

use crate::Result;
use crate::config::DeviceConfig;
use crate::memory::Arena;
use crate::protocol::{Bounds, Description, Loaded};
use device::Device;
use features::Enabled;
use physical::Physical;
use session::Session;

/// How many logical devices are kept, each for another set of features.
const KEPT_DEVICES: usize = 8;

pub(crate) struct Vulkan {
    physical: Physical,
    /// The one that was used last is last.
    devices: Vec<(Enabled, Rc<Device>)>,
}

impl Vulkan {
    pub(crate) fn load(
        config: &DeviceConfig,
        validation_layers: bool,
    ) -> std::result::Result<Self, String> {
        Ok(Self {
            physical: Physical::open(config, validation_layers)?,
            devices: Vec::new(),
        })
    }

    fn device(&mut self, enabled: Enabled) -> Result<Rc<Device>> {
        let device = match self.devices.iter().position(|(kept, _)| *kept == enabled) {
            Some(index) => self.devices.remove(index).1,
            None => Rc::new(Device::create(&self.physical, &enabled)?),
        };
        if self.devices.len() == KEPT_DEVICES {
            self.devices.remove(0);
        }
        self.devices.push((enabled, device.clone()));
        Ok(device)
    }

    fn run(&mut self, job: &Job, modules: &[spirv::Module], bounds: Bounds) -> Result<Execution> {
        let (modules, mut notes) = reconvergence::adapt(modules, &self.physical.features);
        let device = self.device(self.physical.features.for_job(job, &modules, bounds)?)?;
        // Vulkan's alignments are at most 256, which every arena has.
        let arena = Arena::new(job, 1);
        let mut session = Session::new(&self.physical, &device, &arena, &modules)?;
        let result = arena.run(&mut session, bounds);
        notes.append(&mut session.notes);
        let notes = notes.into_iter().map(String::from);
        match result {
            Ok(execution) => Ok(Execution {
                notes: notes.collect(),
                ..execution
            }),
            Err(DeviceError::Failed(message)) => Err(DeviceError::Failed(
                notes.fold(message, |message, note| message + "\n" + &note),
            )),
            Err(other) => Err(other),
        }
    }
}

impl Loaded for Vulkan {
    fn describe(&self) -> Description {
        self.physical.describe()
    }

    fn execute(
        &mut self,
        job: &Job,
        modules: &[spirv::Module],
        bounds: Bounds,
    ) -> Result<Execution> {
        let result = self.run(job, modules, bounds);
        validation::take_errors().and(result)
    }
}

/// Makes the result of the Vulkan call `function` the driver's failure, unless memory ran out.
fn failed(function: &'static str) -> impl Fn(vk::Result) -> DeviceError {
    move |result| {
        let message = format!("{function} failed with VK_{result:?}");
        match result {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_MEMORY_MAP_FAILED => crate::out_of_memory(&message),
            _ => DeviceError::Failed(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_memory_is_not_the_drivers_failure() {
        let error = failed("vkAllocateMemory");
        let (full, lost) = (
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            vk::Result::ERROR_DEVICE_LOST,
        );
        assert!(matches!(error(full), DeviceError::Unresolved(_)));
        assert!(matches!(error(lost), DeviceError::Failed(_)));
    }
}
