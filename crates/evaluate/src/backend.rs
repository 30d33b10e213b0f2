//! A compiler and a device, either of which a test may not use.

use std::fmt;
use std::sync::{Arc, OnceLock};

use compilers::{Compiler, Definition};
use pipeline::device::{Api, Device, DeviceError};
use script::Features;
use verdict::attribution::Role;

/// What users and rules call a backend. The default is `host`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BackendName {
    pub compiler: Option<Arc<str>>,
    /// The other compilers whose rules apply to it: the preset that it adjusts, and each chain that
    /// it starts with.
    pub inherits: Arc<[String]>,
    pub device: Option<Arc<str>>,
}

impl BackendName {
    /// That of a compiler with no device.
    pub fn of(compiler: &Definition) -> Self {
        Self {
            compiler: Some(compiler.name.as_str().into()),
            inherits: compiler.inherits.as_slice().into(),
            device: None,
        }
    }
}

impl fmt::Display for BackendName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.compiler, &self.device) {
            (Some(compiler), Some(device)) => write!(f, "{compiler}/{device}"),
            (Some(name), None) | (None, Some(name)) => f.write_str(name),
            (None, None) => f.write_str("host"),
        }
    }
}

/// A device, with what it is to crosslit.
#[derive(Clone)]
pub struct AssignedDevice {
    pub device: Arc<dyn Device>,
    pub role: Role,
    /// The variables under which a program of the user's gets this device.
    pub environment: Vec<(String, String)>,
}

impl AssignedDevice {
    pub fn reference(device: Arc<dyn Device>) -> Self {
        Self {
            device,
            role: Role::Reference,
            environment: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub struct Backend {
    pub name: BackendName,
    pub compiler: Option<Arc<Compiler>>,
    pub device: Option<AssignedDevice>,
    /// Which of a program's variants the compiler takes.
    pub variant: usize,
    /// The API of the compiler's output.
    pub api: Option<Api>,
    pub(crate) features: OnceLock<Result<Vec<Features>, DeviceError>>,
}

impl Backend {
    pub fn new(
        compiler: Option<Arc<Compiler>>,
        device: Option<AssignedDevice>,
        variant: usize,
        api: Option<Api>,
    ) -> Self {
        let definition = compiler.as_ref().map(|compiler| &compiler.definition);
        Self {
            name: BackendName {
                device: device.as_ref().map(|it| it.device.name().into()),
                ..definition.map(BackendName::of).unwrap_or_default()
            },
            compiler,
            device,
            variant,
            api,
            features: OnceLock::new(),
        }
    }

    /// The same compiler with `reference` in place of its device, if it has one.
    pub fn on_reference(&self, reference: &AssignedDevice) -> Self {
        let device = self.device.as_ref().map(|_| reference.clone());
        Self::new(self.compiler.clone(), device, self.variant, self.api)
    }

    /// The same with a compiler that was made of this one, whose target may be another.
    pub fn with_compiler(&self, compiler: Arc<Compiler>) -> Self {
        let api = (compiler.definition.target).api(self.api == Some(Api::OpenCl));
        let device = self.device.clone().filter(|_| api.is_some());
        Self::new(Some(compiler), device, self.variant, api)
    }

    /// The same with its compiler's optimiser off, if that can be done.
    pub fn unoptimised(&self) -> Option<Self> {
        Some(self.with_compiler(self.compiler.as_ref()?.unoptimised()?.into()))
    }

    /// The same with [`Compiler::without_bounds_checks`], if its source is WGSL.
    pub fn without_bounds_checks(&self) -> Option<Self> {
        Some(self.with_compiler(self.compiler.as_ref()?.without_bounds_checks()?.into()))
    }

    /// Whether [`Self::unoptimised`] made it.
    pub fn is_unoptimised(&self) -> bool {
        self.compiler
            .as_deref()
            .is_some_and(Compiler::forbids_optimising)
    }

    /// A number that is equal for two of `all` whose compilers run one program for one target.
    pub fn program_among<'a>(&self, mut all: impl Iterator<Item = &'a Self>) -> usize {
        let own = self.compiler.as_ref().map(|it| it.identity());
        let is_same = |other: &Self| other.compiler.as_ref().map(|it| it.identity()) == own;
        all.position(is_same).unwrap_or_default()
    }

    /// `None` if the backend has no device.
    pub fn role(&self) -> Option<Role> {
        self.device.as_ref().map(|it| it.role)
    }

    pub fn is_reference(&self) -> bool {
        self.role() == Some(Role::Reference)
    }
}
