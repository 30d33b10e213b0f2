//! What a compiler may refuse, even in code that never runs.

use smallvec::SmallVec;

use super::operations::apply;
use crate::tree::{Block, Expr, Kind, Op, Program, Space, Stmt, Value};

/// Whether each `break` and `continue` has something to leave.
pub(super) fn jumps_have_targets(program: &Program) -> bool {
    fn check(block: &Block, may_break: bool, may_continue: bool) -> bool {
        block.iter().all(|stmt| {
            let (may_break, may_continue) = match stmt {
                Stmt::Break => return may_break,
                Stmt::Continue => return may_continue,
                Stmt::Loop { .. } => (true, true),
                Stmt::Switch(..) => (true, may_continue),
                _ => (may_break, may_continue),
            };
            (stmt.blocks().iter()).all(|it| check(it, may_break, may_continue))
        })
    }
    (program.functions.iter()).all(|it| check(&it.body, false, false))
}

/// The ids of the expressions that are undefined for their constant operands alone.
pub(super) fn undefined(program: &Program) -> Vec<usize> {
    let mut ids = Vec::new();
    program.each_root(|_, it| _ = constant(it, program, &mut ids));
    ids
}

fn constant(expr: &Expr, program: &Program, undefined: &mut Vec<usize>) -> Option<Value> {
    match &expr.kind {
        Kind::Literal(value) => return Some(value.clone()),
        Kind::Var(var) if program[*var].space == Space::Constant => {
            return Some(program[*var].initial.clone());
        }
        _ if expr.args.is_empty() => return None,
        _ => {}
    }
    let known = expr.args.iter().map(|it| constant(it, program, undefined));
    let mut args: SmallVec<[Option<Value>; 4]> = known.collect();
    let is_constant = args.iter().all(Option::is_some);
    // A constant divisor, count, index or range must be valid whatever it is applied to.
    let subjects = match expr.kind {
        Kind::Index
        | Kind::Op(Op::Divide | Op::Remainder | Op::ShiftLeft | Op::ShiftRight)
        | Kind::Op(Op::Clamp | Op::ExtractBits | Op::RoundedQuotient | Op::RoundedModulo) => 1,
        Kind::Op(Op::InsertBits) => 2,
        _ => 0,
    };
    for (arg, operand) in args.iter_mut().zip(&expr.args).take(subjects) {
        arg.get_or_insert_with(|| Value::from_elem(0, operand.ty.lanes()));
    }
    let args: SmallVec<[Value; 4]> = args.into_iter().collect::<Option<_>>()?;
    let value = apply(expr, &args).filter(|it| !loses_bits(expr, &args, it));
    undefined.extend(value.is_none().then_some(expr.id));
    value.filter(|_| is_constant)
}

/// WGSL refuses a constant left shift that overflows.
fn loses_bits(expr: &Expr, args: &[Value], value: &Value) -> bool {
    let number = |lane: u64| expr.ty.scalar().integer(lane);
    expr.kind == Kind::Op(Op::ShiftLeft)
        && (0..value.len()).any(|at| number(value[at]) >> args[1][at] != number(args[0][at]))
}
