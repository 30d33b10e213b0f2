//! Commands that find and run tests.

mod bless;
mod devices;
mod doctor;
mod evaluation;
mod exec;
mod expand;
mod hunt;
mod init;
mod lint;
mod list;
mod new;
mod pending;
mod reduce;
mod rerun;
mod run;
mod selection;
mod show;
mod survey;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Context;
use compilers::Tools;
use process::Warden;
use signal_hook::consts::{SIGINT, SIGTERM};

pub(crate) use survey::Survey;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run tests on their backends
    Run(Box<run::Run>),
    /// Print each test with each of its backends
    List(list::List),
    /// Print a test's listing, against which its check lines are matched
    Show(Box<show::Show>),
    /// Write a test around a shader
    New(Box<new::New>),
    /// Shrink a failing test to the smallest that fails in the same way
    Reduce(Box<reduce::Reduce>),
    /// Run random programs, and write a small test for each distinct fault
    Hunt(Box<hunt::Hunt>),
    /// Accept new goldens, and bring expectations.toml up to date
    Bless(Box<bless::Bless>),
    /// Find checks, commands, features and rules that have no effect
    Lint(lint::Lint),
    /// Write a starter suite, or one of the bundled suites
    Init(init::Init),
    /// Show the compilers and devices found, and how to get the rest
    Doctor(doctor::Doctor),
    /// Write the tests of a table as files
    Expand(expand::Expand),
    /// Execute a pipeline once, as offloader does
    Exec(Box<exec::Exec>),
    #[command(hide = true)]
    CompilerWorker,
    #[command(hide = true)]
    DriverWorker,
    #[command(hide = true)]
    Warden,
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        let runs_tools = matches!(
            self,
            Self::Run(_)
                | Self::List(_)
                | Self::Show(_)
                | Self::New(_)
                | Self::Reduce(_)
                | Self::Hunt(_)
                | Self::Bless(_)
                | Self::Doctor(_)
        );
        let _warden = runs_tools.then(warden).transpose()?;
        match self {
            Self::Run(command) => command.run(),
            Self::List(command) => command.run(),
            Self::Show(command) => command.run(),
            Self::New(command) => command.run(),
            Self::Reduce(command) => command.run(),
            Self::Hunt(command) => command.run(),
            Self::Bless(command) => command.run(),
            Self::Lint(command) => command.run(),
            Self::Init(command) => command.run(),
            Self::Doctor(command) => command.run(),
            Self::Expand(command) => command.run(),
            Self::Exec(command) => command.run(),
            Self::CompilerWorker => Ok(compilers::serve().map(|()| ExitCode::SUCCESS)?),
            Self::DriverWorker => Ok(drivers::serve().map(|()| ExitCode::SUCCESS)?),
            Self::Warden => Ok(Warden::serve().map(|()| ExitCode::SUCCESS)?),
        }
    }
}

/// The program's arguments, with those of `exec` spelt as clap reads them.
pub(crate) fn arguments() -> impl Iterator<Item = OsString> {
    let is_exec = std::env::args_os()
        .nth(1)
        .is_some_and(|word| word == "exec");
    std::env::args_os().map(move |word| match word.to_str() {
        Some(text) if is_exec => evaluate::offloader::with_double_dash(text).into(),
        _ => word,
    })
}

/// A flag that Ctrl-C, or a request to terminate, sets. A second Ctrl-C ends the program at once.
pub(crate) fn cancel_on_signal() -> anyhow::Result<Arc<AtomicBool>> {
    let cancelled = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(SIGINT, 130, cancelled.clone())?;
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, cancelled.clone())?;
    }
    // Under `nohup`, a hang-up must stay ignored.
    #[cfg(unix)]
    for signal in [libc::SIGHUP, libc::SIGQUIT] {
        if !is_ignored(signal) {
            signal_hook::flag::register(signal, cancelled.clone())?;
        }
    }
    Ok(cancelled)
}

#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Keep this for as long as the command starts tools. None of them then outlives it.
pub(crate) fn warden() -> anyhow::Result<Warden> {
    Ok(Warden::start(&worker("warden")?))
}

/// This program, with one of its hidden commands.
fn worker(command: &str) -> anyhow::Result<process::Command<'static>> {
    let program = std::env::current_exe().context("cannot find crosslit's own file")?;
    Ok(process::Command::new(program).arg(command))
}

fn tools() -> anyhow::Result<Arc<Tools>> {
    let warn = |text: &str| eprintln!("warning: {}", report::printable(text));
    Ok(Arc::new(
        Tools::new(worker("compiler-worker")?).warning_with(warn),
    ))
}
