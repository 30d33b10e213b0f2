//! The arguments and the inputs of llvm/offload-test-suite's `offloader`, as both `%offloader` and
//! `crosslit exec` take them.

use std::io;
use std::path::{Path, PathBuf};

use pipeline::device::Api;
use pipeline::job::{Module, Target};
use pipeline::{Origin, ParseError, Pipeline};
use spirv::{AssembleOptions, ModuleKind};

#[derive(Debug, clap::Parser)]
#[command(name = "offloader")]
#[group(id = "offloader")]
pub struct Arguments {
    /// The pipeline, in YAML
    pub pipeline: String,
    /// A DXIL container, or SPIR-V as binary or text; one for each shader of the pipeline
    #[arg(value_name = "MODULE")]
    pub modules: Vec<String>,
    /// Write the pipeline and its results here
    #[arg(short, value_name = "FILE")]
    pub output: Option<String>,
    /// Do not print the pipeline and its results
    #[arg(long)]
    pub quiet: bool,
    /// Refuse a module that is for another API
    #[arg(long, value_parser = ["dx", "vk", "mtl"])]
    api: Option<String>,
    /// Write this buffer to the output as a PNG image, in place of the pipeline
    #[arg(short = 'r', value_name = "BUFFER", requires = "output")]
    pub image: Option<String>,
    // These choose and check offloader's device, which for us is the backend's business.
    #[arg(long, hide = true)]
    debug_layer: bool,
    #[arg(long, hide = true)]
    validation_layer: bool,
    #[arg(long, hide = true)]
    warp: bool,
    #[arg(long, hide = true)]
    adapter_regex: Option<String>,
}

/// Gives a second dash to the long options of offloader and imgdiff, which LLVM lets go with one.
pub fn with_double_dash(argument: &str) -> String {
    const LONG: [&str; 8] = [
        "-quiet",
        "-api",
        "-debug-layer",
        "-validation-layer",
        "-warp",
        "-adapter-regex",
        "-rules",
        "-mode",
    ];
    let name = argument.split('=').next().unwrap_or(argument);
    let dash = if LONG.contains(&name) { "-" } else { "" };
    format!("{dash}{argument}")
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("cannot read {0}: {1}")]
    Read(String, io::Error),
    #[error(transparent)]
    Pipeline(#[from] ParseError),
    #[error("{0}")]
    Module(String),
    #[error("Pipeline description expects {0} shader(s) 0 provided")]
    NoModule(usize),
}

impl InputError {
    /// What goes to standard error, where tests match it.
    pub fn offloader_text(&self) -> String {
        match self {
            Self::Pipeline(error) => error.offloader_text(),
            _ => format!("gpu-exec: error: {self}\n"),
        }
    }
}

pub struct Inputs {
    pub pipeline: Pipeline,
    pub api: Api,
    pub modules: Vec<Module>,
}

impl Arguments {
    pub(crate) fn origin(&self) -> Origin<'_> {
        Origin {
            file: &self.pipeline,
            first_line: 1,
        }
    }

    /// `origin` says where the pipeline's text came from, and the folder of its data files, if it
    /// knows better than the pipeline's path.
    pub fn load<'a>(
        &'a self,
        read: impl Fn(&str) -> io::Result<Vec<u8>>,
        origin: impl Fn(&str) -> Option<(Origin<'a>, PathBuf)>,
    ) -> Result<Inputs, InputError> {
        let read = |file: &str| read(file).map_err(|error| InputError::Read(file.into(), error));
        let text = read(&self.pipeline)?;
        let text = String::from_utf8_lossy(&text);
        let load = |file: &String| module(file, read(file)?).map_err(InputError::Module);
        let loaded = Vec::from_iter(self.modules.iter().map(load));
        // A pipeline that lists its shaders needs no word from the modules.
        let unlisted = loaded
            .iter()
            .flatten()
            .filter(|_| !text.contains("Shaders"));
        let entries = Vec::from_iter(unlisted.flat_map(|(_, module)| interface::entries(module)));
        let beside = || (self.origin(), Path::new(&self.pipeline).with_file_name(""));
        let (origin, folder) = origin(&text).unwrap_or_else(beside);
        let pipeline = Pipeline::parse_in(&folder, &entries, &text, origin)?;
        let (mut api, mut modules) = (None, Vec::new());
        for (file, loaded) in self.modules.iter().zip(loaded) {
            let (own, module) = loaded?;
            let asked = self.api.as_deref().map(|name| match name {
                "dx" => Some(Api::DirectX),
                "vk" => Some(Api::Vulkan),
                _ => None,
            });
            if *api.get_or_insert(own) != own || asked.is_some_and(|asked| asked != Some(own)) {
                let own = own.name();
                return Err(InputError::Module(format!(
                    "{file}: it is a module for {own}"
                )));
            }
            modules.push(module);
        }
        Ok(Inputs {
            api: api.ok_or(InputError::NoModule(pipeline.entries().len()))?,
            pipeline,
            modules,
        })
    }
}

impl Inputs {
    /// The first line that offloader prints.
    pub fn banner(&self) -> String {
        format!("Using {} API\n", self.api.name())
    }
}

fn module(file: &str, bytes: Vec<u8>) -> Result<(Api, Module), String> {
    let (api, target, bytes) = if bytes.starts_with(b"DXBC") {
        (Api::DirectX, Target::Dxil, bytes)
    } else {
        let module = spirv::load(&bytes, &AssembleOptions::for_test(None));
        let module = module.map_err(|error| error.in_file(file))?;
        let api = match module.kind() {
            ModuleKind::Shader => Api::Vulkan,
            ModuleKind::Kernel => Api::OpenCl,
        };
        (api, Target::SpirV, module.to_bytes())
    };
    let bytes = bytes.into();
    Ok((api, Module { target, bytes }))
}
