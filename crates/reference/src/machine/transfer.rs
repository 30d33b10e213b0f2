//! Loads and stores, which move values between memory and registers.

use super::access::{Addressed, memory_at};
use super::addresses::Addresses;
use super::batch::Run;
use super::fault::OrHalt;
use super::lanes::{Chunk, Lanes, Plane};
use super::placement::{Copies, Home};
use super::race::{Kind, Sifting, Touch};
use crate::arithmetic::Width;
use crate::ir::{Access, Cause, ObjectId, Origin, Register, Storage};

impl Run<'_, '_> {
    /// The origin of what this instruction reads from a part of an object that was never written.
    pub(super) fn unwritten(&self, mut id: ObjectId) -> Origin {
        if let Storage::Same(original) = self.launch.objects[id.index()].storage {
            id = original;
        }
        let site = self.launch.objects[id.index()].declared_at;
        self.origin(Origin::new(site.unwrap_or(self.site), Cause::Unwritten(id)))
    }

    #[inline(always)]
    pub(super) fn load(&mut self, to: Register, access: &Access, sifting: Sifting) -> OrHalt {
        self.require(access.offset, "an address")?;
        let mut rest = self.targets(access.object)?;
        self.registers.mark_defined(to, self.active);
        self.registers.prepare(to, to < self.keep_below);
        let mut polls = false;
        while let Some(target) = self.next_target(access.object.register, &mut rest) {
            let Addressed { inside, in_words } = self.address(access, target, "read")?;
            if inside != target.lanes {
                (self.registers).define(to, target.lanes & !inside, |_| Chunk::ZERO);
                if !inside.any() {
                    continue;
                }
            }
            if !in_words
                || self
                    .load_words(to, access.size, target.id, inside)
                    .is_none()
            {
                self.load_by_lane(to, access.size, target.id, inside);
            }
            let touch = Touch {
                is_uniform: self.has_one_address(access, target.id),
                sifting,
                ..Touch::new(Kind::READ, access.coherence, access.size, inside)
            };
            let racing = self.touch(target.id, touch)?;
            if racing.any() {
                self.spoil(to, access.size, racing);
            }
            if access.volatile || self.placement(target.id).loads_poll {
                self.progress.spun |= target.lanes;
                self.note_polls(target.id, access.size, inside);
                polls = true;
            }
        }
        if polls { self.pause_if_asked() } else { Ok(()) }
    }

    /// Makes what `lanes` have loaded in a race undefined. Its bits stay, so that every run of the
    /// job takes one path.
    #[cold]
    fn spoil(&mut self, to: Register, size: u32, lanes: Lanes) {
        for lane in lanes.iter() {
            let mut word = self.registers.get_word(to, lane);
            (word.value.undefined, word.origin) = (Width(8 * size).ones(), self.racing_value());
            self.registers.put_word(to, lane, word);
        }
    }

    /// Loads values that lie within a word each, unless one is undefined.
    #[inline(always)]
    fn load_words(&mut self, to: Register, size: u32, id: ObjectId, lanes: Lanes) -> Option<()> {
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        let (ones, mut loaded) = (Width(8 * size).ones() as u32, Plane::default());
        let each = &self.worker.addresses;
        Addresses { each, lanes }.load(
            &memory.source(),
            ones,
            &mut self.worker.indices,
            &mut loaded,
        )?;
        self.registers.define(
            to,
            lanes,
            #[inline(always)]
            |chunk| loaded[chunk],
        );
        Some(())
    }

    #[inline(never)]
    fn load_by_lane(&mut self, to: Register, size: u32, id: ObjectId, lanes: Lanes) {
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        let unwritten = self.unwritten(id);
        lanes.each(|lane| {
            let value = memory
                .read(self.worker.lane_addresses()[lane], size)
                .or_from(unwritten);
            self.registers.put_word(to, lane, value);
        });
    }

    #[inline(always)]
    pub(super) fn store(&mut self, from: Register, access: &Access, sifting: Sifting) -> OrHalt {
        self.require(access.offset, "an address")?;
        let mut rest = self.targets(access.object)?;
        while let Some(target) = self.next_target(access.object.register, &mut rest) {
            let Addressed { inside, in_words } = self.address(access, target, "write")?;
            if !inside.any() {
                continue;
            }
            let is_suspected = self.worker.machine.focus.suspects[target.id.index()].any();
            let mut unchanged = Lanes::NONE;
            if in_words && !is_suspected && !self.is_undefined([from]) {
                self.store_words(from, access.size, target.id, inside);
            } else {
                unchanged = self.store_by_lane(from, access.size, target.id, inside);
            }
            let touch = Touch::new(Kind::WRITE, access.coherence, access.size, inside);
            self.touch(
                target.id,
                Touch {
                    unchanged,
                    sifting,
                    ..touch
                },
            )?;
        }
        Ok(())
    }

    /// Stores defined values that lie within a word each.
    #[inline(always)]
    fn store_words(&mut self, from: Register, size: u32, id: ObjectId, lanes: Lanes) {
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        self.registers.fill_chunks(from);
        let (each, values) = (&self.worker.addresses, self.registers.filled(from));
        Addresses { each, lanes }.store_atomically(memory, size, &mut self.worker.indices, values);
    }

    /// Returns the lanes that stored what was there already.
    #[inline(never)]
    fn store_by_lane(&mut self, from: Register, size: u32, id: ObjectId, lanes: Lanes) -> Lanes {
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        let mut unchanged = Lanes::NONE;
        lanes.each(|lane| {
            let value = self.registers.get_word(from, lane);
            if !memory.write(self.worker.lane_addresses()[lane], size, value) {
                unchanged |= Lanes::only(lane);
            }
        });
        unchanged
    }

    #[inline(always)]
    pub(super) fn reset(&mut self, id: ObjectId) {
        let placement = self.placement(id);
        if let Storage::Private(initial) = &self.launch.objects[id.index()].storage
            && let (Home::Group(memory), Copies::Rows { bytes, .. }) =
                (placement.home, placement.copies)
        {
            let (first, count) = ((self.base * bytes) as usize / 4, bytes as usize / 4);
            self.group.memories[memory].initialize_rows(first, count, self.active, initial);
            self.worker.work += count as u64;
        }
    }
}
