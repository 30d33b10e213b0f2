//! Takes one test through its stages on one backend. Later stages still run where they can, so
//! that a known fault hides no new one.

pub(crate) mod check;
mod execute;
pub(crate) mod golden;
mod inspect;
mod nearness;
mod program;
mod recent;
mod script;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use ::script::Features;
use compilers::{Compiled, ToolError};
use pipeline::device::{Execution, Stop};
use pipeline::{ParseError, Pipeline};
use process::Limits;
use testfile::{Body, Test};

use crate::backend::Backend;
use crate::outcome::{End, Failure, Outcome, Stage};
use crate::schedule::lock;
use crate::suite::{Artifacts, Evidence, Found, Lane, Material, RunOptions, Suite};
use crate::verdict::Expected;
pub(crate) use execute::cannot_start;
pub(crate) use recent::Recent;

/// A test on a backend, ready to run.
pub(crate) struct Attempt<'a> {
    pub(crate) test: &'a Test,
    pub(crate) found: &'a Found,
    /// The test's path, as messages show it.
    pub(crate) file: String,
    pub(crate) suite: &'a Suite,
    pub(crate) lane: &'a Lane,
    pub(crate) features: &'a Features,
    pub(crate) expected: Expected,
    /// What the test's directives expect, before any rule.
    pub(crate) own: Expected,
    pub(crate) timeout: Option<Duration>,
    pub(crate) options: &'a RunOptions,
    pub(crate) shared: &'a Shared,
    pub(crate) baselines: &'a dyn Baselines,
}

/// An outcome, and what else the attempt left for the test's other backends and for `--keep`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trace {
    pub(crate) outcome: Outcome,
    pub(crate) values: Values,
    pub(crate) artifacts: Artifacts,
    pub(crate) material: Material,
    pub(crate) evidence: Evidence,
    pub(crate) setup_error: Option<String>,
    /// A baseline's executions of the pipelines that have `Expect: reference`, in order.
    references: Vec<Execution>,
    /// How many of the baseline's executions this attempt has used.
    references_used: usize,
}

/// What an execution's results were worth.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Values {
    /// Nothing was executed to its end.
    #[default]
    Unknown,
    /// No driver may be given this module with this pipeline.
    Misfit,
    Right,
    Wrong {
        /// Equal where two backends went wrong in the same way.
        how: String,
        /// The differences may all be within what an API allows of floats.
        near: bool,
    },
}

pub(crate) struct Baseline {
    pub(crate) backend: Backend,
    pub(crate) trace: Trace,
}

/// Where `Expect: reference` gets its values: the first compiler, on the reference device.
pub(crate) trait Baselines {
    fn is_baseline(&self, lane: &Lane) -> bool;

    /// Runs the test there, the first time that it is called.
    fn baseline(&self, stop: &Stop) -> &Baseline;
}

/// The work that a test's backends do once between them.
#[derive(Default)]
pub(crate) struct Shared {
    by_compiler: Mutex<HashMap<Option<Arc<str>>, Arc<Compilations>>>,
}

#[derive(Default)]
struct Compilations {
    is_retry: bool,
    pipeline: OnceLock<Option<Result<Pipeline, ParseError>>>,
    program: OnceLock<program::Built>,
    script: Mutex<HashMap<String, Arc<script::Compilation>>>,
}

impl Shared {
    fn compilations(&self, lane: &Lane) -> Arc<Compilations> {
        let compiler = lane.backend.compiler.clone();
        lock(&self.by_compiler).entry(compiler).or_default().clone()
    }

    /// A retry compiles again, as it may be the compiler that is flaky.
    pub(crate) fn forget(&self, lane: &Lane) {
        let again = Compilations {
            is_retry: true,
            ..Compilations::default()
        };
        lock(&self.by_compiler).insert(lane.backend.compiler.clone(), again.into());
    }
}

impl Attempt<'_> {
    pub(crate) fn run(&self, stop: &Stop) -> Trace {
        let mut trace = match &self.test.body {
            Body::Program(program) => program::run(self, program, stop),
            Body::Script(script) => script::run(self, script, stop),
        };
        trace.evidence.own = self.own.clone();
        let outcome = &mut trace.outcome;
        match (&outcome.end, self.timeout, outcome.failures.last_mut()) {
            (End::TimedOut, Some(limit), Some(last)) => {
                let limit = format!("timed out after {} s", limit.as_secs_f64());
                last.message = last.message.replacen("timed out", &limit, 1);
            }
            (End::Finished, ..) if !trace.references.is_empty() => {
                outcome.end = End::Unsupported(
                    "`Expect: reference` takes its values from this backend, which has only \
                     itself to agree with"
                        .into(),
                );
            }
            _ => {}
        }
        trace
    }

    /// The command that does what `%offloader` does on this backend.
    fn offloader(&self) -> Vec<String> {
        let mut words = vec![self.options.program.clone(), "exec".into()];
        if let (Some(device), false) = (&self.lane.backend.device, self.lane.is_reference()) {
            words.extend(self.suite.config.as_arguments());
            words.extend(["--device".into(), device.to_string()]);
        }
        words
    }

    /// `FILE:LINE`.
    fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.file)
    }

    /// A tool's message, with the lines that it gives of a section made lines of the test.
    fn relocate(&self, message: &str, file: &str, first_line: usize) -> String {
        let separator = format!("{file}:");
        let mut pieces = message.split(&separator);
        let mut result = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
            match piece[..piece.len() - rest.len()].parse::<u32>() {
                Ok(line @ 1..) => {
                    result.extend([&self.place(first_line + line as usize - 1), rest])
                }
                _ => result.extend([&separator, piece]),
            }
        }
        result
    }
}

impl Trace {
    /// Keeps what was compiled, for a report to show and for `coverage` to count.
    fn record_modules(&mut self, modules: &[&Compiled]) {
        self.material.add_modules(modules.iter().copied());
        let spirv = modules.iter().filter(|module| module.spirv.is_some());
        self.evidence.modules = spirv.map(|module| module.bytes.clone()).collect();
    }
}

impl From<End> for Trace {
    fn from(end: End) -> Self {
        Self {
            outcome: end.into(),
            ..Self::default()
        }
    }
}

impl Outcome {
    /// Whether any more can be done.
    fn goes_on(&self) -> bool {
        self.end == End::Finished
    }

    /// Records what went wrong with a tool. `describe` puts its message in the test's terms.
    fn tool_failed(&mut self, stage: Stage, error: ToolError, describe: impl Fn(&str) -> String) {
        let failure = Failure::new(stage, describe(&error.to_string()));
        match error {
            ToolError::Failed { command, .. } => self.fail(Failure { command, ..failure }),
            ToolError::TimedOut { command, .. } => self.time_out(Failure { command, ..failure }),
            ToolError::Cancelled => self.end = End::Cancelled,
            ToolError::Unresolved(_) | ToolError::Setup { .. } => {
                self.end = End::Unresolved(failure.message)
            }
        }
    }

    /// Adds what a part of the work came to.
    fn absorb(&mut self, part: &Self) {
        for stage in &part.ran {
            self.record_ran(stage.clone());
        }
        self.failures.extend_from_slice(&part.failures);
        if part.validation_skipped.is_some() {
            self.validation_skipped.clone_from(&part.validation_skipped);
        }
        if !part.goes_on() {
            self.end = part.end.clone();
        }
    }
}

fn limits(stop: &Stop) -> Limits {
    Limits {
        deadline: stop.deadline,
        cancel: stop.cancelled.clone(),
        ..Limits::default()
    }
}
