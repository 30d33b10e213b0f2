//! Data types, and where their numbers lie in memory.

use numerics::float::Rounding;
use numerics::texel::{self, Numeric, TexelFormat};
use pipeline::draw::Targets;
use pipeline::scalar::{Class, Scalar};

use super::lexer::Number;

/// The most bytes that one element may have.
pub(super) const ELEMENT_BYTES: usize = 1 << 16;

/// One element of a buffer. It has at least one field.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Layout {
    /// In order of offset.
    pub(super) fields: Vec<Field>,
    pub(super) size: usize,
    pub(super) alignment: usize,
    /// What the element is as a texel, where it can be one.
    pub(super) texel: Option<TexelFormat>,
    /// The same as a vertex attribute, which may have three channels, and padding after it.
    pub(super) attribute: Option<TexelFormat>,
    /// It is the depth of a format that has a stencil too.
    pub(super) has_stencil: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Field {
    pub(super) offset: usize,
    pub(super) scalar: Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    Std140,
    Std430,
}

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Numbers {
    pub(super) scalar: Scalar,
    rows: usize,
    columns: usize,
    is_array: bool,
}

const fn scalar(class: Class, bits: usize) -> Scalar {
    Scalar::new(class, bits / 8)
}

/// The names of a scalar in AmberScript and in VkScript, and its prefix in VkScript's vectors.
const SCALARS: [(&str, &str, &str, Scalar); 11] = [
    ("int8", "int8_t", "i8", scalar(Class::Signed, 8)),
    ("int16", "int16_t", "i16", scalar(Class::Signed, 16)),
    ("int32", "int", "i", scalar(Class::Signed, 32)),
    ("int64", "int64_t", "i64", scalar(Class::Signed, 64)),
    ("uint8", "uint8_t", "u8", scalar(Class::Unsigned, 8)),
    ("uint16", "uint16_t", "u16", scalar(Class::Unsigned, 16)),
    ("uint32", "uint", "u", scalar(Class::Unsigned, 32)),
    ("uint64", "uint64_t", "u64", scalar(Class::Unsigned, 64)),
    ("float16", "float16_t", "f16", scalar(Class::Float, 16)),
    ("float", "float", "", scalar(Class::Float, 32)),
    ("double", "double", "d", scalar(Class::Float, 64)),
];

impl Numbers {
    /// Such as `uint32`, `vec2<float>[]` or `mat3x3<double>`.
    pub(super) fn of_amberscript(name: &str) -> Option<Self> {
        let element = name.strip_suffix("[]").unwrap_or(name);
        let (shape, of) = match element.strip_suffix('>') {
            Some(rest) => rest.split_once('<')?,
            None => ("", element),
        };
        let (.., scalar) = SCALARS.into_iter().find(|(own, ..)| *own == of)?;
        Some(Self {
            is_array: element != name,
            ..Self::shaped(scalar, shape)?
        })
    }

    /// Such as `uint`, `i64vec2` or `dmat3x3`.
    pub(super) fn of_vkscript(name: &str) -> Option<Self> {
        SCALARS.into_iter().find_map(|(_, own, prefix, scalar)| {
            let shape = name.strip_prefix(prefix).filter(|rest| !rest.is_empty());
            Self::shaped(scalar, if own == name { "" } else { shape? })
        })
    }

    fn shaped(scalar: Scalar, shape: &str) -> Option<Self> {
        let size = |digit: u8| {
            (b'2'..=b'4')
                .contains(&digit)
                .then(|| (digit - b'0').into())
        };
        let (columns, rows) = match *shape.as_bytes() {
            [] => (1, 1),
            [b'v', b'e', b'c'] => (1, 4),
            [b'v', b'e', b'c', rows] => (1, size(rows)?),
            [b'm', b'a', b't', both] => (size(both)?, size(both)?),
            [b'm', b'a', b't', columns, b'x', rows] => (size(columns)?, size(rows)?),
            _ => return None,
        };
        Some(Self {
            scalar,
            rows,
            columns,
            is_array: false,
        })
    }

    pub(super) fn is_scalar(self) -> bool {
        self.rows == 1
    }

    /// Under std140 Amber pads a column to four numbers, whatever their size.
    pub(super) fn layout(self, packing: Packing) -> Layout {
        let is_padded = packing == Packing::Std140 && (self.is_array || self.columns > 1);
        let room = if is_padded || self.rows == 3 {
            4
        } else {
            self.rows
        };
        self.with_column_stride(room * self.scalar.size)
    }

    pub(super) fn with_column_stride(self, stride: usize) -> Layout {
        let Self { scalar, rows, .. } = self;
        let stride = stride.max(rows * scalar.size);
        let offsets = (0..self.columns)
            .flat_map(|column| (0..rows).map(move |row| column * stride + row * scalar.size));
        let numeric = match scalar.class {
            Class::Signed => Numeric::SInt,
            Class::Float => Numeric::Float,
            Class::Unsigned | Class::Hex => Numeric::UInt,
        };
        let layout = texel::Layout::Rgba {
            channels: rows as u8,
            bits: 8 * scalar.size as u8,
        };
        let is_texel = self.columns == 1 && stride == rows * scalar.size;
        Layout {
            fields: offsets.map(|offset| Field { offset, scalar }).collect(),
            size: self.columns * stride,
            alignment: stride,
            texel: is_texel.then_some(TexelFormat { layout, numeric }),
            attribute: (self.columns == 1).then_some(TexelFormat { layout, numeric }),
            has_stencil: false,
        }
    }
}

impl Layout {
    /// A `VkFormat` without its prefix. A packed texel is one number, and a normalised channel is
    /// its integer.
    pub(super) fn of_format(name: &str) -> Option<Self> {
        if let Some(depth) = name.strip_suffix("_S8_UINT") {
            let depth = Self::of_format(depth).filter(|_| depth.starts_with('D'))?;
            return Some(Self {
                has_stencil: true,
                ..depth
            });
        }
        let name = match name {
            "D24_UNORM" | "X8_D24_UNORM_PACK32" => "X8D24_UNORM_PACK32",
            other => other,
        };
        let (channels, rest) = name.split_once('_')?;
        let (mode, packed) = rest.split_once("_PACK").unwrap_or((rest, ""));
        let (class, numeric) = match mode {
            "UNORM" => (Class::Unsigned, Some(Numeric::UNorm)),
            "SNORM" => (Class::Signed, Some(Numeric::SNorm)),
            "UINT" => (Class::Unsigned, Some(Numeric::UInt)),
            "SINT" => (Class::Signed, Some(Numeric::SInt)),
            "SRGB" => (Class::Unsigned, Some(Numeric::Srgb)),
            "SFLOAT" | "UFLOAT" => (Class::Float, Some(Numeric::Float)),
            "USCALED" => (Class::Unsigned, None),
            "SSCALED" => (Class::Signed, None),
            _ => return None,
        };
        let letters: String = channels.matches(char::is_alphabetic).collect();
        let widths: Vec<_> = channels.split(char::is_alphabetic).skip(1).collect();
        let rgba = |channels: usize, bits: usize| texel::Layout::Rgba {
            channels: channels as u8,
            bits: bits as u8,
        };
        let (class, rows, bits) = match packed {
            "" if widths.iter().any(|width| *width != widths[0]) => return None,
            "" => (class, widths.len(), widths.first()?.parse().ok()?),
            packed => (Class::Hex, 1, packed.parse().ok()?),
        };
        let least = if class == Class::Float { 16 } else { 8 };
        if ![8, 16, 32, 64].contains(&bits) || bits < least || rows > 4 {
            return None;
        }
        let layout = match (channels, packed) {
            ("A8B8G8R8", "32") => Some(rgba(4, 8)),
            ("A2B10G10R10", "32") => Some(texel::Layout::Rgb10A2),
            ("B10G11R11", "32") => Some(texel::Layout::Rg11B10),
            ("X8D24", "32") => Some(texel::Layout::Depth { bits: 24 }),
            ("S8", "") => Some(rgba(1, 8)),
            ("B8G8R8", "") => Some(texel::Layout::Bgr8),
            ("B8G8R8A8", "") => Some(texel::Layout::Bgra8),
            ("D16" | "D32", "") => Some(texel::Layout::Depth { bits: bits as u8 }),
            (_, "") if "RGBA".starts_with(&letters) => Some(rgba(rows, bits)),
            _ => None,
        };
        let numbers = Numbers {
            scalar: scalar(class, bits),
            rows,
            columns: 1,
            is_array: false,
        };
        let format = (layout.zip(numeric)).map(|(layout, numeric)| TexelFormat { layout, numeric });
        Some(Self {
            texel: format,
            attribute: format,
            ..numbers.with_column_stride(0)
        })
    }

    pub(super) fn is_stencil(&self) -> bool {
        self.texel == Some(Targets::STENCIL_FORMAT)
    }

    /// Where a list of values goes, from the start of an element on.
    pub(super) fn places(&self) -> impl Iterator<Item = Field> {
        (0..).flat_map(move |element| {
            self.fields.iter().map(move |field| Field {
                offset: element * self.size + field.offset,
                ..*field
            })
        })
    }

    /// The bytes of the elements that `values` numbers reach into.
    pub(super) fn bytes_for(&self, values: usize) -> usize {
        values.div_ceil(self.fields.len()).saturating_mul(self.size)
    }

    /// The type of every field, if they have one.
    pub(super) fn scalar(&self) -> Option<Scalar> {
        let first = self.fields[0].scalar;
        let is_like =
            |field: &Field| field.scalar == first && field.offset.is_multiple_of(first.size);
        self.fields.iter().all(is_like).then_some(first)
    }

    /// Padding, and what is left of the last element, is zero.
    pub(super) fn encode(
        &self,
        values: impl ExactSizeIterator<Item = Number>,
    ) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; self.bytes_for(values.len())];
        for (Field { offset, scalar }, value) in self.places().zip(values) {
            let bits = bits_of(value, scalar)?.to_le_bytes();
            bytes[offset..][..scalar.size].copy_from_slice(&bits[..scalar.size]);
        }
        Ok(bytes)
    }
}

/// As in Amber, an integer wraps to its type, and a half is a float with its last bits cut off.
pub(super) fn bits_of(number: Number, scalar: Scalar) -> Result<u64, String> {
    let single = f64::from(number.real() as f32);
    match (scalar.float(), number) {
        (Some(half), _) if scalar.size == 2 => Ok(half.encode(single, Rounding::TowardZero)),
        (Some(format), _) => Ok(format.encode(number.real(), Rounding::NearestEven)),
        (None, Number::Whole(whole)) => Ok(whole as u64 & scalar.mask()),
        (None, Number::Real(real)) if real.fract() == 0.0 => {
            Ok(real as i128 as u64 & scalar.mask())
        }
        (None, Number::Real(real)) => Err(format!("the type holds whole numbers, and not {real}")),
    }
}
