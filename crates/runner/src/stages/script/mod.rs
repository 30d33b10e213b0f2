//! Runs a test's RUN lines. The commands behind `%dxc_target` and `%offloader` are ours to run, so
//! each module is validated, each compile is shared, and each failure has its stage.

mod blame;
mod compile;
mod offload;
mod prepare;

use std::sync::Arc;

use compilers::{Compiled, Compiler, Workspace};
use pipeline::device::Stop;
use process::{Output, quote_all};
use script::{Call, Host, RunLine};
use testfile::Script;

use super::inspect::Validity;
use super::{Attempt, Trace, golden, limits};
use crate::outcome::Outcome;
use crate::suite::Artifacts;
pub(super) use compile::Compilation;

/// `%on_device` sets this to the device's name.
const DEVICE_VARIABLE: &str = "CROSSLIT_DEVICE";

pub(super) fn run(attempt: &Attempt<'_>, script: &Script, stop: &Stop) -> Trace {
    let mut tools = Tools {
        attempt,
        script,
        stop,
        dxc_target: (attempt.lane.compiler.as_deref())
            .and_then(|compiler| Some((compiler, compiler.dxc_target()?))),
        offloader: attempt.offloader(),
        workspace: Workspace::new(limits(stop), Vec::new()),
        lines: Vec::new(),
        compiles: 0,
        modules: Vec::new(),
        refusals: Vec::new(),
        printed: None,
        trace: Trace::default(),
    };
    if let Some(mut shell) = tools.prepare() {
        let transcript = shell.run(&tools.lines.clone(), &mut tools);
        tools.conclude(&transcript);
        tools.golden(&transcript.end);
    }
    tools.trace.outcome.tool_time = tools.workspace.tool_time;
    if attempt.options.keep.is_some() && !tools.trace.outcome.failures.is_empty() {
        tools.trace.artifacts = Artifacts::of(&tools.workspace);
    }
    tools.trace
}

struct Tools<'a> {
    attempt: &'a Attempt<'a>,
    script: &'a Script,
    stop: &'a Stop,
    dxc_target: Option<(&'a Compiler, Vec<String>)>,
    offloader: Vec<String>,
    workspace: Workspace,
    lines: Vec<RunLine>,
    compiles: usize,
    modules: Vec<(Arc<Compiled>, Validity)>,
    /// For each run of `%offloader`, what it comes to if its failure is the script's.
    refusals: Vec<Outcome>,
    /// What `%offloader` last printed.
    printed: Option<String>,
    trace: Trace,
}

/// The outcome holds the reason.
struct Abort;

impl Tools<'_> {
    fn compiler_of(&self, argv: &[String]) -> Option<&'_ Compiler> {
        let (compiler, words) = self.dxc_target.as_ref()?;
        argv.starts_with(words).then_some(compiler)
    }

    fn is_offloader(&self, argv: &[String]) -> bool {
        self.attempt.lane.device.is_some() && argv.starts_with(&self.offloader)
    }

    fn golden(&mut self, end: &script::End<Abort>) {
        let Some((compiler, words)) = &self.dxc_target else {
            return;
        };
        let usable = (self.modules.iter()).filter(|(_, validity)| *validity != Validity::Damaged);
        let outputs: Vec<_> = usable.map(|(module, _)| &**module).collect();
        self.trace.record_modules(&outputs);
        let command = quote_all(words);
        let compiles = (self.lines.iter()).flat_map(|line| line.text.matches(&command));
        let extent = match end {
            script::End::Passed => golden::Extent::Whole,
            _ => golden::Extent::of(outputs.len(), compiles.count()),
        };
        let (workspace, trace) = (&mut self.workspace, &mut self.trace);
        golden::run(self.attempt, compiler, &outputs, extent, workspace, trace);
    }
}

impl Host for Tools<'_> {
    type Abort = Abort;

    fn claims(&mut self, call: &Call<'_>) -> bool {
        self.compiler_of(call.argv).is_some() || self.is_offloader(call.argv)
    }

    fn run(&mut self, call: &Call<'_>) -> Result<Output, Abort> {
        let command = self.workspace.shorten(&quote_all(call.argv));
        self.workspace.commands.push(command);
        match &self.attempt.lane.compiler {
            Some(compiler) if !self.is_offloader(call.argv) => self.compile(compiler, call),
            _ => self.offload(call),
        }
    }
}
