//! `--baseline`: what changed between two runs, such as those of two builds of a compiler.

use std::collections::{HashMap, HashSet};

use events::TestResult;
use events::change::{Baseline, Change, ChangeKind, Standing};
use verdict::Verdict;

use crate::json::Results;

/// Results are the same if their verdicts, failed stages and causes are. Messages hold paths and
/// ids, which change for no reason.
pub fn compare(old: &Results, new: &[TestResult]) -> Baseline {
    // Outside a repository and with no configuration, two copies of a suite have different ids.
    let ids: HashSet<_> = old.results.iter().map(|it| &it.id).collect();
    let by_id = new.iter().any(|it| ids.contains(&it.id));
    let key = |it: &TestResult| {
        let name = if by_id { &it.id } else { &it.test };
        (name.clone(), it.backend.clone())
    };
    let mut unmatched: HashMap<_, _> = old.results.iter().map(|it| (key(it), it)).collect();
    let mut changes = Vec::new();
    let mut note = |result: &TestResult, before: Option<Standing>, now: Option<Standing>| {
        if let Some(kind) = kind(before.as_ref(), now.as_ref()) {
            changes.push(Change {
                kind,
                test: result.test.clone(),
                id: result.id.clone(),
                backend: result.backend.clone(),
                before,
                now,
            });
        }
    };
    for result in new {
        let before = unmatched.remove(&key(result)).map(Standing::from);
        note(result, before, Some(result.into()));
    }
    for result in unmatched.into_values() {
        note(result, Some(result.into()), None);
    }
    changes.sort_by(|a, b| (a.kind, &a.id, &a.backend).cmp(&(b.kind, &b.id, &b.backend)));
    Baseline {
        file: old.path.display().to_string(),
        changes,
    }
}

fn kind(before: Option<&Standing>, now: Option<&Standing>) -> Option<ChangeKind> {
    let (before, now) = match (before, now) {
        (Some(before), Some(now)) if !before.is_like(now) => (before.verdict, now.verdict),
        (None, Some(_)) => return Some(ChangeKind::Added),
        (Some(_), None) => return Some(ChangeKind::Removed),
        _ => return None,
    };
    // What happened counts here, and not what was expected: XFAIL to XPASS is a fix.
    let works = Verdict::works;
    let fails = |verdict| !works(verdict) && verdict != Verdict::Unsupported;
    Some(match (before, now) {
        _ if fails(before) && works(now) => ChangeKind::Fixed,
        _ if works(before) && fails(now) => ChangeKind::Regressed,
        _ if !before.is_unexpected() && now.is_unexpected() && fails(now) => ChangeKind::Regressed,
        _ => ChangeKind::Changed,
    })
}
