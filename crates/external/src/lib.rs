//! A device that is any program with the arguments and the output of llvm/offload-test-suite's
//! `offloader`. That is how Direct3D 12 and Metal are reached.
//!
//! A job is written in that suite's own YAML, with no expected values, and the program is started
//! once. Its printed buffers become the job's results. A job that the YAML cannot say exactly is
//! unsupported, and output that is not whole gives no results.

mod describe;
mod draw;
mod formats;
mod results;
mod yaml;

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use pipeline::device::{Api, Device, DeviceError, Execution, Options};
use pipeline::job::{Job, Target};
use process::{Exit, Limits, Obstacle};
use template::{Template, Value};

use describe::{Description, Stage};

type Result<T> = std::result::Result<T, DeviceError>;

/// Those of a device's `command`.
pub const PLACEHOLDERS: &[&str] = &["pipeline", "modules", "output"];
/// The minor version of shader model 6 that presets compile for by default.
const DEFAULT_SHADER_MODEL: u8 = 5;
/// How much of the end of a stream a message keeps. offloader logs first, and complains last.
const MESSAGE_BYTES: usize = 4 << 10;

/// A `[device.NAME]` table that has a `command`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The modules that it takes.
    pub api: Api,
    pub command: Template,
    pub features: Vec<String>,
    pub env: BTreeMap<String, String>,
}

pub struct External {
    name: String,
    settings: Settings,
}

impl External {
    pub fn new(name: &str, settings: Settings) -> Self {
        let name = name.into();
        Self { name, settings }
    }

    /// What the program printed, or wrote to `{output}`.
    fn run(&self, description: &Description<'_>, options: &Options) -> Result<String> {
        let unwritable =
            |error: io::Error| DeviceError::Setup(format!("cannot write its files: {error}"));
        let scratch = tempfile::TempDir::with_prefix("crosslit-").map_err(unwritable)?;
        let at = |name: &str| scratch.path().join(name);
        let (pipeline, output) = (at("pipeline.yaml"), at("results.yaml"));
        std::fs::write(&pipeline, yaml::write(description)).map_err(unwritable)?;
        let mut modules = Vec::new();
        for Stage { shader, module, .. } in &description.stages {
            let extension = match module.target {
                Target::SpirV => "spv",
                Target::Dxil => "dxil",
            };
            let file = at(&format!("{}.{extension}", shader.stage));
            std::fs::write(&file, &module.bytes).map_err(unwritable)?;
            modules.push(file.to_string_lossy().into_owned());
        }
        let mut command = self.settings.command.command(&[
            ("pipeline", pipeline.as_path().into()),
            ("modules", Value::Words(&modules)),
            ("output", output.as_path().into()),
        ]);
        for (name, value) in &self.settings.env {
            command.env.set(name, value);
        }
        let limits = Limits {
            deadline: options.stop.deadline,
            cancel: options.stop.cancelled.clone(),
            ..Limits::default()
        };
        let ended = command
            .run(&limits)
            .map_err(|error| DeviceError::Setup(error.to_string()))?;
        let said = |what: &dyn std::fmt::Display| {
            let complaint = Some(&ended.stderr)
                .filter(|it| !it.is_empty())
                .unwrap_or(&ended.stdout);
            format!("its command {what}\n{}", ending(complaint, scratch.path()))
                .trim_end()
                .to_owned()
        };
        match ended.exit {
            Exit::TimedOut => return Err(DeviceError::TimedOut),
            Exit::Cancelled => return Err(DeviceError::Cancelled),
            exit if exit.success() => {}
            exit => {
                return Err(
                    match Obstacle::of(&ended).or(Obstacle::in_folder(scratch.path())) {
                        Some(obstacle) => DeviceError::Setup(said(&obstacle)),
                        None => DeviceError::Failed(said(&exit)),
                    },
                );
            }
        }
        let printed = match self.settings.command.uses("output") {
            true => std::fs::read(output).unwrap_or_default(),
            false => ended.stdout,
        };
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }
}

impl Device for External {
    fn name(&self) -> &str {
        &self.name
    }

    fn serves(&self, api: Api) -> bool {
        api == self.settings.api
    }

    /// Those of its table, its API, and each shader model up to the highest that it names.
    fn features(&self, api: Api) -> Result<Vec<String>> {
        let Settings {
            command, features, ..
        } = &self.settings;
        let missing = |program| DeviceError::Setup(format!("there is no program `{program}`"));
        command.locate().map_err(missing)?;
        let models = features
            .iter()
            .filter_map(|it| it.strip_prefix("SM_6_")?.parse::<u8>().ok());
        let models =
            (0..=models.max().unwrap_or(DEFAULT_SHADER_MODEL)).map(|it| format!("SM_6_{it}"));
        // offloader takes DXIL for Metal too, and its suite's tests tell the two APIs apart.
        let api = (!features.iter().any(|it| it == "Metal")).then(|| api.name().into());
        Ok(features.iter().cloned().chain(models).chain(api).collect())
    }

    fn version(&self) -> Option<String> {
        Some(self.settings.command.text().into())
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution> {
        let description = Description::of(job, self.settings.api, options)?;
        let printed = self.run(&description, options)?;
        // No expectation may absorb this, since it says nothing of the test.
        results::read(job, &description, &printed).map_err(|why| {
            DeviceError::Unresolved(format!("its command succeeded, but gave no results: {why}"))
        })
    }
}

/// The end of a stream, with the files of `folder` named without it.
fn ending(stream: &[u8], folder: &Path) -> String {
    let text = String::from_utf8_lossy(&stream[stream.len().saturating_sub(MESSAGE_BYTES)..]);
    text.replace(&*folder.join("").to_string_lossy(), "")
}

fn unsupported<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(DeviceError::Unsupported(format!(
        "offloader's YAML cannot say {what}"
    )))
}
