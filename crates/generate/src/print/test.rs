//! A program's translations, put together as a test in the short form.

use std::fmt;

use super::layout::{Layout, Rules};
use super::stmts::Printer;
use super::{Dialect, Module, glsl, hlsl, opencl, pipeline, wgsl};
use crate::Sample;
use crate::feature::Form;
use crate::tree::Space;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Hlsl,
    Wgsl,
    Glsl,
    OpenCl,
}

impl Language {
    pub const ALL: [Self; 4] = [Self::Hlsl, Self::Wgsl, Self::Glsl, Self::OpenCl];

    /// That of a compute shader.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Hlsl => "hlsl",
            Self::Wgsl => "wgsl",
            Self::Glsl => "comp",
            Self::OpenCl => "cl",
        }
    }

    pub(super) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::Hlsl => &hlsl::Hlsl,
            Self::Wgsl => &wgsl::Wgsl,
            Self::Glsl => &glsl::Glsl,
            Self::OpenCl => &opencl::OpenCl,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Test {
    /// Without their comment marks.
    pub directives: Vec<String>,
    pub translations: Vec<Translation>,
}

#[derive(Clone, Debug)]
pub struct Translation {
    pub language: Language,
    extension: &'static str,
    pub source: String,
    /// The languages lay their buffers out differently.
    pub pipeline: String,
}

pub(crate) fn test(sample: &Sample, languages: &[Language]) -> Option<Test> {
    let module = Module::new(&sample.program);
    let is_fragment = module.features.has(Form::Fragment);
    let translate = |&language: &Language| {
        language.dialect().can_say(&module).then_some(())?;
        Some(Translation {
            language,
            extension: match language {
                Language::Glsl if is_fragment => "frag",
                _ => language.extension(),
            },
            source: Printer::new(&module, language).source()?,
            pipeline: pipeline::write(&module, &sample.trace, language.dialect()),
        })
    };
    let translations = Vec::from_iter(languages.iter().filter_map(translate));
    let mut directives = Vec::from_iter(is_fragment.then(|| "ENTRY: main fragment".to_owned()));
    let needs = [
        (Form::Int16, "Int16"),
        (Form::Int64, "Int64"),
        (Form::Half, "Half"),
        (Form::Double, "Double"),
    ];
    let needs = Vec::from_iter(
        needs
            .iter()
            .filter(|it| module.features.has(it.0))
            .map(|it| it.1),
    );
    directives.extend((!needs.is_empty()).then(|| format!("REQUIRES: {}", needs.join(", "))));
    if translations.iter().any(|it| it.language == Language::Hlsl) && needs_direct3d_layout(&module)
    {
        directives
            .extend(["dxc", "slang"].map(|it| format!("FLAGS({it}-spirv): -fvk-use-dx-layout")));
    }
    if translations
        .iter()
        .any(|it| it.language == Language::OpenCl)
        && (module.globals.iter()).any(|&it| module.is_shared_by_groups(it))
    {
        directives.push("FLAGS(clang-opencl): -cl-std=CL2.0".into());
    }
    (!translations.is_empty()).then_some(Test {
        directives,
        translations,
    })
}

/// One pipeline serves HLSL's two targets, so the SPIR-V must be told where Vulkan's layout differs.
fn needs_direct3d_layout(module: &Module<'_>) -> bool {
    let spaces = [
        (Space::Storage, Rules::Std430),
        (Space::Input, Rules::Std430),
        (Space::Uniform, Rules::Std140),
    ];
    spaces.into_iter().any(|(space, rules)| {
        let own = hlsl::Hlsl.layout(space, module.program);
        module
            .types_in(space)
            .any(|ty| own.of(ty) != Layout { rules, ..own }.of(ty))
    })
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.directives
            .iter()
            .try_for_each(|it| writeln!(f, "// {it}"))?;
        let pipelines = || self.translations.iter().map(|it| &it.pipeline);
        let shared = pipelines().max_by_key(|&one| pipelines().filter(|&it| it == one).count());
        for Translation {
            extension,
            source,
            pipeline,
            ..
        } in &self.translations
        {
            write!(f, "//--- source.{extension}\n{source}")?;
            if Some(pipeline) != shared {
                write!(f, "//--- pipeline.{extension}.yaml\n{pipeline}")?;
            }
        }
        shared.map_or(Ok(()), |it| write!(f, "//--- pipeline.yaml\n{it}"))
    }
}
