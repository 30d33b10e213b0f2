//! Turns the machine's numbers into the module's own terms.

use std::fmt::Write;

use pipeline::device::Trace;
use pipeline::finding::{Finding, Invocation, Place, Related};

use crate::ir::{Cause, Launch, Origin, Program, Shape};
use crate::limits;
use crate::lower::{Source, UNDEF};
use crate::machine::{Fault, Point, Relation, TraceLine};

/// The dispatches of a job so far. An undefined value may come from any of them.
#[derive(Default)]
pub(crate) struct Context<'a> {
    dispatches: Vec<Dispatched<'a>>,
}

struct Dispatched<'a> {
    source: &'a Source,
    shape: Shape,
    /// It has lost its objects, of which only the names are needed.
    launch: Launch,
    names: Vec<String>,
    reasons: Vec<&'static str>,
}

impl<'a> Context<'a> {
    pub(crate) fn dispatches(&self) -> usize {
        self.dispatches.len()
    }

    pub(crate) fn add(&mut self, source: &'a Source, program: &Program, mut launch: Launch) {
        let names = std::mem::take(&mut launch.objects)
            .into_iter()
            .map(|object| object.name)
            .collect();
        self.dispatches.push(Dispatched {
            source,
            shape: program.shape,
            launch,
            names,
            reasons: program.reasons.clone(),
        });
    }

    /// A fault of the last dispatch.
    pub(crate) fn finding(&self, fault: Fault) -> Finding {
        let related = fault.relation.map(|relation| match relation {
            Relation::Origin(origin) => self.origin(origin, "its memory"),
            Relation::Other { message, point } => Related {
                message,
                place: self.place(point),
                is_uninitialised: false,
            },
        });
        Finding {
            kind: fault.kind,
            message: fault.message,
            place: self.place(fault.point),
            related,
            rule: fault.rule.into(),
        }
    }

    fn place(&self, point: Point) -> Place {
        let Some(last) = self.dispatches.last() else {
            return Place::default();
        };
        let invocation = Some(Invocation {
            group: last.launch.group_id(point.group),
            local: last.shape.local_id(point.position),
        });
        Place {
            invocation,
            dispatch: Some(self.dispatches.len() - 1),
            ..point
                .site
                .map(|site| last.source.place(site))
                .unwrap_or_default()
        }
    }

    /// Where an undefined value that is now in `holder` came from.
    pub(crate) fn origin(&self, origin: Origin, holder: &str) -> Related {
        let Some(dispatch) = self
            .dispatches
            .get(origin.dispatch())
            .filter(|_| origin != Origin::NONE)
        else {
            return Related {
                message: format!("nothing wrote this part of `{holder}`"),
                place: Place::default(),
                is_uninitialised: false,
            };
        };
        let mut message = match origin.cause() {
            Cause::Unwritten(object) => format!(
                "the value comes from a part of `{}` that nothing had written",
                dispatch.names[object.index()]
            ),
            Cause::Race => "the value was loaded in a race".into(),
            Cause::Reason(reason) => format!(
                "the value is undefined because {}",
                dispatch.reasons[usize::from(reason)]
            ),
        };
        if self.dispatches.len() > 1 {
            message += &format!(", in dispatch {}", origin.dispatch() + 1);
        }
        Related {
            message,
            place: Place {
                dispatch: Some(origin.dispatch()),
                ..dispatch.source.place(origin.site())
            },
            is_uninitialised: match origin.cause() {
                Cause::Unwritten(_) => true,
                Cause::Race => false,
                Cause::Reason(reason) => dispatch.reasons[usize::from(reason)] == UNDEF,
            },
        }
    }

    /// Adds a line for each instruction that the traced invocation of the last dispatch executed.
    pub(crate) fn write_trace(&self, trace_lines: &[TraceLine], trace: &mut Trace) {
        let Some(last) = self.dispatches.last() else {
            return;
        };
        for TraceLine { site, values } in trace_lines.iter().take(limits::TRACE_LINES) {
            let separator = if values.is_empty() { "" } else { "  ; " };
            let _ = writeln!(
                trace.text,
                "{}{separator}{values}",
                last.source.describe(*site)
            );
            let line = last
                .source
                .source_lines(*site)
                .next()
                .filter(|_| !values.is_empty());
            trace.values.extend(line.map(|line| (line, values.clone())));
        }
        if trace_lines.len() > limits::TRACE_LINES {
            let _ = writeln!(
                trace.text,
                "; the trace stops after {} instructions",
                limits::TRACE_LINES
            );
        }
    }
}
