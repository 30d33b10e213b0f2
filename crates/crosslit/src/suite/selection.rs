//! The arguments that choose tests and backends.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use plan::{Devices, Plan, Selection, ShardChoice};
use regex::Regex;

#[derive(clap::Args)]
pub(super) struct SelectionArguments {
    /// Tests, or folders of them
    #[arg(value_name = "PATH", default_value = ".")]
    pub(super) paths: Vec<PathBuf>,
    /// Use the backends that match, such as `dxc-spirv/*` (repeatable)
    #[arg(long = "backend", value_name = "GLOB")]
    pub(super) backends: Vec<String>,
    /// Use the tests whose names match
    #[arg(long, value_name = "REGEX")]
    filter: Option<Regex>,
    /// Use part I of N equal parts of the tests, counting from 1
    #[arg(long, value_name = "I/N")]
    pub(super) shard: Option<ShardChoice>,
    /// Lay this file over crosslit.toml (repeatable)
    #[arg(long = "config", value_name = "FILE")]
    configs: Vec<PathBuf>,
    /// Apply these rules after those of each expectations.toml (repeatable)
    #[arg(long, value_name = "FILE")]
    expectations: Vec<PathBuf>,
}

impl SelectionArguments {
    /// The arguments that would name this one test.
    pub(super) fn of(test: PathBuf, backends: Vec<String>, configs: Vec<PathBuf>) -> Self {
        Self {
            paths: vec![test],
            backends,
            filter: None,
            shard: None,
            configs,
            expectations: Vec::new(),
        }
    }

    pub(super) fn with_expectations(self, expectations: Vec<PathBuf>) -> Self {
        Self {
            expectations,
            ..self
        }
    }

    /// The plan of a test that has no file. Its folder decides its configuration, and so its backends.
    pub(super) fn plan_of_sketch(
        &self,
        text: &str,
        folder: &Path,
        devices: &dyn Devices,
    ) -> anyhow::Result<Plan> {
        let sketch = tempfile::Builder::new()
            .prefix(".crosslit-")
            .suffix(".test")
            .tempfile_in(folder);
        let mut sketch = sketch.with_context(|| format!("cannot write in {}", folder.display()))?;
        sketch.write_all(text.as_bytes())?;
        let selection = Selection {
            paths: vec![sketch.path().into()],
            ..self.selection(Vec::new())
        };
        Ok(Plan::new(&selection, &super::tools()?, devices)?)
    }

    /// `ignore` holds folders of our own output.
    pub(super) fn selection(&self, ignore: Vec<PathBuf>) -> Selection {
        Selection {
            paths: self.paths.clone(),
            configs: self.configs.clone(),
            expectations: self.expectations.clone(),
            backends: self.backends.clone(),
            filter: self.filter.clone(),
            ignore,
        }
    }

    /// It is an error if there is nothing to run.
    pub(super) fn plan(&self, devices: &dyn Devices, ignore: Vec<PathBuf>) -> anyhow::Result<Plan> {
        let mut plan = Plan::new(&self.selection(ignore), &super::tools()?, devices)?;
        if plan.tests.is_empty() && !plan.unpaired.is_empty() {
            bail!(
                "no tests to run: none of the {} found pairs with a backend that is selected and \
                 installed; see `crosslit doctor`",
                plan.unpaired.len()
            );
        } else if plan.tests.is_empty() {
            match &self.filter {
                Some(filter) => bail!("no tests match `{filter}`"),
                None => {
                    bail!(
                        "no tests found: a test is a .test, .amber or .table file, or has a RUN line"
                    )
                }
            }
        }
        if let Some(shard) = self.shard {
            plan.keep_shard(shard);
        }
        Ok(plan)
    }

    /// The plan of a `command` that takes one test.
    pub(super) fn plan_of_one(&self, command: &str, devices: &dyn Devices) -> anyhow::Result<Plan> {
        let plan = self.plan(devices, Vec::new())?;
        let count = plan.tests.len();
        anyhow::ensure!(
            count == 1,
            "`{command}` takes one test, and these are {count}: name one, or use --filter"
        );
        Ok(plan)
    }

    /// The files and folders that the arguments name.
    pub(super) fn given(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths
            .iter()
            .chain(&self.configs)
            .chain(&self.expectations)
    }

    /// Those that bear on a single result.
    pub(super) fn to_reproduce(&self) -> Vec<String> {
        let files = [
            ("--config", &self.configs),
            ("--expectations", &self.expectations),
        ];
        let pairs = files.into_iter().flat_map(|(flag, files)| {
            (files.iter()).map(move |file| [flag.to_owned(), file.display().to_string()])
        });
        pairs.flatten().collect()
    }
}
