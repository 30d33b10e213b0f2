//! Runs a test that has no RUN lines: compiles its modules once, and executes them on each device.

use std::borrow::Cow;
use std::sync::Arc;

use compilers::{Compiled, Compiler, Needs, Request, Workspace};
use globset::Glob;
use pipeline::{ParseError, Pipeline};
use process::quote_all;
use script::Directives;
use testfile::{Entry, Language, PipelineSource, Program, Source};
use verdict::{End, Obligation, Outcome, Stage};

use super::execute::Executor;
use super::inspect::{Inspection, Validity};
use super::modules::{self, Module};
use super::{Reusable, check, golden, tool_failed};
use crate::context::Context;
use crate::recent::Key;
use crate::{Artifacts, AssignedDevice, BackendName, Observation, Subject};

/// A compiler's work on a test: all the stages before `execute`.
pub(super) struct Built {
    observation: Observation,
    modules: Vec<Module>,
    pipeline: Option<Result<Pipeline, ParseError>>,
}

pub(super) fn run(
    context: &Context<'_>,
    program: &Program,
    reusable: &mut Reusable,
) -> Observation {
    let backend = context.backend;
    let Some(compiler) = &backend.compiler else {
        let source = &program.variants[0].sources[0];
        let (place, name) = (context.place(source.first_line - 1), &source.file_name);
        return Outcome::from(End::Unresolved(format!(
            "{place}: no known compiler takes `{name}`; the presets take source.hlsl, .wgsl, \
             .comp, .cl, .ll and .spvasm"
        )))
        .into();
    };
    let is_fresh = reusable.is_fresh;
    let built = (reusable.program)
        .get_or_insert_with(|| Builder::new(context, program, compiler, is_fresh).build());
    let mut observation = built.observation.clone();
    // The first backend to get the modules has paid for them.
    built.observation.outcome.tool_time = Default::default();
    let pipeline = built.pipeline.as_ref();
    let outcome = &mut observation.outcome;
    owe(context, program, pipeline, outcome);
    match (pipeline, &backend.device, backend.api) {
        _ if !outcome.goes_on() => {}
        (Some(Err(error @ ParseError::Invalid { .. })), ..) => {
            outcome.end = End::Unresolved(error.to_string());
        }
        (Some(Err(error)), ..) if compiler.definition.executes => {
            outcome.cannot_meet(Obligation::Values, error.to_string())
        }
        (Some(Ok(pipeline)), Some(AssignedDevice { device, .. }), Some(api)) => {
            let device = &**device;
            built.execute(
                &Executor {
                    context,
                    device,
                    api,
                },
                pipeline,
                &mut observation,
            );
        }
        (Some(Ok(pipeline)), ..) if asks_for_execution(pipeline, compiler) => {
            let why = match backend.api {
                Some(_) => "only compute shaders and kernels are executed".into(),
                None => format!(
                    "`{}` is not executed; with `execute = false` in the table of {}, the other \
                     stages give the verdict",
                    compiler.definition.target, compiler.definition.name
                ),
            };
            let name = context.subject.name;
            let why = format!("{name}: the expected values cannot be checked: {why}");
            outcome.cannot_meet(Obligation::Values, why);
        }
        _ => {}
    }
    observation
}

fn asks_for_execution(pipeline: &Pipeline, compiler: &Compiler) -> bool {
    compiler.definition.executes && (pipeline.expects_values() || pipeline.has_dependences())
}

/// Records all that the test asks of this backend.
fn owe(
    context: &Context<'_>,
    program: &Program,
    pipeline: Option<&Result<Pipeline, ParseError>>,
    outcome: &mut Outcome,
) {
    let backend = context.backend;
    let sources = program.variants[backend.variant].sources.iter().enumerate();
    let checked = sources.filter(|(_, source)| source.checks.is_some());
    let has_dependences = matches!(pipeline, Some(Ok(it)) if it.has_dependences());
    let others = [
        (Obligation::Validation, context.owes_validation()),
        (Obligation::Golden, context.golden().is_some()),
        (Obligation::Values, backend.device.is_some()),
        (
            Obligation::Dependences,
            backend.is_reference() && has_dependences,
        ),
    ];
    let others = others
        .into_iter()
        .filter_map(|(it, is_owed)| is_owed.then_some(it));
    for obligation in checked
        .map(|(index, _)| Obligation::CheckLines(index))
        .chain(others)
    {
        outcome.owe(obligation);
    }
}

struct Builder<'a> {
    context: &'a Context<'a>,
    program: &'a Program,
    compiler: &'a Compiler,
    /// No other test's module may stand in for a compile.
    is_fresh: bool,
    workspace: Workspace,
    outcome: Outcome,
}

impl<'a> Builder<'a> {
    fn new(
        context: &'a Context<'a>,
        program: &'a Program,
        compiler: &'a Compiler,
        is_fresh: bool,
    ) -> Self {
        let includes = program.includes.iter();
        let files = includes.map(|file| (file.name.clone(), file.text.clone()));
        let mut workspace = Workspace::new(context.limits(), files.collect());
        // Another attempt must not repeat a fault of the server's.
        workspace.uses_servers = !context.settings.cold && !is_fresh;
        Self {
            context,
            program,
            compiler,
            // What is kept has the compiler's own command.
            is_fresh: is_fresh || context.settings.retain.artifacts,
            workspace,
            outcome: Outcome::default(),
        }
    }

    fn build(mut self) -> Built {
        let variant = &self.program.variants[self.context.backend.variant];
        let pipeline =
            (self.program.pipeline_of(variant)).map(|it| it.load(self.context.subject.name));
        let sources = self.sources();
        let parsed = pipeline.as_ref().and_then(|it| it.as_ref().ok());
        let mut modules = modules::needed(self.compiler, &sources, parsed);
        let flags = flags(
            self.program,
            self.context.subject,
            &self.context.backend.name,
        )
        .unwrap_or_else(|message| {
            self.outcome.end = End::Unresolved(message);
            Vec::new()
        });
        let (needs, main) = (
            needs(&self.context.subject.test.directives),
            Entry::default(),
        );
        let entries: Vec<_> = (modules.iter())
            .map(|module| module.entries.first().unwrap_or(&main).clone())
            .collect();
        let constants = Vec::from_iter(modules.iter().map(|module| module.constants.clone()));
        let requests: Vec<_> = (modules.iter().zip(&entries).zip(&constants))
            .map(|((module, entry), constants)| Request {
                source: &sources[module.source],
                entry,
                flags: &flags,
                needs,
                constants,
            })
            .collect();
        for (module, request) in modules.iter_mut().zip(&requests) {
            module.compiled = self.compile(request);
        }
        for (module, request) in modules.iter_mut().zip(&requests) {
            if let (Some(compiled), true) = (&module.compiled, self.outcome.goes_on()) {
                let inspection = Inspection {
                    context: self.context,
                    compiler: self.compiler,
                    module: compiled,
                    request: Some(request),
                    line: request.source.first_line - 1,
                };
                module.validity = inspection.run(&mut self.workspace, &mut self.outcome);
            }
        }
        for (index, source) in sources.iter().enumerate() {
            let own = modules.iter().filter(|module| module.source == index);
            if let Some(outputs) = own.map(Module::usable).collect::<Option<Vec<_>>>() {
                let (workspace, outcome) = (&mut self.workspace, &mut self.outcome);
                check::run(
                    self.context,
                    self.compiler,
                    source,
                    &outputs,
                    workspace,
                    outcome,
                );
                outcome.meet(Obligation::CheckLines(index));
            }
        }
        let outputs: Vec<_> = modules.iter().filter_map(Module::usable).collect();
        let golden = golden::run(
            self.context,
            self.compiler,
            &outputs,
            golden::Extent::of(outputs.len(), modules.len()),
            &mut self.workspace,
            &mut self.outcome,
        );
        self.outcome.tool_time = self.workspace.tool_time;
        self.outcome.retried = self.workspace.retried.take();
        let usable = modules.iter().filter(|it| it.usable().is_some());
        let observation = Observation {
            modules: usable.filter_map(|it| it.compiled.clone()).collect(),
            golden: golden.map(Arc::new),
            artifacts: match self.context.settings.retain.artifacts {
                true => self.artifacts(&sources, &modules),
                false => Artifacts::default(),
            },
            ..self.outcome.into()
        };
        Built {
            observation,
            modules,
            pipeline,
        }
    }

    /// The variant's sources, under the run's `--spirv-version`.
    fn sources(&self) -> Vec<Cow<'a, Source>> {
        let sources = self.program.variants[self.context.backend.variant]
            .sources
            .iter();
        let versioned = |source: &'a Source| match self.context.settings.spirv_version {
            Some(version) if source.language == Language::SPIRV_ASSEMBLY => Cow::Owned(Source {
                spirv_version: Some(version),
                ..source.clone()
            }),
            _ => Cow::Borrowed(source),
        };
        sources.map(versioned).collect()
    }

    fn compile(&mut self, request: &Request<'_>) -> Option<Arc<Compiled>> {
        let (context, source, outcome) = (self.context, request.source, &mut self.outcome);
        if !outcome.goes_on() {
            return None;
        }
        outcome.record_ran(Stage::Compile);
        let key =
            Key::of(self.compiler, request, &self.program.includes).filter(|_| !self.is_fresh);
        let compiled = if let Some(known) = key.as_ref().and_then(|it| context.setup.recent.get(it))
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
            let mut message = context.relocate(message, &source.file_name, source.first_line);
            for include in &self.program.includes {
                message = context.relocate(&message, &include.name, include.first_line);
            }
            match message.starts_with(context.subject.name) {
                true => message,
                false => format!("{}: {message}", context.place(source.first_line - 1)),
            }
        };
        let report = |error| tool_failed(outcome, Stage::Compile, error, describe);
        let compiled = Arc::new(compiled.map_err(report).ok()?);
        if let Some(key) = key {
            context.setup.recent.insert(key, compiled.clone());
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
        let variant = &self.program.variants[self.context.backend.variant];
        if let Some(PipelineSource::Yaml(section)) = self.program.pipeline_of(variant) {
            artifacts.add("pipeline.yaml", section.text.as_bytes());
        }
        artifacts
    }
}

/// The words of the `FLAGS` lines that are for a backend's compiler.
pub(crate) fn flags(
    program: &Program,
    subject: &Subject<'_>,
    backend: &BackendName,
) -> Result<Vec<String>, String> {
    let folder = subject.folder.to_string_lossy();
    let mut words = Vec::new();
    for flags in &program.flags {
        let mut names = backend.compiler.iter().chain(&backend.preset);
        let applies = match flags.compilers.as_str() {
            "*" => true,
            name if !name.contains(['*', '?', '[', '{']) => names.any(|it| **it == *name),
            pattern => {
                let glob = Glob::new(pattern)
                    .map_err(|error| format!("{}:{}: {error}", subject.name, flags.line))?;
                let matcher = glob.compile_matcher();
                names.any(|name| matcher.is_match(&**name))
            }
        };
        if applies {
            words.extend(flags.words.iter().map(|word| word.replace("%S", &folder)));
        }
    }
    Ok(words)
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

impl Built {
    fn execute(&self, executor: &Executor<'_>, pipeline: &Pipeline, observation: &mut Observation) {
        let (
            context,
            Observation {
                outcome,
                artifacts,
                executions,
                ..
            },
        ) = (executor.context, observation);
        let assignments = modules::assignments(&self.modules, pipeline).unwrap_or_else(|message| {
            outcome.end = End::Unresolved(format!("{}: {message}", context.subject.name));
            Vec::new()
        });
        for assignment in assignments {
            let outputs = Option::<Vec<_>>::from_iter(assignment.modules().map(Module::usable));
            let (Some(outputs), true) = (outputs, outcome.goes_on()) else {
                continue;
            };
            if (artifacts.files.iter()).any(|(name, _)| name.as_os_str() == "pipeline.yaml") {
                let named = outputs.iter().take(pipeline.entries().len());
                let files = named.map(|output| output.file_name.clone());
                let words = context.offloader().into_iter();
                let words = words.chain(["pipeline.yaml".into()]).chain(files);
                artifacts.commands.push(quote_all(words));
            }
            let validity = assignment.modules().map(|module| module.validity).max();
            let job = |pipeline: &Pipeline| assignment.job(pipeline, executor.api, &outputs);
            let validity = validity.unwrap_or(Validity::Valid);
            let (executed, part) = executor.run(pipeline, job, validity, executions);
            executions.push(executed);
            outcome.absorb(&part);
        }
    }
}
