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
    /// Where the loader offers several devices: part of a name, in any case, with `#2` after it for
    /// the second that has it; or a UUID. The default is the first device.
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

    /// The one of the loader's devices that the table selects. If others have its name, the name
    /// that is returned has its number among them.
    pub(crate) fn choose<T>(&self, mut devices: Vec<Offered<T>>) -> Result<Offered<T>, String> {
        let select = self.select.as_deref().unwrap_or_default();
        let numbered = (select.rsplit_once('#'))
            .and_then(|(part, number)| Some((part.trim_end(), number.parse::<usize>().ok()?)));
        let (part, number) = numbered.unwrap_or((select, 1));
        let (part, uuid) = (part.to_lowercase(), select.to_lowercase().replace('-', ""));
        let mut having =
            (0..devices.len()).filter(|&at| devices[at].name.to_lowercase().contains(&part));
        let by_uuid = devices
            .iter()
            .position(|it| it.uuid().is_some_and(|own| own == uuid));
        let chosen = by_uuid.or_else(|| having.nth(number.checked_sub(1)?));
        let label = |at: usize| {
            let name = &devices[at].name;
            let count = |among: &[Offered<T>]| among.iter().filter(|it| it.name == *name).count();
            match count(&devices) {
                1 => name.clone(),
                _ => format!("{name} #{}", count(&devices[..=at])),
            }
        };
        if let Some(at) = chosen {
            let name = label(at);
            return Ok(Offered {
                name,
                ..devices.swap_remove(at)
            });
        }
        let listed = Vec::from_iter((0..devices.len()).map(|at| match devices[at].uuid() {
            Some(uuid) => format!("{} (UUID {uuid})", label(at)),
            None => label(at),
        }));
        Err(match listed.is_empty() {
            true => "the loader found no device".to_owned(),
            false => format!(
                "no device matches `{select}`; the loader found {}",
                listed.join(", ")
            ),
        })
    }
}

/// A device that a loader offers.
pub(crate) struct Offered<T> {
    pub name: String,
    pub uuid: Option<[u8; 16]>,
    pub handle: T,
}

impl<T> Offered<T> {
    fn uuid(&self) -> Option<String> {
        Some(format!("{:032x}", u128::from_be_bytes(self.uuid?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identical_devices_are_told_apart_by_number_or_uuid() {
        for (select, wanted) in [
            (None, Some((0, "Other"))),
            (Some("twin"), Some((1, "Twin 7900 #1"))),
            (Some("7900#2"), Some((2, "Twin 7900 #2"))),
            (Some("Twin 7900 #2"), Some((2, "Twin 7900 #2"))),
            (Some("#3"), Some((2, "Twin 7900 #2"))),
            (
                Some("02020202-0202-0202-0202-020202020202"),
                Some((2, "Twin 7900 #2")),
            ),
            (Some("0202"), None),
            (Some("twin#3"), None),
            (Some("twin#0"), None),
        ] {
            let config = DeviceConfig {
                api: DriverApi::Vulkan,
                loader: None,
                env: BTreeMap::new(),
                select: select.map(String::from),
            };
            let offered = (0..)
                .zip(["Other", "Twin 7900", "Twin 7900"])
                .map(|(handle, name)| Offered {
                    name: name.into(),
                    uuid: Some([handle; 16]),
                    handle,
                });
            let chosen = config.choose(offered.collect()).ok();
            assert_eq!(
                chosen.as_ref().map(|it| (it.handle, &*it.name)),
                wanted,
                "{select:?}"
            );
        }
    }
}
