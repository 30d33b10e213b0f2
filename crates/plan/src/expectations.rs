//! The rules of `expectations.toml` files, and which of them decides a test.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use evaluate::BackendName;
use globset::{Candidate, GlobSet};
use pipeline::finding::{Allowed, FindingKind};
use regex::Regex;
use serde::Deserialize;
use toml::Spanned;
use verdict::{Expect, Expected, Stage};

use crate::document::{Document, FileError, OneOrMany, glob, path_globs};
use crate::limits::{PATTERNS, RULES_BYTES};
use crate::pattern::BackendPattern;

pub const FILE_NAME: &str = "expectations.toml";

/// The rules that can apply to a set of tests.
#[derive(Debug, Default)]
pub struct Expectations {
    compilers: Vec<String>,
    /// Every folder that was looked at, with its file if it has one.
    folders: HashMap<PathBuf, Option<RuleFile>>,
    given: Vec<RuleFile>,
}

#[derive(Debug)]
pub struct RuleFile {
    pub path: PathBuf,
    /// In its real folder.
    pub absolute: Arc<Path>,
    folder: PathBuf,
    pub rules: Vec<Rule>,
    /// Every rule's `tests`, so that a test is matched against all of them in one pass.
    globs: GlobSet,
    rule_of_glob: Vec<usize>,
}

#[derive(Debug)]
pub struct Rule {
    /// The absolute path of its file, and its place among the rules there.
    pub file: Arc<Path>,
    pub index: usize,
    pub tests: Vec<String>,
    /// An empty list covers every backend.
    pub backends: Vec<BackendPattern>,
    pub expected: Expected,
    /// The rule has an `allow` and no `verdict`, so it leaves the verdict to earlier rules.
    pub only_allows: bool,
}

impl Expectations {
    /// Reads the files of `--expectations`. `compilers` names every compiler that a rule may.
    pub fn new(given: &[PathBuf], compilers: Vec<String>) -> Result<Self, FileError> {
        let given = given.iter().map(|path| RuleFile::read(path, &compilers));
        Ok(Self {
            given: given.collect::<Result<_, _>>()?,
            folders: HashMap::new(),
            compilers,
        })
    }

    /// Reads the files in the folders above a test, whose path must be absolute and real.
    pub fn load_above(&mut self, test: &Path) -> Result<(), FileError> {
        for folder in test.ancestors().skip(1) {
            if self.folders.contains_key(folder) {
                break;
            }
            let path = folder.join(FILE_NAME);
            let file = (path.is_file()).then(|| RuleFile::read(&path, &self.compilers));
            self.folders.insert(folder.into(), file.transpose()?);
        }
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &RuleFile> {
        self.folders.values().flatten().chain(&self.given)
    }

    /// The last file of `--expectations`, whose rules are the strongest.
    pub fn last_given(&self) -> Option<&Path> {
        self.given.last().map(|file| &*file.absolute)
    }

    pub fn is_given(&self, path: &Path) -> bool {
        self.given.iter().any(|file| &*file.absolute == path)
    }

    /// The rules whose `tests` match, weakest first. `name` is the end of `test` that is relative
    /// to the path that the user gave.
    pub fn rules_for(&self, test: &Path, name: &str) -> Vec<&Rule> {
        let matches = self.entries_for(test, name).into_iter();
        matches.map(|(rule, _)| rule).collect()
    }

    /// Those rules, each with the entries of its `tests` that match.
    pub fn entries_for(&self, test: &Path, name: &str) -> Vec<(&Rule, Vec<usize>)> {
        let mut above: Vec<_> = (test.ancestors())
            .filter_map(|folder| self.folders.get(folder)?.as_ref())
            .collect();
        above.reverse();
        let beside = above.into_iter().flat_map(|file| file.matching(test, []));
        // A given file may lie far from the tests. Its globs may start at the user's path or
        // anywhere above, so that running part of a suite changes no verdict.
        let bases = test.ancestors().skip(name.split('/').count());
        let given = (self.given.iter()).flat_map(|file| file.matching(test, bases.clone()));
        beside.chain(given).collect()
    }

    /// What is expected of a test, given what its own directives say. A directive that excludes
    /// the test is final: no rule gives a backend a feature that it lacks.
    pub fn resolve(
        &self,
        test: &Path,
        name: &str,
        backend: &BackendName,
        own: Expected,
    ) -> Expected {
        let rules = self.rules_for(test, name).into_iter();
        resolve_among(rules.filter(|rule| rule.applies_to(backend)), own)
    }
}

/// What is expected under the rules that apply, weakest first.
pub fn resolve_among<'a>(rules: impl Iterator<Item = &'a Rule>, own: Expected) -> Expected {
    if own.verdict == Expect::Unsupported {
        return own;
    }
    let own_allow = own.allow.clone();
    let mut expected = own;
    for rule in rules {
        if rule.only_allows {
            expected.allow.extend_from_slice(&rule.expected.allow);
        } else {
            expected = rule.expected.clone();
            expected.allow.extend_from_slice(&own_allow);
        }
    }
    expected
}

impl Rule {
    pub fn applies_to(&self, backend: &BackendName) -> bool {
        self.backends.is_empty() || self.backends.iter().any(|b| b.applies_to(backend))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFile {
    #[serde(default)]
    expect: Vec<Spanned<WrittenRule>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenRule {
    tests: Option<OneOrMany<String>>,
    backends: Option<OneOrMany<String>>,
    verdict: Option<Expect>,
    stage: Option<OneOrMany<Stage>>,
    finding: Option<FindingKind>,
    message: Option<String>,
    #[serde(default)]
    allow: OneOrMany<Allowed>,
    reason: Option<String>,
    link: Option<String>,
}

/// A large file has the same few patterns in every rule, and each is costly to compile.
#[derive(Default)]
struct Compiled {
    backends: HashMap<String, BackendPattern>,
    messages: HashMap<String, Regex>,
}

fn once<T: Clone, E: std::error::Error + 'static>(
    known: &mut HashMap<String, T>,
    text: String,
    compile: impl Fn(&str) -> Result<T, E>,
) -> Result<T, Box<dyn std::error::Error>> {
    if let Some(compiled) = known.get(&text) {
        return Ok(compiled.clone());
    } else if known.len() == PATTERNS {
        Err(format!(
            "a file has at most {PATTERNS} different `backends` patterns, and as many `message`s"
        ))?;
    }
    let compiled = compile(&text)?;
    Ok(known.entry(text).or_insert(compiled).clone())
}

impl RuleFile {
    fn read(path: &Path, compilers: &[String]) -> Result<Self, FileError> {
        let document = Document::read(path, RULES_BYTES)?;
        let absolute =
            Arc::<Path>::from(document.folder.join(path.file_name().unwrap_or_default()));
        let mut rules = Vec::new();
        let mut compiled = Compiled::default();
        for written in document.parse::<WrittenFile>()?.expect {
            let span = written.span();
            let rule = (written.into_inner()).check(
                (absolute.clone(), rules.len()),
                document.place(span.clone()),
                compilers,
                &mut compiled,
            );
            rules.push(rule.map_err(|error| document.error(span, error))?);
        }
        let (rule_of_glob, globs): (_, Vec<_>) = (rules.iter().enumerate())
            .flat_map(|(index, rule)| rule.tests.iter().map(move |glob| (index, glob.clone())))
            .unzip();
        Ok(Self {
            path: path.into(),
            absolute,
            globs: path_globs(&globs).map_err(|error| document.error(0..0, error))?,
            folder: document.folder,
            rules,
            rule_of_glob,
        })
    }

    /// Each glob that matches none of `tests`, with its rule. The globs of a file that
    /// `is_given` may start in any folder above a test.
    pub fn unmatched<'a>(
        &self,
        tests: impl Iterator<Item = &'a Path>,
        is_given: bool,
    ) -> Vec<(&Rule, &str)> {
        let mut matched = vec![false; self.rule_of_glob.len()];
        for test in tests {
            let above = is_given.then(|| test.ancestors().skip(1));
            let own = (!is_given).then_some(&*self.folder);
            let bases = above.into_iter().flatten().chain(own);
            for relative in bases.filter_map(|base| test.strip_prefix(base).ok()) {
                for glob in self.globs.matches(relative) {
                    matched[glob] = true;
                }
            }
        }
        let rules = self.rules.iter();
        let globs = rules.flat_map(|rule| rule.tests.iter().map(move |glob| (rule, &**glob)));
        let unmatched = globs.zip(matched).filter(|(_, matched)| !matched);
        unmatched.map(|(glob, _)| glob).collect()
    }

    /// The rules that match `test` as seen from the file's folder or from one of `bases`.
    fn matching<'a>(
        &self,
        test: &Path,
        bases: impl IntoIterator<Item = &'a Path>,
    ) -> Vec<(&Rule, Vec<usize>)> {
        let mut found: Vec<_> = (bases.into_iter())
            .filter_map(|base| test.strip_prefix(base).ok())
            .chain(test.strip_prefix(&self.folder))
            .flat_map(|relative| self.globs.matches_candidate(&Candidate::new(relative)))
            .collect();
        found.sort_unstable();
        found.dedup();
        let by_rule = found.chunk_by(|&a, &b| self.rule_of_glob[a] == self.rule_of_glob[b]);
        let with_rule = |globs: &[usize]| {
            let rule = self.rule_of_glob[globs[0]];
            let first = self.rule_of_glob.partition_point(|&other| other < rule);
            (
                &self.rules[rule],
                globs.iter().map(|glob| glob - first).collect(),
            )
        };
        by_rule.map(with_rule).collect()
    }
}

impl WrittenRule {
    fn check(
        self,
        (file, index): (Arc<Path>, usize),
        place: String,
        compilers: &[String],
        compiled: &mut Compiled,
    ) -> Result<Rule, Box<dyn std::error::Error>> {
        let verdict = self.verdict.unwrap_or_default();
        if self.verdict.is_none() && self.allow.0.is_empty() {
            Err("this rule has no `verdict`; give it xfail, timeout, flaky, pass or unsupported")?;
        }
        if verdict != Expect::Pass && self.reason.as_ref().is_none_or(|r| r.trim().is_empty()) {
            Err("this rule has no `reason`; say why the tests do not pass")?;
        }
        let tests = narrowed("tests", self.tests)?.unwrap_or_else(|| vec!["**".into()]);
        for pattern in &tests {
            glob(pattern)?;
        }
        let backends = (narrowed("backends", self.backends)?.into_iter().flatten()).map(|text| {
            once(&mut compiled.backends, text, |text| {
                BackendPattern::parse(text, compilers)
            })
        });
        let message = (self.message).map(|text| once(&mut compiled.messages, text, Regex::new));
        Ok(Rule {
            file,
            index,
            tests,
            backends: backends.collect::<Result<_, _>>()?,
            only_allows: self.verdict.is_none(),
            expected: Expected {
                verdict,
                stages: narrowed("stage", self.stage)?.unwrap_or_default(),
                finding: self.finding,
                message: message.transpose()?,
                allow: self.allow.0,
                reason: self.reason,
                link: self.link,
                rule: Some(place),
            },
        })
    }
}

/// A list that narrows a rule. An empty one would be taken for none, and so cover everything.
fn narrowed<T>(key: &str, list: Option<OneOrMany<T>>) -> Result<Option<Vec<T>>, String> {
    match list {
        Some(OneOrMany(list)) if list.is_empty() => Err(format!(
            "`{key}` is empty; remove the rule, or the key if the rule is for all"
        )),
        list => Ok(list.map(|it| it.0)),
    }
}
