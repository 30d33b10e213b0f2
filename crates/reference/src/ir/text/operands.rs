//! The parts that several kinds of line share. Each follows an `opening`.

use super::Syntax;
use crate::arithmetic::Width;
use crate::ir::{
    Access, Cause, Coherence, Fence, Handle, ObjectId, Objects, Origin, Register, Scalar, Site,
};

pub(super) fn register(s: &mut impl Syntax, opening: &str, register: &mut Register) {
    s.mark(opening);
    s.numbered("v", &mut register.0);
}

pub(super) fn registers(s: &mut impl Syntax, opening: &str, all: &mut [Register]) {
    for (index, each) in all.iter_mut().enumerate() {
        register(s, if index == 0 { opening } else { ", " }, each);
    }
}

/// `v3` has 32 bits, `v3/16` has 16, and `v3:v4` has 64, of which `v3` holds the low half.
pub(super) fn scalar(s: &mut impl Syntax, opening: &str, scalar: &mut Scalar) {
    register(s, opening, &mut scalar.low);
    let mut usual = Width::WORD;
    if s.maybe(":", scalar.is_wide()) {
        register(s, "", &mut scalar.high);
        usual = Width::LONG;
    }
    if s.maybe("/", scalar.width != usual) {
        s.value(&mut scalar.width.0);
    } else {
        scalar.width = usual;
    }
}

pub(super) fn object(s: &mut impl Syntax, opening: &str, id: &mut ObjectId) {
    s.mark(opening);
    s.numbered("o", &mut id.0);
}

/// `in o2` is one object, and `in o2+3` is three from that one on.
pub(super) fn candidates(s: &mut impl Syntax, candidates: &mut Option<Objects>) {
    s.optional(" in ", candidates, |s, objects| {
        object(s, "", &mut objects.first);
        if s.maybe("+", objects.count != 1) {
            s.value(&mut objects.count);
        } else {
            objects.count = 1;
        }
    });
}

pub(super) fn handle(s: &mut impl Syntax, opening: &str, handle: &mut Handle) {
    s.mark(opening);
    handle.must_be_uniform = s.maybe("uniform ", handle.must_be_uniform);
    register(s, "", &mut handle.register);
}

pub(super) fn access(s: &mut impl Syntax, opening: &str, access: &mut Access) {
    handle(s, opening, &mut access.object);
    register(s, "[", &mut access.offset);
    if s.maybe(" + ", access.displacement != 0) {
        s.value(&mut access.displacement);
    }
    s.mark("]");
    candidates(s, &mut access.candidates);
    s.keyed("size", &mut access.size, 4);
    s.keyed("align", &mut access.alignment, access.size);
    s.flag("volatile", &mut access.volatile);
    s.keyed("coherence", &mut access.coherence, Coherence::FULL);
}

pub(super) fn fence(s: &mut impl Syntax, opening: &str, fence: &mut Fence) {
    s.mark(opening);
    s.value(&mut fence.scope);
    s.flag("acquire", &mut fence.acquire);
    s.flag("release", &mut fence.release);
    for (name, class) in ["shared", "buffer", "image"].iter().zip(&mut fence.classes) {
        s.flag(name, class);
    }
    s.flag("available", &mut fence.available);
    s.flag("visible", &mut fence.visible);
    s.flag("relays", &mut fence.relays);
}

/// The instruction of the module, and the cause.
pub(super) fn origin(s: &mut impl Syntax, origin: &mut Origin) {
    let mut parts = (origin.site().0, origin.cause());
    s.keyed("origin", &mut parts, (0, Cause::Unwritten(ObjectId::NULL)));
    *origin = Origin::new(Site(parts.0), parts.1);
}
