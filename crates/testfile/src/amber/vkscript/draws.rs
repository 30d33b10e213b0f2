//! VkScript's vertex data, and its commands that draw, clear and probe pixels.

use pipeline::draw::{Clear, Indices, Topology, Vertices};
use pipeline::job::Arguments;
use pipeline::limits;
use pipeline::resource::Resource;
use pipeline::shader::{Shader, ShaderStage};

use super::Test;
use crate::amber::graphics::{self, DEFAULT_FORMAT, Target};
use crate::amber::layout::Layout;
use crate::amber::lexer::{Lexer, Number, count};
use crate::amber::probe;
use crate::amber::recipe::{Action, Command};
use crate::amber::{Result, invalid};

/// The `VkFormat` for a header such as `0/R32G32_SFLOAT` or `1/ubyte/vec4`.
fn vertex_format(rest: &str) -> Option<Layout> {
    let Some((stored, declared)) = rest.split_once('/') else {
        return Layout::of_format(rest);
    };
    let sizes = [
        ("byte", 8),
        ("short", 16),
        ("int", 32),
        ("half", 16),
        ("float", 32),
        ("double", 64),
    ];
    let signed = stored.strip_prefix('u').unwrap_or(stored);
    let kind = sizes.iter().position(|it| it.0 == signed)?;
    let mode = match (kind >= 3, declared.starts_with(['i', 'u'])) {
        (true, _) => "FLOAT",
        (false, true) => "INT",
        (false, false) => "NORM",
    };
    let channels = declared
        .split_once("vec")
        .map_or(Some(1), |(_, count)| count.parse().ok().or(Some(4)))?;
    let channels = String::from_iter(
        "RGBA"
            .chars()
            .take(channels)
            .map(|it| format!("{it}{}", sizes[kind].1)),
    );
    Layout::of_format(&format!(
        "{channels}_{}{mode}",
        if signed == stored { 'S' } else { 'U' }
    ))
}

impl<'a> Test<'a> {
    pub(super) fn vertex_data(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let mut columns = Vec::new();
        lexer.advance();
        while lexer.peek().is_some() && columns.len() <= limits::ATTRIBUTES {
            let header = |word: &str| {
                word.split_once('/')
                    .and_then(|(location, rest)| count(location).zip(vertex_format(rest)))
            };
            let (location, layout) = lexer.require("a column such as 0/R32G32_SFLOAT", header)?;
            columns.push((location, layout, Vec::new()));
        }
        let line = lexer.line;
        while !columns.is_empty() && lexer.advance() {
            for (_, layout, values) in &mut columns {
                (0..layout.fields.len())
                    .try_for_each(|_| lexer.number().map(|it| values.push(it)))?;
            }
        }
        for (location, layout, values) in columns {
            let id = self.add_data(
                format!("the vertex data at location {location}"),
                &layout,
                values,
                line,
            )?;
            self.graphics
                .attributes
                .push(graphics::attribute(location, id, &layout, line)?);
        }
        Ok(())
    }

    pub(super) fn indices(&mut self, lexer: &mut Lexer<'a>) -> Result<()> {
        let (line, mut values) = (lexer.line, Vec::new());
        while lexer.advance() {
            values.push(Number::Whole(lexer.count()?.into()));
        }
        let layout =
            Layout::of_format("R32_UINT").ok_or_else(|| invalid(line, "no format for indices"))?;
        self.graphics.indices = Some(Indices {
            resource: self.add_data("the indices".into(), &layout, values, line)?,
            size: 4,
            restarts: false,
        });
        Ok(())
    }

    fn add_data(
        &mut self,
        name: String,
        layout: &Layout,
        values: Vec<Number>,
        line: usize,
    ) -> Result<pipeline::job::ResourceId> {
        self.recipe.reserve(layout.bytes_for(values.len()), line)?;
        let bytes = layout
            .encode(values.into_iter())
            .map_err(|why| invalid(line, why))?;
        let resource = Resource {
            name,
            bytes,
            texel: layout.texel,
            ..Resource::default()
        };
        self.recipe.add(resource, line)
    }

    /// Reads the rest of a line of `[require]`, if `name` starts one about the framebuffer.
    pub(super) fn framebuffer_option(&mut self, name: &str, lexer: &mut Lexer<'a>) -> Result<bool> {
        match name {
            "framebuffer" => self.format = Some(lexer.require("a format", Layout::of_format)?),
            "fbsize" => self.graphics.size = [lexer.count()?, lexer.count()?],
            "depthstencil" => {
                let (layout, line) = (lexer.require("a format", Layout::of_format)?, lexer.line);
                let target = Target::from(self.add_data(
                    "the depth buffer".into(),
                    &layout,
                    Vec::new(),
                    line,
                )?);
                let stencil = layout
                    .has_stencil
                    .then(|| graphics::stencil_beside(self.recipe, "the depth buffer", line));
                (self.graphics.depth_target, self.graphics.stencil_target) =
                    match layout.is_stencil() {
                        true => (None, Some(target)),
                        false => (Some(target), stencil.transpose()?.map(Target::from)),
                    };
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The framebuffer and its format. It is made when it is first needed.
    fn framebuffer(&mut self, line: usize) -> Result<(Target, Layout)> {
        let layout = self
            .format
            .clone()
            .or_else(|| Layout::of_format(DEFAULT_FORMAT));
        let layout = layout.ok_or_else(|| invalid(line, "no default format"))?;
        if self.graphics.colours.is_empty() {
            let id = self.add_data("framebuffer".into(), &layout, Vec::new(), line)?;
            self.graphics.colours.insert(0, id.into());
            self.graphics.size_targets(self.recipe, line)?;
        }
        Ok((self.graphics.colours[&0], layout))
    }

    /// Reads a command, if it is one of graphics.
    pub(super) fn graphics_command(&mut self, lexer: &mut Lexer<'a>) -> Result<bool> {
        let line = lexer.line;
        let action = if lexer.eat("draw") {
            self.draw(lexer)?
        } else if lexer.eat("clear") {
            let state = &mut self.graphics;
            match lexer.next() {
                Some("color") => {
                    state.clear_colour = [
                        lexer.float()?,
                        lexer.float()?,
                        lexer.float()?,
                        lexer.float()?,
                    ]
                }
                Some("depth") => state.clear_depth = lexer.float()?,
                Some("stencil") => state.clear_stencil = lexer.byte()?.into(),
                Some(_) => {
                    return Err(lexer.error("`clear` takes color, depth, stencil or nothing"));
                }
                None => {
                    self.framebuffer(line)?;
                    let action = Action::Clear(self.graphics.clears());
                    self.commands.push(Command { line, action });
                }
            }
            return Ok(true);
        } else if lexer.eat("patch") {
            lexer.keyword("parameter")?;
            self.graphics.patch_points = lexer.count_after("vertices")?;
            return Ok(true);
        } else if matches!(lexer.peek(), Some("probe" | "relative")) {
            self.probe_pixels(lexer)?
        } else {
            return super::state::set(&mut self.graphics, lexer);
        };
        self.commands.push(Command { line, action });
        Ok(true)
    }

    fn draw(&mut self, lexer: &mut Lexer<'a>) -> Result<Action> {
        let line = lexer.line;
        self.framebuffer(line)?;
        let is_rectangle = lexer.choice(&[("rect", true), ("arrays", false)])?;
        let words: &[_] = if is_rectangle {
            &["ortho", "patch"]
        } else {
            &["indexed", "instanced"]
        };
        let mut given = [false; 2];
        while let Some(index) = lexer.take(|word| words.iter().position(|it| *it == word)) {
            given[index] = true;
        }
        let vertices = if is_rectangle {
            let ([is_ortho, is_patch], area) = (given, [lexer.pair()?, lexer.pair()?]);
            let area = if is_ortho {
                self.graphics.in_clip_space(area)
            } else {
                area
            };
            let topology = if is_patch {
                Topology::PatchList(4)
            } else {
                Topology::TriangleStrip
            };
            graphics::rectangle(self.recipe, area, topology, line)?
        } else {
            let ([is_indexed, is_instanced], topology) =
                (given, lexer.require("a topology", graphics::topology)?);
            Vertices {
                first: lexer.count()?,
                count: lexer.count()?,
                instances: is_instanced
                    .then(|| lexer.take(count))
                    .flatten()
                    .unwrap_or(1),
                ..self.graphics.arrays(topology, is_indexed, line)?
            }
        };
        let mut shaders = Vec::new();
        for (&stage, &(id, entry)) in self
            .shaders
            .iter()
            .filter(|it| *it.0 != ShaderStage::Compute)
        {
            shaders.push(Shader::new(
                stage,
                self.recipe.shaders.module(id, (entry, stage), line)?,
            ));
        }
        self.recipe.reserve(self.push_constants.len(), line)?;
        let arguments = Arguments {
            push_constants: self.push_constants.clone(),
            ..Arguments::default()
        };
        Ok(Action::Draw(
            self.graphics.draw(&shaders, arguments, vertices),
            None,
        ))
    }

    /// `[relative] probe [rect] rgba (x, y[, width, height]) (r, g, b, a)`, or `probe all rgba r g b a`.
    fn probe_pixels(&mut self, whole: &mut Lexer<'a>) -> Result<Action> {
        let line = whole.line;
        let words = Vec::from_iter(std::iter::from_fn(|| whole.next()))
            .join(" ")
            .replace(['(', ')', ','], " ");
        let lexer = &mut Lexer::new(&words, line);
        let is_relative = lexer.eat("relative");
        lexer.keyword("probe")?;
        let (is_all, is_rectangle) = (lexer.eat("all"), lexer.eat("rect"));
        let channels = lexer.choice(&[("rgb", 3), ("rgba", 4)])?;
        let is_untouched = self.graphics.colours.is_empty();
        let (target, layout) = self.framebuffer(line)?;
        // Amber's framebuffer starts as zeros.
        if is_untouched {
            let (target, value) = (target.attachment, [0; 4]);
            let action = Action::Clear(vec![Clear { target, value }]);
            self.commands.push(Command { line, action });
        }
        let size = self.graphics.size;
        let mut pixels = || {
            let scale = |axis: usize| if is_relative { size[axis] as f32 } else { 1.0 };
            lexer
                .pair()
                .map(|pair| [0, 1].map(|axis| (pair[axis] * scale(axis)) as u32))
        };
        let area = match (is_all, is_rectangle) {
            (true, _) => [[0; 2], size],
            (_, true) => [pixels()?, pixels()?],
            _ => [pixels()?, [1; 2]],
        };
        let colour = (0..channels)
            .map(|_| lexer.float().map(f64::from))
            .collect::<Result<Vec<_>>>()?;
        lexer.end_of_statement()?;
        let (scalar, rectangle) =
            probe::rectangle(&layout, (size[0], area), &colour, &self.margins, line)?;
        Ok(Action::Probe(target.attachment.resource, scalar, rectangle))
    }
}
