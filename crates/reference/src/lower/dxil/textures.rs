//! Texels, samples and sizes.

use dxil::ResourceKind;

use super::handles::{Bound, Part};
use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{Channels, Coherence, Dimension, Locate, Outside, Property, SampleOutput, Scalar};
use crate::lower::recipe::Sampling;
use crate::lower::{Error, Result};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    Some(Recipe::Whole(match name {
        "TextureLoad" => |l, call| {
            let (texture, level) = (
                l.bound(call, 0, Part::Contents)?,
                l.optional(call, 1)?.unwrap_or(Scalar::ZERO),
            );
            let mut coordinates = l.arguments::<3>(call, 2)?;
            for (axis, coordinate) in coordinates
                .iter_mut()
                .enumerate()
                .take(form(texture.viewed.kind)?.0.axes())
            {
                *coordinate = l.b.add(
                    *coordinate,
                    l.optional(call, 5 + axis)?.unwrap_or(Scalar::ZERO),
                );
            }
            l.load_texel(call, texture, l.locate(texture, &coordinates, level)?)
        },
        "TextureStore" | "TextureStoreSample" => |l, call| {
            let (texture, coordinates) = (
                l.bound(call, 0, Part::Contents)?,
                l.arguments::<3>(call, 1)?,
            );
            let sample = if call.name == "TextureStore" {
                Scalar::ZERO
            } else {
                l.argument(call, 9)?
            };
            l.store_texel(call, 4, texture, l.locate(texture, &coordinates, sample)?)
                .map(|()| Vec::new())
        },
        _ if operands(name).is_some() => |l, call| l.sample(call),
        "CalculateLOD" => |l, call| {
            let sampling = l.sampling(call, Number::Float)?;
            let gradients = Some(l.b.gradients(&l.shape, &sampling.coordinates));
            let levels = l.b.sample(&Sampling {
                gradients,
                layer: None,
                output: SampleOutput::Lod,
                ..sampling
            });
            Ok(vec![l.b.select(l.argument(call, 5)?, levels[0], levels[1])])
        },
        "GetDimensions" => |l, call| l.dimensions(call),
        "Texture2DMSGetSamplePosition" => |l, call| l.sample_position(call),
        _ => return None,
    }))
}

/// An argument of a sample, after its coordinates.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operand {
    /// Along this many axes.
    Offset(usize),
    Reference,
    Channel,
    /// This one takes no argument.
    Derivatives,
    Gradients,
    Lod,
    MinLod,
}

fn operands(name: &str) -> Option<&'static [Operand]> {
    use Operand::*;
    Some(match name {
        "Sample" => &[Offset(3), Derivatives, MinLod],
        "SampleBias" => &[Offset(3), Derivatives, Lod, MinLod],
        "SampleLevel" => &[Offset(3), Lod],
        "SampleGrad" => &[Offset(3), Gradients, MinLod],
        "SampleCmp" => &[Offset(3), Reference, Derivatives, MinLod],
        "SampleCmpBias" => &[Offset(3), Reference, Derivatives, Lod, MinLod],
        "SampleCmpLevel" => &[Offset(3), Reference, Lod],
        "SampleCmpLevelZero" => &[Offset(3), Reference],
        "SampleCmpGrad" => &[Offset(3), Reference, Gradients, MinLod],
        "TextureGather" => &[Offset(2), Channel],
        "TextureGatherCmp" => &[Offset(2), Channel, Reference],
        "TextureGatherRaw" => &[Offset(2)],
        _ => return None,
    })
}

pub(super) fn needs_derivatives(name: &str) -> bool {
    name == "CalculateLOD"
        || operands(name).is_some_and(|operands| operands.contains(&Operand::Derivatives))
}

/// The dimension of a resource that has texels, and whether it is an array.
pub(super) fn form(kind: ResourceKind) -> Result<(Dimension, bool)> {
    use ResourceKind::*;
    Ok(match kind {
        Texture1D | TypedBuffer => (Dimension::One, false),
        Texture1DArray => (Dimension::One, true),
        Texture2D | Texture2DMS => (Dimension::Two, false),
        Texture2DArray | Texture2DMSArray => (Dimension::Two, true),
        Texture3D => (Dimension::Three, false),
        TextureCube => (Dimension::Cube, false),
        TextureCubeArray => (Dimension::Cube, true),
        other => {
            return Err(Error::invalid(format!(
                "a texture is needed, not a {other:?}"
            )));
        }
    })
}

pub(super) fn is_multisampled(kind: ResourceKind) -> bool {
    matches!(
        kind,
        ResourceKind::Texture2DMS | ResourceKind::Texture2DMSArray
    )
}

/// DXIL's integers have no sign, so the resource's type gives it.
fn with_sign(number: Number, texture: Bound) -> Channels {
    if number == Number::Unsigned && texture.viewed.signed {
        Channels::Signed
    } else {
        number.into()
    }
}

impl Lowering<'_> {
    /// A pointer to a texel. `detail` is its sample if the texture has several, or else its level.
    pub(super) fn locate(
        &self,
        texture: Bound,
        coordinates: &[Scalar],
        detail: Scalar,
    ) -> Result<Scalar> {
        let (dimension, arrayed) = form(texture.viewed.kind)?;
        let level_and_sample = if is_multisampled(texture.viewed.kind) {
            [Scalar::ZERO, detail]
        } else {
            [detail, Scalar::ZERO]
        };
        Ok(self.b.locate(
            texture.handle,
            dimension,
            arrayed,
            coordinates,
            level_and_sample,
            Outside::Allowed,
        ))
    }

    pub(super) fn load_texel(&self, call: &Call, texture: Bound, texel: Scalar) -> Result<Parts> {
        let (b, (number, width)) = (self.b, self.result_number(call)?);
        let is_mapped = b.ne(texel.low.word(), b.word(Locate::UNMAPPED));
        Ok(
            b.read_texel((texel, Coherence::FULL), with_sign(number, texture), width)
                .into_iter()
                .chain([is_mapped])
                .collect(),
        )
    }

    /// Stores the four arguments from `first` on.
    pub(super) fn store_texel(
        &mut self,
        call: &Call,
        first: usize,
        texture: Bound,
        texel: Scalar,
    ) -> Result<()> {
        let (number, _) = self.first_number(self.module[call.id(first)?].ty)?;
        self.b.write_texel(
            (texel, Coherence::FULL),
            with_sign(number, texture),
            &self.arguments::<4>(call, first)?,
        );
        Ok(())
    }

    /// Reads the texture, the sampler and the coordinates.
    fn sampling(&mut self, call: &Call, number: Number) -> Result<Sampling> {
        let (texture, sampler) = (
            self.bound(call, 0, Part::Contents)?,
            self.bound(call, 1, Part::Contents)?,
        );
        let (dimension, arrayed) = form(texture.viewed.kind)?;
        let coordinates = self.arguments::<4>(call, 2)?;
        Ok(Sampling::new(
            [texture.handle, sampler.handle],
            dimension,
            arrayed,
            with_sign(number, texture),
            &coordinates,
        ))
    }

    fn sample(&mut self, call: &Call) -> Result<Parts> {
        let (b, (number, width)) = (self.b, self.result_number(call)?);
        let mut sampling = self.sampling(call, number)?;
        let mut next = 6;
        for &operand in operands(call.name).unwrap_or_default() {
            let at = next;
            next += match operand {
                Operand::Offset(axes) => axes,
                Operand::Derivatives => 0,
                Operand::Gradients => 6,
                _ => 1,
            };
            match operand {
                Operand::Offset(_) => {
                    // Only a gather's offset may be computed, and Direct3D takes six bits of it.
                    let six_bits = |x: Scalar| b.resize_signed(b.resize(x, Width(6)), Width::WORD);
                    sampling.offset = (at..next)
                        .map(|index| Ok(self.optional(call, index)?.map_or(Scalar::ZERO, six_bits)))
                        .collect::<Result<_>>()?
                }
                Operand::Reference => sampling.reference = Some(self.argument(call, at)?),
                Operand::Channel => {
                    sampling.output = SampleOutput::Gather(self.choice(call, at, &[0, 1, 2, 3])?)
                }
                Operand::Derivatives => {
                    sampling.gradients = Some(b.gradients(&self.shape, &sampling.coordinates))
                }
                Operand::Gradients => {
                    let count = sampling.coordinates.len();
                    sampling.gradients = Some(
                        [
                            self.arguments::<3>(call, at)?,
                            self.arguments(call, at + 3)?,
                        ]
                        .map(|along| along[..count].to_vec()),
                    );
                }
                Operand::Lod => sampling.lod = Some(self.argument(call, at)?),
                Operand::MinLod => sampling.min_lod = self.optional(call, at)?,
            }
        }
        let channels = if call.name == "TextureGatherRaw" {
            let word = |word| {
                b.sample(&Sampling {
                    output: SampleOutput::GatherRaw(word),
                    ..sampling.clone()
                })
            };
            let (low, high) = (
                word(0),
                if width == Width::LONG {
                    word(1)
                } else {
                    [Scalar::ZERO; 4]
                },
            );
            std::array::from_fn(|n| Scalar::pair(low[n].low, high[n].low))
        } else {
            b.channels_as(b.sample(&sampling), sampling.taken_for.number(), width)
        };
        if self.uses_member(call, 4)
            && self
                .request
                .arguments
                .descriptors()
                .any(|descriptor| descriptor.mapped_tiles.is_some())
        {
            return Err(Error::unimplemented(
                "the status of a sample from a reserved texture",
            ));
        }
        Ok(channels.into_iter().chain([b.word(1)]).collect())
    }

    fn dimensions(&mut self, call: &Call) -> Result<Parts> {
        let (b, resource) = (self.b, self.bound(call, 0, Part::Contents)?);
        let describe = |property| b.describe(resource.handle.register, property);
        let unused = b.undefined(Width::WORD, "this kind of resource has no such dimension");
        let (mut sizes, last) = if resource.viewed.has_texels() {
            let ((dimension, arrayed), level) = (
                form(resource.viewed.kind)?,
                self.optional(call, 1)?.unwrap_or(Scalar::ZERO),
            );
            let sizes = match resource.viewed.kind {
                ResourceKind::TypedBuffer => vec![describe(Property::Extent(0))],
                _ => b.image_size(resource.handle.register, dimension, arrayed, level),
            };
            let exists = b.lt(level, describe(Property::Levels));
            let count = describe(if is_multisampled(resource.viewed.kind) {
                Property::Samples
            } else {
                Property::Levels
            });
            (
                sizes
                    .into_iter()
                    .map(|size| b.select(exists, size, Scalar::ZERO))
                    .collect(),
                count,
            )
        } else {
            (
                vec![b.compute(
                    IntegerOp::Divide,
                    &[
                        describe(Property::Size),
                        b.word(resource.viewed.stride.max(1)),
                    ],
                )],
                unused,
            )
        };
        sizes.resize(3, unused);
        sizes.push(last);
        Ok(sizes)
    }

    fn sample_position(&mut self, call: &Call) -> Result<Parts> {
        let (b, texture, sample) = (
            self.b,
            self.bound(call, 0, Part::Contents)?,
            self.argument(call, 1)?,
        );
        let samples = b.describe(texture.handle.register, Property::Samples);
        let of_count = |offset: [Scalar; 2], count: u32| {
            let (is_it, own) = (b.eq(samples, b.word(count)), b.sample_offset(count, sample));
            [0, 1].map(|axis| b.select(is_it, own[axis], offset[axis]))
        };
        Ok([2, 4, 8, 16]
            .into_iter()
            .fold([Scalar::ZERO; 2], of_count)
            .into())
    }
}
