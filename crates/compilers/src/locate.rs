//! Finds a compiler's program, and makes sure that it has the target.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use process::{Command, Limits};
use testfile::{Entry, Source};

use crate::preset::{Family, Method, Translator};
use crate::{
    Compiler, Definition, Link, LinkDefinition, Needs, Request, ToolError, Tools, Workspace,
};

/// Distributions name LLVM's programs by version, as in `clang-22`.
const LLVM_VERSIONS: std::ops::RangeInclusive<u32> = 19..=40;
const PROBE_TIME: Duration = Duration::from_secs(60);

/// Why a compiler cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{why}{}", advice.map(|advice| format!("; {advice}")).unwrap_or_default())]
pub struct Missing {
    pub why: String,
    pub advice: Option<&'static str>,
    /// The name of the link that is missing.
    pub link: String,
}

fn no_program(name: &str) -> String {
    if name.contains(std::path::is_separator) {
        format!("there is no program `{name}`")
    } else {
        format!("`{name}` is not on PATH")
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
        let links = self.links.iter().map(|link| link.locate(tools));
        Ok(Compiler {
            links: links.collect::<Result<_, _>>()?,
            definition: self.clone(),
            identity: Default::default(),
        })
    }
}

impl LinkDefinition {
    pub fn locate(&self, tools: &Arc<Tools>) -> Result<Link, Missing> {
        let missing = |name: &str| Missing {
            why: no_program(name),
            advice: None,
            link: self.name.clone(),
        };
        for (_, validator) in &self.validators {
            validator.locate().map_err(missing)?;
        }
        let program = match (&self.method, &self.program) {
            _ if self.is_built_in() => None,
            (Method::Command(template), _) => Some(template.locate().map_err(missing)?),
            (_, Some(program)) => {
                Some(process::which(program).ok_or_else(|| missing(&program.to_string_lossy()))?)
            }
            (_, None) => Some(tools.search(self, || self.search(tools))?),
        };
        Ok(self.with_program(program, tools))
    }

    fn with_program(&self, program: Option<PathBuf>, tools: &Arc<Tools>) -> Link {
        Link {
            definition: self.clone(),
            program,
            tools: tools.clone(),
            forbids_optimising: false,
            debug_way: None,
            omits_bounds_checks: false,
            pass_limit: None,
        }
    }

    /// The first program on PATH that will do.
    fn search(&self, tools: &Arc<Tools>) -> Result<PathBuf, Missing> {
        let mut first_fault = None;
        for program in candidates(&self.method) {
            match try_out(&self.with_program(Some(program.clone()), tools)) {
                Ok(()) => return Ok(program),
                Err(error) => first_fault.get_or_insert((program, error.to_string())),
            };
        }
        let why = match first_fault {
            None => no_program(self.method.programs()[0]),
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
        Err(Missing {
            why,
            advice: self.method.how_to_get(&self.target),
            link: self.name.clone(),
        })
    }
}

impl Link {
    /// The line with which the program states its version.
    pub fn version(&self) -> Option<String> {
        let (method, target) = (&self.definition.method, &self.definition.target);
        let flags: &[&str] = match method {
            Method::Command(_) | Method::Family(Family::Assembler) => return None,
            Method::Family(Family::Naga) => return Some(format!("naga {}", crate::naga::VERSION)),
            Method::Family(Family::Slang) => &["-v"],
            Method::Family(Family::ClangHlsl) => &["-T", "cs_6_5", "--version"],
            Method::Translator(Translator::SpirvCross) => &["--revision"],
            _ => &["--version"],
        };
        let program = self.program.as_ref()?;
        let for_target = method
            .family()
            .map(|it| crate::arguments::for_target(it, target, program));
        let command = Command::new(program)
            .args(for_target.unwrap_or_default())
            .args(flags);
        let output = command.run(&Limits::timeout(PROBE_TIME)).ok()?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let has_number = |line: &&str| line.contains(|c: char| c.is_ascii_digit());
        let line = text.lines().find(has_number)?;
        output.exit.success().then(|| line.trim().into())
    }
}

fn candidates(method: &Method) -> Vec<PathBuf> {
    let mut names = Vec::new();
    for &name in method.programs() {
        names.push(name.to_owned());
        if method.family().and_then(Family::trial).is_some() {
            names.extend(LLVM_VERSIONS.rev().map(|n| format!("{name}-{n}")));
        }
    }
    let mut programs: Vec<_> = names.iter().filter_map(process::which).collect();
    programs.dedup_by_key(|program| program.canonicalize().ok());
    programs
}

fn try_out(link: &Link) -> Result<(), ToolError> {
    let language = &link.definition.language;
    let Some(text) = link.definition.method.family().and_then(Family::trial) else {
        return Ok(());
    };
    let request = Request {
        source: &Source::new(format!("trial.{language}"), language.clone(), text.into()),
        before: None,
        entry: &Entry::default(),
        flags: &[],
        needs: Needs::default(),
        constants: &[],
    };
    let mut workspace = Workspace::new(Limits::timeout(PROBE_TIME), Vec::new());
    link.compile(&request, &mut workspace).map(drop)
}
