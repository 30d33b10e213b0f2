//! Takes statements or a feature out of a program. What needed them gets the value that it had.

use crate::Sample;
use crate::edit::repaired;
use crate::feature::{Feature, Features, Form};
use crate::tree::{Block, Expr, Kind, Launch, LoopForm, Program, Role, Stmt, Type};

/// Which expressions must go.
struct Purge<'a> {
    sample: &'a Sample,
    is_unwanted: &'a dyn Fn(&Expr) -> bool,
    is_unwanted_type: &'a dyn Fn(&Type) -> bool,
}

impl Purge<'_> {
    /// Whether what is left of the expression may stay.
    fn clean(&self, role: Role, expr: &mut Expr) -> bool {
        let has_unwanted_type = (self.is_unwanted_type)(&expr.ty);
        let has_base = expr.base().is_some();
        let is_clean = !has_unwanted_type
            && !expr.chain().any(self.is_unwanted)
            && expr.args.iter_mut().enumerate().all(|(at, arg)| {
                self.clean(
                    if has_base && at == 0 {
                        role
                    } else {
                        Role::Value
                    },
                    arg,
                )
            });
        let can_stand_in = !has_unwanted_type && role == Role::Value;
        if !is_clean && can_stand_in {
            let value = self.sample.value_of(expr);
            let kind = if expr.ty.is_plain() {
                Kind::Opaque
            } else {
                Kind::Literal
            };
            *expr = Expr::leaf(expr.ty.clone(), kind(value));
        }
        is_clean || can_stand_in
    }

    fn apply(&self, program: &mut Program) {
        retain(program, |stmt| {
            (stmt.exprs_mut().into_iter()).all(|(role, it)| self.clean(role, it))
        });
        for result in program.functions.iter_mut().flat_map(|it| &mut it.result) {
            self.clean(Role::Value, result);
        }
    }
}

/// Calls `rewrite` with each block, after those in it.
pub(super) fn each_block(program: &mut Program, mut rewrite: impl FnMut(&mut Block)) {
    fn visit(block: &mut Block, rewrite: &mut impl FnMut(&mut Block)) {
        (block.iter_mut().flat_map(Stmt::blocks_mut)).for_each(|it| visit(it, rewrite));
        rewrite(block);
    }
    (program.functions.iter_mut()).for_each(|it| visit(&mut it.body, &mut rewrite));
}

pub(super) fn retain(program: &mut Program, mut keeps: impl FnMut(&mut Stmt) -> bool) {
    each_block(program, |block| block.retain_mut(&mut keeps));
}

impl Sample {
    /// The first value that an expression had. One that never ran gets ones.
    pub(super) fn value_of(&self, expr: &Expr) -> crate::tree::Value {
        let seen = self.trace.values.get(expr.id).cloned().flatten();
        seen.unwrap_or_else(|| expr.ty.filled(1))
    }

    /// Takes the uses of variables that have lost their declarations out of a copy of the program.
    pub(super) fn mend(&self, mut program: Program) -> Program {
        loop {
            let locals = program.locals();
            let is_lost = |var| !self.program[var].space.is_global() && !locals.contains(&var);
            let purge = Purge {
                sample: self,
                is_unwanted: &|it| it.var().is_some_and(is_lost),
                is_unwanted_type: &|_| false,
            };
            purge.apply(&mut program);
            if program.locals().len() == locals.len() {
                return program;
            }
        }
    }

    /// As much of the program as can stay without a feature, if that is a defined program.
    pub fn without(&self, feature: Feature) -> Option<Self> {
        let (old, mut program) = (&self.program, self.program.clone());
        program.each_stmt_mut(|stmt| match (feature, stmt) {
            (
                Feature::Form(Form::Unroll),
                Stmt::Loop {
                    form: form @ LoopForm::Unrolled,
                    ..
                },
            ) => {
                *form = LoopForm::For;
            }
            (Feature::Form(Form::FallThrough), Stmt::Switch(_, cases)) => {
                cases.iter_mut().for_each(|it| it.falls_through = false);
            }
            _ => {}
        });
        program.row_major &= feature != Form::RowMajor.into();
        if feature == Form::Fragment.into() {
            program.launch = Launch::Compute { size: 2, groups: 1 };
        }
        let is_unwanted_type = |ty: &Type| Features::of_type(ty).has(feature);
        retain(&mut program, |stmt| {
            !Features::of_stmt(stmt, old).has(feature)
                && !stmt
                    .declared()
                    .is_some_and(|it| is_unwanted_type(&old[it].ty))
        });
        let is_unwanted = |expr: &Expr| {
            Features::of_expr(expr, old).has(feature)
                || is_unwanted_type(&expr.ty)
                || feature == Form::Barrier.into() && needs_barrier(expr, old)
        };
        let purge = Purge {
            sample: self,
            is_unwanted: &is_unwanted,
            is_unwanted_type: &is_unwanted_type,
        };
        purge.apply(&mut program);
        repaired(self.mend(program)).filter(|it| !it.features().has(feature))
    }
}

fn needs_barrier(expr: &Expr, program: &Program) -> bool {
    matches!(expr.kind, Kind::Neighbour(_))
        || Features::of_expr(expr, program).has(Form::GroupAtomic)
}
