//! Instructions that only read and write registers.
//!
//! Each computes whole chunks, whether or not their lanes are active or defined. If any is not,
//! [`definedness`] then works out which bits of the result are undefined.

use numerics::float::Rounding;

use super::batch::Run;
use super::code::{Step, vectorized};
use super::definedness;
use super::fault::OrHalt;
use super::lanes::Chunk;
use crate::arithmetic::{Conversion, Formula, Number, Operation, Visitor, Width};
use crate::ir::{Origin, Register, Scalar, Violation};

#[derive(Clone, Copy)]
pub(super) struct Computation {
    pub operation: Operation,
    pub to: Scalar,
    pub operands: [Scalar; 3],
}

pub(super) fn step(operation: Operation, to: Scalar, operands: [Scalar; 3]) -> Step<'static> {
    let (computation, width) = (
        Computation {
            operation,
            to,
            operands,
        },
        operands[0].width,
    );
    match (operation, width) {
        (Operation::Integer(op), _) if width == Width::WORD || op.ignores_width(width) => {
            op.accept(Narrow::<32>(computation))
        }
        (Operation::Float(op), Width::WORD) => op.accept(Narrow::<32>(computation)),
        (Operation::Integer(op), Width::HALF) => op.accept(Narrow::<16>(computation)),
        (Operation::Float(op), Width::HALF) => op.accept(Narrow::<16>(computation)),
        (Operation::Integer(op), Width::LONG) => op.accept(Longs(computation)),
        (Operation::Float(op), Width::LONG) => op.accept(Longs(computation)),
        (Operation::Convert(conversion), _) => convert(computation, conversion),
        _ => ByLane(computation).visit(move |width, a, b, c| operation.evaluate(width, [a, b, c])),
    }
}

fn convert(computation: Computation, conversion: Conversion) -> Step<'static> {
    macro_rules! common {
        ($($from:ident $bits:literal => $to:ident $result:literal $rounding:ident,)*) => {$({
            const KNOWN: Conversion = Conversion {
                from: Number::$from,
                to: Number::$to,
                width: Width($result),
                rounding: Rounding::$rounding,
            };
            if conversion == KNOWN && computation.operands[0].width == Width($bits) {
                return Narrow::<$bits>(computation).visit(
                    #[inline(always)]
                    |width, a, _, _| KNOWN.evaluate(width, a),
                );
            }
        })*};
    }
    common! {
        Unsigned 32 => Float 32 NearestEven,
        Signed 32 => Float 32 NearestEven,
        Float 32 => Unsigned 32 TowardZero,
        Float 32 => Signed 32 TowardZero,
        Float 16 => Float 32 NearestEven,
        Float 32 => Float 16 NearestEven,
        Unsigned 32 => Float 16 NearestEven,
        Signed 32 => Float 16 NearestEven,
    }
    ByLane(computation).visit(move |width, a, _, _| conversion.evaluate(width, a))
}

/// Makes a step from a formula, for operands and results that take one register each.
struct Narrow<const BITS: u32>(Computation);

/// The same for 64 bits.
struct Longs(Computation);

/// The same for any width, or for a formula too slow to spend on inactive lanes.
struct ByLane(Computation);

impl<const BITS: u32> Visitor for Narrow<BITS> {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let (to, [a, b, c]) = (self.0.to.low, self.0.operands.map(|operand| operand.low));
        let settle = definedness::step(self.0);
        vectorized(
            #[inline(always)]
            move |run| {
                run.set_chunks(
                    to,
                    [a, b, c],
                    #[inline(always)]
                    |[a, b, c]| {
                        Chunk::from_fn(
                            #[inline(always)]
                            |lane| {
                                // An inactive lane may hold a wider value.
                                let of = |chunk: &Chunk| Width(BITS).wrap(chunk.0[lane].into());
                                formula(Width(BITS), of(a), of(b), of(c)) as u32
                            },
                        )
                    },
                );
                if run.registers.any_undefined([to, a, b, c]) {
                    return settle(run);
                }
                Ok(())
            },
        )
    }
}

impl Visitor for Longs {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let Computation {
            to,
            operands: [a, b, c],
            ..
        } = self.0;
        let settle = definedness::step(self.0);
        vectorized(
            #[inline(always)]
            move |run| {
                for chunk in run.chunks.clone() {
                    let halves = |scalar: Scalar| {
                        (
                            run.registers.chunk(scalar.low, chunk),
                            run.registers.chunk(scalar.high, chunk),
                        )
                    };
                    let join = |(low, high): (&Chunk, &Chunk), lane: usize| {
                        u64::from(high.0[lane]) << 32 | u64::from(low.0[lane])
                    };
                    let (a, b, c, mut high) = (halves(a), halves(b), halves(c), Chunk::ZERO);
                    let low = Chunk::from_fn(
                        #[inline(always)]
                        |lane| {
                            let result =
                                formula(Width::LONG, join(a, lane), join(b, lane), join(c, lane));
                            high.0[lane] = (result >> 32) as u32;
                            result as u32
                        },
                    );
                    run.set_chunk(to.low, chunk, low);
                    if to.is_wide() {
                        run.set_chunk(to.high, chunk, high);
                    }
                }
                if run
                    .registers
                    .any_undefined([to.low, to.high, a.low, a.high, b.low, b.high, c.low, c.high])
                {
                    return settle(run);
                }
                Ok(())
            },
        )
    }
}

impl Visitor for ByLane {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let Computation {
            to,
            operands: [a, b, c],
            ..
        } = self.0;
        let settle = definedness::step(self.0);
        Box::new(move |run| {
            let registers = &mut *run.registers;
            run.active.each(|lane| {
                let result = formula(
                    a.width,
                    registers.bits(a, lane),
                    registers.bits(b, lane),
                    registers.bits(c, lane),
                );
                registers.set_word(to.low, lane, result as u32);
                if to.is_wide() {
                    registers.set_word(to.high, lane, (result >> 32) as u32);
                }
            });
            settle(run)
        })
    }
}

impl Run<'_, '_> {
    /// Sets the bits of the active lanes of a chunk. It leaves their definedness alone.
    #[inline(always)]
    fn set_chunk(&mut self, to: Register, chunk: usize, new: Chunk) {
        let old = self.registers.chunk_mut(to, chunk);
        if to < self.keep_below {
            old.blend(&new, &self.mask[chunk % 4])
        } else {
            *old = new
        }
    }

    /// The same for every chunk that has active lanes, from the chunks of some operands.
    #[inline(always)]
    fn set_chunks<const N: usize>(
        &mut self,
        to: Register,
        operands: [Register; N],
        value: impl Fn([&Chunk; N]) -> Chunk,
    ) {
        let mask = (to < self.keep_below).then_some(&self.mask);
        self.registers
            .compute(to, operands, self.chunks.clone(), mask, value);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, to: Register, from: Register) {
        self.set_chunks(
            to,
            [from],
            #[inline(always)]
            |[from]| *from,
        );
        self.registers.copy_definedness(to, from, self.active);
    }

    #[inline(always)]
    pub(super) fn select(
        &mut self,
        to: Register,
        condition: Register,
        [if_set, if_clear]: [Register; 2],
    ) {
        self.set_chunks(
            to,
            [condition, if_set, if_clear],
            #[inline(always)]
            |[test, if_set, if_clear]| {
                let mut result = *if_set;
                result.blend(if_clear, &Chunk::mask(|lane| test.0[lane] == 0));
                result
            },
        );
        let registers = &mut *self.registers;
        if registers.any_undefined([to, condition, if_set, if_clear]) {
            definedness::select(registers, self.active, to, condition, [if_set, if_clear]);
        }
    }

    #[inline(always)]
    pub(super) fn taint(
        &mut self,
        to: Register,
        from: Register,
        condition: Register,
        bits: u32,
        origin: Origin,
    ) {
        self.copy(to, from);
        let set = self
            .registers
            .lanes_where(condition, self.active, |value| value != 0);
        // The bits stay as they are, so that a test that allows the finding sees the usual result.
        if set.any() {
            self.registers.mark_undefined(to, set, bits, origin);
        }
        let unknown = self.registers.undefined(condition) & self.active;
        if unknown.any() {
            definedness::spread(self.registers, unknown, to, bits, condition);
        }
    }

    #[inline(always)]
    pub(super) fn forbid(&self, condition: Register, violation: &'static Violation) -> OrHalt {
        let defined = self.active & !self.registers.undefined(condition);
        match self
            .registers
            .lanes_where(condition, defined, |value| value != 0)
            .first()
        {
            None => Ok(()),
            Some(lane) => self.report(violation.kind, lane, violation.rule, || {
                (violation.message.into(), None)
            }),
        }
    }
}
