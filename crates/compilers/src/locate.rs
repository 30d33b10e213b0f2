//! Finds a compiler's program, and makes sure that it has the target.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use process::{Command, Limits};
use testfile::{Entry, Source};

use crate::compiler::{Compiler, Needs, Request};
use crate::definition::{Definition, Method};
use crate::preset::Family;
use crate::tools::Tools;
use crate::workspace::{ToolError, Workspace};

/// Distributions name LLVM's programs by version, as in `clang-22`.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 19..=40;
const PROBE_TIME: Duration = Duration::from_secs(60);

/// Why a compiler cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{why}{}", advice.map(|advice| format!("; {advice}")).unwrap_or_default())]
pub struct Missing {
    pub why: String,
    pub advice: Option<&'static str>,
}

impl Missing {
    fn program(name: &str) -> Self {
        let why = if name.contains(std::path::is_separator) {
            format!("there is no program `{name}`")
        } else {
            format!("`{name}` is not on PATH")
        };
        Self { why, advice: None }
    }
}

impl Definition {
    /// Locates each, side by side.
    pub fn locate_all(all: &[&Self], tools: &Arc<Tools>) -> Vec<Result<Compiler, Missing>> {
        std::thread::scope(|scope| {
            let threads: Vec<_> = (all.iter())
                .map(|definition| scope.spawn(|| definition.locate(tools)))
                .collect();
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .map(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// Runs nothing but a build of LLVM that was found on PATH, which may lack the target.
    pub fn locate(&self, tools: &Arc<Tools>) -> Result<Compiler, Missing> {
        for (_, validator) in &self.validators {
            validator.locate().map_err(Missing::program)?;
        }
        let with = |program| Compiler {
            definition: self.clone(),
            program,
            tools: tools.clone(),
            forbids_optimising: false,
            identity: Default::default(),
        };
        let family = match (&self.method, &self.program) {
            _ if self.is_built_in() => return Ok(with(None)),
            (Method::Command(template), _) => {
                return Ok(with(Some(template.locate().map_err(Missing::program)?)));
            }
            (_, Some(program)) => {
                let missing = || Missing::program(&program.to_string_lossy());
                return Ok(with(Some(process::which(program).ok_or_else(missing)?)));
            }
            (Method::Family(family), None) => *family,
        };
        let mut first_fault = None;
        for program in candidates(family) {
            let compiler = with(Some(program.clone()));
            match try_out(&compiler, family) {
                Ok(()) => return Ok(compiler),
                Err(error) => first_fault.get_or_insert((program, error.to_string())),
            };
        }
        let why = match first_fault {
            None => Missing::program(family.programs()[0]).why,
            Some((program, fault)) => {
                let line = fault.lines().find(|line| line.contains("error"));
                let line = line.or(fault.lines().next()).unwrap_or_default();
                let line = line.rsplit("error: ").next().unwrap_or(line);
                format!(
                    "{} cannot compile to {}: {line}",
                    program.display(),
                    self.target
                )
            }
        };
        let advice = Some(family.how_to_get(&self.target));
        Err(Missing { why, advice })
    }
}

impl Compiler {
    /// The line with which the program states its version.
    pub fn version(&self) -> Option<String> {
        let (Method::Family(family), target) = (&self.definition.method, &self.definition.target)
        else {
            return None;
        };
        let Some(program) = &self.program else {
            return (*family == Family::Naga).then(|| format!("naga {}", crate::naga::VERSION));
        };
        let flags: &[&str] = match family {
            Family::Slang => &["-v"],
            Family::ClangHlsl => &["-T", "cs_6_5", "--version"],
            _ => &["--version"],
        };
        let command = Command::new(program)
            .args(crate::arguments::for_target(*family, target, program))
            .args(flags);
        let output = command.run(&Limits::timeout(PROBE_TIME)).ok()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_number = |line: &&str| line.contains(|c: char| c.is_ascii_digit());
        let line = text.lines().find(has_number)?;
        output.exit.success().then(|| line.trim().into())
    }
}

fn candidates(family: Family) -> Vec<PathBuf> {
    let mut names = Vec::new();
    for &name in family.programs() {
        names.push(name.to_owned());
        if family.trial().is_some() {
            names.extend(LLVM_VERSIONS.rev().map(|n| format!("{name}-{n}")));
        }
    }
    let mut programs: Vec<_> = names.iter().filter_map(process::which).collect();
    programs.dedup_by_key(|program| program.canonicalize().ok());
    programs
}

fn try_out(compiler: &Compiler, family: Family) -> Result<(), ToolError> {
    let Some(text) = family.trial() else {
        return Ok(());
    };
    let request = Request {
        source: &Source {
            file_name: format!("trial.{}", family.language()),
            language: family.language(),
            text: text.into(),
            first_line: 1,
            entries: Vec::new(),
            spirv_version: None,
            checks: None,
        },
        entry: &Entry::default(),
        flags: &[],
        needs: Needs::default(),
        constants: &[],
    };
    let mut workspace = Workspace::new(Limits::timeout(PROBE_TIME), Vec::new());
    compiler.compile(&request, &mut workspace).map(drop)
}
