//! Numeric literals, whose spelling and size depend on their type.

use std::fmt;

use super::float::{self, Format};
use crate::{FPEncoding, Instruction, Module, Op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NumberType {
    Unsigned(u8),
    Signed(u8),
    Float(Format),
}

impl NumberType {
    pub(super) const WORD: Self = Self::Unsigned(32);
    pub(super) const SINGLE: Self = Self::Float(float::SINGLE);

    /// The type that an instruction declares, if its literals can be spelt.
    pub(super) fn declared_by(opcode: Op, operands: &[u32]) -> Option<Self> {
        match (opcode, operands) {
            (Op::TypeInt, &[width @ 1..=64, 0]) => Some(Self::Unsigned(width as u8)),
            (Op::TypeInt, &[width @ 1..=64, _]) => Some(Self::Signed(width as u8)),
            (Op::TypeFloat, [width, encoding @ ..]) => {
                Format::of(*width, encoding.first().copied().map(FPEncoding)).map(Self::Float)
            }
            _ => None,
        }
    }

    /// The type of a constant's value, or of a switch's cases.
    pub(super) fn of_literals(module: &Module, instruction: Instruction) -> Option<Self> {
        let declaration = match instruction.result_type {
            Some(id) => module.definition(id),
            None => module.type_of(*instruction.operands.first()?),
        }?;
        Self::declared_by(declaration.opcode, declaration.operands)
    }

    /// The type of a literal for which the grammar gives none.
    pub(super) fn suggested_by(text: &[u8]) -> Self {
        match text {
            _ if text.contains(&b'.') => Self::SINGLE,
            [b'-', ..] => Self::Signed(32),
            _ => Self::WORD,
        }
    }

    fn word_count(self) -> usize {
        let width = match self {
            Self::Unsigned(width) | Self::Signed(width) => width.into(),
            Self::Float(format) => format.width(),
        };
        width.div_ceil(32) as usize
    }

    /// Appends a literal's words, unless it is malformed or does not fit.
    pub(super) fn encode(self, text: &[u8], words: &mut Vec<u32>) -> Option<()> {
        let bits = match self {
            Self::Float(format) => format.parse(str::from_utf8(text).ok()?)?,
            Self::Unsigned(width) => magnitude(text).filter(|&n| u128::from(n) >> width == 0)?,
            Self::Signed(width) => signed(text, width)? as u64,
        };
        words.extend(&[bits as u32, (bits >> 32) as u32][..self.word_count()]);
        Some(())
    }

    /// Appends a literal's text, unless it has the wrong number of words.
    pub(super) fn write(self, words: &[u32], out: &mut Vec<u8>) -> Option<()> {
        let (bits, extended) = match (words, self.word_count()) {
            (&[low], 1) => (u64::from(low), i64::from(low as i32)),
            (&[low, high], 2) => {
                let bits = u64::from(high) << 32 | u64::from(low);
                (bits, bits as i64)
            }
            _ => return None,
        };
        match self {
            Self::Unsigned(_) => write_integer(bits, out),
            Self::Signed(_) => write_integer(extended, out),
            Self::Float(format) => format.write(bits, out),
        }
        Some(())
    }
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(width) => write!(f, "an unsigned {width}-bit integer"),
            Self::Signed(width) => write!(f, "a signed {width}-bit integer"),
            Self::Float(format) => write!(f, "a {}-bit float", format.width()),
        }
    }
}

#[inline]
pub(super) fn write_integer(value: impl itoa::Integer, out: &mut Vec<u8>) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Reads an unsigned integer as C spells it: decimal, octal or hexadecimal.
pub(super) fn magnitude(text: &[u8]) -> Option<u64> {
    let (radix, digits) = match text.strip_prefix(b"+").unwrap_or(text) {
        [] => return None,
        [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => (16, digits),
        [b'0', digits @ ..] => (8, digits),
        digits => (10, digits),
    };
    digits.iter().try_fold(0_u64, |value, &digit| {
        let digit = char::from(digit).to_digit(radix)?;
        value.checked_mul(radix.into())?.checked_add(digit.into())
    })
}

fn signed(text: &[u8], width: u8) -> Option<i64> {
    let limit = 1_i128 << (width - 1);
    let value = match text {
        [b'-', b'+', ..] => return None,
        [b'-', digits @ ..] => -i128::from(magnitude(digits)?),
        // A hexadecimal literal gives the bits, of which the top one is the sign.
        [b'0', b'x' | b'X', ..] => match i128::from(magnitude(text)?) {
            bits if (limit..2 * limit).contains(&bits) => bits - 2 * limit,
            bits => bits,
        },
        _ => i128::from(magnitude(text)?),
    };
    (-limit..limit).contains(&value).then_some(value as i64)
}
