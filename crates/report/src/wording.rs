//! What every report says of a result and of a run, as plain text.

use events::change::Standing;
use events::{Summary, TestResult};
use verdict::Verdict;
use verdict::attribution::{Attribution, Party};

use crate::text::{counted, shortened};

/// Stands before each way in which a driver was given something other than the test has.
pub(crate) const ALTERED: &str = "altered for the driver";

/// Such as ` at execute (data-race)`, or nothing if no stage failed.
pub(crate) fn where_it_failed(result: &TestResult) -> String {
    Standing::from(result).place()
}

/// The line that says most of why the result is as it is, without the place that it starts with.
pub(crate) fn gist(result: &TestResult) -> String {
    let unexpected = result.failures.iter().find(|failure| !failure.expected);
    let text = match (result.verdict, &result.reason, unexpected) {
        (Verdict::XFail | Verdict::XPass, Some(reason), _) => reason,
        (Verdict::Fail | Verdict::Timeout, _, Some(failure)) => &failure.message,
        _ => &result.message,
    };
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default();
    // That a tool failed says less than its own first error.
    let error = lines.find(|line| first.contains(" exited with ") && line.contains("error"));
    let line = error.unwrap_or(first);
    let is_place =
        |text: &str| (text.rsplit_once(':')).is_some_and(|(_, line)| line.parse::<usize>().is_ok());
    let rest = line.split_once(": ").filter(|(start, _)| is_place(start));
    let line = shortened(rest.map_or(line, |(_, rest)| rest).trim(), 200);
    match result.verdict {
        Verdict::XPass => format!("passed, but is expected to fail: {line}"),
        _ => line.into(),
    }
}

/// All that is known of a failure, as labels and texts.
pub(crate) fn parts(result: &TestResult) -> Vec<(String, String)> {
    let mut parts = Vec::new();
    let mut part = |label: &str, text: &str| parts.push((label.into(), text.trim_end().into()));
    for failure in &result.failures {
        part(&failure.stage.to_string(), &failure.message);
        if let Some(command) = &failure.command {
            part("command", command);
        }
    }
    match (remark(result), result.verdict) {
        ("", _) => {}
        (rest, Verdict::Unresolved) => part("error", rest),
        (rest, _) => part("note", rest),
    }
    for alteration in &result.alterations {
        part(ALTERED, alteration);
    }
    if let Some(reason) = &result.reason {
        let places = result.link.iter().chain(&result.rule);
        let places: String = places.map(|place| format!(" ({place})")).collect();
        let label = match result.verdict {
            Verdict::XPass | Verdict::XFail => "expected to fail",
            _ => "expected otherwise",
        };
        part(label, &format!("{reason}{places}"));
    }
    if let Some(attribution) = &result.attribution {
        part("at fault", &blame(attribution));
    }
    for (label, text) in [("kept", &result.kept), ("reproduce", &result.reproduce)] {
        if let Some(text) = text {
            part(label, text);
        }
    }
    parts
}

/// What the result's message says beyond its failures.
pub(crate) fn remark(result: &TestResult) -> &str {
    (result.failures.iter()).fold(&result.message, |rest, failure| {
        let after = rest.strip_prefix(failure.message.trim_end());
        after.unwrap_or(rest).trim_start_matches('\n')
    })
}

/// The party, and the evidence against it.
pub fn blame(attribution: &Attribution) -> String {
    format!("{}: {}", party(attribution), attribution.evidence)
}

/// Such as `the compiler, at spirv-opt`.
pub(crate) fn party(attribution: &Attribution) -> String {
    let name = match attribution.party {
        Party::Compiler => "the compiler",
        Party::Driver => "the driver",
        Party::Test => "the test",
        Party::UndefinedBehaviour => "undefined behaviour",
        Party::Unknown => "unknown",
    };
    match &attribution.link {
        Some(link) => format!("{name}, at {link}"),
        None => name.into(),
    }
}

/// [`parts`] as one text, each of at most about `most` bytes.
pub(crate) fn explanation(result: &TestResult, most: usize) -> String {
    let paragraph = |(label, text): (String, String)| {
        let gap = if text.contains('\n') { "\n  " } else { " " };
        let text = shortened(&text, most).replace('\n', "\n  ");
        format!("{label}:{gap}{text}")
    };
    Vec::from_iter(parts(result).into_iter().map(paragraph)).join("\n")
}

/// Why a run has not passed, whatever its results say.
pub(crate) fn faults(summary: &Summary) -> Vec<String> {
    let mut faults = summary.errors.clone();
    if summary.interrupted {
        let missing = counted(summary.not_run, "result");
        faults.push(format!("the run was interrupted, with {missing} to go"));
    }
    faults
}

/// What a run has left undone or done otherwise, without that being an error.
pub(crate) fn gaps(summary: &Summary) -> Vec<String> {
    let skipped = summary.validation_skipped.iter();
    let mut gaps = Vec::from_iter(skipped.map(|why| format!("validation was skipped: {why}")));
    for (alteration, &count) in &summary.alterations {
        let count = counted(count, "result");
        gaps.push(format!("{ALTERED} in {count}: {alteration}"));
    }
    if let Some(first) = summary.unpaired.first() {
        let count = counted(summary.unpaired.len(), "test");
        gaps.push(format!(
            "{count} had no backend and did not run, such as {first}"
        ));
    }
    gaps
}
