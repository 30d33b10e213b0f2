//! The formats of OpenCL C's `printf` and of `debugPrintfEXT`: those of C, and `%v4f` for a vector.

use crate::arithmetic::{Number, Width};

/// The greatest width or precision of a conversion.
const FIELD_LIMIT: usize = 4096;

/// A scalar, or one component of a vector.
#[derive(Clone, Copy)]
pub(crate) struct Argument {
    pub bits: u64,
    pub width: Width,
    pub number: Number,
}

struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    components: Option<usize>,
    length: &'a str,
    letter: char,
}

/// The first argument points to the format. `string` follows a pointer. The error says what is undefined.
pub(crate) fn format(
    mut arguments: impl Iterator<Item = Argument>,
    string: impl Fn(u64) -> Option<String>,
) -> Result<String, String> {
    let format = arguments.next().and_then(|it| string(it.bits));
    let format = format.ok_or("the format is not a constant string")?;
    let (mut rest, mut text) = (format.as_str(), String::new());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        rest = after;
        let conversion = Conversion::read(&mut rest);
        let spelling = &after[..after.len() - rest.len()];
        let fault = |what: &str| format!("`%{}` {what}", spelling.escape_debug());
        let conversion = conversion.ok_or_else(|| fault("is no conversion"))?;
        if conversion.letter == '%' {
            text.push('%');
            continue;
        }
        for component in 0..conversion.components.unwrap_or(1) {
            let argument = arguments.next().ok_or_else(|| fault("has no argument"))?;
            let field = conversion.write(argument, &string);
            text += if component > 0 { "," } else { "" };
            text += &field.ok_or_else(|| fault("has an argument of another kind"))?;
        }
    }
    Ok(text + rest)
}

impl<'a> Conversion<'a> {
    /// Takes what follows a `%` from `rest`.
    fn read(rest: &mut &'a str) -> Option<Self> {
        let take = |rest: &mut &'a str, set: &str| {
            let taken;
            (taken, *rest) = rest.split_at(rest.find(|c| !set.contains(c)).unwrap_or(rest.len()));
            taken
        };
        let number = |rest: &mut &'a str| match take(rest, "0123456789") {
            "" => 0,
            digits => digits.parse().unwrap_or(usize::MAX).min(FIELD_LIMIT),
        };
        let after = |rest: &mut &'a str, mark| {
            *rest = rest.strip_prefix(mark)?;
            Some(number(rest))
        };
        let conversion = Self {
            flags: take(rest, "-+ #0"),
            width: number(rest),
            precision: after(rest, '.'),
            components: after(rest, 'v'),
            length: take(rest, "hl"),
            letter: rest.chars().next()?,
        };
        *rest = &rest[conversion.letter.len_utf8()..];
        "diouxXfFeEgGaAcsp%"
            .contains(conversion.letter)
            .then_some(conversion)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, it: Argument, string: impl Fn(u64) -> Option<String>) -> Option<String> {
        let letter = self.letter.to_ascii_lowercase();
        if "fega".contains(letter) != (it.number == Number::Float) {
            return None;
        }
        let width = match self.length {
            "hh" => it.width.min(Width::BYTE),
            "h" => it.width.min(Width::HALF),
            _ => it.width,
        };
        let (is_negative, prefix, body, takes_zeros) = match letter {
            's' => {
                let text = string(it.bits)?;
                let kept = text.chars().take(self.precision.unwrap_or(usize::MAX));
                (None, "", kept.collect(), false)
            }
            'c' => (None, "", char::from(it.bits as u8).into(), false),
            'p' => (None, "0x", format!("{:x}", it.bits), false),
            'd' | 'i' => {
                let value = width.signed(width.wrap(it.bits));
                let digits = self.digits(value.unsigned_abs().to_string());
                (Some(value < 0), "", digits, self.precision.is_none())
            }
            'o' | 'u' | 'x' => {
                let value = width.wrap(it.bits);
                let (prefix, digits) = match letter {
                    'o' => ("0", self.digits(format!("{value:o}"))),
                    'x' => ("0x", self.digits(format!("{value:x}"))),
                    _ => ("", self.digits(value.to_string())),
                };
                let is_marked = self.has('#') && value != 0 && !digits.starts_with(prefix);
                (
                    None,
                    if is_marked { prefix } else { "" },
                    digits,
                    self.precision.is_none(),
                )
            }
            _ => {
                let value = it.width.float(it.bits);
                let prefix = if letter == 'a' && value.is_finite() {
                    "0x"
                } else {
                    ""
                };
                let is_negative = value.is_sign_negative() && !value.is_nan();
                (
                    Some(is_negative),
                    prefix,
                    self.float(value.abs()),
                    value.is_finite(),
                )
            }
        };
        let sign = match is_negative {
            Some(true) => "-",
            Some(false) if self.has('+') => "+",
            Some(false) if self.has(' ') => " ",
            _ => "",
        };
        let room = (self.width).saturating_sub(sign.len() + prefix.len() + body.chars().count());
        let field = match (self.has('-'), self.has('0') && takes_zeros) {
            (true, _) => format!("{sign}{prefix}{body}{}", " ".repeat(room)),
            (_, true) => format!("{sign}{prefix}{}{body}", "0".repeat(room)),
            _ => format!("{}{sign}{prefix}{body}", " ".repeat(room)),
        };
        Some(if self.letter == letter {
            field
        } else {
            field.to_uppercase()
        })
    }

    /// An integer's digits, at the conversion's precision.
    fn digits(&self, digits: String) -> String {
        let count = self.precision.unwrap_or(1);
        format!("{:0>count$}", digits.trim_start_matches('0'))
    }

    /// A value that has no sign.
    fn float(&self, value: f64) -> String {
        if !value.is_finite() {
            return if value.is_nan() { "nan" } else { "inf" }.into();
        }
        let (letter, precision) = (
            self.letter.to_ascii_lowercase(),
            self.precision.unwrap_or(6),
        );
        let scientific = |precision: usize| {
            let text = format!("{value:.precision$e}");
            let (digits, power) = text.split_once('e').unwrap_or_default();
            (digits.to_owned(), power.parse::<i32>().unwrap_or(0))
        };
        let with_power = |(digits, power): (String, i32)| (digits, format!("e{power:+03}"));
        let fixed = |precision: usize| (format!("{value:.precision$}"), String::new());
        let (mut digits, suffix) = match letter {
            'f' => fixed(precision),
            'e' => with_power(scientific(precision)),
            'a' => hexadecimal(value, self.precision),
            _ => match scientific(precision.max(1) - 1) {
                (_, power) if (-4..precision.max(1) as i32).contains(&power) => {
                    fixed((precision.max(1) as i32 - 1 - power) as usize)
                }
                both => with_power(both),
            },
        };
        if self.has('#') && !digits.contains('.') {
            digits.push('.');
        } else if letter == 'g' && !self.has('#') && digits.contains('.') {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        digits + &suffix
    }
}

/// The digits and the exponent of `%a`.
fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
    let power = if value == 0.0 {
        0
    } else {
        biased.max(1) as i32 - 1023
    };
    let needed = DIGITS - (fraction.trailing_zeros() as usize / 4).min(DIGITS);
    let count = precision.unwrap_or(needed);
    let (kept, whole) = (count.min(DIGITS), u64::from(biased > 0) << 52 | fraction);
    let rounded = (whole as f64 / (1_u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let all = format!("{rounded:0width$x}", width = kept + 1);
    let (first, rest) = all.split_at(1);
    let point = if count > 0 { "." } else { "" };
    (
        format!("{first}{point}{rest:0<count$}"),
        format!("p{power:+}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(text: &str, values: &[Argument]) -> Result<String, String> {
        let string = |pointer| Some([text, "word"].get(pointer as usize)?.to_string());
        format([integer(0)].iter().chain(values).copied(), string)
    }

    fn integer(value: i32) -> Argument {
        Argument {
            bits: (value as u32).into(),
            width: Width::WORD,
            number: Number::Signed,
        }
    }

    fn float(value: f64) -> Argument {
        Argument {
            bits: value.to_bits(),
            width: Width::LONG,
            number: Number::Float,
        }
    }

    #[test]
    fn conversions_are_written_as_c_writes_them() {
        for (text, value, expected) in [
            ("%5d|%%", integer(-42), "  -42|%"),
            ("%-+5d|", integer(42), "+42  |"),
            ("%05d", integer(-42), "-0042"),
            ("%.0d|", integer(0), "|"),
            ("%u", integer(-1), "4294967295"),
            ("%hhd", integer(255), "-1"),
            ("%#06X", integer(255), "0X00FF"),
            ("%#o", integer(8), "010"),
            ("%c", integer(65), "A"),
            ("%6.2s", integer(1), "    wo"),
            ("%f", float(-0.0), "-0.000000"),
            ("%.0f", float(2.5), "2"),
            ("%08.2f", float(-1.005), "-0001.00"),
            ("%E", float(12345.678), "1.234568E+04"),
            ("%g", float(100000.0), "100000"),
            ("%g", float(999999.5), "1e+06"),
            ("%g", float(0.0001234), "0.0001234"),
            ("%#.3g", float(1.0), "1.00"),
            ("%a", float(10.0), "0x1.4p+3"),
            ("%.1a", float(1.97), "0x2.0p+0"),
            ("%a", float(0.0), "0x0p+0"),
            ("%05f", float(f64::INFINITY), "  inf"),
        ] {
            assert_eq!(printed(text, &[value]).unwrap(), expected, "{text}");
        }
        let pair = [float(1.0), float(2.5)];
        assert_eq!(printed("%.1v2hlf", &pair).unwrap(), "1.0,2.5");
    }

    #[test]
    fn a_conversion_without_its_argument_is_undefined() {
        for (text, why) in [
            ("%d %d", "`%d` has no argument"),
            ("%f", "`%f` has an argument of another kind"),
            ("%s", "`%s` has an argument of another kind"),
            ("%n", "`%n` is no conversion"),
        ] {
            assert_eq!(printed(text, &[integer(7)]).unwrap_err(), why);
        }
    }
}
