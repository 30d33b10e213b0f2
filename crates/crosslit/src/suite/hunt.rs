//! `crosslit hunt`.

use std::fmt::Write;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, ensure};
use evaluate::BackendName;
use events::Status;
use hunt::{Fault, Seeds, Summary};
use indicatif::{ProgressBar, ProgressStyle};
use plan::{Plan, ShardChoice};
use report::printable;
use verdict::{Expect, Failure};

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;
use crate::files;

/// The limit on a program, unless `--timeout` or the configuration has one. Each is small.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(mut_arg("timeout", |it| it.help(format!(
    "Give each program this many seconds; 0 is no limit [default: {}]",
    TIMEOUT.as_secs()
))))]
pub(crate) struct Hunt {
    /// Write the tests, and the record of the hunt, in this folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Start at this seed; a later run with the same seed and backends goes on from where this one stops
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Stop after this many seeds, which the shards share
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Start no program after this many seconds
    #[arg(long, value_name = "S", value_parser = super::run::seconds)]
    time: Option<Duration>,
    /// Give `reduce` this many seconds for each fault, after its tree has been shrunk; 0 skips it
    #[arg(long, value_name = "S", default_value = "20", value_parser = super::run::seconds)]
    reduce_time: Duration,
    /// Use the backends that match, such as `dxc-spirv/*` (repeatable)
    #[arg(long = "backend", value_name = "GLOB")]
    backends: Vec<String>,
    /// Take part I of N equal parts of the seeds, counting from 1
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: ShardChoice,
    /// Write the counts and the new faults as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the programs as tests, and run nothing
    #[arg(long, requires = "count", conflicts_with_all = ["json", "time"])]
    generate_only: bool,
    /// Lay this file over crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Take the faults of these rules as known too (repeatable)
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

impl Hunt {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        files::check_reports(&self.json, self.configs.iter().chain(&self.expectations))?;
        ensure!(
            !self.json.as_ref().is_some_and(|it| hunt::is_record(it)
                && ::files::same(it, &self.output.join(it.file_name().unwrap_or_default()))),
            "the hunt keeps its own record under that name; give --json another"
        );
        std::fs::create_dir_all(&self.output)
            .with_context(|| format!("cannot make the folder {}", self.output.display()))?;
        let (index, count) = self.shard.parts();
        let part = |it: NonZeroUsize| NonZeroU64::try_from(it).unwrap_or(NonZeroU64::MAX);
        let seeds = Seeds {
            first: self.seed,
            count: self.count,
            shard: (part(index), part(count)),
        };
        match self.generate_only {
            true => self.generate(seeds),
            false => self.hunt(seeds),
        }
    }

    fn generate(&self, seeds: Seeds) -> anyhow::Result<ExitCode> {
        let (cancelled, mut count) = (super::cancel_on_signal()?, 0);
        for seed in seeds.starting_at(seeds.first) {
            if cancelled.load(Ordering::Relaxed) {
                return Ok(ExitCode::from(Status::Interrupted as u8));
            }
            hunt::write_program(&self.output, seed)?;
            count += 1;
        }
        files::print(&printable(&format!(
            "Wrote {count} tests in {}.\n",
            self.output.display()
        )))?;
        Ok(ExitCode::SUCCESS)
    }

    fn hunt(&self, seeds: Seeds) -> anyhow::Result<ExitCode> {
        let selection = SelectionArguments::of(
            self.output.clone(),
            self.backends.clone(),
            self.configs.clone(),
        )
        .with_expectations(self.expectations.clone());
        let plan = selection.plan_of_sketch(
            &hunt::sketch(),
            &self.output,
            &self.evaluation.devices.machine()?,
        )?;
        let planned = plan.tests.first().ok_or(hunt::Error::NoBackend)?;
        if !self.evaluation.no_validate {
            plan.check_validators()?;
        }
        let (setup, mut settings) = (
            &planned.suite.setup,
            self.evaluation.options(&selection)?.settings,
        );
        settings.timeout = settings.timeout.or(setup.timeout).or(Some(TIMEOUT));
        settings.device.threads = Some(NonZeroUsize::MIN);
        let hunt = hunt::Hunt {
            folder: &self.output,
            backends: planned.selected().collect(),
            setup,
            settings: &settings,
            rules: &|backend, failure| has_rule(&plan, backend, failure),
            reduce_time: self.reduce_time,
        };
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let display = Display::new(self);
        let summary = hunt.run(
            seeds,
            self.time,
            self.evaluation.jobs.unwrap_or(cores),
            &display,
        );
        display.bar.finish_and_clear();
        let summary = summary?;
        if let Some(path) = &self.json {
            files::write(path, |out| {
                serde_json::to_writer_pretty(&mut *out, &summary)?;
                writeln!(out)
            })?;
        }
        files::print_beside([&self.json], &printable(&table(&summary)))?;
        if settings.cancelled.load(Ordering::Relaxed) {
            return Ok(ExitCode::from(Status::Interrupted as u8));
        }
        let is_idle = summary
            .backends
            .values()
            .all(|it| it.unsupported == it.programs());
        ensure!(
            !is_idle,
            "no program was checked: none ran, or each was unsupported on every backend"
        );
        Ok(ExitCode::from(u8::from(!summary.faults.is_empty())))
    }
}

/// A rule knows a failure if it applies to every test in the folder, or if its `message` says which fault it is.
fn has_rule(plan: &Plan, backend: &BackendName, failure: &Failure) -> bool {
    let any_test = plan.tests[0].found.path.with_file_name("program.test");
    let all = plan.expectations.files().flat_map(|it| &it.rules);
    let mut rules = (all.filter(|it| it.expected.message.is_some()))
        .chain(plan.expectations.rules_for(&any_test, "program.test"));
    rules.any(|it| {
        matches!(
            it.expected.verdict,
            Expect::XFail | Expect::Timeout | Expect::Flaky
        ) && it.applies_to(backend)
            && it.expected.names(failure)
    })
}

fn headline(summary: &Summary) -> String {
    let (programs, rate, faults) = (summary.programs, summary.rate(), summary.faults.len());
    let noun = if faults == 1 { "fault" } else { "faults" };
    format!(
        "{programs} programs in {:.0} s, {rate:.1} a second: {faults} new {noun}",
        summary.seconds
    )
}

fn table(summary: &Summary) -> String {
    let width = summary
        .backends
        .keys()
        .map(String::len)
        .max()
        .unwrap_or_default();
    let mut text = format!(
        "{:width$}  passed  refused  failed  unsupported  unresolved  new faults\n",
        ""
    );
    for (name, it) in &summary.backends {
        _ = writeln!(
            text,
            "{name:width$}  {:6}  {:7}  {:6}  {:11}  {:10}  {:10}",
            it.passed,
            it.refused,
            it.failed,
            it.unsupported,
            it.unresolved,
            summary.faults_on(name)
        );
    }
    format!(
        "{text}{}. The next seed is {}.\n",
        headline(summary),
        summary.next_seed
    )
}

/// Prints each fault as it is found, and on a terminal keeps the counts below them.
struct Display<'a> {
    command: &'a Hunt,
    bar: ProgressBar,
}

impl<'a> Display<'a> {
    fn new(command: &'a Hunt) -> Self {
        let style = ProgressStyle::with_template("{msg}\n{prefix}");
        let bar = ProgressBar::no_length().with_style(style.expect("the template is a constant"));
        Self { command, bar }
    }
}

impl hunt::Progress for Display<'_> {
    fn advanced(&self, summary: &Summary) {
        if !self.bar.is_hidden() {
            let counts = summary
                .backends
                .keys()
                .map(|it| (it, summary.faults_on(it)));
            let lines = counts
                .filter(|it| it.1 > 0)
                .map(|(name, count)| format!("\n{count:5} on {name}"));
            self.bar.set_prefix("");
            self.bar
                .set_message(headline(summary) + &printable(&String::from_iter(lines)));
        }
    }

    fn reducing(&self, seed: u64, backend: &BackendName) {
        self.bar
            .set_prefix(format!("reducing seed {seed} on {backend}"));
    }

    fn found(&self, fault: &Fault) {
        let path = self
            .command
            .output
            .join(fault.test.as_deref().unwrap_or_default());
        let (
            test,
            Fault {
                backend,
                message,
                tokens,
                ..
            },
        ) = (path.display(), fault);
        let start = match &fault.signature {
            Some(it) => format!("FAIL: {test} [{backend}] at {}", it.stage),
            None => format!("UNRESOLVED: {test} [{backend}]"),
        };
        let text = format!(
            "{start}, in {tokens} tokens\n  {message}\n  at fault: {}\n",
            fault.party()
        );
        // The test is on the disk, and the last lines will fail alike if nothing can be printed.
        _ = self
            .bar
            .suspend(|| files::print_beside([&self.command.json], &printable(&text)));
    }
}
