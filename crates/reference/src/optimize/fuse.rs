//! Fuses a product with the sum or difference that uses it, where lowering has allowed both.
//!
//! Unlike the other passes this changes results. It has work only under [`Variation::Fused`].

use pipeline::variation::Variation;
use rustc_hash::FxHashMap;

use crate::arithmetic::{FloatOp, IntegerOp, Operation};
use crate::ir::{Action, Instruction, Program, Register, Scalar};

/// The factors of each product, by the register that holds it.
type Products = FxHashMap<Register, [Scalar; 2]>;

/// Blocks are in an order that has each definition before its uses, and copies are forwarded.
pub(super) fn fuse(program: &mut Program) {
    if program.notes.contractible.is_empty() {
        return;
    }
    let mut products = Products::default();
    for block in 0..program.blocks.len() {
        let old = std::mem::take(&mut program.blocks[block].instructions);
        let mut new = Vec::with_capacity(old.len());
        for Instruction { site, action } in old {
            let actions = rewrite(program, &mut products, action);
            new.extend(
                actions
                    .into_iter()
                    .map(|action| Instruction { site, action }),
            );
        }
        program.blocks[block].instructions = new;
    }
}

fn rewrite(program: &mut Program, products: &mut Products, action: Action) -> Vec<Action> {
    let Action::Compute {
        operation: operation @ (Operation::Float(op) | Operation::Directed(op, _)),
        to,
        operands: [a, b, _],
    } = action
    else {
        return vec![action];
    };
    let product = |x: Scalar| products.get(&x.low).copied();
    let mut actions = Vec::new();
    let (subtracts, [x, y], addend) = match (op, product(a), product(b)) {
        (FloatOp::Flush, Some(factors), _) => {
            products.insert(to.low, factors);
            return vec![action];
        }
        _ if !program.notes.contractible.contains(&to.low) => return vec![action],
        (FloatOp::Multiply, ..) => {
            // A factor may be a variable, which can change before the sum.
            products.insert(to.low, [a, b].map(|x| flip(program, x, 0, &mut actions)));
            actions.push(action);
            return actions;
        }
        (FloatOp::Subtract, Some(factors), _) => (false, factors, negate(program, b, &mut actions)),
        (_, Some(factors), _) => (false, factors, b),
        (_, _, Some(factors)) => (op == FloatOp::Subtract, factors, a),
        _ => return vec![action],
    };
    let x = if subtracts {
        negate(program, x, &mut actions)
    } else {
        x
    };
    actions.push(Action::Compute {
        operation: match operation {
            Operation::Directed(_, way) => Operation::Directed(FloatOp::FusedMultiplyAdd, way),
            _ => Operation::Float(FloatOp::FusedMultiplyAdd),
        },
        to,
        operands: [x, y, addend],
    });
    if !program.felt.contains(&Variation::Fused) {
        program.felt.push(Variation::Fused);
    }
    actions
}

fn negate(program: &mut Program, x: Scalar, actions: &mut Vec<Action>) -> Scalar {
    flip(program, x, x.width.sign_bit(), actions)
}

/// A copy of `x` with `bits` inverted.
fn flip(program: &mut Program, x: Scalar, bits: u64, actions: &mut Vec<Action>) -> Scalar {
    let [low, high] = [bits as u32, (bits >> 32) as u32].map(|bits| program.word(bits));
    let mut to = Scalar::narrow(program.register(), x.width);
    if x.is_wide() {
        to.high = program.register();
    }
    actions.push(Action::Compute {
        operation: IntegerOp::Xor.into(),
        to,
        operands: [x, Scalar { low, high, ..x }, Scalar::ZERO],
    });
    to
}
