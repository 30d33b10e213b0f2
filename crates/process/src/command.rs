//! What to run, and where its streams go.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use crate::{Environment, ForkServers, Limits, Output, platform, quote_all};

/// A program and all that it starts with. Displays as a line that a shell accepts.
#[derive(Clone, Debug)]
pub struct Command<'a> {
    /// A name without a slash is looked for on `env`'s `PATH`, or on ours if `env` has none.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The working directory; `None` is ours.
    pub cwd: Option<PathBuf>,
    pub env: Environment,
    pub stdin: Input<'a>,
    pub stdout: Sink<'a>,
    pub stderr: Sink<'a>,
    pub fork_servers: Option<Arc<ForkServers>>,
    /// Whether the [`Warden`](crate::Warden) must start first. A [`Pool`](crate::Pool)'s worker ends
    /// with its parent, so it needs none unless it starts other programs.
    pub needs_warden: bool,
}

/// What a program reads.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Bytes(&'a [u8]),
    File(&'a File),
    /// What the command before it in a [pipeline](run_pipeline) sends to [`Sink::Pipe`].
    Previous,
}

/// Where one of a program's streams goes. Two streams with one sink keep their order.
#[derive(Clone, Copy, Debug)]
pub enum Sink<'a> {
    /// To [`Output::stdout`].
    Stdout,
    /// To the next command if that reads [`Input::Previous`]. What it leaves unread goes to
    /// [`Output::stdout`], so the pipe never breaks. On Unix the command lasts until its background
    /// processes have closed the pipe too, so a reader gets the whole of it.
    Pipe,
    /// To [`Output::stderr`].
    Stderr,
    File(&'a File),
}

/// Why a program did not run.
#[derive(Debug, thiserror::Error)]
pub enum SpawnError {
    #[error("'{}': command not found", .0.display())]
    NotFound(PathBuf),
    #[error("cannot run '{}': {error}", program.display())]
    Io { program: PathBuf, error: io::Error },
}

impl Command<'_> {
    /// A command with our directory and environment, no input, and both streams captured.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            cwd: None,
            env: Environment::inherited(),
            stdin: Input::Bytes(&[]),
            stdout: Sink::Stdout,
            stderr: Sink::Stderr,
            fork_servers: None,
            needs_warden: true,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Runs the program to its end, or to a limit.
    pub fn run(&self, limits: &Limits) -> Result<Output, SpawnError> {
        let mut outputs = run_pipeline(std::slice::from_ref(self), limits)?;
        Ok(outputs.swap_remove(0))
    }

    /// The absolute path of the file that would run.
    pub fn locate(&self) -> Result<PathBuf, SpawnError> {
        let cwd = self.cwd.as_deref().unwrap_or(Path::new(""));
        let path = self.env.get("PATH").or_else(|| std::env::var_os("PATH"));
        search(&self.program, &path.unwrap_or_default(), cwd)
            .ok_or_else(|| SpawnError::NotFound(self.program.clone()))
    }

    pub(crate) fn error(&self, error: io::Error) -> SpawnError {
        SpawnError::Io {
            program: self.program.clone(),
            error,
        }
    }

    /// The same command for the standard library, streams aside. `file` is absolute, which
    /// keeps the library on `posix_spawn` even when `PATH` is changed.
    pub(crate) fn standard(&self, file: &Path) -> std::process::Command {
        let mut command = std::process::Command::new(file);
        command.args(&self.args);
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        self.env.apply(&mut command);
        command
    }
}

impl fmt::Display for Command<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args = self.args.iter().map(OsString::as_os_str);
        let words = std::iter::once(self.program.as_os_str()).chain(args);
        f.write_str(&quote_all(words))
    }
}

/// Runs the commands at the same time, and gives one output for each. A limit ends all those
/// that are still running.
pub fn run_pipeline(commands: &[Command<'_>], limits: &Limits) -> Result<Vec<Output>, SpawnError> {
    platform::run_pipeline(commands, limits)
}

/// The absolute path of an executable file: on our `PATH`, if `program` has no slash.
pub fn which(program: impl AsRef<Path>) -> Option<PathBuf> {
    Command::new(program.as_ref()).locate().ok()
}

fn search(program: &Path, path: &OsStr, cwd: &Path) -> Option<PathBuf> {
    let executable = |file: &Path| platform::executable(cwd.join(file));
    let file = if program.components().count() > 1 {
        executable(program)
    } else {
        std::env::split_paths(path).find_map(|folder| executable(&folder.join(program)))
    };
    std::path::absolute(file?).ok()
}
