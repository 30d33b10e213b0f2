//! `crosslit run`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::bail;
use events::{Reporter, Status};
use plan::Plan;
use report::{Detail, Reports, Results, Terminal, counted};
use runner::RunOptions;

use super::evaluation::EvaluationArguments;
use super::pending::{self, Recorder};
use super::rerun;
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
    /// Fail a test that passes on the reference device only under some of its legal choices
    #[arg(long)]
    vary: bool,
    /// Start no test after this many unexpected results
    #[arg(long, value_name = "N")]
    max_failures: Option<NonZeroUsize>,
    /// Start no test after the first unexpected result
    #[arg(long, conflicts_with = "max_failures")]
    fail_fast: bool,
    /// Run only what failed, or was not reached, in these results [default: the file of --json, or
    /// else the earlier runs in this folder]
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
    evaluation: EvaluationArguments,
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
        self.reports.check(self.selection.given())?;
        let status = match &self.rerun_failed {
            Some(Some(file)) => self.rerun(file),
            Some(None) => match self.reports.json.as_deref().filter(|json| json.is_file()) {
                Some(json) => self.rerun(json),
                None => self.reports.guard(|| self.rerun_pending()),
            },
            None if self.watch => self.reports.guard(|| self.watch(&self.options()?)),
            None => self
                .reports
                .guard(|| self.run_plan(&self.plan()?, &self.options()?, self.reports.to_files())),
        };
        Ok(ExitCode::from(status? as u8))
    }

    fn plan(&self) -> anyhow::Result<Plan> {
        let ignore = (self.keep.iter().chain(self.reports.files()).cloned()).collect();
        let plan = (self.selection).plan(&self.evaluation.devices.machine()?, ignore)?;
        if !self.evaluation.no_validate {
            plan.check_validators()?;
        }
        let backends = || plan.tests.iter().flat_map(|test| test.selected());
        if self.vary
            && backends().any(|it| it.device.is_some())
            && !backends().any(|it| it.is_reference())
        {
            bail!("`--vary` needs the reference device among the backends, as no other can vary");
        }
        Ok(plan)
    }

    fn rerun_pending(&self) -> anyhow::Result<Status> {
        let mut plan = self.plan()?;
        if !pending::narrow(&mut plan) {
            eprintln!("note: none of these tests is known to have failed, so they all run");
        }
        self.run_plan(&plan, &self.options()?, self.reports.to_files())
    }

    fn earlier(file: &Path) -> anyhow::Result<Results> {
        if file.is_dir() {
            bail!(
                "`--rerun-failed` takes a file of results, and {} is a folder; put the paths of \
                 tests before it",
                file.display()
            );
        }
        Ok(Results::read(file)?)
    }

    /// Where nothing is left to run, the reports stay as they are.
    fn rerun(&self, file: &Path) -> anyhow::Result<Status> {
        let earlier = Self::earlier(file);
        // An error must not cost the list of failures, which is no stale green either.
        let is_green = (earlier.as_ref())
            .is_ok_and(|it| it.results.iter().all(|it| !it.verdict.is_unexpected()));
        let mut others = self.reports.clone();
        others
            .json
            .take_if(|json| !is_green && ::files::same(file, json));
        let status = earlier.and_then(|earlier| self.rerun_from(earlier));
        status.inspect_err(|error| others.record_error(error))
    }

    fn rerun_from(&self, earlier: Results) -> anyhow::Result<Status> {
        let (file, mut plan) = (earlier.path.display().to_string(), self.plan()?);
        let left = rerun::narrow(&mut plan, earlier);
        let failures = left.failures();
        if plan.results() == 0 && failures > 0 {
            bail!("none of the {failures} failures in {file} is among these tests and backends");
        } else if plan.results() == 0 {
            files::print(&format!("Nothing failed in {file}.\n"))?;
            return Ok(Status::AsExpected);
        }
        let (options, files) = (&self.options()?, left.carried_by(self.reports.to_files()));
        let status = self.run_plan(&plan, options, files)?;
        if failures > 0 {
            let failures = counted(failures, "failure");
            eprintln!(
                "note: {failures} of other tests or backends in {file} did not run again, and stay in the reports"
            );
        }
        Ok(status)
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
            self.run_plan(&plan, options, self.reports.to_files())
        };
        round(&mut watcher, None)?;
        while !options.settings.cancelled.load(Ordering::Relaxed) {
            files::print("\nWatching for changes; Ctrl-C ends.\n\n")?;
            if let Some(changed) = watcher.wait(&options.settings.cancelled)
                && let Err(error) = self.reports.guard(|| round(&mut watcher, Some(&changed)))
            {
                crate::complain(&error);
            }
        }
        Ok(Status::Interrupted)
    }

    fn run_plan(
        &self,
        plan: &Plan,
        options: &RunOptions,
        files: impl Reporter,
    ) -> anyhow::Result<Status> {
        let detail = Detail::of(self.quiet, self.verbose);
        if detail > Detail::Quiet {
            files::print(&describe(plan))?;
        }
        let mut reporters = self.reports.together(files, Terminal::new(detail));
        reporters.push(Box::new(Recorder::new(plan)));
        match runner::run(plan, options, &mut reporters) {
            Ok(summary) => Ok(summary.status()),
            // The reports keep the results that they have.
            Err(error) => {
                crate::complain(&error.into());
                Ok(Status::SetupError)
            }
        }
    }

    fn options(&self) -> anyhow::Result<RunOptions> {
        let mut options = self.evaluation.options(&self.selection)?;
        options.settings.retries = self.retries;
        options.settings.vary = self.vary;
        // The terminal does not say who is at fault in an expected failure.
        options.settings.inquire_into_all = self.reports.files().next().is_some();
        options.max_failures = (self.max_failures).or(self.fail_fast.then_some(NonZeroUsize::MIN));
        options.keep.clone_from(&self.keep);
        options.illustrate = self.reports.are_illustrated();
        Ok(options)
    }
}

/// What was found, and what was not.
fn describe(plan: &Plan) -> String {
    let backends = || plan.tests.iter().flat_map(|test| test.selected());
    let compilers = backends().filter_map(|backend| backend.name.compiler.as_deref());
    let devices = backends().filter_map(|backend| backend.name.device.as_deref());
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
    if !plan.unpaired.is_empty() {
        text += &format!(", and {} with no backend here", plan.unpaired.len());
    }
    for (label, names, note) in lists {
        if !names.is_empty() {
            text += &format!("\n{label:>9}: {}{note}", Vec::from_iter(names).join(", "));
        }
    }
    text + "\n\n"
}
