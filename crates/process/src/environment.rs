//! The environment variables that a program starts with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::sync::Arc;

/// The variables that tell a program where to put its temporary files.
pub const TEMPORARY_VARIABLES: &[&str] = &["TMP", "TMPDIR", "TEMP", "TEMPDIR"];

/// Environment variables: changes laid over this process's own, or over none. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Environment {
    cleared: bool,
    changes: Arc<BTreeMap<OsString, Option<OsString>>>,
}

impl Environment {
    /// This process's variables. Also the default.
    pub fn inherited() -> Self {
        Self::default()
    }

    /// No variables.
    pub fn empty() -> Self {
        Self {
            cleared: true,
            changes: Arc::default(),
        }
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        Arc::make_mut(&mut self.changes).insert(name.into(), Some(value.into()));
    }

    pub fn remove(&mut self, name: impl Into<OsString>) {
        Arc::make_mut(&mut self.changes).insert(name.into(), None);
    }

    /// Makes `folder` the place for temporary files.
    pub fn set_temporary_folder(&mut self, folder: &Path) {
        self.extend(TEMPORARY_VARIABLES.iter().map(|name| (name, folder)));
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<OsString> {
        match self.changes.get(name.as_ref()) {
            Some(value) => value.clone(),
            None if self.cleared => None,
            None => std::env::var_os(name),
        }
    }

    /// Every variable that a program would see, sorted by name.
    pub fn variables(&self) -> BTreeMap<OsString, OsString> {
        let mut all = BTreeMap::new();
        if !self.cleared {
            all.extend(std::env::vars_os());
        }
        for (name, value) in self.changes.iter() {
            match value {
                Some(value) => all.insert(name.clone(), value.clone()),
                None => all.remove(name),
            };
        }
        all
    }

    pub(crate) fn apply(&self, command: &mut std::process::Command) {
        if self.cleared {
            command.env_clear();
        }
        for (name, value) in self.changes.iter() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

impl<N: Into<OsString>, V: Into<OsString>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, variables: I) {
        for (name, value) in variables {
            self.set(name, value);
        }
    }
}
