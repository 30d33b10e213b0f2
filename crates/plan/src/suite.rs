//! Finds only the compilers and devices that a configuration's tests and backends need.

use std::sync::Arc;

use compilers::{Compiler, Definition, Missing, Tools};
use evaluate::{AssignedDevice, Fixtures, Setup, StandIns};
use pipeline::device::{Api, Device};

use crate::axes::Axes;
use crate::config::Config;
use crate::devices::Devices;
use crate::pattern::{BackendPattern, NamePattern};
use crate::selection::{PlanError, Selection};

/// A configuration, with the compilers and devices that were found for it.
pub struct Suite {
    pub config: Config,
    pub patterns: Vec<BackendPattern>,
    /// In the order in which they were selected.
    pub compilers: Vec<Arc<Compiler>>,
    /// Presets that some test has a source for, which nobody named and which are not installed.
    pub missing: Vec<(String, Missing)>,
    pub drivers: Vec<AssignedDevice>,
    pub setup: Setup,
    /// Whether drivers that need no configuration were looked for.
    has_installed: bool,
}

impl Suite {
    pub(crate) fn new(
        config: Config,
        patterns: Vec<BackendPattern>,
        axes: &[Axes],
        tools: &Arc<Tools>,
        devices: &dyn Devices,
    ) -> Result<Self, PlanError> {
        let mut setup = Setup::new(devices.reference());
        setup.features.clone_from(&config.features);
        setup.substitutions.clone_from(&config.substitutions);
        setup.fixtures = Fixtures::new(&config.fixtures);
        setup.timeout = config.timeout;
        setup.waives_validation = config.validate == Some(false);
        setup.config_arguments = config.as_arguments().collect();
        setup.stand_ins = Some(StandIns::new(&config.compilers, tools.clone()));
        let mut suite = Self {
            config,
            patterns,
            compilers: Vec::new(),
            missing: Vec::new(),
            drivers: Vec::new(),
            setup,
            has_installed: false,
        };
        suite.find_compilers(axes, tools)?;
        suite.find_drivers(axes, devices);
        Ok(suite)
    }

    /// Whether the configuration or the command line names a compiler, and not just by a glob.
    pub(crate) fn names(&self, compiler: &Definition) -> bool {
        let mut patterns = self.patterns.iter().flat_map(|it| &it.compiler);
        compiler.configured || patterns.any(|it| it.name().as_ref() == Some(&compiler.name))
    }

    /// Whether a pattern for a chain spells out one of its links, as `*+spirv-opt` does.
    fn names_link(&self, chain: &Definition, link: &str) -> bool {
        let mut patterns = self.patterns.iter().flat_map(|it| &it.compiler);
        patterns.any(|it| it.may_match(&chain.name) && it.named_links().any(|own| own == link))
    }

    /// A glob must match some known compiler and device. One in the configuration is for every
    /// machine, so it must also match a compiler that this machine has, if the tests need one.
    pub(crate) fn check_globs(
        &self,
        selection: &Selection,
        compilers: &[String],
        devices: &[String],
    ) -> Result<(), PlanError> {
        let list = self
            .config
            .backends
            .as_ref()
            .filter(|_| selection.backends.is_empty());
        for pattern in &self.patterns {
            let unmatched = |kind| PlanError::Unmatched {
                place: list.map_or("--backend", |(_, place)| place).into(),
                pattern: pattern.to_string(),
                kind,
            };
            if let Some(glob) = pattern.compiler.as_ref().filter(|it| it.name().is_none()) {
                let is_found =
                    (self.compilers.iter()).any(|it| glob.may_match(&it.definition.name));
                let is_missing = self.missing.iter().any(|(name, _)| glob.may_match(name));
                if !compilers.iter().any(|name| glob.may_match(name)) {
                    return Err(unmatched("compiler"));
                } else if list.is_some() && is_missing && !is_found {
                    return Err(unmatched("compiler that is installed"));
                }
            }
            if let Some(glob @ NamePattern::Glob(_)) = &pattern.device
                && !devices.iter().any(|name| glob.matches(name))
                && (self.has_installed || pattern.compiler.is_none())
            {
                return Err(unmatched(match pattern.compiler {
                    Some(_) => "device",
                    None => "compiler or device",
                }));
            }
        }
        Ok(())
    }

    fn find_compilers(&mut self, axes: &[Axes], tools: &Arc<Tools>) -> Result<(), PlanError> {
        let mut wanted: Vec<_> = (self.config.compilers.iter())
            .filter(|each| self.names(each) || axes.iter().any(|axes| axes.pairs_with(each)))
            .filter_map(|each| Some((self.rank(each)?, each)))
            .collect();
        wanted.sort_by_key(|&(rank, _)| rank);
        let wanted: Vec<_> = wanted.into_iter().map(|(_, each)| each).collect();
        for (definition, located) in wanted.iter().zip(Definition::locate_all(&wanted, tools)) {
            let name = definition.name.clone();
            match located {
                Ok(compiler) => self.compilers.push(Arc::new(compiler)),
                Err(cause)
                    if self.names(definition) || self.names_link(definition, &cause.link) =>
                {
                    return Err(PlanError::Missing { name, cause });
                }
                Err(cause) => self.missing.push((name, cause)),
            }
        }
        Ok(())
    }

    fn find_drivers(&mut self, axes: &[Axes], devices: &dyn Devices) {
        let configured = self.config.devices.iter();
        let mut drivers: Vec<_> = configured
            .map(|(name, settings)| devices.configured(name, settings))
            .collect();
        let is_known = |name: &str| {
            name == self.setup.reference.device.name() || self.config.devices.contains_key(name)
        };
        let uses_a_device = axes.iter().any(Axes::uses_a_device);
        let may_want_another = |pattern: &BackendPattern| match &pattern.device {
            Some(NamePattern::Name(name)) => !is_known(name) && !pattern.is_host(),
            _ => uses_a_device,
        };
        if self.patterns.is_empty() && uses_a_device || self.patterns.iter().any(may_want_another) {
            let installed = devices.installed().into_iter();
            let others = installed.filter(|driver| !is_known(driver.device.name()));
            drivers.extend(others.filter(|driver| self.takes_installed(&*driver.device, axes)));
            self.has_installed = true;
        }
        self.drivers = drivers;
    }

    /// Systems install drivers for hardware that they lack. Unless it is named, a driver takes
    /// part only if a test can use it and it starts.
    fn takes_installed(&self, device: &dyn Device, axes: &[Axes]) -> bool {
        let mut halves = self.patterns.iter().map(|pattern| &pattern.device);
        let is_named = halves.clone().any(|half| is_name(half, device.name()));
        let is_selected = self.patterns.is_empty()
            || halves.any(|half| half.as_ref().is_none_or(|it| it.matches(device.name())));
        let starts = |api| {
            device.serves(api)
                && axes.iter().any(|axes| axes.may_use(api))
                && device.features(api).is_ok()
        };
        is_named || is_selected && (starts(Api::Vulkan) || starts(Api::OpenCl))
    }

    /// The index of the first pattern that may select a compiler.
    pub fn rank(&self, compiler: &Definition) -> Option<usize> {
        if self.patterns.is_empty() {
            return compiler.runs_unasked.then_some(0);
        }
        self.patterns.iter().position(|it| it.asks_for(compiler))
    }
}

fn is_name(half: &Option<NamePattern>, wanted: &str) -> bool {
    matches!(half, Some(NamePattern::Name(name)) if name == wanted)
}
