//! Edits `expectations.toml` files, keeping their comments, order and line ends.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use pipeline::finding::{Allowed, FindingKind};
use plan::expectations::{Expectations, Rule};
use plan::{FileError, goldens, literal_glob, shorten};
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, RawString, Table, Value};
use verdict::{Expect, Expected, Stage};

use crate::change::Change;

const RULES: &str = "expect";
const BOM: char = '\u{feff}';

/// A rule without its tests.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NewRule {
    pub(crate) backends: Vec<String>,
    /// How many other compilers' rules reach its own. It goes after the new rules for those.
    pub(crate) generation: usize,
    pub(crate) verdict: Expect,
    pub(crate) stages: Vec<Stage>,
    pub(crate) finding: Option<FindingKind>,
    pub(crate) message: Option<String>,
    pub(crate) allow: Vec<Allowed>,
    pub(crate) reason: Option<String>,
    pub(crate) link: Option<String>,
}

/// Entries of a rule's lists. A rule whose list is left empty goes.
pub(crate) enum Removal {
    Tests(Vec<usize>),
    Backend(usize),
}

/// By each file's absolute path.
pub(crate) struct Edits(BTreeMap<PathBuf, FileEdits>);

#[derive(Default)]
struct FileEdits {
    old: Option<String>,
    /// The rule, the key and the entry.
    removed: BTreeSet<(usize, &'static str, usize)>,
    added: Vec<(NewRule, Vec<String>)>,
    notes: Vec<String>,
}

impl Edits {
    /// Reads the files before the run, so that an edit made during it is noticed and not lost.
    pub(crate) fn of(expectations: &Expectations) -> Result<Self, FileError> {
        let rules = expectations.files().map(|file| file.absolute.to_path_buf());
        let read = rules.map(|path| match goldens::read(&path) {
            Ok(old) => Ok((
                path,
                FileEdits {
                    old,
                    ..FileEdits::default()
                },
            )),
            Err(cause) => Err(FileError::Read { path, cause }),
        });
        read.collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn remove(&mut self, rule: &Rule, removal: Removal, test: &str) {
        let file = self.0.entry(rule.file.to_path_buf()).or_default();
        let verdict = word(rule.expected.verdict);
        let (key, entries, backends) = match removal {
            Removal::Tests(entries) => ("tests", entries, &rule.backends[..]),
            Removal::Backend(entry) => ("backends", vec![entry], &rule.backends[entry..=entry]),
        };
        (file.removed).extend(entries.into_iter().map(|entry| (rule.index, key, entry)));
        let backends = backends.iter().map(|pattern| format!(" [{pattern}]"));
        (file.notes).push(format!(
            "{test}{}: `{verdict}` is removed",
            String::from_iter(backends)
        ));
    }

    pub(crate) fn add(&mut self, file: &Path, rule: NewRule, test: &str) {
        let file = self.0.entry(file.into()).or_default();
        let (backends, verdict) = (rule.backends.join(", "), word(rule.verdict));
        let stages = Vec::from_iter(rule.stages.iter().map(Stage::to_string)).join(", ");
        let stages = if stages.is_empty() {
            stages
        } else {
            format!(" at {stages}")
        };
        (file.notes).push(format!("{test} [{backends}]: `{verdict}`{stages}"));
        match file.added.iter_mut().find(|(known, _)| *known == rule) {
            Some((_, tests)) => tests.push(literal_glob(test)),
            None => file.added.push((rule, vec![literal_glob(test)])),
        }
    }

    pub(crate) fn finish(self) -> Result<Vec<Change>, FileError> {
        let edited = self
            .0
            .into_iter()
            .filter(|(_, file)| !file.notes.is_empty());
        let change = |(path, file): (PathBuf, FileEdits)| {
            let new = file.text().map_err(|error| FileError::Invalid {
                place: shorten(&path).display().to_string(),
                message: error.message().into(),
            })?;
            Ok(Change {
                path,
                old: file.old,
                new: Some(new),
                notes: file.notes,
                difference: None,
            })
        };
        edited.map(change).collect()
    }
}

impl FileEdits {
    fn text(&self) -> Result<String, toml_edit::TomlError> {
        let old = self.old.as_deref().unwrap_or_default();
        let mut document: DocumentMut =
            old.trim_start_matches(BOM).replace("\r\n", "\n").parse()?;
        let mut comments = String::new();
        let written = document
            .key(RULES)
            .and_then(|key| key.leaf_decor().prefix());
        let above = written
            .and_then(RawString::as_str)
            .unwrap_or_default()
            .to_owned();
        let tables = document.remove(RULES).unwrap_or_default();
        if tables.is_array() {
            comments = above;
        }
        let mut kept = ArrayOfTables::new();
        for (index, mut table) in tables
            .into_array_of_tables()
            .unwrap_or_default()
            .into_iter()
            .enumerate()
        {
            // The comments above a rule may be about the file, or about the rules after it.
            let own = table.decor().prefix().and_then(RawString::as_str);
            let own = own.unwrap_or(if kept.is_empty() { "" } else { "\n" });
            comments = join(&comments, own, kept.is_empty() && index > 0);
            if self.prune(index, &mut table) {
                table.decor_mut().set_prefix(std::mem::take(&mut comments));
                kept.push(table);
            }
        }
        let trailing = document.trailing().as_str().unwrap_or_default();
        let mut trailing = join(&comments, trailing, kept.is_empty());
        trailing.truncate(trailing.len() - usize::from(trailing.ends_with("\n\n")));
        document.set_trailing(trailing);
        document.insert(RULES, Item::ArrayOfTables(kept));
        let mut text = document.to_string();
        let mut added = Vec::from_iter(&self.added);
        added.sort_by_key(|(rule, _)| rule.generation);
        for (rule, tests) in added {
            text.truncate(text.trim_end().len());
            text += if text.is_empty() { "" } else { "\n\n" };
            text += &rule.text(tests);
        }
        if old.contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }
        Ok(old
            .chars()
            .take_while(|&first| first == BOM)
            .chain(text.chars())
            .collect())
    }

    /// Takes the removed entries out of a rule, and tells whether the rule stays.
    fn prune(&self, rule: usize, table: &mut Table) -> bool {
        let of_rule = self.removed.range((rule, "", 0)..(rule + 1, "", 0));
        of_rule.rev().all(|&(_, key, entry)| {
            match table.get_mut(key).and_then(Item::as_array_mut) {
                Some(list) => {
                    remove_entry(list, entry);
                    !list.is_empty()
                }
                None => false,
            }
        })
    }
}

/// The comments above a rule that is gone, and then the text above the next.
fn join(orphaned: &str, next: &str, is_first: bool) -> String {
    match (orphaned.contains('#'), next.trim_start()) {
        (true, "") if next.is_empty() => orphaned.into(),
        (true, rest) => format!("{}\n\n{rest}", orphaned.trim_end()),
        (false, rest) if is_first => rest.into(),
        (false, _) => next.into(),
    }
}

/// What comes before an entry ends the line of the one before it, so the next entry takes it over.
fn remove_entry(list: &mut Array, index: usize) {
    if index >= list.len() {
        return;
    }
    let removed = list.remove(index);
    let [before, after] = [removed.decor().prefix(), removed.decor().suffix()]
        .map(|text| text.and_then(RawString::as_str).unwrap_or_default());
    let merged = |next: Option<&RawString>| {
        let next = next.and_then(RawString::as_str).unwrap_or_default();
        let next = if next.is_empty() { after } else { next };
        match (before.rsplit_once('\n'), next.split_once('\n')) {
            (Some((above, _)), Some((_, below))) => Some(format!("{above}\n{below}")),
            _ => None,
        }
    };
    match list.get_mut(index) {
        Some(next) => {
            let prefix = merged(next.decor().prefix()).unwrap_or(before.into());
            next.decor_mut().set_prefix(prefix);
        }
        None => {
            if let Some(trailing) = merged(Some(list.trailing())) {
                list.set_trailing(trailing);
            }
        }
    }
}

impl NewRule {
    /// A rule, for no backend yet, that leads to `expected` for a test with these `own` directives.
    pub(crate) fn like(expected: &Expected, own: &Expected) -> Self {
        let mut allow = expected.allow.clone();
        allow.retain(|finding| !own.allow.contains(finding));
        let is_excused = expected.verdict != Expect::Pass;
        Self {
            backends: Vec::new(),
            generation: 0,
            verdict: expected.verdict,
            stages: expected.stages.clone(),
            finding: expected.finding,
            message: expected.message.as_ref().map(ToString::to_string),
            allow,
            reason: expected.reason.clone().filter(|_| is_excused),
            link: expected.link.clone().filter(|_| is_excused),
        }
    }

    pub(crate) fn expects_as(&self, other: &Self) -> bool {
        let (backends, generation) = (other.backends.clone(), other.generation);
        Self {
            backends,
            generation,
            ..self.clone()
        } == *other
    }

    fn text(&self, tests: &[String]) -> String {
        fn quoted(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            let values = values
                .into_iter()
                .map(|value| Value::from(value.to_string()));
            values.map(|value| value.to_string()).collect()
        }
        let keys = [
            ("tests", quoted(tests)),
            ("backends", quoted(&self.backends)),
            ("verdict", quoted([word(self.verdict)])),
            ("stage", quoted(&self.stages)),
            ("finding", quoted(self.finding)),
            ("message", quoted(&self.message)),
            ("allow", quoted(&self.allow)),
            ("reason", quoted(&self.reason)),
            ("link", quoted(&self.link)),
        ];
        let lines = keys.into_iter().map(|(key, values)| match &values[..] {
            [] => String::new(),
            [value] => format!("{key} = {value}\n"),
            _ if key == "tests" => format!("{key} = [\n    {},\n]\n", values.join(",\n    ")),
            _ => format!("{key} = [{}]\n", values.join(", ")),
        });
        format!("[[{RULES}]]\n{}", String::from_iter(lines))
    }
}

fn word(verdict: Expect) -> String {
    format!("{verdict:?}").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without(old: &str, removed: &[(usize, &'static str, usize)]) -> String {
        let (old, removed) = (Some(old.into()), removed.iter().copied().collect());
        (FileEdits {
            old,
            removed,
            ..FileEdits::default()
        })
        .text()
        .unwrap()
    }

    #[test]
    fn the_comments_above_a_removed_rule_stay() {
        let old =
            "# Header.\n[[expect]]\ntests = 'a'\n\n# Second.\n[[expect]]\ntests = 'b' # why\n";
        assert_eq!(without(old, &[]), old);
        assert_eq!(
            without(old, &[(0, "tests", 0)]),
            "# Header.\n\n# Second.\n[[expect]]\ntests = 'b' # why\n"
        );
        assert_eq!(
            without(old, &[(0, "tests", 0), (1, "tests", 0)]),
            "# Header.\n\n# Second.\n"
        );
    }

    #[test]
    fn an_entry_takes_only_its_own_line_along() {
        let rule = |lines: &str| format!("[[expect]]\r\ntests = [\r\n{lines}]\r\n");
        let old = rule("  'a', # one\r\n  'b', # two\r\n  'c', # three\r\n");
        assert_eq!(
            without(&old, &[(0, "tests", 1)]),
            rule("  'a', # one\r\n  'c', # three\r\n")
        );
        assert_eq!(
            without(&old, &[(0, "tests", 2)]),
            rule("  'a', # one\r\n  'b', # two\r\n")
        );
        let old = "[[expect]]\ntests = ['a', 'b']\n";
        assert_eq!(
            without(old, &[(0, "tests", 0)]),
            "[[expect]]\ntests = ['b']\n"
        );
    }
}
