//! `crosslit caps`: missing and unneeded capabilities, and what a device must have.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use spirv::capabilities::{self, DeviceNeed, Remark, Report};
use spirv::{AssembleOptions, Environment, ListingOptions, Module, TextVersion, Version};

use super::input;
use crate::files;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The module, binary or text, or `-` for standard input
    module: PathBuf,
    /// `vulkan`, `opencl`, or one of spirv-val's names [default: by the module's entry points]
    #[arg(long, value_name = "ENV")]
    env: Option<Environment>,
    /// A text module's version [default: the `; Version:` comment's, else the environment's, else what it needs]
    #[arg(long, value_name = "VERSION")]
    spirv_version: Option<Version>,
    /// Write the module with what is missing added and what is unneeded removed; as text if OUT ends with .spvasm
    #[arg(long, value_name = "OUT")]
    fix: Option<PathBuf>,
    /// Write the report as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<ExitCode> {
    // `--fix` may name the module itself.
    files::check_outputs(arguments.json.iter().chain(&arguments.fix), [])?;
    files::check_outputs(&arguments.json, [&arguments.module])?;
    input::spare(&arguments.json)?;
    let unstated = TextVersion::HeaderOr(arguments.env.and_then(|env| env.spirv));
    let version = arguments
        .spirv_version
        .map_or(unstated, TextVersion::Exactly);
    let module = input::load_whole(
        &arguments.module,
        &AssembleOptions {
            version,
            ..Default::default()
        },
    )?;
    let environment = arguments.env.unwrap_or_else(|| Environment::of(&module));
    let report = capabilities::analyse(&module, environment);
    files::print_beside([&arguments.fix, &arguments.json], &report.render(&module))?;
    if let Some(path) = &arguments.json {
        let json = to_json(&report, &module, environment);
        files::write(path, |out| writeln!(out, "{json:#}"))?;
    }
    if let Some(path) = &arguments.fix {
        let mended = capabilities::mend(&module, environment).context("cannot mend the module")?;
        files::write(path, |out| {
            match path.extension().is_some_and(|suffix| suffix == "spvasm") {
                true => spirv::write_listing(&mended, &ListingOptions::default(), out),
                false => out.write_all(&mended.to_bytes()),
            }
        })?;
    }
    Ok(ExitCode::from(u8::from(!report.missing.is_empty())))
}

fn to_json(report: &Report, module: &Module, environment: Environment) -> Value {
    let finding = |kind: &str, name: &str, index: usize, rule: &str| {
        json!({
            "kind": kind, "name": name, "rule": rule, "instruction": module.describe(index),
            "word": module.offset_of(index), "line": module.line_of(index),
        })
    };
    let mut findings = Vec::new();
    for missing in &report.missing {
        let mut entry = finding("missing", missing.name, missing.instruction, &missing.rule);
        entry["alternatives"] = json!(missing.alternatives);
        findings.push(entry);
    }
    for (kind, remarks) in [
        ("unneeded", &report.unneeded),
        ("note", &report.notes),
        ("unknown", &report.unknown),
    ] {
        findings.extend(
            remarks
                .iter()
                .map(|r| finding(kind, &r.name, r.instruction, &r.reason)),
        );
    }
    let names = |remarks: &[Remark]| {
        remarks
            .iter()
            .map(|remark| remark.name.clone())
            .collect::<Value>()
    };
    let device = |need: &DeviceNeed| json!({"any_of": need.names(), "for": need.reason});
    json!({
        "env": environment.to_string(),
        "version": module.version().to_string(),
        "missing": report.missing.iter().map(|missing| missing.name).collect::<Value>(),
        "unneeded": names(&report.unneeded),
        "unknown": names(&report.unknown),
        "device": report.device.iter().map(device).collect::<Value>(),
        "findings": findings,
    })
}
