//! lit's `GoogleTest` format. A shard of a program is scheduled and shown as one test. In the
//! summary and in lit's result files, the cases that it ran take its place.

use std::path::PathBuf;

use events::TestResult;
use process::{Command, Limits, Sink, quote_all};
use serde::Deserialize;
use verdict::{Outcome, Stage, Verdict};

use crate::config::Test;
use crate::execute::{ended_by, failed};
use crate::log;
use crate::output::{Code, Row};

#[derive(Debug, Deserialize)]
pub(crate) struct Shard {
    pub(crate) program: PathBuf,
    /// The program, after whatever runs it.
    command: Vec<String>,
    /// The index and the count, unless the whole program is one shard.
    shard: Option<(u32, u32)>,
}

/// One `TEST` of a program.
pub(crate) struct Case {
    suite: String,
    name: String,
    code: Code,
    output: String,
    seconds: f64,
}

/// What a program writes for `GTEST_OUTPUT=json:FILE`.
#[derive(Deserialize)]
struct Report {
    testsuites: Vec<ReportedSuite>,
}

#[derive(Deserialize)]
struct ReportedSuite {
    name: String,
    testsuite: Vec<ReportedCase>,
}

#[derive(Deserialize)]
struct ReportedCase {
    name: String,
    result: String,
    #[serde(default)]
    time: String,
    #[serde(default)]
    failures: Vec<ReportedFailure>,
}

#[derive(Deserialize)]
struct ReportedFailure {
    failure: String,
}

impl Shard {
    /// It passes only if the program succeeds and its report has no case that failed. The error is
    /// why the test is unresolved.
    pub(crate) fn run(
        &self,
        test: &Test<'_>,
        shuffles: bool,
        limits: &Limits,
    ) -> Result<(Outcome, Vec<Case>), String> {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let file = folder.path().join("report.json");
        let mut variables = vec![
            ("GTEST_OUTPUT", format!("json:{}", file.display())),
            ("GTEST_SHUFFLE", u8::from(shuffles).to_string()),
        ];
        if let Some((index, count)) = self.shard {
            let given = |name, own: u32| (name, std::env::var(name).unwrap_or(own.to_string()));
            variables.extend([
                given("GTEST_TOTAL_SHARDS", count),
                given("GTEST_SHARD_INDEX", index),
            ]);
        }
        let mut command = Command::new(&self.command[0]).args(&self.command[1..]);
        command.env = test.config.env.clone();
        command.env.extend(variables.iter().cloned());
        command.stderr = Sink::Stdout;
        let output = command.run(limits).map_err(|error| error.to_string())?;

        let settings = variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let line = quote_all(settings.chain(self.command.iter().cloned()));
        let header = format!("Script(shard):\n--\n{line}\n--\n\n");
        let whole = format!(
            "{}\n--\nexit: {}\n--\n",
            log::excerpt(&output.stdout),
            output.exit.status()
        );
        if let Some(outcome) = ended_by(output.exit, format!("{header}{whole}")) {
            return Ok((outcome, Vec::new()));
        }
        let report = std::fs::read(&file).map_err(|_| "does not exist".to_owned());
        let report = report
            .and_then(|it| serde_json::from_slice(&it).map_err(|e| format!("is malformed: {e}")));
        let cases = match report {
            Ok(report) => self.cases(report, &String::from_utf8_lossy(&output.stdout)),
            Err(why) => {
                return Ok((
                    failed(format!("{header}{whole}shard JSON output {why}")),
                    Vec::new(),
                ));
            }
        };
        let faults = cases.iter().filter(|it| it.code.is_failure());
        let faults = String::from_iter(faults.flat_map(|it| [&it.output, "\n"]));
        let mut outcome = match (faults.is_empty(), output.exit.success()) {
            (false, _) => failed(header + &faults),
            // A sanitizer may fail a program whose cases have all passed.
            (true, false) => failed(header + &whole),
            (true, true) => Outcome::default(),
        };
        outcome.record_ran(Stage::Script);
        Ok((outcome, cases))
    }

    fn cases(&self, report: Report, printed: &str) -> Vec<Case> {
        let mut cases = Vec::new();
        for ReportedSuite {
            name: suite,
            testsuite,
        } in report.testsuites
        {
            for case in testsuite {
                let full_name = format!("{suite}.{}", case.name);
                let script = || {
                    format!(
                        "Script:\n--\n{} --gtest_filter={full_name}\n--\n",
                        quote_all(&self.command)
                    )
                };
                let (code, output) = match (case.result.as_str(), &case.failures[..]) {
                    ("SUPPRESSED", _) => continue,
                    (_, failures @ [_, ..]) => {
                        let failures = failures.iter().flat_map(|it| [&it.failure, "\n"]);
                        let text = script()
                            + &printed_by(&full_name, printed)
                            + &String::from_iter(failures);
                        (Code::Ran(Verdict::Fail), text)
                    }
                    ("SKIPPED", _) => (Code::Skipped, String::new()),
                    ("COMPLETED", _) => (Code::Ran(Verdict::Pass), String::new()),
                    _ => (
                        Code::Ran(Verdict::Unresolved),
                        script() + "unresolved test result\n",
                    ),
                };
                cases.push(Case {
                    suite: suite.clone(),
                    name: case.name,
                    code,
                    output,
                    seconds: case.time.trim_end_matches('s').parse().unwrap_or(0.0),
                });
            }
        }
        cases
    }

    /// A row for each case, and the shard's own if it failed though none of them did.
    pub(crate) fn rows<'a>(&self, own: Row<'a>, cases: Vec<Case>) -> Vec<Row<'a>> {
        let Some(result) = own.result.as_ref().filter(|_| !cases.is_empty()) else {
            return vec![own];
        };
        let parts = if self.shard.is_some() { 3 } else { 1 };
        let program = own.test.name.rsplitn(parts, '/').last().unwrap_or_default();
        let is_explained = cases.iter().any(|it| it.code.is_failure());
        let row = |case: Case| {
            let code = match (case.code, result.verdict) {
                (Code::Ran(Verdict::Fail), Verdict::XFail) => Code::Ran(Verdict::XFail),
                (code, _) => code,
            };
            let mut test = own.test.clone();
            test.name = format!("{program}/{}/{}", case.suite, case.name);
            let result = match code {
                Code::Ran(verdict) => Some(TestResult {
                    id: test.name.clone(),
                    verdict,
                    seconds: case.seconds,
                    message: case.output,
                    failures: Vec::new(),
                    log: String::new(),
                    ..result.clone()
                }),
                Code::Excluded | Code::Skipped => None,
            };
            Row { test, code, result }
        };
        let mut rows = Vec::from_iter(cases.into_iter().map(row));
        if own.code.is_failure() && !is_explained {
            rows.push(own);
        }
        rows
    }
}

/// The lines between a case's start and its failure.
fn printed_by(case: &str, printed: &str) -> String {
    let lines = printed
        .lines()
        .skip_while(|it| it.strip_prefix("[ RUN      ] ") != Some(case));
    let own = lines
        .skip(1)
        .take_while(|it| !it.starts_with("[  FAILED  ] "));
    match Vec::from_iter(own).join("\n") {
        text if text.is_empty() => text,
        text => log::excerpt(text.as_bytes()) + "\n\n",
    }
}
