//! Reading the module that a command is given.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use spirv::{AssembleOptions, Module};

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    crate::files::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a module, binary or text.
pub(super) fn load(path: &Path, options: &AssembleOptions) -> Result<Module> {
    spirv::load(&read(path)?, options).map_err(|error| anyhow!(error.in_file(path.display())))
}

/// Reads a module that is to be judged, for which a part is not enough.
pub(super) fn load_whole(path: &Path, options: &AssembleOptions) -> Result<Module> {
    let module = load(path, options)?;
    module
        .check_complete()
        .with_context(|| path.display().to_string())?;
    Ok(module)
}
