//! Decides what will run: finds the tests, and then only the compilers and devices that they and
//! the selected backends need.

use std::collections::HashSet;
use std::sync::Arc;

use compilers::{Compiler, Tools};
use evaluate::{Backend, BackendName};
use events::Shard;
use testfile::{Body, Test};

use crate::axes::Axes;
use crate::config::Config;
use crate::devices::Devices;
use crate::discover::{Discovered, discover};
use crate::expectations::Expectations;
use crate::found::Found;
use crate::pattern::{BackendPattern, NamePattern};
use crate::selection::{PlanError, Selection};
use crate::suite::Suite;

pub struct Plan {
    /// In order of discovery. Each has at least one backend.
    pub tests: Vec<Planned>,
    pub suites: Vec<Arc<Suite>>,
    pub expectations: Expectations,
    /// The ids of the tests that have none of the selected backends.
    pub unpaired: Vec<String>,
    pub extent: Extent,
}

/// How much of what was found a plan holds.
#[derive(Debug, Default)]
pub enum Extent {
    #[default]
    Whole,
    Shard {
        shard: Shard,
        /// The named backends that no shard has a test for.
        unserved: Vec<String>,
    },
    /// Some results that are wanted again.
    Chosen,
}

pub struct Planned {
    pub found: Found,
    pub suite: Arc<Suite>,
    pub axes: Arc<Axes>,
    pub backends: Arc<[Backend]>,
    /// The indices of the backends that are not to run.
    pub(crate) skipped: Vec<usize>,
}

impl Plan {
    pub fn new(
        selection: &Selection,
        tools: &Arc<Tools>,
        devices: &dyn Devices,
    ) -> Result<Self, PlanError> {
        let mut discovered = discover(selection)?;
        for suite in &mut discovered {
            let added = suite.config.add_chains(&selection.backends);
            added.map_err(|cause| PlanError::Pattern {
                place: "--backend".into(),
                cause,
            })?;
        }
        let definitions = discovered.iter().flat_map(|suite| &suite.config.compilers);
        let mut compiler_names: Vec<_> = definitions.map(|each| each.name.clone()).collect();
        compiler_names.sort();
        compiler_names.dedup();
        let mut plan = Self {
            tests: Vec::new(),
            suites: Vec::new(),
            expectations: Expectations::new(&selection.expectations, compiler_names.clone())?,
            unpaired: Vec::new(),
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
        plan.check_names(selection, &compiler_names)?;
        Ok(plan)
    }

    pub fn results(&self) -> usize {
        self.tests.iter().map(|test| test.selected().count()).sum()
    }

    /// Fails if a configuration insists on a validator that is not there, or if a compiler that is
    /// named would have no result without one.
    pub fn check_validators(&self) -> Result<(), PlanError> {
        for suite in &self.suites {
            let is_in_use = |compiler: &Compiler| {
                let name = &compiler.definition.name;
                let tests = self
                    .tests
                    .iter()
                    .filter(|test| Arc::ptr_eq(&test.suite, suite));
                (tests.flat_map(Planned::selected)).any(|it| {
                    it.name.compiler.as_deref() == Some(name) || it.name.inherits.contains(name)
                })
            };
            for compiler in &suite.compilers {
                let definition = &compiler.definition;
                let missing = compiler.links().iter().filter_map(|link| {
                    Some((link.missing_validator()?, link.definition.needs_validator()))
                });
                match (
                    missing.max_by_key(|(_, needs_it)| *needs_it),
                    suite.config.validate,
                ) {
                    (Some((validator, _)), Some(true)) => {
                        return Err(PlanError::NoValidator(validator));
                    }
                    (Some((validator, true)), None)
                        if suite.names(definition) && is_in_use(compiler) =>
                    {
                        let compiler = definition.name.clone();
                        return Err(PlanError::Unvalidated {
                            compiler,
                            validator,
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// A message for each backend that is named without a glob, and that none of `busy` is.
    pub fn idle_backends(&self, busy: &HashSet<BackendName>) -> Vec<String> {
        let patterns = self.suites.iter().flat_map(|suite| &suite.patterns);
        patterns
            .filter(|pattern| {
                !pattern.has_glob() && !busy.iter().any(|it| pattern.is_served_by(it))
            })
            .map(|pattern| format!("the backend `{pattern}` is named but ran nothing"))
            .collect()
    }

    fn add(
        &mut self,
        found: Discovered,
        patterns: Vec<BackendPattern>,
        tools: &Arc<Tools>,
        devices: &dyn Devices,
    ) -> Result<(), PlanError> {
        found
            .config
            .check_goldens(found.tests.iter().map(|(test, _)| test))?;
        let suite = Arc::new(Suite::new(
            found.config,
            patterns,
            &found.axes,
            tools,
            devices,
        )?);
        let kinds = Vec::from_iter(found.axes.into_iter().map(|axes| {
            let backends = Arc::<[Backend]>::from(axes.backends(&suite, &suite.patterns));
            (Arc::new(axes), backends)
        }));
        for (found, kind) in found.tests {
            self.expectations.load_above(&found.path)?;
            let (axes, backends) = kinds[kind].clone();
            if backends.is_empty() {
                self.unpaired.push(found.id);
                continue;
            }
            self.tests.push(Planned {
                found,
                suite: suite.clone(),
                axes,
                backends,
                skipped: Vec::new(),
            });
        }
        self.suites.push(suite);
        Ok(())
    }

    fn check_names(&self, selection: &Selection, compilers: &[String]) -> Result<(), PlanError> {
        let mut devices = Vec::new();
        for suite in &self.suites {
            let drivers = suite.drivers.iter().map(|driver| driver.device.name());
            let names = [suite.setup.reference.device.name()]
                .into_iter()
                .chain(drivers);
            devices.extend(names.map(String::from));
        }
        devices.sort();
        devices.dedup();
        let everything = [compilers, &devices].concat();
        for pattern in self.suites.iter().flat_map(|suite| &suite.patterns) {
            let check = |name: &str, kind, known: &[String]| match known.iter().any(|it| it == name)
            {
                true => Ok(()),
                false => Err(PlanError::Unknown {
                    pattern: pattern.to_string(),
                    kind,
                    name: name.into(),
                    known: known.into(),
                }),
            };
            if let Some(compiler) = &pattern.compiler {
                let name = compiler.name().filter(|name| compilers.contains(name));
                for link in compiler.named_links().filter(|_| name.is_none()) {
                    check(link, "compiler", compilers)?;
                }
                let definitions = self.suites.iter().flat_map(|it| &it.config.compilers);
                let mut named = definitions.filter(|it| name.as_ref() == Some(&it.name));
                if let Some(it) = named.find(|it| it.takes_a_module() && !it.configured) {
                    return Err(PlanError::NoSource(it.name.clone()));
                }
            }
            match (&pattern.device, &pattern.compiler) {
                (Some(NamePattern::Name(name)), Some(_)) => check(name, "device", &devices)?,
                (Some(NamePattern::Name(name)), None) if !pattern.is_host() => {
                    check(name, "compiler or device", &everything)?
                }
                _ => {}
            }
        }
        for suite in &self.suites {
            suite.check_globs(selection, compilers, &devices)?;
        }
        Ok(())
    }
}

impl Planned {
    /// The test's text, and what it holds for these backends. The error has the file and the line.
    pub fn load(&self) -> Result<(String, Test), String> {
        let compilers = self
            .backends
            .iter()
            .map(|backend| backend.compiler.as_ref());
        let firsts =
            Option::<Vec<_>>::from_iter(compilers.map(|it| it?.definition.links().first()));
        let languages =
            firsts.map(|all| Vec::from_iter(all.into_iter().flat_map(|it| it.languages())));
        let (text, test) = self.found.load_for(languages.as_deref())?;
        // A test that no compiler takes at all is told so when it is evaluated.
        if let (Body::Program(program), Some(_)) = (&test.body, languages) {
            let is_alone = self.found.own_file().is_some();
            compilers::refuse_unread(program, &text, &self.suite.config.compilers, is_alone)
                .map_err(|error| format!("{}:{}: {error}", self.found.shown(), error.line))?;
        }
        Ok((text, test))
    }

    /// Whether some other selection, or another machine, could give the test this backend.
    pub fn may_have(&self, backend: &str) -> bool {
        self.axes.may_have(backend, &self.suite.config)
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
