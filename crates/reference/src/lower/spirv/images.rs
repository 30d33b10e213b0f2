//! Image instructions.

use std::rc::Rc;

use pipeline::finding::FindingKind;
use raster::{At, Interpolant};
use spirv::{Dim, ImageOperands, Op};

use super::types::{ImageType, Kind, Type};
use super::{Lowering, Node, Parts, Recipe, Value};
use crate::arithmetic::{Number, Width};
use crate::ir::{
    Channels, Dimension, Handle, Outside, Property, Question, SampleForm, SampleOutput, Scalar,
    Scope, Violation,
};
use crate::lower::recipe::Sampling;
use crate::lower::{Error, Result};

const MISDECLARED: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "a storage image is accessed in another format than it has",
    rule: "the format that a module declares for a storage image must be Unknown or that of the image; DXC infers one from the element type, unless [[vk::image_format]] gives it",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        _ if variant(op).is_some() => {
            |l, node| l.sample(node, variant(node.opcode).unwrap_or_default())
        }
        Op::Image => |l, node| Ok(l.parts(node, 0)?.iter().copied().take(1).collect()),
        Op::ImageFetch | Op::ImageRead | Op::ImageSparseFetch | Op::ImageSparseRead => |l, node| {
            let (image, options) = (l.image(node, 0)?, l.image_options(node, 2)?);
            let (pointer, texel) = (
                l.texel_pointer(node, &image, &options, Outside::Finding)?,
                texel_type(node),
            );
            let place = (pointer, l.coherence(options.non_private, options.scope));
            let mut channels =
                l.b.read_texel(place, image.channels(texel, &options), texel.width()?);
            if image.is_storage {
                let misdeclared = l.is_misdeclared(pointer);
                let reason = "a storage image is read in another format than it has";
                channels = channels.map(|channel| l.b.undefined_if(misdeclared, channel, reason));
            }
            if image.is_input_attachment {
                let (_, has_none) = l.own_pixel(&image);
                let reason = "a helper invocation reads an input attachment past its edge";
                channels = channels.map(|channel| l.b.undefined_if(has_none, channel, reason));
            }
            l.texel_result(node, channels)
        },
        Op::ImageWrite => |l, node| {
            let (image, texel, options) = (
                l.image(node, 0)?,
                l.value(node, 2)?,
                l.image_options(node, 3)?,
            );
            // Vulkan's "Image Writes" discards one outside an image, with or without robustness.
            let outside = match l.declared.is_kernel || image.is_buffer {
                true => Outside::Finding,
                false => Outside::Allowed,
            };
            let pointer = l.texel_pointer(node, &image, &options, outside)?;
            l.check_declared_format(pointer);
            let place = (pointer, l.coherence(options.non_private, options.scope));
            l.b.write_texel(place, image.channels(&texel.ty, &options), &texel.parts);
            Ok(Vec::new())
        },
        Op::ImageTexelPointer => |l, node| {
            let pointer = l.value(node, 0)?;
            let handle = Value {
                ty: l.pointee(&pointer.ty)?,
                parts: Rc::new([pointer.parts[0].high.word()]),
                ..pointer
            };
            let mut image = l.as_image(&handle)?;
            // The atomic that uses the pointer checks its own mark.
            image.handles[0].must_be_uniform = false;
            let options = Options {
                sample: Some(l.scalar(node, 2)?),
                ..Options::default()
            };
            Ok(vec![l.texel_pointer(
                node,
                &image,
                &options,
                Outside::Finding,
            )?])
        },
        Op::ImageQuerySize => |l, node| {
            l.image(node, 0).map(|image| {
                l.b.image_size(
                    image.handles[0].register,
                    image.dimension,
                    image.arrayed,
                    Scalar::ZERO,
                )
            })
        },
        Op::ImageQuerySizeLod => |l, node| {
            let (b, image, level) = (l.b, l.image(node, 0)?, l.scalar(node, 1)?);
            let (handle, level) = (image.handles[0].register, b.resize(level, Width::WORD));
            let missing = b.le(b.describe(handle, Property::Levels), level);
            let size = b.image_size(handle, image.dimension, image.arrayed, level);
            Ok(size
                .into_iter()
                .map(|size| b.undefined_if(missing, size, "the image has no such level"))
                .collect())
        },
        Op::ImageQueryLevels => |l, node| l.query(node, Property::Levels),
        Op::ImageQuerySamples => |l, node| l.query(node, Property::Samples),
        Op::ImageQueryFormat => |l, node| l.query(node, Property::ChannelType),
        Op::ImageQueryOrder => |l, node| l.query(node, Property::ChannelOrder),
        Op::ImageSparseTexelsResident => |l, node| Ok(vec![l.b.is_zero(l.scalar(node, 0)?)]),
        _ => return None,
    }))
}

/// What sets one sampling instruction apart from the others.
#[derive(Clone, Copy, Default)]
struct Variant {
    implicit: bool,
    compares: bool,
    projects: bool,
    gathers: bool,
}

fn variant(op: Op) -> Option<Variant> {
    let name = op.name()?.strip_prefix("OpImage")?;
    let name = name.strip_prefix("Sparse").unwrap_or(name);
    let gathers = matches!(name, "Gather" | "DrefGather");
    let samples = name.starts_with("Sample") && name.ends_with("Lod") || name == "QueryLod";
    (gathers || samples).then(|| Variant {
        implicit: samples && !name.contains("Explicit"),
        compares: name.contains("Dref"),
        projects: name.contains("Proj"),
        gathers,
    })
}

struct Image {
    /// The image, and its sampler if it has one.
    handles: [Handle; 2],
    dimension: Dimension,
    arrayed: bool,
    multisampled: bool,
    is_storage: bool,
    is_buffer: bool,
    is_input_attachment: bool,
    number: Option<Number>,
}

impl ImageType {
    pub(super) fn dimension(self) -> Result<Dimension> {
        Ok(match self.dim {
            Dim::Dim1D | Dim::Buffer => Dimension::One,
            Dim::Dim2D | Dim::Rect | Dim::SubpassData => Dimension::Two,
            Dim::Dim3D => Dimension::Three,
            Dim::Cube => Dimension::Cube,
            other => return Err(Error::unimplemented(format!("{other} images"))),
        })
    }
}

impl Image {
    /// Vulkan's "Signedness of SPIR-V Image Accesses". The sign of the texel's type means nothing.
    fn channels(&self, texel: &Type, options: &Options) -> Channels {
        match (texel.number(), options.extend.or(self.number)) {
            (Number::Float, _) => Channels::Floats,
            (_, None | Some(Number::Float)) => Channels::Integers,
            (_, Some(sign)) => sign.into(),
        }
    }
}

/// An instruction's image operands.
#[derive(Default)]
struct Options {
    lod: Option<Scalar>,
    gradients: Option<[Parts; 2]>,
    offset: Parts,
    offsets: Option<Parts>,
    sample: Option<Scalar>,
    min_lod: Option<Scalar>,
    extend: Option<Number>,
    non_private: bool,
    /// Where the texel is made available or visible.
    scope: Option<Scope>,
}

/// The type of the texel that an instruction gives, beside the residency code of a sparse one.
fn texel_type<'n>(node: &'n Node) -> &'n Type {
    match &node.ty.kind {
        Kind::Struct { members, .. } if members.len() == 2 => &members[1].ty,
        _ => &node.ty,
    }
}

impl Lowering<'_> {
    fn image(&mut self, node: &Node, index: usize) -> Result<Image> {
        let value = self.value(node, index)?;
        self.as_image(&value)
    }

    fn as_image(&self, value: &Value) -> Result<Image> {
        let (Kind::Image(image) | Kind::SampledImage(image)) = value.ty.kind else {
            return Err(Error::invalid("an image is needed"));
        };
        let dimension = image.dimension()?;
        let handles = [0, value.parts.len() - 1]
            .map(|part| self.b.checked_handle(value.parts[part].low, value.marked));
        Ok(Image {
            handles,
            dimension,
            arrayed: image.arrayed,
            multisampled: image.multisampled,
            is_storage: image.is_storage,
            is_buffer: image.dim == Dim::Buffer,
            is_input_attachment: image.dim == Dim::SubpassData,
            number: image.number,
        })
    }

    fn image_options(&mut self, node: &Node, index: usize) -> Result<Options> {
        let mask = ImageOperands(node.operands.get(index).copied().unwrap_or(0));
        let (mut options, mut next) = (Options::default(), index);
        let take = |l: &mut Self, next: &mut usize| {
            *next += 1;
            l.parts(node, *next).map(|parts| parts.to_vec())
        };
        for flag in (0..u32::BITS)
            .map(|bit| ImageOperands(1 << bit))
            .filter(|&flag| mask.contains(flag))
        {
            match flag {
                ImageOperands::Bias | ImageOperands::Lod => {
                    options.lod = take(self, &mut next)?.pop()
                }
                ImageOperands::Grad => {
                    options.gradients = Some([take(self, &mut next)?, take(self, &mut next)?])
                }
                ImageOperands::ConstOffset | ImageOperands::Offset => {
                    options.offset = take(self, &mut next)?
                }
                ImageOperands::ConstOffsets | ImageOperands::Offsets => {
                    options.offsets = Some(take(self, &mut next)?)
                }
                ImageOperands::Sample => options.sample = take(self, &mut next)?.pop(),
                ImageOperands::MinLod => options.min_lod = take(self, &mut next)?.pop(),
                ImageOperands::MakeTexelAvailable | ImageOperands::MakeTexelVisible => {
                    next += 1;
                    options.scope = Some(self.scope(node, next)?);
                }
                ImageOperands::SignExtend => options.extend = Some(Number::Signed),
                ImageOperands::ZeroExtend => options.extend = Some(Number::Unsigned),
                ImageOperands::NonPrivateTexel => options.non_private = true,
                ImageOperands::VolatileTexel | ImageOperands::Nontemporal => {}
                other => return Err(Error::unimplemented(format!("the image operand {other}"))),
            }
        }
        Ok(options)
    }

    fn texel_pointer(
        &mut self,
        node: &Node,
        image: &Image,
        options: &Options,
        outside: Outside,
    ) -> Result<Scalar> {
        let mut coordinates = match image.is_input_attachment {
            true => self.own_pixel(image).0,
            false => self.parts(node, 1)?.to_vec(),
        };
        for (coordinate, &offset) in coordinates.iter_mut().zip(&options.offset) {
            *coordinate = self
                .b
                .add(*coordinate, self.b.resize_signed(offset, coordinate.width));
        }
        if matches!(node.opcode, Op::ImageWrite | Op::ImageTexelPointer) {
            // A helper writes nothing, so it cannot write outside.
            let is_helper = self.b.ask(Question::IsHelper);
            for coordinate in &mut coordinates {
                *coordinate = self
                    .b
                    .select(is_helper, self.b.like(*coordinate, 0), *coordinate);
            }
        }
        let robustness = if image.is_buffer {
            "robustBufferAccess"
        } else {
            "robustImageAccess"
        };
        let outside = if self.request.enables(robustness) && !image.is_input_attachment {
            Outside::Allowed
        } else {
            outside
        };
        let level_and_sample = [options.lod, options.sample.filter(|_| image.multisampled)]
            .map(|index| index.unwrap_or(Scalar::ZERO));
        Ok(self.b.locate(
            image.handles[0],
            image.dimension,
            image.arrayed,
            &coordinates,
            level_and_sample,
            outside,
        ))
    }

    /// Where a fragment reads an input attachment, and whether it is a helper past the image's edge.
    /// The instruction's own coordinate is always zero.
    fn own_pixel(&self, image: &Image) -> (Parts, Scalar) {
        let (b, handle) = (self.b, image.handles[0].register);
        let size = b.image_size(handle, Dimension::Two, false, Scalar::ZERO);
        let pixel = [0, 1].map(|axis| {
            let place = b.interpolant(Interpolant::Coordinate(axis, At::Sample));
            b.convert(place, Number::Float, Number::Unsigned, Width::WORD)
        });
        let is_outside = b.or(b.le(size[0], pixel[0]), b.le(size[1], pixel[1]));
        let has_none = b.and(b.ask(Question::IsHelper), is_outside);
        let pixel = pixel.map(|it| b.select(has_none, Scalar::ZERO, it));
        (pixel.into(), has_none)
    }

    fn is_misdeclared(&self, texel: Scalar) -> Scalar {
        let answer = self.b.describe(texel.high, Property::IsMisdeclared);
        self.b.is_set(answer)
    }

    /// For an instruction that writes a texel, or accesses it atomically.
    pub(super) fn check_declared_format(&self, texel: Scalar) {
        self.b.forbid(self.is_misdeclared(texel), &MISDECLARED);
    }

    fn texel_result(&self, node: &Node, channels: [Scalar; 4]) -> Result<Parts> {
        // Everything is resident, which the code 0 says.
        let code = matches!(node.ty.kind, Kind::Struct { .. }).then_some(Scalar::ZERO);
        Ok(code
            .into_iter()
            .chain(channels.into_iter().take(texel_type(node).count()?))
            .collect())
    }

    fn query(&mut self, node: &Node, property: Property) -> Result<Parts> {
        Ok(vec![self.b.describe(
            self.image(node, 0)?.handles[0].register,
            property,
        )])
    }

    fn sample(&mut self, node: &Node, variant: Variant) -> Result<Parts> {
        let (b, image, given, texel) = (
            self.b,
            self.image(node, 0)?,
            self.value(node, 1)?,
            texel_type(node),
        );
        let options = self.image_options(
            node,
            if variant.compares || variant.gathers {
                3
            } else {
                2
            },
        )?;
        if variant.gathers && options.lod.is_some() {
            return Err(Error::unimplemented("a gather with a level or a bias"));
        }
        let from = if given.ty.number() == Number::Float {
            Number::Float
        } else {
            Number::Signed
        };
        let mut coordinates: Parts = given
            .parts
            .iter()
            .map(|&x| b.convert(x, from, Number::Float, Width::WORD))
            .collect();
        let mut reference = variant.compares.then(|| self.scalar(node, 2)).transpose()?;
        if let Some(&divisor) = coordinates
            .get(image.dimension.coordinates())
            .filter(|_| variant.projects)
        {
            coordinates
                .iter_mut()
                .chain(&mut reference)
                .for_each(|x| *x = b.fdiv(*x, divisor));
        }
        let mut sampling = Sampling::new(
            image.handles,
            image.dimension,
            image.arrayed,
            image.channels(texel, &options),
            &coordinates,
        );
        sampling.gradients = if variant.implicit {
            Some(b.gradients(&self.shape, &sampling.coordinates))
        } else {
            options.gradients
        };
        sampling.output = match (node.opcode, variant.gathers) {
            (Op::ImageQueryLod, _) => SampleOutput::Lod,
            (_, false) => SampleOutput::Filtered,
            (_, true) if variant.compares => SampleOutput::Gather(0),
            (_, true) => match self.constant(node, 2)? {
                channel @ 0..4 => SampleOutput::Gather(channel as usize),
                _ => return Err(Error::invalid("a gather's component must be from 0 to 3")),
            },
        };
        let form = SampleForm {
            arrayed: image.arrayed,
            implicit_lod: variant.implicit,
            projects: variant.projects,
            has_offset: !options.offset.is_empty() || options.offsets.is_some(),
            integer_coordinates: from != Number::Float,
        };
        let sampling = Sampling {
            offset: options.offset,
            lod: options.lod,
            min_lod: options.min_lod,
            reference,
            form,
            ..sampling
        };
        let channels = match options.offsets {
            None => b.sample(&sampling),
            // Each offset selects the first texel of its own footprint.
            Some(offsets) => std::array::from_fn(|n| {
                b.sample(&Sampling {
                    offset: offsets.iter().copied().skip(2 * n).take(2).collect(),
                    ..sampling.clone()
                })[3]
            }),
        };
        self.texel_result(
            node,
            b.channels_as(channels, texel.number(), texel.width()?),
        )
    }
}
