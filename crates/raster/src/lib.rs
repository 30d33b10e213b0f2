//! The fixed-function stages of a draw. They know nothing of shaders.
//!
//! [`assemble`] groups vertices into primitives. A [`Raster`] clips and culls each one, and lists
//! the [`Quad`]s that it covers. The caller shades those, a [`Batch`] at a time, with the
//! [`Interpolant`]s that it asks for, and gives the results to a [`Merger`], which tests and
//! blends them into the targets.
//!
//! A value that reaches the merger may be undefined. Whatever depends on it is then undefined too,
//! and keeps its [`Origin`].

mod assemble;
mod blend;
mod clip;
mod depth;
mod interpolate;
mod merge;
mod quads;
mod scan;
mod setup;
mod values;

pub use assemble::{Primitive, assemble};
pub use interpolate::{At, Interpolant};
pub use merge::{Causes, Image, Merger, Shaded};
pub use quads::{Batch, Quad, Quads, Span};
pub use scan::sample_positions;
pub use setup::{Raster, Vertex};
pub use values::{LANES, Mask, Origin, Values, lanes_of};

/// The choices that differ between APIs, or that an API leaves to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// Vertices snap to the nearest 256th of a pixel. With this they go on to a sixteenth: for each
    /// axis the next higher one, or else the next lower.
    pub coarse_snapping: Option<[bool; 2]>,
    /// A sample on an edge belongs to the primitive for which that is a top or a left edge. If not,
    /// it belongs to the other.
    pub owns_top_left: bool,
    pub lines: Lines,
    pub depth_range: DepthRange,
    /// An integer that its target cannot hold becomes the nearest that it can. If not, it is undefined.
    pub saturates_integers: bool,
}

impl Rules {
    pub const VULKAN: Self = Self {
        coarse_snapping: None,
        owns_top_left: true,
        lines: Lines::Parallelograms,
        depth_range: DepthRange::Undefined,
        saturates_integers: false,
    };
    pub const DIRECT3D: Self = Self {
        lines: Lines::Diamonds,
        depth_range: DepthRange::Viewport,
        saturates_integers: true,
        ..Self::VULKAN
    };
}

/// The shape of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lines {
    /// Vulkan's lines that are not strict. Their ends are upright or level.
    Parallelograms,
    Rectangles,
    /// Direct3D's: a line covers a pixel if it leaves the diamond within that pixel.
    Diamonds,
}

/// What becomes of a depth outside 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DepthRange {
    Undefined,
    ZeroToOne,
    /// Every depth is clamped to the viewport's range.
    Viewport,
    /// A depth buffer of floats holds it.
    Unrestricted,
}
