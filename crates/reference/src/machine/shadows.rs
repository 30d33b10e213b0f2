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
    origins: Vec<[u64; CHUNK_LANES]>,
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
        (self.bits[slot][lane], Origin(self.origins[slot][lane]))
    }

    #[inline]
    pub(super) fn put(&mut self, slot: usize, lane: usize, bits: u32, origin: Origin) {
        (self.bits[slot][lane], self.origins[slot][lane]) = (bits, origin.0);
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
    pub(super) fn set_bits(&mut self, slot: usize, mut bits: Chunk, kept: u32) {
        if kept != 0 {
            bits.blend(&Chunk(self.bits[slot]), &Chunk::expand(kept));
        }
        self.bits[slot] = bits.0;
    }

    #[inline(always)]
    pub(super) fn copy(&mut self, to: usize, from: usize, kept: u32) {
        self.set_bits(to, Chunk(self.bits[from]), kept);
        self.copy_origins(to, from, kept);
    }

    #[inline(always)]
    pub(super) fn copy_origins(&mut self, to: usize, from: usize, kept: u32) {
        if kept == 0 {
            self.origins[to] = self.origins[from];
        } else {
            self.set_origins(to, self.origins[from], kept);
        }
    }

    #[inline(always)]
    pub(super) fn set_origins(&mut self, slot: usize, new: [u64; CHUNK_LANES], kept: u32) {
        let (old, mask) = (&mut self.origins[slot], Chunk::expand(kept));
        *old = per_lane(
            #[inline(always)]
            |lane| {
                let keep = i64::from(mask.0[lane] as i32) as u64;
                old[lane] & keep | new[lane] & !keep
            },
        );
    }
}
