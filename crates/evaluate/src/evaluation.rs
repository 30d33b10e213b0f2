//! One test on all its backends.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use verdict::attribution::Values;
use verdict::{End, Expected, Obligation, Outcome, Verdict, decide};

use crate::group::{Group, Premises};
use crate::poll::{Poll, Voter};
use crate::shared::Shared;
use crate::{Backend, Observation, STACK_SIZE, Settings, Setup, Subject};

/// A backend of the test.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub backend: &'a Backend,
    /// One that is not wanted gets no result, but may still be asked for evidence. So a result is
    /// the same in a part of a run as in the whole.
    pub is_wanted: bool,
}

impl<'a> From<&'a Backend> for Trial<'a> {
    fn from(backend: &'a Backend) -> Self {
        let is_wanted = true;
        Self { backend, is_wanted }
    }
}

/// What a test came to on its backends. [`Evaluation::judge`] says who is at fault.
pub struct Evaluation<'a> {
    pub(crate) premises: Premises<'a>,
    /// One for each compiler, in the order of the backends.
    pub(crate) groups: Vec<Group<'a>>,
    pub(crate) voters: Vec<Voter>,
}

/// The test on one backend.
pub struct Evaluated<'a> {
    pub backend: &'a Backend,
    /// What the test's directives expect, before any rule.
    pub own: Expected,
    pub expected: Expected,
    pub observation: Observation,
    /// 0 for a test that was not run.
    pub attempts: u32,
    pub time: Duration,
    /// The compiler's output has failed some stage other than `golden`, and not just on a driver.
    pub has_wrong_module: bool,
}

impl<'a> Evaluated<'a> {
    pub fn without_running(backend: &'a Backend, end: End) -> Self {
        Self {
            backend,
            own: Expected::default(),
            expected: Expected::default(),
            observation: Outcome::from(end).into(),
            attempts: 0,
            time: Duration::ZERO,
            has_wrong_module: false,
        }
    }

    pub fn verdict(&self) -> Verdict {
        decide(&self.observation.outcome, &self.expected)
    }
}

/// Takes a test through its backends. Those of one compiler must be next to each other, with the
/// reference device first. Once the run is interrupted, no further backend gets a result.
pub fn evaluate<'a>(
    subject: Subject<'a>,
    trials: &[Trial<'a>],
    setup: &'a Setup,
    settings: &'a Settings,
) -> Evaluation<'a> {
    let premises = Premises {
        subject,
        setup,
        settings,
    };
    let by_compiler = trials.chunk_by(|a, b| a.backend.name.compiler == b.backend.name.compiler);
    let mut compilers = trials.iter().flat_map(|it| &it.backend.compiler);
    let shared = Arc::new(Shared::new(compilers.any(|it| it.definition.is_chain())));
    let groups = by_compiler.map(|trials| {
        let wanted = trials.iter().filter(|it| it.is_wanted).map(|it| it.backend);
        Group::new(
            premises,
            trials[0].backend,
            wanted.collect(),
            shared.clone(),
        )
    });
    let mut evaluation = Evaluation {
        premises,
        groups: groups.collect(),
        voters: Vec::new(),
    };
    side_by_side(&mut evaluation.groups, settings, |_, group| {
        group.run_wanted()
    });
    if evaluation.results().any(|it| it.observation.is_polled()) {
        evaluation.hold_poll();
    }
    evaluation
}

impl<'a> Evaluation<'a> {
    /// In the order of the backends.
    pub fn results(&self) -> impl Iterator<Item = &Evaluated<'a>> {
        self.groups.iter().flat_map(|group| &group.results)
    }

    /// The backends that gave values for `Expect: reference`, in order.
    pub fn voters(&self) -> impl Iterator<Item = &str> {
        self.voters.iter().map(|voter| voter.name.as_str())
    }

    /// What the module of one of [`Self::results`] comes to on the reference device under each
    /// variation that it can feel, unless one of them gives no answer.
    pub fn variations(&mut self, result: usize) -> Option<&[Observation]> {
        let groups = self.groups.iter().enumerate();
        let mut owners =
            groups.flat_map(|(index, it)| std::iter::repeat_n(index, it.results.len()));
        let index = owners.nth(result)?;
        self.groups[index].varied(Poll::of(&self.voters, index), None)
    }

    pub(crate) fn program_of(&self, backend: &Backend) -> usize {
        backend.program_among(self.groups.iter().map(|group| group.first))
    }

    fn hold_poll(&mut self) {
        for index in 0..self.groups.len() {
            let program = self.program_of(self.groups[index].first);
            let group = &mut self.groups[index];
            let name = group.probe().name.to_string();
            if group.first.device.is_some() {
                self.voters
                    .extend(group.plain(Poll::default(), None).map(|seen| Voter {
                        name,
                        group: index,
                        program,
                        ballots: seen.ballots(),
                        outcome: seen.outcome.clone(),
                    }));
            }
        }
        let voters = &self.voters;
        side_by_side(&mut self.groups, self.premises.settings, |group, it| {
            it.run_polled(Poll::of(voters, group));
        });
        // A driver that has the values is a second opinion too.
        let agrees = |it: &Evaluated<'_>| {
            let seen = &it.observation;
            !it.backend.is_reference()
                && seen.values() == Values::Right
                && seen.outcome.out_of_reach().is_none()
        };
        if self.results().any(agrees) {
            for result in self.groups.iter_mut().flat_map(|group| &mut group.results) {
                result.observation.outcome.waive(Obligation::SecondOpinion);
            }
        }
    }
}

/// Calls `work` with each group and its index, on as many threads as the settings allow.
fn side_by_side<'a>(
    groups: &mut [Group<'a>],
    settings: &Settings,
    work: impl Fn(usize, &mut Group<'a>) + Sync,
) {
    let threads = (settings.compilers_at_once.map_or(1, NonZeroUsize::get)).min(groups.len());
    let queue = Mutex::new(groups.iter_mut().enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let worker = || std::iter::from_fn(next).for_each(|(index, group)| work(index, group));
    std::thread::scope(|scope| {
        for _ in 1..threads {
            // A system that refuses more threads still gets the work done.
            _ = (std::thread::Builder::new().stack_size(STACK_SIZE)).spawn_scoped(scope, worker);
        }
        worker();
    });
}
