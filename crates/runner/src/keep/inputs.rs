//! The files that a test reads from its suite: those that it names, and the headers that it includes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use plan::Planned;
use regex::Regex;

/// More files than this are not looked for.
const MOST_FILES: usize = 1000;

static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"%/?[Sp]\b/?([^\s'",;|<>]*)"#));
static INCLUDED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"#\s*include\s*["<]([^">\n]+)"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// Paths in a kept folder are relative to it.
pub(super) struct Inputs {
    /// Where the test goes. It is deep enough for every `..` in a path that starts there.
    pub(super) home: PathBuf,
    /// Each copy, with its original.
    pub(super) files: BTreeMap<PathBuf, PathBuf>,
    /// The folders that the test names, which must exist even if they stay empty.
    pub(super) folders: BTreeSet<PathBuf>,
}

/// A file or folder, by a path from the test's folder or from a configuration's.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Place<'a> {
    base: &'a Path,
    is_beside_test: bool,
    path: PathBuf,
}

impl Place<'_> {
    fn join(&self, name: impl AsRef<Path>) -> Self {
        let mut path = self.path.clone();
        for part in name.as_ref().components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if path.file_name().is_some() => _ = path.pop(),
                part => path.push(part),
            }
        }
        Self { path, ..*self }
    }

    fn original(&self) -> PathBuf {
        self.base.join(&self.path)
    }

    /// How many folders it lies above its base.
    fn height(&self) -> usize {
        (self
            .path
            .components()
            .take_while(|it| *it == Component::ParentDir))
        .count()
    }
}

impl Inputs {
    /// `arguments` are the compilers' own, each with the folder of the configuration that has it.
    pub(super) fn of(planned: &Planned, text: &str, arguments: &[(PathBuf, String)]) -> Self {
        let folder = planned.found.folder();
        let start = |base, is_beside_test| Place {
            base,
            is_beside_test,
            path: PathBuf::new(),
        };
        let here = start(folder, true);
        let texts = planned
            .suite
            .config
            .substitutions
            .values()
            .map(String::as_str);
        let named = texts
            .chain([text])
            .flat_map(|text| NAMED.captures_iter(text));
        let mut places = Vec::from_iter(named.map(|found| here.join(&found[1])));
        if let Ok(test) = planned.found.parse() {
            places.extend(test.inputs().iter().map(|input| here.join(input)));
        }
        let arguments = arguments
            .iter()
            .map(|(base, word)| start(base, false).join(word.trim_start_matches("-I")));
        places.extend(arguments.filter(|it| it.height() == 0));
        places.retain(|it| it.path.is_relative());
        let (folders, mut pending): (Vec<_>, Vec<_>) =
            places.into_iter().partition(|it| it.original().is_dir());
        pending.extend(included(text, &here, &folders));
        let mut files = BTreeSet::new();
        while let Some(file) = pending.pop().filter(|_| files.len() < MOST_FILES) {
            if file.original().is_file() && files.insert(file.clone()) {
                let text = fs::read(file.original()).unwrap_or_default();
                pending.extend(included(
                    &String::from_utf8_lossy(&text),
                    &file.join(".."),
                    &folders,
                ));
            }
        }
        let beside = files.iter().chain(&folders).filter(|it| it.is_beside_test);
        let depth = beside.map(Place::height).max().unwrap_or(0);
        let top = folder.ancestors().nth(depth).unwrap_or(folder);
        let home = start(top, true).join(folder.strip_prefix(top).unwrap_or(folder));
        let copy = |place: &Place<'_>| {
            let copy = match place.is_beside_test {
                true => home.join(&place.path),
                false => place.clone(),
            };
            (copy.height() == 0 && copy.path.is_relative()).then_some(copy.path)
        };
        Self {
            files: files
                .iter()
                .filter_map(|it| Some((copy(it)?, it.original())))
                .collect(),
            folders: folders.iter().filter_map(copy).collect(),
            home: Path::new(".").join(&home.path).components().collect(),
        }
    }
}

/// The header that each `#include` of a file in the folder `own` finds.
fn included<'a>(text: &str, own: &Place<'a>, folders: &[Place<'a>]) -> Vec<Place<'a>> {
    let find = |name: &str| {
        let mut places = [own].into_iter().chain(folders).map(|it| it.join(name));
        places.find(|it| it.path.is_relative() && it.original().is_file())
    };
    INCLUDED
        .captures_iter(text)
        .filter_map(|it| find(&it[1]))
        .collect()
}
