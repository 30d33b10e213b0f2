//! A draw: `Bindings`, its counts, and `Clear`. The defaults are offloader's fixed state.

use std::collections::HashSet;

use numerics::texel::{Layout, Numeric, TexelFormat};

use super::format::Format;
use super::shaders::Modules;
use super::steps::dimensions;
use super::{Parser, at, draw_state};
use crate::draw::{
    Attachment, Attribute, Clear, Draw, Geometry, Indices, Targets, Topology, Vertices,
};
use crate::job::{Dispatch, ResourceId};
use crate::resource::{ImageShape, Resource};
use crate::scalar::{Class, Scalar};
use crate::shader::ShaderStage;
use crate::yaml::{Fields, Mark, Node, Result, Value};

/// Those of `DispatchParameters` that are for draws.
pub(super) const COUNT_KEYS: &[&str] = &[
    "VertexCount",
    "FirstVertex",
    "InstanceCount",
    "FirstInstance",
];
pub(super) const DRAW_KEYS: &[&str] = &["Entries", "Bindings", "DrawState", "DispatchGroupCount"];

/// Those of `Bindings` that name buffers.
const BUFFER_KEYS: &[&str] = &[
    "RenderTarget",
    "DepthBuffer",
    "StencilBuffer",
    "ResolveTarget",
    "VertexBuffer",
    "IndexBuffer",
];
const OTHER_KEYS: &[&str] = &[
    "VertexAttributes",
    "Topology",
    "PatchControlPoints",
    "PrimitiveRestart",
];
const ATTRIBUTE_KEYS: &[&str] = &[
    "Format",
    "Channels",
    "Offset",
    "Name",
    "Buffer",
    "Stride",
    "PerInstance",
];

/// The keys of a step, and under them those that the whole pipeline has.
#[derive(Clone, Copy)]
pub(super) struct Layered<'a>([Fields<'a>; 2]);

impl<'a> Layered<'a> {
    pub(super) fn get(self, key: &str) -> Option<&'a Node<'a>> {
        self.0.iter().find_map(|fields| fields.get(key))
    }

    pub(super) fn optional<T>(
        self,
        key: &str,
        read: impl FnOnce(&'a Node<'a>) -> Result<T>,
    ) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub(super) fn fields(self, key: &str, keys: &[&str]) -> Result<Self> {
        Ok(Self([
            self.0[0].fields(key, keys)?,
            self.0[1].fields(key, keys)?,
        ]))
    }
}

/// A name, or a list of them.
fn one_or_more<'a>(node: &'a Node<'a>) -> &'a [Node<'a>] {
    match &node.value {
        Value::List(items) => items,
        _ => std::slice::from_ref(node),
    }
}

impl<'a> Parser<'a> {
    /// The buffers that some `Bindings` names. Whatever is malformed is reported when its draw is read.
    pub(super) fn names_in_draws(&self) -> HashSet<&'a str> {
        let values = |node: &'a Node<'a>, keys: &'static [&'static str]| {
            let entries = node.entries().unwrap_or_default().iter();
            (entries.filter(|it| keys.contains(&it.key.as_ref())))
                .flat_map(|it| one_or_more(&it.value))
        };
        let steps = self.root.list("Steps").unwrap_or_default().iter();
        let draws = steps.flat_map(|step| values(step, &["Draw"]));
        let all = draws.flat_map(|draw| values(draw, &["Bindings"]));
        let names = all.chain(self.root.get("Bindings")).flat_map(|bindings| {
            let attributes = values(bindings, &["VertexAttributes"]);
            values(bindings, BUFFER_KEYS).chain(attributes.flat_map(|it| values(it, &["Buffer"])))
        });
        names.filter_map(Node::scalar).collect()
    }

    pub(super) fn only_resource(&self, name: &Node) -> Result<ResourceId> {
        match self.buffers[self.find_buffer(name)?].resources[..] {
            [only] => Ok(only),
            _ => Err(name.fault("this cannot be an array of buffers")),
        }
    }

    pub(super) fn add_draw(
        &mut self,
        step: Fields<'a>,
        defaults: &Dispatch,
        modules: &mut Modules,
    ) -> Result<()> {
        let keys = Layered([step, self.root]);
        let bindings = keys.fields("Bindings", &[BUFFER_KEYS, OTHER_KEYS].concat())?;
        let mark = keys.get("Bindings").map_or(step.mark, |node| node.mark);
        let mut draw = Draw {
            shaders: modules.of_draw(step)?,
            arguments: defaults.arguments.clone(),
            targets: self.targets(bindings)?,
            ..Draw::default()
        };
        self.override_arguments(step, &mut draw.shaders, &mut draw.arguments)?;
        let is_rasterized =
            draw.shader(ShaderStage::Fragment).is_some() || draw.targets.all().next().is_some();
        let counts = Layered([step, self.parameters()?]);
        let groups = counts.optional("DispatchGroupCount", |it| dimensions(it, Node::count))?;
        draw.geometry = if draw.shader(ShaderStage::Mesh).is_some() {
            Geometry::Groups(groups.unwrap_or([1; 3]))
        } else if draw.shader(ShaderStage::Vertex).is_some() {
            Geometry::Vertices(self.vertices(bindings, counts, is_rasterized)?)
        } else {
            let of_vertices = ["VertexBuffer", "IndexBuffer"].iter().chain(OTHER_KEYS);
            let given = of_vertices.map(|key| bindings.get(key));
            if let Some(unused) = given
                .chain(COUNT_KEYS.iter().map(|key| counts.get(key)))
                .flatten()
                .next()
                && self.root.get("Steps").is_none()
            {
                return Err(unused.fault("this is for a vertex shader, and the draw has none"));
            }
            Geometry::Cover
        };
        let state = keys.fields("DrawState", draw_state::KEYS)?;
        let has_own_depth_test = draw_state::apply(state, &mut draw)?;
        draw.rasterization.discards = !is_rasterized;
        if draw.targets.depth.is_none() && draw.targets.all().next().is_some() {
            draw.targets.depth = Some(self.own_depth(&draw.targets, mark)?.into());
        }
        if self.root.get("Steps").is_none() {
            self.clear_targets(&draw, bindings, mark)?;
        }
        self.builder.draw(draw).map_err(|why| mark.fault(why))?;
        if !has_own_depth_test {
            self.builder.leave_depth_test_to_api();
        }
        Ok(())
    }

    fn targets(&self, bindings: Layered) -> Result<Targets> {
        let attachment = |name: &Node| {
            let id = self.only_resource(name)?;
            match self.builder.resource(id).image {
                Some(_) => Ok(Attachment::from(id)),
                None => {
                    Err(name.fault("a buffer that is drawn to needs OutputProps with its Width"))
                }
            }
        };
        let several = |key| {
            let names = bindings.get(key).map_or(&[][..], one_or_more);
            names.iter().map(attachment).collect::<Result<Vec<_>>>()
        };
        let mut targets = Targets {
            colours: several("RenderTarget")?,
            resolves: several("ResolveTarget")?,
            depth: bindings.optional("DepthBuffer", attachment)?,
            stencil: bindings.optional("StencilBuffer", attachment)?,
            ..Targets::default()
        };
        let first = targets.drawn().next();
        if let Some(shape) = first.and_then(|it| self.builder.resource(it.resource).image) {
            targets.size = [shape.extent[0], shape.extent[1]];
        }
        Ok(targets)
    }

    /// The depth buffer of a draw that names none. It starts at 1.
    fn own_depth(&mut self, targets: &Targets, mark: Mark) -> Result<ResourceId> {
        let first = targets
            .all()
            .find_map(|it| self.builder.resource(it.resource).image);
        let key @ ([width, height], samples) = (targets.size, first.map_or(1, |it| it.samples));
        if let Some(&known) = self.own_depths.get(&key) {
            return Ok(known);
        }
        let shape = ImageShape {
            extent: [width, height, 1],
            layers: 1,
            mip_levels: 1,
            samples,
        };
        let texels = shape.texels_before(1);
        self.builder
            .reserve(texels.saturating_mul(4))
            .map_err(at(mark))?;
        let added = self.builder.add_resource(Resource {
            name: "the depth buffer".into(),
            bytes: 1.0_f32.to_le_bytes().repeat(texels as usize),
            texel: Some(TexelFormat {
                layout: Layout::Depth { bits: 32 },
                numeric: Numeric::Float,
            }),
            image: Some(shape),
            ..Resource::default()
        });
        Ok(*self
            .own_depths
            .entry(key)
            .or_insert(added.map_err(at(mark))?))
    }

    /// What offloader does before its one draw. A depth or stencil buffer with contents keeps them.
    fn clear_targets(&mut self, draw: &Draw, bindings: Layered, mark: Mark) -> Result<()> {
        let Targets {
            colours,
            depth,
            stencil,
            ..
        } = &draw.targets;
        let depth = depth.filter(|_| bindings.get("DepthBuffer").is_some());
        let tested = [(depth, 1.0_f32.to_bits()), (*stencil, 0)].into_iter();
        let tested = tested.filter_map(|(target, value)| Some((target?, value)));
        let unwritten = tested.filter(|(it, _)| self.builder.resource(it.resource).poisoned);
        for (target, value) in Vec::from_iter(colours.iter().map(|&it| (it, 0)).chain(unwritten)) {
            let value = [value; 4];
            self.builder
                .clear(Clear { target, value })
                .map_err(at(mark))?;
        }
        Ok(())
    }

    fn vertices(
        &self,
        bindings: Layered,
        counts: Layered,
        is_rasterized: bool,
    ) -> Result<Vertices> {
        let usual = match is_rasterized {
            true => Topology::TriangleList,
            false => Topology::PointList,
        };
        let mut topology = bindings.optional("Topology", Node::named)?.unwrap_or(usual);
        match (&mut topology, bindings.get("PatchControlPoints")) {
            (Topology::PatchList(points), Some(node)) => *points = node.positive()?,
            (_, Some(node)) => return Err(node.fault("this needs `Topology: PatchList`")),
            (_, None) => {}
        }
        let restarts = bindings.optional("PrimitiveRestart", Node::flag)? == Some(true);
        let indices = bindings.optional("IndexBuffer", |name| {
            Ok(Indices {
                resource: self.only_resource(name)?,
                size: self.buffers[self.find_buffer(name)?].format.scalar.size as u32,
                restarts,
            })
        })?;
        let attributes = self.attributes(bindings)?;
        let count = |key, default| Ok(counts.optional(key, Node::count)?.unwrap_or(default));
        let first = count("FirstVertex", 0)?;
        let elements =
            |id, stride: u32| self.builder.resource(id).bytes.len() as u32 / stride.max(1);
        let implied = match (indices, attributes.iter().find(|it| !it.is_per_instance)) {
            (Some(indices), _) => elements(indices.resource, indices.size),
            (None, Some(it)) => elements(it.resource, it.stride).saturating_sub(first),
            (None, None) if is_rasterized => 3,
            (None, None) => 1,
        };
        Ok(Vertices {
            topology,
            attributes,
            indices,
            first,
            count: count("VertexCount", implied)?,
            first_instance: count("FirstInstance", 0)?,
            instances: count("InstanceCount", 1)?,
        })
    }

    /// The attributes of one buffer lie one after another, unless they say otherwise.
    fn attributes(&self, bindings: Layered) -> Result<Vec<Attribute>> {
        let items = bindings
            .optional("VertexAttributes", Node::list)?
            .unwrap_or_default();
        if let Some(extra) = items.get(crate::limits::ATTRIBUTES) {
            let limit = crate::limits::ATTRIBUTES;
            return Err(extra.fault(format!("the limit is {limit} vertex attributes")));
        }
        let size_in = |all: &[(Attribute, _)], id| -> u32 {
            let own = all.iter().filter(|(it, _)| it.resource == id);
            own.map(|(it, _)| it.format.size() as u32).sum()
        };
        let mut attributes = Vec::<(Attribute, Option<u32>)>::new();
        for (location, item) in (0..).zip(items) {
            let fields = item.fields(ATTRIBUTE_KEYS)?;
            let name = fields.get("Buffer").or(bindings.get("VertexBuffer"));
            let name =
                name.ok_or_else(|| item.fault("an attribute needs a VertexBuffer, or a Buffer"))?;
            let resource = self.only_resource(name)?;
            let format = Format::parse(fields.require("Format")?)?;
            let format = format.texel(format.numbers(fields.get("Channels"))?);
            let attribute = Attribute {
                location,
                semantic: fields.optional("Name", Node::text)?.map(str::to_owned),
                resource,
                format: format
                    .ok_or_else(|| item.fault("this Format cannot have that many Channels"))?,
                offset: (fields.optional("Offset", Node::count)?)
                    .unwrap_or(size_in(&attributes, resource)),
                stride: 0,
                is_per_instance: fields.optional("PerInstance", Node::flag)? == Some(true),
            };
            attributes.push((attribute, fields.optional("Stride", Node::count)?));
        }
        let strided = attributes.iter().map(|(attribute, stride)| Attribute {
            stride: stride.unwrap_or(size_in(&attributes, attribute.resource)),
            ..attribute.clone()
        });
        Ok(strided.collect())
    }

    pub(super) fn add_clear(&mut self, fields: Fields) -> Result<()> {
        let name = fields.require("Name")?;
        let id = self.only_resource(name)?;
        let resource = self.builder.resource(id);
        let format = resource.image.and(resource.texel);
        let format = format
            .ok_or_else(|| name.fault("only an image is cleared, and this has no OutputProps"))?;
        let class = match format.numeric {
            Numeric::UInt => Class::Unsigned,
            Numeric::SInt => Class::Signed,
            _ => Class::Float,
        };
        let given = fields.get("Value").map_or(&[][..], one_or_more);
        let mut value = [0; 4];
        if let Some(extra) = given.get(value.len()) {
            return Err(extra.fault("a texel has at most four channels"));
        }
        for (channel, node) in value.iter_mut().zip(given) {
            *channel = Scalar::new(class, 4)
                .parse(node.text()?)
                .map_err(|why| node.fault(why))? as u32;
        }
        let target = id.into();
        self.builder
            .clear(Clear { target, value })
            .map_err(at(fields.mark))
    }
}
