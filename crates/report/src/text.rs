//! Keeps text from tests and tools from acting on whatever shows it.

use std::borrow::Cow;

/// Whether a character moves the cursor, starts an escape, reorders the text around it, or is
/// barred from XML.
fn acts(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Spells out every control character but line breaks and tabs.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if acts(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

pub(crate) fn one_line(text: &str) -> String {
    printable(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// The text, without its middle if it has more than about `most` bytes.
pub(crate) fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let start = text.floor_char_boundary(most * 3 / 4);
    let end = text.ceil_char_boundary(text.len() - most / 4);
    let (head, tail, gap) = (&text[..start], &text[end..], end - start);
    format!("{head} [{gap} bytes left out] {tail}").into()
}

/// For XML's text and attributes, and for HTML's.
pub(crate) fn markup(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

/// JSON that is safe to show in a terminal. It reads back as the same value.
pub(crate) fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let text = serde_json::to_string(value)?;
    if !text.contains(acts) {
        return Ok(text);
    }
    let escaped = text.chars().map(|c| match acts(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    });
    Ok(escaped.collect())
}

/// Such as `1 result` and `2 results`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelt_out() {
        assert_eq!(printable("a\x1b[2J\r\n\tb\r"), "a\\u{1b}[2J\n\tb\\r");
        assert_eq!(printable("\u{9b}\u{202e}é"), "\\u{9b}\\u{202e}é");
    }

    #[test]
    fn a_long_text_keeps_both_ends() {
        let text = format!("a{}z", "é".repeat(100));
        assert_eq!(shortened(&text, 16), "aééééé [188 bytes left out] éz");
    }
}
