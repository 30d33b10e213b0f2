//! Runs one pipeline, and records its commands.

use std::fs::File;

use process::{Input, Obstacle, Output, Sink};

use super::call::{self, CANNOT_RUN};
use super::stage::Stage;
use super::syntax::Simple;
use super::{End, Executed, Host, Shell};
use crate::builtin::{self, Builtin, Refusal};

/// A pipeline that failed in the ordinary way, which `||` and `;` can get past.
#[derive(Clone, Copy)]
pub(super) struct Failure {
    command: usize,
    status: i32,
}

impl<Abort> From<Failure> for End<Abort> {
    fn from(Failure { command, status }: Failure) -> Self {
        Self::Failed { command, status }
    }
}

/// Who runs a stage.
#[derive(Clone, Copy)]
enum Runner {
    Host,
    Builtin(&'static Builtin),
    Process,
}

/// `index` and `line` place the pipeline in the script and in the test.
pub(super) fn run<H: Host>(
    shell: &mut Shell,
    simples: &[Simple],
    (index, line): (usize, usize),
    host: &mut H,
    commands: &mut Vec<Executed>,
) -> Result<Option<Failure>, End<H::Abort>> {
    let first = commands.len();
    let mut pipeline = Pipeline {
        shell,
        simples,
        stages: Vec::with_capacity(simples.len()),
        index,
        line,
        commands,
        first,
    };
    pipeline.run(host)?;

    let last = commands.len() - 1;
    let counted = if shell.pipefail { first } else { last };
    let failed = |&command: &usize| commands[command].status != 0;
    let status = (counted..=last).rfind(failed).map(|c| commands[c].status);
    let command = (counted..=last).find(failed);
    Ok(command
        .zip(status)
        .map(|(command, status)| Failure { command, status }))
}

struct Pipeline<'a> {
    shell: &'a mut Shell,
    simples: &'a [Simple],
    stages: Vec<Stage>,
    index: usize,
    line: usize,
    commands: &'a mut Vec<Executed>,
    /// Where this pipeline's records start in `commands`.
    first: usize,
}

impl Pipeline<'_> {
    fn run<H: Host>(&mut self, host: &mut H) -> Result<(), End<H::Abort>> {
        let mut runners = Vec::with_capacity(self.simples.len());
        for (position, simple) in self.simples.iter().enumerate() {
            let stage = Stage::prepare(simple, self.shell);
            let stage = stage.map_err(|message| self.cannot_run(position, message))?;
            let call = stage.call(self.shell, self.line, &[]);
            runners.push(match builtin::find(&stage.argv[0], self.shell) {
                _ if host.claims(&call) => Runner::Host,
                Some(builtin) => Runner::Builtin(builtin),
                None => Runner::Process,
            });
            self.stages.push(stage);
        }
        let both_processes = |a: &_, b: &_| matches!((a, b), (Runner::Process, Runner::Process));
        for group in runners.chunk_by(both_processes) {
            let position = self.commands.len() - self.first;
            let piped = match self.commands[self.first..].last_mut() {
                Some(previous) => std::mem::take(&mut previous.output.stdout),
                None => Vec::new(),
            };
            if let Some(exit) = self.shell.limits.reached() {
                let output = Output::new(0, [], []);
                return self.record(position, Output { exit, ..output }, None);
            }
            match group[0] {
                Runner::Process => self.spawn(position..position + group.len(), &piped)?,
                runner => self.run_in_process(position, runner, piped, host)?,
            }
        }
        Ok(())
    }

    fn spawn<A>(&mut self, positions: std::ops::Range<usize>, piped: &[u8]) -> Result<(), End<A>> {
        let stages = &self.stages[positions.clone()];
        let mut inputs = Vec::with_capacity(stages.len());
        for (position, stage) in positions.clone().zip(stages) {
            match stage.streams.stdin.as_ref().map(File::open).transpose() {
                Ok(input) => inputs.push(input),
                Err(error) => return Err(self.cannot_read(position, &error)),
            }
        }
        let mut commands = Vec::with_capacity(stages.len());
        for (position, input) in positions.clone().zip(&inputs) {
            let stage = &self.stages[position];
            let mut command = stage.call(self.shell, self.line, piped).command();
            let next = self.stages.get(position + 1);
            // Under `not`, a failure passes only if FileCheck then finds it to be the right one.
            if next.is_some_and(Stage::is_file_check) {
                command.fork_servers.clone_from(&self.shell.fork_servers);
            }
            let onward = next.map_or(Sink::Stdout, |_| Sink::Pipe);
            [command.stdout, command.stderr] = stage.streams.sinks(onward);
            match input {
                Some(file) => command.stdin = Input::File(file),
                None if commands.is_empty() => {}
                None => command.stdin = Input::Previous,
            }
            commands.push(command);
        }
        match process::run_pipeline(&commands, &self.shell.limits) {
            Ok(outputs) => (positions.zip(outputs))
                .map(|(position, output)| self.record(position, output, None))
                .fold(Ok(()), Result::and),
            Err(error) => {
                let missing = commands.iter().position(|c| c.locate().is_err());
                let position = positions.start + missing.unwrap_or(0);
                Err(self.obstructed(position, error.to_string(), Some(Obstacle::CannotStart)))
            }
        }
    }

    fn run_in_process<H: Host>(
        &mut self,
        position: usize,
        runner: Runner,
        piped: Vec<u8>,
        host: &mut H,
    ) -> Result<(), End<H::Abort>> {
        let stdin = match &self.stages[position].streams.stdin {
            Some(path) => call::read(path, &self.shell.limits)
                .map_err(|error| self.cannot_read(position, &error))?,
            None => piped,
        };
        let stage = &self.stages[position];
        let call = stage.call(self.shell, self.line, &stdin);
        let (mut output, builtin) = match runner {
            Runner::Builtin(builtin) => {
                let alone = self.stages.len() == 1;
                match builtin.run(&call, alone) {
                    Ok((output, change)) => match change.apply(self.shell) {
                        Ok(()) => (output, Some(builtin.name)),
                        Err(message) => return Err(self.cannot_run(position, message)),
                    },
                    Err(Refusal::UseProgram) => return self.spawn(position..position + 1, &stdin),
                    Err(Refusal::Fatal(message)) => return Err(self.cannot_run(position, message)),
                }
            }
            _ => match host.run(&call) {
                Ok(output) => (output, None),
                Err(abort) => {
                    let command = self.push(position, Output::new(1, [], []), 1, None);
                    return Err(End::Aborted { command, abort });
                }
            },
        };
        if let Err(error) = stage.streams.deliver(&mut output) {
            let message = format!("cannot write the output: {error}");
            return Err(self.obstructed(position, message, Obstacle::of_error(&error)));
        }
        self.record(position, output, builtin)
    }

    /// Records a command that ran. It is an error if a limit ended it.
    fn record<A>(
        &mut self,
        position: usize,
        output: Output,
        builtin: Option<&'static str>,
    ) -> Result<(), End<A>> {
        let exit = output.exit;
        let command = self.push(
            position,
            output,
            self.stages[position].status(exit),
            builtin,
        );
        if self.commands[command].status != 0 && !exit.is_limit() {
            self.commands[command].obstacle = self.obstacle(&self.commands[command]);
        }
        match exit.is_limit() {
            true => Err(End::Stopped { command, exit }),
            false => Ok(()),
        }
    }

    fn cannot_read<A>(&mut self, position: usize, error: &std::io::Error) -> End<A> {
        let path = self.stages[position]
            .streams
            .stdin
            .clone()
            .unwrap_or_default();
        self.cannot_run(
            position,
            format!("cannot read '{}': {error}", path.display()),
        )
    }

    /// A command that cannot be started ends the script: neither `not` nor `||` hides a typo.
    fn cannot_run<A>(&mut self, position: usize, message: String) -> End<A> {
        self.obstructed(position, message, None)
    }

    fn obstructed<A>(
        &mut self,
        position: usize,
        message: String,
        obstacle: Option<Obstacle>,
    ) -> End<A> {
        let output = Output::new(CANNOT_RUN, [], message + "\n");
        let command = self.push(position, output, CANNOT_RUN, None);
        self.commands[command].obstacle = obstacle.or_else(|| self.full_disk());
        End::Failed {
            command,
            status: CANNOT_RUN,
        }
    }

    /// What kept a command that ran and failed from working, if anything did.
    fn obstacle(&self, command: &Executed) -> Option<Obstacle> {
        let Output { exit, stdout, .. } = &command.output;
        let redirected = command.redirected.iter().map(|(_, start)| start);
        let complaint = || {
            redirected
                .chain([stdout])
                .find_map(|it| Obstacle::in_complaint(it))
        };
        // FileCheck and `diff` quote their input, and a command that was to fail may have succeeded.
        let own = match command.builtin {
            _ if command.is_file_check() || exit.success() => Obstacle::of_exit(*exit),
            Some(_) => Obstacle::of(&command.output),
            None => Obstacle::of(&command.output).or_else(complaint),
        };
        own.or_else(|| self.full_disk())
    }

    fn full_disk(&self) -> Option<Obstacle> {
        Obstacle::in_folder(&self.shell.scratch)
    }

    fn push(
        &mut self,
        position: usize,
        output: Output,
        status: i32,
        builtin: Option<&'static str>,
    ) -> usize {
        let words = self.simples[position].words.iter();
        let words: Vec<_> = words.map(|word| word.text.clone()).collect();
        let stage = self.stages.get(position);
        let failed = stage.filter(|_| status != 0);
        self.commands.push(Executed {
            index: self.index,
            line: self.line,
            argv: stage.map_or(&words, |stage| &stage.argv).clone(),
            words,
            output,
            negated: stage.is_some_and(Stage::is_negated),
            status,
            redirected: failed.map_or_else(Vec::new, |stage| stage.streams.excerpts()),
            builtin,
            obstacle: None,
        });
        self.commands.len() - 1
    }
}
