//! The interfaces through which a driver is reached.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DriverApi {
    Vulkan,
    OpenCl,
}
