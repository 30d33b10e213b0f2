//! How the shell's user adds commands, and takes over the running of programs.

use std::borrow::Cow;
use std::cell::Cell;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use process::{Command, Environment, Input, Limits, Output, Sink};

use super::Shell;
use crate::builtin::base_name;

/// The status of a command that could not be started.
pub const CANNOT_RUN: i32 = 127;

/// The shell's user. It is asked about every command before the built-ins are, once `env`, `not`
/// and globs have been dealt with. Pipes, redirections and `not` then apply to what it returns.
///
/// ```
/// use crosslit_script::{Call, Host};
/// use process::Output;
///
/// struct Tools;
///
/// impl Host for Tools {
///     type Abort = &'static str;
///
///     fn claims(&mut self, call: &Call<'_>) -> bool {
///         matches!(call.name(), "offloader" | "dxc")
///     }
///
///     fn run(&mut self, call: &Call<'_>) -> Result<Output, Self::Abort> {
///         match call.name() {
///             "dxc" => Ok(call.spawn()), // or a cached output
///             _ if call.args().is_empty() => Ok(Output::new(1, "", "no pipeline\n")),
///             _ => Err("the device lacks a feature"),
///         }
///     }
/// }
/// ```
pub trait Host {
    /// A reason to end the script, whatever surrounds the command.
    type Abort;

    /// Whether [`Self::run`] is to run this command. Its stdin is still empty.
    fn claims(&mut self, call: &Call<'_>) -> bool;

    /// Runs a command that was claimed. An exit that [is a limit](process::Exit::is_limit)
    /// stops the script.
    fn run(&mut self, call: &Call<'_>) -> Result<Output, Self::Abort>;
}

/// A host that claims nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoHost;

impl Host for NoHost {
    type Abort = Infallible;

    fn claims(&mut self, _: &Call<'_>) -> bool {
        false
    }

    fn run(&mut self, call: &Call<'_>) -> Result<Output, Infallible> {
        Ok(call.spawn())
    }
}

/// A command that is about to run.
#[derive(Debug)]
pub struct Call<'a> {
    /// The program as written, then its arguments. Never empty.
    pub argv: &'a [String],
    pub cwd: &'a Path,
    pub env: &'a Environment,
    /// What has not been read yet.
    pub(crate) stdin: Cell<&'a [u8]>,
    pub limits: &'a Limits,
    /// The line of the test on which its RUN line starts.
    pub line: usize,
    /// Whether it is under `not`, so that the test wants it to fail.
    pub negated: bool,
    /// Whether stdout and stderr go to one place.
    pub merged: bool,
    pub(super) shell: &'a Shell,
}

impl<'a> Call<'a> {
    /// The program's base name.
    pub fn name(&self) -> &'a str {
        base_name(&self.argv[0])
    }

    pub fn args(&self) -> &'a [String] {
        &self.argv[1..]
    }

    /// The file that an argument names.
    pub fn path(&self, argument: &str) -> PathBuf {
        self.cwd.join(argument)
    }

    /// The contents of the file that an argument names, or the rest of stdin for `-`.
    pub fn read(&self, argument: &str) -> io::Result<Cow<'a, [u8]>> {
        if matches!(argument, "-" | "/dev/stdin" | "/dev/fd/0") {
            return Ok(Cow::Borrowed(self.stdin.take()));
        }
        read(&self.path(argument), self.limits).map(Cow::Owned)
    }

    /// The process that the shell would start. If [`Self::merged`], all its output is stdout.
    pub fn command(&self) -> Command<'a> {
        let mut command = match &self.shell.settings[..] {
            [] => Command::new(&self.argv[0]).args(self.args()),
            settings => {
                let script = settings.join(" && ") + r#" && exec "$@""#;
                Command::new("/bin/sh")
                    .args(["-c", &script, "sh"])
                    .args(self.argv)
            }
        };
        command.cwd = Some(self.cwd.to_owned());
        // After `env -i`, the program is still looked for on the shell's PATH.
        if self.env.get("PATH").is_none() {
            command.env = self.shell.env.clone();
            command.program = command.locate().unwrap_or(command.program);
        }
        command.env = self.env.clone();
        command.stdin = Input::Bytes(self.stdin.get());
        command.fork_servers = self.shell.fork_servers.clone().filter(|_| !self.negated);
        if self.merged {
            command.stderr = Sink::Stdout;
        }
        command
    }

    /// Runs [`Self::command`]. If it cannot be started, the exit code is 127.
    pub fn spawn(&self) -> Output {
        let output = self.command().run(self.limits);
        output.unwrap_or_else(|error| Output::new(CANNOT_RUN, [], format!("{error}\n")))
    }
}

/// Reads a file within the limits. A device or a FIFO may never end, so `cat` reads those.
pub(super) fn read(path: &Path, limits: &Limits) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !(metadata.is_file() || metadata.is_dir() || path == Path::new("/dev/null")) {
        let cat = Command::new("cat").arg(path).run(limits);
        return match cat.map_err(io::Error::other)? {
            output if output.exit.success() => Ok(output.stdout),
            output => Err(io::Error::other(format!("reading it {}", output.exit))),
        };
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize)?;
    File::open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
