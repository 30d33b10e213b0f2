//! `--junit`: XML by the schema of Jenkins and Maven, which other CI servers read too.
//!
//! A result is a test case whose class is its backend. What fails the run but is no result, such as
//! a missing shard, is a test case too, so that a server which reads only this file sees it.

use std::collections::HashSet;
use std::io;

use events::{Shard, Summary, TestResult};
use verdict::Verdict;

use crate::file::Format;
use crate::text::{markup, one_line, shortened};
use crate::wording::{explanation, faults, gaps, gist, where_it_failed};

/// XML parsers refuse very long texts by default.
const MOST_BYTES: usize = 64 << 10;
/// The head is padded to this length, which holds any totals.
const HEAD_BYTES: usize = 400;
const END: &str = "</testsuite>\n</testsuites>\n";

#[derive(Default)]
pub(crate) struct Junit {
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
    seconds: f64,
    tail: String,
    /// The class and name of each case so far. Of two that are alike, GitLab reads only the first.
    named: HashSet<(String, String)>,
}

impl Format for Junit {
    fn start(&mut self, _: usize, _: Option<&Shard>) -> io::Result<String> {
        self.tail = self.fault("the run", "the run did not finish") + END;
        Ok(self.head().unwrap_or_default())
    }

    fn result(&mut self, result: &TestResult) -> io::Result<String> {
        self.tests += 1;
        self.seconds += result.seconds;
        let mut failed = |element: &str, count: fn(&mut Self) -> &mut usize| {
            *count(self) += 1;
            let kind = attribute(&format!("{}{}", result.verdict, where_it_failed(result)));
            let (message, text) = (attribute(&gist(result)), text(result));
            format!(r#"<{element} type="{kind}" message="{message}">{text}</{element}>"#)
        };
        let inner = match result.verdict {
            Verdict::Pass if result.alterations.is_empty() => String::new(),
            Verdict::Pass => format!("<system-out>{}</system-out>", text(result)),
            Verdict::Fail | Verdict::XPass | Verdict::Timeout => {
                failed("failure", |it| &mut it.failures)
            }
            Verdict::Unresolved => failed("error", |it| &mut it.errors),
            Verdict::Unsupported => {
                self.skipped += 1;
                format!(r#"<skipped message="{}"/>"#, attribute(&gist(result)))
            }
            Verdict::XFail => format!("<system-out>XFAIL\n{}</system-out>", text(result)),
            Verdict::FlakyPass => {
                let attempt = result.attempts;
                format!("<system-out>FLAKYPASS: it passed at attempt {attempt}</system-out>")
            }
        };
        let name = match self
            .named
            .insert((result.backend.clone(), result.test.clone()))
        {
            true => result.test.clone(),
            false => format!("{} ({})", result.test, result.id),
        };
        Ok(case(&result.backend, &name, result.seconds, &inner))
    }

    fn unfinished(&self) -> &str {
        &self.tail
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<String> {
        self.tests -= 1;
        self.errors -= 1;
        self.seconds = summary.seconds;
        let faults = (1..).zip(faults(summary));
        let cases = faults.map(|(number, fault)| self.fault(&format!("error {number}"), &fault));
        let mut text = cases.collect::<String>();
        if let gaps @ [_, ..] = &gaps(summary)[..] {
            text += &format!("<system-out>{}</system-out>\n", attribute(&gaps.join("; ")));
        }
        Ok(text + END)
    }

    fn head(&self) -> Option<String> {
        let (tests, failures, errors, skipped) =
            (self.tests, self.failures, self.errors, self.skipped);
        let time = time(self.seconds);
        let totals = format!(
            r#"name="crosslit" tests="{tests}" failures="{failures}" errors="{errors}" time="{time}""#
        );
        let head = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {totals}>\n\
             <testsuite {totals} skipped=\"{skipped}\">"
        );
        Some(format!("{head:HEAD_BYTES$}\n"))
    }
}

impl Junit {
    fn fault(&mut self, name: &str, message: &str) -> String {
        self.tests += 1;
        self.errors += 1;
        let error = format!(r#"<error type="run" message="{}"/>"#, attribute(message));
        case("crosslit", name, 0.0, &error)
    }
}

fn case(class: &str, name: &str, seconds: f64, inner: &str) -> String {
    let (class, name, time) = (attribute(class), attribute(name), time(seconds));
    let start = format!(r#"<testcase classname="{class}" name="{name}" time="{time}""#);
    match inner {
        "" => format!("{start}/>\n"),
        _ => format!("{start}>\n  {inner}\n</testcase>\n"),
    }
}

fn time(seconds: f64) -> String {
    format!("{:.3}", seconds.clamp(0.0, 1e9).abs())
}

fn attribute(text: &str) -> String {
    markup(&one_line(&shortened(text, MOST_BYTES)))
}

fn text(result: &TestResult) -> String {
    let mut text = explanation(result, MOST_BYTES);
    if !result.log.is_empty() {
        text += &format!("\n\n{}", shortened(&result.log, MOST_BYTES));
    }
    // A quoted RUN line would make a test of a report that is left among the tests.
    markup(&shortened(&text, 4 * MOST_BYTES)).replace("RUN:", "RUN&#58;")
}
