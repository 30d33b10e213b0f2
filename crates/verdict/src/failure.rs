//! One thing that went wrong, and the signature by which it is told from other faults.

use std::sync::LazyLock;

use pipeline::finding::FindingKind;
use pipeline::variation::Variation;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::Stage;

/// The most that a signature keeps of a diagnostic.
const DIAGNOSTIC_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub stage: Stage,
    pub cause: Cause,
    pub message: String,
    /// The tool's command line.
    pub command: Option<String>,
    /// The index of the compiler's link that failed, or whose output did, if one is known to.
    pub link: Option<usize>,
    /// The choice of the reference device under which it happened.
    pub variation: Option<Variation>,
    /// The identifier of the rule that a validator cites, such as a VUID.
    pub rule: Option<String>,
    /// The tool's or the device's own complaint, with its numbers and names taken out.
    pub diagnostic: Option<String>,
}

/// What kind of failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A tool or a device would not take its input, or a command did not end as it was to.
    Refused,
    /// A tool was killed by this signal.
    Signal(i32),
    TimedOut,
    /// The reference device found undefined behaviour.
    Finding(FindingKind),
    /// A listing or a buffer is not as expected.
    Mismatch,
    /// The API does not allow this module with this pipeline, so no driver was given them.
    Misfit,
    /// A result does not depend on the input that `Affects` names.
    Unaffected,
    MissingGolden,
}

/// Equal for two failures that look like one fault, in whatever test and on whatever line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub stage: Stage,
    pub cause: Cause,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnostic: Option<String>,
}

impl Failure {
    pub fn new(stage: Stage, cause: Cause, message: impl Into<String>) -> Self {
        Self {
            stage,
            cause,
            message: message.into(),
            command: None,
            link: None,
            variation: None,
            rule: None,
            diagnostic: None,
        }
    }

    /// Takes the rule and the diagnostic from what a tool or a device said.
    pub fn quoting(self, said: &str) -> Self {
        static RULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"VUID-[\w-]+"));
        static ERROR: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)\b(?:error|assertion)\b(?: \w+:|:)?(.*\w.*)"));
        let first_line = || said.lines().find(|line| !line.trim().is_empty());
        let mut errors = ERROR.captures_iter(said).filter_map(|it| it.get(1));
        // DXC puts this heading before what its validator says.
        let error = errors.find(|it| it.as_str().trim() != "validation errors");
        Self {
            rule: RULE.find(said).map(|rule| rule.as_str().into()),
            diagnostic: (error.map(|it| it.as_str()).or_else(first_line)).map(without_particulars),
            ..self
        }
    }

    pub fn finding(&self) -> Option<FindingKind> {
        match self.cause {
            Cause::Finding(kind) => Some(kind),
            _ => None,
        }
    }

    pub fn signature(&self) -> Signature {
        Signature {
            stage: self.stage.clone(),
            cause: self.cause,
            rule: self.rule.clone(),
            diagnostic: self.diagnostic.clone(),
        }
    }

    /// Adds words to the message's first line.
    pub fn extend_headline(&mut self, words: &str) {
        let end = self.message.find('\n').unwrap_or(self.message.len());
        self.message.insert_str(end, words);
    }
}

/// Puts `_` for each quoted name, id, path and number.
fn without_particulars(diagnostic: &str) -> String {
    static PARTICULAR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"\B'[^']*'|"[^"]*"|`[^`]*`|[%@][\w.]+|\S*[/\\]\S*|-?\b\d[\w.]*"#)
    });
    let plain = PARTICULAR.replace_all(diagnostic, "_");
    let mut plain = Vec::from_iter(plain.split_whitespace()).join(" ");
    plain.truncate(plain.floor_char_boundary(DIAGNOSTIC_BYTES));
    plain
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}
