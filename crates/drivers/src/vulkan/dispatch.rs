//! One job on one logical device. The arena is a single buffer that the host keeps mapped.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::ops::Range;

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::job::{Dispatch, ModuleId, SubgroupChoice};
use spirv::{ExecutionModel, Module};

use super::descriptors::{Binder, Bound, layouts};
use super::device::{Device, Scope};
use super::image::{Direction, Image};
use super::physical::Physical;
use super::{failed, interface, push_constants, texels};
use crate::memory::{Arena, Memory};
use crate::reflect::Entry;
use crate::{Result, within};

pub(super) struct Session<'a> {
    pub physical: &'a Physical,
    pub arena: &'a Arena<'a>,
    pub buffer: vk::Buffer,
    /// Where a dispatch was not as the job has it.
    pub notes: BTreeSet<&'static str>,
    modules: &'a [Module],
    mapped: *mut u8,
    scope: Scope<'a>,
    /// Compiling is most of a small dispatch's cost, and Amber scripts repeat their dispatches.
    pipelines: Vec<(PipelineKey, vk::Pipeline, Scope<'a>)>,
}

/// How many pipelines a session keeps.
const KEPT_PIPELINES: usize = 16;

/// All that a compiled pipeline depends on.
#[derive(PartialEq)]
struct PipelineKey {
    module: ModuleId,
    entry: CString,
    constants: Vec<(u32, Vec<u8>)>,
    subgroup_size: Option<u32>,
    flags: vk::PipelineShaderStageCreateFlags,
    descriptor_counts: Vec<usize>,
    push_constant_bytes: usize,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        physical: &'a Physical,
        device: &'a Device,
        arena: &'a Arena<'a>,
        modules: &'a [Module],
    ) -> Result<Self> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Property};
        within(
            "maxMemoryAllocationSize",
            arena.size as u64,
            physical.largest_allocation,
        )?;
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let visible = Property::HOST_VISIBLE | Property::HOST_COHERENT;
        let scope = Scope::new(device);
        let choices = [visible | Property::HOST_CACHED, visible];
        let (buffer, memory) = scope.buffer(arena.size as u64, usage, &choices)?;
        // SAFETY: the memory is visible to the host.
        let mapped = unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) };
        let mapped = mapped.map_err(failed("vkMapMemory"))?;
        Ok(Self {
            physical,
            arena,
            buffer,
            notes: BTreeSet::new(),
            modules,
            mapped: mapped.cast(),
            scope,
            pipelines: Vec::new(),
        })
    }

    pub(super) fn buffer_info(&self, bytes: Range<usize>) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo {
            buffer: self.buffer,
            offset: bytes.start as u64,
            range: bytes.len() as u64,
        }
    }

    /// The size to ask the driver for, if any, and the flags that go with it.
    fn subgroups(
        &mut self,
        entry: &Entry,
    ) -> Result<(Option<u32>, vk::PipelineShaderStageCreateFlags)> {
        let (dispatch, offered) = (entry.dispatch, &self.physical.subgroups);
        let mut flags = vk::PipelineShaderStageCreateFlags::empty();
        let size = match (dispatch.subgroup_size, dispatch.subgroup_choice) {
            (None, SubgroupChoice::Smallest) => Some(offered.min),
            (None, SubgroupChoice::Largest) => Some(offered.max),
            (None, SubgroupChoice::Varying) => {
                flags |= vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE;
                None
            }
            (size, _) => size,
        };
        let can_select = offered.is_selectable || offered.min == offered.max;
        if let Some(size) =
            size.filter(|size| !can_select || !(offered.min..=offered.max).contains(size))
        {
            return Err(DeviceError::Unsupported(format!(
                "the device cannot be asked for subgroups of {size}; it has {} to {}",
                offered.min, offered.max
            )));
        }
        let [width, height, depth] = entry.group_size()?.unwrap_or_default();
        // No device can fill subgroups from an odd width, so a test that asks cannot rely on it.
        if dispatch.full_subgroups && !width.is_multiple_of(2) {
            (self.notes)
                .insert("full subgroups were not asked for, since the group's width is odd");
        } else if dispatch.full_subgroups {
            let lanes = size.unwrap_or(if flags.is_empty() {
                offered.usual
            } else {
                offered.max
            });
            if !width.is_multiple_of(lanes) {
                return Err(DeviceError::Unsupported(format!(
                    "the device cannot fill subgroups of {lanes} from a group that is {width} wide"
                )));
            }
            flags |= vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
        }
        let required = size.filter(|_| offered.is_selectable);
        if let Some(size) = required {
            let subgroups =
                (u64::from(width) * u64::from(height) * u64::from(depth)).div_ceil(size.into());
            within("maxComputeWorkgroupSubgroups", subgroups, offered.per_group)?;
        }
        Ok((required, flags))
    }

    fn compile(
        &self,
        scope: &Scope,
        key: &PipelineKey,
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let (mut data, mut entries) = (Vec::new(), Vec::new());
        for (id, bytes) in &key.constants {
            entries.push(vk::SpecializationMapEntry {
                constant_id: *id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend(bytes);
        }
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let mut size = key.subgroup_size.map(|size| {
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
                .required_subgroup_size(size)
        });
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .name(&key.entry)
            .flags(key.flags)
            .specialization_info(&constants);
        if let Some(size) = &mut size {
            stage = stage.push_next(size);
        }
        compute_pipeline(scope, &self.modules[key.module.0], stage, layout)
    }
}

impl Memory for Session<'_> {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lasts as long as the scope, and the device is idle between dispatches.
        unsafe { std::slice::from_raw_parts_mut(self.mapped, self.arena.size) }
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let entry = Entry::find(self.modules, dispatch, ExecutionModel::GLCompute)?;
        let slots = interface::slots(&entry, &self.physical.limits)?;
        texels::check(self.physical, self.arena, &slots)?;
        let (subgroup_size, flags) = self.subgroups(&entry)?;
        self.physical.floats.check(&entry)?;
        let most = self.physical.limits.max_push_constants_size;
        let push_constants = push_constants::padded(&entry, most)?;
        let key = PipelineKey {
            module: dispatch.module,
            entry: CString::new(entry.name.as_str()).unwrap_or_default(),
            constants: dispatch
                .specialization
                .iter()
                .map(|constant| (constant.id, constant.bytes.clone()))
                .collect(),
            subgroup_size,
            flags,
            descriptor_counts: slots.values().map(|slot| slot.elements.len()).collect(),
            push_constant_bytes: push_constants.len(),
        };

        let device = self.scope.device;
        let compiled = {
            let scope = Scope::new(device);
            let binder = Binder::new(self, &scope, &slots)?;
            let writes = slots
                .iter()
                .map(|(place, slot)| Ok((*place, slot.ty, binder.write(*place, slot)?)))
                .collect::<Result<Vec<_>>>()?;
            let bound = Bound::new(&scope, &writes, push_constants.len() as u32)?;
            let (pipeline, owner) = match self.pipelines.iter().find(|(kept, ..)| *kept == key) {
                Some((_, pipeline, _)) => (*pipeline, None),
                None => {
                    // Before Vulkan 1.3 a pipeline needs its layout for as long as it lives.
                    let owner = Scope::new(device);
                    let (layout, _) = layouts(&owner, &writes, push_constants.len() as u32)?;
                    (self.compile(&owner, &key, layout)?, Some(owner))
                }
            };
            scope.submit(|commands| {
                let images = || binder.images.values();
                scope.barrier(
                    commands,
                    &images().map(Image::first_barrier).collect::<Vec<_>>(),
                );
                images()
                    .try_for_each(|image| image.copy(self, &scope, commands, Direction::ToImage))?;
                scope.barrier(commands, &[]);
                record_dispatch(
                    &scope,
                    commands,
                    pipeline,
                    &bound,
                    &push_constants,
                    dispatch.groups,
                );
                scope.barrier(commands, &[]);
                let mut written = images()
                    .filter(|image| image.blueprint.usage.contains(vk::ImageUsageFlags::STORAGE));
                written.try_for_each(|image| image.copy(self, &scope, commands, Direction::ToArena))
            })?;
            owner.map(|owner| (key, pipeline, owner))
        };
        self.pipelines.extend(compiled);
        if self.pipelines.len() > KEPT_PIPELINES {
            self.pipelines.remove(0);
        }
        Ok(())
    }
}

/// `stage` has all but its module and its stage.
pub(super) fn compute_pipeline(
    scope: &Scope,
    module: &Module,
    stage: vk::PipelineShaderStageCreateInfo,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let device = scope.device;
    // SAFETY: the layout has every descriptor that the entry point uses, and the device its features.
    unsafe {
        let made = device.create_shader_module(
            &vk::ShaderModuleCreateInfo::default().code(module.words()),
            None,
        );
        let module = scope.own(
            "vkCreateShaderModule",
            made,
            ash::Device::destroy_shader_module,
        )?;
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage.stage(vk::ShaderStageFlags::COMPUTE).module(module))
            .layout(layout);
        let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        scope.own(
            "vkCreateComputePipelines",
            made.map(|made| made[0]).map_err(|(_, error)| error),
            ash::Device::destroy_pipeline,
        )
    }
}

pub(super) fn record_dispatch(
    scope: &Scope,
    commands: vk::CommandBuffer,
    pipeline: vk::Pipeline,
    bound: &Bound,
    push_constants: &[u8],
    [x, y, z]: [u32; 3],
) {
    let (device, point) = (scope.device, vk::PipelineBindPoint::COMPUTE);
    // SAFETY: the buffer is being recorded, and the pipeline was made with a layout like this one.
    unsafe {
        device.cmd_bind_pipeline(commands, point, pipeline);
        device.cmd_bind_descriptor_sets(commands, point, bound.layout, 0, &bound.sets, &[]);
        if !push_constants.is_empty() {
            device.cmd_push_constants(
                commands,
                bound.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                push_constants,
            );
        }
        device.cmd_dispatch(commands, x, y, z);
    }
}
