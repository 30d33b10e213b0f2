//! Keeps the values of a device's `env` out of reports, since one may be a licence key.

use verdict::End;

use super::script::on_device;
use crate::{AssignedDevice, Observation};

/// A value such as `1` or `true` is no secret, and would be found where it is not meant.
const SHORTEST_HIDDEN: usize = 6;

/// Puts `%on_device` back where it stood, and `$NAME` for each value that a program has printed.
pub(super) fn environment(device: &AssignedDevice, observation: &mut Observation) {
    let outcome = &mut observation.outcome;
    let failures = outcome.failures.iter_mut();
    let texts = failures.flat_map(|it| {
        [
            Some(&mut it.message),
            it.command.as_mut(),
            it.diagnostic.as_mut(),
        ]
    });
    let why = match &mut outcome.end {
        End::Unsupported(why) | End::Unresolved(why) | End::Setup(why) => Some(why),
        End::Finished | End::TimedOut | End::Cancelled => None,
    };
    let others = [why, Some(&mut outcome.log), outcome.retried.as_mut()];
    for text in texts.chain(others).flatten() {
        *text = device.redact(text);
    }
}

impl AssignedDevice {
    pub(crate) fn redact(&self, text: &str) -> String {
        if self.environment.is_empty() || text.is_empty() {
            return text.into();
        }
        let mut hidden = Vec::from_iter(&self.environment);
        hidden.retain(|(_, value)| value.len() >= SHORTEST_HIDDEN);
        // One value may hold another.
        hidden.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let text = text.replace(&on_device(self), "%on_device");
        (hidden.into_iter()).fold(text, |text, (name, value)| {
            text.replace(value, &format!("${name}"))
        })
    }
}
