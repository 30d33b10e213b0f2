//! The lines that come before the blocks, and the line that opens each block.

use super::Syntax;
use super::operands::{object, origin, register};
use crate::ir::{
    BlockId, Constant, Input, Object, ObjectId, Register, Shape, Sharing, Storage, Structure, Usage,
};

pub(super) fn shape(s: &mut impl Syntax, shape: &mut Shape) {
    s.numbered("group ", &mut shape.group_size);
    s.numbered(" subgroup ", &mut shape.subgroup_size);
    s.flag("square_quads", &mut shape.square_quads);
}

pub(super) fn reason(s: &mut impl Syntax, (number, text): &mut (usize, &'static str)) {
    s.numbered("reason ", number);
    s.mark(" ");
    s.phrase(text);
}

/// An object, and the register that holds its handle until that becomes a constant.
pub(super) type Declared = (ObjectId, Object, Option<Register>);

pub(super) fn declared(s: &mut impl Syntax, (id, it, handle): &mut Declared) {
    object(s, "", id);
    s.numbered(" = ", &mut it.name);
    s.optional(" handle ", handle, |s, it| register(s, "", it));
    s.keyed("size", &mut it.size, 0);
    s.keyed("storage", &mut it.storage, Storage::None);
    s.flag("robust", &mut it.robust);
    s.flag("checks_indices", &mut it.checks_indices);
    s.flag("misdeclared", &mut it.misdeclared);
    s.flag("internal", &mut it.internal);
    s.flag("lasts", &mut it.lasts);
    s.keyed("sharing", &mut it.sharing, Sharing::default());
    s.keyed("mapped_tiles", &mut it.mapped_tiles, None);
    s.keyed("texture", &mut it.texture, None);
    s.keyed("sampler", &mut it.sampler, None);
    s.keyed("usage", &mut it.usage, Usage::default());
    s.optional(" @", &mut it.declared_at, |s, site| s.value(&mut site.0));
}

pub(super) fn input(s: &mut impl Syntax, (to, input): &mut (Register, Input)) {
    register(s, "", to);
    s.numbered(" = input ", input);
}

pub(super) fn constant(s: &mut impl Syntax, (to, constant): &mut (Register, Constant)) {
    register(s, "", to);
    s.mark(" = constant ");
    s.bits(&mut constant.bits);
    if s.maybe(" undefined ", constant.undefined != 0) {
        s.bits(&mut constant.undefined);
        origin(s, &mut constant.origin);
    }
}

/// A block, the construct that it heads, and its [`crate::ir::Block::needs_below`].
pub(super) type Label = (BlockId, Option<Structure>, Option<Register>);

pub(super) fn label(s: &mut impl Syntax, (id, structure, needs_below): &mut Label) {
    s.numbered("block", &mut id.0);
    s.optional(" merge block", structure, |s, it| {
        s.value(&mut it.merge.0);
        s.optional(" continue block", &mut it.continue_target, |s, block| {
            s.value(&mut block.0)
        });
    });
    s.optional(" needs below ", needs_below, |s, it| register(s, "", it));
    s.mark(":");
}
