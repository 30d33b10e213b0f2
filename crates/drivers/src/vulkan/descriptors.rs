//! From a step's descriptors to Vulkan's descriptor sets.

use std::collections::BTreeMap;

use ash::vk::{self, DescriptorType};
use numerics::texel::Numeric;
use pipeline::device::DeviceError;
use pipeline::job::{Descriptor, ResourceId};
use spirv::Dim;

use super::device::Scope;
use super::failed;
use super::format::format;
use super::image::{Blueprint, Image};
use super::interface::{Place, Slot, Slots, partners};
use super::sampler::{self, Texels};
use super::session::Session;
use super::targets::{InputAttachment, InputAttachments};
use crate::reflect::check_shape;
use crate::{Result, within};

/// The elements of one binding.
pub(super) enum Write {
    Buffers(Vec<vk::DescriptorBufferInfo>),
    Images(Vec<vk::DescriptorImageInfo>),
    TexelBuffers(Vec<vk::BufferView>),
    Scenes(Vec<vk::AccelerationStructureKHR>),
}

/// A set and binding, and what goes there.
pub(super) type Placed = (Place, DescriptorType, Write);

/// Descriptor sets that are ready to be bound, from set 0 on.
pub(super) struct Bound {
    pub layout: vk::PipelineLayout,
    sets: Vec<vk::DescriptorSet>,
    stages: vk::ShaderStageFlags,
}

/// What a layout has beside its descriptors.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Visibility {
    /// Each of them sees everything.
    pub stages: vk::ShaderStageFlags,
    pub push_constant_bytes: u32,
}

impl Visibility {
    pub(super) fn compute(push_constant_bytes: u32) -> Self {
        Self {
            stages: vk::ShaderStageFlags::COMPUTE,
            push_constant_bytes,
        }
    }
}

impl Write {
    fn count(&self) -> u32 {
        match self {
            Self::Buffers(elements) => elements.len() as u32,
            Self::Images(elements) => elements.len() as u32,
            Self::TexelBuffers(elements) => elements.len() as u32,
            Self::Scenes(elements) => elements.len() as u32,
        }
    }
}

/// The layouts of a pipeline that takes `writes`, and of its sets from set 0 on.
pub(super) fn layouts(
    scope: &Scope,
    writes: &[Placed],
    visibility: Visibility,
) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>)> {
    let (device, stage) = (scope.device, visibility.stages);
    let push_constant_bytes = visibility.push_constant_bytes;
    let set_count = writes
        .iter()
        .map(|((set, _), ..)| set + 1)
        .max()
        .unwrap_or(1);
    let set_layout = |wanted| {
        let own = writes.iter().filter(|((set, _), ..)| *set == wanted);
        let bindings: Vec<_> = own
            .map(|((_, binding), ty, write)| {
                vk::DescriptorSetLayoutBinding::default()
                    .binding(*binding)
                    .descriptor_type(*ty)
                    .descriptor_count(write.count())
                    .stage_flags(match *ty {
                        DescriptorType::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
                        _ => stage,
                    })
            })
            .collect();
        // SAFETY: the bindings outlive the call.
        unsafe {
            let made = device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            );
            scope.own(
                "vkCreateDescriptorSetLayout",
                made,
                ash::Device::destroy_descriptor_set_layout,
            )
        }
    };
    let set_layouts = (0..set_count).map(set_layout).collect::<Result<Vec<_>>>()?;
    let push_range = Vec::from_iter((push_constant_bytes > 0).then(|| {
        vk::PushConstantRange::default()
            .stage_flags(stage)
            .size(push_constant_bytes)
    }));
    let layout = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(&set_layouts)
        .push_constant_ranges(&push_range);
    // SAFETY: the layouts of the sets are alive.
    let layout = unsafe {
        scope.own(
            "vkCreatePipelineLayout",
            device.create_pipeline_layout(&layout, None),
            ash::Device::destroy_pipeline_layout,
        )?
    };
    Ok((layout, set_layouts))
}

impl Bound {
    pub(super) fn new(scope: &Scope, writes: &[Placed], visibility: Visibility) -> Result<Self> {
        let device = scope.device;
        let (layout, set_layouts) = layouts(scope, writes, visibility)?;
        let sizes: Vec<_> = writes
            .iter()
            .map(|(_, ty, write)| vk::DescriptorPoolSize {
                ty: *ty,
                descriptor_count: write.count(),
            })
            .collect();
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(set_layouts.len() as u32)
            .pool_sizes(&sizes);
        // SAFETY: the pool has room for exactly these sets, and each write matches its set's layout.
        unsafe {
            let pool = scope.own(
                "vkCreateDescriptorPool",
                device.create_descriptor_pool(&pool, None),
                ash::Device::destroy_descriptor_pool,
            )?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&set_layouts);
            let sets = device
                .allocate_descriptor_sets(&info)
                .map_err(failed("vkAllocateDescriptorSets"))?;
            for ((set, binding), ty, write) in writes {
                let target = vk::WriteDescriptorSet::default()
                    .dst_set(sets[*set as usize])
                    .dst_binding(*binding)
                    .descriptor_type(*ty);
                let mut scenes = vk::WriteDescriptorSetAccelerationStructureKHR::default();
                let write = match write {
                    Write::Scenes(elements) => {
                        scenes = scenes.acceleration_structures(elements);
                        target
                            .descriptor_count(write.count())
                            .push_next(&mut scenes)
                    }
                    Write::Buffers(elements) => target.buffer_info(elements),
                    Write::Images(elements) => target.image_info(elements),
                    Write::TexelBuffers(elements) => target.texel_buffer_view(elements),
                };
                device.update_descriptor_sets(&[write], &[]);
            }
            let stages = visibility.stages;
            Ok(Self {
                layout,
                sets,
                stages,
            })
        }
    }

    pub(super) fn bind(
        &self,
        scope: &Scope,
        commands: vk::CommandBuffer,
        (point, pipeline): (vk::PipelineBindPoint, vk::Pipeline),
        push_constants: &[u8],
    ) {
        let device = scope.device;
        // SAFETY: the buffer is being recorded, and the pipeline was made with a layout like this one.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &self.sets, &[]);
            if !push_constants.is_empty() {
                device.cmd_push_constants(commands, self.layout, self.stages, 0, push_constants);
            }
        }
    }
}

/// Makes the objects that one step's descriptors name.
pub(super) struct Binder<'a> {
    session: &'a Session<'a>,
    scope: &'a Scope<'a>,
    slots: &'a Slots<'a>,
    pub images: BTreeMap<ResourceId, Image>,
}

impl<'a> Binder<'a> {
    pub(super) fn new(
        session: &'a Session<'a>,
        scope: &'a Scope<'a>,
        slots: &'a Slots<'a>,
    ) -> Result<Self> {
        let mut blueprints = BTreeMap::new();
        for slot in slots.values() {
            let Some(declared) = slot.image.filter(|image| image.dim != Dim::Buffer) else {
                continue;
            };
            for descriptor in slot.elements {
                let (id, shape, texel) = session.arena.image(descriptor)?;
                let name = &session.arena.job.resources[id.0].name;
                check_shape(declared, name, shape)?;
                let wanted = Blueprint::new(id, shape, texel, declared);
                let blueprint = blueprints.entry(id).or_insert(wanted);
                if blueprint.ty != wanted.ty {
                    return Err(DeviceError::InvalidJob(format!(
                        "the module takes {name} as images of different dimensions"
                    )));
                }
                blueprint.usage |= wanted.usage;
                blueprint.flags |= wanted.flags;
            }
        }
        // The arena has one more.
        let most = session.physical.limits.max_memory_allocation_count;
        within(
            "maxMemoryAllocationCount",
            blueprints.len() as u64 + 1,
            most,
        )?;
        let images = blueprints
            .into_iter()
            .map(|(id, blueprint)| Ok((id, Image::create(session, scope, blueprint)?)));
        Ok(Self {
            session,
            scope,
            slots,
            images: images.collect::<Result<_>>()?,
        })
    }

    pub(super) fn writes(&self) -> Result<Vec<Placed>> {
        let placed =
            |(&place, slot): (&Place, &Slot)| Ok((place, slot.ty, self.write(place, slot)?));
        self.slots.iter().map(placed).collect()
    }

    /// The input attachments among `writes`, by their index in the subpass.
    pub(super) fn input_attachments(&self, writes: &[Placed]) -> Result<InputAttachments> {
        let mut all = InputAttachments::new();
        for (slot, (.., write)) in self.slots.values().zip(writes) {
            let (Some(first), Write::Images(infos)) = (slot.first_attachment, write) else {
                continue;
            };
            for (index, (descriptor, info)) in
                (first..=u32::MAX).zip(slot.elements.iter().zip(infos))
            {
                let (id, ..) = self.session.arena.image(descriptor)?;
                let input = InputAttachment {
                    blueprint: self.images[&id].blueprint,
                    level: descriptor.base_level,
                    view: info.image_view,
                };
                if all.values().any(|it| it.blueprint.resource == id) {
                    let why = "on a driver, an image is only one input attachment of a draw";
                    return Err(DeviceError::Unsupported(why.into()));
                }
                if all.insert(index, input).is_some() {
                    return Err(DeviceError::InvalidJob(format!(
                        "the pipeline binds two images as input attachment {index}"
                    )));
                }
            }
        }
        Ok(all)
    }

    fn write(&self, place: Place, slot: &Slot) -> Result<Write> {
        let elements = slot.elements.iter();
        match slot.ty {
            DescriptorType::UNIFORM_BUFFER | DescriptorType::STORAGE_BUFFER => elements
                .map(|descriptor| self.buffer(slot.ty, descriptor))
                .collect::<Result<_>>()
                .map(Write::Buffers),
            DescriptorType::UNIFORM_TEXEL_BUFFER | DescriptorType::STORAGE_TEXEL_BUFFER => elements
                .map(|descriptor| self.texel_buffer(slot.ty, descriptor))
                .collect::<Result<_>>()
                .map(Write::TexelBuffers),
            DescriptorType::ACCELERATION_STRUCTURE_KHR => {
                let scenes = elements.map(|it| self.session.scenes.get(&it.resource?).copied());
                let lack =
                    "the module takes an acceleration structure where the pipeline binds none";
                let scenes = scenes.collect::<Option<_>>();
                scenes
                    .map(Write::Scenes)
                    .ok_or(DeviceError::InvalidJob(lack.into()))
            }
            _ => elements
                .map(|descriptor| self.image(place, slot, descriptor))
                .collect::<Result<_>>()
                .map(Write::Images),
        }
    }

    fn buffer(
        &self,
        ty: DescriptorType,
        descriptor: &Descriptor,
    ) -> Result<vk::DescriptorBufferInfo> {
        let (arena, limits) = (self.session.arena, &self.session.physical.limits);
        let (name, limit, alignment) = match ty {
            DescriptorType::UNIFORM_BUFFER => (
                "maxUniformBufferRange",
                limits.max_uniform_buffer_range,
                limits.min_uniform_buffer_offset_alignment,
            ),
            _ => (
                "maxStorageBufferRange",
                limits.max_storage_buffer_range,
                limits.min_storage_buffer_offset_alignment,
            ),
        };
        let bytes = arena.bound(descriptor, alignment)?;
        within(name, bytes.len() as u64, limit)?;
        Ok(self.session.buffer_info(bytes))
    }

    fn texel_buffer(&self, ty: DescriptorType, descriptor: &Descriptor) -> Result<vk::BufferView> {
        let (arena, limits) = (self.session.arena, &self.session.physical.limits);
        let (_, resource) = arena.resource(descriptor, "a texel buffer")?;
        let bytes = arena.bound(descriptor, limits.min_texel_buffer_offset_alignment)?;
        let texel = resource.texel.filter(|texel| texel.size() <= bytes.len());
        let texel = texel.ok_or_else(|| {
            DeviceError::InvalidJob(format!(
                "the module takes {} as a texel buffer, but it holds no texel",
                resource.name
            ))
        })?;
        let texels = bytes.len() / texel.size();
        within(
            "maxTexelBufferElements",
            texels as u64,
            limits.max_texel_buffer_elements,
        )?;
        // A view's format must serve every use of its buffer, and few formats can be written.
        let buffer = match ty {
            DescriptorType::STORAGE_TEXEL_BUFFER => self.session.buffer,
            _ => {
                let (size, usage) = (
                    arena.size as u64,
                    vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER,
                );
                (self
                    .scope
                    .buffer_in(size, usage, |_| Ok(self.session.memory))?)
                .0
            }
        };
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer)
            .format(format(texel)?)
            .offset(bytes.start as u64)
            .range((texels * texel.size()) as u64);
        // SAFETY: the range lies in the session's buffer.
        unsafe {
            let made = self.scope.device.create_buffer_view(&info, None);
            self.scope
                .own("vkCreateBufferView", made, ash::Device::destroy_buffer_view)
        }
    }

    fn image(
        &self,
        place: Place,
        slot: &Slot,
        descriptor: &Descriptor,
    ) -> Result<vk::DescriptorImageInfo> {
        let mut info = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
        let own = slot
            .image
            .and(descriptor.resource)
            .and_then(|id| self.images.get(&id));
        if let Some((declared, image)) = slot.image.zip(own) {
            let end = if declared.storage || declared.is_attachment() {
                descriptor.base_level + 1
            } else {
                image.blueprint.shape.mip_levels
            };
            info.image_view = image.view(
                self.scope,
                declared,
                format(image.blueprint.texel)?,
                descriptor.base_level..end,
            )?;
        }
        if [
            DescriptorType::SAMPLER,
            DescriptorType::COMBINED_IMAGE_SAMPLER,
        ]
        .contains(&slot.ty)
        {
            let sampler = descriptor.sampler.ok_or_else(|| {
                DeviceError::InvalidJob(
                    "the module takes a sampler where the pipeline binds none".to_owned(),
                )
            })?;
            let limits = &self.session.physical.limits;
            let texels = self.sampled_by(place, descriptor);
            info.sampler = sampler::create(self.scope, limits, sampler, texels)?;
        }
        Ok(info)
    }

    /// What the images hold with which the shader may use a descriptor's sampler.
    fn sampled_by(&self, place: Place, own: &Descriptor) -> Texels {
        let sampled = self.slots.iter().filter(|(_, slot)| {
            (slot.accesses.iter()).any(|access| access.samplers.contains(&place))
        });
        let descriptors = sampled.flat_map(|(other, _)| partners(self.slots, *other, (place, own)));
        let images = descriptors.filter_map(|it| self.images.get(&it.resource?));
        let kinds = images.map(|image| match image.blueprint.texel.numeric {
            Numeric::UInt | Numeric::SInt => Texels::Integers,
            _ => Texels::Floats,
        });
        let common = kinds.reduce(|a, b| if a == b { a } else { Texels::Both });
        common.unwrap_or(Texels::Floats)
    }
}
