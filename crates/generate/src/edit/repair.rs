//! Makes a program defined, by changing only the operations that its run shows to be undefined. The
//! others stay bare, as a programmer would write them.

use crate::tree::{Expr, Kind, Op, Program, Scalar};
use crate::{Sample, meaning};

/// A repair changes values, and so may make another operation undefined.
const ROUNDS: usize = 24;
/// From this round on, what is still undefined is dropped and not guarded.
const GUARDED_ROUNDS: usize = 3;

pub(crate) fn repaired(mut program: Program) -> Option<Sample> {
    for round in 0..ROUNDS {
        program.tidy();
        let mut trace = meaning::trace(&program)?;
        if trace.undefined.is_empty() {
            return Some(Sample { program, trace });
        }
        trace.undefined.sort_unstable();
        program.each_expr_mut(|expr| {
            if trace.undefined.binary_search(&expr.id).is_ok() {
                let guarded = guarded(expr).filter(|_| round < GUARDED_ROUNDS);
                *expr = guarded.unwrap_or_else(|| dropped(expr));
            }
        });
    }
    None
}

/// A like operation that is defined for all operands.
fn guarded(expr: &Expr) -> Option<Expr> {
    let Kind::Op(op) = expr.kind else {
        return None;
    };
    let (scalar, arg) = (expr.ty.scalar(), |at: usize| expr.args[at].clone());
    let positive = |at| arg(at).with_number(Op::And, scalar.greatest());
    let unsigned = |at| arg(at).converted(Scalar::Unsigned(scalar.bits()));
    let from = expr.args[0].ty.scalar();
    Some(match op {
        Op::Clamp => arg(0).with(Op::Max, arg(1)).with(Op::Min, arg(2)),
        Op::Convert if from.is_integer() => arg(0).with_number(Op::And, 15).converted(scalar),
        Op::Convert if !scalar.is_float() => {
            let magnitude = Expr::op(Op::Abs, expr.args[0].ty.clone(), vec![arg(0)]);
            magnitude.with_number(Op::Min, 32).converted(scalar)
        }
        _ if scalar.is_float() => return None,
        Op::Add | Op::Subtract | Op::Multiply | Op::Scale => {
            unsigned(0).with(op, unsigned(1)).converted(scalar)
        }
        Op::Divide => arg(0).with(op, positive(1).with_number(Op::Or, 1)),
        Op::Remainder => positive(0).with(op, positive(1).with_number(Op::Or, 1)),
        _ => return None,
    })
}

fn dropped(expr: &Expr) -> Expr {
    match expr.args.iter().find(|it| it.ty == expr.ty) {
        // It may be a place, and must stay one.
        _ if expr.kind == Kind::Index => expr.args[0].clone().part(0),
        Some(operand) => operand.clone(),
        None => Expr::number(&expr.ty, 1),
    }
}
