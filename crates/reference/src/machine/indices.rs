//! Reads and writes an array of words, at an index for each lane of some chunks.
//!
//! Neighbouring lanes mostly use one word, or a word each in a row. That is looked for in runs of
//! eight lanes, the least width of a common group.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Chunks, Plane, RUN, flat, flat_mut};

/// A word of memory, which is atomic where other threads may be writing it.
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

/// The place of each lane in its chunk, and in its run.
static PLACES: [Chunk; 2] = {
    let (mut places, mut lane) = ([Chunk::ZERO; 2], 0);
    while lane < CHUNK_LANES {
        (places[0].0[lane], places[1].0[lane]) = (lane as u32, (lane % RUN) as u32);
        lane += 1;
    }
    places
};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pattern {
    /// The lanes of each chunk have a word each, in a row.
    LongRows,
    /// Those of each run do.
    Rows,
    /// The lanes of each run have one word.
    Same,
    #[default]
    Scattered,
}

#[derive(Default)]
pub(super) struct Indices {
    /// None within `chunks` is above `last`. So they need no check each, which would double the time
    /// of a load.
    each: Plane,
    chunks: Chunks,
    last: u32,
    pattern: Pattern,
}

impl Indices {
    /// Each is its address, shifted right and then added to. One that is not below `length` becomes
    /// the last that is.
    #[inline(always)]
    pub(super) fn set(
        &mut self,
        addresses: &Plane,
        chunks: Chunks,
        (shift, added): (u32, u32),
        length: usize,
    ) {
        let last = u32::try_from(length - 1).unwrap_or(u32::MAX);
        for chunk in chunks.clone() {
            let index = |lane: usize| (addresses[chunk].0[lane] >> shift).wrapping_add(added);
            self.each[chunk] = Chunk::from_fn(|lane| index(lane).min(last));
        }
        (self.chunks, self.last, self.pattern) = (chunks, last, Pattern::Scattered);
    }

    #[inline(always)]
    pub(super) fn find_pattern(&mut self) {
        // Told that some lanes have a step of zero, the compiler would take its vectors apart.
        let (of_chunks, of_runs, [in_chunk, in_run]) = black_box((&self.each, &self.each, &PLACES));
        let [mut off_long_row, mut off_row, mut off_first] = [Chunk::ZERO; 3];
        for chunk in self.chunks.clone() {
            let (each, first) = (self.each[chunk], of_chunks[chunk].0[0]);
            let firsts = Chunk::from_fn(|lane| of_runs[chunk].0[lane / RUN * RUN]);
            let long_row = Chunk::from_fn(|lane| first.wrapping_add(in_chunk.0[lane]));
            let rows = Chunk::from_fn(|lane| firsts.0[lane].wrapping_add(in_run.0[lane]));
            off_long_row.include_differences(&each, &long_row);
            off_row.include_differences(&each, &rows);
            off_first.include_differences(&each, &firsts);
        }
        if off_long_row.union() == 0 {
            self.pattern = Pattern::LongRows;
        } else if off_row.union() == 0 {
            self.pattern = Pattern::Rows;
        } else if off_first.union() == 0 {
            self.pattern = Pattern::Same;
        }
    }

    /// Calls `each` with the first lane of each run of `N`, and its index.
    #[inline(always)]
    fn each_run<const N: usize>(&self, mut each: impl FnMut(usize, usize)) {
        for chunk in self.chunks.clone() {
            for first in 0..CHUNK_LANES / N {
                let lane = chunk * CHUNK_LANES + first * N;
                each(lane, flat(&self.each)[lane] as usize);
            }
        }
    }

    #[inline(always)]
    pub(super) fn gather(&self, words: &[impl Word], results: &mut Plane) {
        if self.pattern == Pattern::Scattered {
            return self.gather_each::<1>(words, bytemuck::cast_mut(results));
        }
        for chunk in self.chunks.clone() {
            let first = |run: usize| self.each[chunk].0[run * RUN] as usize;
            results[chunk] = match self.pattern {
                Pattern::LongRows => Chunk(values_of(&words[first(0)..][..CHUNK_LANES])),
                Pattern::Rows => {
                    let row = |run| values_of::<RUN>(&words[first(run)..][..RUN]);
                    bytemuck::cast([row(0), row(1), row(2), row(3)])
                }
                _ => {
                    let word = |run| words[first(run)].get();
                    let words = [word(0), word(1), word(2), word(3)];
                    Chunk::from_fn(|lane| words[lane / RUN])
                }
            };
        }
    }

    /// Stores in the order of the lanes.
    #[inline(always)]
    pub(super) fn scatter(&self, words: &mut [u32], values: &Plane) {
        match self.pattern {
            Pattern::LongRows => self.scatter_rows::<CHUNK_LANES>(words, values),
            Pattern::Rows => self.scatter_rows::<RUN>(words, values),
            Pattern::Same | Pattern::Scattered => self.scatter_each(words, values),
        }
    }

    #[inline(always)]
    fn scatter_rows<const N: usize>(&self, words: &mut [u32], values: &Plane) {
        self.each_run::<N>(
            #[inline(always)]
            |lane, index| words[index..index + N].copy_from_slice(&flat(values)[lane..][..N]),
        );
    }

    /// Puts `first + lane` in the word of each lane, in order, and gives it what was there.
    #[inline(always)]
    pub(super) fn exchange(&self, words: &mut [u32], first: u32, old: &mut Plane) {
        match self.pattern {
            Pattern::LongRows => self.exchange_rows::<CHUNK_LANES>(words, first, old),
            Pattern::Rows => self.exchange_rows::<RUN>(words, first, old),
            Pattern::Same | Pattern::Scattered => self.exchange_each(words, first, old),
        }
    }

    #[inline(always)]
    fn exchange_rows<const N: usize>(&self, words: &mut [u32], first: u32, old: &mut Plane) {
        self.each_run::<N>(
            #[inline(always)]
            |lane, index| {
                let row = &mut words[index..index + N];
                flat_mut(old)[lane..][..N].copy_from_slice(row);
                for (step, word) in row.iter_mut().enumerate() {
                    *word = first + (lane + step) as u32;
                }
            },
        );
    }

    // These are not inlined, so that each has the processor's registers to itself.

    /// Undoes [`Self::exchange`].
    #[inline(never)]
    pub(super) fn restore(&self, words: &mut [u32], old: &Plane) {
        for chunk in self.chunks.clone().rev() {
            for (&index, &word) in self.each[chunk].0.iter().zip(&old[chunk].0).rev() {
                words[index as usize] = word;
            }
        }
    }

    /// Gives each lane the `N` words from its index on.
    #[inline(never)]
    pub(super) fn gather_each<const N: usize>(
        &self,
        words: &[impl Word],
        results: &mut [[u32; N]; BATCH_LANES],
    ) {
        self.each_place::<N, _>(words, |lane, words| results[lane] = values_of(words));
    }

    #[inline(never)]
    fn scatter_each(&self, words: &mut [u32], values: &Plane) {
        let cells = Cell::from_mut(words).as_slice_of_cells();
        self.each_place::<1, _>(cells, |lane, cells| cells[0].set(flat(values)[lane]));
    }

    /// Stores `N` words from each index on, in the order of the lanes.
    #[inline(never)]
    pub(super) fn scatter_atomically<const N: usize>(
        &self,
        words: &[AtomicU32],
        values: [&Plane; N],
    ) {
        self.each_place::<N, _>(words, |lane, words| {
            for (word, values) in words.iter().zip(values) {
                word.store(flat(values)[lane], Relaxed);
            }
        });
    }

    #[inline(never)]
    fn exchange_each(&self, words: &mut [u32], first: u32, old: &mut Plane) {
        let (cells, old) = (Cell::from_mut(words).as_slice_of_cells(), flat_mut(old));
        self.each_place::<1, _>(cells, |lane, cells| {
            old[lane] = cells[0].replace(first + lane as u32);
        });
    }

    /// Calls `each` with each lane, and the `N` words from its index on.
    #[inline(always)]
    fn each_place<const N: usize, W>(&self, words: &[W], mut each: impl FnMut(usize, &[W])) {
        assert!(self.last as usize + N <= words.len());
        for chunk in self.chunks.clone() {
            for (step, &index) in self.each[chunk].0.iter().enumerate() {
                let (lane, index) = (chunk * CHUNK_LANES + step, index as usize);
                // SAFETY: no index is above `last`.
                each(lane, unsafe { words.get_unchecked(index..index + N) });
            }
        }
    }
}

#[inline(always)]
fn values_of<const N: usize>(words: &[impl Word]) -> [u32; N] {
    let mut values = [0; N];
    for (value, word) in values.iter_mut().zip(words) {
        *value = word.get();
    }
    values
}
