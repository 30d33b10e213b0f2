//! `crosslit exec`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use evaluate::offloader::{Arguments, Inputs};
use events::Status;
use pipeline::Influence;
use pipeline::device::{Device, DeviceError, Execution, Options, Stop};
use pipeline::finding::Allowed;
use plan::{Config, Devices};
use report::printable;

use super::devices::DeviceArguments;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Exec {
    #[command(flatten)]
    offloader: Arguments,
    /// The device to execute on
    #[arg(long, value_name = "NAME", default_value = "reference")]
    device: String,
    /// Lay this file over the nearest crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Go on past these findings
    #[arg(long, value_name = "FINDING,...", value_delimiter = ',')]
    allow: Vec<Allowed>,
    /// Print to standard error each instruction of the invocation with this global id
    #[arg(long, value_name = "X,Y,Z", value_parser = invocation)]
    trace: Option<[u32; 3]>,
    /// Print to standard error what the reference device runs for each dispatch
    #[arg(long)]
    dump_ir: bool,
    /// Give up after this many seconds
    #[arg(long, value_name = "S", value_parser = super::run::seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    devices: DeviceArguments,
}

fn invocation(text: &str) -> Result<[u32; 3], &'static str> {
    let numbers = text.split(',').map(|number| number.trim().parse().ok());
    match numbers.collect::<Option<Vec<u32>>>().as_deref() {
        Some(&[x]) => Ok([x, 0, 0]),
        Some(&[x, y]) => Ok([x, y, 0]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("write the three numbers of a global id, as in 5,0,0"),
    }
}

impl Exec {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let Arguments {
            pipeline,
            modules,
            output,
            ..
        } = &self.offloader;
        let given = Vec::from_iter(modules.iter().chain([pipeline]).map(PathBuf::from));
        files::check_outputs(
            &output.as_ref().map(PathBuf::from),
            given.iter().chain(&self.configs),
        )?;
        let read = |file: &str| files::read(file.as_ref());
        let inputs = match self.offloader.load(read, |_| None) {
            Ok(inputs) => inputs,
            Err(error) => {
                eprint!("{}", printable(&error.offloader_text()));
                return Ok(ExitCode::from(Status::SetupError as u8));
            }
        };
        let machine = self.devices.machine()?;
        let device = self.device(&machine)?;
        if !device.serves(inputs.api) {
            bail!("the device `{}` takes no such module", self.device);
        } else if (self.trace.is_some() || self.dump_ir)
            && device.name() != machine.reference().device.name()
        {
            bail!("only the reference device can `--trace` or `--dump-ir`");
        }
        let timeout = self.timeout.filter(|limit| !limit.is_zero());
        let options = Options {
            stop: Stop {
                deadline: timeout.and_then(|limit| Instant::now().checked_add(limit)),
                cancelled: super::cancel_on_signal()?,
            },
            allow: self.allow.clone(),
            trace: self.trace,
            dump_ir: self.dump_ir,
            ..self.devices.options()
        };
        files::print(&inputs.banner())?;
        let result = execute(&inputs, &*device, &*machine.reference().device, &options);
        let trace = options.trace_to.lock();
        eprint!(
            "{}",
            printable(&trace.unwrap_or_else(PoisonError::into_inner).text)
        );
        match result {
            Ok(execution) if let (Some(buffer), Some(file)) = (&self.offloader.image, output) => {
                match inputs.pipeline.bitmap(buffer, &execution, &options.allow) {
                    Ok(bitmap) => {
                        files::write(file.as_ref(), |out| out.write_all(&bitmap.to_png()?))?
                    }
                    Err(error) => {
                        eprintln!("gpu-exec: error: {}", printable(&error.to_string()));
                        return Ok(ExitCode::from(Status::Unexpected as u8));
                    }
                }
            }
            Ok(_) if self.offloader.quiet => {}
            Ok(execution) => {
                let file = self.offloader.output.as_deref().unwrap_or("-");
                let text = inputs.pipeline.print(&execution);
                files::write(file.as_ref(), |out| out.write_all(text.as_bytes()))?;
            }
            Err(error) => {
                eprintln!("gpu-exec: error: {}", printable(&error.to_string()));
                return Ok(ExitCode::from(match error {
                    DeviceError::Setup(_) | DeviceError::InvalidModule(_) => Status::SetupError,
                    DeviceError::Cancelled => Status::Interrupted,
                    _ => Status::Unexpected,
                } as u8));
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn device(&self, machine: &dyn Devices) -> anyhow::Result<Arc<dyn Device>> {
        let (name, reference) = (&self.device, machine.reference().device);
        if name == reference.name() {
            return Ok(reference);
        }
        let pipeline = std::path::absolute(&self.offloader.pipeline)?;
        let config = Config::load(Config::nearest(&pipeline).as_deref(), &self.configs)?;
        if let Some(settings) = config.devices.get(name) {
            return Ok(machine.configured(name, settings).device);
        }
        let mut installed = machine.installed().into_iter().map(|driver| driver.device);
        (installed.find(|device| device.name() == name))
            .with_context(|| format!("there is no device `{name}`; see `crosslit doctor`"))
    }
}

/// The results, if they are as the pipeline expects.
fn execute(
    inputs: &Inputs,
    device: &dyn Device,
    reference: &dyn Device,
    options: &Options,
) -> Result<Execution, DeviceError> {
    let wanted = device.name();
    let on = |device: &dyn Device, pipeline: &pipeline::Pipeline| {
        let is_shown = device.name() == wanted;
        let job = pipeline.job(inputs.api, inputs.modules.clone())?;
        let execution = device.execute(&job, options);
        // Standard output has the pipeline, which other programs read.
        match &execution {
            Ok(Execution {
                printed: Some(text),
                ..
            }) if is_shown => eprint!("{}", printable(text)),
            Err(DeviceError::Finding(finding)) => eprint!("{}", printable(&finding.printed)),
            _ => {}
        }
        let execution = execution?;
        for note in &execution.notes {
            eprintln!("gpu-exec: note: {}", printable(note));
        }
        pipeline.check_digits(&execution, inputs.api)?;
        let comparison = pipeline.compare(&execution, &options.allow);
        let undefined = comparison.undefined.iter().map(ToString::to_string);
        let mut faults: Vec<_> = undefined
            .chain(comparison.mismatches.iter().map(ToString::to_string))
            .collect();
        if device.name() == reference.name() {
            let execute = |job: &_, options: &_| device.execute(job, options);
            for influence in pipeline.influences(&job, &execution, options, execute) {
                if let Influence::Absent(message) | Influence::Unknown { message, .. } = influence {
                    faults.push(message);
                }
            }
        }
        match faults.is_empty() {
            true => Ok(execution),
            false => Err(DeviceError::Failed(faults.join("\n"))),
        }
    };
    let pipeline = &inputs.pipeline;
    if pipeline.needs_reference() && device.name() != reference.name() {
        let undefined = || DeviceError::Failed("`Expect: reference` names undefined values".into());
        return on(
            device,
            &pipeline
                .with_reference(&on(reference, pipeline)?)
                .ok_or_else(undefined)?,
        );
    }
    on(device, pipeline)
}
