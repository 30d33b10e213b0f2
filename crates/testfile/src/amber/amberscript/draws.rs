//! The statements of a graphics pipeline, and the commands that draw and clear.

use pipeline::draw::{Indices, Topology, Vertices, Viewport};
use pipeline::scalar::Class;
use pipeline::shader::ShaderStage;

use super::Parser;
use super::pipelines::Pipeline;
use super::samplers::SWITCH;
use crate::amber::graphics::{self, DEFAULT_FORMAT, Graphics, Target};
use crate::amber::layout::Layout;
use crate::amber::lexer::Lexer;
use crate::amber::recipe::Action;
use crate::amber::{Result, invalid};

/// Amber draws to a buffer of this name where a pipeline binds none.
const DEFAULT_TARGET: &str = "framebuffer";

impl<'a> Parser<'a> {
    /// Reads the rest of a statement, if `keyword` starts one of a graphics pipeline.
    pub(super) fn graphics_statement(
        &mut self,
        keyword: &str,
        state: &mut Graphics,
    ) -> Result<bool> {
        let lexer = &mut self.lexer;
        match keyword {
            "FRAMEBUFFER_SIZE" => state.size = [lexer.count()?, lexer.count()?],
            "POLYGON_MODE" => {
                state.rasterization.polygon_mode = lexer.named("fill, line or point", "")?
            }
            "PATCH_CONTROL_POINTS" => state.patch_points = lexer.count()?,
            "VIEWPORT" => state.viewport = Some(viewport(lexer)?),
            "DEPTH" => depth(lexer, state)?,
            "STENCIL" => stencil(lexer, state)?,
            "BLEND" => blend(lexer, state)?,
            "VERTEX_DATA" => self.vertex_data(state)?,
            "INDEX_DATA" => {
                let buffer = self.named_buffer()?;
                let scalar = buffer
                    .layout
                    .scalar()
                    .filter(|it| it.class != Class::Float && it.size == buffer.layout.size);
                let scalar = scalar.ok_or_else(|| self.lexer.error("indices are whole numbers"))?;
                state.indices = Some(Indices {
                    resource: buffer.id,
                    size: scalar.size as u32,
                    restarts: false,
                });
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn vertex_data(&mut self, state: &mut Graphics) -> Result<()> {
        let (buffer, location) = (self.named_buffer()?, self.lexer.count_after("LOCATION")?);
        let (mut layout, mut offset, mut stride, mut is_per_instance) =
            (buffer.layout, 0, None, false);
        while self.lexer.peek().is_some() {
            match self
                .lexer
                .choice(&["RATE", "OFFSET", "STRIDE", "FORMAT"].map(|it| (it, it)))?
            {
                "RATE" => {
                    is_per_instance = self
                        .lexer
                        .choice(&[("vertex", false), ("instance", true)])?
                }
                "OFFSET" => offset = self.lexer.count()?,
                "STRIDE" => stride = Some(self.lexer.count()?),
                _ => layout = self.layout()?.into(),
            }
        }
        let mut attribute = graphics::attribute(location, buffer.id, &layout, self.lexer.line)?;
        (attribute.offset, attribute.is_per_instance) = (offset, is_per_instance);
        attribute.stride = stride.unwrap_or(attribute.stride);
        state.attributes.retain(|it| it.location != location);
        state.attributes.push(attribute);
        match state.attributes.len() > pipeline::limits::ATTRIBUTES {
            true => Err(self.lexer.error(format!(
                "the limit is {} vertex attributes",
                pipeline::limits::ATTRIBUTES
            ))),
            false => Ok(()),
        }
    }

    /// Reads the rest of a `BIND`, if it binds a target.
    pub(super) fn bind_target(&mut self, state: &mut Graphics) -> Result<bool> {
        let mut ahead = self.lexer.clone();
        let is_target = ahead.eat("BUFFER") && ahead.next().is_some() && ahead.eat("AS");
        let Some(kind @ ("color" | "depth_stencil" | "resolve")) =
            ahead.next().filter(|_| is_target)
        else {
            return Ok(false);
        };
        self.lexer.keyword("BUFFER")?;
        let buffer = self.named_buffer()?;
        let mut target = buffer.target(buffer.id);
        self.lexer = ahead;
        match kind {
            "color" => {
                let location = self.lexer.count_after("LOCATION")?;
                if self.lexer.eat("BASE_MIP_LEVEL") {
                    target.attachment.level = self.lexer.count()?;
                }
                state.colours.insert(location, target);
            }
            "resolve" => state.resolves.push(target),
            _ if buffer.layout.is_stencil() => state.stencil_target = Some(target),
            _ => {
                (state.depth_target, state.stencil_target) =
                    (Some(target), buffer.stencil.map(|it| buffer.target(it)))
            }
        }
        match state.colours.len().max(state.resolves.len()) > pipeline::limits::COLOUR_TARGETS {
            true => Err(self.lexer.error(format!(
                "the limit is {} render targets",
                pipeline::limits::COLOUR_TARGETS
            ))),
            false => Ok(true),
        }
    }

    /// The state of a pipeline that is about to draw or clear, with the default target if it has none.
    fn ready(&mut self, pipeline: &Pipeline) -> Result<Graphics> {
        let line = self.lexer.line;
        let mut state = (pipeline.graphics.clone())
            .ok_or_else(|| invalid(line, "that is not a graphics pipeline"))?;
        if state
            .colours
            .keys()
            .copied()
            .ne(0..state.colours.len() as u32)
        {
            return Err(invalid(
                pipeline.line,
                "the locations of colour targets count from 0, with no gap",
            ));
        } else if state.colours.is_empty() {
            if !self.buffers.known.contains_key(DEFAULT_TARGET) {
                let layout = Layout::of_format(DEFAULT_FORMAT)
                    .ok_or_else(|| invalid(line, "no default format"))?;
                self.declare(DEFAULT_TARGET, layout, Some(Vec::new()), None, line)?;
            }
            let buffer = &self.buffers.known[DEFAULT_TARGET];
            state.colours.insert(0, Target::from(buffer.id));
        }
        state.size_targets(self.recipe, line).map(|()| state)
    }

    /// What follows `RUN` and the name of a graphics pipeline.
    pub(super) fn draw(&mut self, pipeline: &Pipeline) -> Result<Action> {
        let (state, line) = (self.ready(pipeline)?, self.lexer.line);
        let kind = self
            .lexer
            .choice(&["DRAW_RECT", "DRAW_GRID", "DRAW_ARRAY"].map(|it| (it, it)))?;
        let vertices = if kind == "DRAW_ARRAY" {
            self.arrays(&state)?
        } else {
            let mut after = |keyword| self.lexer.keyword(keyword).and_then(|()| self.lexer.pair());
            let area = state.in_clip_space([after("POS")?, after("SIZE")?]);
            if kind == "DRAW_RECT" {
                graphics::rectangle(self.recipe, area, Topology::TriangleStrip, line)?
            } else {
                let cells = [self.lexer.count_after("CELLS")?, self.lexer.count()?];
                graphics::grid(self.recipe, area, cells, line)?
            }
        };
        Ok(pipeline.draw(&state, vertices))
    }

    /// A draw of no vertices, which only compiles the pipeline.
    pub(super) fn idle_draw(&mut self, pipeline: &Pipeline) -> Result<Action> {
        let state = self.ready(pipeline)?;
        let topology = match pipeline
            .shaders
            .iter()
            .any(|it| it.stage == ShaderStage::Hull)
        {
            true => Topology::PatchList(0),
            false => Topology::TriangleList,
        };
        let mut vertices = state.arrays(topology, false, pipeline.line)?;
        if vertices.attributes.is_empty() {
            vertices =
                graphics::rectangle(self.recipe, [[0.0; 2]; 2], vertices.topology, pipeline.line)?;
        }
        Ok(pipeline.draw(
            &state,
            Vertices {
                count: 0,
                ..vertices
            },
        ))
    }

    /// As in Amber, `START_IDX` of an indexed draw is added to each index.
    fn arrays(&mut self, state: &Graphics) -> Result<Vertices> {
        let lexer = &mut self.lexer;
        lexer.keyword("AS")?;
        let topology = lexer.require("a topology", graphics::topology)?;
        let (mut is_indexed, mut numbers) = (false, [None; 4]);
        while lexer.peek().is_some() {
            let keywords = [
                ("START_IDX", 0),
                ("COUNT", 1),
                ("START_INSTANCE", 2),
                ("INSTANCE_COUNT", 3),
                ("INDEXED", 4),
            ];
            match numbers.get_mut(lexer.choice(&keywords)?) {
                Some(number) => *number = Some(lexer.count()?),
                None => is_indexed = true,
            }
        }
        let (vertices, [first, count, first_instance, instances]) =
            (state.arrays(topology, is_indexed, lexer.line)?, numbers);
        let counted = vertices.indices.map(|it| (it.resource, it.size));
        let counted = counted.or(vertices
            .attributes
            .first()
            .map(|it| (it.resource, it.stride)));
        let held = counted
            .map(|(id, size)| self.recipe.builder.resource(id).bytes.len() as u32 / size.max(1));
        let first = first.unwrap_or(0);
        let count = count.or(held.map(|it| it.saturating_sub(first)));
        Ok(Vertices {
            first,
            count: count.ok_or_else(|| lexer.error("a draw with no VERTEX_DATA needs a COUNT"))?,
            first_instance: first_instance.unwrap_or(0),
            instances: instances.unwrap_or(1),
            ..vertices
        })
    }

    /// Reads a command, if it is `CLEAR` or one of those that set its values.
    pub(super) fn clear(&mut self) -> Result<Option<Action>> {
        let keywords = ["CLEAR", "CLEAR_COLOR", "CLEAR_DEPTH", "CLEAR_STENCIL"];
        let Some(keyword) = self
            .lexer
            .take(|word| keywords.contains(&word).then_some(word))
        else {
            return Ok(None);
        };
        let (pipeline, lexer) = (self.pipelines.find(&mut self.lexer)?, &mut self.lexer);
        let state = pipeline
            .graphics
            .as_mut()
            .ok_or_else(|| lexer.error("that is not a graphics pipeline"))?;
        match keyword {
            "CLEAR_COLOR" => {
                for channel in &mut state.clear_colour {
                    let level =
                        lexer.require("a number from 0 to 255", |word| word.parse::<u8>().ok())?;
                    *channel = f32::from(level) / 255.0;
                }
            }
            "CLEAR_DEPTH" => state.clear_depth = lexer.float()?,
            "CLEAR_STENCIL" => state.clear_stencil = lexer.byte()?.into(),
            _ => {
                let pipeline = pipeline.clone();
                self.recipe.reserve(pipeline.weight(), self.lexer.line)?;
                return Ok(Some(Action::Clear(self.ready(&pipeline)?.clears())));
            }
        }
        Ok(Some(Action::Clear(Vec::new())))
    }
}

fn viewport(lexer: &mut Lexer) -> Result<Viewport> {
    let corner = lexer.pair()?;
    lexer.keyword("SIZE")?;
    let (size, mut depths) = (lexer.pair()?, [0.0, 1.0]);
    while lexer.peek().is_some() {
        let end = lexer.choice(&[("MIN_DEPTH", 0), ("MAX_DEPTH", 1)])?;
        depths[end] = lexer.float()?;
    }
    Ok(Viewport {
        corner,
        size,
        depths,
    })
}

/// As in Amber, `BOUNDS` does not switch the bounds test on.
fn depth(lexer: &mut Lexer, state: &mut Graphics) -> Result<()> {
    let line = lexer.line;
    let after = |lexer: &mut Lexer, keyword| lexer.keyword(keyword).and_then(|()| lexer.float());
    while lexer.is_inside(line)? {
        match lexer.choice(
            &["TEST", "WRITE", "COMPARE_OP", "CLAMP", "BOUNDS", "BIAS"].map(|it| (it, it)),
        )? {
            "TEST" => state.depth.is_on = lexer.choice(SWITCH)?,
            "WRITE" => state.depth.value.writes = lexer.choice(SWITCH)?,
            "COMPARE_OP" => state.depth.value.compare = lexer.named("a comparison", "")?,
            "CLAMP" => state.rasterization.clamps_depth = lexer.choice(SWITCH)?,
            "BOUNDS" => state.depth_bounds.value = [after(lexer, "min")?, after(lexer, "max")?],
            _ => {
                let bias = &mut state.depth_bias.value;
                (bias.constant, bias.clamp, bias.slope) = (
                    after(lexer, "constant")?,
                    after(lexer, "clamp")?,
                    after(lexer, "slope")?,
                );
                state.depth_bias.is_on = true;
            }
        }
    }
    Ok(())
}

fn stencil(lexer: &mut Lexer, state: &mut Graphics) -> Result<()> {
    const KEYWORDS: [&str; 8] = [
        "TEST",
        "FAIL_OP",
        "PASS_OP",
        "DEPTH_FAIL_OP",
        "COMPARE_OP",
        "COMPARE_MASK",
        "WRITE_MASK",
        "REFERENCE",
    ];
    let (line, faces) = (
        lexer.line,
        [
            ("front", [0, 0]),
            ("back", [1, 1]),
            ("front_and_back", [0, 1]),
        ],
    );
    let faces: [usize; 2] = lexer.choice(&faces)?;
    while lexer.is_inside(line)? {
        let keyword = lexer.choice(&KEYWORDS.map(|it| (it, it)))?;
        let value = lexer.clone();
        for face in faces {
            *lexer = value.clone();
            let test = &mut state.stencil.value[face];
            match keyword {
                "TEST" => state.stencil.is_on = lexer.choice(SWITCH)?,
                "FAIL_OP" => test.on_fail = lexer.named("a stencil operation", "")?,
                "PASS_OP" => test.on_pass = lexer.named("a stencil operation", "")?,
                "DEPTH_FAIL_OP" => test.on_depth_fail = lexer.named("a stencil operation", "")?,
                "COMPARE_OP" => test.compare = lexer.named("a comparison", "")?,
                "COMPARE_MASK" => test.compare_mask = lexer.byte()?,
                "WRITE_MASK" => test.write_mask = lexer.byte()?,
                _ => test.reference = lexer.byte()?,
            }
        }
    }
    Ok(())
}

fn blend(lexer: &mut Lexer, state: &mut Graphics) -> Result<()> {
    const KEYWORDS: [&str; 6] = [
        "SRC_COLOR_FACTOR",
        "DST_COLOR_FACTOR",
        "COLOR_OP",
        "SRC_ALPHA_FACTOR",
        "DST_ALPHA_FACTOR",
        "ALPHA_OP",
    ];
    let (line, blend) = (lexer.line, &mut state.blend.value);
    state.blend.is_on = true;
    while lexer.is_inside(line)? {
        let keyword = lexer.choice(&KEYWORDS.map(|it| (it, it)))?;
        let equation = if keyword.contains("ALPHA") {
            &mut blend.alpha
        } else {
            &mut blend.colour
        };
        match &keyword[..3] {
            "SRC" => equation.source = lexer.named("a blend factor", "")?,
            "DST" => equation.target = lexer.named("a blend factor", "")?,
            _ => equation.op = lexer.blend_op()?,
        }
    }
    Ok(())
}
