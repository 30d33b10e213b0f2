//! Finds the tests under the paths that the user gave, each with its nearest configuration.
//!
//! A test's text is read here to learn its axes and is then dropped, so that memory stays flat.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use testfile::{Test, table};

use crate::axes::Axes;
use crate::config::Config;
use crate::document::{FileError, folder_of};
use crate::found::{Found, Text, read};
use crate::goldens;
use crate::selection::{PlanError, Selection};
use crate::tables::PathInTable;

const DEFAULT_SUFFIXES: [&str; 4] = [".test", ".amber", ".vkscript", table::SUFFIX];
/// Such a file may quote a RUN line, or be an editor's copy of a test.
const NEVER_TESTS: [&str; 6] = [goldens::SUFFIX, ".md", ".rst", ".orig", ".rej", "~"];
/// Where LLVM's suites keep the files that tests read. `exclude` replaces it.
const DEFAULT_EXCLUDE: &str = "Inputs";

impl Config {
    /// Whether discovery passes over a file or folder.
    pub fn excludes(&self, path: &Path) -> bool {
        match &self.exclude {
            Some(globs) => globs.matches_at_any_depth(path),
            None => path.ends_with(DEFAULT_EXCLUDE),
        }
    }
}

/// The tests that share one configuration.
pub struct Discovered {
    pub config: Config,
    /// The folder of its `crosslit.toml`.
    root: Option<PathBuf>,
    /// Each test, with an index into `axes`.
    pub tests: Vec<(Found, usize)>,
    pub axes: Vec<Axes>,
}

impl Discovered {
    /// The index of a test's axes.
    pub(crate) fn axes_of(&mut self, test: Option<&Test>) -> usize {
        let axes = Axes::of(test, &self.config);
        let known = self.axes.iter().position(|known| *known == axes);
        known.unwrap_or_else(|| {
            self.axes.push(axes);
            self.axes.len() - 1
        })
    }
}

pub fn discover(selection: &Selection) -> Result<Vec<Discovered>, PlanError> {
    discover_with(selection, testfile::has_run_line)
}

/// The tests under each configuration, whatever compilers are installed. `is_test` judges the
/// text of a file whose name does not settle it.
pub fn survey(
    selection: &Selection,
    is_test: fn(&str) -> bool,
) -> Result<Vec<(Config, Vec<Found>)>, PlanError> {
    let found = |suite: Discovered| {
        let tests = suite.tests.into_iter().map(|(found, _)| found);
        (suite.config, tests.collect())
    };
    Ok(discover_with(selection, is_test)?
        .into_iter()
        .map(found)
        .collect())
}

fn discover_with(
    selection: &Selection,
    is_test: fn(&str) -> bool,
) -> Result<Vec<Discovered>, PlanError> {
    let mut walk = Walk {
        selection,
        is_test,
        suites: Vec::new(),
        seen: HashSet::new(),
        repositories: HashMap::new(),
    };
    let not_for_tests = selection
        .ignore
        .iter()
        .filter_map(|p| dunce::canonicalize(p).ok());
    walk.seen.extend(not_for_tests);
    for given in &selection.paths {
        let unreadable = |cause| unreadable(given, cause);
        if let Some(PathInTable { table, inner }) = PathInTable::find(given) {
            let suite = walk.suite(table.parent().and_then(Config::nearest))?;
            let name = table.file_name().unwrap_or_default().to_string_lossy();
            walk.table(&table, &name, &inner, suite)?;
        } else if given.metadata().map_err(unreadable)?.is_dir() {
            let folder = dunce::canonicalize(given).map_err(unreadable)?;
            let suite = walk.suite(Config::nearest(&folder))?;
            walk.folder(&folder, "", suite)?;
        } else {
            let folder = folder_of(given).map_err(unreadable)?;
            let name = given.file_name().unwrap_or_default();
            let suite = walk.suite(Config::nearest(&folder))?;
            let (path, name) = (folder.join(name), name.to_string_lossy());
            walk.file(path, name.into(), suite, Admission::Certain)?;
        }
    }
    Ok(walk.suites)
}

pub(crate) struct Walk<'a> {
    selection: &'a Selection,
    is_test: fn(&str) -> bool,
    pub(crate) suites: Vec<Discovered>,
    /// Real folders, and files where paths may overlap. It is also what ends a loop of links.
    seen: HashSet<PathBuf>,
    repositories: HashMap<PathBuf, Option<PathBuf>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    Certain,
    WithRunLine,
}

impl Walk<'_> {
    fn suite(&mut self, file: Option<PathBuf>) -> Result<usize, FileError> {
        let root = file.as_deref().and_then(Path::parent).map(PathBuf::from);
        if let Some(known) = self.suites.iter().position(|suite| suite.root == root) {
            return Ok(known);
        }
        self.suites.push(Discovered {
            config: Config::load(file.as_deref(), &self.selection.configs)?,
            root,
            tests: Vec::new(),
            axes: Vec::new(),
        });
        Ok(self.suites.len() - 1)
    }

    fn folder(&mut self, folder: &Path, prefix: &str, outer: usize) -> Result<(), FileError> {
        let unreadable = |cause| unreadable(folder, cause);
        if !self
            .seen
            .insert(dunce::canonicalize(folder).map_err(unreadable)?)
        {
            return Ok(());
        }
        let suite = match Config::file_in(folder) {
            Some(file) => self.suite(Some(file))?,
            None => outer,
        };
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let kind = entry.file_type().map_err(unreadable)?;
            entries.push((entry.file_name(), kind));
        }
        // Links come last, so that a folder's tests get their names from its real place.
        entries.sort_by(|(a, a_kind), (b, b_kind)| {
            (a_kind.is_symlink(), a).cmp(&(b_kind.is_symlink(), b))
        });
        for (file_name, mut kind) in entries {
            let (path, file_name) = (folder.join(&file_name), file_name.to_string_lossy());
            let config = &self.suites[suite].config;
            if config.excludes(&path) || file_name.starts_with('.') {
                continue;
            }
            if kind.is_symlink() {
                kind = path.metadata().map_or(kind, |target| target.file_type());
            }
            let name = format!("{prefix}{file_name}");
            if kind.is_dir() {
                let leads_back =
                    || dunce::canonicalize(&path).is_ok_and(|to| folder.starts_with(to));
                // Build tools tag their output.
                if !path.join("CACHEDIR.TAG").exists() && !leads_back() {
                    self.folder(&path, &(name + "/"), suite)?;
                }
            } else if let Some(admission) = admission(&file_name, config) {
                // A broken link to a test is reported as one. A pipe or a device is no test.
                if kind.is_file() || kind.is_symlink() {
                    self.file(path, name, suite, admission)?;
                }
            }
        }
        Ok(())
    }

    fn file(
        &mut self,
        path: PathBuf,
        name: String,
        suite: usize,
        admission: Admission,
    ) -> Result<(), FileError> {
        if name.ends_with(table::SUFFIX) {
            return self.table(&path, &name, Path::new(""), suite);
        } else if !self.admits(&path, &name, admission) {
            return Ok(());
        }
        let found = Found {
            id: self.id(&path, suite),
            text: Text::File,
            name,
            path,
        };
        let suite = &mut self.suites[suite];
        let axes = suite.axes_of(found.parse().ok().as_ref());
        suite.tests.push((found, axes));
        Ok(())
    }

    pub(crate) fn admits(&mut self, path: &Path, name: &str, admission: Admission) -> bool {
        let Selection { paths, filter, .. } = self.selection;
        filter.as_ref().is_none_or(|regex| regex.is_match(name))
            && (paths.len() == 1 || self.seen.insert(path.into()))
            && (admission == Admission::Certain || holds_a_test(path, self.is_test))
    }

    pub(crate) fn id(&mut self, path: &Path, suite: usize) -> String {
        let folder = path.parent().unwrap_or(path);
        let repository = self.repositories.entry(folder.into()).or_insert_with(|| {
            let mut above = folder.ancestors();
            above.find(|at| at.join(".git").exists()).map(PathBuf::from)
        });
        let root = repository.as_ref().or(self.suites[suite].root.as_ref());
        let relative = root.and_then(|root| path.strip_prefix(root).ok());
        (relative.unwrap_or(path).to_string_lossy()).replace(std::path::MAIN_SEPARATOR, "/")
    }
}

fn admission(name: &str, config: &Config) -> Option<Admission> {
    let has = |suffixes: &[&str]| suffixes.iter().any(|suffix| name.ends_with(suffix));
    match &config.suffixes {
        Some(own) => (own.iter().any(|s| name.ends_with(s))).then_some(Admission::Certain),
        None if has(&DEFAULT_SUFFIXES) => Some(Admission::Certain),
        None => (!has(&NEVER_TESTS)).then_some(Admission::WithRunLine),
    }
}

fn holds_a_test(path: &Path, is_test: fn(&str) -> bool) -> bool {
    let mut start = [0; 512];
    let length = File::open(path).and_then(|mut file| file.read(&mut start));
    let is_text = length.is_ok_and(|length| !start[..length].contains(&0));
    is_text && read(path).is_ok_and(|text| is_test(&text))
}

fn unreadable(path: &Path, cause: io::Error) -> FileError {
    let path = path.into();
    FileError::Read { path, cause }
}
