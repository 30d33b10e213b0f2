//! `%dxc_target`: a compile whose module is validated, and which the test's devices share.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use compilers::{Compiler, Request, asked_of_dxc};
use process::{Output, quote_all};
use script::Call;
use testfile::{Language, Source};
use verdict::{End, Obligation, Outcome, Stage};

use super::{Abort, DEVICE_VARIABLE, Tools};
use crate::script_uses;
use crate::shared::Spawned;
use crate::stages::inspect::Validity;
use crate::stages::links::{Outputs, Passage};

/// One run of `%dxc_target`, which the test's other devices replay.
pub(in crate::stages) struct Compilation {
    output: Output,
    /// It is empty if the command wrote no module.
    outputs: Outputs,
    /// What the later links and the inspections came to.
    outcome: Outcome,
}

impl Tools<'_> {
    pub(super) fn compile(
        &mut self,
        compiler: &Compiler,
        call: &Call<'_>,
    ) -> Result<Output, Abort> {
        let file = output_file(call.args()).map(|file| call.path(file));
        let key = self.key(call);
        let known = (key.as_ref()).and_then(|key| self.reusable.script.get(key).cloned());
        let compilation = known.unwrap_or_else(|| {
            let spawned = self.spawn(call, file.as_deref(), key.as_ref());
            let compilation = Arc::new(self.follow(compiler, call, spawned));
            (self.reusable.script).extend(key.map(|key| (key, compilation.clone())));
            compilation
        });
        let Compilation {
            output,
            outputs,
            outcome,
        } = &*compilation;
        self.modules.extend(outputs.last().cloned());
        self.intermediates.extend(outputs.intermediates().cloned());
        self.outcome.record_ran(Stage::Compile);
        self.outcome.absorb(outcome);
        if !outputs.each.is_empty() && self.context.owes_validation() {
            self.outcome.owe(Obligation::Validation);
        }
        let place = self.context.place(call.line);
        match (outputs.last(), file) {
            (Some((module, _)), Some(file)) => {
                if compiler.definition.is_chain() {
                    let copy =
                        quote_all(["cp".as_ref(), module.file_name.as_ref(), file.as_os_str()]);
                    self.workspace.commands.push(self.workspace.shorten(&copy));
                }
                if let Err(error) = write_if_new(&file, &module.bytes) {
                    self.outcome.end =
                        End::Setup(format!("{place}: cannot write its module: {error}"));
                }
            }
            // A later link has failed, which no `not` is about.
            (None, _) if !outputs.each.is_empty() => return Err(Abort),
            _ if output.exit.success() && compiler.definition.is_chain() => {
                self.outcome.end = End::Unsupported(format!(
                    "{place}: this compile writes no module with `-Fo`, so the later links get nothing"
                ));
            }
            _ => {}
        }
        let target = &compiler.definition.target;
        if self.outcome.goes_on() && target.is_text() && outputs.is_whole && self.executes() {
            self.outcome.end = End::Unsupported(format!("{place}: `{target}` is not executed"));
        }
        self.outcome.goes_on().then(|| output.clone()).ok_or(Abort)
    }

    fn executes(&self) -> bool {
        let uses = |word| script_uses(self.script, &self.context.setup.substitutions, word);
        uses("%offloader") || uses("%on_device")
    }

    /// Equal for two devices only if everything up to this compile was the same for both.
    fn key(&mut self, call: &Call<'_>) -> Option<String> {
        self.compiles += 1;
        let so_far = self.lines.iter().take_while(|line| line.line <= call.line);
        let so_far: String = so_far.flat_map(|line| [&line.text, "\n"]).collect();
        let writes_more = |word: &String| word.starts_with("-F") && !word.starts_with("-Fo");
        let depends_on_device = !self.refusals.is_empty() || so_far.contains(DEVICE_VARIABLE);
        if depends_on_device || call.args().iter().any(writes_more) {
            return None;
        }
        let so_far = so_far.replace(&quote_all(&self.offloader), "");
        Some(format!(
            "{} {}",
            self.compiles,
            self.workspace.shorten(&so_far)
        ))
    }

    /// Runs the first link, unless another chain that starts with it has.
    fn spawn(&mut self, call: &Call<'_>, file: Option<&Path>, key: Option<&String>) -> Spawned {
        let workspace = &mut self.workspace;
        let mut run = || {
            let mut output = call.spawn();
            workspace.tool_time += std::mem::replace(&mut output.time, Duration::ZERO);
            if !output.exit.success() {
                // Another device's run has another folder.
                output.stderr = workspace
                    .shorten(&String::from_utf8_lossy(&output.stderr))
                    .into();
            }
            let file = file.filter(|file| output.exit.success() && file.is_file());
            let bytes = file.and_then(|file| std::fs::read(file).ok());
            let is_for_all = !output.exit.is_limit()
                && !bytes.as_ref().is_some_and(|it| workspace.is_named_in(it));
            ((output, bytes), is_for_all)
        };
        match (self.reusable.shared(self.context), key) {
            (Some(shared), Some(key)) => shared.spawn(key, run),
            _ => run().0,
        }
    }

    /// Takes what the first link wrote through the others.
    fn follow(
        &mut self,
        compiler: &Compiler,
        call: &Call<'_>,
        (output, bytes): Spawned,
    ) -> Compilation {
        let (mut outputs, mut outcome) = (Outputs::default(), Outcome::default());
        if let Some(bytes) = bytes {
            let (first, stem) = (&compiler.links()[0], format!("module{}", self.compiles));
            let name = format!("{stem}.{}", first.definition.target.extension());
            let module = first.adopt(name, bytes, call.args());
            outputs.each.push((module.into(), Validity::Unchecked));
            let (entry, needs) = asked_of_dxc(call.args());
            let shared = self.reusable.shared(self.context);
            let passage = Passage {
                context: self.context,
                compiler,
                request: Request {
                    source: &Source::new(format!("{stem}.hlsl"), Language::HLSL, String::new()),
                    before: None,
                    entry: &entry,
                    flags: &[],
                    needs,
                    constants: &[],
                },
                flags: &[],
                includes: &[],
                line: call.line,
                shared: shared.as_deref(),
            };
            passage.compile(&mut outputs, &mut self.workspace, &mut outcome);
            if outputs.is_whole {
                passage.inspect(&mut outputs, &mut self.workspace, &mut outcome);
            }
        }
        Compilation {
            output,
            outputs,
            outcome,
        }
    }
}

/// Leaves alone a file that has these bytes already.
fn write_if_new(file: &Path, bytes: &[u8]) -> std::io::Result<()> {
    match std::fs::read(file) {
        Ok(old) if old == bytes => Ok(()),
        _ => std::fs::write(file, bytes),
    }
}

/// The value of DXC's `-Fo`.
fn output_file(arguments: &[String]) -> Option<&str> {
    let flag = |word: &String| word.starts_with("-Fo") || word == "/Fo";
    let at = arguments.iter().rposition(flag)?;
    match &arguments[at][3..] {
        "" => arguments.get(at + 1).map(String::as_str),
        joined => Some(joined),
    }
}
