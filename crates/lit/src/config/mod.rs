//! A run's suites, configs and tests, as plain data. Nothing here is kept between runs: configs
//! probe tools and devices.

pub(crate) mod python;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use process::{Command, Environment};
use script::{Features, LLVM_TOOLS, Substitution};
use serde::Deserialize;

use self::python::Python;
use crate::google::Shard;
use crate::{Arguments, Error};

pub(crate) struct Discovery {
    pub(crate) found: Found,
    _python: Python,
}

#[derive(Deserialize)]
pub(crate) struct Found {
    pub(crate) suites: Vec<Suite>,
    pub(crate) configs: Vec<Config>,
    folders: Vec<Folder>,
    /// Seconds for each test; 0 is no limit.
    pub(crate) timeout: u64,
    /// How many tests of each group may run at once.
    pub(crate) parallelism_groups: BTreeMap<String, Option<usize>>,
    pub(crate) bash: PathBuf,
    pub(crate) python: PathBuf,
    pub(crate) warnings: usize,
}

#[derive(Deserialize)]
pub(crate) struct Suite {
    pub(crate) name: String,
    pub(crate) source_root: PathBuf,
    pub(crate) exec_root: PathBuf,
    pub(crate) config: usize,
}

#[derive(Deserialize)]
pub(crate) struct Config {
    pub(crate) format: Format,
    pub(crate) unsupported: bool,
    pub(crate) pipefail: bool,
    pub(crate) features: Features,
    pub(crate) limit_to_features: Features,
    environment: BTreeMap<String, String>,
    /// The pattern, the replacement, and whether that may refer to groups.
    pub(crate) substitutions: Vec<(String, String, bool)>,
    pub(crate) recursion_limit: Option<usize>,
    pub(crate) retries: u32,
    #[serde(skip)]
    pub(crate) env: Environment,
    #[serde(skip)]
    pub(crate) rules: Vec<Substitution>,
    /// The names of LLVM's tools under which its PATH has some other program.
    #[serde(skip)]
    namesakes: Vec<&'static str>,
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Format {
    /// lit's `ShTest`.
    Script {
        external: bool,
        preamble: Vec<String>,
    },
    /// lit's `ExecutableTest`: the test is a program.
    Executable,
    /// lit's `GoogleTest`.
    Google,
    /// One that finds or runs its tests in its own way.
    Python,
    /// The same, where lit's own package is missing.
    Other {
        name: String,
    },
    None,
}

#[derive(Deserialize)]
struct Folder {
    suite: usize,
    config: usize,
    /// From the suite's root.
    path: Vec<String>,
    /// From the path that the user gave.
    walked: Vec<String>,
    /// Each test and its parallelism group. An empty name is the folder itself.
    tests: Vec<(String, Option<String>, Option<Origin>)>,
}

/// What a test is, where that is not its file.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Origin {
    Google(Shard),
    /// A GoogleTest program that cannot list its tests.
    Broken {
        why: String,
    },
    /// lit's object for it is in a pickled list.
    Python {
        file: PathBuf,
        index: usize,
    },
    /// Its config cannot be pickled.
    Unsendable {
        why: String,
    },
}

#[derive(Clone)]
pub(crate) struct Test<'a> {
    pub(crate) suite: &'a Suite,
    pub(crate) config: &'a Config,
    /// `SUITE :: PATH`.
    pub(crate) name: String,
    /// From the path that the user gave.
    pub(crate) relative: String,
    /// The file, in the real path of its folder.
    pub(crate) real: PathBuf,
    pub(crate) group: Option<&'a str>,
    pub(crate) origin: Option<&'a Origin>,
}

impl Discovery {
    /// `temporary` becomes the tests' folder for temporary files.
    pub(crate) fn run(arguments: &Arguments, temporary: Option<&Path>) -> Result<Self, Error> {
        let (mut found, python): (Found, _) = Python::evaluate(arguments)?;
        // Local configs repeat nearly all of their suite's substitutions.
        let mut rules: HashMap<_, Substitution> = HashMap::new();
        let mut namesakes_by_path = HashMap::new();
        for config in &mut found.configs {
            config.env = Environment::empty();
            config.env.extend(std::mem::take(&mut config.environment));
            if let Some(folder) = temporary {
                config.env.set_temporary_folder(folder);
            }
            let namesakes = namesakes_by_path.entry(config.env.get("PATH"));
            config.namesakes = namesakes
                .or_insert_with(|| namesakes_in(&config.env))
                .clone();
            for written @ (pattern, replacement, captures) in &config.substitutions {
                if !rules.contains_key(written) {
                    let rule = match captures {
                        true => Substitution::with_captures(pattern, replacement),
                        false => Substitution::regex(pattern, replacement),
                    };
                    rules.insert(written.clone(), rule?);
                }
                config.rules.push(rules[written].clone());
            }
        }
        Ok(Self {
            found,
            _python: python,
        })
    }
}

impl Found {
    /// Sorted by name. A test that two paths both name is there once, as its files are one set.
    pub(crate) fn tests(&self) -> Vec<Test<'_>> {
        let mut tests = Vec::new();
        for folder in &self.folders {
            let suite = &self.suites[folder.suite];
            let source = suite.source_root.join(folder.path.join("/"));
            let real = dunce::canonicalize(&source).unwrap_or(source);
            tests.extend(folder.tests.iter().map(|(file, group, origin)| Test {
                suite,
                config: &self.configs[folder.config],
                name: format!("{} :: {}", suite.name, join(&folder.path, file)),
                relative: join(&folder.walked, file),
                real: match origin {
                    Some(Origin::Google(shard)) => {
                        real.join(shard.program.file_name().unwrap_or_default())
                    }
                    _ => real.join(file),
                },
                origin: origin.as_ref(),
                group: group.as_deref(),
            }));
        }
        tests.sort_by(|a, b| (&a.name, &a.suite.exec_root).cmp(&(&b.name, &b.suite.exec_root)));
        tests.dedup_by(|a, b| a.name == b.name && std::ptr::eq(a.suite, b.suite));
        tests
    }
}

impl Test<'_> {
    /// The path from the suite's root, with forward slashes.
    pub(crate) fn path(&self) -> &str {
        &self.name[self.suite.name.len() + " :: ".len()..]
    }

    pub(crate) fn source(&self) -> PathBuf {
        self.suite.source_root.join(self.path())
    }

    /// The tools that no built-in may stand in for: the suite's own, and one that the test is about.
    pub(crate) fn own_tools(&self) -> impl Iterator<Item = &'static str> {
        // lit's internal shell has a `not` of its own, whatever is on PATH.
        let uses_bash = matches!(self.config.format, Format::Script { external: true, .. });
        LLVM_TOOLS.into_iter().filter(move |&tool| {
            self.path().split('/').any(|folder| folder == tool)
                || self.config.namesakes.contains(&tool) && (tool != "not" || uses_bash)
        })
    }
}

fn namesakes_in(env: &Environment) -> Vec<&'static str> {
    let is_namesake = |tool: &&str| {
        let mut command = Command::new(tool);
        command.env = env.clone();
        command
            .locate()
            .is_ok_and(|file| !script::is_llvm_tool(&file))
    };
    LLVM_TOOLS.into_iter().filter(is_namesake).collect()
}

fn join(folders: &[String], file: &str) -> String {
    let file = if file.is_empty() { "*" } else { file };
    folders
        .iter()
        .flat_map(|name| [name, "/"])
        .chain([file])
        .collect()
}
