//! The depth bounds test, the stencil test and the depth test.

use numerics::texel::{Layout, Numeric, TexelFormat};
use pipeline::draw::{StencilOp, StencilTest};
use pipeline::resource::Comparison;

use crate::merge::Samples;
use crate::values::lanes_where;
use crate::{At, DepthRange, Image, Interpolant, Mask, Merger, Shaded, Values, lanes_of};

/// The lanes in which the comparison holds. `pair` gives a lane's new value and its old one.
#[inline(always)]
fn holding<T: PartialOrd>(comparison: Comparison, pair: impl Fn(usize) -> (T, T)) -> Mask {
    #[inline(always)]
    fn by<T>(pair: impl Fn(usize) -> (T, T), test: impl Fn(&T, &T) -> bool) -> Mask {
        lanes_where(|lane| {
            let (new, old) = pair(lane);
            test(&new, &old)
        })
    }
    match comparison {
        Comparison::Never => 0,
        Comparison::Less => by(pair, T::lt),
        Comparison::Equal => by(pair, T::eq),
        Comparison::LessEqual => by(pair, T::le),
        Comparison::Greater => by(pair, T::gt),
        Comparison::NotEqual => by(pair, T::ne),
        Comparison::GreaterEqual => by(pair, T::ge),
        Comparison::Always => Mask::MAX,
    }
}

fn reads_values(comparison: Comparison) -> bool {
    !matches!(comparison, Comparison::Never | Comparison::Always)
}

/// The integer that stands for 1, if the format has fixed point.
fn unit(format: TexelFormat) -> Option<f64> {
    match (format.layout, format.numeric) {
        (Layout::Depth { bits }, Numeric::UNorm) => Some(((1 << bits) - 1).into()),
        _ => None,
    }
}

/// What the depth test makes of some samples, before the stencil test has had its say.
struct DepthOutcome {
    passed: Mask,
    /// It is undefined where the outcome is.
    doubt: Values,
    /// What would be written.
    depths: Values,
}

impl<I: Image> Merger<I> {
    /// Leaves the samples that pass, and those that may.
    #[inline(always)]
    pub(crate) fn test(&self, samples: &mut Samples, shaded: Option<&Shaded>) {
        // In a closure, the test would not get the vectors of its caller.
        let outcome = match &self.depth {
            Some(image) => self.test_depth(image, samples, shaded),
            None => None,
        };
        if let Some((image, faces)) = self.stencil.as_ref().zip(self.state.stencil) {
            let reference = shaded.and_then(|it| it.stencil_reference);
            test_stencil(image, faces, samples, reference, outcome.as_ref());
        }
        let (Some(image), Some(mut outcome)) = (&self.depth, outcome) else {
            return;
        };
        samples.lanes &= outcome.passed | outcome.doubt.undefined();
        samples.doubt.spoil_like(&outcome.doubt, samples.lanes);
        if self.state.depth.is_some_and(|it| it.writes) {
            outcome.depths.spoil_like(&samples.doubt, samples.lanes);
            image.store(&samples.texels, samples.lanes, [&outcome.depths; 4]);
        }
    }

    /// The bounds test takes effect at once.
    #[inline(always)]
    fn test_depth(
        &self,
        image: &I,
        samples: &mut Samples,
        shaded: Option<&Shaded>,
    ) -> Option<DepthOutcome> {
        if self.state.depth.is_none() && self.state.depth_bounds.is_none() {
            return None;
        }
        let (mut loaded, unit): ([Values; 1], _) = (Default::default(), unit(image.format()));
        image.load(&samples.texels, samples.lanes, &mut loaded);
        let old = &loaded[0];
        if let Some([least, most]) = self.state.depth_bounds {
            let depth = |lane| {
                unit.map_or(old.float(lane), |it| {
                    (f64::from(old.bits[lane]) / it) as f32
                })
            };
            samples.lanes &=
                lanes_where(|lane| (least..=most).contains(&depth(lane))) | old.undefined();
            samples.doubt.spoil_like(old, samples.lanes);
        }
        let compare = self.state.depth?.compare;
        let depths = self.depths(samples, shaded.and_then(|it| it.depth), unit);
        let mut doubt = Values::default();
        if reads_values(compare) {
            doubt.spoil_like(&depths, samples.lanes);
            doubt.spoil_like(old, samples.lanes);
        }
        let passed = match unit {
            Some(_) => holding(compare, |lane| (depths.bits[lane], old.bits[lane])),
            None => holding(compare, |lane| (depths.float(lane), old.float(lane))),
        };
        Some(DepthOutcome {
            passed,
            doubt,
            depths,
        })
    }

    /// Vulkan's "Depth Clamping and Range Adjustment", and then the conversion to the buffer's format.
    #[inline(always)]
    fn depths(&self, samples: &Samples, replaced: Option<&Values>, unit: Option<f64>) -> Values {
        let (raster, mut depths) = (samples.raster, replaced.cloned().unwrap_or_default());
        if replaced.is_none() {
            let wanted = Interpolant::Coordinate(2, At::Numbered(samples.sample));
            raster.interpolate(wanted, samples.quads, &mut depths.bits);
        }
        let mut clamp = |[least, most]: [f32; 2]| {
            let clamped = |depth: f32| {
                if depth > most {
                    most
                } else if depth >= least {
                    depth
                } else {
                    least
                }
            };
            for bits in &mut depths.bits {
                *bits = clamped(f32::from_bits(*bits)).to_bits();
            }
        };
        let ([near, far], range) = (raster.state.viewport.depths, raster.rules.depth_range);
        // Clipping keeps a depth in the range, but for what snapping and rounding add.
        let is_clipped = replaced.is_none() && raster.state.depth_bias.is_none();
        if raster.state.clamps_depth || range == DepthRange::Viewport || is_clipped {
            clamp([near.min(far), near.max(far)]);
        }
        match (range, unit) {
            (DepthRange::Unrestricted, None) => {}
            (DepthRange::Undefined, _) => {
                let outside = lanes_where(|lane| !(0.0..=1.0).contains(&depths.float(lane)));
                for lane in lanes_of(outside & samples.lanes & !depths.undefined()) {
                    depths.spoil(lane, self.causes.depth_outside);
                }
            }
            _ => clamp([0.0, 1.0]),
        }
        if let Some(unit) = unit {
            let fixed = |bits| (f64::from(f32::from_bits(bits)) * unit + 0.5).min(unit) as u32;
            depths.bits.iter_mut().for_each(|bits| *bits = fixed(*bits));
        }
        depths
    }
}

fn test_stencil(
    image: &impl Image,
    faces: [StencilTest; 2],
    samples: &mut Samples,
    replaced: Option<&Values>,
    depth: Option<&DepthOutcome>,
) {
    let (mut loaded, mut after, lanes): ([Values; 1], _, _) =
        (Default::default(), Values::default(), samples.lanes);
    image.load(&samples.texels, lanes, &mut loaded);
    for lane in lanes_of(lanes) {
        let test = faces[usize::from(!samples.raster.is_front(&samples.quads.quad(lane)))];
        let (old, old_origin) = (loaded[0].bits[lane] as u8, loaded[0].origin(lane));
        let reference = replaced.map_or(test.reference, |it| it.bits[lane] as u8);
        let reference_origin = replaced.and_then(|it| it.origin(lane));
        let doubt = reference_origin.or(old_origin);
        let doubt = doubt.filter(|_| reads_values(test.compare) && test.compare_mask != 0);
        let order = (reference & test.compare_mask).cmp(&(old & test.compare_mask));
        // The comparisons are numbered by a bit each for less, equal and greater.
        let passes = test.compare as u8 >> (order as i8 + 1) & 1 != 0;
        let op = match depth.is_none_or(|it| it.passed >> lane & 1 != 0) {
            _ if !passes => test.on_fail,
            true => test.on_pass,
            false => test.on_depth_fail,
        };
        let (new, new_origin) = match op {
            StencilOp::Keep => (old, old_origin),
            StencilOp::Zero => (0, None),
            StencilOp::Replace => (reference, reference_origin),
            StencilOp::IncrementAndClamp => (old.saturating_add(1), old_origin),
            StencilOp::DecrementAndClamp => (old.saturating_sub(1), old_origin),
            StencilOp::Invert => (!old, old_origin),
            StencilOp::IncrementAndWrap => (old.wrapping_add(1), old_origin),
            StencilOp::DecrementAndWrap => (old.wrapping_sub(1), old_origin),
        };
        after.bits[lane] = (new & test.write_mask | old & !test.write_mask).into();
        let by_depth = depth.and_then(|it| it.doubt.origin(lane));
        let choices = [
            samples.doubt.origin(lane).filter(|_| op != StencilOp::Keep),
            doubt.filter(|_| test.on_fail != test.on_pass || test.on_fail != test.on_depth_fail),
            by_depth.filter(|_| passes && test.on_pass != test.on_depth_fail),
        ];
        let written = choices
            .into_iter()
            .flatten()
            .next()
            .or(new_origin)
            .filter(|_| test.write_mask != 0);
        if let Some(origin) = written.or(old_origin.filter(|_| test.write_mask != u8::MAX)) {
            after.spoil(lane, origin);
        }
        match doubt {
            Some(origin) => samples.doubt.spoil(lane, origin),
            None => samples.lanes &= !(Mask::from(!passes) << lane),
        }
    }
    image.store(&samples.texels, lanes, [&after; 4]);
}
