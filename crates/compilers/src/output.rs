//! What a compiler wrote: its listing, and whether it is valid.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use process::Command;
use spirv::{Module, ModuleKind, ParseError};

use crate::arguments::{DEFAULT_ENVIRONMENT, environment_in};
use crate::compile::fill;
use crate::input::History;
use crate::preset::Family;
use crate::servers::Server;
use crate::spirv_tools::library_beside;
use crate::worker::{Answer, Task};
use crate::{Compiler, Link, Request, Target, ToolError, Workspace};

#[derive(Debug)]
pub struct Compiled {
    pub file_name: String,
    pub target: Target,
    pub bytes: Arc<[u8]>,
    /// The module, if the target is SPIR-V.
    pub spirv: Option<Result<Module, ParseError>>,
    /// spirv-val's name for the environment that a SPIR-V module is meant for.
    pub environment: String,
    /// Whether it is sure that no optimiser ran. Of a user's command that is never known.
    pub is_unoptimised: bool,
    /// The first pass that [`Compiler::with_pass_limit`] kept from running.
    pub next_pass: Option<String>,
    /// The fork server that wrote it, unless an ordinary start has given the same.
    pub(crate) server: Option<Arc<Server>>,
    pub(crate) history: History,
    /// Its target's validator has accepted it. DXC validates the DXIL that it writes.
    is_valid: AtomicBool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validation {
    Passed,
    /// The module went unchecked, because this is not on PATH.
    Missing(Validator),
    /// A text target has only the validators that its compiler names.
    NotApplicable,
}

/// The validator of a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Validator {
    SpirvVal,
    /// For DXIL that DXC has not validated itself.
    Dxv,
}

impl fmt::Display for Validator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::SpirvVal => "spirv-val",
            Self::Dxv => "dxv",
        })
    }
}

impl Compiled {
    /// The index of the link that wrote it.
    pub fn link(&self) -> usize {
        self.history.links - 1
    }

    /// What is wrong with the container or the binary's framing. No validator is needed to tell.
    pub fn damage(&self) -> Option<String> {
        let length = self.bytes.len();
        match self.target {
            Target::SpirV => match self.spirv.as_ref()? {
                Ok(module) => module.check_complete().err().map(|e| e.to_string()),
                Err(error) => Some(error.to_string()),
            },
            Target::Dxil if !self.bytes.starts_with(b"DXBC") => {
                Some("the output is no DXIL container: it does not start with `DXBC`".into())
            }
            Target::Dxil => {
                let stated = self.bytes.get(24..).and_then(<[u8]>::first_chunk);
                let stated = stated.map_or(usize::MAX, |&size| u32::from_le_bytes(size) as usize);
                (length < stated)
                    .then(|| format!("the DXIL container is truncated at {length} bytes"))
            }
            Target::Text(_) => None,
        }
    }
}

impl Compiler {
    /// The text that check lines are matched against, of the output of any of its links.
    pub fn listing(
        &self,
        output: &Compiled,
        workspace: &mut Workspace,
    ) -> Result<String, ToolError> {
        let unlisted = |why| ToolError::Unresolved(format!("cannot list the module: {why}"));
        match (&output.spirv, &output.target) {
            (Some(Ok(module)), _) => Ok(spirv::disassemble(module)),
            (Some(Err(error)), _) => Err(unlisted(error.to_string())),
            (None, Target::Dxil) => {
                let link = self.links.iter().rfind(|it| it.definition.is(Family::Dxc));
                let own = link.and_then(|it| it.program.as_deref());
                let dxc = own.or(self.last_link().tools.dxc());
                let dxc = dxc.ok_or_else(|| unlisted("`dxc` is not on PATH".into()))?;
                let file = workspace.write(&output.file_name, &output.bytes)?;
                let command = Command::new(dxc).arg("-dumpbin").arg(file);
                let listing = workspace.run("dxc -dumpbin", &command)?.stdout;
                Ok(String::from_utf8_lossy(&listing).into_owned())
            }
            (None, _) => Ok(String::from_utf8_lossy(&output.bytes).into_owned()),
        }
    }
}

impl Link {
    /// Takes in what this link wrote when it was given `arguments`.
    pub fn adopt(&self, file_name: String, bytes: Vec<u8>, arguments: &[String]) -> Compiled {
        let definition = &self.definition;
        let spirv = (definition.target == Target::SpirV).then(|| Module::parse(&bytes));
        let environment = match &spirv {
            Some(Ok(module)) if module.kind() == ModuleKind::Kernel => {
                format!("spv{}", module.version())
            }
            _ => (definition.target_env.clone())
                .or_else(|| environment_in(arguments))
                .unwrap_or_else(|| DEFAULT_ENVIRONMENT.into()),
        };
        let unchecked = |word: &String| matches!(word.as_str(), "-Vd" | "/Vd" | "-fcgl");
        Compiled {
            file_name,
            target: definition.target.clone(),
            bytes: bytes.into(),
            spirv,
            environment,
            is_unoptimised: (definition.method.family())
                .is_some_and(|it| it.is_unoptimised(arguments)),
            next_pass: None,
            server: None,
            history: History {
                links: 1,
                ..History::default()
            },
            is_valid: (self.gets_dxil_from_dxc() && !arguments.iter().any(unchecked)).into(),
        }
    }

    /// Runs the target's own validator.
    pub fn validate(
        &self,
        output: &Compiled,
        workspace: &mut Workspace,
    ) -> Result<Validation, ToolError> {
        match self.definition.target {
            _ if output.is_valid.load(Relaxed) => {}
            Target::SpirV => match self.tools.spirv_val() {
                Some(program) => self.spirv_val(program, output, workspace)?,
                None => return Ok(Validation::Missing(Validator::SpirvVal)),
            },
            Target::Dxil => {
                let Some(dxv) = self.tools.dxv() else {
                    return Ok(Validation::Missing(Validator::Dxv));
                };
                let file = workspace.write(&output.file_name, &output.bytes)?;
                workspace.run("dxv", &Command::new(dxv).arg(file))?;
            }
            Target::Text(_) => return Ok(Validation::NotApplicable),
        }
        output.is_valid.store(true, Relaxed);
        Ok(Validation::Passed)
    }

    /// The program that [`Self::validate`] needs and that is not there, if any.
    pub fn missing_validator(&self) -> Option<Validator> {
        match self.definition.target {
            Target::SpirV if self.tools.spirv_val().is_none() => Some(Validator::SpirvVal),
            Target::Dxil if !self.gets_dxil_from_dxc() && self.tools.dxv().is_none() => {
                Some(Validator::Dxv)
            }
            _ => None,
        }
    }

    pub fn validators(&self) -> impl Iterator<Item = &str> {
        (self.definition.validators.iter()).map(|(name, _)| name.as_str())
    }

    /// Runs the validator at `index` of [`Self::validators`].
    pub fn run_validator(
        &self,
        index: usize,
        output: &Compiled,
        request: Option<&Request<'_>>,
        workspace: &mut Workspace,
    ) -> Result<(), ToolError> {
        let (name, template) = &self.definition.validators[index];
        let file = workspace.write(&output.file_name, &output.bytes)?;
        let source = match request {
            Some(Request {
                before: Some(it), ..
            }) => workspace.write(&it.file_name, &it.bytes)?,
            Some(Request { source, .. }) => {
                workspace.write(&source.file_name, source.text.as_bytes())?
            }
            None => file.clone(),
        };
        let (mut entry, needs) = request
            .map(|it| (it.entry.clone(), it.needs))
            .unwrap_or_default();
        entry.name = output.history.entry.clone().unwrap_or(entry.name);
        let needs = output.history.needs.unwrap_or(needs);
        let command = fill(template, [&source, &file], &entry, needs, &[]);
        workspace.run(name, &command).map(drop)
    }

    fn gets_dxil_from_dxc(&self) -> bool {
        let own = &self.definition;
        own.target == Target::Dxil && (own.is(Family::Dxc) || own.is(Family::Slang))
    }

    fn spirv_val(
        &self,
        program: &Path,
        output: &Compiled,
        workspace: &mut Workspace,
    ) -> Result<(), ToolError> {
        let environment = output.environment.as_str();
        let command = Command::new(program);
        let command = command.args(["--target-env", environment, "--scalar-block-layout"]);
        let library = (self.tools.spirv_library).get_or_init(|| library_beside(program));
        if let (Some(library), true) = (library, output.bytes.len().is_multiple_of(4)) {
            let task = Task::Validate {
                library: library.clone(),
                environment,
                module: &output.bytes,
            };
            let message = match task.send("spirv-val", &self.tools, workspace)? {
                Answer::Valid => return Ok(()),
                Answer::Refused(message) => Some(message),
                Answer::Unable(_) | Answer::Translated(_) => None,
            };
            if let Some(message) = message {
                let command = command.arg(&output.file_name).to_string();
                workspace.commands.push(command.clone());
                let command = Some(command);
                return Err(ToolError::Failed {
                    message,
                    command,
                    exit: None,
                });
            }
        }
        let command = command.arg(workspace.write(&output.file_name, &output.bytes)?);
        workspace.run("spirv-val", &command).map(drop)
    }
}
