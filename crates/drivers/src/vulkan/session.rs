//! One job on one logical device. The arena is a single buffer that the host keeps mapped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::draw::{Clear, Draw};
use pipeline::job::{Dispatch, ResourceId, Step};
use pipeline::shader::Shader;
use spirv::Module;

use super::descriptors::Visibility;
use super::device::{Device, Scope};
use super::image::Image;
use super::physical::Physical;
use super::{failed, scenes};
use crate::memory::{Arena, Memory};
use crate::{Result, within};

pub(super) struct Session<'a> {
    pub physical: &'a Physical,
    pub arena: &'a Arena<'a>,
    pub buffer: vk::Buffer,
    pub memory: vk::DeviceMemory,
    /// Where a dispatch was not as the job has it.
    pub notes: BTreeSet<&'static str>,
    pub modules: &'a [Module],
    /// The multisampled depth and stencil images, and the clears that they have yet to get.
    pub residents: Vec<Image>,
    pub pending_clears: BTreeMap<ResourceId, u32>,
    pub scenes: BTreeMap<ResourceId, vk::AccelerationStructureKHR>,
    mapped: *mut u8,
    address: u64,
    pub scope: Scope<'a>,
    /// Compiling is most of a small step's cost, and Amber scripts repeat their steps.
    pipelines: Vec<(PipelineKey, vk::Pipeline, Scope<'a>)>,
}

/// How many pipelines a session keeps.
const KEPT_PIPELINES: usize = 16;

/// All that a compiled pipeline depends on.
#[derive(PartialEq)]
pub(super) enum PipelineKey {
    Compute {
        shader: Shader,
        subgroup_size: Option<u32>,
        flags: vk::PipelineShaderStageCreateFlags,
        descriptor_counts: Vec<usize>,
        visibility: Visibility,
    },
    Graphics(Box<Draw>, Visibility),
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
        let mut usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let mut shaded = arena.job.steps.iter().filter_map(Step::shading);
        let has_addresses = shaded.any(|(_, arguments)| !arguments.addressed.is_empty());
        let has_scenes = arena.job.resources.iter().any(|it| it.scene.is_some());
        if (has_addresses || has_scenes) && physical.minor < 2 {
            let why = "the addresses of buffers, and acceleration structures, need Vulkan 1.2";
            return Err(DeviceError::Unsupported(why.into()));
        } else if has_addresses {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        let visible = Property::HOST_VISIBLE | Property::HOST_COHERENT;
        let scope = Scope::new(device);
        let choices = [visible | Property::HOST_CACHED, visible];
        let (buffer, memory) = scope.buffer(arena.size as u64, usage, &choices)?;
        // SAFETY: the memory is visible to the host.
        let mapped = unsafe { device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()) };
        let mapped = mapped.map_err(failed("vkMapMemory"))?;
        let address = has_addresses.then(|| {
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
            // SAFETY: the buffer has that usage, and the job has enabled the feature.
            unsafe { device.get_buffer_device_address(&info) }
        });
        Ok(Self {
            address: address.unwrap_or(0),
            physical,
            arena,
            buffer,
            memory,
            notes: BTreeSet::new(),
            modules,
            residents: Vec::new(),
            pending_clears: BTreeMap::new(),
            scenes: scenes::build(physical, &scope, arena.job)?,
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

    pub(super) fn kept_pipeline(&self, key: &PipelineKey) -> Option<vk::Pipeline> {
        let kept = self.pipelines.iter().find(|(kept, ..)| kept == key);
        kept.map(|(_, pipeline, _)| *pipeline)
    }

    /// `owner` has the pipeline, and its layout, which it needs before Vulkan 1.3.
    pub(super) fn keep_pipeline(
        &mut self,
        key: PipelineKey,
        pipeline: vk::Pipeline,
        owner: Scope<'a>,
    ) {
        self.pipelines.push((key, pipeline, owner));
        if self.pipelines.len() > KEPT_PIPELINES {
            self.pipelines.remove(0);
        }
    }
}

impl Memory for Session<'_> {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping lasts as long as the scope, and the device is idle between steps.
        unsafe { std::slice::from_raw_parts_mut(self.mapped, self.arena.size) }
    }

    fn address(&self) -> u64 {
        self.address
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()> {
        self.make_dispatch(dispatch)
    }

    fn draw(&mut self, draw: &Draw) -> Result<()> {
        self.make_draw(draw)
    }

    fn clear(&mut self, clear: &Clear) -> Result<()> {
        self.make_clear(clear)
    }
}
