//! Runs two instructions as one, where the second alone reads the result of the first.
//!
//! That result then never leaves the processor's registers. Where a lane is undefined or must be
//! kept, the two run one after the other.

use rustc_hash::FxHashSet;

use super::code::{Step, Vectors};
use super::compute::on_whole_batch;
use super::lanes::CHUNK_LANES;
use super::registers::Named;
use crate::arithmetic::{Apply, FloatOp, Formula, Ignore, IntegerOp, Operation, Visitor, Width};
use crate::ir::{Action, Block, Register, Role};

#[derive(Clone, Copy)]
pub(super) enum Pair {
    /// `second(first(a, b), c)`.
    Integers([IntegerOp; 2], Named<3>),
    /// A test of float32 operands, and the taint that it is the condition of. That seldom holds, and
    /// the taint is then a copy, to the result that is named.
    Guard {
        test: FloatOp,
        named: Named<3>,
        from: Register,
    },
}

/// Makes a function that gives a visitor the formula of an operation, if it is one of these.
macro_rules! family {
    ($name:ident, $kind:ident: $($op:ident)*) => {
        fn $name<V: Visitor>(op: $kind, visitor: V) -> Option<V::Output> {
            match op {
                $($kind::$op => Some(visitor.visit(
                    #[inline(always)]
                    |w, a, b, c| $kind::$op.accept(Apply(w, [a, b, c])),
                )),)*
                _ => None,
            }
        }
    };
}

family!(as_first, IntegerOp: Add Multiply And Or Xor ShiftLeft ShiftRight Less SignedLess SignedLessEqual);
// The operands of these may come in either order.
family!(as_second, IntegerOp: Add And Or Xor);
family!(as_guard, FloatOp: PartlyNan Equal Less LessEqual);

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
        if let &Action::Compute {
            operation: Operation::Float(test),
            to: between,
            operands,
        } = first
            && let &Action::Taint {
                to,
                from,
                condition,
                ..
            } = second
        {
            let is_known = operands[0].width == Width::WORD && as_guard(test, Ignore).is_some();
            let is_alone = condition == between.low && from != condition && is_dead(condition, to);
            let named = Named::new(to, operands.map(|operand| operand.low));
            return (is_known && is_alone).then_some(Self::Guard { test, named, from });
        }
        let ((first, between, [a, b]), (second, to, [x, y])) =
            (on_words(first)?, on_words(second)?);
        let c = if x == between { y } else { x };
        let is_known = as_first(first, Ignore)
            .and(as_second(second, Ignore))
            .is_some();
        let is_alone = (x == between) != (y == between) && is_dead(between, to);
        (is_known && is_alone).then(|| Self::Integers([first, second], Named::new(to, [a, b, c])))
    }

    /// `apart` has the steps of the two instructions.
    pub(super) fn step<'a>(self, vectors: Vectors, apart: [Step<'a>; 2]) -> Step<'a> {
        let apart: Step = Box::new(move |run| apart[0](run).and_then(|()| apart[1](run)));
        let parts = |named| Parts {
            named,
            vectors,
            apart,
        };
        let step = match self {
            Self::Integers([first, second], named) => {
                as_first(first, First(parts(named), second)).flatten()
            }
            Self::Guard { test, named, from } => as_guard(test, Guard(parts(named), from)),
        };
        step.expect("a pair is made of known operations")
    }
}

/// What a pair's step is made of, but for its formulas.
struct Parts<'a> {
    named: Named<3>,
    vectors: Vectors,
    apart: Step<'a>,
}

/// It has the second operation.
struct First<'a>(Parts<'a>, IntegerOp);

/// It has the first formula.
struct Second<'a, F>(Parts<'a>, F);

/// It has the register that is copied.
struct Guard<'a>(Parts<'a>, Register);

impl<'a> Visitor for First<'a> {
    type Output = Option<Step<'a>>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        as_second(self.1, Second(self.0, formula))
    }
}

impl<'a, F: Formula> Visitor for Second<'a, F> {
    type Output = Step<'a>;

    fn visit(self, second: impl Formula) -> Self::Output {
        let Self(
            Parts {
                named,
                vectors,
                apart,
            },
            first,
        ) = self;
        on_whole_batch(
            vectors,
            named,
            #[inline(always)]
            move |w, a, b, c| second(w, first(w, a, b, 0), c, 0),
            apart,
        )
    }
}

impl<'a> Visitor for Guard<'a> {
    type Output = Step<'a>;

    fn visit(self, test: impl Formula) -> Self::Output {
        let Self(
            Parts {
                named,
                vectors,
                apart,
            },
            from,
        ) = self;
        vectors.step(
            #[inline(always)]
            move |run| {
                let (registers, [a, b, c], mut set) = (&run.registers, named.operands(), 0);
                for chunk in run.chunks.clone() {
                    let (a, b, c) = (
                        registers.chunk(a, chunk),
                        registers.chunk(b, chunk),
                        registers.chunk(c, chunk),
                    );
                    for lane in 0..CHUNK_LANES {
                        let holds = test(
                            Width::WORD,
                            a.0[lane].into(),
                            b.0[lane].into(),
                            c.0[lane].into(),
                        );
                        set |= holds as u32 & run.mask[chunk % 4].0[lane];
                    }
                }
                if set != 0 || run.has_undefined(&named) {
                    return apart(run);
                }
                run.copy(named.to(), from);
                Ok(())
            },
        )
    }
}
