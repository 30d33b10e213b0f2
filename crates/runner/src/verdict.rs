//! Joins what happened with what was expected.

use std::fmt;

use pipeline::finding::{Allowed, FindingKind};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::outcome::{End, Failure, Outcome, Stage};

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
            && finding.is_none_or(|kind| failure.finding == Some(kind))
            && (self.message.as_ref()).is_none_or(|regex| regex.is_match(&failure.message))
    }

    pub(crate) fn names_all(&self, outcome: &Outcome) -> bool {
        outcome.failures.iter().all(|failure| self.names(failure))
    }

    fn was_put_to_the_test(&self, outcome: &Outcome) -> bool {
        let implied = self.finding.map(|_| Stage::Execute);
        (self.stages.iter().chain(&implied))
            .all(|named| outcome.ran.iter().any(|stage| named.covers(stage)))
    }
}

/// The verdict of one attempt. Retries turn a `Pass` into a `FlakyPass` afterwards.
pub fn decide(outcome: &Outcome, expected: &Expected) -> Verdict {
    let named = expected.names_all(outcome);
    match (&outcome.end, expected.verdict) {
        (End::Unresolved(_) | End::Cancelled, _) => Verdict::Unresolved,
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
        (End::Finished, Expect::XFail | Expect::Timeout)
            if expected.was_put_to_the_test(outcome) =>
        {
            Verdict::XPass
        }
        (End::Finished, _) => Verdict::Pass,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stages(names: &str) -> Vec<Stage> {
        let names = names.split_whitespace();
        names.map(|name| name.parse().unwrap()).collect()
    }

    fn outcome(passed: &str, failed: &str, end: End) -> Outcome {
        let mut outcome = Outcome::from(end);
        outcome.ran = stages(passed);
        for stage in stages(failed) {
            outcome.fail(Failure::new(stage, "it broke"));
        }
        outcome
    }

    fn rule(verdict: Expect, names: &str) -> Expected {
        Expected {
            verdict,
            stages: stages(names),
            ..Expected::default()
        }
    }

    #[test]
    fn the_table_of_verdicts() {
        use {End::*, Verdict as V};
        let (lacks, gap) = (Unsupported("Half".into()), Unresolved("gap".into()));
        #[rustfmt::skip]
        let rows = [
            ("compile", "", Finished, Expect::Pass, "", V::Pass),
            ("", "compile", Finished, Expect::Pass, "", V::Fail),
            ("", "compile", Finished, Expect::Flaky, "", V::Fail),
            ("", "validate compare", Finished, Expect::XFail, "", V::XFail),
            ("", "validate compare", Finished, Expect::XFail, "validate", V::Fail),
            ("", "validate compare", Finished, Expect::XFail, "validate compare", V::XFail),
            ("", "validate:dxc", Finished, Expect::XFail, "validate", V::XFail),
            ("", "validate:dxc validate:fxc", Finished, Expect::XFail, "validate:dxc", V::Fail),
            ("compile", "", Finished, Expect::XFail, "", V::XPass),
            ("compile", "", Finished, Expect::XFail, "compile", V::XPass),
            ("compile", "", Finished, Expect::XFail, "validate", V::Pass),
            ("", "compile", TimedOut, Expect::XFail, "", V::Timeout),
            ("", "execute", TimedOut, Expect::Timeout, "", V::XFail),
            ("", "compile", TimedOut, Expect::Timeout, "execute", V::Timeout),
            ("", "check execute", TimedOut, Expect::Timeout, "", V::Timeout),
            ("", "compile", Finished, Expect::Timeout, "", V::Fail),
            ("compile", "", Finished, Expect::Timeout, "", V::XPass),
            ("", "check", gap, Expect::XFail, "", V::Unresolved),
            ("compile", "", lacks.clone(), Expect::XFail, "", V::Unsupported),
            ("", "validate", lacks.clone(), Expect::Pass, "", V::Fail),
            ("", "validate", lacks, Expect::XFail, "validate", V::XFail),
        ];
        for (passed, failed, end, expect, named, verdict) in rows {
            let (outcome, rule) = (outcome(passed, failed, end), rule(expect, named));
            assert_eq!(decide(&outcome, &rule), verdict, "{outcome:?}\n{rule:?}");
        }
    }

    #[test]
    fn a_finding_and_a_message_narrow_a_rule() {
        let mut raced = outcome("", "validate execute", End::Finished);
        raced.failures[1].finding = Some(FindingKind::DataRace);
        let verdict = |names, finding, message| {
            let expected = Expected {
                finding: Some(finding),
                message: Some(Regex::new(message).unwrap()),
                ..rule(Expect::XFail, names)
            };
            decide(&raced, &expected)
        };
        let (both, race) = ("validate execute", FindingKind::DataRace);
        assert_eq!(verdict(both, race, "broke"), Verdict::XFail);
        assert_eq!(verdict(both, race, "other"), Verdict::Fail);
        assert_eq!(verdict(both, FindingKind::StepLimit, ""), Verdict::Fail);
        assert_eq!(verdict("", race, ""), Verdict::Fail);
    }
}
