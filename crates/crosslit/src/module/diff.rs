//! `crosslit diff`: how two SPIR-V modules differ, ids aside.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use spirv::diff::{Layout, diff_ignoring};
use spirv::{AssembleOptions, Decoration, TextVersion, Version};

use super::{Colour, input};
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
    /// Do not line up the opcodes
    #[arg(long)]
    no_indent: bool,
    /// Do not show a change of the header's version or schema
    #[arg(long)]
    no_header: bool,
    /// First list which id of B each id of A is taken to be
    #[arg(long)]
    with_id_map: bool,
    /// Do not pair variables by their set and binding
    #[arg(long)]
    ignore_set_binding: bool,
    /// Do not pair variables by their location
    #[arg(long)]
    ignore_location: bool,
    #[command(flatten)]
    colour: Colour,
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
    let mut ignored = Vec::new();
    if arguments.ignore_set_binding {
        ignored.extend([Decoration::DescriptorSet, Decoration::Binding]);
    }
    if arguments.ignore_location {
        ignored.push(Decoration::Location);
    }
    let Some(difference) = diff_ignoring(&old, &new, &ignored, &|| false) else {
        return Ok(ExitCode::SUCCESS);
    };
    files::print(&difference.render(&Layout {
        context: arguments.context,
        no_indent: arguments.no_indent,
        no_header: arguments.no_header,
        with_id_map: arguments.with_id_map,
        color: arguments.colour.is_wanted(),
    }))?;
    Ok(ExitCode::FAILURE)
}
