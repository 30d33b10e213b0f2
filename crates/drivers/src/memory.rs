//! A job's resources in one block of memory with guard bytes between them, and the steps that
//! need only that block. An API adds the dispatches and the draws.

use std::ops::Range;

use numerics::texel::TexelFormat;
use pipeline::address::Address;
use pipeline::device::{Contents, DeviceError, Execution};
use pipeline::draw::{Clear, Draw};
use pipeline::job::{Arguments, Descriptor, Dispatch, Job, ResourceId, Step};
use pipeline::resource::{ImageShape, Resource};

use crate::Result;
use crate::protocol::Bounds;

/// The least gap between resources, and their least alignment: a multiple of every texel's size.
const GAP: usize = 3 << 10;
/// No multiple of it is a small or round number, as an integer or as a float.
const GUARD: u8 = 0xa7;

pub(crate) struct Arena<'a> {
    pub job: &'a Job,
    places: Vec<Range<usize>>,
    pub size: usize,
}

impl<'a> Arena<'a> {
    /// `alignment` is what the device asks of a buffer's start, a power of two.
    pub(crate) fn new(job: &'a Job, alignment: usize) -> Self {
        let gap = GAP.max(3 * alignment);
        let mut size = gap;
        let place = |resource: &Resource| {
            let place = size..size + resource.bytes.len();
            size = place.end.next_multiple_of(gap) + gap;
            place
        };
        let places = job.resources.iter().map(place).collect();
        Self { job, places, size }
    }

    pub(crate) fn place(&self, id: ResourceId) -> Range<usize> {
        self.places[id.0].clone()
    }

    /// The resource that a descriptor has to have. `role` says what the module takes it as.
    pub(crate) fn resource(
        &self,
        descriptor: &Descriptor,
        role: &str,
    ) -> Result<(ResourceId, &'a Resource)> {
        let id = descriptor.resource.ok_or_else(|| {
            DeviceError::InvalidJob(format!(
                "the pipeline has a sampler where the module takes {role}"
            ))
        })?;
        match &self.job.resources[id.0] {
            Resource {
                name,
                scene: Some(_),
                ..
            } => Err(DeviceError::InvalidJob(format!(
                "the pipeline has the acceleration structure {name} where the module takes {role}"
            ))),
            resource => Ok((id, resource)),
        }
    }

    /// The bytes of the arena that a descriptor binds as a buffer.
    pub(crate) fn bound(&self, descriptor: &Descriptor, alignment: u64) -> Result<Range<usize>> {
        let (id, Resource { name, bytes, .. }) = self.resource(descriptor, "a buffer")?;
        let range = descriptor.range.clone().unwrap_or(0..bytes.len() as u64);
        if descriptor.mapped_tiles.is_some() {
            Err(DeviceError::Unsupported(format!(
                "{name} is a reserved resource, which only the reference device has"
            )))
        } else if range.is_empty() || range.end > bytes.len() as u64 {
            Err(DeviceError::InvalidJob(format!(
                "the bound range of {name} is empty, or outside it"
            )))
        } else if !range.start.is_multiple_of(alignment.max(1)) {
            Err(DeviceError::Unsupported(format!(
                "the device binds buffers at multiples of {alignment} bytes, and {name} is bound at {}",
                range.start
            )))
        } else {
            let start = self.places[id.0].start;
            Ok(start + range.start as usize..start + range.end as usize)
        }
    }

    /// The resource that a descriptor binds as an image, whose bytes are exactly those of its shape.
    pub(crate) fn image(
        &self,
        descriptor: &Descriptor,
    ) -> Result<(ResourceId, ImageShape, TexelFormat)> {
        let (id, resource) = self.resource(descriptor, "an image")?;
        let invalid = |problem| {
            DeviceError::InvalidJob(format!(
                "the module takes {} as an image, but {problem}",
                resource.name
            ))
        };
        let (shape, texel) = resource
            .image
            .zip(resource.texel)
            .ok_or_else(|| invalid("it has no width, or no texel format"))?;
        shape.check().map_err(invalid)?;
        if shape
            .texels_before(shape.mip_levels)
            .saturating_mul(texel.size() as u64)
            != resource.bytes.len() as u64
        {
            return Err(invalid("its size is not that of its texels"));
        }
        if descriptor.base_level >= shape.mip_levels {
            return Err(invalid("it has no such mip level"));
        }
        if descriptor.mapped_tiles.is_some() {
            self.bound(descriptor, 1)?;
        }
        Ok((id, shape, texel))
    }

    /// Runs the job's steps on `memory`.
    pub(crate) fn run(&self, memory: &mut impl Memory, bounds: Bounds) -> Result<Execution> {
        let (base, bytes) = (memory.address(), memory.bytes());
        // Not every API can be asked to read zero outside a buffer.
        let filler = if bounds == Bounds::Robust { 0 } else { GUARD };
        for gap in self.gaps() {
            bytes[gap].fill(filler);
        }
        for (place, resource) in self.places.iter().zip(&self.job.resources) {
            bytes[place.clone()].copy_from_slice(&resource.bytes);
            self.relocate(&mut bytes[place.clone()], &resource.addresses, base);
        }
        let relocated = |arguments: &Arguments| {
            let mut own = arguments.clone();
            self.relocate(&mut own.push_constants, &arguments.pushed_addresses, base);
            own
        };
        let mut execution = Execution::default();
        for step in &self.job.steps {
            match step {
                Step::Dispatch(dispatch) => {
                    let mut own = match dispatch.indirect {
                        Some(id) => dispatch
                            .with_indirect_groups(first_words(&memory.bytes()[self.place(id)]))?,
                        None => (**dispatch).clone(),
                    };
                    own.arguments = relocated(&dispatch.arguments);
                    memory.dispatch(&own)?;
                }
                Step::Draw(draw) => memory.draw(&Draw {
                    arguments: relocated(&draw.arguments),
                    ..(**draw).clone()
                })?,
                Step::Clear(clear) => memory.clear(clear)?,
                Step::Copy { from, to, offset } => {
                    let (from, to) = (self.place(*from), self.place(*to));
                    if from.len().saturating_add(*offset) > to.len() {
                        let problem = "a copy's source does not fit in its destination";
                        return Err(DeviceError::InvalidJob(problem.to_owned()));
                    }
                    memory.bytes().copy_within(from, to.start + offset);
                }
                Step::Read(id) => execution.reads.push(Contents {
                    bytes: self.read(*id, memory.bytes(), base),
                    undefined: Vec::new(),
                }),
            }
            if bounds == Bounds::Guarded && step.shading().is_some() {
                self.check_guards(memory.bytes())?;
            }
        }
        Ok(execution)
    }

    /// Replaces the stand-ins at `places`, for an arena that the device has at `base`.
    fn relocate(&self, bytes: &mut [u8], places: &[usize], base: u64) {
        for &place in places {
            let Some(word) = bytes[place..].first_chunk_mut() else {
                continue;
            };
            if let Some(Address { resource, offset }) =
                Address::of_stand_in(u64::from_le_bytes(*word))
                && let Some(own) = self.places.get(resource.0)
            {
                *word = (base + own.start as u64 + u64::from(offset)).to_le_bytes();
            }
        }
    }

    /// A resource's contents. An address that is still in its place is its stand-in again, so that
    /// it is the same on every device.
    fn read(&self, id: ResourceId, arena: &[u8], base: u64) -> Vec<u8> {
        let (resource, mut bytes) = (&self.job.resources[id.0], arena[self.place(id)].to_vec());
        for &place in &resource.addresses {
            let (word, stand_in) = (
                &mut bytes[place..][..Address::SIZE],
                &resource.bytes[place..][..Address::SIZE],
            );
            let mut given = stand_in.to_vec();
            self.relocate(&mut given, &[0], base);
            if *word == given {
                word.copy_from_slice(stand_in);
            }
        }
        bytes
    }

    /// Gap *n* lies before resource *n*, and the last one after them all.
    fn gaps(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [0]
            .into_iter()
            .chain(self.places.iter().map(|place| place.end));
        let ends = self
            .places
            .iter()
            .map(|place| place.start)
            .chain([self.size]);
        starts.zip(ends).map(|(start, end)| start..end)
    }

    fn check_guards(&self, bytes: &[u8]) -> Result<()> {
        for (index, gap) in self.gaps().enumerate() {
            if bytes[gap.clone()]
                .chunks(GAP)
                .all(|chunk| *chunk == [GUARD; GAP][..chunk.len()])
            {
                continue;
            }
            let offset = bytes[gap.clone()]
                .iter()
                .position(|byte| *byte != GUARD)
                .unwrap_or(0);
            let (before, after) = (
                index.checked_sub(1).map(|index| &self.job.resources[index]),
                self.job.resources.get(index),
            );
            let place = match (before, after) {
                (Some(Resource { name, bytes, .. }), _)
                    if after.is_none() || offset < gap.len() / 2 =>
                {
                    format!(
                        "past the end of {name}, at byte {} of its {}",
                        bytes.len() + offset,
                        bytes.len()
                    )
                }
                (_, Some(Resource { name, .. })) => {
                    format!("{} bytes before the start of {name}", gap.len() - offset)
                }
                _ => "outside every buffer".to_owned(),
            };
            return Err(DeviceError::Failed(format!("the program wrote {place}")));
        }
        Ok(())
    }
}

/// A word that is not there is zero.
fn first_words(bytes: &[u8]) -> [u32; 3] {
    let words = bytes.as_chunks().0;
    [0, 1, 2].map(|index| words.get(index).map_or(0, |it| u32::from_le_bytes(*it)))
}

/// An arena's bytes, and a device that works on them.
pub(crate) trait Memory {
    fn bytes(&mut self) -> &mut [u8];

    /// Where the device has those bytes, if the job takes addresses.
    fn address(&self) -> u64 {
        0
    }

    /// Returns when all that the dispatch wrote is in [`Memory::bytes`].
    fn dispatch(&mut self, dispatch: &Dispatch) -> Result<()>;

    fn draw(&mut self, draw: &Draw) -> Result<()>;

    fn clear(&mut self, clear: &Clear) -> Result<()>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_starts_where_the_device_and_any_texel_can() {
        let resource = |size| Resource {
            bytes: vec![0; size],
            ..Resource::default()
        };
        let job = Job {
            resources: [1, 5000, 3].map(resource).into(),
            ..Job::default()
        };
        for alignment in [1, 256, 2048, 4096] {
            for Range { start, .. } in Arena::new(&job, alignment).places {
                assert!(start % alignment == 0 && start % 96 == 0, "{start}");
            }
        }
    }
}
