//! `%offloader`: an execution on the backend's device, with the output of the real program.

use clap::Parser;
use pipeline::device::Execution;
use pipeline::job::ModuleId;
use pipeline::{NoBitmap, Origin, ParseError, Pipeline};
use process::{Exit, Obstacle, Output};
use script::Call;
use verdict::attribution::Values;
use verdict::{Cause, End, Failure, Outcome, Stage};

use super::{Abort, Tools};
use crate::offloader::{Arguments, InputError, with_double_dash};
use crate::stages::execute::{Executor, found};
use crate::stages::inspect::Validity;

/// How a run of `%offloader` went.
enum Offloaded {
    /// As the real program would end. The outcome counts unless `not` or `||` absorbs the failure.
    Exited(Output, Outcome),
    /// In a way that offloader does not have, and that `not` cannot invert.
    Aborted(Outcome),
}

impl From<End> for Offloaded {
    fn from(end: End) -> Self {
        Self::Aborted(end.into())
    }
}

impl Tools<'_> {
    pub(super) fn offload(&mut self, call: &Call<'_>) -> Result<Output, Abort> {
        let (mut output, mut outcome) = match self.execute(call) {
            Offloaded::Exited(output, outcome) => (output, outcome),
            Offloaded::Aborted(outcome) => {
                self.outcome.absorb(&outcome);
                return Err(Abort);
            }
        };
        let mut refusal = Outcome::from(std::mem::take(&mut outcome.end));
        refusal.failures = std::mem::take(&mut outcome.failures);
        self.outcome.absorb(&outcome);
        for failure in &refusal.failures {
            output.exit = Exit::Code(1);
            (output.stderr).extend(format!("{}\n", failure.message).bytes());
        }
        self.refusals.push(refusal);
        if call.merged {
            output.stdout.append(&mut output.stderr);
        }
        Ok(output)
    }

    fn execute(&mut self, call: &Call<'_>) -> Offloaded {
        let (context, script) = (self.context, self.script);
        let place = context.place(call.line);
        let words = call.argv[self.offloader.len() - 1..].iter();
        let arguments = match Arguments::try_parse_from(words.map(|word| with_double_dash(word))) {
            Ok(arguments) => arguments,
            Err(error) => return End::Unresolved(format!("{place}: {error}")).into(),
        };
        let origin = |text: &str| {
            let is_it = |section: &&testfile::Section| section.text.lines().eq(text.lines());
            let Some(&testfile::Section { first_line, .. }) = script.sections.iter().find(is_it)
            else {
                let origin = arguments.origin();
                return Some((origin, call.cwd.join(origin.file).parent()?.into()));
            };
            let file = context.subject.name;
            Some((Origin { file, first_line }, context.subject.folder.into()))
        };
        let inputs = match arguments.load(|file| Ok(call.read(file)?.into()), origin) {
            Ok(inputs) => inputs,
            Err(error) => return self.refuse(&error, &place),
        };
        let (api, device) = (inputs.api, context.backend.device.as_ref());
        let Some(device) = device.map(|it| &*it.device).filter(|it| it.serves(api)) else {
            return End::Unsupported("the device takes no such module".into()).into();
        };
        let known =
            Vec::from_iter(inputs.modules.iter().map(|module| {
                (self.modules.iter()).find(|(known, _)| known.bytes == module.bytes)
            }));
        let validity =
            (known.iter()).map(|it| it.map_or(Validity::Unchecked, |&(_, validity)| validity));
        let validity = validity.max().unwrap_or(Validity::Unchecked);
        let executor = Executor {
            context,
            device,
            api,
        };
        let job = |pipeline: &Pipeline| {
            let first = known.iter().flatten().next();
            let api = first.map_or(api, |(module, _)| module.binding_api(api));
            let mut job = pipeline.job(api, inputs.modules.clone())?;
            for (index, known) in known.iter().enumerate() {
                known.map_or(Ok(()), |(module, _)| {
                    module.complete(&mut job, ModuleId(index))
                })?;
            }
            Ok(job)
        };
        let (executed, mut outcome) =
            executor.run(&inputs.pipeline, job, validity, &self.executions);
        let passed = (executed.execution.clone()).filter(|_| outcome.failures.is_empty());
        let stderr = executed.printed().to_owned();
        self.executions.push(executed);
        // A test that wants offloader to fail wants its values refused, and no crash of a driver.
        let is_invertible = |it: &Failure| matches!(it.cause, Cause::Mismatch | Cause::Misfit);
        if !outcome.goes_on() || !outcome.failures.iter().all(is_invertible) {
            return Offloaded::Aborted(outcome);
        }
        let mut stdout = inputs.banner();
        let is_heard = |text: &str| text.contains(['|', '>']) || arguments.output.is_some();
        let line = self.lines.iter().find(|line| line.line == call.line);
        if let (Some(buffer), Some(file)) = (&arguments.image, &arguments.output) {
            let written =
                passed.map(|it| self.write_image(&inputs.pipeline, &it, buffer, (call, file)));
            if let Some(Err(failed)) = written {
                outcome.absorb(&failed);
                return Offloaded::Aborted(outcome);
            }
        } else if let Some(execution) = passed.filter(|_| !arguments.quiet)
            && line.is_none_or(|line| is_heard(&line.text))
        {
            let pipeline = &inputs.pipeline;
            let printed = (pipeline.print(&execution), pipeline.printed_distance());
            let (printed, _) = self.printed.insert(printed);
            match arguments.output.as_deref() {
                None | Some("-") => stdout += printed,
                Some(file) => {
                    if let Err(error) = std::fs::write(call.path(file), printed) {
                        return unwritten(&place, file, &error).into();
                    }
                }
            }
        }
        Offloaded::Exited(Output::new(0, stdout, stderr), outcome)
    }

    /// What `-r` asks for. An undefined pixel is a finding, because the file will be compared.
    fn write_image(
        &mut self,
        pipeline: &Pipeline,
        execution: &Execution,
        buffer: &str,
        (call, file): (&Call<'_>, &str),
    ) -> Result<(), Box<Outcome>> {
        let (place, path) = (self.context.place(call.line), call.path(file));
        let bitmap = match pipeline.bitmap(buffer, execution, &self.context.expected.allow) {
            Ok(bitmap) => bitmap,
            Err(NoBitmap::Undefined(finding)) => {
                let failure = found(&finding);
                if let Some(executed) = self.executions.last_mut() {
                    (executed.finding, executed.values) = (Some(*finding), Values::Unknown);
                }
                return Err(Box::new(failure.into()));
            }
            Err(error) => {
                return Err(Box::new(
                    End::Unresolved(format!("{place}: {error}")).into(),
                ));
            }
        };
        let written = bitmap.to_png().and_then(|png| std::fs::write(&path, png));
        self.written_image = Some(path);
        written.map_err(|error| Box::new(unwritten(&place, file, &error).into()))
    }

    fn refuse(&self, error: &InputError, place: &str) -> Offloaded {
        let refused =
            |outcome| Offloaded::Exited(Output::new(1, [], error.offloader_text()), outcome);
        let message = self.workspace.shorten(&format!("{place}: {error}"));
        let is_damaged = (self.modules.iter()).any(|(_, validity)| *validity == Validity::Damaged);
        match error {
            InputError::Pipeline(ParseError::TracesRays(_)) => {
                End::Unsupported(error.to_string()).into()
            }
            InputError::Pipeline(_) => refused(End::Unresolved(error.to_string()).into()),
            // It has failed at `validate` already.
            InputError::Module(_) if is_damaged => End::Unsupported(message).into(),
            InputError::Module(_) => {
                refused(Failure::new(Stage::Execute, Cause::Refused, message).into())
            }
            InputError::Read(..) | InputError::NoModule(_) => {
                refused(End::Unresolved(message).into())
            }
        }
    }
}

fn unwritten(place: &str, file: &str, error: &std::io::Error) -> End {
    let why = format!("{place}: {file}: {error}");
    match Obstacle::of_error(error) {
        Some(_) => End::Setup(why),
        None => End::Unresolved(why),
    }
}
