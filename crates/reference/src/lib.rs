//! A device that executes SPIR-V and DXIL and reports undefined behaviour.
//!
//! A module is lowered to one small IR (`lower`, `ir`), made quicker (`optimize`), and interpreted
//! on batches of invocations (`machine`). `job` runs a job's steps, `draw` joins
//! shaders to the `raster` crate, and `explain` words what the
//! machine found. Results and findings do not depend on the host or on its number of cores.

mod arithmetic;
mod compare;
mod draw;
mod explain;
mod ir;
mod job;
mod lasting;
mod launcher;
mod limits;
mod lower;
mod machine;
mod optimize;
mod printf;
mod programs;
mod variations;

pub use lower::{OperationSet, operations};
use pipeline::device::{
    Api, Device, DeviceError, Execution, OPTIONAL_FEATURES, Options, Shortcuts,
};
use pipeline::job::Job;
use pipeline::variation::Variation;

/// The built-in device.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reference;

impl Device for Reference {
    fn name(&self) -> &str {
        "reference"
    }

    fn serves(&self, _: Api) -> bool {
        true
    }

    fn features(&self, api: Api) -> Result<Vec<String>, DeviceError> {
        let own: &[&str] = match api {
            Api::DirectX => &["DirectX"],
            Api::Vulkan => &["Vulkan", "VK_KHR_shader_maximal_reconvergence"],
            Api::OpenCl => &["OpenCL"],
        };
        let named = ["Reference"]
            .iter()
            .chain(&OPTIONAL_FEATURES)
            .chain(own)
            .map(|&name| name.to_owned());
        let shader_models = (0..=8).map(|minor| format!("SM_6_{minor}"));
        let wave_sizes = (2..=7).map(|power| format!("WaveSize_{}", 1 << power));
        Ok(named.chain(shader_models).chain(wave_sizes).collect())
    }

    fn variations(&self, job: &Job, options: &Options) -> Vec<Variation> {
        variations::felt_by(job, options)
    }

    fn execute(&self, job: &Job, options: &Options) -> Result<Execution, DeviceError> {
        match options.shortcuts {
            Shortcuts::Compare => compare::execute(job, options),
            Shortcuts::Auto | Shortcuts::None | Shortcuts::All => job::execute(job, options),
        }
    }
}
