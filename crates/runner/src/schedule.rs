//! The engine behind every front door: threads, time limits, retries, stopping early, and events.
//!
//! A front door starts a [`Run`], hands its tests to [`Run::for_each`] in the order that it wants,
//! and there calls [`Run::attempt`] and [`Run::report`] for each.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pipeline::device::Stop;

use crate::coverage::Covered;
use crate::event::{Event, Reporter, Shard, Summary, TestResult};
use crate::outcome::{End, Outcome};
use crate::verdict::{Expect, Expected, Verdict, decide};

/// How many more attempts a `flaky` rule gives.
const FLAKY_RETRIES: u32 = 3;
/// Parsers and the reference device recurse, within limits that assume a main thread's stack.
const STACK_SIZE: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub struct Schedule {
    /// The default is the number of cores.
    pub jobs: Option<NonZeroUsize>,
    /// For each attempt at a test that states none of its own.
    pub timeout: Option<Duration>,
    /// Further attempts at a test that fails.
    pub retries: u32,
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
    pub timeout: Option<Duration>,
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
        reporter: &'a mut dyn Reporter,
    ) -> io::Result<Self> {
        Self::start_shard(schedule, results, None, reporter)
    }

    pub fn start_shard(
        schedule: &'a Schedule,
        results: usize,
        shard: Option<&Shard>,
        reporter: &'a mut dyn Reporter,
    ) -> io::Result<Self> {
        let cores = || std::thread::available_parallelism().ok();
        let jobs = schedule.jobs.or_else(cores).map_or(1, usize::from);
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
        mut run: impl FnMut(&Stop, u32) -> Outcome,
    ) -> Option<TestResult> {
        let started = Instant::now();
        let expected = &case.expected;
        if expected.verdict == Expect::Unsupported {
            let reason = expected.reason.clone().unwrap_or_default();
            let outcome = End::Unsupported(reason).into();
            return Some(case.conclude(outcome, Verdict::Unsupported, 0, started));
        }
        let timeout = case.timeout.or(self.schedule.timeout);
        let mut attempts = 0;
        loop {
            let stop = Stop {
                deadline: timeout.and_then(|limit| Instant::now().checked_add(limit)),
                cancelled: self.schedule.cancelled.clone(),
            };
            let mut outcome = catch_unwind(AssertUnwindSafe(|| run(&stop, attempts)))
                .unwrap_or_else(|panic| End::Unresolved(describe_panic(&*panic)).into());
            attempts += 1;
            // The signal may have reached a tool too, whose death then proves nothing.
            if outcome.end == End::Cancelled || self.is_cancelled() {
                return None;
            }
            let flaky = expected.verdict == Expect::Flaky && expected.names_all(&outcome);
            let retries = (case.retries.max(self.schedule.retries)).max(if flaky {
                FLAKY_RETRIES
            } else {
                0
            });
            let verdict = match decide(&outcome, expected) {
                Verdict::Fail if attempts <= retries => continue,
                Verdict::Timeout if flaky && attempts <= retries => continue,
                Verdict::Pass if attempts > 1 || outcome.retried.is_some() => {
                    outcome.log.extend(outcome.retried.take());
                    Verdict::FlakyPass
                }
                verdict => verdict,
            };
            return Some(case.conclude(outcome, verdict, attempts, started));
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
        if !errors.contains(&message) {
            errors.push(message);
        }
    }

    /// Records what a shard did not run, which another shard may have.
    pub(crate) fn idle(&self, messages: Vec<String>) {
        lock(&self.state).summary.idle = messages;
    }

    pub(crate) fn covered(&self, coverage: Covered) {
        lock(&self.state).summary.coverage = coverage;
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

impl Case {
    fn conclude(
        self,
        outcome: Outcome,
        verdict: Verdict,
        attempts: u32,
        started: Instant,
    ) -> TestResult {
        let mut stages = Vec::new();
        let mut messages = Vec::new();
        for failure in &outcome.failures {
            if !stages.contains(&failure.stage) {
                stages.push(failure.stage.clone());
            }
            messages.push(failure.message.trim_end());
        }
        if let End::Unsupported(why) | End::Unresolved(why) = &outcome.end {
            messages.push(why.trim_end());
        }
        TestResult {
            test: self.test,
            backend: self.backend,
            verdict,
            stage: stages.first().cloned(),
            stages,
            finding: outcome.failures.iter().find_map(|failure| failure.finding),
            message: messages.join("\n"),
            seconds: started.elapsed().as_secs_f64(),
            tool_seconds: outcome.tool_time.as_secs_f64(),
            id: self.id,
            file: self.file,
            attempts,
            ran: outcome.ran,
            failures: outcome.failures,
            reason: self.expected.reason,
            link: self.expected.link,
            rule: self.expected.rule,
            validation_skipped: outcome.validation_skipped,
            attribution: None,
            reproduce: None,
            kept: None,
            log: outcome.log,
            exhibits: None,
        }
    }
}

fn describe_panic(panic: &(dyn std::any::Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    format!("crosslit panicked: {}", text.unwrap_or("no message"))
}

/// A panic costs one test, so a lock that it poisoned stays in use.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Status;
    use crate::outcome::{Failure, Stage};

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
        let run = Run::start(&schedule, cases, &mut nobody).unwrap();
        run.for_each(0..cases, |index| {
            if let Some(result) = run.attempt(Case::default(), |_, attempt| each(index, attempt)) {
                lock(&verdicts).push(result.verdict);
                run.report(&result);
            }
        });
        (verdicts.into_inner().unwrap(), run.finish().unwrap())
    }

    fn fails_if(fails: bool) -> Outcome {
        let mut outcome = Outcome::default();
        if fails {
            outcome.fail(Failure::new(Stage::Script, "no"));
        }
        outcome
    }

    #[test]
    fn a_pass_after_a_retry_is_flaky() {
        let schedule = Schedule {
            retries: 1,
            ..Schedule::default()
        };
        let (verdicts, _) = verdicts(schedule, 3, |case, attempt| {
            fails_if(case > attempt as usize)
        });
        assert_eq!(verdicts, [Verdict::Pass, Verdict::FlakyPass, Verdict::Fail]);
    }

    #[test]
    fn a_flaky_rule_gives_more_attempts_at_what_it_names() {
        let timed_out = |stage| {
            let mut outcome = Outcome::default();
            outcome.time_out(Failure::new(stage, "no"));
            outcome
        };
        for (expect, outcome, attempts) in [
            (Expect::Flaky, fails_if(true), 4),
            (Expect::Flaky, timed_out(Stage::Script), 4),
            (Expect::Flaky, timed_out(Stage::Compile), 1),
            (Expect::Pass, timed_out(Stage::Script), 1),
        ] {
            let schedule = Schedule {
                retries: 1,
                ..Schedule::default()
            };
            let mut nobody = Vec::<Box<dyn Reporter>>::new();
            let run = Run::start(&schedule, 1, &mut nobody).unwrap();
            let mut case = Case::default();
            (case.expected.verdict, case.expected.stages) = (expect, vec![Stage::Script]);
            let result = run.attempt(case, |_, _| outcome.clone()).unwrap();
            assert_eq!(result.attempts, attempts, "{expect:?} {outcome:?}");
            assert!(result.verdict.is_unexpected());
        }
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
    fn the_status_is_that_of_the_worst_result() {
        let status = |fails| verdicts(Schedule::default(), 2, |case, _| fails_if(case < fails)).1;
        assert_eq!(status(0).status(), Status::AsExpected);
        let mut summary = status(1);
        assert_eq!(summary.status(), Status::Unexpected);
        summary.errors.push("a tool is missing".into());
        assert_eq!(summary.status(), Status::SetupError);
    }

    #[test]
    fn a_shards_summary_says_which_it_is() {
        let (schedule, shard) = (Schedule::default(), Shard::new(2, 3, ["a"].into_iter()));
        let mut nobody = Vec::<Box<dyn Reporter>>::new();
        let run = Run::start_shard(&schedule, 0, Some(&shard), &mut nobody).unwrap();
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
