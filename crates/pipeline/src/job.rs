//! A job: everything that a device needs to execute one test, whatever format the test had.
//!
//! A job holds no expectations. It says which resources to read back, and when.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::device::{Api, DeviceError};
use crate::draw::{Clear, Draw};
use crate::resource::{Resource, Sampler};
use crate::shader::{Shader, ShaderStage};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    pub modules: Vec<Module>,
    pub resources: Vec<Resource>,
    /// Each step sees everything that the ones before it wrote.
    pub steps: Vec<Step>,
    /// Vulkan features and extensions that the test asks for by name, such as `robustBufferAccess`.
    pub features: Vec<String>,
}

impl crate::Pipeline {
    /// The shaders of every step.
    pub fn shaders(&self) -> impl Iterator<Item = &Shader> {
        self.steps.iter().flat_map(Step::shaders)
    }
}

impl Job {
    /// The entry point that each dispatch names.
    pub fn entries(&self) -> Vec<Option<String>> {
        let entries = self.steps.iter().filter_map(|step| match step {
            Step::Dispatch(dispatch) => Some(dispatch.shader.entry.clone()),
            _ => None,
        });
        entries.collect()
    }

    /// The first module that has the bytes of this one. A job repeats a module for each of its entry
    /// points, and OpenCL's kernels share the variables of their one program.
    pub fn original(&self, module: ModuleId) -> ModuleId {
        let bytes = self.modules.get(module.0).map(|it| &it.bytes);
        let first = self.modules.iter().position(|it| Some(&it.bytes) == bytes);
        first.map_or(module, ModuleId)
    }
}

/// An index into [`Job::resources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResourceId(pub usize);

/// An index into [`Job::modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ModuleId(pub usize);

/// A compiled module, in its binary form.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    pub target: Target,
    pub bytes: Arc<[u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    SpirV,
    Dxil,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Dispatch(Box<Dispatch>),
    Draw(Box<Draw>),
    Clear(Clear),
    /// Copies the whole of one resource over another, from byte `offset` of that one on.
    Copy {
        from: ResourceId,
        to: ResourceId,
        offset: usize,
    },
    /// Adds the resource's present contents to the job's results.
    Read(ResourceId),
}

impl Step {
    /// The shaders that it runs, and what they are given.
    pub fn shading(&self) -> Option<(&[Shader], &Arguments)> {
        match self {
            Self::Dispatch(it) => Some((std::slice::from_ref(&it.shader), &it.arguments)),
            Self::Draw(it) => Some((&it.shaders, &it.arguments)),
            Self::Clear(_) | Self::Copy { .. } | Self::Read(_) => None,
        }
    }

    pub fn shading_mut(&mut self) -> Option<(&mut [Shader], &mut Arguments)> {
        match self {
            Self::Dispatch(it) => Some((std::slice::from_mut(&mut it.shader), &mut it.arguments)),
            Self::Draw(it) => Some((&mut it.shaders, &mut it.arguments)),
            Self::Clear(_) | Self::Copy { .. } | Self::Read(_) => None,
        }
    }

    pub fn shaders(&self) -> &[Shader] {
        self.shading().map_or(&[], |(shaders, _)| shaders)
    }

    /// The resources that it may write.
    pub fn writable(&self) -> Vec<ResourceId> {
        match self {
            Self::Dispatch(dispatch) => dispatch.arguments.writable().collect(),
            Self::Draw(draw) => {
                let targets = draw.targets.all().map(|it| it.resource);
                draw.arguments.writable().chain(targets).collect()
            }
            Self::Clear(clear) => vec![clear.target.resource],
            Self::Copy { to, .. } => vec![*to],
            Self::Read(_) => Vec::new(),
        }
    }
}

/// A compute shader or a kernel, what it is given, and how it is launched.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub struct Dispatch {
    pub shader: Shader,
    pub arguments: Arguments,
    /// It does not apply if there is an `indirect`, or a size in `range`.
    pub groups: [u32; 3],
    /// The buffer whose first three words are the numbers of groups, when the step comes.
    pub indirect: Option<ResourceId>,
    pub range: KernelRange,
    /// Sizes a kernel that declares no size. It must agree with one that is declared.
    pub group_size: Option<[u32; 3]>,
    /// Applies where the module asks for no subgroup size.
    pub subgroup_size: Option<u32>,
    /// Applies where `subgroup_size` is `None` too.
    pub subgroup_choice: SubgroupChoice,
    pub full_subgroups: bool,
}

/// What OpenCL can say of a launch beside its groups.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct KernelRange {
    /// The invocations along each axis. The last group is smaller if they do not fill it.
    pub size: Option<[u32; 3]>,
    /// The global id of the first invocation.
    pub offset: [u32; 3],
    /// `None` is as many as the sizes and the offset need.
    pub dimensions: Option<u32>,
}

impl KernelRange {
    /// The number of dimensions for these global sizes. The error says that they have more.
    pub fn dimensions_of(&self, sizes: [u64; 3]) -> Result<u32, String> {
        let last = (0..3).rfind(|&axis| sizes[axis] != 1 || self.offset[axis] != 0);
        let needed = last.unwrap_or(0) as u32 + 1;
        match self.dimensions {
            Some(given) if given < needed => {
                Err(format!("Dimensions is {given}, and the range has {needed}"))
            }
            given => Ok(given.unwrap_or(needed)),
        }
    }
}

impl Dispatch {
    /// The same dispatch, with the numbers of groups that its indirect buffer now holds.
    pub fn with_indirect_groups(&self, groups: [u32; 3]) -> Result<Self, DeviceError> {
        let limit = crate::limits::INDIRECT_GROUPS;
        match groups.iter().all(|it| *it <= limit) {
            true => Ok(Self {
                groups,
                ..self.clone()
            }),
            false => Err(DeviceError::InvalidJob(format!(
                "an indirect dispatch has {groups:?} groups, and the limit is {limit} each way"
            ))),
        }
    }
}

/// One group of the first module's only entry point, with nothing bound.
impl Default for Dispatch {
    fn default() -> Self {
        Self {
            shader: Shader::new(ShaderStage::Compute, ModuleId(0)),
            arguments: Arguments::default(),
            groups: [1; 3],
            indirect: None,
            range: KernelRange::default(),
            group_size: None,
            subgroup_size: None,
            subgroup_choice: SubgroupChoice::Default,
            full_subgroups: false,
        }
    }
}

/// What the shaders of a dispatch or a draw are given.
#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct Arguments {
    pub bindings: Vec<Binding>,
    pub push_constants: Vec<u8>,
    /// Where those have an [`Address`](crate::address::Address).
    pub pushed_addresses: Vec<usize>,
    /// The buffers that a shader may reach by address, in order.
    pub addressed: Vec<ResourceId>,
    /// The arguments of a DXIL module's own root signature, in order.
    pub root_arguments: Vec<RootArgument>,
}

impl From<Vec<Binding>> for Arguments {
    fn from(bindings: Vec<Binding>) -> Self {
        Self {
            bindings,
            ..Self::default()
        }
    }
}

impl Arguments {
    /// The descriptors of every binding.
    pub fn descriptors(&self) -> impl Iterator<Item = &Descriptor> {
        self.bindings.iter().flat_map(|binding| &binding.elements)
    }

    /// The resources that a shader may write.
    pub fn writable(&self) -> impl Iterator<Item = ResourceId> {
        let bound = self
            .bindings
            .iter()
            .filter(|binding| binding.is_writable())
            .flat_map(|binding| &binding.elements);
        let roots = self
            .root_arguments
            .iter()
            .filter_map(|argument| match argument {
                RootArgument::Descriptor(descriptor) => Some(descriptor),
                _ => None,
            });
        bound
            .chain(roots)
            .flat_map(|descriptor| [descriptor.resource, descriptor.counter])
            .flatten()
            .chain(self.addressed.iter().copied())
    }
}

/// Which of the device's subgroup sizes a dispatch takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SubgroupChoice {
    Default,
    Smallest,
    Largest,
    /// The device may choose.
    Varying,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Specialization {
    pub id: u32,
    /// The value, in little-endian order. A boolean has four bytes.
    pub bytes: Vec<u8>,
}

/// One descriptor or array of descriptors, and where each API finds it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct Binding {
    /// `None` means whichever kind the shader declares there.
    pub kind: Option<BindingKind>,
    pub elements: Vec<Descriptor>,
    /// The Vulkan descriptor set, and the D3D descriptor table.
    pub set: u32,
    pub vulkan_binding: Option<u32>,
    /// The register of the first element.
    pub register: Option<Register>,
    /// The first element's place in D3D's `ResourceDescriptorHeap` or `SamplerDescriptorHeap`.
    pub heap_index: Option<u32>,
    /// A kernel argument that is passed by value takes the resource's bytes. One that points to
    /// local memory takes the resource's size.
    pub kernel_argument: Option<u32>,
}

impl Binding {
    /// Whether the binding says where `api` finds it.
    pub fn serves(&self, api: Api) -> bool {
        match api {
            Api::DirectX => self.register.is_some() || self.heap_index.is_some(),
            Api::Vulkan => self.vulkan_binding.is_some(),
            Api::OpenCl => self.kernel_argument.is_some(),
        }
    }

    /// Whether it may serve any of `count` registers of a class, from `first` on.
    pub fn has_register(&self, class: char, first: Register, count: u32) -> bool {
        let end = |start: u32, count: usize| u64::from(start) + count as u64;
        self.kind.is_none_or(|kind| kind.register_class() == class)
            && self.register.is_some_and(|own| {
                own.space == first.space
                    && u64::from(own.index) < end(first.index, count as usize)
                    && u64::from(first.index) < end(own.index, self.elements.len())
            })
    }

    /// Whether a shader may be able to write through the binding.
    pub fn is_writable(&self) -> bool {
        self.kind.is_none_or(|kind| kind.register_class() == 'u')
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Register {
    pub space: u32,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindingKind {
    ConstantBuffer,
    StructuredBuffer(Access),
    ByteAddressBuffer(Access),
    TexelBuffer(Access),
    Image(Access),
    Sampler,
    CombinedImageSampler,
    AccelerationStructure,
}

impl BindingKind {
    pub const REGISTER_CLASSES: [char; 4] = ['b', 's', 't', 'u'];

    /// The letter of its registers in HLSL.
    pub fn register_class(self) -> char {
        use BindingKind::{ByteAddressBuffer, Image, StructuredBuffer, TexelBuffer};
        match self {
            Self::ConstantBuffer => 'b',
            Self::Sampler => 's',
            StructuredBuffer(Access::ReadWrite)
            | ByteAddressBuffer(Access::ReadWrite)
            | TexelBuffer(Access::ReadWrite)
            | Image(Access::ReadWrite) => 'u',
            _ => 't',
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq)]
pub struct Descriptor {
    pub resource: Option<ResourceId>,
    /// The bytes of a buffer that are bound. `None` binds all of them.
    pub range: Option<Range<u64>>,
    /// The mip level of an image that the shader sees as level 0.
    pub base_level: u32,
    pub sampler: Option<Sampler>,
    /// The four-byte resource that is a D3D buffer's counter. Vulkan binds it separately.
    pub counter: Option<ResourceId>,
    /// For a reserved D3D resource, how many of its 64 KiB tiles have memory.
    pub mapped_tiles: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, PartialEq)]
pub enum RootArgument {
    Constants(ResourceId),
    /// The bindings of the next descriptor set, in order.
    Table,
    Descriptor(Descriptor),
}
