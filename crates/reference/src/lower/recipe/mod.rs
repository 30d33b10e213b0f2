//! Operations that several APIs share, written once in terms of the IR's own.
//!
//! Each module adds methods to [`crate::ir::Builder`].

mod control;
mod encoded;
mod float;
mod geometry;
mod image;
mod integer;
mod memory;
mod ray;
mod stage;
mod subgroup;

pub(super) use encoded::Encoding;
pub(super) use float::Predicate;
pub(super) use geometry::transpose;
pub(super) use image::{Derivative, Sampling};
pub(super) use memory::Place;
pub(super) use ray::{HitPart, RayQuery, Which};
pub(super) use stage::{Interpolation, Spot};
pub(super) use subgroup::Combine;
