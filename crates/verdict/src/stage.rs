//! The stages that a test goes through.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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

    /// Whether the stage needs a device.
    pub fn is_of_execution(&self) -> bool {
        matches!(self, Self::Execute | Self::Compare)
    }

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
