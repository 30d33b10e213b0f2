//! The axes of a test: which compilers can take it, and whether it needs a device.

use compilers::Definition;
use evaluate::script_uses;
use pipeline::device::Api;
use testfile::{Body, Script, Test, Variant, VariantKind};

use crate::config::Config;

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
pub(crate) struct Pairing {
    pub variant: usize,
    pub api: Option<Api>,
    pub devices: DeviceUse,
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

    pub(crate) fn pairing(&self, compiler: &Definition) -> Option<Pairing> {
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
