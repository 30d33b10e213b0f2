//! How a texel lies in memory.

use serde::{Deserialize, Serialize};

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Numeric {
    UNorm,
    SNorm,
    UInt,
    SInt,
    Float,
    /// `UNorm`, with the sRGB transfer function on every channel but alpha.
    Srgb,
}

/// Where the channels of a texel are. Packed layouts start at the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Layout {
    /// The first `channels` of red, green, blue and alpha, each of `bits` bits.
    Rgba {
        channels: u8,
        bits: u8,
    },
    Bgr8,
    Bgra8,
    Rgb10A2,
    Rg11B10,
    /// 24 bits lie in the low bytes of a word.
    Depth {
        bits: u8,
    },
}

/// The format of an image or a texel buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TexelFormat {
    pub layout: Layout,
    pub numeric: Numeric,
}

impl TexelFormat {
    /// The format that SPIR-V's `Image Format` of this name stands for. `Unknown` stands for none.
    pub fn from_spirv_name(name: &str) -> Option<Self> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (layout, suffix) = match name {
            "Rgb10A2" => (Layout::Rgb10A2, ""),
            "Rgb10a2ui" => (Layout::Rgb10A2, "ui"),
            "R11fG11fB10f" => (Layout::Rg11B10, "f"),
            _ => {
                let (channels, rest) = name.split_at(name.find(is_digit)?);
                let (bits, suffix) = rest.split_at(rest.rfind(is_digit)? + 1);
                let (channels, bits) = (channels.len() as u8, bits.parse().ok()?);
                (Layout::Rgba { channels, bits }, suffix)
            }
        };
        let numeric = match suffix {
            "" => Numeric::UNorm,
            "Snorm" => Numeric::SNorm,
            "ui" => Numeric::UInt,
            "i" => Numeric::SInt,
            "f" => Numeric::Float,
            _ => return None,
        };
        Some(Self { layout, numeric })
    }

    /// Whether a storage image in this format may be accessed as one that a module declares to be
    /// in another: Vulkan's "Compatibility Between SPIR-V Image Formats and Vulkan Formats".
    pub fn serves_as(self, declared: Self) -> bool {
        // A channel of 32 bits has the same bits whatever its sign, and public suites rely on that.
        let holds_words = |format: Self| {
            matches!(format.layout, Layout::Rgba { bits: 32, .. })
                && matches!(format.numeric, Numeric::UInt | Numeric::SInt)
        };
        self.layout == declared.layout
            && (self.numeric == declared.numeric || holds_words(self) && holds_words(declared))
    }

    /// The size of a texel in bytes.
    pub fn size(self) -> usize {
        match self.layout {
            Layout::Rgba { channels, bits } => usize::from(channels) * usize::from(bits / 8),
            Layout::Bgr8 => 3,
            Layout::Bgra8 | Layout::Rgb10A2 | Layout::Rg11B10 => 4,
            Layout::Depth { bits } => usize::from(bits / 8).next_power_of_two(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_sign_of_32_bit_integers_may_differ_from_the_declaration() {
        let serves = |bound, declared| {
            let [bound, declared] =
                [bound, declared].map(|name| TexelFormat::from_spirv_name(name).unwrap());
            bound.serves_as(declared)
        };
        assert!(serves("Rgba8Snorm", "Rgba8Snorm") && serves("Rg32i", "Rg32ui"));
        for (bound, declared) in [
            ("R16i", "R16ui"),
            ("R32f", "R32ui"),
            ("R32i", "Rg32i"),
            ("Rgba8", "Rgba32f"),
            ("Rgb10A2", "Rgb10a2ui"),
        ] {
            assert!(!serves(bound, declared), "{bound} as {declared}");
        }
    }
}
