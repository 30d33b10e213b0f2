//! One ray on its way through a scene.

use crate::{Point, Traversable};

/// Both APIs have the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RayFlags(pub u32);

impl RayFlags {
    pub const OPAQUE: Self = Self(0x1);
    pub const NON_OPAQUE: Self = Self(0x2);
    pub const END_AT_FIRST_HIT: Self = Self(0x4);
    pub const CULL_BACK: Self = Self(0x10);
    pub const CULL_FRONT: Self = Self(0x20);
    pub const CULL_OPAQUE: Self = Self(0x40);
    pub const CULL_NON_OPAQUE: Self = Self(0x80);
    pub const SKIP_TRIANGLES: Self = Self(0x100);
    pub const SKIP_BOXES: Self = Self(0x200);

    /// A ray may have at most one flag of each of these.
    pub const EXCLUSIVE: [Self; 3] = [
        Self(Self::OPAQUE.0 | Self::NON_OPAQUE.0 | Self::CULL_OPAQUE.0 | Self::CULL_NON_OPAQUE.0),
        Self(Self::SKIP_TRIANGLES.0 | Self::CULL_BACK.0 | Self::CULL_FRONT.0),
        Self(Self::SKIP_TRIANGLES.0 | Self::SKIP_BOXES.0),
    ];

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Ray {
    pub flags: RayFlags,
    pub mask: u8,
    pub origin: Point,
    pub direction: Point,
    pub t_min: f32,
    /// That of the committed hit, once there is one.
    pub t_max: f32,
}

/// The numbers are those of a committed hit's status in both APIs, where 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HitKind {
    Triangle = 1,
    Box = 2,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    pub kind: HitKind,
    /// For a box, where the ray enters it, or the ray's `t_min` if it starts inside.
    pub t: f32,
    pub instance: u32,
    pub geometry: u32,
    pub primitive: u32,
    pub barycentrics: [f32; 2],
    pub is_front: bool,
    pub is_opaque: bool,
}

/// What the APIs leave open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Choices {
    /// Candidates come from the farthest to the nearest.
    pub far_first: bool,
    /// A ray through an edge meets the triangle on its other side.
    pub other_edges: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Query {
    pub ray: Ray,
    /// The last that was found. The search goes on after it.
    pub candidate: Option<Hit>,
    pub committed: Option<Hit>,
}

impl Query {
    /// Commits opaque triangles until it finds a candidate that the shader has to judge. Returns
    /// whether it has found one.
    pub fn proceed(&mut self, scene: &Traversable, choices: Choices) -> bool {
        while self.committed.is_none() || !self.ray.flags.has(RayFlags::END_AT_FIRST_HIT) {
            let Some(hit) = scene.next_hit(&self.ray, self.candidate.as_ref(), choices) else {
                break;
            };
            self.candidate = Some(hit);
            if hit.kind == HitKind::Box || !hit.is_opaque {
                return true;
            }
            (self.committed, self.ray.t_max) = (Some(hit), hit.t);
        }
        false
    }
}
