//! A dispatch: its objects are made, its images go up, it runs, and the images come back.

use std::ffi::CString;

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::job::{Dispatch, Specialization, SubgroupChoice};
use spirv::{ExecutionModel, Module, Op};

use super::descriptors::{Binder, Bound, Visibility, layouts};
use super::device::Scope;
use super::image::{Direction, upload};
use super::session::{PipelineKey, Session};
use super::{interface, push_constants, texels};
use crate::reflect::Entry;
use crate::{Result, within};

impl Session<'_> {
    pub(super) fn make_dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        let Dispatch {
            shader, arguments, ..
        } = dispatch;
        let (limits, device) = (&self.physical.limits, self.scope.device);
        let entries = [Entry::find(
            self.modules,
            shader,
            arguments,
            ExecutionModel::GLCompute,
        )?];
        let ([entry], slots) = (&entries, interface::slots(&entries, limits)?);
        let group_size = entry.group_size(dispatch.group_size)?;
        interface::check_groups(entry, group_size.unwrap_or([1; 3]), dispatch.groups, limits)?;
        texels::check(self.physical, self.arena, &slots)?;
        let full = dispatch.full_subgroups || needs_full_subgroups(entry.module);
        let (subgroup_size, flags) =
            self.subgroups(dispatch, full, group_size.unwrap_or_default())?;
        self.physical.floats.check(entry)?;
        let push_constants = push_constants::padded(&entries, limits.max_push_constants_size)?;
        let visibility = Visibility::compute(push_constants.len() as u32);
        let key = PipelineKey::Compute {
            shader: shader.clone(),
            subgroup_size,
            flags,
            descriptor_counts: slots.values().map(|slot| slot.elements.len()).collect(),
            visibility,
        };

        let scope = Scope::new(device);
        let binder = Binder::new(self, &scope, &slots)?;
        let writes = binder.writes()?;
        let bound = Bound::new(&scope, &writes, visibility)?;
        let (pipeline, owner) = match self.kept_pipeline(&key) {
            Some(pipeline) => (pipeline, None),
            None => {
                let owner = Scope::new(device);
                let (layout, _) = layouts(&owner, &writes, visibility)?;
                (
                    compile(&owner, entry, (subgroup_size, flags), layout)?,
                    Some(owner),
                )
            }
        };
        scope.submit(|commands| {
            let images = || binder.images.values();
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { upload(self, &scope, commands, images()) }?;
            if let Some(id) = dispatch.indirect {
                let (point, at) = (vk::PipelineBindPoint::COMPUTE, self.arena.place(id).start);
                bound.bind(&scope, commands, (point, pipeline), &push_constants);
                // SAFETY: a pipeline is bound, and the numbers there are those that were checked.
                unsafe { device.cmd_dispatch_indirect(commands, self.buffer, at as u64) };
            } else {
                record_dispatch(
                    &scope,
                    commands,
                    pipeline,
                    &bound,
                    &push_constants,
                    dispatch.groups,
                );
            }
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[]) };
            let mut written = images().filter(|image| image.blueprint.is_written());
            written.try_for_each(|image| image.copy(self, &scope, commands, Direction::ToArena))
        })?;
        drop(binder);
        if let Some(owner) = owner {
            self.keep_pipeline(key, pipeline, owner);
        }
        Ok(())
    }

    /// The size to ask the driver for, if any, and the flags that go with it.
    fn subgroups(
        &mut self,
        dispatch: &Dispatch,
        full_subgroups: bool,
        group_size: [u32; 3],
    ) -> Result<(Option<u32>, vk::PipelineShaderStageCreateFlags)> {
        let offered = &self.physical.subgroups;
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
        let [width, height, depth] = group_size;
        // No device can fill subgroups from an odd width, so a test that asks cannot rely on it.
        if full_subgroups && !width.is_multiple_of(2) {
            (self.notes)
                .insert("full subgroups were not asked for, since the group's width is odd");
        } else if full_subgroups {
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
}

/// Whether it has cooperative matrices, which are shared among all the lanes of a subgroup.
pub(super) fn needs_full_subgroups(module: &Module) -> bool {
    let mut declarations = module
        .instructions()
        .take_while(|it| it.opcode != Op::Function);
    declarations.any(|it| it.opcode == Op::TypeCooperativeMatrixKHR)
}

/// The specialisation constants of one shader.
pub(super) struct Constants {
    entries: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Constants {
    pub(super) fn new(given: &[Specialization]) -> Self {
        let (mut data, mut entries) = (Vec::new(), Vec::new());
        for Specialization { id, bytes } in given {
            entries.push(vk::SpecializationMapEntry {
                constant_id: *id,
                offset: data.len() as u32,
                size: bytes.len(),
            });
            data.extend(bytes);
        }
        Self { entries, data }
    }

    pub(super) fn info(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default()
            .map_entries(&self.entries)
            .data(&self.data)
    }
}

fn compile(
    scope: &Scope,
    entry: &Entry,
    (subgroup_size, flags): (Option<u32>, vk::PipelineShaderStageCreateFlags),
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let name = CString::new(entry.name.as_str()).unwrap_or_default();
    let constants = Constants::new(&entry.shader.specialization);
    let constants = constants.info();
    let mut size = subgroup_size.map(|size| {
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(size)
    });
    let mut stage = vk::PipelineShaderStageCreateInfo::default()
        .name(&name)
        .flags(flags)
        .specialization_info(&constants);
    if let Some(size) = &mut size {
        stage = stage.push_next(size);
    }
    compute_pipeline(scope, entry.module, stage, layout)
}

pub(super) fn shader_module(scope: &Scope, module: &Module) -> Result<vk::ShaderModule> {
    let info = vk::ShaderModuleCreateInfo::default().code(module.words());
    // SAFETY: the words outlive the call.
    unsafe {
        let made = scope.device.create_shader_module(&info, None);
        scope.own(
            "vkCreateShaderModule",
            made,
            ash::Device::destroy_shader_module,
        )
    }
}

/// `stage` has all but its module and its stage.
pub(super) fn compute_pipeline(
    scope: &Scope,
    module: &Module,
    stage: vk::PipelineShaderStageCreateInfo,
    layout: vk::PipelineLayout,
) -> Result<vk::Pipeline> {
    let module = shader_module(scope, module)?;
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage.stage(vk::ShaderStageFlags::COMPUTE).module(module))
        .layout(layout);
    // SAFETY: the layout has every descriptor that the entry point uses, and the device its features.
    unsafe {
        let made = scope
            .device
            .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        let made = made.map(|made| made[0]).map_err(|(_, error)| error);
        scope.own(
            "vkCreateComputePipelines",
            made,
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
    bound.bind(
        scope,
        commands,
        (vk::PipelineBindPoint::COMPUTE, pipeline),
        push_constants,
    );
    // SAFETY: the buffer is being recorded, and a pipeline has been bound.
    unsafe { scope.device.cmd_dispatch(commands, x, y, z) };
}
