//! The tests of a table. Those of `NAME.table` are named as if they were files in a folder `NAME`
//! beside it, which is where `expand` would put them.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testfile::Test;
use testfile::table::{SUFFIX, Table, TableError};

use crate::discover::{Admission, Walk};
use crate::document::{FileError, folder_of, shorten};
use crate::found::{Found, Text, read};

pub fn load_table(path: &Path) -> Result<Table, FileError> {
    Ok(Table::load(shorten(path), &read)?)
}

impl From<TableError> for FileError {
    fn from(error: TableError) -> Self {
        Self::Invalid {
            place: format!("{}:{}", error.file.display(), error.line),
            message: error.message,
        }
    }
}

/// A path that names no file, but a test of a table or a folder of them.
pub(crate) struct PathInTable {
    pub(crate) table: PathBuf,
    pub(crate) inner: PathBuf,
}

impl PathInTable {
    pub(crate) fn find(given: &Path) -> Option<Self> {
        let mut missing = given.ancestors().take_while(|path| !path.exists());
        missing.find_map(|folder| {
            let mut name = folder.file_name()?.to_owned();
            name.push(SUFFIX);
            let table = folder_of(folder).ok()?.join(name);
            let inner = given.strip_prefix(folder).ok()?.into();
            table.is_file().then_some(Self { table, inner })
        })
    }
}

impl Walk<'_> {
    /// Adds the tests of a table, or those at or under `inner`. `name` is the table's own.
    pub(crate) fn table(
        &mut self,
        path: &Path,
        name: &str,
        inner: &Path,
        suite: usize,
    ) -> Result<(), FileError> {
        let table = Arc::new(load_table(path)?);
        let (from, folder) = (Arc::<Path>::from(path), path.with_extension(""));
        let stem = |name: &str| name.strip_suffix(SUFFIX).unwrap_or(name).to_owned();
        let (name, id) = (stem(name), stem(&self.id(path, suite)));
        let (has_folder, is_whole) = (folder.is_dir(), inner.as_os_str().is_empty());
        let mut axes_of_outline = HashMap::new();
        let mut has_inner = is_whole;
        for member in table.members() {
            if !is_whole && !Path::new(&member.name).starts_with(inner) {
                continue;
            }
            has_inner = true;
            let (name, path) = (format!("{name}/{}", member.name), folder.join(&member.name));
            if has_folder && path.exists() {
                return Err(FileError::Invalid {
                    place: format!("{}:1", shorten(&from).display()),
                    message: format!("two tests are named `{name}`: a file, and one of this table"),
                });
            }
            let is_excluded = (self.suites[suite].config.exclude.as_ref())
                .is_some_and(|globs| globs.matches_at_any_depth(&path));
            if is_excluded || !self.admits(&path, &name, Admission::Certain) {
                continue;
            }
            let Some(outline) = table.outline(member)? else {
                continue;
            };
            let suite = &mut self.suites[suite];
            let axes = *axes_of_outline
                .entry(outline)
                .or_insert_with_key(|outline| {
                    suite.axes_of(Test::parse(outline, &name).ok().as_ref())
                });
            let id = format!("{id}/{}", member.name);
            let (table, member) = (table.clone(), member.clone());
            let text = Text::Generated {
                from: from.clone(),
                make: Box::new(move |languages| {
                    let text = match languages {
                        Some(languages) => table.text_for(&member, languages),
                        None => table.text(&member),
                    };
                    text.map_err(io::Error::other)
                }),
            };
            let found = Found {
                name,
                id,
                path,
                text,
            };
            suite.tests.push((found, axes));
        }
        match has_inner {
            true => Ok(()),
            false => Err(FileError::Read {
                path: shorten(&folder.join(inner)).into(),
                cause: io::Error::other("its table has no such test"),
            }),
        }
    }
}
