//! The race detector.
//!
//! Every access has a *stamp*: the time on its class's [`Timeline`], plus its invocation's position
//! in the group. A [`History`] keeps stamps for each granule of memory, and an [`Order`] says
//! whether a stamp happens before an invocation's present. Barriers make that one comparison.
//! Fences and atomics add a graph, which is searched only when the comparison fails.

mod agreements;
mod cells;
mod graph;
mod history;
mod kind;
mod order;
mod present;

pub(super) use history::{History, histories_interfere};
pub(super) use kind::Kind;
pub(super) use order::{Order, Timeline};
use pipeline::finding::FindingKind;

use self::history::{Clash, Race};
use super::batch::Run;
use super::fault::{Outcome, Point, Relation};
use super::lanes::Lanes;
use super::placement::{Home, Watched};
use crate::ir::{ObjectId, Scope};

/// An access that the lanes of an instruction have just made, at the worker's addresses.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub kind: Kind,
    pub size: u32,
    pub lanes: Lanes,
    /// The lanes that stored the bytes that were there already.
    pub unchanged: Lanes,
}

/// Names one access. Histories hold no instructions, so a report finds the earlier one of a race by
/// running the job again and looking out for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Watch {
    dispatch: u16,
    home: Home,
    cell: u32,
    kind: Kind,
    group: u32,
    stamp: u32,
}

impl Run<'_, '_> {
    /// Checks an access against the history of its memory, and adds it.
    #[inline(always)]
    pub(super) fn touch(&mut self, id: ObjectId, touch: Touch) -> Outcome {
        let placement = self.placement(id);
        let Some(watched) = placement.watched else {
            return Ok(());
        };
        let machine = self.worker.machine;
        if machine.watch.is_some() {
            self.look_out(placement.home, watched, touch);
        }
        let history = match placement.home {
            Home::Device(index) => &mut self.worker.histories[index],
            Home::Group(index) => &mut self.group.histories[index],
        };
        let order = &mut self.group.orders[watched.class as usize];
        let touch = if machine.options.strict_races {
            Touch {
                unchanged: Lanes::NONE,
                ..touch
            }
        } else {
            touch
        };
        let incoherent = self.program.objects[id.index()].incoherent;
        match history.add(
            order,
            self.base,
            &self.worker.addresses,
            watched.shift,
            touch,
            incoherent,
        ) {
            Ok(()) => Ok(()),
            Err(race) => self.report_race(id, watched, touch.kind, race),
        }
    }

    #[inline(never)]
    pub(super) fn touch_slowly(&mut self, id: ObjectId, touch: Touch) -> Outcome {
        self.touch(id, touch)
    }

    #[cold]
    fn look_out(&mut self, home: Home, watched: Watched, touch: Touch) {
        for lane in touch.lanes.iter() {
            let first = self.worker.lane_addresses()[lane] >> watched.shift;
            let stamp = self.group.orders[watched.class as usize].stamp(self.base + lane as u32);
            for cell in first..first + (touch.size >> watched.shift).max(1) {
                let access = Watch {
                    dispatch: self.program.dispatch,
                    home,
                    cell,
                    kind: touch.kind,
                    group: self.group.index,
                    stamp,
                };
                if self.worker.machine.watch == Some(access) {
                    self.worker.watched_site = Some(self.site);
                }
            }
        }
    }

    #[cold]
    fn report_race(&self, id: ObjectId, watched: Watched, kind: Kind, race: Race) -> Outcome {
        let (placement, order) = (
            self.placement(id),
            &self.group.orders[watched.class as usize],
        );
        let (group, position) = order.author(race.stamp);
        let rule = match race.clash {
            Clash::Unknown => {
                return Err(super::dispatch::detector_limit(
                    "it no longer remembers whether two accesses were ordered",
                ));
            }
            Clash::Unordered => {
                "two accesses to one location, of which one writes, must both be atomic or be ordered by a barrier or a release and acquire that covers that memory"
            }
            Clash::NarrowScope(Scope::Subgroup) => {
                "atomics are atomic only within their scope, and one of these has subgroup scope"
            }
            Clash::NarrowScope(_) => {
                "atomics are atomic only within their scope, and one of these has workgroup scope"
            }
            Clash::Incoherent => {
                "a write reaches other groups only if the resource is declared coherent (globallycoherent in HLSL)"
            }
        };
        self.report(FindingKind::DataRace, race.lane, rule, || {
            let offset = (race.cell << watched.shift).saturating_sub(placement.start);
            let message = format!(
                "{} at offset {offset} of {} races with {} by another invocation",
                kind.name(),
                self.name(id),
                race.kind.name()
            );
            let watch = Watch {
                dispatch: self.program.dispatch,
                home: placement.home,
                cell: race.cell,
                kind: race.kind,
                group,
                stamp: race.stamp,
            };
            let point = Point {
                group,
                position,
                site: self.worker.watched_site,
            };
            (
                message,
                Some(Relation::Race {
                    message: format!("the other access is {}", race.kind.name()),
                    point,
                    watch,
                }),
            )
        })
    }
}
