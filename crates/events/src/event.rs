//! The one stream that feeds every reporter.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use pipeline::finding::FindingKind;
use pipeline::variation::Variation;
use serde::{Deserialize, Serialize};
use verdict::attribution::Attribution;
use verdict::{Expect, Expected, Failure, Signature, Stage, Verdict};

use crate::change::Baseline;
use crate::coverage::Covered;
use crate::exhibit::Exhibits;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Started {
        /// How many results there will be, unless the run stops early.
        results: usize,
        jobs: usize,
        shard: Option<&'a Shard>,
    },
    Result(&'a TestResult),
    Finished(&'a Summary),
}

/// Receives a run's events, one at a time. An error stops the run.
pub trait Reporter: Send {
    fn event(&mut self, event: Event<'_>) -> io::Result<()>;
}

impl Reporter for Vec<Box<dyn Reporter + '_>> {
    /// Every reporter gets the event, even after one has failed.
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        let results: Vec<_> = self.iter_mut().map(|each| each.event(event)).collect();
        results.into_iter().collect()
    }
}

/// One test on one backend.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestResult {
    /// Relative to the path that the user gave.
    pub test: String,
    pub backend: String,
    pub verdict: Verdict,
    /// The first stage that failed.
    pub stage: Option<Stage>,
    /// Every stage that failed.
    pub stages: Vec<Stage>,
    pub finding: Option<FindingKind>,
    /// Everything that went wrong, or why the test is unsupported.
    pub message: String,
    pub seconds: f64,
    /// The part of `seconds` spent in compilers and validators.
    #[serde(default)]
    pub tool_seconds: f64,
    /// Names the test whatever path the user gave.
    #[serde(default)]
    pub id: String,
    /// The test's file, as messages show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default)]
    pub attempts: u32,
    /// Every stage that ran.
    #[serde(default)]
    pub ran: Vec<Stage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<ReportedFailure>,
    /// Why the test is not expected to pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// The `FILE:LINE` of the rule that applied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// Why a module went unvalidated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub validation_skipped: Option<String>,
    /// Each way in which a driver was given something other than the module or pipeline as written.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub alterations: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attribution: Option<Attribution>,
    /// A command that runs this test alone, on this backend.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    /// The folder that `--keep` filled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exhibits: Option<Box<Exhibits>>,
}

impl TestResult {
    /// The lines of `file` that the message points to.
    pub fn lines_in(&self, file: &str) -> Vec<usize> {
        let named = |text| Vec::from_iter(lines_named(text, file));
        // The first line of a compile error only says where the source starts, or which RUN line it is.
        let diagnostics = match (&self.stage, self.message.split_once('\n')) {
            (Some(Stage::Compile), Some((_, rest))) => named(rest),
            _ => Vec::new(),
        };
        match diagnostics.is_empty() {
            true => named(&self.message),
            false => diagnostics,
        }
    }
}

/// The line of each `FILE:LINE` in a message.
fn lines_named<'a>(message: &'a str, file: &'a str) -> impl Iterator<Item = usize> {
    let rests = message.split(file).skip(1);
    let digits = rests.filter_map(|rest| {
        let mut words = rest.strip_prefix(':')?.split(|c: char| !c.is_ascii_digit());
        words.next()
    });
    (digits.filter_map(|digits| digits.parse().ok())).filter(|&line| line > 0)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportedFailure {
    pub stage: Stage,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finding: Option<FindingKind>,
    /// The tool's command line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The choice of the reference device under which it happened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variation: Option<Variation>,
    /// Results of version 0.1.0 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// A rule or a directive expects it. Another failure may still make the result unexpected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expected: bool,
}

impl ReportedFailure {
    pub fn new(failure: &Failure, expected: &Expected) -> Self {
        Self {
            stage: failure.stage.clone(),
            message: failure.message.clone(),
            finding: failure.finding(),
            command: failure.command.clone(),
            variation: failure.variation,
            signature: Some(failure.signature()),
            expected: expected.verdict == Expect::XFail && expected.names(failure),
        }
    }
}

/// Which part of a run a set of results is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// The results of all the shards together.
    pub whole: usize,
    /// Equal in shards that found the same tests and backends.
    pub digest: String,
}

impl Shard {
    /// `results` names each result of all the shards, in an order that every machine agrees on.
    pub fn new(index: usize, count: usize, results: impl Iterator<Item = impl AsRef<str>>) -> Self {
        // FNV-1a, which is the same on every machine.
        let (mut hash, mut whole) = (0xcbf2_9ce4_8422_2325_u64, 0);
        for name in results {
            whole += 1;
            for byte in name.as_ref().bytes().chain(*b"\n") {
                hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
            }
        }
        let digest = format!("{hash:016x}");
        Self {
            index,
            count,
            whole,
            digest,
        }
    }
}

pub type Counts = BTreeMap<Verdict, usize>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub verdicts: Counts,
    pub backends: BTreeMap<String, Counts>,
    /// Results that were planned, but which the run stopped before.
    pub not_run: usize,
    pub interrupted: bool,
    /// Each reason for which some module went unvalidated.
    pub validation_skipped: BTreeSet<String>,
    /// Each of [`TestResult::alterations`], and how many results have it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub alterations: BTreeMap<String, usize>,
    /// The ids of the tests that pair with no backend that was selected and found.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unpaired: BTreeSet<String>,
    /// Faults in the set-up that came to light during the run.
    pub errors: Vec<String>,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// What a shard did not run. Each is an error of the whole run if every shard has it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub idle: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Covered::is_empty")]
    pub coverage: Covered,
}

/// How a run went, as the exit status tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    AsExpected = 0,
    Unexpected = 1,
    SetupError = 2,
    Interrupted = 130,
}

impl Summary {
    pub fn add(&mut self, result: &TestResult) {
        let of_backend = self.backends.entry(result.backend.clone()).or_default();
        for counts in [of_backend, &mut self.verdicts] {
            *counts.entry(result.verdict).or_default() += 1;
        }
        (self.validation_skipped).extend(result.validation_skipped.clone());
        for alteration in &result.alterations {
            *self.alterations.entry(alteration.clone()).or_default() += 1;
        }
    }

    pub fn count(&self, wanted: impl Fn(Verdict) -> bool) -> usize {
        let counts = self
            .verdicts
            .iter()
            .filter(|(verdict, _)| wanted(**verdict));
        counts.map(|(_, count)| count).sum()
    }

    pub fn status(&self) -> Status {
        if self.interrupted {
            Status::Interrupted
        } else if !self.errors.is_empty() {
            Status::SetupError
        } else if self.count(Verdict::is_unexpected) > 0 {
            Status::Unexpected
        } else {
            Status::AsExpected
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_is_that_of_the_worst_that_happened() {
        let mut summary = Summary::default();
        summary.verdicts.insert(Verdict::XFail, 2);
        assert_eq!(summary.status(), Status::AsExpected);
        summary.verdicts.insert(Verdict::Fail, 1);
        assert_eq!(summary.status(), Status::Unexpected);
        summary.errors.push("a tool is missing".into());
        assert_eq!(summary.status(), Status::SetupError);
        summary.interrupted = true;
        assert_eq!(summary.status(), Status::Interrupted);
    }
}
