//! `DescriptorSets`, root parameters, and the bindings that stand for them in the short form.

use std::collections::HashSet;

use super::places::fill_heaps;
use super::{Parser, at, find};
use crate::device::Api;
use crate::job::{Access, Binding, BindingKind, Descriptor, Register, ResourceId, RootArgument};
use crate::resource::{Resource, Sampler};
use crate::yaml::{Fields, Node, Result};

const KEYS: &[&str] = &[
    "Name",
    "Kind",
    "DirectXBinding",
    "VulkanBinding",
    "HeapIndex",
    "KernelArgument",
    "HasCounter",
    "IsReserved",
    "TilesMapped",
    "Offset",
    "Range",
    "BaseMipLevel",
];

const KINDS: &[(&str, BindingKind)] = &[
    ("ConstantBuffer", BindingKind::ConstantBuffer),
    (
        "StructuredBuffer",
        BindingKind::StructuredBuffer(Access::ReadOnly),
    ),
    (
        "RWStructuredBuffer",
        BindingKind::StructuredBuffer(Access::ReadWrite),
    ),
    (
        "ByteAddressBuffer",
        BindingKind::ByteAddressBuffer(Access::ReadOnly),
    ),
    (
        "RWByteAddressBuffer",
        BindingKind::ByteAddressBuffer(Access::ReadWrite),
    ),
    ("Buffer", BindingKind::TexelBuffer(Access::ReadOnly)),
    ("RWBuffer", BindingKind::TexelBuffer(Access::ReadWrite)),
    ("Texture2D", BindingKind::Image(Access::ReadOnly)),
    ("RWTexture2D", BindingKind::Image(Access::ReadWrite)),
    ("SampledTexture2D", BindingKind::CombinedImageSampler),
    ("Texture", BindingKind::Image(Access::ReadOnly)),
    ("RWTexture", BindingKind::Image(Access::ReadWrite)),
    ("SampledTexture", BindingKind::CombinedImageSampler),
    ("Sampler", BindingKind::Sampler),
    ("AccelerationStructure", BindingKind::AccelerationStructure),
];

/// The kinds at the start of [`KINDS`] that a root descriptor may have.
const RAW_KINDS: usize = 5;

fn descriptors(resources: &[ResourceId], like: &Descriptor) -> Vec<Descriptor> {
    resources
        .iter()
        .map(|id| Descriptor {
            resource: Some(*id),
            ..like.clone()
        })
        .collect()
}

fn sampler_descriptor(samplers: &[Sampler]) -> Vec<Descriptor> {
    let descriptor = |sampler: &Sampler| Descriptor {
        sampler: Some(*sampler),
        ..Descriptor::default()
    };
    samplers.iter().map(descriptor).collect()
}

impl<'a> Parser<'a> {
    /// Item *n* becomes binding, register and kernel argument *n*.
    fn by_position(&self, items: Vec<Vec<Descriptor>>) -> Vec<Binding> {
        let is_scene = |it: &Descriptor| {
            it.resource
                .is_some_and(|id| self.builder.resource(id).scene.is_some())
        };
        let binding = |(index, elements): (_, Vec<_>)| Binding {
            kind: (elements.iter().any(is_scene)).then_some(BindingKind::AccelerationStructure),
            elements,
            vulkan_binding: Some(index),
            register: Some(Register { space: 0, index }),
            kernel_argument: Some(index),
            ..Binding::default()
        };
        let mut bindings: Vec<_> = (0..).zip(items).map(binding).collect();
        fill_heaps(&mut bindings);
        bindings
    }

    /// The buffers in order, the samplers that do not share a buffer's name, and then the acceleration
    /// structures. The targets and the vertices of draws, and geometry, are not among them.
    pub(super) fn default_bindings(&self) -> Vec<Binding> {
        let mut drawn = self.names_in_draws();
        drawn.extend(&self.geometry_buffers);
        let buffers = (0..self.buffers.len()).filter(|&it| !drawn.contains(self.buffers[it].name));
        let buffers = buffers.map(|index| self.buffer_descriptors(index));
        let samplers = self
            .samplers
            .iter()
            .filter(|(name, _)| !self.buffer_names.contains_key(name));
        let samplers = samplers.map(|(_, sampler)| sampler_descriptor(sampler));
        let scenes = (self.scenes.iter()).map(|it| descriptors(it, &Descriptor::default()));
        self.by_position(buffers.chain(samplers).chain(scenes).collect())
    }

    pub(super) fn arguments(&self, names: &Node) -> Result<Vec<Binding>> {
        let items = names
            .list()?
            .iter()
            .map(|name| match self.find_buffer(name) {
                Ok(index) => Ok(self.buffer_descriptors(index)),
                Err(fault) => (self.find_sampler(name).map(sampler_descriptor))
                    .or_else(|_| self.scene_descriptors(name))
                    .or(Err(fault)),
            });
        Ok(self.by_position(items.collect::<Result<_>>()?))
    }

    fn scene_descriptors(&self, name: &Node) -> Result<Vec<Descriptor>> {
        let index = find(&self.scene_names, name, "TLAS")?;
        Ok(descriptors(&self.scenes[index], &Descriptor::default()))
    }

    fn buffer_descriptors(&self, index: usize) -> Vec<Descriptor> {
        let buffer = &self.buffers[index];
        let sampler = self
            .sampler_names
            .get(buffer.name)
            .map(|index| self.samplers[*index].1[0]);
        descriptors(
            &buffer.resources,
            &Descriptor {
                sampler,
                ..Descriptor::default()
            },
        )
    }

    pub(super) fn descriptor_sets(&mut self, sets: &'a Node<'a>) -> Result<Vec<Binding>> {
        let mut bindings = Vec::new();
        let mut bound = HashSet::new();
        for (set, node) in (0..).zip(sets.list()?) {
            for resource in node.fields(&["Resources"])?.require("Resources")?.list()? {
                self.add_binding(resource.fields(KEYS)?, set, &mut bound, &mut bindings)?;
            }
        }
        fill_heaps(&mut bindings);
        Ok(bindings)
    }

    fn add_binding(
        &mut self,
        fields: Fields<'a>,
        set: u32,
        bound: &mut HashSet<usize>,
        bindings: &mut Vec<Binding>,
    ) -> Result<()> {
        let name = fields.require("Name")?;
        let vulkan = fields.optional("VulkanBinding", |node| {
            node.fields(&["Binding", "CounterBinding"])
        })?;
        let mut binding = Binding {
            kind: fields.optional("Kind", |kind| kind.choice(KINDS))?,
            elements: Vec::new(),
            set,
            vulkan_binding: vulkan
                .map(|vulkan| vulkan.require("Binding")?.count())
                .transpose()?,
            register: fields.optional("DirectXBinding", register)?,
            heap_index: fields.optional("HeapIndex", Node::count)?,
            kernel_argument: fields.optional("KernelArgument", Node::count)?,
        };
        for (api, key) in [
            (Api::DirectX, "DirectXBinding"),
            (Api::Vulkan, "VulkanBinding"),
            (Api::OpenCl, "KernelArgument"),
        ] {
            if !binding.serves(api) {
                self.unbound.add(api, key, name.text()?);
            }
        }
        if binding.kind.is_none()
            && self.find_buffer(name).is_err()
            && self.find_sampler(name).is_ok()
        {
            binding.kind = Some(BindingKind::Sampler);
        }
        if binding.kind.is_none() && self.scene_descriptors(name).is_ok() {
            binding.kind = Some(BindingKind::AccelerationStructure);
        }
        if let Some(kind @ (BindingKind::Sampler | BindingKind::AccelerationStructure)) =
            binding.kind
        {
            binding.elements = match kind {
                BindingKind::Sampler => sampler_descriptor(self.find_sampler(name)?),
                _ => self.scene_descriptors(name)?,
            };
            bindings.push(binding);
            return Ok(());
        }
        let index = self.find_buffer(name)?;
        let like = self.descriptor(fields, binding.kind, index)?;
        let mut resources = self.buffers[index].resources.clone();
        if !bound.insert(index) && self.root.get("Steps").is_none() {
            // offloader gives each binding a copy of its own, and keeps the last that is writable.
            resources = self.add_resources(fields, &resources, Resource::clone)?;
            if binding.is_writable() {
                self.buffers[index].resources.clone_from(&resources);
            }
        }
        binding.elements = descriptors(&resources, &like);
        let mut counter_binding = None;
        if fields.optional("HasCounter", Node::flag)? == Some(true) {
            let counters = self.counters(fields, index)?;
            for (element, counter) in binding.elements.iter_mut().zip(&counters) {
                element.counter = Some(*counter);
            }
            let place = vulkan
                .unwrap_or_default()
                .optional("CounterBinding", Node::count)?;
            if place.is_none() {
                self.unbound
                    .add(Api::Vulkan, "CounterBinding", name.text()?);
            }
            counter_binding = Some(Binding {
                kind: Some(BindingKind::StructuredBuffer(Access::ReadWrite)),
                elements: descriptors(&counters, &Descriptor::default()),
                set,
                vulkan_binding: place,
                ..Binding::default()
            });
        }
        bindings.push(binding);
        bindings.extend(counter_binding);
        Ok(())
    }

    /// What the descriptors of one binding of buffer `index` have in common.
    fn descriptor(
        &self,
        fields: Fields,
        kind: Option<BindingKind>,
        index: usize,
    ) -> Result<Descriptor> {
        let name = fields.require("Name")?;
        let resource = self.builder.resource(self.buffers[index].resources[0]);
        let is_image = matches!(
            kind,
            Some(BindingKind::Image(_) | BindingKind::CombinedImageSampler)
        );
        if is_image && resource.image.is_none() {
            return Err(name.fault("a texture's buffer needs OutputProps with its Width"));
        }
        if (is_image || matches!(kind, Some(BindingKind::TexelBuffer(_))))
            && resource.texel.is_none()
        {
            return Err(name.fault("this buffer's Format and Channels make no texel"));
        }
        let size = resource.bytes.len() as u64;
        let offset = fields.optional("Offset", Node::count)?.map(u64::from);
        let length = fields.optional("Range", Node::positive)?.map(u64::from);
        let start = offset.unwrap_or(0);
        let range = offset
            .or(length)
            .map(|_| start..length.map_or(size, |length| start + length));
        if range
            .as_ref()
            .is_some_and(|range| range.is_empty() || range.end > size)
        {
            return Err(fields.mark.fault(format!(
                "Offset and Range are outside the buffer's {size} bytes"
            )));
        }
        let base_level = fields.optional("BaseMipLevel", Node::count)?.unwrap_or(0);
        if base_level >= resource.image.map_or(1, |image| image.mip_levels) {
            return Err(fields
                .mark
                .fault("BaseMipLevel is past the image's last level"));
        }
        let reserved = fields.optional("IsReserved", Node::flag)? == Some(true);
        Ok(Descriptor {
            range,
            base_level,
            sampler: match kind {
                Some(BindingKind::CombinedImageSampler) => Some(self.find_sampler(name)?[0]),
                Some(_) => None,
                None => self.find_sampler(name).ok().map(|samplers| samplers[0]),
            },
            mapped_tiles: fields
                .optional("TilesMapped", Node::count)?
                .filter(|_| reserved),
            ..Descriptor::default()
        })
    }

    fn counters(&mut self, fields: Fields, index: usize) -> Result<Vec<ResourceId>> {
        if self.buffers[index].counters.is_empty() {
            let counter = |counted: &Resource| Resource {
                name: format!("the counter of {}", counted.name),
                bytes: vec![0; 4],
                stride: 4,
                ..Resource::default()
            };
            self.buffers[index].counters =
                self.add_resources(fields, &self.buffers[index].resources.clone(), counter)?;
        }
        Ok(self.buffers[index].counters.clone())
    }

    /// Adds a resource made from each of `models`.
    fn add_resources(
        &mut self,
        fields: Fields,
        models: &[ResourceId],
        make: impl Fn(&Resource) -> Resource,
    ) -> Result<Vec<ResourceId>> {
        let added = models.iter().map(|model| {
            let resource = make(self.builder.resource(*model));
            self.builder.reserve(resource.bytes.len() as u64)?;
            self.builder.add_resource(resource)
        });
        added.map(|id| id.map_err(at(fields.mark))).collect()
    }

    pub(super) fn root_arguments(&mut self) -> Result<Vec<RootArgument>> {
        let settings = self
            .root
            .fields("RuntimeSettings", &["DirectX"])?
            .fields("DirectX", &["RootParameters"])?;
        let parameters = settings.list("RootParameters")?.iter();
        let arguments = parameters
            .map(|parameter| self.root_argument(parameter))
            .collect::<Result<Vec<_>>>()?;
        let tables = arguments
            .iter()
            .filter(|argument| matches!(argument, RootArgument::Table))
            .count();
        let sets = self.root.list("DescriptorSets")?.len();
        if !arguments.is_empty() && self.root.get("DescriptorSets").is_some() && tables != sets {
            return Err(settings.mark.fault(format!(
                "there are {sets} DescriptorSets, and {tables} DescriptorTable parameters"
            )));
        }
        Ok(arguments)
    }

    fn root_argument(&mut self, node: &Node) -> Result<RootArgument> {
        let fields = node.fields(&["Kind", "Name", "Resource"])?;
        let keys = [
            ("Constant", Some("Name")),
            ("DescriptorTable", None),
            ("RootDescriptor", Some("Resource")),
        ];
        let Some(key) = fields.require("Kind")?.choice(&keys)? else {
            node.fields(&["Kind"])?;
            return Ok(RootArgument::Table);
        };
        let mut name = node.fields(&["Kind", key])?.require(key)?;
        if key == "Resource" {
            let resource = name.fields(&["Name", "Kind"])?;
            resource.require("Kind")?.choice(&KINDS[..RAW_KINDS])?;
            name = resource.require("Name")?;
        }
        self.unbound.add(Api::Vulkan, "VulkanBinding", name.text()?);
        let id = self.buffers[self.find_buffer(name)?].resources[0];
        Ok(match key {
            "Name" => RootArgument::Constants(id),
            _ => RootArgument::Descriptor(Descriptor {
                resource: Some(id),
                ..Descriptor::default()
            }),
        })
    }
}

fn register(node: &Node) -> Result<Register> {
    let fields = node.fields(&["Register", "Space"])?;
    Ok(Register {
        index: fields.require("Register")?.count()?,
        space: fields.optional("Space", Node::count)?.unwrap_or(0),
    })
}
