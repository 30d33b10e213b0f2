//! Samplers.

use ash::vk;
use pipeline::device::DeviceError;
use pipeline::resource::{AddressMode, Border, Filter, Sampler};

use super::device::Scope;
use crate::Result;

/// Whether a sampler's images hold integers, which changes how its border is given.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Texels {
    Floats,
    Integers,
    Both,
}

pub(super) fn create(
    scope: &Scope,
    limits: &vk::PhysicalDeviceLimits,
    sampler: Sampler,
    texels: Texels,
) -> Result<vk::Sampler> {
    if sampler.lod_bias.abs() > limits.max_sampler_lod_bias {
        return Err(DeviceError::Unsupported(format!(
            "the device's maxSamplerLodBias is {}, and the test needs {}",
            limits.max_sampler_lod_bias, sampler.lod_bias
        )));
    } else if texels == Texels::Both && sampler.address.contains(&AddressMode::ClampToBorder) {
        let rule =
            "in Vulkan, one sampler's border serves images of integers or of floats, and not both";
        return Err(DeviceError::Unsupported(rule.to_owned()));
    }
    let filter = |filter| match filter {
        Filter::Nearest => vk::Filter::NEAREST,
        Filter::Linear => vk::Filter::LINEAR,
    };
    let [u, v, w] = sampler.address.map(|mode| match mode {
        AddressMode::None | AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        AddressMode::ClampToBorder => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::MirroredRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
        AddressMode::MirrorOnce => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
    });
    let border = match (sampler.border, texels) {
        (Border::TransparentBlack, Texels::Integers) => vk::BorderColor::INT_TRANSPARENT_BLACK,
        (Border::TransparentBlack, _) => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        (Border::OpaqueBlack, Texels::Integers) => vk::BorderColor::INT_OPAQUE_BLACK,
        (Border::OpaqueBlack, _) => vk::BorderColor::FLOAT_OPAQUE_BLACK,
        (Border::OpaqueWhite, Texels::Integers) => vk::BorderColor::INT_OPAQUE_WHITE,
        (Border::OpaqueWhite, _) => vk::BorderColor::FLOAT_OPAQUE_WHITE,
    };
    let mut info = vk::SamplerCreateInfo::default()
        .min_filter(filter(sampler.min_filter))
        .mag_filter(filter(sampler.mag_filter))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .border_color(border)
        .unnormalized_coordinates(!sampler.normalized)
        .compare_enable(sampler.compare.is_some())
        // The two enumerations have the same order.
        .compare_op(vk::CompareOp::from_raw(
            sampler.compare.map_or(0, |comparison| comparison as i32),
        ));
    if sampler.normalized {
        info = info
            .min_lod(sampler.min_lod)
            .max_lod(sampler.max_lod)
            .mip_lod_bias(sampler.lod_bias);
        if sampler.mip_filter == Filter::Linear {
            info = info.mipmap_mode(vk::SamplerMipmapMode::LINEAR);
        }
    } else {
        let clamps = |mode| {
            [
                vk::SamplerAddressMode::CLAMP_TO_EDGE,
                vk::SamplerAddressMode::CLAMP_TO_BORDER,
            ]
            .contains(&mode)
        };
        if !clamps(u)
            || !clamps(v)
            || sampler.min_filter != sampler.mag_filter
            || sampler.compare.is_some()
        {
            let rule = "in Vulkan, a sampler without normalised coordinates clamps, has one filter and does not compare";
            return Err(DeviceError::Unsupported(rule.to_owned()));
        }
    }
    // SAFETY: the structure points to nothing.
    unsafe {
        let made = scope.device.create_sampler(&info, None);
        scope.own("vkCreateSampler", made, ash::Device::destroy_sampler)
    }
}
