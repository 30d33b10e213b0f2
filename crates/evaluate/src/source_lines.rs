//! Puts a finding in the test's own terms: its step, its entry point, and the lines of its source.
//!
//! A module has no lines unless it is compiled with debug information, which may change it. So the
//! lines come from a second module, and only if that has the same finding. No verdict depends on it.

use std::ops::Range;
use std::path::Path;
use std::time::Instant;

use annotate_snippets::{AnnotationKind, Group as Report, Level, Renderer, Snippet};
use pipeline::Pipeline;
use pipeline::finding::{Finding, NamedStep, Place, SourceLine};
use testfile::Body;
use verdict::Outcome;

use crate::group::Group;
use crate::inquiry::PATIENCE;
use crate::poll::Poll;
use crate::{Evaluation, Observation, Subject};

/// What the folders in which tools work start with.
const SCRATCH: &str = "crosslit-";

impl Evaluation<'_> {
    /// Gives source lines to the finding of each result that is not as expected.
    pub fn find_source_lines(&mut self) {
        let subject = self.premises.subject;
        for group in &mut self.groups {
            for index in 0..group.results.len() {
                let result = &group.results[index];
                let lacks_lines =
                    |it: &&Finding| lines(it) < places(it).filter(|it| it.index.is_some()).count();
                let finding = finding(&result.observation).filter(lacks_lines);
                let finding = finding.filter(|_| result.verdict().is_unexpected());
                let Some(twin) =
                    finding.and_then(|it| group.twin_with_lines(it, &result.observation))
                else {
                    continue;
                };
                let Observation {
                    executions,
                    outcome,
                    ..
                } = &mut group.results[index].observation;
                if let Some(finding) = executions.iter_mut().find_map(|it| it.finding.as_mut()) {
                    let old = describe(finding, &subject);
                    for (own, other) in finding.places_mut().zip(places(&twin)) {
                        (own.source, own.calls) = (other.source.clone(), other.calls.clone());
                    }
                    reword(outcome, &old, finding, &subject);
                }
            }
        }
    }
}

impl Group<'_> {
    /// The same finding in a module that has debug information. An optimiser drops some lines, so
    /// the compiler is also tried without one.
    fn twin_with_lines(&self, wanted: &Finding, seen: &Observation) -> Option<Finding> {
        let (compiler, deadline) = (self.compiler()?, Some(Instant::now() + PATIENCE));
        let is_optimised = seen.modules.iter().any(|it| !it.is_unoptimised);
        let unoptimised = compiler.unoptimised().filter(|_| is_optimised);
        let compilers = [compiler].into_iter().chain(&unoptimised);
        let mut best = None::<Finding>;
        for compiler in compilers.flat_map(|it| it.with_debug_information()) {
            let seen =
                self.with_compiler(compiler)
                    .consult(Poll::default(), deadline, seen.variation);
            let twin = seen
                .as_ref()
                .and_then(finding)
                .filter(|it| is_same(it, wanted));
            if let Some(twin) = twin.filter(|it| lines(it) > best.as_ref().map_or(0, lines)) {
                if lines(twin) == places(twin).filter(|it| it.index.is_some()).count() {
                    return Some(twin.clone());
                }
                best = Some(twin.clone());
            }
        }
        best
    }
}

fn finding(seen: &Observation) -> Option<&Finding> {
    seen.executions.iter().find_map(|it| it.finding.as_ref())
}

fn places(finding: &Finding) -> impl Iterator<Item = &Place> {
    [&finding.place]
        .into_iter()
        .chain(finding.related.iter().map(|it| &it.place))
}

/// How many of its places have a line.
fn lines(finding: &Finding) -> usize {
    places(finding).filter(|it| it.source.is_some()).count()
}

/// One rule is broken by the same invocations, with the same numbers. Names may differ.
fn is_same(one: &Finding, other: &Finding) -> bool {
    let facts = |it: &Finding| {
        let words = it.message.split('`').step_by(2).map(String::from);
        let points = places(it).map(|it| (it.invocation, it.shaded, it.dispatch));
        (
            it.kind,
            it.rule.clone(),
            Vec::from_iter(words),
            Vec::from_iter(points),
        )
    };
    facts(one) == facts(other)
}

/// `entries` has those of the job's dispatches, which an API may have had no use for.
pub(crate) fn name_steps(finding: &mut Finding, pipeline: &Pipeline, entries: &[Option<String>]) {
    for place in finding.places_mut() {
        place.step = place.dispatch.and_then(|index| {
            let own = pipeline
                .dispatches()
                .nth(index)
                .and_then(|it| it.shader.entry.clone());
            let number = pipeline.step_number(index);
            let entry = own
                .or_else(|| entries.get(index)?.clone())
                .filter(|it| it != "main" || number.is_some());
            (number.is_some() || entry.is_some()).then_some(NamedStep { number, entry })
        });
    }
}

/// Makes each line of a section a line of the test.
pub(crate) fn relocate(finding: &mut Finding, subject: &Subject<'_>) {
    let sections = match &subject.test.body {
        Body::Script(script) => {
            Vec::from_iter(script.sections.iter().map(|it| (&it.name, it.first_line)))
        }
        Body::Program(program) => {
            let sources = program.variants.iter().flat_map(|it| &it.sources);
            let includes = program.includes.iter().map(|it| (&it.name, it.first_line));
            sources
                .map(|it| (&it.file_name, it.first_line))
                .chain(includes)
                .collect()
        }
    };
    let lines = finding
        .places_mut()
        .flat_map(|it| it.source.iter_mut().chain(&mut it.calls));
    for SourceLine { file, line, .. } in lines {
        let path = Path::new(file);
        let folders = path.ancestors().filter(|it| {
            it.file_name()
                .is_some_and(|it| it.to_string_lossy().starts_with(SCRATCH))
        });
        let own = folders
            .filter(|_| !path.exists() || path.starts_with(std::env::temp_dir()))
            .find_map(|it| path.strip_prefix(it).ok());
        let is_ours = own.is_some() || path.parent() == Some(Path::new(""));
        let section = sections
            .iter()
            .filter(|(name, _)| is_ours && path.ends_with(name));
        if let Some((_, first_line)) = section.max_by_key(|(name, _)| name.len()) {
            (*file, *line) = (
                subject.name.into(),
                line.saturating_add(*first_line as u32 - 1),
            );
        } else if path.file_name() == Some(subject.file_name()) {
            *file = subject.name.into();
        } else if let Some(own) = own {
            *file = own.display().to_string();
        }
    }
}

/// Puts the words for `finding` in the failure that has `old`, which were its words before.
pub(crate) fn reword(outcome: &mut Outcome, old: &str, finding: &Finding, subject: &Subject<'_>) {
    let failures = outcome
        .failures
        .iter_mut()
        .filter(|it| it.finding().is_some());
    for failure in failures.filter(|it| it.message.starts_with(old)) {
        failure
            .message
            .replace_range(..old.len(), &describe(finding, subject));
    }
}

/// The finding, with its lines of the test after its first line.
fn describe(finding: &Finding, subject: &Subject<'_>) -> String {
    let (mut text, test) = (
        finding.to_string(),
        subject.text.trim_start_matches('\u{feff}'),
    );
    let labels = [finding.kind.name()]
        .into_iter()
        .chain(finding.related.iter().map(|it| it.message.as_str()));
    let marks = places(finding).zip(labels).flat_map(|(place, label)| {
        let calls = place.calls.iter().map(|it| (it, "called from here"));
        place.source.iter().map(move |it| (it, label)).chain(calls)
    });
    let mut marks = Vec::from_iter(
        marks
            .filter(|(it, _)| it.file == subject.name)
            .filter_map(|(it, label)| Some((span(test, it)?, label))),
    );
    marks.dedup();
    if marks.is_empty() {
        return text;
    }
    let kinds = [AnnotationKind::Primary]
        .into_iter()
        .chain(std::iter::repeat(AnnotationKind::Context));
    let annotations = marks
        .into_iter()
        .zip(kinds)
        .map(|((span, label), kind)| kind.span(span).label(label));
    let snippet = Snippet::source(test)
        .path(subject.name)
        .annotations(annotations);
    let shown = Renderer::plain().render(&[Report::with_level(Level::ERROR).element(snippet)]);
    text.insert_str(
        text.find('\n').unwrap_or(text.len()),
        &format!("\n{}", shown.trim_end()),
    );
    text
}

/// The token at a column, or the whole line if the compiler gave no column.
fn span(test: &str, place: &SourceLine) -> Option<Range<usize>> {
    let before = test
        .split_inclusive('\n')
        .take(place.line.checked_sub(1)? as usize);
    let start = before.map(str::len).sum();
    let line = test[start..].lines().next()?.trim_end();
    let from = (place.column as usize)
        .checked_sub(1)
        .and_then(|it| line.get(it..))
        .map(str::trim_start);
    let (rest, length) = match from.filter(|it| !it.is_empty()) {
        Some(rest) => {
            let word = rest
                .find(|c: char| !c.is_alphanumeric() && c != '_')
                .unwrap_or(rest.len());
            (rest, rest.ceil_char_boundary(word.max(1)))
        }
        None => (line.trim_start(), line.trim_start().len()),
    };
    let start = start + line.len() - rest.len();
    Some(start..start + length)
}
