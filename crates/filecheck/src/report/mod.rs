//! Says what happened to each pattern: as diagnostics, and as annotations for the input dump.
//! Errors go to both. What `-v` adds goes to the dump if there may be one, and is a diagnostic
//! otherwise.

mod dump;
mod fuzzy;
mod messages;

use std::ops::Range;

pub(crate) use self::dump::legend;
use self::dump::{Annotation, Verdict};
pub(crate) use self::messages::{Document, Messages, Severity};
use crate::number::NoValue;
use crate::parse::Sheet;
use crate::pattern::{Kind, Pattern, Variables};
use crate::text::lossy;
use crate::{DumpInput, Options, Source, Status};

/// One search for a pattern.
pub(crate) struct Search<'a, 'b> {
    pub(crate) pattern: &'b Pattern<'a>,
    /// Which of a `COUNT`'s matches it is, from 1.
    pub(crate) count: u32,
    /// The match, or else the region that was searched.
    pub(crate) range: Range<usize>,
    pub(crate) variables: &'b Variables<'a>,
}

/// A remark about part of the input.
type Note = (Range<usize>, String);

pub(crate) struct Reporter<'a> {
    messages: Messages<'a>,
    input: Document<'a>,
    options: &'a Options,
    annotations: Vec<Annotation>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(sheet: &'a Sheet<'a>, input: Source<'a>, options: &'a Options) -> Self {
        Self {
            messages: Messages::new(sheet, options.color),
            input: Document::new(input.name, input.text),
            options,
            annotations: Vec::new(),
        }
    }

    pub(crate) fn found(&mut self, search: &Search<'_, '_>, captured: &[(&[u8], Range<usize>)]) {
        let Search { pattern, range, .. } = search;
        let (verdict, severity) = match pattern.kind {
            Kind::Not => (Verdict::Excluded, Severity::Error),
            Kind::End if self.options.verbosity < 2 => return,
            _ if self.options.verbosity < 1 => return,
            _ => (Verdict::Matched, Severity::Remark),
        };
        let mut notes = search.values();
        let capture = |(name, range): &(&[u8], Range<usize>)| {
            (range.clone(), format!("captured var \"{}\"", lossy(name)))
        };
        notes.extend(captured.iter().map(capture));
        self.annotate(pattern, verdict, range.clone(), &notes);
        if verdict.is_error() || !self.may_dump() {
            self.messages
                .about_check(pattern.source, severity, search.headline("found"));
            self.note(range.clone(), "found here");
            self.notes(&notes);
        }
    }

    pub(crate) fn missing(&mut self, search: &Search<'_, '_>) {
        let Search { pattern, range, .. } = search;
        let start = range.start..range.start;
        let faults = search.faults();
        let (verdict, severity) = match pattern.kind {
            _ if !faults.is_empty() => (Verdict::Unusable, Severity::Error),
            Kind::Not if self.options.verbosity < 2 => return,
            Kind::Not => (Verdict::Absent, Severity::Remark),
            _ => (Verdict::Missing, Severity::Error),
        };
        let values = search.values();
        let mut notes = Vec::new();
        for (place, message) in faults {
            self.messages.about_check(place, severity, &message);
            notes.push((start.clone(), message));
        }
        notes.extend_from_slice(&values);
        self.annotate(pattern, verdict, range.clone(), &notes);
        if !verdict.is_error() && self.may_dump() {
            return;
        } else if verdict != Verdict::Unusable {
            self.messages
                .about_check(pattern.source, severity, search.headline("not found"));
            self.note(start, "scanning from here");
        }
        self.notes(&values);
        if pattern.kind != Kind::Not
            && let Some(offset) =
                fuzzy::nearest(pattern.template(), &self.input.text[range.clone()])
        {
            let place = range.start + offset..range.start + offset;
            self.annotate(pattern, Verdict::Near, place.clone(), &[]);
            self.note(place, "possible intended match here");
        }
    }

    /// `previous` is where the match before ended, and `next_line` where the line after that
    /// starts, if it does so before `matched`.
    pub(crate) fn wrong_line(
        &mut self,
        pattern: &Pattern<'_>,
        previous: usize,
        next_line: Option<usize>,
        matched: Range<usize>,
    ) {
        let problem = match (pattern.kind, next_line) {
            (Kind::Same, _) => "is not on the same line as the previous match",
            (_, None) => "is on the same line as previous match",
            (_, Some(_)) => "is not on the line after the previous match",
        };
        let suffix = pattern.kind.suffix().unwrap_or_default();
        let message = format!("{}-{suffix}: {problem}", pattern.prefix);
        self.messages
            .about_check(pattern.source, Severity::Error, &message);
        self.note(matched.start..matched.start, "'next' match was here");
        self.note(previous..previous, "previous match ended here");
        if let Some(line) = next_line.filter(|_| pattern.kind != Kind::Same) {
            self.note(line..line, "non-matching line after previous match is here");
        }
        match self.options.verbosity {
            0 => self.annotate(pattern, Verdict::WrongLine, matched, &[]),
            _ => self.revise(Verdict::WrongLine),
        }
    }

    /// The `DAG` match just reported overlaps an earlier one.
    pub(crate) fn discard(&mut self, earlier: Range<usize>) {
        self.revise(Verdict::Discarded);
        if !self.may_dump() {
            self.note(earlier, "match discarded, overlaps earlier DAG match here");
        }
    }

    pub(crate) fn finish(mut self, status: Status) -> Vec<u8> {
        match (self.options.dump_input, status) {
            (DumpInput::Always, _) | (DumpInput::Fail, Status::Failed) => {
                dump::write(
                    &mut self.messages,
                    &self.input,
                    &self.annotations,
                    self.options,
                );
            }
            _ => {}
        }
        self.messages.into_bytes()
    }

    fn may_dump(&self) -> bool {
        self.options.dump_input != DumpInput::Never
    }

    fn annotate(
        &mut self,
        pattern: &Pattern<'_>,
        verdict: Verdict,
        range: Range<usize>,
        notes: &[Note],
    ) {
        let (kind, place) = (pattern.kind, self.messages.locate(pattern.source));
        let notes = notes
            .iter()
            .map(|(range, note)| (range.clone(), Some(note.clone())));
        let all = std::iter::once((range, None)).chain(notes);
        self.annotations.extend(all.map(|(range, note)| Annotation {
            kind,
            place,
            verdict,
            range,
            note,
        }));
    }

    /// Changes the verdict in the last pattern's annotations.
    fn revise(&mut self, verdict: Verdict) {
        let place = self.annotations.last().map(|last| last.place);
        let last = self
            .annotations
            .iter_mut()
            .rev()
            .take_while(|a| Some(a.place) == place);
        last.for_each(|annotation| annotation.verdict = verdict);
    }

    fn note(&mut self, range: Range<usize>, message: &str) {
        self.messages
            .page
            .diagnostic(&self.input, range, Severity::Note, message);
    }

    fn notes(&mut self, notes: &[Note]) {
        notes
            .iter()
            .for_each(|(range, note)| self.note(range.clone(), note));
    }
}

impl<'a> Search<'a, '_> {
    fn headline(&self, result: &str) -> String {
        let kind = self.pattern.kind;
        let wish = if kind == Kind::Not {
            "excluded"
        } else {
            "expected"
        };
        let headline = format!(
            "{}: {wish} string {result} in input",
            self.pattern.description()
        );
        match kind.count() {
            1 => headline,
            total => format!("{headline} ({} out of {total})", self.count),
        }
    }

    /// What each use that has a value stands for.
    fn values(&self) -> Vec<Note> {
        let notes = self.pattern.uses.iter().filter_map(|used| {
            let value = self.variables.value(used).ok()?;
            let shown = match value
                .iter()
                .all(|&byte| matches!(byte, b' '..=b'~') && byte != b'"')
            {
                true => format!("\"{}\"", lossy(&value)),
                false => format!("\"{}\" (escaped value)", escaped(&value)),
            };
            let note = format!("with \"{}\" equal to {shown}", escaped(used.source));
            Some((self.range.start..self.range.start, note))
        });
        notes.collect()
    }

    /// Why some uses have no value, each with its place in the checks.
    fn faults(&self) -> Vec<(&'a [u8], String)> {
        let mut faults = Vec::new();
        for used in &self.pattern.uses {
            match self.variables.value(used) {
                Ok(_) => {}
                Err(NoValue::Undefined(names)) => {
                    let fault = |name| (name, format!("undefined variable: {}", lossy(name)));
                    faults.extend(names.into_iter().map(fault));
                }
                Err(NoValue::Overflow) => {
                    let message =
                        "unable to substitute variable or numeric expression: overflow error";
                    faults.push((used.source, message.to_owned()));
                }
            }
        }
        faults
    }
}

/// The text with C's escapes.
fn escaped(text: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b'\\' | b'\t' | b'\n' | b'"' => byte.escape_ascii().to_string(),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.iter().map(escape).collect()
}
