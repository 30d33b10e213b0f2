//! A graphics pipeline as both dialects have it, and the draws and clears that it makes.

use std::collections::BTreeMap;

use numerics::texel::{self, Numeric, TexelFormat};
use pipeline::draw::{
    Attachment, Attribute, Blend, Clear, DepthBias, DepthTest, Draw, Geometry, Indices, Merging,
    Named, Rasterization, StencilTest, Targets, Topology, Vertices, Viewport,
};
use pipeline::job::{Arguments, ResourceId};
use pipeline::limits;
use pipeline::resource::{Comparison, ImageShape, Resource};
use pipeline::shader::Shader;

use super::layout::Layout;
use super::lexer::Lexer;
use super::recipe::Recipe;
use super::{Result, invalid, unsupported};

pub(super) const DEFAULT_FORMAT: &str = "B8G8R8A8_UNORM";

/// A setting that keeps its value while it is switched off.
#[derive(Clone, Copy, Default)]
pub(super) struct Switched<T> {
    pub(super) is_on: bool,
    pub(super) value: T,
}

impl<T> Switched<T> {
    fn get(self) -> Option<T> {
        self.is_on.then_some(self.value)
    }
}

/// A buffer that is drawn to. It takes its size from the pipeline.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub(super) attachment: Attachment,
    pub(super) mip_levels: u32,
    pub(super) samples: u32,
}

impl From<ResourceId> for Target {
    fn from(id: ResourceId) -> Self {
        Self {
            attachment: id.into(),
            mip_levels: 1,
            samples: 1,
        }
    }
}

#[derive(Clone)]
pub(super) struct Graphics {
    pub(super) size: [u32; 2],
    /// By location.
    pub(super) colours: BTreeMap<u32, Target>,
    pub(super) resolves: Vec<Target>,
    pub(super) depth_target: Option<Target>,
    pub(super) stencil_target: Option<Target>,
    pub(super) attributes: Vec<Attribute>,
    pub(super) indices: Option<Indices>,
    pub(super) restarts: bool,
    pub(super) patch_points: u32,
    pub(super) viewport: Option<Viewport>,
    pub(super) rasterization: Rasterization,
    pub(super) depth_bias: Switched<DepthBias>,
    pub(super) depth: Switched<DepthTest>,
    pub(super) depth_bounds: Switched<[f32; 2]>,
    pub(super) stencil: Switched<[StencilTest; 2]>,
    pub(super) blend: Switched<Blend>,
    pub(super) logic_op: Switched<u8>,
    pub(super) writes: [bool; 4],
    pub(super) clear_colour: [f32; 4],
    pub(super) clear_depth: f32,
    pub(super) clear_stencil: u32,
}

impl Default for Graphics {
    fn default() -> Self {
        let (compare, writes) = (Comparison::Always, false);
        Self {
            size: [250; 2],
            colours: BTreeMap::new(),
            resolves: Vec::new(),
            depth_target: None,
            stencil_target: None,
            attributes: Vec::new(),
            indices: None,
            restarts: false,
            patch_points: 3,
            viewport: None,
            rasterization: Rasterization::default(),
            depth_bias: Switched::default(),
            depth: Switched {
                is_on: false,
                value: DepthTest { compare, writes },
            },
            depth_bounds: Switched::default(),
            stencil: Switched::default(),
            blend: Switched::default(),
            logic_op: Switched::default(),
            writes: [true; 4],
            clear_colour: [0.0; 4],
            clear_depth: 1.0,
            clear_stencil: 0,
        }
    }
}

/// A rectangle by its corner and its size.
pub(super) type Area = [[f32; 2]; 2];

impl Graphics {
    fn targets(&self) -> impl Iterator<Item = &Target> {
        let tested = self.depth_target.iter().chain(&self.stencil_target);
        self.colours.values().chain(&self.resolves).chain(tested)
    }

    /// Makes each target an image of the pipeline's size. One that was not starts at zero.
    pub(super) fn size_targets(&self, recipe: &mut Recipe, line: usize) -> Result<()> {
        if self
            .size
            .iter()
            .any(|it| !(1..=limits::TARGET_SIDE).contains(it))
        {
            let limit = limits::TARGET_SIDE;
            return Err(invalid(
                line,
                format!("a framebuffer has sides of 1 to {limit} pixels"),
            ));
        }
        for &Target {
            attachment,
            mip_levels,
            samples,
        } in self.targets()
        {
            if attachment.level >= mip_levels.min(u16::BITS) {
                return Err(invalid(
                    line,
                    "a target's BASE_MIP_LEVEL is past its last level",
                ));
            }
            let [width, height] = self.size.map(|it| it << attachment.level);
            let shape = ImageShape {
                extent: [width, height, 1],
                layers: 1,
                mip_levels,
                samples,
            };
            shape.check().map_err(|why| invalid(line, why))?;
            let Resource {
                name,
                texel,
                image,
                poisoned,
                ..
            } = recipe.builder.resource(attachment.resource);
            let texel = texel
                .ok_or_else(|| unsupported(line, format!("a target in the format of {name}")))?;
            let is_sized = image.is_some_and(|it| {
                it.extent_at(attachment.level) == shape.extent_at(attachment.level)
            });
            if is_sized && !poisoned {
                continue;
            }
            let bytes = shape
                .texels_before(mip_levels)
                .saturating_mul(texel.size() as u64);
            let bytes = usize::try_from(bytes).unwrap_or(usize::MAX);
            recipe.reserve(bytes, line)?;
            let resource = recipe.builder.resource_mut(attachment.resource);
            (resource.image, resource.bytes, resource.poisoned) =
                (Some(shape), vec![0; bytes], false);
        }
        Ok(())
    }

    pub(super) fn clears(&self) -> Vec<Clear> {
        let colours = self
            .colours
            .values()
            .map(|it| (it, self.clear_colour.map(f32::to_bits)));
        let depth = self
            .depth_target
            .iter()
            .map(|it| (it, [self.clear_depth.to_bits(); 4]));
        let stencil = self
            .stencil_target
            .iter()
            .map(|it| (it, [self.clear_stencil; 4]));
        let clear = |(target, value): (&Target, _)| Clear {
            target: target.attachment,
            value,
        };
        colours.chain(depth).chain(stencil).map(clear).collect()
    }

    pub(super) fn draw(
        &self,
        shaders: &[Shader],
        arguments: Arguments,
        vertices: Vertices,
    ) -> Box<Draw> {
        let attachment = |target: &Target| target.attachment;
        let mut shaders = shaders.to_vec();
        shaders.sort_by_key(|it| it.stage);
        Box::new(Draw {
            shaders,
            arguments,
            geometry: Geometry::Vertices(vertices),
            rasterization: Rasterization {
                viewport: self.viewport.unwrap_or(Viewport::whole(self.size)),
                depth_bias: self.depth_bias.get(),
                ..self.rasterization
            },
            merging: Merging {
                depth: self.depth.get(),
                depth_bounds: self.depth_bounds.get(),
                stencil: self.stencil.get(),
                blend: self.blend.get(),
                logic_op: self.logic_op.get(),
                writes: self.writes,
            },
            targets: Targets {
                size: self.size,
                colours: self.colours.values().map(attachment).collect(),
                depth: self.depth_target.as_ref().map(attachment),
                stencil: self.stencil_target.as_ref().map(attachment),
                resolves: self.resolves.iter().map(attachment).collect(),
            },
        })
    }

    /// The pipeline's own vertices, of which none is drawn yet.
    pub(super) fn arrays(
        &self,
        topology: Topology,
        is_indexed: bool,
        line: usize,
    ) -> Result<Vertices> {
        let indices = self.indices.filter(|_| is_indexed);
        if is_indexed && indices.is_none() {
            return Err(invalid(line, "an indexed draw needs indices"));
        }
        let topology = match topology {
            Topology::PatchList(_) => Topology::PatchList(self.patch_points),
            other => other,
        };
        Ok(Vertices {
            attributes: self.attributes.clone(),
            indices: indices.map(|it| Indices {
                restarts: self.restarts,
                ..it
            }),
            ..Vertices::new(topology, 0)
        })
    }

    /// From pixels to clip coordinates.
    pub(super) fn in_clip_space(&self, [corner, size]: Area) -> Area {
        let scaled = |pair: [f32; 2]| [0, 1].map(|axis| pair[axis] / self.size[axis] as f32 * 2.0);
        [scaled(corner).map(|it| it - 1.0), scaled(size)]
    }
}

pub(super) fn rectangle(
    recipe: &mut Recipe,
    [[x, y], [width, height]]: Area,
    topology: Topology,
    line: usize,
) -> Result<Vertices> {
    let (right, bottom) = (x + width, y + height);
    positions(
        recipe,
        topology,
        vec![[x, bottom], [x, y], [right, bottom], [right, y]],
        line,
    )
}

/// Two triangles for each cell.
pub(super) fn grid(
    recipe: &mut Recipe,
    [corner, size]: Area,
    cells: [u32; 2],
    line: usize,
) -> Result<Vertices> {
    if u64::from(cells[0]) * u64::from(cells[1]) > limits::VERTICES / 6 {
        return Err(invalid(
            line,
            format!("the limit is {} vertices in a draw", limits::VERTICES),
        ));
    }
    let edge =
        |axis: usize, index: u32| corner[axis] + size[axis] / cells[axis] as f32 * index as f32;
    let cell = |index: u32| {
        let (column, row) = (index % cells[0], index / cells[0]);
        [[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]]
            .map(|[x, y]| [edge(0, column + x), edge(1, row + y)])
    };
    let points = (0..cells[0] * cells[1]).flat_map(cell).collect();
    positions(recipe, Topology::TriangleList, points, line)
}

/// Vertices that have only a position, at location 0.
fn positions(
    recipe: &mut Recipe,
    topology: Topology,
    points: Vec<[f32; 2]>,
    line: usize,
) -> Result<Vertices> {
    recipe.reserve(size_of_val(&points[..]), line)?;
    let resource = Resource {
        name: format!("the corners on line {line}"),
        bytes: points
            .as_flattened()
            .iter()
            .flat_map(|it| it.to_le_bytes())
            .collect(),
        ..Resource::default()
    };
    let format = TexelFormat {
        layout: texel::Layout::Rgba {
            channels: 2,
            bits: 32,
        },
        numeric: Numeric::Float,
    };
    Ok(Vertices {
        attributes: vec![plain_attribute(0, recipe.add(resource, line)?, (format, 8))],
        ..Vertices::new(topology, points.len() as u32)
    })
}

fn plain_attribute(
    location: u32,
    resource: ResourceId,
    (format, stride): (TexelFormat, u32),
) -> Attribute {
    Attribute {
        location,
        semantic: None,
        resource,
        format,
        offset: 0,
        stride,
        is_per_instance: false,
    }
}

/// One element of `layout` for each vertex.
pub(super) fn attribute(
    location: u32,
    resource: ResourceId,
    layout: &Layout,
    line: usize,
) -> Result<Attribute> {
    let format = layout
        .attribute
        .ok_or_else(|| unsupported(line, "vertex data in this format"))?;
    Ok(plain_attribute(
        location,
        resource,
        (format, layout.size as u32),
    ))
}

/// Adds the resource for the stencil of a format such as `D24_UNORM_S8_UINT`.
pub(super) fn stencil_beside(recipe: &mut Recipe, name: &str, line: usize) -> Result<ResourceId> {
    let resource = Resource {
        name: format!("the stencil of {name}"),
        texel: Some(Targets::STENCIL_FORMAT),
        ..Resource::default()
    };
    recipe.add(resource, line)
}

/// A value as AmberScript writes it, or as Vulkan does after `prefix`.
pub(super) fn named<T: Named>(word: &str, prefix: &str) -> Option<T> {
    let word = word
        .strip_prefix(prefix)
        .unwrap_or(word)
        .to_ascii_lowercase();
    // Amber's manual has `substract`.
    let word = word
        .replace("_or_", "")
        .replace("substract", "subtract")
        .replace('_', "");
    T::ALL
        .iter()
        .copied()
        .find(|it| it.name().eq_ignore_ascii_case(&word))
}

pub(super) fn topology(word: &str) -> Option<Topology> {
    let Some(name) = word.strip_prefix("GL_") else {
        return named(word, "VK_PRIMITIVE_TOPOLOGY_");
    };
    let name = name
        .replace("_ADJACENCY", "_WITH_ADJACENCY")
        .replace("PATCHES", "PATCHS");
    named(&name.replacen("S_WITH", "_LIST_WITH", 1), "")
        .or_else(|| named(&format!("{}_LIST", name.strip_suffix('S')?), ""))
}

impl Lexer<'_> {
    pub(super) fn float(&mut self) -> Result<f32> {
        self.number().map(|it| it.real() as f32)
    }

    pub(super) fn pair(&mut self) -> Result<[f32; 2]> {
        Ok([self.float()?, self.float()?])
    }

    /// A stencil's mask or reference, of which a buffer has the low eight bits.
    pub(super) fn byte(&mut self) -> Result<u8> {
        self.count().map(|it| it as u8)
    }

    pub(super) fn named<T: Named>(&mut self, what: &str, prefix: &str) -> Result<T> {
        self.require(what, |word| named(word, prefix))
    }

    pub(super) fn blend_op(&mut self) -> Result<pipeline::draw::BlendOp> {
        let word = self.word("a blend operation")?;
        named(word, "VK_BLEND_OP_")
            .ok_or_else(|| unsupported(self.line, "advanced blend operations"))
    }
}
