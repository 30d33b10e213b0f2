//! Images as a person sees them: a wrong one beside the expected one, and a buffer as a bitmap.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use numerics::float::FloatFormat;
use numerics::texel::{Layout, Numeric, TexelFormat};
use serde::{Deserialize, Serialize};

use crate::device::Execution;
use crate::finding::{Allowed, Finding, FindingKind, Place};
use crate::scalar::{Class, Scalar};
use crate::{Bitmap, Pipeline};

/// The part of an image around its first wrong texel. Layers and slices lie one below another, and
/// the samples of a texel side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Picture {
    pub level: u32,
    pub whole: [usize; 2],
    pub origin: [usize; 2],
    pub size: [usize; 2],
    /// In Base64, seven bytes a texel: the expected RGB, the actual RGB, and 1 if it is wrong.
    pub texels: String,
}

/// How much of an image a picture has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Little enough for a report to hold.
    Detail,
    Whole,
}

/// The expected colour of a texel, its actual one, and whether it is wrong.
pub(crate) type Compared = ([[f64; 3]; 2], bool);

impl Picture {
    /// A detail shows at most this many texels each way.
    const SIDE: usize = 128;

    /// `texel` takes an index into an image of the size `whole`, and `first_wrong` is one.
    pub(crate) fn new(
        (level, whole): (u32, [usize; 2]),
        first_wrong: usize,
        extent: Extent,
        texel: impl Fn(usize) -> Option<Compared>,
    ) -> Option<Self> {
        let size = match extent {
            Extent::Detail => whole.map(|it| it.min(Self::SIDE)),
            Extent::Whole => whole,
        };
        let at = [first_wrong % whole[0], first_wrong / whole[0]];
        let origin = [0, 1].map(|i| at[i].saturating_sub(size[i] / 2).min(whole[i] - size[i]));
        let rows = (origin[1]..origin[1] + size[1]).map(|y| y * whole[0] + origin[0]);
        let texels = rows.flat_map(|start| start..start + size[0]).map(texel);
        let texels: Vec<_> = texels.collect::<Option<_>>()?;
        // One scale serves both pictures. It is the expected one's, which no wild value can stretch.
        let channels = texels.iter().flat_map(|([expected, _], _)| *expected);
        let (low, high) = (channels.filter(|value| value.is_finite()))
            .fold((0.0, 1.0), |(low, high), it| (it.min(low), it.max(high)));
        let byte = |value: f64| ((value - low) / (high - low) * 255.0).round() as u8;
        let bytes = texels.iter().flat_map(|(colours, wrong)| {
            let colours = colours.as_flattened().iter().map(|&value| byte(value));
            colours.chain([u8::from(*wrong)])
        });
        Some(Self {
            level,
            whole,
            origin,
            size,
            texels: STANDARD.encode(bytes.collect::<Vec<_>>()),
        })
    }

    /// The expected image, the actual one, and the actual one dimmed with its wrong texels in red.
    pub fn bitmaps(&self) -> [(&'static str, Bitmap); 3] {
        let bytes = STANDARD.decode(&self.texels).unwrap_or_default();
        let bitmap = |colour: fn([u8; 7]) -> [u8; 3]| {
            let pixel = |&texel| {
                let [red, green, blue] = colour(texel).map(|it| u16::from(it) * 257);
                [red, green, blue, u16::MAX]
            };
            Bitmap {
                width: self.size[0] as u32,
                height: self.size[1] as u32,
                pixels: bytes.as_chunks().0.iter().map(pixel).collect(),
                is_deep: false,
            }
        };
        let marked = |[.., red, green, blue, wrong]: [u8; 7]| match wrong {
            0 => [red / 12 + green / 12 + blue / 12; 3],
            _ => [255, 0, 0],
        };
        [
            ("expected", bitmap(|it| [it[0], it[1], it[2]])),
            ("actual", bitmap(|it| [it[3], it[4], it[5]])),
            ("difference", bitmap(marked)),
        ]
    }
}

/// Why a buffer gives no bitmap.
#[derive(Debug, thiserror::Error)]
pub enum NoBitmap {
    /// The words are offloader's.
    #[error("No descriptor with name {0}")]
    Unknown(String),
    #[error(
        "{0} is not an image: it needs OutputProps, and a Format and Channels that make a texel"
    )]
    NotAnImage(String),
    #[error("{0}")]
    Undefined(Box<Finding>),
}

impl Pipeline {
    /// The final contents of a buffer, as offloader's `-r` writes them.
    pub fn bitmap(
        &self,
        name: &str,
        execution: &Execution,
        allow: &[Allowed],
    ) -> Result<Bitmap, NoBitmap> {
        let buffer = self.document.buffers.iter().find(|it| it.name == name);
        let snapshot = buffer
            .ok_or_else(|| NoBitmap::Unknown(name.into()))?
            .elements[0];
        let resource = &self.resources[snapshot.resource.0];
        let image = resource
            .image
            .zip(resource.texel)
            .filter(|it| it.0.samples == 1);
        let Some(((shape, format), view)) = image.zip(self.view(snapshot, execution).ok()) else {
            return Err(NoBitmap::NotAnImage(name.into()));
        };
        let [width, height, _] = shape.extent;
        let bytes = &view.bytes[..width as usize * height as usize * format.size()];
        let allows_undefined = allow.contains(&FindingKind::UndefinedValue.into());
        if let Some(run) = view
            .undefined_in(0..bytes.len())
            .filter(|_| !allows_undefined)
        {
            let pixel = run.bytes.start / format.size();
            let (x, y) = (pixel % width as usize, pixel / width as usize);
            return Err(NoBitmap::Undefined(Box::new(Finding {
                kind: FindingKind::UndefinedValue,
                message: format!(
                    "pixel ({x}, {y}) of {name} is undefined, and goes into an image file"
                ),
                place: Place::default(),
                printed: String::new(),
                related: Some((*run.origin).clone()),
                rule: "a result that a test compares must be defined".into(),
            })));
        }
        // Like offloader, it takes the whole range of an integer for 0 to 1.
        let numeric = match format.numeric {
            Numeric::UInt => Numeric::UNorm,
            Numeric::SInt => Numeric::SNorm,
            other => other,
        };
        let level = |value: f64| (value * 65536.0) as u16;
        let pixel = |texel| colour(TexelFormat { numeric, ..format }, texel).map(level);
        let is_bytes = matches!(
            format.layout,
            Layout::Rgba { bits: 8, .. } | Layout::Bgr8 | Layout::Bgra8
        );
        Ok(Bitmap {
            width,
            height,
            pixels: bytes.chunks_exact(format.size()).map(pixel).collect(),
            is_deep: !is_bytes,
        })
    }
}

/// Red, green, blue and alpha. An image of one channel is grey.
pub(crate) fn colour(format: TexelFormat, bytes: &[u8]) -> [f64; 4] {
    let value = |bits: u64, width: u32| {
        let signed = (bits << (64 - width)) as i64 >> (64 - width);
        let most = (u64::MAX >> (64 - width)) as f64;
        match format.numeric {
            Numeric::UNorm | Numeric::Srgb => bits as f64 / most,
            Numeric::SNorm => (signed as f64 / (most / 2.0).floor()).max(-1.0),
            Numeric::UInt => bits as f64,
            Numeric::SInt => signed as f64,
            Numeric::Float if width < 16 => FloatFormat::new(5, width - 5).decode(bits),
            Numeric::Float => Scalar::new(Class::Float, width as usize / 8).real(bits),
        }
    };
    let channel = |index: usize, width: u8| {
        let scalar = Scalar::new(Class::Unsigned, usize::from(width / 8));
        value(scalar.load(&bytes[index * scalar.size..]), width.into())
    };
    let field = |(first, width): (u32, u32)| {
        let word = Scalar::new(Class::Unsigned, 4).load(bytes);
        value((word >> first) & ((1 << width) - 1), width)
    };
    let [red, green, blue] = match format.layout {
        Layout::Depth { bits: 24 } => [field((0, 24)); 3],
        Layout::Rgba { channels: 1, bits } | Layout::Depth { bits } => [channel(0, bits); 3],
        Layout::Rgba { channels: 2, bits } => [channel(0, bits), channel(1, bits), 0.0],
        Layout::Rgba { bits, .. } => [0, 1, 2].map(|index| channel(index, bits)),
        Layout::Bgr8 | Layout::Bgra8 => [2, 1, 0].map(|index| channel(index, 8)),
        Layout::Rgb10A2 => [(0, 10), (10, 10), (20, 10)].map(field),
        Layout::Rg11B10 => [(0, 11), (11, 11), (22, 10)].map(field),
    };
    let alpha = match format.layout {
        Layout::Rgba { channels: 4, bits } => channel(3, bits),
        Layout::Bgra8 => channel(3, 8),
        Layout::Rgb10A2 => field((30, 2)),
        _ => 1.0,
    };
    [red, green, blue, alpha]
}
