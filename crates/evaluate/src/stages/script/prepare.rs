//! Gives a script its folder and its substitutions.

use pipeline::{Origin, Pipeline};
use process::{quote, quote_all};
use script::{Shell, Substitution, Substitutions};
use testfile::Section;
use verdict::attribution::Role;
use verdict::{End, Obligation, Stage};

use super::{Tools, on_device};
use crate::context::Context;
use crate::script_uses;
use crate::stages::tool_failed;

impl Tools<'_> {
    pub(super) fn prepare(&mut self) -> Option<Shell> {
        let Context { subject, setup, .. } = self.context;
        let uses = |word| script_uses(self.script, &setup.substitutions, word);
        let outcome = &mut self.outcome;
        // Such a test was meant to be in the short form, and would pass without executing.
        if let Some(pipeline) = (self.script.sections.iter()).find(|it| it.name == "pipeline.yaml")
            && !(uses("split") || uses("%offloader"))
        {
            outcome.end = End::Unresolved(format!(
                "{}: no RUN line calls split-file, so nothing uses the section `pipeline.yaml`; \
                 the short form has no RUN lines",
                self.context.place(pipeline.first_line - 1)
            ));
            return None;
        }
        let in_test = |message: &str| format!("{}: {message}", self.context.subject.name);
        let folder = match self.workspace.folder() {
            Ok(folder) => folder.to_owned(),
            Err(error) => {
                tool_failed(outcome, Stage::Script, error, in_test);
                return None;
            }
        };
        let temporary = folder.join(subject.file_name());
        // `%s` must be a file.
        let source = subject.file.unwrap_or(&temporary);
        if subject.file.is_none()
            && let Err(error) = std::fs::write(source, subject.text)
        {
            outcome.end = End::Setup(format!("cannot write {}: {error}", source.display()));
            return None;
        }
        let mut substitutions = Substitutions::new(source, &temporary);
        let mut add =
            |name: &str, text: String| substitutions.push(Substitution::literal(name, text));
        // In reverse, a name comes before any that it starts with.
        for (name, text) in setup.substitutions.iter().rev() {
            add(name, text.clone());
        }
        for (name, fixture) in setup.fixtures.used_by(self.script, &setup.substitutions) {
            match fixture.build(&self.context.stop.cancelled) {
                Ok(program) => add(name, quote(&program.to_string_lossy()).into()),
                Err(error) => {
                    tool_failed(outcome, Stage::Compile, error, in_test);
                    return None;
                }
            }
        }
        if let Some((_, words)) = &self.dxc_target {
            add("%dxc_target_lib", quote_all(words));
            add("%dxc_target", quote_all(words));
        }
        if subject.file.is_none() {
            add("%S", quote(&subject.folder.to_string_lossy()).into());
        }
        add("%offloader", quote_all(&self.offloader));
        if let Some(driver) =
            (self.context.backend.device.as_ref()).filter(|it| it.role == Role::Driver)
        {
            add("%on_device", on_device(driver));
        }
        match (self.context.subject.test.directives).expand(&substitutions, self.context.features) {
            Ok(lines) => self.lines = lines,
            Err(error) => {
                outcome.end =
                    End::Unresolved(format!("{}: {error}", self.context.place(error.line)));
                return None;
            }
        }
        self.account_for_pipelines();
        let mut shell = Shell::new(&folder);
        shell.env.set_temporary_folder(&folder);
        shell.limits = self.context.limits();
        self.outcome.goes_on().then_some(shell)
    }

    /// A section with expected values that no command is given would pass unchecked.
    fn account_for_pipelines(&mut self) {
        let (file, folder) = (self.context.subject.name, self.context.subject.folder);
        let is_unused = |section: &&Section| {
            let first_line = section.first_line;
            // A command that names the folder, or globs in it, may read any section.
            let reads = |line: &str| {
                let is_wide = |word: &str| {
                    word.contains(['*', '?']) || word.ends_with(".tmp") && !line.contains("split")
                };
                line.contains(&section.name) || line.split_whitespace().any(is_wide)
            };
            section.name.ends_with(".yaml")
                && !self.lines.iter().any(|line| reads(&line.text))
                && Pipeline::parse_in(folder, &[], &section.text, Origin { file, first_line })
                    .is_ok_and(|pipeline| pipeline.expects_values())
        };
        let Some(Section {
            name, first_line, ..
        }) = self.script.sections.iter().find(is_unused)
        else {
            return;
        };
        let place = self.context.place(first_line - 1);
        if script_uses(self.script, &self.context.setup.substitutions, name) {
            let why = format!("{place}: on this backend no command is given `{name}`");
            self.outcome.cannot_meet(Obligation::Values, why);
        } else {
            self.outcome.end = End::Unresolved(format!(
                "{place}: no RUN line names `{name}`, so nothing checks its expected values"
            ));
        }
    }
}
