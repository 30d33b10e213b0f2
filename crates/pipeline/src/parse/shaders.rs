//! `Shaders`, and the constants that a step gives one.

use std::collections::{HashMap, HashSet};

use super::contents::{Addresses, lay_out};
use super::format::Format;
use crate::job::{ModuleId, Specialization};
use crate::limits;
use crate::shader::{Entry, Shader, ShaderStage, WantedEntry};
use crate::yaml::{Fields, Node, Result, quote};

const STAGES: &[(&str, ShaderStage)] = &[
    ("Compute", ShaderStage::Compute),
    ("Vertex", ShaderStage::Vertex),
    ("Hull", ShaderStage::Hull),
    ("Domain", ShaderStage::Domain),
    ("Geometry", ShaderStage::Geometry),
    ("Pixel", ShaderStage::Fragment),
    ("Amplification", ShaderStage::Task),
    ("Mesh", ShaderStage::Mesh),
];

/// What `Stage` calls it.
pub fn stage_name(stage: ShaderStage) -> &'static str {
    let named = STAGES.iter().find(|it| it.1 == stage);
    named.map_or("", |it| it.0)
}

const RAY_STAGES: [&str; 6] = [
    "RayGeneration",
    "Miss",
    "ClosestHit",
    "AnyHit",
    "Intersection",
    "Callable",
];

/// The shaders of a pipeline, each of which is a module.
pub(super) struct Modules<'a> {
    shaders: Vec<Shader>,
    by_entry: HashMap<(String, ShaderStage), usize>,
    /// `Shaders` lists them all. Otherwise a step adds those that it runs.
    is_listed: bool,
    /// The entry points of the test's source.
    declared: &'a [Entry],
}

impl<'a> Modules<'a> {
    pub(super) fn read(root: Fields, declared: &'a [Entry]) -> Result<Self> {
        let mut modules = Self {
            shaders: Vec::new(),
            by_entry: HashMap::new(),
            is_listed: !root.list("Shaders")?.is_empty(),
            declared,
        };
        for node in root.list("Shaders")? {
            let fields = node.fields(&["Stage", "Entry", "SpecializationConstants"])?;
            let stage = fields.optional("Stage", stage)?;
            let entry = fields.optional("Entry", Node::text)?;
            let constants = fields.optional("SpecializationConstants", specialization)?;
            let shader = modules.add(stage.unwrap_or(ShaderStage::Compute), entry);
            shader.specialization = constants.unwrap_or_default();
        }
        Ok(modules)
    }

    fn add(&mut self, stage: ShaderStage, entry: Option<&str>) -> &mut Shader {
        let index = self.shaders.len();
        (self.by_entry).extend(entry.map(|name| ((name.to_owned(), stage), index)));
        self.shaders.push(Shader {
            entry: entry.map(str::to_owned),
            ..Shader::new(stage, ModuleId(index))
        });
        &mut self.shaders[index]
    }

    fn named(&mut self, stage: ShaderStage, name: &str) -> Option<Shader> {
        match self.by_entry.get(&(name.to_owned(), stage)) {
            Some(&index) => Some(self.shaders[index].clone()),
            None => (!self.is_listed).then(|| self.add(stage, Some(name)).clone()),
        }
    }

    /// The stages that the steps can choose from.
    fn stages(&self) -> Vec<ShaderStage> {
        match self.is_listed {
            true => self.shaders.iter().map(|it| it.stage).collect(),
            false => self.declared.iter().map(|it| it.stage).collect(),
        }
    }

    /// Whether there are shaders, and all are for drawing.
    pub(super) fn only_draw(&self) -> bool {
        let stages = self.stages();
        !stages.is_empty() && !stages.contains(&ShaderStage::Compute)
    }

    pub(super) fn of_dispatch(&mut self, step: Fields) -> Result<Shader> {
        let compute = ShaderStage::Compute;
        if let Some(node) = step.get("Entry") {
            let name = node.text()?;
            let lack = || node.fault(format!("nothing in Shaders has the Entry {}", quote(name)));
            return self.named(compute, name).ok_or_else(lack);
        } else if !self.is_listed && self.shaders.iter().all(|it| it.stage != compute) {
            self.add(compute, None);
        }
        let mut own = self.shaders.iter().filter(|it| it.stage == compute);
        match (own.next(), own.next()) {
            (Some(only), None) if self.is_listed || only.entry.is_none() => Ok(only.clone()),
            (None, _) => Err(step.mark.fault("nothing in Shaders is a compute shader")),
            _ => Err(step
                .mark
                .fault("there are several entry points, so each Dispatch in Steps needs an Entry")),
        }
    }

    /// Those that `Entries` names, or else all that are not compute shaders.
    pub(super) fn of_draw(&mut self, step: Fields) -> Result<Vec<Shader>> {
        let declared = self.declared.iter().filter(|_| !self.is_listed);
        let mut shaders = match self.is_listed {
            true => self.shaders.clone(),
            false => Vec::new(),
        };
        let names = step.optional("Entries", |list| {
            list.list()?
                .iter()
                .map(Node::text)
                .collect::<Result<Vec<_>>>()
        })?;
        let is_wanted = |stage, name: &str| {
            stage != ShaderStage::Compute && names.as_ref().is_none_or(|it| it.contains(&name))
        };
        shaders.retain(|it| is_wanted(it.stage, it.entry.as_deref().unwrap_or_default()));
        for entry in Vec::from_iter(declared.filter(|it| is_wanted(it.stage, &it.name))) {
            shaders.extend(self.named(entry.stage, &entry.name));
        }
        let is_missing = |name: &&&str| shaders.iter().all(|it| it.entry.as_deref() != Some(name));
        if let Some(name) = names.iter().flatten().find(is_missing) {
            let name = quote(name);
            return Err(step
                .mark
                .fault(format!("no shader of a draw is named {name}")));
        }
        shaders.sort_by_key(|it| it.stage);
        if shaders.is_empty() {
            Err(step.mark.fault(
                "a draw needs a shader: name one in Shaders, or in a line such as `ENTRY: main fragment`",
            ))
        } else if let Some(pair) = shaders.windows(2).find(|it| it[0].stage == it[1].stage) {
            Err(step.mark.fault(format!(
                "there are several {} shaders, so each Draw in Steps needs Entries",
                pair[0].stage
            )))
        } else {
            Ok(shaders)
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shaders.is_empty()
    }

    pub(super) fn into_entries(self) -> Vec<WantedEntry> {
        let entry = |Shader { entry, stage, .. }| WantedEntry { name: entry, stage };
        self.shaders.into_iter().map(entry).collect()
    }
}

/// The first stage in `Shaders` that is for tracing rays.
pub(super) fn ray_stage<'a>(shaders: &'a Node<'a>) -> Option<&'a str> {
    let entries = shaders
        .list()
        .ok()?
        .iter()
        .filter_map(|shader| shader.entries().ok())
        .flatten();
    let mut stages = entries
        .filter(|entry| entry.key == "Stage")
        .filter_map(|entry| entry.value.scalar());
    stages.find(|stage| RAY_STAGES.contains(stage))
}

fn stage(node: &Node) -> Result<ShaderStage> {
    node.choice(STAGES)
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

pub(super) fn push_constants<'a>(blocks: &'a Node<'a>) -> Result<(Vec<u8>, Addresses<'a>)> {
    let (mut bytes, mut addresses) = (Vec::new(), Vec::new());
    for block in blocks.list()? {
        let block = block.fields(&["Stage", "Values"])?;
        block.optional("Stage", stage)?;
        let (values, most) = (block.require("Values")?, limits::PUSH_CONSTANT_BYTES);
        addresses.extend(lay_out(
            values,
            &mut bytes,
            most,
            "bytes of push constants",
        )?);
    }
    Ok((bytes, addresses))
}
