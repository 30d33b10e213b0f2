//! `crosslit diff`: how two SPIR-V modules differ, ids aside.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use spirv::{AssembleOptions, TextVersion, Version};

use super::input;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The old module, binary or text
    #[arg(value_name = "A")]
    old: PathBuf,
    /// The new module
    #[arg(value_name = "B")]
    new: PathBuf,
    /// How many unchanged instructions to show around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 2)]
    context: usize,
}

pub(super) fn run(arguments: &Arguments) -> Result<ExitCode> {
    // An id that has no name is shown with the number that it has in the user's text.
    let version = TextVersion::HeaderOr(Some(Version::LATEST));
    let options = AssembleOptions {
        version,
        preserve_numeric_ids: true,
    };
    let (old, new) = (
        input::load(&arguments.old, &options)?,
        input::load(&arguments.new, &options)?,
    );
    let Some(difference) = spirv::diff::diff(&old, &new) else {
        return Ok(ExitCode::SUCCESS);
    };
    files::print(&difference.render(arguments.context))?;
    Ok(ExitCode::FAILURE)
}
