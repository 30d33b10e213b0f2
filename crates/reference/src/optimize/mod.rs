//! Turns a draft into a program that is ready to run. No pass changes a result or a finding,
//! but for [`fuse`] under its variation.

mod cleanup;
mod fuse;
mod loops;
mod order;
mod promote;
mod provenance;
mod registers;
mod usage;

use crate::ir::{Constant, Draft, ObjectId, Program, Shape};
use crate::lower::Result;

pub(crate) fn finish(mut draft: Draft, shape: Shape) -> Result<Program> {
    order::order_blocks(&mut draft)?;
    promote::promote_variables(&mut draft)?;
    provenance::trace_pointers(&mut draft);
    for (index, handle) in draft.handles.iter().enumerate() {
        let bits = ObjectId(index as u16).handle();
        draft.constants[handle.index()] = Some(Constant {
            bits,
            ..Constant::default()
        });
    }
    order::join_blocks(&mut draft);
    cleanup::forward_copies(&mut draft);
    fuse::fuse(&mut draft);
    cleanup::remove_dead_code(&mut draft);
    usage::record_usage(&mut draft);
    let allocation = registers::allocate(&mut draft);
    Ok(Program {
        blocks: draft.blocks,
        constants: allocation.constants,
        first_variable: allocation.first_variable,
        first_temporary: allocation.first_temporary,
        register_count: allocation.count,
        objects: draft.objects,
        reasons: draft.reasons,
        shape,
        dispatch: draft.dispatch,
        felt: draft.felt,
        reads_subgroup_shape: draft.reads_subgroup_shape,
    })
}
