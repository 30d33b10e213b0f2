//! What a module declares. offloader needs the kind of each binding, which a short pipeline leaves
//! to the shader.

use std::collections::{HashMap, HashSet};

use dxil::{ResourceClass, ResourceKind, RootParameter};
use pipeline::device::DeviceError;
use pipeline::job::{Access, Binding, BindingKind, Dispatch, Module, Register, Target};
use spirv::{Decoration, Dim, ExecutionModel, GroupSize, ImageType, Op, StorageClass};

use crate::{Result, unsupported};

pub(crate) struct Interface {
    pub(crate) entry: String,
    /// If it is written as numbers.
    pub(crate) group_size: Option<[u32; 3]>,
    pub(crate) root_parameters: Option<Vec<RootParameter>>,
    pub(crate) indexes_a_heap: bool,
    resources: Vec<(Place, Declared)>,
}

enum Place {
    Registers { first: Register, count: u32 },
    Descriptor { set: u32, binding: u32 },
}

#[derive(Clone, Copy)]
pub(crate) struct Declared {
    pub(crate) kind: BindingKind,
    pub(crate) stride: Option<u32>,
    /// It is an image, and not one of two dimensions with one layer and one sample.
    pub(crate) is_other_shape: bool,
}

impl Declared {
    pub(crate) fn of(kind: BindingKind) -> Self {
        Self {
            kind,
            stride: None,
            is_other_shape: false,
        }
    }
}

impl Interface {
    pub(crate) fn of(module: &Module, dispatch: &Dispatch) -> Result<Self> {
        match module.target {
            Target::Dxil => Self::of_dxil(&module.bytes),
            Target::SpirV => Self::of_spirv(&module.bytes, dispatch),
        }
    }

    /// What the module has where `binding` is. Each class of Direct3D has its own registers.
    pub(crate) fn at(&self, binding: &Binding) -> impl Iterator<Item = Declared> {
        let is_there = move |(place, _): &&(Place, Declared)| match *place {
            Place::Registers { first, count } => binding.register.is_some_and(|own| {
                let past = own.index.checked_sub(first.index);
                own.space == first.space && past.is_some_and(|past| past < count)
            }),
            Place::Descriptor { set, binding: own } => {
                (binding.set, binding.vulkan_binding) == (set, Some(own))
            }
        };
        self.resources.iter().filter(is_there).map(|(_, it)| *it)
    }

    fn of_dxil(bytes: &[u8]) -> Result<Self> {
        let module = dxil::Module::read(bytes).map_err(|error| match error {
            dxil::Error::Invalid(why) => DeviceError::InvalidModule(why),
            dxil::Error::Unsupported(_) => DeviceError::Unresolved(error.to_string()),
        })?;
        let ("cs", [entry]) = (module.shader.kind.as_str(), &module.shader.entry_points[..]) else {
            return unsupported(format_args!(
                "a dispatch of a `{}` module",
                module.shader.kind
            ));
        };
        let resources = module.shader.resources.iter().map(|it| {
            let first = Register {
                space: it.space,
                index: it.lower_bound,
            };
            (
                Place::Registers {
                    first,
                    count: it.size,
                },
                in_dxil(it),
            )
        });
        Ok(Self {
            entry: entry.name.clone(),
            group_size: entry.threads,
            indexes_a_heap: entry.indexes_a_heap(),
            resources: resources.collect(),
            root_parameters: module.root_signature.map(|it| it.parameters),
        })
    }

    fn of_spirv(bytes: &[u8], dispatch: &Dispatch) -> Result<Self> {
        let module = spirv::Module::parse(bytes);
        let module = module.map_err(|error| DeviceError::InvalidModule(error.to_string()))?;
        let mut entries = module.entry_points().filter(|it| {
            matches!(it.model, ExecutionModel::GLCompute | ExecutionModel::Kernel)
                && dispatch.entry.as_ref().is_none_or(|name| *name == it.name)
        });
        let (Some(entry), None) = (entries.next(), entries.next()) else {
            let why = "the pipeline does not name exactly one compute entry point of the module";
            return Err(DeviceError::InvalidJob(why.into()));
        };
        let (mut sets, mut bindings, mut buffer_blocks) =
            (HashMap::new(), HashMap::new(), HashSet::new());
        let mut resources = Vec::new();
        for instruction in module
            .instructions()
            .take_while(|it| it.opcode != Op::Function)
        {
            match (instruction.opcode, instruction.operands, instruction.result) {
                (Op::GroupDecorate, ..) => {
                    return unsupported("bindings that a group of decorations gives");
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
                        resources
                            .extend(declared.map(|it| (Place::Descriptor { set, binding }, it)));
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

pub(crate) fn access(class: ResourceClass) -> Access {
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
