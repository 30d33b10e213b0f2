//! `crosslit report`.

use std::path::PathBuf;
use std::process::ExitCode;

use events::{Status, Summary};
use report::{Detail, Merged, Reports, Results, Terminal, counted, printable};

#[derive(clap::Args)]
pub(crate) struct Report {
    /// What `--json` wrote: a run, or each of its shards
    #[arg(required = true, value_name = "RESULTS.json")]
    files: Vec<PathBuf>,
    /// Show what has changed since these results
    #[arg(long, value_name = "OLD.json")]
    baseline: Option<PathBuf>,
    /// Exit with 0 if every unexpected result is just as it was in the baseline, and no pass is gone
    #[arg(long, requires = "baseline")]
    allow_old_failures: bool,
    /// Show every result, and whole messages
    #[arg(short, long)]
    verbose: bool,
    /// Show only the summary
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    #[command(flatten)]
    reports: Reports,
}

impl Report {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        // Merged JSON may replace one of its parts, which stays whole unless the merge succeeds.
        let inputs = || self.files.iter().chain(&self.baseline);
        let is_input = |json: &mut PathBuf| inputs().any(|input| ::files::same(input, json));
        let mut others = self.reports.clone();
        others.json.take_if(is_input);
        self.reports.check([])?;
        others.check(inputs())?;
        let merged = others.guard(|| self.merge())?;
        let mut terminal = Terminal::new(Detail::of(self.quiet, self.verbose));
        if let Some(baseline) = &merged.summary.baseline {
            terminal.explain_only(baseline);
        }
        merged.replay(&mut self.reports.with_screen(terminal))?;
        Ok(ExitCode::from(self.status(&merged.summary) as u8))
    }

    fn merge(&self) -> anyhow::Result<Merged> {
        let files = self.files.iter().map(|file| Results::read(file));
        let mut merged = Merged::of(files.collect::<Result<_, _>>()?);
        if let Some(file) = &self.baseline {
            let old = Results::read(file)?;
            merged.summary.baseline = Some(report::compare(&old, &merged.results));
        }
        Ok(merged)
    }

    fn status(&self, summary: &Summary) -> Status {
        let (Status::AsExpected | Status::Unexpected, Some(baseline), true) =
            (summary.status(), &summary.baseline, self.allow_old_failures)
        else {
            return summary.status();
        };
        let lost = baseline.lost_passes();
        if lost > 0 {
            let (lost, file) = (counted(lost, "result"), printable(&baseline.file));
            eprintln!("error: {lost} passed in {file}, and did not run this time");
        }
        match lost > 0 || summary.not_run > 0 || baseline.has_new_failures() {
            true => Status::Unexpected,
            false => Status::AsExpected,
        }
    }
}
