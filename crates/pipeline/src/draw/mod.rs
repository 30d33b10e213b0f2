//! A draw: its shaders, its vertices, its targets, and the state of the fixed-function stages.
//!
//! Everything here has Vulkan's meaning. Direct3D's upward Y axis is a viewport of negative height.

mod check;
mod named;

pub use named::Named;
use numerics::texel::{Layout, Numeric, TexelFormat};
use serde::{Deserialize, Serialize};

use crate::job::{Arguments, ResourceId};
use crate::resource::{Comparison, Resource};
use crate::shader::{Shader, ShaderStage};

#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct Draw {
    /// In the order of their stages, with at most one of each.
    pub shaders: Vec<Shader>,
    pub arguments: Arguments,
    pub geometry: Geometry,
    pub rasterization: Rasterization,
    pub merging: Merging,
    pub targets: Targets,
}

/// Where the primitives of a draw come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq)]
pub enum Geometry {
    /// One front-facing triangle that covers the viewport at depth 0. It takes no shader.
    #[default]
    Cover,
    Vertices(Vertices),
    /// This many groups of the task or the mesh shader.
    Groups([u32; 3]),
}

impl Geometry {
    /// The clip coordinates of [`Self::Cover`]. They run counter-clockwise where Y is up.
    pub const COVER: [[f32; 4]; 3] = [
        [-1.0, -1.0, 0.0, 1.0],
        [3.0, -1.0, 0.0, 1.0],
        [-1.0, 3.0, 0.0, 1.0],
    ];
}

#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Vertices {
    pub topology: Topology,
    pub attributes: Vec<Attribute>,
    pub indices: Option<Indices>,
    /// The first vertex, or what is added to each index.
    pub first: u32,
    /// How many vertices, or how many indices.
    pub count: u32,
    pub first_instance: u32,
    pub instances: u32,
}

impl Vertices {
    /// One instance, with no attributes.
    pub fn new(topology: Topology, count: u32) -> Self {
        Self {
            topology,
            attributes: Vec::new(),
            indices: None,
            first: 0,
            count,
            first_instance: 0,
            instances: 1,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    /// Patches of this many control points.
    PatchList(u32),
}

#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Attribute {
    pub location: u32,
    /// Direct3D's name for it, such as `TEXCOORD1`.
    pub semantic: Option<String>,
    pub resource: ResourceId,
    pub format: TexelFormat,
    pub offset: u32,
    pub stride: u32,
    pub is_per_instance: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Indices {
    pub resource: ResourceId,
    /// The bytes of an index: 1, 2 or 4.
    pub size: u32,
    /// An index of all ones starts a new strip, fan or list.
    pub restarts: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Rasterization {
    /// Nothing is rasterised.
    pub discards: bool,
    pub viewport: Viewport,
    pub front_is_clockwise: bool,
    /// Whether front faces are culled, and whether back faces are.
    pub culls: [bool; 2],
    pub polygon_mode: PolygonMode,
    pub line_width: f32,
    /// Depth is clamped to the viewport's range, and primitives are not clipped by depth.
    pub clamps_depth: bool,
    pub depth_bias: Option<DepthBias>,
}

impl Default for Rasterization {
    fn default() -> Self {
        Self {
            discards: false,
            viewport: Viewport::whole([1, 1]),
            front_is_clockwise: false,
            culls: [false; 2],
            polygon_mode: PolygonMode::Fill,
            line_width: 1.0,
            clamps_depth: false,
            depth_bias: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Viewport {
    pub corner: [f32; 2],
    pub size: [f32; 2],
    /// The depths of the near and the far plane.
    pub depths: [f32; 2],
}

impl Viewport {
    /// All of a target, with Y down.
    pub fn whole(size: [u32; 2]) -> Self {
        Self {
            corner: [0.0; 2],
            size: size.map(|it| it as f32),
            depths: [0.0, 1.0],
        }
    }

    /// The same rectangle, with Y the other way.
    pub fn flipped(mut self) -> Self {
        self.corner[1] += self.size[1];
        self.size[1] = -self.size[1];
        self
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub enum PolygonMode {
    Fill,
    Line,
    Point,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct DepthBias {
    pub constant: f32,
    pub slope: f32,
    /// Zero is no limit.
    pub clamp: f32,
}

/// The tests that a fragment must pass, and how it then changes the targets.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Merging {
    pub depth: Option<DepthTest>,
    pub depth_bounds: Option<[f32; 2]>,
    /// For front faces and for back faces.
    pub stencil: Option<[StencilTest; 2]>,
    pub blend: Option<Blend>,
    /// Vulkan's number for a `VkLogicOp`.
    pub logic_op: Option<u8>,
    /// Red, green, blue and alpha.
    pub writes: [bool; 4],
}

impl Default for Merging {
    fn default() -> Self {
        Self {
            depth: None,
            depth_bounds: None,
            stencil: None,
            blend: None,
            logic_op: None,
            writes: [true; 4],
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct DepthTest {
    pub compare: Comparison,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct StencilTest {
    pub compare: Comparison,
    pub reference: u8,
    pub compare_mask: u8,
    pub write_mask: u8,
    pub on_fail: StencilOp,
    pub on_depth_fail: StencilOp,
    pub on_pass: StencilOp,
}

impl Default for StencilTest {
    fn default() -> Self {
        Self {
            compare: Comparison::Always,
            reference: 0,
            compare_mask: u8::MAX,
            write_mask: u8::MAX,
            on_fail: StencilOp::Keep,
            on_depth_fail: StencilOp::Keep,
            on_pass: StencilOp::Keep,
        }
    }
}

/// This and the next two are in Vulkan's order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub enum StencilOp {
    Keep,
    Zero,
    Replace,
    IncrementAndClamp,
    DecrementAndClamp,
    Invert,
    IncrementAndWrap,
    DecrementAndWrap,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct Blend {
    pub colour: Equation,
    pub alpha: Equation,
    pub constant: [f32; 4],
}

impl Blend {
    /// Whether it takes a second colour from the shader.
    pub fn has_two_sources(&self) -> bool {
        let mut factors = [self.colour, self.alpha]
            .into_iter()
            .flat_map(|it| [it.source, it.target]);
        factors.any(|it| it as u8 >= BlendFactor::Src1Color as u8)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Equation {
    pub source: BlendFactor,
    pub target: BlendFactor,
    pub op: BlendOp,
}

impl Default for Equation {
    fn default() -> Self {
        Self {
            source: BlendFactor::One,
            target: BlendFactor::Zero,
            op: BlendOp::Add,
        }
    }
}

/// The images that a draw writes. Depth and stencil are two resources, whatever a driver makes of them.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Targets {
    /// The width and the height of what is drawn to.
    pub size: [u32; 2],
    pub colours: Vec<Attachment>,
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
    /// After the draw, each takes the mean of the samples of the colour target at its place.
    pub resolves: Vec<Attachment>,
}

impl Default for Targets {
    fn default() -> Self {
        Self {
            size: [1; 2],
            colours: Vec::new(),
            depth: None,
            stencil: None,
            resolves: Vec::new(),
        }
    }
}

/// The first layer of one mip level of an image.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct Attachment {
    pub resource: ResourceId,
    pub level: u32,
}

impl From<ResourceId> for Attachment {
    fn from(resource: ResourceId) -> Self {
        Self { resource, level: 0 }
    }
}

/// Gives every sample of an attachment one value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
pub struct Clear {
    pub target: Attachment,
    /// The channels as a shader would give them: integers for an integer format, or else floats.
    pub value: [u32; 4],
}

impl Targets {
    pub const STENCIL_FORMAT: TexelFormat = TexelFormat {
        layout: Layout::Rgba {
            channels: 1,
            bits: 8,
        },
        numeric: Numeric::UInt,
    };

    /// Those that fragments go to.
    pub fn drawn(&self) -> impl Iterator<Item = Attachment> {
        let tested = self.depth.into_iter().chain(self.stencil);
        self.colours.iter().copied().chain(tested)
    }

    pub fn all(&self) -> impl Iterator<Item = Attachment> {
        self.drawn().chain(self.resolves.iter().copied())
    }

    /// The samples of a pixel.
    pub fn samples(&self, resources: &[Resource]) -> u32 {
        let first = self.drawn().next();
        let shape = first.and_then(|it| resources.get(it.resource.0)?.image);
        shape.map_or(1, |shape| shape.samples)
    }
}

impl Draw {
    pub fn shader(&self, stage: ShaderStage) -> Option<&Shader> {
        self.shaders.iter().find(|shader| shader.stage == stage)
    }

    pub fn vertices(&self) -> Option<&Vertices> {
        match &self.geometry {
            Geometry::Vertices(vertices) => Some(vertices),
            Geometry::Cover | Geometry::Groups(_) => None,
        }
    }

    /// The vertex buffers and the index buffer.
    pub fn fetched(&self) -> impl Iterator<Item = ResourceId> {
        self.vertices().into_iter().flat_map(|vertices| {
            let attributes = vertices.attributes.iter().map(|it| it.resource);
            attributes.chain(vertices.indices.map(|it| it.resource))
        })
    }
}
