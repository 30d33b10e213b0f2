//! Joins what happened with what was expected.

use std::fmt;

use pipeline::finding::{Allowed, FindingKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{End, Failure, Outcome, Stage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Verdict {
    Pass,
    FlakyPass,
    XFail,
    Unsupported,
    Fail,
    XPass,
    Timeout,
    Unresolved,
}

impl Verdict {
    /// Whether every stage passed, whatever was expected.
    pub fn works(self) -> bool {
        matches!(self, Self::Pass | Self::FlakyPass | Self::XPass)
    }

    /// Whether the verdict fails the run.
    pub fn is_unexpected(self) -> bool {
        matches!(
            self,
            Self::Fail | Self::XPass | Self::Timeout | Self::Unresolved
        )
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::FlakyPass => "FLAKYPASS",
            Self::XFail => "XFAIL",
            Self::Unsupported => "UNSUPPORTED",
            Self::Fail => "FAIL",
            Self::XPass => "XPASS",
            Self::Timeout => "TIMEOUT",
            Self::Unresolved => "UNRESOLVED",
        })
    }
}

/// The `verdict` of a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Expect {
    #[default]
    Pass,
    XFail,
    Timeout,
    Flaky,
    Unsupported,
}

/// What is expected of one test on one backend.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    pub verdict: Expect,
    /// An empty list names every stage.
    pub stages: Vec<Stage>,
    pub finding: Option<FindingKind>,
    pub message: Option<Regex>,
    pub allow: Vec<Allowed>,
    pub reason: Option<String>,
    pub link: Option<String>,
    /// The `FILE:LINE` of the rule, if a rule and not a directive decided.
    pub rule: Option<String>,
}

impl Expected {
    /// What a test's own directive says.
    pub fn by_directive(verdict: Expect, reason: impl Into<String>) -> Self {
        Self {
            verdict,
            reason: Some(reason.into()),
            ..Self::default()
        }
    }

    pub fn names(&self, failure: &Failure) -> bool {
        let any_stage = self.stages.is_empty();
        // Beside a list of stages, `finding` narrows only the stage that has findings.
        let finding = (self.finding).filter(|_| any_stage || failure.stage == Stage::Execute);
        (any_stage || self.stages.iter().any(|s| s.covers(&failure.stage)))
            && finding.is_none_or(|kind| failure.finding() == Some(kind))
            && (self.message.as_ref()).is_none_or(|regex| regex.is_match(&failure.message))
    }

    fn names_all(&self, outcome: &Outcome) -> bool {
        outcome.failures.iter().all(|failure| self.names(failure))
    }

    /// Whether every stage that is named has run.
    pub fn was_put_to_the_test(&self, outcome: &Outcome) -> bool {
        let implied = self.finding.map(|_| Stage::Execute);
        (self.stages.iter().chain(&implied))
            .all(|named| outcome.ran.iter().any(|stage| named.covers(stage)))
    }
}

/// How many more attempts a `flaky` rule gives.
const FLAKY_RETRIES: u32 = 3;

/// Whether a test is to be tried again after `attempts` attempts, the last of which had `outcome`.
/// `retries` is how many more than one the test or the run allows.
pub fn deserves_retry(outcome: &Outcome, expected: &Expected, attempts: u32, retries: u32) -> bool {
    let is_flaky = expected.verdict == Expect::Flaky && expected.names_all(outcome);
    match decide(outcome, expected) {
        Verdict::Fail | Verdict::Timeout if is_flaky => attempts <= retries.max(FLAKY_RETRIES),
        Verdict::Fail => attempts <= retries,
        _ => false,
    }
}

pub fn decide(outcome: &Outcome, expected: &Expected) -> Verdict {
    let named = expected.names_all(outcome);
    match (&outcome.end, expected.verdict) {
        (End::Unresolved(_) | End::Setup(_) | End::Cancelled, _) => Verdict::Unresolved,
        // A timeout rule with no stage names the timeout, and no failure before it.
        (End::TimedOut, Expect::Timeout)
            if named && (outcome.failures.len() <= 1 || !expected.stages.is_empty()) =>
        {
            Verdict::XFail
        }
        (End::TimedOut, _) => Verdict::Timeout,
        (_, Expect::XFail) if named && !outcome.failures.is_empty() => Verdict::XFail,
        _ if !outcome.failures.is_empty() => Verdict::Fail,
        (End::Unsupported(_), _) => Verdict::Unsupported,
        _ if outcome.overlooked().next().is_some() => Verdict::Unresolved,
        _ if outcome.out_of_reach().is_some() => Verdict::Unsupported,
        (End::Finished, Expect::XFail | Expect::Timeout)
            if expected.was_put_to_the_test(outcome) =>
        {
            Verdict::XPass
        }
        (End::Finished, _) if outcome.retried.is_some() => Verdict::FlakyPass,
        (End::Finished, _) => Verdict::Pass,
    }
}
