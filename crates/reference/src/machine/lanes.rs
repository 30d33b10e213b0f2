//! Sets of lanes, and the runs of 32 values in which registers are processed.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Range};

use crate::arithmetic::{Formula, Width};

/// The most lanes that a batch has, which is also the largest subgroup.
pub(super) const BATCH_LANES: usize = 128;
pub(super) const CHUNK_LANES: usize = 32;
/// The lanes of one vector of AVX2.
pub(super) const RUN: usize = 8;

/// One register's values in 32 lanes. Loops over it compile to vector instructions.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub(super) struct Chunk(pub [u32; CHUNK_LANES]);

impl Chunk {
    pub(super) const ZERO: Self = Self::splat(0);

    #[inline(always)]
    pub(super) const fn splat(value: u32) -> Self {
        Self([value; CHUNK_LANES])
    }

    /// The first of some words.
    #[inline(always)]
    pub(super) fn of(words: &[u32]) -> Self {
        let words = &words[..CHUNK_LANES];
        Self::from_fn(|lane| words[lane])
    }

    #[inline(always)]
    pub(super) fn from_fn(value: impl FnMut(usize) -> u32) -> Self {
        Self(per_lane(value))
    }

    /// Applies a formula to each lane. An inactive one may hold a wider value.
    #[inline(always)]
    pub(super) fn apply(formula: impl Formula, width: Width, [a, b, c]: [&Self; 3]) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| {
                let of = |chunk: &Self| width.wrap(chunk.0[lane].into());
                formula(width, of(a), of(b), of(c)) as u32
            },
        )
    }

    #[inline(always)]
    pub(super) fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }

    /// All ones in the lanes that pass the test.
    #[inline(always)]
    pub(super) fn mask(test: impl Fn(usize) -> bool) -> Self {
        Self::from_fn(
            #[inline(always)]
            |lane| u32::from(test(lane)).wrapping_neg(),
        )
    }

    /// A bit for each lane that passes a test of many conditions. Given all 32 lanes at once, the
    /// compiler would pack each condition into bytes.
    #[inline(always)]
    pub(super) fn test_lanes(test: impl Fn(usize) -> bool) -> u32 {
        let mut mask = Self::ZERO;
        each_in_chunk_unrolled(
            u32::MAX,
            #[inline(always)]
            |lane| mask.0[lane] = u32::from(test(lane)).wrapping_neg(),
        );
        mask.signs()
    }

    /// A bit for each lane whose value passes the test.
    #[inline(always)]
    pub(super) fn test(&self, test: impl Fn(u32) -> bool) -> u32 {
        Self::mask(
            #[inline(always)]
            |lane| test(self.0[lane]),
        )
        .signs()
    }

    /// The highest bit of each lane.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn signs(self) -> u32 {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8, _mm_packs_epi16, _mm_packs_epi32};
        let [low, high]: [[__m128i; 4]; 2] = bytemuck::cast(self);
        // SAFETY: every x86-64 processor has SSE2.
        let half = |[a, b, c, d]: [__m128i; 4]| unsafe {
            _mm_movemask_epi8(_mm_packs_epi16(
                _mm_packs_epi32(a, b),
                _mm_packs_epi32(c, d),
            )) as u32
        };
        half(low) | half(high) << 16
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    pub(super) fn signs(self) -> u32 {
        (0..CHUNK_LANES).fold(0, |bits, lane| bits | (self.0[lane] >> 31) << lane)
    }

    /// Whether any bit is set in both.
    #[inline(always)]
    pub(super) fn meets(&self, other: &Self) -> bool {
        let mut bits = 0;
        for lane in 0..CHUNK_LANES {
            bits |= self.0[lane] & other.0[lane];
        }
        bits != 0
    }

    /// The bits that are set in any lane.
    #[inline(always)]
    pub(super) fn union(&self) -> u32 {
        let mut bits = 0;
        for lane in self.0 {
            bits |= lane;
        }
        bits
    }

    /// Sets the bits that are set in both `bits` and `mask`.
    #[inline(always)]
    pub(super) fn include(&mut self, bits: &Self, mask: &Self) {
        *self = Self::from_fn(
            #[inline(always)]
            |lane| self.0[lane] | bits.0[lane] & mask.0[lane],
        );
    }

    /// Sets the bits in which two chunks differ.
    #[inline(always)]
    pub(super) fn include_differences(&mut self, a: &Self, b: &Self) {
        *self = Self::from_fn(
            #[inline(always)]
            |lane| self.0[lane] | a.0[lane] ^ b.0[lane],
        );
    }

    /// Takes the lanes of `new` in which `mask` is all ones.
    #[inline(always)]
    pub(super) fn blend(&mut self, new: &Self, mask: &Self) {
        *self = Self::from_fn(
            #[inline(always)]
            |lane| new.0[lane] & mask.0[lane] | self.0[lane] & !mask.0[lane],
        );
    }

    /// All ones in the lanes whose bit is set.
    #[inline(always)]
    pub(super) fn expand(bits: u32) -> Self {
        static BITS: Chunk = {
            let (mut bits, mut lane) = (Chunk::ZERO, 0);
            while lane < CHUNK_LANES {
                bits.0[lane] = 1 << lane;
                lane += 1;
            }
            bits
        };
        // If it knew them, the compiler would shift each lane by itself.
        let each = std::hint::black_box(&BITS);
        Self::mask(|lane| bits & each.0[lane] == each.0[lane])
    }
}

/// Like `std::array::from_fn`, but always inlined, so that it gets its caller's vectors.
#[inline(always)]
pub(super) fn per_lane<T: Copy + Default>(mut value: impl FnMut(usize) -> T) -> [T; CHUNK_LANES] {
    let mut values = [T::default(); CHUNK_LANES];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(lane);
    }
    values
}

/// Calls `each`, in order, with the lanes of a chunk whose bit is set.
#[inline(always)]
pub(super) fn each_in_chunk(mut bits: u32, mut each: impl FnMut(usize)) {
    while bits != 0 {
        each(bits.trailing_zeros() as usize);
        bits &= bits - 1;
    }
}

/// The same, with a second copy of `each` that is quicker for a whole chunk.
#[inline(always)]
pub(super) fn each_in_chunk_unrolled(bits: u32, mut each: impl FnMut(usize)) {
    if bits == u32::MAX {
        // The compiler spills registers if it unrolls more, so it is not told the count.
        for first in 0..std::hint::black_box(CHUNK_LANES / RUN) {
            for lane in 0..RUN {
                each(first % (CHUNK_LANES / RUN) * RUN + lane);
            }
        }
    } else {
        each_in_chunk(bits, each);
    }
}

/// A value for each lane of a batch.
pub(super) type Plane = [Chunk; BATCH_LANES / CHUNK_LANES];

pub(super) static ZEROS: Plane = [Chunk::ZERO; _];

#[inline(always)]
pub(super) fn flat(plane: &Plane) -> &[u32; BATCH_LANES] {
    bytemuck::cast_ref(plane)
}

#[inline(always)]
pub(super) fn flat_mut(plane: &mut Plane) -> &mut [u32; BATCH_LANES] {
    bytemuck::cast_mut(plane)
}

/// A set of the chunks of a batch, in order.
///
/// A compiler cannot count the iterations of a loop over it. If it could, it might make vectors of
/// one lane of several chunks, which is many times slower.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Chunks(u32);

impl Chunks {
    pub(super) const FIRST: Self = Self(1);
}

impl Iterator for Chunks {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let chunk = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(chunk as usize % 4)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.0.count_ones() as usize;
        (count, Some(count))
    }
}

impl DoubleEndedIterator for Chunks {
    #[inline(always)]
    fn next_back(&mut self) -> Option<usize> {
        let chunk = self.0.checked_ilog2()?;
        self.0 ^= 1 << chunk;
        Some(chunk as usize % 4)
    }
}

impl ExactSizeIterator for Chunks {}

/// A set of the lanes of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Lanes(pub u128);

impl Lanes {
    pub(super) const NONE: Self = Self(0);

    #[inline(always)]
    pub(super) fn only(lane: usize) -> Self {
        Self(1 << lane)
    }

    #[inline(always)]
    pub(super) fn of_chunk(chunk: usize, bits: u32) -> Self {
        Self(u128::from(bits) << (chunk % 4 * CHUNK_LANES))
    }

    /// `count` lanes from `first`. `count` is not zero.
    #[inline(always)]
    pub(super) fn run(first: usize, count: usize) -> Self {
        Self(u128::MAX >> (BATCH_LANES - count) << first)
    }

    /// The aligned run of `size` lanes that holds `lane`.
    #[inline(always)]
    pub(super) fn around(lane: usize, size: usize) -> Self {
        Self::run(lane & !(size - 1), size)
    }

    #[inline(always)]
    pub(super) fn any(self) -> bool {
        self.0 != 0
    }

    #[inline(always)]
    pub(super) fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    #[inline(always)]
    pub(super) fn first(self) -> Option<usize> {
        self.any().then(|| self.0.trailing_zeros() as usize)
    }

    /// The first and the last of these lanes, of which there are some.
    #[inline(always)]
    pub(super) fn ends(self) -> Self {
        Self(self.0 & self.0.wrapping_neg() | 1 << self.0.ilog2())
    }

    /// The chunks that hold any of these lanes.
    #[inline(always)]
    pub(super) fn chunks(self) -> Chunks {
        let bit = |chunk: usize| u32::from(self.chunk(chunk) != 0) << chunk;
        Chunks(bit(0) | bit(1) | bit(2) | bit(3))
    }

    /// Whether they are all the lanes of [`Self::chunks`].
    #[inline(always)]
    pub(super) fn are_whole_chunks(self) -> bool {
        self.0 == u128::MAX || self.0.count_ones() as usize == self.chunks().len() * CHUNK_LANES
    }

    /// Whether taking them one by one is quicker than taking all the lanes of [`Self::chunks`].
    #[inline(always)]
    pub(super) fn is_sparse(self) -> bool {
        self.0 != u128::MAX && self.0.count_ones() as usize <= self.chunks().len() * CHUNK_LANES / 5
    }

    #[inline(always)]
    pub(super) fn chunk(self, chunk: usize) -> u32 {
        let half = if chunk & 2 == 0 {
            self.0 as u64
        } else {
            (self.0 >> 64) as u64
        };
        (half >> (chunk % 2 * CHUNK_LANES)) as u32
    }

    /// Those of these lanes whose bit `bits` sets, given the index of their chunk.
    #[inline(always)]
    pub(super) fn filter_chunks(self, mut bits: impl FnMut(usize) -> u32) -> Self {
        let mut found = 0;
        for chunk in 0..BATCH_LANES / CHUNK_LANES {
            if self.chunk(chunk) != 0 {
                found |= u128::from(bits(chunk)) << (chunk * CHUNK_LANES);
            }
        }
        self & Self(found)
    }

    /// The same as [`Self::each`], with a second copy of `each` that is quicker for whole chunks.
    #[inline(always)]
    pub(super) fn each_unrolled(self, mut each: impl FnMut(usize)) {
        for chunk in self.chunks() {
            each_in_chunk_unrolled(
                self.chunk(chunk),
                #[inline(always)]
                |lane| each(chunk % 4 * CHUNK_LANES + lane),
            );
        }
    }

    /// Calls `each` in order. This is the faster way, for the loops that matter.
    #[inline(always)]
    pub(super) fn each(self, mut each: impl FnMut(usize)) {
        for (base, mut bits) in [(0, self.0 as u64), (64, (self.0 >> 64) as u64)] {
            while bits != 0 {
                each((base + bits.trailing_zeros() as usize) % BATCH_LANES);
                bits &= bits - 1;
            }
        }
    }

    pub(super) fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let lane = self.first()?;
            self.0 &= self.0 - 1;
            Some(lane)
        })
    }

    /// The runs of consecutive lanes.
    #[inline(always)]
    pub(super) fn runs(mut self) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let first = self.first()?;
            let count = (self.0 >> first).trailing_ones() as usize;
            self &= !Self::run(first, count);
            Some(first..first + count)
        })
    }

    /// Splits these lanes by aligned runs of `size`.
    pub(super) fn split(mut self, size: usize) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let part = self & Self::around(self.first()?, size);
            self &= !part;
            Some(part)
        })
    }
}

impl BitAnd for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Lanes {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Lanes {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl BitAndAssign for Lanes {
    #[inline(always)]
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}

impl BitOrAssign for Lanes {
    #[inline(always)]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
