//! How far wrong values are from right ones. It decides no verdict: it only keeps a difference that
//! an API may allow from being blamed on a compiler or a driver.

use crate::Pipeline;
use crate::compare::Mismatch;
use crate::device::{Api, DeviceError, Execution};
use crate::expectation::{Accept, Rule, Tolerance};
use crate::scalar::Scalar;

/// From the most excusable to the least. That of several values is their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// Floats were compared as text, or by a statistic.
    Unmeasured,
    /// An infinity or a NaN is involved, which a shader may assume that it never meets.
    NotFinite,
    /// The floats differ by a small part of their size.
    Rounding,
    /// They differ by little beside 1, as an inexact operation may near zero.
    Small,
    Far,
}

impl Pipeline {
    /// The distance of the worst element of `mismatches`.
    pub fn distance(&self, mismatches: &[Mismatch], execution: &Execution, api: Api) -> Distance {
        let each = mismatches
            .iter()
            .map(|it| self.distance_of(it, execution, api));
        let worst = each.max().unwrap_or(Distance::Far);
        match api != Api::OpenCl && self.has_infinite_input() {
            true => worst.min(Distance::NotFinite),
            false => worst,
        }
    }

    /// Fails if the digits that [`Execution::rounded`] has lost could change the verdict.
    pub fn check_digits(&self, execution: &Execution, api: Api) -> Result<(), DeviceError> {
        // Half a unit of the sixth digit is at most this part of a number.
        const LOST: f32 = 5e-6;
        let passes = |scale: f32| {
            let mut moved = execution.clone();
            for &read in &execution.rounded {
                for bytes in moved.reads[read].bytes.as_chunks_mut().0 {
                    *bytes = (f32::from_le_bytes(*bytes) * scale).to_le_bytes();
                }
            }
            self.compare(&moved, &[]).passed()
        };
        let is_far = |it: &Mismatch| self.distance_of(it, execution, api) > Distance::Rounding;
        if execution.rounded.is_empty()
            || [1.0 - LOST, 1.0, 1.0 + LOST].into_iter().all(passes)
            || self.compare(execution, &[]).mismatches.iter().any(is_far)
        {
            return Ok(());
        }
        Err(DeviceError::Unsupported(
            "the device gives six digits of each float in an image or a typed buffer, which are too \
             few for this comparison; an `Epsilon` would allow for that"
                .into(),
        ))
    }

    /// The distance of results that were printed, and then failed some check lines.
    pub fn printed_distance(&self) -> Distance {
        let mut buffers = self.document.buffers.iter();
        match buffers.any(|it| it.scalar.float().is_some()) {
            true => Distance::Unmeasured,
            false => Distance::Far,
        }
    }

    fn has_infinite_input(&self) -> bool {
        let floats = (self.document.buffers.iter()).filter(|it| it.scalar.float().is_some());
        let mut floats = floats.flat_map(|it| it.elements.iter().map(|one| (it.scalar, one)));
        floats.any(|(scalar, snapshot)| {
            let resource = &self.resources[snapshot.resource.0];
            let mut values = elements(scalar, &resource.bytes);
            !resource.poisoned && values.any(|bits| !scalar.real(bits).is_finite())
        })
    }

    fn distance_of(&self, mismatch: &Mismatch, execution: &Execution, api: Api) -> Distance {
        let expectation = &self.expectations[mismatch.expectation];
        let bytes = |snapshot| (self.view(snapshot, execution)).map_or(&[][..], |it| it.bytes);
        let (scalar, actual) = (expectation.scalar, bytes(expectation.actual));
        let ruler = Ruler { scalar, api };
        let worst = match &expectation.rule {
            _ if scalar.float().is_none() => None,
            Rule::Values {
                offset,
                values,
                tolerance,
            } => (elements(scalar, actual.get(*offset..).unwrap_or_default()).zip(values))
                .filter_map(|(bits, accept)| ruler.if_wrong(accept, *tolerance, bits))
                .max(),
            Rule::Rectangle(rectangle) => (elements(scalar, actual).enumerate())
                .filter_map(|(at, bits)| {
                    ruler.if_wrong(rectangle.accept(at), rectangle.tolerance, bits)
                })
                .max(),
            Rule::SameAs(other, tolerance) => (elements(scalar, actual))
                .zip(elements(scalar, bytes(*other)).map(Accept::Value))
                .filter_map(|(bits, accept)| ruler.if_wrong(&accept, *tolerance, bits))
                .max(),
            _ => Some(Distance::Unmeasured),
        };
        worst.unwrap_or(Distance::Far)
    }
}

fn elements(scalar: Scalar, bytes: &[u8]) -> impl Iterator<Item = u64> {
    (bytes.chunks_exact(scalar.size)).map(move |element| scalar.load(element))
}

#[derive(Clone, Copy)]
struct Ruler {
    scalar: Scalar,
    api: Api,
}

impl Ruler {
    fn if_wrong(self, accept: &Accept, tolerance: Tolerance, bits: u64) -> Option<Distance> {
        let is_right = accept.accepts(self.scalar, tolerance, bits);
        (!is_right).then(|| self.to_nearest(accept, self.scalar.real(bits)))
    }

    fn to_nearest(self, accept: &Accept, actual: f64) -> Distance {
        let to = |bits: &u64| self.between(actual, self.scalar.real(*bits));
        let nearest = match accept {
            Accept::Any | Accept::Not(_) => Some(Distance::Unmeasured),
            Accept::Value(limit) | Accept::Below(limit) | Accept::Above(limit) => Some(to(limit)),
            Accept::AnyOf(choices) => choices.iter().map(|it| self.to_nearest(it, actual)).min(),
            Accept::Range { min, max } => min.iter().chain(max).map(to).min(),
            Accept::Near { value, distance } => {
                Some(self.between(actual, value + distance.copysign(actual - value)))
            }
        };
        nearest.unwrap_or(Distance::Far)
    }

    fn between(self, actual: f64, wanted: f64) -> Distance {
        // The loosest bounds of Vulkan's and Direct3D's tables: those of the trigonometric functions.
        let allowance = match self.scalar.size {
            2 => 2f64.powi(-7),
            _ => 2f64.powi(-11),
        };
        let (error, size) = ((actual - wanted).abs(), wanted.abs());
        // Where terms cancel, another order of operations leaves a remnant in place of zero.
        let is_remnant = (actual == 0.0 || wanted == 0.0) && error <= allowance * allowance;
        if !wanted.is_finite() {
            match self.api {
                Api::OpenCl => Distance::Far,
                Api::Vulkan | Api::DirectX => Distance::NotFinite,
            }
        } else if error <= allowance * size || is_remnant {
            Distance::Rounding
        } else if error <= allowance {
            Distance::Small
        } else {
            Distance::Far
        }
    }
}
