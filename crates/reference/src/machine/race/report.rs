//! Words a race, and names the rule that it breaks.

use pipeline::finding::FindingKind;

use super::ledger::{Access, Clash, Race};
use crate::ir::{Coherence, ObjectId, Scope};
use crate::machine::batch::Run;
use crate::machine::fault::{Fault, Point, Relation};

impl Race {
    pub(super) fn unordered(earlier: Access) -> Self {
        let clash = Clash::Unordered;
        Self { earlier, clash }
    }
}

impl Access {
    fn point(self) -> Point {
        Point {
            group: self.entry.moment.group,
            position: self.entry.moment.position.into(),
            site: Some(self.entry.site),
        }
    }
}

impl Run<'_, '_> {
    #[cold]
    pub(super) fn fault(&self, id: ObjectId, cell: u32, access: Access, race: &Race) -> Fault {
        let (placement, other) = (self.placement(id), race.earlier);
        let shift = placement.watched.map_or(0, |watched| watched.shift);
        let distance = access.entry.moment.distance(other.entry.moment);
        let place = match distance {
            Scope::Subgroup => " of the same subgroup",
            _ => "",
        };
        Fault {
            kind: FindingKind::DataRace,
            point: access.point(),
            message: format!(
                "{} at offset {} of {} races with {} by another invocation{place}",
                access.manner.kind.name(),
                (cell << shift).saturating_sub(placement.start),
                self.name(id),
                other.manner.kind.name(),
            ),
            rule: rule(access, race, distance),
            relation: Some(Relation::Other {
                message: format!("the other access is {}", other.manner.kind.name()),
                point: other.point(),
            }),
        }
    }
}

fn rule(access: Access, race: &Race, distance: Scope) -> &'static str {
    let (this, other) = (access.manner, race.earlier.manner);
    let is_undeclared = [this, other]
        .map(|it| it.coherence)
        .contains(&Coherence::Undeclared);
    let are_atomic = this.kind.is_atomic() && other.kind.is_atomic();
    match race.clash {
        _ if this.is_beside(other, distance) => {
            "Direct3D lets a load run beside an atomic, but either may come first, and here another order changes the result"
        }
        clash
            if is_undeclared
                && (clash == Clash::Unflushed || this.is_beside(other, Scope::Group)) =>
        {
            "a write reaches other groups only if the resource or member is declared coherent (globallycoherent in HLSL)"
        }
        Clash::Private => {
            "in the Vulkan memory model, nothing in a shader orders a private access: both need NonPrivatePointer or NonPrivateTexel (nonprivate or coherent in GLSL)"
        }
        Clash::Unflushed => {
            "in the Vulkan memory model, a write must be made available, and then visible to a read, in a scope that holds both invocations"
        }
        Clash::Unordered if are_atomic && this.kind.wide != other.kind.wide => {
            "atomics are atomic only with respect to others of the same size"
        }
        Clash::Unordered if are_atomic => match this.kind.safe_within(other.kind) {
            Scope::Subgroup => {
                "atomics are atomic only within their scope, and one of these has subgroup scope"
            }
            _ => "atomics are atomic only within their scope, and one of these has workgroup scope",
        },
        Clash::Unordered if distance == Scope::Subgroup => {
            "two accesses to one location, of which one writes, must both be atomic or be ordered by a barrier or a release and acquire that covers that memory; no API promises that a subgroup runs in lockstep"
        }
        Clash::Unordered => {
            "two accesses to one location, of which one writes, must both be atomic or be ordered by a barrier or a release and acquire that covers that memory"
        }
    }
}
