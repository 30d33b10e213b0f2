//! Reads the buffers out of what offloader prints, which is a log and then a YAML document.

use std::collections::HashMap;
use std::sync::Arc;

use super::buffers::lists;
use super::format::Format;
use crate::device::{Contents, Undefined};
use crate::finding::{Place, Related};
use crate::scalar::{Class, Scalar};
use crate::yaml::{self, Node, Result};

/// One item of `Buffers`.
#[derive(Debug)]
pub struct Printed {
    pub format: String,
    /// One for each element of its array.
    pub elements: Vec<Contents>,
    pub counters: Vec<Contents>,
}

/// The buffers by name. The error says what is wrong with the text.
pub fn read_printed(text: &str) -> std::result::Result<HashMap<String, Printed>, String> {
    let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines());
    let mut starts = (0..lines.len()).filter(|&at| lines[at].trim_end() == "---");
    let start = match (starts.next(), starts.next()) {
        (Some(start), None) => start,
        (None, _) => return Err("it printed no line `---` to start a YAML document".into()),
        _ => return Err("it printed more than one YAML document".into()),
    };
    let length = lines[start..]
        .iter()
        .position(|line| line.trim_end() == "...");
    let end = start + length.ok_or("its YAML document is cut short: no line `...` ends it")?;
    // The other keys are offloader's echo of its input, and may be ones that we do not know.
    let first = (start..end).find(|&at| lines[at].starts_with("Buffers:"));
    let first = first.ok_or("its YAML document has no `Buffers`")?;
    let past = (first + 1..end).find(|&at| lines[at].starts_with(char::is_alphabetic));
    let block = lines[first..past.unwrap_or(end)].join("\n");
    let buffers = yaml::read(&block).and_then(|root| {
        let mut buffers = HashMap::new();
        for node in root.fields(&["Buffers"])?.list("Buffers")? {
            let (name, buffer) = buffer(node)?;
            if buffers.insert(name, buffer).is_some() {
                return Err(node.fault("an earlier buffer has this name"));
            }
        }
        Ok(buffers)
    });
    buffers.map_err(|it| format!("line {}: {}", first + it.mark.line as usize + 1, it.message))
}

fn buffer(node: &Node) -> Result<(String, Printed)> {
    let keys = Vec::from_iter(node.entries()?.iter().map(|entry| entry.key.as_ref()));
    let fields = node.fields(&keys)?;
    let format = fields.require("Format")?;
    let scalar = Format::parse(format)?.scalar;
    let count = fields.optional("ArraySize", Node::positive)?.unwrap_or(1);
    let elements = lists(fields.require("Data")?, count as usize)?.iter();
    let counters = fields
        .get("Counter")
        .into_iter()
        .chain(fields.list("Counters")?);
    let counter = |it| contents(Scalar::new(Class::Unsigned, 4), std::slice::from_ref(it));
    let printed = Printed {
        format: format.text()?.into(),
        elements: elements
            .map(|it| contents(scalar, it.list()?))
            .collect::<Result<_>>()?,
        counters: counters.map(counter).collect::<Result<_>>()?,
    };
    Ok((fields.require("Name")?.text()?.into(), printed))
}

/// `crosslit exec` prints an undefined element as `poison`.
fn contents(scalar: Scalar, values: &[Node]) -> Result<Contents> {
    let origin = Arc::new(Related {
        message: "the device printed `poison` for it".into(),
        place: Place::default(),
        is_uninitialised: false,
    });
    let mut contents = Contents::default();
    for value in values {
        let start = contents.bytes.len();
        let bits = match (value.text()?, contents.undefined.last_mut()) {
            ("poison", Some(run)) if run.bytes.end == start => {
                run.bytes.end += scalar.size;
                0
            }
            ("poison", _) => {
                let (bytes, origin) = (start..start + scalar.size, origin.clone());
                contents.undefined.push(Undefined { bytes, origin });
                0
            }
            (text, _) => scalar.parse(text).map_err(|problem| value.fault(problem))?,
        };
        scalar.append(bits, &mut contents.bytes);
    }
    Ok(contents)
}
