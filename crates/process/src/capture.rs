//! Catches what a C library in this process writes to standard output.

use std::fs::File;

/// Runs `work` with the whole process's standard output in a new file, where the system allows that.
#[cfg(unix)]
pub fn with_stdout_in_file<T>(work: impl FnOnce() -> T) -> (T, Option<File>) {
    use rustix::stdio::{dup2_stdout, stdout};
    unsafe extern "C" {
        fn fflush(stream: *mut std::ffi::c_void) -> std::ffi::c_int;
    }
    // SAFETY: a null stream stands for all of them.
    let flush = || unsafe { fflush(std::ptr::null_mut()) };
    flush();
    let both = tempfile::tempfile()
        .ok()
        .zip(rustix::io::dup(stdout()).ok());
    let both = both.filter(|(file, _)| dup2_stdout(file).is_ok());
    let result = work();
    flush();
    (
        result,
        both.and_then(|(file, old)| dup2_stdout(old).ok().map(|()| file)),
    )
}

#[cfg(not(unix))]
pub fn with_stdout_in_file<T>(work: impl FnOnce() -> T) -> (T, Option<File>) {
    (work(), None)
}
