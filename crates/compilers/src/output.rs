//! What a compiler wrote: its listing, and whether it is valid.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use pipeline::job::{Binding, BindingKind, Descriptor, Job, ModuleId, Register, ResourceId, Step};
use pipeline::resource::Resource;
use process::Command;
use spirv::{Module, ModuleKind, ParseError};

use crate::arguments::{DEFAULT_ENVIRONMENT, environment_in};
use crate::compiler::{Compiler, Request};
use crate::definition::{Method, Target};
use crate::preset::Family;
use crate::spirv_tools::library_beside;
use crate::template::Values;
use crate::worker::{Answer, Task};
use crate::workspace::{ToolError, Workspace};

#[derive(Debug)]
pub struct Compiled {
    pub file_name: String,
    pub bytes: Arc<[u8]>,
    /// The module, if the target is SPIR-V.
    pub spirv: Option<Result<Module, ParseError>>,
    /// spirv-val's name for the environment that a SPIR-V module is meant for.
    pub environment: String,
    /// Whether it is sure that no optimiser ran. Of a user's command that is never known.
    pub is_unoptimised: bool,
    /// Where the module reads the number of groups, which its host must put in a constant buffer.
    pub(crate) group_count: Option<Register>,
    /// DXC validates the DXIL that it writes.
    validated: bool,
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
    /// Binds what this module, which is `module` of the job, needs beyond the test's own resources.
    pub fn complete(&self, job: &mut Job, module: ModuleId) {
        for step in &mut job.steps {
            if let (Step::Dispatch(dispatch), Some(_)) = (step, self.group_count)
                && dispatch.module == module
            {
                let counts = dispatch.groups.into_iter().chain([0]);
                dispatch.bindings.push(Binding {
                    kind: Some(BindingKind::ConstantBuffer),
                    elements: vec![Descriptor {
                        resource: Some(ResourceId(job.resources.len())),
                        ..Descriptor::default()
                    }],
                    register: self.group_count,
                    ..Binding::default()
                });
                job.resources.push(Resource {
                    name: "num_workgroups".into(),
                    bytes: counts.flat_map(u32::to_le_bytes).collect(),
                    ..Resource::default()
                });
            }
        }
    }

    /// What is wrong with the container or the binary's framing. No validator is needed to tell.
    pub fn damage(&self, target: &Target) -> Option<String> {
        let length = self.bytes.len();
        match target {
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
    /// Takes in what this compiler wrote when it was given `arguments`.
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
            bytes: bytes.into(),
            spirv,
            environment,
            is_unoptimised: matches!(
                definition.method,
                Method::Family(family) if family.is_unoptimised(&definition.target, arguments)
            ),
            group_count: None,
            validated: self.gets_dxil_from_dxc() && !arguments.iter().any(unchecked),
        }
    }

    /// The text that check lines are matched against.
    pub fn listing(
        &self,
        output: &Compiled,
        workspace: &mut Workspace,
    ) -> Result<String, ToolError> {
        let unlisted = |why| ToolError::Unresolved(format!("cannot list the module: {why}"));
        match (&output.spirv, &self.definition.target) {
            (Some(Ok(module)), _) => Ok(spirv::disassemble(module)),
            (Some(Err(error)), _) => Err(unlisted(error.to_string())),
            (None, Target::Dxil) => {
                let own = match self.definition.method {
                    Method::Family(Family::Dxc | Family::Naga) => self.program.as_deref(),
                    _ => None,
                };
                let dxc = own.or(self.tools.dxc());
                let dxc = dxc.ok_or_else(|| unlisted("`dxc` is not on PATH".into()))?;
                let file = workspace.write(&output.file_name, &output.bytes)?;
                let command = Command::new(dxc).arg("-dumpbin").arg(file);
                let listing = workspace.run("dxc -dumpbin", &command)?.stdout;
                Ok(String::from_utf8_lossy(&listing).into_owned())
            }
            (None, _) => Ok(String::from_utf8_lossy(&output.bytes).into_owned()),
        }
    }

    /// Runs the target's own validator.
    pub fn validate(
        &self,
        output: &Compiled,
        workspace: &mut Workspace,
    ) -> Result<Validation, ToolError> {
        match self.definition.target {
            Target::SpirV => match self.tools.spirv_val() {
                Some(program) => self.spirv_val(program, output, workspace)?,
                None => return Ok(Validation::Missing(Validator::SpirvVal)),
            },
            Target::Dxil if output.validated => {}
            Target::Dxil => {
                let Some(dxv) = self.tools.dxv() else {
                    return Ok(Validation::Missing(Validator::Dxv));
                };
                let file = workspace.write(&output.file_name, &output.bytes)?;
                workspace.run("dxv", &Command::new(dxv).arg(file))?;
            }
            Target::Text(_) => return Ok(Validation::NotApplicable),
        }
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
            Some(Request { source, .. }) => {
                workspace.write(&source.file_name, source.text.as_bytes())?
            }
            None => file.clone(),
        };
        let command = template.command(&Values {
            source: &source,
            output: &file,
            entry: request.map_or(&Default::default(), |request| request.entry),
            flags: &[],
        });
        workspace.run(name, &command).map(drop)
    }

    fn gets_dxil_from_dxc(&self) -> bool {
        use Family::{Dxc, Naga, Slang};
        matches!(self.definition.method, Method::Family(Dxc | Naga | Slang))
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
