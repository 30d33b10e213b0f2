//! The items of `Buffers`.

use super::contents::{Shape, Start};
use super::format::Format;
use super::{Parser, at, declare};
use crate::job::ResourceId;
use crate::print::PrintedBuffer;
use crate::resource::{ImageShape, Resource};
use crate::yaml::{Fields, Node, Result};
use crate::{Builder, limits};

const KEYS: &[&str] = &[
    "Name",
    "Format",
    "Channels",
    "Stride",
    "ArraySize",
    "Data",
    "FillSize",
    "FillValue",
    "Size",
    "Fill",
    "File",
    "Fields",
    "OutputProps",
    "Affects",
    "Expect",
    "ULP",
    "Epsilon",
    "DenormMode",
    "ZeroTolerance",
];

pub(super) struct Buffer<'a> {
    pub name: &'a str,
    pub fields: Fields<'a>,
    pub format: Format,
    channels: u32,
    stride: u32,
    /// One for each element of the array. They hold the final contents.
    pub resources: Vec<ResourceId>,
    pub counters: Vec<ResourceId>,
}

impl Buffer<'_> {
    pub(super) fn printed(&self, builder: &mut Builder) -> Result<PrintedBuffer> {
        let mut snapshots = |ids: &[ResourceId]| -> Result<Vec<_>> {
            ids.iter()
                .map(|id| builder.snapshot(*id).map_err(at(self.fields.mark)))
                .collect()
        };
        Ok(PrintedBuffer {
            name: self.name.to_owned(),
            format: self
                .fields
                .optional("Format", Node::text)?
                .unwrap_or("Hex32")
                .to_owned(),
            scalar: self.format.scalar,
            channels: self.channels,
            stride: self.stride,
            elements: snapshots(&self.resources)?,
            counters: snapshots(&self.counters)?,
        })
    }
}

/// The list for each element of an array of `size` buffers. One buffer has a plain list.
pub(super) fn lists<'a>(node: &'a Node<'a>, size: usize) -> Result<&'a [Node<'a>]> {
    if size == 1 {
        return Ok(std::slice::from_ref(node));
    }
    match node.list()? {
        lists if lists.len() == size => Ok(lists),
        lists => Err(node.fault(format!(
            "ArraySize is {size}, so this needs {size} lists, not {}",
            lists.len()
        ))),
    }
}

impl<'a> Parser<'a> {
    pub(super) fn add_buffer(&mut self, node: &'a Node<'a>) -> Result<()> {
        let fields = node.fields(KEYS)?;
        let name = declare(
            &mut self.buffer_names,
            fields.require("Name")?,
            self.buffers.len(),
        )?;
        let format = match fields.get("Fields") {
            Some(_) => fields
                .optional("Format", Format::parse)?
                .unwrap_or(Format::WORDS),
            None => Format::parse(fields.require("Format")?)?,
        };
        let channels = format.numbers(fields.get("Channels"))?;
        let stride = fields.optional("Stride", Node::count)?.unwrap_or(0);
        if stride != 0 && channels != 1 {
            return Err(node.fault("a buffer has a Stride or several Channels, not both"));
        }
        let count = fields.optional("ArraySize", array_size)?.unwrap_or(1);
        let element_size = if stride == 0 {
            channels.saturating_mul(format.scalar.size as u32)
        } else {
            stride
        };
        let image = fields.optional("OutputProps", image_shape)?.flatten();
        let image_size = image.map(|image| {
            image
                .texels_before(image.mip_levels)
                .saturating_mul(element_size.into())
        });

        let shape = Shape {
            format,
            count,
            image_size,
        };
        let mut start = Start::read(fields, shape, self.folder)?;
        let size = start.size;
        if let Some(wanted) = image_size.filter(|wanted| *wanted != size) {
            let message =
                format!("buffer {name} has {size} bytes, and an image of this size needs {wanted}");
            return Err(fields.require("OutputProps")?.fault(message));
        }
        self.builder
            .reserve(size.saturating_mul(count as u64))
            .map_err(at(node.mark))?;

        let leaves_stride_open =
            stride == 0 && channels == 1 && self.root.get("DescriptorSets").is_none();
        let mut resources = Vec::with_capacity(count);
        for index in 0..count {
            let resource = Resource {
                name: if count == 1 {
                    name.to_owned()
                } else {
                    format!("{name}[{index}]")
                },
                poisoned: start.is_poison(),
                scene: None,
                addresses: Vec::new(),
                bytes: start.next_element(),
                stride: if leaves_stride_open { 0 } else { element_size },
                texel: format.texel(channels),
                image,
            };
            resources.push(self.builder.add_resource(resource).map_err(at(node.mark))?);
        }
        self.buffers.push(Buffer {
            name,
            fields,
            format,
            channels,
            stride,
            resources,
            counters: Vec::new(),
        });
        Ok(())
    }
}

fn array_size(node: &Node) -> Result<usize> {
    match node.positive()? {
        size @ ..=limits::ARRAY_SIZE => Ok(size as usize),
        _ => Err(node.fault(format!(
            "this is past the limit of {} array elements",
            limits::ARRAY_SIZE
        ))),
    }
}

/// A width of 0 is how offloader prints a buffer that is no image.
fn image_shape(node: &Node) -> Result<Option<ImageShape>> {
    let fields = node.fields(&["Width", "Height", "Depth", "MipLevels", "Layers", "Samples"])?;
    let width = fields.require("Width")?.count()?;
    if width == 0 {
        return Ok(None);
    }
    let size = |key| Ok(fields.optional(key, Node::positive)?.unwrap_or(1));
    let shape = ImageShape {
        extent: [width, size("Height")?, size("Depth")?],
        layers: size("Layers")?,
        mip_levels: size("MipLevels")?,
        samples: size("Samples")?,
    };
    shape.check().map_err(|problem| node.fault(problem))?;
    Ok(Some(shape))
}
