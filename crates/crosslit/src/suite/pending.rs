//! The results that `--rerun-failed` runs when it has no file of results, kept in the user's cache.
//!
//! A result is pending from the start of a run until it comes out as expected, so a run that is
//! killed forgets nothing. The cache only chooses what runs: it holds no verdict, and where it names
//! nothing or cannot be used, everything runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, io};

use evaluate::Backend;
use events::{Event, Reporter};
use plan::{Plan, Planned};

/// For each backend, the hashes of its pending tests' paths.
type Pending = BTreeMap<String, BTreeSet<u64>>;

/// Keeps the pending results of a plan. If it has none, this returns false and keeps them all.
pub(super) fn narrow(plan: &mut Plan) -> bool {
    let pending = update(|pending| pending.clone()).unwrap_or_default();
    // A test that no longer has the backend on which it failed runs on those that it has.
    let is_pending = |test: &Planned, backend: &Backend| {
        let (path, backend) = (hash(&test.found.path), backend.name.to_string());
        (pending.iter()).any(|(name, paths)| {
            paths.contains(&path) && (*name == backend || !test.may_have(name))
        })
    };
    let count = (results(plan).filter(|(test, backend)| is_pending(test, backend))).count();
    // Only a whole plan finds such faults in the set-up as a named backend that runs nothing.
    if (1..plan.results()).contains(&count) {
        plan.keep_results(is_pending);
    }
    count > 0
}

/// Brings the cache up to date with a run. No trouble with the cache stops the run.
pub(super) struct Recorder<'a> {
    plan: &'a Plan,
    /// Whether each result was as expected, by the hash of its id and backend.
    settled: HashMap<u64, bool>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(plan: &'a Plan) -> Self {
        let settled = HashMap::new();
        Self { plan, settled }
    }

    fn add_planned(&self, pending: &mut Pending) {
        for (test, backend) in results(self.plan) {
            let path = hash(&test.found.path);
            for (name, paths) in pending.iter_mut() {
                if paths.contains(&path) && !test.may_have(name) {
                    paths.remove(&path);
                }
            }
            (pending.entry(backend.name.to_string()).or_default()).insert(path);
        }
    }

    fn remove_settled(&self, pending: &mut Pending) {
        for (test, backend) in results(self.plan) {
            let backend = backend.name.to_string();
            if self.settled.get(&hash((&test.found.id, &backend))) == Some(&true)
                && let Some(paths) = pending.get_mut(&backend)
            {
                paths.remove(&hash(&test.found.path));
            }
        }
    }
}

impl Reporter for Recorder<'_> {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Started { .. } => _ = update(|pending| self.add_planned(pending)),
            Event::Result(result) => {
                let key = hash((&result.id, &result.backend));
                *self.settled.entry(key).or_insert(true) &= !result.verdict.is_unexpected();
            }
            // After a fault in the set-up, everything is to be done again.
            Event::Finished(summary) if !summary.errors.is_empty() => {}
            Event::Finished(_) => _ = update(|pending| self.remove_settled(pending)),
        }
        Ok(())
    }
}

fn results(plan: &Plan) -> impl Iterator<Item = (&Planned, &Backend)> {
    (plan.tests.iter()).flat_map(|test| test.selected().map(move |backend| (test, backend)))
}

/// Changes what is pending for runs in the current folder, under a lock, since runs may overlap.
fn update<T>(change: impl FnOnce(&mut Pending) -> T) -> io::Result<T> {
    let folder = cache().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(&folder)?;
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    let file = folder.join(format!("{:016x}.json", hash(env::current_dir()?)));
    let text = fs::read(&file).unwrap_or_default();
    let mut pending: Pending = serde_json::from_slice(&text).unwrap_or_default();
    let answer = change(&mut pending);
    pending.retain(|_, paths| !paths.is_empty());
    // If the new list cannot be written, no list is better than the old one.
    _ = fs::remove_file(&file);
    if !pending.is_empty() {
        ::files::write(&file, serde_json::to_vec(&pending)?)?;
    }
    Ok(answer)
}

fn cache() -> Option<PathBuf> {
    let named = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    let all = (named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA")))
        .or_else(|| Some(named("HOME")?.join(".cache")));
    Some(all?.join("crosslit").join("pending"))
}

/// The same in every run of one build of crosslit.
fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
