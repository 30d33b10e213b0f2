//! All that is particular to Unix.

pub(crate) mod group;
mod pipeline;
mod stream;
#[cfg(target_os = "linux")]
pub(crate) mod warden;
#[cfg(fork_server)]
pub(crate) mod warm;
mod worker;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

pub(crate) use pipeline::run_pipeline;
pub(crate) use worker::{WorkerProcess, serve};

pub(crate) type Handle = std::os::fd::OwnedFd;

/// The file, if it can be run.
pub(crate) fn executable(file: PathBuf) -> Option<PathBuf> {
    let metadata = file.metadata().ok()?;
    (metadata.is_file() && metadata.permissions().mode() & 0o111 != 0).then_some(file)
}

/// How many bytes a new file in `folder` may have, if the system says.
pub(crate) fn room(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;
    let has_inodes = disk.f_files == 0 || disk.f_favail > 0;
    has_inodes.then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// The names of the signals that commonly end a program.
pub(crate) fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match Signal::from_named_raw(signal)? {
        Signal::ABORT => "SIGABRT",
        Signal::BUS => "SIGBUS",
        Signal::FPE => "SIGFPE",
        Signal::ILL => "SIGILL",
        Signal::INT => "SIGINT",
        Signal::KILL => "SIGKILL",
        Signal::PIPE => "SIGPIPE",
        Signal::SEGV => "SIGSEGV",
        Signal::TERM => "SIGTERM",
        Signal::TRAP => "SIGTRAP",
        _ => return None,
    })
}
