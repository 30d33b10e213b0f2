//! The difference of a float across a quad, which is what a derivative is.

use super::batch::Run;
use super::code::Step;
use super::lanes::{Chunk, Lanes};
use super::processor::Vectors;
use super::registers::Named;
use super::tracked::Tracked;
use crate::arithmetic::{Apply, FloatOp, Operation, Partial, Width};
use crate::ir::{QuadDifference, QuadLine};

impl Lanes {
    /// The lanes of the quads that are wholly among these.
    #[inline(always)]
    pub(super) fn whole_quads(self) -> Self {
        const FIRSTS: u128 = u128::MAX / 15;
        let pairs = self.0 & self.0 >> 1;
        Self((pairs & pairs >> 2 & FIRSTS) * 15)
    }
}

pub(super) fn step<'a>(vectors: Vectors, takes_shortcuts: bool, it: QuadDifference) -> Step<'a> {
    let named = Named::new(it.to, [it.from]);
    // The lanes are constants in each closure, so that it becomes two permutations of a vector.
    macro_rules! among {
        ($($axis:literal $line:ident),*) => {
            match (it.axis, it.line) {
                $(($axis, QuadLine::$line) if takes_shortcuts => vectors.pure(
                    #[inline(always)]
                    move |run| {
                        if run.active.whole_quads() != run.active || run.has_undefined(&named) {
                            return run.subtract_across_quads(&it);
                        }
                        run.set_chunks(
                            &named,
                            #[inline(always)]
                            |[values]| differences(values, $axis, QuadLine::$line),
                        );
                    },
                ),)*
                _ => vectors.pure(move |run| run.subtract_across_quads(&it)),
            }
        };
    }
    among!(0 Own, 1 Own, 0 First, 1 First)
}

#[inline(always)]
fn differences(values: &Chunk, axis: u32, line: QuadLine) -> Chunk {
    let [ends, starts] = [
        Chunk::from_fn(|lane| values.0[line.lanes(lane, axis)[0]]),
        Chunk::from_fn(|lane| values.0[line.lanes(lane, axis)[1]]),
    ];
    Chunk::apply(
        #[inline(always)]
        |width, a, b, c| FloatOp::Subtract.accept(Apply(width, [a, b, c])),
        Width::WORD,
        [&ends, &starts, &Chunk::ZERO],
    )
}

impl Run<'_, '_> {
    #[inline(never)]
    fn subtract_across_quads(&mut self, it: &QuadDifference) {
        let missing = Tracked::undefined(u32::MAX.into(), self.origin(it.origin));
        self.active.each(|lane| {
            let [end, start] =
                it.line
                    .lanes(lane, it.axis)
                    .map(|source| match self.active.has(source) {
                        true => self.registers.get_word(it.from, source),
                        false => missing,
                    });
            let operands = [end.value, start.value, Partial::default()];
            let value = Operation::Float(FloatOp::Subtract).evaluate_partial(Width::WORD, operands);
            (self.registers).put_word(it.to, lane, Tracked::derived(value, &[end, start]));
        });
    }
}
