//! The fragment stage: what each quad is given, and how its outputs reach the merger in order.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use numerics::texel::Numeric;
use pipeline::device::Shortcuts;
use pipeline::finding::Shaded;
use raster::{Causes, Image, LANES, Mask, Merger, Quad, Raster, Values};

use super::Drawing;
use super::vertices::ShadedVertices;
use crate::arithmetic::{Number, Width};
use crate::ir::{FragmentInput, Input, Interface, Link, Origin, Port};
use crate::machine::{Halt, Stage, Texels, Vectors};

const VARYING_RULE: &str = "each input of a fragment shader needs an output of the same type in the stage before it (VUID-RuntimeSpirv-OpEntryPoint-08743 and 07754)";
const QUADS: usize = LANES / 4;

/// The undefined values that no instruction makes.
pub(super) struct Gaps {
    pub causes: Causes,
    no_output: Values,
    mistyped: Values,
}

impl Gaps {
    pub(super) const REASONS: [&str; 4] = [
        "a depth is outside 0 to 1, without depthClampZeroOne",
        "an integer does not fit the format of its render target",
        "the fragment shader has no output for this channel of the render target",
        "the fragment shader's output and the render target are not both floats, or both integers",
    ];

    /// The origins are those of [`Self::REASONS`].
    pub(super) fn new(origins: [Origin; 4]) -> Self {
        let [depth_outside, integer_outside, no_output, mistyped] =
            origins.map(|it| raster::Origin(it.0));
        Self {
            causes: Causes {
                depth_outside,
                integer_outside,
            },
            no_output: Values::all_undefined(no_output),
            mistyped: Values::all_undefined(mistyped),
        }
    }
}

/// What a channel of a target is given.
#[derive(Clone, Copy)]
enum Channel {
    Output(usize),
    NoOutput,
    Mistyped,
}

pub(super) struct Fragments<'f> {
    vertices: &'f ShadedVertices,
    raster: &'f Raster,
    merger: &'f Merger<Texels<'f>>,
    vectors: Vectors,
    has_helpers: bool,
    /// For each input, the vertex shader's output.
    varyings: Vec<Option<usize>>,
    colours: Vec<[Channel; 4]>,
    second: [Channel; 4],
    /// The outputs for depth, coverage and the stencil reference.
    others: [Option<usize>; 3],
    gaps: Gaps,
    queue: Mutex<Queue>,
}

/// The groups that have ended before their turn to be merged.
#[derive(Default)]
struct Queue {
    next: u32,
    waiting: BTreeMap<u32, (Mask, Vec<Values>)>,
}

impl<'f> Fragments<'f> {
    pub(super) fn new(
        drawing: &Drawing,
        interface: &Interface,
        (vertices, raster): (&'f ShadedVertices, &'f Raster),
        merger: &'f Merger<Texels<'f>>,
        gaps: Gaps,
    ) -> Result<Self, Halt> {
        let find = |link: Link| interface.outputs.iter().position(|it| it.link == link);
        let channel = |link, holds_floats: bool| match find(link) {
            None => Channel::NoOutput,
            Some(index) => match &interface.outputs[index] {
                port if (port.number == Number::Float) != holds_floats
                    || port.width == Width::LONG =>
                {
                    Channel::Mistyped
                }
                _ => Channel::Output(index),
            },
        };
        let colours = (0..).zip(&merger.colours).map(|(location, target)| {
            let holds_floats = !matches!(target.format().numeric, Numeric::UInt | Numeric::SInt);
            [0, 1, 2, 3].map(|component| {
                channel(
                    Link::Location {
                        location,
                        component,
                    },
                    holds_floats,
                )
            })
        });
        let varyings = interface
            .inputs
            .iter()
            .map(|port| varying(drawing, vertices, port));
        Ok(Self {
            vertices,
            raster,
            merger,
            vectors: Vectors::under(drawing.launcher.options.shortcuts != Shortcuts::None),
            has_helpers: interface.has_helpers,
            varyings: varyings.collect::<Result<_, _>>()?,
            colours: colours.collect(),
            second: [0, 1, 2, 3].map(|it| channel(Link::SecondColour(it), true)),
            others: [Link::Depth, Link::Coverage, Link::StencilReference].map(find),
            gaps,
            queue: Mutex::default(),
        })
    }

    /// For a draw that has no fragment shader.
    pub(super) fn merge_unshaded(&self) {
        (0..self.raster.quads.len().div_ceil(QUADS))
            .for_each(|it| self.merge(it as u32, Mask::MAX, &[]));
    }

    fn quads(&self, group: u32) -> &'f [Quad] {
        let rest = &self.raster.quads[group as usize * QUADS..];
        &rest[..rest.len().min(QUADS)]
    }

    fn merge(&self, group: u32, kept: Mask, outputs: &[Values]) {
        let values = |channel| match channel {
            Channel::Output(index) => &outputs[index],
            Channel::NoOutput => &self.gaps.no_output,
            Channel::Mistyped => &self.gaps.mistyped,
        };
        let [depth, coverage, stencil_reference] = self.others.map(|it| Some(&outputs[it?]));
        let shaded = raster::Shaded {
            kept,
            colours: &Vec::from_iter(self.colours.iter().map(|it| it.map(values))),
            second: self.second.map(values),
            depth,
            coverage,
            stencil_reference,
        };
        self.vectors.call(
            #[inline(always)]
            || self.merger.merge(self.raster, self.quads(group), &shaded),
        );
    }

    fn varying(&self, quads: &[Quad], (port, corner): (usize, usize), into: &mut Values) {
        let mut first = 0;
        for run in Quad::by_piece(quads) {
            let invocation = self.vertices.corner(self.raster.primitive(&run[0]), corner);
            let ((bits, origin), lanes) = (
                self.vertices.word(invocation, port),
                first..first + 4 * run.len(),
            );
            first = lanes.end;
            into.bits[lanes.clone()].fill(bits);
            if let Some(Origin(origin)) = origin {
                lanes.for_each(|lane| into.spoil(lane, raster::Origin(origin)));
            }
        }
    }
}

/// The output of the vertex shader that an input reads.
fn varying(
    drawing: &Drawing,
    vertices: &ShadedVertices,
    input: &Port,
) -> Result<Option<usize>, Halt> {
    let found = vertices
        .outputs
        .iter()
        .position(|it| input.link.joins(&it.link));
    let problem = match found.map(|it| &vertices.outputs[it]) {
        Some(output) if output.kind() == input.kind() => return Ok(found),
        Some(output) => format!(
            " as a {}, and the vertex shader writes a {} there",
            input.kind(),
            output.kind()
        ),
        None => ", and no vertex shader has that output".into(),
    };
    drawing.report_mismatch(
        format!("the fragment shader reads {input}{problem}"),
        VARYING_RULE,
    )?;
    Ok(found)
}

pub(super) fn describe(
    vertices: &ShadedVertices,
    raster: &Raster,
    quad: &Quad,
    lane: usize,
) -> Shaded {
    let [primitive, instance] = vertices.primitive(raster.primitive(quad));
    Shaded::Fragment {
        pixel: quad.pixel(lane),
        sample: quad.sample.map(u32::from),
        primitive,
        instance,
        is_helper: quad.coverage[lane % 4] == 0,
    }
}

impl Stage for Fragments<'_> {
    fn invocations(&self, group: u32) -> [Mask; 2] {
        let quads = self.quads(group);
        let covered = Quad::lanes(quads, u16::MAX);
        let all = Mask::MAX >> (LANES - 4 * quads.len());
        if self.has_helpers {
            [all, all & !covered]
        } else {
            [covered, 0]
        }
    }

    fn shared_input(&self, group: u32, input: Input) -> Option<u32> {
        let (Input::Fragment(FragmentInput::Varying(port, corner)), quads) =
            (input, self.quads(group))
        else {
            return None;
        };
        let only = Quad::by_piece(quads)
            .next()
            .filter(|it| it.len() == quads.len())?;
        let invocation = self
            .vertices
            .corner(self.raster.primitive(&only[0]), corner);
        let (bits, origin) = self
            .vertices
            .word(invocation, self.varyings[usize::from(port)]?);
        origin.is_none().then_some(bits)
    }

    fn input(&self, group: u32, input: Input, into: &mut Values) {
        let (quads, raster) = (self.quads(group), self.raster);
        let mut each = |value: &dyn Fn(&Quad) -> [u32; 4]| {
            (quads.iter().zip(into.bits.as_chunks_mut().0))
                .for_each(|(quad, lanes)| *lanes = value(quad));
        };
        let Input::Fragment(input) = input else {
            return;
        };
        match input {
            FragmentInput::Interpolated(wanted) => self.vectors.call(
                #[inline(always)]
                || raster.interpolate(wanted, quads, &mut into.bits),
            ),
            FragmentInput::IsFront => each(&|quad| [raster.is_front(quad).into(); 4]),
            FragmentInput::Primitive => {
                each(&|quad| [self.vertices.primitive(raster.primitive(quad))[0]; 4])
            }
            FragmentInput::Sample => each(&|quad| [quad.sample.unwrap_or(0).into(); 4]),
            FragmentInput::Coverage => each(&|quad| quad.coverage.map(u32::from)),
            FragmentInput::Varying(port, corner) => match self.varyings[usize::from(port)] {
                Some(port) => self.varying(quads, (port, corner), into),
                None => into.bits.fill(0),
            },
        }
    }

    fn finish(&self, group: u32, kept: Mask, outputs: &[Values]) {
        let queue = &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if group != queue.next {
            queue.waiting.insert(group, (kept, outputs.to_vec()));
            return;
        }
        self.merge(group, kept, outputs);
        queue.next += 1;
        while let Some((kept, outputs)) = queue.waiting.remove(&queue.next) {
            self.merge(queue.next, kept, &outputs);
            queue.next += 1;
        }
    }

    fn describe(&self, group: u32, position: u32) -> Shaded {
        let (quads, lane) = (self.quads(group), position as usize);
        describe(
            self.vertices,
            self.raster,
            &quads[(lane / 4).min(quads.len() - 1)],
            lane,
        )
    }
}
