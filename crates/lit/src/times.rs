//! `.lit_test_times.txt`: each test's last time in seconds, negative if it failed. It decides only
//! the order of tests, and lit reads and writes the same file.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use crate::config::{Suite, Test};
use crate::output::Row;

const FILE_NAME: &str = ".lit_test_times.txt";

/// By each suite's build folder, then by the test's path.
pub(crate) struct Times<'a>(HashMap<&'a Path, BTreeMap<String, f64>>);

impl<'a> Times<'a> {
    pub(crate) fn read(suites: &'a [Suite]) -> Self {
        let entry = |line: &str| {
            let (seconds, path) = line.split_once(' ')?;
            Some((path.to_owned(), seconds.parse().ok()?))
        };
        let read = |suite: &'a Suite| {
            let mut roots = [&suite.exec_root, &suite.source_root].into_iter();
            let text = roots.find_map(|root| fs::read_to_string(root.join(FILE_NAME)).ok());
            (
                suite.exec_root.as_path(),
                text.unwrap_or_default().lines().filter_map(entry).collect(),
            )
        };
        Self(suites.iter().map(read).collect())
    }

    /// 0 for a test that has not run before.
    pub(crate) fn of(&self, test: &Test<'_>) -> f64 {
        let suite = self.0.get(test.suite.exec_root.as_path());
        suite
            .and_then(|times| times.get(test.path()).copied())
            .unwrap_or(0.0)
    }

    /// A folder that cannot be written costs the next run only its order.
    pub(crate) fn record(mut self, rows: &[Row<'_>]) {
        for row in rows {
            let times = self.0.get_mut(row.test.suite.exec_root.as_path());
            if let (Some(times), Some(result)) = (times, &row.result) {
                let sign = if row.code.is_failure() { -1.0 } else { 1.0 };
                times.insert(row.test.path().to_owned(), sign * result.seconds.max(1e-6));
            }
        }
        for (root, times) in self.0.into_iter().filter(|(_, times)| !times.is_empty()) {
            let lines = times
                .iter()
                .map(|(path, seconds)| format!("{seconds:.6e} {path}\n"));
            let _ = files::write(&root.join(FILE_NAME), lines.collect::<String>());
        }
    }
}
