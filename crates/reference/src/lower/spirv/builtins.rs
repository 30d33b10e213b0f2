//! The values of built-in variables.

use spirv::BuiltIn;

use super::{Lowering, Parts};
use crate::ir::{Input, Scalar};
use crate::lower::{Error, Result};

impl Lowering<'_> {
    pub(super) fn builtin(&self, builtin: BuiltIn) -> Result<Parts> {
        let (b, shape) = (self.b, &self.shape);
        let words = |values: &[u32]| values.iter().map(|&value| b.word(value)).collect();
        let global_size = || {
            let groups = b.inputs(Input::GroupCount);
            std::array::from_fn(|axis| b.mul(groups[axis], b.word(shape.group_size[axis])))
        };
        let global_id = || std::array::from_fn(|axis| b.global_id(shape, axis));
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
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => words(&shape.group_size),
            BuiltIn::GlobalSize => global_size().into(),
            BuiltIn::GlobalOffset => words(&[0; 3]),
            BuiltIn::WorkDim => {
                let [_, height, depth] = global_size().map(|size| b.lt(b.word(1), size));
                vec![b.select(depth, b.word(3), b.select(height, b.word(2), b.word(1)))]
            }
            BuiltIn::DeviceIndex => words(&[0]),
            BuiltIn::WorkgroupId => b.inputs(Input::GroupId).into(),
            BuiltIn::LocalInvocationId => b.inputs(Input::LocalId).into(),
            BuiltIn::GlobalInvocationId => global_id().into(),
            BuiltIn::LocalInvocationIndex => vec![b.local_index(shape)],
            BuiltIn::GlobalLinearId => vec![b.flatten(global_id(), global_size())],
            // OpenCL gives the size of this subgroup, which is smaller at the end of a group.
            BuiltIn::SubgroupSize if self.declared.is_kernel => {
                vec![b.min(
                    b.word(size),
                    b.sub(b.word(invocations), b.sub(b.position(), lane())),
                )]
            }
            BuiltIn::SubgroupSize => words(&[size]),
            BuiltIn::SubgroupMaxSize => words(&[size.min(invocations)]),
            BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => {
                words(&[invocations.div_ceil(size)])
            }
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
