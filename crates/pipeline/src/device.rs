//! The interface between the runner and whatever executes a job.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::finding::{Allowed, Finding, FindingKind, Related, SourceLine};
use crate::job::Job;
use crate::variation::Variation;

/// Executes jobs. Many threads may call one device at once.
pub trait Device: Send + Sync {
    /// The name in a backend, such as `reference`.
    fn name(&self) -> &str;

    /// Whether the device runs modules made for `api`. Asking does not start a driver.
    fn serves(&self, api: Api) -> bool;

    /// The names that `REQUIRES` and its kin see when the module is made for `api`.
    fn features(&self, api: Api) -> Result<Vec<String>, DeviceError>;

    /// The hardware and the driver's version, as a bug report needs them. Asking starts a driver.
    fn version(&self) -> Option<String> {
        None
    }

    /// The subgroup size of a dispatch that asks for none, if the device has just one. Asking
    /// starts a driver.
    fn subgroup_size(&self) -> Option<u32> {
        None
    }

    /// The values of [`Options::variation`] that could change what comes of `job`. Only the
    /// reference device has any.
    fn variations(&self, _job: &Job, _options: &Options) -> Vec<Variation> {
        Vec::new()
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution, DeviceError>;

    /// Executes a job that failed once more, where no earlier job can have spoilt it.
    /// A device that keeps nothing between jobs has no second answer.
    fn confirm(&self, _job: &Job, _options: &Options) -> Option<Result<Execution, DeviceError>> {
        None
    }
}

/// The API whose rules a module follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Api {
    DirectX,
    Vulkan,
    OpenCl,
}

impl Api {
    pub const ALL: [Self; 3] = [Self::Vulkan, Self::DirectX, Self::OpenCl];

    /// The name that `REQUIRES` and its kin see.
    pub fn name(self) -> &'static str {
        match self {
            Self::DirectX => "DirectX",
            Self::Vulkan => "Vulkan",
            Self::OpenCl => "OpenCL",
        }
    }
}

/// The offload test suite's names for what a device may lack. The reference device has them all,
/// and so does a backend that executes nothing.
pub const OPTIONAL_FEATURES: [&str; 9] = [
    "Half",
    "Int16",
    "Int64",
    "Double",
    "Int64GroupSharedAtomics",
    "Int64TypedResourceAtomics",
    "VulkanInt64BufferAtomics",
    "DerivativesInCompute",
    "acceleration-structure",
];

/// How to execute a job. A driver heeds only `stop`, and `out-of-bounds` in `allow`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub stop: Stop,
    /// Findings that do not stop the program.
    pub allow: Vec<Allowed>,
    /// Unordered stores of identical bytes are a race too.
    pub strict_races: bool,
    /// Replaces the device's own subgroup size, where the module and the job name none.
    pub subgroup_size: Option<u32>,
    /// Another legal choice to make. A subgroup size here replaces `subgroup_size`.
    pub variation: Option<Variation>,
    /// The steps after which an invocation has the finding `step-limit`. `None` is the device's
    /// own limit.
    pub step_limit: Option<NonZeroU32>,
    /// The most threads that the job may use. `None` is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The global id of an invocation whose every instruction goes to [`Options::trace_to`].
    pub trace: Option<[u32; 3]>,
    pub trace_to: Arc<std::sync::Mutex<Trace>>,
    /// Fills in [`Execution::executed`].
    pub record_executed: bool,
    pub shortcuts: Shortcuts,
    /// Adds the IR of each dispatch to [`Options::trace_to`].
    pub dump_ir: bool,
}

/// What a device has recorded for [`Options::trace`] and [`Options::dump_ir`].
#[derive(Debug, Default)]
pub struct Trace {
    pub text: String,
    /// The results of each traced instruction that has a source line, as `text` has them.
    pub values: Vec<(SourceLine, String)>,
}

/// Which of its optimising passes and vector code the reference device uses. None of them may
/// change a result or a finding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shortcuts {
    /// Those that pay for a dispatch of its size.
    #[default]
    Auto,
    None,
    All,
    /// Each job runs with none and with all, and a difference is `Unresolved`.
    Compare,
}

impl std::str::FromStr for Shortcuts {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "auto" => Ok(Self::Auto),
            "none" => Ok(Self::None),
            "all" => Ok(Self::All),
            "compare" => Ok(Self::Compare),
            _ => Err("it must be auto, none, all or compare"),
        }
    }
}

impl Options {
    /// Whether a finding in the buffer or variable `name` is allowed. `None` asks whether it is
    /// allowed everywhere.
    pub fn allows(&self, kind: FindingKind, name: Option<&str>) -> bool {
        self.allow.iter().any(|allowed| allowed.covers(kind, name))
    }
}

/// When to give up on a job.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub deadline: Option<Instant>,
    pub cancelled: Arc<AtomicBool>,
}

impl Stop {
    pub fn check(&self) -> Result<(), DeviceError> {
        if self.cancelled.load(Ordering::Relaxed) {
            Err(DeviceError::Cancelled)
        } else if self.deadline.is_some_and(|at| Instant::now() >= at) {
            Err(DeviceError::TimedOut)
        } else {
            Ok(())
        }
    }
}

/// What a job that ran to its end produced.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Execution {
    /// One for each `Step::Read`, in order.
    pub reads: Vec<Contents>,
    /// For each SPIR-V module, the sorted indices of the instructions in the blocks that ran.
    pub executed: Vec<Vec<u32>>,
    /// Where a driver was given something other than the job has.
    pub notes: Vec<String>,
    /// A group waited for another group of its dispatch, whose progress no API promises. Only
    /// the reference device can tell.
    pub groups_wait: bool,
    /// The indices of the reads that are of 32-bit floats, and are known to only six digits.
    pub rounded: Vec<usize>,
    /// What its shaders printed. `None` if the device cannot give that in a fixed order.
    pub printed: Option<String>,
}

impl Execution {
    /// Whether an instruction has put an undefined value in a buffer that was read back.
    pub fn stores_undefined(&self) -> bool {
        let mut runs = self.reads.iter().flat_map(|it| &it.undefined);
        runs.any(|it| it.origin.place.instruction.is_some())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contents {
    pub bytes: Vec<u8>,
    /// In order of offset. A driver cannot tell, and gives none.
    pub undefined: Vec<Undefined>,
}

/// A run of bytes that each have an undefined bit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Undefined {
    pub bytes: Range<usize>,
    pub origin: Arc<Related>,
}

#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum DeviceError {
    /// The program has undefined behaviour.
    #[error("{0}")]
    Finding(Box<Finding>),
    /// The device does not advertise a feature, or the job has no bindings for the module's API.
    #[error("{0}")]
    Unsupported(String),
    /// The module means nothing.
    #[error("invalid module: {0}")]
    InvalidModule(String),
    /// The job does not fit the module, or is past a stated limit.
    #[error("{0}")]
    InvalidJob(String),
    /// The driver refused the module, crashed, was lost or wrote outside a buffer.
    #[error("{0}")]
    Failed(String),
    /// A gap or a fault of ours. It is never the compiler's failure.
    #[error("{0}")]
    Unresolved(String),
    /// The device cannot be started.
    #[error("{0}")]
    Setup(String),
    #[error("the device ran out of time")]
    TimedOut,
    #[error("the run was interrupted")]
    Cancelled,
}
