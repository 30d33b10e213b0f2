//! Decides which commands a fork server starts. Whatever goes wrong here, the command is
//! spawned as usual instead.

mod safety;
mod server;

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use rustix::process::Pid;

use self::server::{Server, Shim};
use crate::{Command, Environment};

/// A program gets a server on this run. Most that run less often are some test's own.
const RUNS_BEFORE_SERVING: usize = 3;

/// The most servers to start.
const SERVER_LIMIT: usize = 100;

#[derive(Debug)]
pub(crate) struct Servers {
    per_run: &'static [&'static str],
    primer: Option<&'static [u8]>,
    /// Files changed since then may be changed again, so no server may hold one.
    created: SystemTime,
    shim: OnceLock<Option<Shim>>,
    programs: Mutex<HashMap<Start, Arc<Mutex<State>>>>,
    started: AtomicUsize,
    copies: AtomicUsize,
}

/// All that a program can depend on before `main`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Start {
    file: PathBuf,
    /// The file's inode and time of last change.
    version: (u64, i64, i64),
    name: PathBuf,
    env: Environment,
    /// Only if libraries are looked for there.
    cwd: Option<PathBuf>,
}

#[derive(Debug)]
enum State {
    Counting(usize),
    Serving(Server),
    Unsuitable,
}

impl Servers {
    pub(crate) fn new(per_run: &'static [&'static str], primer: Option<&'static [u8]>) -> Self {
        Self {
            per_run,
            primer,
            created: SystemTime::now(),
            shim: OnceLock::new(),
            programs: Mutex::default(),
            started: AtomicUsize::new(0),
            copies: AtomicUsize::new(0),
        }
    }

    pub(crate) fn copies(&self) -> usize {
        self.copies.load(Ordering::Relaxed)
    }

    /// Starts the command, whose program is `file`, as a child of ours with a group of its own.
    pub(super) fn spawn(
        &self,
        command: &Command<'_>,
        file: &Path,
        streams: &[OwnedFd; 3],
    ) -> Option<Pid> {
        let cwd = std::path::absolute(command.cwd.as_deref().unwrap_or(Path::new("."))).ok()?;
        let start = self.start(command, file, &cwd)?;
        let unseen = || Arc::new(Mutex::new(State::Counting(1)));
        let state = Arc::clone(
            self.programs
                .lock()
                .ok()?
                .entry(start.clone())
                .or_insert_with(unseen),
        );
        let mut state = state.lock().ok()?;
        match *state {
            State::Counting(runs @ ..RUNS_BEFORE_SERVING) => *state = State::Counting(runs + 1),
            State::Counting(_) => {
                *state = self.serve(&start).map_or(State::Unsuitable, State::Serving)
            }
            State::Serving(_) | State::Unsuitable => {}
        }
        let State::Serving(server) = &mut *state else {
            return None;
        };
        let assignment = |&name: &&str| {
            let mut assignment = OsString::from(format!("{name}="));
            assignment.push(command.env.get(name)?);
            Some(assignment)
        };
        let assignments: Vec<_> = self.per_run.iter().filter_map(assignment).collect();
        let copy = server.copy(command, &cwd, &assignments, streams);
        let copy = copy.inspect_err(|_| *state = State::Unsuitable).ok()??;
        self.copies.fetch_add(1, Ordering::Relaxed);
        Some(copy)
    }

    fn start(&self, command: &Command<'_>, file: &Path, cwd: &Path) -> Option<Start> {
        let mut env = command.env.clone();
        let loader_settings = ["LD_PRELOAD", "LD_AUDIT", "LD_BIND_NOW", "LD_DEBUG"];
        if loader_settings.iter().any(|name| env.get(name).is_some()) {
            return None;
        }
        self.per_run.iter().for_each(|name| env.remove(name));
        let libraries = env.get("LD_LIBRARY_PATH").filter(|path| !path.is_empty());
        let relative = |path| std::env::split_paths(&path).any(|folder| folder.is_relative());
        let metadata = file.metadata().ok()?;
        Some(Start {
            file: file.to_owned(),
            version: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
            name: command.program.clone(),
            env,
            cwd: libraries.is_some_and(relative).then(|| cwd.to_owned()),
        })
    }

    fn serve(&self, start: &Start) -> Option<Server> {
        let shim = self
            .shim
            .get_or_init(|| Shim::new(self.primer).ok())
            .as_ref()?;
        let libraries = safety::inspect_program(&start.file, self.created)?;
        if self.started.fetch_add(1, Ordering::Relaxed) >= SERVER_LIMIT {
            return None;
        }
        let server = Server::start(shim, start, libraries, self.created).ok()?;
        if self.primer.is_some() {
            server.prime().ok()?;
        }
        Some(server)
    }
}
