//! The features of one module.

use rustc_hash::FxHashMap;

use super::Feature;
use crate::behaviour::Behaviour;
use crate::{Class, Instruction, Kind, Module, ModuleKind, Op};

/// Much smaller than the module, and can be made on any thread.
#[derive(Clone, Debug)]
pub struct Usage {
    pub(super) kind: ModuleKind,
    /// Each feature that appears, and whether it was executed.
    pub(super) features: FxHashMap<Feature, bool>,
}

impl Usage {
    /// `executed` has the indices of the instructions that a passing test ran, and is empty otherwise.
    ///
    /// A declaration counts as executed if an instruction that ran depends on it; a decoration, if
    /// its target counts; and what concerns the whole module, if anything ran.
    pub fn of(module: &Module, executed: &[u32]) -> Self {
        let took_part = took_part(module, executed);
        let mut features = FxHashMap::default();
        for instruction in module.instructions() {
            let mut add =
                |feature| *features.entry(feature).or_default() |= took_part[instruction.index];
            // What cannot be decoded is no feature that the checklist has.
            let _ =
                module.visit_entries(instruction, |kind, entry| match (kind, Op(entry.value)) {
                    (Kind::Op, operation) if operation != instruction.opcode => {
                        add(Feature::SpecConstant(operation))
                    }
                    _ => add(Feature::Grammar(kind, entry.value)),
                });
            if let Some(behaviour) = Behaviour::of(module, instruction) {
                add(Feature::Prose(behaviour));
            }
        }
        Self {
            kind: module.kind(),
            features,
        }
    }
}

fn took_part(module: &Module, executed: &[u32]) -> Vec<bool> {
    let mut live = vec![false; module.len()];
    let mut ran: Vec<usize> = executed
        .iter()
        .map(|&index| index as usize)
        .filter(|&index| index < live.len())
        .collect();
    if ran.is_empty() {
        return live;
    }
    let first_function = module
        .instructions()
        .take_while(|i| i.opcode != Op::Function)
        .count();
    add_function_frames(module, &mut ran);
    mark_with_parts(module, first_function, ran, &mut live);
    let statements = (module.instructions().take(first_function)).filter(|it| it.result.is_none());
    // These bring in constants and groups, which may have decorations of their own.
    for statement in statements.clone() {
        let brought = match statement.opcode {
            Op::ExecutionModeId | Op::DecorateId => Some(statement),
            Op::GroupDecorate | Op::GroupMemberDecorate => module.definition(statement.operands[0]),
            _ => None,
        };
        if let Some(brought) = brought.filter(|_| applies(module, statement, &live)) {
            mark_with_parts(module, first_function, vec![brought.index], &mut live);
        }
    }
    for statement in statements {
        live[statement.index] = applies(module, statement, &live);
    }
    live
}

/// Marks some instructions, and the declarations that they depend on.
fn mark_with_parts(
    module: &Module,
    first_function: usize,
    mut pending: Vec<usize>,
    live: &mut [bool],
) {
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut live[index], true) {
            let instruction = module.instruction(index);
            let parts = ids(module, instruction)
                .chain(instruction.result_type)
                .filter_map(|id| module.definition(id));
            pending.extend(
                parts
                    .map(|part| part.index)
                    .filter(|&part| part < first_function),
            );
        }
    }
}

fn ids<'a>(module: &'a Module, instruction: Instruction<'a>) -> impl Iterator<Item = u32> {
    let operands = module.operands(instruction).flatten();
    operands.filter_map(|operand| operand.id())
}

/// Adds the instructions around the blocks of each function in which something ran.
fn add_function_frames(module: &Module, ran: &mut Vec<usize>) {
    ran.sort_unstable();
    let (mut frame, mut frames) = (Vec::new(), Vec::new());
    for instruction in module.instructions() {
        if matches!(
            instruction.opcode,
            Op::Function | Op::FunctionParameter | Op::FunctionEnd
        ) {
            frame.push(instruction.index);
        }
        if instruction.opcode == Op::FunctionEnd {
            let first_inside = ran.get(ran.partition_point(|&index| index < frame[0]));
            if first_inside.is_some_and(|&index| index <= instruction.index) {
                frames.append(&mut frame);
            }
            frame.clear();
        }
    }
    ran.extend(frames);
}

/// Whether a declaration with no result is about something that took part, or about the whole module.
fn applies(module: &Module, declaration: Instruction, live: &[bool]) -> bool {
    let is_live = |id| module.definition(id).is_some_and(|it| live[it.index]);
    let mut ids = ids(module, declaration);
    match declaration.opcode {
        Op::GroupDecorate | Op::GroupMemberDecorate => ids.skip(1).any(is_live),
        Op::EntryPoint
        | Op::Name
        | Op::MemberName
        | Op::ExecutionMode
        | Op::ExecutionModeId
        | Op::TypeForwardPointer => ids.next().is_some_and(is_live),
        opcode if opcode.class() == Class::Annotation => ids.next().is_some_and(is_live),
        _ => true,
    }
}
