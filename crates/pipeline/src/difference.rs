//! A mismatch laid out for the eye: where in the buffer it is, the values around it, and pictures.

use serde::{Deserialize, Serialize};

use crate::compare::View;
use crate::device::Execution;
use crate::expectation::{Accept, Rectangle, Rule, Tolerance};
use crate::picture::{Extent, Picture, colour};
use crate::resource::Resource;
use crate::scalar::Scalar;
use crate::{Mismatch, Pipeline};

/// Values are shown in rows of this many.
const ROW: usize = 8;
const MOST_ROWS: usize = 6;
/// The parts into which [`Difference::map`] divides a buffer.
const MAP_PARTS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub buffer: String,
    pub summary: String,
    /// The buffer's elements.
    pub length: usize,
    /// How many of them are wrong. Results of version 0.1.0 have 0.
    #[serde(default)]
    pub wrong: usize,
    /// For each equal part of the buffer, `x` if it has a wrong element and `.` if not.
    pub map: String,
    /// The first rows with a wrong element, or all of a short buffer.
    pub rows: Vec<Vec<Element>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Element {
    pub index: usize,
    pub expected: String,
    pub actual: String,
    pub wrong: bool,
}

impl Difference {
    pub(crate) fn map_of(length: usize, wrong: impl Iterator<Item = usize>) -> String {
        let mut map = vec!['.'; length.min(MAP_PARTS)];
        wrong.for_each(|index| map[index * length.min(MAP_PARTS) / length] = 'x');
        map.into_iter().collect()
    }
}

impl Pipeline {
    fn pair<'a>(&'a self, mismatch: &Mismatch, execution: &'a Execution) -> Option<Pair<'a>> {
        let expectation = self.expectations.get(mismatch.expectation)?;
        let (scalar, actual) = (expectation.scalar, expectation.actual);
        let (wanted, tolerance) = match &expectation.rule {
            Rule::Values {
                offset,
                values,
                tolerance,
            } => (Wanted::Values(*offset, values), *tolerance),
            Rule::Rectangle(rectangle) => (Wanted::Rectangle(rectangle), rectangle.tolerance),
            Rule::SameAs(other, tolerance) => {
                (Wanted::Like(self.view(*other, execution).ok()?), *tolerance)
            }
            Rule::RootMeanSquare { other, .. } | Rule::Histogram { other, .. } => {
                let other = self.view(*other, execution).ok()?;
                (Wanted::Like(other), Tolerance::default())
            }
            Rule::Reference(_) => return None,
        };
        Some(Pair {
            resource: &self.resources[actual.resource.0],
            actual: self.view(actual, execution).ok()?,
            wanted,
            scalar,
            tolerance,
        })
    }

    /// `None` unless the mismatch is in some texel of an image.
    pub fn picture(&self, mismatch: &Mismatch, execution: &Execution) -> Option<Picture> {
        let pair = self.pair(mismatch, execution)?;
        pair.picture(pair.wrong().next()?, Extent::Whole)
    }

    /// `None` if the mismatch is one of size, or of no element in particular.
    pub fn difference(&self, mismatch: &Mismatch, execution: &Execution) -> Option<Difference> {
        let pair = self.pair(mismatch, execution)?;
        let (length, mut rows, mut count) = (pair.length(), Vec::new(), 0);
        let wrong = pair.wrong().inspect(|index| {
            count += 1;
            if rows.len() < MOST_ROWS && rows.last() != Some(&(index / ROW)) {
                rows.push(index / ROW);
            }
        });
        let map = Difference::map_of(length, wrong);
        if length <= 2 * ROW {
            rows = (0..length.div_ceil(ROW)).collect();
        }
        let row = |row: usize| (row * ROW..length.min((row + 1) * ROW)).map(|at| pair.element(at));
        Some(Difference {
            picture: pair.picture(pair.wrong().next()?, Extent::Detail),
            buffer: mismatch.buffer.clone(),
            summary: match &mismatch.label {
                Some(label) => format!("{label}: {}", mismatch.summary),
                None => mismatch.summary.clone(),
            },
            length,
            wrong: count,
            map,
            rows: rows.into_iter().map(|at| row(at).collect()).collect(),
        })
    }
}

enum Wanted<'a> {
    /// From this byte on.
    Values(usize, &'a [Accept]),
    Rectangle(&'a Rectangle),
    Like(View<'a>),
}

struct Pair<'a> {
    resource: &'a Resource,
    actual: View<'a>,
    wanted: Wanted<'a>,
    scalar: Scalar,
    tolerance: Tolerance,
}

impl Pair<'_> {
    /// The byte at which element 0 lies, which an offset into packed fields can make other than 0.
    fn start(&self) -> usize {
        match self.wanted {
            Wanted::Values(offset, _) => offset % self.scalar.size,
            Wanted::Rectangle(_) | Wanted::Like(_) => 0,
        }
    }

    fn length(&self) -> usize {
        self.actual.bytes.len().saturating_sub(self.start()) / self.scalar.size
    }

    fn load(&self, view: View<'_>, index: usize) -> Option<u64> {
        let (at, size) = (self.start() + index * self.scalar.size, self.scalar.size);
        let bytes = view.bytes.get(at..at + size)?;
        (view.undefined_in(at..at + size).is_none()).then(|| self.scalar.load(bytes))
    }

    fn with_accept<T>(&self, index: usize, with: impl FnOnce(&Accept) -> T) -> T {
        match self.wanted {
            Wanted::Values(offset, values) => {
                let at = index.checked_sub(offset / self.scalar.size);
                with(at.and_then(|at| values.get(at)).unwrap_or(&Accept::Any))
            }
            Wanted::Rectangle(rectangle) => with(rectangle.accept(index)),
            Wanted::Like(other) => {
                with(&self.load(other, index).map_or(Accept::Any, Accept::Value))
            }
        }
    }

    fn is_wrong(&self, index: usize) -> bool {
        self.load(self.actual, index).is_some_and(|bits| {
            !self.with_accept(index, |it| it.accepts(self.scalar, self.tolerance, bits))
        })
    }

    fn wrong(&self) -> impl Iterator<Item = usize> {
        (0..self.length()).filter(|&index| self.is_wrong(index))
    }

    fn element(&self, index: usize) -> Element {
        let actual = self.load(self.actual, index);
        Element {
            index,
            expected: self.with_accept(index, |it| it.describe(self.scalar, self.tolerance)),
            actual: actual.map_or("undefined".into(), |bits| self.scalar.show(bits)),
            wrong: self.is_wrong(index),
        }
    }

    /// Bits that the expectation accepts, where it names any.
    fn typical(&self, accept: &Accept) -> Option<u64> {
        match accept {
            Accept::Value(bits) => Some(*bits),
            Accept::AnyOf(choices) => self.typical(choices.first()?),
            Accept::Range { min, max } => min.or(*max),
            Accept::Near { value, .. } => Some(match self.scalar.float() {
                Some(format) => format.encode(*value, numerics::float::Rounding::NearestEven),
                None => *value as i64 as u64 & self.scalar.mask(),
            }),
            Accept::Any | Accept::Below(_) | Accept::Above(_) | Accept::Not(_) => None,
        }
    }

    fn picture(&self, first_wrong: usize, extent: Extent) -> Option<Picture> {
        let (shape, format) = (self.resource.image?, self.resource.texel?);
        let (texel_size, size) = (format.size(), self.scalar.size);
        if self.start() != 0 || texel_size == 0 {
            return None;
        }
        let first = (first_wrong * size / texel_size) as u64;
        let level = (0..shape.mip_levels).find(|&level| first < shape.texels_before(level + 1))?;
        let base = shape.texels_before(level) as usize;
        let [width, height, depth] = shape.extent_at(level).map(|size| size as usize);
        let whole = [
            width * shape.samples as usize,
            height * depth * shape.layers as usize,
        ];
        Picture::new((level, whole), first as usize - base, extent, |texel| {
            let start = (base + texel) * texel_size;
            let mut elements = start / size..(start + texel_size).div_ceil(size);
            let mut expected = Vec::new();
            for index in elements.clone() {
                let bits = self.with_accept(index, |it| self.typical(it));
                let bits = bits.or(self.load(self.actual, index));
                self.scalar.append(bits.unwrap_or(0), &mut expected);
            }
            let actual = self.actual.bytes.get(start..start + texel_size)?;
            let colours = [&expected[start % size..], actual].map(|it| colour(format, it));
            let colours = colours.map(|[red, green, blue, _]| [red, green, blue]);
            Some((colours, elements.any(|index| self.is_wrong(index))))
        })
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;

    use super::*;
    use crate::Origin;
    use crate::device::Contents;

    fn difference(buffer: &str, bytes: Vec<u8>) -> Difference {
        let origin = Origin {
            file: "a.test",
            first_line: 1,
        };
        let pipeline = Pipeline::parse(&format!("Buffers: [{buffer}]"), origin).unwrap();
        let execution = Execution {
            reads: vec![Contents {
                bytes,
                ..Contents::default()
            }],
            ..Execution::default()
        };
        let comparison = pipeline.compare(&execution, &[]);
        (pipeline.difference(&comparison.mismatches[0], &execution)).unwrap()
    }

    #[test]
    fn a_long_buffer_shows_the_rows_that_are_wrong() {
        let mut bytes = vec![7; 256];
        bytes[133] = 9;
        let expected = vec!["7"; 256].join(", ");
        let buffer = format!("{{ Name: r, Format: UInt8, Expect: [{expected}] }}");
        let Difference { map, rows, .. } = difference(&buffer, bytes);
        assert_eq!((map.find('x'), map.rfind('x')), (Some(66), Some(66)));
        let [row] = &rows[..] else { panic!("{rows:?}") };
        let wrong: Vec<_> = row.iter().filter(|it| it.wrong).collect();
        let wrong = wrong
            .iter()
            .map(|it| (it.index, &*it.expected, &*it.actual));
        assert_eq!(
            (row[0].index, Vec::from_iter(wrong)),
            (128, vec![(133, "7", "9")])
        );
    }

    #[test]
    fn an_image_has_both_pictures_on_one_scale() {
        let buffer = "{ Name: r, Format: Float32, Channels: 1, Expect: [0, 2, _, 1], \
                      OutputProps: { Width: 2, Height: 2, Depth: 1 } }";
        let bytes = [0.0_f32, 1.0, 2.0, 1.0].map(f32::to_le_bytes).concat();
        let picture = difference(buffer, bytes).picture.unwrap();
        let texels = STANDARD.decode(picture.texels).unwrap();
        let texels: Vec<_> = texels.chunks(7).map(|it| [it[0], it[3], it[6]]).collect();
        assert_eq!(picture.size, [2, 2]);
        assert_eq!(
            texels,
            [[0, 0, 0], [255, 128, 1], [255, 255, 0], [128, 128, 0]]
        );
    }
}
