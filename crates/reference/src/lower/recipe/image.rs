//! Texel access, sampling and derivatives.

use pipeline::finding::FindingKind;
use pipeline::variation::Variation;

use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{
    Action, Channels, Coherence, Dimension, Handle, Locate, Outside, Property, QuadLine, Question,
    Register, Sample, SampleForm, SampleOutput, Scalar, Shape, Texel, Violation,
};
use crate::lower::Builder;

/// A sample that is being put together.
#[derive(Clone)]
pub(in crate::lower) struct Sampling {
    pub image: Handle,
    pub sampler: Handle,
    pub dimension: Dimension,
    pub taken_for: Channels,
    pub coordinates: Vec<Scalar>,
    pub layer: Option<Scalar>,
    pub offset: Vec<Scalar>,
    /// The level of detail, or a bias to that of the gradients.
    pub lod: Option<Scalar>,
    pub gradients: Option<[Vec<Scalar>; 2]>,
    pub min_lod: Option<Scalar>,
    pub reference: Option<Scalar>,
    pub output: SampleOutput,
    pub form: SampleForm,
}

impl Sampling {
    /// Samples level 0 at `coordinates`, after which comes the layer of an array.
    pub(in crate::lower) fn new(
        [image, sampler]: [Handle; 2],
        dimension: Dimension,
        arrayed: bool,
        taken_for: Channels,
        coordinates: &[Scalar],
    ) -> Self {
        let count = dimension.coordinates();
        Self {
            image,
            sampler,
            dimension,
            taken_for,
            coordinates: coordinates.iter().copied().take(count).collect(),
            layer: coordinates.get(count).copied().filter(|_| arrayed),
            offset: Vec::new(),
            lod: None,
            gradients: None,
            min_lod: None,
            reference: None,
            output: SampleOutput::Filtered,
            form: SampleForm {
                arrayed,
                ..SampleForm::default()
            },
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::lower) enum Derivative {
    /// From the quad's first row or column.
    Coarse,
    /// From the invocation's own row or column.
    Fine,
    /// Fine or coarse, as the device likes.
    Either,
}

static DIVIDED_QUAD: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "only some invocations of the quad take this derivative",
    rule: "a derivative must be taken in control flow that is uniform in the quad (Vulkan, \"Derivative Operations\"; Direct3D 11.3, 16.8.2)",
};

impl Builder {
    /// The change of a value across a quad, along x or y.
    pub(in crate::lower) fn derivative(
        &self,
        shape: &Shape,
        value: Scalar,
        axis: u32,
        kind: Derivative,
    ) -> Scalar {
        if self.has_helpers() && self.is_unmodified_input(value) {
            return self.in_prologue(|| self.across_quad(shape, value, axis, kind));
        }
        self.forbid_if_defined(self.ask(Question::IsQuadDivided), &DIVIDED_QUAD);
        self.across_quad(shape, value, axis, kind)
    }

    fn across_quad(&self, shape: &Shape, value: Scalar, axis: u32, kind: Derivative) -> Scalar {
        let is_varied = || self.floats.offers(Variation::OtherDerivatives);
        let line = match kind {
            Derivative::Coarse | Derivative::Either if is_varied() => QuadLine::Last,
            Derivative::Coarse => QuadLine::First,
            Derivative::Fine | Derivative::Either => QuadLine::Own,
        };
        if shape.subgroup_size >= 4
            && let Some(difference) = self.quad_difference(value, axis, line)
        {
            return difference;
        }
        let (step, [cleared, set]) = (1 << axis, line.start(axis));
        let first = self.or(
            self.and(self.lane(shape), self.word(!cleared)),
            self.word(set),
        );
        self.fsub(
            self.shuffle(value, self.or(first, self.word(step))),
            self.shuffle(value, first),
        )
    }

    /// The gradients of an implicit level of detail.
    pub(in crate::lower) fn gradients(
        &self,
        shape: &Shape,
        coordinates: &[Scalar],
    ) -> [Vec<Scalar>; 2] {
        let is_divided = self.ask(Question::IsQuadDivided);
        let gradient = |value, axis| {
            let difference = || self.across_quad(shape, value, axis, Derivative::Coarse);
            if self.has_helpers() && self.is_unmodified_input(value) {
                return self.in_prologue(difference);
            }
            let reason = "only some invocations of the quad take this implicit level of detail";
            self.undefined_if(
                is_divided,
                self.unless_divided(is_divided, difference()),
                reason,
            )
        };
        [0, 1].map(|axis| {
            coordinates
                .iter()
                .map(|&value| gradient(value, axis))
                .collect()
        })
    }

    /// Leaves it to the caller to say why a divided quad has no value.
    fn unless_divided(&self, is_divided: Scalar, value: Scalar) -> Scalar {
        self.select(is_divided, self.constant(value.width, 0), value)
    }

    /// Returns four 32-bit channels.
    pub(in crate::lower) fn sample(&self, sampling: &Sampling) -> [Scalar; 4] {
        let float = |x: Scalar| self.resize_float(x, Width::WORD).low;
        let floats = |xs: &[Scalar]| {
            std::array::from_fn(|n| xs.get(n).map_or(Register::ZERO, |&x| float(x)))
        };
        let offset = |n: usize| {
            sampling
                .offset
                .get(n)
                .map_or(Register::ZERO, |&x| self.resize_signed(x, Width::WORD).low)
        };
        let to = std::array::from_fn(|_| self.register());
        self.emit(Action::Sample(Box::new(Sample {
            to,
            taken_for: sampling.taken_for,
            image: sampling.image,
            sampler: sampling.sampler,
            dimension: sampling.dimension,
            coordinates: floats(&sampling.coordinates),
            layer: sampling.layer.map_or(Register::ZERO, float),
            offset: std::array::from_fn(offset),
            lod: sampling.lod.map_or(Register::ZERO, float),
            gradients: sampling
                .gradients
                .as_ref()
                .map(|[x, y]| [floats(x), floats(y)]),
            min_lod: sampling.min_lod.map(float),
            reference: sampling.reference.map(float),
            output: sampling.output,
            api: self.floats.api,
            form: sampling.form,
            end: self.floats.end(),
            outside: self.origin("a sampler with no addressing mode is used outside its image"),
        })));
        to.map(Register::word)
    }

    /// A pointer to a texel. After its coordinates comes its layer, if the image has layers.
    pub(in crate::lower) fn locate(
        &self,
        image: Handle,
        dimension: Dimension,
        arrayed: bool,
        coordinates: &[Scalar],
        [level, sample]: [Scalar; 2],
        outside: Outside,
    ) -> Scalar {
        let word = |x: Scalar| {
            self.convert(x, Number::Signed, Number::Signed, Width::WORD)
                .low
        };
        let coordinate = |n: usize, used: bool| {
            coordinates
                .get(n)
                .filter(|_| used)
                .map_or(Register::ZERO, |&x| word(x))
        };
        let (to, axes) = (self.register(), dimension.axes());
        let texel = std::array::from_fn(|axis| coordinate(axis, axis < axes));
        let layer = coordinate(axes, arrayed || dimension == Dimension::Cube);
        self.emit(Action::Locate(Box::new(Locate {
            to,
            image,
            texel,
            layer,
            level: word(level),
            sample: word(sample),
            outside,
        })));
        Scalar::pair(to, image.register)
    }

    fn texel(
        &self,
        (pointer, coherence): (Scalar, Coherence),
        taken_for: Channels,
        channels: [Register; 4],
    ) -> Box<Texel> {
        Box::new(Texel {
            channels,
            taken_for,
            end: None,
            image: pointer.high,
            candidates: self.candidates(pointer.high),
            offset: pointer.low,
            coherence,
        })
    }

    pub(in crate::lower) fn read_texel(
        &self,
        pointer: (Scalar, Coherence),
        taken_for: Channels,
        width: Width,
    ) -> [Scalar; 4] {
        let channels = std::array::from_fn(|_| self.register());
        let stored = if width == Width::LONG {
            Channels::Integers
        } else {
            taken_for
        };
        self.emit(Action::ReadTexel(self.texel(pointer, stored, channels)));
        self.channels_as(channels.map(Register::word), taken_for.number(), width)
    }

    /// Converts 32-bit channels to the shader's type.
    pub(in crate::lower) fn channels_as(
        &self,
        [r, g, b, a]: [Scalar; 4],
        number: Number,
        width: Width,
    ) -> [Scalar; 4] {
        match (width, number) {
            (Width::LONG, _) => [
                Scalar::pair(r.low, g.low),
                self.constant(width, 0),
                self.constant(width, 0),
                self.constant(width, 1),
            ],
            (_, Number::Float) => [r, g, b, a].map(|channel| self.resize_float(channel, width)),
            _ => [r, g, b, a].map(|channel| self.resize(channel, width)),
        }
    }

    pub(in crate::lower) fn write_texel(
        &self,
        pointer: (Scalar, Coherence),
        mut taken_for: Channels,
        values: &[Scalar],
    ) {
        let number = taken_for.number();
        let words: Vec<_> = match values.first() {
            Some(first) if first.is_wide() => {
                taken_for = Channels::Integers;
                self.regroup(values, Width::WORD)
            }
            _ => values
                .iter()
                .map(|&value| self.convert(value, number, number, Width::WORD))
                .collect(),
        };
        let missing = self.undefined(
            Width::WORD,
            "a texel is written with fewer channels than its format has",
        );
        let channels = std::array::from_fn(|n| words.get(n).unwrap_or(&missing).low);
        let mut texel = self.texel(pointer, taken_for, channels);
        if taken_for == Channels::Floats {
            texel.end = self.floats.end();
        }
        self.write_through(pointer.0, || {
            self.emit(Action::WriteTexel(texel));
            None
        });
    }

    /// The size of a level along each axis, then the number of layers or cubes of an array.
    pub(in crate::lower) fn image_size(
        &self,
        image: Register,
        dimension: Dimension,
        arrayed: bool,
        level: Scalar,
    ) -> Vec<Scalar> {
        let along = |axis| {
            self.max(
                self.shr(self.describe(image, Property::Extent(axis)), level),
                self.word(1),
            )
        };
        let mut size: Vec<_> = (0..dimension.axes()).map(along).collect();
        if arrayed {
            let faces = if dimension == Dimension::Cube { 6 } else { 1 };
            size.push(self.compute(
                IntegerOp::Divide,
                &[self.describe(image, Property::Layers), self.word(faces)],
            ));
        }
        size
    }
}
