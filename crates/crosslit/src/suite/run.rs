//! `crosslit run`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, bail};
use report::{Detail, Reports, Terminal};
use runner::event::Status;
use runner::suite::{Plan, RunOptions};

use super::attempt::AttemptArguments;
use super::rerun::Earlier;
use super::selection::SelectionArguments;
use super::watch::{self, Watcher};
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Run {
    #[command(flatten)]
    selection: SelectionArguments,
    /// Try a failing test this many more times
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Start no test after this many unexpected results
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Start no test after the first unexpected result
    #[arg(long, conflicts_with = "max_failures")]
    fail_fast: bool,
    /// Run only what failed, or was not reached, in these results [default: the file of --json]
    #[arg(long, value_name = "FILE")]
    rerun_failed: Option<Option<PathBuf>>,
    /// Stay, and run again what each change to a test or a compiler bears on
    #[arg(long, conflicts_with = "rerun_failed")]
    watch: bool,
    /// Leave each failure's source, module and pipeline here, with a script that reproduces it
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Show every result, and whole messages
    #[arg(short, long)]
    verbose: bool,
    /// Show only the summary
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    #[command(flatten)]
    attempt: AttemptArguments,
    #[command(flatten)]
    reports: Reports,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok();
    (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
        .ok_or("it must be a number of seconds")
}

impl Run {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let options = self.options()?;
        let status = match &self.rerun_failed {
            Some(file) => self.rerun(file.as_deref(), &options)?,
            None if self.watch => self.watch(&options)?,
            None => self.run_plan(&self.plan()?, &options)?,
        };
        Ok(ExitCode::from(status as u8))
    }

    fn plan(&self) -> anyhow::Result<Plan> {
        let ignore = (self.keep.iter().chain(self.reports.files()).cloned()).collect();
        let plan = (self.selection).plan(&self.attempt.devices.machine()?, ignore)?;
        if !self.attempt.no_validate {
            plan.check_validators()?;
        }
        Ok(plan)
    }

    fn rerun(&self, file: Option<&Path>, options: &RunOptions) -> anyhow::Result<Status> {
        let file = (file.or(self.reports.json.as_deref())).context(
            "`--rerun-failed` needs the results of a run: give it a file, or give `--json`",
        )?;
        if file.is_dir() {
            bail!(
                "`--rerun-failed` takes a file of results, and {} is a folder; put the paths of \
                 tests before it",
                file.display()
            );
        }
        let (earlier, mut plan) = (Earlier::read(file)?, self.plan()?);
        earlier.narrow(&mut plan);
        let file = file.display();
        match (plan.results(), earlier.failures()) {
            (0, 0) => {
                files::print(&format!("Nothing failed in {file}.\n"))?;
                Ok(Status::AsExpected)
            }
            (0, failures) => {
                bail!("none of the {failures} failures in {file} is among these tests and backends")
            }
            _ => self.run_plan(&plan, options),
        }
    }

    /// A fault in the set-up ends only the first round: a later one may be a half-made edit.
    fn watch(&self, options: &RunOptions) -> anyhow::Result<Status> {
        let mut watcher = Watcher::new(self.selection.given());
        let round = |watcher: &mut Watcher, changed: Option<&_>| {
            let mut plan = self.plan()?;
            watcher.follow(&plan);
            if let Some(changed) = changed {
                watch::narrow(&mut plan, changed);
            }
            self.run_plan(&plan, options)
        };
        round(&mut watcher, None)?;
        while !options.schedule.cancelled.load(Ordering::Relaxed) {
            files::print("\nWatching for changes; Ctrl-C ends.\n\n")?;
            if let Some(changed) = watcher.wait(&options.schedule.cancelled)
                && let Err(error) = round(&mut watcher, Some(&changed))
            {
                crate::complain(&error);
            }
        }
        Ok(Status::Interrupted)
    }

    fn run_plan(&self, plan: &Plan, options: &RunOptions) -> anyhow::Result<Status> {
        let detail = Detail::of(self.quiet, self.verbose);
        if detail > Detail::Quiet {
            files::print(&describe(plan))?;
        }
        let mut reporters = self.reports.with_screen(Terminal::new(detail))?;
        Ok(plan.run(options, &mut reporters)?.status())
    }

    fn options(&self) -> anyhow::Result<RunOptions> {
        let mut options = self.attempt.options(&self.selection)?;
        options.schedule.retries = self.retries;
        options.schedule.max_failures =
            (self.max_failures).or(self.fail_fast.then_some(NonZeroUsize::MIN));
        options.keep.clone_from(&self.keep);
        options.illustrate = self.reports.are_illustrated();
        options.device.record_executed = options.illustrate;
        Ok(options)
    }
}

/// What was found, and what was not.
fn describe(plan: &Plan) -> String {
    let backends = || plan.tests.iter().flat_map(|test| test.selected());
    let compilers = backends().filter_map(|lane| lane.backend.compiler.as_deref());
    let devices = backends().filter_map(|lane| lane.backend.device.as_deref());
    let missing = plan.suites.iter().flat_map(|suite| &suite.missing);
    let lists: [(_, BTreeSet<_>, _); 3] = [
        ("compilers", compilers.collect(), ""),
        ("devices", devices.collect(), ""),
        (
            "not found",
            missing.map(|(name, _)| name.as_str()).collect(),
            " (see `crosslit doctor`)",
        ),
    ];
    let mut text = format!("{:>9}: {}", "tests", plan.tests.len());
    if plan.unpaired > 0 {
        text += &format!(", and {} with no backend here", plan.unpaired);
    }
    for (label, names, note) in lists {
        if !names.is_empty() {
            text += &format!("\n{label:>9}: {}{note}", Vec::from_iter(names).join(", "));
        }
    }
    text + "\n\n"
}
