//! Writes a candidate as a test, and runs it.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering;

use evaluate::{Backend, Evaluation, Observation, Settings, Setup, Subject, Trial, evaluate};
use pipeline::Yaml;
use reduce::Candidate;
use testfile::{Language, ShortForm, Test};
use verdict::{Expect, Expected};

/// What messages call a candidate. The test's own name may be that of another format.
const NAME: &str = "candidate.test";

/// What stays the same for all of a case's candidates.
pub(crate) struct Bench<'a> {
    pub(crate) original: Subject<'a>,
    pub(crate) setup: &'a Setup,
    /// Those of the user's own run.
    pub(crate) ordinary: Settings,
    /// Those of a candidate, which may loop for ever.
    pub(crate) strict: Settings,
    /// The lines that every candidate starts with, without their comment marks.
    pub(crate) head: Vec<String>,
}

pub(crate) struct Parsed {
    pub(crate) text: String,
    test: Test,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(original: Subject<'a>, setup: &'a Setup, settings: &Settings) -> Self {
        let mut strict = settings.clone();
        strict.retain.contents = true;
        // The search has a candidate for each core.
        strict.device.threads = Some(NonZeroUsize::MIN);
        Self {
            original,
            setup,
            ordinary: settings.clone(),
            strict,
            head: Vec::new(),
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.ordinary.cancelled.load(Ordering::Relaxed)
    }

    /// The candidate with `pipeline` in place of its own.
    pub(crate) fn write(
        &self,
        candidate: &Candidate,
        pipeline: Option<&Yaml>,
    ) -> Result<Parsed, String> {
        let directives = candidate
            .directives
            .iter()
            .map(|it| format!("{}: {}", it.keyword, it.words.join(" ")));
        let sources = candidate.sources().into_iter();
        let sources = sources.map(|(stage, it)| (candidate.language.section(stage), it.into()));
        let form = ShortForm {
            head: self.head.iter().cloned().chain(directives).collect(),
            sections: sources
                .chain(included(candidate).into_iter().cloned())
                .collect(),
        };
        self.parse(
            pipeline.map_or_else(|| form.to_string(), |it| form.with_pipeline(it).to_string()),
        )
    }

    pub(crate) fn parse(&self, text: String) -> Result<Parsed, String> {
        let test = Test::parse(&text, NAME).map_err(|error| error.to_string())?;
        Ok(Parsed { text, test })
    }

    fn subject<'t>(&'t self, parsed: &'t Parsed) -> Subject<'t> {
        Subject {
            folder: self.original.folder,
            ..Subject::new(&parsed.test, &parsed.text, NAME)
        }
    }

    pub(crate) fn evaluate<'t>(
        &'t self,
        parsed: &'t Parsed,
        backends: &[&'t Backend],
        settings: &'t Settings,
    ) -> Evaluation<'t> {
        let trials = Vec::from_iter(backends.iter().map(|it| Trial::from(*it)));
        evaluate(self.subject(parsed), &trials, self.setup, settings)
    }

    /// A failure is expected here, so a driver is not started anew to confirm it.
    pub(crate) fn try_on<'t>(&'t self, parsed: &'t Parsed, backend: &'t Backend) -> Evaluation<'t> {
        let subject = Subject {
            rules: &|_, own| match own.verdict {
                Expect::Unsupported => own,
                _ => Expected {
                    verdict: Expect::XFail,
                    ..own
                },
            },
            ..self.subject(parsed)
        };
        evaluate(subject, &[backend.into()], self.setup, &self.strict)
    }
}

/// What a test came to on its one backend. An interrupted run has nothing.
pub(crate) fn observation<'e>(evaluation: &'e Evaluation<'_>) -> Option<&'e Observation> {
    evaluation.results().next().map(|it| &it.observation)
}

/// The files that the sources still name, themselves or through another. A test may have no others.
fn included(candidate: &Candidate) -> Vec<&(String, String)> {
    let mut texts = Vec::from_iter(candidate.sources().into_iter().map(|(_, it)| it));
    let mut files = Vec::new();
    while let Some(text) = texts.pop() {
        let is_use = |line: &&str| {
            line.contains("include")
                || candidate.language == Language::SLANG && line.contains("import")
        };
        let uses = Vec::from_iter(text.lines().filter(is_use))
            .join("\n")
            .replace('_', "-");
        for file in &candidate.includes {
            let name = file
                .0
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .trim_end_matches(".slang");
            if uses.contains(&name.replace('_', "-")) && !files.contains(&file) {
                files.push(file);
                texts.push(&file.1);
            }
        }
    }
    files
}
