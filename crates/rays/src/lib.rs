//! Acceleration structures, and the search for what a ray meets in them. It knows nothing of shaders.
//!
//! A [`Scene`] is what a test describes. [`Traversable`] is a scene that is ready for rays, and a
//! [`Query`] is one ray on its way through it. The rules are those of Vulkan's chapter "Ray
//! Traversal", with which Direct3D's agree.

mod hierarchy;
mod intersect;
mod query;
mod scene;
mod search;

pub use query::{Choices, Hit, HitKind, Query, Ray, RayFlags};
pub use scene::{
    Geometry, Instance, InstanceFlags, Point, Primitives, Scene, Structure, Transform,
};
pub use search::Traversable;
