//! Which tests have goldens, and where those are stored.

use std::io;
use std::path::{Path, PathBuf};

use testfile::table;

use crate::config::Config;
use crate::document::{FileError, glob, has_wildcard};
use crate::found::Found;
use crate::tables::load_table;

pub const SUFFIX: &str = ".golden";

/// The golden of the test at `test`, for one compiler.
pub fn path_for(test: &Path, compiler: &str) -> PathBuf {
    let mut path = test.as_os_str().to_owned();
    path.push(format!(".{compiler}{SUFFIX}"));
    path.into()
}

/// A file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> io::Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into_owned())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

impl Config {
    pub fn has_golden(&self, test: &Path) -> bool {
        (self.goldens.as_ref()).is_some_and(|globs| globs.matches(test))
    }

    /// After a typo in `goldens`, no output would be compared, and `bless` would remove the stored
    /// ones. `found` may be a part of the suite, so a glob that matches none of it is looked for.
    pub(crate) fn check_goldens<'a>(
        &self,
        found: impl Iterator<Item = &'a Found>,
    ) -> Result<(), FileError> {
        let Some(globs) = &self.goldens else {
            return Ok(());
        };
        let mut is_matched = vec![false; globs.patterns.len()];
        for test in found {
            if !is_matched.contains(&false) {
                break;
            }
            (globs.matching(&test.path).into_iter()).for_each(|index| is_matched[index] = true);
        }
        let mut others =
            (globs.patterns.iter().zip(is_matched)).filter(|(_, is_matched)| !is_matched);
        match others.find(|(pattern, _)| !names_a_file(&globs.folder, pattern)) {
            Some((pattern, _)) => Err(FileError::Invalid {
                place: globs.place.clone(),
                message: format!("`{pattern}` in `goldens` matches no test; mend it or remove it"),
            }),
            None => Ok(()),
        }
    }
}

/// Whether a glob matches some file under `folder` that is no golden, or some test of a table.
fn names_a_file(folder: &Path, pattern: &str) -> bool {
    let Ok(matcher) = glob(pattern).map(|it| it.compile_matcher()) else {
        return false;
    };
    let matches = |path: &Path| {
        path.strip_prefix(folder)
            .is_ok_and(|it| matcher.is_match(it))
    };
    let fixed = pattern.split('/').take_while(|part| !has_wildcard(part));
    let fixed = fixed.fold(folder.to_owned(), |path, part| path.join(part));
    // The tests of `NAME.table` are named as if they were in a folder `NAME`.
    let may_hold_one = |entry: &walkdir::DirEntry| {
        let paths = [entry.path(), &entry.path().with_extension("")];
        paths
            .iter()
            .any(|path| fixed.starts_with(path) || path.starts_with(&fixed))
    };
    let entries = walkdir::WalkDir::new(folder).follow_links(true).into_iter();
    let mut files = entries
        .filter_entry(may_hold_one)
        .flatten()
        .filter(|it| it.file_type().is_file());
    files.any(|file| match file.file_name().to_string_lossy() {
        name if name.ends_with(table::SUFFIX) => load_table(file.path()).is_ok_and(|table| {
            let tests = file.path().with_extension("");
            table
                .members()
                .iter()
                .any(|member| matches(&tests.join(&member.name)))
        }),
        name => !name.ends_with(SUFFIX) && matches(file.path()),
    })
}
