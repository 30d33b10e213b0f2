//! `crosslit dis`: a SPIR-V module to text.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use spirv::{AssembleOptions, ListingOptions};

use super::{Colour, input};
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The module, binary or text, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where to write the listing; `-` is standard output
    #[arg(short, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Leave out the header's comments
    #[arg(long)]
    no_header: bool,
    /// Do not line up the opcodes
    #[arg(long)]
    no_indent: bool,
    /// Show ids as numbers, not friendly names
    #[arg(long)]
    raw_id: bool,
    /// Show each instruction's offset in bytes
    #[arg(long)]
    offsets: bool,
    /// Add section headings, and each id's decorations beside its definition
    #[arg(long)]
    comment: bool,
    /// List what cannot be decoded as OpUnknown, instead of failing
    #[arg(long)]
    handle_unknown_opcodes: bool,
    /// Indent each block by its depth in the structured control flow
    #[arg(long)]
    nested_indent: bool,
    /// List blocks in the order of the structured control flow
    #[arg(long)]
    reorder_blocks: bool,
    #[command(flatten)]
    colour: Colour,
}

pub(super) fn run(arguments: &Arguments) -> Result<ExitCode> {
    files::check_outputs([&arguments.output], [&arguments.file])?;
    let module = input::load(&arguments.file, &AssembleOptions::default())?;
    if !arguments.handle_unknown_opcodes
        && let Err(error) = module.check_operands()
    {
        bail!(
            "{}: {error} (--handle-unknown-opcodes lists the module anyway)",
            arguments.file.display()
        );
    }
    let options = ListingOptions {
        no_header: arguments.no_header,
        no_indent: arguments.no_indent,
        raw_id: arguments.raw_id,
        offsets: arguments.offsets,
        comment: arguments.comment,
        nested_indent: arguments.nested_indent,
        reorder_blocks: arguments.reorder_blocks,
        color: arguments.output.as_os_str() == "-" && arguments.colour.is_wanted(),
    };
    files::write(&arguments.output, |out| {
        spirv::write_listing(&module, &options, out)
    })?;
    Ok(ExitCode::SUCCESS)
}
