//! Keeps a pipeline's bindings right for a module that has been translated, so that one pipeline
//! serves a whole chain.

use pipeline::device::{Api, DeviceError};
use pipeline::draw::{Draw, Geometry};
use pipeline::job::{
    Arguments, Binding, BindingKind, Descriptor, Job, ModuleId, Register, ResourceId, Step,
};
use pipeline::resource::Resource;

use crate::{Compiled, Target};

/// HLSL has neither the number of groups nor push constants. A translation reads each from a
/// constant buffer.
pub(crate) const GROUP_COUNT: Register = Register {
    space: 255,
    index: 0,
};
pub(crate) const PUSH_CONSTANTS: Register = Register {
    space: 254,
    index: 0,
};
/// Where each binding has a space of its own, those of one set are this far from the next set's.
const SPACES_PER_SET: u32 = 100_000;
/// They start after the spaces of the two constant buffers.
const FIRST_SPACE: u32 = 1000;

/// How a module's resources differ from those that the test's source declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rebinding {
    /// An earlier link wrote SPIR-V, so the test's Vulkan bindings are the ones that count.
    pub(crate) is_from_spirv: bool,
    /// An array takes one Vulkan binding but many registers, and would run into its neighbour.
    pub(crate) has_space_for_each: bool,
    pub(crate) reads_group_count: bool,
    pub(crate) reads_push_constants: bool,
    /// The specialisation constants that have become ordinary ones.
    pub(crate) fixed_constants: Vec<u32>,
}

impl Rebinding {
    /// Where the HLSL has a Vulkan binding.
    pub(crate) fn register(&self, set: u32, binding: u32) -> Option<Register> {
        if !self.has_space_for_each {
            return Some(Register {
                space: set,
                index: binding,
            });
        }
        let within = binding
            .checked_add(FIRST_SPACE)
            .filter(|it| *it < SPACES_PER_SET)?;
        let space = set.checked_mul(SPACES_PER_SET)?.checked_add(within)?;
        Some(Register { space, index: 0 })
    }

    /// Moves Vulkan's bindings to registers. A storage buffer has become a `ByteAddressBuffer`, so
    /// the kinds are left to the shader.
    fn move_to_registers(&self, arguments: &mut Arguments) {
        arguments.root_arguments.clear();
        for binding in &mut arguments.bindings {
            let place = binding.vulkan_binding.take();
            binding.register = place.and_then(|it| self.register(binding.set, it));
            (binding.kind, binding.heap_index) = (None, None);
            for element in &mut binding.elements {
                element.counter = None;
            }
        }
    }
}

impl Compiled {
    /// The API whose bindings the pipeline must give, when the module is executed under `api`.
    pub fn binding_api(&self, api: Api) -> Api {
        match api {
            Api::DirectX if self.history.rebinding.is_from_spirv => Api::Vulkan,
            _ => api,
        }
    }

    /// Fits a job that was made for [`Self::binding_api`] to this module, which is its `module`.
    pub fn complete(&self, job: &mut Job, module: ModuleId) -> Result<(), DeviceError> {
        let (rebinding, is_dxil) = (&self.history.rebinding, self.target == Target::Dxil);
        let unsupported = |why: &str| Err(DeviceError::Unsupported(why.into()));
        for step in &mut job.steps {
            if step.shaders().iter().all(|it| it.module != module) {
                continue;
            }
            let groups = match step {
                Step::Dispatch(dispatch) => dispatch.groups,
                Step::Draw(draw) => {
                    if is_dxil && rebinding.is_from_spirv {
                        name_by_location(draw);
                    }
                    [0; 3]
                }
                Step::Clear(_) | Step::Copy { .. } | Step::Read(_) => continue,
            };
            let Some((shaders, arguments)) = step.shading_mut() else {
                continue;
            };
            // The shaders of a draw share their bindings, which are moved once.
            let is_first = shaders.iter().all(|it| it.module.0 >= module.0);
            let mut own = Vec::from_iter(shaders.iter_mut().filter(|it| it.module == module));
            let mut constants = own.iter().flat_map(|it| &it.specialization);
            if constants.any(|it| rebinding.fixed_constants.contains(&it.id)) {
                return unsupported(
                    "HLSL has no specialization constants, and a RUN line compiles before their values are known",
                );
            } else if !is_dxil && (rebinding.reads_group_count || rebinding.reads_push_constants) {
                return unsupported(
                    "the HLSL reads push constants or the number of groups from a register, which only DXIL has",
                );
            } else if is_dxil && rebinding.is_from_spirv {
                own.iter_mut().for_each(|it| it.entry = None);
                if is_first {
                    rebinding.move_to_registers(arguments);
                }
            }
            if rebinding.reads_group_count {
                let bytes = groups.into_iter().flat_map(u32::to_le_bytes).collect();
                let buffer =
                    constant_buffer(&mut job.resources, "num_workgroups", bytes, GROUP_COUNT);
                arguments.bindings.push(buffer);
            }
            if rebinding.reads_push_constants && !arguments.push_constants.is_empty() {
                let bytes = std::mem::take(&mut arguments.push_constants);
                let buffer = constant_buffer(
                    &mut job.resources,
                    "the push constants",
                    bytes,
                    PUSH_CONSTANTS,
                );
                arguments.bindings.push(buffer);
            }
        }
        Ok(())
    }
}

/// Gives each attribute the semantic that SPIRV-Cross makes of its location.
fn name_by_location(draw: &mut Draw) {
    if let Geometry::Vertices(vertices) = &mut draw.geometry {
        for attribute in &mut vertices.attributes {
            attribute.semantic = Some(format!("TEXCOORD{}", attribute.location));
        }
    }
}

/// Adds a resource of whole 16-byte rows, and gives its binding.
fn constant_buffer(
    resources: &mut Vec<Resource>,
    name: &str,
    mut bytes: Vec<u8>,
    register: Register,
) -> Binding {
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    let resource = Some(ResourceId(resources.len()));
    resources.push(Resource {
        name: name.into(),
        bytes,
        ..Resource::default()
    });
    Binding {
        kind: Some(BindingKind::ConstantBuffer),
        elements: vec![Descriptor {
            resource,
            ..Descriptor::default()
        }],
        register: Some(register),
        ..Binding::default()
    }
}
