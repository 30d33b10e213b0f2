//! What both dialects come to: shaders, buffers and commands, from which a program is made.

use std::path::Path;

use pipeline::draw::{Clear, Draw};
use pipeline::expectation::{Accept, Expectation, Rectangle, Rule, Snapshot, Tolerance};
use pipeline::job::{Arguments, Dispatch, ResourceId};
use pipeline::resource::Resource;
use pipeline::scalar::Scalar;
use pipeline::shader::WantedEntry;
use pipeline::{Builder, PastLimit, limits};
use spirv::Version;

use super::files::Files;
use super::probe::{EQUAL, Run};
use super::shader::Shaders;
use super::{Refusal, Result, invalid, unsupported};
use crate::{Flags, Language, PipelineSource, Program, Section};

pub(super) struct Recipe {
    pub(super) builder: Builder,
    pub(super) shaders: Shaders,
    pub(super) files: Files,
    pub(super) includes: Vec<Section>,
    /// The version of SPIR-V that the required extensions imply.
    version: Option<Version>,
    /// How many commands have been carried out, counting each repetition.
    done: usize,
    /// How many more bytes of `FILL` and `SERIES_FROM` are to be worked out. `None` once some were not.
    to_generate: Option<usize>,
}

pub(super) struct Command {
    pub(super) line: usize,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// The buffer, if any, has the push constants.
    Dispatch(Box<Dispatch>, Option<ResourceId>),
    Draw(Box<Draw>, Option<ResourceId>),
    Clear(Vec<Clear>),
    Probe(ResourceId, Scalar, Rectangle),
    Copy {
        from: ResourceId,
        to: ResourceId,
        offset: usize,
    },
    Expect(ResourceId, Vec<Run>),
    Compare {
        actual: ResourceId,
        other: ResourceId,
        scalar: Scalar,
        measure: Measure,
    },
    Repeat(u32, Vec<Command>),
}

/// How two buffers are compared.
pub(super) enum Measure {
    Bytes,
    /// The limit, and which numbers of an element count.
    RootMeanSquare(f64, Vec<bool>),
    Histogram(f64),
}

pub(super) fn past(line: usize) -> impl Fn(PastLimit) -> Refusal {
    move |limit| invalid(line, limit)
}

impl Recipe {
    pub(super) fn new(file: &str, folder: &Path, to_generate: usize) -> Self {
        Self {
            builder: Builder::new(file),
            shaders: Shaders::default(),
            files: Files::new(folder),
            includes: Vec::new(),
            version: None,
            done: 0,
            to_generate: Some(to_generate),
        }
    }

    /// Whether to work out contents of this size. If not, the recipe serves only to find errors.
    pub(super) fn generates(&mut self, bytes: usize) -> bool {
        self.to_generate = self.to_generate.and_then(|left| left.checked_sub(bytes));
        self.is_whole()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.to_generate.is_some()
    }

    /// Takes a feature, a property or an extension, as Amber names it.
    pub(super) fn require(&mut self, name: &str) {
        if name == "VK_KHR_spirv_1_4" {
            self.version = Some(Version::new(1, 4));
        }
        let name = match name.split_once('.') {
            // A driver checks each stage that uses subgroups.
            Some(("SubgroupSupportedStages", _)) => return,
            Some(("SubgroupSupportedOperations", operation)) => {
                let operation = operation.replace("Relative", "_relative").to_uppercase();
                format!("VK_SUBGROUP_FEATURE_{operation}_BIT")
            }
            Some((_structure, member)) => member.into(),
            None => name.into(),
        };
        self.builder.enable(name);
    }

    /// Accounts for memory that is about to be filled.
    pub(super) fn reserve(&mut self, bytes: usize, line: usize) -> Result<()> {
        self.builder.reserve(bytes as u64).map_err(past(line))
    }

    pub(super) fn add(&mut self, resource: Resource, line: usize) -> Result<ResourceId> {
        self.builder.add_resource(resource).map_err(past(line))
    }

    pub(super) fn finish(mut self, commands: &[Command]) -> Result<Program> {
        let variant = self.shaders.variant(self.version)?;
        self.carry_out(commands)?;
        if let Some((line, why)) = self.builder.idle_expectation() {
            return Err(invalid(line, why));
        }
        let entries = variant.sources.iter().flat_map(|source| &source.entries);
        let entries = entries.map(|entry| WantedEntry {
            name: Some(entry.name.clone()),
            stage: entry.stage,
        });
        let entries = entries.collect();
        let flags = (variant.language == Language::HLSL).then(|| Flags {
            compilers: "dxc-*".into(),
            words: ["-enable-16bit-types", "-I", "%S"].map(String::from).into(),
            line: 1,
        });
        Ok(Program {
            variants: vec![variant],
            includes: self.includes,
            flags: flags.into_iter().collect(),
            pipeline: Some(PipelineSource::Built(self.builder.finish(entries).into())),
            inputs: self.files.read,
            ..Program::default()
        })
    }

    fn carry_out(&mut self, commands: &[Command]) -> Result<()> {
        for Command { line, action } in commands {
            let line = *line;
            self.done += 1;
            if self.done > limits::STEPS {
                let limit = limits::STEPS;
                return Err(invalid(line, format!("the limit is {limit} commands")));
            }
            match action {
                Action::Dispatch(dispatch, push) => {
                    let mut dispatch = (**dispatch).clone();
                    self.push(*push, &mut dispatch.arguments, line)?;
                    self.builder.dispatch(dispatch).map_err(past(line))?;
                }
                Action::Draw(draw, push) => {
                    let mut draw = (**draw).clone();
                    self.push(*push, &mut draw.arguments, line)?;
                    self.builder.draw(draw).map_err(|why| invalid(line, why))?;
                }
                Action::Clear(clears) => {
                    (clears.iter().try_for_each(|it| self.builder.clear(*it)))
                        .map_err(past(line))?;
                }
                Action::Probe(buffer, scalar, rectangle) => {
                    self.judge(*buffer, *scalar, Rule::Rectangle(rectangle.clone()), line)?;
                }
                Action::Copy { from, to, offset } => {
                    (self.builder.copy(*from, *to, *offset)).map_err(past(line))?;
                }
                Action::Expect(buffer, runs) => self.expect(*buffer, runs, line)?,
                Action::Compare {
                    actual,
                    other,
                    scalar,
                    measure,
                } => {
                    let rule = measure.rule(self.snapshot(*other, line)?);
                    self.judge(*actual, *scalar, rule, line)?;
                }
                Action::Repeat(_, body) if body.is_empty() => {}
                Action::Repeat(count, body) => {
                    (0..*count).try_for_each(|_| self.carry_out(body))?
                }
            }
        }
        Ok(())
    }

    fn snapshot(&mut self, buffer: ResourceId, line: usize) -> Result<Snapshot> {
        self.builder.snapshot(buffer).map_err(past(line))
    }

    /// Makes the contents of a buffer the push constants.
    fn push(
        &mut self,
        push: Option<ResourceId>,
        arguments: &mut Arguments,
        line: usize,
    ) -> Result<()> {
        if let Some(buffer) = push {
            if self.snapshot(buffer, line)?.read.is_some() {
                return Err(unsupported(
                    line,
                    "push constants that an earlier step wrote",
                ));
            }
            let bytes = &self.builder.resource(buffer).bytes;
            if bytes.len() > limits::PUSH_CONSTANT_BYTES {
                return Err(too_many_push_constants(line));
            }
            arguments.push_constants.clone_from(bytes);
        }
        Ok(())
    }

    fn expect(&mut self, buffer: ResourceId, runs: &[Run], line: usize) -> Result<()> {
        for run in runs {
            let Resource { name, bytes, .. } = self.builder.resource(buffer);
            let (size, end) = (bytes.len(), run.offset + run.values.len() * run.scalar.size);
            if end > size {
                let message = format!("{name} has {size} bytes, and the values end at byte {end}");
                return Err(invalid(line, message));
            }
            let held = size_of::<Expectation>() + run.values.len() * size_of::<Accept>();
            self.reserve(held, line)?;
            let rule = Rule::Values {
                offset: run.offset,
                values: run.values.clone(),
                tolerance: EQUAL,
            };
            self.judge(buffer, run.scalar, rule, line)?;
        }
        Ok(())
    }

    fn judge(&mut self, buffer: ResourceId, scalar: Scalar, rule: Rule, line: usize) -> Result<()> {
        let actual = self.snapshot(buffer, line)?;
        self.builder.expect(Expectation {
            label: None,
            line,
            actual,
            scalar,
            rule,
        });
        Ok(())
    }
}

impl Measure {
    fn rule(&self, other: Snapshot) -> Rule {
        match *self {
            Self::Bytes => Rule::SameAs(other, Tolerance::Exact),
            Self::RootMeanSquare(limit, ref counted) => Rule::RootMeanSquare {
                other,
                limit,
                counted: counted.clone(),
            },
            Self::Histogram(limit) => Rule::Histogram { other, limit },
        }
    }
}

pub(super) fn too_many_push_constants(line: usize) -> Refusal {
    let limit = limits::PUSH_CONSTANT_BYTES;
    invalid(
        line,
        format!("the limit is {limit} bytes of push constants"),
    )
}
