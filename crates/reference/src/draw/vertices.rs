//! The vertex stage: which vertices run, what they fetch, and the primitives that they make.

use std::sync::{Mutex, PoisonError};

use numerics::texel::{Layout, Numeric};
use pipeline::device::{DeviceError, Shortcuts};
use pipeline::draw::{Attribute, Geometry, Topology, Vertices};
use pipeline::finding::{FindingKind, Shaded};
use raster::{Image, LANES, Mask, Primitive, Raster, Values, Vertex, lanes_of};
use rustc_hash::FxHashMap;

use super::{Drawing, check_quads, is_direct3d};
use crate::arithmetic::{Number, Width};
use crate::ir::{Input, Interface, Link, Origin, Port, VertexInput};
use crate::limits;
use crate::lower::enables;
use crate::machine::{Halt, Stage, Texels};

const ATTRIBUTE_RULE: &str = "each input of a vertex shader needs an attribute of its own numeric type (VUID-VkGraphicsPipelineCreateInfo-Input-07904 and 08733)";

/// The vertices of one instance, and how they are put together. Each runs once, however often the
/// indices name it.
pub(super) struct Plan {
    /// The index of each, counted from the start of the vertex buffers.
    indices: Vec<u32>,
    /// Their corners are places in `indices`.
    primitives: Vec<Primitive>,
    first_instance: u32,
    instances: u32,
}

impl Plan {
    pub(super) fn invocations(&self) -> usize {
        self.indices.len() * self.instances as usize
    }

    /// The index and the instance of an invocation.
    fn vertex(&self, invocation: usize) -> [u32; 2] {
        let count = self.indices.len().max(1);
        let index = self.indices.get(invocation % count).copied().unwrap_or(0);
        [
            index,
            self.first_instance
                .wrapping_add((invocation / count) as u32),
        ]
    }

    fn describe(&self, invocation: usize) -> Shaded {
        let [index, instance] = self.vertex(invocation);
        Shaded::Vertex { index, instance }
    }
}

impl Drawing<'_, '_> {
    pub(super) fn plan_vertices(&self, vertices: &Vertices) -> Result<Plan, Halt> {
        let mut plan = Plan {
            indices: Vec::new(),
            primitives: Vec::new(),
            first_instance: vertices.first_instance,
            instances: vertices.instances,
        };
        let (mut run, mut places) = (Vec::new(), FxHashMap::default());
        for at in 0..vertices.count {
            let Some(indices) = vertices.indices else {
                plan.indices.push(vertices.first + at);
                run.push(at);
                continue;
            };
            let (index, origin) =
                self.memories[indices.resource.0].number(at * indices.size, indices.size);
            if origin.is_some() {
                let shaded = Shaded::Vertex {
                    index: at,
                    instance: vertices.first_instance,
                };
                self.report_undefined("an index", shaded, origin)?;
            }
            if indices.restarts && u64::from(index) == Width(8 * indices.size).ones() {
                (plan.primitives).extend(raster::assemble(
                    vertices.topology,
                    &std::mem::take(&mut run),
                ));
                continue;
            }
            run.push(*places.entry(index).or_insert_with(|| {
                plan.indices.push(vertices.first.wrapping_add(index));
                plan.indices.len() as u32 - 1
            }));
        }
        plan.primitives
            .extend(raster::assemble(vertices.topology, &run));
        Ok(plan)
    }
}

/// The attribute that a port reads. Direct3D goes by semantic, where the attributes have any.
fn attribute_of<'v>(vertices: &'v Vertices, link: &Link) -> Option<(&'v Attribute, usize)> {
    let mut attributes = vertices.attributes.iter();
    let (location, component) = match *link {
        Link::Location {
            location,
            component,
        } => (location, component),
        // That is naga's name for a location.
        Link::Semantic {
            ref name,
            index,
            component,
            ..
        } if name == "LOC" => (index, component),
        Link::Semantic { row, component, .. }
            if attributes.clone().all(|it| it.semantic.is_none()) =>
        {
            (row, component)
        }
        Link::Semantic {
            ref name,
            index,
            component,
            ..
        } => {
            let is_it = |own: &String| {
                let (word, digits) =
                    own.split_at(own.trim_end_matches(|it: char| it.is_ascii_digit()).len());
                word.eq_ignore_ascii_case(name) && digits.parse().unwrap_or(0) == index
            };
            (
                attributes
                    .clone()
                    .find(|it| it.semantic.as_ref().is_some_and(is_it))?
                    .location,
                component,
            )
        }
        _ => return None,
    };
    Some((
        attributes.find(|it| it.location == location)?,
        component as usize,
    ))
}

/// Where one input comes from.
struct Fetch<'m> {
    texels: Texels<'m>,
    channel: usize,
    is_per_instance: bool,
}

pub(super) struct VertexFeed<'m> {
    plan: Plan,
    first_vertex: u32,
    /// One for each input. Without one, it is zero.
    fetches: Vec<Option<Fetch<'m>>>,
    outputs: Vec<Port>,
    words: Mutex<Words>,
}

/// The outputs of each invocation, one after another.
#[derive(Default)]
struct Words {
    bits: Vec<u32>,
    undefined: FxHashMap<usize, Origin>,
}

impl<'m> VertexFeed<'m> {
    pub(super) fn new(
        drawing: &Drawing<'_, 'm>,
        vertices: &Vertices,
        plan: Plan,
        interface: &Interface,
    ) -> Result<Self, Halt> {
        let words = plan.invocations() * interface.outputs.len();
        if words > limits::VERTEX_WORDS {
            let limit = limits::VERTEX_WORDS;
            let why = format!(
                "the outputs of the vertices of one draw are past the reference device's limit of {limit} words"
            );
            return Err(DeviceError::Unresolved(why).into());
        }
        let fetches = interface
            .inputs
            .iter()
            .map(|port| Fetch::new(drawing, vertices, &plan, port));
        Ok(Self {
            fetches: fetches.collect::<Result<_, _>>()?,
            plan,
            first_vertex: vertices.first,
            outputs: interface.outputs.clone(),
            words: Mutex::new(Words {
                bits: vec![0; words],
                undefined: FxHashMap::default(),
            }),
        })
    }

    pub(super) fn into_shaded(self) -> ShadedVertices {
        ShadedVertices {
            plan: self.plan,
            outputs: self.outputs,
            words: self
                .words
                .into_inner()
                .unwrap_or_else(PoisonError::into_inner),
        }
    }
}

impl<'m> Fetch<'m> {
    fn new(
        drawing: &Drawing<'_, 'm>,
        vertices: &Vertices,
        plan: &Plan,
        port: &Port,
    ) -> Result<Option<Self>, Halt> {
        let (job, options) = (drawing.launcher.job, drawing.launcher.options);
        let Some((attribute, channel)) = attribute_of(vertices, &port.link) else {
            let message =
                format!("the vertex shader reads {port}, and the draw has no attribute for it");
            return drawing
                .report_mismatch(message, ATTRIBUTE_RULE)
                .map(|()| None);
        };
        let (format, name) = (attribute.format, &job.resources[attribute.resource.0].name);
        let holds_floats = !matches!(format.numeric, Numeric::UInt | Numeric::SInt);
        let is_wide = matches!(format.layout, Layout::Rgba { bits: 64, .. });
        if holds_floats != (port.number == Number::Float) || is_wide != (port.width == Width::LONG)
        {
            let message = format!(
                "the vertex shader reads {port} as a {}, which its attribute in `{name}` is not",
                port.kind()
            );
            drawing.report_mismatch(message, ATTRIBUTE_RULE)?;
        } else if format.size() > 16 {
            let why = "the reference device lacks attributes of more than 16 bytes";
            return Err(DeviceError::Unsupported(why.into()).into());
        }
        let mut texels = Texels::new(
            &drawing.memories[attribute.resource.0],
            format,
            attribute.offset,
            attribute.stride,
        );
        texels.takes_shortcuts = options.shortcuts != Shortcuts::None;
        let axis = usize::from(attribute.is_per_instance);
        let step = if attribute.is_per_instance {
            plan.indices.len().max(1)
        } else {
            1
        };
        let end = if attribute.is_per_instance {
            plan.invocations()
        } else {
            plan.indices.len().min(plan.invocations())
        };
        let is_robust = is_direct3d(job, drawing.draw) || enables(job, "robustBufferAccess");
        if !is_robust
            && let Some(outside) = (0..end)
                .step_by(step)
                .find(|&it| !texels.has(plan.vertex(it)[axis]))
        {
            drawing.report(FindingKind::OutOfBounds, Some(name), |finding| {
                let size = job.resources[attribute.resource.0].bytes.len();
                finding.message = format!("{port} is fetched from past the end of `{name}`, which has {size} bytes");
                finding.place.shaded = Some(plan.describe(outside));
                finding.rule = "without robustBufferAccess, a vertex attribute must lie within its buffer (Vulkan, \"Shader Out-of-Bounds Memory Access\")".into();
            })?;
        }
        Ok(Some(Self {
            texels,
            channel,
            is_per_instance: attribute.is_per_instance,
        }))
    }
}

impl Stage for VertexFeed<'_> {
    fn invocations(&self, group: u32) -> [Mask; 2] {
        let left = self.plan.invocations() - group as usize * LANES;
        [Mask::MAX >> LANES.saturating_sub(left), 0]
    }

    fn input(&self, group: u32, input: Input, into: &mut Values) {
        let numbers = |axis: usize| {
            std::array::from_fn(|lane| self.plan.vertex(group as usize * LANES + lane)[axis])
        };
        into.bits = match input {
            Input::Vertex(VertexInput::Index) => numbers(0),
            Input::Vertex(VertexInput::Instance) => numbers(1),
            Input::Vertex(VertexInput::FirstVertex) => [self.first_vertex; LANES],
            Input::Vertex(VertexInput::FirstInstance) => [self.plan.first_instance; LANES],
            Input::Vertex(VertexInput::Attribute(port))
                if let Some(fetch) = &self.fetches[usize::from(port)] =>
            {
                let (texels, mut channels) = (
                    numbers(fetch.is_per_instance.into()),
                    <[Values; 4]>::default(),
                );
                let inside =
                    lanes_of(self.invocations(group)[0]).filter(|&it| fetch.texels.has(texels[it]));
                let inside = inside.fold(0, |all, lane| all | 1 << lane);
                fetch.texels.load(&texels, inside, &mut channels);
                std::mem::swap(into, &mut channels[fetch.channel]);
                return lanes_of(!inside).for_each(|lane| into.bits[lane] = 0);
            }
            _ => [0; LANES],
        };
    }

    fn finish(&self, group: u32, kept: Mask, outputs: &[Values]) {
        let words = &mut *self.words.lock().unwrap_or_else(PoisonError::into_inner);
        for (port, values) in outputs.iter().enumerate() {
            let at = |lane| (group as usize * LANES + lane) * outputs.len() + port;
            lanes_of(kept).for_each(|lane| words.bits[at(lane)] = values.bits[lane]);
            for lane in lanes_of(kept & values.undefined()) {
                (words.undefined).extend(values.origin(lane).map(|it| (at(lane), Origin(it.0))));
            }
        }
    }

    fn describe(&self, group: u32, position: u32) -> Shaded {
        self.plan
            .describe(group as usize * LANES + position as usize)
    }
}

/// What the vertex stage has made.
pub(super) struct ShadedVertices {
    plan: Plan,
    pub outputs: Vec<Port>,
    words: Words,
}

impl ShadedVertices {
    pub(super) fn cover() -> Self {
        let port = |axis| Port {
            link: Link::Position(axis),
            name: "Position".into(),
            number: Number::Float,
            width: Width::WORD,
        };
        Self {
            plan: Plan {
                indices: vec![0, 1, 2],
                primitives: raster::assemble(Topology::TriangleList, &[0, 1, 2]).collect(),
                first_instance: 0,
                instances: 1,
            },
            outputs: (0..4).map(port).collect(),
            words: Words {
                bits: Geometry::COVER
                    .as_flattened()
                    .iter()
                    .map(|it| it.to_bits())
                    .collect(),
                undefined: FxHashMap::default(),
            },
        }
    }

    /// Primitives are numbered through all the instances. This gives a primitive's number within its
    /// instance, and the instance.
    pub(super) fn primitive(&self, number: u32) -> [u32; 2] {
        let count = self.plan.primitives.len() as u32;
        [number % count, self.plan.first_instance + number / count]
    }

    /// The invocation that a corner of a primitive was.
    #[inline]
    pub(super) fn corner(&self, number: u32, corner: usize) -> usize {
        let (count, vertices) = (self.plan.primitives.len() as u32, self.plan.indices.len());
        let within = self.plan.primitives[(number % count) as usize].corners[corner];
        (number / count) as usize * vertices + within as usize
    }

    /// An output, and its origin if it is undefined.
    #[inline]
    pub(super) fn word(&self, invocation: usize, port: usize) -> (u32, Option<Origin>) {
        let (at, Words { bits, undefined }) = (invocation * self.outputs.len() + port, &self.words);
        (
            bits[at],
            if undefined.is_empty() {
                None
            } else {
                undefined.get(&at).copied()
            },
        )
    }

    /// It stops at the first vertex that has no certain place, unless the test allows that.
    pub(super) fn rasterize(
        &self,
        drawing: &Drawing,
        needs_size: bool,
        raster: &mut Raster,
    ) -> Result<Option<Unplaced>, Halt> {
        let goes_on = (drawing.launcher.options).allows(FindingKind::UndefinedValue, None);
        let find = |link: Link| self.outputs.iter().position(|it| it.link == link);
        let all =
            |link: fn(usize) -> Link| Vec::from_iter((0..).map_while(|index| find(link(index))));
        let (clips, culls) = (all(Link::ClipDistance), all(Link::CullDistance));
        // What each corner needs: a position, a size, and then the distances.
        let mut needs =
            Vec::from_iter((0..4).map(|axis| ("the position", find(Link::Position(axis)))));
        needs.extend(needs_size.then(|| ("the size of the point", find(Link::PointSize))));
        let first_clip = needs.len();
        needs.extend(clips.iter().map(|&it| ("a clip distance", Some(it))));
        needs.extend(culls.iter().map(|&it| ("a cull distance", Some(it))));
        let mut floats = Vec::new();
        let primitives = (0..self.plan.instances).flat_map(|_| &self.plan.primitives);
        for (number, primitive) in (0..).zip(primitives) {
            floats.clear();
            for invocation in (0..3).map(|corner| self.corner(number, corner)) {
                for &(what, port) in &needs {
                    let (bits, origin) = port.map_or((0, None), |it| self.word(invocation, it));
                    if (port.is_none() || origin.is_some()) && !goes_on {
                        let vertex = self.plan.describe(invocation);
                        return Ok(Some(Unplaced {
                            what,
                            vertex,
                            origin,
                        }));
                    }
                    floats.push(f32::from_bits(bits));
                }
            }
            let corners = [0, 1, 2].map(|corner| {
                let own = &floats[corner * needs.len()..][..needs.len()];
                let (clip_distances, cull_distances) = own[first_clip..].split_at(clips.len());
                Vertex {
                    position: [own[0], own[1], own[2], own[3]],
                    point_size: if needs_size { own[4] } else { 1.0 },
                    clip_distances,
                    cull_distances,
                }
            });
            raster.add(number, &corners[..primitive.count]);
            check_quads(raster.quads.count())?;
            if number % 256 == 0 {
                drawing.launcher.options.stop.check()?;
            }
        }
        Ok(None)
    }
}

/// A vertex that leaves it undefined which pixels its primitive covers.
pub(super) struct Unplaced {
    /// Such as `the position`.
    pub what: &'static str,
    pub vertex: Shaded,
    /// `None` where the shader has no such output at all.
    pub origin: Option<Origin>,
}
