//! The numbers in a buffer. A value is its bits, in the low end of a `u64`.

use std::cmp::Ordering;

use numerics::float::{DOUBLE, FloatFormat, HALF, Rounding, SINGLE};

use crate::yaml::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub class: Class,
    /// The size in bytes: 1, 2, 4 or 8, and at least 2 for a float.
    pub size: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unsigned,
    Signed,
    /// Unsigned, and shown in hexadecimal.
    Hex,
    Float,
}

impl Scalar {
    pub const F64: Self = Self::new(Class::Float, 8);

    pub const fn new(class: Class, size: usize) -> Self {
        Self { class, size }
    }

    pub fn float(self) -> Option<FloatFormat> {
        (self.class == Class::Float).then_some(match self.size {
            2 => HALF,
            4 => SINGLE,
            _ => DOUBLE,
        })
    }

    /// The value with every bit set.
    pub fn mask(self) -> u64 {
        u64::MAX >> self.unused_bits()
    }

    fn unused_bits(self) -> u32 {
        64 - 8 * self.size as u32
    }

    /// The value at the start of `bytes`, which must hold one.
    pub fn load(self, bytes: &[u8]) -> u64 {
        let bytes = bytes[..self.size].iter().rev();
        bytes.fold(0, |bits, byte| bits << 8 | u64::from(*byte))
    }

    pub fn append(self, bits: u64, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(&bits.to_le_bytes()[..self.size]);
    }

    pub(crate) fn integer(self, bits: u64) -> i128 {
        match self.class {
            Class::Signed => ((bits << self.unused_bits()) as i64 >> self.unused_bits()).into(),
            _ => bits.into(),
        }
    }

    /// The least and the greatest value.
    pub(crate) fn integer_range(self) -> (i128, i128) {
        match self.class {
            Class::Signed => (self.integer(self.mask() / 2 + 1), (self.mask() / 2).into()),
            _ => (0, self.mask().into()),
        }
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.float() {
            Some(format) => format.decode(bits),
            None => self.integer(bits) as f64,
        }
    }

    pub fn compare(self, left: u64, right: u64) -> Option<Ordering> {
        match self.float() {
            Some(format) => format.decode(left).partial_cmp(&format.decode(right)),
            None => Some(self.integer(left).cmp(&self.integer(right))),
        }
    }

    /// Reads a number as LLVM does. An integer given for a half is its bits.
    pub(crate) fn parse(self, text: &str) -> Result<u64, String> {
        let integer = || parse_integer(text);
        if let Some(format) = self
            .float()
            .filter(|_| self.size > 2 || integer().is_none())
        {
            return parse_float(format, text)
                .ok_or_else(|| format!("{} is not a number", quote(text)));
        }
        let (min, max) = self.integer_range();
        match integer() {
            Some(value) if (min..=max).contains(&value) => Ok(value as u64 & self.mask()),
            _ => Err(format!(
                "{} is not a whole number from {min} to {max}",
                quote(text)
            )),
        }
    }

    /// The value for a message. A float has the digits that tell it from its neighbours, and its bits.
    pub fn show(self, bits: u64) -> String {
        let width = 2 + 2 * self.size;
        match (self.class, self.size) {
            (Class::Float, 8) => format!("{:?} ({bits:#0width$x})", self.real(bits)),
            (Class::Float, _) => format!("{:?} ({bits:#0width$x})", self.real(bits) as f32),
            (Class::Hex, _) => format!("{bits:#0width$x}"),
            _ => self.integer(bits).to_string(),
        }
    }

    /// The value as LLVM's YAML writer gives it.
    pub(crate) fn show_as_llvm(self, bits: u64) -> String {
        match (self.class, self.size) {
            (Class::Hex, _) | (Class::Float, 2) => format!("0x{bits:X}"),
            (Class::Float, _) => printf_g(self.real(bits)),
            _ => self.integer(bits).to_string(),
        }
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// An integer in C's notation: a leading `0` means octal.
pub(crate) fn parse_integer(text: &str) -> Option<i128> {
    let (negative, text) = split_sign(text);
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', _, ..] => (8, &text[1..]),
        _ => (10, text),
    };
    let magnitude = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    Some(if negative {
        -i128::from(magnitude)
    } else {
        magnitude.into()
    })
}

/// What `strtod` accepts, and YAML's `.inf` and `.nan`.
fn parse_float(format: FloatFormat, text: &str) -> Option<u64> {
    let (negative, text) = split_sign(text);
    let magnitude = match text.as_bytes() {
        [b'+' | b'-', ..] => return None,
        [b'0', b'x' | b'X', ..] => parse_hex_float(format, &text[2..])?,
        [b'.', b'i' | b'I' | b'n' | b'N', ..] => {
            format.encode(text[1..].parse().ok()?, Rounding::NearestEven)
        }
        _ if format == SINGLE => text.parse::<f32>().ok()?.to_bits().into(),
        _ => format.encode(text.parse().ok()?, Rounding::NearestEven),
    };
    Some(magnitude | if negative { format.sign_bit() } else { 0 })
}

fn parse_hex_float(format: FloatFormat, text: &str) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = 0;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if significand >> 60 == 0 {
            significand = significand << 4 | digit;
        } else {
            // Digits past the 60th bit only decide which side of a tie the value is on.
            significand |= u64::from(digit != 0);
            exponent += 4;
        }
    }
    let exponent = exponent.clamp(-4096, 4096) as i32;
    (whole.len() + fraction.len() > 0)
        .then(|| format.round(false, significand, exponent, Rounding::NearestEven))
}

/// C's `%g`: six significant digits, without trailing zeros.
fn printf_g(value: f64) -> String {
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let trim = |digits: &str| match digits.contains('.') {
        true => digits
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{value:.5e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trim(digits)),
    }
}
