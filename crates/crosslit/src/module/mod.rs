//! Commands that work on SPIR-V modules.

mod asm;
mod caps;
mod coverage;
mod diff;
mod dis;
mod input;

use std::io::IsTerminal;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Assemble SPIR-V text, as spirv-as does
    Asm(asm::Arguments),
    /// Disassemble a SPIR-V module, as spirv-dis does
    Dis(dis::Arguments),
    /// Show the capabilities that a SPIR-V module lacks or does not need, and what a device must have
    Caps(caps::Arguments),
    /// Show which features of SPIR-V some modules or tests use
    Coverage(Box<coverage::Arguments>),
    /// Show how two SPIR-V modules differ, ids aside
    Diff(diff::Arguments),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Asm(arguments) => asm::run(&arguments),
            Self::Dis(arguments) => dis::run(&arguments),
            Self::Caps(arguments) => caps::run(&arguments),
            Self::Coverage(arguments) => coverage::run(&arguments),
            Self::Diff(arguments) => diff::run(&arguments),
        }
    }
}

/// The flags of spirv-dis and spirv-diff, for standard output.
#[derive(clap::Args)]
struct Colour {
    /// Use colour even where the output is no terminal
    #[arg(long)]
    color: bool,
    /// Use no colour, whatever else is given
    #[arg(long)]
    no_color: bool,
}

impl Colour {
    fn is_wanted(&self) -> bool {
        let is_usual = || {
            std::io::stdout().is_terminal()
                && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty())
        };
        !self.no_color && (self.color || is_usual())
    }
}
