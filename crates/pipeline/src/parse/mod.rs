//! From a pipeline's YAML to a [`Pipeline`]. The short form is the long form with defaults.

mod addresses;
mod bindings;
mod buffers;
mod contents;
mod draw_state;
mod draws;
mod expect;
mod format;
mod places;
mod printed;
mod samplers;
mod scenes;
mod series;
mod shaders;
mod steps;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use crate::device::Api;
use crate::job::{KernelRange, ResourceId};
use crate::print::Document;
use crate::resource::Sampler;
use crate::shader::Entry;
use crate::yaml::{self, Fault, Fields, Mark, Node, Result, quote};
use crate::{Builder, PastLimit, Pipeline};
use buffers::Buffer;
pub use contents::data_files;
pub(crate) use format::format_name;
use places::Unbound;
pub use printed::{Printed, read_printed};
pub use shaders::stage_name;

/// Where a pipeline's text is, for messages.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    pub file: &'a str,
    /// The line of `file` on which the text starts, from 1.
    pub first_line: usize,
}

impl Origin<'_> {
    pub(crate) fn locate(self, Fault { mark, message }: Fault) -> ParseError {
        ParseError::Invalid {
            file: self.file.to_owned(),
            line: self.first_line + mark.line as usize,
            column: mark.column as usize + 1,
            message,
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ParseError {
    /// The pipeline may be right, but has ray tracing stages. The test is UNSUPPORTED.
    #[error("crosslit runs ray queries but no ray tracing pipelines, and this has {0}")]
    TracesRays(String),
    #[error("{file}:{line}:{column}: {message}")]
    Invalid {
        file: String,
        line: usize,
        column: usize,
        message: String,
    },
}

impl ParseError {
    /// The error as `%offloader` writes it to standard error, where tests match it.
    pub fn offloader_text(&self) -> String {
        match self {
            Self::TracesRays(_) => format!("gpu-exec: error: {self}\n"),
            Self::Invalid {
                file,
                line,
                column,
                message,
            } => {
                format!("gpu-exec: error: {message}\n  at {file}:{line}:{column}\n")
            }
        }
    }
}

/// The keys at the top of a pipeline.
pub const KEYS: &[&str] = &[
    "Shaders",
    "Buffers",
    "Samplers",
    "AccelerationStructures",
    "DescriptorSets",
    "PushConstants",
    "RuntimeSettings",
    "DispatchParameters",
    "GroupSize",
    "Bindings",
    "DrawState",
    "Steps",
    "Results",
];

/// The keys that only ray tracing pipelines have.
const RAY_KEYS: [&str; 3] = [
    "RayTracingPipelineConfig",
    "HitGroups",
    "ShaderBindingTable",
];

impl Pipeline {
    /// Reads the long or the short form. A buffer's `File` is beside the file of `origin`.
    pub fn parse(text: &str, origin: Origin) -> std::result::Result<Self, ParseError> {
        let folder = Path::new(origin.file).parent().unwrap_or(Path::new(""));
        Self::parse_in(folder, &[], text, origin)
    }

    /// The same, with each `File` relative to `folder`. A pipeline with no `Shaders` draws
    /// with `entries`, unless it runs a compute shader.
    pub fn parse_in(
        folder: &Path,
        entries: &[Entry],
        text: &str,
        origin: Origin,
    ) -> std::result::Result<Self, ParseError> {
        let invalid = |fault| origin.locate(fault);
        let root = yaml::read(text).map_err(invalid)?;
        if let Some(reason) = part_for_rays(&root) {
            return Err(ParseError::TracesRays(reason));
        }
        let mut pipeline = Parser::pipeline(&root, origin, folder, entries).map_err(invalid)?;
        pipeline.document.yaml = text.to_owned();
        Ok(pipeline)
    }
}

fn part_for_rays(root: &Node) -> Option<String> {
    let entries = root.entries().ok()?;
    let shaders = entries.iter().find(|entry| entry.key == "Shaders");
    if let Some(stage) = shaders.and_then(|entry| shaders::ray_stage(&entry.value)) {
        return Some(format!("a {stage} shader"));
    }
    let other = entries
        .iter()
        .find(|entry| RAY_KEYS.contains(&entry.key.as_ref()))?;
    Some(other.key.to_string())
}

struct Parser<'a> {
    root: Fields<'a>,
    first_line: usize,
    folder: &'a Path,
    builder: Builder,
    buffers: Vec<Buffer<'a>>,
    buffer_names: HashMap<&'a str, usize>,
    samplers: Vec<(&'a str, Vec<Sampler>)>,
    sampler_names: HashMap<&'a str, usize>,
    /// The elements of each top-level acceleration structure.
    scenes: Vec<Vec<ResourceId>>,
    scene_names: HashMap<&'a str, usize>,
    /// The triangles, boxes and instances so far.
    primitives: usize,
    /// The buffers that acceleration structures are built from, which get no default binding.
    geometry_buffers: HashSet<&'a str>,
    unbound: Unbound,
    /// The buffers whose addresses have been taken so far.
    addressed: BTreeSet<ResourceId>,
    /// The depth buffer of the draws that name none, by size and number of samples.
    own_depths: HashMap<([u32; 2], u32), ResourceId>,
}

impl<'a> Parser<'a> {
    fn pipeline(
        root: &'a Node<'a>,
        origin: Origin,
        folder: &'a Path,
        entries: &'a [Entry],
    ) -> Result<Pipeline> {
        let root = root.fields(KEYS)?;
        let mut parser = Self {
            root,
            first_line: origin.first_line,
            folder,
            builder: Builder::new(origin.file),
            buffers: Vec::new(),
            buffer_names: HashMap::new(),
            samplers: Vec::new(),
            sampler_names: HashMap::new(),
            scenes: Vec::new(),
            scene_names: HashMap::new(),
            primitives: 0,
            geometry_buffers: HashSet::new(),
            unbound: Unbound::default(),
            addressed: BTreeSet::new(),
            own_depths: HashMap::new(),
        };
        for buffer in root.require("Buffers")?.list()? {
            parser.add_buffer(buffer)?;
        }
        parser.fill_in_addresses()?;
        for sampler in root.list("Samplers")? {
            parser.add_sampler(sampler)?;
        }
        parser.add_scenes()?;
        let entries = parser.add_steps(entries)?;
        for index in 0..parser.buffers.len() {
            parser.add_expect(index, parser.buffers[index].fields)?;
        }
        for result in root.list("Results")? {
            parser.add_result(result)?;
        }
        if let Some((line, why)) = parser.builder.idle_expectation() {
            let line = (line - origin.first_line) as u32;
            return Err(Mark { line, column: 0 }.fault(why));
        }
        let dependences = parser.dependences()?;
        let buffers = parser
            .buffers
            .iter()
            .map(|buffer| buffer.printed(&mut parser.builder));
        let buffers = buffers.collect::<Result<_>>()?;
        let mut unbound = parser.unbound.reasons();
        if !parser.addressed.is_empty() {
            parser.builder.enable("bufferDeviceAddress".into());
            let why = "only Vulkan gives a shader the address of a buffer";
            unbound.extend([Api::DirectX, Api::OpenCl].map(|api| (api, why.into())));
        }
        let pipeline = parser.builder.finish(entries);
        if pipeline
            .dispatches()
            .any(|it| it.range != KernelRange::default())
        {
            let why = "GlobalSize, GlobalOffset and Dimensions are for kernels";
            unbound.extend([Api::DirectX, Api::Vulkan].map(|api| (api, why.into())));
        }
        Ok(Pipeline {
            unbound,
            dependences,
            document: Document {
                yaml: String::new(),
                buffers,
            },
            ..pipeline
        })
    }

    /// The index of the buffer that `name` names.
    fn find_buffer(&self, name: &Node) -> Result<usize> {
        find(&self.buffer_names, name, "Buffers")
    }

    fn find_sampler(&self, name: &Node) -> Result<&[Sampler]> {
        Ok(&self.samplers[find(&self.sampler_names, name, "Samplers")?].1)
    }

    fn line(&self, mark: Mark) -> usize {
        self.first_line + mark.line as usize
    }
}

fn find(names: &HashMap<&str, usize>, name: &Node, list: &str) -> Result<usize> {
    let text = name.text()?;
    let index = names.get(text).copied();
    index.ok_or_else(|| name.fault(format!("nothing in {list} is named {}", quote(text))))
}

/// Records that `name` is item `index` of a list.
fn declare<'a>(
    names: &mut HashMap<&'a str, usize>,
    name: &'a Node<'a>,
    index: usize,
) -> Result<&'a str> {
    let text = name.text()?;
    if text.contains(char::is_control) {
        return Err(name.fault("a name cannot hold a control character"));
    }
    match names.insert(text, index) {
        None => Ok(text),
        Some(_) => Err(name.fault(format!("the name {} is used twice", quote(text)))),
    }
}

/// Puts the refusal of a [`Builder`] at `mark`.
fn at(mark: Mark) -> impl Fn(PastLimit) -> Fault {
    move |limit| mark.fault(limit.to_string())
}
