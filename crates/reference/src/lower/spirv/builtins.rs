//! The values of built-in variables.

use spirv::BuiltIn;

use super::{Lowering, Parts};
use crate::arithmetic::{IntegerOp, Width};
use crate::ir::{Input, Scalar};
use crate::lower::{Error, Result};

impl Lowering<'_> {
    /// The sizes of this invocation's own group. A kernel's last groups may be smaller.
    pub(super) fn local_size(&self) -> [Scalar; 3] {
        let (b, uneven) = (self.b, self.request.uneven_size(&self.shape));
        std::array::from_fn(|axis| {
            let side = b.word(self.shape.group_size[axis]);
            let before = || b.mul(b.input(Input::GroupId(axis)), side);
            uneven.map_or(side, |size| {
                b.min(side, b.sub(b.word(size[axis]), before()))
            })
        })
    }

    /// Those of this invocation's own group.
    pub(super) fn invocations(&self) -> Scalar {
        let [width, height, depth] = self.local_size();
        self.b.mul(self.b.mul(width, height), depth)
    }

    fn local_id(&self) -> [Scalar; 3] {
        let b = self.b;
        if self.request.uneven_size(&self.shape).is_none() {
            return b.inputs(Input::LocalId);
        }
        let mut rest = b.position();
        self.local_size().map(|side| {
            let id = b.compute(IntegerOp::Remainder, &[rest, side]);
            rest = b.compute(IntegerOp::Divide, &[rest, side]);
            id
        })
    }

    pub(super) fn builtin(&self, builtin: BuiltIn) -> Result<Parts> {
        let (b, shape) = (self.b, &self.shape);
        let words = |values: &[u32]| values.iter().map(|&value| b.word(value)).collect();
        let range = self.request.surroundings.range;
        let global_size = || {
            std::array::from_fn(|axis| match range.size {
                Some(size) => b.word(size[axis]),
                None => b.mul(
                    b.input(Input::GroupCount(axis)),
                    b.word(shape.group_size[axis]),
                ),
            })
        };
        // Without the offset.
        let global_id = || {
            let local = self.local_id();
            std::array::from_fn(|axis| b.global_id_of(shape, axis, local[axis]))
        };
        let (size, invocations) = (shape.subgroup_size, shape.group_invocations());
        let lane = || b.lane(shape);
        let next = || b.add(lane(), b.word(1));
        let between = |start: Scalar, end: Scalar| {
            b.lanes_below(start)
                .into_iter()
                .zip(b.lanes_below(end))
                .map(|(below, up_to)| b.xor(below, up_to))
                .collect()
        };
        if builtin.name().is_some_and(|name| name.contains("Subgroup")) {
            b.note_subgroup_shape();
        }
        Ok(match builtin {
            BuiltIn::NumWorkgroups => b.inputs(Input::GroupCount).into(),
            BuiltIn::WorkgroupSize => self.local_size().into(),
            BuiltIn::EnqueuedWorkgroupSize => words(&shape.group_size),
            BuiltIn::GlobalSize => global_size().into(),
            BuiltIn::GlobalOffset => words(&range.offset),
            BuiltIn::WorkDim => {
                let [_, height, depth] = global_size().map(|size| b.lt(b.word(1), size));
                let needed = b.select(depth, b.word(3), b.select(height, b.word(2), b.word(1)));
                let least = range.dimensions_of([1; 3]).map_err(Error::mismatch)?;
                vec![b.max(needed, b.word(least))]
            }
            BuiltIn::DeviceIndex => words(&[0]),
            BuiltIn::WorkgroupId => b.inputs(Input::GroupId).into(),
            BuiltIn::LocalInvocationId => self.local_id().into(),
            BuiltIn::GlobalInvocationId if range.offset == [0; 3] => global_id().into(),
            BuiltIn::GlobalInvocationId => {
                let moved = |(id, by): (_, u32)| {
                    b.add(
                        b.resize(id, Width::LONG),
                        b.constant(Width::LONG, by.into()),
                    )
                };
                global_id()
                    .into_iter()
                    .zip(range.offset)
                    .map(moved)
                    .collect()
            }
            BuiltIn::LocalInvocationIndex => vec![b.local_index(shape)],
            BuiltIn::GlobalLinearId => vec![b.flatten(global_id(), global_size())],
            // OpenCL gives the size of this subgroup, which is smaller at the end of a group.
            BuiltIn::SubgroupSize if self.declared.is_kernel => {
                vec![b.min(
                    b.word(size),
                    b.sub(self.invocations(), b.sub(b.position(), lane())),
                )]
            }
            BuiltIn::SubgroupSize => words(&[size]),
            BuiltIn::SubgroupMaxSize => words(&[size.min(invocations)]),
            BuiltIn::NumSubgroups => {
                vec![b.shr(
                    b.add(self.invocations(), b.word(size - 1)),
                    b.word(size.ilog2()),
                )]
            }
            BuiltIn::NumEnqueuedSubgroups => words(&[invocations.div_ceil(size)]),
            BuiltIn::SubgroupId => vec![b.shr(b.position(), b.word(size.ilog2()))],
            BuiltIn::SubgroupLocalInvocationId => vec![lane()],
            BuiltIn::SubgroupEqMask => between(lane(), next()),
            BuiltIn::SubgroupGeMask => between(lane(), b.word(size)),
            BuiltIn::SubgroupGtMask => between(next(), b.word(size)),
            BuiltIn::SubgroupLeMask => b.lanes_below(next()).into(),
            BuiltIn::SubgroupLtMask => b.lanes_below(lane()).into(),
            other => return Err(Error::unimplemented(format!("the built-in {other}"))),
        })
    }
}
