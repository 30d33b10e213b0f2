//! `crosslit init`.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::builder::PossibleValuesParser;

use crate::files;

/// The files of the smoke suite that a starter suite has.
const STARTER: [&str; 4] = [
    "data-race.test",
    "expectations.toml",
    "group-size.test",
    "remainder.test",
];
const CONFIG: &str = include_str!("starter.toml");
const ALL: &str = "all";

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Where to write. No file is ever replaced
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write a bundled suite instead; `all` gives each a folder
    #[arg(long, value_name = "NAME", value_parser = suite_names())]
    suite: Option<String>,
}

fn suite_names() -> PossibleValuesParser {
    PossibleValuesParser::new(bundled::names().chain([ALL]))
}

impl Init {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let files = self.files();
        // Every file is looked at first, so that a refusal leaves nothing half written.
        for (path, bytes) in &files {
            match fs::read(path) {
                Ok(own) if own != *bytes => {
                    bail!("{} exists already; give a new folder", path.display())
                }
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    bail!("cannot write {}: {error}", path.display())
                }
                _ => {}
            }
        }
        for (path, bytes) in files.iter().filter(|(path, _)| !path.exists()) {
            files::create(path, bytes)?;
        }
        let folder = self.folder.to_string_lossy();
        let (count, folder) = (files.len(), process::quote(&folder));
        files::print(&report::printable(&format!(
            "Wrote {count} files. To run the tests:\n\n  crosslit run {folder}\n"
        )))?;
        Ok(ExitCode::SUCCESS)
    }

    fn files(&self) -> Vec<(PathBuf, &'static [u8])> {
        let place = |file: &bundled::File| match self.suite.as_deref() {
            None => {
                (file.suite == "smoke" && STARTER.iter().any(|it| file.name == *it)).then_some("")
            }
            Some(ALL) => Some(file.suite),
            Some(suite) => (file.suite == suite).then_some(""),
        };
        let files = (bundled::files().into_iter())
            .filter_map(|file| Some((self.folder.join(place(&file)?).join(file.name), file.bytes)));
        let config = (self.folder.join("crosslit.toml"), CONFIG.as_bytes());
        (files.chain(self.suite.is_none().then_some(config))).collect()
    }
}
