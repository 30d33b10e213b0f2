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
            for lane in test.lanes.iter() {
                text += &format!("{name} {}\n", lane.backend);
            }
        }
        files::print(&text)?;
        Ok(ExitCode::SUCCESS)
    }
}
