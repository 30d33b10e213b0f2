//! Whether an image and a sampler fit the instruction that uses them.

use numerics::texel::Numeric;
use pipeline::device::Api;
use pipeline::resource::{AddressMode, Filter, ImageShape, Sampler};

use super::codec::Codec;
use crate::ir::{Channels, Dimension, Sample, SampleOutput};

/// What is wrong, as words that follow the image's name, and the rule.
pub(super) struct Misfit {
    pub message: &'static str,
    pub rule: &'static str,
}

pub(super) fn channels(codec: &Codec, taken_for: Channels) -> Option<Misfit> {
    let rule = "an image must be accessed as the kind of number that its format has";
    let message = match (codec.numeric, taken_for) {
        (_, Channels::Floats) if codec.is_integer() => "holds integers, but is accessed as floats",
        (_, Channels::Floats) => return None,
        _ if !codec.is_integer() => "holds floats, but is accessed as integers",
        // A channel of 32 bits has the same bits whatever its sign, and public suites rely on that.
        _ if codec.is_copied(0) => return None,
        (Numeric::SInt, Channels::Unsigned) => "holds signed integers, but is accessed as unsigned",
        (Numeric::UInt, Channels::Signed) => "holds unsigned integers, but is accessed as signed",
        _ => return None,
    };
    Some(Misfit { message, rule })
}

pub(super) fn shape(sample: &Sample, shape: ImageShape) -> Option<Misfit> {
    let [width, height, _] = shape.extent;
    let is_cube = width == height && shape.layers.is_multiple_of(6);
    let fits = shape.samples == 1
        && !shape.extent.contains(&0)
        && (sample.dimension != Dimension::Cube || is_cube);
    (!fits).then_some(Misfit {
        message: "cannot be sampled in this way",
        rule: "an image must have the shape that the shader declares",
    })
}

pub(super) fn sampler(sample: &Sample, shape: ImageShape, sampler: &Sampler) -> Option<Misfit> {
    let misfit = |message, rule| Some(Misfit { message, rule });
    let is_linear = [sampler.min_filter, sampler.mag_filter].contains(&Filter::Linear);
    let comparison =
        "a sampler must compare if, and only if, the instruction has a reference depth";
    match (sample.output, sample.reference, sampler.compare) {
        (SampleOutput::Lod, ..) => None,
        (_, Some(_), None) => misfit(
            "is sampled with a reference depth, by a sampler that does not compare",
            comparison,
        ),
        (_, None, Some(_)) => misfit(
            "is sampled with no reference depth, by a sampler that compares",
            comparison,
        ),
        (SampleOutput::Filtered, ..) if is_linear && sample.taken_for != Channels::Floats => {
            misfit(
                "holds integers, but is sampled with a linear filter",
                "no API filters integers: the sampler's MinFilter and MagFilter must be Nearest",
            )
        }
        _ => match sample.api {
            Api::Vulkan if !sampler.normalized => Some(Misfit {
                message: unnormalized_in_vulkan(sample, shape)?,
                rule: "unnormalized coordinates need a 1D or 2D image of one level and one layer, an explicit level of detail, and no offset, projection or comparison (VUID-vkCmdDispatch 08609 to 08611, and 09635)",
            }),
            Api::OpenCl => in_opencl(sample, sampler, is_linear),
            _ => None,
        },
    }
}

fn unnormalized_in_vulkan(sample: &Sample, shape: ImageShape) -> Option<&'static str> {
    let form = sample.form;
    let is_flat = matches!(sample.dimension, Dimension::One | Dimension::Two) && !form.arrayed;
    Some(if !is_flat || shape.mip_levels > 1 || shape.layers > 1 {
        "is not one level of a 1D or 2D image, but is sampled at unnormalized coordinates"
    } else if form.has_offset {
        "is sampled with an offset, at unnormalized coordinates"
    } else if form.implicit_lod {
        "is sampled with an implicit level of detail, at unnormalized coordinates"
    } else if form.projects {
        "is sampled with a projection, at unnormalized coordinates"
    } else if sample.reference.is_some() && sample.output == SampleOutput::Filtered {
        "is sampled with a reference depth, at unnormalized coordinates"
    } else {
        return None;
    })
}

fn in_opencl(sample: &Sample, sampler: &Sampler, is_linear: bool) -> Option<Misfit> {
    let repeats = matches!(
        sampler.address[0],
        AddressMode::Repeat | AddressMode::MirroredRepeat
    );
    if repeats && !sampler.normalized {
        Some(Misfit {
            message: "is sampled by a sampler that repeats, at unnormalized coordinates",
            rule: "CLK_ADDRESS_REPEAT and CLK_ADDRESS_MIRRORED_REPEAT need normalized coordinates",
        })
    } else if sample.form.integer_coordinates && (sampler.normalized || is_linear) {
        Some(Misfit {
            message: "is sampled at integer coordinates, by a sampler that is normalized or linear",
            rule: "integer coordinates need CLK_NORMALIZED_COORDS_FALSE and CLK_FILTER_NEAREST",
        })
    } else {
        None
    }
}
