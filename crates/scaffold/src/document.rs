//! Writes the pipeline of a shader, once its inputs and sizes are chosen.

use std::collections::HashSet;

use pipeline::Yaml;
use pipeline::job::Register;
use pipeline::scalar::{Class, Scalar};

use crate::Launch;
use crate::contents::{Integers, Values};
use crate::probe::Probed;
use crate::resource::{Image, Interface, Resource, Shape, Texel, WORD, format_of};
use crate::scene::scenes;
use crate::shader::pattern;

/// The size of a kernel's groups, if it declares none.
const GROUP_SIZE: [u32; 3] = [8, 1, 1];
/// The least width, height and depth of an image.
const LEAST_EXTENT: u32 = 4;

/// All that is chosen, and not read from the shader.
#[derive(Clone)]
pub(crate) struct Plan {
    pub(crate) launch: Launch,
    /// The integers in buffers, and in `Parameters`.
    pub(crate) integers: [Integers; 2],
    /// See [`Values::keeps_in_view`].
    pub(crate) keeps_in_view: bool,
    /// One for each resource.
    pub(crate) choices: Vec<Choice>,
}

#[derive(Clone, Copy)]
pub(crate) struct Choice {
    /// Its elements are the invocations times 2 to this power. An image grows along each axis in turn.
    pub(crate) scale: i32,
    pub(crate) role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Input,
    /// It has first contents, and expected values.
    Both,
    /// It starts poisoned.
    Output,
}

impl Plan {
    /// The invocations along each axis.
    fn range(&self, interface: &Interface) -> [u32; 3] {
        let size = interface.group_size.unwrap_or(GROUP_SIZE);
        [0, 1, 2].map(|axis| size[axis].saturating_mul(self.launch.groups[axis]))
    }

    pub(crate) fn length(&self, interface: &Interface, scale: i32) -> u32 {
        let invocations: f64 = self.range(interface).map(f64::from).iter().product();
        (invocations * 2_f64.powi(scale)).max(1.0) as u32
    }

    /// Each `Expect` is a list of `_`.
    pub(crate) fn document(&self, probed: &Probed) -> Yaml {
        let interface = &probed.interface;
        let buffers =
            (0..interface.resources.len()).filter_map(|index| self.buffer(interface, index));
        let (corners, structures) = scenes(&interface.resources, self.launch.seed).unzip();
        let mut root = Yaml::map([("Buffers", Yaml::List(buffers.chain(corners).collect()))]);
        let samplers = Vec::from_iter(
            interface
                .resources
                .iter()
                .filter_map(|it| sampler(it, &probed.code)),
        );
        if !samplers.is_empty() {
            root.set("Samplers", Yaml::List(samplers));
        }
        if let Some(structures) = structures {
            root.set("AccelerationStructures", structures);
        }
        if !is_positional(&interface.resources) {
            root.set("DescriptorSets", descriptor_sets(&interface.resources));
        }
        if let Some((_, layout)) = &interface.push_constants {
            let values = Yaml::List(self.parameters().fields(layout, 0));
            root.set(
                "PushConstants",
                Yaml::List(vec![Yaml::map([("Values", values)])]),
            );
        }
        if let Some(draw) = &probed.draw {
            let integers = self.integers[0];
            draw.add_to(
                &mut root,
                Values {
                    integers,
                    ..self.parameters()
                },
            );
        }
        if interface.group_size.is_none() {
            root.set("GroupSize", Yaml::scalars(GROUP_SIZE));
        }
        if self.launch.groups != [1; 3] {
            root.set(
                "DispatchParameters",
                Yaml::map([("DispatchGroupCount", Yaml::scalars(self.launch.groups))]),
            );
        }
        root
    }

    /// Push constants have the values of the constant buffer that stands for them in DXIL.
    fn parameters(&self) -> Values {
        Values {
            seed: self.launch.seed,
            integers: self.integers[1],
            keeps_in_view: self.keeps_in_view,
        }
    }

    fn buffer(&self, interface: &Interface, index: usize) -> Option<Yaml> {
        let (resource, Choice { scale, role }) = (&interface.resources[index], self.choices[index]);
        let seed = self.launch.seed.wrapping_add(index as u32);
        let (data, length) = (
            Values {
                seed,
                integers: self.integers[0],
                keeps_in_view: self.keeps_in_view,
            },
            self.length(interface, scale),
        );
        let texels = |texel: &Texel, count: u64| {
            let integers = if texel.format.contains("Norm") {
                (1, 127)
            } else {
                data.integers
            };
            let channels = (texel.channels > 1).then(|| ("Channels", Yaml::scalar(texel.channels)));
            let size = count * u64::from(texel.channels) * texel.scalar.size as u64;
            (
                Vec::from_iter(channels),
                size,
                (
                    texel.scalar,
                    vec![Values { integers, ..data }.fill(texel.scalar)],
                ),
            )
        };
        let (mut shape, size, (scalar, contents)): (_, _, (Scalar, _)) = match &resource.shape {
            Shape::Sampler | Shape::Scene => return None,
            Shape::Local(size) => (
                Vec::new(),
                u64::from(size.next_multiple_of(4)) * u64::from(length),
                (WORD, Vec::new()),
            ),
            Shape::Parameters(layout) => {
                let mut layout = layout.clone();
                // Direct3D reads a constant buffer in rows of 16 bytes.
                let row = if resource.places.register.is_some() {
                    16
                } else {
                    1
                };
                layout.head_size = layout.head_size.next_multiple_of(row);
                let values = Values {
                    seed: if interface.push_constants.is_some() {
                        self.launch.seed
                    } else {
                        seed
                    },
                    ..self.parameters()
                };
                (
                    Vec::new(),
                    layout.size(0),
                    values.of_layout(&layout, 0, resource.count),
                )
            }
            Shape::Buffer(layout) => {
                let contents = data.of_layout(layout, length, resource.count);
                let needs_stride = resource.places.register.is_some()
                    && layout.head.is_empty()
                    && layout.stride as usize != contents.0.size;
                (
                    Vec::from_iter(needs_stride.then(|| ("Stride", Yaml::scalar(layout.stride)))),
                    layout.size(length),
                    contents,
                )
            }
            Shape::Texels(texel) => texels(texel, length.into()),
            Shape::Image { texel, image, .. } => {
                let sizes = self.image_sizes(interface, *image, scale);
                let mut all = texels(texel, sizes.iter().map(|(_, it)| u64::from(*it)).product());
                let stated = sizes
                    .into_iter()
                    .filter(|(key, size)| *size > 1 || *key == "Width");
                all.0.push((
                    "OutputProps",
                    Yaml::map(stated.map(|(key, size)| (key, Yaml::scalar(size)))),
                ));
                all
            }
        };
        let format = match &resource.shape {
            Shape::Texels(texel) | Shape::Image { texel, .. } => texel.format.clone(),
            _ => format_of(scalar),
        };
        shape.extend((resource.count > 1).then(|| ("ArraySize", Yaml::scalar(resource.count))));
        let head = [
            ("Name", Yaml::scalar(&resource.name)),
            ("Format", Yaml::Scalar(format)),
        ];
        let mut buffer = Yaml::map(head.into_iter().chain(shape));
        if scalar == Scalar::new(Class::Hex, 4)
            && role != Role::Output
            && contents.iter().any(|(key, _)| *key == "Fields")
        {
            buffer.remove("Format");
        }
        let is_listed = contents.iter().any(|(key, _)| *key == "Data");
        if role != Role::Output && !is_listed && buffer.get("OutputProps").is_none() {
            buffer.set("Size", Yaml::scalar(size));
        }
        contents
            .into_iter()
            .filter(|_| role != Role::Output)
            .for_each(|(key, it)| buffer.set(key, it));
        if role != Role::Input {
            let lists = vec![
                Yaml::scalars(std::iter::repeat_n("_", size as usize / scalar.size));
                resource.count as usize
            ];
            buffer.set(
                "Expect",
                if resource.count > 1 {
                    Yaml::List(lists)
                } else {
                    lists[0].clone()
                },
            );
        }
        Some(buffer)
    }

    fn image_sizes(
        &self,
        interface: &Interface,
        image: Image,
        scale: i32,
    ) -> [(&'static str, u32); 5] {
        let (range, growth) = (
            self.range(interface),
            1 << (scale.max(0) as usize).div_ceil(image.axes),
        );
        let along = |axis: usize| {
            if axis < image.axes {
                range[axis].max(LEAST_EXTENT).saturating_mul(growth)
            } else {
                1
            }
        };
        let [width, height] = if image.is_cube {
            [along(0).max(along(1)); 2]
        } else {
            [along(0), along(1)]
        };
        let layers = if image.is_array {
            range[2].max(LEAST_EXTENT)
        } else {
            1
        } * if image.is_cube { 6 } else { 1 };
        let samples = if image.is_multisampled { 4 } else { 1 };
        [
            ("Width", width),
            ("Height", height),
            ("Depth", along(2)),
            ("Layers", layers),
            ("Samples", samples),
        ]
    }
}

/// Devices filter with different precision, and an image of integers may not be filtered at all.
fn sampler(resource: &Resource, code: &str) -> Option<Yaml> {
    if !matches!(
        resource.shape,
        Shape::Sampler
            | Shape::Image {
                is_combined: true,
                ..
            }
    ) {
        return None;
    }
    let mut keys = vec![("MinFilter", "Nearest"), ("MagFilter", "Nearest")];
    let declaration = format!(
        r"(?:SamplerComparisonState|sampler_?\w*Shadow)\s+{0}\b|\b{0}\s*:\s*sampler_comparison",
        resource.name
    );
    if pattern(&declaration).is_match(code) {
        keys.extend([("Kind", "SamplerComparison"), ("ComparisonOp", "Less")]);
    }
    let (name, keys) = (
        ("Name", Yaml::scalar(&resource.name)),
        keys.into_iter().map(|(key, it)| (key, Yaml::scalar(it))),
    );
    Some(match (resource.count, &resource.shape) {
        (count @ 2.., Shape::Sampler) => Yaml::map([
            name,
            (
                "Elements",
                Yaml::List(vec![Yaml::map(keys); count as usize]),
            ),
        ]),
        _ => Yaml::map([name].into_iter().chain(keys)),
    })
}

/// Whether the short form's default bindings are the shader's.
fn is_positional(resources: &[Resource]) -> bool {
    let rank = |it: &Resource| match it.shape {
        Shape::Sampler => 1,
        Shape::Scene => 2,
        _ => 0,
    };
    resources.is_sorted_by_key(rank)
        && resources
            .iter()
            .zip(0..)
            .all(|(Resource { places, .. }, index)| {
                places.vulkan.is_none_or(|it| it == (0, index))
                    && places
                        .register
                        .is_none_or(|(_, it)| it == Register { space: 0, index })
                    && places.argument.is_none_or(|it| it == index)
                    && places.counter.is_none()
            })
}

/// A resource that only one target has gets a place that is free on the other, or the test would
/// not run there.
fn descriptor_sets(resources: &[Resource]) -> Yaml {
    let places = || resources.iter().map(|it| &it.places);
    let used = places()
        .flat_map(|it| [it.vulkan.map(|(_, it)| it), it.counter.flatten()])
        .flatten();
    let used = HashSet::<_>::from_iter(used);
    let mut free_bindings = (0..).filter(|it| !used.contains(it));
    let spaces = HashSet::<_>::from_iter(places().filter_map(|it| Some(it.register?.1.space)));
    let free_space = (0..)
        .find(|it| !spaces.contains(it))
        .filter(|_| !spaces.is_empty());
    let mut sets = Vec::<Vec<Yaml>>::new();
    for (resource, index) in resources.iter().zip(0..) {
        let (own, mut entry) = (
            &resource.places,
            Yaml::map([("Name", Yaml::scalar(&resource.name))]),
        );
        if let Shape::Image {
            is_combined: true, ..
        } = resource.shape
        {
            entry.set("Kind", Yaml::scalar("SampledTexture"));
        }
        if let Some(Register { space, index }) = own
            .register
            .map(|(_, it)| it)
            .or(free_space.map(|space| Register { space, index }))
        {
            let numbers = [("Register", index), ("Space", space)]
                .into_iter()
                .filter(|it| *it != ("Space", 0));
            entry.set(
                "DirectXBinding",
                Yaml::map(numbers.map(|(key, it)| (key, Yaml::scalar(it)))),
            );
            kind(resource, resources).inspect(|it| entry.set("Kind", Yaml::scalar(it)));
        }
        let mut free = || free_bindings.next().filter(|_| !used.is_empty());
        let (set, binding) = own
            .vulkan
            .map_or_else(|| (0, free()), |(set, binding)| (set, Some(binding)));
        if let Some(binding) = binding {
            let counter = own
                .counter
                .and_then(|it| it.or_else(free))
                .map(|it| ("CounterBinding", it));
            let numbers = [("Binding", binding)].into_iter().chain(counter);
            entry.set(
                "VulkanBinding",
                Yaml::map(numbers.map(|(key, it)| (key, Yaml::scalar(it)))),
            );
        }
        own.argument
            .inspect(|it| entry.set("KernelArgument", Yaml::scalar(it)));
        own.counter
            .inspect(|_| entry.set("HasCounter", Yaml::scalar(true)));
        sets.resize(sets.len().max(set as usize + 1), Vec::new());
        sets[set as usize].push(entry);
    }
    Yaml::List(
        sets.into_iter()
            .map(|it| Yaml::map([("Resources", Yaml::List(it))]))
            .collect(),
    )
}

/// It is left to the shader, unless a register of another class has the same number.
fn kind(resource: &Resource, all: &[Resource]) -> Option<String> {
    let (class, own) = resource.places.register?;
    let overlaps = |other: &Resource| {
        other.places.register.is_some_and(|(its_class, its)| {
            let ends = [(own, resource.count), (its, other.count)]
                .map(|(it, count)| it.index.saturating_add(count));
            its_class != class
                && its.space == own.space
                && its.index < ends[0]
                && own.index < ends[1]
        })
    };
    let name = match resource.shape {
        _ if !all.iter().any(overlaps) => return None,
        Shape::Parameters(_) => "ConstantBuffer",
        Shape::Sampler => "Sampler",
        Shape::Scene => "AccelerationStructure",
        Shape::Texels(_) => "Buffer",
        Shape::Image { .. } => "Texture",
        Shape::Buffer(_) | Shape::Local(_) if resource.is_raw => "ByteAddressBuffer",
        Shape::Buffer(_) | Shape::Local(_) => "StructuredBuffer",
    };
    Some(format!("{}{name}", if class == 'u' { "RW" } else { "" }))
}

/// Puts a comment that names its members before each buffer that has several, and before push constants.
pub(crate) fn name_members(test: &mut String, interface: &Interface) {
    let buffers = interface.resources.iter().filter_map(|it| match &it.shape {
        Shape::Parameters(layout) | Shape::Buffer(layout) => {
            Some((format!(r"(?m)^  - (?:\{{ )?Name: {}\b", it.name), layout))
        }
        _ => None,
    });
    let pushed = interface
        .push_constants
        .iter()
        .map(|(_, layout)| (r"(?m)^  - Values:".into(), layout));
    let start = test.rfind("//--- pipeline.yaml").unwrap_or(0);
    for (line, layout) in buffers.chain(pushed).filter(|(_, it)| it.members.len() > 1) {
        if let Some(at) = pattern(&line).find_at(test, start).map(|it| it.start()) {
            let names = layout
                .members
                .join(", ")
                .replace(|c: char| c.is_control() || c == ':', " ");
            test.insert_str(at, &format!("  # Its members are {names}.\n"));
        }
    }
}
