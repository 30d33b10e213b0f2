//! Reading the module that a command is given.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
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

pub(super) fn is_module(path: &Path) -> bool {
    (path.extension()).is_some_and(|suffix| suffix == "spv" || suffix == "spvasm")
}

/// Fails if a report would replace a module or a test. After `--json *.spv`, the first module is no
/// longer among the inputs.
pub(super) fn spare<'a>(reports: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    for report in reports.into_iter().filter(|report| report.is_file()) {
        let is_test = |suffix| report.extension().is_some_and(|own| own == suffix);
        ensure!(
            !is_module(report)
                && !["test", "amber", "vkscript", "table"]
                    .into_iter()
                    .any(is_test),
            "a report would replace {}; give the report a file of its own",
            report.display()
        );
    }
    Ok(())
}
