//! Lowers a module, with its specialisation and the kinds and sizes of its bindings, to the IR.
//!
//! Every rule that differs between APIs is settled here: what is undefined, what a barrier orders,
//! and what an access outside a resource does.

mod bindings;
mod builder;
mod dxil;
mod floats;
mod recipe;
mod spirv;

use std::fmt::Display;

use pipeline::device::{DeviceError, Options};
use pipeline::draw::{Draw, Topology};
use pipeline::finding::{Place, SourceLine};
use pipeline::job::{Arguments, Dispatch, Job, KernelRange, Module, SubgroupChoice, Target};
use pipeline::shader::Shader;
use pipeline::variation::Variation;

use self::builder::Builder;
use self::floats::{Denormals, FloatMode, Floats, Latitude};
use crate::ir::{Program, Shape, Site};
use crate::limits::{self, Exceeded};

/// Why SPIR-V's `OpUndef` and LLVM's `undef` are undefined.
pub(crate) const UNDEF: &str = "the module has `undef` here";

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module cannot be lowered.
#[derive(Debug)]
pub(crate) struct Error {
    problem: Problem,
    message: String,
    site: Option<Site>,
}

#[derive(Debug)]
enum Problem {
    InvalidModule,
    /// The job does not fit the module.
    InvalidJob,
    /// A gap or a limit of the device.
    Unimplemented,
    /// An optional feature that the device does not advertise.
    Unsupported,
}

impl Error {
    fn invalid(message: impl Display) -> Self {
        Self {
            problem: Problem::InvalidModule,
            message: message.to_string(),
            site: None,
        }
    }

    fn mismatch(message: impl Display) -> Self {
        Self {
            problem: Problem::InvalidJob,
            ..Self::invalid(message)
        }
    }

    fn unimplemented(what: impl Display) -> Self {
        Self {
            problem: Problem::Unimplemented,
            ..Self::invalid(format!("the reference device does not implement {what}"))
        }
    }

    fn unsupported(what: impl Display) -> Self {
        Self {
            problem: Problem::Unsupported,
            ..Self::invalid(format!("the reference device lacks {what}"))
        }
    }

    pub(crate) fn limit(what: impl Display, limit: impl Display) -> Self {
        Self {
            problem: Problem::Unimplemented,
            ..Self::invalid(format!(
                "{what} is past the reference device's limit of {limit}"
            ))
        }
    }

    pub(crate) fn internal(problem: impl Display) -> Self {
        Self {
            problem: Problem::Unimplemented,
            ..Self::invalid(format!(
                "the reference device has made invalid IR: {problem}"
            ))
        }
    }

    /// Blames an instruction, unless one within it has been blamed.
    fn at(self, site: Site) -> Self {
        Self {
            site: self.site.or(Some(site)),
            ..self
        }
    }

    pub(crate) fn explain(self, source: &Source) -> DeviceError {
        let message = format!(
            "{}{}",
            self.message,
            self.site.map(|site| source.place(site)).unwrap_or_default()
        );
        match self.problem {
            Problem::InvalidModule => DeviceError::InvalidModule(message),
            Problem::InvalidJob => DeviceError::InvalidJob(message),
            Problem::Unimplemented => DeviceError::Unresolved(message),
            Problem::Unsupported => DeviceError::Unsupported(message),
        }
    }
}

impl From<Exceeded> for Error {
    fn from(Exceeded { what, limit }: Exceeded) -> Self {
        Self::limit(what, limit)
    }
}

/// One shader of a step, to lower.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub job: &'a Job,
    pub shader: &'a Shader,
    pub arguments: &'a Arguments,
    /// For a kernel with a global size, that size: the most groups that it can have.
    pub groups: [u32; 3],
    pub surroundings: Surroundings,
    pub options: &'a Options,
}

/// What else lowering sees of the step.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Surroundings {
    /// These five are those of a [`Dispatch`].
    group_size: Option<[u32; 3]>,
    subgroup_size: Option<u32>,
    subgroup_choice: SubgroupChoice,
    full_subgroups: bool,
    range: KernelRange,
    samples: u32,
    pub draws_points: bool,
}

impl Surroundings {
    pub(crate) fn of_draw(job: &Job, draw: &Draw) -> Self {
        let topology = draw
            .vertices()
            .map_or(Topology::TriangleList, |it| it.topology);
        let corners = raster::assemble(topology, &[0; 6])
            .next()
            .map(|it| it.count);
        Self {
            group_size: Some([raster::LANES as u32, 1, 1]),
            subgroup_size: None,
            subgroup_choice: SubgroupChoice::Default,
            full_subgroups: false,
            range: KernelRange::default(),
            samples: draw.targets.samples(&job.resources),
            draws_points: corners == Some(1),
        }
    }
}

/// Whether the test turns on a Vulkan feature, whichever structure it names for it.
pub(crate) fn enables(job: &Job, feature: &str) -> bool {
    let mut members = job
        .features
        .iter()
        .filter_map(|name| name.rsplit('.').next());
    members.any(|name| name.starts_with(feature))
}

impl<'a> Request<'a> {
    pub(crate) fn of_dispatch(job: &'a Job, dispatch: &'a Dispatch, options: &'a Options) -> Self {
        Self {
            job,
            shader: &dispatch.shader,
            arguments: &dispatch.arguments,
            groups: dispatch.range.size.unwrap_or(dispatch.groups),
            surroundings: Surroundings {
                group_size: dispatch.group_size,
                subgroup_size: dispatch.subgroup_size,
                subgroup_choice: dispatch.subgroup_choice,
                full_subgroups: dispatch.full_subgroups,
                range: dispatch.range,
                samples: 1,
                draws_points: false,
            },
            options,
        }
    }

    pub(crate) fn of_draw(
        job: &'a Job,
        (draw, shader): (&'a Draw, &'a Shader),
        groups: u32,
        options: &'a Options,
    ) -> Self {
        Self {
            job,
            shader,
            arguments: &draw.arguments,
            groups: [groups, 1, 1],
            surroundings: Surroundings::of_draw(job, draw),
            options,
        }
    }

    /// Settles the sizes of a group and a subgroup, given what the module declares.
    fn shape(&self, group_size: Option<[u32; 3]>, subgroup_size: Option<u32>) -> Result<Shape> {
        let dispatch = self.surroundings;
        if let Some((declared, given)) = group_size
            .zip(dispatch.group_size)
            .filter(|(declared, given)| declared != given)
        {
            return Err(Error::mismatch(format!(
                "the pipeline's GroupSize is {given:?}, but the module declares {declared:?}"
            )));
        }
        let group_size = group_size.or(dispatch.group_size).unwrap_or([1; 3]);
        let invocations = volume(group_size);
        if invocations == 0 {
            return Err(Error::invalid("a group has no invocations"));
        } else if invocations > limits::GROUP_INVOCATIONS {
            return Err(Error::limit(
                format!("a group of {invocations} invocations"),
                limits::GROUP_INVOCATIONS,
            ));
        }
        let subgroup_size = subgroup_size.unwrap_or_else(|| self.subgroup_size(group_size));
        if !subgroup_size.is_power_of_two() || subgroup_size > 128 {
            return Err(Error::mismatch(format!(
                "the subgroup size is {subgroup_size}, and must be a power of two up to 128"
            )));
        }
        Ok(Shape {
            group_size,
            subgroup_size,
            square_quads: false,
        })
    }

    /// The numbers of groups, which are all zero if one is.
    pub(crate) fn groups(&self, shape: &Shape) -> Result<[u32; 3]> {
        let (range, sides) = (self.surroundings.range, shape.group_size);
        let groups = (range.size).map_or(self.groups, |size| {
            [0, 1, 2].map(|it| size[it].div_ceil(sides[it]))
        });
        let whole = [0, 1, 2].map(|it| u64::from(groups[it]) * u64::from(sides[it]));
        (range.dimensions_of(range.size.map_or(whole, |it| it.map(u64::from))))
            .map_err(Error::mismatch)?;
        match volume(groups).saturating_mul(shape.group_invocations().into()) {
            0 => Ok([0; 3]),
            1..=limits::DISPATCH_INVOCATIONS => Ok(groups),
            total => Err(Error::limit(
                format!("a dispatch of {total} invocations"),
                limits::DISPATCH_INVOCATIONS,
            )),
        }
    }

    /// A kernel's global size, if its last groups are smaller than the others.
    pub(crate) fn uneven_size(&self, shape: &Shape) -> Option<[u32; 3]> {
        let is_uneven =
            |size: &[u32; 3]| (0..3).any(|it| !size[it].is_multiple_of(shape.group_size[it]));
        self.surroundings.range.size.filter(is_uneven)
    }

    /// The subgroup size for a module that leaves it open.
    fn subgroup_size(&self, group_size: [u32; 3]) -> u32 {
        self.surroundings
            .subgroup_size
            .or(self.varied_subgroup_size(group_size))
            .unwrap_or(match self.surroundings.subgroup_choice {
                SubgroupChoice::Smallest => 4,
                SubgroupChoice::Largest => 128,
                SubgroupChoice::Default | SubgroupChoice::Varying => {
                    self.options.subgroup_size.unwrap_or(32)
                }
            })
    }

    /// The variation's size, unless the pipeline asks for full subgroups and it cannot give them.
    fn varied_subgroup_size(&self, [width, ..]: [u32; 3]) -> Option<u32> {
        match self.options.variation {
            Some(Variation::SubgroupSize(size)) => {
                (!self.surroundings.full_subgroups || width.is_multiple_of(size)).then_some(size)
            }
            _ => None,
        }
    }

    fn enables(&self, feature: &str) -> bool {
        enables(self.job, feature)
    }
}

pub(crate) fn volume(sizes: [u32; 3]) -> u64 {
    let sizes = sizes.into_iter().map(u64::from);
    sizes.fold(1, u64::saturating_mul)
}

/// A parsed module.
pub(crate) enum Source {
    SpirV(Box<::spirv::Module>),
    Dxil(Box<dxil::Source>),
}

impl Source {
    pub(crate) fn parse(module: &Module) -> Result<Self, DeviceError> {
        let invalid = |error: &dyn Display| DeviceError::InvalidModule(error.to_string());
        match module.target {
            Target::SpirV => Ok(Self::SpirV(Box::new(
                ::spirv::Module::parse(&module.bytes).map_err(|error| invalid(&error))?,
            ))),
            Target::Dxil => Ok(Self::Dxil(Box::new(dxil::Source::parse(&module.bytes)?))),
        }
    }

    pub(crate) fn lower(&self, request: Request) -> Result<Program> {
        match self {
            Self::SpirV(module) => spirv::lower(module, request),
            Self::Dxil(source) => dxil::lower(source, request),
        }
    }

    /// An instruction as the module's listing has it.
    pub(crate) fn describe(&self, site: Site) -> String {
        match self {
            Self::SpirV(module) => module.describe(site.0 as usize),
            Self::Dxil(source) => source.describe(site),
        }
    }

    pub(crate) fn place(&self, site: Site) -> Place {
        let mut lines = self.source_lines(site);
        Place {
            instruction: Some(self.describe(site)),
            index: Some(site.0),
            source: lines.next(),
            calls: lines.collect(),
            ..Place::default()
        }
    }

    /// The line of an instruction, and then those of the calls that lead to it.
    pub(crate) fn source_lines(&self, site: Site) -> impl Iterator<Item = SourceLine> {
        let lines: Box<dyn Iterator<Item = _>> = match self {
            Self::SpirV(module) => Box::new(spirv::source_lines(module, site)),
            Self::Dxil(source) => Box::new(source.source_lines(site)),
        };
        lines.take(crate::limits::CALLS_SHOWN + 1)
    }
}

/// The operations of one specification, and whether the device implements each.
pub struct OperationSet {
    pub name: &'static str,
    pub operations: Vec<(String, bool)>,
}

/// What the device implements, read from the tables that lowering itself uses.
pub fn operations() -> Vec<OperationSet> {
    let mut sets = spirv::operations();
    sets.push(dxil::operations());
    sets
}
