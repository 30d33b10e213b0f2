//! The configuration and rules of a kept failure. No `[device]` table is copied, since its `env`
//! may hold a secret.

use std::io;
use std::path::{Path, PathBuf};

use compilers::names;
use evaluate::Evaluated;
use plan::Planned;
use toml::{Table, Value};

/// The keys that bear on a single test wherever it lies.
const PORTABLE: [&str; 5] = [
    "features",
    "validate",
    "timeout",
    "substitutions",
    "compiler",
];
const GOLDENS_FILE: &str = "goldens.toml";

pub(super) struct Settings {
    /// Each file's name and text.
    pub(super) files: Vec<(&'static str, String)>,
    /// The `args` of the backend's links, each with the folder that its paths start at.
    pub(super) arguments: Vec<(PathBuf, String)>,
    /// The backend needs something that is not kept, such as a device's table or a script.
    pub(super) needs_originals: bool,
    pub(super) has_goldens: bool,
}

impl Settings {
    pub(super) fn of(planned: &Planned, evaluated: &Evaluated<'_>) -> io::Result<Self> {
        let (config, backend) = (&planned.suite.config, &evaluated.backend.name);
        let own = backend.compiler.as_deref().unwrap_or_default();
        // A table's own name may have a `+` in it.
        let links = Vec::from_iter(names::parts(own).chain([own]).map(names::without_level));
        let (mut merged, mut arguments) = (Table::new(), Vec::new());
        for file in &config.files {
            let mut table: Table = std::fs::read_to_string(file)?
                .parse()
                .map_err(io::Error::other)?;
            let folder = file.parent().unwrap_or(file);
            table.retain(|key, _| PORTABLE.contains(&key));
            let compilers = table.get_mut("compiler").and_then(Value::as_table_mut);
            for (name, compiler) in compilers.into_iter().flatten() {
                if let Some(Value::String(program)) = compiler.get_mut("program")
                    && Path::new(program).components().count() > 1
                {
                    *program = folder.join(&*program).display().to_string();
                }
                if let (Some(Value::Array(words)), true) =
                    (compiler.get("args"), links.contains(&name.as_str()))
                {
                    let words = words.iter().filter_map(Value::as_str);
                    arguments.extend(words.map(|word| (folder.to_owned(), word.to_owned())));
                }
            }
            merge(&mut merged, table);
        }
        let mut tables = links
            .iter()
            .filter_map(|name| merged.get("compiler")?.get(name));
        let needs_originals = tables.any(|it| it.get("command").or(it.get("validators")).is_some())
            || arguments.iter().any(|(_, word)| word.contains(".."))
            || !config.fixtures.is_empty()
            || (backend.device.as_deref()).is_some_and(|name| config.devices.contains_key(name));
        // No rule of a folder that the copy is later put in may excuse the failure.
        let allow = Value::from(Vec::from_iter(
            evaluated.expected.allow.iter().map(ToString::to_string),
        ));
        let rules = format!("[[expect]]\nverdict = \"pass\"\nallow = {allow}\n");
        let mut files = vec![
            ("crosslit.toml", merged.to_string()),
            (plan::expectations::FILE_NAME, rules),
        ];
        let has_goldens = config.has_golden(&planned.found.path);
        files.extend(has_goldens.then(|| (GOLDENS_FILE, "goldens = [\"**\"]\n".into())));
        Ok(Self {
            files,
            arguments,
            needs_originals,
            has_goldens,
        })
    }

    /// What must follow the original configurations on the command line.
    pub(super) fn last_arguments(&self) -> String {
        match self.has_goldens {
            true => format!(" --config {GOLDENS_FILE}"),
            false => String::new(),
        }
    }
}

/// Lays `over` over `table`, key by key.
fn merge(table: &mut Table, over: Table) {
    for (key, value) in over {
        match (table.get_mut(&key), value) {
            (Some(Value::Table(below)), Value::Table(over)) => merge(below, over),
            (_, value) => _ = table.insert(key, value),
        }
    }
}
