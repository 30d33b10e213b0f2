//! Runs two instructions as one, where the second alone reads the result of the first.
//!
//! That result then never leaves the processor's registers. Where a lane is undefined or must be
//! kept, the two run one after the other.

use rustc_hash::FxHashSet;

use super::code::Step;
use super::compute::on_whole_batch;
use super::processor::Vectors;
use super::registers::Named;
use crate::arithmetic::{
    Apply, FloatOp, Formula, Ignore, IntegerOp, Operation, Visitor, WILD, Width,
};
use crate::ir::{Action, Block, Program, Register, Role};

#[derive(Clone, Copy)]
pub(super) enum Pair {
    /// `second(first(a, b), c)`.
    Integers([IntegerOp; 2], Named<3>),
    /// The offset of an element, from its index, the length of its array and a stride. No element's
    /// offset saturates.
    Element(Named<3>),
    /// A test of words, and the taint that it is the condition of. That seldom holds, and the taint
    /// is then a copy, to the result that is named.
    Guard {
        test: Test,
        named: Named<3>,
        from: Register,
    },
    /// What is left of a branch that became selections: its condition is required and then frozen.
    Decision { to: Register, from: Register },
}

#[derive(Clone, Copy)]
pub(super) enum Test {
    Float(FloatOp),
    Integer(IntegerOp),
}

impl Test {
    fn accept<V: Visitor>(self, visitor: V) -> Option<V::Output> {
        match self {
            Self::Float(op) => as_float_test(op, visitor),
            Self::Integer(op) => as_integer_test(op, visitor),
        }
    }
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
family!(as_float_test, FloatOp: PartlyNan Equal Less LessEqual);
family!(as_integer_test, IntegerOp: Equal LessEqual SignedLess);

/// For each instruction of a block, the pair that it starts, if any. Registers from `temporaries` on
/// hold nothing at the block's end.
pub(super) fn find(program: &Program, block: &Block, temporaries: Register) -> Vec<Option<Pair>> {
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
            pairs[index - 1] = Pair::of(&first.action, &second.action, is_dead)
                .or_else(|| Pair::element(program, [&first.action, &second.action], is_dead));
        }
        live.extend(second.action.registers(Role::Read));
    }
    pairs
}

/// The operation, the result and the operands of an instruction that works on words.
fn on_words(action: &Action) -> Option<(IntegerOp, Register, [Register; 3])> {
    let &Action::Compute {
        operation: Operation::Integer(op),
        to,
        operands: [a, b, c],
    } = action
    else {
        return None;
    };
    (a.width == Width::WORD || op.ignores_width(a.width)).then_some((
        op,
        to.low,
        [a.low, b.low, c.low],
    ))
}

impl Pair {
    fn of(
        first: &Action,
        second: &Action,
        is_dead: impl Fn(Register, Register) -> bool,
    ) -> Option<Self> {
        if let (&Action::Require { value, .. }, &Action::Freeze { to, from }) = (first, second) {
            return (value == from).then_some(Self::Decision { to, from });
        }
        if let &Action::Compute {
            operation,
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
            let test = match operation {
                Operation::Float(op) => Test::Float(op),
                Operation::Integer(op) => Test::Integer(op),
                _ => return None,
            };
            let is_known = operands[0].width == Width::WORD && test.accept(Ignore).is_some();
            let is_alone = condition == between.low && from != condition && is_dead(condition, to);
            let named = Named::new(to, operands.map(|operand| operand.low));
            return (is_known && is_alone).then_some(Self::Guard { test, named, from });
        }
        let ((first, between, [a, b, _]), (second, to, [x, y, _])) =
            (on_words(first)?, on_words(second)?);
        let c = if x == between { y } else { x };
        let is_known = as_first(first, Ignore)
            .and(as_second(second, Ignore))
            .is_some();
        let is_alone = (x == between) != (y == between) && is_dead(between, to);
        (is_known && is_alone).then(|| Self::Integers([first, second], Named::new(to, [a, b, c])))
    }

    fn element(
        program: &Program,
        [first, second]: [&Action; 2],
        is_dead: impl Fn(Register, Register) -> bool,
    ) -> Option<Self> {
        let (
            (IntegerOp::Bound, between, [index, length, _]),
            (IntegerOp::Scale, to, [bounded, stride, most]),
        ) = (on_words(first)?, on_words(second)?)
        else {
            return None;
        };
        let is_alone = bounded == between && is_dead(between, to);
        (is_alone && program.known(length)? <= program.known(most)?)
            .then(|| Self::Element(Named::new(to, [index, length, stride])))
    }

    /// `apart` runs the two instructions one after the other.
    pub(super) fn step<'a>(self, vectors: Vectors, apart: Step<'a>) -> Step<'a> {
        let parts = |named| Parts {
            named,
            vectors,
            apart,
        };
        let step = match self {
            Self::Element(named) => Some(element(parts(named))),
            Self::Decision { to, from } => Some(decision(parts(Named::new(to, [from; 3])))),
            Self::Integers([first, second], named) => {
                as_first(first, First(parts(named), second)).flatten()
            }
            Self::Guard { test, named, from } => test.accept(Guard(parts(named), from)),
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

fn element(parts: Parts) -> Step {
    on_whole_batch(
        parts.vectors,
        parts.named,
        #[inline(always)]
        |width, index, length, stride| {
            let bounded = IntegerOp::Bound.accept(Apply(width, [index, length, 0]));
            IntegerOp::Scale.accept(Apply(width, [bounded, stride, (WILD - 1).into()]))
        },
        parts.apart,
    )
}

fn decision(
    Parts {
        named,
        vectors,
        apart,
    }: Parts,
) -> Step {
    vectors.step(
        #[inline(always)]
        move |run| {
            if run.has_undefined(&named) {
                return apart(run);
            }
            run.copy(named.to(), named.operands()[0]);
            Ok(())
        },
    )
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
                if run.holds_anywhere(&named, test) || run.has_undefined(&named) {
                    return apart(run);
                }
                run.copy(named.to(), from);
                Ok(())
            },
        )
    }
}
