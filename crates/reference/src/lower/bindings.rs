//! Makes objects of a job's descriptors, and of a module's variables.

use pipeline::job::{Descriptor, ResourceId};
use pipeline::resource::{ImageShape, Resource};

use super::{Error, Request, Result};
use crate::ir::{Dimension, Object, ObjectId, Storage, Texture};
use crate::limits;
use crate::lower::Builder;

/// How a shader uses a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    Buffer,
    TexelBuffer,
    Image,
    Sampler,
    SampledImage,
    Scene,
}

impl Request<'_> {
    pub(super) fn resource(&self, id: Option<ResourceId>, user: &str) -> Result<&Resource> {
        let resource = id.and_then(|id| self.job.resources.get(id.0));
        resource.ok_or_else(|| {
            Error::mismatch(format!(
                "`{user}` needs a buffer or an image, but the pipeline binds none there"
            ))
        })
    }

    /// The object for a descriptor that the variable named `user` refers to.
    pub(super) fn object(&self, descriptor: &Descriptor, view: View, user: &str) -> Result<Object> {
        let sampler = descriptor.sampler;
        if matches!(view, View::Sampler | View::SampledImage) && sampler.is_none() {
            return Err(Error::mismatch(format!(
                "`{user}` needs a sampler, but the pipeline binds none there"
            )));
        }
        if view == View::Sampler {
            return Ok(Object {
                name: user.into(),
                sampler,
                ..Object::default()
            });
        }
        let resource = self.resource(descriptor.resource, user)?;
        let (name, length) = (&resource.name, resource.bytes.len() as u64);
        if resource.scene.is_some() != (view == View::Scene) {
            return Err(Error::mismatch(format!(
                "the pipeline binds `{name}` to `{user}`, and only one of them is an acceleration structure"
            )));
        }
        let mut range = descriptor.range.clone().unwrap_or(0..length);
        if range.start > range.end || range.end > length {
            return Err(Error::mismatch(format!(
                "bytes {range:?} of `{name}` are bound, but it has {length}"
            )));
        }
        let mut texture = None;
        if !matches!(view, View::Buffer | View::Scene) {
            let format = resource
                .texel
                .filter(|format| (1..=16).contains(&format.size()));
            let format = format.ok_or_else(|| {
                Error::mismatch(format!(
                    "`{user}` has texels, but the pipeline gives `{name}` no texel format"
                ))
            })?;
            let (size, texels) = (
                format.size() as u64,
                (range.end - range.start) / format.size() as u64,
            );
            let shape = match resource.image {
                _ if view == View::TexelBuffer => ImageShape {
                    extent: [texels as u32, 1, 1],
                    layers: 1,
                    mip_levels: 1,
                    samples: 1,
                },
                None => {
                    return Err(Error::mismatch(format!(
                        "`{user}` is an image, but the pipeline gives `{name}` no size"
                    )));
                }
                Some(shape) => {
                    shape
                        .check()
                        .map_err(|problem| Error::mismatch(format!("`{name}`: {problem}")))?;
                    let base = descriptor.base_level;
                    if shape.texels_before(shape.mip_levels) > texels || base >= shape.mip_levels {
                        return Err(Error::mismatch(format!(
                            "`{name}` has too few texels or levels for the image that is bound"
                        )));
                    }
                    range.start += shape.texels_before(base) * size;
                    ImageShape {
                        extent: shape.extent_at(base),
                        mip_levels: shape.mip_levels - base,
                        ..shape
                    }
                }
            };
            texture = Some(Texture { format, shape });
        }
        Ok(Object {
            name: name.clone(),
            storage: Storage::Resource {
                resource: descriptor.resource.unwrap_or(ResourceId(0)),
                start: range.start as u32,
            },
            size: (range.end - range.start) as u32,
            // An image's bounds are checked where its texel is located.
            robust: texture.is_some(),
            mapped_tiles: descriptor.mapped_tiles,
            texture,
            sampler,
            ..Object::default()
        })
    }
}

impl Object {
    /// Refuses an image that no view of the declared kind can be made of.
    pub(super) fn check_shape(&self, dimension: Dimension, multisampled: bool) -> Result<()> {
        let Some(Texture { shape, .. }) = self.texture else {
            return Ok(());
        };
        let ([width, height, depth], layers, samples) = (shape.extent, shape.layers, shape.samples);
        let (kind, fits) = match dimension {
            Dimension::One => ("1D", height == 1 && depth == 1),
            Dimension::Two => ("2D", depth == 1),
            Dimension::Three => ("3D", layers == 1),
            Dimension::Cube => (
                "cube",
                width == height && depth == 1 && layers.is_multiple_of(6),
            ),
        };
        if fits && (multisampled || samples == 1) {
            return Ok(());
        }
        Err(Error::mismatch(format!(
            "the module takes `{}` as a {}{kind} image, but it is {width} by {height} by {depth}, with {layers} layers and {samples} samples",
            self.name,
            if multisampled { "multisampled " } else { "" },
        )))
    }
}

/// Counts the memory of a module's own variables against its limit.
#[derive(Default)]
pub(super) struct Allocator {
    used: u64,
}

impl Allocator {
    /// Reserves `size` bytes, `copies` times over. Call it before building initial contents.
    pub(super) fn reserve(&mut self, size: u64, copies: u32) -> Result<u32> {
        self.used = self.used.saturating_add(size.saturating_mul(copies.into()));
        if self.used > limits::GROUP_BYTES {
            return Err(Error::limit(
                "the bytes in the variables of one group",
                limits::GROUP_BYTES,
            ));
        }
        Ok(size as u32)
    }
}

impl Builder {
    pub(super) fn add_variable(
        &self,
        name: String,
        storage: Storage,
        size: u32,
    ) -> Result<ObjectId> {
        let is_private = matches!(storage, Storage::Private(_));
        Ok(self
            .add_objects([Object {
                declared_at: is_private.then(|| self.site()),
                name,
                storage,
                size,
                ..Object::default()
            }])?
            .first)
    }
}
