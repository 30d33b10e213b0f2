//! A format with an `execute` of its own. Each of its tests gets a Python process, whose side is
//! `python/execute.py`.

use std::collections::BTreeMap;
use std::path::Path;

use process::{Input, Limits};
use serde::Deserialize;
use verdict::{End, Outcome};

use crate::config::{Test, python};
use crate::execute::{TEST_VARIABLE, ended_by, failed};

#[derive(Deserialize)]
struct Answer {
    /// A format may have codes of its own beside lit's.
    code: String,
    is_failure: bool,
    is_expected_to_fail: bool,
    output: String,
}

/// What came of the test, and whether its format expects it to fail. `file` holds lit's object for
/// the test, at `index` of a list. The error is why the test is unresolved.
pub(crate) fn run(
    interpreter: &Path,
    (file, index): (&Path, usize),
    test: &Test<'_>,
    limits: &Limits,
) -> Result<(Outcome, bool), String> {
    let mut environment = BTreeMap::from([(TEST_VARIABLE, test.name.clone())]);
    for &name in process::TEMPORARY_VARIABLES {
        environment
            .extend((test.config.env.get(name)).map(|it| (name, it.to_string_lossy().into())));
    }
    let request = serde_json::json!({
        "marker": python::MARKER,
        "file": file,
        "index": index,
        "environment": environment,
    });
    let request = format!("{request}\n");
    let mut command = python::executor(interpreter);
    command.stdin = Input::Bytes(request.as_bytes());
    let output = command.run(limits).map_err(|error| error.to_string())?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    if let Some(outcome) = ended_by(output.exit, format!("{stdout}{stderr}")) {
        return Ok((outcome, false));
    }
    let answer = stdout
        .rsplit_once(python::MARKER)
        .and_then(|(_, rest)| rest.lines().next());
    let answer: Answer =
        (answer.and_then(|it| serde_json::from_str(it).ok())).ok_or_else(|| {
            format!(
                "Python {} and gave no result\n{stdout}{stderr}",
                output.exit
            )
        })?;
    let passed = |log| {
        let mut outcome = Outcome::default();
        outcome.record_ran(verdict::Stage::Script);
        outcome.log = log;
        outcome
    };
    let outcome = match answer.code.as_str() {
        "UNRESOLVED" => return Err(answer.output),
        "UNSUPPORTED" | "SKIPPED" | "EXCLUDED" => End::Unsupported(answer.output).into(),
        "TIMEOUT" => ended_by(process::Exit::TimedOut, answer.output).unwrap_or_default(),
        "FLAKYPASS" => {
            let mut outcome = passed(answer.output);
            outcome.retried = Some(String::new());
            outcome
        }
        "XPASS" => passed(answer.output),
        "XFAIL" => failed(answer.output),
        _ if answer.is_failure => failed(answer.output),
        _ => passed(answer.output),
    };
    let says_so = matches!(answer.code.as_str(), "XFAIL" | "XPASS");
    Ok((outcome, answer.is_expected_to_fail || says_so))
}
