//! Multiplies a test along the axes that it uses, and no others.

use std::sync::Arc;

use compilers::{Compiler, Definition};
use evaluate::{AssignedDevice, Backend, script_uses};
use pipeline::device::Api;
use testfile::{Body, Script, Test, Variant, VariantKind};
use verdict::attribution::Role;

use crate::config::Config;
use crate::pattern::BackendPattern;
use crate::suite::Suite;

/// All that decides a test's backends. A suite has few distinct values, however large it is.
#[derive(Debug, PartialEq, Eq)]
pub enum Axes {
    /// A plain lit test, or one that cannot be read.
    Host,
    Script {
        compiles: bool,
        devices: DeviceUse,
    },
    Program {
        kinds: Vec<VariantKind>,
        /// For each variant, whether it has a pipeline and an entry point for that.
        executes: Vec<bool>,
        /// Those of its `OPT` lines.
        levels: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceUse {
    None,
    Any,
    /// `%on_device` runs a program, which the reference device cannot serve.
    DriversOnly,
}

/// What a compiler would do with a test.
#[derive(Clone, Copy)]
struct Pairing {
    variant: usize,
    api: Option<Api>,
    devices: DeviceUse,
}

impl Axes {
    pub(crate) fn of(test: Option<&Test>, config: &Config) -> Self {
        match test.map(|test| &test.body) {
            None => Self::Host,
            Some(Body::Script(script)) => Self::of_script(script, config),
            Some(Body::Program(program)) => {
                let variants = program.variants.iter();
                let executes = |it: &Variant| program.pipeline_of(it).is_some();
                let (kinds, executes) = variants.map(|it| (it.kind(), executes(it))).unzip();
                let axes = Self::Program {
                    kinds,
                    executes,
                    levels: program.levels.clone(),
                };
                // Such a test has a misspelt section, and must not just vanish.
                let is_known = config.compilers.iter().any(|known| axes.pairs_with(known));
                if is_known { axes } else { Self::Host }
            }
        }
    }

    fn of_script(script: &Script, config: &Config) -> Self {
        let uses = |word: &str| script_uses(script, &config.substitutions, word);
        let devices = if uses("%on_device") {
            DeviceUse::DriversOnly
        } else if uses("%offloader") {
            DeviceUse::Any
        } else {
            DeviceUse::None
        };
        match (uses("%dxc_target"), devices) {
            (false, DeviceUse::None) => Self::Host,
            (compiles, devices) => Self::Script { compiles, devices },
        }
    }

    pub fn pairs_with(&self, compiler: &Definition) -> bool {
        self.pairing(compiler).is_some()
    }

    /// Whether some selection of backends, on some machine, could give the test one of this name.
    pub(crate) fn may_have(&self, backend: &str, config: &Config) -> bool {
        let (first, device) = match backend.split_once('/') {
            Some((first, device)) => (first, Some(device)),
            None => (backend, None),
        };
        match (self, config.compilers.iter().find(|it| it.name == first)) {
            (Self::Host, _) => backend == "host",
            (
                Self::Script {
                    compiles: false, ..
                },
                compiler,
            ) => compiler.is_none() && device.is_none() && backend != "host",
            (_, Some(compiler)) => (self.pairing(compiler))
                .is_some_and(|it| (it.devices == DeviceUse::None) == device.is_none()),
            // Another configuration may have defined the compiler.
            (_, None) => backend != "host",
        }
    }

    pub(crate) fn uses_a_device(&self) -> bool {
        match self {
            Self::Host => false,
            Self::Script { devices, .. } => *devices != DeviceUse::None,
            Self::Program { executes, .. } => executes.contains(&true),
        }
    }

    /// Whether a driver of `api` may be given the test.
    pub(crate) fn may_use(&self, api: Api) -> bool {
        let is_opencl = api == Api::OpenCl;
        match self {
            Self::Host => false,
            Self::Script { compiles, .. } => self.uses_a_device() && !(*compiles && is_opencl),
            Self::Program {
                kinds, executes, ..
            } => (kinds.iter().zip(executes))
                .any(|(kind, &runs)| runs && kind.is_kernel == is_opencl),
        }
    }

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

    fn pairing(&self, compiler: &Definition) -> Option<Pairing> {
        let (variant, is_kernel, devices) = match self {
            Self::Script {
                compiles: true,
                devices,
            } if compiler.is_dxc_like() => (0, false, *devices),
            Self::Host | Self::Script { .. } => return None,
            Self::Program {
                kinds, executes, ..
            } => {
                let index = compiler.choose(kinds)?;
                let devices = match executes[index] && compiler.executes {
                    true => DeviceUse::Any,
                    false => DeviceUse::None,
                };
                (index, kinds[index].is_kernel, devices)
            }
        };
        let api = compiler.target.api(is_kernel);
        let devices = api.map_or(DeviceUse::None, |_| devices);
        Some(Pairing {
            variant,
            api,
            devices,
        })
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
