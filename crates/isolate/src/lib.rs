//! Turns a failing test into the smallest one that fails in the same way.
//!
//! [`Case::open`] runs the test, and chooses the *subject*, on which it fails, and the *witnesses*,
//! on which it passes. The `reduce` crate then proposes smaller tests, and this crate judges them.
//! It never trades a fault for undefined behaviour: see [`examiner`] for what each must meet.

mod bench;
mod examiner;
mod long_form;
mod module;
mod panel;
mod passes;
mod short_form;
mod symptom;

use std::num::NonZeroUsize;
use std::time::Instant;

use evaluate::{Backend, Settings, Setup, Subject};
use reduce::Candidate;
use verdict::attribution::Attribution;
use verdict::{Failure, Stage};

use bench::Bench;
use examiner::Examiner;
use panel::Panel;
pub use passes::GuiltyPass;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it fails on none of its backends, so there is nothing to reduce{0}")]
    Passes(String),
    #[error(
        "it fails at `{stage}` on {subject}, and passes on no backend that takes the same source, so \
         nothing would tell the fault from a mistake in a smaller test; add one with `--backend`"
    )]
    NoWitness { subject: String, stage: Stage },
    #[error("it cannot be written in the short form: {0}")]
    Form(String),
    #[error("it cannot be reduced, because {0}")]
    Unsound(String),
    #[error("`--module` cannot be used: {0}")]
    NoModule(String),
    #[error("{0}")]
    Setup(String),
    #[error("the run was interrupted")]
    Cancelled,
}

/// Which of the backends that pass are witnesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witnesses {
    All,
    /// The one that is most like the subject.
    Nearest,
}

/// Hears of a reduction while it goes on, from any thread.
pub trait Progress: Sync {
    fn tried(&self) {}

    /// `test` is the best so far, and `length` that of its source.
    fn improved(&self, _test: &str, _length: (usize, &'static str)) {}
}

/// A test that fails, and the backends that judge its smaller versions.
pub struct Case<'a> {
    bench: Bench<'a>,
    panel: Panel,
    candidate: Candidate,
    /// The candidate as a test, with its expected values.
    text: String,
}

impl<'a> Case<'a> {
    /// The first of `backends` on which the test fails is the subject.
    pub fn open(
        subject: Subject<'a>,
        backends: &[&Backend],
        witnesses: Witnesses,
        setup: &'a Setup,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let mut bench = Bench::new(subject, setup, settings);
        let panel = Panel::choose(&bench, backends, witnesses)?;
        let candidate;
        (bench.head, candidate) = match &subject.test.body {
            testfile::Body::Program(program) => short_form::read(&subject, program, &panel)?,
            testfile::Body::Script(script) => long_form::read(&bench, script, &panel)?,
        };
        Self::start(bench, panel, candidate)
    }

    fn start(
        mut bench: Bench<'a>,
        mut panel: Panel,
        mut candidate: Candidate,
    ) -> Result<Self, Error> {
        let text = examiner::calibrate(&mut bench, &mut panel, &mut candidate)?;
        Ok(Self {
            bench,
            panel,
            candidate,
            text,
        })
    }

    pub fn subject(&self) -> &Backend {
        &self.panel.subject
    }

    pub fn witnesses(&self) -> &[Backend] {
        &self.panel.witnesses
    }

    pub fn stage(&self) -> &Stage {
        &self.panel.symptom.signature.stage
    }

    /// Whether the witness gave the expected values only because it was the first in a tie.
    pub fn is_tied(&self) -> bool {
        self.panel.is_tied
    }

    /// Why the test may shrink to SPIR-V that is invalid, if it may.
    pub fn lack_of_validator(&self) -> Option<&str> {
        let is_module = self.candidate.language == testfile::Language::SPIRV_ASSEMBLY;
        self.panel.unvalidated.as_deref().filter(|_| is_module)
    }

    /// The smallest test so far.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn length(&self) -> (usize, &'static str) {
        self.candidate.length()
    }

    pub fn is_cancelled(&self) -> bool {
        self.bench.is_cancelled()
    }

    /// Shrinks the test until it can be no smaller, the deadline has passed or the run is interrupted.
    pub fn reduce(
        &mut self,
        threads: NonZeroUsize,
        deadline: Option<Instant>,
        progress: &dyn Progress,
    ) -> Result<(), Error> {
        let examiner = Examiner::new(&self.bench, &self.panel, deadline, progress);
        self.candidate = reduce::reduce(self.candidate.clone(), &examiner, threads);
        let (text, error) = examiner.finish();
        self.text = text.unwrap_or(std::mem::take(&mut self.text));
        // Ctrl-C may come between two tries, where no try reports it.
        let error = error.or(self.is_cancelled().then_some(Error::Cancelled));
        error.map_or(Ok(()), Err)
    }

    /// Runs the smallest test as `run` would. `None` is that it does not fail again.
    pub fn confirm(&self) -> Option<(Failure, Option<Attribution>)> {
        let (test, settings) = (
            self.bench.parse(self.text.clone()).ok()?,
            &self.bench.ordinary,
        );
        let mut evaluation = self.bench.evaluate(&test, &self.panel.in_order(), settings);
        let parties = evaluation.judge();
        let mut results = evaluation.results().zip(parties);
        let (result, party) = results.find(|(it, _)| it.backend.name == self.panel.subject.name)?;
        Some((
            self.panel.symptom.among(&result.observation)?.clone(),
            party,
        ))
    }
}

/// How many tokens a source has, as [`Case::length`] counts them.
pub fn length(language: testfile::Language, source: &str) -> usize {
    Candidate::new(language, source.into()).length().0
}

/// The versions of the programs and drivers of `backends`, each once.
pub fn versions<'b>(backends: impl Iterator<Item = &'b Backend>) -> Vec<String> {
    let (mut asked, mut versions) = (Vec::new(), Vec::new());
    for backend in backends {
        for link in backend.compiler.iter().flat_map(|it| it.links()) {
            if link.program.is_none() || !asked.contains(&&link.program) {
                asked.push(&link.program);
                versions.extend(link.version());
            }
        }
        versions.extend(backend.device.as_ref().and_then(|it| it.device.version()));
    }
    let mut once = std::collections::HashSet::new();
    versions.retain(|it| once.insert(it.clone()));
    versions
        .iter()
        .map(|it| it.replace(char::is_control, " "))
        .collect()
}
