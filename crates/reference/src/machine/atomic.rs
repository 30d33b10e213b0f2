//! Atomics. Lanes take their turns at an atomic in order, or in reverse if the schedule
//! is backward.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::access::{Addressed, memory_at};
use super::batch::Run;
use super::fault::OrHalt;
use super::lanes::{Chunk, Lanes, Plane, each_in_chunk_unrolled};
use super::race::Sifting;
use super::registers::Registers;
use super::schedule::Schedule;
use super::tracked::Tracked;
use crate::arithmetic::{Formula, Operation, Visitor, Width};
use crate::ir::{Atomic, ObjectId, Update};

impl Run<'_, '_> {
    #[inline(always)]
    pub(super) fn atomic(&mut self, atomic: &Atomic, sifting: Sifting) -> OrHalt {
        let access = &atomic.access;
        self.require(access.offset, "an address")?;
        let mut rest = self.targets(access.object)?;
        let mut changed = Lanes::NONE;
        while let Some(target) = self.next_target(access.object.register, &mut rest) {
            let Addressed { inside, in_words } =
                self.address(access, target, "read-modify-write")?;
            for lane in (target.lanes & !inside).iter() {
                let result = if self.launch.objects[target.id.index()].robust {
                    Tracked::undefined(atomic.to.width.ones(), self.origin(atomic.outside))
                } else {
                    Tracked::defined(0)
                };
                self.registers.put(atomic.to, lane, result);
            }
            let mut pending = inside;
            while pending.any() {
                let lanes = match self.worker.machine.schedule {
                    Schedule::Backward => Lanes::only(pending.0.ilog2() as usize),
                    _ => pending,
                };
                pending &= !lanes;
                let updated = match (in_words && access.size == 4)
                    .then(|| self.combine_words(atomic, target.id, lanes))
                    .flatten()
                {
                    Some(updated) => updated,
                    None => self.update(atomic, target.id, lanes)?,
                };
                self.touch_atomically(atomic, target.id, [lanes, updated.wrote], sifting)?;
                changed |= updated.changed;
            }
            if access.volatile {
                self.note_polls(target.id, access.size, inside & !changed);
            }
        }
        if access.volatile {
            self.progress.spun |= self.active & !changed;
            self.polled |= changed != self.active;
        }
        self.pause_if_asked()
    }

    /// The quick way, for integer arithmetic on words that are all defined.
    #[inline(never)]
    fn combine_words(&mut self, atomic: &Atomic, id: ObjectId, lanes: Lanes) -> Option<Updated> {
        let Update::Combine(Operation::Integer(op)) = atomic.update else {
            return None;
        };
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        let addresses = self.worker.lane_addresses();
        let mut undefined = 0;
        if let Some(shadow) = memory.shadow() {
            lanes.each_unrolled(|lane| {
                undefined |= shadow[addresses[lane] as usize / 4].load(Relaxed)
            });
        }
        if undefined != 0 || (self.registers.undefined(atomic.operand.low) & lanes).any() {
            return None;
        }
        let changed = op.accept(Combine {
            words: memory.words(),
            addresses: &self.worker.addresses,
            registers: self.registers,
            atomic,
            lanes,
        });
        self.registers.mark_defined(atomic.to.low, lanes);
        Some(Updated {
            wrote: lanes,
            changed,
        })
    }

    fn update(&mut self, atomic: &Atomic, id: ObjectId, lanes: Lanes) -> OrHalt<Updated> {
        let memory = memory_at(self.worker.machine, self.group, self.placement(id).home);
        let size = atomic.access.size;
        let mut updated = Updated {
            wrote: lanes,
            changed: Lanes::NONE,
        };
        for lane in lanes.iter() {
            let address = self.worker.lane_addresses()[lane];
            let old = memory.read(address, size).or_from(self.unwritten(id));
            let operand = self.registers.get(atomic.operand, lane);
            let new = match atomic.update {
                Update::Load => None,
                Update::Store | Update::Exchange => Some(operand),
                Update::CompareExchange(expected) => {
                    let expected = self.registers.get(expected, lane);
                    if let Some(undefined) = [old, expected]
                        .iter()
                        .find(|side| side.value.undefined != 0)
                    {
                        self.report_undefined(lane, undefined.origin, "an atomic comparison")?;
                    }
                    (old.value.bits == expected.value.bits).then_some(operand)
                }
                Update::Combine(operation) => {
                    let value = operation.evaluate_partial(
                        atomic.to.width,
                        [old.value, operand.value, Default::default()],
                    );
                    Some(Tracked::derived(value, &[old, operand]))
                }
            };
            match new {
                None => updated.wrote &= !Lanes::only(lane),
                Some(new) if memory.write(address, size, new) => {
                    updated.changed |= Lanes::only(lane)
                }
                Some(_) => {}
            }
            self.registers.put(atomic.to, lane, old);
        }
        Ok(updated)
    }
}

/// Combines each lane's operand into its word, and gives the lane the old word.
struct Combine<'a> {
    words: &'a [AtomicU32],
    addresses: &'a Plane,
    registers: &'a mut Registers,
    atomic: &'a Atomic,
    lanes: Lanes,
}

impl Visitor for Combine<'_> {
    /// The lanes that changed their word.
    type Output = Lanes;

    fn visit(self, formula: impl Formula) -> Lanes {
        let mut changed = Lanes::NONE;
        for chunk in self.lanes.chunks() {
            let operands = *self.registers.chunk(self.atomic.operand.low, chunk);
            let results = self.registers.chunk_mut(self.atomic.to.low, chunk);
            let (addresses, mut flips) = (&self.addresses[chunk], Chunk::ZERO);
            each_in_chunk_unrolled(self.lanes.chunk(chunk), |lane| {
                let word = &self.words[addresses.0[lane] as usize / 4];
                let old = word.load(Relaxed);
                let new = formula(Width::WORD, old.into(), operands.0[lane].into(), 0) as u32;
                word.store(new, Relaxed);
                (results.0[lane], flips.0[lane]) = (old, old ^ new);
            });
            changed |= Lanes::of_chunk(chunk, flips.test(|bits| bits != 0));
        }
        changed
    }
}

struct Updated {
    wrote: Lanes,
    changed: Lanes,
}
