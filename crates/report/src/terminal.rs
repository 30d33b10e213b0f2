//! The terminal: a progress bar, each new kind of failure as it comes, and a summary.

use std::collections::HashSet;
use std::fmt::{self, Write as _};
use std::io::{self, Write as _};

use anstyle::{AnsiColor, Style};
use events::change::{Baseline, ChangeKind};
use events::{Counts, Event, Reporter, Summary, TestResult};
use indicatif::{ProgressBar, ProgressStyle};
use verdict::Verdict;

use crate::groups::{self, Groups, Novelty};
use crate::text::{counted, one_line, printable};
use crate::wording::{ALTERED, gaps, gist, parts, where_it_failed};

/// The lines of a message that are shown by default. `--json` and `--verbose` have all of them.
const MESSAGE_LINES: usize = 60;
/// The changes of one kind that the summary lists.
const CHANGE_LINES: usize = 50;
/// The summary lists at least this many of the results that repeat a failure, however many groups there are.
const REPEAT_LINES: usize = 4;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// The summary alone.
    Quiet,
    /// Only the progress bar, for a command that has its own report.
    Progress,
    /// Unexpected results too, but only the first of those that fail alike.
    Normal,
    /// Every result.
    Verbose,
}

impl Detail {
    /// What `--quiet` and `--verbose` ask for.
    pub fn of(quiet: bool, verbose: bool) -> Self {
        match (quiet, verbose) {
            (true, _) => Self::Quiet,
            (_, true) => Self::Verbose,
            _ => Self::Normal,
        }
    }
}

pub struct Terminal {
    detail: Detail,
    /// Draws on standard error, and only if that is a terminal.
    bar: ProgressBar,
    groups: Groups<Entry>,
    unexpected: usize,
    /// The ids and backends of the results that differ from a baseline, if there is one.
    changed: Option<HashSet<(String, String)>>,
}

/// An unexpected result in the summary.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    headline: String,
    gist: String,
}

impl Terminal {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            bar: ProgressBar::hidden(),
            groups: Groups::default(),
            unexpected: 0,
            changed: None,
        }
    }

    /// Passes over the failures that are just as they were in the baseline.
    pub fn explain_only(&mut self, baseline: &Baseline) {
        let changes = baseline.changes.iter();
        self.changed = Some((changes.map(|it| (it.id.clone(), it.backend.clone()))).collect());
    }

    fn describe(&mut self, event: Event<'_>, out: &mut String) -> fmt::Result {
        match event {
            Event::Started { results, .. } => {
                if self.detail > Detail::Quiet {
                    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {wide_msg}");
                    let style = style.map_err(|_| fmt::Error)?.progress_chars("=> ");
                    self.bar = ProgressBar::new(results as u64).with_style(style);
                    self.bar.tick();
                }
                Ok(())
            }
            Event::Result(result) => self.result(result, out),
            Event::Finished(summary) => {
                self.bar.finish_and_clear();
                match self.detail {
                    Detail::Progress => Ok(()),
                    _ => self.summary(summary, out),
                }
            }
        }
    }

    fn result(&mut self, result: &TestResult, out: &mut String) -> fmt::Result {
        self.bar.inc(1);
        let unexpected = result.verdict.is_unexpected();
        if unexpected {
            self.unexpected += 1;
            (self.bar).set_message(format!("{} unexpected", self.unexpected));
        }
        let is_news = || {
            let key = (result.id.clone(), result.backend.clone());
            self.changed.as_ref().is_none_or(|all| all.contains(&key))
        };
        let novelty = (unexpected && is_news()).then(|| {
            let (headline, gist) = (headline(result), one_line(&gist(result)));
            self.groups.add(result, Entry { headline, gist })
        });
        match self.detail {
            Detail::Normal if novelty == Some(Novelty::New) => explain(result, MESSAGE_LINES, out),
            Detail::Verbose if unexpected => explain(result, usize::MAX, out),
            Detail::Verbose => {
                let why = match result.verdict {
                    Verdict::Unsupported => Some(&result.message),
                    _ => result.reason.as_ref(),
                };
                let why = why.map_or(String::new(), |why| format!(": {}", one_line(why)));
                writeln!(out, "{}{DIM}{why}{DIM:#}", headline(result))?;
                (result.alterations.iter()).try_for_each(|alteration| {
                    writeln!(out, "  {BOLD}{ALTERED}:{BOLD:#} {}", one_line(alteration))
                })
            }
            _ => Ok(()),
        }
    }

    /// Lists the unexpected results, with those that fail alike under the one that was explained.
    /// Beside a baseline's changes, which are a list too, it has only such groups.
    fn recap(&mut self, out: &mut String) -> fmt::Result {
        let mut groups = std::mem::take(&mut self.groups).into_vec();
        let grouped: usize = groups.iter().map(|group| 1 + group.count).sum();
        groups.retain(|group| self.changed.is_none() || group.count > 0);
        if groups.is_empty() {
            return Ok(());
        }
        groups.sort_by(|a, b| a.first.cmp(&b.first));
        let room = REPEAT_LINES.max(groups::MOST / groups.len());
        writeln!(out, "{BOLD}Unexpected results{BOLD:#}")?;
        for mut group in groups {
            writeln!(out, "  {}", group.first.headline)?;
            if group.count > 0 {
                let count = group.count;
                writeln!(
                    out,
                    "    {DIM}{count} more like it (--verbose explains each):{DIM:#}"
                )?;
            }
            group.others.sort();
            for Entry { headline, gist } in group.others.iter().take(room) {
                match *gist == group.first.gist {
                    true => writeln!(out, "    {headline}")?,
                    false => writeln!(out, "    {headline}{DIM}: {gist}{DIM:#}")?,
                }
            }
            if let more @ 1.. = group.count.saturating_sub(room) {
                writeln!(out, "    and {more} more")?;
            }
        }
        if self.changed.is_none() && self.unexpected > grouped {
            writeln!(out, "  and {} more", self.unexpected - grouped)?;
        }
        writeln!(out)
    }

    fn summary(&mut self, summary: &Summary, out: &mut String) -> fmt::Result {
        self.recap(out)?;
        if let Some(baseline) = &summary.baseline {
            changes(baseline, self.detail, out)?;
        }
        if !summary.backends.is_empty() {
            table(summary, out)?;
        }
        for gap in gaps(summary) {
            writeln!(out, "note: {}", one_line(&gap))?;
        }
        let total = counted(summary.count(|_| true), "result");
        write!(out, "{total} in {:.2} s", summary.seconds)?;
        for (index, (&verdict, count)) in summary.verdicts.iter().enumerate() {
            let (separator, style) = (if index == 0 { ':' } else { ',' }, style(verdict));
            write!(out, "{separator} {count} {style}{verdict}{style:#}")?;
        }
        if summary.interrupted {
            write!(out, "; interrupted")?;
        }
        if summary.not_run > 0 {
            write!(out, "; {} not run", summary.not_run)?;
        }
        writeln!(out)
    }
}

impl Reporter for Terminal {
    fn event(&mut self, event: Event<'_>) -> io::Result<()> {
        let mut text = String::new();
        self.describe(event, &mut text).map_err(io::Error::other)?;
        if text.is_empty() {
            return Ok(());
        }
        let written = (self.bar).suspend(|| anstream::stdout().write_all(text.as_bytes()));
        if let Event::Finished(summary) = event {
            for error in &summary.errors {
                writeln!(io::stderr(), "error: {}", printable(error))?;
            }
        }
        unless_closed(written)
    }
}

/// A reader that has seen enough, such as `head`, changes no verdict and no file.
pub(crate) fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Pass => AnsiColor::Green,
        Verdict::FlakyPass | Verdict::XFail | Verdict::Unsupported => AnsiColor::Yellow,
        Verdict::Fail | Verdict::XPass | Verdict::Timeout | Verdict::Unresolved => AnsiColor::Red,
    };
    colour.on_default().bold()
}

fn headline(result: &TestResult) -> String {
    let (verdict, style) = (result.verdict, style(result.verdict));
    let (test, backend) = (one_line(&result.test), one_line(&result.backend));
    let place = one_line(&where_it_failed(result));
    format!("{style}{verdict}{style:#}: {test} [{backend}]{place}")
}

fn explain(result: &TestResult, most_lines: usize, out: &mut String) -> fmt::Result {
    writeln!(out, "{}", headline(result))?;
    for (label, text) in parts(result) {
        let text = printable(&text);
        let lines: Vec<_> = text.lines().collect();
        write!(out, "  {BOLD}{}:{BOLD:#}", one_line(&label))?;
        if let [line] = lines[..] {
            writeln!(out, " {line}")?;
            continue;
        }
        writeln!(out)?;
        for line in lines.iter().take(most_lines) {
            writeln!(out, "    {line}")?;
        }
        if let more @ 1.. = lines.len().saturating_sub(most_lines) {
            writeln!(out, "    {DIM}and {more} more lines (--verbose){DIM:#}")?;
        }
    }
    writeln!(out)
}

fn changes(baseline: &Baseline, detail: Detail, out: &mut String) -> fmt::Result {
    let (file, tally) = (one_line(&baseline.file), baseline.tally());
    writeln!(out, "{BOLD}Changes since {file}:{BOLD:#} {tally}")?;
    let most = match detail {
        Detail::Verbose => usize::MAX,
        _ => CHANGE_LINES,
    };
    for of_a_kind in baseline.changes.chunk_by(|a, b| a.kind == b.kind) {
        let kind = of_a_kind[0].kind;
        let style = match kind {
            ChangeKind::Regressed => style(Verdict::Fail),
            ChangeKind::Fixed => style(Verdict::Pass),
            _ => BOLD,
        };
        for change in of_a_kind.iter().take(most) {
            let standings = change.before.iter().chain(&change.now);
            let standings = Vec::from_iter(standings.map(ToString::to_string)).join(" -> ");
            let line = format!("{} [{}]: {standings}", change.test, change.backend);
            writeln!(out, "  {style}{kind:9}{style:#} {}", one_line(&line))?;
        }
        if let more @ 1.. = of_a_kind.len().saturating_sub(most) {
            writeln!(out, "  {DIM}and {more} more {kind} (--verbose){DIM:#}")?;
        }
    }
    writeln!(out)
}

/// Verdicts by backend, with a column for each verdict that occurred.
fn table(summary: &Summary, out: &mut String) -> fmt::Result {
    let rows: Vec<(String, &Counts)> = (summary.backends.iter())
        .map(|(backend, counts)| (one_line(backend), counts))
        .collect();
    let names = rows.iter().map(|(name, _)| name.chars().count());
    let first = names.fold("backend".len(), usize::max);
    let columns: Vec<_> = (summary.verdicts.iter())
        .map(|(&verdict, most)| {
            (
                verdict,
                verdict.to_string().len().max(most.to_string().len()),
            )
        })
        .collect();
    write!(out, "{BOLD}{:first$}", "backend")?;
    for (verdict, width) in &columns {
        write!(out, "  {verdict:>width$}")?;
    }
    writeln!(out, "{BOLD:#}")?;
    for (name, counts) in rows {
        write!(out, "{name:first$}")?;
        for &(verdict, width) in &columns {
            match counts.get(&verdict) {
                Some(count) => write!(out, "  {0}{count:>width$}{0:#}", style(verdict))?,
                None => write!(out, "  {DIM}{:>width$}{DIM:#}", "-")?,
            }
        }
        writeln!(out)?;
    }
    writeln!(out)
}
