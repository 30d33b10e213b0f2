//! `%dxc_target`: a compile whose module is validated, and which the test's devices share.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use compilers::{Compiled, Compiler};
use process::{Output, quote_all};
use script::Call;
use verdict::{Obligation, Outcome, Stage};

use super::{Abort, DEVICE_VARIABLE, Tools};
use crate::stages::inspect::{Inspection, Validity};

/// One run of `%dxc_target`, which the test's other devices replay.
pub(in crate::stages) struct Compilation {
    output: Output,
    module: Option<(Arc<Compiled>, Validity)>,
    /// What `validate` and `capabilities` made of the module.
    inspection: Outcome,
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
        let replay = |known: &Arc<Compilation>| match (&file, &known.module) {
            (Some(file), Some((module, _))) => std::fs::write(file, &module.bytes).is_ok(),
            _ => true,
        };
        let compilation = known.filter(replay).unwrap_or_else(|| {
            let compilation = Arc::new(self.run_compiler(compiler, call, file.as_deref()));
            self.reusable
                .script
                .extend(key.map(|key| (key, compilation.clone())));
            compilation
        });
        self.modules.extend(compilation.module.clone());
        self.outcome.record_ran(Stage::Compile);
        self.outcome.absorb(&compilation.inspection);
        if compilation.module.is_some() && self.context.owes_validation() {
            self.outcome.owe(Obligation::Validation);
        }
        let output = self.outcome.goes_on().then(|| compilation.output.clone());
        output.ok_or(Abort)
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

    fn run_compiler(
        &mut self,
        compiler: &Compiler,
        call: &Call<'_>,
        file: Option<&Path>,
    ) -> Compilation {
        let mut output = call.spawn();
        self.workspace.tool_time += std::mem::replace(&mut output.time, Duration::ZERO);
        if !output.exit.success() {
            // Another device's run has another folder.
            let shortened = self
                .workspace
                .shorten(&String::from_utf8_lossy(&output.stderr));
            output.stderr = shortened.into();
        }
        let mut inspection = Outcome::default();
        let bytes = file.filter(|file| output.exit.success() && file.is_file());
        let module = bytes
            .and_then(|file| std::fs::read(file).ok())
            .map(|bytes| {
                let extension = compiler.definition.target.extension();
                let name = format!("module{}.{extension}", self.compiles);
                let module = compiler.adopt(name, bytes, call.args());
                let validity = Inspection {
                    context: self.context,
                    compiler,
                    module: &module,
                    request: None,
                    line: call.line,
                }
                .run(&mut self.workspace, &mut inspection);
                (Arc::new(module), validity)
            });
        Compilation {
            output,
            module,
            inspection,
        }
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
