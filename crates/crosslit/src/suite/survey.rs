//! The tests under some paths, as a source of modules for `coverage`.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use plan::{Plan, Planned};
use report::{Detail, Terminal};
use runner::Sighting;
use verdict::Verdict;

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;

#[derive(clap::Args)]
pub(crate) struct Survey {
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    pub(crate) evaluation: EvaluationArguments,
}

impl Survey {
    pub(crate) fn paths(&self) -> &[PathBuf] {
        &self.selection.paths
    }

    /// Runs the tests that compile SPIR-V, and returns the files of all the tests.
    pub(crate) fn run(
        &self,
        visit: &(dyn Fn(Sighting<'_>) + Sync),
    ) -> anyhow::Result<HashSet<PathBuf>> {
        let (selection, devices) = (
            self.selection.selection(Vec::new()),
            &self.evaluation.devices,
        );
        let mut plan = Plan::new(&selection, &super::tools()?, &devices.machine()?)?;
        ensure!(
            self.selection.shard.is_none(),
            "coverage is of a whole suite, so it takes no --shard"
        );
        // Any file that is named is planned, though it may be a module and no test.
        let is_test = |it: &&Planned| it.backends[0].compiler.is_some() || it.found.parse().is_ok();
        let tests = plan.tests.iter().filter(is_test);
        let files = tests.map(|it| it.found.file().into()).collect();
        plan.keep_spirv();
        if plan.tests.is_empty() {
            return Ok(files);
        }
        let options = self.evaluation.options(&self.selection)?;
        let summary = runner::survey(&plan, &options, &mut Terminal::new(Detail::Progress), visit)?;
        if summary.interrupted {
            bail!("the run was interrupted");
        }
        if let count @ 1.. = summary.count(Verdict::is_unexpected) {
            eprintln!("note: results that are not as expected (see `crosslit run`): {count}");
        }
        Ok(files)
    }
}
