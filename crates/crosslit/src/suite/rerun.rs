//! `run --rerun-failed`: what an earlier run leaves to be done. A failure goes out of the results
//! only by being run again.

use std::collections::{HashMap, HashSet};
use std::io;

use events::{Event, Reporter, TestResult};
use plan::Plan;
use report::Results;

/// What an earlier run left to be done, and this one does not do.
pub(super) struct Left {
    failures: Vec<TestResult>,
    /// How many results neither run has reached.
    unreached: usize,
}

/// Keeps what failed, and what a run that stopped early did not reach. A fault in the set-up, such
/// as a named backend that ran nothing, is put right only by a whole run.
pub(super) fn narrow(plan: &mut Plan, earlier: Results) -> Left {
    let summary = earlier.summary.as_ref();
    let had_errors = summary.is_some_and(|it| !it.errors.is_empty());
    let stopped_early = !earlier.is_finished() || summary.is_some_and(|it| it.not_run > 0);
    let unreached = earlier
        .planned
        .unwrap_or(0)
        .saturating_sub(earlier.results.len());
    let mut failed = HashMap::<_, bool>::new();
    for result in &earlier.results {
        *failed.entry(key(result)).or_default() |= result.verdict.is_unexpected();
    }
    let mut failures = earlier.results;
    failures.retain(|result| result.verdict.is_unexpected());
    // A test may have changed so that the backend on which it failed is no longer one of its own.
    let tests: HashMap<_, _> = (plan.tests.iter().map(|test| (&test.found.id, test))).collect();
    let is_outdated = |it: &mut TestResult| {
        tests
            .get(&it.id)
            .is_some_and(|test| !test.may_have(&it.backend))
    };
    let changed: HashSet<_> = failures
        .extract_if(.., is_outdated)
        .map(|it| it.id)
        .collect();
    if !had_errors {
        plan.keep_results(|test, backend| {
            let key = (test.found.id.clone(), backend.name.to_string());
            changed.contains(&key.0) || failed.get(&key).copied().unwrap_or(stopped_early)
        });
    }
    let again = (plan.tests.iter()).flat_map(|test| {
        test.selected()
            .map(|it| (test.found.id.clone(), it.name.to_string()))
    });
    let again: HashSet<_> = again.collect();
    failures.retain(|failure| !again.contains(&key(failure)));
    let reached = again.iter().filter(|key| !failed.contains_key(key)).count();
    Left {
        failures,
        unreached: unreached.saturating_sub(reached),
    }
}

fn key(result: &TestResult) -> (String, String) {
    (result.id.clone(), result.backend.clone())
}

impl Left {
    pub(super) fn failures(&self) -> usize {
        self.failures.len()
    }

    pub(super) fn carried_by<R>(self, reporter: R) -> Carrier<R> {
        Carrier {
            left: self,
            reporter,
        }
    }
}

/// Adds what is left to the events of a run.
pub(super) struct Carrier<R> {
    left: Left,
    reporter: R,
}

impl<R: Reporter> Reporter for Carrier<R> {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        let Left {
            failures,
            unreached,
        } = &self.left;
        match event {
            Event::Started {
                results,
                jobs,
                shard,
            } => {
                let results = results + failures.len() + unreached;
                self.reporter.event(Event::Started {
                    results,
                    jobs,
                    shard,
                })?;
                (failures.iter())
                    .try_for_each(|failure| self.reporter.event(Event::Result(failure)))
            }
            Event::Result(_) => self.reporter.event(event),
            Event::Finished(summary) => {
                let mut summary = summary.clone();
                failures.iter().for_each(|failure| summary.add(failure));
                summary.not_run += unreached;
                self.reporter.event(Event::Finished(&summary))
            }
        }
    }
}
