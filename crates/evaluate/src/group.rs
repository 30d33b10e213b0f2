//! The backends of one compiler. They share its compiles, and the evidence on its output.

use std::sync::Arc;
use std::time::{Duration, Instant};

use compilers::Compiler;
use pipeline::device::Stop;
use pipeline::variation::Variation;
use script::Features;
use testfile::Body;
use verdict::attribution::{Answer, Values};
use verdict::{Cause, End, Expect, Expected, Obligation, Outcome, Stage};

use crate::context::Context;
use crate::features::accepts_subgroup_size;
use crate::poll::Poll;
use crate::shared::Shared;
use crate::stages::{self, Reusable, cannot_start};
use crate::{Attempts, Backend, Evaluated, Observation, Settings, Setup, Subject, script_uses};

/// The limit on a test when nothing sets another.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// What is the same for all of a test's backends.
#[derive(Clone, Copy)]
pub(crate) struct Premises<'a> {
    pub(crate) subject: Subject<'a>,
    pub(crate) setup: &'a Setup,
    pub(crate) settings: &'a Settings,
}

/// What holds for the test on one backend.
struct Terms<'a> {
    backend: &'a Backend,
    features: &'a Features,
    /// What the test's directives expect, before any rule.
    own: Expected,
    expected: Expected,
    attempts: Attempts<'a>,
}

impl<'a> Premises<'a> {
    /// The error is that the device cannot start.
    fn terms(&self, backend: &'a Backend) -> Result<Terms<'a>, String> {
        let (test, settings) = (self.subject.test, self.settings);
        let features = backend
            .features(self.setup, &test.directives)
            .map_err(|error| {
                let device = backend.device.as_ref();
                device.map_or_else(String::new, |it| {
                    it.redact(&cannot_start(it.device.name(), error))
                })
            })?;
        let mut own = match test.exclusion(features) {
            Some(reason) => Expected::by_directive(Expect::Unsupported, reason),
            None => {
                (test.directives.expected_failure(features)).map_or_else(Expected::default, |it| {
                    let reason = format!("{}:{}: XFAIL: {it}", self.subject.name, it.line);
                    Expected::by_directive(Expect::XFail, reason)
                })
            }
        };
        own.allow.clone_from(&test.allow);
        let limit =
            (test.timeout.or(settings.timeout).or(self.setup.timeout)).unwrap_or(DEFAULT_TIMEOUT);
        Ok(Terms {
            backend,
            features,
            expected: (self.subject.rules)(&backend.name, own.clone()),
            own,
            attempts: Attempts {
                limit: Some(limit).filter(|limit| !limit.is_zero()),
                retries: settings
                    .retries
                    .max(test.directives.allow_retries.unwrap_or(0)),
                cancelled: &settings.cancelled,
            },
        })
    }
}

pub(crate) struct Group<'a> {
    premises: Premises<'a>,
    /// Any of its backends, whether wanted or not.
    pub(crate) first: &'a Backend,
    /// It takes the place of that backend's compiler, in a group that is only evidence.
    pub(crate) copy: Option<Arc<Compiler>>,
    /// The backends whose results are wanted. The reference device comes first.
    wanted: Vec<&'a Backend>,
    reusable: Reusable,
    pub(crate) results: Vec<Evaluated<'a>>,
    /// The run on the reference device, where no result is that run.
    consulted: Option<Observation>,
    varied: Answer<Vec<Observation>>,
}

impl<'a> Group<'a> {
    pub(crate) fn new(
        premises: Premises<'a>,
        first: &'a Backend,
        wanted: Vec<&'a Backend>,
        shared: Arc<Shared>,
    ) -> Self {
        Self {
            premises,
            first,
            copy: None,
            wanted,
            reusable: Reusable::sharing(shared),
            results: Vec::new(),
            consulted: None,
            varied: Answer::NotAsked,
        }
    }

    /// A group for another compiler of the same source, which has no results and no golden.
    pub(crate) fn with_compiler(&self, compiler: Compiler) -> Self {
        let mut premises = self.premises;
        premises.subject.goldens = &[];
        Self {
            copy: Some(compiler.into()),
            premises,
            first: self.first,
            wanted: Vec::new(),
            reusable: self.reusable.for_another_compiler(),
            results: Vec::new(),
            consulted: None,
            varied: Answer::NotAsked,
        }
    }

    /// Its compiler on the reference device, or on none if the test executes nothing.
    pub(crate) fn probe(&self) -> Backend {
        let backend = self.first.on_reference(&self.premises.setup.reference);
        match &self.copy {
            Some(copy) => backend.with_compiler(copy.clone()),
            None => backend,
        }
    }

    pub(crate) fn compiler(&self) -> Option<&Compiler> {
        self.copy.as_deref().or(self.first.compiler.as_deref())
    }

    pub(crate) fn run_wanted(&mut self) {
        for backend in self.wanted.clone() {
            let result = self.run(backend, Poll::default());
            self.results.extend(result);
        }
    }

    /// Runs again what waited for the values of `Expect: reference`, or gave them.
    pub(crate) fn run_polled(&mut self, poll: Poll<'_>) {
        self.consulted = None;
        for first in std::mem::take(&mut self.results) {
            let waited = match first.backend.is_reference() {
                true => first.observation.ballots().iter().any(Option::is_some),
                false => first.observation.is_polled(),
            };
            if !waited {
                self.results.push(first);
                continue;
            }
            let Some(mut result) = self.run_against_values(first.backend, poll) else {
                continue;
            };
            result.time += first.time;
            let (outcome, earlier) = (&mut result.observation.outcome, first.observation.outcome);
            outcome.tool_time += earlier.tool_time;
            outcome.retried = outcome.retried.take().or(earlier.retried);
            self.results.push(result);
        }
    }

    /// What varies between legal results is looked for only once a driver has dissented.
    fn run_against_values(
        &mut self,
        backend: &'a Backend,
        poll: Poll<'_>,
    ) -> Option<Evaluated<'a>> {
        let result = self.run(backend, poll)?;
        if backend.is_reference() || !matches!(result.observation.values(), Values::Wrong { .. }) {
            return Some(result);
        }
        let varied = self.varied(poll, None).unwrap_or_default().iter();
        let varied = Vec::from_iter(varied.filter_map(|it| Some((it.variation?, it.ballots()))));
        match varied.is_empty() {
            true => Some(result),
            false => self.run(
                backend,
                Poll {
                    varied: &varied,
                    ..poll
                },
            ),
        }
    }

    /// There is no result if the run is interrupted.
    fn run(&mut self, backend: &'a Backend, poll: Poll<'_>) -> Option<Evaluated<'a>> {
        let terms = match self.premises.terms(backend) {
            Ok(terms) => terms,
            Err(why) => return Some(Evaluated::without_running(backend, End::Setup(why))),
        };
        self.build_fixtures(&terms);
        let settings = self.premises.settings;
        let varies = settings.vary && backend.is_reference();
        let mut has_wrong_module = false;
        let attempted = terms.attempts.run(&terms.expected, |stop, earlier| {
            if earlier > 0 {
                self.reusable = Reusable::default();
            }
            let mut seen = self.observe(&terms, poll, stop, settings.device.variation, varies);
            let is_settled = !(seen.is_polled() && poll.is_open());
            if varies && is_settled && seen.values() == Values::Right {
                seen = self.unless_lucky(seen, &terms, poll);
            }
            has_wrong_module = self.shows_a_wrong_module(&seen.outcome);
            if has_wrong_module {
                excuse_missing_golden(&mut seen.outcome);
            }
            seen
        })?;
        Some(Evaluated {
            backend,
            own: terms.own,
            expected: terms.expected,
            observation: attempted.last,
            attempts: attempted.count,
            time: attempted.time,
            has_wrong_module,
        })
    }

    /// Builds them before the test's clock starts. The script will meet any failure again.
    fn build_fixtures(&self, terms: &Terms<'_>) {
        let Premises {
            subject,
            setup,
            settings,
        } = self.premises;
        if let Body::Script(script) = &subject.test.body
            && terms.expected.verdict != Expect::Unsupported
        {
            for (_, fixture) in setup.fixtures.used_by(script, &setup.substitutions) {
                _ = fixture.build(&settings.cancelled);
            }
        }
    }

    fn observe(
        &mut self,
        terms: &Terms<'_>,
        poll: Poll<'_>,
        stop: &Stop,
        variation: Option<Variation>,
        lists_variations: bool,
    ) -> Observation {
        let context = Context {
            subject: &self.premises.subject,
            setup: self.premises.setup,
            settings: self.premises.settings,
            backend: terms.backend,
            features: terms.features,
            expected: &terms.expected,
            stop,
            poll,
            variation,
            lists_variations,
        };
        let mut seen = stages::run(&context, &mut self.reusable);
        for failure in &mut seen.outcome.failures {
            if let (Cause::TimedOut, Some(limit)) = (failure.cause, terms.attempts.limit) {
                failure.extend_headline(&format!(" after {} s", limit.as_secs_f64()));
            }
            failure.variation = seen.variation.filter(|_| failure.stage.is_of_execution());
        }
        seen
    }

    /// `--vary`: the run under the first variation that fails, or else `plain`.
    fn unless_lucky(
        &mut self,
        plain: Observation,
        terms: &Terms<'_>,
        poll: Poll<'_>,
    ) -> Observation {
        for choice in self.other_choices(&plain, terms) {
            let mut seen = self.observe(terms, poll, &terms.attempts.start(), choice, false);
            let outcome = &mut seen.outcome;
            let known = &plain.outcome.failures;
            let remark = match choice {
                Some(it) => format!(
                    "\nThis happens with {} (`--variation {it}`).",
                    it.describe()
                ),
                None => "\nThis happens with no variation.".into(),
            };
            let mut is_worse = !matches!(outcome.end, End::Finished | End::Unsupported(_));
            for failure in (outcome.failures.iter_mut())
                .filter(|it| known.iter().all(|old| old.message != it.message))
            {
                (is_worse, failure.variation) = (true, choice);
                failure.message = failure.message.trim_end().to_owned() + &remark;
            }
            if let End::Unresolved(why) = &mut outcome.end {
                *why += &remark;
            }
            if is_worse {
                outcome.tool_time += plain.outcome.tool_time;
                self.consulted = Some(plain);
                return seen;
            }
        }
        plain
    }

    /// The legal choices, other than that of `plain`, that its jobs can feel and its test allows.
    fn other_choices(&self, plain: &Observation, terms: &Terms<'_>) -> Vec<Option<Variation>> {
        let felt = plain
            .executions
            .iter()
            .flat_map(|it| it.variations.iter().flatten());
        let directives = &self.premises.subject.test.directives;
        let is_allowed = |variation: &&Variation| match variation {
            Variation::SubgroupSize(size) => {
                accepts_subgroup_size(directives, terms.features, *size)
            }
            _ => true,
        };
        let mut choices = Vec::from_iter(felt.filter(is_allowed).map(|&it| Some(it)).chain([None]));
        choices.sort();
        choices.dedup();
        choices.retain(|choice| *choice != plain.variation);
        choices
    }

    /// Whether the compiler's output has failed, and not just some driver. The reference device's
    /// result, if there is one, is in before any driver's.
    fn shows_a_wrong_module(&self, outcome: &Outcome) -> bool {
        let reference = (self.results.iter()).find(|it| it.backend.is_reference());
        match reference {
            Some(it) if it.has_wrong_module || it.observation.values() == Values::Right => {
                it.has_wrong_module
            }
            _ => outcome.failures.iter().any(|it| it.stage != Stage::Golden),
        }
    }

    /// The run on the reference device with the run's own options. One that is made now ends by
    /// `deadline`.
    pub(crate) fn plain(
        &mut self,
        poll: Poll<'_>,
        deadline: Option<Instant>,
    ) -> Option<&Observation> {
        let is_plain =
            |it: &&Evaluated<'_>| it.backend.is_reference() || it.backend.device.is_none();
        if self.consulted.is_none() && !self.results.iter().any(|it| is_plain(&it)) {
            let choice = self.premises.settings.device.variation;
            self.consulted = self.consult(poll, deadline, choice);
        }
        let result = self.results.iter().find(is_plain);
        self.consulted.as_ref().or(result.map(|it| &it.observation))
    }

    /// The runs under the other legal choices, unless one of them gave no answer.
    pub(crate) fn varied(
        &mut self,
        poll: Poll<'_>,
        deadline: Option<Instant>,
    ) -> Option<&[Observation]> {
        if let Answer::NotAsked = self.varied {
            self.varied = self.run_variations(poll, deadline).into();
        }
        match &self.varied {
            Answer::Given(varied) => Some(varied),
            Answer::NotAsked | Answer::Unavailable => None,
        }
    }

    fn run_variations(
        &mut self,
        poll: Poll<'_>,
        deadline: Option<Instant>,
    ) -> Option<Vec<Observation>> {
        let mut plain = self.plain(poll, deadline)?.clone();
        if plain.executions.iter().any(|it| it.variations.is_none()) {
            plain = self.consult(poll, deadline, plain.variation)?;
        }
        let probe = self.probe();
        let mut choices = self.other_choices(&plain, &self.premises.terms(&probe).ok()?);
        // A driver's own subgroup size may be none of the usual ones.
        let felt = plain
            .executions
            .iter()
            .flat_map(|it| it.variations.iter().flatten());
        if felt
            .clone()
            .any(|it| matches!(it, Variation::SubgroupSize(_)))
        {
            let drivers = self.wanted.iter().flat_map(|backend| &backend.device);
            for size in drivers.filter_map(|it| it.device.subgroup_size()) {
                if !Variation::SUBGROUP_SIZES.contains(&size) {
                    choices.push(Some(Variation::SubgroupSize(size)));
                }
            }
        }
        let mut varied = Vec::new();
        for choice in choices {
            let seen = self.consult(poll, deadline, choice)?;
            if seen.values() != Values::Unknown
                || seen.executions.iter().any(|it| it.finding.is_some())
            {
                varied.push(seen);
            } else if !matches!(seen.outcome.end, End::Unsupported(_)) {
                return None;
            }
        }
        Some(varied)
    }

    /// A run that nobody selected. It is evidence, and no result.
    pub(crate) fn consult(
        &mut self,
        poll: Poll<'_>,
        deadline: Option<Instant>,
        choice: Option<Variation>,
    ) -> Option<Observation> {
        let Premises { subject, setup, .. } = self.premises;
        if let Body::Script(script) = &subject.test.body
            && script_uses(script, &setup.substitutions, "%on_device")
        {
            return None;
        }
        let probe = self.probe();
        let terms = self.premises.terms(&probe).ok()?;
        let once = Attempts {
            retries: 0,
            ..terms.attempts
        };
        let is_plain = choice == self.premises.settings.device.variation;
        let attempted = once.run(&terms.expected, |stop, _| {
            let deadline = stop.deadline.into_iter().chain(deadline).min();
            let stop = Stop {
                deadline,
                ..stop.clone()
            };
            self.observe(&terms, poll, &stop, choice, is_plain)
        });
        Some(attempted?.last)
    }
}

/// There can be no golden of a module until it is right, so the other failure stands alone.
fn excuse_missing_golden(outcome: &mut Outcome) {
    let before = outcome.failures.len();
    outcome
        .failures
        .retain(|it| it.cause != Cause::MissingGolden);
    if outcome.failures.len() < before {
        outcome.ran.retain(|stage| *stage != Stage::Golden);
        let why = "the test has no golden, and can have none while its module is wrong";
        outcome.cannot_meet(Obligation::Golden, why);
    }
}
