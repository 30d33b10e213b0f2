//! The stages of shaders, and the entry points that a step runs.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::job::{ModuleId, Specialization};

/// One entry point of a job's module.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Shader {
    pub stage: ShaderStage,
    pub module: ModuleId,
    /// `None` selects the module's only entry point of that stage, or its only kernel.
    pub entry: Option<String>,
    pub specialization: Vec<Specialization>,
}

impl Shader {
    pub fn new(stage: ShaderStage, module: ModuleId) -> Self {
        Self {
            stage,
            module,
            entry: None,
            specialization: Vec::new(),
        }
    }
}

/// An entry point that a source has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub stage: ShaderStage,
}

impl Default for Entry {
    fn default() -> Self {
        Self {
            name: "main".into(),
            stage: ShaderStage::Compute,
        }
    }
}

/// The entry point that a pipeline wants of one of its modules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedEntry {
    /// `None` is any of that stage.
    pub name: Option<String>,
    pub stage: ShaderStage,
}

/// They are in the order in which a draw runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ShaderStage {
    Compute,
    Task,
    Mesh,
    Vertex,
    Hull,
    Domain,
    Geometry,
    Fragment,
}

impl ShaderStage {
    pub const ALL: [Self; 8] = [
        Self::Compute,
        Self::Vertex,
        Self::Fragment,
        Self::Geometry,
        Self::Hull,
        Self::Domain,
        Self::Mesh,
        Self::Task,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Vertex => "vertex",
            Self::Fragment => "fragment",
            Self::Geometry => "geometry",
            Self::Hull => "hull",
            Self::Domain => "domain",
            Self::Mesh => "mesh",
            Self::Task => "task",
        }
    }

    /// As in a Direct3D profile, such as `ps_6_0`.
    pub fn profile(self) -> &'static str {
        match self {
            Self::Compute => "cs",
            Self::Vertex => "vs",
            Self::Fragment => "ps",
            Self::Geometry => "gs",
            Self::Hull => "hs",
            Self::Domain => "ds",
            Self::Mesh => "ms",
            Self::Task => "as",
        }
    }

    /// The extension of a GLSL file.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Compute => "comp",
            Self::Vertex => "vert",
            Self::Fragment => "frag",
            Self::Geometry => "geom",
            Self::Hull => "tesc",
            Self::Domain => "tese",
            Self::Mesh => "mesh",
            Self::Task => "task",
        }
    }

    /// SPIR-V's number for its execution model.
    pub fn execution_model(self) -> u32 {
        match self {
            Self::Vertex => 0,
            Self::Hull => 1,
            Self::Domain => 2,
            Self::Geometry => 3,
            Self::Fragment => 4,
            Self::Compute => 5,
            Self::Task => 5364,
            Self::Mesh => 5365,
        }
    }

    /// A kernel counts as compute.
    pub fn of_execution_model(model: u32) -> Option<Self> {
        const KERNEL: u32 = 6;
        let own = (Self::ALL.into_iter()).find(|it| it.execution_model() == model);
        own.or((model == KERNEL).then_some(Self::Compute))
    }

    pub fn of_extension(extension: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.extension() == extension)
    }

    pub fn of_profile(profile: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| it.profile() == profile)
    }
}

impl fmt::Display for ShaderStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error(
    "unknown shader stage `{0}`; the stages are {all}",
    all = ShaderStage::ALL.map(ShaderStage::name).join(", ")
)]
pub struct UnknownShaderStage(String);

impl FromStr for ShaderStage {
    type Err = UnknownShaderStage;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "pixel" => Ok(Self::Fragment),
            "amplification" => Ok(Self::Task),
            _ => (Self::ALL.into_iter())
                .find(|stage| stage.name() == name)
                .ok_or_else(|| UnknownShaderStage(name.into())),
        }
    }
}
