//! What is known of a test on its backends, as far as it bears on whose fault a failure is.

use std::collections::HashMap;

use pipeline::Distance;
use pipeline::device::Api;
use pipeline::finding::FindingKind;
use pipeline::variation::Variation;

use crate::{Failure, Stage};

/// What a device is to crosslit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It checks what it executes, and can make other legal choices.
    Reference,
    /// A Vulkan or OpenCL driver. A program of the user's can be given it too.
    Driver,
    /// A program that executes whole jobs on a device of its own.
    External,
}

/// One run of the test.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    /// The backend.
    pub name: String,
    /// `None` if the backend has no device.
    pub role: Option<Role>,
    /// The stages that ran.
    pub ran: Vec<Stage>,
    pub failed: Vec<Stage>,
    /// The first link whose output is not valid.
    pub invalid_link: Option<usize>,
    pub finding: Option<FindingKind>,
    /// The finding is a value from a variable that nothing had written.
    pub is_uninitialised: bool,
    pub values: Values,
    pub variation: Option<Variation>,
    /// A group waited for another group of its dispatch.
    pub groups_wait: bool,
    /// The elements that vary between legal results were left out of the comparison.
    pub varying_is_excused: bool,
}

/// What the executions of a run were worth.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Values {
    /// Some job was not executed to its end.
    #[default]
    Unknown,
    Right,
    Wrong {
        /// Equal where two backends went wrong in the same way.
        digest: u64,
        distance: Distance,
        /// `Expect: reference` took its values from the first compiler of a tie.
        is_tied: bool,
    },
}

/// One compiler, and all that is known of its output.
#[derive(Clone, Debug, Default)]
pub struct Testimony {
    /// Equal for two compilers that run one program for one target.
    pub program: usize,
    /// Equal for two compilers that are given the same source text.
    pub source: usize,
    /// What the test's `FLAGS` lines give it.
    pub flags: Vec<String>,
    /// The prefixes of the test's check lines that name it or its target.
    pub check_prefixes: Vec<String>,
    pub api: Option<Api>,
    pub links: Vec<LinkFacts>,
    pub is_assembler: bool,
    /// The language gives every variable a first value, as WGSL does.
    pub initialises_variables: bool,
    /// The run that was made with the options of the whole run: on the reference device, or on none
    /// if the test executes nothing.
    pub plain: Answer<Witness>,
    /// A run on the reference device for each other legal choice that the module can feel.
    pub varied: Answer<Vec<Witness>>,
    /// The index of the testimony of this compiler with its optimiser off, which may be this one.
    pub unoptimised: Answer<usize>,
    /// A run on the reference device without the bounds checks that the compiler adds for WGSL.
    pub without_bounds_checks: Answer<Witness>,
    /// For each edit that was asked about, the index of the testimony of the chain that it makes.
    pub edited: HashMap<Edit, Answer<usize>>,
    /// The runs on other devices that were made anyway.
    pub elsewhere: Vec<Witness>,
    /// It was made of another compiler of the test, as evidence, and is no backend that was selected.
    pub is_copy: bool,
}

/// One link of a compiler.
#[derive(Clone, Debug)]
pub struct LinkFacts {
    pub name: String,
    /// Its output is no text.
    pub writes_a_module: bool,
    /// It writes what it takes, so the chain is whole without it.
    pub keeps_language: bool,
    /// With no flags of a test, it is sure not to optimise.
    pub is_unoptimised: bool,
}

/// Makes a chain into a witness about its links.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// The links after this one are dropped.
    pub last: usize,
    pub change: Option<(usize, Change)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    Omit,
    /// By one of the other compilers that have its language and its target. They count from 0.
    Replace(usize),
}

#[derive(Clone, Debug, Default)]
pub enum Answer<T> {
    #[default]
    NotAsked,
    Unavailable,
    Given(T),
}

impl<T> From<Option<T>> for Answer<T> {
    fn from(answer: Option<T>) -> Self {
        answer.map_or(Self::Unavailable, Self::Given)
    }
}

/// Evidence that is needed: the field of a compiler's [`Testimony`] that is to be filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Question {
    pub compiler: usize,
    pub topic: Topic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Plain,
    Varied,
    Unoptimised,
    WithoutBoundsChecks,
    Edited(Edit),
}

/// The failure to be attributed.
#[derive(Clone, Copy, Debug)]
pub struct Accused<'a> {
    pub failure: &'a Failure,
    /// The run that had it.
    pub witness: &'a Witness,
    /// An index into the testimonies.
    pub compiler: usize,
}

/// A testimony with its index, so that it can ask for what it lacks.
#[derive(Clone, Copy)]
pub(super) struct Attested<'a> {
    pub(super) index: usize,
    all: &'a [Testimony],
}

impl<'a> Attested<'a> {
    pub(super) fn new(index: usize, all: &'a [Testimony]) -> Self {
        Self { index, all }
    }

    pub(super) fn facts(self) -> &'a Testimony {
        &self.all[self.index]
    }

    /// The test's other compilers.
    pub(super) fn others(self) -> impl Iterator<Item = Self> {
        let all = (0..self.all.len()).map(move |index| Self { index, ..self });
        all.filter(move |other| other.index != self.index && !other.facts().is_copy)
    }

    /// The other compilers that were given the same source text, and the same macros.
    pub(super) fn peers(self) -> impl Iterator<Item = Self> {
        (self.others()).filter(move |other| {
            other.facts().source == self.facts().source && other.macros() == self.macros()
        })
    }

    /// Those that its flags define, as `-DNAME` or as `-D NAME`.
    fn macros(self) -> Vec<&'a str> {
        let mut words = self.facts().flags.iter();
        let mut macros = Vec::new();
        while let Some(word) = words.next() {
            match word.strip_prefix("-D") {
                Some("") => macros.extend(words.next().map(String::as_str)),
                definition => macros.extend(definition),
            }
        }
        macros
    }

    pub(super) fn is_independent_of(self, other: Self) -> bool {
        self.facts().program != other.facts().program
    }

    pub(super) fn plain(self) -> Result<Option<&'a Witness>, Question> {
        self.ask(Topic::Plain, &self.facts().plain)
    }

    pub(super) fn varied(self) -> Result<Option<&'a [Witness]>, Question> {
        let varied = self.ask(Topic::Varied, &self.facts().varied)?;
        Ok(varied.map(Vec::as_slice))
    }

    pub(super) fn unoptimised(self) -> Result<Option<Self>, Question> {
        let index = self.ask(Topic::Unoptimised, &self.facts().unoptimised)?;
        Ok(index.map(|&index| Self { index, ..self }))
    }

    pub(super) fn without_bounds_checks(self) -> Result<Option<&'a Witness>, Question> {
        self.ask(
            Topic::WithoutBoundsChecks,
            &self.facts().without_bounds_checks,
        )
    }

    pub(super) fn edited(self, edit: Edit) -> Result<Option<Self>, Question> {
        let answer = self.facts().edited.get(&edit).unwrap_or(&Answer::NotAsked);
        let index = self.ask(Topic::Edited(edit), answer)?;
        Ok(index.map(|&index| Self { index, ..self }))
    }

    fn ask<T>(self, topic: Topic, answer: &'a Answer<T>) -> Result<Option<&'a T>, Question> {
        let compiler = self.index;
        match answer {
            Answer::NotAsked => Err(Question { compiler, topic }),
            Answer::Unavailable => Ok(None),
            Answer::Given(it) => Ok(Some(it)),
        }
    }
}

impl Testimony {
    /// Check lines are written for one target, and some for one compiler.
    pub(super) fn has_checks_of(&self, other: &Self) -> bool {
        self.api == other.api && self.check_prefixes == other.check_prefixes
    }
}

impl Witness {
    pub(super) fn failed_at(&self, stage: &Stage) -> bool {
        self.failed.iter().any(|own| stage.covers(own))
    }

    pub(super) fn passed(&self, stage: &Stage) -> bool {
        self.ran.contains(stage) && !self.failed_at(stage)
    }

    pub(super) fn is_invalid(&self) -> bool {
        self.failed_at(&Stage::Validate) || self.failed_at(&Stage::Capabilities)
    }

    pub(super) fn is_right(&self) -> bool {
        self.values == Values::Right
    }

    /// Whether a failure is in what a device did. A script checks what `%offloader` printed.
    pub(super) fn is_about_values(&self, failure: &Failure) -> bool {
        failure.stage.is_of_execution()
            || failure.stage == Stage::Check
                && self.distance().is_some()
                && !self.failed_at(&Stage::Compare)
    }

    /// How far its values are from the expected ones, if they are wrong.
    pub(super) fn distance(&self) -> Option<Distance> {
        match self.values {
            Values::Wrong { distance, .. } => Some(distance),
            Values::Unknown | Values::Right => None,
        }
    }

    /// Such as `dxc-dxil/reference with subgroups of 4`.
    pub(super) fn describe(&self) -> String {
        match self.variation {
            Some(it) => format!("{} with {} (`--variation {it}`)", self.name, it.describe()),
            None => self.name.clone(),
        }
    }
}
