//! Takes one test through its stages on one backend. Later stages still run where they can, so
//! that a known fault hides no new one.

pub(crate) mod check;
mod execute;
pub mod golden;
mod inspect;
mod links;
mod modules;
mod program;
mod redact;
mod script;

use std::collections::HashMap;
use std::sync::Arc;

use compilers::ToolError;
use process::Exit;
use testfile::Body;
use verdict::{Cause, End, Failure, Outcome, Stage};

use crate::Observation;
use crate::context::Context;
use crate::shared::Shared;
pub(crate) use execute::cannot_start;

/// The compiles that one compiler's backends do once between them.
#[derive(Default)]
pub(crate) struct Reusable {
    /// `None` for a retry, since it may be the compiler that is flaky: no other compile's output may
    /// then stand in for one of these.
    shared: Option<Arc<Shared>>,
    program: Option<program::Built>,
    script: HashMap<String, Arc<script::Compilation>>,
}

impl Reusable {
    pub(crate) fn sharing(shared: Arc<Shared>) -> Self {
        Self {
            shared: Some(shared),
            ..Self::default()
        }
    }

    pub(crate) fn for_another_compiler(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            ..Self::default()
        }
    }

    /// What is kept has each compiler's own files and commands.
    fn shared(&self, context: &Context<'_>) -> Option<Arc<Shared>> {
        (self.shared.clone()).filter(|_| !context.settings.retain.artifacts)
    }
}

pub(crate) fn run(context: &Context<'_>, reusable: &mut Reusable) -> Observation {
    let mut observation = match &context.subject.test.body {
        Body::Program(program) => program::run(context, program, reusable),
        Body::Script(script) => script::run(context, script, reusable),
    };
    if context.backend.is_reference() {
        observation.variation = context.variation;
    }
    if let Some(device) = &context.backend.device {
        redact::environment(device, &mut observation);
    }
    let unwanted = (observation.executions.iter_mut())
        .filter(|it| !it.is_polled && !context.settings.retain.contents);
    for execution in unwanted.flat_map(|it| &mut it.execution) {
        Arc::make_mut(execution).reads = Vec::new();
    }
    observation
}

/// Records what went wrong with a tool. `describe` puts its message in the test's terms.
fn tool_failed(
    outcome: &mut Outcome,
    stage: Stage,
    error: ToolError,
    describe: impl Fn(&str) -> String,
) {
    let said = error.to_string();
    let failure = |cause, command| Failure {
        command,
        ..Failure::new(stage, cause, describe(&said))
    };
    match error {
        ToolError::Failed { command, exit, .. } => {
            outcome.fail(failure(cause_of(exit), command).quoting(&said));
        }
        ToolError::TimedOut { command, .. } => outcome.time_out(failure(Cause::TimedOut, command)),
        ToolError::Cancelled => outcome.end = End::Cancelled,
        ToolError::Unsupported(_) => outcome.end = End::Unsupported(describe(&said)),
        ToolError::Unresolved(_) => outcome.end = End::Unresolved(describe(&said)),
        ToolError::Setup { .. } => outcome.end = End::Setup(said),
    }
}

fn cause_of(exit: Option<Exit>) -> Cause {
    match exit {
        Some(Exit::Signal(signal)) => Cause::Signal(signal),
        _ => Cause::Refused,
    }
}
