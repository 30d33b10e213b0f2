//! The SPIR-V modules that a run compiles and executes, for `coverage`.

use std::io;

use evaluate::Evaluated;
use events::{Reporter, Summary};
use pipeline::job::Target;
use plan::Plan;

use crate::{RunOptions, observe};

/// A SPIR-V module that a test compiled.
pub struct Sighting<'a> {
    pub test: &'a str,
    pub module: &'a [u8],
    /// The indices of the instructions that the reference device ran, if the test then passed.
    pub executed: &'a [u32],
}

/// Runs the tests, and shows `visit` their modules. A module may come more than once.
pub fn survey(
    plan: &Plan,
    options: &RunOptions,
    reporter: &mut dyn Reporter,
    visit: &(dyn Fn(Sighting<'_>) + Sync),
) -> io::Result<Summary> {
    let mut options = options.clone();
    options.settings.device.record_executed = true;
    observe(plan, &options, reporter, &|planned, results| {
        let each = results
            .iter()
            .flat_map(|it| sightings(&planned.found.name, it));
        each.for_each(visit);
    })
}

pub(crate) fn sightings<'a>(test: &'a str, evaluated: &'a Evaluated<'_>) -> Vec<Sighting<'a>> {
    let has_passed = evaluated.verdict().works();
    let seen = &evaluated.observation;
    let sighting = |module, executed| Sighting {
        test,
        module,
        executed,
    };
    let mut all = Vec::new();
    for job in seen.executions.iter().filter(|_| has_passed) {
        let ran = job
            .modules
            .iter()
            .zip(job.execution.iter().flat_map(|it| &it.executed));
        let spirv = ran.filter(|(module, _)| module.target == Target::SpirV);
        all.extend(spirv.map(|(module, executed)| sighting(&module.bytes, executed)));
    }
    for compiled in seen.modules.iter().filter(|it| it.spirv.is_some()) {
        if all.iter().all(|it| *it.module != *compiled.bytes) {
            all.push(sighting(&compiled.bytes, &[]));
        }
    }
    all
}
