//! Turns the end of a script into an outcome: which command failed, and at which stage.

use std::borrow::Cow;
use std::path::Path;

use compilers::ToolError;
use process::{Exit, Output};
use script::{Executed, Transcript};
use verdict::attribution::Values;
use verdict::{Cause, End, Failure, Stage};

use super::{Abort, DEVICE_VARIABLE, Tools, is_imgdiff};
use crate::observation::digest;
use crate::stages::cause_of;

impl Tools<'_> {
    pub(super) fn conclude(&mut self, transcript: &Transcript<Abort>) {
        use script::End::{Aborted, Failed, Passed, Stopped, Syntax};

        for command in &transcript.commands {
            if !self.is_offloader(&command.argv) {
                let stage = self.stage_of(command);
                self.outcome.record_ran(stage);
            }
        }
        match &transcript.end {
            Passed | Aborted { .. } => {}
            Syntax { index, message } => {
                let place = self.context.place(self.lines[*index].line);
                self.outcome.end = End::Unresolved(format!("{place}: {message}"));
            }
            Stopped { command, exit } => {
                let failure = self.failure(&transcript.commands[*command]);
                match exit {
                    Exit::Cancelled => self.outcome.end = End::Cancelled,
                    Exit::TimedOut => self.outcome.time_out(failure),
                    _ => self.outcome.fail(failure),
                }
            }
            Failed { command, .. } => match transcript.obstacle() {
                Some((command, obstacle)) => {
                    let said = String::from_utf8_lossy(&command.output.stderr);
                    let error = ToolError::obstructed(
                        &program(command),
                        obstacle,
                        &self.workspace.shorten(&said),
                    );
                    let place = self.context.place(command.line);
                    self.outcome.end = End::Setup(format!("{place}: {error}"));
                }
                None => self.blame(&transcript.commands[..=*command]),
            },
        }
    }

    fn stage_of(&self, command: &Executed) -> Stage {
        if self.compiler_of(&command.argv).is_some() {
            Stage::Compile
        } else if self.is_offloader(&command.argv)
            || (command.words.iter()).any(|word| word.starts_with(DEVICE_VARIABLE))
        {
            Stage::Execute
        } else if is_imgdiff(&command.argv) {
            Stage::Compare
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
            self.outcome.end = End::Unresolved(format!(
                "{}: the test has no section `{name}`; it has {}",
                self.context.place(failed.line),
                Vec::from_iter(sections).join(", ")
            ));
            return;
        }
        if self.is_offloader(&failed.argv) && !failed.output.exit.success() {
            let runs = commands.iter().filter(|each| self.is_offloader(&each.argv));
            if let Some(outcome) = self.refusals.get(runs.count() - 1) {
                return self.outcome.absorb(outcome);
            }
        }
        let failure = self.failure(failed);
        if is_imgdiff(&failed.argv) && !failed.output.exit.success() {
            self.blame_image();
        }
        let reads_results = (commands.iter())
            .any(|each| each.index == failed.index && self.is_offloader(&each.argv));
        if let (Stage::Check, true, Some((printed, distance)), Some(executed)) = (
            &failure.stage,
            reads_results,
            &self.printed,
            self.executions.last_mut(),
        ) {
            executed.values = Values::Wrong {
                digest: digest(printed),
                distance: *distance,
                is_tied: false,
            };
        }
        self.outcome.fail(failure);
    }

    /// A source or pipeline under `%t` that one of our tools was given and that split-file did not
    /// write. That is the test's fault, which no expectation may absorb.
    fn missing_section<'c>(&self, command: &'c Executed) -> Option<&'c str> {
        let is_ours = self.compiler_of(&command.argv).is_some() || self.is_offloader(&command.argv);
        let mut folder = (self.workspace.existing_folder()?).join(self.context.subject.file_name());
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
        let said = (self.workspace).shorten(&compilers::describe_exit(&program, *exit, &printed));
        let (mut message, file_name) = (said.clone(), self.context.subject.file_name());
        for section in &self.script.sections {
            let file = format!("{}.tmp/{}", file_name.to_string_lossy(), section.name);
            message = self.context.relocate(&message, &file, section.first_line);
        }
        let message = format!("{}: {message}", self.context.place(command.line));
        let line = self.workspace.shorten(&self.lines[command.index].text);
        let mut failure = match self.stage_of(command) {
            stage @ (Stage::Check | Stage::Compare) => {
                Failure::new(stage, Cause::Mismatch, message)
            }
            stage => Failure::new(stage, cause_of(Some(*exit)), message).quoting(&said),
        };
        failure.command = Some(line);
        failure.link = (failure.stage == Stage::Compile).then_some(0);
        if exit.success() {
            failure.extend_headline(", but was to fail");
        }
        failure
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
