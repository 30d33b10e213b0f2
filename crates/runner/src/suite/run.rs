//! Runs a plan. The unit of work is one test on one compiler, so its devices share the compile.
//! A test's results are reported together, because each is evidence about the others.

use std::collections::HashSet;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use pipeline::device::{DeviceError, Stop};
use process::quote_all;
use spirv::Version;
use testfile::{Body, Test};

use super::attribution::{Witness, attribute, is_of_execution};
use super::exhibits::Gallery;
use super::keep::keep;
use super::matrix::Lane;
use super::observe::{Observation, Observer};
use super::plan::{Plan, Planned};
use super::subset::Extent;
use crate::backend::Backend;
use crate::document::shorten;
use crate::event::{Reporter, Summary, TestResult};
use crate::outcome::{End, Stage};
use crate::schedule::{Case, Run, Schedule, lock};
use crate::stages::{Attempt, Baseline, Baselines, Shared, Trace, cannot_start};
use crate::verdict::{Expect, Expected, Verdict};

/// The limit on a test when nothing sets another.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// The most that a run which only gives evidence may take.
const CONSULTATION_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// A `timeout` of zero is no limit, and none is the configuration's.
    pub schedule: Schedule,
    pub no_validate: bool,
    pub spirv_version: Option<Version>,
    /// What each execution starts from. `stop` and `allow` are set for each test.
    pub device: pipeline::device::Options,
    pub keep: Option<PathBuf>,
    /// Give each failure its exhibits, and the summary its coverage. What was executed is known
    /// only if `device` has `record_executed`.
    pub illustrate: bool,
    /// Keep what each job returned, for an observer.
    pub keep_executions: bool,
    /// This program, as RUN lines and kept scripts call it.
    pub program: String,
    /// The arguments of this run that a command needs to reproduce one of its results.
    pub arguments: Vec<String>,
}

impl Plan {
    pub fn run(&self, options: &RunOptions, reporter: &mut dyn Reporter) -> io::Result<Summary> {
        self.observe(options, reporter, &|_, _| ())
    }

    pub(super) fn observe(
        &self,
        options: &RunOptions,
        reporter: &mut dyn Reporter,
        observer: Observer<'_>,
    ) -> io::Result<Summary> {
        let schedule = Schedule {
            timeout: None,
            ..options.schedule.clone()
        };
        let shard = match &self.extent {
            Extent::Shard { shard, .. } => Some(shard),
            _ => None,
        };
        let run = Run::start_shard(&schedule, self.results(), shard, reporter)?;
        let (ran, gallery) = (Mutex::default(), Gallery::default());
        let units = self.tests.iter().flat_map(|planned| {
            let trial = Arc::new(Trial {
                plan: self,
                options,
                observer,
                run: &run,
                ran: &ran,
                gallery: &gallery,
                planned,
                test: OnceLock::new(),
                shared: Shared::default(),
                baseline: OnceLock::new(),
                finished: Mutex::default(),
                consulted: Mutex::default(),
            });
            by_compiler(&planned.lanes).map(move |lanes| (trial.clone(), lanes))
        });
        run.for_each(units, |(trial, lanes)| {
            for lane in lanes.clone().take_while(|_| !run.has_stopped()) {
                if !trial.planned.skipped.contains(&lane) {
                    trial.run_lane(lane);
                }
            }
            trial.consult_reference(lanes);
        });
        if !run.has_stopped() {
            self.check_coverage(&lock(&ran), &run);
        }
        run.covered(gallery.tally.covered());
        run.finish()
    }

    /// A run must not be green because it did nothing.
    fn check_coverage(&self, ran: &HashSet<Backend>, run: &Run<'_>) {
        let nothing = ran
            .is_empty()
            .then(|| "nothing ran: every result is UNSUPPORTED".into());
        let idle = self.idle_backends(ran);
        let errors = match (&self.extent, nothing) {
            (Extent::Shard { unserved, .. }, nothing) => {
                run.idle(nothing.into_iter().chain(idle).collect());
                unserved.clone()
            }
            (_, Some(nothing)) => vec![nothing],
            (Extent::Whole, None) => idle,
            (Extent::Chosen, None) => Vec::new(),
        };
        errors.into_iter().for_each(|error| run.setup_error(error));
    }

    /// A message for each backend that is named without a glob, and that none of `busy` is.
    pub(super) fn idle_backends(&self, busy: &HashSet<Backend>) -> Vec<String> {
        let patterns = self.suites.iter().flat_map(|suite| &suite.patterns);
        patterns
            .filter(|pattern| {
                !pattern.has_glob() && !busy.iter().any(|it| pattern.is_served_by(it))
            })
            .map(|pattern| format!("the backend `{pattern}` is named but ran nothing"))
            .collect()
    }
}

fn by_compiler(lanes: &[Lane]) -> impl Iterator<Item = Range<usize>> {
    let share =
        |a: &Lane, b: &Lane| a.compiler.is_some() && a.backend.compiler == b.backend.compiler;
    lanes.chunk_by(share).scan(0, |end, chunk| {
        *end += chunk.len();
        Some(*end - chunk.len()..*end)
    })
}

/// One test on all its backends. Dropping it reports whatever has finished, so a run that stops
/// early loses no result.
struct Trial<'a, 'run> {
    plan: &'a Plan,
    options: &'a RunOptions,
    observer: Observer<'a>,
    run: &'a Run<'run>,
    ran: &'a Mutex<HashSet<Backend>>,
    gallery: &'a Gallery,
    planned: &'a Planned,
    test: OnceLock<Result<Test, String>>,
    shared: Shared,
    baseline: OnceLock<Baseline>,
    finished: Mutex<Vec<(usize, TestResult, Trace)>>,
    /// Runs that nobody selected. They are evidence, and no results.
    consulted: Mutex<Vec<(Lane, TestResult, Trace)>>,
}

impl Trial<'_, '_> {
    fn run_lane(&self, index: usize) {
        let (lane, found) = (&self.planned.lanes[index], &self.planned.found);
        let mut case = Case {
            test: found.name.clone(),
            id: found.id.clone(),
            file: Some(shorten(found.file()).display().to_string()),
            backend: lane.backend.to_string(),
            ..Case::default()
        };
        let mut trace = Trace::default();
        let result = match self.prepare(lane) {
            Ok(attempt) => {
                self.build_fixtures(&attempt);
                case.expected = attempt.expected.clone();
                case.timeout = attempt.timeout;
                case.retries = attempt.test.directives.allow_retries.unwrap_or(0);
                self.run.attempt(case, |stop, earlier| {
                    if earlier > 0 {
                        self.shared.forget(lane);
                    }
                    trace = attempt.run(stop);
                    trace.outcome.clone()
                })
            }
            Err(message) => {
                // A rule may still exclude a test that cannot be read.
                case.expected = self.expected(lane, Expected::default());
                (self.run).attempt(case, |_, _| End::Unresolved(message.clone()).into())
            }
        };
        if let Some(message) = trace.setup_error.take() {
            self.run.setup_error(message);
        }
        if let Some(result) = result {
            lock(&self.finished).push((index, result, trace));
        }
    }

    /// Where a compiler's module failed on a driver, asks the reference device whose fault that is.
    fn consult_reference(&self, of_compiler: Range<usize>) {
        let (lanes, finished) = (&self.planned.lanes, lock(&self.finished));
        let mut own = finished.iter().filter(|it| of_compiler.contains(&it.0));
        let is_answered = own.clone().any(|it| lanes[it.0].is_reference());
        let is_disputed = own.any(|(_, result, trace)| {
            result.verdict.is_unexpected() && is_of_execution(result, &trace.values)
        });
        drop(finished);
        if is_answered || !is_disputed || self.run.has_stopped() {
            return;
        }
        let lane = lanes[of_compiler.start].on_reference(&self.planned.suite);
        let Ok(attempt) = self.prepare(&lane) else {
            return;
        };
        if let Body::Script(script) = &attempt.test.body
            && attempt.suite.config.script_uses(script, "%on_device")
        {
            return;
        }
        let case = Case {
            backend: lane.backend.to_string(),
            expected: attempt.expected.clone(),
            timeout: attempt.timeout.into_iter().chain([CONSULTATION_TIME]).min(),
            ..Case::default()
        };
        let mut trace = Trace::default();
        let result = self.run.attempt(case, |stop, _| {
            trace = attempt.run(stop);
            std::mem::take(&mut trace.outcome)
        });
        lock(&self.consulted).extend(result.map(|result| (lane, result, trace)));
    }

    fn prepare<'a>(&'a self, lane: &'a Lane) -> Result<Attempt<'a>, String> {
        let Planned { found, suite, .. } = self.planned;
        let parse = || {
            let compilers = self.planned.lanes.iter().map(|lane| lane.compiler.as_ref());
            let languages = compilers.map(|it| Some(&it?.definition.language));
            found.parse_for(languages.collect::<Option<Vec<_>>>().as_deref())
        };
        let test = self.test.get_or_init(parse).as_ref()?;
        let features = (lane.features(&suite.config, &test.directives))
            .map_err(|error| self.device_fault(lane, error))?;
        let mut own = match test.exclusion(features) {
            Some(reason) => Expected::by_directive(Expect::Unsupported, reason),
            None => {
                (test.directives.expected_failure(features)).map_or_else(Expected::default, |it| {
                    let reason = format!("{}:{}: XFAIL: {it}", found.shown(), it.line);
                    Expected::by_directive(Expect::XFail, reason)
                })
            }
        };
        own.allow.clone_from(&test.allow);
        let timeouts = [
            test.timeout,
            self.options.schedule.timeout,
            suite.config.timeout,
        ];
        let timeout = timeouts.into_iter().flatten().next();
        Ok(Attempt {
            test,
            found,
            file: found.shown(),
            suite,
            lane,
            features,
            expected: self.expected(lane, own.clone()),
            own,
            timeout: Some(timeout.unwrap_or(DEFAULT_TIMEOUT)).filter(|limit| !limit.is_zero()),
            options: self.options,
            shared: &self.shared,
            baselines: self,
        })
    }

    fn expected(&self, lane: &Lane, own: Expected) -> Expected {
        let found = &self.planned.found;
        (self.plan.expectations).resolve(&found.path, &found.name, &lane.backend, own)
    }

    fn device_fault(&self, lane: &Lane, error: &DeviceError) -> String {
        let device = lane.backend.device.as_deref().unwrap_or_default();
        let message = cannot_start(device, error);
        self.run.setup_error(message.clone());
        message
    }

    /// Builds them before the test's clock starts. The script will meet any failure again.
    fn build_fixtures(&self, attempt: &Attempt<'_>) {
        let suite = &self.planned.suite;
        if let Body::Script(script) = &attempt.test.body
            && attempt.expected.verdict != Expect::Unsupported
        {
            for (_, fixture) in suite.fixtures.used_by(script, &suite.config) {
                _ = fixture.build(&self.options.schedule.cancelled);
            }
        }
    }

    /// A lane of the first compiler selected that executes the test.
    fn first_to_execute(&self) -> &Lane {
        let executes = |lane: &&Lane| {
            let is_run = |attempt: Attempt<'_>| attempt.expected.verdict != Expect::Unsupported;
            lane.device.is_some() && self.prepare(lane).is_ok_and(is_run)
        };
        let lanes = &self.planned.lanes;
        lanes.iter().find(executes).unwrap_or(&lanes[0])
    }

    /// The arguments of `run` that give one result again, but for the test's path.
    fn selecting(&self, result: &TestResult) -> Vec<String> {
        let baseline = self.baseline.get().map(|first| first.backend.to_string());
        let baseline = baseline.filter(|first| *first != result.backend);
        let backends = baseline.into_iter().chain([result.backend.clone()]);
        let backends = backends.filter(|backend| backend != "host");
        let flags = backends.flat_map(|backend| ["--backend".into(), backend]);
        flags.chain(self.options.arguments.clone()).collect()
    }

    fn reproduce(&self, result: &TestResult) -> String {
        let found = &self.planned.found;
        let mut words = vec!["crosslit".to_owned(), "run".into(), found.shown()];
        if words[2].starts_with('-') {
            words[2].insert_str(0, "./");
        }
        quote_all(words.into_iter().chain(self.selecting(result)))
    }
}

impl Baselines for Trial<'_, '_> {
    fn is_baseline(&self, lane: &Lane) -> bool {
        lane.is_reference() && self.first_to_execute().backend.compiler == lane.backend.compiler
    }

    fn baseline(&self, stop: &Stop) -> &Baseline {
        self.baseline.get_or_init(|| {
            let lane = self.first_to_execute().on_reference(&self.planned.suite);
            let trace = match self.prepare(&lane) {
                Ok(attempt) => attempt.run(stop),
                Err(message) => End::Unresolved(message).into(),
            };
            let backend = lane.backend;
            Baseline { backend, trace }
        })
    }
}

impl Drop for Trial<'_, '_> {
    fn drop(&mut self) {
        let mut finished = std::mem::take(&mut *lock(&self.finished));
        finished.sort_by_key(|&(index, ..)| index);
        let lanes = &self.planned.lanes;
        let observations = finished.iter().map(|(index, result, trace)| Observation {
            lane: &lanes[*index],
            result,
            trace,
        });
        (self.observer)(self.planned, &Vec::from_iter(observations));
        let consulted = lock(&self.consulted);
        let witnesses: Vec<_> = (finished.iter())
            .map(|(index, result, trace)| Witness::new(&lanes[*index], result, trace))
            .chain(
                (consulted.iter()).map(|(lane, result, trace)| Witness::new(lane, result, trace)),
            )
            .collect();
        let attributions = witnesses.iter().map(|one| attribute(one, &witnesses));
        let attributions: Vec<_> = attributions.collect();
        for ((index, mut result, trace), attribution) in finished.into_iter().zip(attributions) {
            result.attribution = attribution;
            if result.verdict.is_unexpected() {
                result.reproduce = Some(self.reproduce(&result));
            }
            if let Some(folder) = &self.options.keep
                && result.verdict.is_unexpected()
                && result.verdict != Verdict::XPass
            {
                let arguments = self.selecting(&result);
                let kept = keep(
                    folder,
                    self.planned,
                    &result,
                    &trace,
                    self.options,
                    arguments,
                );
                match kept {
                    Ok(kept) => result.kept = Some(kept.display().to_string()),
                    Err(error) => (self.run)
                        .setup_error(format!("cannot write in {}: {error}", folder.display())),
                }
            }
            if result.verdict != Verdict::Unsupported || result.ran.contains(&Stage::Execute) {
                lock(self.ran).insert(lanes[index].backend.clone());
            }
            if self.options.illustrate {
                (self.gallery).illustrate(&mut result, trace, &self.planned.found, &lanes[index]);
            }
            self.run.report(&result);
        }
    }
}
