//! A `[compiler.NAME]` table, and the compiler that it defines.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use template::{Template, TemplateError};
use testfile::Language;

use crate::compile::PLACEHOLDERS;
use crate::preset::{Family, Method};
use crate::{Definition, LinkDefinition, Target};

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

impl Definition {
    pub fn configure(name: &str, settings: Settings) -> Result<Self, DefinitionError> {
        let preset = match settings.preset.clone() {
            Some(it) => Some(Self::preset(&it).ok_or(DefinitionError::UnknownPreset(it))?),
            None => Self::preset(name),
        };
        let mut links = settings.links(name, preset.as_ref())?;
        let last = links.last_mut().expect("a compiler has a link");
        if last.is_built_in() && settings.program.is_some() {
            return Err(DefinitionError::BuiltIn);
        }
        for (name, text) in &settings.validators {
            let folder = settings.validator_folders.get(name);
            let command = template(format!("validators.{name}"), text, folder)?;
            last.validators.push((word(name.clone())?, command));
        }
        last.program = settings.program;
        last.args = settings.args.unwrap_or_default();
        last.folder = settings.folder;
        last.target_env = settings.target_env;
        let mut definition = Self::named(name, preset.as_ref(), links);
        definition.configured = true;
        definition.runs_unasked = true;
        definition.executes = settings.execute.unwrap_or(true);
        Ok(definition)
    }
}

impl Settings {
    /// The preset's links, or the one that `command` is.
    fn links(
        &self,
        name: &str,
        preset: Option<&Definition>,
    ) -> Result<Vec<LinkDefinition>, DefinitionError> {
        use DefinitionError::{Fixed, Lacks};

        let language = self.language.clone().map(word).transpose()?;
        let language = (language.as_deref().map(Language::new))
            .or(preset.map(|preset| preset.language.clone()))
            .ok_or(Lacks("language"))?;
        let target = self.target.clone().map(word).transpose()?;
        let target = (target.as_deref().map(Target::new))
            .or(preset.map(|preset| preset.target.clone()))
            .ok_or(Lacks("target"))?;
        let first = preset.map(|preset| &preset.links[0]);
        let method = match (&self.command, preset) {
            (Some(_), _) if self.program.is_some() || self.args.is_some() => {
                return Err(DefinitionError::ProgramAndCommand);
            }
            (Some(text), _) => {
                Method::Command(template("command".into(), text, self.folder.as_ref())?)
            }
            (None, None) => return Err(Lacks("command")),
            (None, Some(preset)) if language != preset.language => return Err(Fixed("language")),
            (None, Some(preset)) if target == preset.target => return Ok(preset.links.clone()),
            (None, Some(preset)) if preset.links[0].is(Family::Naga) && target == Target::HLSL => {
                Method::Family(Family::Naga)
            }
            (None, Some(_)) => return Err(Fixed("target")),
        };
        let mut link = LinkDefinition::new(name, method, language, target);
        link.preset = first.and_then(|it| it.preset);
        Ok(vec![link])
    }
}

fn template(
    key: String,
    text: &str,
    folder: Option<&PathBuf>,
) -> Result<Template, DefinitionError> {
    Template::parse(text, folder.cloned(), PLACEHOLDERS)
        .map_err(|cause| DefinitionError::Template { key, cause })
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
