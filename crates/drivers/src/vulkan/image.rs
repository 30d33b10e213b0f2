//! Images. One lives for a step: its texels come from the arena, and go back there if it can be written.

use ash::vk;
use numerics::texel::{Layout, TexelFormat};
use pipeline::device::DeviceError;
use pipeline::job::ResourceId;
use pipeline::resource::ImageShape;
use spirv::{Dim, ImageType};

use super::device::Scope;
use super::format::format;
use super::session::Session;
use super::{failed, multisample};
use crate::Result;

/// Everything that one step asks of an image.
#[derive(Clone, Copy)]
pub(super) struct Blueprint {
    pub resource: ResourceId,
    pub shape: ImageShape,
    pub texel: TexelFormat,
    pub ty: vk::ImageType,
    pub usage: vk::ImageUsageFlags,
    pub flags: vk::ImageCreateFlags,
    pub stencil: Stencil,
}

/// Whether an image has a stencil aspect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stencil {
    None,
    /// Its resource is that.
    Alone,
    /// Its resource is the depth, and this one the stencil.
    Beside(ResourceId),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToImage,
    ToArena,
}

#[derive(Clone, Copy)]
pub(super) struct Image {
    pub blueprint: Blueprint,
    handle: vk::Image,
}

impl Blueprint {
    pub(super) fn new(
        resource: ResourceId,
        shape: ImageShape,
        texel: TexelFormat,
        declared: ImageType,
    ) -> Self {
        let ty = match declared.dim {
            Dim::Dim1D => vk::ImageType::TYPE_1D,
            Dim::Dim3D => vk::ImageType::TYPE_3D,
            _ => vk::ImageType::TYPE_2D,
        };
        let mut usage = if declared.storage {
            vk::ImageUsageFlags::STORAGE
        } else if declared.is_attachment() {
            vk::ImageUsageFlags::INPUT_ATTACHMENT
        } else {
            vk::ImageUsageFlags::SAMPLED
        };
        let mut flags = vk::ImageCreateFlags::empty();
        if declared.dim == Dim::Cube {
            flags |= vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        if shape.samples > 1 {
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
            usage |= vk::ImageUsageFlags::STORAGE;
        } else {
            usage |= vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        }
        Self {
            resource,
            shape,
            texel,
            ty,
            usage,
            flags,
            stencil: Stencil::None,
        }
    }

    /// For an image that is drawn to or cleared.
    pub(super) fn of_target(
        resource: ResourceId,
        shape: ImageShape,
        texel: TexelFormat,
        mut usage: vk::ImageUsageFlags,
    ) -> Self {
        let mut flags = vk::ImageCreateFlags::empty();
        if shape.samples > 1 && !usage.contains(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT) {
            flags |= vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
            usage |= vk::ImageUsageFlags::STORAGE;
        }
        Self {
            resource,
            shape,
            texel,
            ty: vk::ImageType::TYPE_2D,
            usage: usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST,
            flags,
            stencil: Stencil::None,
        }
    }

    pub(super) fn is_written(self) -> bool {
        use vk::ImageUsageFlags as Usage;
        (self.usage)
            .intersects(Usage::STORAGE | Usage::COLOR_ATTACHMENT | Usage::DEPTH_STENCIL_ATTACHMENT)
    }

    pub(super) fn format(self) -> Result<vk::Format> {
        Ok(match (self.stencil, self.texel.layout) {
            (Stencil::None, _) => format(self.texel)?,
            (Stencil::Alone, _) => vk::Format::S8_UINT,
            (Stencil::Beside(_), Layout::Depth { bits: 16 }) => vk::Format::D16_UNORM_S8_UINT,
            (Stencil::Beside(_), Layout::Depth { bits: 24 }) => vk::Format::D24_UNORM_S8_UINT,
            (Stencil::Beside(_), _) => vk::Format::D32_SFLOAT_S8_UINT,
        })
    }

    /// Its resources, each with the aspect that it is.
    pub(super) fn parts(self) -> impl Iterator<Item = (ResourceId, vk::ImageAspectFlags)> {
        let stencil = match self.stencil {
            Stencil::Beside(id) => Some((id, vk::ImageAspectFlags::STENCIL)),
            Stencil::None | Stencil::Alone => None,
        };
        [(self.resource, self.aspect())].into_iter().chain(stencil)
    }

    /// That of its own resource.
    pub(super) fn aspect(self) -> vk::ImageAspectFlags {
        match self.texel.layout {
            _ if self.stencil == Stencil::Alone => vk::ImageAspectFlags::STENCIL,
            Layout::Depth { .. } => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    fn whole(self) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(self.parts().fold(self.aspect(), |all, it| all | it.1))
            .level_count(self.shape.mip_levels)
            .layer_count(self.shape.layers)
    }
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

/// Gives each image its layout and its contents, before a step uses it.
///
/// # Safety
///
/// `commands` must be recording, outside a render pass.
pub(super) unsafe fn upload<'a>(
    session: &Session,
    scope: &Scope,
    commands: vk::CommandBuffer,
    mut images: impl Iterator<Item = &'a Image> + Clone,
) -> Result<()> {
    let layouts = Vec::from_iter(images.clone().map(Image::first_barrier));
    // SAFETY: the caller vouches for `commands`, and the images are borrowed, so they are alive.
    unsafe { scope.barrier(commands, &layouts) };
    images.try_for_each(|image| image.copy(session, scope, commands, Direction::ToImage))?;
    // SAFETY: as above.
    unsafe { scope.barrier(commands, &[]) };
    Ok(())
}

impl Image {
    pub(super) fn create(session: &Session, scope: &Scope, blueprint: Blueprint) -> Result<Self> {
        let Blueprint {
            shape,
            ty,
            usage,
            flags,
            ..
        } = blueprint;
        let (format, physical, device) = (blueprint.format()?, session.physical, scope.device);
        let samples = vk::SampleCountFlags::from_raw(shape.samples);
        // SAFETY: this only queries the device.
        let most = unsafe {
            physical
                .instance
                .get_physical_device_image_format_properties(
                    physical.handle,
                    format,
                    ty,
                    vk::ImageTiling::OPTIMAL,
                    usage,
                    flags,
                )
        };
        let fits = most.is_ok_and(|most| {
            let sizes = [
                most.max_extent.width,
                most.max_extent.height,
                most.max_extent.depth,
            ];
            shape
                .extent
                .into_iter()
                .zip(sizes)
                .all(|(size, most)| size <= most)
                && shape.layers <= most.max_array_layers
                && shape.mip_levels <= most.max_mip_levels
                && most.sample_counts.contains(samples)
        });
        if !fits {
            let name = &session.arena.job.resources[blueprint.resource.0].name;
            let ImageShape {
                extent,
                layers,
                samples,
                ..
            } = shape;
            return Err(DeviceError::Unsupported(format!(
                "the device has no image like {name}: {format:?} for {usage:?}, of size {extent:?} with {layers} layers and {samples} samples"
            )));
        }
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(ty)
            .format(format)
            .extent(extent(shape.extent))
            .mip_levels(shape.mip_levels)
            .array_layers(shape.layers)
            .samples(samples)
            .usage(usage);
        // SAFETY: the device has just said that it supports such an image, and the memory is made for it.
        unsafe {
            let handle = scope.own(
                "vkCreateImage",
                device.create_image(&info, None),
                ash::Device::destroy_image,
            )?;
            let choices = [
                vk::MemoryPropertyFlags::DEVICE_LOCAL,
                vk::MemoryPropertyFlags::empty(),
            ];
            let memory = scope.allocate(
                device.get_image_memory_requirements(handle),
                &choices,
                Default::default(),
            )?;
            device
                .bind_image_memory(handle, memory, 0)
                .map_err(failed("vkBindImageMemory"))?;
            Ok(Self { blueprint, handle })
        }
    }

    /// A view for a variable of type `declared`, which sees `levels` of the image's mip levels.
    pub(super) fn view(
        &self,
        scope: &Scope,
        declared: ImageType,
        format: vk::Format,
        levels: std::ops::Range<u32>,
    ) -> Result<vk::ImageView> {
        use vk::ImageViewType as View;
        let all = self.blueprint.shape.layers;
        let (ty, layers) = match (declared.dim, declared.arrayed) {
            (Dim::Dim1D, false) => (View::TYPE_1D, 1),
            (Dim::Dim1D, true) => (View::TYPE_1D_ARRAY, all),
            (Dim::Dim3D, _) => (View::TYPE_3D, 1),
            (Dim::Cube, false) => (View::CUBE, 6),
            (Dim::Cube, true) => (View::CUBE_ARRAY, all),
            (_, false) => (View::TYPE_2D, 1),
            (_, true) => (View::TYPE_2D_ARRAY, all),
        };
        let range = self
            .blueprint
            .whole()
            .base_mip_level(levels.start)
            .level_count(levels.len() as u32)
            .layer_count(layers);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(ty)
            .format(format)
            .subresource_range(range);
        // SAFETY: the image is alive, and its shape has been checked against the type.
        unsafe {
            let made = scope.device.create_image_view(&info, None);
            scope.own("vkCreateImageView", made, ash::Device::destroy_image_view)
        }
    }

    /// A view of the first layer of a level, for drawing to.
    pub(super) fn attachment_view(&self, scope: &Scope, level: u32) -> Result<vk::ImageView> {
        let range = self
            .blueprint
            .whole()
            .base_mip_level(level)
            .level_count(1)
            .layer_count(1);
        // The image's own format need not allow the storage through which its samples are copied.
        let mut usage = vk::ImageViewUsageCreateInfo::default()
            .usage(self.blueprint.usage & !vk::ImageUsageFlags::STORAGE);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(self.blueprint.format()?)
            .subresource_range(range)
            .push_next(&mut usage);
        // SAFETY: the image is alive, and has that level.
        unsafe {
            let made = scope.device.create_image_view(&info, None);
            scope.own("vkCreateImageView", made, ash::Device::destroy_image_view)
        }
    }

    /// Clears one aspect of the first layer of a level.
    pub(super) fn clear(
        &self,
        scope: &Scope,
        commands: vk::CommandBuffer,
        (aspect, level): (vk::ImageAspectFlags, u32),
        value: [u32; 4],
    ) {
        let range = self
            .blueprint
            .whole()
            .aspect_mask(aspect)
            .base_mip_level(level);
        let (ranges, layout) = (
            [range.level_count(1).layer_count(1)],
            vk::ImageLayout::GENERAL,
        );
        let tested = match aspect {
            vk::ImageAspectFlags::DEPTH => {
                vk::ClearDepthStencilValue::default().depth(f32::from_bits(value[0]))
            }
            _ => vk::ClearDepthStencilValue::default().stencil(value[0]),
        };
        // SAFETY: the buffer is being recorded, and the image has that aspect and that level.
        unsafe {
            if aspect == vk::ImageAspectFlags::COLOR {
                let colour = vk::ClearColorValue { uint32: value };
                (scope.device).cmd_clear_color_image(
                    commands,
                    self.handle,
                    layout,
                    &colour,
                    &ranges,
                );
            } else {
                (scope.device).cmd_clear_depth_stencil_image(
                    commands,
                    self.handle,
                    layout,
                    &tested,
                    &ranges,
                );
            }
        }
    }

    /// Takes a new image to the general layout, in which it stays.
    pub(super) fn first_barrier(&self) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .image(self.handle)
            .subresource_range(self.blueprint.whole())
            .new_layout(vk::ImageLayout::GENERAL)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
    }

    pub(super) fn copy(
        &self,
        session: &Session,
        scope: &Scope,
        commands: vk::CommandBuffer,
        direction: Direction,
    ) -> Result<()> {
        if self.blueprint.shape.samples > 1 {
            return multisample::copy(session, scope, commands, self, direction);
        }
        self.blueprint.parts().try_for_each(|part| {
            self.copy_part(session, scope, commands, part, direction)?;
            if self.blueprint.stencil != Stencil::None {
                // The aspects of one image may share their memory.
                // SAFETY: `commands` is recording, and no render pass is open.
                unsafe { scope.barrier(commands, &[]) };
            }
            Ok(())
        })
    }

    fn copy_part(
        &self,
        session: &Session,
        scope: &Scope,
        commands: vk::CommandBuffer,
        (resource, aspect): (ResourceId, vk::ImageAspectFlags),
        direction: Direction,
    ) -> Result<()> {
        let Blueprint { shape, texel, .. } = self.blueprint;
        let size = if aspect == vk::ImageAspectFlags::STENCIL {
            1
        } else {
            texel.size()
        };
        let start = session.arena.place(resource).start as u64;
        let end_of = |levels| start + shape.texels_before(levels) * size as u64;
        let starts = Vec::from_iter((0..shape.mip_levels).map(end_of));
        if aspect == vk::ImageAspectFlags::COLOR
            || starts.iter().all(|start| start.is_multiple_of(4))
        {
            self.transfer(
                scope,
                commands,
                (session.buffer, aspect),
                &starts,
                direction,
            );
            return Ok(());
        }
        // A level of a depth image must start at a multiple of 4 in its buffer
        // (VUID-vkCmdCopyBufferToImage-dstImage-07978), so the levels pass through one with gaps.
        let (mut levels, mut size) = (Vec::new(), 0);
        for (level, &start) in (1..).zip(&starts) {
            let length = end_of(level) - start;
            let (from, to) = match direction {
                Direction::ToImage => (start, size),
                Direction::ToArena => (size, start),
            };
            levels.push((
                size,
                vk::BufferCopy::default()
                    .src_offset(from)
                    .dst_offset(to)
                    .size(length),
            ));
            size += length.next_multiple_of(4);
        }
        let (starts, copies): (Vec<_>, Vec<_>) = levels.into_iter().unzip();
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let (spaced, _) = scope.buffer(size, usage, &[vk::MemoryPropertyFlags::empty()])?;
        // SAFETY: each region lies within both buffers.
        let copy = |from, to| unsafe { scope.device.cmd_copy_buffer(commands, from, to, &copies) };
        if direction == Direction::ToImage {
            copy(session.buffer, spaced);
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[]) };
        }
        self.transfer(scope, commands, (spaced, aspect), &starts, direction);
        if direction == Direction::ToArena {
            // SAFETY: `commands` is recording, and no render pass is open.
            unsafe { scope.barrier(commands, &[]) };
            copy(spaced, session.buffer);
        }
        Ok(())
    }

    /// `starts` has the place of each mip level in `buffer`.
    fn transfer(
        &self,
        scope: &Scope,
        commands: vk::CommandBuffer,
        (buffer, aspect): (vk::Buffer, vk::ImageAspectFlags),
        starts: &[u64],
        direction: Direction,
    ) {
        let shape = self.blueprint.shape;
        let region = |(level, &start)| {
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(aspect)
                .mip_level(level)
                .layer_count(shape.layers);
            vk::BufferImageCopy::default()
                .buffer_offset(start)
                .image_subresource(layers)
                .image_extent(extent(shape.extent_at(level)))
        };
        let regions: Vec<_> = (0..).zip(starts).map(region).collect();
        let (device, image, layout) = (scope.device, self.handle, vk::ImageLayout::GENERAL);
        // SAFETY: the arena has checked that the resource has exactly the bytes of these regions.
        unsafe {
            match direction {
                Direction::ToImage => {
                    device.cmd_copy_buffer_to_image(commands, buffer, image, layout, &regions)
                }
                Direction::ToArena => {
                    device.cmd_copy_image_to_buffer(commands, image, layout, buffer, &regions)
                }
            }
        }
    }
}
