//! Keeps the asynchronous copies that a group has started and not yet waited for.

use pipeline::finding::FindingKind;

use super::batch::Run;
use super::fault::{OrHalt, Point, Relation};
use crate::ir::{CopyStep, ObjectId, Register, Strided};

pub(super) struct InFlight {
    event: u32,
    target: Elements,
    source: Elements,
    start: Point,
}

struct Elements {
    handle: u32,
    offset: u64,
    /// The bytes of one element, and those from one to the next.
    size: u64,
    step: u64,
    count: u64,
}

impl Elements {
    fn overlap(&self, handle: u32, offset: u64, size: u64) -> bool {
        if handle != self.handle || self.count == 0 || offset + size <= self.offset {
            return false;
        }
        let last_before_end = (offset + size - 1 - self.offset) / self.step.max(1);
        offset < self.offset + last_before_end.min(self.count - 1) * self.step + self.size
    }
}

impl InFlight {
    fn relation(&self) -> Option<Relation> {
        Some(Relation::Other {
            message: "the copy starts here".into(),
            point: self.start,
        })
    }
}

impl Run<'_, '_> {
    pub(super) fn copy_step(&mut self, step: &CopyStep) -> OrHalt {
        if let CopyStep::Access {
            object,
            offset,
            displacement,
            size,
            writes,
        } = *step
        {
            return self.check_against_copies([object, offset], [displacement, size], writes);
        }
        let Some(lane) = self
            .active
            .first()
            .filter(|&lane| self.point(lane).position == 0)
        else {
            return Ok(());
        };
        let word = |register| self.registers.word(register, lane);
        match *step {
            CopyStep::Start {
                event,
                count,
                size,
                target,
                source,
            } => {
                let [target, source] = [target, source].map(|end: Strided| Elements {
                    handle: word(end.object),
                    offset: word(end.offset).into(),
                    size: size.into(),
                    step: u64::from(word(end.stride)) * u64::from(size),
                    count: word(count).into(),
                });
                let copy = InFlight {
                    event: word(event),
                    target,
                    source,
                    start: self.point(lane),
                };
                self.group.copies.push(copy);
            }
            CopyStep::Name(event) => {
                let event = word(event);
                if event != 0 && self.group.copies.iter().all(|copy| copy.event != event) {
                    let rule =
                        "an event must be zero, or come from a copy that has not been waited for";
                    self.report(FindingKind::UndefinedOperation, lane, rule, || {
                        ("an event belongs to no copy that is in flight".into(), None)
                    })?;
                }
            }
            CopyStep::Release(event) => {
                let event = word(event);
                self.group.copies.retain(|copy| copy.event != event);
            }
            CopyStep::End => {
                if let Some(copy) = self.group.copies.first() {
                    let rule =
                        "a kernel must wait for all of its asynchronous copies before it ends";
                    self.report(FindingKind::UndefinedOperation, lane, rule, || {
                        (
                            "the kernel ends while a copy is in flight".into(),
                            copy.relation(),
                        )
                    })?;
                }
            }
            CopyStep::Access { .. } => {}
        }
        Ok(())
    }

    fn check_against_copies(
        &self,
        [object, offset]: [Register; 2],
        [displacement, size]: [u32; 2],
        writes: bool,
    ) -> OrHalt {
        for (copy, lane) in (self.group.copies.iter())
            .flat_map(|copy| self.active.iter().map(move |lane| (copy, lane)))
        {
            let handle = self.registers.word(object, lane);
            let at = u64::from(self.registers.word(offset, lane)) + u64::from(displacement);
            let touches = |end: &Elements| end.overlap(handle, at, size.into());
            let theirs = match (touches(&copy.target), writes && touches(&copy.source)) {
                (true, _) => "writes",
                (_, true) => "reads",
                _ => continue,
            };
            let id = ObjectId::near(handle);
            let Some(raced) = self.launch.objects.get(id.index()) else {
                continue;
            };
            if (self.worker.machine.options).allows(FindingKind::DataRace, Some(&raced.name)) {
                continue;
            }
            let rule = "until a group has waited for an asynchronous copy, nothing may access its destination or write to its source";
            self.report(FindingKind::DataRace, lane, rule, || {
                let (ours, name) = (if writes { "write" } else { "read" }, self.name(id));
                let message = format!(
                    "a {ours} at offset {at} of {name} races with a copy in flight, which {theirs} there"
                );
                (message, copy.relation())
            })?;
        }
        Ok(())
    }
}
