//! Says whose fault a failure is, going by the same test's other backends.

use pipeline::device::Api;
use pipeline::finding::FindingKind;

use super::matrix::Lane;
use crate::event::{Attribution, Party, TestResult};
use crate::outcome::Stage;
use crate::stages::{Trace, Values};
use crate::verdict::Verdict;

/// One backend's result, as evidence.
pub(super) struct Witness<'a> {
    lane: &'a Lane,
    result: &'a TestResult,
    values: &'a Values,
}

impl<'a> Witness<'a> {
    pub(super) fn new(lane: &'a Lane, result: &'a TestResult, trace: &'a Trace) -> Self {
        let values = &trace.values;
        Self {
            lane,
            result,
            values,
        }
    }

    fn name(&self) -> &str {
        &self.result.backend
    }

    fn failed_at(&self, stage: &Stage) -> bool {
        self.result.stages.iter().any(|own| stage.covers(own))
    }

    fn passed(&self, stage: &Stage) -> bool {
        self.result.ran.contains(stage) && !self.failed_at(stage)
    }

    fn is_right(&self) -> bool {
        *self.values == Values::Right
    }

    fn shares_compiler(&self, other: &Self) -> bool {
        self.lane.backend.compiler == other.lane.backend.compiler
    }

    fn shares_language(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|each| each.lane.compiler.as_ref());
        own.map(|c| &c.definition.language) == other.map(|c| &c.definition.language)
    }
}

fn blame(party: Party, evidence: impl Into<String>) -> Attribution {
    let evidence = evidence.into();
    Attribution { party, evidence }
}

/// Whether the failure is one on which the reference device has the best evidence.
pub(super) fn is_of_execution(result: &TestResult, values: &Values) -> bool {
    match result.stage {
        Some(Stage::Execute | Stage::Compare) => true,
        // A check of what `%offloader` printed.
        Some(Stage::Check) => matches!(values, Values::Wrong { .. }),
        _ => false,
    }
}

pub(super) fn attribute(failed: &Witness<'_>, all: &[Witness<'_>]) -> Option<Attribution> {
    let is_host = failed.lane.compiler.is_none() && failed.lane.device.is_none();
    if is_host || failed.result.verdict == Verdict::Unresolved {
        return None;
    }
    let others: Vec<_> = (all.iter().filter(|other| !other.shares_compiler(failed))).collect();
    Some(match failed.result.stage.as_ref()? {
        Stage::Validate | Stage::Validator(_) | Stage::Capabilities => {
            let compiler = failed.lane.compiler.as_ref();
            match compiler.is_some_and(|compiler| compiler.definition.is_assembler()) {
                true => blame(Party::Test, "its assembly is not valid"),
                false => blame(Party::Compiler, "its output is not valid"),
            }
        }
        _ if is_of_execution(failed.result, failed.values) => of_execution(failed, all, &others),
        stage @ (Stage::Compile | Stage::Check) => of_compilation(failed, stage, &others),
        Stage::Golden => blame(Party::Compiler, "its output has changed"),
        _ => blame(Party::Unknown, "a RUN command failed"),
    })
}

fn of_compilation(failed: &Witness<'_>, stage: &Stage, others: &[&Witness<'_>]) -> Attribution {
    // Check lines are written for one target, so only that target's compilers can bear them out.
    let is_peer = |other: &&&Witness<'_>| {
        other.shares_language(failed)
            && (*stage == Stage::Compile || other.lane.api == failed.lane.api)
    };
    let peers: Vec<_> = others.iter().filter(is_peer).collect();
    if let Some(peer) = peers.iter().find(|peer| peer.passed(stage)) {
        let evidence = format!("the same source passes `{stage}` on {}", peer.name());
        return blame(Party::Compiler, evidence);
    }
    let crashed = ["was killed by signal", "timed out"];
    let first_line = failed.result.message.lines().next().unwrap_or_default();
    if *stage == Stage::Compile && crashed.iter().any(|words| first_line.contains(words)) {
        blame(Party::Compiler, "it crashed or hung")
    } else if peers.iter().any(|peer| peer.failed_at(stage)) {
        blame(
            Party::Test,
            format!("every compiler of this source fails at `{stage}`"),
        )
    } else {
        blame(Party::Unknown, "no other compiler took this source")
    }
}

fn of_execution(failed: &Witness<'_>, all: &[Witness<'_>], others: &[&Witness<'_>]) -> Attribution {
    let same_module: Vec<_> = all.iter().filter(|w| w.shares_compiler(failed)).collect();
    let reference = same_module.iter().find(|each| each.lane.is_reference());
    if let Some(reference) = reference
        && let Some(kind) = reference.result.finding
    {
        return of_finding(reference, kind, others);
    }
    if *failed.values == Values::Misfit {
        let evidence =
            "the compiler or the test: the API does not allow this module with this pipeline";
        return blame(Party::Unknown, evidence);
    }
    if let Values::Wrong { near: true, .. } = failed.values {
        return blame(
            Party::Unknown,
            "the floats may differ by no more than the API allows, so the test's tolerance may \
             be too tight",
        );
    }
    let Some(reference) = reference.filter(|it| *it.values != Values::Unknown) else {
        let passes = |each: &&&Witness<'_>| each.result.verdict == Verdict::Pass;
        let elsewhere = same_module.iter().find(passes);
        let elsewhere = elsewhere.map(|it| format!(", though it passes on {}", it.name()));
        let evidence = "the reference device has no result for the test".to_owned();
        return blame(Party::Unknown, evidence + &elsewhere.unwrap_or_default());
    };
    if reference.is_right() {
        let evidence = format!("the module is right on {}", reference.name());
        return blame(Party::Driver, evidence);
    }
    if let Some(driver) = same_module.iter().find(|each| each.is_right()) {
        let evidence = format!(
            "the module is wrong on the reference device but right on {}",
            driver.name()
        );
        return blame(Party::Unknown, evidence);
    }
    if let Some(right) = others.iter().find(|other| other.is_right()) {
        let evidence = format!(
            "the module is wrong on the reference device, and the test is right on {}",
            right.name()
        );
        return blame(Party::Compiler, evidence);
    }
    let executed: Vec<_> = (others.iter())
        .filter(|other| other.lane.is_reference() && *other.values != Values::Unknown)
        .collect();
    if executed.is_empty() {
        blame(
            Party::Unknown,
            "the compiler or the test: the module is wrong on the reference device, and no other \
             compiler's ran",
        )
    } else if executed
        .iter()
        .all(|other| other.values == reference.values)
    {
        blame(Party::Test, "every compiler agrees against the expectation")
    } else {
        blame(
            Party::Unknown,
            "every compiler is wrong, but not in the same way",
        )
    }
}

fn of_finding(reference: &Witness<'_>, kind: FindingKind, others: &[&Witness<'_>]) -> Attribution {
    // Languages differ in which values are undefined, and D3D also defines a division by zero and
    // an access out of bounds. A backend for which the source is defined anyway proves nothing.
    let clears_the_source = |other: &&&Witness<'_>| {
        let as_strict =
            other.lane.api != Some(Api::DirectX) || reference.lane.api == other.lane.api;
        let comparable = match kind {
            FindingKind::UndefinedValue => other.shares_language(reference),
            FindingKind::OutOfBounds | FindingKind::UndefinedOperation => {
                other.shares_language(reference) && as_strict
            }
            _ => true,
        };
        comparable && other.lane.is_reference() && other.is_right()
    };
    match others.iter().find(clears_the_source) {
        Some(clean) => blame(
            Party::Compiler,
            format!(
                "its output has undefined behaviour ({kind}), and the test has none on {}",
                clean.name()
            ),
        ),
        None => blame(
            Party::UndefinedBehaviour,
            format!("{} finds {kind}", reference.name()),
        ),
    }
}
