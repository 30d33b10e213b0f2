//! Runs a program on backends of one language.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use evaluate::{Backend, Evaluated, Evaluation, Settings, Subject, Trial, evaluate};
use generate::{Language, Sample};
use testfile::Test;
use verdict::attribution::Attribution;
use verdict::{Cause, End, Expect, Expected, Failure, Signature, Verdict, decide};

use crate::{Error, Hunt};

/// What messages call a program.
pub(crate) const NAME: &str = "program.test";

/// While a program that hangs is shrunk, each try gets the time limit divided by this.
const HASTE: u32 = 5;

pub(crate) struct Bench<'a> {
    pub(crate) hunt: &'a Hunt<'a>,
    /// The hunt's settings, with that shorter limit.
    hasty: Settings,
    pub(crate) panels: Vec<Panel>,
    tool_nanoseconds: AtomicU64,
}

/// The backends of one language. They are given tests that have no other.
pub(crate) struct Panel {
    pub(crate) language: Language,
    pub(crate) backends: Vec<Backend>,
}

/// What a program came to on a backend.
pub(crate) enum Seen {
    Passed,
    Unsupported,
    Wrong(Box<Symptom>),
}

/// How a program fails, and the party at fault.
pub(crate) type Judged = (Box<Symptom>, Option<Attribution>);

pub(crate) enum Symptom {
    /// The first failure, since later ones may follow from it.
    Failed(Failure),
    Unresolved(String),
}

impl Symptom {
    pub(crate) fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) => Some(failure),
            Self::Unresolved(_) => None,
        }
    }

    pub(crate) fn signature(&self) -> Option<Signature> {
        self.failure().map(Failure::signature)
    }

    fn is_like(&self, other: &Self) -> bool {
        let link = |it: &Self| it.failure().map(|it| it.link);
        self.signature() == other.signature() && link(self) == link(other)
    }

    /// Whether both are refusals at the same point, with different messages.
    pub(crate) fn is_rewording_of(&self, other: &Self) -> bool {
        let (Some(own), Some(others)) = (self.failure(), other.failure()) else {
            return false;
        };
        [own, others].iter().all(|it| it.cause == Cause::Refused)
            && (&own.stage, own.link) == (&others.stage, others.link)
            && !self.is_like(other)
    }

    pub(crate) fn headline(&self) -> &str {
        let text = match self {
            Self::Failed(failure) => failure.diagnostic.as_ref().unwrap_or(&failure.message),
            Self::Unresolved(message) => message,
        };
        text.lines().next().unwrap_or_default()
    }
}

impl Seen {
    fn of(result: &Evaluated<'_>) -> Result<Self, Error> {
        let outcome = &result.observation.outcome;
        let wrong = |symptom| Self::Wrong(Box::new(symptom));
        Ok(
            match (
                decide(outcome, &Expected::default()),
                outcome.failures.first(),
            ) {
                _ if let End::Setup(why) = &outcome.end => return Err(Error::Setup(why.clone())),
                (Verdict::Pass | Verdict::FlakyPass, _) => Self::Passed,
                (Verdict::Unsupported, _) => Self::Unsupported,
                (_, Some(failure)) => wrong(Symptom::Failed(failure.clone())),
                (_, None) => wrong(Symptom::Unresolved(outcome.remark().unwrap_or_default())),
            },
        )
    }
}

impl<'a> Bench<'a> {
    pub(crate) fn new(hunt: &'a Hunt<'a>) -> Result<Self, Error> {
        let panel = |language: Language| {
            let own = testfile::Language::new(language.extension());
            let takes_it = |backend: &&&Backend| {
                let first = backend
                    .compiler
                    .as_ref()
                    .and_then(|it| it.definition.links().first());
                backend.device.is_some() && first.is_some_and(|it| it.language == own)
            };
            let alone =
                |it: &&Backend| Backend::new(it.compiler.clone(), it.device.clone(), 0, it.api);
            let backends = Vec::from_iter(hunt.backends.iter().filter(takes_it).map(alone));
            (!backends.is_empty()).then_some(Panel { language, backends })
        };
        let panels = Vec::from_iter(Language::ALL.into_iter().filter_map(panel));
        match panels.is_empty() {
            true => Err(Error::NoBackend),
            false => Ok(Self {
                hunt,
                hasty: Settings {
                    timeout: hunt.settings.timeout.map(|it| it / HASTE),
                    ..hunt.settings.clone()
                },
                panels,
                tool_nanoseconds: AtomicU64::new(0),
            }),
        }
    }

    pub(crate) fn tool_time(&self) -> Duration {
        Duration::from_nanos(self.tool_nanoseconds.load(Ordering::Relaxed))
    }

    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        match self.hunt.settings.cancelled.load(Ordering::Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// One result for each backend, or none at all if the language cannot say the program.
    pub(crate) fn run(
        &self,
        sample: &Sample,
        language: Language,
        backends: &[&Backend],
    ) -> Result<Vec<Seen>, Error> {
        self.run_with(self.hunt.settings, sample, language, backends)
    }

    /// Whether a program fails as another did. The result of shrinking is judged with the full time limit.
    pub(crate) fn shows(
        &self,
        symptom: &Symptom,
        sample: &Sample,
        language: Language,
        backend: &Backend,
    ) -> Result<bool, Error> {
        let settings = match symptom.signature().map(|it| it.cause) {
            Some(Cause::TimedOut) => &self.hasty,
            _ => self.hunt.settings,
        };
        let seen = self.run_with(settings, sample, language, &[backend])?;
        Ok(matches!(&seen[..], [Seen::Wrong(it)] if it.is_like(symptom)))
    }

    fn run_with(
        &self,
        settings: &Settings,
        sample: &Sample,
        language: Language,
        backends: &[&Backend],
    ) -> Result<Vec<Seen>, Error> {
        // Where a failure is expected, a driver is not started anew to confirm it.
        let expected = |own: Expected| match own.verdict {
            Expect::Pass => Expected {
                verdict: Expect::XFail,
                ..own
            },
            _ => own,
        };
        self.evaluate(settings, sample, language, backends, expected, |it| {
            it.results().map(Seen::of).collect()
        })
    }

    /// Runs a program as `run` would. If it fails on `subject`, gives the symptom and the party.
    pub(crate) fn judge(
        &self,
        sample: &Sample,
        panel: &Panel,
        subject: &Backend,
    ) -> Result<Option<Judged>, Error> {
        let backends = witnesses_and(subject, panel);
        let judge = |evaluation: &mut Evaluation<'_>| {
            let parties = evaluation.judge();
            let own =
                (evaluation.results().zip(parties)).find(|it| it.0.backend.name == subject.name);
            let Some((result, party)) = own else {
                return Ok(None);
            };
            Ok(match Seen::of(result)? {
                Seen::Wrong(symptom) => Some((symptom, party)),
                Seen::Passed | Seen::Unsupported => None,
            })
        };
        let settings = self.hunt.settings;
        self.evaluate(
            settings,
            sample,
            panel.language,
            &backends,
            |own| own,
            judge,
        )
    }

    fn evaluate<T: Default>(
        &self,
        settings: &Settings,
        sample: &Sample,
        language: Language,
        backends: &[&Backend],
        expected: fn(Expected) -> Expected,
        read: impl FnOnce(&mut Evaluation<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(text) = sample.test(&[language]).map(|it| it.to_string()) else {
            return Ok(T::default());
        };
        let test = parse(&text)?;
        let subject = Subject {
            rules: &|_, own| expected(own),
            ..Subject::new(&test, &text, NAME)
        };
        let trials = Vec::from_iter(backends.iter().map(|&it| Trial::from(it)));
        let mut evaluation = evaluate(subject, &trials, self.hunt.setup, settings);
        let time: Duration = evaluation
            .results()
            .map(|it| it.observation.outcome.tool_time)
            .sum();
        self.tool_nanoseconds
            .fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
        let result = read(&mut evaluation);
        self.check_cancelled().and(result)
    }
}

/// The subject, and the backends that are evidence about it: the other compilers of its language on
/// the reference device, with no link that the subject lacks.
pub(crate) fn witnesses_and<'p>(subject: &Backend, panel: &'p Panel) -> Vec<&'p Backend> {
    let is_chain = |it: &Backend| it.name.compiler.as_ref().is_some_and(|it| it.contains('+'));
    let is_witness =
        |it: &Backend| it.is_reference() && (!is_chain(it) || starts_with(subject, it));
    (panel
        .backends
        .iter()
        .filter(|it| it.name == subject.name || is_witness(it)))
    .collect()
}

/// Whether one backend's compiler is another's, or goes on from it.
pub(crate) fn starts_with(whole: &Backend, start: &Backend) -> bool {
    let (Some(whole), Some(start)) = (&whole.name.compiler, &start.name.compiler) else {
        return false;
    };
    (whole.strip_prefix(&**start)).is_some_and(|rest| rest.is_empty() || rest.starts_with('+'))
}

pub(crate) fn parse(text: &str) -> Result<Test, Error> {
    Test::parse(text, NAME).map_err(|it| Error::Unreadable(it.to_string()))
}
