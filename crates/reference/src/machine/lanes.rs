//! Sets of lanes, and the runs of 32 values in which registers are processed.

use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign, Not, Range};

use crate::arithmetic::{Formula, Width};

/// The most lanes that a batch has, which is also the largest subgroup.
pub(super) const BATCH_LANES: usize = 128;
pub(super) const CHUNK_LANES: usize = 32;
/// The lanes of one vector of the processor.
pub(super) const RUN: usize = 8;

/// One register's values in 32 lanes. Loops over it compile to vector instructions.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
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
        let mut mask = Self::ZERO;
        mask.set_expanded(bits);
        mask
    }

    #[inline(always)]
    pub(super) fn set_expanded(&mut self, bits: u32) {
        /// The lanes of each byte. Loading them is quicker than what compilers make of the formula.
        static BYTES: [Chunk; 256 * RUN / CHUNK_LANES] = {
            let (mut table, mut index) = ([Chunk::ZERO; _], 0);
            while index < RUN * 256 {
                let (byte, lane) = (index / RUN, index % RUN);
                table[index / CHUNK_LANES].0[index % CHUNK_LANES] =
                    (byte as u32 >> lane & 1).wrapping_neg();
                index += 1;
            }
            table
        };
        let of_bytes: &[[u32; RUN]; 256] = bytemuck::cast_ref(&BYTES);
        for (run, byte) in self.0.as_chunks_mut().0.iter_mut().zip(bits.to_le_bytes()) {
            *run = of_bytes[usize::from(byte)];
        }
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

    /// The chunks that hold any of these lanes, and those between.
    #[inline(always)]
    pub(super) fn chunks(self) -> Range<usize> {
        let end = BATCH_LANES - self.0.leading_zeros() as usize;
        self.0.trailing_zeros() as usize / CHUNK_LANES..end.div_ceil(CHUNK_LANES)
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
