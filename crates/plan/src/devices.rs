//! How a plan gets devices without knowing of any.

use evaluate::AssignedDevice;

use crate::DeviceSettings;

pub trait Devices {
    fn reference(&self) -> AssignedDevice;

    /// Starts nothing.
    fn configured(&self, name: &str, settings: &DeviceSettings) -> AssignedDevice;

    /// The drivers that need no configuration. It is called only if a backend may want one.
    fn installed(&self) -> Vec<AssignedDevice>;
}
