//! A copy of an image with its texels decoded, for a dispatch that filters it often.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::codec::Codec;
use crate::machine::lanes::{CHUNK_LANES, Chunk};
use crate::machine::memory::Memory;
use crate::machine::pages::dense_zeros;
use crate::machine::placement::Placement;

const MOST_TEXELS: usize = 1 << 22;
/// The image is decoded once it has had a sample for each so many texels.
const TEXELS_FOR_A_SAMPLE: usize = 8;

#[derive(Default)]
pub(in crate::machine) struct Decoded {
    samples: AtomicUsize,
    /// `None` if a channel is not finite, and so would count even where its weight is zero.
    texels: OnceLock<Option<Vec<[f32; 4]>>>,
}

impl Decoded {
    /// Counts samples of an image that nothing writes and that [`Codec::reads_quickly`]. Gives its
    /// texels, once that is worth it.
    pub(super) fn texels(
        &self,
        samples: usize,
        codec: &Codec,
        (memory, placement): (&Memory, &Placement),
    ) -> Option<&[[f32; 4]]> {
        let count = (placement.size / codec.size) as usize;
        let is_due = || {
            let total = self.samples.fetch_add(samples, Relaxed) + samples;
            count <= MOST_TEXELS.min(total * TEXELS_FOR_A_SAMPLE)
        };
        if self.texels.get().is_none() && !is_due() {
            return None;
        }
        let decode = || decode(codec, memory, placement.start, count);
        self.texels.get_or_init(decode).as_deref()
    }
}

fn decode(codec: &Codec, memory: &Memory, start: u32, count: usize) -> Option<Vec<[f32; 4]>> {
    let mut texels = dense_zeros::<[f32; 4]>(count);
    for (first, run) in (0_u32..)
        .step_by(CHUNK_LANES)
        .zip(texels.chunks_mut(CHUNK_LANES))
    {
        let addresses = Chunk::from_fn(|lane| start + (first + lane as u32) * codec.size);
        let channels = codec.read_chunk(memory, &addresses, u32::MAX >> (CHUNK_LANES - run.len()));
        for (lane, texel) in run.iter_mut().enumerate() {
            *texel = channels.each_ref().map(|channel| channel.float(lane));
        }
    }
    let mut channels = texels.as_flattened().iter();
    channels
        .all(|channel| channel.is_finite())
        .then_some(texels)
}
