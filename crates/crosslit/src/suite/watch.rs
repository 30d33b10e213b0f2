//! `run --watch`: after each change to a test or a compiler, runs what the change bears on.
//!
//! Files are polled. That needs no watch for each folder, and works on network and container mounts.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use compilers::Compiler;
use evaluate::Backend;
use plan::{Plan, Planned};

const PERIOD: Duration = Duration::from_millis(200);
/// Looking at a large tree takes at most one part in this many of a core.
const IDLE_SHARE: u32 = 10;

type Stamps = HashMap<PathBuf, (Option<SystemTime>, u64)>;

pub(super) struct Watcher {
    /// The files and folders on the command line.
    given: Vec<PathBuf>,
    /// The files that the last plan was made from, wherever they are.
    inputs: HashSet<PathBuf>,
    stamps: Stamps,
}

impl Watcher {
    pub(super) fn new<'a>(given: impl Iterator<Item = &'a PathBuf>) -> Self {
        let real = |path: &PathBuf| dunce::canonicalize(path).unwrap_or_else(|_| path.clone());
        Self {
            given: given.map(real).collect(),
            inputs: HashSet::new(),
            stamps: Stamps::new(),
        }
    }

    /// Call it before the plan runs, so that an edit during the run is seen.
    pub(super) fn follow(&mut self, plan: &Plan) {
        let configs = plan.suites.iter().flat_map(|suite| &suite.config.files);
        let rules = plan.expectations.files().map(|file| &file.path);
        let others = configs.chain(rules).cloned();
        self.inputs = tests_and_compilers(plan).chain(others).collect();
        self.stamps = self.look();
    }

    /// The files that have changed, once they are still. `None` after Ctrl-C.
    pub(super) fn wait(&mut self, cancelled: &AtomicBool) -> Option<HashSet<PathBuf>> {
        // Any other file that changed during the run may be the run's own output.
        let mut now = self.look();
        self.stamps.retain(|path, _| self.inputs.contains(path));
        let others = now.iter().filter(|(path, _)| !self.inputs.contains(*path));
        (self.stamps).extend(others.map(|(path, stamp)| (path.clone(), *stamp)));
        let mut pause = PERIOD;
        loop {
            let end = Instant::now() + pause;
            while Instant::now() < end && !cancelled.load(Ordering::Relaxed) {
                std::thread::sleep(PERIOD / 4);
            }
            if cancelled.load(Ordering::Relaxed) {
                return None;
            }
            let start = Instant::now();
            let before = std::mem::replace(&mut now, self.look());
            pause = PERIOD.max(start.elapsed() * IDLE_SHARE);
            if now == before && now != self.stamps {
                let differs = |path: &&PathBuf| now.get(*path) != self.stamps.get(*path);
                let changed = now.keys().chain(self.stamps.keys()).filter(differs);
                let changed = changed.cloned().collect();
                self.stamps = now;
                return Some(changed);
            }
        }
    }

    fn look(&self) -> Stamps {
        // Editors keep their own files beside the one that is open.
        let is_shown = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_output =
                entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
            entry.depth() == 0
                || !(name.starts_with(['.', '#']) || name.ends_with('~') || is_output)
        };
        let walks = (self.given.iter()).map(|path| walkdir::WalkDir::new(path).into_iter());
        let found = walks.flat_map(|walk| walk.filter_entry(is_shown).flatten());
        let found = found.map(walkdir::DirEntry::into_path);
        let others = found.filter(|path| !self.inputs.contains(path));
        let stamp = |path: PathBuf| {
            let file = path.metadata().ok().filter(|file| file.is_file())?;
            Some((path, (file.modified().ok(), file.len())))
        };
        (others.chain(self.inputs.iter().cloned()).filter_map(stamp)).collect()
    }
}

/// Keeps the results whose test or compiler changed. Any other file may bear on them all.
pub(super) fn narrow(plan: &mut Plan, changed: &HashSet<PathBuf>) {
    let known: HashSet<_> = tests_and_compilers(plan).collect();
    if changed.is_subset(&known) {
        // Finding a command's files takes a search of PATH, so it is done once for each compiler.
        let answers = RefCell::new(HashMap::new());
        let is_changed = |compiler: &Compiler| {
            let has_changed = || compiler.files().iter().any(|file| changed.contains(file));
            *(answers.borrow_mut().entry(std::ptr::from_ref(compiler))).or_insert_with(has_changed)
        };
        plan.keep_results(|test: &Planned, backend: &Backend| {
            changed.contains(test.found.file())
                || backend.compiler.as_deref().is_some_and(is_changed)
        });
    }
}

fn tests_and_compilers(plan: &Plan) -> impl Iterator<Item = PathBuf> {
    let compilers = plan.suites.iter().flat_map(|suite| &suite.compilers);
    let tests = plan.tests.iter().map(|test| test.found.file().into());
    tests.chain(compilers.flat_map(|compiler| compiler.files()))
}
