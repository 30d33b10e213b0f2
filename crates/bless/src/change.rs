//! Changes to files, and how they are made: each file is whole at every moment.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use files::{Draft, Sealed};
use plan::goldens::{SUFFIX, read};
use plan::shorten;

use crate::Blessing;

#[derive(Debug, Default)]
pub struct Change {
    pub path: PathBuf,
    /// What the file holds now, if it exists.
    pub old: Option<String>,
    /// `None` removes the file.
    pub new: Option<String>,
    /// What the change is for, a line each.
    pub notes: Vec<String>,
    /// How the output differs from the golden that this replaces, ids aside.
    pub(crate) difference: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("cannot write {}: {cause}; no file was changed", shorten(path).display())]
    Preparing { path: PathBuf, cause: io::Error },
    #[error("{} changed while the tests ran; no file was changed", shorten(.0).display())]
    Raced(PathBuf),
    #[error("cannot replace {}: {cause}; run bless again", shorten(path).display())]
    Replacing { path: PathBuf, cause: io::Error },
}

impl Change {
    pub fn shown(&self) -> &Path {
        shorten(&self.path)
    }

    pub fn is_golden(&self) -> bool {
        self.path.to_string_lossy().ends_with(SUFFIX)
    }

    /// The change as a unified diff.
    pub fn diff(&self) -> String {
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        align::unified(old, new, &|| false)
    }

    fn prepare(&self, text: &str) -> io::Result<Sealed> {
        let mut draft = Draft::new(&self.path)?;
        draft.write_all(text.as_bytes())?;
        draft.seal()
    }
}

impl Blessing {
    /// No file is replaced until all are on the disk, so a full disk changes none.
    pub fn write(&self) -> Result<(), WriteError> {
        let mut prepared = Vec::new();
        for change in &self.changes {
            let path = change.path.clone();
            let failed = |cause| WriteError::Preparing {
                path: path.clone(),
                cause,
            };
            if read(&path).map_err(failed)? != change.old {
                return Err(WriteError::Raced(path));
            }
            let file = change.new.as_deref().map(|text| change.prepare(text));
            prepared.push(file.transpose().map_err(failed)?);
        }
        for (change, file) in self.changes.iter().zip(prepared) {
            let replaced = match file {
                Some(file) => file.commit(),
                None => fs::remove_file(&change.path),
            };
            let path = change.path.clone();
            replaced.map_err(|cause| WriteError::Replacing { path, cause })?;
        }
        Ok(())
    }
}
