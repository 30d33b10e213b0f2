//! What `EXPECT` and `probe` accept.

use numerics::float::Rounding;
use numerics::texel::{self, Numeric};
use pipeline::expectation::{Accept, Denormals, Rectangle, Tolerance};
use pipeline::scalar::{Class, Scalar};

use super::layout::{Field, Layout, bits_of};
use super::lexer::{Lexer, Number};
use super::{invalid, unsupported};

/// Under it, the two zeros are equal, and so are all NaNs.
pub(super) const EQUAL: Tolerance = Tolerance::Ulp {
    ulp: 0,
    near_zero: 0.0,
    denormals: Denormals::Kept,
};
/// Amber's allowance where a test states none. Only a double can tell it from zero.
const USUAL: Margin = Margin::Percent(1e-6);
const USUAL_FOR_TEXELS: Margin = Margin::Absolute(0.002);

#[derive(Clone, Copy, Debug)]
pub(super) enum Margin {
    Absolute(f64),
    Percent(f64),
}

impl Margin {
    /// The margins that come next in a statement.
    pub(super) fn list(lexer: &mut Lexer<'_>) -> Vec<Self> {
        let mut margins = Vec::new();
        let read = |word: &str| {
            let size = Number::parse(word.strip_suffix('%').unwrap_or(word))?;
            Some((size.real(), word.ends_with('%')))
        };
        while let Some((size, is_percent)) = lexer.take(read) {
            margins.push(match is_percent || lexer.eat("%") {
                true => Self::Percent(size),
                false => Self::Absolute(size),
            });
            lexer.eat(",");
        }
        margins
    }

    fn around(self, value: f64) -> f64 {
        match self {
            Self::Absolute(distance) => distance,
            Self::Percent(percent) => percent / 100.0 * value.abs(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Relation {
    Equal,
    NotEqual,
    /// Amber applies the first margin of a statement to every value.
    Within(Option<Margin>),
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Relation {
    fn accept(self, number: Number, scalar: Scalar) -> Result<Accept, String> {
        let bits = bits_of(number, scalar)?;
        // A half is widened to meet the value, which it may be unable to equal.
        let half = scalar.float().filter(|_| scalar.size == 2);
        let value = half.map_or(scalar.real(bits), |_| f64::from(number.real() as f32));
        let bound = |rounding| half.map_or(bits, |half| half.encode(value, rounding));
        let near = |margin: Margin| Accept::Near {
            value,
            distance: margin.around(value),
        };
        let equal = match scalar.float() {
            Some(_) if scalar.size == 8 || scalar.real(bits) != value => near(USUAL),
            _ => Accept::Value(bits),
        };
        let range = |min, max| Accept::Range { min, max };
        Ok(match self {
            Self::Equal | Self::Within(None) => equal,
            Self::NotEqual => Accept::Not(Box::new(equal)),
            Self::Within(Some(margin)) => near(margin),
            Self::Less => Accept::Below(bound(Rounding::Up)),
            Self::LessEqual => range(None, Some(bound(Rounding::Down))),
            Self::Greater => Accept::Above(bound(Rounding::Down)),
            Self::GreaterEqual => range(Some(bound(Rounding::Up)), None),
        })
    }
}

/// Neighbouring numbers of one type, and what each may be.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub(super) offset: usize,
    pub(super) scalar: Scalar,
    pub(super) values: Vec<Accept>,
}

#[derive(Default)]
struct Runs(Vec<Run>);

impl Runs {
    /// The longest stretch of unchecked numbers inside a run.
    const GAP: usize = 4;

    fn push(&mut self, Field { offset, scalar }: Field, accept: Accept) {
        let continues = |run: &&mut Run| {
            let end = run.offset + run.values.len() * scalar.size;
            let gap = offset.wrapping_sub(end);
            run.scalar == scalar && gap % scalar.size == 0 && gap / scalar.size <= Self::GAP
        };
        match self.0.last_mut().filter(continues) {
            Some(run) => {
                let index = (offset - run.offset) / scalar.size;
                run.values.resize(index, Accept::Any);
                run.values.push(accept);
            }
            None => self.0.push(Run {
                offset,
                scalar,
                values: vec![accept],
            }),
        }
    }
}

/// The numbers from byte `start` on each have `relation` to their value.
pub(super) fn values(
    layout: &Layout,
    start: usize,
    relation: Relation,
    numbers: &[Number],
) -> Result<Vec<Run>, String> {
    let mut runs = Runs::default();
    for (Field { offset, scalar }, number) in layout.places().zip(numbers) {
        let offset = start + offset;
        runs.push(Field { offset, scalar }, relation.accept(*number, scalar)?);
    }
    Ok(runs.0)
}

/// In an image of this width, each texel of an area has `colour`: red, green, blue and perhaps
/// alpha, from 0 to 1.
pub(super) fn rectangle(
    layout: &Layout,
    (width, area): (u32, [[u32; 2]; 2]),
    colour: &[f64],
    margins: &[Margin],
    line: usize,
) -> super::Result<(Scalar, Rectangle)> {
    let [corner, size] = area.map(|it| it.map(|it| it as usize));
    if size.contains(&0) {
        return Err(invalid(line, "the rectangle is empty"));
    }
    let texel = texel(layout, colour, margins);
    let rectangle = Rectangle {
        corner,
        size,
        width: width as usize,
        texel: texel.ok_or_else(|| unsupported(line, "a probe of colours in a packed format"))?,
        tolerance: EQUAL,
    };
    Ok((layout.fields[0].scalar, rectangle))
}

/// What each number of a texel may be. There is nothing for a packed format.
fn texel(layout: &Layout, colour: &[f64], margins: &[Margin]) -> Option<Vec<Accept>> {
    let format = layout.texel?;
    let order = match format.layout {
        _ if layout.fields[0].scalar.class == Class::Hex => return None,
        texel::Layout::Bgr8 | texel::Layout::Bgra8 => [2, 1, 0, 3],
        _ => [0, 1, 2, 3],
    };
    let checked = (layout.fields.iter().zip(order)).map(|(field, channel)| {
        let Some(&value) = colour.get(channel) else {
            return Accept::Any;
        };
        let margin = margins.get(if margins.len() == 4 { channel } else { 0 });
        let (low, high) = match *margin.unwrap_or(&USUAL_FOR_TEXELS) {
            // Here Amber takes the percentage of the actual value.
            Margin::Percent(percent) if percent < 100.0 => (
                value / (1.0 + percent / 100.0),
                value / (1.0 - percent / 100.0),
            ),
            margin => (value - margin.around(value), value + margin.around(value)),
        };
        let largest = field.scalar.mask() as f64;
        let stored = |value: f64| match format.numeric {
            Numeric::Srgb if channel < 3 => to_srgb(value) * largest,
            Numeric::UNorm | Numeric::Srgb => value * largest,
            Numeric::SNorm => value * (largest - 1.0) / 2.0,
            Numeric::UInt | Numeric::SInt | Numeric::Float => value,
        };
        between(field.scalar, stored(low), stored(high))
    });
    Some(checked.collect())
}

fn between(scalar: Scalar, low: f64, high: f64) -> Accept {
    let only = low.ceil();
    let is_one_integer = scalar.float().is_none() && only == high.floor();
    match is_one_integer && scalar.real(only as u64 & scalar.mask()) == only {
        true => Accept::Value(only as u64),
        false => Accept::Near {
            value: low.midpoint(high),
            distance: (high - low) / 2.0,
        },
    }
}

fn to_srgb(linear: f64) -> f64 {
    match linear <= 0.0031308 {
        true => 12.92 * linear,
        false => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    }
}
