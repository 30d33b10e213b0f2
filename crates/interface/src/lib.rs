//! The resources that a shader declares, whether it is SPIR-V or DXIL. A short pipeline
//! leaves the kind of each binding to the shader.

mod unbound;

use std::collections::{HashMap, HashSet};

use dxil::{ResourceClass, ResourceKind, RootParameter};
use pipeline::device::DeviceError;
use pipeline::job::{Access, Binding, BindingKind, Module, Register, Target};
use pipeline::shader::{Entry, Shader, ShaderStage};
use spirv::{Decoration, Dim, GroupSize, ImageType, Op, StorageClass};

pub use unbound::unbound;

type Result<T> = std::result::Result<T, DeviceError>;

pub struct Interface {
    pub entry: String,
    /// If it is written as numbers.
    pub group_size: Option<[u32; 3]>,
    pub root_parameters: Option<Vec<RootParameter>>,
    pub indexes_a_heap: bool,
    resources: Vec<Resource>,
}

struct Resource {
    place: Place,
    declared: Declared,
    name: Option<String>,
    /// Some function of the module refers to it.
    is_used: bool,
}

enum Place {
    Registers { first: Register, count: u32 },
    Descriptor { set: u32, binding: u32 },
}

#[derive(Clone, Copy)]
pub struct Declared {
    pub kind: BindingKind,
    pub stride: Option<u32>,
    /// It is an image, and not one of two dimensions with one layer and one sample.
    pub is_other_shape: bool,
}

impl Declared {
    pub fn of(kind: BindingKind) -> Self {
        Self {
            kind,
            stride: None,
            is_other_shape: false,
        }
    }
}

impl Interface {
    pub fn of(module: &Module, shader: &Shader) -> Result<Self> {
        match module.target {
            Target::Dxil => Self::of_dxil(&module.bytes, shader.stage),
            Target::SpirV => Self::of_spirv(&module.bytes, shader),
        }
    }

    /// Adds what another shader of the same draw declares.
    pub fn absorb(&mut self, other: Self) {
        self.resources.extend(other.resources);
        self.indexes_a_heap |= other.indexes_a_heap;
        self.root_parameters = self.root_parameters.take().or(other.root_parameters);
    }

    /// What the module has where `binding` is. Each class of Direct3D has its own registers.
    pub fn at(&self, binding: &Binding) -> impl Iterator<Item = Declared> {
        let is_there = move |resource: &&Resource| match resource.place {
            Place::Registers { first, count } => binding.register.is_some_and(|own| {
                let past = own.index.checked_sub(first.index);
                own.space == first.space && past.is_some_and(|past| past < count)
            }),
            Place::Descriptor { set, binding: own } => {
                (binding.set, binding.vulkan_binding) == (set, Some(own))
            }
        };
        self.resources.iter().filter(is_there).map(|it| it.declared)
    }

    fn of_dxil(bytes: &[u8], stage: ShaderStage) -> Result<Self> {
        let module = dxil::Module::read(bytes).map_err(|error| match error {
            dxil::Error::Invalid(why) => DeviceError::InvalidModule(why),
            dxil::Error::Unsupported(_) => DeviceError::Unresolved(error.to_string()),
        })?;
        let (true, [entry]) = (
            module.shader.kind == stage.profile(),
            &module.shader.entry_points[..],
        ) else {
            let why = format!(
                "a `{}` module is no single {stage} shader",
                module.shader.kind
            );
            return Err(DeviceError::Unsupported(why));
        };
        let resources = module.shader.resources.iter().map(|it| {
            let first = Register {
                space: it.space,
                index: it.lower_bound,
            };
            Resource {
                place: Place::Registers {
                    first,
                    count: it.size,
                },
                declared: in_dxil(it),
                name: Some(it.name.clone()).filter(|name| !name.is_empty()),
                is_used: true,
            }
        });
        Ok(Self {
            entry: entry.name.clone(),
            group_size: entry.threads,
            indexes_a_heap: entry.indexes_a_heap(),
            resources: resources.collect(),
            root_parameters: module.root_signature.map(|it| it.parameters),
        })
    }

    fn of_spirv(bytes: &[u8], shader: &Shader) -> Result<Self> {
        let module = spirv::Module::parse(bytes);
        let module = module.map_err(|error| DeviceError::InvalidModule(error.to_string()))?;
        let mut entries = module.entry_points().filter(|it| {
            ShaderStage::of_execution_model(it.model.0) == Some(shader.stage)
                && shader.entry.as_ref().is_none_or(|name| *name == it.name)
        });
        let (Some(entry), None) = (entries.next(), entries.next()) else {
            let why = format!(
                "the pipeline does not name exactly one {} entry point of the module",
                shader.stage
            );
            return Err(DeviceError::InvalidJob(why));
        };
        let (mut sets, mut bindings, mut buffer_blocks) =
            (HashMap::new(), HashMap::new(), HashSet::new());
        let mut resources = Vec::new();
        let code = module
            .instructions()
            .skip_while(|it| it.opcode != Op::Function);
        let operands = code.flat_map(|it| module.operands(it).map_while(|it| it.ok()));
        let used: HashSet<_> = operands.filter_map(|it| it.id()).collect();
        for instruction in module
            .instructions()
            .take_while(|it| it.opcode != Op::Function)
        {
            match (instruction.opcode, instruction.operands, instruction.result) {
                (Op::GroupDecorate, ..) => {
                    let why = "bindings that a group of decorations gives are not read";
                    return Err(DeviceError::Unsupported(why.into()));
                }
                (Op::Decorate, &[id, decoration, ref rest @ ..], _) => {
                    match (Decoration(decoration), rest) {
                        (Decoration::DescriptorSet, &[set]) => _ = sets.insert(id, set),
                        (Decoration::Binding, &[binding]) => _ = bindings.insert(id, binding),
                        (Decoration::BufferBlock, _) => _ = buffer_blocks.insert(id),
                        _ => {}
                    }
                }
                (Op::Variable | Op::UntypedVariableKHR, _, Some(id)) => {
                    if let Some((&set, &binding)) = sets.get(&id).zip(bindings.get(&id)) {
                        let declared = in_spirv(&module, instruction, &buffer_blocks);
                        resources.extend(declared.map(|declared| Resource {
                            place: Place::Descriptor { set, binding },
                            declared,
                            name: Some(module.describe_id(id)),
                            is_used: used.contains(&id),
                        }));
                    }
                }
                _ => {}
            }
        }
        Ok(Self {
            group_size: match module.group_size(entry.function) {
                Some(GroupSize::Literals(sizes)) => sizes.try_into().ok(),
                _ => None,
            },
            entry: entry.name,
            root_parameters: None,
            indexes_a_heap: false,
            resources,
        })
    }
}

/// The entry points of a module that can be read.
pub fn entries(module: &Module) -> Vec<Entry> {
    let entry = |name, stage: Option<ShaderStage>| {
        Some(Entry {
            name,
            stage: stage?,
        })
    };
    match module.target {
        Target::SpirV => spirv::Module::parse(&module.bytes).map_or(Vec::new(), |module| {
            let all = module.entry_points();
            all.filter_map(|it| entry(it.name, ShaderStage::of_execution_model(it.model.0)))
                .collect()
        }),
        Target::Dxil => dxil::Module::read(&module.bytes).map_or(Vec::new(), |module| {
            let (stage, all) = (
                ShaderStage::of_profile(&module.shader.kind),
                module.shader.entry_points,
            );
            all.into_iter()
                .filter_map(|it| entry(it.name, stage))
                .collect()
        }),
    }
}

pub fn access(class: ResourceClass) -> Access {
    match class {
        ResourceClass::Uav => Access::ReadWrite,
        _ => Access::ReadOnly,
    }
}

fn in_dxil(resource: &dxil::Resource) -> Declared {
    let access = access(resource.class);
    let kind = match resource.kind {
        ResourceKind::CBuffer => BindingKind::ConstantBuffer,
        ResourceKind::Sampler => BindingKind::Sampler,
        ResourceKind::AccelerationStructure => BindingKind::AccelerationStructure,
        ResourceKind::StructuredBuffer => BindingKind::StructuredBuffer(access),
        ResourceKind::RawBuffer => BindingKind::ByteAddressBuffer(access),
        ResourceKind::TypedBuffer => BindingKind::TexelBuffer(access),
        _ => BindingKind::Image(access),
    };
    Declared {
        kind,
        stride: resource.stride,
        is_other_shape: kind == BindingKind::Image(access)
            && resource.kind != ResourceKind::Texture2D,
    }
}

fn in_spirv(
    module: &spirv::Module,
    variable: spirv::Instruction<'_>,
    buffer_blocks: &HashSet<u32>,
) -> Option<Declared> {
    let inner = |ty: spirv::Instruction<'_>, at: usize| module.definition(*ty.operands.get(at)?);
    let class = StorageClass(*variable.operands.first()?);
    let storage = Declared::of(BindingKind::StructuredBuffer(Access::ReadWrite));
    if class == StorageClass::StorageBuffer {
        return Some(storage);
    }
    let mut ty = match variable.opcode {
        Op::Variable => inner(module.definition(variable.result_type?)?, 1)?,
        _ => inner(variable, 1)?,
    };
    if matches!(ty.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
        ty = inner(ty, 0)?;
    }
    let image = match ty.opcode {
        Op::TypeStruct if buffer_blocks.contains(&ty.result?) => return Some(storage),
        Op::TypeStruct => return Some(Declared::of(BindingKind::ConstantBuffer)),
        Op::TypeSampler => return Some(Declared::of(BindingKind::Sampler)),
        Op::TypeAccelerationStructureKHR => {
            return Some(Declared::of(BindingKind::AccelerationStructure));
        }
        Op::TypeSampledImage => ImageType::of(inner(ty, 0)?)?,
        _ => ImageType::of(ty)?,
    };
    let access = if image.storage {
        Access::ReadWrite
    } else {
        Access::ReadOnly
    };
    Some(match (image.dim, ty.opcode) {
        (Dim::Buffer, _) => Declared::of(BindingKind::TexelBuffer(access)),
        (dim, opcode) => Declared {
            is_other_shape: dim != Dim::Dim2D || image.arrayed || image.multisampled,
            ..Declared::of(match opcode {
                Op::TypeSampledImage => BindingKind::CombinedImageSampler,
                _ => BindingKind::Image(access),
            })
        },
    })
}
