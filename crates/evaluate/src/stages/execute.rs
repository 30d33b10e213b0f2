//! The stages `execute` and `compare`.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;

use pipeline::device::{Api, Device, DeviceError, Execution, Options};
use pipeline::finding::Finding;
use pipeline::job::Job;
use pipeline::{Distance, Influence, Mismatch, Pipeline};
use verdict::attribution::Values;
use verdict::{Cause, End, Expect, Failure, Obligation, Outcome, Stage};

use super::inspect::Validity;
use crate::Executed;
use crate::context::Context;
use crate::observation::digest;
use crate::source_lines::{name_steps, relocate, reword};

/// The wrong buffers of one job that get a table or a picture.
const MOST_DIFFERENCES: usize = 4;
/// The lines of what a job has printed that go with its failure.
const MOST_PRINTED: usize = 20;

pub(super) struct Executor<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) device: &'a dyn Device,
    pub(super) api: Api,
}

/// What one job is held to.
struct Standard<'p> {
    /// It has values in place of `Expect: reference`, once those are known.
    pipeline: Cow<'p, Pipeline>,
    /// The job has been executed already, for the poll.
    known: Option<Arc<Execution>>,
    /// This compiler is not outvoted, whatever values it has.
    is_tied: bool,
    /// The values are this backend's own, and no other's.
    is_alone: bool,
    /// How many elements vary between legal results, and are left out.
    excused: usize,
    /// The expectations of which any element may vary.
    unordered: Vec<usize>,
}

impl Executor<'_> {
    /// `job` makes the job of a pipeline. `earlier` has the test's jobs so far.
    pub(super) fn run(
        &self,
        pipeline: &Pipeline,
        job: impl Fn(&Pipeline) -> Result<Job, DeviceError>,
        validity: Validity,
        earlier: &[Executed],
    ) -> (Executed, Outcome) {
        let mut executed = Executed {
            is_polled: pipeline.needs_reference(),
            ..Executed::default()
        };
        let polled = earlier.iter().filter(|it| it.is_polled).count();
        let Some(standard) = self.standard(pipeline, polled) else {
            return (executed, self.context.poll.without_values());
        };
        let options = Options {
            stop: self.context.stop.clone(),
            allow: self.context.expected.allow.clone(),
            variation: self.context.variation,
            ..self.context.settings.device.clone()
        };
        let (mut outcome, mut entries) = (Outcome::default(), Vec::new());
        let ended = job(&standard.pipeline).and_then(|job| {
            entries = job.entries();
            executed.modules.clone_from(&job.modules);
            if self.context.lists_variations {
                executed.variations = Some(self.device.variations(&job, &options));
            }
            let execution = match standard.known.clone() {
                Some(known) => known,
                None => self
                    .execute(&standard.pipeline, &job, &options, &mut outcome)
                    .map_err(|error| with_all_unbound(error, &job))?
                    .into(),
            };
            standard.pipeline.check_digits(&execution, self.api)?;
            self.compare(&standard, &execution, &mut executed, &mut outcome);
            // Only the reference device is given changed inputs, which may be anything at all.
            if self.context.backend.is_reference() {
                let influences = pipeline.influences(&job, &execution, &options, |job, options| {
                    self.device.execute(job, options)
                });
                judge_influences(influences, &mut executed.values, &mut outcome);
            }
            executed.execution = Some(execution);
            Ok(())
        });
        if let Err(error) = ended {
            if let DeviceError::Finding(finding) = &error {
                executed.finding = Some((**finding).clone());
            }
            outcome.absorb(&self.stopped(error, validity));
        }
        if let Some(finding) = &mut executed.finding {
            let old = finding.to_string();
            name_steps(finding, pipeline, &entries);
            relocate(finding, self.context.subject);
            reword(&mut outcome, &old, finding, self.context.subject);
        }
        if let Some(failure) = outcome.failures.first_mut() {
            failure.message += &last_lines(executed.printed());
        }
        (executed, outcome)
    }

    /// There is none for a driver while `Expect: reference` has no values. `polled` counts the
    /// test's earlier pipelines that have it.
    fn standard<'p>(&self, pipeline: &'p Pipeline, polled: usize) -> Option<Standard<'p>> {
        let Context { poll, backend, .. } = self.context;
        let as_written = Standard {
            pipeline: Cow::Borrowed(pipeline),
            known: None,
            is_tied: false,
            is_alone: pipeline.needs_reference(),
            excused: 0,
            unordered: Vec::new(),
        };
        if !pipeline.needs_reference() {
            return Some(as_written);
        }
        let Some(count) = poll.count(pipeline, polled) else {
            return backend.is_reference().then_some(as_written);
        };
        let (values, own) = (&count.vote.values, poll.own_ballot(polled));
        let plain = own.map_or(values, |own| own);
        let steady = pipeline.with_steady_reference(values, plain, &poll.varied_ballots(polled))?;
        let is_own = backend.is_reference()
            && self.context.variation == self.context.settings.device.variation;
        Some(Standard {
            pipeline: Cow::Owned(steady.pipeline),
            known: own.filter(|_| is_own).cloned(),
            is_tied: count.own.is_some_and(|own| !count.vote.outvoted[own]),
            is_alone: backend.is_reference() && count.own.is_some() && !count.vote.is_seconded,
            excused: steady.excused,
            unordered: steady.unordered,
        })
    }

    /// A failure stands only if it happens again where no earlier job can have caused it.
    fn execute(
        &self,
        pipeline: &Pipeline,
        job: &Job,
        options: &Options,
        outcome: &mut Outcome,
    ) -> Result<Execution, DeviceError> {
        let first = self.device.execute(job, options);
        if self.context.backend.is_reference() || self.context.expected.verdict == Expect::XFail {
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
        outcome.retried = Some(format!("on a worker that had been used: {fault}"));
        second
    }

    fn compare(
        &self,
        standard: &Standard<'_>,
        execution: &Execution,
        executed: &mut Executed,
        outcome: &mut Outcome,
    ) {
        let pipeline = &*standard.pipeline;
        outcome.record_ran(Stage::Execute);
        outcome.alterations.extend(execution.notes.iter().cloned());
        if !pipeline.expectations().is_empty() {
            outcome.record_ran(Stage::Compare);
        }
        let comparison = pipeline.compare(execution, &self.context.expected.allow);
        let (unordered, mismatches): (Vec<_>, Vec<_>) = (comparison.mismatches.into_iter())
            .partition(|it| standard.unordered.contains(&it.expectation));
        outcome.meet(Obligation::Values);
        standard.note_gaps(!unordered.is_empty(), outcome);
        executed.varying_is_excused = standard.excused > 0;
        if let Some(finding) = &comparison.undefined {
            outcome.fail(found(finding));
        } else if unordered.is_empty() {
            executed.values = Values::Right;
        }
        executed.finding = comparison.undefined;
        if mismatches.is_empty() {
            return;
        }
        let message = Vec::from_iter(mismatches.iter().map(Mismatch::to_string)).join("\n");
        outcome.fail(Failure::new(Stage::Compare, Cause::Mismatch, message));
        let how = mismatches
            .iter()
            .map(|it| (&it.buffer, &it.summary, &it.elements));
        executed.values = Values::Wrong {
            digest: digest(Vec::from_iter(how)),
            distance: pipeline.distance(&mismatches, execution, self.api),
            is_tied: standard.is_tied,
        };
        if self.context.settings.retain.differences {
            let all = mismatches
                .iter()
                .filter_map(|it| pipeline.difference(it, execution));
            executed.differences = all.take(MOST_DIFFERENCES).collect();
        }
        if self.context.settings.retain.artifacts {
            let named = |it: &Mismatch| Some((it.buffer.clone(), pipeline.picture(it, execution)?));
            let all = mismatches.iter().filter_map(named);
            executed.pictures = all.take(MOST_DIFFERENCES).collect();
        }
    }

    fn stopped(&self, error: DeviceError, validity: Validity) -> Outcome {
        let (name, device) = (self.context.subject.name, self.device.name());
        let (said, place) = (error.to_string(), format!("{name}: {device}"));
        let message = format!("{place}: {said}");
        let failure = |cause| Failure::new(Stage::Execute, cause, &message).quoting(&said);
        match (error, validity) {
            (DeviceError::Finding(finding), _) => found(&finding).into(),
            (DeviceError::Unsupported(why), _) => End::Unsupported(why).into(),
            (DeviceError::Cancelled, _) => End::Cancelled.into(),
            (DeviceError::Setup(why), _) => End::Setup(cannot_start(device, why)).into(),
            (DeviceError::TimedOut, _) => timed_out(Stage::Execute, format!("{place} timed out")),
            // The failure at `validate` stands. That a device makes nothing of the module is no
            // second fault, and no gap of ours.
            (
                DeviceError::InvalidModule(_) | DeviceError::Unresolved(_) | DeviceError::Failed(_),
                Validity::Invalid | Validity::Damaged,
            ) => End::Unsupported(message).into(),
            (DeviceError::Unresolved(_), _) => End::Unresolved(message).into(),
            (DeviceError::InvalidModule(_), Validity::Valid) => {
                End::Unresolved(format!("{message}\nIts validator accepted it.")).into()
            }
            // A driver was spared a job that it may well have failed on.
            (DeviceError::InvalidJob(_), _) => failure(Cause::Misfit).into(),
            (DeviceError::InvalidModule(_) | DeviceError::Failed(_), _) => {
                failure(Cause::Refused).into()
            }
        }
    }
}

impl Standard<'_> {
    /// Records what the comparison could not decide.
    fn note_gaps(&self, is_unordered_wrong: bool, outcome: &mut Outcome) {
        if self.is_alone {
            let why = "`Expect: reference` takes its values from this backend, which has only \
                       itself to agree with";
            outcome.cannot_meet(Obligation::SecondOpinion, why);
        }
        if self.excused == 0 {
            return;
        }
        let note = format!(
            "{} of the values of `Expect: reference` differ between legal results, and are not \
             compared",
            self.excused
        );
        if is_unordered_wrong {
            let why = format!("{note}; the others that differ here depend on the order too");
            outcome.cannot_meet(Obligation::Values, why);
        } else if !self.pipeline.expects_values() {
            outcome.cannot_meet(Obligation::Values, format!("{note}; none is left"));
        }
        outcome.log.extend([&note, "\n"]);
    }
}

fn last_lines(printed: &str) -> String {
    let skipped = printed.lines().count().saturating_sub(MOST_PRINTED);
    let heading = match skipped {
        _ if printed.is_empty() => String::new(),
        0 => "\nit printed:".into(),
        _ => format!("\nit printed {skipped} lines, and then:"),
    };
    let lines = printed.lines().skip(skipped);
    lines.fold(heading, |all, line| all + "\n  " + line)
}

/// A device stops at the first resource that has no binding, and the user needs them all.
fn with_all_unbound(error: DeviceError, job: &Job) -> DeviceError {
    let DeviceError::InvalidJob(mut why) = error else {
        return error;
    };
    let unbound = interface::unbound(job);
    if !unbound.is_empty() {
        why += "\nthe pipeline lacks a binding for:";
        why.extend(unbound.iter().flat_map(|line| ["\n  ", line]));
    }
    DeviceError::InvalidJob(why)
}

fn judge_influences(influences: Vec<Influence>, values: &mut Values, outcome: &mut Outcome) {
    for influence in influences {
        let is_right = *values == Values::Right;
        match influence {
            Influence::Shown => outcome.meet(Obligation::Dependences),
            Influence::Absent(message) => {
                if is_right {
                    *values = Values::Wrong {
                        digest: digest(Cause::Unaffected),
                        distance: Distance::Far,
                        is_tied: false,
                    };
                }
                outcome.fail(Failure::new(Stage::Compare, Cause::Unaffected, message));
            }
            Influence::Unknown { message, cause } => {
                if is_right {
                    *values = Values::Unknown;
                }
                match cause {
                    DeviceError::Cancelled => outcome.end = End::Cancelled,
                    DeviceError::TimedOut => outcome.absorb(&timed_out(Stage::Compare, message)),
                    _ => outcome.cannot_meet(Obligation::Dependences, message),
                }
            }
        }
    }
}

fn timed_out(stage: Stage, message: String) -> Outcome {
    let mut outcome = Outcome::default();
    outcome.time_out(Failure::new(stage, Cause::TimedOut, message));
    outcome
}

pub(crate) fn cannot_start(device: &str, why: impl Display) -> String {
    format!("the device `{device}` cannot be started: {why}")
}

pub(super) fn found(finding: &Finding) -> Failure {
    let failure = Failure::new(
        Stage::Execute,
        Cause::Finding(finding.kind),
        finding.to_string(),
    );
    failure.quoting(&finding.rule)
}
