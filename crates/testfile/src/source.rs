//! A module to compile.

use std::borrow::Cow;
use std::fmt;

use pipeline::shader::Entry;
use spirv::Version;

#[derive(Clone, Debug)]
pub struct Source {
    /// The name of the file that a compiler gets, such as `source.hlsl`.
    pub file_name: String,
    pub language: Language,
    pub text: String,
    /// The line of the test, from 1, on which `text` starts.
    pub first_line: usize,
    /// An empty list means `main compute`, or the only kernel.
    pub entries: Vec<Entry>,
    /// The version that the test asks for, as Amber's `TARGET_ENV` does.
    pub spirv_version: Option<Version>,
    /// What may hold checks of this source's listing.
    pub checks: Option<crate::Checks>,
    /// Flags for this source alone.
    pub flags: Vec<String>,
    /// Passes of spirv-opt that its module goes through before anything sees it.
    pub passes: Vec<String>,
}

impl Source {
    /// One that starts a file of its own, and has no directive or check line.
    pub fn new(file_name: String, language: Language, text: String) -> Self {
        Self {
            file_name,
            language,
            text,
            first_line: 1,
            entries: Vec::new(),
            spirv_version: None,
            checks: None,
            flags: Vec::new(),
            passes: Vec::new(),
        }
    }

    /// Whether the source is OpenCL's and not a shader.
    pub fn is_kernel(&self) -> bool {
        let mut code = (self.text.lines()).map(|line| line.split(';').next().unwrap_or(line));
        if self.language == Language::SPIRV_ASSEMBLY {
            code.any(|line| line.contains("OpMemoryModel") && line.contains("OpenCL"))
        } else if self.language == Language::LLVM_IR {
            !code.any(|line| line.contains("hlsl.shader"))
        } else {
            self.language == Language::OPENCL_C
        }
    }
}

/// A source language, named by its files' extension. A custom compiler may bring a new one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Language(Cow<'static, str>);

impl Language {
    pub const HLSL: Self = Self(Cow::Borrowed("hlsl"));
    pub const WGSL: Self = Self(Cow::Borrowed("wgsl"));
    pub const GLSL: Self = Self(Cow::Borrowed("comp"));
    pub const OPENCL_C: Self = Self(Cow::Borrowed("cl"));
    pub const LLVM_IR: Self = Self(Cow::Borrowed("ll"));
    pub const SLANG: Self = Self(Cow::Borrowed("slang"));
    /// A binary module, which a link of a chain gets from the one before it.
    pub const SPIRV: Self = Self(Cow::Borrowed("spirv"));
    pub const SPIRV_ASSEMBLY: Self = Self(Cow::Borrowed("spvasm"));

    pub fn new(extension: &str) -> Self {
        match extension {
            "glsl" => Self::GLSL,
            _ if crate::ShaderStage::of_extension(extension).is_some() => Self::GLSL,
            _ => Self(extension.to_owned().into()),
        }
    }

    /// The name of the section for a shader of this stage, such as `source.frag.hlsl`.
    pub fn section(&self, stage: crate::ShaderStage) -> String {
        match stage {
            crate::ShaderStage::Compute => format!("source.{self}"),
            _ if *self == Self::GLSL => format!("source.{}", stage.extension()),
            _ => format!("source.{}.{self}", stage.extension()),
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
