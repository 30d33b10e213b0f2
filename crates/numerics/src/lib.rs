//! Float and texel formats.

pub mod float;
pub mod texel;
