//! Stand-ins for LLVM's testing tools. Each reads its own command line, as the original does.

mod filecheck;
mod imgdiff;
mod lit;

use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Stand in for LLVM's lit
    Lit(Verbatim),
    /// Stand in for LLVM's FileCheck
    Filecheck(Verbatim),
    /// Stand in for the offload test suite's imgdiff
    Imgdiff(Verbatim),
}

/// Arguments that are passed on untouched, `--help` included.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Verbatim {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Lit(Verbatim { arguments }) => lit::run(arguments),
            Self::Filecheck(Verbatim { arguments }) => Ok(filecheck::run(arguments)),
            Self::Imgdiff(Verbatim { arguments }) => imgdiff::run(&arguments),
        }
    }
}

/// The command that the program's own name selects, as when it is linked to as `FileCheck`.
pub(crate) fn from_program_name() -> Option<Command> {
    let mut words = std::env::args_os().map(|word| word.display().to_string());
    let program = words.next()?;
    let command = match Path::new(&program).file_stem()?.to_str()? {
        "lit" | "llvm-lit" => Command::Lit,
        "FileCheck" => Command::Filecheck,
        "imgdiff" => Command::Imgdiff,
        // Building the parser for every other command takes longer than most checks do.
        _ if words.next()? == "filecheck" => Command::Filecheck,
        _ => return None,
    };
    let arguments = words.collect();
    Some(command(Verbatim { arguments }))
}
