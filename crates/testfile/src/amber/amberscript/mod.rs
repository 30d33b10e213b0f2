//! AmberScript: the top-level statements, and shaders.

mod buffers;
mod commands;
mod draws;
mod kernels;
mod pipelines;
mod samplers;
mod structs;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path};

use pipeline::job::ResourceId;
use pipeline::quote;
use pipeline::resource::Sampler;
use pipeline::shader::ShaderStage;
use spirv::Environment;

use super::layout::Layout;
use super::lexer::Lexer;
use super::recipe::{Command, Recipe};
use super::shader::{Shader, ShaderId};
use super::{Result, unsupported};
use crate::{Language, Section};
use buffers::Buffer;
use pipelines::Pipeline;

/// The things of one kind that a script has declared.
struct Names<'a, T> {
    kind: &'static str,
    known: HashMap<&'a str, T>,
}

impl<'a, T> Names<'a, T> {
    fn new(kind: &'static str) -> Self {
        let known = HashMap::new();
        Self { kind, known }
    }

    /// Reads a name that is about to be declared.
    fn fresh(&self, lexer: &mut Lexer<'a>) -> Result<&'a str> {
        let name = lexer.word("a name")?;
        if self.known.contains_key(name) {
            let (kind, name) = (self.kind, quote(name));
            return Err(lexer.error(format!("there is already a {kind} named {name}")));
        }
        Ok(name)
    }

    /// Reads the name of a declared thing.
    fn find(&mut self, lexer: &mut Lexer<'a>) -> Result<&mut T> {
        let (kind, name) = (self.kind, lexer.word("a name")?);
        let found = self.known.get_mut(name);
        found.ok_or_else(|| lexer.error(format!("no {kind} is named {}", quote(name))))
    }
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    recipe: &'a mut Recipe,
    /// A `multi` shader has no stage.
    shaders: Names<'a, (ShaderId, Option<ShaderStage>)>,
    virtual_files: Names<'a, (&'a str, usize)>,
    /// Each as std140 and as std430.
    structs: Names<'a, [Layout; 2]>,
    buffers: Names<'a, Buffer>,
    /// The buffers that a pipeline or a command has named.
    in_use: HashSet<ResourceId>,
    samplers: Names<'a, Sampler>,
    pipelines: Names<'a, Pipeline>,
    has_run: bool,
}

const STAGES: &[(&str, ShaderStage)] = &[
    ("compute", ShaderStage::Compute),
    ("vertex", ShaderStage::Vertex),
    ("fragment", ShaderStage::Fragment),
    ("geometry", ShaderStage::Geometry),
    ("tessellation_control", ShaderStage::Hull),
    ("tessellation_evaluation", ShaderStage::Domain),
];
const RAY_STAGES: [&str; 6] = [
    "ray_generation",
    "any_hit",
    "closest_hit",
    "miss",
    "intersection",
    "callable",
];

pub(super) fn parse(text: &str, recipe: &mut Recipe) -> Result<Vec<Command>> {
    let mut parser = Parser {
        lexer: Lexer::new(text, 1),
        recipe,
        shaders: Names::new("shader"),
        virtual_files: Names::new("virtual file"),
        structs: Names::new("struct"),
        buffers: Names::new("buffer"),
        in_use: HashSet::new(),
        samplers: Names::new("sampler"),
        pipelines: Names::new("pipeline"),
        has_run: false,
    };
    let mut commands = Vec::new();
    // One more than the limit is enough for the recipe to refuse.
    while commands.len() <= pipeline::limits::STEPS && parser.lexer.advance() {
        if !parser.declaration()? {
            commands.push(parser.command()?);
        }
        parser.lexer.end_of_statement()?;
    }
    // A script that runs nothing can only be about compiling its pipelines.
    let mut idle: Vec<_> = std::mem::take(&mut parser.pipelines.known)
        .into_values()
        .collect();
    idle.retain(|pipeline| !parser.has_run && !pipeline.is_parent);
    idle.sort_by_key(|pipeline| pipeline.line);
    for pipeline in idle {
        let action = match pipeline.graphics {
            Some(_) => parser.idle_draw(&pipeline)?,
            None => pipeline.dispatch([0; 3]),
        };
        let line = pipeline.line;
        commands.push(Command { line, action });
    }
    Ok(commands)
}

impl Parser<'_> {
    /// Reads the next statement if it is a declaration.
    fn declaration(&mut self) -> Result<bool> {
        let before = self.lexer.clone();
        match self.lexer.word("a statement")? {
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                self.recipe.require(self.lexer.word("a name")?);
            }
            // The test's own limit on time applies.
            "SET" => {
                self.lexer.keyword("ENGINE_DATA")?;
                self.lexer.count_after("fence_timeout_ms")?;
            }
            "VIRTUAL_FILE" => self.virtual_file()?,
            "SHADER" => self.shader()?,
            "STRUCT" => self.structure()?,
            "BUFFER" => self.buffer()?,
            "IMAGE" => self.image()?,
            "SAMPLER" => self.sampler()?,
            "PIPELINE" => self.pipeline()?,
            "DERIVE_PIPELINE" => self.derived_pipeline()?,
            "ACCELERATION_STRUCTURE" => return Err(unsupported(before.line, "ray tracing")),
            _ => {
                self.lexer = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn virtual_file(&mut self) -> Result<()> {
        let name = self.virtual_files.fresh(&mut self.lexer)?;
        let mut parts = Path::new(name).components();
        if name.is_empty()
            || !parts.all(|it| matches!(it, Component::Normal(_) | Component::CurDir))
        {
            return Err(self.lexer.error("a virtual file has a plain relative name"));
        }
        let (text, first_line) = self.lexer.verbatim()?;
        self.virtual_files.known.insert(name, (text, first_line));
        self.recipe.includes.push(Section {
            name: name.into(),
            text: text.into(),
            first_line,
        });
        Ok(())
    }

    fn shader(&mut self) -> Result<()> {
        #[derive(Clone, Copy, PartialEq)]
        enum Form {
            Glsl,
            Hlsl,
            Assembly,
            Hex,
            Binary,
            OpenCl,
        }
        let (line, lexer) = (self.lexer.line, &mut self.lexer);
        if lexer.peek().is_some_and(|word| RAY_STAGES.contains(&word)) {
            return Err(unsupported(line, "ray tracing"));
        }
        let stage = (!lexer.eat("multi"))
            .then(|| lexer.choice(STAGES))
            .transpose()?;
        let name = self.shaders.fresh(lexer)?;
        if stage == Some(ShaderStage::Vertex) && lexer.eat("PASSTHROUGH") {
            let id = self
                .recipe
                .shaders
                .declare(Shader::passthrough(name, line + 1));
            self.shaders.known.insert(name, (id, stage));
            return Ok(());
        }
        let form = lexer.choice(&[
            ("GLSL", Form::Glsl),
            ("HLSL", Form::Hlsl),
            ("SPIRV-ASM", Form::Assembly),
            ("SPIRV-HEX", Form::Hex),
            ("SPIRV-BIN", Form::Binary),
            ("OPENCL-C", Form::OpenCl),
        ])?;
        let mut version = None;
        if lexer.eat("TARGET_ENV") {
            let spirv = |word: &str| word.parse::<Environment>().ok()?.spirv;
            version = Some(lexer.require("an environment such as spv1.3 or vulkan1.2", spirv)?);
        }
        let (text, first_line) = if form == Form::Binary {
            lexer.keyword("FILE")?;
            (String::new(), line + 1)
        } else if lexer.eat("FILE") {
            let file = lexer.word("a file")?;
            (self.recipe.files.text(file, line)?, line + 1)
        } else {
            let (text, first_line) = match lexer.eat("VIRTUAL_FILE") {
                true => *self.virtual_files.find(lexer)?,
                false => lexer.verbatim()?,
            };
            (text.into(), first_line)
        };
        self.recipe.reserve(text.len(), line)?;
        let in_language = |language| Shader {
            name: name.into(),
            language,
            text: text.clone(),
            first_line,
            version,
        };
        let shader = match form {
            Form::Glsl => in_language(Language::GLSL),
            Form::Hlsl => in_language(Language::HLSL),
            Form::Assembly => in_language(Language::SPIRV_ASSEMBLY),
            Form::Hex => Shader::of_hex(name, &text, first_line)?,
            Form::OpenCl => in_language(Language::OPENCL_C),
            Form::Binary => {
                let bytes = self.recipe.files.bytes(lexer.word("a file")?, line)?;
                Shader::of_binary(name, &bytes, first_line)?
            }
        };
        let id = self.recipe.shaders.declare(shader);
        self.shaders.known.insert(name, (id, stage));
        Ok(())
    }
}
