//! Where tools run for one test: a scratch folder, the limits, and a record of what ran.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use process::{Command, Exit, Limits, Obstacle, Output};
use tempfile::TempDir;

use crate::servers::Server;

/// How much of a failed tool's output a message keeps.
const MESSAGE_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ToolError {
    /// The tool refused its input, crashed, or wrote nothing of use.
    #[error("{message}")]
    Failed {
        message: String,
        command: Option<String>,
        /// How its process ended, if that is how it failed.
        exit: Option<Exit>,
    },
    /// The machine kept the tool from working, so nothing is known of the tool or of the test.
    #[error("{message}")]
    Setup { obstacle: Obstacle, message: String },
    #[error("{tool} timed out")]
    TimedOut {
        tool: String,
        command: Option<String>,
    },
    #[error("the run was interrupted")]
    Cancelled,
    /// This build of the tool cannot do what the test asks.
    #[error("{0}")]
    Unsupported(String),
    /// The fault is not the tool's.
    #[error("{0}")]
    Unresolved(String),
}

impl ToolError {
    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::Failed {
            message: message.into(),
            command: None,
            exit: None,
        }
    }

    pub(crate) fn setup(obstacle: Obstacle, message: impl ToString) -> Self {
        let message = message.to_string();
        Self::Setup { obstacle, message }
    }

    /// The error of a tool that met an obstacle, with `detail` to show that it did.
    pub fn obstructed(tool: &str, obstacle: Obstacle, detail: &str) -> Self {
        Self::setup(obstacle, format!("{tool} {obstacle}\n{detail}").trim_end())
    }

    /// The error of a tool that ended other than by success.
    pub fn from_exit(
        tool: &str,
        exit: Exit,
        printed: &[&Vec<u8>],
        command: Option<String>,
    ) -> Self {
        match exit {
            Exit::Cancelled => Self::Cancelled,
            Exit::TimedOut => Self::TimedOut {
                tool: tool.into(),
                command,
            },
            _ => {
                let message = describe_exit(tool, exit, printed);
                let complaint = || printed.iter().find_map(|it| Obstacle::in_complaint(it));
                match Obstacle::of_exit(exit).or_else(complaint) {
                    Some(obstacle) => Self::obstructed(tool, obstacle, &message),
                    None => Self::Failed {
                        message,
                        command,
                        exit: Some(exit),
                    },
                }
            }
        }
    }
}

/// How a tool ended, and the start of each of its streams.
pub fn describe_exit(tool: &str, exit: Exit, streams: &[&Vec<u8>]) -> String {
    let mut message = format!("{tool} {exit}");
    for stream in streams.iter().filter(|stream| !stream.is_empty()) {
        let start = String::from_utf8_lossy(&stream[..stream.len().min(MESSAGE_BYTES)]);
        message.extend(["\n", start.trim_end()]);
        if stream.len() > MESSAGE_BYTES {
            message += &format!("\n({} more bytes)", stream.len() - MESSAGE_BYTES);
        }
    }
    message
}

#[derive(Debug, Default)]
pub struct Workspace {
    pub limits: Limits,
    /// Whether a preset may start from a fork server.
    pub uses_servers: bool,
    /// The time spent in tools.
    pub tool_time: Duration,
    /// Each command that ran, with files of the folder by their bare names.
    pub commands: Vec<String>,
    /// The failure of a tool that then succeeded when it was run again.
    pub retried: Option<String>,
    /// The fork server whose output the compile in hand has taken unchecked.
    pub(crate) trusted_server: Option<Arc<Server>>,
    /// What the last tool that succeeded wrote to its standard error.
    pub(crate) last_stderr: Vec<u8>,
    /// Files that sources may include, written when the folder is made.
    pending: Vec<(String, String)>,
    /// Made on first use: the built-in compilers need none.
    folder: Option<TempDir>,
}

impl Workspace {
    pub fn new(limits: Limits, files: Vec<(String, String)>) -> Self {
        Self {
            limits,
            pending: files,
            ..Self::default()
        }
    }

    pub fn folder(&mut self) -> Result<&Path, ToolError> {
        let folder = match self.folder.take() {
            Some(folder) => folder,
            None => {
                let folder = TempDir::with_prefix("crosslit-").map_err(|error| {
                    let message = format!("cannot make a scratch folder: {error}");
                    ToolError::setup(Obstacle::CannotWrite, message)
                })?;
                for (name, text) in std::mem::take(&mut self.pending) {
                    write(&folder.path().join(name), text.as_bytes())?;
                }
                folder
            }
        };
        Ok(self.folder.insert(folder).path())
    }

    /// Works in the folder of `earlier`, which had the same files to include. Outputs that name
    /// their folder, as debug information does, can then be compared with the earlier ones.
    pub fn take_folder_of(&mut self, earlier: Self) {
        self.folder = earlier.folder;
    }

    /// The folder, if anything has needed it.
    pub fn existing_folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(TempDir::path)
    }

    pub(crate) fn write(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf, ToolError> {
        let path = self.folder()?.join(name);
        write(&path, bytes)?;
        Ok(path)
    }

    /// Where a tool is to write `name`. An earlier run's output must not pass for its own, so that
    /// is removed.
    pub(crate) fn output(&mut self, name: &str) -> Result<PathBuf, ToolError> {
        let path = self.folder()?.join(name);
        _ = std::fs::remove_file(&path);
        Ok(path)
    }

    /// Whether `bytes` hold the folder's path, as debug information may.
    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        let name = self.existing_folder().and_then(Path::file_name);
        name.is_some_and(|name| memchr::memmem::find(bytes, name.as_encoded_bytes()).is_some())
    }

    /// `text` with the files of the folder named without it.
    pub fn shorten(&self, text: &str) -> String {
        match self.existing_folder() {
            Some(folder) => text.replace(&*folder.join("").to_string_lossy(), ""),
            None => text.into(),
        }
    }

    /// Runs a tool that must succeed. Its temporary files go in the folder, since a tool that
    /// crashes or is killed leaves them behind.
    pub(crate) fn run(&mut self, tool: &str, command: &Command<'_>) -> Result<Output, ToolError> {
        let mut command = command.clone();
        if let Some(folder) = self.existing_folder() {
            command.env.set_temporary_folder(folder);
        }
        let output = command.run(&self.limits);
        let output = output.map_err(|error| ToolError::setup(Obstacle::CannotStart, error))?;
        self.tool_time += output.time;
        self.commands.push(self.shorten(&command.to_string()));
        // On a full disk, even a tool that succeeds may have left its output short.
        if let Some(obstacle) = self.existing_folder().and_then(Obstacle::in_folder)
            && !output.exit.is_limit()
        {
            return Err(ToolError::obstructed(tool, obstacle, ""));
        }
        if output.exit.success() {
            self.last_stderr.clone_from(&output.stderr);
            return Ok(output);
        }
        let (streams, command) = ([&output.stderr, &output.stdout], self.commands.last());
        let mut error = ToolError::from_exit(tool, output.exit, &streams, command.cloned());
        if let ToolError::Failed { message, .. } | ToolError::Setup { message, .. } = &mut error {
            *message = self.shorten(message);
        }
        Err(error)
    }
}

fn write(path: &Path, bytes: &[u8]) -> Result<(), ToolError> {
    let written = std::fs::write(path, bytes).or_else(|_| {
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        std::fs::write(path, bytes)
    });
    written.map_err(|error| {
        let message = format!("cannot write {}: {error}", path.display());
        // Otherwise the test has given a section a name that no file can have.
        match Obstacle::of_error(&error) {
            Some(obstacle) => ToolError::setup(obstacle, message),
            None => ToolError::Unresolved(message),
        }
    })
}
