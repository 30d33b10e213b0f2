//! `--github-annotations`: workflow commands that put failures on the lines of a pull request.
//!
//! GitHub takes any line of a step's output for a command if it looks like one. So commands are
//! turned off while tests' output is shown, and the annotations follow when the run has ended.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{self, Path};

use events::{Event, Reporter, Summary, TestResult};
use verdict::Verdict;

use crate::text::{counted, one_line, printable, shortened};
use crate::wording::{explanation, faults, gaps, where_it_failed};

/// GitHub shows this many errors of a step, and drops the rest unannounced.
const MOST_ERRORS: usize = 10;
const MESSAGE_BYTES: usize = 4000;

pub(crate) struct Annotations {
    /// Turns commands on again. No test can know it.
    token: String,
    /// The first few by test and by how it failed. Backends that fail alike share one.
    failures: BTreeMap<(String, String), Annotation>,
}

struct Annotation {
    test: String,
    place: String,
    backends: Vec<String>,
    message: String,
}

impl Annotations {
    pub(crate) fn new() -> Self {
        let random = || RandomState::new().hash_one(0);
        Self {
            token: format!("crosslit-{:016x}{:016x}", random(), random()),
            failures: BTreeMap::new(),
        }
    }

    fn add(&mut self, result: &TestResult) {
        let how = format!("{}{}", result.verdict, where_it_failed(result));
        let entry = self.failures.entry((result.id.clone(), how));
        let annotation = entry.or_insert_with(|| Annotation {
            test: result.test.clone(),
            place: place(result),
            backends: Vec::new(),
            message: explanation(result, MESSAGE_BYTES / 2),
        });
        annotation.backends.push(result.backend.clone());
        if self.failures.len() > MOST_ERRORS {
            self.failures.pop_last();
        }
    }

    fn finish(&self, summary: &Summary) -> String {
        let mut text = format!("::{}::\n", self.token);
        let faults = faults(summary);
        for fault in &faults {
            text += &format!("::error title=crosslit::{}\n", data(fault));
        }
        for gap in gaps(summary) {
            text += &format!("::notice title=crosslit::{}\n", data(&gap));
        }
        let mut left_out = summary.count(Verdict::is_unexpected);
        let room = MOST_ERRORS.saturating_sub(faults.len());
        for ((_, how), it) in self.failures.iter().take(room) {
            let title = property(&format!("{} [{}]: {how}", it.test, it.backends.join(", ")));
            let (place, message) = (&it.place, data(&it.message));
            text += &format!("::error {place}title={title}::{message}\n");
            left_out = left_out.saturating_sub(it.backends.len());
        }
        if left_out > 0 {
            let more = counted(left_out, "more unexpected result");
            text += &format!("::notice title=crosslit::{more}; GitHub shows ten errors a step\n");
        }
        text
    }
}

impl Reporter for Annotations {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Started { .. } => print(&format!("::stop-commands::{}\n", self.token)),
            Event::Result(result) => {
                if result.verdict.is_unexpected() {
                    self.add(result);
                }
                Ok(())
            }
            Event::Finished(summary) => print(&self.finish(summary)),
        }
    }
}

fn print(text: &str) -> io::Result<()> {
    crate::terminal::unless_closed(io::Write::write_all(&mut io::stdout(), text.as_bytes()))
}

/// The properties that give the test's file, from the repository's root, and the line at fault.
fn place(result: &TestResult) -> String {
    let Some(file) = &result.file else {
        return String::new();
    };
    let within = std::env::var_os("GITHUB_WORKSPACE").and_then(|root| {
        let path = std::fs::canonicalize(file).or_else(|_| path::absolute(file));
        let root = std::fs::canonicalize(root).ok()?;
        Some(path.ok()?.strip_prefix(root).ok()?.to_owned())
    });
    let path = within.as_deref().unwrap_or(Path::new(file));
    let path = property(&path.to_string_lossy().replace(path::MAIN_SEPARATOR, "/"));
    let line = result.lines_in(file).first().copied().unwrap_or(1);
    format!("file={path},line={line},")
}

fn data(text: &str) -> String {
    let text = shortened(&printable(text), MESSAGE_BYTES).replace('%', "%25");
    text.replace('\n', "%0A")
}

fn property(text: &str) -> String {
    let text = data(&one_line(text));
    text.replace(':', "%3A").replace(',', "%2C")
}
