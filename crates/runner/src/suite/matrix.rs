//! Multiplies a test along the axes that it uses, and no others.

use std::sync::{Arc, OnceLock};

use compilers::{Compiler, Definition, Target};
use pipeline::device::{Api, Device, DeviceError};
use script::Features;
use testfile::{Body, Script, Test, Variant, VariantKind};

use super::config::Config;
use super::plan::Suite;
use crate::backend::{Backend, BackendPattern};

/// All that decides a test's backends. A suite has few distinct values, however large it is.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Axes {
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
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DeviceUse {
    None,
    Any,
    /// `%on_device` runs a program, which the reference device cannot serve.
    DriversOnly,
}

/// One backend, as it serves the tests that have certain axes.
pub struct Lane {
    pub backend: Backend,
    pub(crate) compiler: Option<Arc<Compiler>>,
    pub(crate) device: Option<Arc<dyn Device>>,
    /// What `%on_device` sets. Only a driver has it.
    pub(crate) environment: Option<Vec<(String, String)>>,
    /// Which of a program's variants the compiler takes.
    pub(crate) variant: usize,
    /// The API of the compiler's output.
    pub(crate) api: Option<Api>,
    pub(super) features: OnceLock<Result<Vec<Features>, DeviceError>>,
}

/// What a compiler would do with a test.
#[derive(Clone, Copy)]
struct Pairing {
    variant: usize,
    api: Option<Api>,
    devices: DeviceUse,
}

impl Axes {
    pub(super) fn of(test: Option<&Test>, config: &Config) -> Self {
        match test.map(|test| &test.body) {
            None => Self::Host,
            Some(Body::Script(script)) => Self::of_script(script, config),
            Some(Body::Program(program)) => {
                let variants = program.variants.iter();
                let executes = |it: &Variant| it.computes() && program.pipeline_of(it).is_some();
                let (kinds, executes) = variants.map(|it| (it.kind(), executes(it))).unzip();
                let axes = Self::Program { kinds, executes };
                // Such a test has a misspelt section, and must not just vanish.
                let is_known = config.compilers.iter().any(|known| axes.pairs_with(known));
                if is_known { axes } else { Self::Host }
            }
        }
    }

    fn of_script(script: &Script, config: &Config) -> Self {
        let uses = |word: &str| config.script_uses(script, word);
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

    pub(super) fn pairs_with(&self, compiler: &Definition) -> bool {
        self.pairing(compiler).is_some()
    }

    pub(super) fn uses_a_device(&self) -> bool {
        match self {
            Self::Host => false,
            Self::Script { devices, .. } => *devices != DeviceUse::None,
            Self::Program { executes, .. } => executes.contains(&true),
        }
    }

    /// Whether a driver of `api` may be given the test.
    pub(super) fn may_use(&self, api: Api) -> bool {
        let is_opencl = api == Api::OpenCl;
        match self {
            Self::Host => false,
            Self::Script { compiles, .. } => self.uses_a_device() && !(*compiles && is_opencl),
            Self::Program { kinds, executes } => (kinds.iter().zip(executes))
                .any(|(kind, &runs)| runs && kind.is_kernel == is_opencl),
        }
    }

    /// The backends that `patterns` select, or all if there is none. Those of one compiler are
    /// next to each other.
    pub(super) fn lanes(&self, suite: &Suite, patterns: &[BackendPattern]) -> Vec<Lane> {
        let without_compiler = |devices| Pairing {
            variant: 0,
            api: None,
            devices,
        };
        let mut lanes = match *self {
            Self::Host => return without_compiler(DeviceUse::None).lanes(None, suite),
            Self::Script {
                compiles: false,
                devices,
            } => without_compiler(devices).lanes(None, suite),
            _ => (suite.compilers.iter())
                .filter_map(|each| Some(self.pairing(&each.definition)?.lanes(Some(each), suite)))
                .flatten()
                .collect(),
        };
        let is_selected = |lane: &Lane| patterns.iter().any(|each| each.selects(&lane.backend));
        lanes.retain(|lane| patterns.is_empty() || is_selected(lane));
        lanes
    }

    fn pairing(&self, compiler: &Definition) -> Option<Pairing> {
        let (variant, is_kernel, devices) = match self {
            Self::Script {
                compiles: true,
                devices,
            } if compiler.is_dxc_like() => (0, false, *devices),
            Self::Host | Self::Script { .. } => return None,
            Self::Program { kinds, executes } => {
                let index = compiler.choose(kinds)?;
                let devices = match executes[index] {
                    true => DeviceUse::Any,
                    false => DeviceUse::None,
                };
                (index, kinds[index].is_kernel, devices)
            }
        };
        let (api, devices) = match (&compiler.target, is_kernel) {
            (Target::SpirV, true) => (Some(Api::OpenCl), devices),
            (Target::SpirV, false) => (Some(Api::Vulkan), devices),
            (Target::Dxil, _) => (Some(Api::DirectX), devices),
            (Target::Text(_), _) => (None, DeviceUse::None),
        };
        Some(Pairing {
            variant,
            api,
            devices,
        })
    }
}

impl Pairing {
    fn lanes(self, compiler: Option<&Arc<Compiler>>, suite: &Suite) -> Vec<Lane> {
        let lane = |device, environment| {
            Lane::new(
                compiler.cloned(),
                device,
                environment,
                self.variant,
                self.api,
            )
        };
        if self.devices == DeviceUse::None {
            return vec![lane(None, None)];
        }
        let reference = (self.devices == DeviceUse::Any).then(|| suite.reference.clone());
        let drivers = (suite.drivers.iter())
            .filter(|driver| self.api.is_none_or(|api| driver.device.serves(api)))
            .map(|driver| {
                lane(
                    Some(driver.device.clone()),
                    Some(driver.environment.clone()),
                )
            });
        let reference = reference.map(|device| lane(Some(device), None));
        reference.into_iter().chain(drivers).collect()
    }
}

impl Lane {
    fn new(
        compiler: Option<Arc<Compiler>>,
        device: Option<Arc<dyn Device>>,
        environment: Option<Vec<(String, String)>>,
        variant: usize,
        api: Option<Api>,
    ) -> Self {
        let definition = compiler.as_ref().map(|compiler| &compiler.definition);
        Self {
            backend: Backend {
                compiler: definition.map(|own| own.name.as_str().into()),
                preset: definition.and_then(Definition::preset).map(Into::into),
                device: device.as_ref().map(|device| device.name().into()),
            },
            compiler,
            device,
            environment,
            variant,
            api,
            features: OnceLock::new(),
        }
    }

    /// The same compiler on the reference device, whether or not that is selected.
    pub(super) fn on_reference(&self, suite: &Suite) -> Self {
        let reference = self.device.as_ref().map(|_| suite.reference.clone());
        Self::new(
            self.compiler.clone(),
            reference,
            None,
            self.variant,
            self.api,
        )
    }

    /// The compiler's program, unless it is built in.
    pub fn program(&self) -> Option<&std::path::Path> {
        self.compiler.as_ref()?.program.as_deref()
    }

    pub(crate) fn is_reference(&self) -> bool {
        self.device.is_some() && self.environment.is_none()
    }
}

impl Config {
    /// Whether a script has a substitution, by itself or through one of the configuration's.
    pub(crate) fn script_uses(&self, script: &Script, word: &str) -> bool {
        let mut own = self.substitutions.iter();
        script.commands.contains(word)
            || own.any(|(name, value)| value.contains(word) && script.commands.contains(name))
    }
}
