//! A whole program: what lowering makes, the passes change and the machine runs.

use pipeline::job::ResourceId;
use pipeline::variation::Variation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Action, Atomic, Block, BlockId, Constant, Exit, Fence, Input, Interface, Object, ObjectId,
    Objects, Origin, Register, Scope, Shape,
};

/// Lanes always run the lowest block that any of them waits at, so the order of the blocks decides
/// where they reconverge.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub shape: Shape,
    pub blocks: Vec<Block>,
    /// For each register, its value if that is constant.
    pub constants: Vec<Option<Constant>>,
    /// The registers that the machine sets. No instruction writes them.
    pub inputs: Vec<(Register, Input)>,
    pub interface: Interface,
    pub objects: Vec<Object>,
    /// Why a result is undefined, for [`super::Cause::Reason`].
    pub reasons: Vec<&'static str>,
    /// The module asks for the size of its subgroups, or for a place in one.
    pub reads_subgroup_shape: bool,
    /// The variations of floats that would change it. [`Variation::Fused`] shows only under itself.
    pub felt: Vec<Variation>,
    /// The resources whose bytes have become constants: a kernel's arguments by value.
    pub folded: Vec<ResourceId>,
    /// The objects that hold the push constants.
    pub push_constants: Vec<ObjectId>,
    pub notes: Notes,
}

/// What lowering tells the passes. The machine reads none of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    /// What the module declares about the constructs that some blocks head.
    pub structure: FxHashMap<BlockId, Structure>,
    /// The register that holds each object's handle.
    pub handles: Vec<Register>,
    /// The objects that each handle may refer to, where lowering can tell.
    pub provenance: FxHashMap<Register, Objects>,
    /// For the high word of each other pointer that arithmetic made, that of the pointer before.
    pub advanced_from: FxHashMap<Register, Register>,
    /// The results of the products and sums to fuse. Only [`Variation::Fused`] has any.
    pub contractible: FxHashSet<Register>,
    pub(super) interned: FxHashMap<Constant, Register>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Structure {
    pub merge: BlockId,
    pub continue_target: Option<BlockId>,
}

impl Program {
    /// It has the register and the objects that every program has, and no block.
    pub(crate) fn new() -> Self {
        let mut program = Self::default();
        program.word(0);
        for name in ["a null pointer", "a descriptor that is not bound"] {
            program.objects.push(Object {
                name: name.into(),
                ..Object::default()
            });
        }
        program
    }

    pub(crate) fn register_count(&self) -> usize {
        self.constants.len()
    }

    pub(crate) fn register(&mut self) -> Register {
        self.constants.push(None);
        Register(self.constants.len() as u32 - 1)
    }

    pub(crate) fn constant(&mut self, mut constant: Constant) -> Register {
        if constant.undefined == 0 {
            constant.origin = Origin::NONE;
        }
        *self.notes.interned.entry(constant).or_insert_with(|| {
            self.constants.push(Some(constant));
            Register(self.constants.len() as u32 - 1)
        })
    }

    /// A constant that is defined.
    pub(crate) fn word(&mut self, bits: u32) -> Register {
        self.constant(Constant {
            bits,
            ..Constant::default()
        })
    }

    /// The value of a register that is constant and defined.
    pub(crate) fn known(&self, register: Register) -> Option<u32> {
        let constant = self.constants[register.index()]?;
        (constant.undefined == 0).then_some(constant.bits)
    }

    /// Whether each register is a constant, an input or a handle.
    pub(crate) fn fixed_registers(&self) -> Vec<bool> {
        let mut is_fixed = Vec::from_iter(self.constants.iter().map(Option::is_some));
        let inputs = self.inputs.iter().map(|input| &input.0);
        for register in inputs.chain(&self.notes.handles) {
            is_fixed[register.index()] = true;
        }
        is_fixed
    }

    pub(crate) fn input(&mut self, input: Input) -> Register {
        if let Some(&(register, _)) = self.inputs.iter().find(|known| known.1 == input) {
            return register;
        }
        let register = self.register();
        self.inputs.push((register, input));
        register
    }

    pub(crate) fn block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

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

    /// Whether a result or a finding may depend on which invocations share a subgroup.
    pub(crate) fn feels_subgroups(&self) -> bool {
        let by_action = |action: &Action| match action {
            Action::Locate(locate) => locate.image.must_be_uniform,
            Action::Sample(sample) => {
                sample.image.must_be_uniform || sample.sampler.must_be_uniform
            }
            _ => {
                let access = action.access();
                action.crosses_lanes() || access.is_some_and(|it| it.object.must_be_uniform)
            }
        };
        self.reads_subgroup_shape
            || self.actions().any(by_action)
            || self.fences().any(|fence| fence.scope == Scope::Subgroup)
    }

    /// Whether an invocation may be able to wait, in a loop, for another one's write.
    pub(crate) fn may_wait(&self) -> bool {
        let has_polled_loads =
            |object: &Object| object.sharing.loads_are_indivisible && object.usage.read;
        let mut accesses = self.actions().filter_map(Action::access);
        accesses.any(|access| access.volatile)
            || self.atomics().next().is_some() && self.objects.iter().any(has_polled_loads)
    }

    pub(crate) fn atomics(&self) -> impl Iterator<Item = &Atomic> {
        self.actions().filter_map(|action| match action {
            Action::Atomic(atomic) => Some(&**atomic),
            _ => None,
        })
    }
}
