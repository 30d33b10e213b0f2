//! What a test says of an acceleration structure.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub type Point = [f32; 3];

/// A top-level acceleration structure.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scene {
    pub structures: Vec<Arc<Structure>>,
    pub instances: Vec<Instance>,
}

/// A bottom-level acceleration structure. It has only triangles, or only boxes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Structure {
    pub geometries: Vec<Geometry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Geometry {
    pub primitives: Primitives,
    pub is_opaque: bool,
}

/// One that has a NaN is inactive: it keeps its number, and no ray meets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Primitives {
    Triangles(Vec<[Point; 3]>),
    /// The least and the greatest corner of each.
    Boxes(Vec<[Point; 2]>),
}

impl Primitives {
    pub fn count(&self) -> usize {
        match self {
            Self::Triangles(all) => all.len(),
            Self::Boxes(all) => all.len(),
        }
    }

    /// The corners of one.
    pub(crate) fn points(&self, index: usize) -> &[Point] {
        match self {
            Self::Triangles(all) => &all[index],
            Self::Boxes(all) => &all[index],
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    /// An index into [`Scene::structures`].
    pub structure: usize,
    /// From the structure's space to the world's.
    pub transform: Transform,
    /// These two have 24 bits.
    pub id: u32,
    pub hit_group_offset: u32,
    pub mask: u8,
    pub flags: InstanceFlags,
}

/// Both APIs have the same bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstanceFlags(pub u8);

impl InstanceFlags {
    pub const NO_FACE_CULLING: Self = Self(1);
    pub const FLIP_FACING: Self = Self(2);
    pub const FORCE_OPAQUE: Self = Self(4);
    pub const FORCE_NON_OPAQUE: Self = Self(8);

    pub fn has(self, flag: Self) -> bool {
        self.0 & flag.0 != 0
    }
}

/// Three rows of four. The last column is the translation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transform(pub [f32; 12]);

impl Transform {
    pub const IDENTITY: Self = Self([1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0.]);

    fn at(&self, row: usize, column: usize) -> f64 {
        self.0[4 * row + column].into()
    }

    /// `w` is 1 for a point, and 0 for a direction.
    pub(crate) fn times(&self, [x, y, z]: [f64; 3], w: f64) -> [f64; 3] {
        [0, 1, 2].map(|row| {
            self.at(row, 0) * x + self.at(row, 1) * y + self.at(row, 2) * z + self.at(row, 3) * w
        })
    }

    pub fn of_point(&self, point: Point) -> Point {
        self.times(point.map(f64::from), 1.0).map(|it| it as f32)
    }

    /// `None` if it has none, or none that is finite.
    pub fn inverse(&self) -> Option<Self> {
        let cofactor = |row: usize, column: usize| {
            let at = |down: usize, right: usize| self.at((row + down) % 3, (column + right) % 3);
            at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1)
        };
        let determinant: f64 = (0..3).map(|it| self.at(0, it) * cofactor(0, it)).sum();
        let linear = |row, column| cofactor(column, row) / determinant;
        let inverse = std::array::from_fn(|index| match (index / 4, index % 4) {
            (row, 3) => -(0..3)
                .map(|it| linear(row, it) * self.at(it, 3))
                .sum::<f64>(),
            (row, column) => linear(row, column),
        });
        // Adding zero turns -0 into 0.
        let inverse = inverse.map(|it| it as f32 + 0.0);
        (inverse.iter().all(|it| it.is_finite())).then_some(Self(inverse))
    }
}

impl Instance {
    /// The words of one instance in [`Scene::table`], and the place of each part among them.
    pub const WORDS: u32 = 26;
    pub const ID: u32 = 0;
    pub const HIT_GROUP_OFFSET: u32 = 1;
    pub const OBJECT_TO_WORLD: u32 = 2;
    pub const WORLD_TO_OBJECT: u32 = 14;

    /// An instance that has none is met by no ray.
    pub(crate) fn world_to_object(&self) -> Transform {
        (self.transform.inverse()).unwrap_or(Transform([f32::NAN; 12]))
    }
}

impl Scene {
    /// What a shader can ask about each instance, as little-endian words.
    pub fn table(&self) -> Vec<u8> {
        let words = self.instances.iter().flat_map(|it| {
            let floats = it.transform.0.into_iter().chain(it.world_to_object().0);
            let numbers = [it.id, it.hit_group_offset];
            numbers.into_iter().chain(floats.map(f32::to_bits))
        });
        words.flat_map(u32::to_le_bytes).collect()
    }
}
