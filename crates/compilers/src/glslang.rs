//! Spares glslang the tables of builtins, which are nine tenths of its time for a small shader.
//!
//! Its library keeps them for the life of a process, by the shader's version and profile. So each
//! `#version` line gets a fork server that has made them, and the user's own program then runs
//! with its own arguments in a copy of that.

use std::sync::Arc;

use process::{Command, ForkServers};

const PRIMER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/glslang_primer.so"));

#[derive(Debug)]
pub(crate) struct Servers(Arc<ForkServers>);

impl Default for Servers {
    fn default() -> Self {
        Self(Arc::new(ForkServers::primed(PRIMER)))
    }
}

impl Servers {
    /// `command`, to be started from a server that is primed for `source`. A line that only looks
    /// like the version costs time, and changes nothing: glslang makes the tables that it lacks.
    pub(crate) fn primed<'a>(&self, command: &Command<'a>, source: &str) -> Option<Command<'a>> {
        let mut lines = source.lines().map(str::trim);
        let version = lines.find(|line| line.starts_with("#version"))?;
        let (version, _comment) = version.split_once('/').unwrap_or((version, ""));
        let shader = format!("{}\nvoid main() {{}}\n", version.trim_end());
        let mut command = command.clone();
        command.env.set("CROSSLIT_PRIMER", shader);
        command.fork_servers = Some(self.0.clone());
        Some(command)
    }
}
