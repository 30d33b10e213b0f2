//! A logical device, and the objects that are made on it.

use std::cell::RefCell;
use std::ffi::CString;
use std::ops::Deref;

use ash::prelude::VkResult;
use ash::vk;
use pipeline::device::DeviceError;

use super::failed;
use super::features::Enabled;
use super::physical::Physical;
use crate::Result;

pub(super) struct Device {
    raw: ash::Device,
    queue: vk::Queue,
    queue_family: u32,
    memory: vk::PhysicalDeviceMemoryProperties,
}

impl Deref for Device {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.raw
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every `Scope` borrows the device, so their objects are gone.
        unsafe { self.raw.destroy_device(None) };
    }
}

impl Device {
    pub(super) fn create(physical: &Physical, enabled: &Enabled) -> Result<Self> {
        let names: Vec<_> = enabled
            .extensions
            .iter()
            .filter_map(|name| CString::new(name.as_str()).ok())
            .collect();
        let names: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(physical.queue_family)
            .queue_priorities(&[1.0])];
        let mut chain = physical.features.chain(enabled);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        info.p_next = chain.head();
        // SAFETY: the chain and the names outlive the call, and the device advertises them all.
        unsafe {
            let raw = physical
                .instance
                .create_device(physical.handle, &info, None)
                .map_err(failed("vkCreateDevice"))?;
            Ok(Self {
                queue: raw.get_device_queue(physical.queue_family, 0),
                queue_family: physical.queue_family,
                memory: physical
                    .instance
                    .get_physical_device_memory_properties(physical.handle),
                raw,
            })
        }
    }
}

/// A Vulkan function that destroys an object of type `T`.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks>);

type Destructor = Box<dyn FnOnce(&Device)>;

/// Owns objects of a device, and destroys them, last first, when it is dropped.
pub(super) struct Scope<'a> {
    pub device: &'a Device,
    destructors: RefCell<Vec<Destructor>>,
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.destructors
            .take()
            .into_iter()
            .rev()
            .for_each(|destroy| destroy(self.device));
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(device: &'a Device) -> Self {
        Self {
            device,
            destructors: RefCell::default(),
        }
    }

    /// Takes the object that `function` has just made.
    ///
    /// # Safety
    ///
    /// The object must be of this scope's device, and nothing else may destroy it.
    pub(super) unsafe fn own<T: Copy + 'static>(
        &self,
        function: &'static str,
        made: VkResult<T>,
        destroy: Destroy<T>,
    ) -> Result<T> {
        let object = made.map_err(failed(function))?;
        // SAFETY: `submit` waits for its commands, so the device is not using the object.
        self.defer(move |device| unsafe { destroy(device, object, None) });
        Ok(object)
    }

    pub(super) fn defer(&self, destructor: impl FnOnce(&Device) + 'static) {
        self.destructors.borrow_mut().push(Box::new(destructor));
    }

    /// Allocates from the first memory type that has one of `choices`, which are tried in order.
    pub(super) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        choices: &[vk::MemoryPropertyFlags],
        flags: vk::MemoryAllocateFlags,
    ) -> Result<vk::DeviceMemory> {
        let types = self.device.memory.memory_types_as_slice();
        let find = |wanted: &vk::MemoryPropertyFlags| {
            (0..).zip(types).find(|(index, ty)| {
                needs.memory_type_bits >> index & 1 != 0
                    && ty.property_flags.contains(*wanted)
                    && needs.size <= self.device.memory.memory_heaps[ty.heap_index as usize].size
            })
        };
        let lacking = || {
            DeviceError::Unsupported(format!(
                "the device has no memory for {} bytes of resources",
                needs.size
            ))
        };
        let (index, _) = choices.iter().find_map(find).ok_or_else(lacking)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the index is one of the device's types.
        unsafe {
            let memory = self.device.allocate_memory(&info, None);
            self.own("vkAllocateMemory", memory, ash::Device::free_memory)
        }
    }

    /// A buffer, and the memory that [`Self::allocate`] has found for it.
    pub(super) fn buffer(
        &self,
        size: u64,
        usage: vk::BufferUsageFlags,
        choices: &[vk::MemoryPropertyFlags],
    ) -> Result<(vk::Buffer, vk::DeviceMemory)> {
        let flags = match usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS) {
            true => vk::MemoryAllocateFlags::DEVICE_ADDRESS,
            false => vk::MemoryAllocateFlags::empty(),
        };
        self.buffer_in(size, usage, |needs| self.allocate(needs, choices, flags))
    }

    /// A buffer at the start of the memory that `memory` gives.
    pub(super) fn buffer_in(
        &self,
        size: u64,
        usage: vk::BufferUsageFlags,
        memory: impl FnOnce(vk::MemoryRequirements) -> Result<vk::DeviceMemory>,
    ) -> Result<(vk::Buffer, vk::DeviceMemory)> {
        let (device, info) = (
            self.device,
            vk::BufferCreateInfo::default().size(size).usage(usage),
        );
        // SAFETY: the memory is made for this buffer, or for one as large with more uses.
        unsafe {
            let made = device.create_buffer(&info, None);
            let buffer = self.own("vkCreateBuffer", made, ash::Device::destroy_buffer)?;
            let memory = memory(device.get_buffer_memory_requirements(buffer))?;
            let bound = device.bind_buffer_memory(buffer, memory, 0);
            bound.map_err(failed("vkBindBufferMemory"))?;
            Ok((buffer, memory))
        }
    }

    /// Runs the commands that `record` adds, and returns when the host can see what they wrote.
    pub(super) fn submit(
        &self,
        record: impl FnOnce(vk::CommandBuffer) -> Result<()>,
    ) -> Result<()> {
        let device = self.device;
        let pool = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
        // SAFETY: the buffer is recorded, submitted and waited for here, on one thread.
        unsafe {
            let pool = self.own(
                "vkCreateCommandPool",
                device.create_command_pool(&pool, None),
                ash::Device::destroy_command_pool,
            )?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let buffers = device
                .allocate_command_buffers(&info)
                .map_err(failed("vkAllocateCommandBuffers"))?;
            device
                .begin_command_buffer(buffers[0], &vk::CommandBufferBeginInfo::default())
                .map_err(failed("vkBeginCommandBuffer"))?;
            record(buffers[0])?;
            self.barrier(buffers[0], &[]);
            device
                .end_command_buffer(buffers[0])
                .map_err(failed("vkEndCommandBuffer"))?;
            let submit = vk::SubmitInfo::default().command_buffers(&buffers);
            device
                .queue_submit(device.queue, &[submit], vk::Fence::null())
                .map_err(failed("vkQueueSubmit"))?;
            device
                .queue_wait_idle(device.queue)
                .map_err(failed("vkQueueWaitIdle"))
        }
    }

    /// Orders all earlier writes before every later access, the host's too.
    ///
    /// # Safety
    ///
    /// `commands` must be recording, outside a render pass, and the images must be alive.
    pub(super) unsafe fn barrier(
        &self,
        commands: vk::CommandBuffer,
        images: &[vk::ImageMemoryBarrier],
    ) {
        use vk::{AccessFlags, PipelineStageFlags};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(AccessFlags::MEMORY_WRITE)
            .dst_access_mask(
                AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE | AccessFlags::HOST_READ,
            );
        let (from, to) = (
            PipelineStageFlags::ALL_COMMANDS,
            PipelineStageFlags::ALL_COMMANDS | PipelineStageFlags::HOST,
        );
        // SAFETY: the caller promises it.
        unsafe {
            self.device.cmd_pipeline_barrier(
                commands,
                from,
                to,
                vk::DependencyFlags::empty(),
                &[memory],
                &[],
                images,
            )
        };
    }
}
