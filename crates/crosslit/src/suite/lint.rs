//! `crosslit lint`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use lint::{Kind, Report};
use pipeline::device::{Api, Device};
use plan::Selection;
use report::{counted, printable};

use crate::files;

#[derive(clap::Args)]
pub(crate) struct Lint {
    /// Tests, or folders of them
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Report no finding of this kind (repeatable)
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    allow: Vec<Kind>,
    /// Lay this file over crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Look at the rules of this file too (repeatable)
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
    /// Write the findings as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Lint {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        files::check_reports(
            &self.json,
            self.paths
                .iter()
                .chain(&self.configs)
                .chain(&self.expectations),
        )?;
        let selection = Selection {
            paths: self.paths,
            configs: self.configs,
            expectations: self.expectations,
            ..Selection::default()
        };
        let Report {
            tests,
            mut findings,
        } = lint::lint(&selection, &device_features()?)?;
        if tests == 0 && findings.is_empty() {
            bail!("no tests found: a test is a .test or .amber file, or has a RUN line");
        }
        findings.retain(|finding| !self.allow.contains(&finding.kind));
        if let Some(file) = &self.json {
            let json = serde_json::json!({ "format": 1, "tests": tests, "findings": findings });
            files::write(file, |out| writeln!(out, "{json:#}"))?;
        }
        let lines: String = findings.iter().map(|it| format!("{it}\n")).collect();
        files::print_beside([&self.json], &printable(&lines))?;
        eprintln!(
            "{} in {}",
            counted(findings.len(), "finding"),
            counted(tests, "test")
        );
        Ok(ExitCode::from(u8::from(!findings.is_empty())))
    }
}

/// No driver is started: a test may well be for one that this machine lacks.
fn device_features() -> anyhow::Result<Vec<String>> {
    let mut features = drivers::possible_features();
    features.push(reference::Reference.name().into());
    for api in [Api::DirectX, Api::Vulkan, Api::OpenCl] {
        features.extend(reference::Reference.features(api)?);
    }
    Ok(features)
}
