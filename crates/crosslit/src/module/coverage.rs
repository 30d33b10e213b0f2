//! `crosslit coverage`: which features of SPIR-V some modules or tests use.
//!
//! Each source of modules records into one [`Coverage`], and the reports know only that.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use spirv::coverage::{Coverage, Row, Usage};
use spirv::{AssembleOptions, Environment, Module, Version};
use walkdir::WalkDir;

use super::input;
use crate::files;
use crate::suite::Survey;

#[derive(clap::Args)]
#[command(mut_arg("paths", |paths| paths.help("Modules, tests, or folders of them")))]
pub(crate) struct Arguments {
    /// List only what this environment allows: `vulkan`, `opencl`, or one of spirv-val's names
    #[arg(long, value_name = "ENV")]
    env: Option<Environment>,
    /// List only what is new in this version of SPIR-V, such as 1.4
    #[arg(long)]
    version: Option<Version>,
    /// Write the features as JSON; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write a Markdown checklist that names the covering tests
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Exit with 1 if a smaller share of the listed features is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Let --fail-under count only the features that a passing test executed
    #[arg(long, requires = "fail_under")]
    executed: bool,
    #[command(flatten)]
    tests: Survey,
}

fn percent(text: &str) -> Result<f64> {
    let value = text.trim_end_matches('%').parse()?;
    ensure!((0.0..=100.0).contains(&value), "it must be from 0 to 100");
    Ok(value)
}

/// The coverage so far, and what became of the modules that were found.
struct Tally {
    coverage: Coverage,
    counted: usize,
    for_another_api: BTreeSet<String>,
    unreadable: usize,
}

impl Tally {
    fn record(&mut self, name: &str, usage: &Usage) {
        match self.coverage.record(name, usage) {
            true => self.counted += 1,
            false => _ = self.for_another_api.insert(name.into()),
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<ExitCode> {
    let reports = || arguments.json.iter().chain(&arguments.markdown);
    files::check_reports(reports(), arguments.tests.paths())?;
    input::spare(reports())?;
    let _warden = crate::suite::warden()?;
    let state = Mutex::new(Tally {
        coverage: Coverage::new(arguments.env, arguments.version),
        counted: 0,
        for_another_api: BTreeSet::new(),
        unreadable: 0,
    });
    let tests = arguments.tests.run(&|sighting| {
        if let Ok(module) = Module::parse(sighting.module) {
            let usage = Usage::of(&module, sighting.executed);
            (state.lock().unwrap_or_else(PoisonError::into_inner)).record(sighting.test, &usage);
        }
    })?;
    files::check_outputs(reports(), &tests)?;
    let mut tally = state.into_inner().unwrap_or_else(PoisonError::into_inner);
    let options = AssembleOptions::for_test(arguments.tests.evaluation.spirv_version);
    for path in arguments.tests.paths() {
        record_module_files(path, &options, &tests, &mut tally)?;
    }
    let coverage = &tally.coverage;
    if !tally.for_another_api.is_empty() {
        eprintln!(
            "note: modules or tests left out because they are for another API: {}",
            tally.for_another_api.len()
        );
    }
    ensure!(
        tally.counted > 0,
        "found no SPIR-V module, and no test that compiles one"
    );
    write_reports(arguments, coverage)?;
    if tally.unreadable > 0 {
        bail!(
            "modules left out because they cannot be read: {}",
            tally.unreadable
        );
    }
    let (word, share) = match arguments.executed {
        true => ("executed", coverage.percent(Row::is_executed)),
        false => ("covered", coverage.percent(Row::is_covered)),
    };
    match arguments.fail_under {
        Some(least) if share < least => {
            eprintln!("{share:.1}% of the features are {word}, which is under {least}%");
            Ok(ExitCode::FAILURE)
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Records the module at `root`, or those under it. One that cannot be read is reported and counted.
fn record_module_files(
    root: &Path,
    options: &AssembleOptions,
    tests: &HashSet<PathBuf>,
    tally: &mut Tally,
) -> Result<()> {
    // A path that is no file has named a test of a table.
    if !root.exists() {
        return Ok(());
    }
    // A lit test may be a module too, or have sections, or be wrong on purpose.
    let is_test = |path: &Path| {
        let folder = plan::folder_of(path).ok();
        (folder.zip(path.file_name())).is_some_and(|(at, name)| tests.contains(&at.join(name)))
    };
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        if !(input::is_module(entry.path()) || entry.depth() == 0) || entry.path().is_dir() {
            continue;
        }
        let name = match entry.depth() {
            0 => Path::new(entry.file_name()),
            _ => entry.path().strip_prefix(root)?,
        };
        match input::load_whole(entry.path(), options) {
            Ok(module) => tally.record(&name.to_string_lossy(), &Usage::of(&module, &[])),
            Err(_) if is_test(entry.path()) => {}
            Err(error) => {
                eprintln!("error: {error:#}");
                tally.unreadable += 1;
            }
        }
    }
    Ok(())
}

fn write_reports(arguments: &Arguments, coverage: &Coverage) -> Result<()> {
    files::print_beside([&arguments.json, &arguments.markdown], &coverage.to_table())?;
    if let Some(path) = &arguments.json {
        files::write(path, |out| out.write_all(coverage.to_json().as_bytes()))?;
    }
    if let Some(path) = &arguments.markdown {
        files::write(path, |out| out.write_all(coverage.to_markdown().as_bytes()))?;
    }
    Ok(())
}
