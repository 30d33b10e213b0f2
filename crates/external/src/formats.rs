//! The formats, samplers and constants that offloader can express.

use interface::Declared;
use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::job::{BindingKind, Descriptor};
use pipeline::resource::{AddressMode, Border, Comparison, Filter, Resource, Sampler};
use pipeline::scalar::{Class, Scalar};

use crate::{Result, unsupported};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    Bytes,
    Structures { stride: u32 },
    Texels { channels: u8 },
    Image { channels: u8 },
    DepthImage,
}

/// The numbers in which a resource is written, and how they are viewed. Where the API reads no
/// format they are hexadecimal, since that keeps every bit.
pub(crate) fn view(
    resource: &Resource,
    declared: Declared,
    is_written: bool,
) -> Result<(Scalar, View)> {
    let name = &resource.name;
    let size = if resource.bytes.len().is_multiple_of(4) {
        4
    } else {
        1
    };
    let bits = Scalar::new(Class::Hex, size);
    let is_image = match declared.kind {
        BindingKind::StructuredBuffer(_) => {
            let stride = Some(resource.stride)
                .filter(|it| *it > 0)
                .or(declared.stride);
            return Ok((
                bits,
                stride.map_or(View::Bytes, |stride| View::Structures { stride }),
            ));
        }
        BindingKind::Image(_) | BindingKind::CombinedImageSampler => true,
        BindingKind::TexelBuffer(_) => false,
        _ => return Ok((bits, View::Bytes)),
    };
    let (scalar, channels) = match resource.texel {
        Some(TexelFormat {
            numeric: Numeric::Float,
            layout: Layout::Depth { bits: 32 },
        }) if is_image => (Scalar::new(Class::Float, 4), None),
        other => match other.and_then(numbers_of) {
            Some((scalar, channels)) => (scalar, Some(channels)),
            None => return unsupported(format_args!("the format of {name}")),
        },
    };
    let texel_size = scalar.size * usize::from(channels.unwrap_or(1));
    if !resource.bytes.len().is_multiple_of(texel_size) {
        return unsupported(format_args!("{name}, which ends within a texel"));
    } else if let (false, Some(channels)) = (is_image, channels) {
        return Ok((scalar, View::Texels { channels }));
    }
    let is_plain = resource.image.is_some_and(|it| {
        (it.extent[2], it.layers, it.samples) == (1, 1, 1)
            && (it.mip_levels == 1 || !is_written)
            && it.texels_before(it.mip_levels) == (resource.bytes.len() / texel_size) as u64
    });
    if !is_plain || declared.is_other_shape {
        return unsupported(format_args!(
            "{name}: its images are 2D, with one layer, and one level if they are written"
        ));
    }
    Ok((
        scalar,
        channels.map_or(View::DepthImage, |channels| View::Image { channels }),
    ))
}

/// offloader's `Format` and `Channels` for a texel.
pub(crate) fn numbers_of(TexelFormat { layout, numeric }: TexelFormat) -> Option<(Scalar, u8)> {
    let Layout::Rgba { channels, bits } = layout else {
        return None;
    };
    let class = match (numeric, bits, channels) {
        (Numeric::Float, 32, _) => Class::Float,
        (Numeric::UInt, 16 | 32, 1 | 2 | 4) | (Numeric::UInt, 64, 1 | 2) => Class::Unsigned,
        (Numeric::SInt, 16 | 32, 1 | 2 | 4) | (Numeric::SInt, 64, 1 | 2) => Class::Signed,
        _ => return None,
    };
    Some((Scalar::new(class, usize::from(bits / 8)), channels))
}

pub(crate) fn sampler(descriptors: &[Descriptor]) -> Result<Sampler> {
    let first = descriptors.first().and_then(|it| it.sampler);
    let is_array = descriptors.len() > 1
        && descriptors
            .iter()
            .any(|it| it.resource.is_none() || it.sampler != first);
    let fits = |it: &Sampler| {
        let [u, v, _] = it.address;
        !is_array
            && it.normalized
            && it.mip_filter == Filter::Nearest
            && it.compare != Some(Comparison::Never)
            && (u == v && u != AddressMode::None)
            && (u != AddressMode::ClampToBorder || it.border == Border::TransparentBlack)
    };
    first
        .filter(fits)
        .map_or_else(|| unsupported("this sampler, or an array of samplers"), Ok)
}

/// offloader's only constants of eight bytes are doubles. These ones keep their bits as text.
pub(crate) fn as_double(bytes: &[u8]) -> Option<f64> {
    let value = f64::from_le_bytes(bytes.try_into().ok()?);
    (value.is_normal() || value == 0.0).then_some(value)
}
