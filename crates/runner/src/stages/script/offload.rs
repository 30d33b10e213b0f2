//! `%offloader`: an execution on the backend's device, with the output of the real program.

use clap::Parser;
use pipeline::{Origin, ParseError};
use process::{Exit, Output};
use script::Call;

use super::{Abort, Tools};
use crate::offloader::{Arguments, InputError, with_double_dash};
use crate::outcome::{End, Failure, Outcome, Stage};
use crate::stages::execute::Executor;
use crate::stages::inspect::Validity;

impl Tools<'_> {
    pub(super) fn offload(&mut self, call: &Call<'_>) -> Result<Output, Abort> {
        let (mut output, outcome) = self.execute(call);
        // `not` inverts only what offloader itself would exit 1 for.
        let is_ours = outcome
            .failures
            .iter()
            .any(|failure| failure.finding.is_some())
            || !outcome.goes_on() && output.stderr.is_empty();
        if is_ours {
            self.trace.outcome.absorb(&outcome);
            return Err(Abort);
        }
        for stage in &outcome.ran {
            self.trace.outcome.record_ran(stage.clone());
        }
        for failure in &outcome.failures {
            output.exit = Exit::Code(1);
            output
                .stderr
                .extend(format!("{}\n", failure.message).bytes());
        }
        self.refusals.push(outcome);
        if call.merged {
            output.stdout.append(&mut output.stderr);
        }
        Ok(output)
    }

    /// Does offloader's work. The output has an error in it only if an input was refused.
    fn execute(&mut self, call: &Call<'_>) -> (Output, Outcome) {
        let (attempt, script) = (self.attempt, self.script);
        let place = attempt.place(call.line);
        let abort = |end: End| (Output::new(1, [], []), end.into());
        let words = call.argv[self.offloader.len() - 1..].iter();
        let arguments = match Arguments::try_parse_from(words.map(|word| with_double_dash(word))) {
            Ok(arguments) => arguments,
            Err(error) => return abort(End::Unresolved(format!("{place}: {error}"))),
        };
        let origin = |text: &str| {
            let is_it = |section: &&testfile::Section| section.text.lines().eq(text.lines());
            let first_line = script.sections.iter().find(is_it)?.first_line;
            let file = attempt.file.as_str();
            Some(Origin { file, first_line })
        };
        let inputs = match arguments.load(|file| Ok(call.read(file)?.into()), origin) {
            Ok(inputs) => inputs,
            Err(error) => return self.refuse(&error, &place),
        };
        let Some(device) = (attempt.lane.device.as_deref()).filter(|it| it.serves(inputs.api))
        else {
            return abort(End::Unsupported("the device takes no such module".into()));
        };
        let validity = inputs.modules.iter().map(|module| {
            let known = self
                .modules
                .iter()
                .find(|(known, _)| known.bytes == module.bytes);
            known.map_or(Validity::Unchecked, |&(_, validity)| validity)
        });
        let validity = validity.max().unwrap_or(Validity::Unchecked);
        let executor = Executor {
            attempt,
            device,
            stop: self.stop,
        };
        let job = |pipeline: &pipeline::Pipeline| pipeline.job(inputs.api, inputs.modules.clone());
        let executed = executor.run(&inputs.pipeline, job, validity, &mut self.trace);
        let mut stdout = inputs.banner();
        let is_heard = |text: &str| text.contains(['|', '>']) || arguments.output.is_some();
        let line = self.lines.iter().find(|line| line.line == call.line);
        if let Some(execution) = executed.passed.filter(|_| !arguments.quiet)
            && line.is_none_or(|line| is_heard(&line.text))
        {
            let printed = self.printed.insert(inputs.pipeline.print(&execution));
            match arguments.output.as_deref() {
                None | Some("-") => stdout += printed,
                Some(file) => {
                    if let Err(error) = std::fs::write(call.path(file), printed) {
                        return abort(End::Unresolved(format!("{place}: {file}: {error}")));
                    }
                }
            }
        }
        (Output::new(0, stdout, []), executed.outcome)
    }

    fn refuse(&self, error: &InputError, place: &str) -> (Output, Outcome) {
        let refused = Output::new(1, [], error.offloader_text());
        let message = self.workspace.shorten(&format!("{place}: {error}"));
        let is_damaged = (self.modules.iter()).any(|(_, validity)| *validity == Validity::Damaged);
        let silent = Output::new(1, [], []);
        match error {
            InputError::Pipeline(ParseError::NotCompute(_)) => {
                (silent, End::Unsupported(error.to_string()).into())
            }
            InputError::Pipeline(_) => (refused, End::Unresolved(error.to_string()).into()),
            InputError::Image => (silent, End::Unresolved(message).into()),
            // It has failed at `validate` already.
            InputError::Module(_) if is_damaged => (silent, End::Unsupported(message).into()),
            InputError::Module(_) => {
                let mut outcome = Outcome::default();
                outcome.fail(Failure::new(Stage::Execute, message));
                (refused, outcome)
            }
            InputError::Read(..) | InputError::NoModule(_) => {
                (refused, End::Unresolved(message).into())
            }
        }
    }
}
