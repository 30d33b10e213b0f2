//! Runs of a test, as the tests of attribution describe them.

use crosslit_verdict::Stage;
use crosslit_verdict::attribution::Answer::{Given, Unavailable};
use crosslit_verdict::attribution::{Role, Testimony, Values, Witness};
use pipeline::Distance;
use pipeline::device::Api;
use pipeline::finding::FindingKind;
use pipeline::variation::Variation;

pub(crate) fn right() -> Witness {
    Witness {
        name: "it".into(),
        role: Some(Role::Reference),
        ran: vec![Stage::Compile, Stage::Check, Stage::Execute, Stage::Compare],
        values: Values::Right,
        ..Witness::default()
    }
}

pub(crate) fn wrong_as(digest: u64, distance: Distance, is_tied: bool) -> Witness {
    Witness {
        values: Values::Wrong {
            digest,
            distance,
            is_tied,
        },
        failed: vec![Stage::Compare],
        ..right()
    }
}

pub(crate) fn wrong(distance: Distance) -> Witness {
    wrong_as(0, distance, false)
}

pub(crate) fn failing(stage: Stage) -> Witness {
    Witness {
        values: Values::Unknown,
        failed: vec![stage],
        ..right()
    }
}

pub(crate) fn finding(kind: FindingKind) -> Witness {
    let finding = Some(kind);
    Witness {
        finding,
        ..failing(Stage::Execute)
    }
}

pub(crate) fn under(variation: Variation, witness: Witness) -> Witness {
    let variation = Some(variation);
    Witness {
        variation,
        ..witness
    }
}

pub(crate) fn on_driver(witness: Witness) -> Witness {
    let role = Some(Role::Driver);
    Witness { role, ..witness }
}

/// A compiler of the one source for Vulkan, which runs its own program and has no unoptimised copy.
pub(crate) fn compiler(program: usize, plain: Witness, varied: &[Witness]) -> Testimony {
    Testimony {
        program,
        api: Some(Api::Vulkan),
        plain: Given(plain),
        varied: Given(varied.into()),
        unoptimised: Unavailable,
        without_bounds_checks: Unavailable,
        ..Testimony::default()
    }
}
