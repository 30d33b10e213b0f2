//! The race detector. `docs/races.md` explains it with an example.
//!
//! A *cell* is the unit of memory that it watches: a word, or less where the program accesses less.
//! The [`sieve`] looks at every access, a batch at a time, and knows only barriers. A cell that it
//! cannot clear becomes one of the job's [`suspicions`], and the job is run again. In that run the
//! [`ledger`] keeps each access to those cells, and judges it by the whole memory model: [`order`]
//! says what happens before what, and [`flushes`] which writes are available and visible.

mod flushes;
mod graph;
mod intervals;
mod kind;
mod ledger;
mod order;
mod report;
mod sieve;
mod state;
mod suspicions;
mod synchronize;
mod vectors;

pub(super) use intervals::{Intervals, Sifting};
pub(super) use kind::Kind;
pub(crate) use sieve::Spares;
pub(super) use sieve::Trust;
pub(crate) use state::Doubts;
pub(super) use state::{DeviceRaces, Focus, GroupRaces};
pub(crate) use suspicions::Suspicions;
pub(super) use synchronize::Settlement;
pub(super) use vectors::VectorCells;

use self::ledger::{Access, Entry, Leave, Manner, Race};
use self::sieve::Cells;
use self::suspicions::Loads;
use super::batch::Run;
use super::fault::{Halt, OrHalt};
use super::lanes::{Chunk, Lanes};
use super::placement::Watched;
use crate::ir::{Cause, Coherence, ObjectId, Origin};

/// An access that the lanes of an instruction have just made, at the worker's addresses.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub kind: Kind,
    pub coherence: Coherence,
    pub size: u32,
    pub lanes: Lanes,
    /// The lanes that stored the bytes that were there already. Only the ledger needs them.
    pub unchanged: Lanes,
    /// Every lane has the same address.
    pub is_uniform: bool,
    pub sifting: Sifting,
}

impl Touch {
    #[inline(always)]
    pub(super) fn new(kind: Kind, coherence: Coherence, size: u32, lanes: Lanes) -> Self {
        Self {
            kind,
            coherence,
            size,
            lanes,
            unchanged: Lanes::NONE,
            is_uniform: false,
            sifting: Sifting::Needed,
        }
    }
}

impl Run<'_, '_> {
    /// Checks an access against the history of its memory, and adds it. Returns the lanes whose
    /// load races, and so gives [`Self::racing_value`].
    #[inline(always)]
    pub(super) fn touch(&mut self, id: ObjectId, mut touch: Touch) -> OrHalt<Lanes> {
        // What a helper reads decides no store.
        touch.lanes &= !self.progress.helpers;
        if !touch.lanes.any() {
            return Ok(Lanes::NONE);
        }
        let placement = self.placement(id);
        if placement.guarded {
            self.guard(id, touch)?;
        }
        if placement.polled && !touch.kind.is_atomic() && self.worker.machine.focus.follows_order()
        {
            self.access_flags(id, touch);
        }
        let Some(watched) = placement.watched else {
            return Ok(Lanes::NONE);
        };
        let count = match touch.sifting {
            Sifting::Needed => (touch.size >> watched.shift).max(1),
            Sifting::Needless => 0,
        };
        // What is in order with the two lanes that are furthest apart is in order with the others.
        let lanes = if touch.is_uniform {
            touch.lanes.ends()
        } else {
            touch.lanes
        };
        if watched.by_vectors && count > 0 && self.is_misaligned(lanes, watched.shift) {
            self.worker.machine.require_no_guess()?;
        }
        for index in 0..count {
            let races = &mut self.group.races;
            let (history, phases, _) = races.split(&mut self.worker.races, placement.home);
            let present = phases[watched.class as usize].access(self.base, watched.trust);
            let cells = Cells {
                addresses: &self.worker.addresses,
                shift: watched.shift,
                index,
                lanes,
                by_chunks: self.worker.machine.takes_shortcuts,
            };
            let doubtful =
                history
                    .sieve
                    .sift(present, touch.kind, &cells, &mut self.worker.indices);
            if doubtful.any() {
                self.worker.machine.require_no_guess()?;
                self.suspect(id, watched, index, doubtful);
            }
        }
        if self.worker.machine.focus.suspects[id.index()].any() {
            self.judge(id, watched, touch)
        } else {
            Ok(Lanes::NONE)
        }
    }

    #[inline(always)]
    fn is_misaligned(&self, lanes: Lanes, shift: u32) -> bool {
        let mut is_misaligned = false;
        for chunk in lanes.chunks() {
            let addresses = &self.worker.addresses[chunk % 4];
            let low_bits = Chunk::from_fn(|lane| addresses.0[lane] & !(u32::MAX << shift));
            is_misaligned |= low_bits.meets(&Chunk::expand(lanes.chunk(chunk)));
        }
        is_misaligned
    }

    /// A texel is accessed whole, so its first byte stands for it, unless a buffer shares its memory.
    #[inline(never)]
    pub(super) fn touch_texels(&mut self, id: ObjectId, touch: Touch) -> OrHalt {
        if !touch.lanes.any() {
            return Ok(());
        }
        if self.placement(id).loads_poll && touch.kind.reads {
            self.progress.spun |= touch.lanes;
            self.note_polls(id, touch.size, touch.lanes);
        }
        let size = if self.placement(id).is_mixed {
            touch.size
        } else {
            1
        };
        self.touch(id, Touch { size, ..touch }).map(drop)
    }

    /// The origin of what this instruction loads in a race.
    pub(super) fn racing_value(&self) -> Origin {
        self.origin(Origin::new(self.site, Cause::Race))
    }

    #[inline(never)]
    fn suspect(&mut self, id: ObjectId, watched: Watched, index: u32, lanes: Lanes) {
        let (known, home) = (
            self.worker.machine.focus.suspects[id.index()],
            self.placement(id).home,
        );
        for lane in lanes.iter() {
            let cell = ((self.worker.lane_addresses()[lane] >> watched.shift) + index) as usize;
            if !known.has(cell) {
                let fresh = &mut self.worker.records.doubts.fresh;
                fresh.suspect(self.launch.number, home, cell);
            }
        }
    }

    /// Gives the ledger the accesses to suspected cells.
    #[inline(never)]
    fn judge(&mut self, id: ObjectId, watched: Watched, touch: Touch) -> OrHalt<Lanes> {
        let suspects = self.worker.machine.focus.suspects[id.index()];
        let mut racing = Lanes::NONE;
        for lane in touch.lanes.iter() {
            let first = self.worker.lane_addresses()[lane] >> watched.shift;
            for cell in first..first + (touch.size >> watched.shift).max(1) {
                if suspects.has(cell as usize) && self.judge_cell(id, cell, touch, lane)? {
                    racing |= Lanes::only(lane);
                }
            }
        }
        Ok(racing)
    }

    fn access_of(&mut self, id: ObjectId, touch: Touch, lane: usize) -> Access {
        let (placement, sharing) = (self.placement(id), &self.launch.objects[id.index()].sharing);
        let (kind, class) = (touch.kind, placement.class);
        let offset = self.worker.lane_addresses()[lane] - placement.start;
        let is_declared = kind.is_atomic() || sharing.is_coherent(offset, kind.writes);
        let time = self.worker.races.clock.tick();
        Access {
            manner: Manner {
                kind,
                class,
                coherence: if is_declared {
                    touch.coherence
                } else {
                    Coherence::Undeclared
                },
                is_indivisible: kind == Kind::READ && sharing.loads_are_indivisible,
            },
            entry: Entry {
                moment: self.group.races.orders[class as usize]
                    .moment(self.base + lane as u32, time),
                site: self.site,
            },
        }
    }

    /// Returns whether the lane's access is a load that races, and gives an undefined value for it.
    fn judge_cell(&mut self, id: ObjectId, cell: u32, touch: Touch, lane: usize) -> OrHalt<bool> {
        let (machine, home) = (self.worker.machine, self.placement(id).home);
        let access = self.access_of(id, touch, lane);
        let leave = Leave {
            agreeing: !machine.options.strict_races,
            unchanged: touch.unchanged.has(lane),
            beside: self.worker.records.doubts.beside.is_some(),
            started: self.group.races.started,
        };
        let is_beside = |race: &Race| {
            let distance = race.earlier.entry.moment.distance(access.entry.moment);
            access.manner.is_beside(race.earlier.manner, distance)
        };
        let (history, _, orders) = self.group.races.split(&mut self.worker.races, home);
        let races = history.ledger.add(orders, cell, access, leave, |races| {
            touch.kind.writes || races.iter().all(is_beside)
        })?;

        let sharing = &self.launch.objects[id.index()].sharing;
        let may_discard =
            |load: Access| sharing.racing_loads_are_undefined && load.manner.kind == Kind::READ;
        let (dispatch, phase) = (self.launch.number, self.group.races.phase);
        let loads = |load: Access| Loads {
            dispatch,
            home,
            cell,
            group: load.entry.moment.group,
            position: load.entry.moment.position,
            phase,
        };
        let known = &machine.focus.suspicions.loads;
        let mut rival = may_discard(access)
            .then(|| known.get(&loads(access)))
            .flatten()
            .map(|&earlier| Race::unordered(earlier));
        for race in races {
            if is_beside(&race) {
                if self.worker.records.doubts.beside.is_none() {
                    self.worker.records.doubts.beside = Some(self.fault(id, cell, access, &race));
                }
            } else if may_discard(access) {
                rival = Some(race);
            } else if !may_discard(race.earlier) {
                return Err(Halt::Fault(Box::new(self.fault(id, cell, access, &race))));
            } else if !known.contains_key(&loads(race.earlier)) {
                let fresh = &mut self.worker.records.doubts.fresh;
                fresh.loads.insert(loads(race.earlier), access);
            }
        }
        let origin = self.racing_value();
        if let Some(race) = &rival
            && !self
                .worker
                .records
                .doubts
                .racing_loads
                .contains_key(&origin)
        {
            let fault = self.fault(id, cell, access, race);
            self.worker
                .records
                .doubts
                .racing_loads
                .insert(origin, fault);
        }
        Ok(rival.is_some())
    }
}
