//! How one link compiles one module.

use std::path::Path;

use pipeline::job::Specialization;
use process::{Command, Obstacle, Output as Printed};
use spirv::{AssembleOptions, Module, Version};
use template::{Template, Value};
use testfile::{Entry, Source};

use crate::input::{Dialect, Input};
use crate::naga::{Output, Translation};
use crate::optimisation::slang_has_optimiser;
use crate::preset::{Family, Method};
use crate::worker::{Answer, Task};
use crate::{Compiled, Link, Target, ToolError, Workspace, arguments, hlsl};

/// Those of a compiler's `command` and of its validators.
pub(crate) const PLACEHOLDERS: &[&str] =
    &["source", "output", "entry", "stage", "profile", "flags"];
/// The oldest version that has subgroup operations.
const NAGA_SPIRV_VERSION: Version = Version::new(1, 3);

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub source: &'a Source,
    /// What the link before has made of the source. It is compiled in the source's place.
    pub before: Option<&'a Compiled>,
    pub entry: &'a Entry,
    /// From the test's `FLAGS` lines.
    pub flags: &'a [String],
    pub needs: Needs,
    /// For a compiler that [takes them](crate::Definition::takes_constants).
    pub constants: &'a [Specialization],
}

/// What a test's `REQUIRES` lines ask of a preset.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub sixteen_bit_types: bool,
    /// The least minor version of shader model 6.
    pub shader_model: u8,
}

impl Link {
    pub fn compile(
        &self,
        request: &Request<'_>,
        workspace: &mut Workspace,
    ) -> Result<Compiled, ToolError> {
        let definition = &self.definition;
        let mut input = Input::new(definition, request)?;
        let name = input.output_name(definition, request);
        let own = (request.source.flags.iter()).filter(|_| request.before.is_none());
        let flags = self.flags(&Vec::from_iter(request.flags.iter().chain(own).cloned()));
        let mut next_pass = None;
        let (mut bytes, arguments) = match (&definition.method, &self.program) {
            (Method::Family(Family::Assembler), _) => (self.assemble(&input, &flags)?, Vec::new()),
            _ if input.is_assembly_for(definition) => (self.assemble(&input, &[])?, Vec::new()),
            (Method::Command(template), _) => {
                let bytes = self.run_command(template, &input, &flags, &name, workspace)?;
                (bytes, template.last_arguments(&flags))
            }
            (_, Some(program)) => {
                let mut arguments = self.arguments(program, &input, flags)?;
                next_pass = self.limit_passes(program, &mut arguments, workspace)?;
                let bytes = match self
                    .debug_way
                    .filter(|_| definition.is(Family::ClangOpenCl))
                {
                    Some(_) => self.run_clang_with_lines(program, &arguments, &input, workspace)?,
                    None => self.run_preset(program, &arguments, &input, &name, workspace)?,
                };
                next_pass = next_pass.or_else(|| self.pass_left_out(&workspace.last_stderr));
                (bytes, arguments)
            }
            (_, None) => (
                self.run_naga(&mut input, request, &flags, workspace)?,
                Vec::new(),
            ),
        };
        if request.before.is_none() && !request.source.passes.is_empty() {
            bytes = self.run_passes(&request.source.passes, (&name, &bytes), workspace)?;
        }
        let mut compiled = self.adopt(name, bytes, &arguments);
        compiled.next_pass = next_pass;
        // A module that is compiled only for its source lines decides no verdict.
        compiled.server = (workspace.trusted_server.take()).filter(|_| self.debug_way.is_none());
        self.hand_on(input, request, &arguments, &mut compiled)?;
        Ok(compiled)
    }

    /// Everything that decides what [`Self::compile`] gives, but for the files that a source includes.
    pub fn fingerprint(&self, request: &Request<'_>) -> Vec<u8> {
        let Request {
            source,
            before,
            entry,
            flags,
            needs,
            constants,
        } = request;
        let own = &self.definition;
        let link = (
            &own.name,
            &self.program,
            &own.folder,
            &own.target_env,
            self.flags(flags),
            self.pass_limit,
            self.debug_way,
            self.omits_bounds_checks,
        );
        let earlier = before.map(|it| {
            (
                &it.file_name,
                &it.environment,
                it.is_unoptimised,
                &it.history,
            )
        });
        let asked = (
            &source.file_name,
            source.spirv_version,
            (&source.flags, &source.passes),
            entry,
            needs,
            constants,
        );
        let input = before.map_or(source.text.as_bytes(), |it| &it.bytes);
        [format!("{link:?}{earlier:?}{asked:?}").as_bytes(), input].concat()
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
        words.extend(self.flags(&[]));
        Some(words)
    }

    /// Takes a module that this link has written through the passes that its source asks for.
    fn run_passes(
        &self,
        passes: &[String],
        (name, bytes): (&str, &[u8]),
        workspace: &mut Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        let lack = || ToolError::Unsupported("SHADER_OPTIMIZATION needs spirv-opt".into());
        let program = self.tools.spirv_opt().ok_or_else(lack)?;
        let command = process::Command::new(program)
            .args(passes)
            .args(["-o", "-"]);
        let command = command.arg(workspace.write(&format!("before-passes.{name}"), bytes)?);
        workspace.run("spirv-opt", &command).map(|it| it.stdout)
    }

    /// Its `args` and then a test's flags, at its own level of optimisation if it has one.
    fn flags(&self, of_test: &[String]) -> Vec<String> {
        let mut flags = [&self.definition.args, of_test].concat();
        let level = self
            .forbids_optimising
            .then_some(0)
            .or(self.definition.level);
        if let (Some(family), Some(level)) = (self.definition.method.family(), level) {
            family.set_level(level, &mut flags);
        }
        flags.extend(self.debug_flags().iter().map(|&it| it.into()));
        flags
    }

    /// Whether it can do more than `-O0`.
    pub fn has_optimiser(&self) -> bool {
        let may_lack_it =
            self.definition.is(Family::Slang) && self.definition.target == Target::SpirV;
        !may_lack_it || self.program.as_deref().is_some_and(slang_has_optimiser)
    }

    fn arguments(
        &self,
        program: &Path,
        input: &Input<'_>,
        flags: Vec<String>,
    ) -> Result<Vec<String>, ToolError> {
        let definition = &self.definition;
        if definition.level > Some(0) && !self.forbids_optimising && !self.has_optimiser() {
            let why = format!("this build of {} has no optimiser", program.display());
            return Err(ToolError::Unsupported(why));
        }
        let own = match definition.method {
            Method::Family(family) => [
                arguments::for_target(family, &definition.target, program),
                arguments::for_source(self, family, input, &flags),
            ]
            .concat(),
            Method::Translator(translator) => arguments::for_module(self, translator, input),
            Method::Command(_) => Vec::new(),
        };
        Ok([own, flags].concat())
    }

    /// Records in `compiled` what later links and devices must know.
    fn hand_on(
        &self,
        input: Input<'_>,
        request: &Request<'_>,
        arguments: &[String],
        compiled: &mut Compiled,
    ) -> Result<(), ToolError> {
        let (definition, module) = (&self.definition, input.module());
        let mut history = input.history;
        history.links += 1;
        if !definition.target.is_text() {
            (history.dialect, history.entry) = (None, None);
        } else if let Some(module) = module.filter(|_| definition.target == Target::HLSL) {
            let defines = hlsl::constant_macros(module, request.constants)?;
            history.dialect = Some(Dialect::SpirvCross { defines });
            history.rebinding.fixed_constants =
                hlsl::specialization_ids(module).map(|(_, id)| id).collect();
            history.entry = definition.is_spirv_cross().then(|| "main".into());
        }
        compiled.history = history;
        if let Some(before) = input.before {
            compiled.is_unoptimised &= before.is_unoptimised;
            let names_none =
                definition.target_env.is_none() && arguments::environment_in(arguments).is_none();
            if names_none && before.target == Target::SpirV {
                compiled.environment.clone_from(&before.environment);
            }
        }
        Ok(())
    }

    pub(crate) fn run_preset(
        &self,
        program: &Path,
        arguments: &[String],
        input: &Input<'_>,
        name: &str,
        workspace: &mut Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        let (tool, method) = (&self.definition.name, &self.definition.method);
        let source = workspace.write(&input.file_name, &input.bytes)?;
        let output = workspace.folder()?.join(name);
        let mut command = Command::new(program)
            .args(arguments)
            .arg(source)
            .arg(arguments::output_flag(method))
            .arg(&output);
        command.cwd.clone_from(&self.definition.folder);
        let compile = |command: &Command<'_>, workspace: &mut Workspace| {
            let output = workspace.output(name)?;
            let printed = workspace.run(tool, command)?;
            self.read(&output, &printed, workspace)
        };
        match method.family() {
            Some(family) => {
                let job = (&command, &*input.text());
                (self.tools.servers).compile((tool, family), job, workspace, &compile)
            }
            None => compile(&command, workspace),
        }
    }

    fn run_command(
        &self,
        template: &Template,
        input: &Input<'_>,
        flags: &[String],
        name: &str,
        workspace: &mut Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        if !flags.is_empty() && !template.uses("flags") {
            return Err(ToolError::Unresolved(format!(
                "the test gives {} FLAGS, but its `command` has no {{flags}}",
                self.definition.name
            )));
        }
        let output = workspace.output(name)?;
        let source = workspace.write(&input.file_name, &input.bytes)?;
        let command = fill(
            template,
            [&source, &output],
            &input.entry,
            input.needs,
            flags,
        );
        let printed = workspace.run(&self.definition.name, &command)?;
        if !template.uses("output") {
            workspace.write(name, &printed.stdout)?;
        }
        let bytes = self.read(&output, &printed, workspace)?;
        let is_text = str::from_utf8(&bytes).is_ok_and(|text| !text.contains('\0'));
        if self.definition.target != Target::SpirV || !is_text || Module::is_binary(&bytes) {
            return Ok(bytes);
        }
        // The version is the header's: a compiler's output is never raised.
        let module = spirv::assemble(&bytes, &AssembleOptions::default());
        let module = module.map_err(|error| ToolError::Failed {
            message: format!("the output is neither SPIR-V nor its assembly: {name}:{error}"),
            command: workspace.commands.last().cloned(),
            exit: None,
        })?;
        Ok(module.to_bytes())
    }

    fn run_naga(
        &self,
        input: &mut Input<'_>,
        request: &Request<'_>,
        flags: &[String],
        workspace: &mut Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        let version = version_in(flags)?.or(input.spirv_version);
        let Version { major, minor } = version.unwrap_or(NAGA_SPIRV_VERSION);
        let output = match &self.definition.target {
            Target::SpirV => Output::SpirV {
                version: (major, minor),
            },
            target if *target == Target::MSL => Output::Msl,
            _ => Output::Hlsl,
        };
        let task = Task::Naga(crate::naga::Task {
            file_name: &input.file_name,
            text: &input.text(),
            entry: input.entry.clone(),
            constants: request.constants.to_vec(),
            writes_lines: self.debug_way.is_some(),
            omits_bounds_checks: self.omits_bounds_checks,
            output,
        });
        let Translation {
            bytes,
            entry,
            reads_group_count,
        } = match task.send("naga", &self.tools, workspace)? {
            Answer::Translated(translation) => translation,
            Answer::Valid => return Err(ToolError::Unresolved("naga wrote nothing".into())),
            Answer::Refused(message) => return Err(ToolError::failed(message)),
            Answer::Unable(why) => return Err(ToolError::Unresolved(why)),
        };
        let history = &mut input.history;
        history.entry = Some(entry);
        history.dialect = matches!(output, Output::Hlsl).then_some(Dialect::Naga);
        history.rebinding.reads_group_count = reads_group_count;
        Ok(bytes)
    }

    fn assemble(&self, input: &Input<'_>, flags: &[String]) -> Result<Vec<u8>, ToolError> {
        let version = version_in(flags)?.or(input.spirv_version);
        let module = spirv::assemble(&*input.bytes, &AssembleOptions::for_test(version));
        let module =
            module.map_err(|error| ToolError::failed(format!("{}:{error}", input.file_name)))?;
        Ok(match self.debug_way {
            Some(_) => crate::debug::with_own_lines(&module, &input.file_name),
            None => module.to_bytes(),
        })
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

/// The command of a compiler or a validator, for one source and one output.
pub(crate) fn fill(
    template: &Template,
    [source, output]: [&Path; 2],
    entry: &Entry,
    needs: Needs,
    flags: &[String],
) -> Command<'static> {
    template.command(&[
        ("source", source.into()),
        ("output", output.into()),
        ("entry", Value::Word(entry.name.as_str().into())),
        ("stage", Value::Word(entry.stage.name().into())),
        (
            "profile",
            Value::Word(arguments::profile(entry, needs).into()),
        ),
        ("flags", Value::Words(flags)),
    ])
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
