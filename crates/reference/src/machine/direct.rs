//! Loads and stores of an object that is known before the program runs, where nothing is amiss.
//!
//! Each method here gives `None` at anything unusual, having done nothing that matters, and leaves
//! the instruction to [`super::transfer`].

use pipeline::finding::FindingKind;

use super::access::memory_at;
use super::addresses::Addresses;
use super::batch::Run;
use super::code::Step;
use super::dispatch::Machine;
use super::fault::OrHalt;
use super::lanes::{CHUNK_LANES, Chunk, Plane};
use super::placement::{Copies, Home};
use super::processor::Vectors;
use super::race::{Kind, Sifting, Touch};
use crate::arithmetic::Width;
use crate::ir::{Access, Coherence, ObjectId, Register, Storage};

/// Makes a step that tries a quick way, and runs another step if that gives `None`.
macro_rules! attempt {
    ($vectors:expr, $otherwise:expr, |$run:ident| $quick:expr) => {
        $vectors.step(
            #[inline(always)]
            move |$run| $quick.unwrap_or_else(|| $otherwise($run)),
        )
    };
}

/// What is known of an access before it runs.
#[derive(Clone, Copy)]
pub(super) struct Direct {
    id: ObjectId,
    pub offset: Register,
    /// The largest offset that is in bounds, and the bits that an aligned one lacks.
    pub most: u32,
    pub low_bits: u32,
    pub size: u32,
    pub home: Home,
    /// The address of offset zero, for each chunk of a batch.
    pub starts: [u32; 4],
    pub copies: Copies,
    /// The dispatch may write its memory.
    pub is_written: bool,
    /// Until an undefined value is stored to its memory, each value there is defined or zero.
    pub hides_in_zeros: bool,
    /// The sieve must see the access.
    pub is_sifted: bool,
    coherence: Coherence,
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
            is_written: placement.is_written,
            hides_in_zeros: hides_in_zeros(machine, id, access.size),
            is_sifted,
            coherence: access.coherence,
        })
    }

    /// `general` makes the load where this way does not.
    pub(super) fn load_step<'a>(
        self,
        vectors: Vectors,
        to: Register,
        general: Step<'a>,
    ) -> Step<'a> {
        let by_lanes = match self.copies {
            _ if to == self.offset => general,
            Copies::Rows { .. } => {
                attempt!(vectors, general, |run| run.load_rows(to, &self).map(Ok))
            }
            _ => attempt!(vectors, general, |run| run.load_directly(to, &self)),
        };
        match self.copies {
            Copies::One => attempt!(vectors, by_lanes, |run| run.load_sole(to, &self)),
            Copies::OneForEachGroup => {
                attempt!(vectors, by_lanes, |run| run.load_for_each_group(to, &self))
            }
            Copies::Rows { .. } => by_lanes,
        }
    }

    pub(super) fn store_step<'a>(
        self,
        vectors: Vectors,
        from: Register,
        general: Step<'a>,
    ) -> Step<'a> {
        match self.copies {
            Copies::Rows { .. } => {
                attempt!(vectors, general, |run| run.store_rows(from, &self).map(Ok))
            }
            _ => attempt!(vectors, general, |run| run.store_directly(from, &self)),
        }
    }

    /// Whether it has the same object, offset and size as another access.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.id, self.offset, self.size) == (other.id, other.offset, other.size)
    }

    /// Whether it is like another access, but `count` values further on.
    pub(super) fn follows(&self, first: &Self, count: u32) -> bool {
        self.is_like(first)
            && self.starts[0].checked_sub(first.starts[0]) == Some(count * self.size)
    }

    #[inline(always)]
    pub(super) fn ones(&self) -> u32 {
        Width(8 * self.size).ones() as u32
    }
}

/// Shared memory starts as undefined zeros. If no store is smaller than a value of `size` bytes, or
/// misaligned, then such a value has been written whole or not at all.
fn hides_in_zeros(machine: &Machine, id: ObjectId, size: u32) -> bool {
    let objects = &machine.launch.objects;
    let object = &objects[id.index()];
    matches!(&object.storage, Storage::Shared(initial) if initial.words.is_empty())
        && object.usage.granule >= size
        && !machine.allows(FindingKind::UndefinedOperation)
        && !(objects.iter()).any(|it| matches!(it.storage, Storage::Same(_)))
}

/// Evaluates an expression of the [`super::addresses::Source`] of a load. The words of that are plain
/// if they can be, because only those are loaded in vectors.
macro_rules! with_source {
    ($run:expr, $direct:expr, |$source:ident| $load:expr) => {{
        use $crate::machine::placement::Home;
        let plain = match $direct.home {
            Home::Group(memory) => {
                Ok($run.group.memories[memory].own_source($direct.hides_in_zeros))
            }
            Home::Device(memory) => match $run.worker.machine.memories[memory] {
                memory if $direct.is_written => Err(memory.source()),
                // SAFETY: nothing writes this memory until the dispatch has ended.
                memory => Ok(unsafe { memory.constant_source() }),
            },
        };
        match plain {
            Ok($source) => $load,
            Err($source) => $load,
        }
    }};
}
pub(super) use with_source;

impl Run<'_, '_> {
    /// The offset, if it is the same in every lane, aligned and in bounds.
    #[inline(always)]
    pub(super) fn sole_offset(&self, direct: &Direct) -> Option<u32> {
        let offset = self.registers.uniform(direct.offset)?;
        (offset <= direct.most && offset & direct.low_bits == 0).then_some(offset)
    }

    #[inline(always)]
    pub(super) fn has_sole_address(&self, direct: &Direct) -> bool {
        direct.copies == Copies::One && self.registers.uniform(direct.offset).is_some()
    }

    /// Gives the worker the addresses of the active lanes, if all are defined, aligned and in bounds.
    #[inline(always)]
    pub(super) fn address_directly(&mut self, direct: &Direct) -> Option<()> {
        (!self.is_undefined([direct.offset])).then_some(())?;
        let mut faults = Chunk::ZERO;
        for chunk in self.chunks.clone() {
            let (offsets, start) = (
                *self.registers.chunk(direct.offset, chunk),
                direct.starts[chunk],
            );
            let sound = |lane: usize| offsets.0[lane].min(direct.most) & !direct.low_bits;
            faults.include(
                &Chunk::from_fn(|lane| sound(lane) ^ offsets.0[lane]),
                &self.mask[chunk],
            );
            self.worker.addresses[chunk] = Chunk::from_fn(|lane| sound(lane) + start);
        }
        (faults.union() == 0).then_some(())
    }

    /// The value at an address, if it is defined.
    #[inline(always)]
    fn value_at(&self, direct: &Direct, address: u32) -> Option<u32> {
        let memory = memory_at(self.worker.machine, self.group, direct.home);
        let (word, undefined) = memory.word_at(address as usize / 4);
        let part = |word: u32| word >> (8 * (address % 4)) & direct.ones();
        (part(undefined) == 0).then_some(part(word))
    }

    /// Loads where the lanes have one offset, each in its own group's copy of an object.
    #[inline(always)]
    fn load_for_each_group(&mut self, to: Register, direct: &Direct) -> Option<OrHalt> {
        (!self.is_undefined([direct.offset])).then_some(())?;
        let (offset, mut values) = (self.sole_offset(direct)?, [0; 4]);
        for chunk in self.chunks.clone() {
            values[chunk] = self.value_at(direct, direct.starts[chunk] + offset)?;
        }
        self.registers.prepare(to, to < self.keep_below);
        for chunk in self.chunks.clone() {
            self.set_chunk(to, chunk, &Chunk::splat(values[chunk]));
            if direct.is_sifted {
                self.worker.addresses[chunk] = Chunk::splat(direct.starts[chunk] + offset);
            }
        }
        self.registers.mark_defined(to, self.active);
        Some(self.sift(direct, self.touch_by(direct, Kind::READ)))
    }

    /// Loads the one value that every lane reads.
    #[inline(always)]
    fn load_sole(&mut self, to: Register, direct: &Direct) -> Option<OrHalt> {
        (!self.is_undefined([direct.offset])).then_some(())?;
        let address = direct.starts[0] + self.sole_offset(direct)?;
        self.splat(to, self.value_at(direct, address)?);
        self.registers.mark_defined(to, self.active);
        if direct.is_sifted {
            self.worker.addresses = [Chunk::splat(address); _];
        }
        Some(self.sift(
            direct,
            Touch {
                is_uniform: true,
                ..self.touch_by(direct, Kind::READ)
            },
        ))
    }

    /// `to` is not the offset.
    #[inline(always)]
    fn load_directly(&mut self, to: Register, direct: &Direct) -> Option<OrHalt> {
        self.address_directly(direct)?;
        let keeps = to < self.keep_below;
        self.registers.prepare(to, keeps);
        let addresses = Addresses {
            each: &self.worker.addresses,
            lanes: self.active,
        };
        let mut apart = (keeps && !self.active.is_sparse()).then(Plane::default);
        let results = match &mut apart {
            Some(apart) => apart,
            None => self.registers.plane_mut(to),
        };
        let (ones, indices) = (direct.ones(), &mut self.worker.indices);
        with_source!(self, direct, |source| addresses
            .load(&source, ones, indices, results))?;
        if let Some(loaded) = &apart {
            for chunk in self.chunks.clone() {
                self.set_chunk(to, chunk, &loaded[chunk]);
            }
        }
        self.registers.mark_defined(to, self.active);
        Some(self.sift(direct, self.touch_by(direct, Kind::READ)))
    }

    #[inline(always)]
    fn store_directly(&mut self, from: Register, direct: &Direct) -> Option<OrHalt> {
        (!self.is_undefined([from])).then_some(())?;
        self.address_directly(direct)?;
        self.registers.fill_chunks(from);
        let addresses = Addresses {
            each: &self.worker.addresses,
            lanes: self.active,
        };
        let (indices, values) = (&mut self.worker.indices, self.registers.filled(from));
        match direct.home {
            Home::Group(memory) => {
                addresses.store(
                    &mut self.group.memories[memory],
                    direct.ones(),
                    indices,
                    values,
                );
            }
            Home::Device(memory) => {
                let memory = self.worker.machine.memories[memory];
                addresses.store_atomically(memory, direct.size, indices, values);
            }
        }
        let touch = Touch {
            is_uniform: self.has_sole_address(direct),
            ..self.touch_by(direct, Kind::WRITE)
        };
        Some(self.sift(direct, touch))
    }

    #[inline(always)]
    pub(super) fn touch_by(&self, direct: &Direct, kind: Kind) -> Touch {
        Touch::new(kind, direct.coherence, direct.size, self.active)
    }

    /// Shows the race detector an access that has been made, at the worker's addresses.
    #[inline(always)]
    pub(super) fn sift(&mut self, direct: &Direct, touch: Touch) -> OrHalt {
        if !direct.is_sifted {
            return Ok(());
        }
        self.worker.machine.vectors.call(
            #[inline(always)]
            || self.touch(direct.id, touch).map(drop),
        )
    }
}
