//! Programs that tests share, each built once a run, when the first test needs it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use compilers::ToolError;
use process::{Limits, quote};
use script::{End, NoHost, RunLine, Shell};
use tempfile::TempDir;

/// A build has a limit of its own, as it is no one test's time.
const BUILD_TIME: Duration = Duration::from_secs(30 * 60);

/// A `[fixture.NAME]` table.
#[derive(Clone, Debug)]
pub struct FixtureSettings {
    pub command: String,
    /// Where the command runs.
    pub folder: PathBuf,
}

#[derive(Default)]
pub struct Fixtures(BTreeMap<String, Fixture>);

pub(crate) struct Fixture {
    name: String,
    settings: FixtureSettings,
    built: OnceLock<Result<TempDir, ToolError>>,
}

impl Fixtures {
    pub fn new(tables: &BTreeMap<String, FixtureSettings>) -> Self {
        let fixtures = tables.iter().map(|(name, settings)| {
            let fixture = Fixture {
                name: name.clone(),
                settings: settings.clone(),
                built: OnceLock::new(),
            };
            (format!("%{{{name}}}"), fixture)
        });
        Self(fixtures.collect())
    }

    /// The fixtures that a script names, each with its substitution.
    pub(crate) fn used_by<'a>(
        &'a self,
        script: &'a testfile::Script,
        substitutions: &'a BTreeMap<String, String>,
    ) -> impl Iterator<Item = (&'a String, &'a Fixture)> {
        (self.0.iter()).filter(|(word, _)| crate::script_uses(script, substitutions, word))
    }
}

impl Fixture {
    /// The file that the command wrote.
    pub(crate) fn build(&self, cancel: &Arc<AtomicBool>) -> Result<PathBuf, ToolError> {
        let built = self.built.get_or_init(|| self.run_command(cancel));
        let folder = built.as_ref().map_err(ToolError::clone)?;
        Ok(folder.path().join(&self.name))
    }

    fn run_command(&self, cancel: &Arc<AtomicBool>) -> Result<TempDir, ToolError> {
        let FixtureSettings { command, folder } = &self.settings;
        let tool = format!("the build of fixture `{}`", self.name);
        let scratch = TempDir::with_prefix("crosslit-");
        let scratch = scratch.map_err(|error| ToolError::Unresolved(format!("{tool}: {error}")))?;
        let output = scratch.path().join(&self.name);
        let text = command.replace("{output}", &quote(&output.to_string_lossy()));
        let mut shell = Shell::new(folder);
        shell.limits = Limits {
            cancel: cancel.clone(),
            ..Limits::timeout(BUILD_TIME)
        };
        let transcript = shell.run(&[RunLine { line: 0, text }], &mut NoHost);
        let command = Some(command.clone());
        match (transcript.failure(), &transcript.end) {
            (Some(failed), _) => {
                let printed = [&failed.output.stderr, &failed.output.stdout];
                let exit = failed.output.exit;
                Err(ToolError::from_exit(&tool, exit, &printed, command))
            }
            (None, End::Syntax { message, .. }) => {
                Err(ToolError::Unresolved(format!("{tool}: {message}")))
            }
            (None, _) if output.exists() => Ok(scratch),
            (None, _) => Err(ToolError::Failed {
                message: format!("{tool} wrote nothing to {{output}}"),
                command,
                exit: None,
            }),
        }
    }
}
