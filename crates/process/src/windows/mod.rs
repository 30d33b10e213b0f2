//! All that is particular to Windows. Pipes cannot be polled there, so each stream has a thread.

mod job;
mod pipeline;
mod worker;

use std::path::{Path, PathBuf};

pub(crate) use pipeline::run_pipeline;
pub(crate) use worker::{WorkerProcess, serve};

pub(crate) type Handle = std::os::windows::io::OwnedHandle;

const EXTENSIONS: [&str; 4] = ["exe", "com", "bat", "cmd"];

/// The file, or the file with the ending of a program, if it can be run.
pub(crate) fn executable(file: PathBuf) -> Option<PathBuf> {
    let is_program =
        |own: &std::ffi::OsStr| EXTENSIONS.iter().any(|it| own.eq_ignore_ascii_case(it));
    match file.extension().is_some_and(is_program) {
        true => file.is_file().then_some(file),
        false => {
            (EXTENSIONS.iter().map(|it| file.with_added_extension(it))).find(|it| it.is_file())
        }
    }
}

/// The system is not asked, so the caller tries a write.
pub(crate) fn room(_: &Path) -> Option<u64> {
    None
}

/// Each exception that ends a program is told as the signal that Unix has for it.
pub(crate) fn signal_name(signal: i32) -> Option<&'static str> {
    Some(match signal {
        4 => "an illegal instruction",
        5 => "a breakpoint",
        8 => "a division by zero",
        11 => "an access violation",
        _ => return None,
    })
}
