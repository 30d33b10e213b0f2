//! Gives a script its folder and its substitutions.

use process::{quote, quote_all};
use script::{Shell, Substitution, Substitutions};

use super::{DEVICE_VARIABLE, Tools};
use crate::outcome::{End, Stage};
use crate::stages::{Attempt, limits};
use crate::suite::Text;

impl Tools<'_> {
    pub(super) fn prepare(&mut self) -> Option<Shell> {
        let Attempt { found, suite, .. } = self.attempt;
        let outcome = &mut self.trace.outcome;
        // Such a test was meant to be in the short form, and would pass without executing.
        if let Some(pipeline) = (self.script.sections.iter()).find(|it| it.name == "pipeline.yaml")
            && !["split", "%offloader"]
                .iter()
                .any(|it| suite.config.script_uses(self.script, it))
        {
            outcome.end = End::Unresolved(format!(
                "{}: no RUN line calls split-file, so nothing uses the section `pipeline.yaml`; \
                 the short form has no RUN lines",
                self.attempt.place(pipeline.first_line - 1)
            ));
            return None;
        }
        let in_test = |message: &str| format!("{}: {message}", self.attempt.file);
        let folder = match self.workspace.folder() {
            Ok(folder) => folder.to_owned(),
            Err(error) => {
                outcome.tool_failed(Stage::Script, error, in_test);
                return None;
            }
        };
        let temporary = folder.join(found.path.file_name().unwrap_or_default());
        let mut source = found.path.clone();
        if let Text::Generated { .. } = found.text {
            // `%s` must be a file.
            source.clone_from(&temporary);
            if let Err(error) = found.read().and_then(|text| std::fs::write(&source, text)) {
                outcome.end = End::Unresolved(in_test(&format!("cannot write it out: {error}")));
                return None;
            }
        }
        let mut substitutions = Substitutions::new(&source, &temporary);
        let mut add =
            |name: &str, text: String| substitutions.push(Substitution::literal(name, text));
        // In reverse, a name comes before any that it starts with.
        for (name, text) in suite.config.substitutions.iter().rev() {
            add(name, text.clone());
        }
        for (name, fixture) in suite.fixtures.used_by(self.script, &suite.config) {
            match fixture.build(&self.stop.cancelled) {
                Ok(program) => add(name, quote(&program.to_string_lossy()).into()),
                Err(error) => {
                    outcome.tool_failed(Stage::Compile, error, in_test);
                    return None;
                }
            }
        }
        if let Some((_, words)) = &self.dxc_target {
            add("%dxc_target_lib", quote_all(words));
            add("%dxc_target", quote_all(words));
        }
        if let Text::Generated { .. } = found.text {
            add("%S", quote(&found.folder().to_string_lossy()).into());
        }
        add("%offloader", quote_all(&self.offloader));
        let lane = self.attempt.lane;
        if let (Some(device), Some(variables)) = (&lane.backend.device, &lane.environment) {
            let words = ["env".into(), format!("{DEVICE_VARIABLE}={device}")].into_iter();
            let variables = (variables.iter()).map(|(name, value)| format!("{name}={value}"));
            add("%on_device", quote_all(words.chain(variables)));
        }
        match (self.attempt.test.directives).expand(&substitutions, self.attempt.features) {
            Ok(lines) => self.lines = lines,
            Err(error) => {
                outcome.end =
                    End::Unresolved(format!("{}: {error}", self.attempt.place(error.line)));
                return None;
            }
        }
        let mut shell = Shell::new(folder);
        shell.limits = limits(self.stop);
        Some(shell)
    }
}
