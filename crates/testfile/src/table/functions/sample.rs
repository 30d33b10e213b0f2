//! `sample`: what sampling an RGBA image may give.

use minijinja::value::Kwargs;
use minijinja::{Error, Value};
use oracle::sampler::{Addressing, Channel, Filter, Sampler};

use super::refusal;

/// For each channel, a list of `[least, most]`. The whole is empty if the result may be undefined.
pub(super) fn sample(
    texels: Vec<f64>,
    size: Vec<usize>,
    point: Vec<f64>,
    options: Kwargs,
) -> Result<Value, Error> {
    let sampler = Sampler {
        normalized: options.get("normalized")?,
        addressing: match options.get("addressing")? {
            "none" => Addressing::None,
            "clamp" => Addressing::Clamp,
            "clamp_to_edge" => Addressing::ClampToEdge,
            "repeat" => Addressing::Repeat,
            "mirrored_repeat" => Addressing::MirroredRepeat,
            other => return Err(refusal(format!("`{other}` is no addressing mode"))),
        },
        filter: match options.get("filter")? {
            "nearest" => Filter::Nearest,
            "linear" => Filter::Linear,
            other => return Err(refusal(format!("`{other}` is no filter"))),
        },
    };
    let error = options.get::<Option<f64>>("error")?.unwrap_or(0.0);
    options.assert_all_used()?;
    let values = size.iter().try_fold(4_usize, |all, n| all.checked_mul(*n));
    if !(1..=3).contains(&size.len()) || point.len() != size.len() {
        return Err(refusal(
            "a size and a point both have one, two or three numbers",
        ));
    } else if texels.is_empty() || values != Some(texels.len()) {
        return Err(refusal("an image has four values for each of its texels"));
    } else if !point.iter().all(|coordinate| coordinate.is_finite()) {
        return Err(refusal("a point's coordinates are finite"));
    }
    let channels = (0..4).filter_map(|channel| {
        let texels = &Vec::from_iter(texels.iter().copied().skip(channel).step_by(4));
        let ranges = sampler.sample(
            Channel {
                size: &size,
                texels,
            },
            &point,
        );
        let widened =
            (ranges.iter()).map(|it| Value::from(vec![it.start() - error, it.end() + error]));
        (!ranges.is_empty()).then(|| widened.collect::<Value>())
    });
    Ok(channels.collect())
}
