//! Finds the parts of a suite that can never fail: check lines that nothing reads, RUN lines that
//! nothing runs, features that nothing has, and rules that nothing matches.
//!
//! It only reads. No command runs, and lit's configs are never evaluated.

mod commands;
mod features;
mod finding;
mod lit_config;
mod program;
mod rules;
mod shell_test;

use std::collections::{BTreeSet, HashSet};

use plan::{Config, Found, PlanError, Selection, Text};
use script::Directives;
use testfile::{Body, Test};

use crate::features::Uses;
use crate::finding::Findings;
pub use crate::finding::{Finding, Kind};
use crate::lit_config::LitConfigs;
use crate::shell_test::{Borrowed, ShellTest};

pub struct Report {
    pub tests: usize,
    /// By file, then by line.
    pub findings: Vec<Finding>,
}

/// A test's text, and what has been found in it.
struct File<'a> {
    found: &'a Found,
    config: &'a Config,
    text: String,
    form: Form,
    findings: Findings,
}

enum Form {
    Shell(Test, ShellTest),
    Program(Test),
    Unreadable,
}

/// `device_features` holds every feature that some device can have.
pub fn lint(selection: &Selection, device_features: &[String]) -> Result<Report, PlanError> {
    let suites = plan::survey(selection, commands::is_or_was_test)?;
    let mut lit_configs = LitConfigs::default();
    let mut files = Vec::new();
    for (config, tests) in &suites {
        // A table's first test stands for the rest, which would repeat its findings.
        let mut seen = HashSet::new();
        let firsts = tests.iter().filter(|it| seen.insert(it.file()));
        files.extend(firsts.map(|found| File::read(found, config, &mut lit_configs)));
    }

    let mut borrowed = Borrowed::default();
    let mut uses = Uses::default();
    for file in &files {
        if let Form::Shell(_, shell) = &file.form {
            borrowed.add(shell);
        }
        if let Some(test) = file.form.test() {
            uses.add(test);
        }
    }
    let mut findings = rules::unmatched(selection, &suites)?;
    for mut file in files {
        file.lint(&borrowed);
        if let Some(test) = file.form.test() {
            let lit = lit_configs.above(file.found.folder());
            uses.check(test, file.config, &lit, device_features, &mut file.findings);
        }
        let mut own = file.findings.not_allowed_by(&file.text);
        if let Text::Generated { .. } = file.found.text {
            // Another of the table's tests may have the source that these ask for.
            own.retain(|it| {
                !matches!(
                    it.kind,
                    Kind::UnusedPart | Kind::UnusedPrefix | Kind::OneTarget
                )
            });
        }
        findings.extend(own);
    }
    findings.sort();
    findings.dedup_by(|a, b| (&a.file, a.line, a.kind) == (&b.file, b.line, b.kind));
    Ok(Report {
        tests: suites.iter().map(|(_, tests)| tests.len()).sum(),
        findings,
    })
}

impl<'a> File<'a> {
    fn read(found: &'a Found, config: &'a Config, lit_configs: &mut LitConfigs) -> Self {
        let mut findings = Findings::new(found.shown());
        let text = found.read().unwrap_or_else(|error| {
            findings.add(1, Kind::MalformedTest, format!("cannot read it: {error}"));
            String::new()
        });
        commands::lint(&text, &mut findings);
        let form = match Test::parse_with_slips(&text, &found.shown()) {
            Ok(test) if matches!(test.body, Body::Program(_)) => Form::Program(test),
            Ok(test) => {
                let lit = lit_configs.above(found.folder());
                let shell = ShellTest::read(&test.directives, &found.path, config, &lit);
                Form::Shell(test, shell)
            }
            Err(error) => {
                // What was found so far is the likely cause, and says more.
                if findings.is_empty() {
                    findings.add(error.line, Kind::MalformedTest, error.message);
                }
                Form::Unreadable
            }
        };
        Self {
            found,
            config,
            text,
            form,
            findings,
        }
    }

    fn lint(&mut self, borrowed: &Borrowed) {
        let (text, findings) = (&self.text, &mut self.findings);
        let (enabled, keywords) = match &self.form {
            Form::Shell(test, shell) => {
                shell.lint(test, findings);
                let enabled = shell.enabled(text, &self.found.path, borrowed, findings);
                (enabled, &[][..])
            }
            Form::Program(test) => {
                let enabled = program::lint(test, self.found, self.config, findings);
                (enabled, &slips::OWN_KEYWORDS[..])
            }
            Form::Unreadable => return,
        };
        findings.add_slips(slips::in_check_lines(text, &enabled));
        findings.add_slips(slips::in_keywords(text, keywords, &enabled.prefixes));
    }
}

impl Form {
    fn test(&self) -> Option<&Test> {
        match self {
            Self::Shell(test, _) | Self::Program(test) => Some(test),
            Self::Unreadable => None,
        }
    }
}

/// The features that a test's conditions name, each with its line.
fn named_features(directives: &Directives) -> BTreeSet<(usize, &str)> {
    let lists = [
        &directives.requires,
        &directives.unsupported,
        &directives.xfail,
    ];
    let conditions = lists.into_iter().flatten();
    let names = conditions.flat_map(|it| it.names().into_iter().map(|name| (it.line, name)));
    names.collect()
}
