//! What [`evaluate`](crate::evaluate) is given: a test, what its suite shares, and the run's settings.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use spirv::Version;
use testfile::{Script, Test};
use verdict::Expected;

use crate::recent::Recent;
use crate::{AssignedDevice, BackendName, Fixtures, StandIns};

/// A test, with all that is stored beside it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub test: &'a Test,
    /// What `test` was parsed from.
    pub text: &'a str,
    /// The test's path, as messages show it.
    pub name: &'a str,
    /// A file that holds `text`, for a script's `%s`. Without one it is written to a scratch folder.
    pub file: Option<&'a Path>,
    /// What `%S` stands for.
    pub folder: &'a Path,
    /// One for each compiler for which the test is to have a golden.
    pub goldens: &'a [StoredGolden],
    /// What is expected on a backend, given what the test's own directives expect there.
    pub rules: &'a (dyn Fn(&BackendName, Expected) -> Expected + Sync),
}

impl<'a> Subject<'a> {
    /// A test that has no file, no golden and no rule.
    pub fn new(test: &'a Test, text: &'a str, name: &'a str) -> Self {
        Self {
            test,
            text,
            name,
            file: None,
            folder: Path::new("."),
            goldens: &[],
            rules: &|_, own| own,
        }
    }

    pub(crate) fn file_name(&self) -> &'a OsStr {
        Path::new(self.name).file_name().unwrap_or_default()
    }
}

pub struct StoredGolden {
    pub compiler: Arc<str>,
    /// Its path, as messages show it.
    pub name: String,
    /// `None` if it has not been written yet. The error is why it cannot be read.
    pub text: Result<Option<String>, String>,
    /// The command that accepts a new one.
    pub bless: String,
}

/// What the tests under one configuration share.
pub struct Setup {
    /// It is asked for evidence even where no backend has it.
    pub reference: AssignedDevice,
    /// More names for `REQUIRES` and its kin.
    pub features: Vec<String>,
    pub substitutions: BTreeMap<String, String>,
    pub fixtures: Fixtures,
    /// The limit on a test, unless the test or the run has its own. Zero is none.
    pub timeout: Option<Duration>,
    /// A module may pass unvalidated where there is no validator.
    pub waives_validation: bool,
    /// The arguments that give `crosslit exec` this configuration.
    pub config_arguments: Vec<String>,
    /// Without them, links that write text cannot be told apart in a failure.
    pub stand_ins: Option<StandIns>,
    pub(crate) recent: Recent,
}

impl Setup {
    pub fn new(reference: AssignedDevice) -> Self {
        Self {
            reference,
            features: Vec::new(),
            substitutions: BTreeMap::new(),
            fixtures: Fixtures::default(),
            timeout: None,
            waives_validation: false,
            config_arguments: Vec::new(),
            stand_ins: None,
            recent: Recent::default(),
        }
    }
}

/// Whether a script has `word`, by itself or through one of `substitutions`.
pub fn script_uses(script: &Script, substitutions: &BTreeMap<String, String>, word: &str) -> bool {
    let mut own = substitutions.iter();
    script.commands.contains(word)
        || own.any(|(name, value)| value.contains(word) && script.commands.contains(name))
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The limit on each attempt at a test that states none. Zero is no limit.
    pub timeout: Option<Duration>,
    /// Further attempts at a test that fails.
    pub retries: u32,
    /// Setting this stops the tools and devices that are running.
    pub cancelled: Arc<AtomicBool>,
    /// How many of the test's compilers may work at once. `None` is one.
    pub compilers_at_once: Option<NonZeroUsize>,
    pub no_validate: bool,
    /// Start every compiler in the ordinary way, and none from a fork server.
    pub cold: bool,
    pub spirv_version: Option<Version>,
    /// What each job starts from, its step limit and threads included. `stop` and `allow` are set
    /// for each test.
    pub device: pipeline::device::Options,
    /// Fail a test that passes on the reference device under some variations only.
    pub vary: bool,
    /// Gather evidence on expected failures too, and not only on unexpected ones.
    pub inquire_into_all: bool,
    pub retain: Retain,
    /// This program, as RUN lines call it.
    pub program: String,
}

/// What an [`Observation`](crate::Observation) holds beyond what a verdict needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Retain {
    /// The files that tools read and wrote, and their commands.
    pub artifacts: bool,
    /// A table or a picture of each wrong buffer.
    pub differences: bool,
    /// The buffers that each job read back.
    pub contents: bool,
}
