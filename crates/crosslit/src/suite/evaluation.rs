//! The arguments that say how each test is run, for every command that runs tests.

use std::num::NonZeroUsize;
use std::time::Duration;

use evaluate::Settings;
use runner::RunOptions;

use super::devices::DeviceArguments;
use super::selection::SelectionArguments;

#[derive(clap::Args)]
pub(crate) struct EvaluationArguments {
    /// Run this many tests at once [default: the number of cores]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Give each test this many seconds, unless it has a TIMEOUT line; 0 is no limit [default: 300]
    #[arg(long, value_name = "S", value_parser = super::run::seconds)]
    timeout: Option<Duration>,
    /// Skip the `validate` stage
    #[arg(long)]
    pub(super) no_validate: bool,
    /// Start every compiler in the ordinary way, and none from a fork server
    #[arg(long)]
    cold: bool,
    /// The version of modules that are written in SPIR-V assembly
    #[arg(long, value_name = "X.Y")]
    pub(crate) spirv_version: Option<spirv::Version>,
    #[command(flatten)]
    pub(super) devices: DeviceArguments,
}

impl EvaluationArguments {
    pub(super) fn options(&self, selection: &SelectionArguments) -> anyhow::Result<RunOptions> {
        let mut arguments = Vec::from_iter(self.devices.to_reproduce());
        arguments.extend(self.no_validate.then(|| "--no-validate".into()));
        arguments.extend(self.spirv_version.map(|it| format!("--spirv-version={it}")));
        arguments.extend((self.timeout).map(|it| format!("--timeout={}", it.as_secs_f64())));
        Ok(RunOptions {
            jobs: self.jobs,
            settings: Settings {
                timeout: self.timeout,
                cancelled: super::cancel_on_signal()?,
                no_validate: self.no_validate,
                cold: self.cold,
                spirv_version: self.spirv_version,
                device: self.devices.options(),
                program: std::env::current_exe()?.display().to_string(),
                ..Settings::default()
            },
            file_arguments: selection.to_reproduce(),
            arguments,
            ..RunOptions::default()
        })
    }
}
