//! A process that kills all that we started, once we are gone.

use std::io;

use crate::Command;

/// While this exists, nothing that this process starts can outlive it, even if it is killed.
///
/// Every descendant inherits the reading end of a pipe, and only we have the writing end. When that
/// closes, the warden kills each process that holds the pipe, with its group and its descendants. So
/// starting a program costs nothing more, and a daemon is found unless it closes all its files.
///
/// This needs Linux's `/proc`. On Windows, job objects do the same. It concerns the whole process,
/// so it is for a program's top level.
#[derive(Debug)]
pub struct Warden {
    #[cfg(target_os = "linux")]
    _watch: Option<crate::platform::warden::Watch>,
}

impl Warden {
    /// `command`'s program must call [`Warden::serve`]. It starts just before the first program
    /// that needs it. If it cannot start, we go on without it.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn start(command: &Command<'_>) -> Self {
        Self {
            #[cfg(target_os = "linux")]
            _watch: crate::platform::warden::Watch::begin(command).ok(),
        }
    }

    /// Starts it now. Call this before you start a program other than through this crate.
    pub fn wake() {
        #[cfg(target_os = "linux")]
        crate::platform::warden::wake();
    }

    /// The body of the warden's process.
    pub fn serve() -> io::Result<()> {
        #[cfg(target_os = "linux")]
        crate::platform::warden::serve()?;
        Ok(())
    }
}
