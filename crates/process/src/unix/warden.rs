//! Both sides of the [`Warden`](crate::Warden).

use std::collections::HashSet;
use std::fs;
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::io::FdFlags;
use rustix::process::Pid;

use super::group::kill_tree;
use crate::Command;

/// Tells the warden the number of the descriptor that marks our descendants.
const MARK_VARIABLE: &str = "CROSSLIT_WARDEN_MARK";
/// Above the descriptors that shell scripts choose for themselves.
const LOWEST_MARK: i32 = 47;

enum State {
    Off,
    /// A command that starts no program needs no warden.
    Wanted(std::process::Command),
    Running {
        /// The mark, and then the pipe's writing end. They close in this order, so that the warden
        /// does not take us for one of our descendants.
        ends: (OwnedFd, PipeWriter),
        warden: Child,
    },
}

static STATE: Mutex<State> = Mutex::new(State::Off);

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub(crate) struct Watch(());

impl Watch {
    pub(crate) fn begin(command: &Command<'_>) -> io::Result<Self> {
        let file = command.locate().map_err(io::Error::other)?;
        *state() = State::Wanted(command.standard(&file));
        Ok(Self(()))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let last = std::mem::replace(&mut *state(), State::Off);
        if let State::Running { ends, mut warden } = last {
            drop(ends);
            _ = warden.wait();
        }
    }
}

/// Starts the warden if it is wanted. This must come before the start of any program that needs it.
pub(crate) fn wake() {
    let mut state = state();
    if let State::Wanted(command) = &mut *state {
        *state = start(command).unwrap_or(State::Off);
    }
}

fn start(command: &mut std::process::Command) -> io::Result<State> {
    let (reader, writer) = io::pipe()?;
    let mark = rustix::io::fcntl_dupfd_cloexec(&reader, LOWEST_MARK)?;
    let warden = command
        .env(MARK_VARIABLE, mark.as_raw_fd().to_string())
        // A signal to our whole group must spare it.
        .process_group(0)
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    rustix::io::fcntl_setfd(&mark, FdFlags::empty())?;
    let ends = (mark, writer);
    Ok(State::Running { ends, warden })
}

pub(crate) fn serve() -> io::Result<()> {
    let mark = std::env::var(MARK_VARIABLE).map_err(io::Error::other)?;
    // Such as `pipe:[1234]`, which no other open file is called.
    let pipe = fs::read_link("/proc/self/fd/0")?;
    if !pipe.to_string_lossy().starts_with("pipe:") {
        return Err(io::Error::other("the warden's input is no pipe"));
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    let mut killed = HashSet::new();
    // A process may start another between the listing and its death.
    loop {
        let before = killed.len();
        for entry in fs::read_dir("/proc")?.flatten() {
            let id = entry.file_name().to_str().and_then(|id| id.parse().ok());
            if let Some(process) = id.and_then(Pid::from_raw)
                && fs::read_link(entry.path().join("fd").join(&mark)).is_ok_and(|it| it == pipe)
                && killed.insert(process)
            {
                kill_tree(process);
            }
        }
        if killed.len() == before {
            return Ok(());
        }
    }
}
