//! Finds the edits of a pass that the judge accepts.
//!
//! Edits are tried in a fixed order. Further threads try those that would come next if each try
//! failed, and the first success in that order wins, so they change only the time that it takes.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::num::NonZeroUsize;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::candidate::Size;
use crate::{Candidate, Judge, Traced};

/// A judge may run compilers and a device, which recurse.
const STACK_SIZE: usize = 64 << 20;

pub(crate) type Pass = for<'a> fn(Subject<'a>) -> Edits<'a>;

/// What a pass works on.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) best: &'a Candidate,
    pub(crate) trace: &'a dyn Fn(&Candidate) -> Vec<Traced>,
}

/// The result of some edits, by their numbers. An edit that clashes with an earlier one is left out.
type Apply<'a> = Box<dyn Fn(&[usize]) -> Option<Candidate> + 'a>;

pub(crate) struct Edits<'a> {
    count: usize,
    grain: Grain,
    apply: Apply<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    /// Most are likely to be accepted: try all, then each half, and so on.
    Together,
    Singly,
}

impl<'a> Edits<'a> {
    /// `apply` gets the chosen edits: first those that have been accepted, and then those on trial.
    pub(crate) fn new<E: 'a>(
        grain: Grain,
        edits: Vec<E>,
        apply: impl Fn(&[&E]) -> Option<Candidate> + 'a,
    ) -> Self {
        Self {
            count: edits.len(),
            grain,
            apply: Box::new(move |chosen| {
                apply(&Vec::from_iter(chosen.iter().map(|&it| &edits[it])))
            }),
        }
    }

    pub(crate) fn none() -> Self {
        Self::new(Grain::Singly, Vec::<()>::new(), |_| None)
    }
}

pub(crate) struct Search<'j, J> {
    judge: &'j J,
    threads: NonZeroUsize,
    best: Candidate,
    size: Size,
    refused: FxHashSet<u64>,
}

/// The runs of edits that are still to be tried. The next is last.
type Agenda = Vec<Range<usize>>;

struct Trial {
    candidate: Candidate,
    edits: Range<usize>,
    /// What is left to try if this one succeeds.
    rest: Agenda,
}

impl<'j, J: Judge> Search<'j, J> {
    pub(crate) fn new(best: Candidate, judge: &'j J, threads: NonZeroUsize) -> Self {
        Self {
            judge,
            threads,
            size: best.size(),
            best,
            refused: FxHashSet::default(),
        }
    }

    pub(crate) fn into_best(self) -> Candidate {
        self.best
    }

    /// Tries one change, which need not make the candidate smaller.
    pub(crate) fn offer(&mut self, change: impl Fn(&Candidate) -> Candidate) {
        let candidate = change(&self.best);
        if candidate != self.best
            && !self.judge.should_stop()
            && let Some(proof) = self.judge.examine(&candidate)
        {
            self.accept(candidate, proof);
        }
    }

    /// Runs the passes in turn until none makes progress, and says whether any did.
    pub(crate) fn run_all(&mut self, passes: &[Pass]) -> bool {
        let (before, mut idle) = (self.size, 0);
        for pass in passes.iter().cycle() {
            if idle == passes.len() || self.judge.should_stop() {
                break;
            }
            let size = self.size;
            self.run(*pass);
            idle = if self.size < size { 0 } else { idle + 1 };
        }
        self.size < before
    }

    fn run(&mut self, pass: Pass) {
        let (base, judge) = (self.best.clone(), self.judge);
        let trace = |candidate: &Candidate| judge.trace(candidate);
        let edits = pass(Subject {
            best: &base,
            trace: &trace,
        });
        let mut agenda = match edits.grain {
            Grain::Together => Vec::from_iter((edits.count > 0).then_some(0..edits.count)),
            Grain::Singly => (0..edits.count).rev().map(|it| it..it + 1).collect(),
        };
        let mut accepted = Vec::new();
        while !agenda.is_empty() && !judge.should_stop() {
            let trials = self.next_trials(&edits, &accepted, &mut agenda);
            let proofs = self.examine(&trials);
            for (trial, proof) in trials.into_iter().zip(proofs) {
                let Some(proof) = proof else {
                    self.refused.insert(digest(&trial.candidate));
                    continue;
                };
                accepted.extend(trial.edits);
                agenda = trial.rest;
                self.accept(trial.candidate, proof);
                break;
            }
        }
    }

    /// One for each thread. The agenda is left as it would be if they all failed.
    fn next_trials(
        &self,
        edits: &Edits<'_>,
        accepted: &[usize],
        agenda: &mut Agenda,
    ) -> Vec<Trial> {
        let mut trials = Vec::new();
        while trials.len() < self.threads.get()
            && !self.judge.should_stop()
            && let Some(run) = agenda.pop()
        {
            let chosen = Vec::from_iter(accepted.iter().copied().chain(run.clone()));
            match (edits.apply)(&chosen) {
                Some(candidate) if candidate == self.best => continue,
                Some(it) if it.size() < self.size && !self.refused.contains(&digest(&it)) => {
                    trials.push(Trial {
                        candidate: it,
                        edits: run.clone(),
                        rest: agenda.clone(),
                    });
                }
                _ => {}
            }
            if run.len() > 1 {
                let middle = run.start + run.len() / 2;
                agenda.extend([middle..run.end, run.start..middle]);
            }
        }
        trials
    }

    fn examine(&self, trials: &[Trial]) -> Vec<Option<J::Proof>> {
        let (judge, Some((first, others))) = (self.judge, trials.split_first()) else {
            return Vec::new();
        };
        std::thread::scope(|scope| {
            let started = Vec::from_iter(others.iter().map(|trial| {
                let builder = std::thread::Builder::new().stack_size(STACK_SIZE);
                builder.spawn_scoped(scope, || judge.examine(&trial.candidate))
            }));
            let mut proofs = vec![judge.examine(&first.candidate)];
            for (thread, trial) in started.into_iter().zip(others) {
                proofs.push(match thread {
                    Ok(thread) => thread
                        .join()
                        .unwrap_or_else(|it| std::panic::resume_unwind(it)),
                    Err(_) => judge.examine(&trial.candidate),
                });
            }
            proofs
        })
    }

    fn accept(&mut self, candidate: Candidate, proof: J::Proof) {
        self.judge.improved(&candidate, proof);
        (self.size, self.best) = (candidate.size(), candidate);
    }
}

fn digest(candidate: &Candidate) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(candidate)
}
