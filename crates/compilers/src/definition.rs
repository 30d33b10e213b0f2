//! What a compiler is: a preset, a preset adjusted, or a command.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use testfile::{Language, VariantKind};

use crate::preset::{Family, PRESETS, Preset};
use crate::template::{Template, TemplateError};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    SpirV,
    Dxil,
    /// Any other word. The output is its own listing, and cannot be executed.
    Text(String),
}

impl Target {
    pub fn new(name: &str) -> Self {
        match name {
            "spirv" => Self::SpirV,
            "dxil" => Self::Dxil,
            _ => Self::Text(name.into()),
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

/// A `[compiler.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    preset: Option<String>,
    program: Option<PathBuf>,
    args: Option<Vec<String>>,
    language: Option<String>,
    target: Option<String>,
    /// spirv-val's name for the environment that the output is meant for.
    target_env: Option<String>,
    command: Option<String>,
    execute: Option<bool>,
    #[serde(default)]
    validators: BTreeMap<String, String>,
    /// The folders of the files that hold `command` or `args`, and each validator.
    #[serde(skip)]
    folder: Option<PathBuf>,
    #[serde(skip)]
    validator_folders: BTreeMap<String, PathBuf>,
}

impl Settings {
    /// Lays the keys of a table from a file in `folder` over these.
    pub fn overlay(&mut self, over: Self, folder: &Path) {
        if over.command.is_some() || over.args.is_some() && self.command.is_none() {
            self.folder = Some(folder.into());
        }
        let anchored = |program: PathBuf| match program.components().count() {
            1 => program,
            _ => folder.join(program),
        };
        self.program = over.program.map(anchored).or(self.program.take());
        self.preset = over.preset.or(self.preset.take());
        self.args = over.args.or(self.args.take());
        self.language = over.language.or(self.language.take());
        self.target = over.target.or(self.target.take());
        self.target_env = over.target_env.or(self.target_env.take());
        self.command = over.command.or(self.command.take());
        self.execute = over.execute.or(self.execute);
        for (name, command) in over.validators {
            self.validator_folders.insert(name.clone(), folder.into());
            self.validators.insert(name, command);
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum DefinitionError {
    #[error("unknown preset `{0}`; the presets are {all}", all = Definition::preset_names().join(", "))]
    UnknownPreset(String),
    #[error(
        "it has no `{0}`; a compiler needs a `preset`, or a `language`, `target` and `command`"
    )]
    Lacks(&'static str),
    #[error("the preset fixes its `{0}`; remove the key, or give a `command`")]
    Fixed(&'static str),
    #[error(
        "`program` and `args` adjust a preset's command, so they cannot stand beside `command`"
    )]
    ProgramAndCommand,
    #[error("the preset is built in, so it has no `program`; give a `command` to run another")]
    BuiltIn,
    #[error("`{0}` must be made of letters, digits, `-` and `_`")]
    Word(String),
    #[error("`{key}`: {cause}")]
    Template { key: String, cause: TemplateError },
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub language: Language,
    pub target: Target,
    /// A configuration names it, so its absence is an error.
    pub configured: bool,
    /// If not, its tests get no device, and their expected values do not apply to it.
    pub executes: bool,
    pub(crate) preset: Option<&'static Preset>,
    pub(crate) method: Method,
    pub(crate) program: Option<PathBuf>,
    pub(crate) args: Vec<String>,
    /// Where the program runs, so that paths in `args` start at the file that holds them.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) target_env: Option<String>,
    pub(crate) validators: Vec<(String, Template)>,
}

/// One step of a compiler, from a language to a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub name: String,
    pub language: Language,
    pub target: Target,
    pub is_built_in: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Method {
    Family(Family),
    Command(Template),
}

impl Definition {
    pub fn presets() -> impl Iterator<Item = Self> {
        PRESETS.iter().map(|preset| Self {
            name: preset.name.into(),
            language: preset.family.language(),
            target: preset.target.clone(),
            configured: false,
            executes: true,
            preset: Some(preset),
            method: Method::Family(preset.family),
            program: None,
            args: Vec::new(),
            folder: None,
            target_env: None,
            validators: Vec::new(),
        })
    }

    pub fn preset_names() -> Vec<String> {
        PRESETS.iter().map(|preset| preset.name.into()).collect()
    }

    pub fn configure(name: &str, settings: Settings) -> Result<Self, DefinitionError> {
        use DefinitionError::{Fixed, Lacks};

        let named = |name: &str| PRESETS.iter().find(|preset| preset.name == name);
        let preset = match settings.preset {
            Some(preset) => Some(named(&preset).ok_or(DefinitionError::UnknownPreset(preset))?),
            None => named(name),
        };
        let language = settings.language.map(word).transpose()?;
        let language = (language.as_deref().map(Language::new))
            .or(preset.map(|preset| preset.family.language()))
            .ok_or(Lacks("language"))?;
        let target = settings.target.map(word).transpose()?;
        let target = (target.as_deref().map(Target::new))
            .or(preset.map(|preset| preset.target.clone()))
            .ok_or(Lacks("target"))?;
        let template = |key: String, text: &str, folder: Option<&PathBuf>| {
            Template::parse(text, folder.cloned())
                .map_err(|cause| DefinitionError::Template { key, cause })
        };
        let method = match (&settings.command, preset) {
            (Some(_), _) if settings.program.is_some() || settings.args.is_some() => {
                return Err(DefinitionError::ProgramAndCommand);
            }
            (Some(text), _) => {
                Method::Command(template("command".into(), text, settings.folder.as_ref())?)
            }
            (None, None) => return Err(Lacks("command")),
            (None, Some(preset)) if language != preset.family.language() => {
                return Err(Fixed("language"));
            }
            (None, Some(preset)) => {
                let naga_hlsl = preset.family == Family::Naga && target.name() == "hlsl";
                if target != preset.target && !naga_hlsl {
                    return Err(Fixed("target"));
                }
                Method::Family(preset.family)
            }
        };
        let mut validators = Vec::new();
        for (name, text) in &settings.validators {
            let folder = settings.validator_folders.get(name);
            let command = template(format!("validators.{name}"), text, folder)?;
            validators.push((word(name.clone())?, command));
        }
        let definition = Self {
            name: name.into(),
            language,
            target,
            configured: true,
            executes: settings.execute.unwrap_or(true),
            preset,
            method,
            program: settings.program,
            args: settings.args.unwrap_or_default(),
            folder: settings.folder,
            target_env: settings.target_env,
            validators,
        };
        if definition.is_built_in() && definition.program.is_some() {
            return Err(DefinitionError::BuiltIn);
        }
        Ok(definition)
    }

    /// The preset that it is or adjusts.
    pub fn preset(&self) -> Option<&'static str> {
        self.preset.map(|preset| preset.name)
    }

    /// The names that `REQUIRES` and its kin see.
    pub fn features(&self) -> Vec<String> {
        let of_preset = (self.preset.iter()).flat_map(|p| [p.name, p.family.feature()]);
        let own = [self.name.clone(), self.target.name().to_uppercase()];
        of_preset.map(String::from).chain(own).collect()
    }

    /// Which of a test's variants it takes: that for its target, or else that for any. Only a
    /// compiler of the user's own is thought to make DXIL of a kernel.
    pub fn choose(&self, variants: &[VariantKind]) -> Option<usize> {
        let with_target = |target: Option<&str>| {
            let mut variants = variants.iter();
            variants.position(|it| it.language == self.language && it.target.as_deref() == target)
        };
        let index = with_target(Some(self.target.name())).or(with_target(None))?;
        let is_pointless = variants[index].is_kernel && self.target == Target::Dxil;
        (self.configured || !is_pointless).then_some(index)
    }

    /// Whether it takes DXC's arguments, as `%dxc_target` needs.
    pub fn is_dxc_like(&self) -> bool {
        matches!(self.method, Method::Family(Family::Dxc | Family::ClangHlsl))
    }

    /// The steps from the source to the target. Most compilers have one.
    pub fn links(&self) -> Vec<Link> {
        let link = |name: &str, language, target, is_built_in| Link {
            name: name.into(),
            language,
            target,
            is_built_in,
        };
        let (language, target) = (self.language.clone(), self.target.clone());
        match self.method {
            Method::Family(Family::Naga) if target == Target::Dxil => vec![
                link("naga-hlsl", language, Target::new("hlsl"), true),
                link("dxc-dxil", Language::HLSL, target, false),
            ],
            _ => vec![link(&self.name, language, target, self.is_built_in())],
        }
    }

    /// Whether specialisation constants get their values when it compiles, as WGSL's overrides do,
    /// and not when its module is executed. Each set of values then needs a module of its own.
    pub fn takes_constants(&self) -> bool {
        matches!(self.method, Method::Family(Family::Naga))
    }

    /// Whether it is a `command` of the user's.
    pub fn is_command(&self) -> bool {
        matches!(self.method, Method::Command(_))
    }

    /// Whether it is the built-in assembler.
    pub fn is_assembler(&self) -> bool {
        matches!(self.method, Method::Family(Family::Assembler))
    }

    /// Whether each entry point is compiled into a module of its own.
    pub fn takes_an_entry(&self) -> bool {
        match &self.method {
            Method::Family(family) => family.takes_an_entry(),
            Method::Command(template) => template.takes_an_entry(),
        }
    }

    /// Whether all of it is part of crosslit, so that it needs no program and no validator.
    pub fn is_built_in(&self) -> bool {
        match self.method {
            Method::Family(Family::Assembler) => true,
            Method::Family(Family::Naga) => self.target != Target::Dxil,
            _ => false,
        }
    }
}

/// Such words go into file names and check prefixes.
fn word(text: String) -> Result<String, DefinitionError> {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if !text.is_empty() && text.chars().all(plain) {
        Ok(text)
    } else {
        Err(DefinitionError::Word(text))
    }
}
