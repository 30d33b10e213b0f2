//! Follows one invocation, for debugging.

use super::batch::Run;
use crate::arithmetic::{Number, Partial, Width};
use crate::ir::{Scalar, Site};
use crate::limits;

/// An instruction that the traced invocation executed, and its results as text.
pub(crate) struct TraceLine {
    pub site: Site,
    pub values: String,
}

impl Run<'_, '_> {
    pub(super) fn observe(&mut self, values: &[(Scalar, Number)]) {
        let (shape, group) = (self.program.shape, self.launch.group_id(self.group.index));
        let global_id = |lane: usize| {
            let local =
                (self.launch.shape_of(self.group.index, shape)).local_id(self.base + lane as u32);
            std::array::from_fn(|axis| group[axis] * shape.group_size[axis] + local[axis])
        };
        let traced = self
            .active
            .iter()
            .find(|&lane| Some(global_id(lane)) == self.worker.machine.options.trace);
        let trace_lines = &mut self.worker.records.trace_lines;
        if let Some(lane) = traced.filter(|_| trace_lines.len() <= limits::TRACE_LINES) {
            let shown = values.iter().map(|&(scalar, number)| {
                show(self.registers.get(scalar, lane).value, scalar.width, number)
            });
            trace_lines.push(TraceLine {
                site: self.site,
                values: shown.collect::<Vec<_>>().join(", "),
            });
        }
    }
}

fn show(Partial { bits, undefined }: Partial, width: Width, number: Number) -> String {
    match number {
        _ if undefined == width.ones() => "undefined".into(),
        _ if undefined != 0 => format!(
            "{:#x} with bits {undefined:#x} undefined",
            bits & !undefined
        ),
        _ if width == Width::BOOL => (bits != 0).to_string(),
        Number::Unsigned => bits.to_string(),
        Number::Signed => width.signed(bits).to_string(),
        Number::Float if width == Width::LONG => format!("{:?}", width.float(bits)),
        Number::Float => format!("{:?}", width.float(bits) as f32),
    }
}
