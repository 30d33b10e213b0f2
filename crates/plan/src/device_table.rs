//! A `[device.NAME]` table: a driver, or a command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pipeline::device::Api;
use pipeline::driver::DriverApi;
use serde::Deserialize;
use template::Template;

/// With its paths made absolute.
#[derive(Clone, Debug)]
pub enum DeviceSettings {
    Driver(DriverSettings),
    External(external::Settings),
}

impl DeviceSettings {
    /// Those that the table itself lists.
    pub fn features(&self) -> &[String] {
        match self {
            Self::Driver(_) => &[],
            Self::External(settings) => &settings.features,
        }
    }
}

#[derive(Clone, Debug)]
pub struct DriverSettings {
    pub api: DriverApi,
    pub loader: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// Part of a device's name, where the loader offers several.
    pub select: Option<String>,
}

/// The keys of one table, or of several that are laid over each other.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeviceTable {
    api: Option<WrittenApi>,
    loader: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    select: Option<String>,
    command: Option<String>,
    features: Option<Vec<String>>,
    /// That of the file which holds `command`.
    #[serde(skip)]
    folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum WrittenApi {
    Vulkan,
    OpenCl,
    DirectX,
}

impl DeviceTable {
    /// Lays the keys of a table from a file in `folder` over these.
    pub(crate) fn overlay(&mut self, over: Self, folder: &Path) {
        // A loader's bare name is the system's to find, unless it lies beside the file.
        let anchored = |path: PathBuf| {
            let beside = folder.join(&path);
            let is_bare = path.components().count() == 1;
            if is_bare && !beside.is_file() {
                path
            } else {
                beside
            }
        };
        for (name, value) in over.env {
            self.env
                .insert(name, with_absolute_paths(&value, folder).unwrap_or(value));
        }
        if over.command.is_some() {
            (self.command, self.folder) = (over.command, Some(folder.into()));
        }
        self.api = over.api.or(self.api);
        self.loader = over.loader.map(anchored).or(self.loader.take());
        self.select = over.select.or(self.select.take());
        self.features = over.features.or(self.features.take());
    }

    /// The error is what is wrong with the table.
    pub(crate) fn settings(self) -> Result<DeviceSettings, String> {
        let Self {
            api,
            loader,
            env,
            select,
            command,
            features,
            folder,
        } = self;
        let api =
            api.ok_or("a device needs an `api`: vulkan or opencl, or directx with a `command`")?;
        let Some(command) = command else {
            let api = match api {
                _ if features.is_some() => return Err(
                    "a driver reports its own `features`; they are for a device with a `command`"
                        .into(),
                ),
                WrittenApi::Vulkan => DriverApi::Vulkan,
                WrittenApi::OpenCl => DriverApi::OpenCl,
                WrittenApi::DirectX => {
                    return Err(
                        "directx needs a `command`, such as \"offloader {pipeline} {modules}\""
                            .into(),
                    );
                }
            };
            return Ok(DeviceSettings::Driver(DriverSettings {
                api,
                loader,
                env,
                select,
            }));
        };
        let command = Template::parse(&command, folder, external::PLACEHOLDERS);
        let command = command.map_err(|error| format!("`command`: {error}"))?;
        if loader.is_some() || select.is_some() {
            return Err(
                "`loader` and `select` choose a driver, so they cannot stand beside `command`"
                    .into(),
            );
        } else if !(command.uses("pipeline") && command.uses("modules")) {
            return Err("`command` must use {pipeline} and {modules}".into());
        }
        Ok(DeviceSettings::External(external::Settings {
            api: match api {
                WrittenApi::Vulkan => Api::Vulkan,
                WrittenApi::OpenCl => Api::OpenCl,
                WrittenApi::DirectX => Api::DirectX,
            },
            command,
            features: features.unwrap_or_default(),
            env,
        }))
    }
}

/// Only the driver knows which variables hold paths, so a value is one if it names a file.
fn with_absolute_paths(value: &str, folder: &Path) -> Option<String> {
    let paths = std::env::split_paths(value).map(|path| {
        let names_a_file = !path.as_os_str().is_empty() && folder.join(&path).exists();
        if names_a_file {
            folder.join(path)
        } else {
            path
        }
    });
    std::env::join_paths(paths).ok()?.into_string().ok()
}
