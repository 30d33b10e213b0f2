//! The values of `Fill`. Stored tests depend on them, so they are the same in every release and on
//! every machine.

use numerics::float::{FloatFormat, Rounding};

use super::format::Format;
use crate::scalar::parse_integer;
use crate::yaml::{Fields, Node, Result};

pub(super) enum Series {
    /// Only as many low bits count as the format has.
    Integers { next: u64, step: u64 },
    Floats {
        format: FloatFormat,
        from: f64,
        step: f64,
        index: u64,
    },
    /// `span` is how many values there are to choose from.
    RandomIntegers {
        random: SplitMix,
        min: u64,
        span: u128,
    },
    RandomFloats {
        random: SplitMix,
        format: FloatFormat,
        min: f64,
        max: f64,
    },
}

impl Series {
    /// `count` is how many values will be taken.
    pub(super) fn read(node: &Node, format: Format, count: u64) -> Result<Self> {
        let fields = node.fields(&["Random", "Min", "Max", "From", "Step"])?;
        let has = |keys: &[&str]| keys.iter().any(|key| fields.get(key).is_some());
        match (
            fields.get("Random"),
            has(&["Min", "Max"]),
            has(&["From", "Step"]),
        ) {
            (Some(seed), _, false) => Self::random(SplitMix(seed.count()?.into()), fields, format),
            (None, false, true) => Self::regular(fields, format, count),
            _ => {
                Err(node.fault("expected { Random: SEED, Min: a, Max: b } or { From: a, Step: s }"))
            }
        }
    }

    fn regular(fields: Fields, format: Format, count: u64) -> Result<Self> {
        let Some(float) = format.scalar.float() else {
            let step = fields.optional("Step", |step| {
                parse_integer(step.text()?).ok_or_else(|| step.fault("expected a whole number"))
            })?;
            return Ok(Self::Integers {
                next: fields
                    .optional("From", |from| format.value(from))?
                    .unwrap_or(0),
                step: step.unwrap_or(1) as u64,
            });
        };
        let from = fields.optional("From", Node::real)?.unwrap_or(0.0);
        let step = fields.optional("Step", Node::real)?.unwrap_or(1.0);
        let last = from + step * count.saturating_sub(1) as f64;
        if !(rounded(float, from).is_finite() && rounded(float, last).is_finite()) {
            return Err(fields.mark.fault("these values do not all fit the Format"));
        }
        Ok(Self::Floats {
            format: float,
            from,
            step,
            index: 0,
        })
    }

    fn random(random: SplitMix, fields: Fields, format: Format) -> Result<Self> {
        let scalar = format.scalar;
        let empty = || fields.mark.fault("no value lies between this Min and Max");
        if let Some(format) = scalar.float() {
            let bound = |node: &Node| match rounded(format, node.real()?) {
                value if value.is_finite() => Ok(value),
                _ => Err(node.fault("the value does not fit its Format")),
            };
            let min = fields.optional("Min", bound)?.unwrap_or(0.0);
            let max = fields.optional("Max", bound)?.unwrap_or(1.0);
            return (min <= max)
                .then_some(Self::RandomFloats {
                    random,
                    format,
                    min,
                    max,
                })
                .ok_or_else(empty);
        }
        let bound = |node: &Node| Ok(scalar.integer(format.value(node)?));
        let (least, most) = scalar.integer_range();
        let min = fields.optional("Min", bound)?.unwrap_or(least);
        let max = fields.optional("Max", bound)?.unwrap_or(most);
        Ok(Self::RandomIntegers {
            random,
            min: min as u64,
            span: u128::try_from(max - min).map_err(|_| empty())? + 1,
        })
    }

    /// The bits of the next value.
    pub(super) fn advance(&mut self) -> u64 {
        match self {
            Self::Integers { next, step } => std::mem::replace(next, next.wrapping_add(*step)),
            Self::Floats {
                format,
                from,
                step,
                index,
            } => {
                let value = *from + *step * *index as f64;
                *index += 1;
                format.encode(value, Rounding::NearestEven)
            }
            Self::RandomIntegers { random, min, span } => {
                min.wrapping_add(((u128::from(random.advance()) * *span) >> 64) as u64)
            }
            Self::RandomFloats {
                random,
                format,
                min,
                max,
            } => {
                let share = (random.advance() >> 11) as f64 / (1_u64 << 53) as f64;
                let value = (*min * (1.0 - share) + *max * share).clamp(*min, *max);
                format.encode(value, Rounding::NearestEven)
            }
        }
    }
}

fn rounded(format: FloatFormat, value: f64) -> f64 {
    format.decode(format.encode(value, Rounding::NearestEven))
}

/// SplitMix64. A library would be free to change its sequence.
pub(super) struct SplitMix(u64);

impl SplitMix {
    fn advance(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}
