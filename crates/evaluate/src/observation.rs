//! What the stages found in one run of a test on one backend.

use std::borrow::{Borrow, BorrowMut};
use std::collections::HashSet;
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use compilers::{Compiled, Workspace};
use pipeline::device::Execution;
use pipeline::finding::Finding;
use pipeline::job::Module;
use pipeline::variation::Variation;
use pipeline::{Difference, Picture};
use verdict::attribution::{Values, Witness};
use verdict::{Failure, Outcome, Stage};

use crate::Backend;
use crate::golden::Golden;

#[derive(Clone, Debug, Default)]
pub struct Observation {
    pub outcome: Outcome,
    /// The modules that the compiler made. A damaged module is left out.
    pub modules: Vec<Arc<Compiled>>,
    /// What the links of a chain gave each other, in order.
    pub intermediates: Vec<Arc<Compiled>>,
    /// The same as it would be stored, if the test is to have a golden.
    pub golden: Option<Arc<Golden>>,
    /// One for each job, in order.
    pub executions: Vec<Executed>,
    /// The choice that the reference device was told to make.
    pub variation: Option<Variation>,
    pub artifacts: Artifacts,
}

/// One job on one device.
#[derive(Clone, Debug, Default)]
pub struct Executed {
    pub modules: Vec<Module>,
    /// What the device returned, if the job ran to its end. It has the buffers only under
    /// [`Retain::contents`](crate::Retain::contents), or for `Expect: reference`.
    pub execution: Option<Arc<Execution>>,
    pub values: Values,
    pub finding: Option<Finding>,
    pub differences: Vec<Difference>,
    /// Each wrong image in whole, with its name, under [`Retain::artifacts`](crate::Retain::artifacts).
    pub(crate) pictures: Vec<(String, Picture)>,
    /// The pipeline has `Expect: reference`.
    pub(crate) is_polled: bool,
    /// The variations that the job can feel, if they were asked for.
    pub(crate) variations: Option<Vec<Variation>>,
    /// Elements that vary between legal results were left out of the comparison.
    pub(crate) varying_is_excused: bool,
}

impl Executed {
    /// What the job printed, up to its end or its finding.
    pub(crate) fn printed(&self) -> &str {
        let whole = self.execution.as_ref().and_then(|it| it.printed.as_ref());
        (whole.or(self.finding.as_ref().map(|it| &it.printed))).map_or("", String::as_str)
    }
}

impl Observation {
    /// What the device returned for the first job, if that ran to its end.
    pub fn execution(&self) -> Option<&Execution> {
        self.executions.first()?.execution.as_deref()
    }

    /// The worst of its executions: the first that is wrong, or else any that did not end.
    pub fn values(&self) -> Values {
        let mut all = self.executions.iter().map(|it| &it.values);
        let wrong = all.clone().find(|it| matches!(it, Values::Wrong { .. }));
        let is_right = !self.executions.is_empty() && all.all(|it| *it == Values::Right);
        match wrong {
            Some(wrong) => wrong.clone(),
            None if is_right && self.outcome.goes_on() => Values::Right,
            None => Values::Unknown,
        }
    }

    pub(crate) fn is_polled(&self) -> bool {
        self.executions.iter().any(|it| it.is_polled)
    }

    /// For each pipeline with `Expect: reference`, what it gave, unless that is undefined.
    pub(crate) fn ballots(&self) -> Vec<Option<Arc<Execution>>> {
        let polled = self.executions.iter().filter(|it| it.is_polled);
        (polled.map(|it| it.execution.clone().filter(|_| it.finding.is_none()))).collect()
    }

    pub(crate) fn witness(&self, backend: &Backend) -> Witness {
        let mut executions = self.executions.iter().flat_map(|it| &it.execution);
        let finding = self.executions.iter().find_map(|it| it.finding.as_ref());
        let is_invalidity =
            |it: &&Failure| Stage::Validate.covers(&it.stage) || it.stage == Stage::Capabilities;
        Witness {
            name: backend.name.to_string(),
            role: backend.role(),
            ran: self.outcome.ran.clone(),
            failed: self.outcome.failed_stages(),
            invalid_link: self
                .outcome
                .failures
                .iter()
                .find(is_invalidity)
                .and_then(|it| it.link),
            finding: self.outcome.failures.iter().find_map(Failure::finding),
            is_uninitialised: (finding.and_then(|it| it.related.as_ref()))
                .is_some_and(|it| it.is_uninitialised),
            values: self.values(),
            variation: self.variation,
            groups_wait: executions.any(|it| it.groups_wait),
            varying_is_excused: self.executions.iter().any(|it| it.varying_is_excused),
        }
    }
}

impl From<Outcome> for Observation {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            ..Self::default()
        }
    }
}

impl Borrow<Outcome> for Observation {
    fn borrow(&self) -> &Outcome {
        &self.outcome
    }
}

impl BorrowMut<Outcome> for Observation {
    fn borrow_mut(&mut self) -> &mut Outcome {
        &mut self.outcome
    }
}

/// Tells whether two runs went wrong in the same way, without keeping what they gave.
pub(crate) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// What a test's tools read and wrote.
#[derive(Clone, Debug, Default)]
pub struct Artifacts {
    pub files: Vec<(PathBuf, Arc<[u8]>)>,
    /// They name those files by relative paths.
    pub commands: Vec<String>,
}

impl Artifacts {
    pub(crate) fn of(workspace: &Workspace) -> Self {
        let mut artifacts = Self {
            files: Vec::new(),
            commands: workspace.commands.clone(),
        };
        if let Some(folder) = workspace.existing_folder() {
            artifacts.gather(folder, Path::new(""));
        }
        artifacts
    }

    pub(crate) fn add(&mut self, name: &str, bytes: impl Into<Arc<[u8]>>) {
        self.files.push((name.into(), bytes.into()));
    }

    /// Adds `NAME.expected.png`, `NAME.actual.png` and `NAME.difference.png` for each wrong image.
    pub(crate) fn add_pictures(&mut self, executions: &[Executed]) {
        let mut taken = HashSet::new();
        for (name, picture) in executions.iter().flat_map(|it| &it.pictures) {
            let mut name = name.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
            while !taken.insert(name.clone()) {
                name.push('_');
            }
            for (role, bitmap) in picture.bitmaps() {
                if let Ok(png) = bitmap.to_png() {
                    self.add(&format!("{name}.{role}.png"), png);
                }
            }
        }
    }

    fn gather(&mut self, root: &Path, under: &Path) {
        for entry in fs::read_dir(root.join(under))
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = under.join(entry.file_name());
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => self.gather(root, &name),
                Ok(kind) if kind.is_file() => {
                    (self.files).extend(fs::read(entry.path()).map(|bytes| (name, bytes.into())));
                }
                _ => {}
            }
        }
    }
}
