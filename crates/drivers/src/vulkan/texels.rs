//! Whether Vulkan, and this device, define what a shader does with the texels that are bound.
//!
//! A driver need check none of this. It may crash or give any value, and would get the blame.

use ash::vk::{self, DescriptorType, FormatFeatureFlags2 as Feature};
use numerics::texel::TexelFormat;
use pipeline::device::DeviceError;
use pipeline::job::Descriptor;
use pipeline::resource::{Filter, Resource, Sampler};
use spirv::{Dim, ImageFormat};

use super::access::Operation;
use super::format::format;
use super::interface::{Access, Place, Slots, partners};
use super::physical::Physical;
use crate::Result;
use crate::memory::Arena;

pub(super) fn check(physical: &Physical, arena: &Arena, slots: &Slots) -> Result<()> {
    for (place, slot) in slots.iter().filter(|(_, slot)| slot.image.is_some()) {
        let is_buffer = slot.image.is_some_and(|image| image.dim == Dim::Buffer);
        for descriptor in slot.elements {
            let (_, resource) = arena.resource(descriptor, "an image")?;
            // One with no format is refused when it is bound.
            let Some(texel) = resource.texel else {
                continue;
            };
            let mut needed = match slot.ty {
                DescriptorType::UNIFORM_TEXEL_BUFFER => Feature::UNIFORM_TEXEL_BUFFER,
                DescriptorType::STORAGE_TEXEL_BUFFER => Feature::STORAGE_TEXEL_BUFFER,
                _ => Feature::empty(),
            };
            for access in &slot.accesses {
                let samplers = samplers(slots, *place, descriptor, access);
                check_format(access, &resource.name, texel)?;
                if samplers.iter().any(|sampler| !sampler.normalized) {
                    check_unnormalized(access, resource, descriptor)?;
                }
                needed |= needs(access, &samplers);
            }
            let format = format(texel)?;
            let missing = missing(physical, format, is_buffer, needed);
            if !missing.is_empty() {
                return Err(DeviceError::Unsupported(format!(
                    "the device lacks {missing:?} for the format {format:?}"
                )));
            }
        }
    }
    Ok(())
}

/// Those that `access` may use with the image of `descriptor`, which is bound at `place`.
fn samplers(slots: &Slots, place: Place, descriptor: &Descriptor, access: &Access) -> Vec<Sampler> {
    let places = access.samplers.iter();
    let descriptors = places.flat_map(|other| partners(slots, *other, (place, descriptor)));
    descriptors.filter_map(|it| it.sampler).collect()
}

fn check_format(access: &Access, name: &str, texel: TexelFormat) -> Result<()> {
    let declared = access.declared.format;
    let wanted = TexelFormat::from_spirv_name(&declared.to_string());
    if !access.declared.storage || wanted.is_none_or(|wanted| texel.serves_as(wanted)) {
        return Ok(());
    }
    Err(DeviceError::InvalidJob(format!(
        "the module declares the format {declared} for {name}, which is {:?}; Vulkan leaves such an access undefined",
        format(texel)?
    )))
}

/// VUID-vkCmdDispatch-unnormalizedCoordinates-09635 and None-08609.
fn check_unnormalized(access: &Access, resource: &Resource, descriptor: &Descriptor) -> Result<()> {
    let is_flat = [Dim::Dim1D, Dim::Dim2D].contains(&access.declared.dim);
    let levels = resource.image.map_or(1, |shape| shape.mip_levels);
    if is_flat && !access.declared.arrayed && levels.saturating_sub(descriptor.base_level) <= 1 {
        return Ok(());
    }
    Err(DeviceError::Unsupported(format!(
        "in Vulkan, unnormalised coordinates need a 1D or 2D image with one layer and one mip level, which {} is not",
        resource.name
    )))
}

/// VUID-vkCmdDispatch 02691, 04553, 04770, 06479, 07027 to 07030 and 07888.
fn needs(access: &Access, samplers: &[Sampler]) -> Feature {
    let is_unnamed = access.declared.format == ImageFormat::Unknown;
    let filters = |sampler: &Sampler| {
        [sampler.min_filter, sampler.mag_filter, sampler.mip_filter].contains(&Filter::Linear)
    };
    match access.operation {
        Operation::Read if is_unnamed => Feature::STORAGE_READ_WITHOUT_FORMAT,
        Operation::Write if is_unnamed => Feature::STORAGE_WRITE_WITHOUT_FORMAT,
        Operation::Atomic if access.declared.dim == Dim::Buffer => {
            Feature::STORAGE_TEXEL_BUFFER_ATOMIC
        }
        Operation::Atomic => Feature::STORAGE_IMAGE_ATOMIC,
        Operation::Sample if samplers.iter().any(filters) => Feature::SAMPLED_IMAGE_FILTER_LINEAR,
        Operation::Compare => Feature::SAMPLED_IMAGE_DEPTH_COMPARISON,
        _ => Feature::empty(),
    }
}

/// Those of `needed` that the device does not offer for a format.
fn missing(physical: &Physical, format: vk::Format, is_buffer: bool, needed: Feature) -> Feature {
    let has_wide_flags = physical.features.minor_version >= 3;
    let (mut wide, mut all) = (
        vk::FormatProperties3::default(),
        vk::FormatProperties2::default(),
    );
    if has_wide_flags {
        all = all.push_next(&mut wide);
    }
    // SAFETY: this only queries the device, which knows the structures.
    unsafe {
        (physical.instance).get_physical_device_format_properties2(
            physical.handle,
            format,
            &mut all,
        )
    };
    let narrow = all.format_properties;
    let (narrow, wide) = match is_buffer {
        true => (narrow.buffer_features, wide.buffer_features),
        false => (narrow.optimal_tiling_features, wide.optimal_tiling_features),
    };
    if has_wide_flags {
        return needed & !wide;
    }
    // Before Vulkan 1.3 these are features of the device, and not of a format.
    let unlisted = Feature::STORAGE_READ_WITHOUT_FORMAT
        | Feature::STORAGE_WRITE_WITHOUT_FORMAT
        | Feature::SAMPLED_IMAGE_DEPTH_COMPARISON;
    needed & !(unlisted | Feature::from_raw(narrow.as_raw().into()))
}
