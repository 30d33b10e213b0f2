//! Removes the goldens and rules of tests that are gone, within the folders that were run whole.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use plan::expectations::Rule;
use plan::goldens::{self, SUFFIX};
use plan::pattern::BackendPattern;
use plan::{Axes, Config, Extent, FileError, Plan, Selection, Suite, discover, path_globs};

use crate::change::Change;
use crate::rule_file::{Edits, Removal};
use crate::{BlessError, Blessing};

const GLOB_CHARACTERS: [char; 5] = ['*', '?', '[', '{', '\\'];

pub(crate) fn remove(
    plan: &Plan,
    selection: &Selection,
    edits: &mut Edits,
    blessing: &mut Blessing,
) -> Result<(), BlessError> {
    if selection.filter.is_some() || !matches!(plan.extent, Extent::Whole) {
        return Ok(());
    }
    let folders = selection.paths.iter().filter(|path| path.is_dir());
    let mut area = Area {
        plan,
        selection,
        folders: folders
            .filter_map(|path| dunce::canonicalize(path).ok())
            .collect(),
        paths: BTreeSet::new(),
        compilers: HashMap::new(),
    };
    for folder in area.folders.clone() {
        walk(&folder, &mut area.paths).map_err(|cause| FileError::Read {
            path: folder,
            cause,
        })?;
    }
    // The plan lacks the tests that pair with no selected backend.
    for suite in discover(selection)? {
        // A test that cannot be read has the axes of a plain lit test, and keeps its goldens.
        let takers = suite.axes.iter().map(|axes| {
            let compilers = suite.config.compilers.iter();
            let takers = compilers.filter(|it| *axes == Axes::Host || axes.pairs_with(it));
            takers.map(|compiler| compiler.name.clone()).collect()
        });
        let takers: Vec<Rc<[String]>> = takers.collect();
        for (found, axes) in &suite.tests {
            let takers = suite
                .config
                .has_golden(&found.path)
                .then(|| takers[*axes].clone());
            (area.compilers).insert(found.path.clone(), takers.unwrap_or_default());
            area.paths.insert(found.path.clone());
        }
    }
    for path in area.paths.iter().filter(|path| area.is_orphan(path)) {
        let unreadable = |cause| FileError::Read {
            path: path.clone(),
            cause,
        };
        blessing.changes.push(Change {
            path: path.clone(),
            old: goldens::read(path).map_err(unreadable)?,
            ..Change::default()
        });
    }
    for rule in plan.expectations.files().flat_map(|file| &file.rules) {
        for (index, glob) in rule.tests.iter().enumerate() {
            if area.is_stale(rule, glob) {
                edits.remove(rule, Removal::Tests(vec![index]), glob);
            }
        }
    }
    Ok(())
}

/// Every file and folder under `folder`, hidden ones aside. Links are not followed.
fn walk(folder: &Path, paths: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if !is_hidden && paths.insert(entry.path()) && entry.file_type()?.is_dir() {
            // Discovery has complained of any folder that it needed and could not read.
            _ = walk(&entry.path(), paths);
        }
    }
    Ok(())
}

struct Area<'a> {
    plan: &'a Plan,
    selection: &'a Selection,
    folders: Vec<PathBuf>,
    /// What is on the disk there, and the tests that tables make.
    paths: BTreeSet<PathBuf>,
    /// For each test, the compilers for which it has a golden.
    compilers: HashMap<PathBuf, Rc<[String]>>,
}

impl Area<'_> {
    /// The suite that a path is in, if it was run and does not exclude the path.
    fn suite_of(&self, path: &Path) -> Option<&Suite> {
        let file = Config::nearest(path);
        let overlays = self.selection.configs.len();
        let mut suites = self.plan.suites.iter();
        let suite =
            suites.find(|it| it.config.files.iter().rev().nth(overlays) == file.as_ref())?;
        let folder = self
            .folders
            .iter()
            .find(|folder| path.starts_with(folder))?;
        let mut between = path.ancestors().take_while(|at| at != folder);
        (!between.any(|at| suite.config.excludes(at))).then_some(suite)
    }

    fn is_orphan(&self, path: &Path) -> bool {
        let Some(name) = path.to_str().and_then(|text| text.strip_suffix(SUFFIX)) else {
            return false;
        };
        let Some(suite) = self.suite_of(path).filter(|it| it.config.goldens.is_some()) else {
            return false;
        };
        // Of `a.test.x.y.golden`, the compiler may be `x.y` or `y`.
        let readings = suite.config.compilers.iter().filter_map(|compiler| {
            let stem = Path::new(name.strip_suffix(&compiler.name)?.strip_suffix('.')?);
            Some((stem, compiler))
        });
        let is_orphan = |(stem, compiler): (&Path, &compilers::Definition)| {
            let takers = self.compilers.get(stem);
            let is_in_use = takers.map_or_else(|| stem.exists(), |it| it.contains(&compiler.name));
            suite.rank(compiler).is_some() && !is_in_use
        };
        let mut readings = readings.peekable();
        path.is_file() && readings.peek().is_some() && readings.all(is_orphan)
    }

    /// Whether an entry of a rule's `tests` matches nothing, and never will.
    fn is_stale(&self, rule: &Rule, glob: &str) -> bool {
        let (Some(folder), Ok(matcher)) = (rule.file.parent(), path_globs(&[glob.into()])) else {
            return false;
        };
        let parts = glob
            .split('/')
            .take_while(|part| !part.contains(GLOB_CHARACTERS));
        let fixed = parts
            .filter(|part| *part != ".")
            .fold(folder.to_owned(), |path, part| path.join(part));
        let is_default = glob.ends_with('*') && fixed.is_dir();
        // A given file may serve other suites too.
        let is_given = self.plan.expectations.is_given(&rule.file);
        let mut under =
            (self.paths.range(fixed.clone()..)).take_while(|path| path.starts_with(&fixed));
        let matches = |path: &PathBuf| {
            path.is_symlink()
                || path
                    .strip_prefix(folder)
                    .is_ok_and(|it| matcher.is_match(it))
        };
        let has_run = |pattern: &BackendPattern| {
            let mut backends = self.plan.tests.iter().flat_map(|test| test.backends.iter());
            backends.any(|backend| pattern.selects(&backend.name))
        };
        !is_default
            && !is_given
            && !under.any(matches)
            && !fixed.is_file()
            && self.suite_of(&fixed).is_some()
            && (self.selection.backends.is_empty() || rule.backends.iter().all(has_run))
    }
}
