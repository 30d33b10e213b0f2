//! Where `Expect: reference` gets its values.
//!
//! A test first runs with the poll open: the reference device gives each compiler's values, and a
//! driver waits. It then runs again with the poll closed, against the values of the majority.

use std::sync::Arc;

use pipeline::device::Execution;
use pipeline::variation::Variation;
use pipeline::{Ballot, Matter, Pipeline, Vote};
use verdict::{End, Failure, Outcome, Stage};

/// For each of a run's pipelines that has `Expect: reference`, what it gave.
pub(crate) type Ballots = Vec<Option<Arc<Execution>>>;

/// One compiler on the reference device, while the poll was open.
pub(crate) struct Voter {
    pub(crate) name: String,
    /// An index into the evaluation's groups.
    pub(crate) group: usize,
    pub(crate) program: usize,
    pub(crate) ballots: Ballots,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Poll<'a> {
    /// Empty while the poll is open.
    pub(crate) voters: &'a [Voter],
    /// The group of the backend that is running.
    pub(crate) group: usize,
    /// What that group's module gave under each variation, once a driver has dissented.
    pub(crate) varied: &'a [(Variation, Ballots)],
}

/// The vote on one pipeline.
pub(crate) struct Count {
    pub(crate) vote: Vote,
    /// Where the running backend's compiler is among those that voted.
    pub(crate) own: Option<usize>,
}

impl<'a> Poll<'a> {
    pub(crate) fn of(voters: &'a [Voter], group: usize) -> Self {
        let varied = &[];
        Self {
            voters,
            group,
            varied,
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.voters.is_empty()
    }

    fn own(&self) -> Option<&'a Voter> {
        self.voters.iter().find(|voter| voter.group == self.group)
    }

    /// What the running backend's compiler gave for the pipeline with this index.
    pub(crate) fn own_ballot(&self, index: usize) -> Option<&'a Arc<Execution>> {
        self.own()?.ballots.get(index)?.as_ref()
    }

    pub(crate) fn varied_ballots(&self, index: usize) -> Vec<(Variation, &'a Execution)> {
        let each = self.varied.iter();
        (each.filter_map(|(variation, all)| Some((*variation, all.get(index)?.as_deref()?))))
            .collect()
    }

    /// An invalid module has a say only if there is no other.
    pub(crate) fn count(&self, pipeline: &Pipeline, index: usize) -> Option<Count> {
        let cast =
            (self.voters.iter()).filter_map(|it| Some((it, it.ballots.get(index)?.as_deref()?)));
        let (invalid, valid): (Vec<_>, Vec<_>) =
            cast.partition(|(voter, _)| voter.outcome.failed_at(&Stage::Validate));
        let cast = if valid.is_empty() { invalid } else { valid };
        let ballots = cast.iter().map(|&(voter, execution)| Ballot {
            program: voter.program,
            execution,
        });
        Some(Count {
            vote: pipeline.vote(&Vec::from_iter(ballots), Matter::Reference)?,
            own: cast.iter().position(|(voter, _)| voter.group == self.group),
        })
    }

    /// What comes of a driver's result when no compiler has given values.
    pub(crate) fn without_values(&self) -> Outcome {
        let Some(Voter { name, outcome, .. }) = self.own() else {
            return End::Unsupported("`Expect: reference` has no values yet".into()).into();
        };
        let lacking = |why: &str| format!("`Expect: reference` has no values from {name}: {why}");
        match (&outcome.end, outcome.failures.last()) {
            (End::Unresolved(why) | End::Setup(why), _) => End::Unresolved(lacking(why)).into(),
            (_, Some(failure)) if failure.finding().is_some() => Outcome::from(Failure {
                message: lacking(&failure.message),
                ..failure.clone()
            }),
            (End::Unsupported(why), _) => End::Unsupported(lacking(why)).into(),
            (_, Some(failure)) => End::Unresolved(lacking(&failure.message)).into(),
            (_, None) => End::Unresolved(lacking("it did not execute the pipeline")).into(),
        }
    }
}
