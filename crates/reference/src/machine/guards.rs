//! Rules of memory that one invocation can break alone: read-only buffers, `restrict`, and the fence
//! that a kernel needs between writing an image and reading it.

use pipeline::finding::FindingKind;
use rustc_hash::FxHashMap;

use super::batch::Run;
use super::fault::{OrHalt, Point, Relation};
use super::lanes::Lanes;
use super::placement::Home;
use super::race::{Kind, Touch};
use crate::ir::{Class, Fence, ObjectId};

/// The first read and the first write of each cell through each object, in memory that a
/// `restrict` variable shares with another.
#[derive(Default)]
pub(super) struct Aliases(FxHashMap<(Home, u32), Vec<Use>>);

type Use = (ObjectId, Kind, Point);

/// By position, the texels that each invocation of a group has written since its last image fence.
#[derive(Default)]
pub(super) struct Guards(FxHashMap<u32, FxHashMap<(Home, u32), Point>>);

impl Guards {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn fence(&mut self, base: u32, lanes: Lanes, fence: Fence) {
        if fence.classes[Class::Image as usize] && !self.0.is_empty() {
            lanes.each(|lane| drop(self.0.remove(&(base + lane as u32))));
        }
    }

    pub(super) fn barrier(&mut self, fence: Fence) {
        if fence.classes[Class::Image as usize] {
            self.clear();
        }
    }
}

impl Run<'_, '_> {
    #[inline(never)]
    pub(super) fn guard(&mut self, id: ObjectId, touch: Touch) -> OrHalt {
        let (object, placement) = (&self.launch.objects[id.index()], self.placement(id));
        if let Some(lane) = touch.lanes.first().filter(|_| touch.kind.writes)
            && object.sharing.read_only
        {
            let rule = "a kernel must not write to a buffer or image that was created read-only";
            self.report(FindingKind::UndefinedOperation, lane, rule, || {
                let (kind, name) = (touch.kind.name(), self.name(id));
                let message =
                    format!("{kind} goes to {name}, which the pipeline binds as read-only");
                (message, None)
            })?;
        }
        for lane in touch.lanes.iter() {
            if let Some(granule) = placement.aliased {
                self.check_aliases(id, touch, lane, granule)?;
            }
            if placement.needs_image_fence {
                self.check_own_write(id, touch.kind, lane)?;
            }
        }
        Ok(())
    }

    fn check_aliases(&mut self, id: ObjectId, touch: Touch, lane: usize, granule: u32) -> OrHalt {
        let (objects, placement) = (&self.launch.objects, self.placement(id));
        let (address, point) = (self.worker.lane_addresses()[lane], self.point(lane));
        for cell in address / granule..(address + touch.size).div_ceil(granule) {
            let uses = self
                .worker
                .aliases
                .0
                .entry((placement.home, cell))
                .or_default();
            if uses
                .iter()
                .any(|it| (it.0, it.1.writes) == (id, touch.kind.writes))
            {
                continue;
            }
            let clash = uses.iter().copied().find(|(other, kind, _)| {
                (kind.writes || touch.kind.writes)
                    && objects[id.index()]
                        .sharing
                        .excludes(&objects[other.index()].sharing)
            });
            uses.push((id, touch.kind, point));
            let Some((_, kind, point)) = clash else {
                continue;
            };
            let rule = "memory that is written, and is accessed through a restrict variable or argument, must not be accessed through any other";
            self.report(FindingKind::UndefinedOperation, lane, rule, || {
                let message = format!(
                    "{} at offset {} of {} aliases {} through another binding, and one of the two is restrict",
                    touch.kind.name(),
                    address - placement.start,
                    self.name(id),
                    kind.name()
                );
                let other = format!("the other access is {}", kind.name());
                (message, Some(Relation::Other { message: other, point }))
            })?;
        }
        Ok(())
    }

    fn check_own_write(&mut self, id: ObjectId, kind: Kind, lane: usize) -> OrHalt {
        let (point, address) = (self.point(lane), self.worker.lane_addresses()[lane]);
        let texel = (self.placement(id).home, address);
        let written = self.group.guards.0.entry(point.position).or_default();
        if kind.writes {
            written.insert(texel, point);
        } else if let Some(&point) = written.get(&texel) {
            let rule = "a work-item needs atomic_work_item_fence(CLK_IMAGE_MEM_FENCE), or a barrier with that flag, to read what it has written to an image";
            self.report(FindingKind::UndefinedOperation, lane, rule, || {
                let name = self.name(id);
                let message = "the write is".to_owned();
                (
                    format!("a texel of {name} is read after the same invocation wrote it, with no image fence between"),
                    Some(Relation::Other { message, point }),
                )
            })?;
        }
        Ok(())
    }
}
