//! Makes one instruction of a few that often come together. It needs SSA form.
//!
//! Every rounding stays, so this is not what [`super::fuse`] does. The operands stay in order too,
//! because the first that is undefined gives the result its origin.

use numerics::float::Rounding;
use rustc_hash::FxHashMap;

use crate::arithmetic::{
    Conversion, FloatOp, GeometryOp, IntegerOp, Number, Operation, WILD, Width,
};
use crate::ir::{Action, Program, Role, Scalar};

type Formula = (Operation, [Scalar; 3]);

/// What each result so far is computed from.
#[derive(Default)]
struct Formulas(FxHashMap<Scalar, Formula>);

pub(super) fn combine_instructions(program: &mut Program) {
    let mut reads = vec![0_u32; program.register_count()];
    for block in &mut program.blocks {
        block.visit_registers(&mut |it, role| reads[it.index()] += u32::from(role == Role::Read));
    }
    let mut formulas = Formulas::default();
    let mut blocks = std::mem::take(&mut program.blocks);
    for block in &mut blocks {
        // A product from another block may have been moved out of a loop.
        let mut products = FxHashMap::default();
        for instruction in &mut block.instructions {
            let Action::Compute {
                operation,
                to,
                operands,
            } = &mut instruction.action
            else {
                continue;
            };
            let mut formula = (*operation, *operands);
            formula = (formulas.geometry(formula))
                .or_else(|| scale(program, formula))
                .unwrap_or(formula);
            formulas.0.insert(*to, formula);
            if formula.0 == FloatOp::Multiply.into()
                && reads[to.low.index()] == 1
                && to.width != Width::HALF
            {
                products.insert(*to, (operands[0], operands[1]));
            }
            (*operation, *operands) = with_product(formula, &products).unwrap_or(formula);
        }
    }
    program.blocks = blocks;
}

fn scale(program: &mut Program, (operation, [start, index, stride]): Formula) -> Option<Formula> {
    (operation == IntegerOp::Offset.into() && start == Scalar::ZERO).then_some(())?;
    let most = (WILD - 1).checked_div(program.known(stride.low)?)?;
    Some((
        IntegerOp::Scale.into(),
        [index, stride, program.word(most).word()],
    ))
}

fn with_product(
    (operation, [a, b, _]): Formula,
    products: &FxHashMap<Scalar, (Scalar, Scalar)>,
) -> Option<Formula> {
    let Operation::Float(op) = operation else {
        return None;
    };
    let (op, operands) = match (op, products.get(&a), products.get(&b)) {
        (FloatOp::Add, Some(&(x, y)), _) => (FloatOp::ProductPlus, [x, y, b]),
        (FloatOp::Subtract, Some(&(x, y)), _) => (FloatOp::ProductMinus, [x, y, b]),
        (FloatOp::Add, _, Some(&(x, y))) => (FloatOp::PlusProduct, [a, x, y]),
        (FloatOp::Subtract, _, Some(&(x, y))) => (FloatOp::MinusProduct, [a, x, y]),
        _ => return None,
    };
    Some((op.into(), operands))
}

fn resize_to(width: Width) -> Operation {
    Operation::Convert(Conversion {
        from: Number::Float,
        to: Number::Float,
        width,
        rounding: Rounding::NearestEven,
    })
}

impl Formulas {
    /// The operands of a value, if it comes of this operation.
    fn of(&self, value: Scalar, wanted: impl Into<Operation>) -> Option<[Scalar; 3]> {
        let &(operation, operands) = self.0.get(&value)?;
        (operation == wanted.into()).then_some(operands)
    }

    /// The float32 that a float64 was made from.
    fn single(&self, wide: Scalar) -> Option<Scalar> {
        let [single, ..] = self.of(wide, resize_to(Width::LONG))?;
        (single.width == Width::WORD).then_some(single)
    }

    /// The float32 whose square a float64 is.
    fn root(&self, square: Scalar) -> Option<Scalar> {
        let [a, b, _] = self.of(square, FloatOp::Multiply)?;
        self.single(a).filter(|_| a == b)
    }

    fn geometry(&self, (operation, [operand, ..]): Formula) -> Option<Formula> {
        let (op, operands) = if operation == FloatOp::Sqrt.into() {
            let [first, last, _] = self.of(operand, FloatOp::Add)?;
            let components = match self.of(first, FloatOp::Add) {
                Some([x, y, _]) => [self.root(x)?, self.root(y)?, self.root(last)?],
                None => [self.root(first)?, self.root(last)?, Scalar::ZERO],
            };
            (GeometryOp::WideLength, components)
        } else if operation != resize_to(Width::WORD) {
            return None;
        } else if let Some([a, b, _]) = self.of(operand, FloatOp::Divide) {
            (GeometryOp::Quotient, [self.single(a)?, b, Scalar::ZERO])
        } else {
            let wide = Operation::Geometry(GeometryOp::WideLength);
            (GeometryOp::Length, self.of(operand, wide)?)
        };
        Some((Operation::Geometry(op), operands))
    }
}
