//! Passes over SPIR-V. None of them brings in an `OpUndef`: a value that goes is replaced by another.

mod code;
mod flow;
mod sweep;

use rustc_hash::FxHashMap;
use spirv::{Class, Op};

use crate::candidate::Size;
use crate::search::{Edits, Grain, Pass, Subject};
use crate::{Candidate, Traced};
use code::{Code, Instruction};

pub(crate) const COARSE: &[Pass] = &[
    dead_code,
    debug_information,
    effects,
    branches,
    calls,
    loads,
    long_chains,
];
pub(crate) const FINE: &[Pass] = &[operands, zeros, traced, declarations];

pub(crate) fn size(text: &str) -> Size {
    let instructions = Code::parse(text)
        .map(|it| it.instructions)
        .unwrap_or_default();
    let bodies = instructions.iter().skip_while(|it| it.op != Op::Function);
    Size {
        code: bodies.count(),
        names: instructions.len(),
        data: instructions.iter().map(|it| it.operands.len()).sum(),
        bytes: 0,
    }
}

/// An instruction is named by its index in the module that the pass began with.
#[derive(Clone)]
enum Edit {
    Sweep,
    Remove(usize),
    /// The instruction's users take another value.
    Bypass(usize, u32),
    /// They take a constant of these words, or the null constant.
    Constant(usize, Vec<u32>),
    /// A branch always goes to this label.
    Branch(usize, u32),
    Inline(usize),
}

fn pass<'a>(best: &'a Candidate, grain: Grain, list: impl FnOnce(&Code) -> Vec<Edit>) -> Edits<'a> {
    let Some(base) = Code::parse(&best.source) else {
        return Edits::none();
    };
    // Unless dead code has turned out to matter, each edit takes along what only it used.
    let mut swept = base.clone();
    swept.sweep();
    let sweeps = swept.instructions.len() == base.instructions.len();
    Edits::new(grain, list(&base), move |chosen| {
        let mut code = edited(&base, chosen)?;
        if sweeps || chosen.iter().any(|it| matches!(it, Edit::Sweep)) {
            code.sweep();
        }
        code.drop_dangling();
        Some(best.with_source(code.text()?))
    })
}

fn edited(base: &Code, edits: &[&Edit]) -> Option<Code> {
    let mut code = base.clone();
    let mut new = FxHashMap::<usize, Vec<Instruction>>::default();
    let (mut constants, mut values) = (Vec::new(), FxHashMap::default());
    for edit in edits {
        let (Edit::Remove(at)
        | Edit::Bypass(at, _)
        | Edit::Constant(at, _)
        | Edit::Branch(at, _)
        | Edit::Inline(at)) = **edit
        else {
            continue;
        };
        let (old, None) = (&base.instructions[at], new.get(&at)) else {
            continue;
        };
        let replacement = new.entry(at).or_default();
        match edit {
            Edit::Sweep | Edit::Remove(_) => {}
            Edit::Bypass(_, value) => _ = values.insert(old.id?, *value),
            Edit::Constant(_, words) => {
                let op = if words.is_empty() {
                    Op::ConstantNull
                } else {
                    Op::Constant
                };
                constants.push(Instruction::new(op, old.ty, old.id).with_literals(words));
            }
            Edit::Branch(_, label) => replacement.push(Instruction::branch(*label)),
            Edit::Inline(_) => *replacement = code.inlined(base, old, &mut values)?,
        }
    }
    let each = base.instructions.iter().enumerate();
    code.instructions = each
        .flat_map(|(at, old)| new.remove(&at).unwrap_or_else(|| vec![old.clone()]))
        .collect();
    code.add_constants(constants, &mut values);
    code.substitute(&values);
    code.mend_flow();
    Some(code)
}

/// An edit for each instruction of a function that `edit` has some for, from the last.
fn in_bodies<I: IntoIterator<Item = Edit>>(
    code: &Code,
    edit: impl Fn(usize, &Instruction) -> I,
) -> Vec<Edit> {
    let bodies = code
        .instructions
        .iter()
        .enumerate()
        .skip(code.first_function());
    bodies.rev().flat_map(|(at, it)| edit(at, it)).collect()
}

fn dead_code(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |_| vec![Edit::Sweep])
}

fn debug_information(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |code| {
        let all = code.instructions.iter().enumerate();
        let debug = all.filter(|(_, it)| it.op.class() == Class::Debug && it.op != Op::String);
        debug.map(|(at, _)| Edit::Remove(at)).collect()
    })
}

/// Stores, barriers, and calls whose result nothing uses.
fn effects(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |code| {
        let is_used = |id| {
            code.instructions[code.first_function()..]
                .iter()
                .any(|it| it.uses().any(|own| own == id))
        };
        in_bodies(code, |at, it| {
            let is_effect =
                code.has_effect(it) && !it.is_structure() && !it.id.is_some_and(is_used);
            is_effect.then_some(Edit::Remove(at))
        })
    })
}

fn branches(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        let mut edits = in_bodies(code, |at, it| {
            let labels = Vec::from_iter(it.targets().filter(|_| it.op != Op::Branch));
            labels.into_iter().map(move |label| Edit::Branch(at, label))
        });
        // An outer branch takes the inner ones along.
        edits.reverse();
        edits.extend(code.back_edges().map(|(at, exit)| Edit::Branch(at, exit)));
        edits
    })
}

fn calls(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        in_bodies(code, |at, it| {
            (it.op == Op::FunctionCall).then_some(Edit::Inline(at))
        })
    })
}

/// A load becomes the value that was last stored through its pointer.
fn loads(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |code| {
        in_bodies(code, |at, load| {
            let before = code.instructions[..at]
                .iter()
                .rev()
                .take_while(|it| load.op == Op::Load && it.op != Op::Function);
            let mut stores =
                before.filter(|it| it.op == Op::Store && it.operands[0] == load.operands[0]);
            stores
                .next()
                .map(|store| Edit::Bypass(at, store.operands[1]))
        })
    })
}

/// Each value becomes its operand of the same type that is computed last, which is most often the
/// one that the most work has gone into.
fn long_chains(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Together, |code| {
        in_bodies(code, |at, it| {
            code.alike_operands(it)
                .first()
                .map(|id| Edit::Bypass(at, *id))
        })
    })
}

fn operands(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        in_bodies(code, |at, it| {
            code.alike_operands(it)
                .into_iter()
                .map(move |id| Edit::Bypass(at, id))
        })
    })
}

fn zeros(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        in_bodies(code, |at, it| {
            let ty = code.type_of_value(it)?;
            let words = code.number(ty, "0").unwrap_or_default();
            let has_null = matches!(
                ty.op,
                Op::TypeBool | Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeStruct
            );
            (has_null || !words.is_empty()).then_some(Edit::Constant(at, words))
        })
    })
}

/// Each number becomes the one that it was when the judge traced the module.
fn traced(Subject { best, trace }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        let trace = trace(best);
        in_bodies(code, |at, it| {
            let values =
                Traced::first_and_last(trace.iter().filter(|traced| traced.line == it.line));
            let numbers = values
                .into_iter()
                .filter_map(|value| code.number(code.type_of_value(it)?, value));
            Vec::from_iter(numbers.map(|words| Edit::Constant(at, words)))
        })
    })
}

/// Capabilities, extensions, modes and decorations.
fn declarations(Subject { best, .. }: Subject<'_>) -> Edits<'_> {
    pass(best, Grain::Singly, |code| {
        let is_optional = |it: &Instruction| {
            it.op.class() == Class::Annotation
                || matches!(it.op, Op::Capability | Op::Extension | Op::ExecutionMode)
        };
        let all = code.instructions.iter().enumerate().rev();
        all.filter(|(_, it)| is_optional(it))
            .map(|(at, _)| Edit::Remove(at))
            .collect()
    })
}
