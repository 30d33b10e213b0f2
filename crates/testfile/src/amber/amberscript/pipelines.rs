//! `PIPELINE`: shaders, and what is bound to them.

use std::collections::HashMap;

use pipeline::draw::{Attribute, Vertices};
use pipeline::job::{
    Access, Binding, BindingKind, Descriptor, Dispatch, ModuleId, ResourceId, Specialization,
    SubgroupChoice,
};
use pipeline::shader::{Shader, ShaderStage};

use super::kernels::{as_kernel, is_opencl_option};
use super::samplers::SWITCH;
use super::{Parser, STAGES};
use crate::amber::graphics::Graphics;
use crate::amber::layout::{Numbers, bits_of};
use crate::amber::lexer::{Number, count};
use crate::amber::recipe::Action;
use crate::amber::shader::{Build, ShaderId, check_entry};
use crate::amber::{Result, invalid, unsupported};

#[derive(Clone, Default)]
pub(super) struct Pipeline {
    pub(super) shaders: Vec<Shader>,
    /// It has the bindings of either kind of pipeline, and the subgroups of a compute one.
    pub(super) dispatch: Dispatch,
    /// Its shader, if that is in OpenCL C.
    pub(super) kernel: Option<ShaderId>,
    /// What is done to each attached shader beyond compiling it.
    builds: HashMap<ShaderStage, (ShaderId, Build)>,
    /// `None` for a compute pipeline.
    pub(super) graphics: Option<Graphics>,
    push_constants: Option<ResourceId>,
    pub(super) line: usize,
    pub(super) is_parent: bool,
    pub(super) entries: HashMap<ShaderStage, String>,
}

/// How many bindings, and how many specialisation constants, one pipeline may have.
const PER_PIPELINE: usize = 1 << 12;

/// `None` is push constants.
const KINDS: &[(&str, Option<BindingKind>)] = {
    use {Access::*, BindingKind::*};
    &[
        ("storage", Some(StructuredBuffer(ReadWrite))),
        ("storage_dynamic", Some(StructuredBuffer(ReadWrite))),
        ("uniform", Some(ConstantBuffer)),
        ("uniform_dynamic", Some(ConstantBuffer)),
        ("storage_texel_buffer", Some(TexelBuffer(ReadWrite))),
        ("uniform_texel_buffer", Some(TexelBuffer(ReadOnly))),
        ("storage_image", Some(Image(ReadWrite))),
        ("sampled_image", Some(Image(ReadOnly))),
        ("combined_image_sampler", Some(CombinedImageSampler)),
        ("push_constant", None),
    ]
};

impl Pipeline {
    /// The memory that a copy takes.
    pub(super) fn weight(&self) -> usize {
        let constants: usize = self.shaders.iter().map(|it| it.specialization.len()).sum();
        let attributes = self.graphics.as_ref().map_or(0, |it| it.attributes.len());
        let items = self.dispatch.arguments.descriptors().count() + constants;
        items * (size_of::<Binding>() + size_of::<Descriptor>())
            + attributes * size_of::<Attribute>()
    }

    pub(super) fn dispatch(&self, groups: [u32; 3]) -> Action {
        let mut dispatch = Dispatch {
            shader: self.shaders[0].clone(),
            groups,
            ..self.dispatch.clone()
        };
        if self.kernel.is_some() {
            as_kernel(&mut dispatch);
        }
        Action::Dispatch(dispatch.into(), self.push_constants)
    }

    pub(super) fn draw(&self, state: &Graphics, vertices: Vertices) -> Action {
        let draw = state.draw(&self.shaders, self.dispatch.arguments.clone(), vertices);
        Action::Draw(draw, self.push_constants)
    }
}

impl<'a> Parser<'a> {
    pub(super) fn pipeline(&mut self) -> Result<()> {
        if self.lexer.eat("ray_tracing") {
            return Err(unsupported(self.lexer.line, "ray tracing"));
        }
        let draws = self
            .lexer
            .choice(&[("compute", false), ("graphics", true)])?;
        let name = self.pipelines.fresh(&mut self.lexer)?;
        let pipeline = Pipeline {
            graphics: draws.then(Graphics::default),
            ..Pipeline::default()
        };
        self.pipeline_body(name, pipeline)
    }

    pub(super) fn derived_pipeline(&mut self) -> Result<()> {
        let name = self.pipelines.fresh(&mut self.lexer)?;
        self.lexer.keyword("FROM")?;
        let parent = self.pipelines.find(&mut self.lexer)?;
        self.recipe.reserve(parent.weight(), self.lexer.line)?;
        // A parent is often incomplete, and there only to be derived from.
        parent.is_parent = true;
        let pipeline = parent.clone();
        self.pipeline_body(name, pipeline)
    }

    fn pipeline_body(&mut self, name: &'a str, mut pipeline: Pipeline) -> Result<()> {
        (pipeline.line, pipeline.is_parent) = (self.lexer.line, false);
        self.lexer.end_of_statement()?;
        while self.lexer.is_inside(pipeline.line)? {
            let before = self.lexer.clone();
            match self.lexer.word("a statement")? {
                "ATTACH" => self.attach(&mut pipeline)?,
                "BIND"
                    if let Some(state) = &mut pipeline.graphics
                        && self.bind_target(state)? => {}
                "BIND" => self.bind(&mut pipeline)?,
                "SUBGROUP" if pipeline.graphics.is_some() => {
                    return Err(unsupported(before.line, "SUBGROUP in a graphics pipeline"));
                }
                word if let Some(state) = &mut pipeline.graphics
                    && self.graphics_statement(word, state)? => {}
                "SUBGROUP" => self.subgroup(&mut pipeline.dispatch)?,
                "FRAMEBUFFER_SIZE" => _ = (self.lexer.count()?, self.lexer.count()?),
                "SET" => self.set_argument(&mut pipeline)?,
                "SHADER_OPTIMIZATION" => {
                    let (build, words) = self.build_words(&mut pipeline)?;
                    // Any other word would be a file for spirv-opt to read or to write.
                    if !words
                        .iter()
                        .all(|it| it.starts_with("--") || ["-O", "-Os"].contains(&it.as_str()))
                    {
                        return Err(invalid(
                            before.line,
                            "a pass is `-O`, `-Os`, or starts with `--`",
                        ));
                    }
                    build.passes = words;
                }
                "COMPILE_OPTIONS" => {
                    let (build, mut words) = self.build_words(&mut pipeline)?;
                    words.retain(|it| is_opencl_option(it));
                    build.options = words;
                }
                _ => return Err(before.expected("a statement of this kind of pipeline, or END")),
            }
            self.lexer.end_of_statement()?;
        }
        for shader in &mut pipeline.shaders {
            let (id, build) = pipeline.builds[&shader.stage].clone();
            let entry = (pipeline.entries[&shader.stage].as_str(), shader.stage);
            shader.module = (self.recipe.shaders).built_module(id, entry, build, pipeline.line)?;
        }
        if pipeline.shaders.is_empty() {
            return Err(invalid(pipeline.line, "the pipeline has no shader"));
        } else if let Some(state) = &pipeline.graphics {
            state.size_targets(self.recipe, pipeline.line)?;
        }
        self.pipelines.known.insert(name, pipeline);
        Ok(())
    }

    /// A derived pipeline keeps the entry point and the constants that it does not give again.
    fn attach(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let lexer = &mut self.lexer;
        let (id, mut stage) = *self.shaders.find(lexer)?;
        if lexer.eat("TYPE") {
            stage = Some(lexer.choice(STAGES)?);
        }
        let stage = stage.or(pipeline.graphics.is_none().then_some(ShaderStage::Compute));
        let stage = stage.ok_or_else(|| lexer.expected("TYPE"))?;
        match (stage, &pipeline.graphics) {
            (ShaderStage::Compute, None) => {}
            (_, None) => return Err(lexer.error("that is not a compute shader")),
            (ShaderStage::Compute, _) => {
                return Err(lexer.error("a graphics pipeline takes no compute shader"));
            }
            _ => {}
        }
        let entry = pipeline
            .entries
            .entry(stage)
            .or_insert_with(|| "main".into());
        if lexer.eat("ENTRY_POINT") {
            *entry = lexer.word("an entry point")?.into();
        }
        check_entry(entry, lexer.line)?;
        if pipeline.builds.get(&stage).is_none_or(|it| it.0 != id) {
            pipeline.builds.insert(stage, (id, Build::default()));
        }
        pipeline.kernel = self.recipe.shaders.is_kernel(id).then_some(id);
        let index = pipeline
            .shaders
            .iter()
            .position(|it| it.stage == stage)
            .unwrap_or_else(|| {
                // It gets its module at the end of the pipeline.
                pipeline.shaders.push(Shader::new(stage, ModuleId(0)));
                pipeline.shaders.len() - 1
            });
        let constants = &mut pipeline.shaders[index].specialization;
        while self.lexer.eat("SPECIALIZE") {
            let (id, bytes) = (self.lexer.count()?, self.typed_scalar()?);
            constants.retain(|constant| constant.id != id);
            constants.push(Specialization { id, bytes });
            if constants.len() > PER_PIPELINE {
                return Err(self
                    .lexer
                    .error(format!("the limit is {PER_PIPELINE} constants")));
            }
        }
        Ok(())
    }

    /// The bytes of `AS type value`.
    pub(super) fn typed_scalar(&mut self) -> Result<Vec<u8>> {
        let lexer = &mut self.lexer;
        lexer.keyword("AS")?;
        let scalar = |word| Numbers::of_amberscript(word).filter(|it| it.is_scalar());
        let scalar = lexer.require("a scalar type", scalar)?.scalar;
        let bits = bits_of(lexer.number()?, scalar).map_err(|why| lexer.error(why))?;
        Ok(bits.to_le_bytes()[..scalar.size].to_vec())
    }

    /// Reads the name of an attached shader, and the words up to `END`.
    fn build_words<'p>(
        &mut self,
        pipeline: &'p mut Pipeline,
    ) -> Result<(&'p mut Build, Vec<String>)> {
        let (id, _) = *self.shaders.find(&mut self.lexer)?;
        let attached = pipeline.builds.iter_mut().filter(|(_, it)| it.0 == id);
        let attached = attached.min_by_key(|(stage, _)| **stage);
        let (_, (_, build)) =
            attached.ok_or_else(|| self.lexer.error("that shader is not attached"))?;
        let (text, _) = self.lexer.verbatim()?;
        self.recipe.reserve(text.len(), self.lexer.line)?;
        let lines = text.lines().map(|it| it.split('#').next().unwrap_or(it));
        Ok((
            build,
            lines
                .flat_map(str::split_whitespace)
                .map(String::from)
                .collect(),
        ))
    }

    fn subgroup(&mut self, dispatch: &mut Dispatch) -> Result<()> {
        let lexer = &mut self.lexer;
        let line = lexer.line;
        self.shaders.find(lexer)?;
        while lexer.is_inside(line)? {
            if lexer.eat("FULLY_POPULATED") {
                dispatch.full_subgroups = lexer.choice(SWITCH)?;
            } else if lexer.eat("VARYING_SIZE") {
                dispatch.subgroup_choice = match lexer.choice(SWITCH)? {
                    true => SubgroupChoice::Varying,
                    false if dispatch.subgroup_choice == SubgroupChoice::Varying => {
                        SubgroupChoice::Default
                    }
                    false => dispatch.subgroup_choice,
                };
            } else if lexer.eat("REQUIRED_SIZE") {
                let size = |word| match word {
                    "MIN" => Some((None, SubgroupChoice::Smallest)),
                    "MAX" => Some((None, SubgroupChoice::Largest)),
                    _ => (count(word).filter(|size| size.is_power_of_two()))
                        .map(|size| (Some(size), SubgroupChoice::Default)),
                };
                (dispatch.subgroup_size, dispatch.subgroup_choice) =
                    lexer.require("MIN, MAX or a power of two", size)?;
            } else {
                return Err(lexer.expected("FULLY_POPULATED, VARYING_SIZE, REQUIRED_SIZE or END"));
            }
        }
        Ok(())
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        let (is_sampler, is_array) = self.lexer.choice(&[
            ("BUFFER", (false, false)),
            ("BUFFER_ARRAY", (false, true)),
            ("SAMPLER", (true, false)),
            ("SAMPLER_ARRAY", (true, true)),
        ])?;
        let after = if is_sampler { "DESCRIPTOR_SET" } else { "AS" };
        let mut elements = Vec::new();
        while elements.is_empty() || is_array && self.lexer.peek() != Some(after) {
            let mut element = Descriptor::default();
            match is_sampler {
                true => element.sampler = Some(*self.samplers.find(&mut self.lexer)?),
                false => element.resource = Some(self.named_buffer()?.id),
            }
            elements.push(element);
        }
        let mut kind = BindingKind::Sampler;
        if !is_sampler && self.lexer.peek() != Some("KERNEL") {
            self.lexer.keyword("AS")?;
            let Some(own) = self.lexer.choice(KINDS)? else {
                pipeline.push_constants = elements[0].resource;
                return Ok(());
            };
            kind = own;
            self.check_format(kind, &elements)?;
        }
        if kind == BindingKind::CombinedImageSampler {
            self.lexer.keyword("SAMPLER")?;
            let sampler = Some(*self.samplers.find(&mut self.lexer)?);
            elements.iter_mut().for_each(|it| it.sampler = sampler);
        }
        if self.lexer.eat("KERNEL") {
            let number = self.argument_number(pipeline)?;
            pipeline.bind_argument(number, elements.swap_remove(0));
            return Ok(());
        }
        let set = self.lexer.count_after("DESCRIPTOR_SET")?;
        let vulkan_binding = Some(self.lexer.count_after("BINDING")?);
        if self.lexer.eat("BASE_MIP_LEVEL") {
            let level = self.lexer.count()?;
            elements.iter_mut().for_each(|it| it.base_level = level);
        } else if !is_sampler {
            self.ranges(&mut elements)?;
        }
        let bindings = &mut pipeline.dispatch.arguments.bindings;
        // clspv gives each argument of a kernel the binding of its number.
        let kernel_argument = vulkan_binding.filter(|_| pipeline.kernel.is_some());
        bindings.retain(|other| (other.set, other.vulkan_binding) != (set, vulkan_binding));
        bindings
            .retain(|other| kernel_argument.is_none() || other.kernel_argument != kernel_argument);
        if bindings.len() == PER_PIPELINE {
            let limit = format!("the limit is {PER_PIPELINE} bindings");
            return Err(self.lexer.error(limit));
        }
        bindings.push(Binding {
            kind: Some(kind),
            elements,
            set,
            vulkan_binding,
            kernel_argument,
            ..Binding::default()
        });
        Ok(())
    }

    fn check_format(&self, kind: BindingKind, elements: &[Descriptor]) -> Result<()> {
        use BindingKind::{CombinedImageSampler, Image, TexelBuffer};
        let mut resources = (elements.iter().flat_map(|element| element.resource))
            .map(|id| self.recipe.builder.resource(id));
        match (kind, resources.find(|it| it.texel.is_none())) {
            (TexelBuffer(_) | Image(_) | CombinedImageSampler, Some(resource)) => {
                let what = format!("texels in the format of {}", resource.name);
                Err(unsupported(self.lexer.line, what))
            }
            _ => Ok(()),
        }
    }

    /// A dynamic offset only moves the range, as nothing binds a descriptor twice.
    fn ranges(&mut self, elements: &mut [Descriptor]) -> Result<()> {
        let mut list = |keyword| {
            let is_given = self.lexer.eat(keyword);
            let read = |word| match Number::parse(word)? {
                Number::Whole(-1) if keyword == "DESCRIPTOR_RANGE" => Some(None),
                _ => count(word).map(|bytes| Some(u64::from(bytes))),
            };
            let values = elements.iter().map(|_| match is_given {
                true => self
                    .lexer
                    .require("a number of bytes for each buffer", read),
                false => Ok(None),
            });
            values.collect::<Result<Vec<_>>>()
        };
        let (dynamic, fixed) = (list("OFFSET")?, list("DESCRIPTOR_OFFSET")?);
        let sizes = list("DESCRIPTOR_RANGE")?;
        for (index, element) in elements.iter_mut().enumerate() {
            let start = dynamic[index].unwrap_or(0) + fixed[index].unwrap_or(0);
            let Some(id) = element
                .resource
                .filter(|_| start > 0 || sizes[index].is_some())
            else {
                continue;
            };
            let whole = self.recipe.builder.resource(id).bytes.len() as u64;
            let range = start..sizes[index].map_or(whole, |size| start + size);
            if range.is_empty() || range.end > whole {
                return Err(self
                    .lexer
                    .error("the bound range is empty, or outside the buffer"));
            }
            element.range = Some(range);
        }
        Ok(())
    }
}
