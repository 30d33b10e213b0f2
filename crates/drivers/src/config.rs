//! A `[device.NAME]` table.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths, var_os};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pipeline::driver::DriverApi;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceConfig {
    pub api: DriverApi,
    /// The API's loader library. The default is the system's.
    pub loader: Option<PathBuf>,
    /// Set for the driver's processes, and for `%on_device`.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Part of a device's name, in any case, where the loader offers several. The default is the first.
    pub select: Option<String>,
}

/// Where the system's dynamic linker looks first.
const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

pub(crate) fn system_loader(api: DriverApi) -> &'static str {
    match api {
        DriverApi::Vulkan if cfg!(windows) => "vulkan-1.dll",
        DriverApi::Vulkan if cfg!(target_os = "macos") => "libvulkan.dylib",
        DriverApi::Vulkan => "libvulkan.so.1",
        DriverApi::OpenCl if cfg!(windows) => "OpenCL.dll",
        DriverApi::OpenCl if cfg!(target_os = "macos") => {
            "/System/Library/Frameworks/OpenCL.framework/OpenCL"
        }
        DriverApi::OpenCl => "libOpenCL.so.1",
    }
}

impl DeviceConfig {
    /// The variables of `%on_device`, under which a program finds this device's loader and driver.
    pub fn environment(&self) -> Vec<(String, String)> {
        let mut variables = self.env.clone();
        let folder = self.loader.as_deref().and_then(Path::parent);
        if let Some(folder) = folder.filter(|folder| folder.is_absolute()) {
            let own = self.env.get(LIBRARY_PATH).map(OsString::from);
            let rest = own.or_else(|| var_os(LIBRARY_PATH)).unwrap_or_default();
            let rest = split_paths(&rest).filter(|path| !path.as_os_str().is_empty());
            if let Ok(paths) = join_paths([folder.to_owned()].into_iter().chain(rest)) {
                variables.insert(LIBRARY_PATH.into(), paths.to_string_lossy().into());
            }
        }
        variables.into_iter().collect()
    }

    /// Where Vulkan's SDK, or conda, keeps the layers that came with the loader.
    pub(crate) fn own_layers(&self) -> Option<PathBuf> {
        let prefix = self.loader.as_deref()?.parent()?.parent()?;
        Some(prefix.join("share/vulkan/explicit_layer.d")).filter(|folder| folder.is_dir())
    }

    pub(crate) fn loader(&self) -> &Path {
        self.loader
            .as_deref()
            .unwrap_or(Path::new(system_loader(self.api)))
    }

    /// The one of the loader's devices, each with its name, that the table selects.
    pub(crate) fn choose<T>(&self, mut devices: Vec<(String, T)>) -> Result<T, String> {
        let wanted = self.select.as_deref().unwrap_or_default().to_lowercase();
        if let Some(index) = devices
            .iter()
            .position(|(name, _)| name.to_lowercase().contains(&wanted))
        {
            return Ok(devices.swap_remove(index).1);
        }
        let names: Vec<_> = devices.into_iter().map(|(name, _)| name).collect();
        Err(match names.is_empty() {
            true => "the loader found no device".to_owned(),
            false => format!(
                "no device's name contains `{wanted}`; the loader found {}",
                names.join(", ")
            ),
        })
    }
}
