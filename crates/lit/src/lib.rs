//! Runs existing lit suites on crosslit's engine, with lit's flags, output and exit status.
//!
//! Python evaluates the configs and finds the tests, once. Everything after that is the
//! [`runner`]'s scheduling, expectations and verdicts, and the [`script`] crate's shell.

mod arguments;
mod config;
mod execute;
mod external;
mod foreign;
mod google;
mod groups;
mod log;
mod output;
mod select;
mod session;
mod times;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use arguments::Arguments;
use events::Status;

use crate::config::Discovery;
use crate::times::Times;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {program}, which evaluates lit's configs: {cause}")]
    Python { program: String, cause: io::Error },
    #[error("{} is not a Python script, so --lit cannot use it", .0.display())]
    Launcher(PathBuf),
    /// Python has already said why.
    #[error("the suite's configuration failed")]
    Config,
    #[error("a config holds a value that cannot be used: {0}")]
    Value(serde_json::Error),
    #[error(transparent)]
    Substitution(#[from] script::PatternError),
    #[error(transparent)]
    Expectations(#[from] plan::FileError),
    #[error("did not discover any tests for provided path(s)")]
    NoTests,
    #[error(
        "filter did not match any tests (of {0} discovered).  Use '--allow-empty-runs' to suppress this error."
    )]
    NoneSelected(usize),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Does what `lit` does. Setting `cancelled` stops the tests, and still gives the summary.
pub fn run(arguments: &Arguments, cancelled: Arc<AtomicBool>) -> Result<Status, Error> {
    arguments.reports.check(&arguments.expectations)?;
    arguments
        .reports
        .guard(|| discover_and_run(arguments, cancelled))
}

fn discover_and_run(arguments: &Arguments, cancelled: Arc<AtomicBool>) -> Result<Status, Error> {
    let temporary = match std::env::var_os("LIT_PRESERVES_TMP") {
        Some(_) => None,
        None => Some(tempfile::Builder::new().prefix("lit-tmp-").tempdir()?),
    };
    let discovery = Discovery::run(arguments, temporary.as_ref().map(AsRef::as_ref))?;
    let (found, selection) = (&discovery.found, &arguments.selection);
    let tests = found.tests();
    if tests.is_empty() {
        return Err(Error::NoTests);
    } else if let Some(listing) = output::listing(found, &tests, selection) {
        output::print(&listing)?;
        return Ok(Status::AsExpected);
    }

    let times = Times::read(&found.suites);
    let chosen = selection.filter(&tests, &times);
    if chosen.is_empty() && !selection.allow_empty_runs {
        return Err(Error::NoneSelected(tests.len()));
    }
    let shard = (selection.run_shard.zip(selection.num_shards)).map(|(index, count)| {
        let names = chosen.iter().map(|&at| &tests[at].name);
        events::Shard::new(index.get(), count.get(), names)
    });
    let mut chosen = selection.shard(chosen, &arguments.display);
    if chosen.is_empty() {
        eprintln!("warning: none of the {} tests is selected", tests.len());
        if shard.is_some() && arguments.reports.json.is_some() {
            // A merge must be able to tell an empty shard from a missing one.
            session::run(arguments, found, &tests, &[], shard.as_ref(), cancelled)?;
        }
        return Ok(Status::AsExpected);
    }
    selection.arrange(&mut chosen, &tests, &times);

    let mut finished = session::run(arguments, found, &tests, &chosen, shard.as_ref(), cancelled)?;
    if !arguments.skip_test_time_recording {
        times.record(&finished.rows);
    }
    finished.expand_shards();
    finished.report(arguments, found)
}
