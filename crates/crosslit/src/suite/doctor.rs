//! `crosslit doctor`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use compilers::{Definition, Link, Tools, names};
use events::Status;
use pipeline::device::Api;
use plan::{Config, Devices};

use super::devices::Machine;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Doctor {
    /// Use the crosslit.toml nearest to this folder
    #[arg(value_name = "PATH", default_value = ".")]
    path: PathBuf,
    /// Lay this file over crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
}

struct Row {
    name: String,
    /// What was found, or why nothing was.
    state: Result<String, String>,
    /// The configuration names it, so its absence is an error.
    named: bool,
}

impl Doctor {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let nearest = Config::nearest(&std::path::absolute(&self.path)?);
        let config = Config::load(nearest.as_deref(), &self.configs)?;
        let tools = super::tools()?;
        let sections = [
            ("Compilers", compilers(&config, &tools)),
            ("Validators", validators(&config, &tools)),
            ("Devices", devices(&config, &Machine::new(false)?)),
        ];
        let rows = || sections.iter().flat_map(|(_, rows)| rows);
        let width = rows().map(|row| row.name.len()).max().unwrap_or(0);
        let mut text = String::new();
        for file in &config.files {
            text += &format!("Configuration: {}\n", file.display());
        }
        for (title, rows) in &sections {
            text += &format!("{}{title}\n", if text.is_empty() { "" } else { "\n" });
            for Row { name, state, .. } in rows {
                text += &match state {
                    Ok(found) => format!("  {name:width$}  found    {found}\n"),
                    Err(why) => format!("  {name:width$}  missing  {why}\n"),
                };
            }
        }
        files::print(&report::printable(&text))?;
        let mut status = Status::AsExpected;
        for row in rows().filter(|row| row.named && row.state.is_err()) {
            eprintln!(
                "error: the configuration names `{}`, which is missing",
                row.name
            );
            status = Status::SetupError;
        }
        Ok(ExitCode::from(status as u8))
    }
}

fn is_in_backends(config: &Config, name: &str) -> bool {
    let mut patterns = config.backends.iter().flat_map(|(patterns, _)| patterns);
    let names_it =
        |half: &str| half == name || names::parts(half).any(|it| names::without_level(it) == name);
    patterns.any(|pattern| pattern.split('/').any(names_it))
}

fn compilers(config: &Config, tools: &Arc<Tools>) -> Vec<Row> {
    let definitions: Vec<_> = config.compilers.iter().collect();
    let located = Definition::locate_all(&definitions, tools);
    let rows = definitions
        .iter()
        .zip(located)
        .map(|(definition, located)| {
            let state = located.map(|compiler| {
                Vec::from_iter(compiler.links().iter().map(whereabouts)).join(" + ")
            });
            Row {
                name: definition.name.clone(),
                state: state.map_err(|missing| missing.to_string()),
                named: definition.configured || is_in_backends(config, &definition.name),
            }
        });
    rows.collect()
}

fn whereabouts(link: &Link) -> String {
    let program = link.program.as_ref();
    let program = program.map_or("built in".into(), |path| path.display().to_string());
    match link.version() {
        Some(version) => format!("{program} ({version})"),
        None => program,
    }
}

fn validators(config: &Config, tools: &Tools) -> Vec<Row> {
    let row = |name: &str, program: Option<&Path>, named, advice: &str| Row {
        name: name.into(),
        state: (program.map(|path| path.display().to_string())).ok_or(advice.into()),
        named,
    };
    vec![
        row(
            "spirv-val",
            tools.spirv_val(),
            config.validate == Some(true),
            "SPIR-V from an installed compiler cannot pass without it; get SPIRV-Tools from the Vulkan SDK or your package manager",
        ),
        row(
            "dxv",
            tools.dxv(),
            false,
            "DXIL that DXC did not write goes unvalidated; it comes with DXC",
        ),
    ]
}

fn devices(config: &Config, machine: &Machine) -> Vec<Row> {
    let configured = (config.devices.iter()).map(|(name, it)| machine.configured(name, it));
    let installed = machine.installed().into_iter();
    let installed = installed.filter(|driver| !config.devices.contains_key(driver.device.name()));
    let mut rows = vec![Row {
        name: machine.reference().device.name().into(),
        state: Ok("built in (SPIR-V and DXIL)".into()),
        named: false,
    }];
    for device in configured.chain(installed).map(|driver| driver.device) {
        let served = Api::ALL.into_iter().find(|api| device.serves(*api));
        let api = served.unwrap_or(Api::Vulkan);
        let types = ["Half", "Double", "Int16", "Int64"];
        let state = device.features(api).map(|features| {
            let types = types
                .into_iter()
                .filter(|&it| features.iter().any(|f| f == it));
            let found = Vec::from_iter([api.name()].into_iter().chain(types)).join(", ");
            format!("{found} ({})", device.version().unwrap_or_default())
        });
        rows.push(Row {
            name: device.name().into(),
            state: state.map_err(|error| error.to_string()),
            named: config.devices.contains_key(device.name()),
        });
    }
    if rows.len() == 1 {
        rows.push(Row {
            name: "drivers".into(),
            state: Err(
                "Mesa's lavapipe (Vulkan) and PoCL (OpenCL) need no GPU; install one, or \
                        name one in a [device.NAME] table"
                    .into(),
            ),
            named: false,
        });
    }
    rows
}
