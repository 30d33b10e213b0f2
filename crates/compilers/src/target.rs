//! What a compiler writes.

use std::borrow::Cow;
use std::fmt;

use pipeline::device::Api;
use testfile::Language;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    SpirV,
    Dxil,
    /// Any other word. The output is its own listing, and cannot be executed.
    Text(Cow<'static, str>),
}

impl Target {
    pub(crate) const GLSL: Self = Self::Text(Cow::Borrowed("glsl"));
    pub(crate) const HLSL: Self = Self::Text(Cow::Borrowed("hlsl"));
    pub(crate) const MSL: Self = Self::Text(Cow::Borrowed("msl"));

    pub fn new(name: &str) -> Self {
        match name {
            "spirv" => Self::SpirV,
            "dxil" => Self::Dxil,
            _ => Self::Text(name.to_owned().into()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::SpirV => "spirv",
            Self::Dxil => "dxil",
            Self::Text(name) => name,
        }
    }

    /// The prefix of the check lines that are for this target alone.
    pub fn check_prefix(&self) -> String {
        format!("CHECK-{}", self.name().to_uppercase())
    }

    /// The language of a compiler that takes this output.
    pub fn as_language(&self) -> Language {
        Language::new(self.name())
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    /// The API that executes it. `is_kernel` is what the source is.
    pub fn api(&self, is_kernel: bool) -> Option<Api> {
        match self {
            Self::SpirV if is_kernel => Some(Api::OpenCl),
            Self::SpirV => Some(Api::Vulkan),
            Self::Dxil => Some(Api::DirectX),
            Self::Text(_) => None,
        }
    }

    pub fn extension(&self) -> &str {
        match self {
            Self::SpirV => "spv",
            _ => self.name(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
