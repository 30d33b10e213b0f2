//! Accepts a test's new and changed goldens.

use std::path::PathBuf;

use evaluate::Evaluated;
use evaluate::golden::{Golden, plain};
use plan::{Plan, Planned, goldens};
use verdict::{Stage, Verdict};

use crate::change::Change;
use crate::{Settled, Settlement};

pub(crate) fn goldens(
    plan: &Plan,
    planned: &Planned,
    evaluated: &[&Evaluated<'_>],
    settled: &mut Settled,
) {
    let mut results = std::mem::take(&mut settled.results);
    let groups = results.chunk_by_mut(|a, b| a.backend.compiler == b.backend.compiler);
    for (group, own) in
        groups.zip(evaluated.chunk_by(|a, b| a.backend.name.compiler == b.backend.name.compiler))
    {
        let goldens = Vec::from_iter(own.iter().filter_map(|it| it.observation.golden.as_deref()));
        let Some(compiler) = group[0].backend.compiler.as_deref().map(String::from) else {
            continue;
        };
        let path = goldens::path_for(&planned.found.path, &compiler);
        let wants_new = |it: &Settlement| fails(it) && !is_kept_wrong(plan, planned, it);
        if let Some(why) = unfit(own).filter(|_| !goldens.is_empty()) {
            // The rule that is given a reason will name the golden's failure too.
            let lacks_golden =
                |it: &Settlement| fails(it) || !it.outcome.ran.contains(&Stage::Golden);
            if group
                .iter()
                .any(|it| it.verdict.is_unexpected() && lacks_golden(it))
            {
                settled.refuse(
                    planned,
                    Some(compiler),
                    format!("{why}, so it cannot be a golden"),
                );
            }
        } else if group.iter().any(wants_new) {
            let updated = match group
                .iter()
                .find_map(|it| it.outcome.validation_skipped.as_ref())
            {
                Some(why) => Err(format!("unvalidated output cannot be a golden: {why}")),
                None => update(path, &goldens),
            };
            match updated {
                Ok(change) => {
                    settled.blessing.changes.push(change);
                    for result in group.iter_mut().filter(|it| fails(it)) {
                        (result.outcome.failures).retain(|failure| failure.stage != Stage::Golden);
                        result.decide_again(&result.expected(plan, planned));
                    }
                }
                Err(why) => {
                    settled.refuse(planned, Some(compiler), why);
                    group.iter_mut().for_each(|it| it.refused = fails(it));
                }
            }
        }
    }
    settled.results = results;
}

/// Why one compiler's output must not be stored, going by its results on each device.
fn unfit(results: &[&Evaluated<'_>]) -> Option<&'static str> {
    let mut all = results.iter();
    if all
        .clone()
        .any(|it| it.observation.outcome.failed_at(&Stage::Validate))
    {
        Some("the output is invalid")
    } else if all.clone().any(|it| it.has_wrong_module) {
        Some("the output fails the test")
    } else {
        (all.all(|it| it.verdict() == Verdict::Unresolved))
            .then_some("the output is not known to be right")
    }
}

fn fails(result: &Settlement) -> bool {
    result.outcome.failed_at(&Stage::Golden)
}

/// Whether a rule that still holds says that the golden is right and the compiler wrong.
fn is_kept_wrong(plan: &Plan, planned: &Planned, result: &Settlement) -> bool {
    let named = result.expected(plan, planned).stages;
    result.verdict == Verdict::XFail
        && named.contains(&Stage::Golden)
        && named.iter().all(|stage| result.outcome.failed_at(stage))
}

/// One text that suits what the compiler made for each device.
fn update(path: PathBuf, goldens: &[&Golden]) -> Result<Change, String> {
    if goldens.is_empty() {
        return Err("the output cannot be listed".into());
    }
    let old = goldens::read(&path).map_err(|error| format!("cannot read its golden: {error}"))?;
    let mut text = old.as_deref().map(plain);
    let difference =
        (text.as_deref()).and_then(|old| goldens.iter().find_map(|it| it.difference(old)));
    for golden in goldens {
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
        path,
        old,
        new: Some(text),
        notes: Vec::new(),
        difference,
    })
}
