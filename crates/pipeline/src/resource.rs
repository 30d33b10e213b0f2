//! The memory and samplers that a job works on.

use std::sync::Arc;

use numerics::texel::TexelFormat;
use serde::{Deserialize, Serialize};

/// One buffer, image or acceleration structure. An array of descriptors has one of these for each element.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Resource {
    /// What messages call it, such as `Out` or `tables[1]`.
    pub name: String,
    /// The first contents. An image is packed tightly: by mip level, then layer (or cube face),
    /// then z, y and x, then sample.
    pub bytes: Vec<u8>,
    /// The contents start undefined. `bytes` then holds values that the test rejects.
    pub poisoned: bool,
    /// The size of an element when the resource is bound as a structured buffer. 0 leaves it to
    /// the shader.
    pub stride: u32,
    /// The format when the resource is bound as an image or a texel buffer.
    pub texel: Option<TexelFormat>,
    pub image: Option<ImageShape>,
    /// Where `bytes` has an [`Address`](crate::address::Address).
    pub addresses: Vec<usize>,
    /// It is an acceleration structure, and `bytes` is its [table](rays::Scene::table).
    pub scene: Option<Arc<rays::Scene>>,
}

impl Resource {
    /// The x and the y of the pixel that has this byte, if that is in the first mip level of an image
    /// with one layer and one slice.
    pub(crate) fn pixel_at(&self, byte: usize) -> Option<[usize; 2]> {
        let (shape, format) = self.image.zip(self.texel)?;
        let [width, height, depth] = shape.extent.map(|it| it as usize);
        let pixel = byte.checked_div(format.size() * shape.samples as usize)?;
        let is_flat = depth == 1 && shape.layers == 1;
        (is_flat && pixel < width * height).then(|| [pixel % width, pixel / width])
    }
}

/// The size of an image. The shader's declaration says whether it is viewed as an array or a cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageShape {
    /// Width, height and depth at mip level 0. Unused axes are 1.
    pub extent: [u32; 3],
    /// A cube has six.
    pub layers: u32,
    pub mip_levels: u32,
    pub samples: u32,
}

impl ImageShape {
    /// Refuses a shape that no API has.
    pub fn check(&self) -> Result<(), &'static str> {
        let [width, height, depth] = self.extent;
        if [width, height, depth, self.layers, self.mip_levels].contains(&0) {
            Err("an image's sizes are at least 1")
        } else if self.mip_levels > width.max(height).max(depth).ilog2() + 1 {
            Err("the image has more mip levels than its size allows")
        } else if !self.samples.is_power_of_two() || self.samples > 64 {
            Err("the number of samples is a power of two, up to 64")
        } else if self.samples > 1 && (self.mip_levels > 1 || depth > 1) {
            Err("a multisampled image is flat, with one mip level")
        } else if self.layers > 1 && depth > 1 {
            Err("a 3D image has one layer")
        } else {
            Ok(())
        }
    }

    pub fn extent_at(&self, level: u32) -> [u32; 3] {
        self.extent
            .map(|size| size.checked_shr(level).unwrap_or(0).max(1))
    }

    /// The number of texels in the first `levels` mip levels, counting each sample.
    pub fn texels_before(&self, levels: u32) -> u64 {
        (0..levels.min(u32::BITS)).fold(0, |total: u64, level| {
            let factors = self
                .extent_at(level)
                .into_iter()
                .chain([self.layers, self.samples]);
            total.saturating_add(factors.map(u64::from).fold(1, u64::saturating_mul))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    pub min_filter: Filter,
    pub mag_filter: Filter,
    pub mip_filter: Filter,
    pub address: [AddressMode; 3],
    pub border: Border,
    pub normalized: bool,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub compare: Option<Comparison>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Filter {
    Nearest,
    Linear,
}

/// What a coordinate outside the image selects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AddressMode {
    /// OpenCL's `CLK_ADDRESS_NONE`: the result is undefined.
    None,
    ClampToEdge,
    /// OpenCL's `CLK_ADDRESS_CLAMP`.
    ClampToBorder,
    Repeat,
    MirroredRepeat,
    MirrorOnce,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Border {
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
}

/// How a depth sampler, or the depth or stencil test, compares a new value (on the left) with a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}
