//! What tells one fault from another: who has it, how it shows, and the features that it needs.

use evaluate::Backend;
use generate::Features;
use serde::{Deserialize, Serialize};
use verdict::attribution::{Attribution, Party};
use verdict::{Cause, Signature};

/// A fault that its diagnostic names is reduced at most so often, to learn how to steer clear of it.
const PATTERNS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// The name of its file. One that a rule or another test stands for has none.
    pub test: Option<String>,
    pub seed: u64,
    pub backend: String,
    /// The driver, or the links of the compiler, that have it.
    pub culprits: Vec<String>,
    /// `None` where crosslit itself could not run the program.
    pub signature: Option<Signature>,
    /// The failure's diagnostic, or the first line of its message.
    pub message: String,
    pub attribution: Option<Attribution>,
    /// The length of the source that fails.
    pub tokens: usize,
    /// The features of each smallest program that has shown it.
    pub(crate) patterns: Vec<Pattern>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Pattern(pub(crate) Features);

impl TryFrom<String> for Pattern {
    type Error = generate::UnknownFeature;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.to_string()
    }
}

/// What is known of a failure.
pub(crate) enum Acquaintance {
    /// The program has all the features of a known fault that shows in this way.
    Suspected(Features),
    /// Its diagnostic is known, and there is no more to learn about it.
    Familiar,
    New,
}

impl Fault {
    /// Whether a failure could be this fault, going by all but the program.
    fn may_be(&self, backend: &Backend, signature: Option<&Signature>) -> bool {
        let parts = Vec::from_iter(links(backend).chain(backend.name.device.as_deref()));
        self.signature.as_ref() == signature
            && self.culprits.iter().all(|it| parts.contains(&&**it))
    }

    /// A refusal says what is wrong. Wrong values, findings and crashes all look alike.
    fn is_named_by_diagnostic(&self) -> bool {
        (self.signature.as_ref())
            .is_some_and(|it| it.cause == Cause::Refused && it.diagnostic.is_some())
    }

    /// Whether a fault that has just been reduced on `backend` is this one.
    pub(crate) fn is_same(&self, new: &Self, backend: &Backend) -> bool {
        let includes = |own: &Pattern| new.patterns.iter().any(|it| it.0.includes(own.0));
        self.may_be(backend, new.signature.as_ref())
            && (self.is_named_by_diagnostic() || self.patterns.iter().any(includes))
    }
}

pub(crate) fn acquaintance<'a>(
    faults: impl Iterator<Item = &'a Fault>,
    backend: &Backend,
    signature: Option<&Signature>,
    features: Features,
) -> Acquaintance {
    let alike = Vec::from_iter(faults.filter(|it| it.may_be(backend, signature)));
    let is_familiar = |it: &&Fault| it.is_named_by_diagnostic() && it.patterns.len() >= PATTERNS;
    match (alike.iter().flat_map(|it| &it.patterns)).find(|it| features.includes(it.0)) {
        Some(pattern) => Acquaintance::Suspected(pattern.0),
        None if alike.iter().any(is_familiar) => Acquaintance::Familiar,
        None => Acquaintance::New,
    }
}

fn links(backend: &Backend) -> impl Iterator<Item = &str> {
    let links = backend.compiler.iter().flat_map(|it| it.definition.links());
    links.map(|it| it.name.as_str())
}

/// With no evidence either way, a failure to execute on a driver is put down to that driver, so
/// that it hides nothing on the other devices.
pub(crate) fn culprits(
    backend: &Backend,
    signature: Option<&Signature>,
    attribution: Option<&Attribution>,
) -> Vec<String> {
    let is_of_compiler = attribution
        .is_some_and(|it| matches!(it.party, Party::Compiler | Party::UndefinedBehaviour));
    let is_of_execution = signature.is_some_and(|it| it.stage.is_of_execution());
    if is_of_execution && !is_of_compiler && !backend.is_reference() {
        return Vec::from_iter(backend.name.device.as_deref().map(String::from));
    }
    let link = attribution.and_then(|it| it.link.as_deref());
    let is_named = |name: &&str| link.is_some_and(|link| link.split('+').any(|it| it == *name));
    let has_names = links(backend).any(|it| is_named(&it));
    (links(backend)
        .filter(|it| !has_names || is_named(it))
        .map(String::from))
    .collect()
}
