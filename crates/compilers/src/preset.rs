//! The compilers that need no configuration.

use std::path::Path;

use template::Template;
use testfile::Language;

use crate::Target;

/// Presets of one family share a program and its way of taking a source.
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

/// A program that takes a SPIR-V module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Translator {
    SpirvOpt,
    SpirvCross,
}

/// How a link does its work.
#[derive(Clone, Debug)]
pub(crate) enum Method {
    Family(Family),
    Translator(Translator),
    Command(Template),
}

#[derive(Clone, Debug)]
pub(crate) struct Preset {
    pub(crate) name: &'static str,
    pub(crate) method: Method,
    pub(crate) target: Target,
}

/// A preset that is a name for a chain of others.
pub(crate) struct Alias {
    pub(crate) name: &'static str,
    pub(crate) links: &'static [&'static str],
}

const fn preset(name: &'static str, family: Family, target: Target) -> Preset {
    let method = Method::Family(family);
    Preset {
        name,
        method,
        target,
    }
}

const fn translator(name: &'static str, translator: Translator, target: Target) -> Preset {
    let method = Method::Translator(translator);
    Preset {
        name,
        method,
        target,
    }
}

pub(crate) static PRESETS: [Preset; 18] = [
    preset("naga-spirv", Family::Naga, Target::SpirV),
    preset("spirv-asm", Family::Assembler, Target::SpirV),
    preset("naga-hlsl", Family::Naga, Target::HLSL),
    preset("naga-msl", Family::Naga, Target::MSL),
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
    translator("spirv-opt", Translator::SpirvOpt, Target::SpirV),
    translator("spirv-cross-glsl", Translator::SpirvCross, Target::GLSL),
    translator("spirv-cross-hlsl", Translator::SpirvCross, Target::HLSL),
    translator("spirv-cross-msl", Translator::SpirvCross, Target::MSL),
];

pub(crate) static ALIASES: [Alias; 1] = [Alias {
    name: "naga-dxil",
    links: &["naga-hlsl", "dxc-dxil"],
}];

/// A command has none of these facts.
impl Method {
    pub(crate) fn language(&self) -> Option<Language> {
        match self {
            Self::Family(family) => Some(family.language()),
            Self::Translator(_) => Some(Language::SPIRV),
            Self::Command(_) => None,
        }
    }

    /// The name that `REQUIRES` and its kin see.
    pub(crate) fn feature(&self) -> Option<&'static str> {
        match self {
            Self::Family(family) => Some(family.feature()),
            Self::Translator(Translator::SpirvOpt) => Some("SPIRV-Opt"),
            Self::Translator(Translator::SpirvCross) => Some("SPIRV-Cross"),
            Self::Command(_) => None,
        }
    }

    /// The names to look for on PATH, best first.
    pub(crate) fn programs(&self) -> &'static [&'static str] {
        match self {
            Self::Family(Family::Assembler | Family::Naga) | Self::Command(_) => &[],
            Self::Family(Family::Dxc) => &["dxc"],
            Self::Family(Family::ClangHlsl) => &["clang-dxc", "clang"],
            Self::Family(Family::Slang) => &["slangc"],
            Self::Family(Family::Glslang) => &["glslang", "glslangValidator"],
            Self::Family(Family::ClangOpenCl) => &["clang"],
            Self::Family(Family::Llc) => &["llc"],
            Self::Translator(Translator::SpirvOpt) => &["spirv-opt"],
            Self::Translator(Translator::SpirvCross) => &["spirv-cross"],
        }
    }

    pub(crate) fn family(&self) -> Option<Family> {
        match self {
            Self::Family(family) => Some(*family),
            Self::Translator(_) | Self::Command(_) => None,
        }
    }

    pub(crate) fn how_to_get(&self, target: &Target) -> Option<&'static str> {
        match self {
            Self::Family(family) => Some(family.how_to_get(target)),
            Self::Translator(Translator::SpirvOpt) => {
                Some("get SPIRV-Tools from the Vulkan SDK or your package manager")
            }
            Self::Translator(Translator::SpirvCross) => {
                Some("get SPIRV-Cross from the Vulkan SDK or your package manager")
            }
            Self::Command(_) => None,
        }
    }
}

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

    fn feature(self) -> &'static str {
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

    fn how_to_get(self, target: &Target) -> &'static str {
        match (self, target) {
            (Self::Assembler | Self::Naga, _) => "it is built in",
            (Self::Dxc, _) => {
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
