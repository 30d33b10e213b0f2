//! The results that the languages' specifications allow, from which tables get their expected values.
//! The reference device does not depend on this crate, so those tests judge it too.

pub mod accuracy;
pub mod builtin;
pub mod interval;
pub mod sampler;
