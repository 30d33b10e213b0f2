//! `crosslit asm`: SPIR-V text to binary.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use spirv::{AssembleOptions, Environment, Module, TextVersion, Version};

use super::input;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The text, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the binary; `-` is standard output
    #[arg(short, value_name = "OUT", default_value = "out.spv")]
    output: PathBuf,
    /// Write this environment's version [default: the `; Version:` comment's, else 1.6]
    #[arg(long, visible_alias = "env", value_name = "ENV")]
    target_env: Option<Environment>,
    /// Write this version, such as 1.4
    #[arg(long, value_name = "VERSION", conflicts_with = "target_env")]
    spirv_version: Option<Version>,
    /// Make `%7` id 7; named ids fill the gaps
    #[arg(long)]
    preserve_numeric_ids: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<ExitCode> {
    files::check_outputs([&arguments.output], [&arguments.file])?;
    let version = arguments
        .spirv_version
        .or(arguments.target_env.and_then(|env| env.spirv));
    let options = AssembleOptions {
        version: version.map_or(TextVersion::HeaderOrLatest, TextVersion::Exactly),
        preserve_numeric_ids: arguments.preserve_numeric_ids,
    };
    let (text, file) = (input::read(&arguments.file)?, arguments.file.display());
    let bytes = if Module::is_binary(&text) {
        Module::parse(&text)
            .with_context(|| file.to_string())?
            .to_bytes()
    } else {
        let words = spirv::assemble_words(&text, &options);
        let words = words.map_err(|error| anyhow!("{file}:{error}"))?;
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    };
    files::write(&arguments.output, |out| out.write_all(&bytes))?;
    Ok(ExitCode::SUCCESS)
}
