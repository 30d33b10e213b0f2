//! Starts a preset's program from a fork server, and holds the server to what an ordinary start gives.
//!
//! | Program | What its server has done |
//! |---|---|
//! | glslang | Made the tables of builtins for one `#version` line, which are nine tenths of a small compile |
//! | slangc | Made the global session, and compiled one small shader |
//! | clang, llc | Loaded the libraries |
//!
//! It is always the user's own program that runs, with its own arguments. DXC starts quickly as it is.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use process::{Command, ForkServers, TEMPORARY_VARIABLES};

use crate::Compiled;
use crate::preset::Family;
use crate::workspace::{ToolError, Workspace};

const GLSLANG_PRIMER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/glslang_primer.so"));
const SLANG_PRIMER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/slang_primer.so"));

/// Every compile from a server is repeated in the ordinary way, until this many have agreed.
const FIRST_CHECKS: usize = 3;
/// After those, one in this many is.
const CHECK_INTERVAL: usize = 50;
/// The most servers of one run.
const SERVER_LIMIT: usize = 100;

const OTHER_BYTES: &str = "wrote other bytes";

/// Runs a command, and gives what it has written.
pub(crate) type Compile<'a> =
    &'a dyn Fn(&Command<'_>, &mut Workspace) -> Result<Vec<u8>, ToolError>;

#[derive(Debug)]
pub(crate) struct Servers {
    /// By compiler, program, and what the server is primed for.
    all: Mutex<HashMap<(String, PathBuf, String), Arc<Server>>>,
    /// Tells the user that a server has been dropped.
    pub(crate) warn: fn(&str),
}

#[derive(Debug)]
pub(crate) struct Server {
    /// The compiler's name.
    tool: String,
    warn: fn(&str),
    forks: Arc<ForkServers>,
    served: AtomicUsize,
    agreed: AtomicUsize,
    is_dropped: AtomicBool,
}

impl Default for Servers {
    fn default() -> Self {
        Self {
            all: Mutex::default(),
            warn: |_| {},
        }
    }
}

impl Servers {
    /// What `compile` gives for `command`, which has the compiler `tool` compile `source`.
    pub(crate) fn compile(
        &self,
        (tool, family): (&str, Family),
        (command, source): (&Command<'_>, &str),
        workspace: &mut Workspace,
        compile: Compile<'_>,
    ) -> Result<Vec<u8>, ToolError> {
        let found = workspace
            .uses_servers
            .then(|| self.find(tool, family, command, source));
        let Some((server, served)) = found.flatten() else {
            return compile(command, workspace);
        };
        let copies = server.forks.copies();
        let from_server = compile(&served, workspace);
        // A program gets a server only once it has run a few times, and a script never does.
        if server.forks.copies() == copies {
            return from_server;
        }
        let needs_second = match &from_server {
            Ok(_) => server.is_check_due(),
            // Only an ordinary start may make a test fail.
            Err(error) => matches!(error, ToolError::Failed { .. } | ToolError::Setup { .. }),
        };
        if !needs_second {
            workspace.trusted_server = from_server.is_ok().then_some(server);
            return from_server;
        }
        workspace.commands.pop();
        let ordinary = compile(command, workspace);
        let difference = match (from_server, &ordinary) {
            (Ok(served), Ok(bytes)) if served == *bytes => {
                server.agreed.fetch_add(1, Relaxed);
                return ordinary;
            }
            (Ok(_), Ok(_)) => OTHER_BYTES,
            (Ok(_), Err(ToolError::Failed { .. })) => "succeeded, and should have failed,",
            (Err(error), Ok(_)) => {
                workspace.retried = Some(format!("from a fork server: {error}"));
                "failed"
            }
            _ => return ordinary,
        };
        server.drop_because_it(difference);
        ordinary
    }

    /// The server for a compile, and the command that starts from it.
    fn find<'a>(
        &self,
        tool: &str,
        family: Family,
        command: &Command<'a>,
        source: &str,
    ) -> Option<(Arc<Server>, Command<'a>)> {
        let mut command = command.clone();
        let (mut primed_for, mut primer) = (String::new(), None);
        match family {
            Family::Glslang => {
                (primed_for, primer) = (empty_glsl(source)?, Some(GLSLANG_PRIMER));
                command.env.set("CROSSLIT_PRIMER", &primed_for);
            }
            Family::Slang => primer = Some(SLANG_PRIMER),
            Family::ClangHlsl | Family::ClangOpenCl | Family::Llc => {}
            Family::Assembler | Family::Naga | Family::Dxc => return None,
        }
        // With huge pages, a copy has far fewer of the primed heap's pages to map.
        if primer.is_some() && command.env.get("GLIBC_TUNABLES").is_none() {
            command.env.set("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
        }
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (tool.to_owned(), command.program.clone(), primed_for);
        if all.len() == SERVER_LIMIT && !all.contains_key(&key) {
            return None;
        }
        let server = all.entry(key).or_insert_with(|| {
            Arc::new(Server {
                tool: tool.into(),
                warn: self.warn,
                forks: Arc::new(match primer {
                    Some(primer) => ForkServers::primed(TEMPORARY_VARIABLES, primer),
                    None => ForkServers::new(TEMPORARY_VARIABLES),
                }),
                served: AtomicUsize::new(0),
                agreed: AtomicUsize::new(0),
                is_dropped: AtomicBool::new(false),
            })
        });
        command.fork_servers = Some(server.forks.clone());
        (!server.is_dropped.load(Relaxed)).then(|| (server.clone(), command))
    }
}

impl Compiled {
    /// Whether a copy from a fork server wrote it, with no ordinary start to compare it with.
    pub fn is_from_server(&self) -> bool {
        self.server.is_some()
    }

    /// Drops that server, because an ordinary start has now written something else.
    pub fn drop_server(&self) {
        if let Some(server) = &self.server {
            server.drop_because_it(OTHER_BYTES);
        }
    }
}

impl Server {
    fn drop_because_it(&self, difference: &str) {
        if !self.is_dropped.swap(true, Relaxed) {
            (self.warn)(&format!(
                "{} {difference} when it was started from a fork server, so it now starts in the \
                 ordinary way. Earlier results may have come from that server; `--cold` uses none",
                self.tool
            ));
        }
    }

    fn is_check_due(&self) -> bool {
        let served = self.served.fetch_add(1, Relaxed) + 1;
        self.agreed.load(Relaxed) < FIRST_CHECKS
            || served.is_multiple_of(CHECK_INTERVAL)
            || self.is_dropped.load(Relaxed)
    }
}

/// An empty shader with the `#version` of `source`. A line that only looks like the version costs
/// time, and changes nothing: glslang makes the tables that it lacks.
fn empty_glsl(source: &str) -> Option<String> {
    let mut lines = source.lines().map(str::trim);
    let version = lines.find(|line| line.starts_with("#version"))?;
    let (version, _comment) = version.split_once('/').unwrap_or((version, ""));
    // `core` is the default profile, so both spellings share a server.
    let words = Vec::from_iter(version.split_whitespace().filter(|&word| word != "core"));
    Some(format!("{}\nvoid main() {{}}\n", words.join(" ")))
}
