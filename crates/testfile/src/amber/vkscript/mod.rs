//! VkScript: sections in brackets, of which `[test]` has the commands.

mod draws;
mod state;

use std::collections::BTreeMap;

use pipeline::job::{Access, Arguments, Binding, BindingKind, Descriptor, Dispatch, ResourceId};
use pipeline::resource::Resource;
use pipeline::shader::{self as job, ShaderStage};
use pipeline::{limits, quote};

use super::graphics::Graphics;
use super::layout::{Layout, Numbers, Packing};
use super::lexer::{Lexer, count};
use super::probe::{self, Margin, Relation};
use super::recipe::{Action, Command, Recipe, too_many_push_constants};
use super::shader::{Shader, ShaderId};
use super::{Result, invalid};
use crate::Language;

struct Section<'a> {
    header: &'a str,
    /// The header's.
    line: usize,
    text: &'a str,
}

struct Buffer {
    id: ResourceId,
    kind: BindingKind,
    /// `ssbo BINDING N` counts in the first type that the buffer is given, or else in bytes.
    elements: usize,
    element_size: Option<usize>,
    /// Where the data that is written to it ends.
    end: usize,
    line: usize,
}

struct Test<'a> {
    recipe: &'a mut Recipe,
    /// Each with its entry point.
    shaders: BTreeMap<ShaderStage, (ShaderId, &'a str)>,
    graphics: Graphics,
    /// That of the framebuffer, if the script gives one.
    format: Option<Layout>,
    /// By set and binding.
    buffers: BTreeMap<(u32, u32), Buffer>,
    push_constants: Vec<u8>,
    margins: Vec<Margin>,
    commands: Vec<Command>,
}

pub(super) fn parse(text: &str, recipe: &mut Recipe) -> Result<Vec<Command>> {
    let mut test = Test {
        recipe,
        shaders: BTreeMap::new(),
        graphics: Graphics::default(),
        format: None,
        buffers: BTreeMap::new(),
        push_constants: Vec::new(),
        margins: Vec::new(),
        commands: Vec::new(),
    };
    let mut sections = sections(text)?;
    // Shaders come first: they decide which compilers a test is for, even one that cannot run.
    sections.sort_by_key(|section| {
        (
            !section.header.contains(" shader"),
            section.header == "test",
        )
    });
    for section in &sections {
        let mut lexer = Lexer::new(section.text, section.line + 1);
        match (section.header, section.header.split_once(" shader")) {
            (_, Some((stage, form))) => {
                let shader = test.recipe.shaders.declare(shader(section, form.trim())?);
                let mut header = Lexer::new(stage, section.line);
                let stage =
                    self::stage(&mut header).ok_or_else(|| header.expected("a shader stage"))?;
                test.shaders.insert(stage, (shader, "main"));
            }
            ("comment", _) => {}
            ("indices", _) => test.indices(&mut lexer)?,
            ("vertex data", _) => test.vertex_data(&mut lexer)?,
            ("require", _) => test.require(&mut lexer)?,
            ("test", _) => {
                // One more than the limit is enough for the recipe to refuse.
                while test.commands.len() <= pipeline::limits::STEPS && lexer.advance() {
                    test.command(&mut lexer)?;
                    lexer.end_of_statement()?;
                }
            }
            (other, _) => {
                let message = format!("VkScript has no section {}", quote(other));
                return Err(invalid(section.line, message));
            }
        }
    }
    test.finish()
}

fn sections(text: &str) -> Result<Vec<Section<'_>>> {
    let mut sections: Vec<Section<'_>> = Vec::new();
    let (mut start, mut end) = (0, 0);
    for (content, line) in text.split_inclusive('\n').zip(1..) {
        end += content.len();
        if let Some(rest) = content.strip_prefix('[') {
            let header = rest.rsplit_once(']').map(|(header, _)| header);
            let header = header.ok_or_else(|| invalid(line, "the section's name has no `]`"))?;
            let text = "";
            sections.push(Section { header, line, text });
            start = end;
        } else if let Some(open) = sections.last_mut() {
            open.text = &text[start..end];
        } else if Lexer::new(content, line).advance() {
            let message = "expected `#!amber` on the first line, or a VkScript section";
            return Err(invalid(line, message));
        }
    }
    match sections.is_empty() {
        true => Err(invalid(1, "the script is empty")),
        false => Ok(sections),
    }
}

fn shader(section: &Section<'_>, form: &str) -> Result<Shader> {
    let first_line = section.line + 1;
    let language = match form {
        "" => Language::GLSL,
        "spirv" => Language::SPIRV_ASSEMBLY,
        "passthrough" => return Ok(Shader::passthrough("passthrough", first_line)),
        "spirv hex" => return Shader::of_hex("shader", section.text, first_line),
        _ => {
            return Err(invalid(
                section.line,
                "a shader is GLSL, `spirv` or `spirv hex`",
            ));
        }
    };
    Ok(Shader {
        name: "shader".into(),
        language,
        text: section.text.into(),
        first_line,
        version: None,
    })
}

/// Reads the name of a stage, if one is next.
fn stage(lexer: &mut Lexer<'_>) -> Option<ShaderStage> {
    let mut ahead = lexer.clone();
    let stage = match ahead.next()? {
        "tessellation" => ahead
            .choice(&[
                ("control", ShaderStage::Hull),
                ("evaluation", ShaderStage::Domain),
            ])
            .ok()?,
        word @ ("compute" | "vertex" | "geometry" | "fragment") => word.parse().ok()?,
        _ => return None,
    };
    *lexer = ahead;
    Some(stage)
}

/// `BINDING` or `SET:BINDING`.
fn place(lexer: &mut Lexer<'_>) -> Result<(u32, u32)> {
    lexer.require("a binding", |word| {
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        count(set).zip(count(binding))
    })
}

fn data_type(lexer: &mut Lexer<'_>, packing: Packing) -> Result<Layout> {
    let numbers = lexer.require("a data type", Numbers::of_vkscript)?;
    Ok(numbers.layout(packing))
}

/// `TYPE OFFSET VALUE...`.
fn data(lexer: &mut Lexer<'_>, packing: Packing) -> Result<(Layout, usize, Vec<u8>)> {
    let (layout, offset) = (data_type(lexer, packing)?, lexer.count()? as usize);
    let bytes = layout.encode(lexer.numbers()?.into_iter());
    Ok((layout, offset, bytes.map_err(|why| lexer.error(why))?))
}

impl<'a> Test<'a> {
    fn require(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        while lexer.advance() {
            match lexer.word("a feature or an extension")? {
                "fence_timeout" => _ = lexer.count()?,
                name if self.framebuffer_option(name, lexer)? => {}
                name => self.recipe.require(name),
            }
            lexer.end_of_statement()?;
        }
        Ok(())
    }

    fn command(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let line = lexer.line;
        let storage = BindingKind::StructuredBuffer(Access::ReadWrite);
        if lexer.eat("ssbo") {
            let place = place(lexer)?;
            if lexer.eat("subdata") {
                return self.write(place, storage, data(lexer, Packing::Std430)?, line);
            }
            self.buffer(place, storage, line)?.elements = lexer.count()? as usize;
        } else if lexer.eat("uniform") {
            if lexer.eat("ubo") {
                let (place, kind) = (place(lexer)?, BindingKind::ConstantBuffer);
                return self.write(place, kind, data(lexer, Packing::Std140)?, line);
            }
            let (_, offset, bytes) = data(lexer, Packing::Std430)?;
            if offset + bytes.len() > limits::PUSH_CONSTANT_BYTES {
                return Err(too_many_push_constants(line));
            }
            overwrite(&mut self.push_constants, offset, &bytes);
        } else if lexer.eat("tolerance") {
            self.margins = Margin::list(lexer);
            if self.margins.is_empty() {
                return Err(lexer.expected("a tolerance"));
            }
        } else if let Some(stage) = stage(lexer) {
            if stage == ShaderStage::Compute && lexer.peek() != Some("entrypoint") {
                return self.dispatch([lexer.count()?, lexer.count()?, lexer.count()?], line);
            }
            lexer.keyword("entrypoint")?;
            let entry = lexer.word("an entry point")?;
            self.shaders
                .entry(stage)
                .and_modify(|shader| shader.1 = entry);
        } else if let mut ahead = lexer.clone()
            && ahead.eat("probe")
            && ahead.eat("ssbo")
        {
            *lexer = ahead;
            self.probe(lexer)?;
        } else if !self.graphics_command(lexer)? {
            return Err(lexer.expected("a command of VkScript"));
        }
        Ok(())
    }

    fn buffer(&mut self, place: (u32, u32), kind: BindingKind, line: usize) -> Result<&mut Buffer> {
        use std::collections::btree_map::Entry;
        let vacant = match self.buffers.entry(place) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let resource = Resource {
            name: format!("{}:{}", place.0, place.1),
            ..Resource::default()
        };
        Ok(vacant.insert(Buffer {
            id: self.recipe.add(resource, line)?,
            kind,
            elements: 0,
            element_size: None,
            end: 0,
            line,
        }))
    }

    fn write(
        &mut self,
        place: (u32, u32),
        kind: BindingKind,
        (layout, offset, bytes): (Layout, usize, Vec<u8>),
        line: usize,
    ) -> Result<()> {
        let buffer = self.buffer(place, kind, line)?;
        buffer.element_size.get_or_insert(layout.size);
        let (to, growth) = (buffer.id, (offset + bytes.len()).saturating_sub(buffer.end));
        buffer.end += growth;
        self.recipe.reserve(growth + bytes.len(), line)?;
        if self.commands.is_empty() {
            let first_contents = &mut self.recipe.builder.resource_mut(to).bytes;
            overwrite(first_contents, offset, &bytes);
            return Ok(());
        }
        let resource = Resource {
            name: format!("the data on line {line}"),
            bytes,
            ..Resource::default()
        };
        let from = self.recipe.add(resource, line)?;
        let action = Action::Copy { from, to, offset };
        self.commands.push(Command { line, action });
        Ok(())
    }

    fn dispatch(&mut self, groups: [u32; 3], line: usize) -> Result<()> {
        let (stage, shader) = (
            ShaderStage::Compute,
            self.shaders.get(&ShaderStage::Compute),
        );
        let &(id, entry) =
            shader.ok_or_else(|| invalid(line, "the script has no compute shader"))?;
        self.recipe.reserve(self.push_constants.len(), line)?;
        let dispatch = Dispatch {
            shader: job::Shader::new(stage, self.recipe.shaders.module(id, (entry, stage), line)?),
            groups,
            arguments: Arguments {
                push_constants: self.push_constants.clone(),
                ..Arguments::default()
            },
            ..Dispatch::default()
        };
        let action = Action::Dispatch(dispatch.into(), None);
        self.commands.push(Command { line, action });
        Ok(())
    }

    fn probe(&mut self, lexer: &mut Lexer<'_>) -> Result<()> {
        let line = lexer.line;
        let (layout, place) = (data_type(lexer, Packing::Std430)?, place(lexer)?);
        let offset = lexer.count()? as usize;
        let relation = lexer.choice(&[
            ("==", Relation::Equal),
            ("!=", Relation::NotEqual),
            ("~=", Relation::Within(self.margins.first().copied())),
            ("<", Relation::Less),
            ("<=", Relation::LessEqual),
            (">", Relation::Greater),
            (">=", Relation::GreaterEqual),
        ])?;
        let runs = probe::values(&layout, offset, relation, &lexer.numbers()?);
        let buffer = self.buffers.get_mut(&place);
        let buffer = buffer.ok_or_else(|| invalid(line, "no `ssbo` command has that binding"))?;
        buffer.element_size.get_or_insert(layout.size);
        let action = Action::Expect(buffer.id, runs.map_err(|why| invalid(line, why))?);
        self.commands.push(Command { line, action });
        Ok(())
    }

    /// Only now are the buffers and their sizes known. Every step binds them all.
    fn finish(mut self) -> Result<Vec<Command>> {
        let mut bindings = Vec::new();
        for (&(set, binding), buffer) in &self.buffers {
            let declared = buffer.elements * buffer.element_size.unwrap_or(1);
            let size = declared.max(buffer.end);
            self.recipe.reserve(size - buffer.end, buffer.line)?;
            let resource = self.recipe.builder.resource_mut(buffer.id);
            resource.bytes.resize(size, 0);
            bindings.push(Binding {
                kind: Some(buffer.kind),
                elements: vec![Descriptor {
                    resource: Some(buffer.id),
                    ..Descriptor::default()
                }],
                set,
                vulkan_binding: Some(binding),
                ..Binding::default()
            });
        }
        let mut has_run = false;
        for Command { line, action } in &mut self.commands {
            let arguments = match action {
                Action::Dispatch(dispatch, _) => &mut dispatch.arguments,
                Action::Draw(draw, _) => &mut draw.arguments,
                _ => continue,
            };
            let held = size_of::<Binding>() + size_of::<Descriptor>();
            self.recipe.reserve(bindings.len() * held, *line)?;
            arguments.bindings.clone_from(&bindings);
            has_run = true;
        }
        // A script that only clears still has its shaders compiled.
        for (&stage, &(id, entry)) in self.shaders.iter().filter(|_| !has_run) {
            self.recipe.shaders.module(id, (entry, stage), 1)?;
        }
        Ok(self.commands)
    }
}

fn overwrite(bytes: &mut Vec<u8>, offset: usize, with: &[u8]) {
    bytes.resize(bytes.len().max(offset + with.len()), 0);
    bytes[offset..][..with.len()].copy_from_slice(with);
}
