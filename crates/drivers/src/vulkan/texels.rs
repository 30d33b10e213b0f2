//! Whether Vulkan, and this device, define what a shader does with the texels that are bound.
//!
//! A driver need check none of this. It may crash or give any value, and would get the blame.

use ash::vk::{self, DescriptorType, FormatFeatureFlags2 as Feature};
use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::device::DeviceError;
use pipeline::job::Descriptor;
use pipeline::resource::{Filter, Resource, Sampler};
use spirv::{Dim, ImageFormat};

use super::access::{Numbers, Operands, Operation};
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
                check_numbers(access, &resource.name, texel)?;
                check_offsets(access.operands, &physical.limits)?;
                if samplers.iter().any(|sampler| !sampler.normalized) {
                    check_unnormalized(access, resource, descriptor)?;
                }
                needed |= needs(access, &samplers);
            }
            require_features(physical, format(texel)?, is_buffer, needed)?;
        }
    }
    Ok(())
}

pub(super) fn require_features(
    physical: &Physical,
    format: vk::Format,
    is_buffer: bool,
    needed: Feature,
) -> Result<()> {
    match missing(physical, format, is_buffer, needed) {
        missing if missing.is_empty() => Ok(()),
        missing => Err(DeviceError::Unsupported(format!(
            "the device lacks {missing:?} for the format {format:?}"
        ))),
    }
}

/// Those that `access` may use with the image of `descriptor`, which is bound at `place`.
fn samplers(slots: &Slots, place: Place, descriptor: &Descriptor, access: &Access) -> Vec<Sampler> {
    // A fetch uses no sampler, even one that is combined with its image.
    let places = (access.samplers.iter()).filter(|_| access.operation != Operation::Fetch);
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

/// VUID-vkCmdDispatch 04469 to 04473, 07753 and 08795.
fn check_numbers(access: &Access, name: &str, texel: TexelFormat) -> Result<()> {
    let (channels, bits) = match texel.layout {
        Layout::Rgba { channels, bits } => (channels.into(), bits),
        Layout::Depth { .. } => (1, 0),
        Layout::Rg11B10 => (3, 0),
        _ => (4, 0),
    };
    let held = match texel.numeric {
        Numeric::SInt => Numbers::Signed,
        Numeric::UInt => Numbers::Unsigned,
        _ => Numbers::Floats,
    };
    // A format in the module decides the sign, and a channel that fills its result needs none.
    let is_any_sign = bits >= 32 || access.declared.format != ImageFormat::Unknown;
    let fits = |(numbers, width): (Numbers, u32)| {
        let are_integers = ![numbers, held].contains(&Numbers::Floats);
        (numbers == held || are_integers && is_any_sign) && (width == 64) == (bits == 64)
    };
    let Operands {
        numbers, written, ..
    } = access.operands;
    let problem = match (numbers.filter(|&it| !fits(it)), written) {
        (Some((numbers, width)), _) => {
            let kind = match numbers {
                Numbers::Floats => "floats",
                Numbers::Signed => "signed integers",
                Numbers::Unsigned => "unsigned integers",
            };
            format!("takes the texels of {name} as {width}-bit {kind}")
        }
        (None, Some(written)) if written < channels => {
            format!("writes only {written} of the {channels} channels of {name}")
        }
        _ => return Ok(()),
    };
    Err(DeviceError::InvalidJob(format!(
        "the module {problem}, whose format is {:?}; Vulkan leaves such an access undefined",
        format(texel)?
    )))
}

/// VUID-RuntimeSpirv 06376, 06377, 06435 and 06436.
fn check_offsets(operands: Operands, limits: &vk::PhysicalDeviceLimits) -> Result<()> {
    let (least, most) = match operands.is_gather {
        true => (
            limits.min_texel_gather_offset,
            limits.max_texel_gather_offset,
        ),
        false => (limits.min_texel_offset, limits.max_texel_offset),
    };
    match operands.offsets {
        Some((low, high)) if low < least || i64::from(high) > most.into() => {
            Err(DeviceError::Unsupported(format!(
                "the device's texel offsets are from {least} to {most}, and the test needs {low} to {high}"
            )))
        }
        _ => Ok(()),
    }
}

/// VUID-vkCmdDispatch-unnormalizedCoordinates-09635, and None-08609 to 08611.
fn check_unnormalized(access: &Access, resource: &Resource, descriptor: &Descriptor) -> Result<()> {
    if access.operands.needs_normalized {
        let rule = "in Vulkan, unnormalised coordinates take no offset, projection or implicit level of detail";
        return Err(DeviceError::Unsupported(rule.to_owned()));
    }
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
    let declared = access.declared;
    let is_unnamed = declared.storage && declared.format == ImageFormat::Unknown;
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
