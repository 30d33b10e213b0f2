//! A driver as the runner sees it: a device whose jobs go to worker processes.

use std::borrow::Cow;
use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use pipeline::device::{Api, Device, DeviceError, Execution, Options};
use pipeline::finding::FindingKind;
use pipeline::job::Job;
use process::{Age, Command, Exit, Limits, Pool, Worker};
use serde::de::DeserializeOwned;

use crate::Result;
use crate::protocol::{Action, Bounds, Description, Request};
use crate::{DeviceConfig, DriverApi};

/// How long a driver may take to say what it is.
const START_LIMIT: Duration = Duration::from_secs(60);

const SIGKILL: i32 = 9;

const LAYER_PATH: &str = "VK_ADD_LAYER_PATH";

/// What all drivers of a run share.
#[derive(Clone, Debug)]
pub struct Settings {
    /// A command whose program calls [`serve`](crate::serve).
    pub worker: Command<'static>,
    /// An error from Vulkan's validation layer fails the job.
    pub validation_layers: bool,
}

#[derive(Debug)]
pub struct Driver {
    name: String,
    config: DeviceConfig,
    validation_layers: bool,
    pool: Pool,
    description: OnceLock<Result<Description>>,
}

impl Driver {
    /// Starts nothing. Relative paths in `config` are taken from the working directory.
    pub fn new(name: impl Into<String>, config: DeviceConfig, settings: &Settings) -> Self {
        let mut worker = settings.worker.clone();
        worker.env.extend(&config.env);
        if config.api == DriverApi::OpenCl {
            // cl3 takes the loader's path only from here.
            worker.env.set("OPENCL_DYLIB_PATH", config.loader());
        } else if settings.validation_layers && worker.env.get(LAYER_PATH).is_none() {
            (worker.env).extend(config.own_layers().map(|folder| (LAYER_PATH, folder)));
        }
        Self {
            name: name.into(),
            config,
            validation_layers: settings.validation_layers,
            pool: Pool::new(worker),
            description: OnceLock::new(),
        }
    }

    pub fn config(&self) -> &DeviceConfig {
        &self.config
    }

    /// Starts the driver, the first time. The error is always `DeviceError::Setup`.
    fn description(&self) -> Result<&Description> {
        let describe = || {
            let mut worker = self.worker(Age::Used)?;
            let description =
                self.ask(&mut worker, Action::Describe, &Limits::timeout(START_LIMIT));
            description.map_err(|error| {
                worker.retire();
                match error {
                    DeviceError::Setup(_) => error,
                    other => cannot_start(other),
                }
            })
        };
        self.description
            .get_or_init(describe)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// A worker that is no older than `oldest`.
    fn worker(&self, oldest: Age) -> Result<Worker<'_>> {
        let worker = match oldest {
            Age::Fresh => self.pool.fresh_worker(),
            Age::Used => self.pool.worker(),
        };
        worker.map_err(cannot_start)
    }

    fn run(&self, job: &Job, options: &Options, oldest: Age) -> Result<Execution> {
        self.description()?;
        let limits = Limits {
            deadline: options.stop.deadline,
            cancel: options.stop.cancelled.clone(),
            output: usize::MAX,
        };
        let is_robust = (job.features.iter()).any(|name| name.starts_with("robustBufferAccess"));
        let bounds = if (options.allow.iter()).any(|it| it.kind == FindingKind::OutOfBounds) {
            Bounds::Robust
        } else if is_robust {
            Bounds::AsRequired
        } else {
            Bounds::Guarded
        };
        let mut worker = self.worker(oldest)?;
        let action = Action::Execute(Cow::Borrowed(job), bounds);
        let result = self.ask(&mut worker, action, &limits);
        if matches!(
            result,
            Err(DeviceError::Failed(_) | DeviceError::Unresolved(_))
        ) {
            // The device may be lost, or the program may have written anywhere.
            worker.retire();
        }
        result
    }

    fn ask<T: DeserializeOwned>(
        &self,
        worker: &mut Worker,
        action: Action,
        limits: &Limits,
    ) -> Result<T> {
        let request = Request {
            config: Cow::Borrowed(&self.config),
            validation_layers: self.validation_layers,
            action,
        };
        let garbled = |error| {
            DeviceError::Unresolved(format!(
                "a message between crosslit and its worker is garbled: {error}"
            ))
        };
        let reply = worker
            .request(&postcard::to_stdvec(&request).map_err(garbled)?, limits)
            .map_err(|error| match error.exit {
                Exit::TimedOut => DeviceError::TimedOut,
                Exit::Cancelled => DeviceError::Cancelled,
                // No crash ends so. On a used worker, an earlier job may have taken the memory.
                exit @ Exit::Signal(SIGKILL) if error.age == Age::Fresh => {
                    DeviceError::InvalidJob(format!(
                        "the driver's process {exit}, as happens when the host runs out of memory"
                    ))
                }
                exit => DeviceError::Failed(with_output(
                    format!("the driver's process {exit}"),
                    &error.printed,
                )),
            })?;
        postcard::from_bytes::<Result<T>>(&reply.bytes)
            .map_err(garbled)?
            .map_err(|error| match error {
                DeviceError::Failed(message) => {
                    DeviceError::Failed(with_output(message, &reply.printed))
                }
                DeviceError::Setup(message) => cannot_start(with_output(message, &reply.printed)),
                other => other,
            })
    }
}

fn cannot_start(reason: impl fmt::Display) -> DeviceError {
    DeviceError::Setup(reason.to_string())
}

fn with_output(message: String, printed: &str) -> String {
    match printed.trim() {
        "" => message,
        printed => format!("{message}\nthe driver printed:\n{printed}"),
    }
}

impl Device for Driver {
    fn name(&self) -> &str {
        &self.name
    }

    fn serves(&self, api: Api) -> bool {
        matches!(
            (self.config.api, api),
            (DriverApi::Vulkan, Api::Vulkan) | (DriverApi::OpenCl, Api::OpenCl)
        )
    }

    fn features(&self, _api: Api) -> Result<Vec<String>> {
        Ok([
            &self.description()?.features,
            std::slice::from_ref(&self.name),
        ]
        .concat())
    }

    fn version(&self) -> Option<String> {
        let Description {
            device, version, ..
        } = self.description().ok()?;
        Some(format!("{device}, {version}"))
    }

    fn subgroup_size(&self) -> Option<u32> {
        self.description().ok()?.subgroup_size
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution> {
        self.run(job, options, Age::Used)
    }

    fn confirm(&self, job: &Job, options: &Options) -> Option<Result<Execution>> {
        Some(self.run(job, options, Age::Fresh))
    }
}
