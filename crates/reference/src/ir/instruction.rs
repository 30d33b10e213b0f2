//! Instructions, and the registers that each reads and writes.

use std::ops::Range;

use pipeline::finding::FindingKind;
use serde::{Deserialize, Serialize};

use super::{
    Block, Coherence, CopyStep, Exit, Fence, Locate, MatrixProduct, ObjectId, Objects, Origin,
    Proceed, QuadDifference, Question, Register, Sample, Scalar, Site, Texel,
};
use crate::arithmetic::{IntegerOp, Number, Operation};

#[derive(Clone, Debug)]
pub(crate) struct Instruction {
    pub site: Site,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Compute {
        operation: Operation,
        to: Scalar,
        operands: [Scalar; 3],
    },
    Move {
        to: Register,
        from: Register,
    },
    Select {
        to: Register,
        condition: Register,
        choices: [Register; 2],
    },
    /// Copies a value, but makes `bits` of it undefined where `condition` is set.
    Taint {
        to: Register,
        from: Register,
        condition: Register,
        bits: u32,
        origin: Origin,
    },
    /// Reports a violation where `condition` is defined and set.
    Forbid {
        condition: Register,
        violation: Violation,
    },
    /// Reports a value that has an undefined bit, and says what it is used as.
    Require {
        value: Register,
        purpose: &'static str,
    },
    /// Copies a value, and calls whatever bits it has defined.
    Freeze {
        to: Register,
        from: Register,
    },
    Load {
        to: Register,
        access: Access,
    },
    Store {
        from: Register,
        access: Access,
    },
    Atomic(Box<Atomic>),
    /// Gives a private object its initial contents.
    Reset(ObjectId),
    Describe {
        to: Register,
        object: Register,
        property: Property,
    },
    Fence(Fence),
    /// Orders memory among the active lanes of each subgroup.
    SubgroupBarrier(Fence),
    /// Reads another lane of the subgroup. From an inactive one, `bits` are undefined.
    Shuffle {
        to: Register,
        from: Register,
        lane: Register,
        bits: u32,
        origin: Origin,
    },
    QuadDifference(QuadDifference),
    /// The active lanes of the subgroup in which `value` equals this lane's `wanted`.
    Match {
        to: [Register; 4],
        value: Register,
        wanted: Register,
    },
    Scan(Box<Scan>),
    Locate(Box<Locate>),
    ReadTexel(Box<Texel>),
    WriteTexel(Box<Texel>),
    Sample(Box<Sample>),
    Copy(Box<CopyStep>),
    Proceed(Box<Proceed>),
    MatrixProduct(Box<MatrixProduct>),
    /// The first value points to a format, and the others are its arguments.
    Print {
        values: Vec<(Scalar, Number)>,
        /// The text gets a newline if it has none at its end.
        ends_line: bool,
    },
    /// Gives one of the interface's outputs its final value.
    Output {
        port: u16,
        from: Register,
    },
    /// The fragment becomes a helper.
    Demote,
    Ask {
        to: Register,
        question: Question,
    },
    /// Counts a step, for an iteration of a loop that has been unrolled.
    Step,
    /// Adds the module's instruction, with these results, to the trace.
    Observe(Vec<(Scalar, Number)>),
    /// Records that these instructions of the module ran.
    Mark(Range<u32>),
}

/// An operation whose behaviour is undefined.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Violation {
    pub kind: FindingKind,
    pub message: &'static str,
    pub rule: &'static str,
}

/// The high word of a pointer, or an image or a sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Handle {
    pub register: Register,
    /// It came from an array of descriptors, by an index that is not marked as non-uniform.
    pub must_be_uniform: bool,
}

/// The memory that a load, a store or an atomic touches.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub object: Handle,
    /// The objects that it may touch, where lowering can tell.
    pub candidates: Option<Objects>,
    pub offset: Register,
    /// Added to the offset.
    pub displacement: u32,
    /// 1, 2 or 4 bytes; for an atomic, also 8.
    pub size: u32,
    /// The power of two that the module promises the offset to be a multiple of.
    pub alignment: u32,
    /// A loop may be waiting for another invocation to change this memory.
    pub volatile: bool,
    pub coherence: Coherence,
}

#[derive(Clone, Debug)]
pub(crate) struct Atomic {
    /// Receives the value before the update.
    pub to: Scalar,
    pub access: Access,
    pub update: Update,
    pub operand: Scalar,
    pub fence: Fence,
    /// The ordering of a comparison that fails.
    pub failure: Fence,
    /// The origin of the result where a robust object drops the access.
    pub outside: Origin,
}

impl Atomic {
    /// Whether the order in which invocations do these atomics may show. It does not if every
    /// result is ignored, and all the updates commute.
    pub(crate) fn order_shows<'a>(atomics: impl Iterator<Item = &'a Self>) -> bool {
        let mut updates = atomics.map(|atomic| match atomic.update {
            _ if atomic.access.volatile => None,
            Update::Combine(Operation::Integer(IntegerOp::Subtract)) => {
                Some((IntegerOp::Add, atomic.access.size))
            }
            Update::Combine(Operation::Integer(op)) => Some((op, atomic.access.size)),
            _ => None,
        });
        updates
            .next()
            .is_some_and(|first| first.is_none() || updates.any(|other| other != first))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Update {
    Load,
    Store,
    Exchange,
    /// Exchanges if the value equals this one.
    CompareExchange(Scalar),
    Combine(Operation),
}

/// Something about an object that is known only once it has been chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Property {
    Size,
    MappedSize,
    IsPrivate,
    IsShared,
    IsMisdeclared,
    /// The size of level 0 of an image along an axis.
    Extent(usize),
    Layers,
    Levels,
    Samples,
    /// OpenCL's numbers for an image's format.
    ChannelOrder,
    ChannelType,
}

/// Combines a value over active lanes of each subgroup, in the order of the lanes.
#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub to: Scalar,
    pub value: Scalar,
    pub operation: Operation,
    /// The result where no lane takes part.
    pub identity: u64,
    pub span: Span,
    /// A lane combines only within its aligned run of this many.
    pub cluster: u32,
    /// A lane combines only those that its own mask names.
    pub partition: Option<[Register; 4]>,
}

/// Which lanes a lane's result covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Span {
    All,
    Inclusive,
    Exclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Read,
    Written,
}

/// Calls a function on registers, which it may replace.
struct Walk<'a, F>(&'a mut F);

impl<F: FnMut(&mut Register, Role)> Walk<'_, F> {
    fn read<'r>(&mut self, registers: impl IntoIterator<Item = &'r mut Register>) -> &mut Self {
        registers
            .into_iter()
            .for_each(|register| self.0(register, Role::Read));
        self
    }

    fn write<'r>(&mut self, registers: impl IntoIterator<Item = &'r mut Register>) -> &mut Self {
        registers
            .into_iter()
            .for_each(|register| self.0(register, Role::Written));
        self
    }
}

impl Scalar {
    fn registers_mut(&mut self) -> impl Iterator<Item = &mut Register> {
        let count = 1 + usize::from(self.is_wide());
        [&mut self.low, &mut self.high].into_iter().take(count)
    }
}

impl Access {
    fn registers_mut(&mut self) -> [&mut Register; 2] {
        [&mut self.object.register, &mut self.offset]
    }
}

impl Action {
    /// Visits the registers that are read, then those that are written.
    pub(crate) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        let walk = &mut Walk(visit);
        match self {
            Self::Compute { to, operands, .. } => walk
                .read(operands.iter_mut().flat_map(Scalar::registers_mut))
                .write(to.registers_mut()),
            Self::Move { to, from } | Self::Freeze { to, from } => walk.read([from]).write([to]),
            Self::Select {
                to,
                condition,
                choices,
            } => walk.read([condition]).read(choices).write([to]),
            Self::Taint {
                to,
                from,
                condition,
                ..
            } => walk.read([from, condition]).write([to]),
            Self::Forbid {
                condition: value, ..
            }
            | Self::Require { value, .. } => walk.read([value]),
            Self::Output { from, .. } => walk.read([from]),
            Self::Ask { to, .. } => walk.write([to]),
            Self::Load { to, access } => walk.read(access.registers_mut()).write([to]),
            Self::Store { from, access } => walk.read([from]).read(access.registers_mut()),
            Self::Atomic(atomic) => {
                if let Update::CompareExchange(expected) = &mut atomic.update {
                    walk.read(expected.registers_mut());
                }
                walk.read(atomic.access.registers_mut())
                    .read(atomic.operand.registers_mut());
                walk.write(atomic.to.registers_mut())
            }
            Self::Describe { to, object, .. } => walk.read([object]).write([to]),
            Self::Shuffle { to, from, lane, .. } => walk.read([from, lane]).write([to]),
            Self::QuadDifference(it) => walk.read([&mut it.from]).write([&mut it.to]),
            Self::Match { to, value, wanted } => walk.read([value, wanted]).write(to),
            Self::Scan(scan) => {
                walk.read(scan.value.registers_mut())
                    .read(scan.partition.iter_mut().flatten());
                walk.write(scan.to.registers_mut())
            }
            Self::Locate(locate) => {
                let Locate {
                    to,
                    image,
                    texel,
                    layer,
                    level,
                    sample,
                    ..
                } = &mut **locate;
                walk.read([&mut image.register, layer, level, sample])
                    .read(texel)
                    .write([to])
            }
            Self::ReadTexel(texel) => walk
                .read([&mut texel.image, &mut texel.offset])
                .write(&mut texel.channels),
            Self::WriteTexel(texel) => walk
                .read([&mut texel.image, &mut texel.offset])
                .read(&mut texel.channels),
            Self::Sample(sample) => {
                sample.visit_registers(walk.0);
                walk
            }
            Self::Copy(step) => {
                step.visit_registers(walk.0);
                walk
            }
            Self::Proceed(step) => {
                step.visit_registers(walk.0);
                walk
            }
            Self::MatrixProduct(product) => {
                product.visit_registers(walk.0);
                walk
            }
            Self::Observe(values) | Self::Print { values, .. } => walk.read(
                values
                    .iter_mut()
                    .flat_map(|(value, _)| value.registers_mut()),
            ),
            Self::Reset(_)
            | Self::Fence(_)
            | Self::SubgroupBarrier(_)
            | Self::Demote
            | Self::Step
            | Self::Mark(_) => walk,
        };
    }

    /// The registers that it reads, or those that it writes.
    pub(crate) fn registers(&mut self, wanted: Role) -> Vec<Register> {
        let mut registers = Vec::new();
        self.visit_registers(&mut |&mut it, role| registers.extend((role == wanted).then_some(it)));
        registers
    }

    /// It does nothing but write its results, and can raise no finding.
    pub(crate) fn is_pure(&self) -> bool {
        matches!(
            self,
            Self::Compute { .. }
                | Self::Move { .. }
                | Self::Select { .. }
                | Self::Taint { .. }
                | Self::Freeze { .. }
                | Self::Shuffle { .. }
                | Self::QuadDifference(_)
                | Self::Match { .. }
                | Self::Scan(_)
        )
    }

    /// It is pure, and looks at its own lane alone, so it may run wherever its operands are ready.
    pub(crate) fn is_movable(&self) -> bool {
        self.is_pure() && !self.crosses_lanes()
    }

    /// Whether a result may go to a register that the instruction reads.
    pub(crate) fn may_overwrite(&self, operand: Register) -> bool {
        match *self {
            Self::Taint { condition, .. } => operand != condition,
            _ => self.is_movable(),
        }
    }

    /// The memory that a load, a store or an atomic touches.
    pub(crate) fn access(&self) -> Option<&Access> {
        match self {
            Self::Load { access, .. } | Self::Store { access, .. } => Some(access),
            Self::Atomic(atomic) => Some(&atomic.access),
            _ => None,
        }
    }

    /// It serves a trace or a record of coverage.
    pub(crate) fn only_watches(&self) -> bool {
        matches!(self, Self::Observe(_) | Self::Mark(_))
    }

    /// Its effect depends on which lanes run it together.
    pub(crate) fn crosses_lanes(&self) -> bool {
        matches!(
            self,
            Self::Shuffle { .. }
                | Self::QuadDifference(_)
                | Self::Match { .. }
                | Self::Scan(_)
                | Self::SubgroupBarrier(_)
                | Self::MatrixProduct(_)
                | Self::Ask {
                    question: Question::IsQuadDivided,
                    ..
                }
        )
    }
}

impl Exit {
    /// What the condition of a branch is used as.
    pub(crate) const BRANCH: &str = "a branch";

    pub(crate) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        let walk = &mut Walk(visit);
        match self {
            Self::Branch(condition) => walk.read([condition]),
            Self::Switch { selector, .. } => walk.read(selector.registers_mut()),
            Self::Barrier { iterations, .. } => walk.read(iterations),
            Self::Finish | Self::Unreachable | Self::Jump | Self::Repeat => walk,
        };
    }
}

impl Block {
    /// Visits every register, in the order in which the block uses them.
    pub(crate) fn visit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        for instruction in &mut self.instructions {
            instruction.action.visit_registers(visit);
        }
        self.visit_exit_registers(visit);
    }

    /// Visits the registers of the exit and the edges.
    pub(crate) fn visit_exit_registers(&mut self, visit: &mut impl FnMut(&mut Register, Role)) {
        self.exit.visit_registers(visit);
        for (to, from) in self.edges.iter_mut().flat_map(|edge| &mut edge.moves) {
            visit(from, Role::Read);
            visit(to, Role::Written);
        }
    }
}
