//! What a failure is shown with. It travels in the JSON, so a page made from shards has it too.

pub use pipeline::Difference;
use serde::{Deserialize, Serialize};

/// The bytes of one text that are kept.
const EXCERPT_BYTES: usize = 48 << 10;
const MOST_MARKS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exhibits {
    /// The test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Excerpt>,
    /// What the compiler made of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listings: Vec<Excerpt>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<Difference>,
}

/// A text, or of a long one the lines around its first mark.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excerpt {
    pub name: String,
    pub text: String,
    pub first_line: usize,
    /// The lines of the whole text.
    pub lines: usize,
    pub marks: Vec<Mark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    /// In the whole text, from 1.
    pub line: usize,
    pub note: String,
    /// The line is not the one at fault, but bears on it, as the other access of a race does.
    pub related: bool,
}

impl Exhibits {
    /// About how much room they take.
    pub fn bytes(&self) -> usize {
        let texts = self
            .source
            .iter()
            .chain(&self.listings)
            .map(|it| it.text.len());
        let buffers = self.buffers.iter().map(|buffer| {
            let picture = buffer.picture.as_ref().map_or(0, |it| it.texels.len());
            picture + 80 * buffer.rows.iter().map(Vec::len).sum::<usize>()
        });
        texts.chain(buffers).sum()
    }
}

impl Excerpt {
    pub fn new(name: String, text: &str, marks: impl Iterator<Item = Mark>) -> Self {
        let lines: Vec<_> = (text.trim_start_matches('\u{feff}').lines())
            .map(|line| &line[..line.floor_char_boundary(EXCERPT_BYTES / 16)])
            .collect();
        let mut kept: Vec<Mark> = Vec::new();
        for mark in marks.filter(|mark| mark.line <= lines.len()) {
            if kept.len() < MOST_MARKS && !kept.contains(&mark) {
                kept.push(mark);
            }
        }
        let centre = kept.first().map_or(0, |mark| mark.line - 1);
        let (mut start, mut end, mut bytes) = (centre, centre, 0);
        while bytes < EXCERPT_BYTES && end - start < lines.len() {
            if let Some(line) = lines.get(end) {
                (end, bytes) = (end + 1, bytes + line.len() + 1);
            }
            if start > 0 {
                (start, bytes) = (start - 1, bytes + lines[start - 1].len() + 1);
            }
        }
        kept.retain(|mark| (start..end).contains(&(mark.line - 1)));
        Self {
            name,
            text: lines[start..end].join("\n"),
            first_line: start + 1,
            lines: lines.len(),
            marks: kept,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_the_lines_around_its_first_mark() {
        let text: String = (1..=100_000).map(|line| format!("{line}\r\n")).collect();
        let marks = [70_000, 70_000, 3, 100_001].map(|line| Mark {
            line,
            note: String::new(),
            related: false,
        });
        let excerpt = Excerpt::new("a".into(), &text, marks.into_iter());
        let marked = excerpt.text.lines().nth(70_000 - excerpt.first_line);
        assert_eq!((marked, excerpt.lines), (Some("70000"), 100_000));
        assert_eq!(excerpt.marks.len(), 1);
        assert!(excerpt.text.len() < EXCERPT_BYTES + 20);
    }
}
