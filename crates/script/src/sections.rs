//! split-file's sections: the parts of a file that `//--- NAME` lines separate.

use std::collections::HashSet;

use crate::COUNT_LIMIT;

/// One named part of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section<'a, Text: ?Sized = str> {
    pub name: &'a str,
    /// Everything up to the next separator, line ends included.
    pub text: &'a Text,
    /// The line of the file, from 1, on which `text` starts.
    pub line: usize,
}

/// A separator that cannot name a section.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SectionError {
    pub line: usize,
    pub message: String,
}

/// The sections of a text, in order; none if it has no separator. A separator is `//` or any one
/// character, then `--- `, then the name. Text before the first belongs to no section. Unlike
/// split-file, this ignores spaces around a name.
pub fn sections(text: &str) -> Result<Vec<Section<'_>>, SectionError> {
    let sections = split(text.as_bytes(), <[u8]>::trim_ascii)?.into_iter();
    Ok(sections
        .map(|section| Section {
            name: section.name,
            text: str::from_utf8(section.text).expect("whole lines of a string are a string"),
            line: section.line,
        })
        .collect())
}

pub(crate) fn byte_sections(text: &[u8]) -> Result<Vec<Section<'_, [u8]>>, SectionError> {
    split(text, |name| name)
}

/// `tidy` is applied to each name.
fn split(text: &[u8], tidy: fn(&[u8]) -> &[u8]) -> Result<Vec<Section<'_, [u8]>>, SectionError> {
    let mut rest = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    let mut sections: Vec<Section<'_, [u8]>> = Vec::new();
    let mut names = HashSet::new();
    let mut line = 0;
    while !rest.is_empty() {
        let length = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        let (content, after) = rest.split_at(length);
        line += 1;
        if let Some(name) = separator(content).map(tidy) {
            let error = |message: &str| SectionError {
                line,
                message: message.to_owned(),
            };
            let name = str::from_utf8(name).map_err(|_| error("part name is not UTF-8"))?;
            if sections.len() == COUNT_LIMIT {
                return Err(error(&format!("a file has at most {COUNT_LIMIT} parts")));
            } else if name.is_empty() {
                return Err(error("empty part name"));
            } else if name.trim_ascii() != name {
                return Err(error("part name cannot have leading or trailing space"));
            } else if !names.insert(name) {
                let separator = String::from_utf8_lossy(content.trim_ascii_end());
                return Err(error(&format!("'{separator}' occurs more than once")));
            }
            if let Some(last) = sections.last_mut() {
                last.text = &last.text[..last.text.len() - rest.len()];
            }
            sections.push(Section {
                name,
                text: after,
                line: line + 1,
            });
        }
        rest = after;
    }
    Ok(sections)
}

fn separator(line: &[u8]) -> Option<&[u8]> {
    let marked = line.strip_prefix(b"//").or(line.get(1..))?;
    let name = marked.strip_prefix(b"--- ")?;
    let name = name.strip_suffix(b"\n").unwrap_or(name);
    Some(name.strip_suffix(b"\r").unwrap_or(name))
}
