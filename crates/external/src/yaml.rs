//! Writes a description with offloader's keys, and no others. All names are made here, so no text of
//! a test's gets into the file but its entry points and semantics, which are quoted.

use std::fmt::{self, Write};

use pipeline::device::Api;
use pipeline::draw::{Attribute, Geometry, Topology};
use pipeline::job::{Access, BindingKind, Register, Specialization};
use pipeline::resource::{AddressMode, Sampler};
use pipeline::scalar::{Class, Scalar};

use crate::describe::{Bound, Buffer, Description, Launch, Name, Root, Stage};
use crate::formats::{View, as_double};

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(index) => write!(f, "Buffer{index}"),
            Self::Sampler(index) => write!(f, "Sampler{index}"),
        }
    }
}

/// It has no `---` and no `...`, so a program that merely echoes it has given no results.
pub(crate) fn write(description: &Description<'_>) -> String {
    let Description { api, arguments, .. } = description;
    let shaders = description.stages.iter().map(|it| shader(it, *api));
    let mut text = format!("Shaders:{}", list(1, shaders));
    if !description.roots.is_empty() {
        text += "\nRuntimeSettings:\n  DirectX:\n    RootParameters:";
        text += &list(3, description.roots.iter().map(root));
    }
    let buffers = description.buffers.iter().enumerate();
    text += "\nBuffers:";
    text += &list(
        1,
        buffers.map(|(index, it)| buffer(Name::Buffer(index), it)),
    );
    if !description.samplers.is_empty() {
        text += "\nSamplers:";
        text += &list(
            1,
            description
                .samplers
                .iter()
                .map(|(name, it)| sampler(*name, it)),
        );
    }
    if *api != Api::OpenCl {
        let set = |all: &Vec<Bound<'_>>| {
            format!(
                "Resources:{}",
                list(3, all.iter().map(|it| bound(it, *api)))
            )
        };
        text += "\nDescriptorSets:";
        text += &list(1, description.sets.iter().map(set));
    }
    if *api == Api::Vulkan && !arguments.push_constants.is_empty() {
        let data = numbers(Scalar::new(Class::Hex, 1), &arguments.push_constants);
        text += "\nPushConstants:\n  - Stage: Compute\n    Values:";
        text += &list(3, [format!("{{ Format: Hex8, Offset: 0, Data: {data} }}")]);
    }
    text + &launch(&description.launch)
}

fn shader(Stage { shader, entry, .. }: &Stage<'_>, api: Api) -> String {
    let stage = pipeline::stage_name(shader.stage);
    let entry = entry.replace(char::is_control, " ").replace('\'', "''");
    let mut text = format!("Stage: {stage}\n    Entry: '{entry}'");
    if api != Api::DirectX && !shader.specialization.is_empty() {
        text += "\n    SpecializationConstants:";
        text += &list(3, shader.specialization.iter().map(constant));
    }
    text
}

fn launch(launch: &Launch<'_>) -> String {
    let groups = |groups| format!("\nDispatchParameters:\n  DispatchGroupCount: {groups:?}\n");
    let (geometry, target, vertex_buffer, formats) = match launch {
        Launch::Dispatch(count) => return groups(count),
        Launch::Draw {
            geometry,
            target,
            vertex_buffer,
            formats,
        } => (geometry, target, vertex_buffer, formats),
    };
    let mut text = format!("\nBindings:\n  RenderTarget: {target}");
    let vertices = match geometry {
        Geometry::Vertices(vertices) => vertices,
        Geometry::Groups(count) => return text + &groups(count),
        Geometry::Cover => return text,
    };
    text += &match vertices.topology {
        Topology::PatchList(points) => {
            format!("\n  Topology: PatchList\n  PatchControlPoints: {points}")
        }
        other => format!("\n  Topology: {other:?}"),
    };
    if let Some(name) = vertex_buffer {
        let attribute = |(it, (scalar, channels)): (&Attribute, &(Scalar, u8))| {
            // Vulkan goes by order, and has no use for the name.
            let name = it.semantic.as_deref().unwrap_or("NONE");
            let name = name.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            let (format, offset) = (format(*scalar), it.offset);
            format!(
                "{{ Format: {format}, Channels: {channels}, Offset: {offset}, Name: '{name}' }}"
            )
        };
        text += &format!("\n  VertexBuffer: {name}\n  VertexAttributes:");
        text += &list(2, vertices.attributes.iter().zip(formats).map(attribute));
    }
    text + &format!("\nDispatchParameters:\n  VertexCount: {}\n", vertices.count)
}

/// The value of a key whose items are `depth` levels in.
fn list(depth: usize, items: impl IntoIterator<Item = String>) -> String {
    let indent = "  ".repeat(depth);
    let text = String::from_iter(items.into_iter().map(|item| format!("\n{indent}- {item}")));
    if text.is_empty() { " []".into() } else { text }
}

fn constant(Specialization { id, bytes }: &Specialization) -> String {
    let (format, value) = match as_double(bytes) {
        Some(value) => ("Float64".into(), format!("{value:?}")),
        None => {
            let scalar = Scalar::new(Class::Unsigned, bytes.len());
            (format(scalar), scalar.load(bytes).to_string())
        }
    };
    format!("{{ ConstantID: {id}, Type: {format}, Value: {value} }}")
}

fn root(root: &Root) -> String {
    match root {
        Root::Table => "{ Kind: DescriptorTable }".into(),
        Root::Constants(name) => format!("{{ Kind: Constant, Name: {name} }}"),
        Root::Descriptor(name, own) => {
            format!(
                "{{ Kind: RootDescriptor, Resource: {{ Name: {name}, Kind: {} }} }}",
                kind(*own)
            )
        }
    }
}

fn format(Scalar { class, size }: Scalar) -> String {
    let class = match class {
        Class::Hex => "Hex",
        Class::Unsigned => "UInt",
        Class::Signed => "Int",
        Class::Float => "Float",
    };
    format!("{class}{}", 8 * size)
}

pub(crate) fn format_of(buffer: &Buffer<'_>) -> String {
    match buffer.view {
        View::DepthImage => "Depth32".into(),
        _ => format(buffer.scalar),
    }
}

fn buffer(name: Name, buffer: &Buffer<'_>) -> String {
    let mut keys = vec![
        format!("Name: {name}"),
        format!("Format: {}", format_of(buffer)),
    ];
    match buffer.view {
        View::Bytes | View::DepthImage => {}
        View::Structures { stride } => keys.push(format!("Stride: {stride}")),
        View::Texels { channels } | View::Image { channels } => {
            keys.push(format!("Channels: {channels}"))
        }
    }
    let data = |index: usize| numbers(buffer.scalar, &buffer.elements[index].1.bytes);
    match buffer.elements.len() {
        1 => keys.push(format!("Data: {}", data(0))),
        count => keys.extend([
            format!("ArraySize: {count}"),
            format!("Data:{}", list(3, (0..count).map(data))),
        ]),
    }
    if let (View::Image { .. } | View::DepthImage, Some(image)) =
        (buffer.view, buffer.elements[0].1.image)
    {
        let ([width, height, _], levels) = (image.extent, image.mip_levels);
        keys.push(format!(
            "OutputProps: {{ Height: {height}, Width: {width}, Depth: 1, MipLevels: {levels} }}"
        ));
    }
    keys.join("\n    ")
}

fn numbers(scalar: Scalar, bytes: &[u8]) -> String {
    let mut text = String::from("[");
    for (index, bytes) in bytes.chunks_exact(scalar.size).enumerate() {
        let bits = scalar.load(bytes);
        text += if index == 0 { " " } else { ", " };
        // Writing to a string cannot fail.
        _ = match (scalar.class, f32::from_bits(bits as u32)) {
            (Class::Hex, _) => write!(text, "{bits:#x}"),
            (Class::Float, real) if real.is_nan() && real.is_sign_negative() => {
                write!(text, "-nan")
            }
            (Class::Float, real) if real.is_nan() => write!(text, "nan"),
            (Class::Float, real) => write!(text, "{real:?}"),
            _ => write!(text, "{}", scalar.show(bits)),
        };
    }
    text + " ]"
}

fn sampler(name: Name, sampler: &Sampler) -> String {
    let address = match sampler.address[0] {
        AddressMode::ClampToEdge | AddressMode::None => "Clamp",
        AddressMode::ClampToBorder => "Border",
        AddressMode::Repeat => "Repeat",
        AddressMode::MirroredRepeat => "Mirror",
        AddressMode::MirrorOnce => "MirrorOnce",
    };
    let comparison =
        (sampler.compare).map(|it| format!(", Kind: SamplerComparison, ComparisonOp: {it:?}"));
    let Sampler {
        min_filter,
        mag_filter,
        min_lod,
        max_lod,
        lod_bias,
        ..
    } = sampler;
    format!(
        "{{ Name: {name}, MinFilter: {min_filter:?}, MagFilter: {mag_filter:?}, Address: {address}, \
         MinLOD: {min_lod:?}, MaxLOD: {max_lod:?}, MipLODBias: {lod_bias:?}{} }}",
        comparison.unwrap_or_default()
    )
}

fn kind(kind: BindingKind) -> String {
    let (access, name) = match kind {
        BindingKind::ConstantBuffer => (Access::ReadOnly, "ConstantBuffer"),
        BindingKind::Sampler => (Access::ReadOnly, "Sampler"),
        BindingKind::AccelerationStructure => (Access::ReadOnly, "AccelerationStructure"),
        BindingKind::CombinedImageSampler => (Access::ReadOnly, "SampledTexture2D"),
        BindingKind::StructuredBuffer(access) => (access, "StructuredBuffer"),
        BindingKind::ByteAddressBuffer(access) => (access, "ByteAddressBuffer"),
        BindingKind::TexelBuffer(access) => (access, "Buffer"),
        BindingKind::Image(access) => (access, "Texture2D"),
    };
    format!(
        "{}{name}",
        if access == Access::ReadWrite {
            "RW"
        } else {
            ""
        }
    )
}

fn bound(bound: &Bound<'_>, api: Api) -> String {
    let Bound { name, binding, .. } = bound;
    let mut keys = vec![
        format!("Name: {name}"),
        format!("Kind: {}", kind(bound.kind)),
    ];
    let first = binding.elements.first();
    if first.is_some_and(|it| it.counter.is_some()) {
        keys.push("HasCounter: true".into());
    }
    if let Some(tiles) = first.and_then(|it| it.mapped_tiles) {
        keys.push(format!("IsReserved: true, TilesMapped: {tiles}"));
    }
    let register = |Register { space, index }| {
        format!("DirectXBinding: {{ Register: {index}, Space: {space} }}")
    };
    match (api, binding.vulkan_binding, binding.register) {
        (Api::Vulkan, Some(index), _) => {
            // offloader wants a register even where it uses none.
            keys.push(register(Register {
                space: binding.set,
                index,
            }));
            let counters = (bound.counter_binding).map(|it| format!(", CounterBinding: {it}"));
            keys.push(format!(
                "VulkanBinding: {{ Binding: {index}{} }}",
                counters.unwrap_or_default()
            ));
        }
        (.., Some(own)) => keys.push(register(own)),
        _ => keys.extend(binding.heap_index.map(|it| format!("HeapIndex: {it}"))),
    }
    format!("{{ {} }}", keys.join(", "))
}
