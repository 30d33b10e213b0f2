//! Lets float32 arithmetic give the host's NaN, where nothing sees which NaN that is. It needs SSA
//! form. Replacing every NaN by the device's own takes longer than the arithmetic.

use crate::arithmetic::{FloatOp, Number, Operation, Width};
use crate::ir::{Action, Program, Register, Role};

pub(super) fn loosen_nans(program: &mut Program) {
    // Each pair says that the bits of the second register are seen if those of the first are.
    let (mut flows, mut seen) = (Vec::<(Register, Register)>::new(), Vec::new());
    for block in &mut program.blocks {
        for instruction in &mut block.instructions {
            match instruction.action {
                Action::Compute {
                    operation,
                    to,
                    operands,
                } if operands.iter().all(|it| it.width == Width::WORD) => match operation {
                    Operation::Float(FloatOp::Min | FloatOp::Max | FloatOp::Flush) => {
                        flows.extend(operands.map(|operand| (to.low, operand.low)));
                    }
                    Operation::Float(_) | Operation::Geometry(_) => {}
                    Operation::Math(op) if op.takes_only_floats() => {}
                    Operation::Convert(it) if it.from == Number::Float => {}
                    _ => seen.extend(operands.map(|operand| operand.low)),
                },
                Action::Select {
                    to,
                    condition,
                    choices,
                } => {
                    seen.push(condition);
                    flows.extend(choices.map(|choice| (to, choice)));
                }
                Action::Taint {
                    to,
                    from,
                    condition,
                    ..
                } => {
                    seen.push(condition);
                    flows.push((to, from));
                }
                Action::QuadDifference(_) => {}
                ref mut action => seen.extend(action.registers(Role::Read)),
            }
        }
        (block.exit).visit_registers(&mut |&mut register, _| seen.push(register));
        flows.extend(block.edges.iter().flat_map(|edge| &edge.moves));
    }
    let is_seen = super::cleanup::reached(program.register_count(), seen, flows);
    for instruction in program
        .blocks
        .iter_mut()
        .flat_map(|it| &mut it.instructions)
    {
        if let Action::Compute { operation, to, .. } = &mut instruction.action
            && let Operation::Float(op) = *operation
            && op.has_loose_form()
            && to.width == Width::WORD
            && !is_seen[to.low.index()]
        {
            *operation = Operation::Loose(op);
        }
    }
}
