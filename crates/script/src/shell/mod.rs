//! lit's internal shell.
//!
//! Built-ins, and the commands that the [`Host`] claims, run one after another on the caller's
//! thread and pass their output on in memory. Neighbouring programs run side by side over pipes.

mod call;
mod pipeline;
mod redirect;
mod stage;
mod syntax;
mod transcript;

use std::path::PathBuf;
use std::sync::Arc;

use process::{Environment, ForkServers, Limits};

pub use self::call::{CANNOT_RUN, Call, Host, NoHost};
use self::syntax::When;
pub use self::syntax::commands;
pub use self::transcript::{End, Executed, Transcript};
use crate::RunLine;

/// A shell's state, which `cd` and `export` change.
#[derive(Clone, Debug)]
pub struct Shell {
    pub cwd: PathBuf,
    pub env: Environment,
    /// One deadline for the whole script.
    pub limits: Limits,
    /// Whether a pipeline fails if any of its commands does, or only if the last does.
    pub pipefail: bool,
    /// The names from [`BUILTINS`](crate::BUILTINS) for which the real program is to run.
    pub external: Vec<String>,
    /// Not for a program under `not` whose output goes unchecked: a server's fault would pass.
    pub fork_servers: Option<Arc<ForkServers>>,
    /// Where the script writes. If a command fails while that disk is full, that is its obstacle.
    pub scratch: PathBuf,
    /// `pushd`'s stack.
    pub(crate) directories: Vec<PathBuf>,
    /// The `umask` and `ulimit` commands so far, which `sh` applies to each later program.
    pub(crate) settings: Vec<String>,
}

impl Shell {
    /// A shell with our environment, pipefail, every built-in and no deadline.
    pub fn new(cwd: impl Into<PathBuf>) -> Self {
        Self {
            cwd: cwd.into(),
            env: Environment::inherited(),
            limits: Limits::default(),
            pipefail: true,
            external: Vec::new(),
            fork_servers: None,
            scratch: std::env::temp_dir(),
            directories: Vec::new(),
            settings: Vec::new(),
        }
    }

    /// Runs the lines until one fails. If any has a syntax error, none runs.
    pub fn run<H: Host>(&mut self, lines: &[RunLine], host: &mut H) -> Transcript<H::Abort> {
        let mut commands = Vec::new();
        let end = self.run_lines(lines, host, &mut commands).err();
        Transcript {
            commands,
            end: end.unwrap_or(End::Passed),
        }
    }

    fn run_lines<H: Host>(
        &mut self,
        lines: &[RunLine],
        host: &mut H,
        commands: &mut Vec<Executed>,
    ) -> Result<(), End<H::Abort>> {
        let parse = |(index, line): (usize, &RunLine)| {
            syntax::parse(&line.text).map_err(|message| End::Syntax { index, message })
        };
        let script: Vec<_> = (lines.iter().enumerate().map(parse)).collect::<Result<_, _>>()?;
        for (index, sequence) in script.iter().enumerate() {
            let mut failure = None;
            for (when, simples) in sequence {
                let runs = match when {
                    When::Always => true,
                    When::AfterSuccess => failure.is_none(),
                    When::AfterFailure => failure.is_some(),
                };
                if runs {
                    let place = (index, lines[index].line);
                    failure = pipeline::run(self, simples, place, host, commands)?;
                }
            }
            if let Some(failure) = failure {
                return Err(failure.into());
            }
        }
        Ok(())
    }
}
