//! Turns the machine's numbers into the module's own terms.

use std::fmt::Write;

use pipeline::device::Trace;
use pipeline::finding::{Finding, Invocation, Place, Related};

use crate::ir::{Cause, Launch, Origin, Program, Shape, Site};
use crate::limits;
use crate::lower::{Source, UNDEF};
use crate::machine::{Fault, Point, Relation, Stage, TraceLine};

/// The dispatches of a job so far, and the stages of its draws. An undefined value may come from any of them.
#[derive(Default)]
pub(crate) struct Context<'a> {
    dispatches: Vec<Dispatched<'a>>,
    /// How many of those are no part of a draw.
    computed: usize,
}

struct Dispatched<'a> {
    /// Such as `dispatch 2`.
    label: String,
    /// How many dispatches come before it, unless it is part of a draw.
    dispatch: Option<usize>,
    /// The fixed-function stages have none.
    source: Option<&'a Source>,
    shape: Shape,
    /// It has lost its objects, of which only the names are needed.
    launch: Launch,
    names: Vec<String>,
    reasons: Vec<&'static str>,
}

impl Dispatched<'_> {
    fn place(&self, site: Site) -> Place {
        Place {
            dispatch: self.dispatch,
            ..self.source.map(|it| it.place(site)).unwrap_or_default()
        }
    }
}

impl<'a> Context<'a> {
    pub(crate) fn launches(&self) -> usize {
        self.dispatches.len()
    }

    pub(crate) fn add(
        &mut self,
        (label, is_drawn): (String, bool),
        source: &'a Source,
        program: &Program,
        mut launch: Launch,
    ) {
        let names = std::mem::take(&mut launch.objects)
            .into_iter()
            .map(|object| object.name)
            .collect();
        self.dispatches.push(Dispatched {
            label,
            dispatch: (!is_drawn).then_some(self.computed),
            source: Some(source),
            shape: program.shape,
            launch,
            names,
            reasons: program.reasons.clone(),
        });
        self.computed += usize::from(!is_drawn);
    }

    /// Adds the fixed-function stages of a draw, and returns an origin for each of their reasons.
    pub(crate) fn add_fixed<const N: usize>(
        &mut self,
        label: String,
        reasons: [&'static str; N],
    ) -> [Origin; N] {
        let number = self.launches() as u16;
        self.dispatches.push(Dispatched {
            label,
            dispatch: None,
            source: None,
            shape: Shape::default(),
            launch: Launch {
                scenes: Vec::new(),
                uneven_size: None,
                number,
                groups: [1; 3],
                objects: Vec::new(),
            },
            names: Vec::new(),
            reasons: reasons.into(),
        });
        std::array::from_fn(|it| Origin::new(Site(0), Cause::Reason(it as u16)).in_dispatch(number))
    }

    /// A fault of the last dispatch, or of the last shader if that ran as `stage`.
    pub(crate) fn finding(&self, fault: Fault, stage: Option<&dyn Stage>) -> Finding {
        let related = fault.relation.map(|relation| match relation {
            Relation::Origin(origin) => self.origin(origin, "its memory"),
            Relation::Other { message, point } => Related {
                message,
                place: self.place(point, stage),
                is_uninitialised: false,
            },
        });
        Finding {
            printed: String::new(),
            kind: fault.kind,
            message: fault.message,
            place: self.place(fault.point, stage),
            related,
            rule: fault.rule.into(),
        }
    }

    fn place(&self, point: Point, stage: Option<&dyn Stage>) -> Place {
        let Some(last) = self.dispatches.last() else {
            return Place::default();
        };
        let invocation = stage.is_none().then(|| Invocation {
            group: last.launch.group_id(point.group),
            local: (last.launch.shape_of(point.group, last.shape)).local_id(point.position),
        });
        Place {
            invocation,
            shaded: stage.map(|it| it.describe(point.group, point.position)),
            dispatch: last.dispatch,
            ..point.site.map(|site| last.place(site)).unwrap_or_default()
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
            message += &format!(", in {}", dispatch.label);
        }
        Related {
            message,
            place: dispatch.place(origin.site()),
            is_uninitialised: match origin.cause() {
                Cause::Unwritten(_) => true,
                Cause::Race => false,
                Cause::Reason(reason) => dispatch.reasons[usize::from(reason)] == UNDEF,
            },
        }
    }

    /// Adds a line for each instruction that the traced invocation of the last dispatch executed.
    pub(crate) fn write_trace(&self, trace_lines: &[TraceLine], trace: &mut Trace) {
        let Some(source) = self.dispatches.last().and_then(|it| it.source) else {
            return;
        };
        for TraceLine { site, values } in trace_lines.iter().take(limits::TRACE_LINES) {
            let separator = if values.is_empty() { "" } else { "  ; " };
            let _ = writeln!(trace.text, "{}{separator}{values}", source.describe(*site));
            let line = (source.source_lines(*site).next()).filter(|_| !values.is_empty());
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
