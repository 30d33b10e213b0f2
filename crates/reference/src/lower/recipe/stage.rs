//! The inputs and outputs of vertex and fragment shaders, and helper invocations.

use pipeline::finding::FindingKind;
use raster::{At, Interpolant};

use crate::arithmetic::{Number, Width};
use crate::ir::{
    Action, Exit, FragmentInput, Input, Link, Port, Property, Question, Scalar, Storage, Structure,
    VertexInput, Violation,
};
use crate::limits;
use crate::lower::{Builder, Error, Result};

static NO_SUCH_LAYER: Violation = Violation {
    kind: FindingKind::UndefinedValue,
    message: "the vertex selects a layer or a viewport other than 0, and the draw has only one",
    rule: "the framebuffer's contents are undefined if Layer or ViewportIndex is out of range (Vulkan, \"Built-In Variables\")",
};

/// How a varying is interpolated.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::lower) enum Interpolation {
    Flat,
    Perspective,
    Linear,
}

/// Where in the pixel a varying is taken.
#[derive(Clone, Copy)]
pub(in crate::lower) enum Spot {
    At(At),
    /// This far from the centre, in pixels.
    Offset([Scalar; 2]),
}

impl Builder {
    /// The index of an input, which is added if it is new.
    pub(in crate::lower) fn input_port(&self, port: Port) -> Result<u16> {
        self.with_interface(|interface| add_port(&mut interface.inputs, port))
    }

    /// A value from the ports of its words.
    fn through_ports(&self, port: &Port, word: impl Fn(u16) -> Scalar) -> Result<Scalar> {
        let low = word(self.input_port(port.clone())?);
        if port.width != Width::LONG {
            return Ok(self.convert(low, port.number, port.number, port.width));
        }
        Ok(Scalar::pair(
            low.low,
            word(self.input_port(high_word(port))?).low,
        ))
    }

    pub(in crate::lower) fn attribute(&self, port: &Port) -> Result<Scalar> {
        self.unvaried(|| {
            self.through_ports(port, |it| self.vertex_input(VertexInput::Attribute(it)))
        })
    }

    pub(in crate::lower) fn vertex_input(&self, input: VertexInput) -> Scalar {
        self.input(Input::Vertex(input))
    }

    pub(in crate::lower) fn fragment_input(&self, input: FragmentInput) -> Scalar {
        if matches!(input, FragmentInput::Sample) {
            self.run_per_sample();
        }
        self.input(Input::Fragment(input))
    }

    pub(in crate::lower) fn run_per_sample(&self) {
        self.with_interface(|interface| interface.is_per_sample = true);
    }

    pub(in crate::lower) fn interpolant(&self, interpolant: Interpolant) -> Scalar {
        self.fragment_input(FragmentInput::Interpolated(interpolant))
    }

    /// A varying at one corner of the primitive.
    pub(in crate::lower) fn varying_at(&self, port: &Port, corner: usize) -> Result<Scalar> {
        self.unvaried(|| {
            self.through_ports(port, |it| {
                self.fragment_input(FragmentInput::Varying(it, corner))
            })
        })
    }

    /// It is exact where the corners have one value.
    pub(in crate::lower) fn varying(
        &self,
        port: &Port,
        manner: Interpolation,
        spot: Spot,
    ) -> Result<Scalar> {
        if manner == Interpolation::Flat
            || port.number != Number::Float
            || port.width == Width::LONG
        {
            return self.varying_at(port, 0);
        }
        self.unvaried(|| {
            let [_, weights @ ..] = self.weights(manner, spot);
            self.through_ports(port, |index| {
                let [first, others @ ..] =
                    [0, 1, 2].map(|it| self.fragment_input(FragmentInput::Varying(index, it)));
                let [a, b] = [0, 1].map(|it| self.fmul(self.fsub(others[it], first), weights[it]));
                self.fadd(first, self.fadd(a, b))
            })
        })
    }

    /// The barycentric coordinates of a spot.
    pub(in crate::lower) fn weights(&self, manner: Interpolation, spot: Spot) -> [Scalar; 3] {
        let corners = [0, 1, 2];
        let offset = match (spot, manner) {
            (Spot::At(at), Interpolation::Linear) => {
                return corners.map(|it| self.interpolant(Interpolant::LinearWeight(it, at)));
            }
            (Spot::At(at), _) => {
                return corners.map(|it| self.interpolant(Interpolant::Weight(it, at)));
            }
            (Spot::Offset(offset), _) => offset.map(|it| self.resize_float(it, Width::WORD)),
        };
        let over_w = corners.map(|corner| {
            let [x, y] = [0, 1].map(|axis| {
                self.fmul(
                    self.interpolant(Interpolant::Slope(corner, axis)),
                    offset[axis],
                )
            });
            self.fadd(
                self.interpolant(Interpolant::WeightOverW(corner)),
                self.fadd(x, y),
            )
        });
        let sum = self.fadd(self.fadd(over_w[0], over_w[1]), over_w[2]);
        corners.map(|corner| match manner {
            Interpolation::Linear => {
                self.fmul(over_w[corner], self.interpolant(Interpolant::W(corner)))
            }
            _ => self.fdiv(over_w[corner], sum),
        })
    }

    /// A standard sample's offset from the centre of its pixel. It is zero for one that there is not.
    pub(in crate::lower) fn sample_offset(&self, samples: u32, index: Scalar) -> [Scalar; 2] {
        let positions = raster::sample_positions(samples).unwrap_or_default();
        let index = self.min(
            self.resize(index, Width::WORD),
            self.word(positions.len() as u32),
        );
        [0, 1].map(|axis| {
            let offsets = positions
                .iter()
                .map(|it| f64::from(it[axis]) / 16.0 - 0.5)
                .chain([0.0]);
            self.pick(
                &Vec::from_iter(offsets.map(|it| self.float(Scalar::ZERO, it))),
                index,
            )
        })
    }

    pub(in crate::lower) fn output(&self, port: Port, value: Scalar) -> Result<()> {
        let words = match value.is_wide() {
            true => vec![(high_word(&port), value.high), (port, value.low)],
            false => {
                let word =
                    self.unvaried(|| self.convert(value, port.number, port.number, Width::WORD));
                vec![(port, word.low)]
            }
        };
        for (port, from) in words {
            let port = self.with_interface(|interface| add_port(&mut interface.outputs, port))?;
            self.emit(Action::Output { port, from });
        }
        Ok(())
    }

    /// For the layer or the viewport that a Vulkan vertex selects.
    pub(in crate::lower) fn require_first_layer(&self, layer: Scalar) {
        self.forbid(self.is_set(layer), &NO_SUCH_LAYER);
    }

    pub(in crate::lower) fn has_helpers(&self) -> bool {
        self.with_interface(|interface| interface.has_helpers)
    }

    pub(in crate::lower) fn ask(&self, question: Question) -> Scalar {
        if !self.has_helpers() {
            return self.boolean(false);
        }
        let to = self.scalar(Width::BOOL);
        self.emit(Action::Ask {
            to: to.low,
            question,
        });
        to
    }

    /// Ends a fragment, and writes none of its outputs. What follows cannot be reached.
    pub(in crate::lower) fn terminate(&self) {
        self.emit(Action::Demote);
        self.exit(Exit::Finish, []);
        self.enter(self.block());
    }

    /// Makes a fragment a helper where `condition` holds.
    pub(in crate::lower) fn demote_if(&self, condition: Scalar) {
        let demoted = self.only_if(condition, "", || {
            match self.has_helpers() {
                true => self.emit(Action::Demote),
                false => self.terminate(),
            }
            Ok(Vec::new())
        });
        drop(demoted);
    }

    /// Emits what helper invocations pass over. For them, its results are undefined.
    pub(in crate::lower) fn unless_helper(
        &self,
        reason: &'static str,
        body: impl FnOnce() -> Result<Vec<Scalar>>,
    ) -> Result<Vec<Scalar>> {
        match self.has_helpers() {
            true => self.only_if(self.not(self.ask(Question::IsHelper)), reason, body),
            false => body(),
        }
    }

    /// Emits a write through `pointer`, which a helper makes only to its own variables.
    pub(super) fn write_through(
        &self,
        pointer: Scalar,
        write: impl FnOnce() -> Option<Scalar>,
    ) -> Option<Scalar> {
        let is_private = |id| self.with_object(id, |it| matches!(it.storage, Storage::Private(_)));
        let known = self.candidates(pointer.high).map(|it| is_private(it.first));
        if !self.has_helpers() || known == Some(true) {
            return write();
        }
        let mut writes = self.not(self.ask(Question::IsHelper));
        if known.is_none() {
            writes = self.or(
                writes,
                self.is_set(self.describe(pointer.high, Property::IsPrivate)),
            );
        }
        let reason = "it is the result of an atomic in a helper invocation";
        self.only_if(writes, reason, || Ok(Vec::from_iter(write())))
            .ok()?
            .pop()
    }

    /// Where `condition` does not hold, the results are undefined for `reason`.
    fn only_if(
        &self,
        condition: Scalar,
        reason: &'static str,
        body: impl FnOnce() -> Result<Vec<Scalar>>,
    ) -> Result<Vec<Scalar>> {
        let header = self.continue_after(Exit::Jump);
        let (inside, merge) = (self.block(), self.block());
        let continue_target = None;
        self.declare(
            header,
            Structure {
                merge,
                continue_target,
            },
        );
        self.exit(Exit::Branch(condition.low), [inside, merge]);
        self.enter(inside);
        let values = body()?;
        let results = Vec::from_iter(values.iter().map(|it| self.scalar(it.width)));
        self.return_to(merge, &results, &values);
        for &result in &results {
            self.assign_on_edge(header, merge, result, self.undefined(result.width, reason));
        }
        self.enter(merge);
        Ok(results)
    }
}

fn add_port(ports: &mut Vec<Port>, port: Port) -> Result<u16> {
    let index = ports
        .iter()
        .position(|it| *it == port)
        .unwrap_or(ports.len());
    if index == limits::PORTS {
        return Err(Error::limit(
            "the number of words in the inputs or the outputs of a stage",
            limits::PORTS,
        ));
    } else if index == ports.len() {
        ports.push(port);
    }
    Ok(index as u16)
}

/// The port that follows that of the low word of a 64-bit value.
fn high_word(port: &Port) -> Port {
    let mut high = port.clone();
    if let Link::Location { component, .. } | Link::Semantic { component, .. } = &mut high.link {
        *component += 1;
    }
    high
}
