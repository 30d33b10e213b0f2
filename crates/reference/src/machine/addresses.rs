//! Reads and writes memory at an address for each lane of some chunks.

use std::sync::atomic::Ordering::Relaxed;

use super::indices::{Indices, Word};
use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes, Plane, ZEROS, flat, flat_mut};
use super::memory::Memory;

const WHOLE_WORD: u32 = u32::MAX;

/// What a load reads.
pub(super) struct Source<'m, W> {
    pub words: &'m [W],
    /// The undefined bits of each word, if there are any.
    pub shadow: Option<&'m [W]>,
    /// Every value that is undefined is zero, so no other needs a look at the shadow.
    pub hides_in_zeros: bool,
}

/// Those of `lanes` are in bounds, and the value at each lies within a word. A method's `ones` has
/// the bits of one value.
#[derive(Clone, Copy)]
pub(super) struct Addresses<'a> {
    pub each: &'a Plane,
    pub lanes: Lanes,
}

impl Addresses<'_> {
    /// The word of a lane, and the first bit of its value there.
    #[inline(always)]
    fn place(self, lane: usize) -> (usize, u32) {
        let address = flat(self.each)[lane];
        (address as usize / 4, 8 * (address % 4))
    }

    /// The other lanes get some index that is below `length`.
    #[inline(always)]
    fn index_words(self, length: usize, indices: &mut Indices) {
        indices.set(self.each, self.lanes.chunks(), (2, 0), length);
    }

    /// `None` if a value is undefined. Unless the lanes are sparse, the others of their chunks get
    /// something that means nothing.
    #[inline(always)]
    pub(super) fn load(
        self,
        source: &Source<impl Word>,
        ones: u32,
        indices: &mut Indices,
        results: &mut Plane,
    ) -> Option<()> {
        if self.lanes.is_sparse() {
            return self.load_each(source, ones, results);
        }
        self.index_words(source.words.len(), indices);
        indices.find_pattern();
        self.gather(indices, source.words, ones, results);
        let Some(shadow) = source.shadow else {
            return Some(());
        };
        if source.hides_in_zeros && !self.has_zero::<1>(bytemuck::cast_ref(results)) {
            return Some(());
        }
        let mut undefined = Plane::default();
        self.gather(indices, shadow, ones, &mut undefined);
        let mut any = Chunk::ZERO;
        for chunk in self.lanes.chunks() {
            any.include(&undefined[chunk], &Chunk::expand(self.lanes.chunk(chunk)));
        }
        (any.union() == 0).then_some(())
    }

    #[inline(always)]
    fn gather(self, indices: &Indices, words: &[impl Word], ones: u32, results: &mut Plane) {
        indices.gather(words, results);
        if ones != WHOLE_WORD {
            for chunk in self.lanes.chunks() {
                let (words, addresses) = (results[chunk], &self.each[chunk]);
                results[chunk] =
                    Chunk::from_fn(|lane| words.0[lane] >> (addresses.0[lane] % 4 * 8) & ones);
            }
        }
    }

    /// Whether any lane of their chunks has loaded a zero.
    #[inline(always)]
    fn has_zero<const N: usize>(self, results: &[[u32; N]; BATCH_LANES]) -> bool {
        let mut least = Chunk::splat(u32::MAX);
        for chunk in self.lanes.chunks() {
            for part in 0..N {
                let words = Chunk::of(&results.as_flattened()[(chunk * N + part) * CHUNK_LANES..]);
                least = Chunk::from_fn(|lane| least.0[lane].min(words.0[lane]));
            }
        }
        // This takes one from each lane, and sees whether any had to borrow.
        Chunk::from_fn(|lane| least.0[lane].wrapping_sub(1) & !least.0[lane]).union() >> 31 != 0
    }

    /// The same as [`Self::load`] for the `N` whole words from each address on.
    #[inline(always)]
    pub(super) fn load_several<const N: usize>(
        self,
        source: &Source<impl Word>,
        indices: &mut Indices,
        results: &mut [[u32; N]; BATCH_LANES],
    ) -> Option<()> {
        self.index_words(source.words.len() + 1 - N, indices);
        indices.gather_each(source.words, results);
        let Some(shadow) = source.shadow else {
            return Some(());
        };
        (source.hides_in_zeros && !self.has_zero(results) || self.are_zero::<N>(shadow))
            .then_some(())
    }

    /// Stores defined values in the order of the lanes, to the memory of one group.
    #[inline(always)]
    pub(super) fn store(
        self,
        memory: &mut Memory,
        ones: u32,
        indices: &mut Indices,
        values: &Plane,
    ) {
        let (words, shadow) = memory.plain();
        if !self.lanes.are_whole_chunks() || ones != WHOLE_WORD {
            return self.store_each((words, shadow), ones, values);
        }
        self.index_words(words.len(), indices);
        indices.find_pattern();
        indices.scatter(words, values);
        indices.scatter(shadow, &ZEROS);
    }

    /// The same for memory that other threads may be using.
    #[inline(always)]
    pub(super) fn store_atomically(
        self,
        memory: &Memory,
        size: u32,
        indices: &mut Indices,
        values: &Plane,
    ) {
        match size {
            4 => self.store_several(memory, indices, [values]),
            _ => self.store_parts(memory, size, values),
        }
    }

    /// The same for `N` whole words from each address on.
    #[inline(always)]
    pub(super) fn store_several<const N: usize>(
        self,
        memory: &Memory,
        indices: &mut Indices,
        values: [&Plane; N],
    ) {
        if !self.lanes.are_whole_chunks() {
            return self.store_some(memory, values);
        }
        self.index_words(memory.words().len() + 1 - N, indices);
        indices.scatter_atomically(memory.words(), values);
        if let Some(shadow) = memory.shadow() {
            indices.scatter_atomically(shadow, [&ZEROS; N]);
        }
    }

    // These are not inlined, so that each has the processor's registers to itself.

    #[inline(never)]
    fn load_each(self, source: &Source<impl Word>, ones: u32, results: &mut Plane) -> Option<()> {
        let (results, mut undefined) = (flat_mut(results), 0);
        self.lanes.each(|lane| {
            let (word, shift) = self.place(lane);
            results[lane] = source.words[word].get() >> shift & ones;
            undefined |= source.shadow.map_or(0, |it| it[word].get() >> shift);
        });
        (undefined & ones == 0).then_some(())
    }

    #[inline(never)]
    fn are_zero<const N: usize>(self, words: &[impl Word]) -> bool {
        let mut bits = [0; N];
        self.lanes.each_unrolled(|lane| {
            for (bits, word) in bits.iter_mut().zip(&words[self.place(lane).0..][..N]) {
                *bits |= word.get();
            }
        });
        bits == [0; N]
    }

    #[inline(never)]
    fn store_each(self, (words, shadow): (&mut [u32], &mut [u32]), ones: u32, values: &Plane) {
        let (shadow, values) = (&mut shadow[..words.len()], flat(values));
        self.lanes.each(|lane| match self.place(lane) {
            (word, _) if ones == WHOLE_WORD => (words[word], shadow[word]) = (values[lane], 0),
            (word, shift) => {
                words[word] = words[word] & !(ones << shift) | (values[lane] & ones) << shift;
                shadow[word] &= !(ones << shift);
            }
        });
    }

    #[inline(never)]
    fn store_parts(self, memory: &Memory, size: u32, values: &Plane) {
        (self.lanes)
            .each(|lane| memory.write_part(flat(self.each)[lane], size, flat(values)[lane]));
    }

    #[inline(never)]
    fn store_some<const N: usize>(self, memory: &Memory, values: [&Plane; N]) {
        let (words, shadow) = (memory.words(), memory.shadow());
        self.lanes.each(|lane| {
            let first = self.place(lane).0;
            for (word, values) in words[first..first + N].iter().zip(values) {
                word.store(flat(values)[lane], Relaxed);
            }
            for word in shadow.map_or(&[][..], |it| &it[first..first + N]) {
                word.store(0, Relaxed);
            }
        });
    }
}
