//! Starting programs by copying one that has already been loaded.

/// Fork servers for the programs that [`Command`](crate::Command)s name often.
///
/// Most of a short run of a compiler is the loading of its libraries. A server is the unmodified
/// program, stopped just before `main`, and each run is a copy of it with its own arguments,
/// directory and streams. A server is used only for the very environment that it started in.
///
/// Any program that could tell the difference is spawned as usual: a script, a static or
/// instrumented program, or one that has looked for a file, printed, asked for its directory or
/// started a thread by then. So is every program on a system other than Linux with glibc.
#[derive(Debug)]
pub struct ForkServers {
    #[cfg(fork_server)]
    pub(crate) servers: crate::platform::warm::Servers,
}

impl ForkServers {
    /// `per_run` names the environment variables that differ in every run. A server starts without
    /// them, and each copy gets its own.
    pub fn new(per_run: &'static [&'static str]) -> Self {
        Self::with(per_run, None)
    }

    /// Each server preloads the library `primer` (which the crate `shim` builds), and calls
    /// its function `crosslit_prime`, which does once what every copy would otherwise do for itself.
    pub fn primed(per_run: &'static [&'static str], primer: &'static [u8]) -> Self {
        Self::with(per_run, Some(primer))
    }

    #[cfg_attr(not(fork_server), expect(unused_variables))]
    fn with(per_run: &'static [&'static str], primer: Option<&'static [u8]>) -> Self {
        Self {
            #[cfg(fork_server)]
            servers: crate::platform::warm::Servers::new(per_run, primer),
        }
    }

    /// How many runs have been copies.
    pub fn copies(&self) -> usize {
        #[cfg(fork_server)]
        return self.servers.copies();
        #[cfg(not(fork_server))]
        0
    }
}
