//! Writes the pipeline: each buffer's first contents, and what it must hold at the end.

use std::fmt::Write;

use super::{Dialect, Module};
use crate::meaning::Trace;
use crate::tree::{Launch, Scalar, Space, Var};

pub(super) fn write(module: &Module<'_>, trace: &Trace, dialect: &dyn Dialect) -> String {
    let (program, mut buffers) = (module.program, Vec::new());
    let words = |words: &[u32]| list(words.iter().map(u32::to_string));
    if program.slots > 0 {
        let (size, expected) = (4 * trace.results.len(), words(&trace.results));
        buffers.push(format!(
            "Name: r, Format: UInt32, FillSize: {size}, Expect: {expected}"
        ));
    }
    if !module.words.is_empty() {
        buffers.push(format!(
            "Name: a, Format: UInt32, Data: {}",
            words(&module.words)
        ));
    }
    let variables = module
        .globals
        .iter()
        .filter(|&&it| program[it].space.is_buffer());
    buffers.extend(variables.map(|&it| buffer(module, it, trace, dialect)));
    let mut text = String::new();
    match program.launch {
        Launch::Compute { groups: 1, .. } => {}
        Launch::Compute { groups, .. } => {
            _ = writeln!(
                text,
                "DispatchParameters: {{ DispatchGroupCount: [{groups}, 1, 1] }}"
            );
        }
        Launch::Fragment => {
            text += "Bindings: { RenderTarget: target }\n";
            let image = "OutputProps: { Width: 2, Height: 1 }";
            buffers.push(format!(
                "Name: target, Format: UInt32, {image}, Expect: [0, 1]"
            ));
        }
    }
    text += if buffers.is_empty() {
        "Buffers: []\n"
    } else {
        "Buffers:\n"
    };
    buffers
        .iter()
        .for_each(|it| _ = writeln!(text, "  - {{ {it} }}"));
    text
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

/// Its elements are as wide as its narrowest scalar, so that each is padding or part of one scalar.
fn buffer(module: &Module<'_>, var: Var, trace: &Trace, dialect: &dyn Dialect) -> String {
    let (program, variable) = (module.program, &module.program[var]);
    let (offsets, stride) = dialect.layout(variable.space, program).of(&variable.ty);
    let scalars = variable.ty.scalars();
    let unit = scalars.iter().map(|it| it.bytes()).fold(4, usize::min);
    let copies = if variable.space == Space::Storage {
        program.launch.invocations()
    } else {
        1
    };
    let elements = |value: &[u64], is_expected: bool| {
        let padding = if is_expected { "_" } else { "0" };
        let mut elements = vec![padding.to_owned(); (stride * copies).next_multiple_of(4) / unit];
        for (at, &lane) in value
            .iter()
            .cycle()
            .take(copies * scalars.len())
            .enumerate()
        {
            let (copy, at) = (at / scalars.len(), at % scalars.len());
            let (scalar, first) = (scalars[at], (copy * stride + offsets[at]) / unit);
            let bits = stored(scalar, lane);
            for piece in 0..scalar.bytes() / unit {
                let part = (bits >> (8 * unit * piece)) & ((1 << (8 * unit)) - 1);
                elements[first + piece] = format!("{part:#x}");
            }
            if is_expected && scalar.is_float() && bits == 0 {
                let either_sign = format!("{{ AnyOf: [0, {:#x}] }}", 1u32 << (8 * unit - 1));
                elements[first + scalar.bytes() / unit - 1] = either_sign;
            }
        }
        list(elements.into_iter())
    };
    let (name, data) = (module.name(var), elements(&variable.initial, false));
    let mut text = format!("Name: {name}, Format: Hex{}, Data: {data}", 8 * unit);
    if !trace.finals[var.0].is_empty() {
        _ = write!(text, ", Expect: {}", elements(&trace.finals[var.0], true));
    }
    text
}

fn stored(scalar: Scalar, lane: u64) -> u64 {
    match scalar {
        Scalar::Float(16) => half::f16::from_f64(f64::from_bits(lane)).to_bits().into(),
        Scalar::Float(32) => (f64::from_bits(lane) as f32).to_bits().into(),
        _ => lane,
    }
}
