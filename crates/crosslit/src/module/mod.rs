//! Commands that work on SPIR-V modules.

mod asm;
mod caps;
mod coverage;
mod diff;
mod dis;
mod input;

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
