//! `--markdown`: a summary in GitHub's Markdown, for a job's page or a pull request.
//!
//! Text from tests and tools stands only in code, where nothing is a link, a mention or markup.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::io;

use events::change::Baseline;
use events::{Shard, Summary, TestResult};
use verdict::Verdict;

use crate::file::Format;
use crate::text::{counted, one_line, printable, shortened};
use crate::wording::{explanation, faults, gaps, where_it_failed};

/// With these limits a summary of ordinary names fits GitHub's 64 KiB for a comment, and any fits
/// its 1 MiB for a step.
const MOST_FAILURES: usize = 20;
const MOST_ROWS: usize = 50;
const MESSAGE_BYTES: usize = 2000;
const NAME_BYTES: usize = 300;

#[derive(Default)]
pub(crate) struct Markdown {
    /// The first few by test and backend, whatever order they came in.
    failures: BTreeMap<(String, String), String>,
}

impl Format for Markdown {
    fn start(&mut self, _: usize, shard: Option<&Shard>) -> io::Result<String> {
        let part = shard.map(|it| format!(", shard {} of {}", it.index, it.count));
        Ok(format!("## crosslit{}: ", part.unwrap_or_default()))
    }

    fn result(&mut self, result: &TestResult) -> io::Result<String> {
        if result.verdict.is_unexpected() {
            let key = (result.id.clone(), result.backend.clone());
            self.failures.insert(key, failure(result));
            if self.failures.len() > MOST_FAILURES {
                self.failures.pop_last();
            }
        }
        Ok(String::new())
    }

    fn unfinished(&self) -> &str {
        "❌ the run did not finish\n"
    }

    fn finish(&mut self, summary: &Summary) -> io::Result<String> {
        let mut text = String::new();
        self.write(summary, &mut text).map_err(io::Error::other)?;
        Ok(text)
    }
}

impl Markdown {
    fn write(&self, summary: &Summary, out: &mut String) -> fmt::Result {
        let (faults, unexpected) = (faults(summary), summary.count(Verdict::is_unexpected));
        match (unexpected, faults.is_empty()) {
            (0, true) => writeln!(out, "✅ all as expected\n")?,
            (0, false) => writeln!(out, "❌ the run is incomplete\n")?,
            _ => writeln!(out, "❌ {}\n", counted(unexpected, "unexpected result"))?,
        }
        let total = counted(summary.count(|_| true), "result");
        write!(out, "{total} in {:.1} s", summary.seconds.min(1e9))?;
        match summary.not_run {
            0 => writeln!(out, ".\n")?,
            count => writeln!(out, ", and {count} not run.\n")?,
        }
        for fault in faults.iter().take(MOST_ROWS) {
            writeln!(out, "**Error:** {}\n", code(fault))?;
        }
        for gap in gaps(summary).iter().take(MOST_ROWS) {
            writeln!(out, "**Note:** {}\n", code(gap))?;
        }
        table(summary, out)?;
        if let Some(baseline) = &summary.baseline {
            changes(baseline, out)?;
        }
        if unexpected > 0 {
            writeln!(out, "### Unexpected results\n")?;
            out.extend(self.failures.values().map(String::as_str));
            more(unexpected, self.failures.len(), out)?;
        }
        Ok(())
    }
}

fn table(summary: &Summary, out: &mut String) -> fmt::Result {
    if summary.backends.is_empty() {
        return Ok(());
    }
    let verdicts = || summary.verdicts.keys();
    let names: String = verdicts().map(|verdict| format!(" {verdict} |")).collect();
    let rules = "--:|".repeat(verdicts().count());
    writeln!(out, "| Backend |{names}\n|---|{rules}")?;
    for (backend, counts) in summary.backends.iter().take(MOST_ROWS) {
        write!(out, "| {} |", code(backend))?;
        for verdict in verdicts() {
            match counts.get(verdict) {
                Some(count) if verdict.is_unexpected() => write!(out, " **{count}** |")?,
                Some(count) => write!(out, " {count} |")?,
                None => write!(out, " |")?,
            }
        }
        writeln!(out)?;
    }
    writeln!(out)?;
    more(summary.backends.len(), MOST_ROWS, out)
}

fn changes(baseline: &Baseline, out: &mut String) -> fmt::Result {
    let (file, tally) = (code(&baseline.file), baseline.tally());
    writeln!(out, "### Changes since {file}: {tally}\n")?;
    if baseline.changes.is_empty() {
        return Ok(());
    }
    writeln!(out, "| Change | Test | Backend | Before | Now |")?;
    writeln!(out, "|---|---|---|---|---|")?;
    for change in baseline.changes.iter().take(MOST_ROWS) {
        let [before, now] = [&change.before, &change.now]
            .map(|it| it.as_ref().map(|it| code(&it.to_string())))
            .map(Option::unwrap_or_default);
        let (kind, test, backend) = (change.kind, code(&change.test), code(&change.backend));
        writeln!(out, "| {kind} | {test} | {backend} | {before} | {now} |")?;
    }
    writeln!(out)?;
    more(baseline.changes.len(), MOST_ROWS, out)
}

fn more(all: usize, shown: usize, out: &mut String) -> fmt::Result {
    match all.saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "And {more} more.\n"),
    }
}

fn failure(result: &TestResult) -> String {
    let text = explanation(result, MESSAGE_BYTES / 2);
    let text = shortened(&printable(&text), MESSAGE_BYTES).into_owned();
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    let (test, backend) = (tagged(&result.test), tagged(&result.backend));
    let place = match where_it_failed(result).strip_prefix(" at ") {
        Some(place) => format!(" at {}", tagged(place)),
        None => String::new(),
    };
    format!(
        "<details><summary><b>{}</b> {test} on {backend}{place}</summary>\n\n\
         {fence}text\n{text}\n{fence}\n\n</details>\n\n",
        result.verdict
    )
}

/// A code span, unless the text could end one or a table's cell.
fn code(text: &str) -> String {
    let shown = one_line(&shortened(text, NAME_BYTES));
    match shown.trim().is_empty() || shown.contains(['`', '|', '<', '\\']) {
        true => tagged(text),
        false => format!("`{shown}`"),
    }
}

/// Markdown is live between HTML's tags, so each character that could be any is a reference.
fn tagged(text: &str) -> String {
    let text = one_line(&shortened(text, NAME_BYTES));
    let escaped = text.chars().map(|c| {
        match c.is_ascii_punctuation() && !matches!(c, '/' | '.' | '-' | ',' | '(' | ')') {
            true => format!("&#{};", u32::from(c)),
            false => c.into(),
        }
    });
    format!("<code>{}</code>", escaped.collect::<String>())
}
