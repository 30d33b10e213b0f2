//! `crosslit.toml`, and the files that `--config` lays over it key by key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use compilers::{Definition, Settings};
use evaluate::FixtureSettings;
use globset::GlobSet;
use serde::Deserialize;
use toml::Spanned;

use crate::device_table::{DeviceSettings, DeviceTable};
use crate::document::{Document, FileError, path_globs};
use crate::limits::{COMPILERS, CONFIG_BYTES, PATTERNS};

const FILE_NAME: &str = "crosslit.toml";
/// Names that a backend gives a meaning of their own.
const RESERVED: [&str; 2] = ["host", "reference"];

#[derive(Debug, Default)]
pub struct Config {
    /// The files that were read, lowest first. Each path is absolute.
    pub files: Vec<PathBuf>,
    /// The patterns, and the `FILE:LINE` of the list.
    pub backends: Option<(Vec<String>, String)>,
    pub goldens: Option<Globs>,
    pub suffixes: Option<Vec<String>>,
    pub exclude: Option<Globs>,
    pub features: Vec<String>,
    /// If true, the absence of any validator is an error. If false, a module may pass without.
    pub validate: Option<bool>,
    pub timeout: Option<Duration>,
    pub substitutions: BTreeMap<String, String>,
    /// Every preset, adjusted or not, then the other compilers, and then the chains that are named.
    pub compilers: Vec<Definition>,
    pub devices: BTreeMap<String, DeviceSettings>,
    pub fixtures: BTreeMap<String, FixtureSettings>,
}

/// Globs over the paths under a folder.
#[derive(Debug)]
pub struct Globs {
    pub(crate) folder: PathBuf,
    pub(crate) patterns: Vec<String>,
    /// The `FILE:LINE` of the list.
    pub(crate) place: String,
    set: GlobSet,
}

impl Globs {
    /// The indices of the patterns that match.
    pub(crate) fn matching(&self, path: &Path) -> Vec<usize> {
        (path.strip_prefix(&self.folder)).map_or_else(|_| Vec::new(), |it| self.set.matches(it))
    }

    pub fn matches(&self, path: &Path) -> bool {
        (path.strip_prefix(&self.folder)).is_ok_and(|relative| self.set.is_match(relative))
    }

    /// Like lit's `excludes`, a glob with no slash matches a name at any depth.
    pub(crate) fn matches_at_any_depth(&self, path: &Path) -> bool {
        self.matches(path) || path.file_name().is_some_and(|name| self.set.is_match(name))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    backends: Option<Spanned<Vec<String>>>,
    goldens: Option<Spanned<Vec<String>>>,
    suffixes: Option<Vec<String>>,
    exclude: Option<Spanned<Vec<String>>>,
    features: Option<Vec<String>>,
    validate: Option<bool>,
    timeout: Option<Spanned<f64>>,
    #[serde(default)]
    substitutions: BTreeMap<Spanned<String>, String>,
    #[serde(default)]
    compiler: BTreeMap<Spanned<String>, Settings>,
    #[serde(default)]
    device: BTreeMap<Spanned<String>, DeviceTable>,
    #[serde(default)]
    fixture: BTreeMap<Spanned<String>, WrittenFixture>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenFixture {
    command: String,
}

/// The keys of each compiler and device so far, with the place of its last table.
#[derive(Default)]
struct Tables {
    compilers: BTreeMap<String, (Settings, String)>,
    devices: BTreeMap<String, (DeviceTable, String)>,
}

impl Config {
    /// The `crosslit.toml` in `folder`, if it has one.
    pub fn file_in(folder: &Path) -> Option<PathBuf> {
        Some(folder.join(FILE_NAME)).filter(|file| file.is_file())
    }

    /// The nearest `crosslit.toml` in or above an absolute folder.
    pub fn nearest(folder: &Path) -> Option<PathBuf> {
        folder.ancestors().find_map(Self::file_in)
    }

    pub fn load(base: Option<&Path>, overlays: &[PathBuf]) -> Result<Self, FileError> {
        let mut config = Self::default();
        let mut tables = Tables::default();
        for path in base
            .into_iter()
            .chain(overlays.iter().map(PathBuf::as_path))
        {
            let document = Document::read(path, CONFIG_BYTES)?;
            let name = path.file_name().unwrap_or_default();
            config.files.push(document.folder.join(name));
            config.overlay(&document, &mut tables)?;
        }
        for (name, (table, place)) in tables.devices {
            let settings = table
                .settings()
                .map_err(|message| FileError::Invalid { message, place })?;
            config.devices.insert(name, settings);
        }
        config.compilers = Definition::presets().collect();
        for (name, (settings, place)) in tables.compilers {
            let invalid = |message| FileError::Invalid {
                message: format!("compiler `{name}`: {message}"),
                place: place.clone(),
            };
            if config.devices.contains_key(&name) {
                return Err(invalid("a device has the same name".into()));
            }
            let definition = Definition::configure(&name, settings);
            let definition = definition.map_err(|error| invalid(error.to_string()))?;
            match config.compilers.iter_mut().find(|known| known.name == name) {
                Some(preset) => *preset = definition,
                None => config.compilers.push(definition),
            }
        }
        if let Some((patterns, place)) = config.backends.clone() {
            config
                .add_chains(&patterns)
                .map_err(|error| FileError::Invalid {
                    message: error.to_string(),
                    place,
                })?;
        }
        Ok(config)
    }

    /// The arguments that give another command of ours this configuration, wherever it runs.
    pub(crate) fn as_arguments(&self) -> impl Iterator<Item = String> {
        (self.files.iter()).flat_map(|file| ["--config".into(), file.display().to_string()])
    }

    fn overlay(&mut self, file: &Document, tables: &mut Tables) -> Result<(), FileError> {
        let written: Written = file.parse()?;
        let folder = &file.folder;
        let globs = |list: Spanned<Vec<String>>| match path_globs(list.get_ref()) {
            Ok(set) => Ok(Globs {
                folder: folder.clone(),
                place: file.place(list.span()),
                patterns: list.into_inner(),
                set,
            }),
            Err(error) => Err(file.error(list.span(), error)),
        };
        if let Some(name) = written.compiler.keys().nth(COMPILERS) {
            return Err(file.error(
                name.span(),
                format!("a file has at most {COMPILERS} compilers"),
            ));
        }
        if let Some(list) = written.backends {
            if list.get_ref().is_empty() {
                let message = "`backends` is empty; remove the key to use all that are found";
                return Err(file.error(list.span(), message));
            } else if list.get_ref().len() > PATTERNS {
                return Err(file.error(
                    list.span(),
                    format!("`backends` has at most {PATTERNS} patterns"),
                ));
            }
            self.backends = Some((list.get_ref().clone(), file.place(list.span())));
        }
        self.goldens = (written.goldens.map(globs).transpose()?).or(self.goldens.take());
        self.exclude = (written.exclude.map(globs).transpose()?).or(self.exclude.take());
        self.suffixes = written.suffixes.or(self.suffixes.take());
        self.features = written
            .features
            .unwrap_or(std::mem::take(&mut self.features));
        self.validate = written.validate.or(self.validate);
        if let Some(seconds) = written.timeout {
            let timeout = Duration::try_from_secs_f64(*seconds.get_ref());
            self.timeout = Some(timeout.map_err(|error| file.error(seconds.span(), error))?);
        }
        for (pattern, value) in written.substitutions {
            if pattern.get_ref().is_empty() {
                return Err(file.error(pattern.span(), "a substitution needs a name"));
            }
            self.substitutions.insert(pattern.into_inner(), value);
        }
        for (name, settings) in written.compiler {
            let table = tables
                .compilers
                .entry(checked_name(&name, file)?)
                .or_default();
            table.0.overlay(settings, folder);
            table.1 = file.place(name.span());
        }
        for (name, device) in written.device {
            let table = tables
                .devices
                .entry(checked_name(&name, file)?)
                .or_default();
            table.0.overlay(device, folder);
            table.1 = file.place(name.span());
        }
        for (name, WrittenFixture { command }) in written.fixture {
            let folder = folder.clone();
            let fixture = FixtureSettings { command, folder };
            self.fixtures.insert(checked_name(&name, file)?, fixture);
        }
        Ok(())
    }
}

fn checked_name(name: &Spanned<String>, file: &Document) -> Result<String, FileError> {
    let text = name.get_ref();
    let plain = |c: char| c.is_alphanumeric() || "-_.+".contains(c);
    if RESERVED.contains(&text.as_str()) {
        Err(file.error(name.span(), format!("the name `{text}` is reserved")))
    } else if !text.starts_with(char::is_alphanumeric) || !text.chars().all(plain) {
        let rule = "a name is a letter or digit, then those, `-`, `_`, `.` and `+`";
        Err(file.error(name.span(), format!("`{text}` is no name: {rule}")))
    } else {
        Ok(text.clone())
    }
}
