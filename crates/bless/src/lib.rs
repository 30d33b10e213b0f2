//! `bless`: runs tests, and works out the changes after which they would all be as expected.
//!
//! Nothing is written until [`Blessing::write`], and nothing changes that the run did not cover.

mod accept;
mod change;
mod digest;
mod expect;
mod rule_file;
mod rules;
mod stale;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fmt, io};

pub use change::{Change, WriteError};
pub use digest::LineChange;
use evaluate::{BackendName, Evaluated};
use events::{Reporter, Status};
use plan::{FileError, Plan, PlanError, Planned, Selection, Text};
use rule_file::Edits;
use runner::RunOptions;
use runner::schedule::lock;
use verdict::{Expected, Outcome, Verdict, decide};

#[derive(Clone, Debug, Default)]
pub struct BlessOptions {
    /// Without one, no failure is recorded.
    pub reason: Option<String>,
    pub link: Option<String>,
    /// Fill in `Expect` values.
    pub expect: bool,
}

#[derive(Debug, Default)]
pub struct Blessing {
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusal>,
}

/// Something that may not be accepted.
#[derive(Debug)]
pub struct Refusal {
    pub test: String,
    /// A backend or a compiler, unless it concerns them all.
    pub backend: Option<String>,
    pub why: String,
}

#[derive(Debug, thiserror::Error)]
pub enum BlessError {
    #[error(transparent)]
    Plan(#[from] PlanError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Report(#[from] io::Error),
    #[error("{0}; nothing was blessed")]
    Setup(String),
    #[error("the run was interrupted; nothing was blessed")]
    Interrupted,
}

/// One test, as it will be once its goldens and values are written.
#[derive(Default)]
struct Settled {
    results: Vec<Settlement>,
    blessing: Blessing,
    /// The test's new text.
    filled: Option<Change>,
}

struct Settlement {
    backend: BackendName,
    /// What the test's own directives say.
    own: Expected,
    outcome: Outcome,
    verdict: Verdict,
    /// It has been refused, and no rule is to hide that.
    refused: bool,
}

/// By the test's path.
type Settlements = BTreeMap<PathBuf, Settled>;

pub fn bless(
    mut plan: Plan,
    selection: &Selection,
    run: &RunOptions,
    options: &BlessOptions,
    reporter: &mut dyn Reporter,
) -> Result<Blessing, BlessError> {
    let mut edits = Edits::of(&plan.expectations)?;
    let mut settled = settle(&plan, run, options.expect, reporter)?;
    settle_filled(&mut plan, run, &mut settled)?;
    let mut blessing = Blessing::default();
    let reviser = rules::Reviser {
        plan: &plan,
        selection,
        options,
    };
    for planned in &plan.tests {
        let Some(test) = settled.get_mut(&planned.found.path) else {
            continue;
        };
        reviser.revise(planned, test, &mut edits);
        blessing.changes.extend(test.filled.take());
        blessing.changes.append(&mut test.blessing.changes);
        blessing.refusals.append(&mut test.blessing.refusals);
    }
    stale::remove(&plan, selection, &mut edits, &mut blessing)?;
    blessing.changes.extend(edits.finish()?);
    Ok(blessing)
}

fn settle(
    plan: &Plan,
    run: &RunOptions,
    fill: bool,
    reporter: &mut dyn Reporter,
) -> Result<Settlements, BlessError> {
    let mut run = run.clone();
    run.settings.retain.contents = fill;
    let all = Mutex::new(Settlements::new());
    let summary = runner::observe(plan, &run, reporter, &|planned, results| {
        let mut settled = Settled::of(results);
        accept::goldens(plan, planned, results, &mut settled);
        if fill {
            expect::fill(planned, results, &mut settled);
        }
        lock(&all).insert(planned.found.path.clone(), settled);
    })?;
    match summary.status() {
        Status::Interrupted => Err(BlessError::Interrupted),
        Status::SetupError => Err(BlessError::Setup(summary.errors.join("; "))),
        Status::AsExpected | Status::Unexpected => Ok(std::mem::take(&mut *lock(&all))),
    }
}

/// Runs again each test whose `Expect` is to change, as every backend is judged by that.
fn settle_filled(
    plan: &mut Plan,
    run: &RunOptions,
    all: &mut Settlements,
) -> Result<(), BlessError> {
    let mut unchanged = Vec::new();
    for mut planned in std::mem::take(&mut plan.tests) {
        match (all.get(&planned.found.path)).and_then(|it| it.filled.as_ref()) {
            Some(change) => {
                let text = change.new.clone().unwrap_or_default();
                planned.found.text = Text::Generated {
                    from: planned.found.path.as_path().into(),
                    make: Box::new(move |_| Ok(text.clone())),
                };
                plan.tests.push(planned);
            }
            None => unchanged.push(planned),
        }
    }
    if !plan.tests.is_empty() {
        // That a backend has none of these few tests is no error.
        let extent = std::mem::replace(&mut plan.extent, plan::Extent::Chosen);
        for (path, mut settled) in settle(plan, run, false, &mut Vec::<Box<dyn Reporter>>::new())? {
            settled.filled = all.remove(&path).and_then(|first| first.filled);
            all.insert(path, settled);
        }
        plan.extent = extent;
    }
    plan.tests.append(&mut unchanged);
    Ok(())
}

impl Settled {
    fn of(results: &[&Evaluated<'_>]) -> Self {
        let results = results.iter().map(|it| Settlement {
            backend: it.backend.name.clone(),
            own: it.own.clone(),
            outcome: it.observation.outcome.clone(),
            verdict: it.verdict(),
            refused: false,
        });
        Self {
            results: results.collect(),
            ..Self::default()
        }
    }

    fn refuse(&mut self, planned: &Planned, backend: Option<String>, why: impl Into<String>) {
        self.blessing.refusals.push(Refusal {
            test: planned.found.name.clone(),
            backend,
            why: why.into(),
        });
    }
}

impl Settlement {
    fn expected(&self, plan: &Plan, planned: &Planned) -> Expected {
        let (found, own) = (&planned.found, self.own.clone());
        (plan.expectations).resolve(&found.path, &found.name, &self.backend, own)
    }

    fn decide_again(&mut self, expected: &Expected) {
        self.verdict = decide(&self.outcome, expected);
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.backend {
            Some(backend) => write!(f, "{} [{backend}]: {}", self.test, self.why),
            None => write!(f, "{}: {}", self.test, self.why),
        }
    }
}
