//! Reads and writes stamps, at an index for each lane of a whole chunk.

use crate::machine::lanes::{Chunk, RUN};
use crate::machine::pattern::Pattern;

#[derive(Default)]
pub(super) struct Indices {
    /// None is above `last`. So they need no check each, which would double the time of a load.
    each: Chunk,
    last: u32,
    pattern: Pattern,
}

impl Indices {
    /// Sets them, for arrays of `length` words, which must hold every index.
    #[inline(always)]
    pub(super) fn set(&mut self, length: usize, index: impl Fn(usize) -> u32) {
        let last = u32::try_from(length - 1).unwrap_or(u32::MAX);
        (self.each, self.last) = (Chunk::from_fn(|lane| index(lane).min(last)), last);
        self.pattern = Pattern::of(&self.each, 1);
    }

    #[inline(always)]
    fn first(&self, run: usize) -> usize {
        self.each.0[run * RUN] as usize
    }

    #[inline(always)]
    pub(super) fn gather(&self, words: &[u32], results: &mut Chunk) {
        let runs = results.0.as_chunks_mut::<RUN>().0.iter_mut().enumerate();
        match self.pattern {
            Pattern::Same => {
                for (run, results) in runs {
                    *results = [words[self.first(run)]; RUN];
                }
            }
            Pattern::Row => {
                for (run, results) in runs {
                    results.copy_from_slice(&words[self.first(run)..][..RUN]);
                }
            }
            Pattern::Scattered => self.gather_each(words, results),
        }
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
    fn gather_each(&self, words: &[u32], results: &mut Chunk) {
        for (result, word) in results.0.iter_mut().zip(self.words(words)) {
            *result = *word;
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
