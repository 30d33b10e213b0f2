//! Runs a test that has no RUN lines: compiles its modules once, and executes them on each device.

use std::borrow::Cow;
use std::sync::Arc;

use compilers::{Compiled, Compiler, Needs, Request, Workspace};
use pipeline::device::{Api, DeviceError, Stop};
use pipeline::job::{self, Job, Step};
use pipeline::{ParseError, Pipeline};
use process::quote_all;
use script::Directives;
use testfile::{Entry, Language, PipelineSource, Program, ShaderStage, Source};

use super::execute::Executor;
use super::inspect::{Inspection, Validity};
use super::recent::Key;
use super::{Attempt, Trace, check, golden, limits};
use crate::backend::NamePattern;
use crate::outcome::{End, Stage};
use crate::suite::Artifacts;

/// A compiler's work on a test, up to and including `check`.
pub(super) struct Built {
    trace: Trace,
    modules: Vec<Module>,
}

struct Module {
    /// An index into the variant's sources.
    source: usize,
    /// What the module is to have. None at all means `main`, or the only kernel.
    entries: Vec<Entry>,
    /// The compiler was told which entry point to compile.
    is_for_one_entry: bool,
    /// `None` if it did not compile.
    compiled: Option<Arc<Compiled>>,
    validity: Validity,
}

pub(super) fn run(attempt: &Attempt<'_>, program: &Program, stop: &Stop) -> Trace {
    let Some(compiler) = &attempt.lane.compiler else {
        let source = &program.variants[0].sources[0];
        let (place, name) = (attempt.place(source.first_line - 1), &source.file_name);
        return End::Unresolved(format!(
            "{place}: no known compiler takes `{name}`; the presets take source.hlsl, .wgsl, \
             .comp, .cl, .ll and .spvasm"
        ))
        .into();
    };
    let compilations = attempt.shared.compilations(attempt.lane);
    let source = program.pipeline_of(&program.variants[attempt.lane.variant]);
    let load = || source.map(|source| source.load(&attempt.file));
    let pipeline = compilations.pipeline.get_or_init(load);
    let parsed = pipeline.as_ref().and_then(|result| result.as_ref().ok());
    let mut is_own = false;
    let built = compilations.program.get_or_init(|| {
        is_own = true;
        Builder::new(attempt, program, compiler, stop).build(parsed)
    });
    let mut trace = built.trace.clone();
    if !is_own {
        trace.outcome.tool_time = Default::default();
    }
    match (pipeline, &attempt.lane.device, attempt.lane.api) {
        _ if !trace.outcome.goes_on() => {}
        (Some(Err(error @ ParseError::Invalid { .. })), ..) => {
            trace.outcome.end = End::Unresolved(error.to_string());
        }
        (Some(Err(error)), Some(_), _) => trace.outcome.end = End::Unsupported(error.to_string()),
        (Some(Ok(pipeline)), Some(device), Some(api)) => {
            let executor = Executor {
                attempt,
                device: &**device,
                stop,
            };
            built.execute(&executor, pipeline, api, &mut trace);
        }
        _ => {}
    }
    trace
}

struct Builder<'a> {
    attempt: &'a Attempt<'a>,
    program: &'a Program,
    compiler: &'a Compiler,
    workspace: Workspace,
    trace: Trace,
}

impl<'a> Builder<'a> {
    fn new(
        attempt: &'a Attempt<'a>,
        program: &'a Program,
        compiler: &'a Compiler,
        stop: &Stop,
    ) -> Self {
        let includes = program.includes.iter();
        let files = includes.map(|file| (file.name.clone(), file.text.clone()));
        Self {
            attempt,
            program,
            compiler,
            workspace: Workspace::new(limits(stop), files.collect()),
            trace: Trace::default(),
        }
    }

    fn build(mut self, pipeline: Option<&Pipeline>) -> Built {
        let sources = self.sources();
        let mut modules = self.modules(&sources, pipeline);
        let flags = self.flags().unwrap_or_else(|message| {
            self.trace.outcome.end = End::Unresolved(message);
            Vec::new()
        });
        let (needs, main) = (needs(&self.attempt.test.directives), Entry::default());
        let entries: Vec<_> = (modules.iter())
            .map(|module| module.entries.first().unwrap_or(&main).clone())
            .collect();
        let requests: Vec<_> = (modules.iter().zip(&entries))
            .map(|(module, entry)| Request {
                source: &sources[module.source],
                entry,
                flags: &flags,
                needs,
                constants: &[],
            })
            .collect();
        for (module, request) in modules.iter_mut().zip(&requests) {
            module.compiled = self.compile(request);
        }
        for (module, request) in modules.iter_mut().zip(&requests) {
            if let (Some(compiled), true) = (&module.compiled, self.trace.outcome.goes_on()) {
                let inspection = Inspection {
                    attempt: self.attempt,
                    compiler: self.compiler,
                    module: compiled,
                    request: Some(request),
                    line: request.source.first_line - 1,
                };
                module.validity = inspection.run(&mut self.workspace, &mut self.trace.outcome);
            }
        }
        for (index, source) in sources.iter().enumerate() {
            let own = modules.iter().filter(|module| module.source == index);
            if let Some(outputs) = own.map(Module::usable).collect::<Option<Vec<_>>>() {
                let (workspace, outcome) = (&mut self.workspace, &mut self.trace.outcome);
                check::run(
                    self.attempt,
                    self.compiler,
                    source,
                    &outputs,
                    workspace,
                    outcome,
                );
            }
        }
        let outputs: Vec<_> = modules.iter().filter_map(Module::usable).collect();
        self.trace.record_modules(&outputs);
        golden::run(
            self.attempt,
            self.compiler,
            &outputs,
            golden::Extent::of(outputs.len(), modules.len()),
            &mut self.workspace,
            &mut self.trace,
        );
        self.trace.outcome.tool_time = self.workspace.tool_time;
        self.trace.outcome.retried = self.workspace.retried.take();
        if self.attempt.options.keep.is_some() {
            self.trace.artifacts = self.artifacts(&sources, &modules);
        }
        Built {
            trace: self.trace,
            modules,
        }
    }

    /// The variant's sources, under the run's `--spirv-version`.
    fn sources(&self) -> Vec<Cow<'a, Source>> {
        let sources = self.program.variants[self.attempt.lane.variant]
            .sources
            .iter();
        let versioned = |source: &'a Source| match self.attempt.options.spirv_version {
            Some(version) if source.language == Language::SPIRV_ASSEMBLY => Cow::Owned(Source {
                spirv_version: Some(version),
                ..source.clone()
            }),
            _ => Cow::Borrowed(source),
        };
        sources.map(versioned).collect()
    }

    fn modules(&self, sources: &[Cow<'_, Source>], pipeline: Option<&Pipeline>) -> Vec<Module> {
        let mut modules = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let mut entries = source.entries.clone();
            if entries.is_empty() && sources.len() == 1 {
                // With no ENTRY line, the pipeline may say what it needs.
                for name in pipeline.iter().flat_map(|it| it.entries()).flatten() {
                    let (name, stage) = (name.clone(), ShaderStage::Compute);
                    if !entries.iter().any(|known| known.name == name) {
                        entries.push(Entry { name, stage });
                    }
                }
            }
            let splits = self.compiler.definition.takes_an_entry()
                && source.language != Language::SPIRV_ASSEMBLY;
            let groups = match splits && !entries.is_empty() {
                true => entries.into_iter().map(|entry| vec![entry]).collect(),
                false => vec![entries],
            };
            modules.extend(groups.into_iter().map(|entries| Module {
                source: index,
                entries,
                is_for_one_entry: splits,
                compiled: None,
                validity: Validity::Unchecked,
            }));
        }
        modules
    }

    fn flags(&self) -> Result<Vec<String>, String> {
        let backend = &self.attempt.lane.backend;
        let folder = self.attempt.found.folder().to_string_lossy();
        let mut words = Vec::new();
        for flags in &self.program.flags {
            let pattern = NamePattern::parse(&flags.compilers)
                .map_err(|error| format!("{}: {error}", self.attempt.place(flags.line)))?;
            let mut names = backend.compiler.iter().chain(&backend.preset);
            if names.any(|name| pattern.matches(name)) {
                words.extend(flags.words.iter().map(|word| word.replace("%S", &folder)));
            }
        }
        Ok(words)
    }

    fn compile(&mut self, request: &Request<'_>) -> Option<Arc<Compiled>> {
        let (attempt, source, outcome) = (self.attempt, request.source, &mut self.trace.outcome);
        if !outcome.goes_on() {
            return None;
        }
        outcome.record_ran(Stage::Compile);
        // What is kept has the compiler's own command.
        let is_shared =
            attempt.options.keep.is_none() && !attempt.shared.compilations(attempt.lane).is_retry;
        let key = Key::of(self.compiler, request, &self.program.includes).filter(|_| is_shared);
        let compiled = if let Some(known) = key.as_ref().and_then(|it| attempt.suite.recent.get(it))
        {
            return Some(known);
        } else if source.language == self.compiler.definition.language {
            self.compiler.compile(request, &mut self.workspace)
        } else {
            self.compiler.assemble(&Request {
                flags: &[],
                ..*request
            })
        };
        let describe = |message: &str| {
            let mut message = attempt.relocate(message, &source.file_name, source.first_line);
            for include in &self.program.includes {
                message = attempt.relocate(&message, &include.name, include.first_line);
            }
            match message.starts_with(&attempt.file) {
                true => message,
                false => format!("{}: {message}", attempt.place(source.first_line - 1)),
            }
        };
        let report = |error| outcome.tool_failed(Stage::Compile, error, describe);
        let compiled = Arc::new(compiled.map_err(report).ok()?);
        if let Some(key) = key {
            attempt.suite.recent.insert(key, compiled.clone());
        }
        Some(compiled)
    }

    fn artifacts(&self, sources: &[Cow<'_, Source>], modules: &[Module]) -> Artifacts {
        let mut artifacts = Artifacts::of(&self.workspace);
        for source in sources {
            artifacts.add(&source.file_name, source.text.as_bytes());
        }
        for compiled in modules.iter().flat_map(|module| &module.compiled) {
            artifacts.add(&compiled.file_name, compiled.bytes.clone());
        }
        for input in &self.program.inputs {
            artifacts.add_input(self.attempt.found.folder(), input);
        }
        let variant = &self.program.variants[self.attempt.lane.variant];
        if let Some(PipelineSource::Yaml(section)) = self.program.pipeline_of(variant) {
            artifacts.add("pipeline.yaml", section.text.as_bytes());
        }
        artifacts
    }
}

/// What the test's `REQUIRES` lines ask of a preset.
fn needs(directives: &Directives) -> Needs {
    let mut needs = Needs::default();
    for condition in &directives.requires {
        let text = condition.to_string().replace(' ', "");
        let is_wanted = |name: &&str| !text.contains(&format!("!{name}"));
        for name in condition.names().into_iter().filter(is_wanted) {
            needs.sixteen_bit_types |= matches!(name, "Half" | "Int16");
            let minor = name.strip_prefix("SM_6_").and_then(|n| n.parse().ok());
            needs.shader_model = needs.shader_model.max(minor.unwrap_or(0));
        }
    }
    needs
}

/// For each module of a pipeline: the compiled module, and the entry point to ask it for.
type Assignment<'a> = Vec<(&'a Module, Option<&'a str>)>;

impl Built {
    fn execute(&self, executor: &Executor<'_>, pipeline: &Pipeline, api: Api, trace: &mut Trace) {
        let assignments = self.assignments(pipeline).unwrap_or_else(|message| {
            trace.outcome.end = End::Unresolved(format!("{}: {message}", executor.attempt.file));
            Vec::new()
        });
        for assignment in assignments {
            let outputs = assignment.iter().map(|(module, _)| module.usable());
            let (Some(outputs), true) =
                (outputs.collect::<Option<Vec<_>>>(), trace.outcome.goes_on())
            else {
                continue;
            };
            if executor.attempt.options.keep.is_some()
                && (trace.artifacts.files.iter())
                    .any(|(name, _)| name.as_os_str() == "pipeline.yaml")
            {
                let files = outputs.iter().map(|output| output.file_name.clone());
                let words = executor.attempt.offloader().into_iter();
                let words = words.chain(["pipeline.yaml".into()]).chain(files);
                trace.artifacts.commands.push(quote_all(words));
            }
            let validity = assignment.iter().map(|(module, _)| module.validity).max();
            let job = |pipeline: &Pipeline| job(pipeline, api, &assignment, &outputs);
            let executed = executor.run(pipeline, job, validity.unwrap_or(Validity::Valid), trace);
            trace.outcome.absorb(&executed.outcome);
        }
    }

    /// A pipeline that names no entry point runs once for each compute entry point.
    fn assignments<'a>(&'a self, pipeline: &'a Pipeline) -> Result<Vec<Assignment<'a>>, String> {
        let wanted = pipeline.entries();
        if self.modules.iter().any(|module| module.source > 0) {
            let names = wanted.iter().map(Option::as_deref);
            return Ok(vec![self.modules.iter().zip(names).collect()]);
        }
        let mut computes: Assignment<'_> = Vec::new();
        for module in &self.modules {
            let entries = module.entries.iter();
            let names = entries.filter(|entry| entry.stage == ShaderStage::Compute);
            computes.extend(names.map(|entry| (module, Some(entry.name.as_str()))));
            computes.extend(module.entries.is_empty().then_some((module, None)));
        }
        let find = |name: &'a Option<String>, default| match name {
            None => Ok(default),
            Some(name) => (computes.iter().copied())
                .find(|(_, own)| *own == Some(name))
                .ok_or(format!(
                    "the pipeline runs `{name}`, which no ENTRY line names"
                )),
        };
        let runs = if wanted.contains(&None) {
            computes.len()
        } else {
            1
        };
        (computes.iter().take(runs))
            .map(|&default| wanted.iter().map(|name| find(name, default)).collect())
            .collect()
    }
}

impl Module {
    fn usable(&self) -> Option<&Compiled> {
        (self.compiled.as_deref()).filter(|_| self.validity != Validity::Damaged)
    }
}

fn job(
    pipeline: &Pipeline,
    api: Api,
    assignment: &Assignment<'_>,
    outputs: &[&Compiled],
) -> Result<Job, DeviceError> {
    let modules = outputs.iter().map(|output| job::Module {
        target: match api {
            Api::DirectX => job::Target::Dxil,
            Api::Vulkan | Api::OpenCl => job::Target::SpirV,
        },
        bytes: output.bytes.clone(),
    });
    let mut job = pipeline.job(api, modules.collect())?;
    for step in &mut job.steps {
        let Step::Dispatch(dispatch) = step else {
            continue;
        };
        let (module, name) = assignment[dispatch.module.0];
        let name = name.or(dispatch.entry.as_deref());
        let declared: Vec<_> = match &outputs[dispatch.module.0].spirv {
            Some(Ok(module)) => module.entry_points().map(|entry| entry.name).collect(),
            _ => Vec::new(),
        };
        // A compiler may rename the one entry point that it was asked for.
        let is_renamed = |name: &&str| {
            declared.len() <= 1
                && !declared.iter().any(|own| own == name)
                && (module.is_for_one_entry || *name == "main")
        };
        dispatch.entry = name.filter(|name| !is_renamed(name)).map(String::from);
    }
    Ok(job)
}
