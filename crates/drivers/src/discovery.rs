//! Finds drivers by the manifests that the loaders read, without loading any.

use std::collections::HashSet;
use std::env::{split_paths, var_os};
use std::fs;
use std::path::{Path, PathBuf};

use crate::config::system_loader;
use crate::{DeviceConfig, DriverApi};

/// The usual names of drivers, by a word in the name of their manifest.
const VULKAN_NAMES: &[(&str, &str)] = &[
    ("lvp", "lavapipe"),
    ("swiftshader", "swiftshader"),
    ("radeon", "radv"),
    ("hasvk", "hasvk"),
    ("intel", "anv"),
    ("nouveau", "nvk"),
];
const OPENCL_NAMES: &[(&str, &str)] = &[
    ("intel-ocl-cpu", "intel-cpu"),
    ("intel64", "intel-cpu"),
    ("intel", "intel-gpu"),
    ("nvidia", "nvidia-opencl"),
];

/// The features that a driver can have, installed here or not: its name is one. Extensions and
/// numbered families are left out.
pub fn possible_features() -> Vec<String> {
    let usual = VULKAN_NAMES
        .iter()
        .chain(OPENCL_NAMES)
        .map(|&(_, name)| name);
    let opencl = ["pocl", "rusticl"];
    let names = usual
        .chain(opencl)
        .chain(crate::vulkan::physical::possible_features());
    let here = installed().into_iter().map(|(name, _)| name);
    names.map(String::from).chain(here).collect()
}

/// The drivers that are installed, each with a name. Some may have no hardware to drive.
pub fn installed() -> Vec<(String, DeviceConfig)> {
    let vulkan = manifests(vulkan_places(), "json").filter_map(|manifest| vulkan_driver(&manifest));
    let vendors = var_os("OCL_ICD_VENDORS").map_or("/etc/OpenCL/vendors".into(), PathBuf::from);
    let opencl = manifests(vec![vendors], "icd").filter_map(|manifest| opencl_driver(&manifest));
    let mut names = HashSet::new();
    vulkan
        .chain(opencl)
        .filter(|(name, _)| names.insert(name.clone()))
        .collect()
}

/// The files and folders that Vulkan's loader searches, in its order.
fn vulkan_places() -> Vec<PathBuf> {
    let list = |name| {
        var_os(name)
            .filter(|value| !value.is_empty())
            .map(|value| split_paths(&value).collect::<Vec<_>>())
    };
    if let Some(chosen) = list("VK_DRIVER_FILES").or_else(|| list("VK_ICD_FILENAMES")) {
        return chosen;
    }
    let in_home = |folder| Vec::from_iter(std::env::home_dir().map(|home| home.join(folder)));
    let roots = [
        list("XDG_CONFIG_HOME").unwrap_or_else(|| in_home(".config")),
        list("XDG_CONFIG_DIRS").unwrap_or_else(|| vec!["/etc/xdg".into()]),
        vec!["/usr/local/etc".into(), "/etc".into()],
        list("XDG_DATA_HOME").unwrap_or_else(|| in_home(".local/share")),
        list("XDG_DATA_DIRS")
            .unwrap_or_else(|| vec!["/usr/local/share".into(), "/usr/share".into()]),
    ];
    let folders = roots
        .into_iter()
        .flatten()
        .map(|root| root.join("vulkan/icd.d"));
    list("VK_ADD_DRIVER_FILES")
        .into_iter()
        .flatten()
        .chain(folders)
        .collect()
}

fn manifests(places: Vec<PathBuf>, extension: &str) -> impl Iterator<Item = PathBuf> {
    let files = places
        .into_iter()
        .flat_map(|place| match fs::read_dir(&place) {
            Ok(entries) => {
                let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
                files.sort();
                files
            }
            Err(_) => vec![place],
        });
    files
        .filter(move |file| file.extension() == Some(extension.as_ref()))
        .filter_map(|file| std::path::absolute(file).ok())
}

fn vulkan_driver(manifest: &Path) -> Option<(String, DeviceConfig)> {
    let contents: serde_json::Value = serde_json::from_slice(&fs::read(manifest).ok()?).ok()?;
    let driver = &contents["ICD"];
    let is_32_bit = driver["library_arch"] == "32" || manifest.to_str()?.ends_with(".i686.json");
    if is_32_bit && cfg!(target_pointer_width = "64") {
        return None;
    }
    let path = manifest.to_str()?;
    let env = [
        ("VK_DRIVER_FILES", path),
        ("VK_ICD_FILENAMES", path),
        ("MESA_SHADER_CACHE_DISABLE", "true"),
    ];
    Some((
        name(manifest, VULKAN_NAMES)?,
        config(DriverApi::Vulkan, driver["library_path"].as_str()?, &env),
    ))
}

fn opencl_driver(manifest: &Path) -> Option<(String, DeviceConfig)> {
    let contents = fs::read_to_string(manifest).ok()?;
    let library = contents.lines().next()?.trim();
    // ocl-icd reads `OCL_ICD_VENDORS`, and Khronos's loader reads `OCL_ICD_FILENAMES`.
    let env = [
        ("OCL_ICD_VENDORS", manifest.to_str()?),
        ("OCL_ICD_FILENAMES", library),
        ("POCL_KERNEL_CACHE", "0"),
    ];
    Some((
        name(manifest, OPENCL_NAMES)?,
        config(DriverApi::OpenCl, library, &env),
    ))
}

fn name(manifest: &Path, known: &[(&str, &str)]) -> Option<String> {
    let stem = manifest
        .file_name()?
        .to_str()?
        .split('.')
        .next()?
        .to_lowercase();
    let usual = known.iter().find(|(word, _)| stem.contains(word));
    Some(
        usual
            .map_or(stem.trim_end_matches("_icd"), |(_, name)| name)
            .to_owned(),
    )
}

/// A driver that was installed outside the system, as by conda, has its loader beside it.
fn config(api: DriverApi, library: &str, env: &[(&str, &str)]) -> DeviceConfig {
    let beside = Path::new(library).with_file_name(system_loader(api));
    DeviceConfig {
        api,
        loader: Some(beside).filter(|loader| loader.is_absolute() && loader.exists()),
        env: env
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect(),
        select: None,
    }
}
