//! Arithmetic on halves where the processor converts them: to float32, the operation, and back.

use std::arch::x86_64::{
    __m128i, __m256, _MM_FROUND_TO_NEAREST_INT, _mm_packus_epi32, _mm256_cvtepu16_epi32,
    _mm256_cvtph_ps, _mm256_cvtps_ph,
};

use numerics::float::Rounding;

use super::code::Step;
use super::compute::Computation;
use super::lanes::{CHUNK_LANES, Chunk, RUN};
use super::processor::Detected;
use crate::arithmetic::{Conversion, FloatOp, Formula, Number, Operation, Visitor, Width, half};

/// `None` for what this way would not give bit for bit.
pub(super) fn step(computation: Computation, detected: Detected) -> Option<Step<'static>> {
    use FloatOp::*;
    let arithmetic = Through::<true, true>(computation, detected);
    let unchanged = |w: Width, a, _, _| w.float_bits(w.float(a));
    let widths = (computation.operands[0].width, computation.to.width);
    Some(match (computation.operation, widths) {
        (Operation::Float(op), (Width::HALF, _)) => match op {
            Add => Add.accept(arithmetic),
            Subtract => Subtract.accept(arithmetic),
            Multiply => Multiply.accept(arithmetic),
            Divide => Divide.accept(arithmetic),
            FusedMultiplyAdd => arithmetic.visit(
                #[inline(always)]
                |w: Width, a, b, c| {
                    let (a, b, c) = (w.float(a) as f32, w.float(b) as f32, w.float(c) as f32);
                    w.float_bits(half::multiply_add(a, b, c).into())
                },
            ),
            _ => return None,
        },
        (
            Operation::Convert(Conversion {
                from: Number::Float,
                to: Number::Float,
                rounding: Rounding::NearestEven,
                ..
            }),
            widths,
        ) => match widths {
            (Width::HALF, Width::WORD) => {
                Through::<true, false>(computation, detected).visit(unchanged)
            }
            (Width::WORD, Width::HALF) => {
                Through::<false, true>(computation, detected).visit(unchanged)
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// Makes a step from a formula on float32, whose operands or result are halves.
struct Through<const WIDENS: bool, const NARROWS: bool>(Computation, Detected);

impl<const WIDENS: bool, const NARROWS: bool> Visitor for Through<WIDENS, NARROWS> {
    type Output = Step<'static>;

    fn visit(self, formula: impl Formula) -> Self::Output {
        let detected = self.1;
        self.0.by_chunks(
            #[inline(always)]
            move |[a, b, c]| {
                let result = if WIDENS {
                    let [a, b, c] = [widen(detected, a), widen(detected, b), widen(detected, c)];
                    Chunk::apply(formula, Width::WORD, [&a, &b, &c])
                } else {
                    Chunk::apply(formula, Width::WORD, [a, b, c])
                };
                if NARROWS {
                    narrow(detected, result)
                } else {
                    result
                }
            },
        )
    }
}

const VECTORS: usize = CHUNK_LANES / RUN;

#[inline(always)]
fn widen(_: Detected, halves: &Chunk) -> Chunk {
    let halves: &[[__m128i; 2]; VECTORS] = bytemuck::cast_ref(halves);
    let mut singles = [bytemuck::Zeroable::zeroed(); VECTORS];
    for (single, &[low, high]) in singles.iter_mut().zip(halves) {
        // SAFETY: the processor has been found to have F16C and AVX2.
        *single = unsafe { _mm256_cvtph_ps(_mm_packus_epi32(low, high)) };
    }
    bytemuck::cast::<[__m256; VECTORS], _>(singles)
}

#[inline(always)]
fn narrow(_: Detected, singles: Chunk) -> Chunk {
    let singles: [__m256; VECTORS] = bytemuck::cast(singles);
    let mut halves = [bytemuck::Zeroable::zeroed(); VECTORS];
    for (half, single) in halves.iter_mut().zip(singles) {
        // SAFETY: the processor has been found to have F16C and AVX2.
        *half =
            unsafe { _mm256_cvtepu16_epi32(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(single)) };
    }
    bytemuck::cast(halves)
}
