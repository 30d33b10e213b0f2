//! What to execute and expect, and the interface of a device.
//!
//! A [`Pipeline`] is a test's resources, steps and expectations. It comes from YAML
//! ([`Pipeline::parse`]) or, for other formats, from a [`Builder`]. With compiled modules it makes
//! a [`job::Job`]; a [`device::Device`] executes that, and the pipeline judges the result.
//!
//! ```
//! use crosslit_pipeline::device::{Api, Contents, Execution};
//! use crosslit_pipeline::job::{Module, Target};
//! use crosslit_pipeline::{Origin, Pipeline};
//!
//! let yaml = "Buffers: [{ Name: r, Format: UInt8, Expect: [1, 2] }]";
//! let pipeline = Pipeline::parse(yaml, Origin { file: "a.test", first_line: 9 })?;
//! let module = Module { target: Target::SpirV, bytes: [].into() };
//! let job = pipeline.job(Api::Vulkan, vec![module])?;
//! assert!(job.resources[0].poisoned);
//!
//! // A device would give this: `device.execute(&job, &options)?`.
//! let reads = vec![Contents { bytes: vec![1, 3], undefined: vec![] }];
//! let execution = Execution { reads, ..Execution::default() };
//! let comparison = pipeline.compare(&execution, &[]);
//! assert_eq!(
//!     comparison.mismatches[0].to_string(),
//!     "a.test:9: buffer r: 1 of 2 values is wrong\n  r[1]: expected 2, actual 3"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - `%offloader` and `exec` print [`Pipeline::print`] once the comparison has passed, and
//!   [`ParseError::offloader_text`] for a pipeline that is wrong.
//! - If [`Pipeline::needs_reference`], run each compiler's job on the reference device first, and
//!   give the values of their [`Pipeline::vote`] to [`Pipeline::with_reference`].

pub mod address;
mod bitmap;
mod builder;
mod compare;
mod dependence;
pub mod device;
mod difference;
mod distance;
pub mod draw;
pub mod driver;
pub mod expectation;
mod fill;
pub mod finding;
mod imgdiff;
pub mod job;
pub mod limits;
mod parse;
mod picture;
mod poison;
mod print;
pub mod resource;
mod restate;
pub mod scalar;
pub mod shader;
pub mod variation;
mod vote;
mod yaml;

pub use bitmap::Bitmap;
pub use builder::{Builder, PastLimit};
pub use compare::{Comparison, Mismatch, WrongElement};
pub use dependence::Influence;
pub use difference::Difference;
pub use distance::Distance;
pub use fill::Replacement;
pub use imgdiff::{ImageComparison, ImageRule};
pub use parse::{KEYS, Origin, ParseError, Printed, data_files, read_printed, stage_name};
pub use picture::{Extent, NoBitmap, Picture};
pub use poison::POISON;
pub use restate::Settled;
pub use vote::{Ballot, Matter, Steady, Vote};
pub use yaml::{Yaml, quote};

use device::{Api, DeviceError};
use expectation::Expectation;
use job::{Job, Module, ModuleId, Step};
use resource::Resource;
use shader::WantedEntry;

#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    file: String,
    resources: Vec<Resource>,
    steps: Vec<Step>,
    expectations: Vec<Expectation>,
    dependences: Vec<dependence::Dependence>,
    entries: Vec<WantedEntry>,
    /// The draws whose depth test is offloader's, which differs between APIs.
    depth_tests_of_api: Vec<usize>,
    features: Vec<String>,
    /// The APIs that the pipeline has no bindings for, each with the reason.
    unbound: Vec<(Api, String)>,
    document: print::Document,
}

impl Pipeline {
    /// The entry point of each module that [`Pipeline::job`] takes.
    pub fn entries(&self) -> &[WantedEntry] {
        &self.entries
    }

    pub fn dispatches(&self) -> impl Iterator<Item = &job::Dispatch> {
        self.steps.iter().filter_map(|step| match step {
            Step::Dispatch(dispatch) => Some(&**dispatch),
            _ => None,
        })
    }

    pub fn expectations(&self) -> &[Expectation] {
        &self.expectations
    }

    pub fn resource(&self, id: job::ResourceId) -> &Resource {
        &self.resources[id.0]
    }

    /// Why the pipeline cannot run under `api`, if it has no bindings for it.
    pub fn unsupported(&self, api: Api) -> Option<&str> {
        let (_, reason) = self.unbound.iter().find(|(unbound, _)| *unbound == api)?;
        Some(reason)
    }

    /// The job for `modules`: one for each of [`Pipeline::entries`], or one that has them all.
    ///
    /// The error is `Unsupported` if the pipeline has no bindings for `api`, and `InvalidJob` for
    /// the wrong number of modules.
    pub fn job(&self, api: Api, modules: Vec<Module>) -> Result<Job, DeviceError> {
        if let Some(reason) = self.unsupported(api) {
            return Err(DeviceError::Unsupported(reason.to_owned()));
        }
        let (wanted, given) = (self.entries.len(), modules.len());
        if given != wanted && given != 1 {
            let message =
                format!("Pipeline description expects {wanted} shader(s) {given} provided");
            return Err(DeviceError::InvalidJob(message));
        }
        let mut steps = self.steps.clone();
        for (shaders, arguments) in steps.iter_mut().filter_map(Step::shading_mut) {
            arguments.bindings.retain(|binding| binding.serves(api));
            for shader in shaders {
                if given != wanted {
                    shader.module = ModuleId(0);
                } else if api == Api::DirectX {
                    // D3D runs the shader that it is given, whatever its name.
                    shader.entry = None;
                }
            }
        }
        for &index in self
            .depth_tests_of_api
            .iter()
            .filter(|_| api == Api::DirectX)
        {
            if let Step::Draw(draw) = &mut steps[index]
                && let Some(test) = &mut draw.merging.depth
            {
                test.compare = resource::Comparison::Less;
            }
        }
        Ok(Job {
            modules,
            resources: self.resources.clone(),
            steps,
            features: self.features.clone(),
        })
    }
}
