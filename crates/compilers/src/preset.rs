//! The compilers that need no configuration.

use std::path::Path;

use testfile::Language;

use crate::definition::Target;

/// Presets of one family share a program and its way of taking arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Naga,
    Assembler,
    Dxc,
    ClangHlsl,
    Slang,
    Glslang,
    ClangOpenCl,
    Llc,
}

#[derive(Clone, Debug)]
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) family: Family,
    pub(crate) target: Target,
}

const fn preset(name: &'static str, family: Family, target: Target) -> Preset {
    Preset {
        name,
        family,
        target,
    }
}

pub(crate) static PRESETS: [Preset; 13] = [
    preset("naga-spirv", Family::Naga, Target::SpirV),
    preset("spirv-asm", Family::Assembler, Target::SpirV),
    preset("naga-dxil", Family::Naga, Target::Dxil),
    preset("dxc-spirv", Family::Dxc, Target::SpirV),
    preset("dxc-dxil", Family::Dxc, Target::Dxil),
    preset("clang-spirv", Family::ClangHlsl, Target::SpirV),
    preset("clang-dxil", Family::ClangHlsl, Target::Dxil),
    preset("slang-spirv", Family::Slang, Target::SpirV),
    preset("slang-dxil", Family::Slang, Target::Dxil),
    preset("glslang-spirv", Family::Glslang, Target::SpirV),
    preset("clang-opencl", Family::ClangOpenCl, Target::SpirV),
    preset("llc-spirv", Family::Llc, Target::SpirV),
    preset("llc-dxil", Family::Llc, Target::Dxil),
];

impl Family {
    pub(crate) fn language(self) -> Language {
        match self {
            Self::Naga => Language::WGSL,
            Self::Assembler => Language::SPIRV_ASSEMBLY,
            Self::Dxc | Self::ClangHlsl | Self::Slang => Language::HLSL,
            Self::Glslang => Language::GLSL,
            Self::ClangOpenCl => Language::OPENCL_C,
            Self::Llc => Language::LLVM_IR,
        }
    }

    /// The name that `REQUIRES` and its kin see.
    pub(crate) fn feature(self) -> &'static str {
        match self {
            Self::Naga => "Naga",
            Self::Assembler => "Assembler",
            Self::Dxc => "DXC",
            Self::ClangHlsl | Self::ClangOpenCl => "Clang",
            Self::Slang => "Slang",
            Self::Glslang => "Glslang",
            Self::Llc => "LLC",
        }
    }

    /// The body of code that it is built from.
    pub(crate) fn project(self) -> &'static str {
        match self {
            Self::ClangHlsl | Self::ClangOpenCl | Self::Llc => "LLVM",
            _ => self.feature(),
        }
    }

    /// A family that has a program of this name, such as `clang-22` or `dxc.exe`.
    pub(crate) fn of_program(program: &Path) -> Option<Self> {
        let name = program.file_stem()?.to_str()?;
        Some(match name.split(['-', '_']).next()? {
            "naga" => Self::Naga,
            "dxc" => Self::Dxc,
            "clang" => Self::ClangHlsl,
            "slangc" => Self::Slang,
            "glslang" | "glslangValidator" | "glslc" => Self::Glslang,
            "llc" => Self::Llc,
            _ => return None,
        })
    }

    /// The names to look for on PATH, best first. naga needs a program only for DXIL.
    pub(crate) fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Assembler => &[],
            Self::Naga | Self::Dxc => &["dxc"],
            Self::ClangHlsl => &["clang-dxc", "clang"],
            Self::Slang => &["slangc"],
            Self::Glslang => &["glslang", "glslangValidator"],
            Self::ClangOpenCl => &["clang"],
            Self::Llc => &["llc"],
        }
    }

    /// Whether one run compiles one entry point, and not the whole source.
    pub(crate) fn takes_an_entry(self) -> bool {
        !matches!(self, Self::Assembler | Self::ClangOpenCl | Self::Llc)
    }

    /// A source that shows whether a build of LLVM has the target and the headers.
    pub(crate) fn trial(self) -> Option<&'static str> {
        match self {
            Self::ClangHlsl => Some("[numthreads(1, 1, 1)] void main() {}\n"),
            Self::ClangOpenCl => Some("kernel void trial() {}\n"),
            Self::Llc => Some(concat!(
                "define void @main() #0 { ret void }\n",
                "attributes #0 = { \"hlsl.numthreads\"=\"1,1,1\" \"hlsl.shader\"=\"compute\" }\n",
            )),
            _ => None,
        }
    }

    pub(crate) fn how_to_get(self, target: &Target) -> &'static str {
        match (self, target) {
            (Self::Assembler, _) => "it is built in",
            (Self::Naga | Self::Dxc, _) => {
                "get DXC from the Vulkan SDK or github.com/microsoft/DirectXShaderCompiler"
            }
            (Self::Slang, _) => "get Slang from the Vulkan SDK or github.com/shader-slang/slang",
            (Self::Glslang, _) => "get glslang from the Vulkan SDK or your package manager",
            (Self::ClangHlsl, Target::Dxil) | (Self::Llc, Target::Dxil) => {
                "build LLVM with -DLLVM_EXPERIMENTAL_TARGETS_TO_BUILD=DirectX"
            }
            (Self::ClangHlsl, _) => "build clang with -DCLANG_ENABLE_HLSL=ON and the SPIRV target",
            (Self::ClangOpenCl | Self::Llc, _) => "get LLVM 20 or later, with the SPIRV target",
        }
    }
}
