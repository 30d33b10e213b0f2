//! Failures at `execute` and `compare`, on which the reference device has the best evidence.

use pipeline::Distance;
use pipeline::device::Api;
use pipeline::finding::FindingKind;
use pipeline::variation::Variation;

use super::evidence::Attested;
use super::{Accused, Judgement, Party, Question, Role, Testimony, Values, Witness, blame};
use crate::Cause;

pub(super) fn attribute(accused: &Accused<'_>, all: &[Testimony]) -> Judgement {
    let own = Attested::new(accused.compiler, all);
    let plain = own.plain()?;
    if let Some((witness, kind)) = first_finding(plain) {
        return of_finding(own, witness, kind);
    } else if accused.failure.cause == Cause::Misfit {
        let why = "the compiler or the test: the API does not allow this module with this pipeline";
        return blame(Party::Unknown, why);
    }
    let Some(plain) = plain.filter(|it| it.values != Values::Unknown) else {
        let right = own.facts().elsewhere.iter().find(|it| it.is_right());
        let right = right.map(|it| format!(", though it is right on {}", it.name));
        let why = "the reference device has no result for the test".to_owned();
        return blame(Party::Unknown, why + &right.unwrap_or_default());
    };
    let Some(varied) = own.varied()? else {
        let why = "the reference device has no result for the test under some variation";
        return blame(Party::Unknown, why);
    };
    if let Some((witness, kind)) = first_finding(varied) {
        return of_finding(own, witness, kind);
    }
    let differs = |it: &&Witness| it.is_right() != plain.is_right();
    let is_excused = accused.witness.varying_is_excused && plain.is_right();
    match varied.iter().find(differs).filter(|_| !is_excused) {
        Some(other) if plain.is_right() => by_luck(plain, other),
        Some(other) => by_luck(other, plain),
        None if plain.is_right() => of_device(accused.witness, plain, varied),
        None => of_module(own, plain, varied),
    }
}

fn first_finding<'a>(
    witnesses: impl IntoIterator<Item = &'a Witness>,
) -> Option<(&'a Witness, FindingKind)> {
    witnesses.into_iter().find_map(|it| Some((it, it.finding?)))
}

fn by_luck(right: &Witness, wrong: &Witness) -> Judgement {
    let (right, wrong) = (right.describe(), wrong.describe());
    let why = format!("its expected values hold on {right}, but not on {wrong}");
    blame(Party::Test, why)
}

/// The module is right on the reference device under every variation.
fn of_device(failed: &Witness, plain: &Witness, varied: &[Witness]) -> Judgement {
    if failed.role == Some(Role::Reference) {
        let why = "the reference device gave another result when it was asked again";
        return blame(Party::Unknown, why);
    } else if plain.groups_wait || varied.iter().any(|it| it.groups_wait) {
        let why = "a group of the test waits for another, and no API promises that the other runs \
                   meanwhile";
        return blame(Party::Unknown, why);
    }
    // A variation moves all inexact operations the same way, so their errors may cancel.
    let is_inexact = (varied.iter()).any(|it| it.variation == Some(Variation::InexactLow));
    match failed.distance() {
        Some(Distance::Small) if is_inexact => may_be_legal(Distance::Small),
        Some(distance) if distance < Distance::Small => may_be_legal(distance),
        _ => {
            let why = format!(
                "the module is right on {} under every variation",
                plain.name
            );
            blame(Party::Driver, why)
        }
    }
}

pub(super) fn may_be_legal(distance: Distance) -> Judgement {
    let why = match distance {
        Distance::Unmeasured => {
            "check lines match floats exactly, and the API may allow the difference; `Results` or \
             `Expect` with a tolerance would decide"
        }
        Distance::NotFinite => {
            "the test has an infinity or a NaN, and the API lets a shader assume that it meets \
             neither; finite values would decide"
        }
        _ => {
            "the floats may differ by no more than the API allows, so the test's tolerance may be \
             too tight"
        }
    };
    blame(Party::Unknown, why)
}

/// The module is wrong on the reference device under every variation.
fn of_module(own: Attested<'_>, plain: &Witness, varied: &[Witness]) -> Judgement {
    // The index may itself be miscompiled, so the finding does not clear the compiler.
    if own.without_bounds_checks()?.and_then(|it| it.finding) == Some(FindingKind::OutOfBounds) {
        let why = "the compiler or the test: the shader makes an access out of bounds, for which \
                   WGSL allows several results";
        return blame(Party::Unknown, why);
    } else if let Values::Wrong { is_tied: true, .. } = plain.values {
        let why = "as many independent compilers give these values as give the expected ones; one \
                   more compiler would decide";
        return blame(Party::Unknown, why);
    }
    let distances = varied.iter().chain([plain]).filter_map(Witness::distance);
    let nearest = distances.min().unwrap_or(Distance::Far);
    if nearest < Distance::Small {
        return may_be_legal(nearest);
    } else if let Some(driver) = own.facts().elsewhere.iter().find(|it| it.is_right()) {
        let name = &driver.name;
        let why = format!("the module is wrong on the reference device but right on {name}");
        return blame(Party::Unknown, why);
    }
    let mut doubt = None;
    for witness in own.peers().map(Some).chain([None]) {
        let witness = match witness {
            Some(peer) => Some(peer),
            None => own.unoptimised()?,
        };
        match hear(witness, bears_out)? {
            Hearing::Steady(right) => {
                let why = format!(
                    "the module is wrong on the reference device under every variation, and the \
                     same source is right on {}",
                    right.name
                );
                return blame(Party::Compiler, why);
            }
            Hearing::Lucky { right, wrong } => doubt = doubt.or(Some(by_luck(right, wrong))),
            Hearing::Silent => {}
        }
    }
    doubt.unwrap_or_else(|| without_a_witness(own, plain))
}

/// A witness that only rounds differently still stands against a module that is further off.
pub(super) fn bears_out(run: &Witness) -> bool {
    run.is_right() || run.distance() == Some(Distance::Rounding)
}

/// No compile of the same source is right.
fn without_a_witness(own: Attested<'_>, plain: &Witness) -> Judgement {
    let mut executed = Vec::new();
    for other in own.others() {
        let witness = other.plain()?.filter(|it| it.values != Values::Unknown);
        executed.extend(witness.map(|witness| (other, witness)));
    }
    if let Some((_, right)) = executed.iter().find(|(_, it)| it.is_right()) {
        let why = format!(
            "the compiler or the source: the test is right on {}, which is no proof for this \
             source; another compiler of this source would decide",
            right.name
        );
        blame(Party::Unknown, why)
    } else if executed.iter().any(|(_, it)| it.values != plain.values) {
        let why = "every compiler is wrong, but not in the same way";
        blame(Party::Unknown, why)
    } else if executed.iter().any(|(it, _)| it.is_independent_of(own)) {
        blame(Party::Test, "every compiler agrees against the expectation")
    } else {
        let why = "the compiler or the test: the module is wrong on the reference device; an \
                   independent compiler would decide";
        blame(Party::Unknown, why)
    }
}

fn of_finding(own: Attested<'_>, found: &Witness, kind: FindingKind) -> Judgement {
    use FindingKind::{DataRace, OutOfBounds, UndefinedOperation};
    // Direct3D defines a division by zero, an access out of bounds and a load beside an atomic. A
    // backend for which the source is defined anyway proves nothing.
    let is_as_strict = |other: &Attested<'_>| {
        !matches!(kind, DataRace | OutOfBounds | UndefinedOperation)
            || other.facts().api != Some(Api::DirectX)
            || own.facts().api == Some(Api::DirectX)
    };
    // With their optimisers off, DXC and Slang still choose a value for an uninitialised variable.
    let may_be_hidden = found.is_uninitialised && !own.facts().initialises_variables;
    let peers = own.peers().filter(|it| !may_be_hidden && is_as_strict(it));
    for compiler in [own].into_iter().chain(peers) {
        // An optimiser may take the undefined behaviour out of a source that has it.
        let is_clean = |it: &Witness| it.values != Values::Unknown;
        if let Hearing::Steady(clean) = hear(compiler.unoptimised()?, is_clean)? {
            let why = format!(
                "its output has undefined behaviour ({kind}), and the same source has none on {}",
                clean.name
            );
            return blame(Party::Compiler, why);
        }
    }
    let why = format!("{} finds {kind}", found.describe());
    blame(Party::UndefinedBehaviour, why)
}

/// What another compile has to say.
pub(super) enum Hearing<'a> {
    /// It is right, and bears that out under every variation.
    Steady(&'a Witness),
    Lucky {
        right: &'a Witness,
        wrong: &'a Witness,
    },
    /// It is not right, or not enough is known.
    Silent,
}

pub(super) fn hear<'a>(
    compiler: Option<Attested<'a>>,
    bears_out: impl Fn(&Witness) -> bool,
) -> Result<Hearing<'a>, Question> {
    let Some(compiler) = compiler else {
        return Ok(Hearing::Silent);
    };
    let Some(right) = (compiler.plain()?).filter(|it| it.is_right() && !it.is_invalid()) else {
        return Ok(Hearing::Silent);
    };
    Ok(match compiler.varied()? {
        Some(varied) if first_finding(varied).is_none() => {
            let wrong = varied.iter().find(|it| !bears_out(it));
            wrong.map_or(Hearing::Steady(right), |wrong| Hearing::Lucky {
                right,
                wrong,
            })
        }
        _ => Hearing::Silent,
    })
}
