//! Multiplies a test along the axes that it uses, and no others.

use std::sync::Arc;

use compilers::Compiler;
use evaluate::{AssignedDevice, Backend};
use verdict::attribution::Role;

use crate::axes::{Axes, DeviceUse, Pairing};
use crate::pattern::BackendPattern;
use crate::suite::Suite;

impl Axes {
    /// The backends that `patterns` select, or all if there is none. Those of one compiler are
    /// next to each other.
    pub(crate) fn backends(&self, suite: &Suite, patterns: &[BackendPattern]) -> Vec<Backend> {
        let without_compiler = |devices| Pairing {
            variant: 0,
            api: None,
            devices,
        };
        let mut backends = match *self {
            Self::Host => return without_compiler(DeviceUse::None).backends(None, suite),
            Self::Script {
                compiles: false,
                devices,
            } => without_compiler(devices).backends(None, suite),
            _ => (suite.compilers.iter())
                .flat_map(|each| self.at_each_level(each))
                .filter_map(|each| {
                    Some(self.pairing(&each.definition)?.backends(Some(&each), suite))
                })
                .flatten()
                .collect(),
        };
        let is_selected =
            |backend: &Backend| patterns.iter().any(|each| each.selects(&backend.name));
        backends.retain(|backend| patterns.is_empty() || is_selected(backend));
        backends
    }

    /// A compiler that has no levels of optimisation runs once.
    fn at_each_level(&self, compiler: &Arc<Compiler>) -> Vec<Arc<Compiler>> {
        let levels = match self {
            Self::Program { levels, .. } => &levels[..],
            Self::Host | Self::Script { .. } => &[],
        };
        let each = Vec::from_iter(
            levels
                .iter()
                .filter_map(|&it| compiler.at_level(it))
                .map(Arc::new),
        );
        if each.is_empty() {
            vec![compiler.clone()]
        } else {
            each
        }
    }
}

impl Pairing {
    fn backends(self, compiler: Option<&Arc<Compiler>>, suite: &Suite) -> Vec<Backend> {
        let backend = |device| Backend::new(compiler.cloned(), device, self.variant, self.api);
        let serves = |it: &&AssignedDevice| {
            (self.devices == DeviceUse::Any || it.role == Role::Driver)
                && self.api.is_none_or(|api| it.device.serves(api))
        };
        if self.devices == DeviceUse::None {
            return vec![backend(None)];
        }
        let devices = [&suite.setup.reference].into_iter().chain(&suite.drivers);
        devices
            .filter(serves)
            .map(|it| backend(Some(it.clone())))
            .collect()
    }
}
