//! `Shaders`, and the constants that a dispatch gives one.

use std::collections::HashSet;

use super::contents::lay_out;
use super::format::Format;
use crate::job::Specialization;
use crate::limits;
use crate::yaml::{Node, Result};

const OTHER_STAGES: [&str; 13] = [
    "Vertex",
    "Hull",
    "Domain",
    "Geometry",
    "Pixel",
    "Amplification",
    "Mesh",
    "RayGeneration",
    "Miss",
    "ClosestHit",
    "AnyHit",
    "Intersection",
    "Callable",
];

#[derive(Clone, Default)]
pub(super) struct Shader<'a> {
    pub entry: Option<&'a str>,
    pub specialization: Vec<Specialization>,
}

/// The first stage in `Shaders` that is not compute.
pub(super) fn other_stage<'a>(shaders: &'a Node<'a>) -> Option<&'a str> {
    let entries = shaders
        .list()
        .ok()?
        .iter()
        .filter_map(|shader| shader.entries().ok())
        .flatten();
    let mut stages = entries
        .filter(|entry| entry.key == "Stage")
        .filter_map(|entry| entry.value.scalar());
    stages.find(|stage| OTHER_STAGES.contains(stage))
}

fn compute_stage(node: &Node) -> Result<()> {
    node.choice(&[("Compute", ())])
}

pub(super) fn shader<'a>(node: &'a Node<'a>) -> Result<Shader<'a>> {
    let fields = node.fields(&["Stage", "Entry", "SpecializationConstants"])?;
    fields.optional("Stage", compute_stage)?;
    Ok(Shader {
        entry: fields.optional("Entry", Node::text)?,
        specialization: fields
            .optional("SpecializationConstants", specialization)?
            .unwrap_or_default(),
    })
}

/// The messages are offloader's, since tests match them.
pub(super) fn specialization(list: &Node) -> Result<Vec<Specialization>> {
    let mut seen = HashSet::new();
    let constant = |node: &Node| {
        let fields = node.fields(&["ConstantID", "Type", "Value"])?;
        let id = fields.require("ConstantID")?.count()?;
        if !seen.insert(id) {
            return Err(node.fault(format!(
                "Test configuration contains multiple entries for specialization constant ID {id}."
            )));
        }
        let (kind, value) = (fields.require("Type")?, fields.require("Value")?);
        let (scalar, text) = (Format::parse(kind)?.scalar, value.text()?);
        let parsed = scalar.parse(text).ok();
        let (name, bits) = match kind.text()? {
            "Bool" => (
                "bool".to_owned(),
                parsed
                    .filter(|bits| *bits < 2)
                    .or(text.parse::<bool>().ok().map(u64::from)),
            ),
            "Float32" => ("float".to_owned(), parsed),
            "Float64" => ("double".to_owned(), parsed),
            other => (other.to_lowercase(), parsed),
        };
        let bits = bits.ok_or_else(|| {
            value.fault(format!(
                "Invalid {name} value for specialization constant '{}'",
                text.escape_debug()
            ))
        })?;
        Ok(Specialization {
            id,
            bytes: bits.to_le_bytes()[..scalar.size].to_vec(),
        })
    };
    list.list()?.iter().map(constant).collect()
}

pub(super) fn push_constants(blocks: &Node) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for block in blocks.list()? {
        let block = block.fields(&["Stage", "Values"])?;
        block.optional("Stage", compute_stage)?;
        let (values, most) = (block.require("Values")?, limits::PUSH_CONSTANT_BYTES);
        lay_out(values, &mut bytes, most, "bytes of push constants")?;
    }
    Ok(bytes)
}
