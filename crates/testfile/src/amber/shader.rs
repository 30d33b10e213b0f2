//! A script's shaders, and the modules that its pipelines make of them.

use std::collections::HashMap;

use pipeline::job::ModuleId;
use spirv::{Module, Version};

use super::{Result, invalid, unsupported};
use crate::{Entry, Language, Program, ShaderStage, Source, Variant};

#[derive(Clone, Debug)]
pub(super) struct Shader {
    pub(super) name: String,
    pub(super) language: Language,
    pub(super) text: String,
    pub(super) first_line: usize,
    pub(super) version: Option<Version>,
}

/// An index into a script's shaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ShaderId(usize);

/// What a pipeline asks for beyond compiling a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Build {
    /// `SHADER_OPTIMIZATION`.
    pub(super) passes: Vec<String>,
    /// `COMPILE_OPTIONS`.
    pub(super) options: Vec<String>,
}

#[derive(Default)]
pub(super) struct Shaders {
    declared: Vec<Shader>,
    /// Some compilers take one entry point at a time, so each has a module.
    modules: HashMap<(ShaderId, String, ShaderStage, Build), ModuleId>,
}

/// How many entry points a script may use.
const MODULES: usize = 1 << 10;

/// Gives the position at location 0 to the rasteriser.
const PASSTHROUGH: &str = r#"OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint Vertex %main "main" %position %out
OpName %position "position"
OpDecorate %position Location 0
OpDecorate %out BuiltIn Position
%void = OpTypeVoid
%function = OpTypeFunction %void
%float = OpTypeFloat 32
%float4 = OpTypeVector %float 4
%input = OpTypePointer Input %float4
%output = OpTypePointer Output %float4
%position = OpVariable %input Input
%out = OpVariable %output Output
%main = OpFunction %void None %function
%start = OpLabel
%value = OpLoad %float4 %position
OpStore %out %value
OpReturn
OpFunctionEnd
"#;

impl Shader {
    pub(super) fn passthrough(name: &str, first_line: usize) -> Self {
        Self {
            name: name.into(),
            language: Language::SPIRV_ASSEMBLY,
            text: PASSTHROUGH.into(),
            first_line,
            version: Some(Version::FIRST),
        }
    }

    /// A binary module, as the assembly that gives it.
    pub(super) fn of_binary(name: &str, bytes: &[u8], first_line: usize) -> Result<Self> {
        let module = Module::parse(bytes).map_err(|error| invalid(first_line - 1, error))?;
        Ok(Self {
            name: name.into(),
            language: Language::SPIRV_ASSEMBLY,
            text: spirv::disassemble(&module),
            first_line,
            version: Some(module.version()),
        })
    }

    /// A binary module whose bytes are written in hexadecimal.
    pub(super) fn of_hex(name: &str, text: &str, first_line: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        for (line, number) in text.lines().zip(first_line..) {
            for word in line.split_whitespace() {
                let byte = u8::from_str_radix(word.trim_start_matches("0x"), 16);
                bytes.push(byte.map_err(|_| invalid(number, "expected bytes in hexadecimal"))?);
            }
        }
        Self::of_binary(name, &bytes, first_line)
    }
}

impl Shaders {
    pub(super) fn declare(&mut self, shader: Shader) -> ShaderId {
        self.declared.push(shader);
        ShaderId(self.declared.len() - 1)
    }

    pub(super) fn text(&self, id: ShaderId) -> &str {
        &self.declared[id.0].text
    }

    pub(super) fn is_kernel(&self, id: ShaderId) -> bool {
        self.declared[id.0].language == Language::OPENCL_C
    }

    pub(super) fn module(
        &mut self,
        id: ShaderId,
        entry: (&str, ShaderStage),
        line: usize,
    ) -> Result<ModuleId> {
        self.built_module(id, entry, Build::default(), line)
    }

    pub(super) fn built_module(
        &mut self,
        id: ShaderId,
        (entry, stage): (&str, ShaderStage),
        build: Build,
        line: usize,
    ) -> Result<ModuleId> {
        let next = ModuleId(self.modules.len());
        check_entry(entry, line)?;
        if next.0 == MODULES {
            return Err(invalid(
                line,
                format!("the limit is {MODULES} entry points"),
            ));
        }
        Ok(*self
            .modules
            .entry((id, entry.into(), stage, build))
            .or_insert(next))
    }

    /// One source for each module. `least` is the version that the script's extensions imply.
    pub(super) fn variant(&self, least: Option<Version>) -> Result<Variant> {
        let mut modules: Vec<_> = self.modules.iter().collect();
        modules.sort_by_key(|(_, module)| module.0);
        let mut sources: Vec<Source> = Vec::new();
        let mut language = Language::SPIRV_ASSEMBLY;
        for ((id, entry, stage, build), module) in modules {
            let shader = &self.declared[id.0];
            let is_assembly = shader.language == Language::SPIRV_ASSEMBLY;
            if sources
                .first()
                .is_some_and(|it| (it.language == Language::OPENCL_C) != self.is_kernel(*id))
            {
                let what = "a script with both OpenCL C and Vulkan's shaders";
                return Err(unsupported(shader.first_line - 1, what));
            } else if language == Language::SPIRV_ASSEMBLY {
                language = shader.language.clone();
            } else if !is_assembly && language != shader.language {
                let what = "a script with shaders in both GLSL and HLSL";
                return Err(unsupported(shader.first_line - 1, what));
            }
            let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
            let stem: String = shader.name.chars().take(64).map(plain).collect();
            let mut file_name = format!("{stem}.{}", shader.language);
            if sources.iter().any(|other| other.file_name == file_name) {
                file_name = format!("{stem}-{}.{}", module.0, shader.language);
            }
            let default = (!is_assembly && !self.is_kernel(*id)).then_some(Version::FIRST);
            sources.push(Source {
                file_name,
                language: shader.language.clone(),
                text: shader.text.clone(),
                first_line: shader.first_line,
                entries: vec![Entry {
                    name: entry.clone(),
                    stage: *stage,
                }],
                spirv_version: shader.version.or(least).or(default),
                checks: None,
                flags: build.options.clone(),
                passes: build.passes.clone(),
            });
        }
        match sources.is_empty() {
            true => Err(unsupported(1, "a script that uses no shader")),
            false => Ok(for_spirv(language, sources)),
        }
    }

    /// What gives a script that cannot run a backend to be unsupported on.
    pub(super) fn stand_in(&self) -> Program {
        let mut languages = self.declared.iter().map(|shader| shader.language.clone());
        let language = languages.find(|language| *language != Language::SPIRV_ASSEMBLY);
        let language = language.unwrap_or(Language::SPIRV_ASSEMBLY);
        Program {
            variants: vec![for_spirv(language, Vec::new())],
            ..Program::default()
        }
    }
}

pub(super) fn check_entry(name: &str, line: usize) -> Result<()> {
    match !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        true => Ok(()),
        false => Err(invalid(line, "an entry point's name is an identifier")),
    }
}

fn for_spirv(language: Language, sources: Vec<Source>) -> Variant {
    Variant {
        language,
        target: Some("spirv".into()),
        sources,
    }
}
