//! Works out which bits of a result in a register are undefined, a chunk of lanes at a time.
//!
//! A result takes its origin from the first of its operands that is undefined.

use super::code::Step;
use super::compute::Computation;
use super::lanes::{Chunk, Lanes, each_in_chunk};
use super::registers::Registers;
use crate::arithmetic::{IntegerOp, Operation, Partial, Width};
use crate::ir::{Register, Scalar};

/// What comes before the computation of a result's bits, which may replace an operand.
pub(super) fn step(computation: Computation) -> Step<'static> {
    let Computation {
        operation,
        to,
        operands,
        ..
    } = computation;
    let width = operands[0].width;
    let Operation::Integer(op) = operation else {
        let ones = operation.result_width(width).ones();
        return settle(
            computation,
            #[inline(always)]
            move |_, _, _| [Chunk::splat(ones as u32), Chunk::splat((ones >> 32) as u32)],
        );
    };
    let is_narrow = !to.is_wide() && !operands.iter().any(|operand| operand.is_wide());
    macro_rules! common {
        ($($op:ident)*) => {
            match op {
                $(IntegerOp::$op => {
                    return in_words(computation, #[inline(always)] |a, b| {
                        Operation::Integer(IntegerOp::$op).undefined_bits(Width::WORD, a, b)
                    });
                })*
                _ => {}
            }
        };
    }
    if is_narrow && (width == Width::WORD || op.ignores_width(width)) {
        common! {
            Add Subtract Multiply And Or Xor ShiftLeft ShiftRight SignedShiftRight
            Min Max SignedMin SignedMax Equal NotEqual Less LessEqual SignedLess SignedLessEqual
        }
    }
    settle(computation, move |registers, chunk, lanes| {
        let halves = |scalar: Scalar| {
            [scalar.low, scalar.high].map(|half| Words::of(registers, half, chunk))
        };
        let join = |[low, high]: &[Words; 2], lane| {
            let (low, high) = (low.lane(lane), high.lane(lane));
            Partial {
                bits: high.bits << 32 | low.bits,
                undefined: high.undefined << 32 | low.undefined,
            }
        };
        let (a, b) = (halves(operands[0]), halves(operands[1]));
        let [mut low, mut high] = [Chunk::ZERO; 2];
        each_in_chunk(lanes, |lane| {
            let undefined = operation.undefined_bits(width, join(&a, lane), join(&b, lane));
            (low.0[lane], high.0[lane]) = (undefined as u32, (undefined >> 32) as u32);
        });
        [low, high]
    })
}

/// For a rule about 32-bit operands that is quick enough to spend on every lane.
fn in_words(
    computation: Computation,
    rule: impl Fn(Partial, Partial) -> u64 + Sync + 'static,
) -> Step<'static> {
    let [a, b, _] = computation.operands.map(|operand| operand.low);
    settle(
        computation,
        #[inline(always)]
        move |registers, chunk, _| {
            let (a, b) = (
                Words::of(registers, a, chunk),
                Words::of(registers, b, chunk),
            );
            let low = Chunk::from_fn(
                #[inline(always)]
                |lane| rule(a.lane(lane), b.lane(lane)) as u32,
            );
            [low, Chunk::ZERO]
        },
    )
}

/// `rule` gives the undefined bits of the result's low and high words, in some lanes of a chunk.
fn settle(
    Computation {
        to,
        operands,
        vectors,
        ..
    }: Computation,
    rule: impl Fn(&Registers, usize, u32) -> [Chunk; 2] + Sync + 'static,
) -> Step<'static> {
    let sources: Vec<_> = (operands.into_iter().flat_map(Scalar::registers))
        .filter(|&source| source != Register::ZERO)
        .collect();
    vectors.pure(
        #[inline(always)]
        move |run| {
            let registers = &mut *run.registers;
            let mut lanes = Lanes::NONE;
            for &source in &sources {
                lanes |= registers.undefined(source) & run.active;
            }
            for chunk in lanes.chunks() {
                let taken = lanes.chunk(chunk);
                let [low, high] = rule(registers, chunk, taken);
                let origins = registers.first_origins(chunk, taken, &sources);
                registers.set_undefined(to.low, (chunk, taken), &low, &origins);
                if to.is_wide() {
                    registers.set_undefined(to.high, (chunk, taken), &high, &origins);
                }
            }
            registers.mark_defined(to.low, run.active & !lanes);
            registers.mark_defined(to.high, run.active & !lanes);
        },
    )
}

/// The definedness of a choice between two registers.
#[inline(never)]
pub(super) fn select(
    registers: &mut Registers,
    lanes: Lanes,
    to: Register,
    condition: Register,
    [if_set, if_clear]: [Register; 2],
) {
    let unknown = registers.undefined(condition) & lanes;
    let set = registers.lanes_where(condition, lanes & !unknown, |value| value != 0);
    registers.copy_definedness(to, if_set, set);
    registers.copy_definedness(to, if_clear, lanes & !unknown & !set);
    for chunk in unknown.chunks() {
        let (a, b) = (
            Words::of(registers, if_set, chunk),
            Words::of(registers, if_clear, chunk),
        );
        let undefined = Chunk::from_fn(|lane| Partial::either(a.lane(lane), b.lane(lane)) as u32);
        let origins = registers.first_origins(chunk, unknown.chunk(chunk), &[condition]);
        registers.set_undefined(to, (chunk, unknown.chunk(chunk)), &undefined, &origins);
    }
}

/// Makes `bits` undefined in lanes in which `source` has an undefined bit.
#[inline(never)]
pub(super) fn spread(
    registers: &mut Registers,
    lanes: Lanes,
    to: Register,
    bits: u32,
    source: Register,
) {
    for chunk in lanes.chunks() {
        let origins = registers.first_origins(chunk, lanes.chunk(chunk), &[source]);
        registers.set_undefined(
            to,
            (chunk, lanes.chunk(chunk)),
            &Chunk::splat(bits),
            &origins,
        );
    }
}

/// One chunk of a register.
struct Words {
    bits: Chunk,
    undefined: Chunk,
}

impl Words {
    #[inline(always)]
    fn of(registers: &Registers, register: Register, chunk: usize) -> Self {
        Self {
            bits: *registers.chunk(register, chunk),
            undefined: registers.undefined_bits(register, chunk),
        }
    }

    #[inline(always)]
    fn lane(&self, lane: usize) -> Partial {
        Partial {
            bits: self.bits.0[lane].into(),
            undefined: self.undefined.0[lane].into(),
        }
    }
}
