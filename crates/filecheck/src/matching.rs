//! Takes the patterns through the input, in FileCheck's order: first each label, then what lies
//! before it. Positions are offsets in the whole canonical input.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::parse::Checks;
use crate::pattern::{Kind, Pattern, Variables};
use crate::regex::{Haystack, Interrupted, Regex, Watch};
use crate::report::{Reporter, Search};
use crate::text::canonicalize;
use crate::{Checked, Options, Source, Status};

pub(crate) fn run(
    checks: Checks<'_>,
    name: &str,
    input: Vec<u8>,
    options: &Options,
    stop: &dyn Fn() -> bool,
) -> Checked {
    let text = canonicalize(input, options.strict_whitespace);
    let folded = options.ignore_case.then(|| text.to_ascii_lowercase());
    let mut matcher = Matcher {
        input: Haystack {
            text: &text,
            folded: folded.as_ref().unwrap_or(&text),
        },
        options,
        implicit_nots: &checks.implicit_nots,
        variables: checks.variables,
        captured: Vec::new(),
        watch: Watch::new(stop),
        reporter: Reporter::new(checks.sheet, Source::new(name, &text), options),
    };
    let status = match matcher.all(&checks.patterns) {
        Ok(()) => Status::Passed,
        Err(Halt::Mismatch) => Status::Failed,
        Err(Halt::Interrupted) => Status::Interrupted,
    };
    Checked {
        status,
        diagnostics: matcher.reporter.finish(status),
    }
}

/// Why matching goes no further. A mismatch has already been reported.
enum Halt {
    Mismatch,
    Interrupted,
}

impl From<Interrupted> for Halt {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}

struct Matcher<'a> {
    input: Haystack<'a>,
    options: &'a Options,
    implicit_nots: &'a [Pattern<'a>],
    variables: Variables<'a>,
    /// Each variable that the last match defined, with where its value is.
    captured: Vec<(&'a [u8], Range<usize>)>,
    watch: Watch<'a>,
    reporter: Reporter<'a>,
}

/// A pattern with its variables' values in place.
struct Needle<'a> {
    pattern: &'a Pattern<'a>,
    text: Cow<'a, [u8]>,
    /// The regex, if it holds only for these values.
    regex: Option<Regex>,
}

/// The matches of a run of `DAG` lines.
#[derive(Default)]
struct DagGroup<'a> {
    /// The end and start of each. They do not overlap, so that is also their order.
    taken: BTreeSet<(usize, usize)>,
    span: Option<Range<usize>>,
    /// For each needle so far, a position before which all its matches lie inside taken ones.
    /// That keeps many equal lines from each going through all the earlier matches.
    resume: FxHashMap<(bool, Cow<'a, [u8]>), usize>,
}

impl<'a> Matcher<'a> {
    /// A mismatch before one label does not stop the checks after it.
    fn all(&mut self, patterns: &'a [Pattern<'a>]) -> Result<(), Halt> {
        let mut result = Ok(());
        let mut start = 0;
        let blocks = patterns.split_inclusive(|pattern| pattern.kind == Kind::Label);
        for (index, block) in blocks.enumerate() {
            let mut end = self.input.text.len();
            if let Some(label) = block.last().filter(|last| last.kind == Kind::Label) {
                end = self.expect(label, start..end)?.end;
            }
            if index > 0 && self.options.enable_var_scope {
                self.variables.forget_local();
            }
            match self.block(block, start..end) {
                Err(Halt::Mismatch) => result = Err(Halt::Mismatch),
                other => other?,
            }
            start = end;
        }
        result
    }

    fn block(&mut self, patterns: &'a [Pattern<'a>], mut region: Range<usize>) -> Result<(), Halt> {
        let mut nots: Vec<_> = self.implicit_nots.iter().collect();
        for run in patterns.chunk_by(|a, b| a.kind == Kind::Dag && b.kind == Kind::Dag) {
            let pattern = &run[0];
            let matched = match pattern.kind {
                Kind::Not => {
                    nots.push(pattern);
                    continue;
                }
                Kind::Dag => self.dags(run, region.clone())?,
                _ => self.expect(pattern, region.clone())?,
            };
            let skipped = region.start..matched.start;
            self.check_line(pattern, skipped.clone(), matched.clone())?;
            self.exclude(&nots, skipped)?;
            nots.clear();
            if pattern.kind != Kind::Dag {
                nots.extend(self.implicit_nots);
            }
            region.start = matched.end;
        }
        Ok(())
    }

    /// Matches a pattern as often as it asks for, and gives the span of those matches.
    fn expect(
        &mut self,
        pattern: &'a Pattern<'a>,
        mut region: Range<usize>,
    ) -> Result<Range<usize>, Halt> {
        let mut first = None;
        for count in 1..=pattern.kind.count() {
            let needle = self.needle(pattern, count, &region)?;
            let found = self.require(&needle, count, region.clone())?;
            self.report_found(pattern, count, found.clone());
            first.get_or_insert(found.start);
            region.start = found.end;
        }
        Ok(first.unwrap_or(region.start)..region.start)
    }

    /// Holds `NEXT`, `EMPTY` and `SAME` to their lines.
    fn check_line(
        &mut self,
        pattern: &Pattern<'a>,
        skipped: Range<usize>,
        matched: Range<usize>,
    ) -> Result<(), Halt> {
        let wanted = match pattern.kind {
            Kind::Next | Kind::Empty => 1,
            Kind::Same => 0,
            _ => return Ok(()),
        };
        let starts: Vec<_> = line_starts(self.input.text, skipped.clone())
            .take(2)
            .collect();
        if starts.len() == wanted {
            return Ok(());
        }
        self.reporter
            .wrong_line(pattern, skipped.start, starts.first().copied(), matched);
        Err(Halt::Mismatch)
    }

    /// Reports every `NOT` that matches, not just the first.
    fn exclude(&mut self, nots: &[&'a Pattern<'a>], region: Range<usize>) -> Result<(), Halt> {
        let mut result = Ok(());
        for &pattern in nots {
            let Ok(needle) = self.needle(pattern, 1, &region) else {
                result = Err(Halt::Mismatch);
                continue;
            };
            match self.find(&needle, region.clone())? {
                Some(found) => {
                    self.report_found(pattern, 1, found);
                    result = Err(Halt::Mismatch);
                }
                None => self.report_missing(pattern, 1, region.clone()),
            }
        }
        result
    }

    /// Matches a run of `DAG` lines, and gives the span of their matches.
    fn dags(
        &mut self,
        patterns: &'a [Pattern<'a>],
        region: Range<usize>,
    ) -> Result<Range<usize>, Halt> {
        let mut group = DagGroup::default();
        for pattern in patterns {
            let found = self.dag(pattern, region.clone(), &mut group)?;
            group.taken.insert((found.end, found.start));
            let span = group.span.unwrap_or(found.clone());
            group.span = Some(span.start.min(found.start)..span.end.max(found.end));
        }
        Ok(group.span.unwrap_or(region.start..region.start))
    }

    /// Finds the first match that overlaps none of the group's.
    fn dag(
        &mut self,
        pattern: &'a Pattern<'a>,
        mut region: Range<usize>,
        group: &mut DagGroup<'a>,
    ) -> Result<Range<usize>, Halt> {
        let shows_discards = self.options.verbosity > 1;
        let mut needle = self.needle(pattern, 1, &region)?;
        // A line that redefines a variable that it uses changes with each match.
        let changes = !pattern.uses.is_empty() && !pattern.definitions.is_empty() && {
            let defined = |name: &[u8]| pattern.definitions.iter().any(|d| d.name == name);
            pattern
                .uses
                .iter()
                .any(|used| used.number.is_some() || defined(used.source))
        };
        let key = (pattern.regex.is_some(), needle.text.clone());
        let mut resume =
            (!changes && !shows_discards).then(|| group.resume.entry(key).or_insert(region.start));
        region.start = resume.as_deref().copied().unwrap_or(region.start);
        loop {
            let found = self.require(&needle, 1, region.clone())?;
            let next = group.taken.range((found.start + 1, 0)..).next();
            let overlapped = next.filter(|&&(_, start)| start < found.end);
            let Some(&(end, start)) =
                overlapped.filter(|_| !self.options.allow_deprecated_dag_overlap)
            else {
                self.report_found(pattern, 1, found.clone());
                return Ok(found);
            };
            if shows_discards {
                self.report_found(pattern, 1, found.clone());
                self.reporter.discard(start..end);
            }
            resume = resume.filter(|_| start <= found.start && found.end <= end);
            resume.iter_mut().for_each(|resume| **resume = end);
            region.start = end;
            if changes {
                needle = self.needle(pattern, 1, &region)?;
            }
        }
    }

    /// Fails, with a report, if the pattern uses a variable that has no value.
    fn needle(
        &mut self,
        pattern: &'a Pattern<'a>,
        count: u32,
        region: &Range<usize>,
    ) -> Result<Needle<'a>, Halt> {
        if !pattern.uses.is_empty() {
            self.variables.line = pattern.line.or(self.variables.line);
        }
        let Some(mut text) = pattern.instantiate(&self.variables) else {
            self.report_missing(pattern, count, region.clone());
            return Err(Halt::Mismatch);
        };
        let compile = || Regex::new(&text, self.options.ignore_case).ok();
        let mut regex = None;
        match pattern.regex {
            None if self.options.ignore_case => text.to_mut().make_ascii_lowercase(),
            None => {}
            // Only these come up again.
            Some(_) if pattern.uses.is_empty() && (pattern.line.is_none() || count > 1) => {
                pattern.compiled.get_or_init(compile);
            }
            Some(_) => regex = compile(),
        }
        Ok(Needle {
            pattern,
            text,
            regex,
        })
    }

    fn require(
        &mut self,
        needle: &Needle<'a>,
        count: u32,
        region: Range<usize>,
    ) -> Result<Range<usize>, Halt> {
        self.find(needle, region.clone())?.ok_or_else(|| {
            self.report_missing(needle.pattern, count, region);
            Halt::Mismatch
        })
    }

    /// Finds the first match in the region, and gives the pattern's variables their values.
    fn find(
        &mut self,
        needle: &Needle<'a>,
        region: Range<usize>,
    ) -> Result<Option<Range<usize>>, Interrupted> {
        let Needle {
            pattern,
            text,
            regex,
        } = needle;
        let haystack = self.input.slice(region.clone());
        let absolute = |range: Range<usize>| region.start + range.start..region.start + range.end;
        self.captured.clear();
        if pattern.kind == Kind::End {
            return Ok(Some(region.end..region.end));
        } else if pattern.regex.is_none() {
            let found = memmem::find(haystack.folded, text);
            self.watch.spend(1 + found.unwrap_or(region.len()) / 32)?;
            return Ok(found.map(|start| absolute(start..start + text.len())));
        }
        // Blocks that are valid apart can be invalid together, and then nothing matches.
        let Some(regex) = regex
            .as_ref()
            .or(pattern.compiled.get().and_then(Option::as_ref))
        else {
            return Ok(None);
        };
        let Some(captures) = regex.find(haystack, &self.watch)? else {
            return Ok(None);
        };
        for definition in &pattern.definitions {
            let range = absolute(captures.get(definition.group).unwrap_or_default());
            let (name, value) = (definition.name, &self.input.text[range.clone()]);
            match definition.format {
                Some(format) => self
                    .variables
                    .numbers
                    .extend(format.read(value).map(|n| (name, n))),
                None => self.variables.strings.extend([(name, value)]),
            }
            self.captured.push((name, range));
        }
        // `EMPTY` matches the newline before its line, but is placed after it.
        let newline = usize::from(pattern.kind == Kind::Empty);
        Ok(captures
            .get(0)
            .map(|found| absolute(found.start + newline..found.end)))
    }

    fn report_found(&mut self, pattern: &Pattern<'a>, count: u32, range: Range<usize>) {
        let search = Search {
            pattern,
            count,
            range,
            variables: &self.variables,
        };
        self.reporter.found(&search, &self.captured);
    }

    fn report_missing(&mut self, pattern: &Pattern<'a>, count: u32, range: Range<usize>) {
        let search = Search {
            pattern,
            count,
            range,
            variables: &self.variables,
        };
        self.reporter.missing(&search);
    }
}

/// Where each line starts that begins inside the range. CR, LF, and either pair of both end a line.
fn line_starts(text: &[u8], mut range: Range<usize>) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        range.start += memchr::memchr2(b'\n', b'\r', &text[range.clone()])?;
        let pair = matches!(text[range.clone()], [b'\r', b'\n', ..] | [b'\n', b'\r', ..]);
        range.start += 1 + usize::from(pair);
        Some(range.start)
    })
}
