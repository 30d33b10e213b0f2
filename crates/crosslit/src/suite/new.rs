//! `crosslit new`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::Ordering;

use anyhow::{Context, ensure};
use events::Status;
use report::{Detail, Terminal, printable};
use scaffold::{Launch, Request, Shader};

use super::evaluation::EvaluationArguments;
use super::selection::SelectionArguments;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct New {
    /// A kernel, or a compute, vertex or fragment shader, in the language that its name ends in
    shader: PathBuf,
    /// Write the test here
    #[arg(short, long, value_name = "TEST")]
    output: PathBuf,
    /// The entry point [default: `main`, or the only one]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Dispatch this many groups of a compute shader or a kernel
    #[arg(long, value_name = "X,Y,Z", default_value = "1,1,1", value_parser = groups)]
    groups: [u32; 3],
    /// Choose the inputs by this number
    #[arg(long, value_name = "N", default_value = "1")]
    seed: u32,
    /// Look for included files in this folder too (repeatable)
    #[arg(short = 'I', value_name = "FOLDER")]
    folders: Vec<PathBuf>,
    /// Define a macro (repeatable)
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// Use the backends that match (repeatable)
    #[arg(long = "backend", value_name = "GLOB", default_value = "*/reference")]
    backends: Vec<String>,
    /// Lay this file over crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Replace TEST if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    evaluation: EvaluationArguments,
}

fn groups(text: &str) -> Result<[u32; 3], &'static str> {
    let counts = text
        .split(',')
        .map(|it| it.trim().parse().ok().filter(|&it| it > 0));
    let counts = Option::<Vec<u32>>::from_iter(counts).filter(|it| it.len() <= 3);
    let counts = counts.ok_or("it must be one, two or three numbers above 0, such as 4,2,1")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}

impl New {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        files::check_outputs(
            [&self.output],
            [&self.shader].into_iter().chain(&self.configs),
        )?;
        files::check_unused(&self.output, self.force, None)?;
        let (machine, selection) = (
            self.evaluation.devices.machine()?,
            self.selection(&self.output),
        );
        let options = self.evaluation.options(&selection)?;
        let written = self.write(&machine, &options.settings);
        if options.settings.cancelled.load(Ordering::Relaxed) {
            return Ok(ExitCode::from(Status::Interrupted as u8));
        }
        let written = written.with_context(|| self.shader.display().to_string())?;
        files::create(&self.output, written.text.as_bytes())?;
        files::print(&printable(&format!("Wrote {}.\n", self.output.display())))?;
        for remark in &written.remarks {
            eprintln!("note: {}", printable(remark));
        }
        let plan = selection.plan(&machine, Vec::new())?;
        let summary = runner::run(&plan, &options, &mut Terminal::new(Detail::of(false, true)))?;
        Ok(ExitCode::from(summary.status() as u8))
    }

    fn selection(&self, test: &Path) -> SelectionArguments {
        SelectionArguments::of(test.into(), self.backends.clone(), self.configs.clone())
    }

    fn write(
        &self,
        devices: &dyn plan::Devices,
        settings: &evaluate::Settings,
    ) -> anyhow::Result<scaffold::Written> {
        let request = Request {
            entry: self.entry.clone(),
            folders: self.folders.clone(),
            macros: self.macros.clone(),
        };
        let shader = Shader::read(&self.shader, &request)?;
        let folder = std::path::absolute(&self.output)?;
        let folder = folder
            .ancestors()
            .skip(1)
            .find(|it| it.is_dir())
            .unwrap_or(Path::new("."));
        let plan =
            (self.selection(&self.output)).plan_of_sketch(&shader.sketch(), folder, devices)?;
        let backends = Vec::from_iter(
            plan.tests
                .iter()
                .flat_map(|it| it.selected())
                .filter(|it| it.device.is_some()),
        );
        ensure!(
            !backends.is_empty(),
            "no compiler that is selected and installed can execute it; see `crosslit doctor`"
        );
        let (launch, name) = (
            Launch {
                groups: self.groups,
                seed: self.seed,
            },
            self.output.display().to_string(),
        );
        Ok(scaffold::write(
            shader,
            launch,
            &name,
            &backends,
            &plan.tests[0].suite.setup,
            settings,
        )?)
    }
}
