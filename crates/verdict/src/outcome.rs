//! What happened when a test ran, before anyone asks what was expected.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::obligation::Progress;
use crate::{Cause, Failure, Obligation, Stage};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order of their stages.
    pub failures: Vec<Failure>,
    /// The stages that ran, whether they failed or not.
    pub ran: Vec<Stage>,
    pub end: End,
    /// Why a module went unvalidated, if one did.
    pub validation_skipped: Option<String>,
    /// Each way in which a driver was given something other than the module or pipeline as written.
    pub alterations: BTreeSet<String>,
    /// The failure of an attempt, a compile or an execution that was then done again.
    pub retried: Option<String>,
    /// The time spent in compilers and validators.
    pub tool_time: Duration,
    /// What is worth showing even for a test that passed.
    pub log: String,
    obligations: BTreeMap<Obligation, Progress>,
}

/// How a test came to its end. Failures may have come before any of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Finished,
    Unsupported(String),
    /// The last failure says in which stage.
    TimedOut,
    /// The test is malformed, or crosslit has a gap or a fault.
    Unresolved(String),
    /// A program or a device cannot start, or the disk is full. It is an error of the whole run.
    Setup(String),
    /// The run was interrupted. The test gets no result.
    Cancelled,
}

impl From<End> for Outcome {
    fn from(end: End) -> Self {
        Self {
            end,
            ..Self::default()
        }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        let mut outcome = Self::default();
        outcome.fail(failure);
        outcome
    }
}

impl Outcome {
    /// Whether any more can be done.
    pub fn goes_on(&self) -> bool {
        self.end == End::Finished
    }

    pub fn record_ran(&mut self, stage: Stage) {
        if !self.ran.contains(&stage) {
            self.ran.push(stage);
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.record_ran(failure.stage.clone());
        self.failures.push(failure);
    }

    pub fn time_out(&mut self, failure: Failure) {
        let cause = Cause::TimedOut;
        self.fail(Failure { cause, ..failure });
        self.end = End::TimedOut;
    }

    /// Does `work`, whose failures are those of one link of the compiler.
    pub fn in_link<T>(&mut self, link: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let earlier = self.failures.len();
        let result = work(self);
        for failure in &mut self.failures[earlier..] {
            failure.link = Some(link);
        }
        result
    }

    pub fn failed_at(&self, stage: &Stage) -> bool {
        self.failures.iter().any(|f| stage.covers(&f.stage))
    }

    /// Each stage that failed, once.
    pub fn failed_stages(&self) -> Vec<Stage> {
        let mut stages = Vec::new();
        for Failure { stage, .. } in &self.failures {
            if !stages.contains(stage) {
                stages.push(stage.clone());
            }
        }
        stages
    }

    /// Adds what a part of the work came to.
    pub fn absorb(&mut self, part: &Self) {
        for stage in &part.ran {
            self.record_ran(stage.clone());
        }
        for (&obligation, progress) in &part.obligations {
            self.advance(obligation, progress.clone());
        }
        self.failures.extend_from_slice(&part.failures);
        self.log += &part.log;
        self.alterations.extend(part.alterations.iter().cloned());
        self.retried = part.retried.clone().or(self.retried.take());
        self.validation_skipped =
            (part.validation_skipped.clone()).or(self.validation_skipped.take());
        if !part.goes_on() {
            self.end = part.end.clone();
        }
    }

    /// Records that the test asks for something. It is done before the stages run and apart from
    /// them, so that a stage which is left out by mistake gives no PASS.
    pub fn owe(&mut self, obligation: Obligation) {
        self.advance(obligation, Progress::Owed);
    }

    /// Records that an obligation was evaluated, whether or not it held.
    pub fn meet(&mut self, obligation: Obligation) {
        self.advance(obligation, Progress::Met);
    }

    /// Records that this backend cannot evaluate an obligation. The other stages still run.
    pub fn cannot_meet(&mut self, obligation: Obligation, why: impl Into<String>) {
        self.advance(obligation, Progress::OutOfReach(why.into()));
    }

    /// Takes an obligation away, because something else has settled it.
    pub fn waive(&mut self, obligation: Obligation) {
        self.obligations.remove(&obligation);
    }

    fn advance(&mut self, obligation: Obligation, progress: Progress) {
        let known = self.obligations.entry(obligation).or_insert(Progress::Owed);
        *known = progress.max(known.clone());
    }

    /// The obligations that no stage has dealt with.
    pub fn overlooked(&self) -> impl Iterator<Item = Obligation> {
        let all = self.obligations.iter();
        all.filter_map(|(&it, progress)| (*progress == Progress::Owed).then_some(it))
    }

    pub fn is_out_of_reach(&self, obligation: Obligation) -> bool {
        matches!(
            self.obligations.get(&obligation),
            Some(Progress::OutOfReach(_))
        )
    }

    /// Why the backend cannot evaluate some obligation.
    pub fn out_of_reach(&self) -> Option<&str> {
        self.obligations.values().find_map(|it| match it {
            Progress::OutOfReach(why) => Some(why.as_str()),
            Progress::Owed | Progress::Met => None,
        })
    }

    /// What is to be said beside the failures: why the test did not get to its end, or why it has
    /// not passed though nothing failed.
    pub fn remark(&self) -> Option<String> {
        match &self.end {
            End::Unsupported(why) | End::Unresolved(why) | End::Setup(why) => Some(why.clone()),
            _ if !self.failures.is_empty() => None,
            _ => (self.overlooked().next())
                .map(|obligation| format!("nothing evaluated {obligation}"))
                .or(self.out_of_reach().map(String::from)),
        }
    }
}
