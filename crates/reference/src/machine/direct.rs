//! Loads and stores of an object that is known before the program runs, where nothing is amiss.
//!
//! Each method here gives `None` at anything unusual, having done nothing that matters, and leaves
//! the instruction to [`super::transfer`].

use super::access::memory_at;
use super::batch::Run;
use super::dispatch::Machine;
use super::fault::OrHalt;
use super::lanes::{CHUNK_LANES, Chunk};
use super::offsets::{Offsets, Word};
use super::placement::{Copies, Home};
use super::race::{Kind, Sifting, Touch};
use crate::arithmetic::Width;
use crate::ir::{Access, Coherence, ObjectId, Register};

/// What is known of an access before it runs.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    id: ObjectId,
    offset: Register,
    /// The largest offset that is in bounds, and the bits that an aligned one lacks.
    most: u32,
    low_bits: u32,
    size: u32,
    home: Home,
    /// The address of offset zero, for each chunk of a batch.
    starts: [u32; 4],
    copies: Copies,
    /// Where the sieve must see the access.
    sifted: Option<Coherence>,
}

impl Direct {
    pub(super) fn new(machine: &Machine, access: &Access, sifting: Sifting) -> Option<Self> {
        let handle = machine.program.known(access.object.register)?;
        let id = ObjectId::near(handle);
        let placement = machine.layout.placements.get(id.index())?;
        let start = placement.start.checked_add(access.displacement)?;
        let is_plain = machine.takes_shortcuts
            && handle == id.handle()
            && !(placement.watched.is_some() && machine.focus.follows_order())
            && !(access.volatile || placement.guarded || placement.polled || placement.loads_poll)
            && access.size.is_power_of_two()
            && start.is_multiple_of(access.size);
        let starts = match (placement.copies, &placement.lane_starts) {
            (Copies::One, _) => [start; 4],
            (Copies::Rows { shift, .. }, _) if access.size == 4 && 1 << shift >= CHUNK_LANES => {
                [start; 4]
            }
            (Copies::OneForEachGroup, Some(starts))
                if machine.packing.stride >= CHUNK_LANES as u32 =>
            {
                starts
                    .each_ref()
                    .map(|chunk| start.wrapping_add(chunk.0[0]))
            }
            _ => return None,
        };
        let is_sifted = placement.watched.is_some() && sifting == Sifting::Needed;
        is_plain.then_some(Self {
            id,
            offset: access.offset,
            most: placement.most_offset(access)?,
            low_bits: access.alignment.max(access.size) - 1,
            size: access.size,
            home: placement.home,
            starts,
            copies: placement.copies,
            sifted: is_sifted.then_some(access.coherence),
        })
    }

    #[inline(always)]
    fn ones(&self) -> u32 {
        Width(8 * self.size).ones() as u32
    }
}

impl Run<'_, '_> {
    /// The offset, if it is the same in every lane, aligned and in bounds.
    #[inline(always)]
    fn sole_offset(&self, direct: &Direct) -> Option<u32> {
        let offset = self.registers.uniform(direct.offset)?;
        (offset <= direct.most && offset & direct.low_bits == 0).then_some(offset)
    }

    /// For a private object, its memory, and lane 0's word in the row that every lane uses.
    #[inline(always)]
    fn row(&self, direct: &Direct) -> Option<(usize, usize)> {
        let (Home::Group(memory), Copies::Rows { shift, bytes }) = (direct.home, direct.copies)
        else {
            return None;
        };
        let address = direct.starts[0] + self.sole_offset(direct)?;
        Some((
            memory,
            (self.base * bytes + (address << shift)) as usize / 4,
        ))
    }

    #[inline(always)]
    pub(super) fn load_directly(&mut self, to: Register, direct: &Direct) -> Option<OrHalt> {
        (!self.is_undefined([direct.offset])).then_some(())?;
        let sole = self
            .sole_offset(direct)
            .filter(|_| direct.copies == Copies::One);
        if let Some(address) = sole.map(|offset| direct.starts[0] + offset) {
            let memory = memory_at(self.worker, self.group, direct.home);
            let (word, undefined) = memory.word_at(address as usize / 4);
            let part = |word: u32| word >> (8 * (address % 4)) & direct.ones();
            (part(undefined) == 0).then_some(())?;
            self.splat(to, part(word));
        } else {
            self.registers.prepare(to, to < self.keep_below);
            match direct.copies {
                Copies::Rows { .. } => self.load_row(to, direct)?,
                Copies::One | Copies::OneForEachGroup => self.load_chunks(to, direct)?,
            }
        }
        self.registers.mark_defined(to, self.active);
        Some(self.sift(direct, Kind::READ))
    }

    #[inline(always)]
    fn load_row(&mut self, to: Register, direct: &Direct) -> Option<()> {
        let (memory, first) = self.row(direct)?;
        for chunk in self.chunks.clone() {
            let (words, shadow) = self.group.memories[memory].plain();
            let of = |words: &[u32]| Chunk::of(&words[first + chunk * CHUNK_LANES..]);
            let (words, undefined) = (of(words), of(shadow));
            (!undefined.meets(&self.mask[chunk % 4])).then_some(())?;
            self.set_chunk(to, chunk, &words);
        }
        Some(())
    }

    #[inline(always)]
    fn load_chunks(&mut self, to: Register, direct: &Direct) -> Option<()> {
        for chunk in self.chunks.clone() {
            let (offsets, results) = self
                .registers
                .operand_and_result(direct.offset, to, chunk)?;
            let lanes = (self.active.chunk(chunk), &self.mask[chunk % 4]);
            let offsets = Offsets::new(offsets, lanes, direct.most, direct.low_bits)?;
            let start = direct.starts[chunk % 4];
            match direct.home {
                Home::Group(memory) => {
                    let (words, shadow) = self.group.memories[memory].plain();
                    load(&offsets, (words, Some(shadow)), start, direct, results)?;
                }
                Home::Device(memory) => {
                    let memory = self.worker.machine.memories[memory];
                    load(
                        &offsets,
                        (memory.words(), memory.shadow()),
                        start,
                        direct,
                        results,
                    )?;
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    pub(super) fn store_directly(&mut self, from: Register, direct: &Direct) -> Option<OrHalt> {
        (!self.is_undefined([from, direct.offset])).then_some(())?;
        if let Copies::Rows { .. } = direct.copies {
            return self.store_row(from, direct).map(Ok);
        }
        // A store that stops part of the way is made again, in the same order.
        for chunk in self.chunks.clone() {
            let offsets = self.registers.chunk(direct.offset, chunk);
            let values = self.registers.chunk(from, chunk);
            let lanes = (self.active.chunk(chunk), &self.mask[chunk % 4]);
            let offsets = Offsets::new(offsets, lanes, direct.most, direct.low_bits)?;
            let start = direct.starts[chunk % 4];
            match direct.home {
                Home::Group(memory) => {
                    let (words, shadow) = self.group.memories[memory].plain();
                    offsets.store(words, start, direct.ones(), values);
                    offsets.store(shadow, start, direct.ones(), &Chunk::ZERO);
                }
                Home::Device(memory) => {
                    let memory = self.worker.machine.memories[memory];
                    offsets.store_atomically(memory, start, direct.size, values);
                }
            }
        }
        Some(self.sift(direct, Kind::WRITE))
    }

    #[inline(always)]
    fn store_row(&mut self, from: Register, direct: &Direct) -> Option<()> {
        let (memory, first) = self.row(direct)?;
        for chunk in self.chunks.clone() {
            let (words, shadow) = self.group.memories[memory].plain();
            for (cells, new) in [
                (words, self.registers.chunk(from, chunk)),
                (shadow, &Chunk::ZERO),
            ] {
                let cells = &mut cells[first + chunk * CHUNK_LANES..][..CHUNK_LANES];
                let mut old = Chunk::of(cells);
                old.blend(new, &self.mask[chunk % 4]);
                cells.copy_from_slice(&old.0);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn sift(&mut self, direct: &Direct, kind: Kind) -> OrHalt {
        let Some(coherence) = direct.sifted else {
            return Ok(());
        };
        for chunk in self.chunks.clone() {
            let (offsets, start) = (
                self.registers.chunk(direct.offset, chunk),
                direct.starts[chunk % 4],
            );
            self.worker.addresses[chunk % 4] =
                Chunk::from_fn(|lane| offsets.0[lane].wrapping_add(start));
        }
        let touch = Touch {
            is_uniform: direct.copies == Copies::One
                && self.registers.uniform(direct.offset).is_some(),
            ..Touch::new(kind, coherence, direct.size, self.active)
        };
        self.touch(direct.id, touch).map(drop)
    }
}

/// `None` if anything that it loads is undefined.
#[inline(always)]
fn load<W: Word>(
    offsets: &Offsets,
    (words, shadow): (&[W], Option<&[W]>),
    start: u32,
    direct: &Direct,
    results: &mut Chunk,
) -> Option<()> {
    offsets
        .is_zero(shadow, start, direct.ones())
        .then_some(())?;
    offsets.load(words, start, direct.ones(), results);
    Some(())
}
