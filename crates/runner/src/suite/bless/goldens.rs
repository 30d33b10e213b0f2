//! Accepts a test's new and changed goldens.

use super::files::Change;
use super::{Settled, Settlement};
use crate::outcome::Stage;
use crate::stages::golden::{self, Golden, Standing, plain};
use crate::suite::observe::Observation;
use crate::suite::{Plan, Planned};
use crate::verdict::Verdict;

pub(super) fn accept(
    plan: &Plan,
    planned: &Planned,
    observations: &[Observation<'_>],
    settled: &mut Settled,
) {
    let mut results = std::mem::take(&mut settled.results);
    let mut rest = observations;
    for group in results.chunk_by_mut(|a, b| a.backend.compiler == b.backend.compiler) {
        let Some(own) = rest.split_off(..group.len()) else {
            break;
        };
        let goldens = own
            .iter()
            .filter_map(|it| it.trace.evidence.golden.as_deref());
        let goldens: Vec<_> = goldens.collect();
        let compiler = group[0].backend.compiler.as_deref().map(String::from);
        let wants_new = |it: &Settlement| fails(it) && !is_kept_wrong(plan, planned, it);
        if goldens.iter().any(|it| it.standing == Standing::Invalid) {
            // The rule that is given a reason will name the golden's failure too.
            if group.iter().any(|it| it.verdict == Verdict::Fail) {
                let why = "the output is invalid, so it cannot be a golden";
                settled.refuse(planned, compiler, why);
            }
        } else if group.iter().any(wants_new) {
            match update(&goldens) {
                Ok(change) => {
                    settled.blessing.changes.push(change);
                    for result in group.iter_mut().filter(|it| fails(it)) {
                        (result.outcome.failures).retain(|failure| failure.stage != Stage::Golden);
                        result.decide_again(&plan.expected_of(planned, result));
                    }
                }
                Err(why) => {
                    settled.refuse(planned, compiler, why);
                    group.iter_mut().for_each(|it| it.refused = fails(it));
                }
            }
        }
    }
    settled.results = results;
}

fn fails(result: &Settlement) -> bool {
    result.outcome.failed_at(&Stage::Golden)
}

/// Whether a rule that still holds says that the golden is right and the compiler wrong.
fn is_kept_wrong(plan: &Plan, planned: &Planned, result: &Settlement) -> bool {
    let named = plan.expected_of(planned, result).stages;
    result.verdict == Verdict::XFail
        && named.contains(&Stage::Golden)
        && named.iter().all(|stage| result.outcome.failed_at(stage))
}

/// One text that suits what the compiler made for each device.
fn update(goldens: &[&Golden]) -> Result<Change, String> {
    let path = &goldens.first().ok_or("the output cannot be listed")?.path;
    let old = golden::read(path).map_err(|error| format!("cannot read its golden: {error}"))?;
    let mut text = old.as_deref().map(plain);
    let difference =
        (text.as_deref()).and_then(|old| goldens.iter().find_map(|it| it.difference(old)));
    for golden in goldens {
        if let Standing::Unvalidated(why) = &golden.standing {
            return Err(format!("unvalidated output cannot be a golden: {why}"));
        }
        text = Some(golden.text(text.as_deref()));
    }
    let mut text = text.unwrap_or_default();
    if goldens.iter().any(|it| it.difference(&text).is_some()) {
        return Err("the output is not the same for every device, so no golden fits".into());
    }
    let first_line = old
        .as_ref()
        .and_then(|old| old.split_inclusive('\n').next());
    if first_line.is_some_and(|line| line.ends_with("\r\n")) {
        text = text.replace('\n', "\r\n");
    }
    Ok(Change {
        path: path.clone(),
        old,
        new: Some(text),
        notes: Vec::new(),
        difference,
    })
}
