//! What Khronos's grammars say of each instruction and enumerant.
//!
//! The tables are static and hold no pointers, so they cost nothing at start-up.

#[macro_use]
mod enumeration;
#[rustfmt::skip]
mod generated {
    pub(crate) mod enums;
    pub(super) mod tables;
}
mod pattern;
mod table;

pub(crate) use generated::enums;
pub(crate) use pattern::{Pattern, Set};
pub(crate) use table::Count;
pub(crate) use table::generator_name;
pub use table::{Category, Entry};
