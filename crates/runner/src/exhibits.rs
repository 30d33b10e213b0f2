//! Gathers a failure's [`Exhibits`]. None of this can change a verdict.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use compilers::{Compiled, Compiler, Target, Workspace};
use evaluate::{Evaluated, Observation};
use events::TestResult;
use events::coverage::Tally;
use events::exhibit::{Excerpt, Exhibits, Mark};
use pipeline::finding::{Finding, Place};
use plan::Found;
use process::Limits;
use verdict::{Failure, Stage, Verdict};

use crate::survey::sightings;

/// How long a tool may take to list a module.
const PATIENCE: Duration = Duration::from_secs(10);
/// The modules, and the buffers, of one result that are shown.
const MOST: usize = 4;

/// The bytes of exhibits after which a run gathers no more: of expected failures, and of any.
const EXPECTED_BYTES: usize = 16 << 20;
const RUN_BYTES: usize = 64 << 20;

/// What a run gathers for its reports, across its tests.
#[derive(Default)]
pub(crate) struct Gallery {
    pub(crate) tally: Tally,
    bytes: AtomicUsize,
}

impl Gallery {
    /// Counts a result's modules. A failure gets exhibits, which are empty once there are too many.
    pub(crate) fn illustrate(
        &self,
        result: &mut TestResult,
        evaluated: &Evaluated<'_>,
        found: &Found,
    ) {
        for sighting in sightings(&found.name, evaluated) {
            self.tally.record(sighting.module, sighting.executed);
        }
        let most = match result.verdict {
            Verdict::XFail => EXPECTED_BYTES,
            verdict if verdict.is_unexpected() => RUN_BYTES,
            _ => return,
        };
        let exhibits = match self.bytes.load(Ordering::Relaxed) < most {
            true => exhibits(evaluated, found, result),
            false => Exhibits::default(),
        };
        self.bytes.fetch_add(exhibits.bytes(), Ordering::Relaxed);
        result.exhibits = Some(Box::new(exhibits));
    }
}

fn exhibits(evaluated: &Evaluated<'_>, found: &Found, result: &TestResult) -> Exhibits {
    let (name, seen) = (found.shown(), &evaluated.observation);
    let mut marks = finding(seen).map_or(Vec::new(), |it| source_marks(it, &name));
    for line in result.lines_in(&name) {
        if marks.iter().all(|it| it.line != line) {
            marks.push(mark(line, "", false));
        }
    }
    // Listing DXIL takes a process, which a known failure is not worth unless it has a place.
    let is_worth_it = |module: &Compiled| {
        module.target != Target::Dxil || result.verdict != Verdict::XFail || finding(seen).is_some()
    };
    let mut listings = Vec::new();
    if let Some(compiler) = &evaluated.backend.compiler {
        let modules = seen.modules.iter().filter(|module| is_worth_it(module));
        listings.extend(
            modules
                .filter_map(|module| listing(compiler, module, seen))
                .take(4 * MOST),
        );
        listings.sort_by_key(|listing| listing.marks.is_empty());
        listings.truncate(MOST);
        let earlier = seen
            .intermediates
            .iter()
            .filter(|module| is_worth_it(module));
        let earlier = earlier.filter_map(|module| listing(compiler, module, seen));
        listings.splice(..0, earlier.take(2 * MOST));
    }
    let buffers = seen.executions.iter().flat_map(|it| &it.differences);
    Exhibits {
        source: (found.read().ok())
            .map(|text| Excerpt::new(name.clone(), &text, marks.into_iter())),
        listings,
        buffers: buffers.take(MOST).cloned().collect(),
    }
}

fn finding(seen: &Observation) -> Option<&Finding> {
    seen.executions.iter().find_map(|it| it.finding.as_ref())
}

/// The lines of the test `name` that a finding cites.
fn source_marks(finding: &Finding, name: &str) -> Vec<Mark> {
    let related = (finding.related.iter()).map(|it| (&it.place, it.message.as_str(), true));
    let places = [(&finding.place, finding.kind.name(), false)]
        .into_iter()
        .chain(related);
    let lines = places.flat_map(|(place, note, related)| {
        let calls = place.calls.iter().map(|it| (it, "called from here", true));
        place
            .source
            .iter()
            .map(move |it| (it, note, related))
            .chain(calls)
    });
    let own = lines.filter(|(it, ..)| it.file == name);
    own.map(|(it, note, related)| mark(it.line as usize, note, related))
        .collect()
}

fn listing(compiler: &Compiler, module: &Compiled, seen: &Observation) -> Option<Excerpt> {
    let limits = Limits {
        deadline: Some(Instant::now() + PATIENCE),
        ..Limits::default()
    };
    let text = (compiler.listing(module, &mut Workspace::new(limits, Vec::new()))).ok()?;
    let mut marks = Vec::new();
    let is_executed = seen.modules.iter().any(|it| std::ptr::eq(&**it, module));
    if let Some(finding) = finding(seen).filter(|_| is_executed) {
        let mut add = |place: &Place, note: &str, related: bool| {
            let by = place.invocation.map(|it| format!(", by {it}"));
            let note = note.to_owned() + &by.unwrap_or_default();
            marks.extend(line_of(place, module, &text).map(|line| mark(line, &note, related)));
        };
        add(&finding.place, finding.kind.name(), false);
        if let Some(related) = &finding.related {
            add(&related.place, &related.message, true);
        }
    }
    let is_about_it = |failure: &&Failure| failure.link.is_none_or(|it| it == module.link());
    for failure in seen.outcome.failures.iter().filter(is_about_it) {
        marks.extend(lines_pointed_to(failure, &text, seen.modules.len()));
    }
    Some(Excerpt::new(
        module.file_name.clone(),
        &text,
        marks.into_iter(),
    ))
}

fn mark(line: usize, note: &str, related: bool) -> Mark {
    Mark {
        line,
        note: note.into(),
        related,
    }
}

/// The line of a place, if it is in this module. Two barriers or two stores may read the same.
fn line_of(place: &Place, module: &Compiled, listing: &str) -> Option<usize> {
    let (wanted, index) = (place.instruction.as_deref()?.trim(), place.index? as usize);
    let lines = listing.lines().zip(1..);
    let (line, number) = match &module.spirv {
        Some(module) => {
            let module = module.as_ref().ok().filter(|it| index < it.len())?;
            let own = module.instruction(index);
            let twins = (module.instructions().take(index)).filter(|it| {
                (it.opcode, it.result, it.operands) == (own.opcode, own.result, own.operands)
            });
            (lines.filter(|(line, _)| line.trim() == wanted)).nth(twins.count())?
        }
        None => {
            // LLVM indents an instruction by two spaces, and the cases of a switch by more.
            let is_instruction = |(line, _): &(&str, usize)| {
                (line.strip_prefix("  ")).is_some_and(|rest| !rest.starts_with([' ', ']', ';']))
            };
            lines.filter(is_instruction).nth(index)?
        }
    };
    let start = |text| str::split_whitespace(text).take(3);
    start(line).eq(start(wanted)).then_some(number)
}

/// The instructions that a validator quotes, and the lines at which FileCheck stood.
fn lines_pointed_to(failure: &Failure, listing: &str, modules: usize) -> Vec<Mark> {
    let (stage, message) = (&failure.stage, &failure.message);
    match stage {
        Stage::Check if modules == 1 => (message.lines())
            .filter_map(|line| {
                let (number, rest) = line.strip_prefix("listing:")?.split_once(':')?;
                let (_, note) = rest.split_once(" note: ")?;
                Some(mark(number.parse().ok().filter(|&it| it > 0)?, note, true))
            })
            .collect(),
        Stage::Validate | Stage::Capabilities => {
            let quoted = message.lines().take(64).filter_map(|line| {
                let start = line.find("%").into_iter().chain(line.find("Op")).min()?;
                let quoted = line[start..].trim_end();
                let mut found = (listing.lines().zip(1..)).filter(|(it, _)| it.trim() == quoted);
                found.next().filter(|_| found.next().is_none())
            });
            let note = format!("fails at {stage}");
            quoted.map(|(_, line)| mark(line, &note, false)).collect()
        }
        _ => Vec::new(),
    }
}
