//! Loads and stores at an offset that is the same in every lane, of memory that needs no watching.
//!
//! Most reads of constants and of private arrays are such. Each method here does the whole
//! instruction, or does nothing and leaves it to [`super::access`].

use super::batch::Run;
use super::dispatch::Machine;
use super::lanes::{CHUNK_LANES, Chunk};
use super::placement::{Copies, Home};
use super::race::Sifting;
use crate::arithmetic::Width;
use crate::ir::{Access, ObjectId, Register};

/// What is known of an access before it runs.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    offset: Register,
    /// The largest offset that is in bounds, and the bits that an aligned one lacks.
    most: u32,
    low_bits: u32,
    size: u32,
    home: Home,
    /// The address of offset zero.
    start: u32,
    /// For a private object, [`Copies::Rows`].
    rows: Option<(u32, u32)>,
}

impl Direct {
    pub(super) fn new(machine: &Machine, access: &Access, sifting: Sifting) -> Option<Self> {
        let handle = machine.program.known(access.object.register)?;
        let id = ObjectId::near(handle);
        let placement = machine.layout.placements.get(id.index())?;
        let start = placement.start.checked_add(access.displacement)?;
        let is_unwatched = placement.watched.is_none()
            || sifting == Sifting::Needless && !machine.focus.follows_order();
        let is_plain = machine.takes_shortcuts
            && is_unwatched
            && handle == id.handle()
            && !(access.volatile || placement.guarded || placement.polled || placement.loads_poll)
            && access.size.is_power_of_two()
            && start.is_multiple_of(access.size);
        let rows = match placement.copies {
            Copies::One => None,
            Copies::Rows { shift, bytes } if access.size == 4 => Some((shift, bytes)),
            Copies::Rows { .. } | Copies::OneForEachGroup => return None,
        };
        is_plain.then_some(Self {
            offset: access.offset,
            most: placement.most_offset(access)?,
            low_bits: access.alignment.max(access.size) - 1,
            size: access.size,
            home: placement.home,
            start,
            rows,
        })
    }
}

impl Run<'_, '_> {
    /// The address, if it is the same in every lane, defined, aligned and in bounds.
    #[inline(always)]
    fn sole_address(&self, direct: &Direct) -> Option<u32> {
        let offset = self.registers.uniform(direct.offset)?;
        let is_sound = offset <= direct.most && offset & direct.low_bits == 0;
        (is_sound && !self.is_undefined([direct.offset])).then(|| direct.start + offset)
    }

    /// The memory of a private object, and the word of lane 0 in the row of an address.
    #[inline(always)]
    fn row(&self, direct: &Direct, address: u32) -> Option<(usize, usize)> {
        let (Home::Group(memory), (shift, bytes)) = (direct.home, direct.rows?) else {
            return None;
        };
        let is_whole = 1 << shift >= CHUNK_LANES;
        is_whole.then_some((memory, (self.base * bytes + (address << shift)) as usize / 4))
    }

    #[inline(always)]
    pub(super) fn load_directly(&mut self, to: Register, direct: &Direct) -> Option<()> {
        let address = self.sole_address(direct)?;
        let keeps = to < self.keep_below;
        if direct.rows.is_some() {
            let (memory, first) = self.row(direct, address)?;
            let memory = &mut self.group.memories[memory];
            self.registers.prepare(to, keeps);
            for chunk in self.chunks.clone() {
                let (words, undefined) = memory.chunk_at(first + chunk * CHUNK_LANES);
                let mask = &self.mask[chunk % 4];
                (!undefined.meets(mask)).then_some(())?;
                self.registers.set_chunk(to, chunk, &words, keeps.then_some(mask));
            }
        } else {
            let memory = super::access::memory_at(self.worker, self.group, direct.home);
            let (word, undefined) = memory.word_at(address as usize / 4);
            let part = |word: u32| word >> (8 * (address % 4)) & Width(8 * direct.size).ones() as u32;
            (part(undefined) == 0).then_some(())?;
            self.splat(to, part(word));
        }
        self.registers.mark_defined(to, self.active);
        Some(())
    }

    #[inline(always)]
    pub(super) fn store_directly(&mut self, from: Register, direct: &Direct) -> Option<()> {
        let (memory, first) = self.row(direct, self.sole_address(direct)?)?;
        (!self.is_undefined([from])).then_some(())?;
        for chunk in self.chunks.clone() {
            let (words, mask): (&Chunk, _) = (self.registers.chunk(from, chunk), &self.mask[chunk % 4]);
            self.group.memories[memory].set_chunk_at(first + chunk * CHUNK_LANES, words, mask);
        }
        Some(())
    }
}
