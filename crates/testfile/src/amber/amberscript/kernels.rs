//! `OPENCL-C` shaders. Amber compiles one for Vulkan with clspv; here it runs as an OpenCL kernel.

use pipeline::job::{Binding, Descriptor, Dispatch};
use pipeline::resource::Resource;
use pipeline::shader::ShaderStage;

use super::Parser;
use super::pipelines::Pipeline;
use crate::amber::Result;

/// The options of OpenCL's own compiler. Any other tells clspv how to lay out arguments.
pub(super) fn is_opencl_option(word: &str) -> bool {
    ["-D", "-cl-"].iter().any(|it| word.starts_with(it)) && word != "-cl-kernel-arg-info"
}

/// The names of the parameters of the kernel `entry`.
fn parameters<'t>(source: &'t str, entry: &str) -> Vec<&'t str> {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let lists = source.match_indices(entry).filter_map(|(at, _)| {
        let before = &source[..at];
        let is_defined =
            before.ends_with(char::is_whitespace) && before.trim_end().ends_with("void");
        let list = source[at + entry.len()..].trim_start().strip_prefix('(')?;
        Some(
            list.split_once(['{', ';'])?
                .0
                .trim_end()
                .strip_suffix(')')?,
        )
        .filter(|_| is_defined)
    });
    let name = |it: &'t str| {
        let declarator = it.split(['[', '/']).next().unwrap_or(it);
        declarator.trim_end().rsplit(|c| !is_part(c)).next()
    };
    (lists.take(1).flat_map(|it| it.split(',')).filter_map(name)).collect()
}

/// What clspv's first three specialisation constants and its `RUN` stand for.
pub(super) fn as_kernel(dispatch: &mut Dispatch) {
    let constants = std::mem::take(&mut dispatch.shader.specialization);
    let side = |axis| {
        let given = constants.iter().find(|it| it.id == axis)?;
        Some(u32::from_le_bytes(*given.bytes.first_chunk()?))
    };
    let sides = [0, 1, 2].map(side);
    dispatch.group_size = (sides != [None; 3]).then(|| sides.map(|it| it.unwrap_or(1)));
    dispatch.range.dimensions = Some(3);
}

impl Pipeline {
    pub(super) fn bind_argument(&mut self, number: u32, descriptor: Descriptor) {
        let bindings = &mut self.dispatch.arguments.bindings;
        bindings.retain(|other| other.kernel_argument != Some(number));
        bindings.push(Binding {
            elements: vec![descriptor],
            kernel_argument: Some(number),
            ..Binding::default()
        });
    }
}

impl Parser<'_> {
    /// `ARG_NAME name` or `ARG_NUMBER number`.
    pub(super) fn argument_number(&mut self, pipeline: &Pipeline) -> Result<u32> {
        const MOST: u32 = 1 << 10;
        let Some(kernel) = pipeline.kernel else {
            return Err(self
                .lexer
                .error("KERNEL needs an OPENCL-C shader to be attached first"));
        };
        if !self
            .lexer
            .choice(&[("ARG_NAME", true), ("ARG_NUMBER", false)])?
        {
            let number = |word| crate::amber::lexer::count(word).filter(|it| *it < MOST);
            return self.lexer.require("a number below 1024", number);
        }
        let names = parameters(
            self.recipe.shaders.text(kernel),
            &pipeline.entries[&ShaderStage::Compute],
        );
        let number = |word| {
            names
                .iter()
                .take(MOST as usize)
                .position(|it| *it == word)
                .map(|it| it as u32)
        };
        self.lexer
            .require("the name of one of the kernel's parameters", number)
    }

    /// `SET KERNEL`, which passes a scalar by value.
    pub(super) fn set_argument(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        self.lexer.keyword("KERNEL")?;
        let number = self.argument_number(pipeline)?;
        let resource = Resource {
            name: format!("argument {number}"),
            bytes: self.typed_scalar()?,
            ..Resource::default()
        };
        let resource = Some(self.recipe.add(resource, self.lexer.line)?);
        pipeline.bind_argument(
            number,
            Descriptor {
                resource,
                ..Descriptor::default()
            },
        );
        Ok(())
    }
}
