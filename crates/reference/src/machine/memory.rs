//! Memory, with the definedness of every bit.
//!
//! Words are relaxed atomics, so that threads may run groups side by side. If two of them touch
//! the same word, the dispatch is thrown away and run again on one thread.

use std::ops::Range;
use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::addresses::Source;
use super::lanes::Lanes;
use super::pages::dense_zeros;
use super::tracked::Tracked;
use crate::arithmetic::Width;
use crate::ir::{Initial, Origin};

pub(crate) struct Memory {
    size: usize,
    words: Vec<AtomicU32>,
    /// How far apart two words of one value are. It is one, but for a private object's rows.
    pitch: usize,
    /// The undefined bits of each word, once there are any.
    undefined: OnceLock<Vec<AtomicU32>>,
    /// The origin of each word that an undefined value was stored to.
    origins: OnceLock<Vec<AtomicU64>>,
}

impl Memory {
    pub(super) fn zeroed(size: usize, pitch: usize) -> Self {
        Self {
            size,
            pitch,
            words: dense_zeros(size.div_ceil(4)),
            undefined: OnceLock::new(),
            origins: OnceLock::new(),
        }
    }

    pub(crate) fn initialized(size: u32, initial: &Initial) -> Self {
        let mut memory = Self::zeroed(size as usize, 1);
        memory.initialize(0..size.div_ceil(4) as usize, initial);
        memory
    }

    pub(crate) fn from_bytes(bytes: &[u8], defined: bool) -> Self {
        let mut memory = Self::zeroed(bytes.len(), 1);
        let (whole, rest) = bytes.as_chunks::<4>();
        for (word, bytes) in memory.words.iter_mut().zip(whole) {
            *word.get_mut() = u32::from_le_bytes(*bytes);
        }
        for (at, &byte) in (4 * whole.len()..).zip(rest) {
            memory.write(at as u32, 1, Tracked::defined(byte.into()));
        }
        if !defined {
            memory.undefined = OnceLock::from(
                memory
                    .words
                    .iter()
                    .map(|_| AtomicU32::new(u32::MAX))
                    .collect::<Vec<_>>(),
            );
        }
        memory
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    #[inline(always)]
    pub(super) fn words(&self) -> &[AtomicU32] {
        &self.words
    }

    /// The undefined bits of each word, or `None` if there have never been any.
    #[inline(always)]
    pub(super) fn shadow(&self) -> Option<&[AtomicU32]> {
        self.undefined.get().map(Vec::as_slice)
    }

    #[inline(always)]
    fn make_shadow(&self) -> &[AtomicU32] {
        self.undefined
            .get_or_init(|| bytemuck::zeroed_vec(self.words.len()))
    }

    /// The words and their undefined bits, for the one thread that has this memory.
    #[inline(always)]
    pub(super) fn plain(&mut self) -> (&mut [u32], &mut [u32]) {
        fn plain(atomics: &mut [AtomicU32]) -> &mut [u32] {
            // SAFETY: an `AtomicU32` is laid out as a `u32`, and nothing else can reach these.
            unsafe { slice::from_raw_parts_mut(atomics.as_mut_ptr().cast(), atomics.len()) }
        }
        self.make_shadow();
        let shadow = self
            .undefined
            .get_mut()
            .map_or(&mut [][..], Vec::as_mut_slice);
        (plain(&mut self.words), plain(shadow))
    }

    #[inline(always)]
    pub(super) fn source(&self) -> Source<'_, AtomicU32> {
        Source {
            words: &self.words,
            shadow: self.shadow(),
            hides_in_zeros: false,
        }
    }

    /// The same for the one thread that has this memory. `hides_in_zeros` is what holds until an
    /// undefined value is stored.
    #[inline(always)]
    pub(super) fn own_source(&mut self, hides_in_zeros: bool) -> Source<'_, u32> {
        let hides_in_zeros = hides_in_zeros && self.origins.get_mut().is_none();
        Source {
            hides_in_zeros,
            // SAFETY: nothing else can reach this memory.
            ..unsafe { self.constant_source() }
        }
    }

    /// The same in plain words, which a compiler may load several at a time.
    ///
    /// # Safety
    ///
    /// Nothing may write the memory while the result lasts.
    #[inline(always)]
    pub(super) unsafe fn constant_source(&self) -> Source<'_, u32> {
        // SAFETY: an `AtomicU32` is laid out as a `u32`, and these do not change.
        let plain =
            |it: &[AtomicU32]| unsafe { slice::from_raw_parts(it.as_ptr().cast(), it.len()) };
        Source {
            words: plain(&self.words),
            shadow: self.shadow().map(plain),
            hides_in_zeros: false,
        }
    }

    /// Gives a run of words their first contents.
    pub(super) fn initialize(&mut self, range: Range<usize>, initial: &Initial) {
        self.fill(range.clone(), (0, u32::MAX));
        for (index, at) in range.enumerate().take(initial.words.len()) {
            self.fill(at..at + 1, initial.word(index));
        }
    }

    /// Gives some lanes of `count` rows, from word `first` on, their first contents.
    #[inline(always)]
    pub(super) fn initialize_rows(
        &mut self,
        first: usize,
        count: usize,
        lanes: Lanes,
        initial: &Initial,
    ) {
        for index in 0..count {
            let row = first + index * self.pitch;
            for run in lanes.runs() {
                self.fill(row + run.start..row + run.end, initial.word(index));
            }
        }
    }

    #[inline(always)]
    fn fill(&mut self, range: Range<usize>, (bits, undefined): (u32, u32)) {
        let (words, shadow) = self.plain();
        words[range.clone()].fill(bits);
        shadow[range.clone()].fill(undefined);
        for origin in self
            .origins
            .get_mut()
            .map_or(&mut [][..], |it| &mut it[range])
        {
            *origin.get_mut() = Origin::NONE.0;
        }
    }

    /// A word, and its undefined bits.
    #[inline(always)]
    pub(super) fn word_at(&self, index: usize) -> (u32, u32) {
        let undefined = self.shadow().map_or(0, |it| it[index].load(Relaxed));
        (self.words[index].load(Relaxed), undefined)
    }

    /// Reads up to eight bytes. The origin is [`Origin::NONE`] if they were never written.
    #[inline]
    pub(super) fn read(&self, address: u32, size: u32) -> Tracked {
        let mut result = Tracked::default();
        for (index, shift, done, ones) in pieces(address, size, self.pitch) {
            let take =
                |words: &[AtomicU32]| u64::from(words[index].load(Relaxed) >> shift & ones) << done;
            let undefined = self.shadow().map_or(0, take);
            if undefined != 0 && result.value.undefined == 0 {
                result.origin = self.origin(index);
            }
            result.value.bits |= take(&self.words);
            result.value.undefined |= undefined;
        }
        result
    }

    /// Writes up to eight bytes, and says whether that changed them.
    #[inline]
    pub(super) fn write(
        &self,
        address: u32,
        size: u32,
        Tracked { value, origin }: Tracked,
    ) -> bool {
        let mut changed = false;
        for (index, shift, done, ones) in pieces(address, size, self.pitch) {
            let mut put = |word: &AtomicU32, bits: u64| {
                changed |= set_bits(word, ones << shift, ((bits >> done) as u32) << shift);
            };
            put(&self.words[index], value.bits);
            if (value.undefined >> done) as u32 & ones != 0 {
                put(&self.make_shadow()[index], value.undefined);
                self.origins
                    .get_or_init(|| bytemuck::zeroed_vec(self.words.len()))[index]
                    .store(origin.0, Relaxed);
            } else if let Some(shadow) = self.shadow() {
                put(&shadow[index], 0);
            }
        }
        changed
    }

    /// The quick way, for defined bits that lie within one word.
    #[inline(always)]
    pub(super) fn write_part(&self, address: u32, size: u32, bits: u32) {
        let (index, shift) = (address as usize / 4, 8 * (address % 4));
        let mask = (Width(8 * size).ones() as u32) << shift;
        set_bits(&self.words[index], mask, bits << shift);
        if let Some(shadow) = self.shadow() {
            set_bits(&shadow[index], mask, 0);
        }
    }

    fn origin(&self, word: usize) -> Origin {
        self.origins
            .get()
            .map_or(Origin::NONE, |origins| Origin(origins[word].load(Relaxed)))
    }

    /// Copies all of `source` to byte `offset` of this memory, where it fits.
    pub(crate) fn copy_from(&self, source: &Self, offset: u32) {
        for address in (0..source.size as u32).step_by(4) {
            let size = (source.size as u32 - address).min(4);
            self.write(offset + address, size, source.read(address, size));
        }
    }

    /// Copies the `size` defined bytes at `start` over those that follow, until there are `count` such.
    pub(super) fn repeat(&self, start: u32, size: u32, count: u32) {
        if !(start | size).is_multiple_of(4) {
            let bytes =
                Vec::from_iter((start..start + size).map(|it| self.read(it, 1).value.bits as u32));
            let all = (start..start + size * count).zip(bytes.into_iter().cycle());
            return all.for_each(|(address, byte)| self.write_part(address, 1, byte));
        }
        let (range, step) = (
            start as usize / 4..(start + size * count) as usize / 4,
            size as usize / 4,
        );
        let first = Vec::from_iter(
            self.words[range.start..][..step]
                .iter()
                .map(|it| it.load(Relaxed)),
        );
        for words in self.words[range.clone()].chunks_exact(step) {
            words
                .iter()
                .zip(&first)
                .for_each(|(word, &bits)| word.store(bits, Relaxed));
        }
        let shadow = self.shadow().map_or(&[][..], |it| &it[range]);
        shadow.iter().for_each(|word| word.store(0, Relaxed));
    }

    /// Up to four bytes, and their origin if any is undefined.
    pub(crate) fn number(&self, address: u32, size: u32) -> (u32, Option<Origin>) {
        let Tracked { value, origin } = self.read(address, size);
        (value.bits as u32, (value.undefined != 0).then_some(origin))
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let words: Vec<_> = self
            .words
            .iter()
            .map(|word| word.load(Relaxed).to_le_bytes())
            .collect();
        let mut bytes = words.into_flattened();
        bytes.truncate(self.size);
        bytes
    }

    /// The runs of bytes that have undefined bits of one origin.
    pub(crate) fn undefined_runs(&self) -> Vec<(Range<usize>, Origin)> {
        let mut runs = Vec::<(Range<usize>, Origin)>::new();
        let words = self
            .shadow()
            .unwrap_or_default()
            .iter()
            .map(|word| word.load(Relaxed));
        for (index, bits) in words.enumerate().filter(|&(_, bits)| bits != 0) {
            let origin = self.origin(index);
            for (at, _) in (4 * index..self.size)
                .zip(bits.to_le_bytes())
                .filter(|&(_, bits)| bits != 0)
            {
                match runs.last_mut() {
                    Some((run, last)) if run.end == at && *last == origin => run.end += 1,
                    _ => runs.push((at..at + 1, origin)),
                }
            }
        }
        runs
    }
}

/// Sets the bits of a mask, and says whether that changed them.
#[inline(always)]
fn set_bits(word: &AtomicU32, mask: u32, new: u32) -> bool {
    let flips = (word.load(Relaxed) ^ new) & mask;
    if mask == u32::MAX {
        word.store(new, Relaxed);
    } else if flips != 0 {
        // Another thread may own the other bytes.
        word.fetch_xor(flips, Relaxed);
    }
    flips != 0
}

/// For each word that some bytes lie in: its index, their first bit there, the number of bits
/// before them, and a mask of their size.
#[inline(always)]
fn pieces(
    mut address: u32,
    size: u32,
    pitch: usize,
) -> impl Iterator<Item = (usize, u32, u32, u32)> {
    let (start, end) = (address, address + size);
    std::iter::from_fn(move || {
        (address < end).then(|| {
            let bytes = (4 - address % 4).min(end - address);
            let piece = (
                start as usize / 4 + (address / 4 - start / 4) as usize * pitch,
                8 * (address % 4),
                8 * (address - start),
                Width(8 * bytes).ones() as u32,
            );
            address += bytes;
            piece
        })
    })
}
