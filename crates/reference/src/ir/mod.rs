//! The one form that SPIR-V and DXIL are lowered to.
//!
//! A program is a single function over 32-bit registers, made for one dispatch: calls are inlined,
//! composites are split into scalars, and bindings are resolved to objects. Each instruction acts
//! on all the active lanes of a batch, and has one meaning whatever the API.

mod builder;
mod copy;
mod draft;
mod floats;
mod image;
mod instruction;
mod object;
mod ordering;
mod traversal;

pub(crate) use builder::Builder;
pub(crate) use copy::{CopyStep, Strided};
pub(crate) use draft::{Draft, Structure};
pub(crate) use floats::{Denormals, FloatMode, Floats, Latitude};
pub(crate) use image::*;
pub(crate) use instruction::*;
pub(crate) use object::*;
pub(crate) use ordering::*;
use pipeline::variation::Variation;
pub(crate) use traversal::reverse_post_order;

use crate::arithmetic::Width;

/// Holds 32 bits for each lane, and which of those bits are undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Register(pub u32);

impl Register {
    pub(crate) const ZERO: Self = Self(0);
    /// The lane's place in its group. Subgroups are runs of consecutive positions.
    pub(crate) const POSITION: Self = Self(1);
    pub(crate) const LOCAL_ID: [Self; 3] = [Self(2), Self(3), Self(4)];
    pub(crate) const GROUP_ID: [Self; 3] = [Self(5), Self(6), Self(7)];
    /// The number of registers above.
    pub(crate) const FIXED: u32 = 8;

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn word(self) -> Scalar {
        Scalar::narrow(self, Width::WORD)
    }
}

/// A value of up to 64 bits. `high` is [`Register::ZERO`] for one of up to 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub low: Register,
    pub high: Register,
    pub width: Width,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    pub(crate) fn new(dispatch: u16, site: Site, cause: Cause) -> Self {
        let cause = match cause {
            Cause::Unwritten(object) => object.0,
            Cause::Reason(reason) => Self::REASON | reason,
            Cause::Race => Self::RACE,
        };
        Self(u64::from(dispatch) << 48 | u64::from(cause) << 32 | u64::from(site.0))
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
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

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub target: BlockId,
    /// Pairs of destination and source. They are simultaneous in a draft, and in order afterwards.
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

/// How a dispatch divides into groups and subgroups.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
    pub subgroup_size: u32,
    /// Each four positions cover a square of local ids, as derivatives need.
    pub square_quads: bool,
}

impl Shape {
    pub(crate) fn group_invocations(&self) -> u32 {
        self.group_size.iter().product()
    }

    pub(crate) fn group_count(&self) -> u32 {
        self.groups.iter().product()
    }

    pub(crate) fn group_id(&self, index: u32) -> [u32; 3] {
        unflatten(index, self.groups)
    }

    pub(crate) fn local_id(&self, position: u32) -> [u32; 3] {
        let [width, height, depth] = self.group_size;
        if self.square_quads {
            let [x, y, z] = unflatten(position / 4, [width / 2, height / 2, depth]);
            [2 * x + (position & 1), 2 * y + (position >> 1 & 1), z]
        } else {
            unflatten(position, self.group_size)
        }
    }
}

fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

/// A program that is ready to run.
///
/// Lanes always run the lowest block that any of them waits at, so the order of the blocks decides
/// where they reconverge.
#[derive(Debug)]
pub(crate) struct Program {
    pub blocks: Vec<Block>,
    pub constants: Vec<(Register, Constant)>,
    /// The registers between the fixed ones and this one are constants.
    pub first_variable: Register,
    /// Registers from here on live within one block, so their inactive lanes hold nothing.
    pub first_temporary: Register,
    pub register_count: usize,
    pub objects: Vec<Object>,
    /// Why a result is undefined, for [`Cause::Reason`].
    pub reasons: Vec<&'static str>,
    pub shape: Shape,
    /// The number of this dispatch within its job.
    pub dispatch: u16,
    /// The module asks for the size of its subgroups, or for a place in one.
    pub reads_subgroup_shape: bool,
    /// The variations of floats that would change it. [`Variation::Fused`] shows only under itself.
    pub felt: Vec<Variation>,
}

impl Program {
    pub(crate) fn actions(&self) -> impl Iterator<Item = &Action> {
        let instructions = self.blocks.iter().flat_map(|block| &block.instructions);
        instructions.map(|instruction| &instruction.action)
    }

    /// The ordering of each fence, barrier and atomic.
    pub(crate) fn fences(&self) -> impl Iterator<Item = Fence> {
        let of_actions = self.actions().filter_map(|action| match action {
            Action::Fence(fence) | Action::SubgroupBarrier(fence) => Some(*fence),
            Action::Atomic(atomic) => Some(atomic.fence),
            _ => None,
        });
        let of_exits = self.blocks.iter().filter_map(|block| match block.exit {
            Exit::Barrier { fence, .. } => Some(fence),
            _ => None,
        });
        of_actions.chain(of_exits)
    }
}
