//! Runs a test that has no RUN lines: compiles its modules once, and executes them on each device.

use std::borrow::Cow;
use std::sync::Arc;

use compilers::{Compiled, Compiler, Needs, Request, Workspace};
use pipeline::{ParseError, Pipeline};
use process::quote_all;
use script::Directives;
use testfile::{Entry, Language, PipelineSource, Program, Source};
use verdict::{Cause, End, Obligation, Outcome, Verdict, decide};

use super::execute::Executor;
use super::inspect::Validity;
use super::links::Passage;
use super::modules::{self, Module};
use super::{Reusable, check, golden};
use crate::context::Context;
use crate::shared::Shared;
use crate::{Artifacts, AssignedDevice, Observation, flags};

/// A compiler's work on a test: all the stages before `execute`.
pub(super) struct Built {
    observation: Observation,
    modules: Vec<Module>,
    pipeline: Option<Result<Pipeline, ParseError>>,
    /// Texts with `CHECK-OUTPUT` lines.
    output_checks: Vec<String>,
    /// Where it was built, if some output is a fork server's and no ordinary start has been
    /// compared with it.
    unchecked: Option<Workspace>,
}

/// What every link wrote, whether usable or not.
fn all_outputs<'a>(
    modules: impl IntoIterator<Item = &'a Module>,
) -> impl Iterator<Item = &'a Compiled> {
    (modules.into_iter().flat_map(|it| &it.outputs.each)).map(|(output, _)| &**output)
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
             .comp, .vert, .frag, .slang, .cl, .ll and .spvasm"
        )))
        .into();
    };
    let built = match reusable.program.take() {
        Some(built) => built,
        None => Builder::new(context, program, compiler, reusable).build(),
    };
    let built = reusable.program.insert(built);
    let mut seen = observe(context, program, compiler, built);
    let failure = (seen.outcome.failures.iter()).find(|it| it.cause != Cause::MissingGolden);
    let is_unexpected = |_: &_| decide(&seen.outcome, context.expected) == Verdict::Fail;
    let Some(failure) = failure.filter(is_unexpected) else {
        return seen;
    };
    let Some(workspace) = built.unchecked.take() else {
        return seen;
    };
    // Only an ordinary start may make a test fail. A compiler that reads memory which it has not
    // written can give another module from a server, since the heap there has been used.
    let mut builder = Builder::new(context, program, compiler, &Reusable::default());
    builder.workspace.take_folder_of(workspace);
    let ordinary = builder.build();
    if have_same_outputs(built, &ordinary) {
        seen.outcome.tool_time += ordinary.observation.outcome.tool_time;
        return seen;
    }
    for (served, own) in built.modules.iter().zip(&ordinary.modules) {
        // The links after the first that differs were given another input.
        let mut pairs = all_outputs([served]).zip(all_outputs([own]));
        if let Some((served, _)) = pairs.find(|(served, own)| served.bytes != own.bytes) {
            served.drop_server();
        }
    }
    *built = ordinary;
    let mut again = observe(context, program, compiler, built);
    again.outcome.retried = Some(format!("from a fork server: {}", failure.message));
    again.outcome.tool_time += seen.outcome.tool_time;
    again
}

fn have_same_outputs(a: &Built, b: &Built) -> bool {
    let [a, b] = [a, b].map(|it| all_outputs(&it.modules).map(|it| &it.bytes));
    a.eq(b)
}

/// What comes of the modules on this backend.
fn observe(
    context: &Context<'_>,
    program: &Program,
    compiler: &Compiler,
    built: &mut Built,
) -> Observation {
    let backend = context.backend;
    let mut observation = built.observation.clone();
    // The first backend to get the modules has paid for them.
    built.observation.outcome.tool_time = Default::default();
    let pipeline = built.pipeline.as_ref();
    let outcome = &mut observation.outcome;
    owe(context, program, pipeline, outcome);
    if !built.output_checks.is_empty() && compiler.definition.executes {
        match backend.device {
            Some(_) => outcome.owe(Obligation::Output),
            None => outcome.cannot_meet(Obligation::Output, "`CHECK-OUTPUT` needs a device"),
        }
    }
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
                Some(_) => "this backend has no device".into(),
                None => format!(
                    "`{}` is not executed; with `execute = false` in the table of {}, the other \
                     stages give the verdict",
                    compiler.definition.target,
                    compiler.last_link().definition.name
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
    shared: Option<Arc<Shared>>,
    workspace: Workspace,
    outcome: Outcome,
}

impl<'a> Builder<'a> {
    fn new(
        context: &'a Context<'a>,
        program: &'a Program,
        compiler: &'a Compiler,
        reusable: &Reusable,
    ) -> Self {
        let includes = program.includes.iter();
        let files = includes.map(|file| (file.name.clone(), file.text.clone()));
        let mut workspace = Workspace::new(context.limits(), files.collect());
        // Another attempt must not repeat a fault of the server's.
        workspace.uses_servers = !context.settings.cold && reusable.shared.is_some();
        Self {
            context,
            program,
            compiler,
            shared: reusable.shared(context),
            workspace,
            outcome: Outcome::default(),
        }
    }

    fn build(mut self) -> Built {
        let variant = &self.program.variants[self.context.backend.variant];
        let subject = self.context.subject;
        let pipeline = self
            .program
            .load_pipeline(variant, subject.name, subject.folder);
        let sources = self.sources();
        let parsed = pipeline.as_ref().and_then(|it| it.as_ref().ok());
        let mut modules = modules::needed(self.compiler, &sources, parsed);
        let flags = flags::of(
            self.program,
            self.context.subject,
            &self.compiler.definition,
        );
        let flags = flags.unwrap_or_else(|message| {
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
        let shared = self.shared.clone();
        let passages: Vec<_> = (modules.iter().zip(&entries).zip(&constants))
            .map(|((module, entry), constants)| Passage {
                context: self.context,
                compiler: self.compiler,
                request: Request {
                    source: &sources[module.source],
                    before: None,
                    entry,
                    flags: &[],
                    needs,
                    constants,
                },
                flags: &flags,
                includes: &self.program.includes,
                line: sources[module.source].first_line - 1,
                shared: shared.as_deref(),
            })
            .collect();
        for (module, passage) in modules.iter_mut().zip(&passages) {
            passage.compile(&mut module.outputs, &mut self.workspace, &mut self.outcome);
        }
        for (module, passage) in modules.iter_mut().zip(&passages) {
            if module.outputs.is_whole && self.outcome.goes_on() {
                passage.inspect(&mut module.outputs, &mut self.workspace, &mut self.outcome);
            }
        }
        for (index, source) in sources.iter().enumerate() {
            self.check(index, source, &modules);
        }
        let outputs = Vec::from_iter(modules.iter().filter_map(Module::usable).map(|it| &**it));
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
        let observation = Observation {
            modules: modules.iter().filter_map(Module::usable).cloned().collect(),
            intermediates: modules
                .iter()
                .flat_map(|it| it.outputs.intermediates())
                .cloned()
                .collect(),
            golden: golden.map(Arc::new),
            artifacts: match self.context.settings.retain.artifacts {
                true => self.artifacts(&sources, &modules),
                false => Artifacts::default(),
            },
            ..self.outcome.into()
        };
        let is_from_server = all_outputs(&modules).any(Compiled::is_from_server);
        Built {
            observation,
            unchecked: is_from_server.then_some(self.workspace),
            modules,
            pipeline,
            output_checks: check::of_output(&variant.sources),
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

    /// Matches a source's check lines against the output of each link that has some.
    fn check(&mut self, index: usize, source: &Source, modules: &[Module]) {
        let own = modules.iter().filter(|module| module.source == index);
        for link in 0..self.compiler.links().len() {
            let outputs = own
                .clone()
                .map(|it| it.outputs.usable(link).map(|it| &**it));
            let Some(outputs) = outputs.collect::<Option<Vec<_>>>() else {
                return;
            };
            let (context, workspace) = (self.context, &mut self.workspace);
            self.outcome.in_link(link, |outcome| {
                check::run(
                    context,
                    (self.compiler, link),
                    source,
                    &outputs,
                    workspace,
                    outcome,
                );
            });
        }
        self.outcome.meet(Obligation::CheckLines(index));
    }

    fn artifacts(&self, sources: &[Cow<'_, Source>], modules: &[Module]) -> Artifacts {
        let mut artifacts = Artifacts::of(&self.workspace);
        for source in sources {
            artifacts.add(&source.file_name, source.text.as_bytes());
        }
        for compiled in all_outputs(modules) {
            artifacts.add(&compiled.file_name, compiled.bytes.clone());
        }
        let variant = &self.program.variants[self.context.backend.variant];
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
            let is_kept =
                (artifacts.files.iter()).any(|(name, _)| name.as_os_str() == "pipeline.yaml");
            // `exec` knows nothing of the bindings that a translation has moved.
            if is_kept
                && outputs
                    .iter()
                    .all(|it| it.binding_api(executor.api) == executor.api)
            {
                let named = outputs.iter().take(pipeline.entries().len());
                let files = named.map(|output| output.file_name.clone());
                let words = context.offloader().into_iter();
                let words = words.chain(["pipeline.yaml".into()]).chain(files);
                artifacts.commands.push(quote_all(words));
            }
            let validity = assignment
                .modules()
                .filter_map(|it| Some(it.outputs.last()?.1))
                .max();
            let job = |pipeline: &Pipeline| assignment.job(pipeline, executor.api, &outputs);
            let validity = validity.unwrap_or(Validity::Valid);
            let (mut executed, mut part) = executor.run(pipeline, job, validity, executions);
            check::run_on_output(context, &self.output_checks, &mut executed, &mut part);
            executions.push(executed);
            outcome.absorb(&part);
        }
        artifacts.add_pictures(executions);
    }
}
