//! Instructions that only read and write registers.
//!
//! Each computes whole chunks, whether or not their lanes are active or defined. If an active one is
//! not defined, [`definedness`] first works out which bits of the result will be undefined.

use std::hint::select_unpredictable;

use numerics::float::Rounding;

use super::batch::Run;
use super::code::Step;
use super::definedness;
use super::fault::OrHalt;
use super::lanes::{Chunk, Lanes, each_in_chunk};
use super::processor::Vectors;
use super::registers::Named;
use crate::arithmetic::{
    Conversion, Formula, GeometryOp, MathOp, Number, Operation, UNSURE, Visitor, Width,
};
use crate::ir::{Origin, Register, Scalar, Violation};

#[derive(Clone, Copy)]
pub(super) struct Computation {
    pub operation: Operation,
    pub to: Scalar,
    pub operands: [Scalar; 3],
    pub vectors: Vectors,
}

impl Computation {
    /// The plain way, a lane at a time.
    pub(super) fn by_lane(self) -> Step<'static> {
        let Self {
            operation,
            to,
            operands,
            ..
        } = self;
        let settle = definedness::step(self);
        Box::new(move |run| {
            settle(run)?;
            let registers = &mut *run.registers;
            run.active.each(|lane| {
                let values = operands.map(|operand| registers.bits(operand, lane));
                let result = operation.evaluate(operands[0].width, values);
                registers.set_word(to.low, lane, result as u32);
                if to.is_wide() {
                    registers.set_word(to.high, lane, (result >> 32) as u32);
                }
            });
            Ok(())
        })
    }

    /// The quick way, where the operation has one.
    pub(super) fn quickly(self) -> Option<Step<'static>> {
        #[cfg(target_arch = "x86_64")]
        if let Vectors::Avx2(detected) | Vectors::Avx512(detected) = self.vectors
            && let Some(step) = super::f16c::step(self, detected)
        {
            return Some(step);
        }
        let width = self.operands[0].width;
        Some(match (self.operation, width) {
            (Operation::Integer(op), _) if width == Width::WORD || op.ignores_width(width) => {
                op.accept(Narrow::<32>(self))
            }
            (Operation::Integer(op), Width::BYTE) => op.accept(Narrow::<8>(self)),
            (Operation::Integer(op), Width::HALF) => op.accept(Narrow::<16>(self)),
            (Operation::Integer(op), Width::LONG) => op.accept(Wide::<64>(self)),
            (Operation::Loose(op), _) => op.loosely(Narrow::<32>(self))?,
            (Operation::Float(op), Width::HALF) => op.accept(Narrow::<16>(self)),
            (Operation::Float(op), Width::WORD) => op.accept(Narrow::<32>(self)),
            (Operation::Float(op), Width::LONG) => op.accept(Wide::<64>(self)),
            (Operation::Geometry(GeometryOp::Length), _) => {
                GeometryOp::Length.accept(Narrow::<32>(self))
            }
            (Operation::Geometry(op), _) => op.accept(Wide::<64>(self)),
            (Operation::Math(_), _) if !self.vectors.has_fma() => return None,
            (Operation::Math(op), Width::HALF) => op.estimate(Estimated::<16>(self, op))?,
            (Operation::Math(op), Width::WORD) => op.estimate(Estimated::<32>(self, op))?,
            (Operation::Convert(conversion), _) => self.convert(conversion)?,
            _ => return None,
        })
    }

    fn named(self) -> Named<3> {
        Named::new(self.to.low, self.operands.map(|operand| operand.low))
    }

    /// A step that gives each chunk of the result by `value`.
    pub(super) fn by_chunks(
        self,
        value: impl Fn([&Chunk; 3]) -> Chunk + Copy + Sync + 'static,
    ) -> Step<'static> {
        let (named, settle) = (self.named(), definedness::step(self));
        self.vectors.step(
            #[inline(always)]
            move |run| {
                if run.has_undefined(&named) {
                    settle(run)?;
                }
                run.set_chunks(&named, value);
                Ok(())
            },
        )
    }

    fn convert(self, conversion: Conversion) -> Option<Step<'static>> {
        macro_rules! common {
            ($($kind:ident: $from:ident $bits:literal => $to:ident $result:literal $rounding:ident,)*) => {$({
                const KNOWN: Conversion = Conversion {
                    from: Number::$from,
                    to: Number::$to,
                    width: Width($result),
                    rounding: Rounding::$rounding,
                };
                if conversion == KNOWN && self.operands[0].width == Width($bits) {
                    return Some($kind::<$bits>(self).visit(
                        #[inline(always)]
                        |width, a, _, _| KNOWN.evaluate(width, a),
                    ));
                }
            })*};
        }
        common! {
            Narrow: Unsigned 32 => Float 32 NearestEven,
            Narrow: Unsigned 16 => Float 32 NearestEven,
            Narrow: Unsigned 8 => Float 32 NearestEven,
            Narrow: Signed 32 => Float 32 NearestEven,
            Narrow: Signed 16 => Float 32 NearestEven,
            Narrow: Signed 8 => Float 32 NearestEven,
            Narrow: Unsigned 32 => Float 16 NearestEven,
            Narrow: Unsigned 16 => Float 16 NearestEven,
            Narrow: Unsigned 8 => Float 16 NearestEven,
            Narrow: Signed 8 => Float 16 NearestEven,
            Narrow: Signed 32 => Float 16 NearestEven,
            Narrow: Signed 16 => Float 16 NearestEven,
            Narrow: Float 32 => Unsigned 32 TowardZero,
            Narrow: Float 32 => Signed 32 TowardZero,
            Narrow: Float 32 => Unsigned 16 TowardZero,
            Narrow: Float 32 => Signed 16 TowardZero,
            Narrow: Float 32 => Unsigned 8 TowardZero,
            Narrow: Float 32 => Signed 8 TowardZero,
            Narrow: Float 32 => Unsigned 8 NearestEven,
            Narrow: Float 32 => Signed 32 NearestEven,
            Narrow: Float 16 => Unsigned 16 TowardZero,
            Narrow: Float 16 => Signed 16 TowardZero,
            Narrow: Float 16 => Unsigned 32 TowardZero,
            Narrow: Float 16 => Signed 32 TowardZero,
            Narrow: Float 16 => Float 32 NearestEven,
            Narrow: Float 32 => Float 16 NearestEven,
            Narrow: Signed 16 => Signed 32 TowardZero,
            Wide: Signed 64 => Signed 32 TowardZero,
            Wide: Signed 32 => Float 64 NearestEven,
            Wide: Unsigned 32 => Float 64 NearestEven,
            Wide: Float 32 => Float 64 NearestEven,
            Wide: Float 64 => Float 32 NearestEven,
            Wide: Float 64 => Signed 32 TowardZero,
            Wide: Float 64 => Unsigned 32 TowardZero,
        }
        None
    }
}

/// Makes a step from a formula, for operands and results that take one register each.
struct Narrow<const BITS: u32>(Computation);

/// The same where the operands or the result take two.
struct Wide<const BITS: u32>(Computation);

/// The same as [`Narrow`], for a formula that leaves some lanes to the math library.
struct Estimated<const BITS: u32>(Computation, MathOp);

/// A step for a formula on words, where no lane is undefined or must be kept. That is most of the
/// instructions that run. It leaves the rest to `general`.
pub(super) fn on_whole_batch<'a>(
    vectors: Vectors,
    named: Named<3>,
    formula: impl Formula,
    general: Step<'a>,
) -> Step<'a> {
    vectors.step(
        #[inline(always)]
        move |run| {
            let is_done = !run.has_undefined(&named)
                && (named.to() >= run.keep_below
                    && (run.registers).compute_quickly(&named, run.is_wide, formula)
                    || run.lone.is_some_and(
                        #[inline(always)]
                        |lane| run.registers.compute_lane(&named, lane, formula),
                    ));
            if is_done { Ok(()) } else { general(run) }
        },
    )
}

impl<const BITS: u32> Visitor for Narrow<BITS> {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let general = self.0.by_chunks(
            #[inline(always)]
            move |operands| Chunk::apply(formula, Width(BITS), operands),
        );
        if const { BITS != 32 } {
            return general;
        }
        on_whole_batch(self.0.vectors, self.0.named(), formula, general)
    }
}

impl<const BITS: u32> Visitor for Estimated<BITS> {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let op = self.1;
        self.0.by_chunks(
            #[inline(always)]
            move |operands| {
                let mut results = Chunk::apply(formula, Width(BITS), operands);
                if results.0.iter().fold(0, |most, &bits| bits.max(most)) == UNSURE {
                    results = ask_library(op, Width(BITS), operands, results);
                }
                results
            },
        )
    }
}

#[inline(never)]
fn ask_library(op: MathOp, width: Width, operands: [&Chunk; 3], mut results: Chunk) -> Chunk {
    // Neighbours often have the same operands.
    let mut last = None;
    each_in_chunk(results.test(|bits| bits == UNSURE), |lane| {
        let values = operands.map(|chunk| width.wrap(chunk.0[lane].into()));
        let known = last.filter(|&(earlier, _)| earlier == values);
        let result = known.map_or_else(|| Operation::Math(op).evaluate(width, values), |it| it.1);
        (last, results.0[lane]) = (Some((values, result)), result as u32);
    });
    results
}

impl<const BITS: u32> Visitor for Wide<BITS> {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let Computation {
            to,
            operands: [a, b, c],
            vectors,
            ..
        } = self.0;
        let (settle, operands) = (
            definedness::step(self.0),
            [a.low, a.high, b.low, b.high, c.low, c.high],
        );
        vectors.step(
            #[inline(always)]
            move |run| {
                if run.is_undefined(operands) || run.is_undefined([to.low, to.high]) {
                    settle(run)?;
                }
                let registers = &*run.registers;
                if operands.iter().all(|&it| registers.uniform(it).is_some()) {
                    let [a, b, c] = [a, b, c].map(|it| registers.bits(it, 0));
                    let result = formula(Width(BITS), a, b, c);
                    run.splat(to.low, result as u32);
                    if to.is_wide() {
                        run.splat(to.high, (result >> 32) as u32);
                    }
                    return Ok(());
                }
                for register in to.registers() {
                    let keeps = register < run.keep_below || operands.contains(&register);
                    run.registers.prepare(register, keeps);
                }
                for chunk in run.chunks.clone() {
                    let halves = |scalar: Scalar| {
                        (
                            run.registers.chunk(scalar.low, chunk),
                            run.registers.chunk(scalar.high, chunk),
                        )
                    };
                    let join = |(low, high): (&Chunk, &Chunk), lane: usize| {
                        Width(BITS).wrap(u64::from(high.0[lane]) << 32 | u64::from(low.0[lane]))
                    };
                    let (a, b, c, mut high) = (halves(a), halves(b), halves(c), Chunk::ZERO);
                    let low = Chunk::from_fn(
                        #[inline(always)]
                        |lane| {
                            let result =
                                formula(Width(BITS), join(a, lane), join(b, lane), join(c, lane));
                            high.0[lane] = (result >> 32) as u32;
                            result as u32
                        },
                    );
                    run.set_chunk(to.low, chunk, &low);
                    if to.is_wide() {
                        run.set_chunk(to.high, chunk, &high);
                    }
                }
                Ok(())
            },
        )
    }
}

/// The formula of a selection.
#[inline(always)]
pub(super) fn choose(_: Width, test: u64, if_set: u64, if_clear: u64) -> u64 {
    select_unpredictable(test as u32 == 0, if_clear as u32, if_set as u32).into()
}

impl Run<'_, '_> {
    /// Whether any of these has an undefined bit in an active lane.
    #[inline(always)]
    pub(super) fn is_undefined<const N: usize>(&self, registers: [Register; N]) -> bool {
        (self.registers.undefined_in(registers) & self.active).any()
    }

    /// The same, for the registers of an instruction.
    #[inline(always)]
    pub(super) fn has_undefined<const N: usize>(&self, named: &Named<N>) -> bool {
        self.registers.has_shadows() && (self.registers.undefined_among(named) & self.active).any()
    }

    /// Sets the bits of the active lanes of a chunk, in a register that has been prepared. Like the
    /// next two, it leaves their definedness alone.
    #[inline(always)]
    pub(super) fn set_chunk(&mut self, to: Register, chunk: usize, new: &Chunk) {
        let mask = (to < self.keep_below).then_some(&self.mask[chunk]);
        self.registers.set_chunk(to, chunk, new, mask);
    }

    /// Sets the bits of the active lanes, from the chunks of some operands.
    #[inline(always)]
    pub(super) fn set_chunks<const N: usize>(
        &mut self,
        named: &Named<N>,
        value: impl Fn([&Chunk; N]) -> Chunk,
    ) {
        let mask = (named.to() < self.keep_below).then_some(&self.mask);
        self.registers
            .compute(named, self.chunks.clone(), mask, value);
    }

    #[inline(always)]
    pub(super) fn splat(&mut self, to: Register, bits: u32) {
        if to < self.keep_below {
            self.set_chunks(&Named::new(to, []), |[]| Chunk::splat(bits));
        } else {
            self.registers.splat(to, bits);
        }
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, to: Register, from: Register) {
        if to != from {
            self.set_chunks(
                &Named::new(to, [from]),
                #[inline(always)]
                |[from]| *from,
            );
            self.registers.copy_definedness(to, from, self.active);
        }
    }

    #[inline(always)]
    pub(super) fn select(&mut self, named: &Named<3>) {
        if self.has_undefined(named) {
            let [condition, if_set, if_clear] = named.operands();
            definedness::select(
                self.registers,
                self.active,
                named.to(),
                condition,
                [if_set, if_clear],
            );
        }
        self.set_chunks(
            named,
            #[inline(always)]
            |operands| Chunk::apply(choose, Width::WORD, operands),
        );
    }

    /// Whether a test of an instruction's operands holds in any active lane.
    #[inline(always)]
    pub(super) fn holds_anywhere(&self, named: &Named<3>, test: impl Formula) -> bool {
        (self.registers).holds_anywhere(named, (self.chunks.clone(), &self.mask), test)
    }

    /// The active lanes in which a condition that is seldom set is set.
    #[inline(always)]
    fn rare_lanes(&self, condition: Register) -> Lanes {
        if self.registers.uniform(condition) == Some(0) {
            return Lanes::NONE;
        }
        let mut any = Chunk::ZERO;
        for chunk in self.chunks.clone() {
            any.include(self.registers.chunk(condition, chunk), &self.mask[chunk]);
        }
        if any.union() == 0 {
            return Lanes::NONE;
        }
        (self.registers).lanes_where(condition, self.active, |value| value != 0)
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
        let set = self.rare_lanes(condition);
        // The bits stay as they are, so that a test that allows the finding sees the usual result.
        if set.any() {
            let origin = self.origin(origin);
            self.registers.mark_undefined(to, set, bits, origin);
        }
        let unknown = self.registers.undefined(condition) & self.active;
        if unknown.any() {
            definedness::spread(self.registers, unknown, to, bits, condition);
        }
    }

    #[inline(always)]
    pub(super) fn forbid(&self, condition: Register, violation: &Violation) -> OrHalt {
        match (self.rare_lanes(condition) & !self.registers.undefined(condition)).first() {
            None => Ok(()),
            Some(lane) => self.report(violation.kind, lane, violation.rule, || {
                (violation.message.into(), None)
            }),
        }
    }
}
