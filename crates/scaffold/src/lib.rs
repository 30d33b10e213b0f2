//! Writes a test around a shader.
//!
//! ```text
//! Shader --compile--> resources --try inputs and sizes--> pipeline --vote--> expected values
//! ```

mod alpha;
mod companion;
mod contents;
mod document;
mod draw;
mod dxil_resources;
mod entry;
mod fit;
mod probe;
mod resource;
mod scene;
mod shader;
mod signature;
mod spirv_resources;
mod spirv_types;
mod vote;

use std::path::PathBuf;

use evaluate::{Backend, Evaluation, Observation, Settings, Setup, Subject, evaluate};
use pipeline::Yaml;
use testfile::{ShaderStage, ShortForm, Test};
use verdict::End;

pub use shader::{Request, Shader};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, std::io::Error),
    #[error(
        "its name does not say what language it is in; it must end in {}",
        shader::EXTENSIONS
    )]
    Language,
    #[error("only kernels and compute, vertex and fragment shaders get a test, and {0}")]
    Stage(String),
    #[error("it has several entry points; choose one of {} with --entry", .0.join(", "))]
    Entries(Vec<String>),
    #[error("no compiler takes it; {0}")]
    Refused(String),
    #[error("no test can be made of it: {0}")]
    Form(String),
    #[error("{0}")]
    Setup(String),
    #[error("the run was interrupted")]
    Cancelled,
}

/// How the shader is to be dispatched.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub groups: [u32; 3],
    /// That of the inputs.
    pub seed: u32,
}

pub struct Written {
    pub text: String,
    /// What its user should know, which a run of it does not show.
    pub remarks: Vec<String>,
}

/// The test of `shader` for `backends`. `name` is what messages call it.
pub fn write(
    shader: Shader,
    launch: Launch,
    name: &str,
    backends: &[&Backend],
    setup: &Setup,
    settings: &Settings,
) -> Result<Written, Error> {
    let mut settings = settings.clone();
    // The run of the finished test validates.
    (settings.retain.contents, settings.no_validate) = (true, true);
    let mut workshop = Workshop {
        form: shader.form.clone(),
        name,
        setup,
        settings,
    };
    let mut compilers = Vec::from_iter(backends.iter().map(|it| it.on_reference(&setup.reference)));
    compilers.dedup_by(|a, b| a.name == b.name);
    if shader.stage() != ShaderStage::Compute && launch.groups != [1; 3] {
        return Err(Error::Form("a draw has no --groups".into()));
    }
    let probed = probe::probe(&mut workshop, &shader, &compilers)?;
    let (plan, changes_something) = fit::fit(&mut workshop, &probed, launch)?;
    let (mut document, mut remarks) =
        vote::vote(&workshop, &plan.document(&probed), &probed, &compilers)?;
    if !changes_something && remarks.is_empty() {
        remarks.push("with these inputs the shader has no result that the test can expect".into());
    }
    remarks.extend(probed.draw.as_ref().and_then(|it| it.remark.clone()));
    probed.three_channels.leave_open(&mut document);
    let mut text = workshop.form.with_pipeline(&document).to_string();
    document::name_members(&mut text, &probed.interface);
    Ok(Written { text, remarks })
}

/// Runs drafts of the test.
struct Workshop<'a> {
    /// All but the pipeline.
    form: ShortForm,
    name: &'a str,
    setup: &'a Setup,
    settings: Settings,
}

impl Workshop<'_> {
    /// Gives `look` what the draft comes to on one backend.
    fn run<T>(
        &self,
        form: &ShortForm,
        backend: &Backend,
        look: impl FnOnce(Observation, &mut Evaluation<'_>) -> T,
    ) -> Result<T, Error> {
        let text = form.to_string();
        let test = Test::parse(&text, self.name).map_err(|error| Error::Form(error.to_string()))?;
        let subject = Subject::new(&test, &text, self.name);
        let mut evaluation = evaluate(subject, &[backend.into()], self.setup, &self.settings);
        let seen = evaluation
            .results()
            .next()
            .ok_or(Error::Cancelled)?
            .observation
            .clone();
        match &seen.outcome.end {
            End::Setup(why) => Err(Error::Setup(why.clone())),
            _ => Ok(look(seen, &mut evaluation)),
        }
    }

    fn execute(&self, pipeline: &Yaml, backend: &Backend) -> Result<Observation, Error> {
        self.run(&self.form.with_pipeline(pipeline), backend, |seen, _| seen)
    }
}
