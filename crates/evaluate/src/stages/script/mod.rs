//! Runs a test's RUN lines. The commands behind `%dxc_target` and `%offloader` are ours to run, so
//! each module is validated, each compile is shared, and each failure has its stage.

mod blame;
mod compile;
mod imgdiff;
mod offload;
mod prepare;

use std::path::PathBuf;
use std::sync::Arc;

use compilers::{Compiled, Compiler, Workspace};
use pipeline::Distance;
use process::{Output, quote_all};
use script::{Call, Host, RunLine};
use testfile::Script;
use verdict::{End, Outcome};

use super::Reusable;
use super::golden::{self, Golden};
use super::inspect::Validity;
use crate::context::Context;
use crate::{Artifacts, AssignedDevice, Executed, Observation};
pub(super) use compile::Compilation;
use imgdiff::{WrongImage, is_imgdiff};

/// `%on_device` sets this to the device's name.
const DEVICE_VARIABLE: &str = "CROSSLIT_DEVICE";

pub(super) fn run(context: &Context<'_>, script: &Script, reusable: &mut Reusable) -> Observation {
    let mut tools = Tools {
        context,
        script,
        reusable,
        dxc_target: (context.backend.compiler.as_deref())
            .and_then(|compiler| Some((compiler, compiler.links()[0].dxc_target()?))),
        offloader: context.offloader(),
        workspace: Workspace::new(context.limits(), Vec::new()),
        lines: Vec::new(),
        compiles: 0,
        modules: Vec::new(),
        intermediates: Vec::new(),
        executions: Vec::new(),
        refusals: Vec::new(),
        printed: None,
        written_image: None,
        wrong_image: None,
        outcome: Outcome::default(),
    };
    let golden = tools.prepare().and_then(|mut shell| {
        let transcript = shell.run(&tools.lines.clone(), &mut tools);
        tools.conclude(&transcript);
        tools.golden(&transcript.end)
    });
    tools.outcome.tool_time = tools.workspace.tool_time;
    let is_kept = context.settings.retain.artifacts && !tools.outcome.failures.is_empty();
    Observation {
        modules: tools.usable().cloned().collect(),
        golden: golden.map(Arc::new),
        artifacts: match is_kept {
            true => tools.artifacts(),
            false => Artifacts::default(),
        },
        intermediates: tools.intermediates,
        executions: tools.executions,
        ..tools.outcome.into()
    }
}

/// The words that `%on_device` stands for.
pub(super) fn on_device(driver: &AssignedDevice) -> String {
    let words = [
        "env".into(),
        format!("{DEVICE_VARIABLE}={}", driver.device.name()),
    ];
    let variables = (driver.environment.iter()).map(|(name, value)| format!("{name}={value}"));
    quote_all(words.into_iter().chain(variables))
}

struct Tools<'a> {
    context: &'a Context<'a>,
    script: &'a Script,
    reusable: &'a mut Reusable,
    dxc_target: Option<(&'a Compiler, Vec<String>)>,
    offloader: Vec<String>,
    workspace: Workspace,
    lines: Vec<RunLine>,
    compiles: usize,
    modules: Vec<(Arc<Compiled>, Validity)>,
    intermediates: Vec<Arc<Compiled>>,
    executions: Vec<Executed>,
    /// For each run of `%offloader`, what it comes to if its failure is the script's.
    refusals: Vec<Outcome>,
    /// What `%offloader` last printed, and how far from right that is if check lines refuse it.
    printed: Option<(String, Distance)>,
    /// The file that `%offloader -r` last wrote.
    written_image: Option<PathBuf>,
    wrong_image: Option<WrongImage>,
    outcome: Outcome,
}

/// The outcome holds the reason.
struct Abort;

impl Tools<'_> {
    fn compiler_of(&self, argv: &[String]) -> Option<&'_ Compiler> {
        let (compiler, words) = self.dxc_target.as_ref()?;
        argv.starts_with(words).then_some(compiler)
    }

    fn is_offloader(&self, argv: &[String]) -> bool {
        self.context.backend.device.is_some() && argv.starts_with(&self.offloader)
    }

    fn usable(&self) -> impl Iterator<Item = &Arc<Compiled>> {
        let usable = (self.modules.iter()).filter(|(_, validity)| *validity != Validity::Damaged);
        usable.map(|(module, _)| module)
    }

    /// The folder has only the last link's output, so the earlier links' outputs are added.
    fn artifacts(&self) -> Artifacts {
        let mut artifacts = Artifacts::of(&self.workspace);
        for module in &self.intermediates {
            artifacts.add(&module.file_name, module.bytes.clone());
        }
        artifacts.add_pictures(&self.executions);
        artifacts
    }

    fn golden(&mut self, end: &script::End<Abort>) -> Option<Golden> {
        let ((compiler, words), stored) = (self.dxc_target.as_ref()?, self.context.golden()?);
        let modules = Vec::from_iter(self.usable().cloned());
        let outputs = Vec::from_iter(modules.iter().map(|module| &**module));
        let command = quote_all(words);
        let compiles = (self.lines.iter()).flat_map(|line| line.text.matches(&command));
        let extent = match end {
            script::End::Passed => golden::Extent::Whole,
            _ => golden::Extent::of(outputs.len(), compiles.count()),
        };
        let (workspace, outcome) = (&mut self.workspace, &mut self.outcome);
        // A test that a compiler must refuse has no module, and needs no golden.
        if self.modules.is_empty()
            && extent == golden::Extent::Whole
            && stored.text != Ok(None)
            && outcome.goes_on()
        {
            outcome.end = End::Unresolved(format!(
                "{}: the test writes no module with `-Fo`, so nothing is compared with this \
                 golden; remove it",
                stored.name
            ));
        }
        golden::run(self.context, compiler, &outputs, extent, workspace, outcome)
    }
}

impl Host for Tools<'_> {
    type Abort = Abort;

    fn claims(&mut self, call: &Call<'_>) -> bool {
        self.compiler_of(call.argv).is_some()
            || self.is_offloader(call.argv)
            || is_imgdiff(call.argv)
    }

    fn run(&mut self, call: &Call<'_>) -> Result<Output, Abort> {
        let command = self.workspace.shorten(&quote_all(call.argv));
        self.workspace.commands.push(command);
        match &self.context.backend.compiler {
            _ if is_imgdiff(call.argv) => self.compare_images(call),
            Some(compiler) if !self.is_offloader(call.argv) => self.compile(compiler, call),
            _ => self.offload(call),
        }
    }
}
