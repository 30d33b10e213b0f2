//! The registers of one batch.
//!
//! A register whose lanes all have one value is *uniform*, and keeps only its first chunk. An
//! instruction whose operands are all uniform computes that chunk alone.
//!
//! Each has a set of the lanes in which any bit is undefined. Only those lanes have a shadow that
//! says which bits and why, so defined values pay for one test of a set.

use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Chunks, Lanes, Plane, flat, flat_mut};
use super::shadows::{Origins, Shadows};
use super::tracked::Tracked;
use crate::arithmetic::{Formula, Width};
use crate::ir::{Constant, Origin, Register, Scalar};

/// The [`Slot::spread`] of a register that is not uniform.
const VARIES: usize = BATCH_LANES / CHUNK_LANES - 1;

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Slot {
    undefined: Lanes,
    /// A mask for the index of a chunk. It is zero if the register is uniform.
    spread: usize,
    chunks: Plane,
}

impl Slot {
    #[inline(always)]
    fn chunk(&self, chunk: usize) -> &Chunk {
        &self.chunks[chunk & self.spread & VARIES]
    }

    /// Gives a uniform register all its chunks.
    #[inline(always)]
    fn spread_out(&mut self) {
        let [first, rest @ ..] = &mut self.chunks;
        rest.fill(*first);
        self.spread = VARIES;
    }
}

/// The result and the operands of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Named<const N: usize> {
    to: Register,
    operands: [Register; N],
    /// Where their slots start, in bytes. No instruction then has to work that out.
    to_at: usize,
    operands_at: [usize; N],
    highest: usize,
}

impl<const N: usize> Named<N> {
    #[inline(always)]
    pub(super) fn new(to: Register, operands: [Register; N]) -> Self {
        let (mut operands_at, mut highest) = ([0; N], to.index());
        for n in 0..N {
            operands_at[n] = operands[n].index() * size_of::<Slot>();
            highest = highest.max(operands[n].index());
        }
        Self {
            to,
            operands,
            to_at: to.index() * size_of::<Slot>(),
            operands_at,
            highest,
        }
    }

    #[inline(always)]
    pub(super) fn to(&self) -> Register {
        self.to
    }

    #[inline(always)]
    pub(super) fn operands(&self) -> [Register; N] {
        self.operands
    }
}

pub(super) struct Registers {
    slots: Vec<Slot>,
    /// The chunks that the batch has.
    stride: usize,
    /// The `spread` of a register that is given one value.
    least_spread: usize,
    /// One for each chunk of each register, once any bit has been undefined.
    shadows: Shadows,
}

impl Registers {
    pub(super) const BYTES_OF_EACH: usize = size_of::<Slot>();

    /// Without `has_uniforms`, every register keeps all its chunks.
    pub(super) fn new(count: usize, lanes: usize, has_uniforms: bool) -> Self {
        let spread = if has_uniforms { 0 } else { VARIES };
        Self {
            slots: vec![
                Slot {
                    spread,
                    ..Slot::default()
                };
                count
            ],
            stride: lanes.div_ceil(CHUNK_LANES),
            least_spread: spread,
            shadows: Shadows::default(),
        }
    }

    #[inline(always)]
    pub(super) fn chunk(&self, register: Register, chunk: usize) -> &Chunk {
        self.slots[register.index()].chunk(chunk)
    }

    #[inline(always)]
    pub(super) fn chunk_mut(&mut self, register: Register, chunk: usize) -> &mut Chunk {
        self.prepare(register, true);
        &mut self.slots[register.index()].chunks[chunk & VARIES]
    }

    /// A chunk of each of two registers, of which the result has been prepared. `None` if they are one.
    #[inline(always)]
    pub(super) fn operand_and_result(
        &mut self,
        operand: Register,
        to: Register,
        chunk: usize,
    ) -> Option<(&Chunk, &mut Chunk)> {
        let [operand, to] = self
            .slots
            .get_disjoint_mut([operand.index(), to.index()])
            .ok()?;
        Some((operand.chunk(chunk), &mut to.chunks[chunk & VARIES]))
    }

    /// Lets the lanes of a register differ. Its value is lost, unless it `keeps` that.
    #[inline(always)]
    pub(super) fn prepare(&mut self, register: Register, keeps: bool) {
        let slot = &mut self.slots[register.index()];
        if keeps && slot.spread == 0 {
            slot.spread_out();
        }
        slot.spread = VARIES;
    }

    /// Sets the bits of a chunk of a register that has been prepared. With a mask, it keeps the lanes
    /// outside that.
    #[inline(always)]
    pub(super) fn set_chunk(
        &mut self,
        to: Register,
        chunk: usize,
        new: &Chunk,
        mask: Option<&Chunk>,
    ) {
        let old = &mut self.slots[to.index()].chunks[chunk & VARIES];
        match mask {
            Some(mask) => old.blend(new, mask),
            None => *old = *new,
        }
    }

    /// The value of every lane, if the register is known to be uniform.
    #[inline(always)]
    pub(super) fn uniform(&self, register: Register) -> Option<u32> {
        let slot = &self.slots[register.index()];
        (slot.spread == 0).then_some(slot.chunks[0].0[0])
    }

    /// Sets the bits of every lane.
    #[inline(always)]
    pub(super) fn splat(&mut self, to: Register, bits: u32) {
        let slot = &mut self.slots[to.index()];
        (slot.spread, slot.chunks[0]) = (0, Chunk::splat(bits));
        if self.least_spread != 0 {
            self.prepare(to, true);
        }
    }

    /// Gives each run of `length` lanes the next of `values`, of which there are some.
    pub(super) fn set_runs(
        &mut self,
        to: Register,
        length: usize,
        values: impl Iterator<Item = u32> + Clone,
    ) {
        let first = values.clone().next().unwrap_or(0);
        if values.clone().all(|value| value == first) {
            return self.splat(to, first);
        }
        self.prepare(to, false);
        let lanes = flat_mut(self.plane_mut(to));
        for (run, value) in lanes.chunks_exact_mut(length).zip(values) {
            run.fill(value);
        }
    }

    /// Gives the first lanes these defined values.
    #[inline(always)]
    pub(super) fn set_lanes(&mut self, to: Register, values: &[u32]) {
        self.slots[to.index()].undefined = Lanes::NONE;
        if values.iter().fold(0, |all, value| all | value ^ values[0]) == 0 {
            return self.splat(to, values[0]);
        }
        self.prepare(to, false);
        let lanes = flat_mut(self.plane_mut(to));
        match values.first_chunk() {
            Some(whole) => *lanes = *whole,
            None => lanes[..values.len()].copy_from_slice(values),
        }
    }

    /// The bits of every lane.
    #[inline(always)]
    pub(super) fn plane(&mut self, register: Register) -> &[u32; BATCH_LANES] {
        self.prepare(register, true);
        flat(&self.slots[register.index()].chunks)
    }

    /// Those of a register that has been prepared.
    #[inline(always)]
    pub(super) fn plane_mut(&mut self, register: Register) -> &mut Plane {
        &mut self.slots[register.index()].chunks
    }

    /// Fills every chunk of a register for [`Self::filled`]. One that is uniform stays so.
    #[inline(always)]
    pub(super) fn fill_chunks(&mut self, register: Register) {
        let slot = &mut self.slots[register.index()];
        if slot.spread == 0 {
            slot.spread_out();
            slot.spread = 0;
        }
    }

    #[inline(always)]
    pub(super) fn filled(&self, register: Register) -> &Plane {
        &self.slots[register.index()].chunks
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
        self.slots[register.index()].undefined
    }

    /// The lanes in which any of these has an undefined bit.
    #[inline(always)]
    pub(super) fn undefined_in<const N: usize>(&self, registers: [Register; N]) -> Lanes {
        let mut undefined = Lanes::NONE;
        if !self.shadows.is_empty() {
            for register in registers {
                undefined |= self.undefined(register);
            }
        }
        undefined
    }

    /// The same, for the registers of an instruction.
    #[inline(always)]
    pub(super) fn undefined_among<const N: usize>(&self, named: &Named<N>) -> Lanes {
        assert!(named.highest < self.slots.len());
        // SAFETY: no register of `named` is above its `highest`.
        let of = |at: usize| unsafe { (*self.slots.as_ptr().byte_add(at)).undefined };
        (named.operands_at.iter()).fold(of(named.to_at), |all, &at| all | of(at))
    }

    /// Whether any bit has ever been undefined.
    #[inline(always)]
    pub(super) fn has_shadows(&self) -> bool {
        !self.shadows.is_empty()
    }

    #[inline(always)]
    pub(super) fn mark_defined(&mut self, register: Register, lanes: Lanes) {
        let undefined = &mut self.slots[register.index()].undefined;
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
        if let Some(value) = self.uniform(register) {
            return if test(value) { lanes } else { Lanes::NONE };
        }
        let chunks = &self.slots[register.index()].chunks;
        lanes.filter_chunks(
            #[inline(always)]
            |chunk| chunks[chunk].test(test),
        )
    }

    /// Sets the bits of some chunks of a result from the same chunks of its operands. With a mask, it
    /// keeps the lanes outside that.
    #[inline(always)]
    pub(super) fn compute<const N: usize>(
        &mut self,
        named: &Named<N>,
        chunks: Chunks,
        mask: Option<&Plane>,
        value: impl Fn([&Chunk; N]) -> Chunk,
    ) {
        assert!(named.highest < self.slots.len());
        let slots = self.slots.as_mut_ptr();
        // SAFETY: no register of `named` is above its `highest`, and a chunk's index is masked. The
        // result may be an operand too, so no reference to either lasts while the other is used.
        // Checked indices took a third of the time of an instruction.
        unsafe {
            let to = slots.byte_add(named.to_at);
            if mask.is_some() && (*to).spread == 0 {
                (*to).spread_out();
            }
            let (mut from, mut spreads, mut spread) = ([to; N], [0; N], 0);
            for n in 0..N {
                from[n] = slots.byte_add(named.operands_at[n]);
                spreads[n] = (*from[n]).spread;
                spread |= spreads[n];
            }
            if mask.is_none() {
                (*to).spread = spread;
            }
            // The result may replace a uniform operand, whose chunk is therefore overwritten last.
            for chunk in if mask.is_none() && spread == 0 {
                Chunks::FIRST
            } else {
                chunks
            }
            .rev()
            {
                let mut inputs = [&Chunk::ZERO; N];
                for n in 0..N {
                    inputs[n] = &(*from[n]).chunks[chunk & spreads[n] & VARIES];
                }
                let new = value(inputs);
                match mask {
                    Some(mask) => (*to).chunks[chunk & VARIES].blend(&new, &mask[chunk & VARIES]),
                    None => (*to).chunks[chunk & VARIES] = new,
                }
            }
        }
    }

    /// The same without a mask, by a formula on words. It does nothing, and returns false, unless the
    /// operands are uniform or `is_wide` says that every chunk is to be computed.
    #[inline(always)]
    pub(super) fn compute_quickly(
        &mut self,
        named: &Named<3>,
        is_wide: bool,
        formula: impl Formula,
    ) -> bool {
        assert!(named.highest < self.slots.len());
        let slots = self.slots.as_mut_ptr();
        // SAFETY: as above. An operand's step is one chunk, or zero if it is uniform.
        unsafe {
            let to = slots.byte_add(named.to_at);
            let operand = |n: usize| {
                let slot = slots.byte_add(named.operands_at[n]);
                (
                    (&raw const (*slot).chunks).cast::<Chunk>(),
                    (*slot).spread & 1,
                )
            };
            let ((a, a_step), (b, b_step), (c, c_step)) = (operand(0), operand(1), operand(2));
            if a_step | b_step | c_step == 0 {
                let word = |chunk: *const Chunk| u64::from((*chunk).0[0]);
                let bits = formula(Width::WORD, word(a), word(b), word(c));
                ((*to).spread, (*to).chunks[0]) = (0, Chunk::splat(bits as u32));
                return true;
            } else if !is_wide {
                return false;
            }
            (*to).spread = VARIES;
            for chunk in (0..=VARIES).rev() {
                let inputs = [
                    &*a.add(chunk * a_step),
                    &*b.add(chunk * b_step),
                    &*c.add(chunk * c_step),
                ];
                (*to).chunks[chunk] = Chunk::apply(formula, Width::WORD, inputs);
            }
        }
        true
    }

    /// Computes every lane, and reads the operands only once. It does nothing, and returns false, if
    /// they are all uniform, or if `test` holds of them in any lane.
    #[inline(always)]
    pub(super) fn compute_unless(
        &mut self,
        named: &Named<3>,
        formula: impl Formula,
        test: impl Formula,
    ) -> bool {
        let [a, b, c] = self.operand_slots(named);
        if a.spread | b.spread | c.spread == 0 {
            return false;
        }
        let (mut results, mut found) = (Plane::default(), Chunk::ZERO);
        for (chunk, result) in results.iter_mut().enumerate() {
            let operands = [a.chunk(chunk), b.chunk(chunk), c.chunk(chunk)];
            let holds = Chunk::apply(test, Width::WORD, operands);
            found = Chunk::from_fn(|lane| found.0[lane] | holds.0[lane]);
            *result = Chunk::apply(formula, Width::WORD, operands);
        }
        if found.union() != 0 {
            return false;
        }
        let to = &mut self.slots[named.to.index()];
        (to.spread, to.chunks) = (VARIES, results);
        true
    }

    #[inline(always)]
    fn operand_slots(&self, named: &Named<3>) -> [&Slot; 3] {
        let slot = |place: usize| &self.slots[named.operands[place].index()];
        [slot(0), slot(1), slot(2)]
    }

    /// Whether a test of an instruction's operands holds in any lane of a mask, within some chunks.
    #[inline(always)]
    pub(super) fn holds_anywhere(
        &self,
        named: &Named<3>,
        (chunks, mask): (Chunks, &Plane),
        test: impl Formula,
    ) -> bool {
        let [a, b, c] = self.operand_slots(named);
        let mut found = Chunk::ZERO;
        for chunk in chunks {
            let operands = [a.chunk(chunk), b.chunk(chunk), c.chunk(chunk)];
            found.include(
                &Chunk::apply(test, Width::WORD, operands),
                &mask[chunk & VARIES],
            );
        }
        found.union() != 0
    }

    /// The same as [`Self::compute_quickly`] for one lane, and whatever the mask. It does nothing if the result is uniform.
    #[inline(always)]
    pub(super) fn compute_lane(
        &mut self,
        named: &Named<3>,
        lane: usize,
        formula: impl Formula,
    ) -> bool {
        let word = |n: usize| u64::from(self.word(named.operands[n], lane));
        let bits = formula(Width::WORD, word(0), word(1), word(2)) as u32;
        let to = &mut self.slots[named.to.index()];
        if to.spread != 0 {
            to.chunks[lane / CHUNK_LANES % 4].0[lane % CHUNK_LANES] = bits;
        }
        to.spread != 0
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

    /// Copies the definedness of `lanes`.
    #[inline(always)]
    pub(super) fn copy_definedness(&mut self, to: Register, from: Register, lanes: Lanes) {
        if (self.undefined_in([to, from]) & lanes).any() {
            self.copy_shadows(to, from, lanes);
        }
    }

    #[inline(never)]
    fn copy_shadows(&mut self, to: Register, from: Register, all: Lanes) {
        let (lanes, kept) = (self.undefined(from) & all, self.undefined(to) & !all);
        self.slots[to.index()].undefined = kept | lanes;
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

    /// For some lanes of a chunk, the origin of the first of `sources` that is undefined there.
    #[inline(always)]
    pub(super) fn first_origins(
        &self,
        chunk: usize,
        mut lanes: u32,
        sources: &[Register],
    ) -> Origins {
        let mut origins = Origins::default();
        for &source in sources {
            let taken = lanes & self.undefined(source).chunk(chunk);
            if taken != 0 {
                origins.blend(self.shadows.origins(self.slot(source, chunk)), taken);
                lanes &= !taken;
            }
        }
        origins
    }

    /// Sets the undefined bits of some lanes of a chunk, and their origins.
    #[inline(always)]
    pub(super) fn set_undefined(
        &mut self,
        to: Register,
        (chunk, lanes): (usize, u32),
        bits: &Chunk,
        origins: &Origins,
    ) {
        let undefined = self.undefined(to) & !Lanes::of_chunk(chunk, lanes);
        let added = Lanes::of_chunk(chunk, lanes & !bits.test(|bits| bits == 0));
        self.slots[to.index()].undefined = undefined | added;
        (self.shadows).set(self.slot(to, chunk), *bits, origins, undefined.chunk(chunk));
    }

    /// Makes `bits`, of which there are some, the undefined ones of `lanes`.
    #[inline(never)]
    pub(super) fn mark_undefined(&mut self, to: Register, lanes: Lanes, bits: u32, origin: Origin) {
        self.shadows.allocate(self.slots.len() * self.stride);
        for chunk in lanes.chunks() {
            let (slot, kept) = (self.slot(to, chunk), !lanes.chunk(chunk));
            (self.shadows).set(slot, Chunk::splat(bits), &Origins::splat(origin), kept);
        }
        self.slots[to.index()].undefined |= lanes;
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
        self.shadows.allocate(self.slots.len() * self.stride);
        let slot = self.slot(register, lane / CHUNK_LANES);
        self.slots[register.index()].undefined |= Lanes::only(lane);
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
        self.splat(register, bits);
        if undefined != 0 {
            let lanes = Lanes::run(0, self.stride * CHUNK_LANES);
            self.mark_undefined(register, lanes, undefined, origin);
        }
    }
}
