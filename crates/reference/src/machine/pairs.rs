//! Runs two integer instructions as one, where the second alone reads the result of the first.
//!
//! That result then never leaves the processor's registers. Where a lane is undefined or must be
//! kept, the two run one after the other.

use rustc_hash::FxHashSet;

use super::code::{Step, Vectors};
use super::compute::on_whole_batch;
use super::registers::Named;
use crate::arithmetic::{Formula, IntegerOp, Operation, Visitor, Width};
use crate::ir::{Action, Block, Register, Role};

/// `second(first(a, b), c)`.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    ops: [IntegerOp; 2],
    named: Named<3>,
}

/// Makes a function that gives a visitor the formula of an operation, if it is one of these.
macro_rules! family {
    ($name:ident: $($op:ident)*) => {
        fn $name<V: Visitor>(op: IntegerOp, visitor: V) -> Option<V::Output> {
            match op {
                $(IntegerOp::$op => Some(visitor.visit(
                    #[inline(always)]
                    |w, a, b, _| IntegerOp::$op.apply(w, a, b),
                )),)*
                _ => None,
            }
        }
    };
}

family!(as_first: Add Multiply And Or Xor ShiftLeft ShiftRight Less SignedLess SignedLessEqual);
// The operands of these may come in either order.
family!(as_second: Add And Or Xor);

/// For each instruction of a block, the pair that it starts, if any. Registers from `temporaries` on
/// hold nothing at the block's end.
pub(super) fn find(block: &Block, temporaries: Register) -> Vec<Option<Pair>> {
    let (mut block, mut live) = (block.clone(), FxHashSet::default());
    block.visit_exit_registers(&mut |&mut register, _| _ = live.insert(register));
    let mut pairs = vec![None; block.instructions.len()];
    for index in (1..pairs.len()).rev() {
        let [first, second] = &mut block.instructions[index - 1..=index] else {
            continue;
        };
        (second.action.registers(Role::Written).iter()).for_each(|it| _ = live.remove(it));
        if pairs[index].is_none() {
            let is_dead = |it, to| it == to || it >= temporaries && !live.contains(&it);
            pairs[index - 1] = Pair::of(&first.action, &second.action, is_dead);
        }
        live.extend(second.action.registers(Role::Read));
    }
    pairs
}

/// The operation, the result and the operands of an instruction that works on words.
fn on_words(action: &Action) -> Option<(IntegerOp, Register, [Register; 2])> {
    let &Action::Compute {
        operation: Operation::Integer(op),
        to,
        operands: [a, b, _],
    } = action
    else {
        return None;
    };
    (a.width == Width::WORD || op.ignores_width(a.width)).then_some((op, to.low, [a.low, b.low]))
}

impl Pair {
    fn of(
        first: &Action,
        second: &Action,
        is_dead: impl Fn(Register, Register) -> bool,
    ) -> Option<Self> {
        let ((first, between, [a, b]), (second, to, [x, y])) =
            (on_words(first)?, on_words(second)?);
        let c = if x == between { y } else { x };
        let is_known = as_first(first, Ignore)
            .and(as_second(second, Ignore))
            .is_some();
        (is_known && (x == between) != (y == between) && is_dead(between, to)).then(|| Self {
            ops: [first, second],
            named: Named::new(to, [a, b, c]),
        })
    }

    /// `apart` has the steps of the two instructions.
    pub(super) fn step<'a>(self, vectors: Vectors, apart: [Step<'a>; 2]) -> Step<'a> {
        let apart: Step = Box::new(move |run| apart[0](run).and_then(|()| apart[1](run)));
        let first = First {
            pair: self,
            vectors,
            apart,
        };
        (as_first(self.ops[0], first).flatten()).expect("a pair is made of known operations")
    }
}

struct Ignore;

impl Visitor for Ignore {
    type Output = ();

    fn visit(self, _: impl Formula) {}
}

struct First<'a> {
    pair: Pair,
    vectors: Vectors,
    apart: Step<'a>,
}

struct Second<'a, F>(First<'a>, F);

impl<'a> Visitor for First<'a> {
    type Output = Option<Step<'a>>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        as_second(self.pair.ops[1], Second(self, formula))
    }
}

impl<'a, F: Formula> Visitor for Second<'a, F> {
    type Output = Step<'a>;

    fn visit(self, second: impl Formula) -> Self::Output {
        let Self(
            First {
                pair,
                vectors,
                apart,
            },
            first,
        ) = self;
        on_whole_batch(
            vectors,
            pair.named,
            #[inline(always)]
            move |w, a, b, c| second(w, first(w, a, b, 0), c, 0),
            apart,
        )
    }
}
