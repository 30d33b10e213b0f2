//! Commands that describe crosslit to other programs: shells, `man`, editors and validators.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a script that completes crosslit's arguments in a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each command
    Man {
        /// Write the pages in this folder, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Print the JSON Schema of a kind of file
    Schema { file: FileKind },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum FileKind {
    /// crosslit.toml
    Config,
    /// expectations.toml
    Expectations,
    /// A test's pipeline.yaml
    Pipeline,
    /// What `--json` writes
    Results,
}

impl Command {
    /// `program` has every command, these among them.
    pub(crate) fn run(self, mut program: clap::Command) -> anyhow::Result<ExitCode> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut program, "crosslit", &mut text);
            }
            Self::Man { folder: None } => clap_mangen::Man::new(program).render(&mut text)?,
            Self::Man {
                folder: Some(folder),
            } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(program, &folder))
                .with_context(|| format!("cannot write in {}", folder.display()))?,
            Self::Schema { file } => text.write_all(match file {
                FileKind::Config => include_bytes!("../schemas/config.json"),
                FileKind::Expectations => include_bytes!("../schemas/expectations.json"),
                FileKind::Pipeline => include_bytes!("../schemas/pipeline.json"),
                FileKind::Results => include_bytes!("../schemas/results.json"),
            })?,
        }
        crate::files::print(&String::from_utf8(text)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
