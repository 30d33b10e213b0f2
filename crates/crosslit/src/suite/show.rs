//! `crosslit show`.

use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::ensure;
use compilers::Workspace;
use evaluate::Evaluated;
use events::Reporter;
use process::Limits;
use report::printable;
use verdict::{End, Stage};

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Show {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

/// What one compiler made of the test.
struct Shown {
    compiler: String,
    listing: String,
    /// Why the listing lacks a module.
    lack: Option<String>,
}

impl Show {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let machine = self.evaluation.devices.machine()?;
        let mut plan = self.selection.plan_of_one("show", &machine)?;
        let mut backends = Vec::from_iter(plan.tests[0].selected().map(|it| it.name.clone()));
        // A compiler's backends have the same modules.
        backends.dedup_by_key(|it| it.compiler.clone());
        plan.keep_results(|_, backend| backends.contains(&backend.name));
        let (all, options) = (
            Mutex::new(Vec::new()),
            self.evaluation.options(&self.selection)?,
        );
        let silent = &mut Vec::<Box<dyn Reporter>>::new();
        let summary = runner::observe(&plan, &options, silent, &|_, results| {
            let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
            all.extend(results.iter().map(|it| Shown::of(it)));
        })?;
        ensure!(!summary.interrupted, "the run was interrupted");
        let all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
        for Shown {
            compiler,
            listing,
            lack,
        } in &all
        {
            if all.len() > 1 && !listing.is_empty() {
                files::print(&format!("==> {compiler} <==\n"))?;
            }
            files::print(listing)?;
            if let Some(why) = lack {
                eprintln!("{}", printable(&format!("{compiler}: {}", why.trim_end())));
            }
        }
        Ok(ExitCode::from(u8::from(
            all.iter().any(|it| it.lack.is_some()),
        )))
    }
}

impl Shown {
    fn of(evaluated: &Evaluated<'_>) -> Self {
        let (backend, seen) = (evaluated.backend, &evaluated.observation);
        let (outcome, mut listing) = (&seen.outcome, String::new());
        let refusal = outcome
            .failures
            .iter()
            .find(|it| it.stage == Stage::Compile);
        let mut lack = refusal.map(|it| it.message.clone());
        let mut workspace = Workspace::new(Limits::default(), Vec::new());
        for (compiler, module) in backend.compiler.iter().cycle().zip(&seen.modules) {
            match compiler.listing(module, &mut workspace) {
                Ok(text) => listing += &text,
                Err(error) => lack = Some(error.to_string()),
            }
        }
        if listing.is_empty() && lack.is_none() {
            lack = Some(match (&outcome.end, outcome.failures.first()) {
                (End::Unsupported(why) | End::Unresolved(why) | End::Setup(why), _) => why.clone(),
                (_, Some(failure)) => failure.message.clone(),
                (_, None) => "the test writes no module".into(),
            });
        }
        Self {
            compiler: (backend.name.compiler.as_deref())
                .map_or(backend.name.to_string(), String::from),
            listing,
            lack,
        }
    }
}
