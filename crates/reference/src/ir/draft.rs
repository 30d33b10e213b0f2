//! What lowering makes and the optimiser works on.

use pipeline::variation::Variation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, BlockId, Constant, Object, Objects, Origin, Register};

/// A program before its blocks are ordered and its registers allocated.
#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub blocks: Vec<Block>,
    /// What the module declares about the constructs that some blocks head.
    pub structure: FxHashMap<BlockId, Structure>,
    /// For each register, its value if that is constant.
    pub constants: Vec<Option<Constant>>,
    pub objects: Vec<Object>,
    /// The register that holds each object's handle.
    pub handles: Vec<Register>,
    /// The objects that each handle may refer to, where lowering can tell.
    pub provenance: FxHashMap<Register, Objects>,
    /// For the high word of each other pointer that arithmetic made, that of the pointer before.
    pub advanced_from: FxHashMap<Register, Register>,
    /// The results of the products and sums to fuse. Only [`Variation::Fused`] has any.
    pub contractible: FxHashSet<Register>,
    /// The variations of floats that would change the program.
    pub felt: Vec<Variation>,
    pub reasons: Vec<&'static str>,
    pub dispatch: u16,
    /// See [`super::Program::reads_subgroup_shape`].
    pub reads_subgroup_shape: bool,
    interned: FxHashMap<Constant, Register>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Structure {
    pub merge: BlockId,
    pub continue_target: Option<BlockId>,
}

impl Draft {
    /// It has the fixed registers and objects, and the entry block.
    pub(super) fn new(dispatch: u16) -> Self {
        let mut draft = Self {
            dispatch,
            ..Self::default()
        };
        draft.constant(Constant::default());
        draft.constants.resize(Register::FIXED as usize, None);
        draft.block();
        for name in ["a null pointer", "a descriptor that is not bound"] {
            draft.objects.push(Object {
                name: name.into(),
                ..Object::default()
            });
            let handle = draft.register();
            draft.handles.push(handle);
        }
        draft
    }

    pub(crate) fn register(&mut self) -> Register {
        self.constants.push(None);
        Register(self.constants.len() as u32 - 1)
    }

    pub(crate) fn constant(&mut self, mut constant: Constant) -> Register {
        if constant.undefined == 0 {
            constant.origin = Origin::NONE;
        }
        *self.interned.entry(constant).or_insert_with(|| {
            self.constants.push(Some(constant));
            Register(self.constants.len() as u32 - 1)
        })
    }

    pub(crate) fn block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }
}
