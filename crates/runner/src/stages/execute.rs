//! The stages `execute` and `compare`.

use std::borrow::Cow;
use std::fmt::Display;

use pipeline::Pipeline;
use pipeline::device::{Device, DeviceError, Execution, Options, Stop};
use pipeline::finding::Finding;
use pipeline::job::Job;

use super::inspect::Validity;
use super::nearness::is_near;
use super::{Attempt, Trace, Values};
use crate::outcome::{End, Failure, Outcome, Stage};
use crate::verdict::Expect;

pub(super) struct Executor<'a> {
    pub(super) attempt: &'a Attempt<'a>,
    pub(super) device: &'a dyn Device,
    pub(super) stop: &'a Stop,
}

/// What came of one execution.
pub(super) struct Executed {
    pub(super) outcome: Outcome,
    /// What the device returned, if that was all as expected.
    pub(super) passed: Option<Execution>,
}

impl Executor<'_> {
    /// `job` makes the job of a pipeline. `trace` gets everything but the outcome.
    pub(super) fn run(
        &self,
        pipeline: &Pipeline,
        job: impl Fn(&Pipeline) -> Result<Job, DeviceError>,
        validity: Validity,
        trace: &mut Trace,
    ) -> Executed {
        let mut outcome = Outcome::default();
        let passed = self
            .resolve(pipeline, trace, &mut outcome)
            .and_then(|pipeline| {
                let options = Options {
                    stop: self.stop.clone(),
                    allow: self.attempt.expected.allow.clone(),
                    ..self.attempt.options.device.clone()
                };
                let execute = |job| Ok((self.execute(&pipeline, &job, &options, trace)?, job));
                match job(&pipeline).and_then(execute) {
                    Ok((execution, job)) => {
                        let unaffected = self.unaffected(&pipeline, &job, &execution, &options);
                        let passed = self.compare(&pipeline, &job, execution, trace, &mut outcome);
                        if unaffected.is_empty() {
                            return passed;
                        }
                        outcome.fail(Failure::new(Stage::Compare, unaffected.join("\n")));
                        None
                    }
                    Err(error) => {
                        outcome = self.stopped(error, validity, trace);
                        None
                    }
                }
            });
        Executed { outcome, passed }
    }

    /// Only the reference device is given changed inputs, which may be anything at all.
    fn unaffected(
        &self,
        pipeline: &Pipeline,
        job: &Job,
        first: &Execution,
        options: &Options,
    ) -> Vec<String> {
        if !self.attempt.lane.is_reference() {
            return Vec::new();
        }
        pipeline.unaffected(job, first, |job| self.device.execute(job, options).ok())
    }

    fn is_baseline(&self) -> bool {
        self.attempt.baselines.is_baseline(self.attempt.lane)
    }

    /// A failure stands only if it happens again where no earlier job can have caused it.
    fn execute(
        &self,
        pipeline: &Pipeline,
        job: &Job,
        options: &Options,
        trace: &mut Trace,
    ) -> Result<Execution, DeviceError> {
        let first = self.device.execute(job, options);
        if self.attempt.lane.is_reference() || self.attempt.expected.verdict == Expect::XFail {
            return first;
        }
        let fault = match &first {
            Ok(execution) => {
                (pipeline.compare(execution, &[]).mismatches.first()).map(ToString::to_string)
            }
            Err(DeviceError::Failed(message)) => Some(message.clone()),
            Err(_) => None,
        };
        let Some((fault, second)) =
            fault.and_then(|it| Some((it, self.device.confirm(job, options)?)))
        else {
            return first;
        };
        trace.outcome.retried = Some(format!("on a worker that had been used: {fault}"));
        second
    }

    /// The pipeline with values in place of `Expect: reference`.
    fn resolve<'p>(
        &self,
        pipeline: &'p Pipeline,
        trace: &mut Trace,
        outcome: &mut Outcome,
    ) -> Option<Cow<'p, Pipeline>> {
        if !pipeline.needs_reference() || self.is_baseline() {
            return Some(Cow::Borrowed(pipeline));
        }
        let baseline = self.attempt.baselines.baseline(self.stop);
        let execution = baseline.trace.references.get(trace.references_used);
        trace.references_used += 1;
        if let Some(resolved) = execution.and_then(|values| pipeline.with_reference(values)) {
            return Some(Cow::Owned(resolved));
        }
        let (first, theirs) = (&baseline.backend, &baseline.trace.outcome);
        let lacking = |why: &str| format!("`Expect: reference` has no values from {first}: {why}");
        let same_module = first.compiler == self.attempt.lane.backend.compiler;
        match (&theirs.end, theirs.failures.last()) {
            (End::Cancelled, _) => outcome.end = End::Cancelled,
            (End::Unresolved(why), _) => outcome.end = End::Unresolved(lacking(why)),
            (_, Some(failure)) if same_module && failure.finding.is_some() => {
                let message = lacking(&failure.message);
                outcome.fail(Failure {
                    message,
                    ..failure.clone()
                });
            }
            (_, Some(failure)) => outcome.end = End::Unresolved(lacking(&failure.message)),
            (End::Unsupported(why), None) => outcome.end = End::Unsupported(lacking(why)),
            (_, None) => outcome.end = End::Unresolved(lacking("it did not execute the pipeline")),
        }
        None
    }

    fn compare(
        &self,
        pipeline: &Pipeline,
        job: &Job,
        execution: Execution,
        trace: &mut Trace,
        outcome: &mut Outcome,
    ) -> Option<Execution> {
        outcome.record_ran(Stage::Execute);
        (trace.outcome.log).extend(execution.notes.iter().map(|note| format!("{note}\n")));
        if self.attempt.options.keep_executions {
            (trace.evidence.executions).push((job.modules.clone(), execution.clone()));
        }
        let comparison = pipeline.compare(&execution, &self.attempt.expected.allow);
        if self.attempt.options.illustrate {
            let mismatches = comparison.mismatches.iter();
            (trace.material)
                .add_buffers(mismatches.filter_map(|it| pipeline.difference(it, &execution)));
        }
        trace.evidence.record_executed(&job.modules, &execution);
        if !pipeline.expectations().is_empty() {
            outcome.record_ran(Stage::Compare);
        }
        if let Some(finding) = &comparison.undefined {
            outcome.fail(found(finding, trace));
        } else if pipeline.needs_reference() {
            // Any other backend's pipeline has been given its values.
            trace.references.push(execution.clone());
        }
        if !comparison.mismatches.is_empty() {
            let messages: Vec<_> = comparison
                .mismatches
                .iter()
                .map(|m| m.to_string())
                .collect();
            let how = messages.join("\n");
            outcome.fail(Failure::new(Stage::Compare, &how));
            let mut mismatches = comparison.mismatches.iter();
            let near = mismatches.all(|it| is_near(it, pipeline, job, &execution));
            trace.values = Values::Wrong { how, near };
        }
        let passed = comparison.passed().then_some(execution)?;
        if trace.values == Values::Unknown {
            trace.values = Values::Right;
        }
        Some(passed)
    }

    fn stopped(&self, mut error: DeviceError, validity: Validity, trace: &mut Trace) -> Outcome {
        let device = self.device.name();
        match error {
            DeviceError::Setup(ref why) => trace.setup_error = Some(cannot_start(device, why)),
            // The driver was spared a job that it may well have failed on.
            DeviceError::InvalidJob(why) if !self.attempt.lane.is_reference() => {
                trace.values = Values::Misfit;
                error = DeviceError::Failed(why);
            }
            _ => {}
        }
        let place = format!("{}: {device}", self.attempt.file);
        outcome_of(error, validity, &place, trace)
    }
}

pub(crate) fn cannot_start(device: &str, why: impl Display) -> String {
    format!("the device `{device}` cannot be started: {why}")
}

/// What a device's error comes to. `place` names the test and the device.
fn outcome_of(error: DeviceError, validity: Validity, place: &str, trace: &mut Trace) -> Outcome {
    let (mut outcome, message) = (Outcome::default(), format!("{place}: {error}"));
    match (error, validity) {
        (DeviceError::Finding(finding), _) => outcome.fail(found(&finding, trace)),
        (DeviceError::Unsupported(why), _) => outcome.end = End::Unsupported(why),
        (DeviceError::Cancelled, _) => outcome.end = End::Cancelled,
        (DeviceError::TimedOut, _) => {
            outcome.time_out(Failure::new(Stage::Execute, format!("{place} timed out")));
        }
        // The failure at `validate` stands. That a device makes nothing of the module is no
        // second fault, and no gap of ours.
        (
            DeviceError::InvalidModule(_) | DeviceError::Unresolved(_) | DeviceError::Failed(_),
            Validity::Invalid | Validity::Damaged,
        ) => outcome.end = End::Unsupported(message),
        (DeviceError::Unresolved(_) | DeviceError::Setup(_), _) => {
            outcome.end = End::Unresolved(message);
        }
        (DeviceError::InvalidModule(_), Validity::Valid) => {
            outcome.end = End::Unresolved(format!("{message}\nIts validator accepted it."));
        }
        _ => outcome.fail(Failure::new(Stage::Execute, message)),
    }
    outcome
}

fn found(finding: &Finding, trace: &mut Trace) -> Failure {
    trace
        .material
        .finding
        .get_or_insert_with(|| finding.clone());
    Failure {
        finding: Some(finding.kind),
        ..Failure::new(Stage::Execute, finding.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::verdict::{Expected, Verdict, decide};

    #[test]
    fn a_devices_error_is_a_failure_only_if_it_is_neither_ours_nor_known_already() {
        use {DeviceError as E, Validity::*, Verdict as V};
        let why = String::new;
        for (error, validity, verdict) in [
            (E::Failed(why()), Valid, V::Fail),
            (E::Failed(why()), Invalid, V::Unsupported),
            (E::InvalidJob(why()), Invalid, V::Fail),
            (E::InvalidModule(why()), Valid, V::Unresolved),
            (E::InvalidModule(why()), Unchecked, V::Fail),
            (E::InvalidModule(why()), Invalid, V::Unsupported),
            (E::Unresolved(why()), Unchecked, V::Unresolved),
            (E::Unresolved(why()), Damaged, V::Unsupported),
            (E::Setup(why()), Invalid, V::Unresolved),
            (E::Cancelled, Valid, V::Unresolved),
        ] {
            let row = format!("{error:?} {validity:?}");
            let outcome = outcome_of(error, validity, "", &mut Trace::default());
            assert_eq!(decide(&outcome, &Expected::default()), verdict, "{row}");
        }
    }
}
