//! What loads, stores and atomics share: finding each lane's object and address, and checking its bounds.

use pipeline::finding::FindingKind;

use super::batch::Run;
use super::dispatch::{Machine, Worker};
use super::fault::{OrHalt, Relation};
use super::group::GroupState;
use super::lanes::{BATCH_LANES, CHUNK_LANES, Chunk, Lanes, flat};
use super::memory::Memory;
use super::placement::{Copies, Home, Placement};
use crate::arithmetic::WILD;
use crate::ir::{Access, Handle, ObjectId, Register};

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
    /// The access of each lane that is inside lies within one word, and may be made the quick way.
    pub in_words: bool,
}

#[inline(always)]
pub(super) fn memory_at<'m>(
    machine: &Machine<'m>,
    group: &'m GroupState,
    home: Home,
) -> &'m Memory {
    match home {
        Home::Device(index) => machine.memories[index],
        Home::Group(index) => &group.memories[index],
    }
}

impl Worker<'_> {
    #[inline(always)]
    pub(super) fn lane_addresses(&self) -> &[u32; BATCH_LANES] {
        flat(&self.addresses)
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
        if handle.must_be_uniform && self.registers.uniform(handle.register).is_none() {
            self.check_uniform(handle.register)?;
        }
        Ok(self.active)
    }

    /// Takes from `rest` the lanes that refer to the same object as its first.
    #[inline(always)]
    pub(super) fn next_target(&self, register: Register, rest: &mut Lanes) -> Option<Target> {
        let handle = self.registers.word(register, rest.first()?);
        let lanes = (self.registers).lanes_where(register, *rest, |other| other == handle);
        *rest &= !lanes;
        let id = Some(ObjectId::near(handle)).filter(|id| id.index() < self.launch.objects.len());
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
        let name = &self.launch.objects[id.index()].name;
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
        let room = placement.most_offset(access);
        let Some(most) = room.filter(|_| target.handle == target.id.handle()) else {
            self.report_outside(access, target, target.lanes, verb)?;
            return Ok(Addressed {
                inside: Lanes::NONE,
                in_words: false,
            });
        };
        let start = placement.start + access.displacement;
        let size_bits = access.size.next_power_of_two() - 1;
        let (low_bits, mut irregular) = ((access.alignment - 1) | size_bits, false);
        for chunk in target.lanes.chunks() {
            let offsets = self.registers.chunk(access.offset, chunk);
            let faults =
                Chunk::from_fn(|lane| offsets.0[lane].min(most) & !low_bits ^ offsets.0[lane]);
            irregular |= faults.meets(&self.mask[chunk]);
            let mut addresses = Chunk::from_fn(|lane| offsets.0[lane].wrapping_add(start));
            if let Copies::Rows { shift, bytes } = placement.copies {
                addresses = Chunk::from_fn(|lane| {
                    let address = addresses.0[lane];
                    ((address & !3) << shift | address & 3).wrapping_add(self.base * bytes)
                });
            }
            if let Some(starts) = &placement.lane_starts {
                addresses =
                    Chunk::from_fn(|lane| addresses.0[lane].wrapping_add(starts[chunk].0[lane]));
            }
            self.worker.addresses[chunk] = addresses;
        }
        let mut inside = target.lanes;
        let mut in_words =
            self.worker.machine.takes_shortcuts && access.size <= 4 && start & size_bits == 0;
        if irregular {
            inside = self.check_each_lane(access, target, most, verb)?;
            in_words &= !(self.registers)
                .lanes_where(access.offset, inside, |it| it & size_bits != 0)
                .any();
        }
        Ok(Addressed { inside, in_words })
    }

    /// Whether every lane of an access to an object is known to have the same address.
    #[inline(always)]
    pub(super) fn has_one_address(&self, access: &Access, id: ObjectId) -> bool {
        self.registers.uniform(access.offset).is_some() && self.placement(id).copies == Copies::One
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
        let object = &self.launch.objects[target.id.index()];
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
}
