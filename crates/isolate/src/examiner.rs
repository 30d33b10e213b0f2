//! Decides whether a candidate is interesting. It is if:
//!
//! - the subject fails with the same symptom, and in no new way;
//! - every witness passes, and the first has no finding under any variation;
//! - no control has a finding;
//! - a wrong value is one that no variation changes on the witness, and it is wrong under each on
//!   the subject.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use evaluate::{Backend, Evaluation, Observation};
use pipeline::device::Execution;
use pipeline::finding::FindingKind;
use pipeline::{Pipeline, Settled};
use reduce::{Candidate, Judge, Traced};
use verdict::{Cause, End, Stage};

use crate::bench::{Bench, Parsed, observation};
use crate::panel::{Panel, passes};
use crate::symptom::Symptom;
use crate::{Error, Progress};

/// The limits on an invocation's steps that are tried. The first that the test meets applies, times
/// [`MARGIN`], to its candidates.
const STEP_LIMITS: [u32; 3] = [1 << 12, 1 << 16, 1 << 20];
const MARGIN: u32 = 8;
/// A candidate gets [`MARGIN`] times the time of the test itself, but no less than this.
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a candidate is not interesting.
enum Refusal {
    Because(String),
    Error(Error),
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::Because(why)
    }
}

type Result<T> = std::result::Result<T, Refusal>;

struct Hearing<'a> {
    bench: &'a Bench<'a>,
    panel: &'a Panel,
}

fn seen<'e>(evaluation: &'e Evaluation<'_>) -> Result<&'e Observation> {
    match observation(evaluation) {
        Some(seen) if let End::Setup(why) = &seen.outcome.end => {
            Err(Refusal::Error(Error::Setup(why.clone())))
        }
        Some(seen) => Ok(seen),
        None => Err(Refusal::Error(Error::Cancelled)),
    }
}

fn complaint(backend: &Backend, seen: &Observation) -> String {
    let failure = seen.outcome.failures.first().map(|it| it.message.clone());
    let why = failure
        .or(seen.outcome.remark())
        .unwrap_or("it passes".into());
    format!("on {}: {why}", backend.name)
}

fn is_clean(seen: &Observation) -> bool {
    seen.execution().is_some() && seen.executions.iter().all(|it| it.finding.is_none())
}

fn stores_undefined(seen: &Observation) -> bool {
    seen.execution().is_some_and(Execution::stores_undefined)
}

impl Hearing<'_> {
    /// The test that the candidate is, if it is interesting.
    fn hear(&self, candidate: &Candidate) -> Result<String> {
        let Self { bench, panel } = *self;
        let pipeline = candidate
            .pipeline
            .as_ref()
            .map(|it| it.pipeline().map_err(|error| error.to_string()))
            .transpose()?;
        let blank = bench.write(candidate, candidate.pipeline.as_ref())?;
        // A driver must not be given what may loop for ever, so there a witness comes first.
        if panel.witnesses.is_empty() || !panel.symptom.signature.stage.is_of_execution() {
            self.subject_fails(&bench.try_on(&blank, &panel.subject))?;
        }
        let test = match (
            panel.witnesses.first().filter(|it| it.device.is_some()),
            &pipeline,
        ) {
            (Some(witness), Some(pipeline)) => {
                self.with_values(candidate, &blank, pipeline, witness)?
            }
            _ => blank,
        };
        let has_spoken = |(index, it): &(usize, &Backend)| {
            *index == 0 && it.device.is_some() && candidate.entries.len() < 2
        };
        for (_, witness) in panel
            .witnesses
            .iter()
            .enumerate()
            .filter(|it| !has_spoken(it))
        {
            self.witness_passes(&bench.try_on(&test, witness))?;
        }
        for control in &panel.controls {
            let evaluation = bench.try_on(&test, control);
            let seen = seen(&evaluation)?;
            if !is_clean(seen) || stores_undefined(seen) && !panel.stores_undefined {
                return Err(format!(
                    "with the optimiser or the bounds checks off, {}",
                    complaint(control, seen)
                )
                .into());
            }
        }
        Ok(test.text)
    }

    fn with_values(
        &self,
        candidate: &Candidate,
        blank: &Parsed,
        pipeline: &Pipeline,
        witness: &Backend,
    ) -> Result<Parsed> {
        let Self { bench, panel } = *self;
        let mut heard = bench.try_on(blank, witness);
        let plain = self.witness_passes(&heard)?.clone();
        if stores_undefined(&plain) && !panel.stores_undefined {
            return Err(format!("it stores an undefined value on {}", witness.name).into());
        }
        let settle = |others: &[&Execution]| -> Result<Parsed> {
            let settled = plain
                .execution()
                .and_then(|plain| pipeline.settled(plain, others));
            let settled = settled.filter(|it| it.values > 0 || !panel.expects_values);
            let Settled { document, .. } = settled.ok_or(format!(
                "none of its values is the same in every legal result of {}",
                witness.name
            ))?;
            Ok(bench.write(candidate, Some(&document))?)
        };
        // Most candidates pass on the subject, which is known sooner without the variations.
        let (first, executes) = (
            settle(&[])?,
            panel.symptom.signature.stage.is_of_execution(),
        );
        let on_first = executes.then(|| bench.try_on(&first, &panel.subject));
        on_first.iter().try_for_each(|it| self.subject_fails(it))?;
        let varied = heard.variations(0).ok_or(format!(
            "{} has no result under some variation",
            witness.name
        ))?;
        if let Some(seen) = varied.iter().find(|it| !is_clean(it)) {
            return Err(format!("under a variation, {}", complaint(witness, seen)).into());
        }
        let test = settle(&Vec::from_iter(
            varied.iter().filter_map(Observation::execution),
        ))?;
        if let (Some(on_first), true) = (on_first, panel.symptom.is_of_values()) {
            let mut evaluation = match test.text == first.text {
                true => on_first,
                false => bench.try_on(&test, &panel.subject),
            };
            let may_be_legal = || {
                "its wrong values may be legal: a variation changes them, or makes them right"
                    .to_owned()
            };
            self.subject_fails(&evaluation)
                .map_err(|_| may_be_legal())?;
            if panel.subject.is_reference() {
                let varied = evaluation.variations(0).ok_or_else(may_be_legal)?;
                if !varied.iter().all(|it| panel.symptom.among(it).is_some()) {
                    return Err(may_be_legal().into());
                }
            }
        }
        Ok(test)
    }

    fn subject_fails(&self, evaluation: &Evaluation<'_>) -> Result<()> {
        let seen = seen(evaluation)?;
        match self.panel.symptom.among(seen) {
            Some(_) => Ok(()),
            None => Err(format!(
                "in the short form it does not fail in the same way {}",
                complaint(&self.panel.subject, seen)
            )
            .into()),
        }
    }

    fn witness_passes<'e>(&self, evaluation: &'e Evaluation<'_>) -> Result<&'e Observation> {
        let seen = seen(evaluation)?;
        match evaluation.results().find(|it| !passes(it)) {
            Some(result) => Err(format!(
                "in the short form it does not pass {}",
                complaint(result.backend, seen)
            )
            .into()),
            None => Ok(seen),
        }
    }
}

/// Runs the first candidate to learn what later ones must match, and returns it as a test.
pub(crate) fn calibrate(
    bench: &mut Bench<'_>,
    panel: &mut Panel,
    candidate: &mut Candidate,
) -> std::result::Result<String, Error> {
    let started = Instant::now();
    let text =
        learn(bench, panel, candidate).and_then(|()| Hearing { bench, panel }.hear(candidate));
    if panel.symptom.signature.cause != Cause::TimedOut {
        bench.strict.timeout = bench
            .strict
            .timeout
            .or(Some(LEAST_TIMEOUT.max(started.elapsed() * MARGIN)));
    }
    text.map_err(|refusal| match refusal {
        _ if bench.is_cancelled() => Error::Cancelled,
        Refusal::Because(why) => Error::Unsound(why),
        Refusal::Error(error) => error,
    })
}

fn learn(bench: &mut Bench<'_>, panel: &mut Panel, candidate: &mut Candidate) -> Result<()> {
    let pipeline = candidate
        .pipeline
        .as_ref()
        .map(|it| it.pipeline().map_err(|error| error.to_string()))
        .transpose()?;
    if panel.witnesses.is_empty() {
        candidate.pipeline = pipeline.as_ref().and_then(Pipeline::polled);
    }
    let blank = bench.write(candidate, candidate.pipeline.as_ref())?;
    let first = panel.witnesses.first().unwrap_or(&panel.subject);
    // The last has the limit of the user's own run, which is that of a test that never ends.
    let limits = STEP_LIMITS
        .map(NonZeroU32::new)
        .into_iter()
        .filter(|_| first.is_reference());
    let mut plain = Observation::default();
    for limit in limits.chain([bench.ordinary.device.step_limit]) {
        bench.strict.device.step_limit = limit;
        plain = seen(&bench.try_on(&blank, first))?.clone();
        if plain
            .outcome
            .failures
            .iter()
            .all(|it| it.finding() != Some(FindingKind::StepLimit))
        {
            bench.strict.device.step_limit =
                limit.and_then(|it| NonZeroU32::new(it.get().saturating_mul(MARGIN)));
            break;
        }
    }
    if panel.symptom.signature.cause == Cause::Finding(FindingKind::StepLimit) {
        bench.strict.device.step_limit = bench.ordinary.device.step_limit;
    }
    let settled = pipeline
        .as_ref()
        .zip(plain.execution())
        .and_then(|(it, values)| it.settled(values, &[]));
    let settled = settled.filter(|_| !panel.witnesses.is_empty());
    panel.expects_values = settled.as_ref().is_some_and(|it| it.values > 0);
    panel.stores_undefined = stores_undefined(&plain);
    panel.unvalidated = plain.outcome.validation_skipped.clone();
    // Another format words a failure in its own way.
    let test = bench.write(
        candidate,
        settled
            .as_ref()
            .map(|it| &it.document)
            .or(candidate.pipeline.as_ref()),
    )?;
    let evaluation = bench.try_on(&test, &panel.subject);
    let failed = seen(&evaluation)?;
    let wanted = &panel.symptom.signature;
    let mut failures = failed.outcome.failures.iter();
    let symptom = failures
        .find(|it| (&it.stage, it.cause) == (&wanted.stage, wanted.cause))
        .map(|it| Symptom::of(it, failed));
    let mut controls = Vec::<Backend>::new();
    for (backend, seen_there) in [(first, &plain), (&panel.subject, failed)] {
        let probe = backend.on_reference(&bench.setup.reference);
        let is_optimised = seen_there.modules.iter().any(|it| !it.is_unoptimised);
        let unoptimised = probe.unoptimised().filter(|_| is_optimised);
        for control in unoptimised.into_iter().chain(probe.without_bounds_checks()) {
            let is_known = controls.iter().any(|it| it.name == control.name);
            if wanted.stage == Stage::Compile || control.device.is_none() || is_known {
                continue;
            }
            let seen = seen(&bench.try_on(&test, &control))?.clone();
            controls.extend(
                (is_clean(&seen) && (panel.stores_undefined || !stores_undefined(&seen)))
                    .then_some(control),
            );
        }
    }
    drop(evaluation);
    panel.controls = controls;
    panel.symptom = symptom.unwrap_or(panel.symptom.clone());
    Ok(())
}

pub(crate) struct Examiner<'a> {
    hearing: Hearing<'a>,
    deadline: Option<Instant>,
    progress: &'a dyn Progress,
    /// The best test so far, and the error that has ended the search.
    state: Mutex<(Option<String>, Option<Error>)>,
}

impl<'a> Examiner<'a> {
    pub(crate) fn new(
        bench: &'a Bench<'a>,
        panel: &'a Panel,
        deadline: Option<Instant>,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            hearing: Hearing { bench, panel },
            deadline,
            progress,
            state: Mutex::default(),
        }
    }

    pub(crate) fn finish(self) -> (Option<String>, Option<Error>) {
        self.state
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> std::sync::MutexGuard<'_, (Option<String>, Option<Error>)> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Judge for Examiner<'_> {
    type Proof = String;

    fn examine(&self, candidate: &Candidate) -> Option<String> {
        self.progress.tried();
        match self.hearing.hear(candidate) {
            Ok(text) => return Some(text),
            Err(Refusal::Error(error)) => self.state().1 = Some(error),
            Err(Refusal::Because(_)) => {}
        }
        None
    }

    fn improved(&self, best: &Candidate, text: String) {
        self.progress.improved(&text, best.length());
        self.state().0 = Some(text);
    }

    fn should_stop(&self) -> bool {
        let is_late = self.deadline.is_some_and(|it| Instant::now() >= it);
        is_late || self.hearing.bench.is_cancelled() || self.state().1.is_some()
    }

    fn trace(&self, candidate: &Candidate) -> Vec<Traced> {
        let Hearing { bench, panel } = self.hearing;
        let traced = panel
            .witnesses
            .first()
            .unwrap_or(&panel.subject)
            .on_reference(&bench.setup.reference);
        let traced = traced.unoptimised().unwrap_or(traced);
        // The last way is the one that works most often.
        let compiler = traced
            .compiler
            .as_ref()
            .and_then(|it| it.with_debug_information().last());
        let backend = compiler.map(|it| traced.with_compiler(it.into()));
        let (Some(backend), Ok(test)) =
            (backend, bench.write(candidate, candidate.pipeline.as_ref()))
        else {
            return Vec::new();
        };
        let mut settings = bench.strict.clone();
        (settings.no_validate, settings.device.trace) = (true, Some([0; 3]));
        settings.device.trace_to = Default::default();
        bench.evaluate(&test, &[&backend], &settings);
        let trace = settings
            .device
            .trace_to
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let values = trace.values.iter().map(|(source, value)| Traced {
            line: source.line as usize,
            value: value.clone(),
        });
        values.collect()
    }
}
