//! The `Format` of a buffer: how its numbers are written, and what they are as texels.

use numerics::texel::{Layout, Numeric, TexelFormat};

use crate::address::Address;
use crate::scalar::{Class, Scalar, parse_integer};
use crate::yaml::{Node, Result, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format {
    pub scalar: Scalar,
    numeric: Numeric,
    /// Set where one number is a whole texel.
    layout: Option<Layout>,
}

const fn channel(class: Class, size: usize, numeric: Numeric) -> Format {
    Format {
        scalar: Scalar::new(class, size),
        numeric,
        layout: None,
    }
}

const fn whole(class: Class, size: usize, numeric: Numeric, layout: Layout) -> Format {
    Format {
        layout: Some(layout),
        ..channel(class, size, numeric)
    }
}

const FORMATS: &[(&str, Format)] = {
    use {Class as C, Numeric as N};
    &[
        ("Hex8", channel(C::Hex, 1, N::UInt)),
        ("Hex16", channel(C::Hex, 2, N::UInt)),
        ("Hex32", Format::WORDS),
        ("Hex64", channel(C::Hex, 8, N::UInt)),
        ("UInt8", channel(C::Unsigned, 1, N::UInt)),
        ("UInt16", channel(C::Unsigned, 2, N::UInt)),
        ("UInt32", channel(C::Unsigned, 4, N::UInt)),
        ("UInt64", channel(C::Unsigned, 8, N::UInt)),
        ("Int8", channel(C::Signed, 1, N::SInt)),
        ("Int16", channel(C::Signed, 2, N::SInt)),
        ("Int32", channel(C::Signed, 4, N::SInt)),
        ("Int64", channel(C::Signed, 8, N::SInt)),
        ("Float16", channel(C::Float, 2, N::Float)),
        ("Float32", channel(C::Float, 4, N::Float)),
        ("Float64", channel(C::Float, 8, N::Float)),
        ("Bool", channel(C::Unsigned, 4, N::UInt)),
        ("UNorm8", channel(C::Unsigned, 1, N::UNorm)),
        ("UNorm16", channel(C::Unsigned, 2, N::UNorm)),
        ("SNorm8", channel(C::Signed, 1, N::SNorm)),
        ("SNorm16", channel(C::Signed, 2, N::SNorm)),
        ("Srgb8", channel(C::Unsigned, 1, N::Srgb)),
        (
            "Depth16",
            whole(C::Unsigned, 2, N::UNorm, Layout::Depth { bits: 16 }),
        ),
        (
            "Depth24",
            whole(C::Unsigned, 4, N::UNorm, Layout::Depth { bits: 24 }),
        ),
        (
            "Depth32",
            whole(C::Float, 4, N::Float, Layout::Depth { bits: 32 }),
        ),
        ("BGRA8UNorm", whole(C::Hex, 4, N::UNorm, Layout::Bgra8)),
        ("RGB10A2UNorm", whole(C::Hex, 4, N::UNorm, Layout::Rgb10A2)),
        ("RGB10A2UInt", whole(C::Hex, 4, N::UInt, Layout::Rgb10A2)),
        ("RG11B10Float", whole(C::Hex, 4, N::Float, Layout::Rg11B10)),
    ]
};

impl Format {
    pub(super) const WORDS: Self = channel(Class::Hex, 4, Numeric::UInt);

    pub(super) fn parse(node: &Node) -> Result<Self> {
        node.choice(FORMATS)
    }

    /// The numbers in a texel, given the `Channels`. A packed format has one for all its channels.
    pub(super) fn numbers(self, channels: Option<&Node>) -> Result<u32> {
        let Some(node) = channels else {
            return Ok(1);
        };
        let packed = match self.layout {
            None => return node.positive(),
            Some(Layout::Rgba { channels, .. }) => channels.into(),
            Some(Layout::Depth { .. }) => 1,
            Some(Layout::Bgr8 | Layout::Rg11B10) => 3,
            Some(Layout::Bgra8 | Layout::Rgb10A2) => 4,
        };
        match node.positive()? {
            given if given == 1 || given == packed => Ok(1),
            _ => Err(node.fault(format!(
                "this Format packs a texel into one number: give `Channels: {packed}`, or leave \
                 Channels out"
            ))),
        }
    }

    pub(super) fn texel(self, channels: u32) -> Option<TexelFormat> {
        let layout = match (self.layout, channels) {
            (Some(layout), 1) => layout,
            (None, 1..=4) => Layout::Rgba {
                channels: channels as u8,
                bits: 8 * self.scalar.size as u8,
            },
            _ => return None,
        };
        Some(TexelFormat {
            layout,
            numeric: self.numeric,
        })
    }

    pub(super) fn value(self, node: &Node) -> Result<u64> {
        self.scalar
            .parse(node.text()?)
            .map_err(|problem| node.fault(format!("the value does not fit its Format: {problem}")))
    }

    pub(super) fn bytes(self, list: &Node) -> Result<Vec<u8>> {
        self.check_notation(list)?;
        let items = list.list()?;
        let mut bytes = Vec::with_capacity(items.len() * self.scalar.size);
        for item in items {
            // An address is filled in once every buffer is known.
            let value = match item.value {
                Value::Mapping(_)
                    if self.scalar.size == Address::SIZE && self.scalar.float().is_none() =>
                {
                    0
                }
                Value::Mapping(_) => {
                    return Err(item.fault("expected a number; an address needs `Format: UInt64`"));
                }
                _ => self.value(item)?,
            };
            self.scalar.append(value, &mut bytes);
        }
        Ok(bytes)
    }

    /// Refuses halves such as `[0.5, 1]`, where the `1` would be bits and not the number one.
    pub(super) fn check_notation(self, list: &Node) -> Result<()> {
        if self.scalar != Scalar::new(Class::Float, 2) {
            return Ok(());
        }
        let is_real = |text: &str| text != "_" && parse_integer(text).is_none();
        let is_decimal = |text: &str| text.parse::<i64>().is_ok() && text != "0";
        match (find_scalar(list, &is_real), find_scalar(list, &is_decimal)) {
            (Some(_), Some(integer)) => Err(integer.fault(
                "a whole number is a Float16's bits; beside real numbers, write 1.0 or 0x3c00",
            )),
            _ => Ok(()),
        }
    }
}

/// The `Format` that has these texels, or else these numbers, with its numbers and its `Channels`.
pub(crate) fn format_name(
    scalar: Option<Scalar>,
    texel: Option<TexelFormat>,
) -> Option<(&'static str, Scalar, u32)> {
    let all = (FORMATS.iter()).flat_map(|it| (1..=4).map(move |channels| (it, channels)));
    let mut fitting = all.filter(|((_, format), channels)| match texel {
        Some(_) => format.texel(*channels) == texel,
        None => Some(format.scalar) == scalar,
    });
    let ((name, format), channels) = fitting.next()?;
    Some((name, format.scalar, channels))
}

fn find_scalar<'a>(node: &'a Node<'a>, wanted: &impl Fn(&str) -> bool) -> Option<&'a Node<'a>> {
    match &node.value {
        Value::Empty => None,
        Value::Scalar(text) => wanted(text).then_some(node),
        Value::List(items) => items.iter().find_map(|item| find_scalar(item, wanted)),
        Value::Mapping(entries) => entries
            .iter()
            .find_map(|entry| find_scalar(&entry.value, wanted)),
    }
}
