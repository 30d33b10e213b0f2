//! The one form that SPIR-V and DXIL are lowered to.
//!
//! A program is a single function over 32-bit registers: calls are inlined, composites are split
//! into scalars, and bindings are resolved to objects. Each instruction acts on all the active lanes
//! of a batch, and has one meaning whatever the API. `docs/ir.md` describes the text form.

mod copy;
mod image;
mod instruction;
mod interface;
mod launch;
mod matrix;
mod object;
mod ordering;
mod program;
mod quad;
mod ray;
mod text;
mod traversal;
mod verify;

pub(crate) use copy::{CopyStep, Strided};
pub(crate) use image::*;
pub(crate) use instruction::*;
pub(crate) use interface::*;
pub(crate) use launch::{Input, Launch, Shape};
pub(crate) use matrix::{MatrixProduct, Spread, Sum};
pub(crate) use object::*;
pub(crate) use ordering::*;
pub(crate) use program::{Program, Structure};
pub(crate) use quad::{QuadDifference, QuadLine};
pub(crate) use ray::{Phase, Proceed, hit, query};
use serde::{Deserialize, Serialize};
pub(crate) use traversal::reverse_post_order;

use crate::arithmetic::Width;

/// Holds 32 bits for each lane, and which of those bits are undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Register(pub u32);

impl Register {
    /// Holds the constant zero in every program.
    pub(crate) const ZERO: Self = Self(0);

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn word(self) -> Scalar {
        Scalar::narrow(self, Width::WORD)
    }
}

/// A value of up to 64 bits. `high` is [`Register::ZERO`] for one of up to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scalar {
    pub low: Register,
    pub high: Register,
    pub width: Width,
}

impl Default for Scalar {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Scalar {
    pub(crate) const ZERO: Self = Self::narrow(Register::ZERO, Width::WORD);

    pub(crate) const fn narrow(low: Register, width: Width) -> Self {
        Self {
            low,
            high: Register::ZERO,
            width,
        }
    }

    pub(crate) fn pair(low: Register, high: Register) -> Self {
        Self {
            low,
            high,
            width: Width::LONG,
        }
    }

    pub(crate) fn is_wide(self) -> bool {
        self.width > Width::WORD
    }

    /// Joins the values of its registers, if both are known.
    pub(crate) fn value(self, known: impl Fn(Register) -> Option<u32>) -> Option<u64> {
        Some(u64::from(known(self.high)?) << 32 | u64::from(known(self.low)?))
    }

    pub(crate) fn registers(self) -> impl Iterator<Item = Register> {
        [self.low, self.high]
            .into_iter()
            .take(1 + usize::from(self.is_wide()))
    }
}

/// The index of an instruction of the module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Site(pub u32);

/// Why a value is undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Cause {
    /// It was read from memory that nothing had written.
    Unwritten(ObjectId),
    /// An index into [`Program::reasons`].
    Reason(u16),
    /// It was loaded while another invocation may have been writing it.
    Race,
}

/// Where an undefined value came from. It is packed, because memory holds one for each word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Origin(pub u64);

impl Origin {
    /// The origin of memory that has not been written.
    pub(crate) const NONE: Self = Self(0);
    const REASON: u16 = 1 << 15;
    /// That object has no memory to be unwritten.
    const RACE: u16 = ObjectId::UNBOUND.0;

    pub(crate) fn new(site: Site, cause: Cause) -> Self {
        let cause = match cause {
            Cause::Unwritten(object) => object.0,
            Cause::Reason(reason) => Self::REASON | reason,
            Cause::Race => Self::RACE,
        };
        Self(u64::from(cause) << 32 | u64::from(site.0))
    }

    /// A program serves many dispatches, so its own origins name none.
    #[inline(always)]
    pub(crate) fn in_dispatch(self, number: u16) -> Self {
        Self(u64::from(number) << 48 | self.0)
    }

    pub(crate) fn dispatch(self) -> usize {
        (self.0 >> 48) as usize
    }

    pub(crate) fn site(self) -> Site {
        Site(self.0 as u32)
    }

    pub(crate) fn cause(self) -> Cause {
        match (self.0 >> 32) as u16 {
            Self::RACE => Cause::Race,
            object if object < Self::REASON => Cause::Unwritten(ObjectId(object)),
            reason => Cause::Reason(reason - Self::REASON),
        }
    }
}

/// The value that a register has in every lane, from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Constant {
    pub bits: u32,
    pub undefined: u32,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct BlockId(pub u32);

impl BlockId {
    pub(crate) const ENTRY: Self = Self(0);

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub instructions: Vec<Instruction>,
    pub exit: Exit,
    pub exit_site: Site,
    pub edges: Vec<Edge>,
    /// Lanes that wait at this block, or at a later one, hold nothing in the registers from this
    /// one on. It is set when registers are allocated.
    pub needs_below: Option<Register>,
}

/// How lanes leave a block, by its edges.
#[derive(Clone, Debug, Default)]
pub(crate) enum Exit {
    /// The invocation ends.
    #[default]
    Finish,
    Unreachable,
    Jump,
    /// Jumps back to the head of a loop, and counts a step.
    Repeat,
    /// Takes the first edge where the register is set, and the second elsewhere.
    Branch(Register),
    /// Takes edge `n + 1` for the first case `n` that matches, or else edge 0.
    Switch {
        selector: Scalar,
        cases: Vec<u64>,
    },
    /// Jumps once the whole group is here, in the same iteration of each enclosing loop.
    Barrier {
        fence: Fence,
        iterations: Vec<Register>,
    },
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Edge {
    pub target: BlockId,
    /// Pairs of destination and source. They are simultaneous until registers are allocated, and
    /// in order afterwards.
    pub moves: Vec<(Register, Register)>,
}

impl Edge {
    pub(crate) fn to(target: BlockId) -> Self {
        Self {
            target,
            moves: Vec::new(),
        }
    }
}
