//! Puts one fixed operation in the place of another, to learn whether a fault needs that one.

use crate::Sample;
use crate::tree::{Expr, Kind, Op, Program};

impl Sample {
    /// The programs in which one operation has given way to `max` of one of its operands and zero.
    pub fn with_max_for_an_operation(&self) -> impl Iterator<Item = Self> {
        let mut changes = Vec::new();
        self.program.each_expr(|old| {
            let is_number = old.ty.scalar().is_integer() || old.ty.scalar().is_float();
            let is_other = matches!(old.kind, Kind::Op(op) if op != Op::Max);
            if is_other && is_number && old.ty.is_plain() {
                let operands = old.args.iter().filter(|it| it.ty == old.ty);
                changes.extend(operands.map(|it| (old, it.clone().with_number(Op::Max, 0))));
            }
        });
        (changes.into_iter()).filter_map(|(old, new)| Self::checked(self.replacing(old, &new)))
    }

    /// A copy of the program with `new` in the place of one of its expressions.
    pub(super) fn replacing(&self, old: &Expr, new: &Expr) -> Program {
        let mut program = self.program.clone();
        program.each_expr_mut(|it| {
            if it.id == old.id {
                *it = new.clone();
            }
        });
        program
    }
}
