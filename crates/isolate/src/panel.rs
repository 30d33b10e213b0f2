//! Chooses the backends that judge a candidate.

use evaluate::{Backend, Evaluated, Evaluation, Trial, evaluate};
use verdict::attribution::Values;
use verdict::{Cause, End, Expected, Failure, Stage, Verdict, decide};

use crate::bench::Bench;
use crate::symptom::Symptom;
use crate::{Error, Witnesses};

pub(crate) struct Panel {
    pub(crate) subject: Backend,
    pub(crate) symptom: Symptom,
    /// The first gives the expected values.
    pub(crate) witnesses: Vec<Backend>,
    /// Compilers with their optimisers or their bounds checks off, on the reference device. Either
    /// may hide a result that is not defined, so a candidate must have no finding on these.
    pub(crate) controls: Vec<Backend>,
    /// The test expected some value at the start, and so must each candidate.
    pub(crate) expects_values: bool,
    /// It stored an undefined value that it did not compare, and so may a candidate.
    pub(crate) stores_undefined: bool,
    /// As many compilers gave the subject's values as gave the witness's, so either may be right.
    pub(crate) is_tied: bool,
    /// Why no validator sees the candidates, if none does.
    pub(crate) unvalidated: Option<String>,
}

/// Whether it would pass if no rule or `XFAIL` spoke of it.
pub(crate) fn passes(result: &Evaluated<'_>) -> bool {
    let seen = &result.observation;
    // A backend that gives the values of `Expect: reference` alone has nothing to agree with.
    let is_alone = seen
        .outcome
        .is_out_of_reach(verdict::Obligation::SecondOpinion);
    result.attempts > 0
        && match decide(&seen.outcome, &Expected::default()) {
            Verdict::Pass | Verdict::FlakyPass => true,
            verdict => verdict == Verdict::Unsupported && is_alone,
        }
}

/// Beside a known fault, it is the new one that is wanted. A golden is of one source only.
fn failure_of<'r>(result: &'r Evaluated<'_>) -> Option<&'r Failure> {
    let mut failures = result
        .observation
        .outcome
        .failures
        .iter()
        .filter(|it| it.stage != Stage::Golden);
    (failures.clone().find(|it| !result.expected.names(it))).or(failures.next())
}

/// As `evaluate` needs them: those of one compiler together, with the reference device first.
fn grouped<'b>(backends: impl IntoIterator<Item = &'b Backend>) -> Vec<&'b Backend> {
    let given = Vec::from_iter(backends);
    let mut grouped = given.clone();
    grouped.sort_by_key(|it| {
        (
            given
                .iter()
                .position(|other| other.name.compiler == it.name.compiler),
            !it.is_reference(),
        )
    });
    grouped
}

impl Panel {
    pub(crate) fn new(subject: Backend, symptom: Symptom, witnesses: Vec<Backend>) -> Self {
        Self {
            subject,
            symptom,
            witnesses,
            controls: Vec::new(),
            expects_values: false,
            stores_undefined: false,
            is_tied: false,
            unvalidated: None,
        }
    }

    pub(crate) fn choose(
        bench: &Bench<'_>,
        backends: &[&Backend],
        wanted: Witnesses,
    ) -> Result<Self, Error> {
        let evaluation = run(bench, &grouped(backends.iter().copied()))?;
        let result_of = |backend: &Backend| {
            evaluation
                .results()
                .find(|it| it.backend.name == backend.name)
        };
        let results = Vec::from_iter(backends.iter().filter_map(|it| result_of(it)));
        let Some((failed, failure)) = results.iter().find_map(|it| Some((it, failure_of(it)?)))
        else {
            let remarks = results.iter().filter_map(|it| {
                Some(format!(
                    "\n{}: {}",
                    it.backend.name,
                    it.observation.outcome.remark()?
                ))
            });
            return Err(Error::Passes(remarks.collect()));
        };
        let subject = failed.backend;
        let can_witness =
            |it: &&&Evaluated<'_>| passes(it) && it.backend.variant == subject.variant;
        let mut witnesses = Vec::from_iter(
            results
                .iter()
                .filter(can_witness)
                .map(|it| it.backend.clone()),
        );
        witnesses.sort_by_key(|it| {
            (
                !it.is_reference(),
                it.name.compiler != subject.name.compiler,
            )
        });
        if wanted == Witnesses::Nearest {
            let shared = |it: &Backend| {
                it.name
                    .to_string()
                    .bytes()
                    .zip(subject.name.to_string().bytes())
                    .take_while(|(a, b)| a == b)
                    .count()
            };
            witnesses.sort_by_key(|it| (!it.is_reference(), std::cmp::Reverse(shared(it))));
            witnesses.truncate(1);
        }
        let mut symptom = Symptom::of(failure, &failed.observation);
        // Check lines that read what `%offloader` prints compare values.
        if failure.stage == Stage::Check
            && matches!(failed.observation.values(), Values::Wrong { .. })
        {
            (symptom.signature.stage, symptom.signature.cause) = (Stage::Compare, Cause::Mismatch);
        }
        let mut panel = Self::new(subject.clone(), symptom, witnesses);
        panel.is_tied = matches!(
            failed.observation.values(),
            Values::Wrong { is_tied: true, .. }
        );
        panel.add_reference_witness(bench)?;
        if panel.witnesses.is_empty() && panel.symptom.needs_witness() {
            let (subject, stage) = (subject.name.to_string(), failure.stage.clone());
            return Err(Error::NoWitness { subject, stage });
        }
        Ok(panel)
    }

    /// Only the reference device finds undefined behaviour, so it must be among the witnesses. A
    /// driver's is the subject's own module, and a compiler's, failing all else, is itself unoptimised.
    fn add_reference_witness(&mut self, bench: &Bench<'_>) -> Result<(), Error> {
        let has_one = |it: &Backend| it.is_reference() || it.device.is_none();
        if self.witnesses.first().is_some_and(has_one) {
            return Ok(());
        }
        let known = [&self.subject].into_iter().chain(&self.witnesses);
        let moved = known
            .filter(|it| !has_one(it))
            .map(|it| it.on_reference(&bench.setup.reference));
        let unoptimised = self
            .subject
            .on_reference(&bench.setup.reference)
            .unoptimised();
        let unoptimised =
            unoptimised.filter(|_| self.witnesses.is_empty() && self.symptom.needs_witness());
        for backend in Vec::from_iter(moved.chain(unoptimised)) {
            if run(bench, &[&backend])?.results().all(passes) {
                self.witnesses.insert(0, backend);
                break;
            }
        }
        Ok(())
    }

    /// The witnesses and the subject, ready to be evaluated together.
    pub(crate) fn in_order(&self) -> Vec<&Backend> {
        let witnesses = self.witnesses.iter().filter(|it| !it.is_unoptimised());
        grouped(witnesses.chain([&self.subject]))
    }
}

/// The test as the user gave it.
fn run<'e>(bench: &'e Bench<'_>, backends: &[&'e Backend]) -> Result<Evaluation<'e>, Error> {
    let trials = Vec::from_iter(backends.iter().map(|it| Trial::from(*it)));
    let evaluation = evaluate(bench.original, &trials, bench.setup, &bench.ordinary);
    for result in evaluation.results() {
        if let End::Setup(why) = &result.observation.outcome.end {
            return Err(Error::Setup(why.clone()));
        }
    }
    match bench.is_cancelled() {
        true => Err(Error::Cancelled),
        false => Ok(evaluation),
    }
}
