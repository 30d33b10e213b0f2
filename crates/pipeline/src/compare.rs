//! Judges an execution by a pipeline's expectations.

use std::fmt;
use std::ops::Range;

use crate::Pipeline;
use crate::device::{Execution, Undefined};
use crate::expectation::{Accept, Expectation, Rectangle, Rule, Snapshot, Tolerance};
use crate::finding::{Allowed, Finding, FindingKind, Place};

/// How many wrong elements of one expectation are described.
const SHOWN: usize = 8;

/// What is wrong with an execution. It passed if both parts are empty.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    /// The first undefined element that an expectation names: a failure at stage `execute`.
    pub undefined: Option<Finding>,
    /// Failures at stage `compare`.
    pub mismatches: Vec<Mismatch>,
}

impl Comparison {
    pub fn passed(&self) -> bool {
        self.undefined.is_none() && self.mismatches.is_empty()
    }
}

/// One expectation that does not hold.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// An index into the pipeline's expectations.
    pub expectation: usize,
    /// `FILE:LINE` of the expectation.
    pub source: String,
    /// The name of the `Results` entry, if it is one.
    pub label: Option<String>,
    pub buffer: String,
    /// Such as `2 of 4 values are wrong`.
    pub summary: String,
    /// The first few wrong elements.
    pub elements: Vec<WrongElement>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WrongElement {
    pub index: usize,
    /// The x and the y of its pixel, if the resource is an image.
    pub pixel: Option<[usize; 2]>,
    pub expected: String,
    pub actual: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            source,
            label,
            buffer,
            summary,
            elements,
            ..
        } = self;
        write!(f, "{source}: ")?;
        if let Some(label) = label {
            write!(f, "Test failed: {label}: ")?;
        }
        write!(f, "buffer {buffer}: {summary}")?;
        for WrongElement {
            index,
            pixel,
            expected,
            actual,
        } in elements
        {
            write!(
                f,
                "\n  {buffer}[{index}]: expected {expected}, actual {actual}"
            )?;
            if let Some([x, y]) = pixel {
                write!(f, ", in pixel ({x}, {y})")?;
            }
        }
        Ok(())
    }
}

/// The contents of a [`Snapshot`].
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    undefined: &'a [Undefined],
}

impl<'a> View<'a> {
    pub(crate) fn undefined_in(self, bytes: Range<usize>) -> Option<&'a Undefined> {
        let first = self
            .undefined
            .partition_point(|run| run.bytes.end <= bytes.start);
        self.undefined
            .get(first)
            .filter(|run| run.bytes.start < bytes.end)
    }
}

impl Pipeline {
    /// Compares what a device read back with what the test expects.
    ///
    /// With `undefined-value` in `allow`, an undefined element is compared as the bits it has.
    /// `Expect: reference` only asks for defined values, until [`Pipeline::with_reference`] gives it some.
    pub fn compare(&self, execution: &Execution, allow: &[Allowed]) -> Comparison {
        let mut comparison = Comparison::default();
        for (index, expectation) in self.expectations.iter().enumerate() {
            let mut judge = Judge {
                pipeline: self,
                execution,
                expectation,
                allow_undefined: allow.contains(&FindingKind::UndefinedValue.into()),
                undefined: &mut comparison.undefined,
                wrong: 0,
                pixels: None,
                elements: Vec::new(),
            };
            if let Err(summary) = judge.run() {
                comparison.mismatches.push(Mismatch {
                    expectation: index,
                    source: format!("{}:{}", self.file, expectation.line),
                    label: expectation.label.clone(),
                    buffer: self.resources[expectation.actual.resource.0].name.clone(),
                    summary,
                    elements: judge.elements,
                });
            }
        }
        comparison
    }

    pub(crate) fn view<'a>(
        &'a self,
        snapshot: Snapshot,
        execution: &'a Execution,
    ) -> Result<View<'a>, String> {
        let resource = &self.resources[snapshot.resource.0];
        let name = &resource.name;
        let Some(read) = snapshot.read else {
            return Ok(View {
                name,
                bytes: &resource.bytes,
                undefined: &[],
            });
        };
        match execution.reads.get(read) {
            Some(read) if read.bytes.len() == resource.bytes.len() => Ok(View {
                name,
                bytes: &read.bytes,
                undefined: &read.undefined,
            }),
            _ => Err(format!(
                "the device did not return the {} bytes of {name}",
                resource.bytes.len()
            )),
        }
    }
}

/// Applies one expectation.
struct Judge<'a, 'b> {
    pipeline: &'a Pipeline,
    execution: &'a Execution,
    expectation: &'a Expectation,
    allow_undefined: bool,
    undefined: &'b mut Option<Finding>,
    wrong: usize,
    pixels: Option<WrongPixels>,
    elements: Vec<WrongElement>,
}

/// The pixels of an image that have a wrong element.
pub(crate) struct WrongPixels {
    count: usize,
    last: [usize; 2],
    /// The corners of their bounding box.
    least: [usize; 2],
    most: [usize; 2],
}

impl WrongPixels {
    pub(crate) fn of(mut pixels: impl Iterator<Item = [usize; 2]>) -> Option<Self> {
        let mut all = Self::new(pixels.next()?);
        pixels.for_each(|pixel| all.add(pixel));
        Some(all)
    }

    fn new(first: [usize; 2]) -> Self {
        Self {
            count: 1,
            last: first,
            least: first,
            most: first,
        }
    }

    /// Pixels come in the order of the image.
    fn add(&mut self, pixel: [usize; 2]) {
        self.count += usize::from(std::mem::replace(&mut self.last, pixel) != pixel);
        self.least = [0, 1].map(|axis| self.least[axis].min(pixel[axis]));
        self.most = [0, 1].map(|axis| self.most[axis].max(pixel[axis]));
    }
}

impl fmt::Display for WrongPixels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([left, top], [right, bottom]) = (self.least, self.most);
        match self.count {
            1 => write!(f, "in pixel ({left}, {top})"),
            count => write!(
                f,
                "in {count} pixels from ({left}, {top}) to ({right}, {bottom})"
            ),
        }
    }
}

impl<'a> Judge<'a, '_> {
    /// The error is the mismatch's summary.
    fn run(&mut self) -> Result<(), String> {
        let actual = self
            .pipeline
            .view(self.expectation.actual, self.execution)?;
        let compared = match &self.expectation.rule {
            Rule::Values {
                offset,
                values,
                tolerance,
            } => self.values(actual, *offset, values, *tolerance)?,
            Rule::Rectangle(rectangle) => self.rectangle(actual, rectangle)?,
            Rule::SameAs(other, tolerance) => {
                self.same(actual, self.other(actual, *other)?, *tolerance)
            }
            Rule::Reference(tolerance) => self.same(actual, actual, *tolerance),
            Rule::RootMeanSquare {
                other,
                limit,
                counted,
            } => {
                let pairs = self.pairs(actual, self.other(actual, *other)?, counted);
                let squares = pairs.iter().map(|(left, right)| (left - right).powi(2));
                let error = (squares.sum::<f64>() / pairs.len().max(1) as f64).sqrt();
                return at_most("root mean square error", error, *limit);
            }
            Rule::Histogram { other, limit } => {
                let pairs = self.pairs(actual, self.other(actual, *other)?, &[true]);
                return at_most(
                    "distance between the histograms",
                    histogram_distance(&pairs),
                    *limit,
                );
            }
        };
        let pixels = String::from_iter(self.pixels.iter().map(|it| format!(", {it}")));
        match self.wrong {
            0 => Ok(()),
            1 => Err(format!("1 of {compared} values is wrong{pixels}")),
            wrong => Err(format!("{wrong} of {compared} values are wrong{pixels}")),
        }
    }

    fn rectangle(&mut self, actual: View, rectangle: &Rectangle) -> Result<usize, String> {
        let (size, mut compared) = (self.expectation.scalar.size, 0);
        let [right, bottom] = [0, 1].map(|axis| rectangle.corner[axis] + rectangle.size[axis]);
        let rows = actual.bytes.len() / (rectangle.width * rectangle.texel.len() * size);
        if right > rectangle.width || bottom > rows {
            let width = rectangle.width;
            return Err(format!(
                "the rectangle is not within its {width} by {rows} texels"
            ));
        }
        for (index, accept) in rectangle.elements() {
            if !matches!(accept, Accept::Any) {
                self.element(actual, index * size, accept, rectangle.tolerance);
                compared += 1;
            }
        }
        Ok(compared)
    }

    /// The pixel that has byte `at` of the resource that is judged.
    fn pixel(&self, at: usize) -> Option<[usize; 2]> {
        self.pipeline.resources[self.expectation.actual.resource.0].pixel_at(at)
    }

    fn other(&self, actual: View, other: Snapshot) -> Result<View<'a>, String> {
        let other = self.pipeline.view(other, self.execution)?;
        let (size, wanted) = (actual.bytes.len(), other.bytes.len());
        if size != wanted {
            return Err(format!(
                "it has {size} bytes, and {} has {wanted}",
                other.name
            ));
        }
        Ok(other)
    }

    fn values(
        &mut self,
        actual: View,
        offset: usize,
        values: &[Accept],
        tolerance: Tolerance,
    ) -> Result<usize, String> {
        let size = self.expectation.scalar.size;
        let end = offset.saturating_add(values.len() * size);
        if end > actual.bytes.len() {
            return Err(format!(
                "it has {} bytes, and the values end at byte {end}",
                actual.bytes.len()
            ));
        }
        for (at, accept) in (offset..).step_by(size).zip(values) {
            if !matches!(accept, Accept::Any) {
                self.element(actual, at, accept, tolerance);
            }
        }
        Ok(values.len())
    }

    fn same(&mut self, actual: View, expected: View, tolerance: Tolerance) -> usize {
        let size = self.expectation.scalar.size;
        if actual.bytes != expected.bytes
            || !actual.undefined.is_empty()
            || !expected.undefined.is_empty()
        {
            for at in (0..actual.bytes.len()).step_by(size) {
                if let Some(bits) = self.load(expected, at) {
                    self.element(actual, at, &Accept::Value(bits), tolerance);
                }
            }
        }
        actual.bytes.len().div_ceil(size)
    }

    fn pairs(&mut self, actual: View, other: View, counted: &[bool]) -> Vec<(f64, f64)> {
        let scalar = self.expectation.scalar;
        let offsets = (0..actual.bytes.len()).step_by(scalar.size);
        let offsets = offsets
            .zip(counted.iter().cycle())
            .filter(|(_, counted)| **counted);
        offsets
            .map(
                |(at, _)| match (self.load(actual, at), self.load(other, at)) {
                    (Some(left), Some(right)) if left != right || scalar.float().is_none() => {
                        (scalar.real(left), scalar.real(right))
                    }
                    _ => (0.0, 0.0),
                },
            )
            .collect()
    }

    fn element(&mut self, view: View, at: usize, accept: &Accept, tolerance: Tolerance) {
        let scalar = self.expectation.scalar;
        let Some(bits) = self
            .load(view, at)
            .filter(|bits| !accept.accepts(scalar, tolerance, *bits))
        else {
            return;
        };
        self.wrong += 1;
        let pixel = self.pixel(at);
        if let Some(pixel) = pixel {
            self.pixels
                .get_or_insert(WrongPixels::new(pixel))
                .add(pixel);
        }
        if self.elements.len() < SHOWN {
            let resource = &self.pipeline.resources[self.expectation.actual.resource.0];
            let unwritten = resource.poisoned
                && resource.bytes.get(at..at + scalar.size) == view.bytes.get(at..at + scalar.size);
            let note = if unwritten {
                " (the poison that it started with: it was never written)"
            } else {
                ""
            };
            self.elements.push(WrongElement {
                index: at / scalar.size,
                pixel,
                expected: accept.describe(scalar, tolerance),
                actual: scalar.show(bits) + note,
            });
        }
    }

    /// The element at byte `at`, unless it is undefined. The last one may be cut short.
    fn load(&mut self, view: View, at: usize) -> Option<u64> {
        let mut scalar = self.expectation.scalar;
        let index = at / scalar.size;
        scalar.size = scalar.size.min(view.bytes.len() - at);
        match view.undefined_in(at..at + scalar.size) {
            Some(run) if !self.allow_undefined => {
                let (file, line) = (&self.pipeline.file, self.expectation.line);
                let pixel = self
                    .pixel(at)
                    .map(|[x, y]| format!(", in pixel ({x}, {y}),"));
                let pixel = pixel.unwrap_or_default();
                self.undefined.get_or_insert_with(|| Finding {
                    kind: FindingKind::UndefinedValue,
                    message: format!(
                        "{}[{index}]{pixel} is undefined, and {file}:{line} expects a value of it",
                        view.name
                    ),
                    place: Place::default(),
                    printed: String::new(),
                    related: Some((*run.origin).clone()),
                    rule:
                        "a result that a test compares must be defined; `_` in Expect accepts any"
                            .to_owned(),
                });
                None
            }
            _ => Some(scalar.load(&view.bytes[at..])),
        }
    }
}

fn at_most(what: &str, value: f64, limit: f64) -> Result<(), String> {
    if value <= limit {
        return Ok(());
    }
    Err(format!(
        "the {what} is {value}, and at most {limit} is allowed"
    ))
}

/// The largest earth mover's distance among four interleaved channels of 256 levels.
fn histogram_distance(pairs: &[(f64, f64)]) -> f64 {
    let mut surplus = [[0_i64; 256]; 4];
    for (index, (left, right)) in pairs.iter().enumerate() {
        surplus[index % 4][usize::from(*left as u8)] += 1;
        surplus[index % 4][usize::from(*right as u8)] -= 1;
    }
    let moved = surplus.map(|bins| {
        let carried = bins.iter().scan(0, |carried, bin| {
            *carried += bin;
            Some(carried.unsigned_abs())
        });
        carried.sum::<u64>()
    });
    moved.into_iter().max().unwrap_or(0) as f64 / (pairs.len() / 4).max(1) as f64 / 256.0
}
