//! What a vertex or a fragment shader takes from the fixed-function stages, and gives them.

use std::fmt;

use raster::Interpolant;
use serde::{Deserialize, Serialize};

use crate::arithmetic::{Number, Width};

#[derive(Clone, Debug, Default)]
pub(crate) struct Interface {
    pub inputs: Vec<Port>,
    /// Those that [`super::Action::Output`] writes.
    pub outputs: Vec<Port>,
    /// The depth and stencil tests come before the shader.
    pub tests_early: bool,
    pub is_per_sample: bool,
    /// The whole quad runs, whatever is covered. Nothing that another shader does can tell a helper
    /// invocation from none.
    pub has_helpers: bool,
}

/// One word that passes from a stage to the next. A narrower value has been widened to it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Port {
    pub link: Link,
    /// The variable or the semantic, for messages.
    pub name: String,
    /// The type that the shader gives it.
    pub number: Number,
    pub width: Width,
}

/// What a port is joined to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Link {
    /// A Vulkan attribute or varying, or in either API a colour target.
    Location {
        location: u32,
        component: u32,
    },
    /// A Direct3D attribute or varying. The name is in capitals, and `row` counts the rows of its
    /// signature that are not system values.
    Semantic {
        name: String,
        index: u32,
        row: u32,
        component: u32,
    },
    /// A channel of the second source of a blend.
    SecondColour(u32),
    Position(usize),
    PointSize,
    ClipDistance(usize),
    CullDistance(usize),
    Depth,
    Coverage,
    StencilReference,
}

impl Link {
    /// Whether an input with this link reads an output with the other.
    pub(crate) fn joins(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Semantic {
                    name,
                    index,
                    component,
                    ..
                },
                Self::Semantic {
                    name: other_name,
                    index: other_index,
                    component: other_component,
                    ..
                },
            ) => (name, index, component) == (other_name, other_index, other_component),
            _ => self == other,
        }
    }
}

impl Port {
    /// Its type, such as `32-bit float`. The sign of an integer does not show.
    pub(crate) fn kind(&self) -> String {
        let kind = if self.number == Number::Float {
            "float"
        } else {
            "integer"
        };
        format!("{}-bit {kind}", self.width.0)
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.link {
            Link::Location {
                location,
                component,
            } => {
                write!(
                    f,
                    "`{}` at location {location}, component {component}",
                    self.name
                )
            }
            Link::Semantic {
                index, component, ..
            } => {
                write!(f, "component {component} of `{}{index}`", self.name)
            }
            _ => write!(f, "`{}`", self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum VertexInput {
    /// These two count from the start of the buffers, as Vulkan does.
    Index,
    Instance,
    FirstVertex,
    FirstInstance,
    /// One of [`Interface::inputs`].
    Attribute(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum FragmentInput {
    Interpolated(Interpolant),
    IsFront,
    Primitive,
    Sample,
    Coverage,
    /// One of [`Interface::inputs`], at a corner of the primitive. Corner 0 is the provoking one.
    Varying(u16, usize),
}

/// Something about a fragment that may change while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Question {
    IsHelper,
    /// Some invocation of its quad is not executing this instruction with it.
    IsQuadDivided,
}
