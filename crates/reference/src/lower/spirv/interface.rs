//! The Input and Output variables of vertex and fragment shaders.

use pipeline::shader::ShaderStage;
use pipeline::variation::Variation;
use raster::{At, Interpolant};
use spirv::{BuiltIn, Decoration, ExecutionMode, GlslOp, Op, StorageClass};

use super::types::{MatrixLayout, Type};
use super::{Lowering, Node, Parts};
use crate::arithmetic::{Number, Width};
use crate::ir::{FragmentInput, Link, Port, Scalar, Site, VertexInput};
use crate::lower::recipe::{Interpolation, Place, Spot};
use crate::lower::{Error, Result};

/// One scalar of a variable, and what the decorations around it say.
#[derive(Clone, Copy)]
struct Slot {
    number: Number,
    width: Width,
    /// The member of the variable's block that has it.
    member: Option<u32>,
    /// With the number of scalars of the built-in that come before this one.
    builtin: Option<(BuiltIn, usize)>,
    component: u32,
    location: u32,
    is_second_source: bool,
    interpolation: Interpolation,
    at: At,
}

impl Slot {
    fn port(&self, name: &str, link: Link) -> Port {
        Port {
            link,
            name: self
                .builtin
                .map_or_else(|| name.into(), |(it, _)| it.to_string()),
            number: self.number,
            width: self.width,
        }
    }

    /// `None` for a built-in that no later stage reads as it reads a varying.
    fn link(&self) -> Option<Link> {
        let Self {
            location,
            component,
            ..
        } = *self;
        Some(match self.builtin {
            None if self.is_second_source => Link::SecondColour(component),
            None => Link::Location {
                location,
                component,
            },
            Some((BuiltIn::ClipDistance, index)) => Link::ClipDistance(index),
            Some((BuiltIn::CullDistance, index)) => Link::CullDistance(index),
            Some(_) => return None,
        })
    }
}

impl Lowering<'_> {
    fn slots(&self, variable: u32) -> Result<Vec<Slot>> {
        let pointer = self
            .module
            .definition(variable)
            .and_then(|it| self.module.definition(it.result_type?));
        let ty = pointer
            .filter(|it| it.opcode == Op::TypePointer)
            .and_then(|it| it.operands.get(1));
        let ty =
            *ty.ok_or_else(|| Error::invalid("an input or an output needs a typed pointer"))?;
        self.b.spend(self.type_by_id(ty)?.count()?)?;
        let mut next = Slot {
            number: Number::Float,
            width: Width::WORD,
            member: None,
            builtin: None,
            component: 0,
            location: 0,
            is_second_source: false,
            interpolation: Interpolation::Perspective,
            at: At::Centre,
        };
        self.decorate(&mut next, variable, None)?;
        let mut slots = Vec::new();
        self.collect_slots(ty, &mut next, &mut slots)?;
        Ok(slots)
    }

    fn decorate(&self, slot: &mut Slot, id: u32, member: Option<u32>) -> Result<()> {
        let of = |decoration| self.declared.decoration(id, member, decoration);
        if of(Decoration::PerVertexKHR).is_some() {
            return Err(Error::unimplemented(
                "inputs that are decorated PerVertexKHR",
            ));
        }
        slot.builtin = of(Decoration::BuiltIn)
            .map(|it| (BuiltIn(it), 0))
            .or(slot.builtin);
        slot.location = of(Decoration::Location).unwrap_or(slot.location);
        slot.component = of(Decoration::Component).unwrap_or(0);
        slot.is_second_source |= of(Decoration::Index) == Some(1);
        if of(Decoration::Flat).is_some() {
            slot.interpolation = Interpolation::Flat;
        } else if of(Decoration::NoPerspective).is_some() {
            slot.interpolation = Interpolation::Linear;
        }
        if of(Decoration::Sample).is_some() {
            slot.at = At::Sample;
        } else if of(Decoration::Centroid).is_some() {
            slot.at = At::Centroid;
        }
        Ok(())
    }

    /// Vulkan's "Location Assignment". `next` moves on past the type.
    fn collect_slots(&self, id: u32, next: &mut Slot, slots: &mut Vec<Slot>) -> Result<()> {
        let (ty, definition) = (self.type_by_id(id)?, self.module.definition(id));
        match definition.map(|it| (it.opcode, it.operands)) {
            _ if ty.count()? == 0 => {}
            Some((Op::TypeStruct, members)) => {
                for (index, &member) in (0..).zip(members) {
                    let mut own = Slot {
                        member: next.member.or(Some(index)),
                        ..*next
                    };
                    self.decorate(&mut own, id, Some(index))?;
                    self.collect_slots(member, &mut own, slots)?;
                    next.location = own.location;
                }
            }
            Some((Op::TypeArray | Op::TypeMatrix, &[element, ..])) => {
                for _ in 0..ty.elements().and_then(|it| it.1).unwrap_or(0) {
                    self.collect_slots(element, next, slots)?;
                }
            }
            _ => {
                let (number, width) = (ty.number(), ty.width()?);
                let (mut word, step) = (next.component.min(3), width.0.div_ceil(32));
                for _ in 0..ty.count()? {
                    slots.push(Slot {
                        number,
                        width,
                        location: next.location.saturating_add(word / 4),
                        component: word % 4,
                        ..*next
                    });
                    word += step;
                    next.builtin.iter_mut().for_each(|(_, index)| *index += 1);
                }
                next.location = next.location.saturating_add(word.div_ceil(4));
            }
        }
        Ok(())
    }

    /// Defines an Input variable, and returns a pointer to it.
    pub(super) fn input_variable(&mut self, id: u32, ty: &Type) -> Result<Parts> {
        let name = self.declared.name(id);
        let read = |slot: &Slot| {
            if slot.at == At::Sample {
                self.b.run_per_sample();
            }
            self.read_input(slot, &name, Spot::At(slot.at))
        };
        let parts = self
            .slots(id)?
            .iter()
            .map(read)
            .collect::<Result<Parts>>()?;
        self.private_variable(id, ty, Some(&parts))
    }

    fn read_input(&self, slot: &Slot, name: &str, spot: Spot) -> Result<Scalar> {
        let b = self.b;
        match (slot.link(), slot.builtin) {
            (Some(link), _) if self.declared.stage == ShaderStage::Vertex => {
                b.attribute(&slot.port(name, link))
            }
            (Some(link), _) => b.varying(&slot.port(name, link), slot.interpolation, spot),
            (None, builtin) => {
                let (builtin, index) = builtin.unwrap_or((BuiltIn::Position, 0));
                let value = self.stage_builtin(builtin, spot)?.get(index).copied();
                Ok(b.resize(value.unwrap_or(Scalar::ZERO), slot.width))
            }
        }
    }

    fn stage_builtin(&self, builtin: BuiltIn, spot: Spot) -> Result<Parts> {
        let (b, surroundings) = (self.b, self.request.surroundings);
        let vertex = |input| vec![b.vertex_input(input)];
        let fragment = |input| vec![b.fragment_input(input)];
        Ok(match (self.declared.stage, builtin) {
            (
                _,
                BuiltIn::ViewIndex | BuiltIn::DrawIndex | BuiltIn::Layer | BuiltIn::ViewportIndex,
            ) => Vec::new(),
            (ShaderStage::Vertex, BuiltIn::VertexIndex) => vertex(VertexInput::Index),
            (ShaderStage::Vertex, BuiltIn::InstanceIndex) => vertex(VertexInput::Instance),
            (ShaderStage::Vertex, BuiltIn::BaseVertex) => vertex(VertexInput::FirstVertex),
            (ShaderStage::Vertex, BuiltIn::BaseInstance) => vertex(VertexInput::FirstInstance),
            (ShaderStage::Fragment, BuiltIn::FragCoord) => Vec::from_iter(
                (0..4).map(|axis| b.interpolant(Interpolant::Coordinate(axis, At::Sample))),
            ),
            (ShaderStage::Fragment, BuiltIn::FrontFacing) => fragment(FragmentInput::IsFront),
            (ShaderStage::Fragment, BuiltIn::PrimitiveId) => fragment(FragmentInput::Primitive),
            (ShaderStage::Fragment, BuiltIn::SampleId) => fragment(FragmentInput::Sample),
            (ShaderStage::Fragment, BuiltIn::SampleMask) => fragment(FragmentInput::Coverage),
            (ShaderStage::Fragment, BuiltIn::SamplePosition) => {
                let offset = b.sample_offset(
                    surroundings.samples,
                    b.fragment_input(FragmentInput::Sample),
                );
                offset.map(|it| b.fadd(it, b.float(it, 0.5))).into()
            }
            (ShaderStage::Fragment, BuiltIn::PointCoord) if surroundings.draws_points => [0, 1]
                .map(|axis| b.interpolant(Interpolant::PointCoordinate(axis)))
                .into(),
            (ShaderStage::Fragment, BuiltIn::PointCoord) => {
                vec![
                    b.undefined(
                        Width::WORD,
                        "PointCoord is read in a primitive that is no point"
                    );
                    2
                ]
            }
            (ShaderStage::Fragment, BuiltIn::BaryCoordKHR) => {
                b.weights(Interpolation::Perspective, spot).into()
            }
            (ShaderStage::Fragment, BuiltIn::BaryCoordNoPerspKHR) => {
                b.weights(Interpolation::Linear, spot).into()
            }
            // Each load asks afresh.
            (ShaderStage::Fragment, BuiltIn::HelperInvocation) => Vec::new(),
            _ => self.builtin(builtin)?,
        })
    }

    /// The variable that a pointer leads into, if it is known.
    fn variable_of(&self, pointer: Scalar) -> Option<u32> {
        let object = self.b.sole_object(pointer.high)?;
        self.locals
            .iter()
            .find(|(_, it)| **it == object)
            .map(|(&id, _)| id)
    }

    pub(super) fn is_helper_variable(&self, pointer: Scalar) -> bool {
        let builtin = |id| self.declared.decoration(id, None, Decoration::BuiltIn);
        self.variable_of(pointer).and_then(builtin) == Some(BuiltIn::HelperInvocation.0)
    }

    /// Interpolates the whole variable anew, and reads the part of it that the pointer leads to.
    pub(super) fn interpolate_at(&mut self, op: GlslOp, node: &Node) -> Result<Parts> {
        let (b, pointer) = (self.b, self.value(node, 0)?);
        let is_input = pointer.storage()? == StorageClass::Input
            && self.declared.stage == ShaderStage::Fragment;
        let variable = self.variable_of(pointer.parts[0]).filter(|_| is_input);
        let variable = variable.ok_or_else(|| {
            Error::invalid("only an input of a fragment shader can be interpolated")
        })?;
        let (samples, mut is_missing) = (self.request.surroundings.samples, b.boolean(false));
        let spot = match op {
            GlslOp::InterpolateAtCentroid => Spot::At(At::Centroid),
            GlslOp::InterpolateAtOffset => Spot::Offset(self.array(node, 1)?),
            _ => {
                let sample = self.scalar(node, 1)?;
                is_missing = b.and(
                    b.boolean(samples > 1),
                    b.le(b.like(sample, samples.into()), sample),
                );
                Spot::Offset(b.sample_offset(samples, sample))
            }
        };
        let (name, whole) = (self.declared.name(variable), self.value_by_id(variable)?);
        let slots = self.slots(variable)?;
        let parts = slots.iter().map(|slot| self.read_input(slot, &name, spot));
        let (parts, ty) = (parts.collect::<Result<Parts>>()?, self.pointee(&whole.ty)?);
        let copy = self.private_variable(node.result.unwrap_or(0), &ty, Some(&parts))?[0];
        let place = Place::aligned(
            Scalar::pair(pointer.parts[0].low, copy.high),
            node.ty.alignment.min(4),
        );
        let values = self
            .read(place, &node.ty, MatrixLayout::default())?
            .into_iter();
        Ok(values
            .map(|it| b.undefined_if(is_missing, it, "the pixel has no such sample"))
            .collect())
    }

    fn output_variables(&self) -> Vec<u32> {
        let is_output = |id: &u32| {
            let variable = self
                .module
                .definition(*id)
                .filter(|it| it.opcode == Op::Variable);
            variable.is_some_and(|it| it.operands.first() == Some(&StorageClass::Output.0))
        };
        self.declared
            .interface
            .iter()
            .copied()
            .filter(is_output)
            .collect()
    }

    /// Whether some instruction may write a variable, or this member of it.
    fn is_written(&self, variable: u32, member: Option<u32>) -> bool {
        let has_initializer = self
            .module
            .definition(variable)
            .is_some_and(|it| it.operands.len() > 1);
        let mut code = self
            .module
            .instructions()
            .skip(self.declared.first_function);
        let is_member = |index: u32| {
            let constant = self
                .module
                .definition(index)
                .filter(|it| it.opcode == Op::Constant);
            member.is_none() || constant.and_then(|it| it.operands.first().copied()) == member
        };
        has_initializer
            || code.any(|it| match (it.opcode, it.operands) {
                (Op::AccessChain | Op::InBoundsAccessChain, &[base, index, ..]) => {
                    base == variable && is_member(index)
                }
                (Op::Store | Op::CopyMemory | Op::CopyObject | Op::AccessChain, &[pointer, ..]) => {
                    pointer == variable
                }
                (Op::FunctionCall, arguments) => arguments.contains(&variable),
                _ => false,
            })
    }

    /// Hands the Output variables on, when the entry point has returned.
    pub(super) fn write_outputs(&mut self) -> Result<()> {
        let (b, surroundings) = (self.b, self.request.surroundings);
        for id in self.output_variables() {
            let (name, pointer) = (self.declared.name(id), self.value_by_id(id)?);
            b.begin(self.site_of(id))?;
            let ty = self.pointee(&pointer.ty)?;
            let values = self.read(
                Place::aligned(pointer.parts[0], ty.alignment.min(4)),
                &ty,
                MatrixLayout::default(),
            )?;
            for (slot, value) in self.slots(id)?.into_iter().zip(values) {
                let link = match slot.builtin {
                    Some((BuiltIn::Position, axis @ 0..4)) => Some(Link::Position(axis)),
                    Some((BuiltIn::PointSize, 0)) => {
                        Some(Link::PointSize).filter(|_| surroundings.draws_points)
                    }
                    // A block has the other built-ins whether or not the shader uses them.
                    Some(_) if !self.is_written(id, slot.member) => None,
                    Some((BuiltIn::FragDepth, 0)) => Some(Link::Depth),
                    Some((BuiltIn::SampleMask, 0)) => Some(Link::Coverage),
                    Some((BuiltIn::FragStencilRefEXT, 0)) => Some(Link::StencilReference),
                    Some((BuiltIn::Layer | BuiltIn::ViewportIndex, _)) => {
                        b.require_first_layer(value);
                        None
                    }
                    _ => slot.link(),
                };
                link.map_or(Ok(()), |link| b.output(slot.port(&name, link), value))?;
            }
        }
        Ok(())
    }

    fn site_of(&self, id: u32) -> Site {
        Site(self.module.definition(id).map_or(0, |it| it.index as u32))
    }

    /// Settles what the fixed-function stages must know before a fragment shader runs.
    pub(super) fn open_fragment_stage(&self) -> Result<()> {
        let is_interlocked =
            |it: spirv::Capability| it.name().is_some_and(|it| it.ends_with("InterlockEXT"));
        if self.module.capabilities().any(is_interlocked) {
            return Err(Error::unsupported("VK_EXT_fragment_shader_interlock"));
        }
        let has_mode = |mode| self.declared.modes(mode).next().is_some();
        let code = self
            .module
            .instructions()
            .skip(self.declared.first_function);
        let (mut uses_quads, mut uses_subgroups) = (false, false);
        for name in code.filter_map(|it| it.opcode.name()) {
            uses_quads |= [
                "OpDPd",
                "OpFwidth",
                "OpImageQueryLod",
                "OpGroupNonUniformQuad",
            ]
            .iter()
            .any(|it| name.starts_with(it))
                || name.ends_with("ImplicitLod");
            uses_subgroups |=
                name.starts_with("OpGroupNonUniform") || name.starts_with("OpSubgroup");
        }
        let are_promised = has_mode(ExecutionMode::MaximallyReconvergesKHR)
            || has_mode(ExecutionMode::RequireFullQuadsKHR);
        let has_helpers = uses_quads
            || uses_subgroups && (are_promised || self.b.floats.offers(Variation::BusyHelpers));
        self.b.with_interface(|interface| {
            interface.has_helpers = has_helpers;
            interface.tests_early = has_mode(ExecutionMode::EarlyFragmentTests);
        });
        Ok(())
    }
}
