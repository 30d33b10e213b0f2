//! Makes one instruction of a product and the sum or difference that alone uses it. It needs SSA
//! form. The product is still rounded, so this is not what [`super::fuse`] does.

use rustc_hash::FxHashMap;

use crate::arithmetic::{FloatOp, Operation};
use crate::ir::{Action, Program, Role};

pub(super) fn combine_pairs(program: &mut Program) {
    let mut reads = vec![0_u32; program.register_count()];
    for block in &mut program.blocks {
        block.visit_registers(&mut |it, role| reads[it.index()] += u32::from(role == Role::Read));
    }
    for block in &mut program.blocks {
        let mut products = FxHashMap::default();
        for instruction in &mut block.instructions {
            let Action::Compute {
                operation: Operation::Float(op),
                to,
                operands,
            } = &mut instruction.action
            else {
                continue;
            };
            let [a, b, _] = *operands;
            // The operands stay in order, because the first that is undefined gives the origin.
            (*op, *operands) = match (*op, products.get(&a), products.get(&b)) {
                (FloatOp::Multiply, ..) if reads[to.low.index()] == 1 => {
                    products.insert(*to, (a, b));
                    continue;
                }
                (FloatOp::Add, Some(&(x, y)), _) => (FloatOp::ProductPlus, [x, y, b]),
                (FloatOp::Subtract, Some(&(x, y)), _) => (FloatOp::ProductMinus, [x, y, b]),
                (FloatOp::Add, _, Some(&(x, y))) => (FloatOp::PlusProduct, [a, x, y]),
                (FloatOp::Subtract, _, Some(&(x, y))) => (FloatOp::MinusProduct, [a, x, y]),
                _ => continue,
            };
        }
    }
}
