//! What happened when a test ran, before anyone asks what was expected.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use pipeline::finding::FindingKind;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order in which they happened.
    pub failures: Vec<Failure>,
    /// The stages that ran, whether they failed or not.
    pub ran: Vec<Stage>,
    pub end: End,
    /// Why a module went unvalidated, if one did.
    pub validation_skipped: Option<String>,
    /// The failure of a compile or an execution that was then done again.
    pub retried: Option<String>,
    /// The time spent in compilers and validators.
    pub tool_time: Duration,
    /// What a front door wants to show even for a test that passed.
    pub log: String,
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

impl Outcome {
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
        self.fail(failure);
        self.end = End::TimedOut;
    }

    pub fn failed_at(&self, stage: &Stage) -> bool {
        self.failures.iter().any(|f| stage.covers(&f.stage))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub stage: Stage,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<FindingKind>,
    /// The tool's command line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

impl Failure {
    pub fn new(stage: Stage, message: impl Into<String>) -> Self {
        Self {
            stage,
            message: message.into(),
            finding: None,
            command: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Stage {
    Compile,
    Validate,
    /// One of a compiler's own validators, written `validate:NAME`.
    Validator(String),
    Capabilities,
    Check,
    Golden,
    Execute,
    Compare,
    Script,
}

impl Stage {
    const PLAIN: [Self; 8] = [
        Self::Compile,
        Self::Validate,
        Self::Capabilities,
        Self::Check,
        Self::Golden,
        Self::Execute,
        Self::Compare,
        Self::Script,
    ];

    /// Whether naming this stage names `other`. `validate` names every validator.
    pub fn covers(&self, other: &Self) -> bool {
        self == other || matches!((self, other), (Self::Validate, Self::Validator(_)))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Compile => "compile",
            Self::Validate => "validate",
            Self::Validator(name) => return write!(f, "validate:{name}"),
            Self::Capabilities => "capabilities",
            Self::Check => "check",
            Self::Golden => "golden",
            Self::Execute => "execute",
            Self::Compare => "compare",
            Self::Script => "script",
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "unknown stage `{0}`; the stages are {all} and validate:NAME",
    all = Stage::PLAIN.map(String::from).join(", ")
)]
pub struct UnknownStage(String);

impl FromStr for Stage {
    type Err = UnknownStage;

    fn from_str(name: &str) -> Result<Self, UnknownStage> {
        match name.strip_prefix("validate:") {
            Some(validator) if !validator.is_empty() => Ok(Self::Validator(validator.into())),
            _ => (Self::PLAIN.into_iter())
                .find(|stage| stage.to_string() == name)
                .ok_or_else(|| UnknownStage(name.into())),
        }
    }
}

impl TryFrom<String> for Stage {
    type Error = UnknownStage;

    fn try_from(name: String) -> Result<Self, UnknownStage> {
        name.parse()
    }
}

impl From<Stage> for String {
    fn from(stage: Stage) -> Self {
        stage.to_string()
    }
}
