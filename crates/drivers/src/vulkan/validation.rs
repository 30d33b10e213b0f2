//! Gathers the errors of Khronos's validation layer.

use std::ffi::{CStr, c_void};
use std::sync::{Mutex, PoisonError};

use ash::vk;
use pipeline::device::DeviceError;

use crate::Result;

pub(super) const LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
/// The errors of one job that are reported.
const KEPT: usize = 4;

static ERRORS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Sends the layer's errors here for as long as the instance lives.
pub(super) fn listen(entry: &ash::Entry, instance: &ash::Instance) -> ash::prelude::VkResult<()> {
    let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
        .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::ERROR)
        .message_type(vk::DebugUtilsMessageTypeFlagsEXT::VALIDATION)
        .pfn_user_callback(Some(record));
    // SAFETY: the instance was made with this extension.
    unsafe {
        ash::ext::debug_utils::Instance::new(entry, instance)
            .create_debug_utils_messenger(&info, None)
    }
    .map(drop)
}

/// Fails if the layer has reported anything since the last call. The fault is never the driver's.
pub(super) fn take_errors() -> Result<()> {
    let errors = std::mem::take(&mut *ERRORS.lock().unwrap_or_else(PoisonError::into_inner));
    if errors.is_empty() {
        return Ok(());
    }
    Err(DeviceError::InvalidJob(format!(
        "the validation layer reports:\n{}",
        errors.join("\n")
    )))
}

/// Returns true, so that the layer keeps the invalid call from the driver.
unsafe extern "system" fn record(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    _: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes a valid structure, whose strings are null or terminated.
    let parts = unsafe {
        [
            (*data).message_id_name_as_c_str(),
            (*data).message_as_c_str(),
        ]
    };
    let mut errors = ERRORS.lock().unwrap_or_else(PoisonError::into_inner);
    if errors.len() < KEPT {
        errors.push(
            parts
                .map(|part| part.unwrap_or_default().to_string_lossy())
                .join(": "),
        );
    }
    vk::TRUE
}
