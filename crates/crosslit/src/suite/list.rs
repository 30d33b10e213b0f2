//! `crosslit list`.

use std::process::ExitCode;

use super::devices::Machine;
use super::selection::SelectionArguments;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct List {
    #[command(flatten)]
    selection: SelectionArguments,
}

impl List {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let plan = self.selection.plan(&Machine::new(false)?, Vec::new())?;
        let mut text = String::new();
        for test in &plan.tests {
            let name = report::printable(&test.found.name).replace('\n', "\\n");
            for backend in test.backends.iter() {
                text += &format!("{name} {}\n", backend.name);
            }
        }
        files::print(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}
