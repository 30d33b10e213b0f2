//! How a run differs from an earlier one.

use std::fmt;

use pipeline::finding::FindingKind;
use serde::{Deserialize, Serialize};
use verdict::{Cause, Stage, Verdict};

use crate::TestResult;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Baseline {
    /// The earlier run's results.
    pub file: String,
    /// In the order of their kinds.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    pub test: String,
    pub id: String,
    pub backend: String,
    pub before: Option<Standing>,
    pub now: Option<Standing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Regressed,
    Fixed,
    /// Another verdict, stage or finding, which is neither of those.
    Changed,
    Added,
    Removed,
}

/// The part of a result that two runs can be compared by.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Standing {
    pub verdict: Verdict,
    pub stages: Vec<Stage>,
    pub finding: Option<FindingKind>,
    /// The cause of each failure. Results that have no signatures have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
}

impl Baseline {
    /// Such as `2 regressed, 1 fixed`.
    pub fn tally(&self) -> String {
        let kinds = self.changes.chunk_by(|a, b| a.kind == b.kind);
        let counts = Vec::from_iter(kinds.map(|all| format!("{} {}", all.len(), all[0].kind)));
        match counts.is_empty() {
            true => "none".into(),
            false => counts.join(", "),
        }
    }

    /// Whether some result is unexpected now, and was not so in the same way before.
    pub fn has_new_failures(&self) -> bool {
        let mut changed = self.changes.iter().flat_map(|change| &change.now);
        changed.any(|now| now.verdict.is_unexpected())
    }

    /// How many results passed before, and now are gone or are not run.
    pub fn lost_passes(&self) -> usize {
        let is_lost = |change: &&Change| {
            change.before.as_ref().is_some_and(|it| it.verdict.works())
                && (change.now.as_ref()).is_none_or(|it| it.verdict == Verdict::Unsupported)
        };
        self.changes.iter().filter(is_lost).count()
    }
}

impl Standing {
    pub fn is_like(&self, other: &Self) -> bool {
        let are_known = !self.causes.is_empty() && !other.causes.is_empty();
        (self.verdict, &self.stages, self.finding) == (other.verdict, &other.stages, other.finding)
            && (!are_known || self.causes == other.causes)
    }

    /// Such as ` at execute (data-race)`, or nothing if no stage failed.
    pub fn place(&self) -> String {
        let mut text = String::new();
        for stage in &self.stages {
            text += &format!("{}{stage}", if text.is_empty() { " at " } else { ", " });
        }
        text.extend(self.finding.map(|finding| format!(" ({finding})")));
        text
    }
}

impl From<&TestResult> for Standing {
    fn from(result: &TestResult) -> Self {
        Self {
            verdict: result.verdict,
            stages: result.stages.clone(),
            finding: result.finding,
            causes: (result
                .failures
                .iter()
                .flat_map(|it| &it.signature)
                .map(|it| it.cause))
            .collect(),
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.verdict, self.place())
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Regressed => "regressed",
            Self::Fixed => "fixed",
            Self::Changed => "changed",
            Self::Added => "added",
            Self::Removed => "removed",
        })
    }
}
