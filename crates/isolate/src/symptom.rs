//! What it is to fail in the same way.

use evaluate::Observation;
use pipeline::Distance;
use pipeline::finding::FindingKind;
use verdict::attribution::Values;
use verdict::{Cause, End, Failure, Signature, Stage};

#[derive(Clone, Debug)]
pub(crate) struct Symptom {
    pub(crate) signature: Signature,
    pub(crate) link: Option<usize>,
    /// The failures that came with it. A candidate may keep those, but have no other.
    others: Vec<Signature>,
    finding: Option<FindingForm>,
    /// Wrong floats must not shrink to a difference in rounding.
    distance: Option<Distance>,
}

/// One rule is broken by many kinds of mistake. This tells them apart.
#[derive(Clone, Debug, PartialEq, Eq)]
struct FindingForm {
    /// The buffer or variable that it names, without the number that inlining may add.
    object: Option<String>,
    /// Whether its related place is an instruction, and whether a variable that nothing wrote.
    related: Option<(bool, bool)>,
}

impl FindingForm {
    fn of(seen: &Observation) -> Option<Self> {
        let finding = seen.executions.iter().find_map(|it| it.finding.as_ref())?;
        let is_of_memory = matches!(
            finding.kind,
            FindingKind::OutOfBounds | FindingKind::DataRace
        );
        let object = finding.message.split('`').nth(1).filter(|_| is_of_memory);
        Some(Self {
            object: object.map(|it| {
                it.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_')
                    .into()
            }),
            related: (finding.related.as_ref())
                .map(|it| (it.place.instruction.is_some(), it.is_uninitialised)),
        })
    }
}

fn distance(seen: &Observation) -> Option<Distance> {
    match seen.values() {
        Values::Wrong { distance, .. } => Some(distance),
        Values::Unknown | Values::Right => None,
    }
}

impl Symptom {
    /// `failure` is one of those of `seen`.
    pub(crate) fn of(failure: &Failure, seen: &Observation) -> Self {
        Self {
            signature: failure.signature(),
            link: failure.link,
            others: seen
                .outcome
                .failures
                .iter()
                .map(Failure::signature)
                .collect(),
            finding: failure.finding().and_then(|_| FindingForm::of(seen)),
            distance: distance(seen).filter(|_| failure.stage == Stage::Compare),
        }
    }

    /// Whether only the values of a witness can show it.
    pub(crate) fn is_of_values(&self) -> bool {
        self.signature.stage == Stage::Compare
    }

    /// Whether an empty shader would show it too, if no witness had to pass.
    pub(crate) fn needs_witness(&self) -> bool {
        matches!(
            self.signature.cause,
            Cause::Mismatch | Cause::Unaffected | Cause::Misfit
        )
    }

    /// The failure of `seen` that is this one, if it has not gone wrong in some new way too.
    pub(crate) fn among<'o>(&self, seen: &'o Observation) -> Option<&'o Failure> {
        let failures = &seen.outcome.failures;
        let failure = failures
            .iter()
            .find(|it| it.signature() == self.signature && it.link == self.link)?;
        let is_alike = failures
            .iter()
            .all(|it| self.others.contains(&it.signature()))
            && !matches!(
                seen.outcome.end,
                End::Unresolved(_) | End::Setup(_) | End::Cancelled
            )
            && (self.finding.is_none() || self.finding == FindingForm::of(seen))
            && (self.distance.is_none() || distance(seen) >= self.distance);
        is_alike.then_some(failure)
    }
}
