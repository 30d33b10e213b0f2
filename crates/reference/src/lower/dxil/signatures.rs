//! The inputs and outputs of vertex and pixel shaders.

use dxil::{Element, InterpolationMode, SemanticKind};
use pipeline::finding::FindingKind;
use pipeline::shader::ShaderStage;
use raster::{At, Interpolant};

use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::{Number, Width};
use crate::ir::{
    Action, FragmentInput, Initial, Link, Port, Question, Scalar, Storage, VertexInput, Violation,
};
use crate::lower::recipe::{Interpolation, Place, Predicate, Spot};
use crate::lower::{Error, Result};

static BROKEN_DEPTH: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "the depth that the shader writes is on the wrong side of the rasteriser's",
    rule: "behaviour is undefined if SV_DepthGreaterEqual or SV_DepthLessEqual breaks its promise (Direct3D 11.3, 16.9.3)",
};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    Some(Recipe::Whole(match name {
        "LoadInput" => |l, call| l.load_input(call),
        "StoreOutput" => |l, call| l.store_output(call),
        "EvalCentroid" => |l, call| l.evaluate(call, Spot::At(At::Centroid)),
        "EvalSampleIndex" => |l, call| {
            let sample = l.argument(call, 3)?;
            l.evaluate(
                call,
                Spot::Offset(l.b.sample_offset(l.request.surroundings.samples, sample)),
            )
        },
        "EvalSnapped" => |l, call| {
            // Only the low four bits count, as signed sixteenths of a pixel.
            let b = l.b;
            let offset = l.arguments(call, 3)?.map(|it| {
                let sixteenths = b.sub(b.xor(b.and(it, b.word(15)), b.word(8)), b.word(8));
                let float = b.convert(sixteenths, Number::Signed, Number::Float, Width::WORD);
                b.fmul(float, b.float(float, 1.0 / 16.0))
            });
            l.evaluate(call, Spot::Offset(offset))
        },
        "AttributeAtVertex" => |l, call| {
            let corner = l.choice(call, 3, &[0, 1, 2])?;
            l.read_rows(call, |l, element, place| {
                l.b.varying_at(&l.port(element, place), corner)
            })
        },
        "Discard" => |l, call| {
            l.require_stage(call, ShaderStage::Fragment)?;
            let condition = l.argument(call, 0)?;
            l.b.demote_if(condition);
            Ok(Vec::new())
        },
        "IsHelperLane" => |l, _| Ok(vec![l.b.ask(Question::IsHelper)]),
        "SampleIndex" => |l, call| l.of_pixel(call, FragmentInput::Sample),
        "Coverage" => |l, call| l.of_pixel(call, FragmentInput::Coverage),
        "RenderTargetGetSampleCount" => |l, _| Ok(vec![l.b.word(l.request.surroundings.samples)]),
        "RenderTargetGetSamplePosition" => |l, call| {
            let sample = l.argument(call, 0)?;
            Ok(l.b
                .sample_offset(l.request.surroundings.samples, sample)
                .into())
        },
        "ViewID" => |_, _| Ok(vec![Scalar::ZERO]),
        "StartVertexLocation" => |l, call| l.of_vertex(call, VertexInput::FirstVertex),
        "StartInstanceLocation" => |l, call| l.of_vertex(call, VertexInput::FirstInstance),
        _ => return None,
    }))
}

/// How an element is interpolated, and where.
fn interpolation(element: &Element) -> (Interpolation, At) {
    use InterpolationMode::*;
    match element.interpolation {
        Constant => (Interpolation::Flat, At::Centre),
        Undefined | Linear => (Interpolation::Perspective, At::Centre),
        LinearCentroid => (Interpolation::Perspective, At::Centroid),
        LinearSample => (Interpolation::Perspective, At::Sample),
        NoPerspective => (Interpolation::Linear, At::Centre),
        NoPerspectiveCentroid => (Interpolation::Linear, At::Centroid),
        NoPerspectiveSample => (Interpolation::Linear, At::Sample),
    }
}

/// A row and a column of an element.
type Cell = (usize, u32);

impl<'m> Lowering<'m> {
    fn require_stage(&self, call: &Call, stage: ShaderStage) -> Result<()> {
        match self.request.shader.stage == stage {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "only a {stage} shader has {}",
                call.name
            ))),
        }
    }

    fn of_pixel(&self, call: &Call, input: FragmentInput) -> Result<Parts> {
        self.require_stage(call, ShaderStage::Fragment)?;
        Ok(vec![self.b.fragment_input(input)])
    }

    fn of_vertex(&self, call: &Call, input: VertexInput) -> Result<Parts> {
        self.require_stage(call, ShaderStage::Vertex)?;
        Ok(vec![self.b.vertex_input(input)])
    }

    /// The element, and the column of it, that a call names.
    fn element(&self, call: &Call, signature: &'m [Element]) -> Result<(&'m Element, u32)> {
        let (id, column) = (self.literal(call, 0)?, self.literal(call, 2)?);
        let element = signature
            .iter()
            .find(|it| it.id == id && column < it.columns);
        let element = element.ok_or_else(|| Error::invalid("the signature has no such element"))?;
        Ok((element, column))
    }

    /// Every value passes as 32 bits, a minimum precision too.
    fn port(&self, element: &Element, (row, component): Cell) -> Port {
        let before = self
            .entry
            .inputs
            .iter()
            .take_while(|it| it.id != element.id);
        let before = before.filter(|it| it.kind == SemanticKind::Arbitrary);
        Port {
            link: Link::Semantic {
                name: element.name.to_ascii_uppercase(),
                index: element.indices[row],
                row: (before.map(|it| it.indices.len()).sum::<usize>() + row) as u32,
                component,
            },
            name: element.name.clone(),
            number: match element.component_type {
                it if it.is_float() => Number::Float,
                it if it.is_signed() => Number::Signed,
                _ => Number::Unsigned,
            },
            width: Width::WORD,
        }
    }

    /// Reads the row that a call names, which need not be a constant.
    fn read_rows(
        &mut self,
        call: &Call,
        read: impl Fn(&Self, &Element, Cell) -> Result<Scalar>,
    ) -> Result<Parts> {
        let (b, (element, column)) = (self.b, self.element(call, &self.entry.inputs)?);
        let (row, (number, width)) = (self.argument(call, 1)?, self.result_number(call)?);
        let rows = 0..element.indices.len();
        let known = b
            .known(row)
            .map(|it| it as usize)
            .filter(|it| rows.contains(it));
        let rows = known.map_or(rows, |it| it..it + 1);
        let read =
            |row| read(self, element, (row, column)).map(|it| b.convert(it, number, number, width));
        let values = rows
            .map(|row| b.unvaried(|| read(row)))
            .collect::<Result<Parts>>()?;
        if known.is_some() {
            return Ok(values);
        }
        let is_outside = b.le(b.word(values.len() as u32), row);
        Ok(vec![b.undefined_if(
            is_outside,
            b.pick(&values, row),
            "an input is indexed outside its rows",
        )])
    }

    fn load_input(&mut self, call: &Call) -> Result<Parts> {
        let b = self.b;
        let is_fixed = self.module.bits(call.id(1)?).is_some();
        let mut load = || {
            self.read_rows(call, |l, element, place| match l.request.shader.stage {
                ShaderStage::Vertex => l.vertex_element(element, place),
                _ => l.pixel_element(element, place, Spot::At(interpolation(element).1)),
            })
        };
        if !is_fixed {
            return load();
        }
        b.in_prologue(load)
            .inspect(|parts| b.note_unmodified_input(parts[0]))
    }

    fn evaluate(&mut self, call: &Call, spot: Spot) -> Result<Parts> {
        self.require_stage(call, ShaderStage::Fragment)?;
        self.read_rows(call, |l, element, place| {
            l.pixel_element(element, place, spot)
        })
    }

    fn vertex_element(&self, element: &Element, place: Cell) -> Result<Scalar> {
        let b = self.b;
        // Direct3D counts both from the start of the draw.
        let since = |input, first| b.sub(b.vertex_input(input), b.vertex_input(first));
        match element.kind {
            SemanticKind::VertexId => Ok(since(VertexInput::Index, VertexInput::FirstVertex)),
            SemanticKind::InstanceId => {
                Ok(since(VertexInput::Instance, VertexInput::FirstInstance))
            }
            _ => b.attribute(&self.port(element, place)),
        }
    }

    fn pixel_element(
        &self,
        element: &Element,
        place @ (_, column): Cell,
        spot: Spot,
    ) -> Result<Scalar> {
        let (b, (manner, at)) = (self.b, interpolation(element));
        if at == At::Sample {
            b.run_per_sample();
        }
        let coordinate = || b.interpolant(Interpolant::Coordinate(column as usize, at));
        Ok(match element.kind {
            SemanticKind::Position if column == 3 => {
                b.fdiv(b.float(Scalar::ZERO, 1.0), coordinate())
            }
            SemanticKind::Position => coordinate(),
            SemanticKind::PrimitiveId => b.fragment_input(FragmentInput::Primitive),
            SemanticKind::IsFrontFace => b.neg(b.fragment_input(FragmentInput::IsFront)),
            SemanticKind::SampleIndex => b.fragment_input(FragmentInput::Sample),
            SemanticKind::Layer | SemanticKind::Viewport => Scalar::ZERO,
            SemanticKind::Barycentrics => b.weights(manner, spot)[column.min(2) as usize],
            SemanticKind::Other => {
                return Err(Error::unimplemented(format!("the input {}", element.name)));
            }
            _ => b.varying(&self.port(element, place), manner, spot)?,
        })
    }

    /// Gives each output a variable, and settles what must be known before a pixel shader runs.
    pub(super) fn open_stage(&mut self) -> Result<()> {
        let (b, module) = (self.b, self.module);
        for element in &self.entry.outputs {
            let size = 16 * element.indices.len() as u64;
            let size = self
                .allocator
                .reserve(size, self.shape.group_invocations())?;
            let object = b.add_variable(
                element.name.clone(),
                Storage::Private(Initial::default()),
                size,
            )?;
            b.emit(Action::Reset(object));
            self.outputs.insert(element.id, b.pointer_to(object));
        }
        let mut names =
            super::every_op(module).filter_map(|op| dxil::operation_name(module.operation(op)?.0));
        let in_waves = self.has_helpers_in_waves();
        let has_helpers =
            names.any(|it| super::uses_quads(it) || in_waves && it.starts_with("Wave"));
        b.with_interface(|interface| {
            interface.has_helpers =
                has_helpers && self.request.shader.stage == ShaderStage::Fragment;
            interface.tests_early = self.entry.tests_early();
        });
        Ok(())
    }

    pub(super) fn has_helpers_in_waves(&self) -> bool {
        self.module[self.entry.function]
            .attribute("waveops-include-helper-lanes")
            .is_some()
    }

    fn output_place(&self, element: &Element, row: Scalar) -> Place {
        let rows = Some(element.indices.len() as u32);
        Place::aligned(self.b.index(self.outputs[&element.id], row, 16, rows), 4)
    }

    fn store_output(&mut self, call: &Call) -> Result<Parts> {
        let (b, (element, column)) = (self.b, self.element(call, &self.entry.outputs)?);
        let (row, value) = (self.argument(call, 1)?, self.argument(call, 3)?);
        let number = self.port(element, (0, column)).number;
        let word = b.unvaried(|| b.convert(value, number, number, Width::WORD));
        b.store(self.output_place(element, row), 4 * column, word);
        Ok(Vec::new())
    }

    /// Hands the outputs on, when the entry point has returned.
    pub(super) fn write_outputs(&self) -> Result<()> {
        let (b, mut clips, mut culls) = (self.b, 0.., 0..);
        for element in &self.entry.outputs {
            let rows = 0..element.indices.len();
            for place @ (row, component) in
                rows.flat_map(|row| (0..element.columns).map(move |it| (row, it)))
            {
                let value = b.load(
                    self.output_place(element, b.word(row as u32)),
                    4 * component,
                    Width::WORD,
                );
                let (port, location) = (self.port(element, place), element.indices[row]);
                let fixed = match element.kind {
                    SemanticKind::Position => Some(Link::Position(component as usize)),
                    SemanticKind::ClipDistance => clips.next().map(Link::ClipDistance),
                    SemanticKind::CullDistance => culls.next().map(Link::CullDistance),
                    SemanticKind::Target => Some(Link::Location {
                        location,
                        component,
                    }),
                    SemanticKind::Depth => Some(Link::Depth),
                    SemanticKind::DepthLessEqual | SemanticKind::DepthGreaterEqual => {
                        self.check_conservative_depth(element.kind, value);
                        Some(Link::Depth)
                    }
                    SemanticKind::Coverage => Some(Link::Coverage),
                    SemanticKind::StencilRef => Some(Link::StencilReference),
                    _ => None,
                };
                // A blend with two sources takes the second target's output as its second.
                let is_second = element.kind == SemanticKind::Target && location == 1;
                let second = is_second.then_some(Link::SecondColour(component));
                for link in fixed.into_iter().chain(second) {
                    b.output(
                        Port {
                            link,
                            ..port.clone()
                        },
                        value,
                    )?;
                }
                if self.request.shader.stage == ShaderStage::Vertex {
                    b.output(port, value)?;
                }
            }
        }
        Ok(())
    }

    fn check_conservative_depth(&self, kind: SemanticKind, depth: Scalar) {
        let b = self.b;
        let at = match b.with_interface(|interface| interface.is_per_sample) {
            true => At::Sample,
            false => At::Centroid,
        };
        let own = b.interpolant(Interpolant::Coordinate(2, at));
        let is_broken = match kind {
            SemanticKind::DepthLessEqual => b.compare(Predicate::Less, own, depth),
            _ => b.compare(Predicate::Less, depth, own),
        };
        b.forbid_if_defined(
            b.and(is_broken, b.not(b.ask(Question::IsHelper))),
            &BROKEN_DEPTH,
        );
    }
}
