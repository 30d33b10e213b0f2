//! Which modules a test's sources become, and which of them each step runs.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use compilers::{Compiled, Compiler};
use pipeline::Pipeline;
use pipeline::device::{Api, DeviceError};
use pipeline::job::{self, Job, ModuleId, Specialization, Step};
use pipeline::shader::WantedEntry;
use testfile::{Entry, ShaderStage, Source};

use super::inspect::Validity;
use super::links::Outputs;

pub(super) struct Module {
    /// An index into the variant's sources.
    pub(super) source: usize,
    /// What the module is to have. None at all means `main`, or the only kernel.
    pub(super) entries: Vec<Entry>,
    /// The values that are compiled in, if the compiler takes them.
    pub(super) constants: Vec<Specialization>,
    /// It differs from the module before it only in `constants`.
    is_sibling: bool,
    /// The compiler was told which entry point to compile.
    is_for_one_entry: bool,
    pub(super) outputs: Outputs,
}

impl Module {
    /// The last link's output, unless there is none or it is damaged.
    pub(super) fn usable(&self) -> Option<&Arc<Compiled>> {
        let (module, validity) = self.outputs.last()?;
        (*validity != Validity::Damaged).then_some(module)
    }
}

/// The modules to compile.
pub(super) fn needed(
    compiler: &Compiler,
    sources: &[Cow<'_, Source>],
    pipeline: Option<&Pipeline>,
) -> Vec<Module> {
    let mut modules = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let mut entries = source.entries.clone();
        if entries.is_empty() && sources.len() == 1 {
            // With no ENTRY line, the pipeline may say what it needs.
            for WantedEntry { name, stage } in pipeline.iter().flat_map(|it| it.entries()) {
                let name = name
                    .clone()
                    .or((*stage != ShaderStage::Compute).then(|| "main".into()));
                let entry = name.map(|name| Entry {
                    name,
                    stage: *stage,
                });
                entries.extend(entry.filter(|it| !entries.contains(it)));
            }
        }
        let splits = compiler.definition.takes_an_entry(&source.language);
        let groups = match splits && !entries.is_empty() {
            true => entries.into_iter().map(|entry| vec![entry]).collect(),
            false => vec![entries],
        };
        for entries in groups {
            let pipeline = pipeline.filter(|_| compiler.definition.takes_constants());
            let sets = constant_sets(pipeline, entries.first())
                .into_iter()
                .enumerate();
            modules.extend(sets.map(|(number, constants)| Module {
                source: index,
                entries: entries.clone(),
                constants: constants.to_vec(),
                is_sibling: number > 0,
                is_for_one_entry: splits,
                outputs: Outputs::default(),
            }));
        }
    }
    modules
}

/// Each different set of constants with which an entry point is run. There is at least one.
fn constant_sets<'a>(
    pipeline: Option<&'a Pipeline>,
    entry: Option<&Entry>,
) -> Vec<&'a [Specialization]> {
    let shaders = pipeline.into_iter().flat_map(Pipeline::shaders);
    let own = shaders.filter(|shader| {
        let is_named = |entry: &Entry| shader.entry.as_ref().is_none_or(|name| *name == entry.name);
        entry.is_none_or(|entry| entry.stage == shader.stage && is_named(entry))
    });
    let mut seen = HashSet::new();
    let mut sets = Vec::from_iter(
        own.map(|it| &it.specialization[..])
            .filter(|it| seen.insert(*it)),
    );
    if sets.is_empty() {
        sets.push(&[]);
    }
    sets
}

/// A module with its siblings, and the entry point to ask it for.
type Choice<'a> = (&'a [Module], Option<&'a str>);

/// One execution of a pipeline: a choice for each of its modules.
pub(super) struct Assignment<'a>(Vec<Choice<'a>>);

/// A pipeline that names no compute entry point runs once for each.
pub(super) fn assignments<'a>(
    modules: &'a [Module],
    pipeline: &'a Pipeline,
) -> Result<Vec<Assignment<'a>>, String> {
    let wanted = pipeline.entries();
    let families = modules.chunk_by(|_, next| next.is_sibling);
    let mut offered: Vec<(ShaderStage, Choice<'_>)> = Vec::new();
    for family in families {
        let entries = &family[0].entries;
        offered.extend(
            entries
                .iter()
                .map(|it| (it.stage, (family, Some(it.name.as_str())))),
        );
        offered.extend(
            entries
                .is_empty()
                .then_some((ShaderStage::Compute, (family, None))),
        );
    }
    let fits = |(stage, (_, name)): &(ShaderStage, Choice<'_>), wanted: &WantedEntry| {
        let is_it = |own: &str| own == name.unwrap_or("main");
        *stage == wanted.stage && wanted.name.as_deref().is_none_or(is_it)
    };
    // The shaders of an Amber script may have one name, and come in the pipeline's order.
    let is_in_order = offered.len() == wanted.len()
        && offered
            .iter()
            .zip(wanted)
            .all(|(it, wanted)| fits(it, wanted));
    if is_in_order {
        return Ok(vec![Assignment(
            offered.into_iter().map(|it| it.1).collect(),
        )]);
    }
    let is_open = |it: &WantedEntry| it.stage == ShaderStage::Compute && it.name.is_none();
    let runs = match wanted.iter().any(is_open) {
        true => offered
            .iter()
            .filter(|it| it.0 == ShaderStage::Compute)
            .count()
            .max(1),
        false => 1,
    };
    let find = |wanted: &WantedEntry, run: usize| {
        let mut fitting = offered.iter().filter(|it| fits(it, wanted));
        let found = fitting
            .nth(if is_open(wanted) { run } else { 0 })
            .map(|it| it.1);
        found.ok_or_else(|| match &wanted.name {
            Some(name) => format!(
                "the pipeline runs `{name}`, which no ENTRY line names as a {} shader",
                wanted.stage
            ),
            None => format!(
                "the pipeline runs a {} shader, and no ENTRY line names one",
                wanted.stage
            ),
        })
    };
    let assign = |run| {
        wanted
            .iter()
            .map(|it| find(it, run))
            .collect::<Result<_, _>>()
            .map(Assignment)
    };
    (0..runs).map(assign).collect()
}

impl<'a> Assignment<'a> {
    /// Those of the job: one for each of the pipeline's, and then their siblings.
    pub(super) fn modules(&self) -> impl Iterator<Item = &'a Module> {
        let firsts = self.0.iter().map(|(family, _)| &family[0]);
        firsts.chain(self.0.iter().flat_map(|(family, _)| &family[1..]))
    }

    /// `outputs` are those of [`Self::modules`].
    pub(super) fn job(
        &self,
        pipeline: &Pipeline,
        api: Api,
        outputs: &[&Arc<Compiled>],
    ) -> Result<Job, DeviceError> {
        let target = match api {
            Api::DirectX => job::Target::Dxil,
            Api::Vulkan | Api::OpenCl => job::Target::SpirV,
        };
        let mut modules = outputs.iter().map(|output| job::Module {
            target,
            bytes: output.bytes.clone(),
        });
        let api = outputs.first().map_or(api, |it| it.binding_api(api));
        let mut job = pipeline.job(api, modules.by_ref().take(self.0.len()).collect())?;
        job.modules.extend(modules);
        for shader in (job.steps.iter_mut().filter_map(Step::shading_mut)).flat_map(|it| it.0) {
            let (family, name) = self.0[shader.module.0];
            let name = name.or(shader.entry.as_deref());
            let declared: Vec<_> = match &outputs[shader.module.0].spirv {
                Some(Ok(module)) => module.entry_points().map(|entry| entry.name).collect(),
                _ => Vec::new(),
            };
            // A compiler may rename the one entry point that it was asked for.
            let is_renamed = |name: &&str| {
                declared.len() <= 1
                    && !declared.iter().any(|own| own == name)
                    && (family[0].is_for_one_entry || *name == "main")
            };
            shader.entry = name.filter(|name| !is_renamed(name)).map(String::from);
            if let Some(own) = family
                .iter()
                .find(|it| it.constants == shader.specialization)
            {
                // The values are in the module, and no device need take them.
                shader.specialization.clear();
                if own.is_sibling {
                    let place = self.modules().position(|it| std::ptr::eq(it, own));
                    shader.module = place.map_or(shader.module, ModuleId);
                }
            }
        }
        for (index, output) in outputs.iter().enumerate() {
            output.complete(&mut job, ModuleId(index))?;
        }
        Ok(job)
    }
}
