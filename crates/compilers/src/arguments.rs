//! How each family of presets is told what to compile.

use std::path::{Path, PathBuf};

use spirv::{Capability, Decoration, Module, Op, Version};
use testfile::{Entry, ShaderStage};

use crate::input::Input;
use crate::preset::{Family, Method, Translator};
use crate::{Link, Needs, Target};

/// The environment of a shader when nothing names another.
pub(crate) const DEFAULT_ENVIRONMENT: &str = "vulkan1.3";
/// The minor version of shader model 6 when the test requires no higher one.
const DEFAULT_SHADER_MODEL: u8 = 5;

/// The arguments that select the target. `%dxc_target` has only these.
pub(crate) fn for_target(family: Family, target: &Target, program: &Path) -> Vec<String> {
    let mut arguments = Vec::new();
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    if family == Family::ClangHlsl && !name.contains("dxc") {
        arguments.push("--driver-mode=dxc".into());
    }
    if *target == Target::SpirV && matches!(family, Family::Dxc | Family::ClangHlsl) {
        arguments.push("-spirv".into());
        arguments.push(format!("-fspv-target-env={DEFAULT_ENVIRONMENT}"));
        if family == Family::ClangHlsl {
            arguments.push("-fspv-extension=DXC".into());
        }
    }
    arguments
}

/// The arguments that a source needs. The user's own `flags` will follow these.
pub(crate) fn for_source(
    link: &Link,
    family: Family,
    input: &Input<'_>,
    flags: &[String],
) -> Vec<String> {
    let (target, entry) = (&link.definition.target, &input.entry);
    let has_flag = |start: &str| flags.iter().any(|flag| flag.starts_with(start));
    let version = input.spirv_version.filter(|_| *target == Target::SpirV);
    let (name, profile) = (entry.name.as_str(), profile(entry, input.needs));
    let mut arguments = Vec::new();
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(|&word| word.to_owned()));
    match family {
        Family::Assembler | Family::Naga => {}
        Family::Dxc | Family::ClangHlsl => {
            add(&["-T", &profile, "-E", name]);
            if family == Family::Dxc && input.is_from_naga() {
                // naga writes that version, in which `?:` takes vectors.
                add(&["-HV", "2018"]);
            }
            if input.needs.sixteen_bit_types {
                add(&["-enable-16bit-types"]);
            }
            if let Some(version) = version {
                let environment = match family == Family::ClangHlsl && version.minor < 5 {
                    // clang has no older one.
                    true => "vulkan1.2".into(),
                    false => environment_for(version).replace("spv", "spirv"),
                };
                add(&[&format!("-fspv-target-env={environment}")]);
            }
            if *target == Target::SpirV && family == Family::Dxc && name != input.test_entry {
                add(&[&format!("-fspv-entrypoint-name={}", input.test_entry)]);
            }
        }
        Family::Slang => {
            add(&["-entry", name, "-target", target.name()]);
            if *target == Target::SpirV {
                let stage = match entry.stage {
                    ShaderStage::Task => "amplification",
                    stage => stage.name(),
                };
                add(&["-stage", stage, "-fvk-use-entrypoint-name"]);
                // The warning is for a register with no Vulkan binding beside it.
                add(&["-warnings-disable", "39029"]);
                if !has_flag("-O") && !link.has_optimiser() {
                    add(&["-O0"]);
                }
                if let Some(Version { major, minor }) = version {
                    add(&["-profile", &format!("spirv_{major}_{minor}")]);
                }
            } else {
                if !has_flag("-profile") {
                    add(&["-profile", &profile]);
                }
                if let Some(folder) = link.tools.dxc().and_then(dxc_library_folder) {
                    add(&["-dxc-path", &folder.to_string_lossy()]);
                }
            }
        }
        Family::Glslang => {
            add(&["-V", "--quiet", "-S", entry.stage.extension()]);
            let environment = version.map_or(DEFAULT_ENVIRONMENT, environment_for);
            add(&["--target-env", environment.trim_end_matches("spv1.4")]);
            if let Some(version) = version {
                add(&["--target-env", &format!("spirv{version}")]);
            }
            if name != "main" {
                add(&["-e", name, "--source-entrypoint", "main"]);
            }
        }
        Family::ClangOpenCl => {
            let version = version.unwrap_or(Version::new(1, 2));
            add(&[&format!("--target=spirv64v{version}"), "-O2", "-c"]);
        }
        Family::Llc => {
            add(&["-filetype=obj"]);
            let (architecture, triple) = match target {
                Target::Dxil => {
                    let stage = match entry.stage {
                        ShaderStage::Fragment => "pixel",
                        ShaderStage::Task => "amplification",
                        stage => stage.name(),
                    };
                    let model = shader_model(input.needs);
                    ("dxil", format!("dxil-pc-shadermodel6.{model}-{stage}"))
                }
                _ if input.is_kernel() => ("spirv", "spirv64v1.2-unknown-unknown".into()),
                _ => ("spirv", "spirv1.6-unknown-vulkan1.3-compute".into()),
            };
            let own = format!("target triple = \"{architecture}");
            if !has_flag("-mtriple") && !has_flag("--mtriple") && !input.text().contains(&own) {
                add(&[&format!("-mtriple={triple}")]);
            }
        }
    }
    arguments
}

/// The arguments that a module needs. The link's own `args` will follow these.
pub(crate) fn for_module(link: &Link, translator: Translator, input: &Input<'_>) -> Vec<String> {
    let (definition, module) = (&link.definition, input.module());
    let mut arguments = Vec::new();
    let mut add = |words: &[&str]| arguments.extend(words.iter().map(|&word| word.to_owned()));
    if translator == Translator::SpirvOpt {
        // It validates its input, and must do so by the rules that we use.
        let environment = input
            .before
            .map_or(DEFAULT_ENVIRONMENT, |it| &it.environment);
        add(&[
            &format!("--target-env={environment}"),
            "--scalar-block-layout",
        ]);
        if definition.args.is_empty() {
            add(&["-O"]);
        }
        return arguments;
    }
    let Entry { name, stage } = &input.entry;
    let entries = Vec::from_iter(module.into_iter().flat_map(Module::entry_points));
    if entries.len() > 1 {
        add(&["--entry", name]);
        if entries.iter().filter(|it| it.name == *name).count() > 1 {
            add(&["--stage", stage.extension()]);
        }
    }
    match definition.target.name() {
        "glsl" => add(&["--vulkan-semantics", "--no-es", "--version", "460"]),
        "hlsl" => {
            add(&[
                "--hlsl",
                "--shader-model",
                &format!("6{}", shader_model(input.needs)),
            ]);
            // Without this flag it loads and stores only 32-bit types.
            let is_wide = |it| matches!(it, Capability::Int64 | Capability::Float64);
            if input.needs.sixteen_bit_types
                || module.is_some_and(|it| it.capabilities().any(is_wide))
            {
                add(&["--hlsl-enable-16bit-types"]);
            }
        }
        _ => {
            add(&["--msl", "--msl-version", "30000"]);
            // Metal has no sets, so two of them would share numbers.
            if module.is_some_and(has_only_set_zero) {
                add(&["--msl-decoration-binding"]);
            }
        }
    }
    arguments
}

fn has_only_set_zero(module: &Module) -> bool {
    !module
        .instructions()
        .any(|it| match (it.opcode, it.operands) {
            (Op::Decorate, &[_, decoration, set]) => {
                Decoration(decoration) == Decoration::DescriptorSet && set != 0
            }
            _ => false,
        })
}

impl Needs {
    /// Adds what HLSL needs to say all that a module does.
    pub(crate) fn with_those_of(mut self, module: &Module) -> Self {
        for capability in module.capabilities() {
            match capability {
                Capability::Float16
                | Capability::Int16
                | Capability::StorageBuffer16BitAccess
                | Capability::UniformAndStorageBuffer16BitAccess
                | Capability::StoragePushConstant16 => self.sixteen_bit_types = true,
                Capability::Int64Atomics => self.shader_model = self.shader_model.max(6),
                _ => {}
            }
        }
        self
    }
}

pub(crate) fn output_flag(method: &Method) -> &'static str {
    match method {
        Method::Family(Family::Dxc | Family::ClangHlsl) => "-Fo",
        Method::Translator(Translator::SpirvCross) => "--output",
        _ => "-o",
    }
}

/// What DXC's arguments ask for, for the links that follow a RUN line's compile.
pub fn asked_of_dxc(arguments: &[String]) -> (Entry, Needs) {
    let value = |letter: &str| {
        let is_it = |word: &&String| word.strip_prefix(['-', '/']) == Some(letter);
        let apart = arguments.iter().skip_while(|word| !is_it(word)).nth(1);
        let joined =
            || (arguments.iter()).find_map(|it| it.strip_prefix('-')?.strip_prefix(letter));
        apart.map(String::as_str).or_else(joined)
    };
    let (stage, minor) = value("T").and_then(|it| it.split_once("_6_")).unzip();
    let stage = stage.and_then(ShaderStage::of_profile);
    let entry = Entry {
        name: value("E").unwrap_or("main").into(),
        stage: stage.unwrap_or(ShaderStage::Compute),
    };
    let needs = Needs {
        sixteen_bit_types: arguments
            .iter()
            .any(|it| it.ends_with("enable-16bit-types")),
        shader_model: minor.and_then(|it| it.parse().ok()).unwrap_or(0),
    };
    (entry, needs)
}

/// The oldest Vulkan that takes a version of SPIR-V, as spirv-val names it.
fn environment_for(version: Version) -> &'static str {
    match version.minor {
        0 => "vulkan1.0",
        1..=3 => "vulkan1.1",
        4 => "vulkan1.1spv1.4",
        5 => "vulkan1.2",
        _ => "vulkan1.3",
    }
}

/// The last target environment that a compiler's arguments name, as spirv-val names it.
pub(crate) fn environment_in(arguments: &[String]) -> Option<String> {
    let mut environment = None;
    let mut previous = "";
    for argument in arguments {
        let value = match argument.split_once('=') {
            Some((flag, value)) if flag.ends_with("-target-env") => value,
            Some((flag, triple)) if flag.ends_with("-mtriple") => (triple.split('-'))
                .find(|part| part.starts_with("vulkan1"))
                .unwrap_or_default(),
            _ if previous == "--target-env" => argument,
            _ => "",
        };
        if value.starts_with("vulkan") || value.starts_with("universal") {
            environment = Some(value.replace("spirv", "spv").replace("universal", "spv"));
        } else if value == "spirv1.4" && environment.as_deref() == Some("vulkan1.1") {
            environment = Some("vulkan1.1spv1.4".into());
        }
        previous = argument;
    }
    environment
}

fn shader_model(needs: Needs) -> u8 {
    needs.shader_model.max(DEFAULT_SHADER_MODEL)
}

/// Such as `cs_6_5`.
pub(crate) fn profile(entry: &Entry, needs: Needs) -> String {
    format!("{}_6_{}", entry.stage.profile(), shader_model(needs))
}

/// Slang gets its DXIL from DXC's library.
fn dxc_library_folder(dxc: &Path) -> Option<PathBuf> {
    let program = dxc.canonicalize().ok()?;
    let library = libloading::library_filename("dxcompiler");
    let folders = ["../lib", "."].map(|folder| program.with_file_name(folder));
    folders.into_iter().find(|at| at.join(&library).is_file())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_environment_wins() {
        for (arguments, environment) in [
            ("-T cs_6_5", None),
            (
                "-fspv-target-env=vulkan1.3 -fspv-target-env=vulkan1.1spirv1.4",
                Some("vulkan1.1spv1.4"),
            ),
            ("-fspv-target-env=universal1.5", Some("spv1.5")),
            (
                "--target-env vulkan1.1 --target-env spirv1.4",
                Some("vulkan1.1spv1.4"),
            ),
            (
                "-mtriple=spirv-unknown-vulkan1.2-compute",
                Some("vulkan1.2"),
            ),
        ] {
            let arguments: Vec<_> = arguments.split(' ').map(String::from).collect();
            assert_eq!(super::environment_in(&arguments).as_deref(), environment);
        }
    }
}
