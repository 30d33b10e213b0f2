//! The command line. Each family of commands has a folder, and each command a file.

mod describe;
mod dropin;
mod files;
mod merge;
mod module;
mod suite;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Write a GPU compiler test once, and run it through every compiler, target and driver.
#[derive(Parser)]
#[command(name = "crosslit", version, after_help = EXIT_STATUS)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Suite(suite::Command),
    /// Merge shards into one report, or compare results with earlier ones
    Report(merge::Report),
    #[command(flatten)]
    Module(module::Command),
    #[command(flatten)]
    DropIn(dropin::Command),
    #[command(flatten)]
    Describe(describe::Command),
}

const EXIT_STATUS: &str = "Exit status: 0 if all was as expected, 1 for an unexpected result, \
                           2 for a usage or set-up error or if nothing ran.";
/// The exit status of a usage or set-up error.
const SETUP_ERROR: u8 = 2;

fn main() -> ExitCode {
    let command = match dropin::from_program_name() {
        Some(command) => Command::DropIn(command),
        None => Arguments::parse_from(suite::arguments()).command,
    };
    let result = match command {
        Command::Suite(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Module(command) => command.run(),
        Command::DropIn(command) => command.run(),
        Command::Describe(command) => command.run(Arguments::command()),
    };
    result.unwrap_or_else(|error| {
        complain(&error);
        ExitCode::from(SETUP_ERROR)
    })
}

fn complain(error: &anyhow::Error) {
    let message = format!("{error:#}");
    _ = writeln!(std::io::stderr(), "error: {}", report::printable(&message));
}
