//! `crosslit expand`.

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use regex::Regex;
use report::counted;

use crate::files;

#[derive(clap::Args)]
pub(crate) struct Expand {
    table: PathBuf,
    /// Where to write the tests; it is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write only the tests whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Replace files that differ
    #[arg(long)]
    force: bool,
}

impl Expand {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let table = plan::load_table(&self.table)?;
        let stem = self.table.file_stem().unwrap_or_default().display();
        // Every test is made once before any is written, so that a fault leaves nothing behind.
        let mut members = Vec::new();
        for member in table.members() {
            let is_wanted = |filter: &Regex| filter.is_match(&format!("{stem}/{}", member.name));
            if !self.filter.as_ref().is_none_or(is_wanted) || table.outline(member)?.is_none() {
                continue;
            }
            let (path, text) = (self.folder.join(&member.name), table.text(member)?);
            if !self.force && fs::read(&path).is_ok_and(|old| old != text.as_bytes()) {
                bail!(
                    "{} is there already, and differs; `--force` replaces it",
                    path.display()
                );
            }
            files::check_outputs([&path], [&self.table])?;
            members.push((member, path));
        }
        if members.is_empty() {
            bail!("{} has no tests to write", self.table.display());
        }
        for (member, path) in &members {
            files::create(path, table.text(member)?.as_bytes())?;
        }
        let (tests, folder) = (counted(members.len(), "test"), self.folder.display());
        files::print(&format!("Wrote {tests} in {folder}\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
