//! The engine behind every front door: threads, time limits, retries, stopping early, and events.
//!
//! A front door starts a [`Run`], hands its tests to [`Run::for_each`] in the order that it wants,
//! and there calls [`Run::attempt`] and [`Run::report`] for each.

use std::io;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use evaluate::{Attempts, STACK_SIZE};
use events::{Event, ReportedFailure, Reporter, Shard, Summary, TestResult};
use pipeline::device::Stop;
use verdict::{End, Expected, Failure, Outcome, Verdict, decide};

/// A missing program fails every test that calls it, and each result says so by itself.
const MOST_ERRORS: usize = 20;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    /// For each attempt at a case.
    pub timeout: Option<Duration>,
    /// No test starts after this many unexpected results.
    pub max_failures: Option<NonZeroUsize>,
    /// Setting this stops the tests that are running too.
    pub cancelled: Arc<AtomicBool>,
}

/// One test on one backend, about to run.
#[derive(Clone, Debug, Default)]
pub struct Case {
    pub test: String,
    pub id: String,
    /// The test's file, as messages show it.
    pub file: Option<String>,
    pub backend: String,
    pub expected: Expected,
    /// Further attempts if it fails.
    pub retries: u32,
}

pub struct Run<'a> {
    schedule: &'a Schedule,
    planned: usize,
    jobs: usize,
    started: Instant,
    stopped: AtomicBool,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    reporter: &'a mut dyn Reporter,
    summary: Summary,
    error: Option<io::Error>,
}

impl<'a> Run<'a> {
    pub fn start(
        schedule: &'a Schedule,
        results: usize,
        shard: Option<&Shard>,
        reporter: &'a mut dyn Reporter,
    ) -> io::Result<Self> {
        let jobs = schedule.jobs.map_or_else(cores, usize::from);
        let jobs = jobs.min(results.max(1));
        reporter.event(Event::Started {
            results,
            jobs,
            shard,
        })?;
        Ok(Self {
            schedule,
            planned: results,
            jobs,
            started: Instant::now(),
            stopped: AtomicBool::new(false),
            state: Mutex::new(State {
                reporter,
                summary: Summary {
                    shard: shard.cloned(),
                    ..Summary::default()
                },
                error: None,
            }),
        })
    }

    /// Calls `work` on the run's threads, starting items in order until the run stops.
    pub fn for_each<T>(&self, items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
        let items = Mutex::new(items);
        let next = || (!self.has_stopped()).then(|| lock(&items).next())?;
        let worker = || std::iter::from_fn(next).for_each(&work);
        std::thread::scope(|scope| {
            let spawn = |_| {
                let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
                thread.spawn_scoped(scope, worker).ok()
            };
            // A system that refuses more threads still gets its tests run.
            if (0..self.jobs).map_while(spawn).count() == 0 {
                worker();
            }
        });
    }

    /// Runs a case, again if it may be retried, and decides its verdict. `run` gets the limits of
    /// an attempt and the number of attempts before it. An interrupted case has no result.
    pub fn attempt(
        &self,
        case: Case,
        run: impl FnMut(&Stop, u32) -> Outcome,
    ) -> Option<TestResult> {
        let attempts = Attempts {
            limit: self.schedule.timeout,
            retries: case.retries,
            cancelled: &self.schedule.cancelled,
        };
        let attempted = attempts.run(&case.expected, run)?;
        Some(self.conclude(case, &attempted.last, attempted.count, attempted.time))
    }

    /// The result of a case whose last attempt had `outcome`.
    pub fn conclude(
        &self,
        case: Case,
        outcome: &Outcome,
        attempts: u32,
        time: Duration,
    ) -> TestResult {
        if let End::Setup(why) = &outcome.end {
            self.setup_error(why.lines().next().unwrap_or_default().into());
        }
        let (verdict, stages) = (decide(outcome, &case.expected), outcome.failed_stages());
        let remark = outcome.remark();
        let messages = outcome.failures.iter().map(|it| &it.message).chain(&remark);
        let retried = outcome
            .retried
            .as_deref()
            .filter(|_| verdict == Verdict::FlakyPass);
        TestResult {
            test: case.test,
            backend: case.backend,
            verdict,
            stage: stages.first().cloned(),
            stages,
            finding: outcome.failures.iter().find_map(Failure::finding),
            message: Vec::from_iter(messages.map(|it| it.trim_end())).join("\n"),
            seconds: time.as_secs_f64(),
            tool_seconds: outcome.tool_time.as_secs_f64(),
            id: case.id,
            file: case.file,
            attempts,
            ran: outcome.ran.clone(),
            failures: (outcome.failures.iter())
                .map(|failure| ReportedFailure::new(failure, &case.expected))
                .collect(),
            reason: case.expected.reason,
            link: case.expected.link,
            rule: case.expected.rule,
            validation_skipped: outcome.validation_skipped.clone(),
            alterations: outcome.alterations.clone(),
            attribution: None,
            reproduce: None,
            kept: None,
            log: outcome.log.clone() + retried.unwrap_or_default(),
            exhibits: None,
        }
    }

    pub fn report(&self, result: &TestResult) {
        let mut state = lock(&self.state);
        state.summary.add(result);
        if let Err(error) = state.reporter.event(Event::Result(result)) {
            state.error.get_or_insert(error);
        }
        let failures = state.summary.count(Verdict::is_unexpected);
        let enough = (self.schedule.max_failures).is_some_and(|most| failures >= most.get());
        if enough || state.error.is_some() {
            self.stopped.store(true, Ordering::Relaxed);
        }
    }

    /// Records a fault in the set-up, which makes the exit status 2.
    pub fn setup_error(&self, message: String) {
        let errors = &mut lock(&self.state).summary.errors;
        if errors.len() < MOST_ERRORS && !errors.contains(&message) {
            errors.push(message);
        }
    }

    /// Adds to the summary what is known beyond the results.
    pub(crate) fn amend(&self, change: impl FnOnce(&mut Summary)) {
        change(&mut lock(&self.state).summary);
    }

    /// Whether tests are no longer being started.
    pub fn has_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) || self.is_cancelled()
    }

    pub fn finish(self) -> io::Result<Summary> {
        let interrupted = self.is_cancelled();
        let state = self.state.into_inner();
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        let summary = &mut state.summary;
        summary.interrupted = interrupted;
        summary.not_run = self.planned.saturating_sub(summary.count(|_| true));
        summary.seconds = self.started.elapsed().as_secs_f64();
        state.reporter.event(Event::Finished(summary))?;
        state.error.map_or(Ok(state.summary), Err)
    }

    fn is_cancelled(&self) -> bool {
        self.schedule.cancelled.load(Ordering::Relaxed)
    }
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// A panic costs one test, so a lock that it poisoned stays in use.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use events::Status;
    use verdict::{Cause, Stage};

    use super::*;

    /// Runs cases on one thread, and returns their verdicts.
    fn verdicts(
        schedule: Schedule,
        cases: usize,
        each: impl Fn(usize, u32) -> Outcome + Sync,
    ) -> (Vec<Verdict>, Summary) {
        let schedule = Schedule {
            jobs: NonZeroUsize::new(1),
            ..schedule
        };
        let (mut nobody, verdicts) = (Vec::<Box<dyn Reporter>>::new(), Mutex::new(Vec::new()));
        let run = Run::start(&schedule, cases, None, &mut nobody).unwrap();
        run.for_each(0..cases, |index| {
            if let Some(result) = run.attempt(
                Case {
                    retries: 1,
                    ..Case::default()
                },
                |_, attempt| each(index, attempt),
            ) {
                lock(&verdicts).push(result.verdict);
                run.report(&result);
            }
        });
        (verdicts.into_inner().unwrap(), run.finish().unwrap())
    }

    fn fails_if(fails: bool) -> Outcome {
        let mut outcome = Outcome::default();
        if fails {
            outcome.fail(Failure::new(Stage::Script, Cause::Refused, "no"));
        }
        outcome
    }

    #[test]
    fn a_pass_after_a_retry_is_flaky() {
        let (verdicts, _) = verdicts(Schedule::default(), 3, |case, attempt| {
            fails_if(case > attempt as usize)
        });
        assert_eq!(verdicts, [Verdict::Pass, Verdict::FlakyPass, Verdict::Fail]);
    }

    #[test]
    fn a_test_that_an_interruption_may_have_reached_has_no_result() {
        let schedule = Schedule::default();
        let cancelled = schedule.cancelled.clone();
        let (verdicts, summary) = verdicts(schedule, 3, |case, _| match case {
            0 => End::Cancelled.into(),
            _ => fails_if(!cancelled.swap(true, Ordering::Relaxed)),
        });
        assert_eq!((verdicts, summary.status()), (vec![], Status::Interrupted));
    }

    #[test]
    fn a_shards_summary_says_which_it_is() {
        let (schedule, shard) = (Schedule::default(), Shard::new(2, 3, ["a"].into_iter()));
        let mut nobody = Vec::<Box<dyn Reporter>>::new();
        let run = Run::start(&schedule, 0, Some(&shard), &mut nobody).unwrap();
        assert_eq!(run.finish().unwrap().shard, Some(shard));
    }

    #[test]
    fn no_test_starts_after_the_last_failure_allowed() {
        let schedule = Schedule {
            max_failures: NonZeroUsize::new(2),
            ..Schedule::default()
        };
        let (verdicts, summary) = verdicts(schedule, 5, |_, _| fails_if(true));
        assert_eq!((verdicts.len(), summary.not_run), (2, 3));
    }

    #[test]
    fn a_panic_costs_one_test() {
        let (verdicts, _) = verdicts(Schedule::default(), 2, |case, _| match case {
            0 => panic!("a fault of ours"),
            _ => Outcome::default(),
        });
        assert_eq!(verdicts, [Verdict::Unresolved, Verdict::Pass]);
    }
}
