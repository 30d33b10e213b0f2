//! Other people's code that we link or load runs in worker processes, where a crash or a hang
//! costs one test.

use std::io;
use std::path::PathBuf;

use process::{Age, Obstacle, SpawnError, WorkerError};
use serde::{Deserialize, Serialize};

use crate::naga::Translation;
use crate::spirv_tools::Libraries;
use crate::tools::Tools;
use crate::workspace::{ToolError, Workspace};

#[derive(Serialize, Deserialize)]
pub(crate) enum Task<'a> {
    Naga(#[serde(borrow)] crate::naga::Task<'a>),
    Validate {
        library: PathBuf,
        environment: &'a str,
        module: &'a [u8],
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Answer {
    Translated(Translation),
    Valid,
    Refused(String),
    /// The worker could not even try.
    Unable(String),
}

/// The body of a worker process.
pub fn serve() -> io::Result<()> {
    let mut libraries = Libraries::default();
    process::serve(|request| {
        let answer = match postcard::from_bytes(request) {
            Ok(Task::Naga(task)) => task.run(),
            Ok(Task::Validate {
                library,
                environment,
                module,
            }) => libraries.validate(library, environment, module),
            Err(error) => Answer::Unable(error.to_string()),
        };
        postcard::to_stdvec(&answer).unwrap_or_default()
    })
}

impl Task<'_> {
    pub(crate) fn send(
        &self,
        tool: &str,
        tools: &Tools,
        workspace: &mut Workspace,
    ) -> Result<Answer, ToolError> {
        let garbled = |error| ToolError::Unresolved(format!("cannot talk to a worker: {error}"));
        let no_worker = |error: SpawnError| ToolError::setup(Obstacle::CannotStart, error);
        let request = postcard::to_stdvec(self).map_err(garbled)?;
        let limits = &workspace.limits;
        let reply = match (tools.workers.worker().map_err(no_worker)?).request(&request, limits) {
            // An earlier task may have done the damage.
            Err(WorkerError { age, exit, .. }) if age == Age::Used && !exit.is_limit() => {
                (tools.workers.fresh_worker().map_err(no_worker)?).request(&request, limits)
            }
            reply => reply,
        };
        let reply = reply
            .map_err(|end| ToolError::from_exit(tool, end.exit, &[&end.printed.into()], None))?;
        workspace.tool_time += reply.time;
        postcard::from_bytes(&reply.bytes).map_err(garbled)
    }
}
