//! `crosslit reduce`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use evaluate::{Backend, BackendName, Subject};
use indicatif::{ProgressBar, ProgressStyle};
use isolate::{Case, GuiltyPass, Witnesses, versions};
use plan::Planned;
use report::printable;

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;
use crate::files;

/// What a reduced test starts with. Such a file may be replaced without `--force`.
const MARK: &str = "// Reduced by crosslit ";

#[derive(clap::Args)]
pub(crate) struct Reduce {
    /// Write the smaller test here
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Go on to reduce the compiled SPIR-V, for the authors of a driver or of a later link
    #[arg(long)]
    module: bool,
    /// Stop after this many seconds, with the best so far
    #[arg(long, value_name = "S", value_parser = super::run::seconds)]
    time: Option<Duration>,
    /// Replace OUT even if `reduce` did not write it
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

impl Reduce {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let started = Instant::now();
        let plan = (self.selection).plan_of_one("reduce", &self.evaluation.devices.machine()?)?;
        let (planned, found) = (&plan.tests[0], &plan.tests[0].found);
        files::check_outputs(
            [&self.output],
            self.selection.given().chain([&found.file().into()]),
        )?;
        files::check_unused(&self.output, self.force, Some(MARK))?;
        if !self.evaluation.no_validate {
            plan.check_validators()?;
        }
        let settings = self.evaluation.options(&self.selection)?.settings;
        let ((text, test), name) = (planned.load().map_err(|it| anyhow!(it))?, found.shown());
        let subject = Subject {
            file: found.own_file(),
            folder: found.folder(),
            rules: &|backend: &BackendName, own| {
                plan.expectations
                    .resolve(&found.path, &found.name, backend, own)
            },
            ..Subject::new(&test, &text, &name)
        };
        let witnesses = match self.selection.backends.is_empty() {
            true => Witnesses::Nearest,
            false => Witnesses::All,
        };
        let shrunk = Case::open(
            subject,
            &in_given_order(planned),
            witnesses,
            &planned.suite.setup,
            &settings,
        )
        .map_err(anyhow::Error::from)
        .and_then(|case| self.shrink(case, planned, started));
        if settings.cancelled.load(Ordering::Relaxed) {
            return Ok(ExitCode::from(events::Status::Interrupted as u8));
        }
        shrunk.with_context(|| name.clone())
    }

    fn shrink(
        &self,
        mut case: Case<'_>,
        planned: &Planned,
        started: Instant,
    ) -> anyhow::Result<ExitCode> {
        let deadline = |parts| started.checked_add(self.time? / parts);
        let cores = std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        let threads = self.evaluation.jobs.unwrap_or(cores);
        if self.module {
            case.module_link()?;
        }
        let mut saver = Saver::new(&self.output, &case);
        saver.reduce(&mut case, threads, deadline(1 + u32::from(self.module)))?;
        if self.module {
            let tools = super::tools()?;
            case = case.into_module(&planned.suite.config.compilers, &|it| {
                it.locate(&tools).ok()
            })?;
            saver = Saver::new(&self.output, &case);
            saver.reduce(&mut case, threads, deadline(1))?;
        }
        if let Some(GuiltyPass { link, name, number }) = case.guilty_pass() {
            let line = format!("The first pass at fault is {link}'s number {number}, `{name}`.");
            saver.head += &format!("// {line}\n");
            saver.say(&line)?;
        }
        if case.is_tied() {
            let line = "The expected values are the witness's, and nothing shows that they are the right ones.";
            saver.head += &format!("// {line}\n");
            saver.say(line)?;
        }
        saver.save(case.text())?;
        let Some((_, party)) = case.confirm() else {
            if !case.is_cancelled() {
                eprintln!("warning: the smaller test does not fail each time that it runs");
            }
            return Ok(ExitCode::FAILURE);
        };
        if let Some(party) = party.filter(|_| !case.is_tied()) {
            saver.say(&format!("at fault: {}", report::blame(&party)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The test's backends, in the order of the `--backend`s that select them.
fn in_given_order(planned: &Planned) -> Vec<&Backend> {
    let mut backends = Vec::from_iter(planned.selected());
    backends.sort_by_key(|backend| {
        planned
            .suite
            .patterns
            .iter()
            .position(|it| it.selects(&backend.name))
    });
    backends
}

/// Writes each better test as soon as it is found, and shows how far the search has come.
struct Saver<'a> {
    output: &'a Path,
    head: String,
    bar: ProgressBar,
    error: Mutex<Option<anyhow::Error>>,
}

impl<'a> Saver<'a> {
    fn new(output: &'a Path, case: &Case<'_>) -> Self {
        let backends = || [case.subject()].into_iter().chain(case.witnesses());
        let head = format!(
            "{MARK}{}{}\n// {}\n",
            env!("CARGO_PKG_VERSION"),
            String::from_iter(versions(backends()).iter().map(|it| format!("; {it}"))),
            summary(case)
        );
        let style = ProgressStyle::with_template("{msg}, after {pos} tries in {elapsed}");
        Self {
            output,
            head,
            bar: ProgressBar::no_length().with_style(style.expect("the template is a constant")),
            error: Mutex::default(),
        }
    }

    fn reduce(
        &self,
        case: &mut Case<'_>,
        threads: NonZeroUsize,
        deadline: Option<Instant>,
    ) -> anyhow::Result<()> {
        let (before, _) = case.length();
        self.say(&summary(case))?;
        if let Some(why) = case.lack_of_validator() {
            eprintln!("warning: the smaller module may be invalid, since {why}");
        }
        self.save(case.text())?;
        let ended = case.reduce(threads, deadline, self);
        self.bar.finish_and_clear();
        self.error
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .take()
            .map_or(Ok(()), Err)?;
        let ((after, unit), tries) = (case.length(), self.bar.position());
        let is_cut_short = ended.is_err() || deadline.is_some_and(|it| it <= Instant::now());
        let remark = if is_cut_short {
            ", the best so far"
        } else {
            ""
        };
        self.say(&format!(
            "{}: {after} {unit}, from {before}, in {tries} tries{remark}",
            self.output.display()
        ))?;
        Ok(ended?)
    }

    fn save(&self, test: &str) -> anyhow::Result<()> {
        files::create(self.output, [&self.head, test].concat().as_bytes())
    }

    fn say(&self, line: &str) -> anyhow::Result<()> {
        files::print(&format!("{}\n", printable(line)))
    }
}

impl isolate::Progress for Saver<'_> {
    fn tried(&self) {
        self.bar.inc(1);
    }

    fn improved(&self, test: &str, (length, unit): (usize, &str)) {
        self.bar.set_message(format!("{length} {unit}"));
        *self.error.lock().unwrap_or_else(PoisonError::into_inner) = self.save(test).err();
    }
}

fn summary(case: &Case<'_>) -> String {
    let name = |it: &Backend| {
        format!(
            "{}{}",
            it.name,
            if it.is_unoptimised() {
                " with its optimiser off"
            } else {
                ""
            }
        )
    };
    let witnesses = Vec::from_iter(case.witnesses().iter().map(name)).join(", ");
    let passes = if witnesses.is_empty() {
        "nothing"
    } else {
        &witnesses
    };
    format!(
        "Fails on {} at {}. Passes on {passes}.",
        case.subject().name,
        case.stage()
    )
}
