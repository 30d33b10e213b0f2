//! Decides what will run: finds the tests, and then only the compilers and devices that they and
//! the selected backends need.

use std::path::PathBuf;
use std::sync::Arc;

use compilers::{Compiler, Definition, Missing, Tools};
use pipeline::device::{Api, Device};
use regex::Regex;

use super::config::Config;
use super::devices::{Devices, Driver};
use super::discover::{Discovered, Found, discover};
use super::fixture::Fixtures;
use super::matrix::{Axes, Lane};
use super::subset::Extent;
use crate::backend::{BackendPattern, NamePattern, PatternError};
use crate::document::FileError;
use crate::expectations::Expectations;
use crate::stages::Recent;

/// What the user asked for.
#[derive(Debug, Default)]
pub struct Selection {
    pub paths: Vec<PathBuf>,
    pub configs: Vec<PathBuf>,
    pub expectations: Vec<PathBuf>,
    /// If there are any, they replace the configuration's.
    pub backends: Vec<String>,
    /// Searched for in each test's name.
    pub filter: Option<Regex>,
    /// Folders that hold our own output.
    pub ignore: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{place}: {cause}")]
    Pattern { place: String, cause: PatternError },
    #[error("the backend `{pattern}` names no known {kind} `{name}`; there are {}", known.join(", "))]
    Unknown {
        pattern: String,
        kind: &'static str,
        name: String,
        known: Vec<String>,
    },
    #[error("the compiler `{name}` is named but missing: {cause}")]
    Missing { name: String, cause: Missing },
    #[error("`validate = true` is set, but `{0}` is not on PATH")]
    NoValidator(compilers::Validator),
}

pub struct Plan {
    /// In order of discovery. Each has at least one backend.
    pub tests: Vec<Planned>,
    pub suites: Vec<Arc<Suite>>,
    pub expectations: Expectations,
    /// How many tests have none of the selected backends.
    pub unpaired: usize,
    pub(super) extent: Extent,
}

pub struct Planned {
    pub found: Found,
    pub suite: Arc<Suite>,
    pub lanes: Arc<[Lane]>,
    /// The indices of the lanes that are not to run.
    pub(super) skipped: Vec<usize>,
}

/// A configuration, with the compilers and devices that were found for it.
pub struct Suite {
    pub config: Config,
    pub patterns: Vec<BackendPattern>,
    /// In the order in which they were selected.
    pub compilers: Vec<Arc<Compiler>>,
    /// Presets that some test has a source for, which nobody named and which are not installed.
    pub missing: Vec<(String, Missing)>,
    pub reference: Arc<dyn Device>,
    pub drivers: Vec<Driver>,
    pub(crate) fixtures: Fixtures,
    pub(crate) recent: Recent,
}

impl Plan {
    pub fn new(
        selection: &Selection,
        tools: &Arc<Tools>,
        devices: &dyn Devices,
    ) -> Result<Self, PlanError> {
        let discovered = discover(selection)?;
        let definitions = discovered.iter().flat_map(|suite| &suite.config.compilers);
        let mut compiler_names: Vec<_> = definitions.map(|each| each.name.clone()).collect();
        compiler_names.sort();
        compiler_names.dedup();
        let mut plan = Self {
            tests: Vec::new(),
            suites: Vec::new(),
            expectations: Expectations::new(&selection.expectations, compiler_names.clone())?,
            unpaired: 0,
            extent: Extent::Whole,
        };
        // A folder of suites may have a configuration that none of the tests is under.
        let has_tests = discovered.iter().any(|suite| !suite.tests.is_empty());
        for found in discovered {
            if !(has_tests && found.tests.is_empty()) {
                let patterns = patterns(selection, &found.config, &compiler_names)?;
                plan.add(found, patterns, tools, devices)?;
            }
        }
        plan.check_names(&compiler_names)?;
        Ok(plan)
    }

    pub fn results(&self) -> usize {
        self.tests.iter().map(|test| test.selected().count()).sum()
    }

    /// Fails if a configuration insists on a validator that is not there.
    pub fn check_validators(&self) -> Result<(), PlanError> {
        let strict = self.suites.iter().filter(|suite| suite.config.validate);
        let mut compilers = strict.flat_map(|suite| &suite.compilers);
        let missing = compilers.find_map(|compiler| compiler.missing_validator());
        missing.map_or(Ok(()), |program| Err(PlanError::NoValidator(program)))
    }

    fn add(
        &mut self,
        found: Discovered,
        patterns: Vec<BackendPattern>,
        tools: &Arc<Tools>,
        devices: &dyn Devices,
    ) -> Result<(), PlanError> {
        let mut suite = Suite {
            compilers: Vec::new(),
            missing: Vec::new(),
            reference: devices.reference(),
            drivers: Vec::new(),
            recent: Recent::default(),
            fixtures: Fixtures::new(&found.config),
            config: found.config,
            patterns,
        };
        suite.find_compilers(&found.axes, tools)?;
        suite.find_drivers(&found.axes, devices);
        let lanes: Vec<Arc<[Lane]>> = (found.axes.iter())
            .map(|axes| axes.lanes(&suite, &suite.patterns).into())
            .collect();
        let suite = Arc::new(suite);
        for (found, axes) in found.tests {
            self.expectations.load_above(&found.path)?;
            if lanes[axes].is_empty() {
                self.unpaired += 1;
                continue;
            }
            self.tests.push(Planned {
                found,
                suite: suite.clone(),
                lanes: lanes[axes].clone(),
                skipped: Vec::new(),
            });
        }
        self.suites.push(suite);
        Ok(())
    }

    fn check_names(&self, compilers: &[String]) -> Result<(), PlanError> {
        let mut devices = Vec::new();
        for suite in &self.suites {
            let drivers = suite.drivers.iter().map(|driver| driver.device.name());
            let names = [suite.reference.name()].into_iter().chain(drivers);
            devices.extend(names.map(String::from));
        }
        devices.sort();
        devices.dedup();
        let everything = [compilers, &devices].concat();
        for pattern in self.suites.iter().flat_map(|suite| &suite.patterns) {
            let check = |half: &Option<NamePattern>, kind, known: &[String]| match half {
                Some(NamePattern::Name(name)) if !known.contains(name) && !pattern.is_host() => {
                    Err(PlanError::Unknown {
                        pattern: pattern.to_string(),
                        kind,
                        name: name.clone(),
                        known: known.into(),
                    })
                }
                _ => Ok(()),
            };
            check(&pattern.compiler, "compiler", compilers)?;
            match pattern.compiler {
                Some(_) => check(&pattern.device, "device", &devices)?,
                None => check(&pattern.device, "compiler or device", &everything)?,
            }
        }
        Ok(())
    }
}

fn patterns(
    selection: &Selection,
    config: &Config,
    compilers: &[String],
) -> Result<Vec<BackendPattern>, PlanError> {
    let (texts, place) = match &config.backends {
        Some((texts, place)) if selection.backends.is_empty() => (texts, place.as_str()),
        _ => (&selection.backends, "--backend"),
    };
    let patterns = texts.iter().map(|t| BackendPattern::parse(t, compilers));
    (patterns.collect::<Result<_, _>>()).map_err(|cause| PlanError::Pattern {
        place: place.into(),
        cause,
    })
}

impl Suite {
    fn find_compilers(&mut self, axes: &[Axes], tools: &Arc<Tools>) -> Result<(), PlanError> {
        let is_named = |compiler: &Definition| {
            let names = |pattern: &BackendPattern| is_name(&pattern.compiler, &compiler.name);
            compiler.configured || self.patterns.iter().any(names)
        };
        let mut wanted: Vec<_> = (self.config.compilers.iter())
            .filter(|each| is_named(each) || axes.iter().any(|axes| axes.pairs_with(each)))
            .filter_map(|each| Some((self.rank(&each.name)?, each)))
            .collect();
        wanted.sort_by_key(|&(rank, _)| rank);
        let wanted: Vec<_> = wanted.into_iter().map(|(_, each)| each).collect();
        for (definition, located) in wanted.iter().zip(Definition::locate_all(&wanted, tools)) {
            let name = definition.name.clone();
            match located {
                Ok(compiler) => self.compilers.push(Arc::new(compiler)),
                Err(cause) if is_named(definition) => {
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
        let is_known =
            |name: &str| name == self.reference.name() || self.config.devices.contains_key(name);
        let uses_a_device = axes.iter().any(Axes::uses_a_device);
        let may_want_another = |pattern: &BackendPattern| match &pattern.device {
            Some(NamePattern::Name(name)) => !is_known(name) && !pattern.is_host(),
            _ => uses_a_device,
        };
        if self.patterns.is_empty() && uses_a_device || self.patterns.iter().any(may_want_another) {
            let installed = devices.installed().into_iter();
            let others = installed.filter(|driver| !is_known(driver.device.name()));
            drivers.extend(others.filter(|driver| self.takes_installed(&*driver.device, axes)));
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
    pub(super) fn rank(&self, compiler: &str) -> Option<usize> {
        if self.patterns.is_empty() {
            return Some(0);
        }
        self.patterns.iter().position(|pattern| {
            !pattern.is_host() && (pattern.compiler.as_ref()).is_none_or(|it| it.matches(compiler))
        })
    }
}

fn is_name(half: &Option<NamePattern>, wanted: &str) -> bool {
    matches!(half, Some(NamePattern::Name(name)) if name == wanted)
}
