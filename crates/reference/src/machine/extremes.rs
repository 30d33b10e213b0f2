//! Runs a minimum, a maximum or a clamp of float32 as one step with its check for NaNs.
//!
//! Where an operand is a NaN or is undefined, the instructions run one after the other.

use super::code::Step;
use super::lanes::Chunk;
use super::pairs::{Pair, Test};
use super::processor::Vectors;
use super::registers::Named;
use crate::arithmetic::{FloatOp, Formula, Operation, Width};
use crate::ir::{Action, Instruction, Register};

pub(super) struct Extreme {
    kind: Kind,
    /// The result before its taint, and the operands.
    named: Named<3>,
    /// The result of the taint.
    to: Register,
}

#[derive(Clone, Copy)]
enum Kind {
    Min,
    Max,
    Clamp,
}

impl Extreme {
    /// The one that some instructions start with. `pairs` has the pair that each of them starts.
    pub(super) fn starting(instructions: &[Instruction], pairs: &[Option<Pair>]) -> Option<Self> {
        let on_singles = |place: usize| match instructions.get(place)?.action {
            Action::Compute {
                operation: Operation::Float(op),
                to,
                operands: [a, b, _],
            } if a.width == Width::WORD => Some((op, to.low, [a.low, b.low])),
            _ => None,
        };
        let (first, result, [a, b]) = on_singles(0)?;
        let (kind, operands) = match (first, on_singles(1)?) {
            (FloatOp::Max, (FloatOp::Min, to, [from, c])) if [to, from] == [result; 2] => {
                (Kind::Clamp, [a, b, c])
            }
            (FloatOp::Min, _) => (Kind::Min, [a, b, b]),
            (FloatOp::Max, _) => (Kind::Max, [a, b, b]),
            _ => return None,
        };
        let Some(Pair::Guard {
            test: Test::Float(FloatOp::PartlyNan),
            named: guard,
            from,
        }) = *pairs.get(kind.operations())?
        else {
            return None;
        };
        // The test must read what the operations did.
        (guard.operands() == operands && from == result && !operands.contains(&result)).then(|| {
            Self {
                kind,
                named: Named::new(result, operands),
                to: guard.to(),
            }
        })
    }

    /// The number of its instructions.
    pub(super) fn len(&self) -> usize {
        self.kind.operations() + 2
    }

    /// `apart` runs the instructions one after the other.
    pub(super) fn step<'a>(self, vectors: Vectors, apart: Step<'a>) -> Step<'a> {
        macro_rules! by {
            (|$a:ident, $b:ident, $c:pat_param| $result:expr, $has_nan:expr) => {
                self.step_by(
                    (vectors, apart),
                    #[inline(always)]
                    |_, $a, $b, $c| $result,
                    #[inline(always)]
                    |_, $a, $b, $c| u64::from($has_nan),
                )
            };
        }
        match self.kind {
            Kind::Min => by!(|a, b, _| least(a, b), is_nan(a) | is_nan(b)),
            Kind::Max => by!(|a, b, _| greatest(a, b), is_nan(a) | is_nan(b)),
            Kind::Clamp => by!(
                |a, b, c| least(greatest(a, b), c),
                is_nan(a) | is_nan(b) | is_nan(c)
            ),
        }
    }

    fn step_by<'a>(
        self,
        (vectors, apart): (Vectors, Step<'a>),
        formula: impl Formula,
        has_nan: impl Formula,
    ) -> Step<'a> {
        let Self { named, to, .. } = self;
        let general = vectors.pure(
            #[inline(always)]
            move |run| {
                run.set_chunks(
                    &named,
                    #[inline(always)]
                    |operands| Chunk::apply(formula, Width::WORD, operands),
                );
                run.copy(to, named.to());
            },
        );
        vectors.step(
            #[inline(always)]
            move |run| {
                if run.has_undefined(&named) {
                    return apart(run);
                }
                let may_overwrite = to == named.to() && to >= run.keep_below;
                if may_overwrite
                    && run.is_wide
                    && run.registers.compute_unless(&named, formula, has_nan)
                {
                    return Ok(());
                }
                if run.holds_anywhere(&named, has_nan) {
                    return apart(run);
                }
                let is_done =
                    may_overwrite && (run.registers).compute_quickly(&named, run.is_wide, formula);
                if is_done { Ok(()) } else { general(run) }
            },
        )
    }
}

impl Kind {
    fn operations(self) -> usize {
        match self {
            Self::Min | Self::Max => 1,
            Self::Clamp => 2,
        }
    }
}

#[inline(always)]
fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[inline(always)]
fn is_nan(bits: u64) -> bool {
    single(bits).is_nan()
}

/// [`FloatOp::Min`] of two numbers. The two choices differ only for zeros of either sign.
#[inline(always)]
fn least(a: u64, b: u64) -> u64 {
    let lesser = |a: f32, b: f32| if a < b { a } else { b }.to_bits();
    (lesser(single(a), single(b)) | lesser(single(b), single(a))).into()
}

/// The same for [`FloatOp::Max`].
#[inline(always)]
fn greatest(a: u64, b: u64) -> u64 {
    let greater = |a: f32, b: f32| if a > b { a } else { b }.to_bits();
    (greater(single(a), single(b)) & greater(single(b), single(a))).into()
}
