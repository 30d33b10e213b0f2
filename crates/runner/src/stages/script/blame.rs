//! Turns the end of a script into an outcome: which command failed, and at which stage.

use std::borrow::Cow;
use std::path::Path;

use process::{Exit, Output};
use script::{Executed, Transcript};

use super::{Abort, DEVICE_VARIABLE, Tools};
use crate::outcome::{End, Failure, Stage};
use crate::stages::Values;

impl Tools<'_> {
    pub(super) fn conclude(&mut self, transcript: &Transcript<Abort>) {
        use script::End::{Aborted, Failed, Passed, Stopped, Syntax};

        for command in &transcript.commands {
            if !self.is_offloader(&command.argv) {
                let stage = self.stage_of(command);
                self.trace.outcome.record_ran(stage);
            }
        }
        match &transcript.end {
            Passed | Aborted { .. } => {}
            Syntax { index, message } => {
                let place = self.attempt.place(self.lines[*index].line);
                self.trace.outcome.end = End::Unresolved(format!("{place}: {message}"));
            }
            Stopped { command, exit } => {
                let failure = self.failure(&transcript.commands[*command]);
                match exit {
                    Exit::Cancelled => self.trace.outcome.end = End::Cancelled,
                    Exit::TimedOut => self.trace.outcome.time_out(failure),
                    _ => self.trace.outcome.fail(failure),
                }
            }
            Failed { command, .. } => self.blame(&transcript.commands[..=*command]),
        }
    }

    fn stage_of(&self, command: &Executed) -> Stage {
        if self.compiler_of(&command.argv).is_some() {
            Stage::Compile
        } else if self.is_offloader(&command.argv)
            || (command.words.iter()).any(|word| word.starts_with(DEVICE_VARIABLE))
        {
            Stage::Execute
        } else if command.is_file_check() {
            Stage::Check
        } else {
            Stage::Script
        }
    }

    /// Records the failure of the last of `commands`.
    fn blame(&mut self, commands: &[Executed]) {
        let Some(failed) = commands.last() else {
            return;
        };
        if let Some(name) = self.missing_section(failed) {
            let sections = self.script.sections.iter().map(|it| it.name.as_str());
            self.trace.outcome.end = End::Unresolved(format!(
                "{}: the test has no section `{name}`; it has {}",
                self.attempt.place(failed.line),
                Vec::from_iter(sections).join(", ")
            ));
            return;
        }
        if self.is_offloader(&failed.argv) && !failed.output.exit.success() {
            let runs = commands.iter().filter(|each| self.is_offloader(&each.argv));
            if let Some(outcome) = self.refusals.get(runs.count() - 1) {
                return self.trace.outcome.absorb(outcome);
            }
        }
        let failure = self.failure(failed);
        let reads_results = (commands.iter())
            .any(|each| each.index == failed.index && self.is_offloader(&each.argv));
        if let (Stage::Check, true, Some(printed)) = (&failure.stage, reads_results, &self.printed)
        {
            self.trace.values = Values::Wrong {
                how: printed.clone(),
                near: printed.contains("Float"),
            };
        }
        self.trace.outcome.fail(failure);
    }

    /// A source or pipeline under `%t` that one of our tools was given and that split-file did not
    /// write. That is the test's fault, which no expectation may absorb.
    fn missing_section<'c>(&self, command: &'c Executed) -> Option<&'c str> {
        let is_ours = self.compiler_of(&command.argv).is_some() || self.is_offloader(&command.argv);
        let mut folder = self
            .workspace
            .existing_folder()?
            .join(self.attempt.found.path.file_name()?);
        folder.as_mut_os_string().push(".tmp");
        let mut files = command.argv.iter().map(Path::new);
        let file = files.find(|file| {
            let is_input = file
                .extension()
                .is_some_and(|it| it == "hlsl" || it == "yaml");
            is_input && file.starts_with(&folder) && !file.exists()
        });
        let file = file.filter(|_| is_ours && !self.script.sections.is_empty())?;
        file.strip_prefix(&folder).ok()?.to_str()
    }

    fn failure(&self, command: &Executed) -> Failure {
        let Output {
            exit,
            stdout,
            stderr,
            ..
        } = &command.output;
        let program = match self.is_offloader(&command.argv) {
            true => "%offloader".into(),
            false => program(command),
        };
        let redirected = command.redirected.iter().map(|(_, start)| start);
        let printed: Vec<_> = [stderr, stdout].into_iter().chain(redirected).collect();
        let mut message = self
            .workspace
            .shorten(&compilers::describe_exit(&program, *exit, &printed));
        if exit.success() {
            message = message.replacen("status 0", "status 0, but was to fail", 1);
        }
        let file_name = self.attempt.found.path.file_name().unwrap_or_default();
        for section in &self.script.sections {
            let file = format!("{}.tmp/{}", file_name.to_string_lossy(), section.name);
            message = self.attempt.relocate(&message, &file, section.first_line);
        }
        let message = format!("{}: {message}", self.attempt.place(command.line));
        let line = self.workspace.shorten(&self.lines[command.index].text);
        Failure {
            command: Some(line),
            ..Failure::new(self.stage_of(command), message)
        }
    }
}

/// The name of a command's program, without its folder.
fn program(command: &Executed) -> Cow<'_, str> {
    let name = command
        .argv
        .first()
        .and_then(|word| Path::new(word).file_name());
    name.unwrap_or_default().to_string_lossy()
}
