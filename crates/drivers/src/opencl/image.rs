//! OpenCL's images and samplers.

use std::ptr;

use cl3::types::{cl_image_desc, cl_image_format};
use cl3::{command_queue, event, ext as cl, memory};
use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::device::DeviceError;
use pipeline::job::Descriptor;
use pipeline::resource::{AddressMode, Border, Filter};
use spirv::{AccessQualifier, Dim, ImageType};

use super::{OpenCl, Owned};
use crate::memory::Arena;
use crate::reflect::check_shape;
use crate::{Result, within};

pub(super) struct Image {
    pub object: Owned,
    /// What an image of type `image1d_buffer_t` lies in.
    _buffer: Option<Owned>,
    /// The whole image, as `clEnqueueReadImage` counts it.
    region: [usize; 3],
}

impl Image {
    /// `bytes` are the arena's.
    pub(super) fn create(
        opencl: &OpenCl,
        arena: &Arena,
        bytes: &[u8],
        descriptor: &Descriptor,
        declared: ImageType,
    ) -> Result<Self> {
        let (id, shape, texel) = arena.image(descriptor)?;
        let name = &arena.job.resources[id.0].name;
        check_shape(declared, name, shape)?;
        let [width, height, depth] = shape.extent.map(|size| size as usize);
        let layers = if declared.arrayed {
            shape.layers as usize
        } else {
            1
        };
        let (image_type, region) = match (declared.dim, declared.arrayed) {
            (Dim::Buffer, _) => (cl::CL_MEM_OBJECT_IMAGE1D_BUFFER, [width, 1, 1]),
            (Dim::Dim1D, false) => (cl::CL_MEM_OBJECT_IMAGE1D, [width, 1, 1]),
            (Dim::Dim1D, true) => (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, [width, layers, 1]),
            (Dim::Dim3D, _) => (cl::CL_MEM_OBJECT_IMAGE3D, [width, height, depth]),
            (_, false) => (cl::CL_MEM_OBJECT_IMAGE2D, [width, height, 1]),
            (_, true) => (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, [width, height, layers]),
        };
        let (context, flags) = (opencl.context.handle, cl::CL_MEM_READ_WRITE);
        check_size(opencl, declared.dim, shape.extent, layers)?;
        let use_by_kernel = match declared.access {
            Some(AccessQualifier::ReadWrite) => cl::CL_MEM_KERNEL_READ_AND_WRITE,
            _ => flags,
        };
        let offered = memory::get_supported_image_formats(context, use_by_kernel, image_type)
            .unwrap_or_default();
        let found = offered.into_iter().find(|offer| {
            format(texel) == Some((offer.image_channel_order, offer.image_channel_data_type))
        });
        let Some(format): Option<cl_image_format> =
            found.filter(|_| shape.mip_levels == 1 && shape.samples == 1)
        else {
            return Err(DeviceError::Unsupported(format!(
                "the device has no image with the format, mip levels and samples of {name}"
            )));
        };
        let texels = &bytes[arena.place(id)];
        let (copy, source) = (
            flags | cl::CL_MEM_COPY_HOST_PTR,
            texels.as_ptr().cast_mut().cast(),
        );
        // SAFETY: the driver only reads the texels, during the call, and the arena has checked their number.
        let buffer = (declared.dim == Dim::Buffer)
            .then(|| unsafe { memory::create_buffer(context, copy, texels.len(), source) });
        let buffer = buffer
            .map(|made| Owned::new("clCreateBuffer", made, memory::release_mem_object))
            .transpose()?;
        let description = cl_image_desc {
            image_type,
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer
                .as_ref()
                .map_or(ptr::null_mut(), |buffer| buffer.handle),
        };
        let (flags, source) = if buffer.is_some() {
            (flags, ptr::null_mut())
        } else {
            (copy, source)
        };
        // SAFETY: as for the buffer.
        let made = unsafe { memory::create_image(context, flags, &format, &description, source) };
        Ok(Self {
            object: Owned::new("clCreateImage", made, memory::release_mem_object)?,
            _buffer: buffer,
            region,
        })
    }

    /// `texels` are the bytes that the image was made from.
    pub(super) fn read(&self, opencl: &OpenCl, texels: &mut [u8]) -> Result<()> {
        let (queue, origin) = (opencl.queue.handle, [0; 3]);
        // SAFETY: the read blocks, and the slice holds at least the region.
        let read = unsafe {
            command_queue::enqueue_read_image(
                queue,
                self.object.handle,
                1,
                origin.as_ptr(),
                self.region.as_ptr(),
                0,
                0,
                texels.as_mut_ptr().cast(),
                0,
                ptr::null(),
            )
        };
        Owned::new("clEnqueueReadImage", read, event::release_event).map(drop)
    }
}

fn check_size(opencl: &OpenCl, dim: Dim, extent: [u32; 3], layers: usize) -> Result<()> {
    let limits: &[_] = match dim {
        Dim::Buffer => &[(
            "texels in an image buffer",
            cl::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE,
        )],
        Dim::Dim3D => &[
            ("width of a 3D image", cl::CL_DEVICE_IMAGE3D_MAX_WIDTH),
            ("height of a 3D image", cl::CL_DEVICE_IMAGE3D_MAX_HEIGHT),
            ("depth of a 3D image", cl::CL_DEVICE_IMAGE3D_MAX_DEPTH),
        ],
        _ => &[
            ("width of an image", cl::CL_DEVICE_IMAGE2D_MAX_WIDTH),
            ("height of an image", cl::CL_DEVICE_IMAGE2D_MAX_HEIGHT),
        ],
    };
    let uses = (limits.iter().zip(extent.map(u64::from))).chain([(
        &("layers", cl::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE),
        layers as u64,
    )]);
    for ((name, query), used) in uses {
        within(&format!("limit on the {name}"), used, opencl.number(*query))?;
    }
    Ok(())
}

/// The channel order and the channel type.
fn format(texel: TexelFormat) -> Option<(u32, u32)> {
    let (order, bits) = match texel.layout {
        Layout::Rgba { channels: 4, bits } if texel.numeric == Numeric::Srgb => {
            (cl::CL_sRGBA, bits)
        }
        _ if texel.numeric == Numeric::Srgb => return None,
        Layout::Rgba { channels: 1, bits } => (cl::CL_R, bits),
        Layout::Rgba { channels: 2, bits } => (cl::CL_RG, bits),
        Layout::Rgba { channels: 4, bits } => (cl::CL_RGBA, bits),
        Layout::Bgra8 => (cl::CL_BGRA, 8),
        Layout::Depth { bits } => (cl::CL_DEPTH, bits),
        _ => return None,
    };
    let ty = match (texel.numeric, bits) {
        (Numeric::UNorm | Numeric::Srgb, 8) => cl::CL_UNORM_INT8,
        (Numeric::UNorm, 16) => cl::CL_UNORM_INT16,
        (Numeric::SNorm, 8) => cl::CL_SNORM_INT8,
        (Numeric::SNorm, 16) => cl::CL_SNORM_INT16,
        (Numeric::UInt, 8) => cl::CL_UNSIGNED_INT8,
        (Numeric::UInt, 16) => cl::CL_UNSIGNED_INT16,
        (Numeric::UInt, 32) => cl::CL_UNSIGNED_INT32,
        (Numeric::SInt, 8) => cl::CL_SIGNED_INT8,
        (Numeric::SInt, 16) => cl::CL_SIGNED_INT16,
        (Numeric::SInt, 32) => cl::CL_SIGNED_INT32,
        (Numeric::Float, 16) => cl::CL_HALF_FLOAT,
        (Numeric::Float, 32) => cl::CL_FLOAT,
        _ => return None,
    };
    Some((order, ty))
}

pub(super) fn sampler(opencl: &OpenCl, descriptor: &Descriptor) -> Result<Owned> {
    let sampler = descriptor.sampler.ok_or_else(|| {
        DeviceError::InvalidJob(
            "the kernel takes a sampler where the pipeline has a buffer".to_owned(),
        )
    })?;
    let is_plain = sampler.address == [sampler.address[0]; 3]
        && sampler.min_filter == sampler.mag_filter
        && sampler.compare.is_none()
        && sampler.border == Border::TransparentBlack;
    let address = match sampler.address[0] {
        AddressMode::None => Some(cl::CL_ADDRESS_NONE),
        AddressMode::ClampToEdge => Some(cl::CL_ADDRESS_CLAMP_TO_EDGE),
        AddressMode::ClampToBorder => Some(cl::CL_ADDRESS_CLAMP),
        AddressMode::Repeat | AddressMode::MirroredRepeat if !sampler.normalized => None,
        AddressMode::Repeat => Some(cl::CL_ADDRESS_REPEAT),
        AddressMode::MirroredRepeat => Some(cl::CL_ADDRESS_MIRRORED_REPEAT),
        AddressMode::MirrorOnce => None,
    };
    let rule = "an OpenCL sampler has one filter and one address mode, repeats only with normalised coordinates, and has no MirrorOnce, border colour or comparison";
    let address = address
        .filter(|_| is_plain)
        .ok_or_else(|| DeviceError::Unsupported(rule.to_owned()))?;
    let filter = match sampler.mag_filter {
        Filter::Nearest => cl::CL_FILTER_NEAREST,
        Filter::Linear => cl::CL_FILTER_LINEAR,
    };
    let made = cl3::sampler::create_sampler(
        opencl.context.handle,
        sampler.normalized.into(),
        address,
        filter,
    );
    Owned::new("clCreateSampler", made, cl3::sampler::release_sampler)
}
