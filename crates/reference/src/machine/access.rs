//! Loads and stores: finding each lane's object and address, and checking its bounds.

use std::sync::atomic::Ordering::Relaxed;

use pipeline::finding::FindingKind;

use super::batch::Run;
use super::dispatch::Worker;
use super::fault::{OrHalt, Relation};
use super::group::GroupState;
use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes, each_in_chunk_unrolled};
use super::memory::Memory;
use super::placement::{Home, Placement};
use super::race::{Kind, Touch};
use crate::arithmetic::{WILD, Width};
use crate::ir::{Access, Cause, Handle, ObjectId, Origin, Register, Storage};

pub(super) const BOUNDS_RULE: &str =
    "an access must lie within its object, and within each array that it indexes";

/// The lanes of an instruction that refer to one object.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub id: ObjectId,
    pub handle: u32,
    pub lanes: Lanes,
}

/// How the lanes of a target fare.
pub(super) struct Addressed {
    pub inside: Lanes,
    /// Each lane that is inside accesses one whole word.
    pub words: bool,
}

#[inline(always)]
pub(super) fn memory_at<'m>(worker: &Worker<'m>, group: &'m GroupState, home: Home) -> &'m Memory {
    match home {
        Home::Device(index) => worker.machine.memories[index],
        Home::Group(index) => &group.memories[index],
    }
}

impl Worker<'_> {
    #[inline(always)]
    pub(super) fn lane_addresses(&self) -> &[u32; BATCH_LANES] {
        bytemuck::cast_ref(&self.addresses)
    }

    #[inline(always)]
    pub(super) fn set_address(&mut self, lane: usize, address: u32) {
        self.addresses[lane / CHUNK_LANES].0[lane % CHUNK_LANES] = address;
    }
}

impl<'a> Run<'_, 'a> {
    #[inline(always)]
    pub(super) fn placement(&self, id: ObjectId) -> &'a Placement {
        &self.worker.machine.layout.placements[id.index()]
    }

    /// Checks a handle, and returns the lanes that have yet to be given to [`Self::next_target`].
    #[inline(always)]
    pub(super) fn targets(&self, handle: Handle) -> OrHalt<Lanes> {
        self.require(handle.register, "the choice of an object")?;
        if handle.must_be_uniform {
            self.check_uniform(handle.register)?;
        }
        Ok(self.active)
    }

    /// Takes from `rest` the lanes that refer to the same object as its first.
    #[inline(always)]
    pub(super) fn next_target(&self, register: Register, rest: &mut Lanes) -> Option<Target> {
        let handle = self.registers.word(register, rest.first()?);
        let is_constant = (Register::FIXED..self.program.first_variable.0).contains(&register.0);
        let lanes = if is_constant {
            *rest
        } else {
            self.registers
                .lanes_where(register, *rest, |other| other == handle)
        };
        *rest &= !lanes;
        let id = Some(ObjectId::near(handle)).filter(|id| id.index() < self.program.objects.len());
        Some(Target {
            id: id.unwrap_or(ObjectId::NULL),
            handle,
            lanes,
        })
    }

    #[inline(never)]
    fn check_uniform(&self, register: Register) -> OrHalt {
        for mut subgroup in self.active.split(self.program.shape.subgroup_size as usize) {
            let (Some(one), Some(other)) = (
                self.next_target(register, &mut subgroup),
                self.next_target(register, &mut subgroup),
            ) else {
                continue;
            };
            let rule = "a descriptor that differs within a subgroup must be marked: by the NonUniform decoration on the operand in SPIR-V, by NonUniformResourceIndex in DXIL";
            let [first, second] = [one, other].map(|target| target.lanes.first().unwrap_or(0));
            self.report(FindingKind::NonUniformIndex, second, rule, || {
                let message = format!(
                    "another invocation of the subgroup chooses {}",
                    self.name(one.id)
                );
                (
                    format!(
                        "{} is chosen by an index that is not marked as non-uniform",
                        self.name(other.id)
                    ),
                    Some(Relation::Other {
                        message,
                        point: self.point(first),
                    }),
                )
            })?;
        }
        Ok(())
    }

    pub(super) fn name(&self, id: ObjectId) -> String {
        let name = &self.program.objects[id.index()].name;
        if id <= ObjectId::UNBOUND {
            name.clone()
        } else {
            format!("`{name}`")
        }
    }

    /// Fills in the addresses of a target's lanes, and reports those that are out of bounds.
    #[inline(always)]
    pub(super) fn address(
        &mut self,
        access: &Access,
        target: Target,
        verb: &'static str,
    ) -> OrHalt<Addressed> {
        let placement = self.placement(target.id);
        let room = placement
            .size
            .checked_sub(access.displacement.saturating_add(access.size));
        let Some(most) = room.filter(|_| target.handle == target.id.handle()) else {
            self.report_outside(access, target, target.lanes, verb)?;
            return Ok(Addressed {
                inside: Lanes::NONE,
                words: false,
            });
        };
        let start = placement.start + access.displacement;
        let (mut faulty, mut within_words) = (0, 0);
        for chunk in target.lanes.chunks() {
            let (offsets, taken) = (
                self.registers.chunk(access.offset, chunk),
                target.lanes.chunk(chunk),
            );
            let low_bits = access.alignment - 1;
            faulty |= taken & offsets.test(|offset| (offset > most) | (offset & low_bits != 0));
            if access.alignment < 4 {
                within_words |= taken & offsets.test(|offset| offset % 4 != 0);
            }
            self.worker.addresses[chunk] =
                Chunk::from_fn(|lane| offsets.0[lane].wrapping_add(start));
            if placement.lane_stride != 0 {
                let (positions, addresses) = (
                    self.registers.chunk(Register::POSITION, chunk),
                    &mut self.worker.addresses[chunk],
                );
                *addresses = Chunk::from_fn(|lane| {
                    addresses.0[lane]
                        .wrapping_add(positions.0[lane].wrapping_mul(placement.lane_stride))
                });
            }
        }
        let mut inside = target.lanes;
        if faulty != 0 {
            inside = self.check_each_lane(access, target, most, verb)?;
        }
        Ok(Addressed {
            inside,
            words: access.size == 4 && start.is_multiple_of(4) && faulty | within_words == 0,
        })
    }

    /// Returns the lanes that are in bounds.
    #[inline(never)]
    fn check_each_lane(
        &self,
        access: &Access,
        target: Target,
        most: u32,
        verb: &'static str,
    ) -> OrHalt<Lanes> {
        let outside = self
            .registers
            .lanes_where(access.offset, target.lanes, |offset| offset > most);
        self.report_outside(access, target, outside, verb)?;
        let inside = target.lanes & !outside;
        if let Some(lane) = self
            .registers
            .lanes_where(access.offset, inside, |offset| {
                offset % access.alignment != 0
            })
            .first()
        {
            let rule = "an address must be a multiple of the alignment that its access has";
            self.report(FindingKind::UndefinedOperation, lane, rule, || {
                let (offset, name) = (
                    self.registers.word(access.offset, lane),
                    self.name(target.id),
                );
                (
                    format!(
                        "a {verb} at offset {offset} of {name} is not aligned to {} bytes",
                        access.alignment
                    ),
                    None,
                )
            })?;
        }
        Ok(inside)
    }

    #[inline(never)]
    fn report_outside(
        &self,
        access: &Access,
        target: Target,
        lanes: Lanes,
        verb: &'static str,
    ) -> OrHalt {
        let object = &self.program.objects[target.id.index()];
        let lanes = match (object.robust, object.checks_indices) {
            (false, _) => lanes,
            (true, true) => (self.registers).lanes_where(access.offset, lanes, |it| it & WILD != 0),
            (true, false) => Lanes::NONE,
        };
        let Some(lane) = lanes.first() else {
            return Ok(());
        };
        self.report_in((FindingKind::OutOfBounds, target.id), lane, BOUNDS_RULE, || {
            let (offset, name) = (
                self.registers.word(access.offset, lane),
                self.name(target.id),
            );
            let far = i64::from(target.handle.wrapping_sub(target.id.handle()) as i32) << 32;
            let message = if target.id <= ObjectId::UNBOUND {
                format!("a {verb} through {name}")
            } else if far == 0 && offset & WILD != 0 {
                format!(
                    "a {verb} of {name} uses the index {}, which is outside its array",
                    (offset << 1) as i32 >> 1
                )
            } else {
                let offset = far + i64::from(offset) + i64::from(access.displacement);
                format!(
                    "a {verb} of {} bytes at offset {offset} is outside {name}, which has {} bytes",
                    access.size, object.size
                )
            };
            (message, None)
        })
    }

    /// The origin of what this instruction reads from a part of an object that was never written.
    pub(super) fn unwritten(&self, id: ObjectId) -> Origin {
        Origin::new(self.program.dispatch, self.site, Cause::Unwritten(id))
    }

    #[inline(always)]
    pub(super) fn load(&mut self, to: Register, access: &Access) -> OrHalt {
        self.require(access.offset, "an address")?;
        let mut rest = self.targets(access.object)?;
        self.registers.mark_defined(to, self.active);
        let mut polls = false;
        while let Some(target) = self.next_target(access.object.register, &mut rest) {
            let Addressed { inside, words } = self.address(access, target, "read")?;
            (target.lanes & !inside).each(|lane| self.registers.set_word(to, lane, 0));
            if !inside.any() {
                continue;
            }
            if !(words && self.load_words(to, target.id, inside)) {
                self.load_by_lane(to, access.size, target.id, inside);
            }
            let touch = Touch::new(Kind::READ, access.coherence, access.size, inside);
            let racing = self.touch(target.id, touch)?;
            if racing.any() {
                self.spoil(to, access.size, racing);
            }
            if access.volatile || self.placement(target.id).loads_poll {
                self.spun |= target.lanes;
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

    /// Loads the bits of whole words, and says whether all of them are defined.
    #[inline(always)]
    fn load_words(&mut self, to: Register, id: ObjectId, lanes: Lanes) -> bool {
        let memory = memory_at(self.worker, self.group, self.placement(id).home);
        let values = memory.words();
        let shadow = memory.shadow().map(|shadow| &shadow[..values.len()]);
        let mut undefined = 0;
        for chunk in lanes.chunks() {
            let (addresses, taken) = (&self.worker.addresses[chunk], lanes.chunk(chunk));
            let results = self.registers.chunk_mut(to, chunk);
            let leader = addresses.0[taken.trailing_zeros() as usize % CHUNK_LANES];
            let mut read = |address: u32| {
                let word = address as usize / 4;
                undefined |= shadow.map_or(0, |shadow| shadow[word].load(Relaxed));
                values[word].load(Relaxed)
            };
            if taken != 0 && taken & addresses.test(|address| address != leader) == 0 {
                results.blend(&Chunk::splat(read(leader)), &Chunk::expand(taken));
            } else {
                each_in_chunk_unrolled(
                    taken,
                    #[inline(always)]
                    |lane| results.0[lane] = read(addresses.0[lane]),
                );
            }
        }
        undefined == 0
    }

    #[inline(never)]
    fn load_by_lane(&mut self, to: Register, size: u32, id: ObjectId, lanes: Lanes) {
        let memory = memory_at(self.worker, self.group, self.placement(id).home);
        let unwritten = self.unwritten(id);
        lanes.each(|lane| {
            let value = memory
                .read(self.worker.lane_addresses()[lane], size)
                .or_from(unwritten);
            self.registers.put_word(to, lane, value);
        });
    }

    #[inline(always)]
    pub(super) fn store(&mut self, from: Register, access: &Access) -> OrHalt {
        self.require(access.offset, "an address")?;
        let mut rest = self.targets(access.object)?;
        while let Some(target) = self.next_target(access.object.register, &mut rest) {
            let Addressed { inside, words } = self.address(access, target, "write")?;
            if !inside.any() {
                continue;
            }
            let memory = memory_at(self.worker, self.group, self.placement(target.id).home);
            let addresses = self.worker.lane_addresses();
            let mut unchanged = Lanes::NONE;
            if words && !(self.registers.undefined(from) & inside).any() {
                let (values, cells, shadow) =
                    (self.registers.plane(from), memory.words(), memory.shadow());
                let mut flips = [Chunk::ZERO; BATCH_LANES / CHUNK_LANES];
                let flipped: &mut [u32; BATCH_LANES] = bytemuck::cast_mut(&mut flips);
                inside.each_unrolled(
                    #[inline(always)]
                    |lane| {
                        let word = addresses[lane] as usize / 4;
                        flipped[lane] = cells[word].load(Relaxed) ^ values[lane];
                        cells[word].store(values[lane], Relaxed);
                        if let Some(shadow) = shadow {
                            flipped[lane] |= shadow[word].load(Relaxed);
                            shadow[word].store(0, Relaxed);
                        }
                    },
                );
                unchanged = inside.filter_chunks(
                    #[inline(always)]
                    |chunk| flips[chunk].test(|bits| bits == 0),
                );
            } else {
                for lane in inside.iter() {
                    if !memory.write(
                        addresses[lane],
                        access.size,
                        self.registers.get_word(from, lane),
                    ) {
                        unchanged |= Lanes::only(lane);
                    }
                }
            }
            let touch = Touch::new(Kind::WRITE, access.coherence, access.size, inside);
            self.touch(target.id, Touch { unchanged, ..touch })?;
        }
        Ok(())
    }

    pub(super) fn reset(&mut self, id: ObjectId) {
        let placement = self.placement(id);
        if let Storage::Private(initial) = &self.program.objects[id.index()].storage {
            let memory = memory_at(self.worker, self.group, placement.home);
            let words = placement.lane_stride as usize / 4;
            self.active.each(|lane| {
                let first = (self.base as usize + lane) * words;
                memory.initialize(first..first + words, initial);
            });
            self.worker.work += words as u64;
        }
    }
}
