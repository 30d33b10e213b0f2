//! Why the machine stops. A fault is a finding whose places are still numbers.

use pipeline::device::DeviceError;
use pipeline::finding::FindingKind;

use super::batch::Run;
use super::guesses::Guesses;
use super::lanes::Lanes;
use crate::ir::{ObjectId, Origin, Register, Site};

pub(crate) enum Halt {
    Fault(Box<Fault>),
    Error(Box<DeviceError>),
    /// Groups that ran side by side may have affected one another.
    Interference,
    /// The job is to start again, with only these guesses.
    WrongGuess(Guesses),
    /// The race detector wants another run, and this one is not worth finishing.
    Doubt,
    /// The batch lets others run, and goes on after this instruction. It never leaves the batch.
    Pause,
}

impl From<DeviceError> for Halt {
    fn from(error: DeviceError) -> Self {
        Self::Error(Box::new(error))
    }
}

pub(super) type OrHalt<T = ()> = Result<T, Halt>;

#[derive(Clone)]
pub(crate) struct Fault {
    pub kind: FindingKind,
    pub point: Point,
    pub message: String,
    pub rule: &'static str,
    pub relation: Option<Relation>,
}

/// An invocation, and the instruction that it was at.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub group: u32,
    pub position: u32,
    pub site: Option<Site>,
}

#[derive(Clone)]
pub(crate) enum Relation {
    Origin(Origin),
    Other { message: String, point: Point },
}

impl Run<'_, '_> {
    pub(super) fn point(&self, lane: usize) -> Point {
        Point {
            group: self.group.index,
            position: self.base + lane as u32,
            site: Some(self.site),
        }
    }

    /// One of the program's origins, in this dispatch.
    #[inline(always)]
    pub(super) fn origin(&self, origin: Origin) -> Origin {
        origin.in_dispatch(self.launch.number)
    }

    /// Stops with a finding, unless the test allows its kind.
    #[cold]
    #[inline(never)]
    pub(super) fn report(
        &self,
        kind: FindingKind,
        lane: usize,
        rule: &'static str,
        describe: impl FnOnce() -> (String, Option<Relation>),
    ) -> OrHalt {
        if self.worker.machine.allows(kind) {
            return Ok(());
        }
        let (message, relation) = describe();
        Err(Halt::Fault(Box::new(Fault {
            kind,
            point: self.point(lane),
            message,
            rule,
            relation,
        })))
    }

    /// The same for a finding in an object, which the test may allow by name.
    pub(super) fn report_in(
        &self,
        (kind, id): (FindingKind, ObjectId),
        lane: usize,
        rule: &'static str,
        describe: impl FnOnce() -> (String, Option<Relation>),
    ) -> OrHalt {
        let name = &self.launch.objects[id.index()].name;
        if self.worker.machine.options.allows(kind, Some(name)) {
            return Ok(());
        }
        self.report(kind, lane, rule, describe)
    }

    /// Reports a register that has an undefined bit in any of `lanes`.
    #[inline(always)]
    pub(super) fn require_in(
        &self,
        lanes: Lanes,
        register: Register,
        purpose: &'static str,
    ) -> OrHalt {
        match (self.registers.undefined(register) & lanes & !self.progress.helpers).first() {
            None => Ok(()),
            Some(lane) => self.report_undefined(
                lane,
                self.registers.get_word(register, lane).origin,
                purpose,
            ),
        }
    }

    /// A helper may depend on anything, until it passes a value to another invocation.
    #[inline(always)]
    pub(super) fn require(&self, register: Register, purpose: &'static str) -> OrHalt {
        self.require_in(self.active, register, purpose)
    }

    pub(super) fn report_undefined(
        &self,
        lane: usize,
        origin: Origin,
        purpose: &'static str,
    ) -> OrHalt {
        self.worker.records.doubts.require_no_race(origin)?;
        let rule =
            "an undefined value may be copied, but nothing that the program does may depend on it";
        self.report(FindingKind::UndefinedValue, lane, rule, || {
            (
                format!("{purpose} depends on an undefined value"),
                Some(Relation::Origin(origin)),
            )
        })
    }
}
