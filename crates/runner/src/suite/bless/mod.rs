//! `bless`: runs tests, and works out the changes after which they would all be as expected.
//!
//! Nothing is written until [`Blessing::write`], and nothing changes that the run did not cover.

mod digest;
mod expect;
mod files;
mod goldens;
mod rule_file;
mod rules;
mod stale;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::{fmt, io};

pub use digest::LineChange;
pub use files::{Change, WriteError};

use super::discover::Text;
use super::observe::Observation;
use super::plan::{Plan, PlanError, Planned, Selection};
use super::run::RunOptions;
use crate::backend::Backend;
use crate::document::FileError;
use crate::event::{Reporter, Status, Summary};
use crate::outcome::{End, Outcome};
use crate::schedule::lock;
use crate::verdict::{Expected, Verdict, decide};
use rule_file::Edits;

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
    backend: Backend,
    /// What the test's own directives say.
    own: Expected,
    outcome: Outcome,
    verdict: Verdict,
    /// It has been refused, and no rule is to hide that.
    refused: bool,
}

/// By the test's path.
type Settlements = BTreeMap<PathBuf, Settled>;

impl Plan {
    pub fn bless(
        mut self,
        selection: &Selection,
        run: &RunOptions,
        options: &BlessOptions,
        reporter: &mut dyn Reporter,
    ) -> Result<Blessing, BlessError> {
        let mut edits = Edits::of(&self.expectations)?;
        let (summary, mut settled) = self.settle(run, options.expect, reporter)?;
        if summary.status() == Status::SetupError {
            return Err(BlessError::Setup(summary.errors.join("; ")));
        }
        self.settle_filled(run, &mut settled)?;
        let mut blessing = Blessing::default();
        let reviser = rules::Reviser {
            plan: &self,
            selection,
            options,
        };
        for planned in &self.tests {
            let Some(test) = settled.get_mut(&planned.found.path) else {
                continue;
            };
            reviser.revise(planned, test, &mut edits);
            blessing.changes.extend(test.filled.take());
            blessing.changes.append(&mut test.blessing.changes);
            blessing.refusals.append(&mut test.blessing.refusals);
        }
        stale::remove(&self, selection, &mut edits, &mut blessing)?;
        blessing.changes.extend(edits.finish()?);
        Ok(blessing)
    }

    fn settle(
        &self,
        run: &RunOptions,
        fill: bool,
        reporter: &mut dyn Reporter,
    ) -> Result<(Summary, Settlements), BlessError> {
        let run = RunOptions {
            keep_executions: fill,
            ..run.clone()
        };
        let all = Mutex::new(Settlements::new());
        let summary = self.observe(&run, reporter, &|planned, observations| {
            let mut settled = Settled::of(observations);
            goldens::accept(self, planned, observations, &mut settled);
            if fill {
                expect::fill(planned, observations, &mut settled);
            }
            lock(&all).insert(planned.found.path.clone(), settled);
        })?;
        if summary.interrupted {
            return Err(BlessError::Interrupted);
        }
        Ok((summary, std::mem::take(&mut *lock(&all))))
    }

    /// Runs again each test whose `Expect` is to change, as every backend is judged by that.
    fn settle_filled(&mut self, run: &RunOptions, all: &mut Settlements) -> Result<(), BlessError> {
        let mut unchanged = Vec::new();
        for mut planned in std::mem::take(&mut self.tests) {
            match all
                .get(&planned.found.path)
                .and_then(|it| it.filled.as_ref())
            {
                Some(change) => {
                    let text = change.new.clone().unwrap_or_default();
                    planned.found.text = Text::Generated {
                        from: planned.found.path.as_path().into(),
                        make: Box::new(move |_| Ok(text.clone())),
                    };
                    self.tests.push(planned);
                }
                None => unchanged.push(planned),
            }
        }
        let (_, again) = self.settle(run, false, &mut Vec::<Box<dyn Reporter>>::new())?;
        for (path, mut settled) in again {
            settled.filled = all.remove(&path).and_then(|first| first.filled);
            all.insert(path, settled);
        }
        self.tests.append(&mut unchanged);
        Ok(())
    }

    fn expected_of(&self, planned: &Planned, result: &Settlement) -> Expected {
        let (found, own) = (&planned.found, result.own.clone());
        (self.expectations).resolve(&found.path, &found.name, &result.backend, own)
    }
}

impl Settled {
    fn of(observations: &[Observation<'_>]) -> Self {
        let results = observations.iter().map(
            |Observation {
                 lane,
                 result,
                 trace,
             }| {
                let mut outcome = trace.outcome.clone();
                match result.verdict {
                    Verdict::Unsupported => outcome.end = End::Unsupported(result.message.clone()),
                    Verdict::Unresolved => outcome.end = End::Unresolved(result.message.clone()),
                    _ => {}
                }
                Settlement {
                    backend: lane.backend.clone(),
                    own: trace.evidence.own.clone(),
                    outcome,
                    verdict: result.verdict,
                    refused: false,
                }
            },
        );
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
