//! The fragment stage: what each quad is given, and how its outputs reach the merger in order.

use numerics::texel::Numeric;
use pipeline::device::Shortcuts;
use pipeline::finding::Shaded;
use raster::{Batch, Causes, Image, Mask, Merger, Quad, Raster, Values};

use super::Drawing;
use super::turns::Turns;
use super::vertices::ShadedVertices;
use crate::arithmetic::{Number, Width};
use crate::ir::{FragmentInput, Input, Interface, Link, Origin, Port};
use crate::machine::{Halt, Stage, Texels, Vectors};

const VARYING_RULE: &str = "each input of a fragment shader needs an output of the same type in the stage before it (VUID-RuntimeSpirv-OpEntryPoint-08743 and 07754)";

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
    turns: Turns,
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
        let takes_shortcuts = drawing.launcher.options.shortcuts != Shortcuts::None;
        let waits = match takes_shortcuts {
            true => merger.waiting_batches(raster),
            false => vec![true; raster.quads.batches().len()],
        };
        Ok(Self {
            vertices,
            raster,
            merger,
            vectors: Vectors::under(takes_shortcuts),
            has_helpers: interface.has_helpers,
            varyings: varyings.collect::<Result<_, _>>()?,
            colours: colours.collect(),
            second: [0, 1, 2, 3].map(|it| channel(Link::SecondColour(it), true)),
            others: [Link::Depth, Link::Coverage, Link::StencilReference].map(find),
            gaps,
            turns: Turns::new(waits),
        })
    }

    /// For a draw that has no fragment shader.
    pub(super) fn merge_unshaded(&self) {
        (0..self.raster.quads.batches().len()).for_each(|it| self.merge(it, Mask::MAX, &[]));
    }

    fn quads(&self, group: u32) -> Batch<'f> {
        self.raster.quads.batch(group as usize)
    }

    fn merge(&self, batch: usize, kept: Mask, outputs: &[Values]) {
        let values = |channel| match channel {
            Channel::Output(index) => &outputs[index],
            Channel::NoOutput => &self.gaps.no_output,
            Channel::Mistyped => &self.gaps.mistyped,
        };
        let [depth, coverage, stencil_reference] = self.others.map(|it| Some(&outputs[it?]));
        let shaded = raster::Shaded {
            kept,
            colours: &|target| self.colours[target].map(values),
            second: self.second.map(values),
            depth,
            coverage,
            stencil_reference,
        };
        self.vectors.call(
            #[inline(always)]
            || {
                self.merger
                    .merge(self.raster, self.raster.quads.batch(batch), &shaded)
            },
        );
    }

    /// An output of the vertex shader, for a corner of a quad's primitive.
    fn word(&self, quad: &Quad, (port, corner): (usize, usize)) -> (u32, Option<Origin>) {
        let invocation = self.vertices.corner(self.raster.primitive(quad), corner);
        self.vertices.word(invocation, port)
    }

    fn varying(&self, quads: Batch, place: (usize, usize), into: &mut Values) {
        for spans in (quads.spans)
            .chunk_by(|a, b| self.raster.primitive(&a.first) == self.raster.primitive(&b.first))
        {
            let (bits, origin) = self.word(&spans[0].first, place);
            let lanes = spans[0].lanes().start..spans[spans.len() - 1].lanes().end;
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
        let (all, covered) = (quads.lanes(), quads.covered(u16::MAX));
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
        let port = self.varyings[usize::from(port)].filter(|_| quads.is_of_one_piece())?;
        let (bits, origin) = self.word(&quads.spans[0].first, (port, corner));
        origin.is_none().then_some(bits)
    }

    fn input(&self, group: u32, input: Input, into: &mut Values) {
        let (quads, raster) = (self.quads(group), self.raster);
        let mut each = |value: &dyn Fn(&Quad) -> [u32; 4]| {
            for span in quads.spans {
                let lanes = into.bits[span.lanes()].as_chunks_mut().0;
                lanes.fill(value(&span.first));
            }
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
        let merge = |batch, kept, outputs: &[Values]| self.merge(batch, kept, outputs);
        self.turns.finish((group as usize, kept, outputs), merge);
    }

    fn describe(&self, group: u32, position: u32) -> Shaded {
        let lane = position as usize;
        describe(
            self.vertices,
            self.raster,
            &self.quads(group).quad(lane),
            lane,
        )
    }
}
