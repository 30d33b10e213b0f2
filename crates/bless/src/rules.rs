//! Decides how the rules for one test must change.
//!
//! A rule gives up a test or a backend that it names outright, once nothing needs it there. A rule
//! with a glob is a default for tests to come, so it is never edited: a later rule overrides it.

use std::path::{Path, PathBuf};

use std::collections::BTreeSet;

use evaluate::BackendName;
use plan::expectations::{FILE_NAME, Rule, resolve_among};
use plan::pattern::{BackendPattern, NamePattern};
use plan::{Config, Found, Plan, Planned, Selection, literal_glob};
use verdict::{Cause, Expect, Expected, Failure, Stage, Verdict, decide};

use crate::rule_file::{Edits, NewRule, Removal};
use crate::{BlessOptions, Settled, Settlement};

pub(crate) struct Reviser<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) selection: &'a Selection,
    pub(crate) options: &'a BlessOptions,
}

impl Reviser<'_> {
    pub(crate) fn revise(&self, planned: &Planned, settled: &mut Settled, edits: &mut Edits) {
        let (found, results) = (&planned.found, std::mem::take(&mut settled.results));
        let now = |result: &Settlement| result.expected(self.plan, planned);
        let wanted = results.iter().map(|result| {
            want(result, now(result), self.options).unwrap_or_else(|why| {
                settled.refuse(planned, Some(result.backend.to_string()), why);
                None
            })
        });
        let mut wanted: Vec<_> = wanted.collect();
        // A new rule for a preset also reaches its adjusted copies and its chains, which must not change with it.
        for (index, result) in results.iter().enumerate() {
            let mut others = results.iter().zip(&wanted);
            let is_reached =
                others.any(|(other, wanted)| wanted.is_some() && inherits(result, other));
            if is_reached && result.own.verdict != Expect::Unsupported {
                wanted[index].get_or_insert_with(|| NewRule::like(&now(result), &result.own));
            }
        }
        let matches = self.plan.expectations.entries_for(&found.path, &found.name);
        let (chain, naming) = (matches.into_iter().map(|(rule, mut entries)| {
            if !entries
                .iter()
                .all(|&at| spells_out(&rule.tests[at], &found.path))
            {
                entries.clear();
            }
            (rule, entries)
        }))
        .unzip();
        let mut revision = Revision {
            selection: self.selection,
            absent: absent(planned),
            results: &results,
            wanted,
            naming,
            chain,
            removed: Vec::new(),
        };
        while let Some(removal) = revision.needless() {
            revision.removed.push(removal);
        }
        for &(link, backend) in &revision.removed {
            let removal = backend.map_or(
                Removal::Tests(revision.naming[link].clone()),
                Removal::Backend,
            );
            edits.remove(revision.chain[link], removal, &found.name);
        }
        let (file, test) = destination(self.plan, found);
        for rule in revision.additions() {
            edits.add(&file, rule, &test);
        }
    }
}

fn absent(planned: &Planned) -> Vec<BackendName> {
    let suite = &planned.suite;
    let absent = suite.config.compilers.iter().filter(|compiler| {
        suite.missing.iter().any(|(name, _)| *name == compiler.name)
            && planned.axes.pairs_with(compiler)
    });
    absent.map(BackendName::of).collect()
}

/// Whether the rules for the compiler of `other` reach `result` too, as a preset's reach an adjusted
/// copy of it.
fn inherits(result: &Settlement, other: &Settlement) -> bool {
    let name = other.backend.compiler.as_deref();
    (result.backend.inherits.iter()).any(|it| Some(it.as_str()) == name)
}

/// What is to be expected of a result in future, unless that stays as it is.
fn want(
    result: &Settlement,
    now: Expected,
    options: &BlessOptions,
) -> Result<Option<NewRule>, String> {
    let outcome = &result.outcome;
    if result.refused || !result.verdict.is_unexpected() {
        return Ok(None);
    } else if result.verdict == Verdict::Unresolved {
        let why = outcome.remark().unwrap_or_default();
        return Err(format!("UNRESOLVED: {}", first_line(&why)));
    }
    let may_be_invalid = Failure::new(Stage::Validate, Cause::Refused, "");
    let any_message = Expected {
        message: None,
        ..now.clone()
    };
    if let Some(why) = &outcome.validation_skipped
        && now.verdict == Expect::XFail
        && any_message.names(&may_be_invalid)
    {
        let verdict = result.verdict;
        return Err(format!(
            "{verdict}, but it may be expected to fail at `validate`, which did not run: {why}"
        ));
    }
    let mut new = Expected {
        allow: now.allow,
        ..Expected::default()
    };
    new.verdict = match result.verdict {
        Verdict::XPass => return Ok(Some(NewRule::like(&new, &result.own))),
        Verdict::Timeout => Expect::Timeout,
        _ => Expect::XFail,
    };
    new.stages = outcome.failed_stages();
    if options.reason.is_none() {
        let stages = Vec::from_iter(new.stages.iter().map(Stage::to_string)).join(", ");
        let verdict = result.verdict;
        return Err(format!(
            "{verdict} at {stages}; if it is a known fault, say so with `--reason`"
        ));
    }
    (new.reason, new.link) = (options.reason.clone(), options.link.clone());
    new.finding = outcome.failures.iter().find_map(Failure::finding);
    if decide(outcome, &new) != Verdict::XFail {
        new.finding = None;
    }
    Ok(Some(NewRule::like(&new, &result.own)))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// A rule's place in the chain, and which of its backends it loses. `None` is all of them.
type Loss = (usize, Option<usize>);

struct Revision<'a> {
    selection: &'a Selection,
    /// The compilers that would have had results, but are not installed.
    absent: Vec<BackendName>,
    results: &'a [Settlement],
    wanted: Vec<Option<NewRule>>,
    /// The rules that match the test, weakest first.
    chain: Vec<&'a Rule>,
    /// For each of those, the entries of its `tests` that spell out the test's path, if
    /// no other matches.
    naming: Vec<Vec<usize>>,
    removed: Vec<Loss>,
}

impl Revision<'_> {
    /// A part of a rule that this run covers, and that no result needs.
    fn needless(&self) -> Option<Loss> {
        let losses = self.chain.iter().enumerate().flat_map(|(link, rule)| {
            let can_go = !self.naming[link].is_empty()
                && rule.expected.allow.is_empty()
                && matches!(
                    rule.expected.verdict,
                    Expect::Pass | Expect::XFail | Expect::Timeout
                );
            // A rule for this test alone can lose just the backends whose results have changed.
            let has_changed = move |&part: &usize| {
                let mut results = self.results.iter().zip(&self.wanted);
                rule.tests.len() == 1
                    && results.any(|(it, wanted)| {
                        wanted.is_some() && rule.backends[part].selects(&it.backend)
                    })
            };
            let parts = (0..rule.backends.len()).filter(has_changed).map(Some);
            let is_left = can_go && !self.removed.contains(&(link, None));
            ([None].into_iter().chain(parts).filter(move |_| is_left)).map(move |part| (link, part))
        });
        (losses.filter(|loss| !self.removed.contains(loss)))
            .find(|&loss| self.covers(loss) && self.can_spare(loss))
    }

    fn covers(&self, (link, part): Loss) -> bool {
        let rule = self.chain[link];
        let patterns = part.map_or(&rule.backends[..], |index| &rule.backends[index..=index]);
        let is_everything = self.selection.backends.is_empty();
        let is_for = |absent: &BackendName| match part {
            Some(index) => rule.backends[index].applies_to(absent),
            None => rule.applies_to(absent),
        };
        if self.absent.iter().any(is_for) {
            return false;
        }
        let covers = |pattern: &BackendPattern| {
            let mut backends = self.results.iter().map(|result| &result.backend);
            let Some(backend) = backends.find(|backend| pattern.selects(backend)) else {
                return false;
            };
            let one_compiler = (pattern.compiler.as_ref()).is_some_and(|it| it.name().is_some())
                || backend.compiler.is_none();
            let one_device =
                matches!(pattern.device, Some(NamePattern::Name(_))) || backend.device.is_none();
            // A test that now passes on every device that ran is promoted on them all.
            let mut own = self
                .results
                .iter()
                .zip(&self.wanted)
                .filter(|(it, _)| pattern.selects(&it.backend));
            let is_promoted =
                own.all(|(_, wanted)| wanted.as_ref().is_some_and(|it| it.verdict == Expect::Pass));
            let bare = |text: &str| text.trim_end_matches("/*").to_owned();
            let mut selected = self.selection.backends.iter();
            is_everything
                || one_compiler
                    && (one_device || is_promoted || needs_no_device(&rule.expected.stages))
                || selected.any(|text| bare(text) == bare(&pattern.to_string()))
        };
        (is_everything || !patterns.is_empty()) && patterns.iter().all(covers)
    }

    fn can_spare(&self, loss: Loss) -> bool {
        let rule = self.chain[loss.0];
        let without = [&self.removed[..], &[loss]].concat();
        let is_unaffected = |result: &Settlement| {
            let (before, after) = (
                self.resolve(result, &self.removed),
                self.resolve(result, &without),
            );
            let [was, is] = [&before, &after].map(|it| NewRule::like(it, &result.own));
            // Another file's rule may not be there on the next run.
            let last = self
                .applying(result, &self.removed)
                .filter(|it| !it.only_allows)
                .last();
            !result.outcome.ran.is_empty()
                && last.is_some_and(|last| last.file == rule.file)
                && (before.rule == after.rule || was.verdict == Expect::Pass && was == is)
        };
        self.results
            .iter()
            .zip(&self.wanted)
            .all(|(result, wanted)| {
                !rule.applies_to(&result.backend) || wanted.is_some() || is_unaffected(result)
            })
    }

    fn applying(&self, result: &Settlement, removed: &[Loss]) -> impl Iterator<Item = &Rule> {
        let applies = move |&(link, rule): &(usize, &Rule)| {
            let mut patterns = rule.backends.iter().enumerate();
            let keeps = |(index, pattern): (usize, &BackendPattern)| {
                pattern.applies_to(&result.backend) && !removed.contains(&(link, Some(index)))
            };
            !removed.contains(&(link, None)) && (rule.backends.is_empty() || patterns.any(keeps))
        };
        (self.chain.iter().copied().enumerate().filter(applies)).map(|(_, rule)| rule)
    }

    fn resolve(&self, result: &Settlement, removed: &[Loss]) -> Expected {
        resolve_among(self.applying(result, removed), result.own.clone())
    }

    /// A rule for each distinct thing that is wanted and does not hold yet. Those for adjusted
    /// presets and for chains come after the ones that they may have to override.
    fn additions(&self) -> Vec<NewRule> {
        let mut rules = Vec::new();
        let generation_of = |result: &Settlement| {
            let ancestors = self.results.iter().filter(|other| inherits(result, other));
            BTreeSet::from_iter(ancestors.map(|it| &it.backend.compiler)).len()
        };
        for generation in BTreeSet::from_iter(self.results.iter().map(generation_of)) {
            let wanted = self
                .results
                .iter()
                .zip(&self.wanted)
                .filter_map(|(result, wanted)| {
                    let is_lacking = |wanted: &&NewRule| !self.holds(wanted, result, &rules);
                    let wanted = wanted.as_ref().filter(is_lacking)?;
                    (generation_of(result) == generation).then_some((result, wanted))
                });
            let lacking: Vec<_> = wanted.collect();
            let first = rules.len();
            for &(result, rule) in &lacking {
                let name = self.backend_name(result, rule, &lacking);
                match rules[first..]
                    .iter_mut()
                    .find(|it: &&mut NewRule| it.expects_as(rule))
                {
                    Some(known) if known.backends.contains(&name) => {}
                    Some(known) => known.backends.push(name),
                    None => rules.push(NewRule {
                        backends: vec![name],
                        generation,
                        ..rule.clone()
                    }),
                }
            }
        }
        rules
    }

    fn holds(&self, wanted: &NewRule, result: &Settlement, added: &[NewRule]) -> bool {
        let device = result.backend.device.as_deref().unwrap_or_default();
        let spellings = |name: &String| {
            [
                name.clone(),
                format!("{name}/*"),
                format!("{name}/{device}"),
            ]
        };
        let names = Vec::from_iter(result.backend.inherits.iter().flat_map(spellings));
        match added
            .iter()
            .rfind(|rule| rule.backends.iter().any(|it| names.contains(it)))
        {
            Some(inherited) => inherited.expects_as(wanted),
            None => NewRule::like(&self.resolve(result, &self.removed), &result.own) == *wanted,
        }
    }

    fn backend_name(
        &self,
        result: &Settlement,
        rule: &NewRule,
        lacking: &[(&Settlement, &NewRule)],
    ) -> String {
        let is_sibling = |other: &Settlement| other.backend.compiler == result.backend.compiler;
        let alike = lacking
            .iter()
            .filter(|&&(other, its)| is_sibling(other) && its == rule);
        let is_unanimous = alike.count() == self.results.iter().filter(|it| is_sibling(it)).count();
        match &result.backend.compiler {
            Some(compiler) if is_unanimous && self.is_for_any_device(result, rule) => {
                format!("{compiler}/*")
            }
            _ => result.backend.to_string(),
        }
    }

    /// Whether nothing is said of single devices, and the rule either replaces one for them all or
    /// is about a stage that needs none.
    fn is_for_any_device(&self, result: &Settlement, rule: &NewRule) -> bool {
        let names_a_device = |pattern: &BackendPattern| {
            !pattern.to_string().ends_with("/*") && pattern.device.is_some()
        };
        let mut patterns = self.chain.iter().flat_map(|rule| &rule.backends);
        // An `XFAIL` line may hold on this device only.
        let replaced = self.resolve(result, &[]);
        let holds_anywhere = match rule.verdict {
            Expect::Pass => replaced.rule.is_some(),
            _ => needs_no_device(&rule.stages),
        };
        result.backend.device.is_some() && holds_anywhere && !patterns.any(names_a_device)
    }
}

/// In a script, `check` may read what a device returned.
fn needs_no_device(stages: &[Stage]) -> bool {
    let needs_one = |stage: &Stage| {
        matches!(
            stage,
            Stage::Check | Stage::Execute | Stage::Compare | Stage::Script
        )
    };
    !stages.is_empty() && !stages.iter().any(needs_one)
}

/// Whether an entry of `tests` that matches a test is its path, and no glob.
fn spells_out(entry: &str, test: &Path) -> bool {
    let path = test
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    literal_glob(&path).ends_with(&format!("/{}", entry.trim_start_matches("./")))
}

fn below(path: &Path, folder: &Path) -> Option<String> {
    let relative = path.strip_prefix(folder).ok()?.to_string_lossy();
    Some(relative.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// The file whose last rule has the last word on a test, and the test's name there.
fn destination(plan: &Plan, found: &Found) -> (PathBuf, String) {
    let folders = || found.path.ancestors().skip(1);
    let given = found.path.ancestors().nth(found.name.split('/').count());
    // A table that was given by itself stands for a folder of tests, and is none.
    let given = given.and_then(|given| given.ancestors().find(|at| at.is_dir()));
    let root = folders().find(|at| Config::file_in(at).is_some());
    let file = match plan.expectations.last_given() {
        Some(file) => file.to_owned(),
        None => (folders().find(|at| at.join(FILE_NAME).is_file()))
            .or(root)
            .or(given)
            .unwrap_or(&found.path)
            .join(FILE_NAME),
    };
    let name = file.parent().and_then(|folder| below(&found.path, folder));
    (file, name.unwrap_or_else(|| found.name.clone()))
}
