//! A compiler that has been found, and how it compiles one module.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pipeline::job::Specialization;
use process::{Command, Obstacle, Output as Printed};
use spirv::{AssembleOptions, Module, Version};
use testfile::{Entry, Source};

use crate::arguments;
use crate::definition::{Definition, Method, Target};
use crate::identity::Identity;
use crate::naga::{GROUP_COUNT_REGISTER, Output, Translation};
use crate::output::Compiled;
use crate::preset::Family;
use crate::template::{Template, Values};
use crate::tools::Tools;
use crate::worker::{Answer, Task};
use crate::workspace::{ToolError, Workspace};

/// The oldest version that has subgroup operations.
const NAGA_SPIRV_VERSION: Version = Version::new(1, 3);

#[derive(Clone, Debug)]
pub struct Compiler {
    pub definition: Definition,
    /// `None` for a compiler that is built in.
    pub program: Option<PathBuf>,
    pub(crate) tools: Arc<Tools>,
    /// Whether it overrides every level of optimisation that it is given.
    pub(crate) forbids_optimising: bool,
    pub(crate) identity: OnceLock<Identity>,
}

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub source: &'a Source,
    pub entry: &'a Entry,
    /// From the test's `FLAGS` lines.
    pub flags: &'a [String],
    pub needs: Needs,
    /// For a compiler that [takes them](Definition::takes_constants).
    pub constants: &'a [Specialization],
}

/// What a test's `REQUIRES` lines ask of a preset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub sixteen_bit_types: bool,
    /// The least minor version of shader model 6.
    pub shader_model: u8,
}

impl Compiler {
    pub fn compile(
        &self,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Compiled, ToolError> {
        let mut flags = [&self.definition.args, request.flags].concat();
        if let (Method::Family(family), true) = (&self.definition.method, self.forbids_optimising) {
            family.unoptimise(&self.definition.target, &mut flags);
        }
        let request = &Request {
            flags: &flags,
            ..*request
        };
        match (&self.definition.method, &self.program) {
            (Method::Command(template), _) => self.run_command(template, request, workspace),
            (Method::Family(Family::Naga), _) => self.run_naga(request, workspace),
            (Method::Family(family), Some(program)) => {
                self.run_preset(*family, program, request, workspace)
            }
            (Method::Family(_), None) => self.assemble(request),
        }
    }

    /// The same compiler under the same name, with its optimiser off whatever the flags say. There
    /// is none for a user's command. A RUN line's own flags come later, and may turn it on again.
    pub fn unoptimised(&self) -> Option<Self> {
        (!self.definition.is_command()).then(|| Self {
            forbids_optimising: true,
            ..self.clone()
        })
    }

    /// The words that `%dxc_target` stands for.
    pub fn dxc_target(&self) -> Option<Vec<String>> {
        let Method::Family(family @ (Family::Dxc | Family::ClangHlsl)) = self.definition.method
        else {
            return None;
        };
        let program = self.program.as_ref()?;
        let mut words = vec![program.to_string_lossy().into_owned()];
        words.extend(arguments::for_target(
            family,
            &self.definition.target,
            program,
        ));
        let mut flags = self.definition.args.clone();
        if self.forbids_optimising {
            family.unoptimise(&self.definition.target, &mut flags);
        }
        words.extend(flags);
        Some(words)
    }

    /// Assembles a module of a test whose other modules this compiler compiles.
    pub fn assemble(&self, request: &Request<'_>) -> Result<Compiled, ToolError> {
        let source = request.source;
        let version = version_in(request.flags)?.or(source.spirv_version);
        let module = spirv::assemble(&source.text, &AssembleOptions::for_test(version))
            .map_err(|error| ToolError::failed(format!("{}:{error}", source.file_name)))?;
        Ok(self.adopt(self.output_name(request), module.to_bytes(), &[]))
    }

    fn run_preset(
        &self,
        family: Family,
        program: &Path,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Compiled, ToolError> {
        let target = &self.definition.target;
        let source = workspace.write(&request.source.file_name, request.source.text.as_bytes())?;
        let name = self.output_name(request);
        let output = workspace.folder()?.join(&name);
        let mut words = arguments::for_target(family, target, program);
        words.extend(arguments::for_source(
            family,
            target,
            request,
            self.tools.dxc(),
        ));
        words.extend_from_slice(request.flags);
        let mut command = Command::new(program)
            .args(&words)
            .arg(source)
            .arg(arguments::output_flag(family))
            .arg(&output);
        command.cwd.clone_from(&self.definition.folder);
        let tool = &self.definition.name;
        let compile = |command: &Command<'_>, workspace: &mut Workspace| {
            // An earlier run's output must not pass for this one's.
            _ = std::fs::remove_file(&output);
            let printed = workspace.run(tool, command)?;
            self.read(&output, &printed, workspace)
        };
        let job = (&command, request.source.text.as_str());
        let bytes = (self.tools.servers).compile((tool, family), job, workspace, &compile)?;
        Ok(self.adopt(name, bytes, &words))
    }

    fn run_command(
        &self,
        template: &Template,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Compiled, ToolError> {
        let name = self.output_name(request);
        if !request.flags.is_empty() && !template.uses("flags") {
            return Err(ToolError::Unresolved(format!(
                "the test gives {} FLAGS, but its `command` has no {{flags}}",
                self.definition.name
            )));
        }
        let output = workspace.folder()?.join(&name);
        let command = template.command(&Values {
            source: &workspace.write(&request.source.file_name, request.source.text.as_bytes())?,
            output: &output,
            entry: request.entry,
            flags: request.flags,
        });
        let printed = workspace.run(&self.definition.name, &command)?;
        if !template.uses("output") {
            workspace.write(&name, &printed.stdout)?;
        }
        let mut bytes = self.read(&output, &printed, workspace)?;
        let is_text = str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
        if self.definition.target == Target::SpirV && is_text && !Module::is_binary(&bytes) {
            // The version is the header's: a compiler's output is never raised.
            let module = spirv::assemble(&bytes, &AssembleOptions::default());
            let module = module.map_err(|error| ToolError::Failed {
                message: format!("the output is neither SPIR-V nor its assembly: {name}:{error}"),
                command: workspace.commands.last().cloned(),
                exit: None,
            })?;
            bytes = module.to_bytes();
        }
        Ok(self.adopt(name, bytes, &template.last_arguments(request.flags)))
    }

    fn run_naga(
        &self,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Compiled, ToolError> {
        let source = request.source;
        let output = match self.definition.target {
            // The flags are DXC's.
            Target::Dxil => Output::BindableHlsl,
            ref target => {
                let version = version_in(request.flags)?.or(source.spirv_version);
                let Version { major, minor } = version.unwrap_or(NAGA_SPIRV_VERSION);
                match target {
                    Target::SpirV => Output::SpirV {
                        version: (major, minor),
                    },
                    _ => Output::Hlsl,
                }
            }
        };
        let task = Task::Naga(crate::naga::Task {
            file_name: &source.file_name,
            text: &source.text,
            entry: request.entry.clone(),
            constants: request.constants.to_vec(),
            output,
        });
        let Translation {
            bytes,
            entry: name,
            reads_group_count,
        } = match task.send("naga", &self.tools, workspace)? {
            Answer::Translated(translation) => translation,
            Answer::Valid => return Err(ToolError::Unresolved("naga wrote nothing".into())),
            Answer::Refused(message) => return Err(ToolError::failed(message)),
            Answer::Unable(why) => return Err(ToolError::Unresolved(why)),
        };
        let Some(dxc) = &self.program else {
            return Ok(self.adopt(self.output_name(request), bytes, &[]));
        };
        let hlsl = Request {
            source: &Source {
                file_name: "naga.hlsl".into(),
                text: String::from_utf8_lossy(&bytes).into_owned(),
                ..source.clone()
            },
            entry: &Entry {
                name,
                stage: request.entry.stage,
            },
            ..*request
        };
        let mut compiled = self.run_preset(Family::Naga, dxc, &hlsl, workspace)?;
        compiled.group_count = reads_group_count.then_some(GROUP_COUNT_REGISTER);
        Ok(compiled)
    }

    fn output_name(&self, request: &Request<'_>) -> String {
        let file = request.source.file_name.as_str();
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        let Entry { name, stage } = request.entry;
        let extension = self.definition.target.extension();
        // One entry point has a module for each set of constants.
        let bytes = (request.constants.iter())
            .flat_map(|it| it.id.to_le_bytes().into_iter().chain(it.bytes.clone()));
        let hash = bytes.fold(None, |hash: Option<u32>, byte| {
            Some((hash.unwrap_or(0x811c_9dc5) ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        });
        let constants = hash.map(|hash| format!(".{hash:08x}")).unwrap_or_default();
        format!("{stem}.{name}.{}{constants}.{extension}", stage.name())
    }

    /// What a program that succeeded has written.
    fn read(
        &self,
        output: &Path,
        printed: &Printed,
        workspace: &Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        let tool = &self.definition.name;
        let bytes = std::fs::read(output).ok().filter(|bytes| !bytes.is_empty());
        bytes.ok_or_else(|| match Obstacle::of(printed) {
            // The status of a pipeline is that of its last program.
            Some(obstacle) => {
                let complaint = workspace.shorten(&String::from_utf8_lossy(&printed.stderr));
                ToolError::obstructed(tool, obstacle, &complaint)
            }
            None => ToolError::Failed {
                message: format!("{tool} exited with status 0, but wrote no output"),
                command: workspace.commands.last().cloned(),
                exit: None,
            },
        })
    }
}

/// The version that a built-in compiler's flags ask for. It takes no other flag.
fn version_in(flags: &[String]) -> Result<Option<Version>, ToolError> {
    let mut words = flags.iter().flat_map(|flag| flag.splitn(2, '='));
    let mut version = None;
    while let Some(flag) = words.next() {
        let (Some(value), "--spirv-version") = (words.next(), flag) else {
            return Err(ToolError::Unresolved(format!(
                "a built-in compiler takes no flag `{flag}`, only `--spirv-version X.Y`"
            )));
        };
        let value = value.parse::<Version>();
        version = Some(value.map_err(|error| ToolError::Unresolved(error.to_string()))?);
    }
    Ok(version)
}
