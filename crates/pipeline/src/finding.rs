//! Undefined behaviour that a checking device found.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    OutOfBounds,
    DataRace,
    UndefinedValue,
    UndefinedOperation,
    BarrierDivergence,
    NonUniformIndex,
    StepLimit,
}

impl FindingKind {
    pub const ALL: [Self; 7] = [
        Self::OutOfBounds,
        Self::DataRace,
        Self::UndefinedValue,
        Self::UndefinedOperation,
        Self::BarrierDivergence,
        Self::NonUniformIndex,
        Self::StepLimit,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfBounds => "out-of-bounds",
            Self::DataRace => "data-race",
            Self::UndefinedValue => "undefined-value",
            Self::UndefinedOperation => "undefined-operation",
            Self::BarrierDivergence => "barrier-divergence",
            Self::NonUniformIndex => "non-uniform-index",
            Self::StepLimit => "step-limit",
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("unknown finding `{0}`; the findings are {all}", all = FindingKind::ALL.map(FindingKind::name).join(", "))]
pub struct UnknownFinding(String);

impl FromStr for FindingKind {
    type Err = UnknownFinding;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.into_iter().find(|kind| kind.name() == name);
        known.ok_or_else(|| UnknownFinding(name.to_owned()))
    }
}

/// A finding that a test accepts: `data-race` anywhere, or `data-race(flag)` in one buffer or
/// variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Allowed {
    pub kind: FindingKind,
    /// The pipeline's name of a buffer or image, or the module's name of a variable.
    pub name: Option<String>,
}

impl Allowed {
    /// Whether a finding in the buffer or variable `name` is accepted. `None` asks whether it is
    /// accepted everywhere.
    pub fn covers(&self, kind: FindingKind, name: Option<&str>) -> bool {
        self.kind == kind && (self.name.is_none() || self.name.as_deref() == name)
    }
}

impl From<FindingKind> for Allowed {
    fn from(kind: FindingKind) -> Self {
        Self { kind, name: None }
    }
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{}({name})", self.kind),
            None => self.kind.fmt(f),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AllowedError {
    #[error(transparent)]
    Unknown(#[from] UnknownFinding),
    #[error("`{0}` is not about one buffer or variable, so it takes no name")]
    Nameless(FindingKind),
    #[error("write the name of a buffer or variable in parentheses, as in `{0}(flag)`")]
    Name(FindingKind),
}

impl FromStr for Allowed {
    type Err = AllowedError;

    fn from_str(text: &str) -> Result<Self, AllowedError> {
        use FindingKind::{DataRace, OutOfBounds};
        let Some((kind, rest)) = text.split_once('(') else {
            return Ok(text.parse::<FindingKind>()?.into());
        };
        let kind = kind.trim_end().parse()?;
        if !matches!(kind, DataRace | OutOfBounds) {
            return Err(AllowedError::Nameless(kind));
        }
        let name = rest.strip_suffix(')').map(str::trim);
        let name = name.filter(|name| !name.is_empty());
        let name = Some(name.ok_or(AllowedError::Name(kind))?.into());
        Ok(Self { kind, name })
    }
}

impl TryFrom<String> for Allowed {
    type Error = AllowedError;

    fn try_from(text: String) -> Result<Self, AllowedError> {
        text.parse()
    }
}

impl From<Allowed> for String {
    fn from(allowed: Allowed) -> Self {
        allowed.to_string()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// What happened, with the values involved.
    pub message: String,
    pub place: Place,
    /// The other access of a race, or where an undefined value came from.
    pub related: Option<Related>,
    /// The rule that was broken.
    pub rule: String,
    /// What the job had printed by then.
    #[serde(skip)]
    pub printed: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Related {
    pub message: String,
    pub place: Place,
    /// An undefined value came from a variable that nothing had written, or from an `undef`, which
    /// is what an optimiser makes of one.
    pub is_uninitialised: bool,
}

/// A point in a dispatch or a draw. A part that does not apply is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub invocation: Option<Invocation>,
    /// In a draw, it takes the place of `invocation`.
    #[serde(default)]
    pub shaded: Option<Shaded>,
    /// The instruction, as the module's listing has it.
    pub instruction: Option<String>,
    /// How many instructions of the module come before that one.
    pub index: Option<u32>,
    /// Where the module has debug information.
    pub source: Option<SourceLine>,
    /// The calls that lead to `source`, from the innermost, as far as they are known.
    pub calls: Vec<SourceLine>,
    /// How many dispatches of the job come before this one.
    pub dispatch: Option<usize>,
    /// That dispatch as the test has it, if the test has several or names its entry point.
    pub step: Option<NamedStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// From 1. It is 0 if the compiler gives none.
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedStep {
    /// From 1. A test that has only the one step gives it no number.
    pub number: Option<usize>,
    pub entry: Option<String>,
}

impl Finding {
    /// Its own place, and then the related one.
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        let related = self.related.iter_mut().map(|it| &mut it.place);
        [&mut self.place].into_iter().chain(related)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for NamedStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = self.number.map(|it| format!("step {it}"));
        let entry = self
            .entry
            .as_ref()
            .map(|it| format!("the entry point `{it}`"));
        f.write_str(&Vec::from_iter(number.into_iter().chain(entry)).join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub group: [u32; 3],
    pub local: [u32; 3],
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [i, j, k]) = (self.local, self.group);
        write!(f, "invocation ({x}, {y}, {z}) of group ({i}, {j}, {k})")
    }
}

/// What an invocation of a draw works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shaded {
    Vertex {
        index: u32,
        instance: u32,
    },
    Fragment {
        pixel: [u32; 2],
        /// If the shader runs for each sample.
        sample: Option<u32>,
        primitive: u32,
        instance: u32,
        /// The primitive does not cover it.
        is_helper: bool,
    },
}

impl fmt::Display for Shaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instance = match *self {
            Self::Vertex { index, instance } => {
                write!(f, "vertex {index}")?;
                instance
            }
            Self::Fragment {
                pixel: [x, y],
                sample,
                primitive,
                instance,
                is_helper,
            } => {
                if is_helper {
                    f.write_str("the helper invocation for ")?;
                }
                if let Some(sample) = sample {
                    write!(f, "sample {sample} of ")?;
                }
                write!(f, "pixel ({x}, {y}) of primitive {primitive}")?;
                instance
            }
        };
        match instance {
            0 => Ok(()),
            _ => write!(f, " of instance {instance}"),
        }
    }
}

/// Writes one indented line for each part, each after a line break.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(invocation) = &self.invocation {
            write!(f, "\n    by {invocation}")?;
        }
        if let Some(shaded) = &self.shaded {
            write!(f, "\n    by {shaded}")?;
        }
        if let Some(instruction) = &self.instruction {
            write!(f, "\n    at {instruction}")?;
        }
        if let Some(source) = &self.source {
            write!(f, "\n    from {source}")?;
        }
        for call in &self.calls {
            write!(f, "\n    called from {call}")?;
        }
        if let Some(step) = &self.step {
            write!(f, "\n    in {step}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}{}", self.kind, self.message, self.place)?;
        if let Some(Related { message, place, .. }) = &self.related {
            write!(f, "\n  {message}{place}")?;
        }
        write!(f, "\n  rule: {}", self.rule)
    }
}
