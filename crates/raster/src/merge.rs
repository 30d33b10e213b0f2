//! Takes shaded fragments to the targets, in the order of their primitives.

use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::draw::Merging;

use crate::blend::blend;
use crate::quads::PIXELS;
use crate::values::lanes_where;
use crate::{Batch, LANES, Mask, Origin, Quad, Raster, Span, Values, lanes_of};

/// A render target. Its texels are numbered by row, then column, then sample.
///
/// A channel is a float, or an integer if the format has integers. A fixed-point depth is its integer.
pub trait Image {
    fn format(&self) -> TexelFormat;

    /// `into` has the first of the four channels. What it gives the other lanes means nothing.
    fn load(&self, texels: &[u32; LANES], lanes: Mask, into: &mut [Values]);

    fn store(&self, texels: &[u32; LANES], lanes: Mask, from: [&Values; 4]);
}

/// The origins of the undefined values that these stages make themselves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Causes {
    pub depth_outside: Origin,
    pub integer_outside: Origin,
}

/// What a shader made of a batch of quads.
pub struct Shaded<'a> {
    /// The fragments that were not discarded.
    pub kept: Mask,
    /// Gives those for a colour target.
    pub colours: &'a dyn Fn(usize) -> [&'a Values; 4],
    /// The second source of a blend.
    pub second: [&'a Values; 4],
    pub depth: Option<&'a Values>,
    pub coverage: Option<&'a Values>,
    pub stencil_reference: Option<&'a Values>,
}

pub struct Merger<I> {
    pub state: Merging,
    pub colours: Vec<I>,
    pub depth: Option<I>,
    pub stencil: Option<I>,
    pub causes: Causes,
}

/// One sample of each of some fragments. No two are the same sample of the same pixel.
pub(crate) struct Samples<'a> {
    pub raster: &'a Raster,
    pub quads: Batch<'a>,
    pub sample: usize,
    pub texels: [u32; LANES],
    pub lanes: Mask,
    /// It is undefined in the lanes whose passing or failing is.
    pub doubt: Values,
}

impl<I: Image> Merger<I> {
    /// Does the depth and stencil tests of every quad, and leaves what passes. The merger then does
    /// no more of them. Where the outcome is undefined, it passes, and `unsure` is told its quad and lane.
    pub fn test_early(&mut self, raster: &mut Raster, mut unsure: impl FnMut(Quad, usize, Origin)) {
        for batch in std::mem::take(&mut raster.quads).batches() {
            let mut passed = [0; LANES];
            for pass in passes(raster, batch) {
                let mut samples = Samples::of(raster, batch, pass, Mask::MAX);
                self.test(&mut samples, None);
                for lane in lanes_of(samples.doubt.undefined()) {
                    unsure(
                        batch.quad(lane),
                        lane % 4,
                        samples.doubt.origin(lane).unwrap_or_default(),
                    );
                }
                lanes_of(samples.lanes).for_each(|lane| passed[lane] |= 1 << samples.sample);
            }
            let left = (0..).step_by(4).zip(passed.as_chunks().0);
            raster.quads.extend(left.map(|(lane, &coverage)| Quad {
                coverage,
                ..batch.quad(lane)
            }));
        }
        (self.depth, self.stencil) = (None, None);
    }

    /// For each batch, whether it must be merged after all those before it. The others write what no
    /// earlier batch reads or writes.
    pub fn waiting_batches(&self, raster: &Raster) -> Vec<bool> {
        let mut targets = self.colours.iter().chain(&self.depth).chain(&self.stencil);
        // Texels that share a word share the origin of their undefined bits too.
        match targets.all(|it| it.format().size().is_multiple_of(4)) {
            true => raster.quads.revisits(raster.size),
            false => vec![true; raster.quads.batches().len()],
        }
    }

    /// It is inlined, so that a caller can have it in wider vectors.
    #[inline(always)]
    pub fn merge(&self, raster: &Raster, quads: Batch, shaded: &Shaded) {
        for pass in passes(raster, quads) {
            let mut samples = Samples::of(raster, quads, pass, shaded.kept);
            if samples.lanes == 0 {
                continue;
            }
            if let Some(coverage) = shaded.coverage {
                let covered = lanes_where(|lane| coverage.bits[lane] >> samples.sample & 1 != 0);
                samples.lanes &= covered | coverage.undefined();
                samples.doubt.spoil_like(coverage, samples.lanes);
            }
            self.test(&mut samples, Some(shaded));
            if samples.lanes != 0 && self.state.writes != [false; 4] {
                for (index, target) in self.colours.iter().enumerate() {
                    self.write(target, &samples, (shaded.colours)(index), shaded.second);
                }
            }
        }
    }

    fn write(&self, target: &I, samples: &Samples, colour: [&Values; 4], second: [&Values; 4]) {
        let (format, Samples { texels, lanes, .. }) = (target.format(), samples);
        let is_integer = matches!(format.numeric, Numeric::UInt | Numeric::SInt);
        let equations = self.state.blend.filter(|_| !is_integer);
        let outside = match is_integer && !samples.raster.rules.saturates_integers {
            true => [0, 1, 2, 3].map(|channel| lanes & outside(format, channel, colour[channel])),
            false => [0; 4],
        };
        let keeps_some = self.state.writes != [true; 4];
        if equations.is_none() && !keeps_some && samples.doubt.undefined() == 0 && outside == [0; 4]
        {
            return target.store(texels, *lanes, colour);
        }
        let mut before = <[Values; 4]>::default();
        if equations.is_some() || keeps_some {
            target.load(texels, *lanes, &mut before);
        }
        let after: [Values; 4] = std::array::from_fn(|channel| {
            let mut after = match equations {
                _ if !self.state.writes[channel] => return before[channel].clone(),
                Some(it) => blend(
                    &it,
                    format.numeric,
                    channel,
                    [colour, second, before.each_ref()],
                ),
                None => colour[channel].clone(),
            };
            after.spoil_like(&samples.doubt, *lanes);
            lanes_of(outside[channel]).for_each(|it| after.spoil(it, self.causes.integer_outside));
            after
        });
        target.store(texels, *lanes, after.each_ref());
    }

    /// Gives each pixel of `to` the mean of its samples in colour target `index`, or the first sample
    /// if they are integers.
    pub fn resolve(&self, raster: &Raster, index: usize, to: &I) {
        let (from, samples) = (&self.colours[index], raster.scanner.positions.len() as u32);
        let is_integer = matches!(from.format().numeric, Numeric::UInt | Numeric::SInt);
        let (pixels, mut loaded) = (raster.size[0] * raster.size[1], <[Values; 4]>::default());
        for first in (0..pixels).step_by(LANES) {
            let lanes = Mask::MAX >> LANES.saturating_sub((pixels - first) as usize);
            let texels: [u32; LANES] = std::array::from_fn(|lane| first + lane as u32);
            let (mut means, mut sums): ([Values; 4], _) = (Default::default(), [[0.0; LANES]; 4]);
            for sample in 0..if is_integer { 1 } else { samples } {
                from.load(&texels.map(|it| it * samples + sample), lanes, &mut loaded);
                for ((mean, sums), loaded) in means.iter_mut().zip(&mut sums).zip(&loaded) {
                    mean.spoil_like(loaded, lanes);
                    (0..LANES).for_each(|lane| sums[lane] += f64::from(loaded.float(lane)));
                }
            }
            for ((mean, sums), loaded) in means.iter_mut().zip(sums).zip(&loaded) {
                mean.bits = match is_integer {
                    true => loaded.bits,
                    false => sums.map(|sum| ((sum / f64::from(samples)) as f32).to_bits()),
                };
            }
            to.store(&texels, lanes, means.each_ref());
        }
    }
}

/// The lanes with a defined integer that a channel of the format cannot hold.
fn outside(format: TexelFormat, channel: usize, values: &Values) -> Mask {
    let spare = 32
        - match format.layout {
            Layout::Rgba { bits, .. } => u32::from(bits).min(32),
            Layout::Rgb10A2 => [10, 10, 10, 2][channel],
            _ => 8,
        };
    let kept = |bits: u32| match format.numeric {
        Numeric::SInt => ((bits << spare) as i32 >> spare) as u32,
        _ => bits << spare >> spare,
    };
    lanes_where(|lane| kept(values.bits[lane]) != values.bits[lane]) & !values.undefined()
}

impl<'a> Samples<'a> {
    /// Those of a pass that are covered, and among `kept`.
    #[inline(always)]
    fn of(raster: &'a Raster, quads: Batch<'a>, (lanes, sample): Pass, kept: Mask) -> Self {
        let count = raster.scanner.positions.len() as u32;
        let (row, mut texels) = (raster.size[0] * count, [0; LANES]);
        for span in quads.spans {
            let [x, y] = span.first.corner;
            let first = u32::from(y) * row + u32::from(x) * count + sample as u32;
            let pixels = PIXELS[0].iter().zip(&PIXELS[1]);
            for (texel, (right, down)) in texels[span.lanes()].iter_mut().zip(pixels) {
                *texel = first + right * count + down * row;
            }
        }
        Self {
            raster,
            quads,
            sample,
            texels,
            lanes: quads.covered(1 << sample) & lanes & kept,
            doubt: Values::default(),
        }
    }
}

/// Some lanes of a batch, and one of their samples.
type Pass = (Mask, usize);

/// Passes that cover a batch, in an order that respects that of the quads.
fn passes(raster: &Raster, quads: Batch) -> impl Iterator<Item = Pass> {
    let count = raster.scanner.positions.len();
    apart(quads.spans).flat_map(move |lanes| (0..count).map(move |sample| (lanes, sample)))
}

/// Divides a batch into runs of lanes in which no sample is covered twice.
fn apart(mut rest: &[Span]) -> impl Iterator<Item = Mask> {
    std::iter::from_fn(move || {
        let first = rest.first()?.first;
        let overlaps = |&next: &usize| {
            rest[next].first.piece != first.piece
                && rest[..next].iter().any(|it| it.overlaps(&rest[next]))
        };
        let end = (1..rest.len()).find(overlaps).unwrap_or(rest.len());
        let run = rest.split_off(..end)?;
        Some(run.iter().fold(0, |lanes, span| lanes | span.mask()))
    })
}
