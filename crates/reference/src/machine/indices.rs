//! Reads and writes an array of words at an index for each lane of a whole chunk.
//!
//! Neighbouring lanes mostly use one word, or a word each in a row. That is looked for in runs of
//! eight, the least width of a common group.

use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{CHUNK_LANES, Chunk, RUN};

/// A word of memory, or a stamp of the sieve.
pub(super) trait Word {
    fn get(&self) -> u32;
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

/// What the lanes of every run have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    Same,
    Row,
    Scattered,
}

pub(super) struct Indices {
    /// None is above `last`. So they need no check each, which would double the time of a load.
    each: Chunk,
    last: u32,
    pattern: Pattern,
}

impl Indices {
    pub(super) const NONE: Self = Self {
        each: Chunk::ZERO,
        last: 0,
        pattern: Pattern::Same,
    };

    /// Sets them, for arrays of `length` words, which must hold every index.
    #[inline(always)]
    pub(super) fn set(&mut self, length: usize, index: impl Fn(usize) -> u32) {
        let last = u32::try_from(length - 1).unwrap_or(u32::MAX);
        (self.each, self.last) = (Chunk::from_fn(|lane| index(lane).min(last)), last);
        // Told that a run's first step is zero, the compiler would take its vectors apart.
        let firsts = black_box(&self.each);
        let steps = Chunk::from_fn(|lane| self.each.0[lane].wrapping_sub(firsts.0[lane / RUN * RUN]));
        let from_row = Chunk::from_fn(|lane| steps.0[lane] ^ (lane % RUN) as u32);
        self.pattern = if !from_row.meets(&from_row) {
            Pattern::Row
        } else if !steps.meets(&steps) {
            Pattern::Same
        } else {
            Pattern::Scattered
        };
    }

    #[inline(always)]
    fn first(&self, run: usize) -> usize {
        self.each.0[run * RUN] as usize
    }

    #[inline(always)]
    pub(super) fn gather(&self, words: &[impl Word], results: &mut Chunk) {
        let runs = results.0.as_chunks_mut::<RUN>().0.iter_mut().enumerate();
        match self.pattern {
            Pattern::Same => {
                for (run, results) in runs {
                    *results = [words[self.first(run)].get(); RUN];
                }
            }
            Pattern::Row => {
                for (run, results) in runs {
                    let (row, mut values) = (&words[self.first(run)..][..RUN], [0; RUN]);
                    for lane in 0..RUN {
                        values[lane] = row[lane].get();
                    }
                    *results = values;
                }
            }
            Pattern::Scattered => self.gather_each(words, results),
        }
    }

    /// The bits that any of the words has.
    #[inline(always)]
    pub(super) fn any_bits(&self, words: &[AtomicU32]) -> u32 {
        let mut bits = 0;
        for run in 0..CHUNK_LANES / RUN {
            bits |= match self.pattern {
                Pattern::Same => words[self.first(run)].get(),
                Pattern::Row => (words[self.first(run)..][..RUN].iter()).fold(0, |all, it| all | it.get()),
                Pattern::Scattered => return self.any_bits_of_each(words),
            };
        }
        bits
    }

    /// Puts `first + lane` in the word of each lane, in order, and gives it what was there.
    #[inline(always)]
    pub(super) fn exchange(&self, words: &mut [u32], first: u32, old: &mut Chunk) {
        if self.pattern != Pattern::Row {
            return self.exchange_each(words, first, old);
        }
        for (run, old) in old.0.as_chunks_mut::<RUN>().0.iter_mut().enumerate() {
            let row = &mut words[self.first(run)..][..RUN];
            old.copy_from_slice(row);
            for (lane, word) in row.iter_mut().enumerate() {
                *word = first + (run * RUN + lane) as u32;
            }
        }
    }

    /// Undoes [`Self::exchange`].
    #[inline(never)]
    pub(super) fn restore(&self, words: &mut [u32], old: &Chunk) {
        for (&index, &word) in self.each.0.iter().zip(&old.0).rev() {
            words[index as usize] = word;
        }
    }

    // These are not inlined, so that each has the processor's registers to itself.

    #[inline(never)]
    fn gather_each(&self, words: &[impl Word], results: &mut Chunk) {
        for (result, word) in results.0.iter_mut().zip(self.words(words)) {
            *result = word.get();
        }
    }

    #[inline(never)]
    fn any_bits_of_each(&self, words: &[AtomicU32]) -> u32 {
        self.words(words).fold(0, |all, word| all | word.get())
    }

    #[inline(never)]
    pub(super) fn scatter(&self, words: &[AtomicU32], values: &Chunk) {
        for (word, &value) in self.words(words).zip(&values.0) {
            word.store(value, Relaxed);
        }
    }

    #[inline(never)]
    fn exchange_each(&self, words: &mut [u32], first: u32, old: &mut Chunk) {
        let cells = std::cell::Cell::from_mut(words).as_slice_of_cells();
        for (lane, (old, cell)) in old.0.iter_mut().zip(self.words(cells)).enumerate() {
            *old = cell.replace(first + lane as u32);
        }
    }

    #[inline(always)]
    fn words<'w, W>(&self, words: &'w [W]) -> impl Iterator<Item = &'w W> {
        assert!((self.last as usize) < words.len());
        // SAFETY: no index is above `last`.
        (self.each.0.iter()).map(move |&index| unsafe { words.get_unchecked(index as usize) })
    }
}
