//! Rules of `expectations.toml` that match no test.

use std::path::PathBuf;

use plan::expectations::{Expectations, FILE_NAME};
use plan::{Config, Found, PlanError, Selection};
use walkdir::WalkDir;

use crate::finding::{Finding, Kind};

/// Only files whose tests were all looked at are judged: those under the paths, and those given.
pub(crate) fn unmatched(
    selection: &Selection,
    suites: &[(Config, Vec<Found>)],
) -> Result<Vec<Finding>, PlanError> {
    let definitions = suites.iter().flat_map(|(config, _)| &config.compilers);
    let compilers = definitions.map(|it| it.name.clone()).collect();
    let mut expectations = Expectations::new(&selection.expectations, compilers)?;
    let mut judged: Vec<PathBuf> = selection.expectations.clone();
    for path in selection.paths.iter().flat_map(dunce::canonicalize) {
        let walk = WalkDir::new(path).into_iter();
        let visible = walk.filter_entry(|it| {
            it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.')
        });
        for file in visible.flatten().filter(|it| it.file_name() == FILE_NAME) {
            expectations.load_above(file.path())?;
            judged.push(file.into_path());
        }
    }
    let tests = || suites.iter().flat_map(|(_, tests)| tests);
    let mut findings = Vec::new();
    for file in expectations.files().filter(|it| judged.contains(&it.path)) {
        let is_given = selection.expectations.contains(&file.path);
        let paths = tests().map(|test| test.path.as_path());
        for (rule, glob) in file.unmatched(paths, is_given) {
            let place = rule.expected.rule.as_deref().unwrap_or_default();
            let (file, line) = place.rsplit_once(':').unwrap_or((place, ""));
            findings.push(Finding {
                file: file.into(),
                line: line.parse().unwrap_or(1),
                kind: Kind::UnmatchedRule,
                message: format!("`{glob}` matches no test"),
            });
        }
    }
    Ok(findings)
}
