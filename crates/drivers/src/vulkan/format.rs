//! Texel formats as Vulkan names them.

use ash::vk::Format;
use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::device::DeviceError;

use crate::Result;

pub(super) fn format(texel: TexelFormat) -> Result<Format> {
    use Numeric::{Float, SInt, SNorm, Srgb, UInt, UNorm};
    // Vulkan numbers its formats in regular runs: by channels, and within those by numeric type.
    let in_run = |first: Format, skipped: u8, numerics: &[Option<Numeric>]| {
        let position = numerics
            .iter()
            .position(|numeric| *numeric == Some(texel.numeric))?;
        Some(Format::from_raw(
            first.as_raw() + (usize::from(skipped) * numerics.len() + position) as i32,
        ))
    };
    let narrow = |last| {
        [
            Some(UNorm),
            Some(SNorm),
            None,
            None,
            Some(UInt),
            Some(SInt),
            last,
        ]
    };
    let wide = [Some(UInt), Some(SInt), Some(Float)];
    let format = match texel.layout {
        Layout::Rgba {
            channels: channels @ 1..=3,
            bits: 8,
        } => in_run(Format::R8_UNORM, channels - 1, &narrow(Some(Srgb))),
        Layout::Rgba {
            channels: 4,
            bits: 8,
        } => in_run(Format::R8G8B8A8_UNORM, 0, &narrow(Some(Srgb))),
        Layout::Rgba {
            channels: channels @ 1..=4,
            bits: 16,
        } => in_run(Format::R16_UNORM, channels - 1, &narrow(Some(Float))),
        Layout::Rgba {
            channels: channels @ 1..=4,
            bits: 32,
        } => in_run(Format::R32_UINT, channels - 1, &wide),
        Layout::Rgba {
            channels: channels @ 1..=4,
            bits: 64,
        } => in_run(Format::R64_UINT, channels - 1, &wide),
        Layout::Bgr8 => in_run(Format::B8G8R8_UNORM, 0, &narrow(Some(Srgb))),
        Layout::Bgra8 => in_run(Format::B8G8R8A8_UNORM, 0, &narrow(Some(Srgb))),
        Layout::Rgb10A2 => in_run(Format::A2B10G10R10_UNORM_PACK32, 0, &narrow(None)),
        Layout::Rg11B10 => Some(Format::B10G11R11_UFLOAT_PACK32),
        Layout::Depth { bits: 16 } => Some(Format::D16_UNORM),
        Layout::Depth { bits: 24 } => Some(Format::X8_D24_UNORM_PACK32),
        Layout::Depth { bits: 32 } => Some(Format::D32_SFLOAT),
        _ => None,
    };
    format.ok_or_else(|| DeviceError::Unsupported(format!("Vulkan has no format for {texel:?}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_of_spirv_is_another_of_vulkan() {
        let mut seen = std::collections::BTreeSet::new();
        for declared in (1..=spirv::ImageFormat::R64i.0).map(spirv::ImageFormat) {
            let texel = TexelFormat::from_spirv_name(&declared.to_string());
            let format = texel.and_then(|texel| format(texel).ok());
            assert!(format.is_some() && seen.insert(format), "{declared}");
        }
    }

    #[test]
    fn runs_give_the_formats_of_their_names() {
        let suffixes = [
            (Numeric::UNorm, "UNORM"),
            (Numeric::SNorm, "SNORM"),
            (Numeric::UInt, "UINT"),
            (Numeric::SInt, "SINT"),
            (Numeric::Float, "SFLOAT"),
            (Numeric::Srgb, "SRGB"),
        ];
        let mut found = 0;
        for (bits, channels) in [8, 16, 32, 64]
            .into_iter()
            .flat_map(|bits| (1..=4).map(move |channels| (bits, channels)))
        {
            for (numeric, suffix) in suffixes {
                if let Ok(format) = format(TexelFormat {
                    layout: Layout::Rgba { channels, bits },
                    numeric,
                }) {
                    let name: String = "RGBA"
                        .chars()
                        .take(channels.into())
                        .map(|channel| format!("{channel}{bits}"))
                        .collect();
                    assert_eq!(format!("{format:?}"), format!("{name}_{suffix}"));
                    found += 1;
                }
            }
        }
        assert_eq!(found, 4 * (5 + 5 + 3 + 3));
    }
}
