//! What differs between the dispatches that run one program, and between their invocations.

use std::sync::Arc;

use rays::Traversable;
use serde::{Deserialize, Serialize};

use super::{FragmentInput, Object, VertexInput};

/// A value that the machine gives each invocation before it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Input {
    /// The invocation's place in its group. Subgroups are runs of consecutive positions.
    Position,
    /// These three have an axis.
    LocalId(usize),
    GroupId(usize),
    GroupCount(usize),
    Vertex(VertexInput),
    Fragment(FragmentInput),
}

/// How a group divides into invocations and subgroups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub group_size: [u32; 3],
    pub subgroup_size: u32,
    /// Each four positions cover a square of local ids, as derivatives need.
    pub square_quads: bool,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            group_size: [1; 3],
            subgroup_size: 1,
            square_quads: false,
        }
    }
}

impl Shape {
    pub(crate) fn group_invocations(&self) -> u32 {
        self.group_size.iter().product()
    }

    pub(crate) fn local_id(&self, position: u32) -> [u32; 3] {
        let [width, height, depth] = self.group_size;
        if self.square_quads {
            let [x, y, z] = unflatten(position / 4, [width / 2, height / 2, depth]);
            [2 * x + (position & 1), 2 * y + (position >> 1 & 1), z]
        } else {
            unflatten(position, self.group_size)
        }
    }
}

/// One dispatch of a program.
pub(crate) struct Launch {
    /// The number of this dispatch within its job.
    pub number: u16,
    pub groups: [u32; 3],
    /// The program's objects, with this dispatch's resources and push constants.
    pub objects: Vec<Object>,
    /// What each object is to a ray. It ends at the last acceleration structure.
    pub scenes: Vec<Option<Arc<Traversable>>>,
    /// A kernel's invocations along each axis, if they do not fill its last groups.
    pub uneven_size: Option<[u32; 3]>,
}

impl Launch {
    pub(crate) fn group_count(&self) -> u32 {
        self.groups.iter().product()
    }

    /// That of one group, which may be smaller than the program's.
    pub(crate) fn shape_of(&self, group: u32, full: Shape) -> Shape {
        let Some(size) = self.uneven_size else {
            return full;
        };
        let (id, sides) = (self.group_id(group), full.group_size);
        Shape {
            group_size: [0, 1, 2].map(|it| sides[it].min(size[it] - id[it] * sides[it])),
            ..full
        }
    }

    pub(crate) fn group_id(&self, index: u32) -> [u32; 3] {
        unflatten(index, self.groups)
    }
}

fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}
