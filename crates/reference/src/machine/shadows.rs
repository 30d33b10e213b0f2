//! Which bits of registers are undefined, and why.
//!
//! There is a shadow for each chunk of each register. It has a meaning only in the lanes that the
//! register lists as undefined, so a write names the lanes that it must keep, and may spoil the rest.

use super::lanes::{CHUNK_LANES, Chunk, per_lane};
use crate::ir::Origin;

/// These are plain arrays, which the system gives zeroed: pages that stay unused cost nothing.
#[derive(Default)]
pub(super) struct Shadows {
    bits: Vec<[u32; CHUNK_LANES]>,
    origins: Vec<Origins>,
}

impl Shadows {
    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.bits.is_empty()
    }

    #[inline]
    pub(super) fn allocate(&mut self, chunks: usize) {
        if self.is_empty() {
            self.bits = bytemuck::zeroed_vec(chunks);
            self.origins = bytemuck::zeroed_vec(chunks);
        }
    }

    #[inline]
    pub(super) fn get(&self, slot: usize, lane: usize) -> (u32, Origin) {
        (self.bits[slot][lane], Origin(self.origins[slot].0[lane]))
    }

    #[inline]
    pub(super) fn put(&mut self, slot: usize, lane: usize, bits: u32, origin: Origin) {
        (self.bits[slot][lane], self.origins[slot].0[lane]) = (bits, origin.0);
    }

    /// The undefined bits of `lanes`, and zero in the others.
    #[inline(always)]
    pub(super) fn bits(&self, slot: usize, lanes: u32) -> Chunk {
        let mut bits = Chunk::ZERO;
        if lanes != 0 {
            bits.blend(&Chunk(self.bits[slot]), &Chunk::expand(lanes));
        }
        bits
    }

    #[inline(always)]
    pub(super) fn origins(&self, slot: usize) -> &Origins {
        &self.origins[slot]
    }

    #[inline(always)]
    pub(super) fn set(&mut self, slot: usize, mut bits: Chunk, origins: &Origins, kept: u32) {
        if kept != 0 {
            bits.blend(&Chunk(self.bits[slot]), &Chunk::expand(kept));
        }
        self.bits[slot] = bits.0;
        self.origins[slot].blend(origins, !kept);
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, to: usize, from: usize, kept: u32) {
        let origins = self.origins[from];
        self.set(to, Chunk(self.bits[from]), &origins, kept);
    }
}

/// An origin for each lane of a chunk.
#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(super) struct Origins([u64; CHUNK_LANES]);

impl Origins {
    pub(super) fn splat(origin: Origin) -> Self {
        Self([origin.0; CHUNK_LANES])
    }

    #[inline(always)]
    pub(super) fn blend(&mut self, new: &Self, lanes: u32) {
        if lanes == u32::MAX {
            return *self = *new;
        }
        let mask = Chunk::expand(lanes);
        self.0 = per_lane(
            #[inline(always)]
            |lane| {
                let take = i64::from(mask.0[lane] as i32) as u64;
                new.0[lane] & take | self.0[lane] & !take
            },
        );
    }
}
