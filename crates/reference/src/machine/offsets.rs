//! Reads and writes memory at the offsets that the lanes of a chunk have in a register.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{Chunk, RUN, each_in_chunk, each_in_chunk_unrolled};
use super::memory::Memory;
use super::pattern::Pattern;

const WHOLE_WORD: u32 = u32::MAX;

/// A word of memory, which is atomic where other threads may be using it.
pub(super) trait Word: Sized {
    fn get(&self) -> u32;

    #[inline(always)]
    fn row(words: &[Self]) -> [u32; RUN] {
        let mut values = [0; RUN];
        for (value, word) in values.iter_mut().zip(words) {
            *value = word.get();
        }
        values
    }
}

impl Word for u32 {
    #[inline(always)]
    fn get(&self) -> u32 {
        *self
    }
}

impl Word for AtomicU32 {
    #[inline(always)]
    fn get(&self) -> u32 {
        self.load(Relaxed)
    }
}

/// Offsets in bytes. A method's `start` is the address of offset zero, and its `ones` has the bits
/// of one value, which lies within a word.
pub(super) struct Offsets<'a> {
    each: &'a Chunk,
    lanes: u32,
    /// None of `lanes` has a larger one.
    most: u32,
    /// [`Pattern::Scattered`] unless `lanes` are the whole chunk.
    pattern: Pattern,
}

impl<'a> Offsets<'a> {
    /// `None` if one of the lanes has an offset above `most`, or with any of `low_bits`.
    #[inline(always)]
    pub(super) fn new(
        each: &'a Chunk,
        (lanes, mask): (u32, &Chunk),
        most: u32,
        low_bits: u32,
    ) -> Option<Self> {
        let faults = Chunk::from_fn(|lane| each.0[lane].min(most) & !low_bits ^ each.0[lane]);
        let pattern = match lanes {
            u32::MAX => Pattern::of(each, 4),
            _ => Pattern::Scattered,
        };
        let is_sound = if lanes == u32::MAX {
            !faults.meets(&faults)
        } else {
            !faults.meets(mask)
        };
        is_sound.then_some(Self {
            each,
            lanes,
            most,
            pattern,
        })
    }

    /// The same for the addresses of values of `size` bytes.
    #[inline(always)]
    pub(super) fn in_memory(
        each: &'a Chunk,
        lanes: u32,
        memory: &Memory,
        size: u32,
    ) -> Option<Self> {
        let most = u32::try_from(memory.size().checked_sub(1)?).ok()?;
        Self::new(
            each,
            (lanes, &Chunk::expand(lanes)),
            most,
            size.next_power_of_two() - 1,
        )
    }

    /// The word of a lane, and the first bit of its value there.
    #[inline(always)]
    fn place(&self, start: u32, lane: usize) -> (usize, u32) {
        let address = start + self.each.0[lane];
        (address as usize / 4, 8 * (address % 4))
    }

    #[inline(always)]
    pub(super) fn load(&self, words: &[impl Word], start: u32, ones: u32, results: &mut Chunk) {
        if self.lanes != u32::MAX {
            return self.load_some(words, start, ones, results);
        }
        let runs = results.0.as_chunks_mut::<RUN>().0;
        match self.pattern {
            Pattern::Same => {
                for (run, results) in runs.iter_mut().enumerate() {
                    *results = [words[self.place(start, run * RUN).0].get(); RUN];
                }
            }
            Pattern::Row => {
                for (run, results) in runs.iter_mut().enumerate() {
                    *results = Word::row(&words[self.place(start, run * RUN).0..][..RUN]);
                }
            }
            Pattern::Scattered => self.load_all(words, start, results),
        }
        if ones != WHOLE_WORD {
            let shift = |lane: usize| 8 * (start.wrapping_add(self.each.0[lane]) % 4);
            *results = Chunk::from_fn(|lane| results.0[lane] >> shift(lane) & ones);
        }
    }

    /// Whether every value is zero, or there are no words.
    #[inline(always)]
    pub(super) fn is_zero(&self, words: Option<&[impl Word]>, start: u32, ones: u32) -> bool {
        let Some(words) = words else { return true };
        let mut values = Chunk::ZERO;
        self.load(words, start, ones, &mut values);
        !values.meets(&values)
    }

    /// Stores in the order of the lanes.
    #[inline(always)]
    pub(super) fn store(&self, words: &mut [u32], start: u32, ones: u32, values: &Chunk) {
        if self.pattern != Pattern::Row || ones != WHOLE_WORD {
            return self.store_each(words, start, ones, values);
        }
        for (run, values) in values.0.as_chunks::<RUN>().0.iter().enumerate() {
            words[self.place(start, run * RUN).0..][..RUN].copy_from_slice(values);
        }
    }

    // These are not inlined, so that each has the processor's registers to itself.

    /// Loads the whole word of every lane.
    #[inline(never)]
    fn load_all(&self, words: &[impl Word], start: u32, results: &mut Chunk) {
        assert!(self.lanes == u32::MAX && (start as usize + self.most as usize) / 4 < words.len());
        for (result, &offset) in results.0.iter_mut().zip(&self.each.0) {
            // SAFETY: no offset of a whole chunk is above `most`. Checks doubled the time of a load.
            *result = unsafe {
                words
                    .get_unchecked((start as usize + offset as usize) / 4)
                    .get()
            };
        }
    }

    #[inline(never)]
    fn load_some(&self, words: &[impl Word], start: u32, ones: u32, results: &mut Chunk) {
        each_in_chunk(self.lanes, |lane| {
            let (word, shift) = self.place(start, lane);
            results.0[lane] = words[word].get() >> shift & ones;
        });
    }

    #[inline(never)]
    fn store_each(&self, words: &mut [u32], start: u32, ones: u32, values: &Chunk) {
        each_in_chunk_unrolled(self.lanes, |lane| match self.place(start, lane) {
            (word, _) if ones == WHOLE_WORD => words[word] = values.0[lane],
            (word, shift) => {
                words[word] = words[word] & !(ones << shift) | (values.0[lane] & ones) << shift
            }
        });
    }

    /// The same for memory that other threads may be using.
    #[inline(never)]
    pub(super) fn store_atomically(&self, memory: &Memory, start: u32, size: u32, values: &Chunk) {
        if size < 4 {
            return each_in_chunk(self.lanes, |lane| {
                memory.write_part(start + self.each.0[lane], size, values.0[lane]);
            });
        }
        let words = memory.words();
        match memory.shadow().map(|it| &it[..words.len()]) {
            None => each_in_chunk_unrolled(self.lanes, |lane| {
                words[self.place(start, lane).0].store(values.0[lane], Relaxed);
            }),
            Some(shadow) => each_in_chunk_unrolled(self.lanes, |lane| {
                let (index, _) = self.place(start, lane);
                words[index].store(values.0[lane], Relaxed);
                shadow[index].store(0, Relaxed);
            }),
        }
    }
}
