//! The difference of two modules, ids aside.
//!
//! Two modules are the same if some renumbering of ids turns one into the other, and they have the
//! same version and schema. That is decided exactly. Where they differ, heuristics pair up their
//! ids, and the instructions are compared under that pairing; so a poor pairing makes a longer
//! diff, and never a wrong one.

mod bodies;
mod declarations;
mod pairing;
mod render;
mod side;

use rustc_hash::FxHashMap;

use crate::{Decoration, Module};
use pairing::Pairing;
pub use render::{Difference, Layout};
use side::Side;

/// How `new` differs from `old`, or `None` if it does not.
pub fn diff<'a>(old: &'a Module, new: &'a Module) -> Option<Difference<'a>> {
    diff_until(old, new, &|| false)
}

/// Like [`diff`], but once `stop` holds it no longer looks for a short difference. Whether there is
/// one is still decided exactly.
pub fn diff_until<'a>(
    old: &'a Module,
    new: &'a Module,
    stop: &dyn Fn() -> bool,
) -> Option<Difference<'a>> {
    diff_ignoring(old, new, &[], stop)
}

/// Like [`diff_until`], but the `ignored` decorations pair no ids. A change to one still shows.
pub fn diff_ignoring<'a>(
    old: &'a Module,
    new: &'a Module,
    ignored: &[Decoration],
    stop: &dyn Fn() -> bool,
) -> Option<Difference<'a>> {
    let (old, new) = (Side::ignoring(old, ignored), Side::ignoring(new, ignored));
    let header = |side: &Side| (side.module.version(), side.module.schema());
    if old.is_renumbering_of(&new) && header(&old) == header(&new) {
        return None;
    }
    Some(Difference::of(&Pairing::find(&old, &new, stop)))
}

/// For each id of `new` that has one, its counterpart in `old`.
pub(crate) fn counterparts(old: &Module, new: &Module) -> FxHashMap<u32, u32> {
    let (old, new) = (Side::of(old), Side::of(new));
    Pairing::find(&old, &new, &|| false)
        .ids()
        .map(|(old, new)| (new, old))
        .collect()
}

/// The ids that a module mentions, in order of first mention.
pub(crate) fn ids_of(module: &Module) -> Vec<u32> {
    Side::of(module).nodes.iter().map(|node| node.id).collect()
}

/// One step of a hash that is the same on every machine, and for every release.
pub(crate) fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value)
        .wrapping_add(1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

pub(crate) fn mix_all<T: Into<u64>>(hash: u64, values: impl IntoIterator<Item = T>) -> u64 {
    values
        .into_iter()
        .fold(hash, |hash, value| mix(hash, value.into()))
}
