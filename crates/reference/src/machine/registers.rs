//! The registers of one batch.
//!
//! Each has a set of the lanes in which any bit is undefined. Only those lanes have a shadow that
//! says which bits and why, so defined values pay for one test of a set.

use std::ops::Range;

use super::lanes::{CHUNK_LANES, Chunk, Lanes, Plane};
use super::shadows::Shadows;
use crate::arithmetic::Partial;
use crate::ir::{Constant, Origin, Register, Scalar};

/// A value in one lane, with the origin of its undefined bits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tracked {
    pub value: Partial,
    pub origin: Origin,
}

impl Tracked {
    pub(super) fn defined(bits: u64) -> Self {
        Self {
            value: Partial::defined(bits),
            origin: Origin::NONE,
        }
    }

    /// A value of which all of `bits` are undefined.
    pub(super) fn undefined(bits: u64, origin: Origin) -> Self {
        Self {
            value: Partial {
                bits: 0,
                undefined: bits,
            },
            origin,
        }
    }

    /// A result that takes its origin from the first of `sources` that is undefined.
    pub(super) fn derived(value: Partial, sources: &[Self]) -> Self {
        let source = sources.iter().find(|source| source.value.undefined != 0);
        Self {
            value,
            origin: source.map_or(Origin::NONE, |source| source.origin),
        }
    }

    /// Gives a value that has no origin this one.
    #[inline(always)]
    pub(super) fn or_from(self, origin: Origin) -> Self {
        if self.origin == Origin::NONE {
            Self { origin, ..self }
        } else {
            self
        }
    }

    /// Joins two words.
    pub(super) fn pair(low: Self, high: Self) -> Self {
        let bits = low.value.bits | high.value.bits << 32;
        Self::derived(
            Partial {
                bits,
                undefined: low.value.undefined | high.value.undefined << 32,
            },
            &[low, high],
        )
    }

    pub(super) fn high(self) -> Self {
        Self {
            value: Partial {
                bits: self.value.bits >> 32,
                undefined: self.value.undefined >> 32,
            },
            ..self
        }
    }
}

pub(super) struct Registers {
    /// The chunks that each register has.
    stride: usize,
    values: Vec<Chunk>,
    undefined: Vec<Lanes>,
    /// Laid out like `values`, once any bit has been undefined.
    shadows: Shadows,
}

impl Registers {
    pub(super) fn new(count: usize, lanes: usize) -> Self {
        let stride = lanes.div_ceil(CHUNK_LANES);
        Self {
            stride,
            values: vec![Chunk::default(); count * stride],
            undefined: vec![Lanes::NONE; count],
            shadows: Shadows::default(),
        }
    }

    #[inline(always)]
    pub(super) fn chunk(&self, register: Register, chunk: usize) -> &Chunk {
        &self.values[register.index() * self.stride + chunk]
    }

    #[inline(always)]
    pub(super) fn chunk_mut(&mut self, register: Register, chunk: usize) -> &mut Chunk {
        &mut self.values[register.index() * self.stride + chunk]
    }

    #[inline(always)]
    pub(super) fn plane(&self, register: Register) -> &[u32] {
        bytemuck::cast_slice(&self.values[register.index() * self.stride..][..self.stride])
    }

    #[inline(always)]
    pub(super) fn plane_mut(&mut self, register: Register) -> &mut [u32] {
        bytemuck::cast_slice_mut(&mut self.values[register.index() * self.stride..][..self.stride])
    }

    #[inline(always)]
    pub(super) fn word(&self, register: Register, lane: usize) -> u32 {
        self.chunk(register, lane / CHUNK_LANES).0[lane % CHUNK_LANES]
    }

    #[inline(always)]
    pub(super) fn set_word(&mut self, register: Register, lane: usize, bits: u32) {
        self.chunk_mut(register, lane / CHUNK_LANES).0[lane % CHUNK_LANES] = bits;
    }

    #[inline(always)]
    pub(super) fn bits(&self, scalar: Scalar, lane: usize) -> u64 {
        u64::from(self.word(scalar.high, lane)) << 32 | u64::from(self.word(scalar.low, lane))
    }

    /// The lanes in which the register has an undefined bit.
    #[inline(always)]
    pub(super) fn undefined(&self, register: Register) -> Lanes {
        self.undefined[register.index()]
    }

    /// Whether any of these has an undefined bit, in any lane.
    #[inline(always)]
    pub(super) fn any_undefined<const N: usize>(&self, registers: [Register; N]) -> bool {
        let mut undefined = Lanes::NONE;
        if !self.shadows.is_empty() {
            for register in registers {
                undefined |= self.undefined(register);
            }
        }
        undefined.any()
    }

    #[inline(always)]
    pub(super) fn mark_defined(&mut self, register: Register, lanes: Lanes) {
        let undefined = &mut self.undefined[register.index()];
        if undefined.any() {
            *undefined &= !lanes;
        }
    }

    /// Those of `lanes` in which the register's value passes a test.
    #[inline(always)]
    pub(super) fn lanes_where(
        &self,
        register: Register,
        lanes: Lanes,
        test: impl Fn(u32) -> bool + Copy,
    ) -> Lanes {
        lanes.filter_chunks(
            #[inline(always)]
            |chunk| self.chunk(register, chunk).test(test),
        )
    }

    /// Sets the bits of some chunks of `to` from the same chunks of `operands`. With a mask, it
    /// keeps the lanes outside that.
    #[inline(always)]
    pub(super) fn compute<const N: usize>(
        &mut self,
        to: Register,
        operands: [Register; N],
        chunks: Range<usize>,
        mask: Option<&Plane>,
        value: impl Fn([&Chunk; N]) -> Chunk,
    ) {
        let (values, stride) = (&mut self.values[..], self.stride);
        for chunk in chunks {
            let mut inputs = [&Chunk::ZERO; N];
            for (input, register) in inputs.iter_mut().zip(operands) {
                *input = &values[register.index() * stride + chunk];
            }
            let new = value(inputs);
            let old = &mut values[to.index() * stride + chunk];
            match mask {
                Some(mask) => old.blend(&new, &mask[chunk % 4]),
                None => *old = new,
            }
        }
    }

    /// Gives `lanes` defined values, from a chunk of them for each chunk.
    #[inline(always)]
    pub(super) fn define(&mut self, to: Register, lanes: Lanes, values: impl Fn(usize) -> Chunk) {
        for chunk in lanes.chunks() {
            self.chunk_mut(to, chunk)
                .blend(&values(chunk), &Chunk::expand(lanes.chunk(chunk)));
        }
        self.mark_defined(to, lanes);
    }

    /// Makes the moves of an edge in `lanes`. The other lanes are kept only if `keep_others`.
    #[inline(always)]
    pub(super) fn make_moves(
        &mut self,
        moves: &[(Register, Register)],
        lanes: Lanes,
        keep_others: bool,
    ) {
        for chunk in lanes.chunks() {
            let taken = Chunk::expand(lanes.chunk(chunk));
            for &(to, from) in moves {
                let new = *self.chunk(from, chunk);
                if keep_others {
                    self.chunk_mut(to, chunk).blend(&new, &taken)
                } else {
                    *self.chunk_mut(to, chunk) = new
                }
            }
        }
        for &(to, from) in moves {
            self.copy_definedness(to, from, lanes);
        }
    }

    /// Copies the definedness of `lanes`.
    #[inline(always)]
    pub(super) fn copy_definedness(&mut self, to: Register, from: Register, lanes: Lanes) {
        if self.any_undefined([to, from]) {
            self.copy_shadows(to, from, lanes);
        }
    }

    #[inline(never)]
    fn copy_shadows(&mut self, to: Register, from: Register, all: Lanes) {
        let (lanes, kept) = (self.undefined(from) & all, self.undefined(to) & !all);
        self.undefined[to.index()] = kept | lanes;
        for chunk in lanes.chunks() {
            let (to, from, kept) = (
                self.slot(to, chunk),
                self.slot(from, chunk),
                kept.chunk(chunk),
            );
            self.shadows.copy(to, from, kept);
        }
    }

    /// The undefined bits of each lane of a chunk.
    #[inline(always)]
    pub(super) fn undefined_bits(&self, register: Register, chunk: usize) -> Chunk {
        let lanes = self.undefined(register).chunk(chunk);
        self.shadows.bits(self.slot(register, chunk), lanes)
    }

    /// Sets the undefined bits of some lanes of a chunk. In each of them one of `sources` is
    /// undefined, and the first such gives the origin.
    #[inline(always)]
    pub(super) fn derive(
        &mut self,
        to: Register,
        chunk: usize,
        lanes: u32,
        bits: &Chunk,
        sources: &[Register],
    ) {
        if lanes == 0 {
            return;
        }
        let (slot, mut kept) = (
            self.slot(to, chunk),
            self.undefined(to).chunk(chunk) & !lanes,
        );
        let mut rest = lanes & !bits.test(|bits| bits == 0);
        self.undefined[to.index()] =
            self.undefined(to) & !Lanes::of_chunk(chunk, lanes) | Lanes::of_chunk(chunk, rest);
        self.shadows.set_bits(slot, *bits, kept);
        for &source in sources {
            let taken = rest & self.undefined(source).chunk(chunk);
            if taken != 0 {
                self.shadows
                    .copy_origins(slot, self.slot(source, chunk), kept);
                kept |= taken;
                rest &= !taken;
            }
        }
    }

    /// Makes `bits`, of which there are some, the undefined ones of `lanes`.
    #[inline(never)]
    pub(super) fn mark_undefined(&mut self, to: Register, lanes: Lanes, bits: u32, origin: Origin) {
        self.shadows.allocate(self.values.len());
        for chunk in lanes.chunks() {
            let (slot, kept) = (self.slot(to, chunk), !lanes.chunk(chunk));
            self.shadows.set_bits(slot, Chunk::splat(bits), kept);
            self.shadows
                .set_origins(slot, [origin.0; CHUNK_LANES], kept);
        }
        self.undefined[to.index()] |= lanes;
    }

    #[inline(always)]
    fn slot(&self, register: Register, chunk: usize) -> usize {
        register.index() * self.stride + chunk
    }

    #[inline]
    pub(super) fn get_word(&self, register: Register, lane: usize) -> Tracked {
        let mut tracked = Tracked::defined(self.word(register, lane).into());
        if self.undefined(register).has(lane) {
            let slot = self.slot(register, lane / CHUNK_LANES);
            let (undefined, origin) = self.shadows.get(slot, lane % CHUNK_LANES);
            (tracked.value.undefined, tracked.origin) = (undefined.into(), origin);
        }
        tracked
    }

    #[inline]
    pub(super) fn get(&self, scalar: Scalar, lane: usize) -> Tracked {
        let low = self.get_word(scalar.low, lane);
        if scalar.is_wide() {
            Tracked::pair(low, self.get_word(scalar.high, lane))
        } else {
            low
        }
    }

    /// Sets a register to the low word of `tracked`.
    #[inline]
    pub(super) fn put_word(&mut self, register: Register, lane: usize, tracked: Tracked) {
        self.set_word(register, lane, tracked.value.bits as u32);
        let undefined = tracked.value.undefined as u32;
        if undefined == 0 {
            return self.mark_defined(register, Lanes::only(lane));
        }
        self.shadows.allocate(self.values.len());
        let slot = self.slot(register, lane / CHUNK_LANES);
        self.undefined[register.index()] |= Lanes::only(lane);
        self.shadows
            .put(slot, lane % CHUNK_LANES, undefined, tracked.origin);
    }

    #[inline]
    pub(super) fn put(&mut self, scalar: Scalar, lane: usize, tracked: Tracked) {
        self.put_word(scalar.low, lane, tracked);
        if scalar.is_wide() {
            self.put_word(scalar.high, lane, tracked.high());
        }
    }

    pub(super) fn fill(
        &mut self,
        register: Register,
        Constant {
            bits,
            undefined,
            origin,
        }: Constant,
    ) {
        self.plane_mut(register).fill(bits);
        if undefined != 0 {
            let lanes = Lanes::run(0, self.stride * CHUNK_LANES);
            self.mark_undefined(register, lanes, undefined, origin);
        }
    }
}
