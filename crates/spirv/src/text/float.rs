//! Float literals. Rounding and spelling are those of SPIRV-Tools: a hexadecimal literal, and a
//! decimal one of a type narrower than 32 bits, are cut toward zero. Infinities and NaNs are
//! written in hexadecimal with an exponent one past the largest.

use std::io::Write;

use crate::FPEncoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub(super) const SINGLE: Format = Format::new(8, 23);
const DOUBLE: Format = Format::new(11, 52);
/// This one has no infinities: its largest exponent holds numbers, and one NaN.
const E4M3: Format = Format::new(4, 3);

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
        }
    }

    pub(super) fn of(width: u32, encoding: Option<FPEncoding>) -> Option<Self> {
        match (width, encoding) {
            (16, None) => Some(Self::new(5, 10)),
            (32, None) => Some(SINGLE),
            (64, None) => Some(DOUBLE),
            (16, Some(FPEncoding::BFloat16KHR)) => Some(Self::new(8, 7)),
            (8, Some(FPEncoding::Float8E4M3EXT)) => Some(E4M3),
            (8, Some(FPEncoding::Float8E5M2EXT)) => Some(Self::new(5, 2)),
            _ => None,
        }
    }

    pub(super) fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    /// The bits of the largest exponent, in their place.
    fn top(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub(super) fn parse(self, text: &str) -> Option<u64> {
        let (sign, digits) = match text.strip_prefix('-') {
            Some(digits) => (self.sign_bit(), digits),
            None => (0, text.strip_prefix('+').unwrap_or(text)),
        };
        let magnitude = match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => self.parse_hexadecimal(&digits[2..]),
            [b'0'..=b'9' | b'.', ..] => self.parse_decimal(digits),
            _ => None,
        };
        Some(sign | magnitude?)
    }

    fn parse_decimal(self, digits: &str) -> Option<u64> {
        if self == DOUBLE {
            return digits
                .parse()
                .ok()
                .filter(|x: &f64| x.is_finite())
                .map(f64::to_bits);
        }
        let single = digits.parse().ok().filter(|x: &f32| x.is_finite())?;
        let (significand, exponent) = SINGLE.split(single.to_bits().into());
        let bits = self.join(significand, exponent);
        let fits = if self == E4M3 {
            single <= 448.0
        } else {
            bits < self.top()
        };
        fits.then_some(bits)
    }

    fn parse_hexadecimal(self, digits: &str) -> Option<u64> {
        let (mantissa, power) = digits.split_once('p')?;
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut exponent = i64::from(power.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
        let mut significand = 0_u64;
        for digit in whole.chars().chain(fraction.chars()) {
            let digit = u64::from(digit.to_digit(16)?);
            if significand >> 60 == 0 {
                significand = significand << 4 | digit;
            } else {
                exponent += 4;
            }
        }
        Some(self.join(significand, exponent))
    }

    /// A magnitude as a significand and the power of two that scales it.
    fn split(self, bits: u64) -> (u64, i64) {
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let field = ((bits & self.top()) >> self.fraction_bits) as i64;
        let significand = fraction | u64::from(field != 0) << self.fraction_bits;
        (
            significand,
            field.max(1) - self.bias() - i64::from(self.fraction_bits),
        )
    }

    /// The inverse of [`Format::split`], cutting toward zero.
    fn join(self, significand: u64, exponent: i64) -> u64 {
        if significand == 0 {
            return 0;
        }
        let spare = significand.leading_zeros();
        let field = exponent + i64::from(63 - spare) + self.bias();
        if field > 2 * self.bias() + 1 {
            // An infinity, whose bits spirv-as writes even in the format that has none.
            return self.top();
        }
        let dropped = i64::from(63 - self.fraction_bits) + (1 - field).max(0);
        let kept = if dropped < 64 {
            significand << spare >> dropped
        } else {
            0
        };
        // The leading one of a normal number carries into the exponent's field.
        (((field.max(1) - 1) as u64) << self.fraction_bits) + kept
    }

    pub(super) fn write(self, bits: u64, out: &mut Vec<u8>) {
        if bits & self.sign_bit() != 0 {
            out.push(b'-');
        }
        let bits = bits & (self.sign_bit() - 1);
        let field = bits & self.top();
        let is_plain = bits == 0 || (field != 0 && field != self.top());
        match self {
            SINGLE if is_plain => write_decimal(f32::from_bits(bits as u32).into(), 9, out),
            DOUBLE if is_plain => write_decimal(f64::from_bits(bits), 17, out),
            _ => self.write_hexadecimal(bits, out),
        }
    }

    fn write_hexadecimal(self, bits: u64, out: &mut Vec<u8>) {
        let (significand, exponent) = self.split(bits);
        if significand == 0 {
            return out.extend(b"0x0p+0");
        }
        let spare = significand.leading_zeros();
        let fraction = format!("{:016x}", significand << spare << 1);
        let fraction = fraction.trim_end_matches('0');
        let point = if fraction.is_empty() { "" } else { "." };
        let _ = write!(
            out,
            "0x1{point}{fraction}p{:+}",
            exponent + i64::from(63 - spare)
        );
    }
}

/// Writes as C's `%.{precision}g` does.
fn write_decimal(value: f64, precision: i32, out: &mut Vec<u8>) {
    if value < 1e9 && f64::from(value as u32) == value {
        return out.extend(itoa::Buffer::new().format(value as u32).as_bytes());
    }
    let scientific = format!("{value:.*e}", precision as usize - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let mantissa = mantissa.trim_end_matches('0').trim_end_matches('.');
    if !(-4..precision).contains(&exponent) {
        let _ = write!(out, "{mantissa}e{exponent:+03}");
        return;
    }
    let digits = mantissa.replace('.', "");
    let _ = match usize::try_from(exponent).map(|exponent| exponent + 1) {
        Ok(whole) if whole < digits.len() => {
            write!(out, "{}.{}", &digits[..whole], &digits[whole..])
        }
        Ok(whole) => write!(out, "{digits:0<whole$}"),
        Err(_) => write!(out, "0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
    };
}
