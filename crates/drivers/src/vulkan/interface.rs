//! The descriptors and memory that a shader uses, and whether they are within the device's limits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use ash::vk::{self, DescriptorType};
use pipeline::device::DeviceError;
use pipeline::job::Descriptor;
use spirv::{Decoration, Dim, ImageType, Instruction, Op, StorageClass};

use super::access::{Operands, Operation, operations};
use crate::reflect::Entry;
use crate::{Result, within};

/// A set and a binding.
pub(super) type Place = (u32, u32);

pub(super) type Slots<'a> = BTreeMap<Place, Slot<'a>>;

/// A binding that the shader uses, with the step's descriptors for it.
pub(super) struct Slot<'a> {
    pub ty: DescriptorType,
    pub image: Option<ImageType>,
    pub elements: &'a [Descriptor],
    pub accesses: BTreeSet<Access>,
    /// For input attachments, the index of the first in the subpass.
    pub first_attachment: Option<u32>,
}

/// The descriptors at `other` that a shader may pair with `own`, which is at `place`. An image and
/// a sampler that are combined in one descriptor pair only with each other.
pub(super) fn partners<'a>(
    slots: &'a Slots,
    other: Place,
    (place, own): (Place, &'a Descriptor),
) -> &'a [Descriptor] {
    if other == place {
        std::slice::from_ref(own)
    } else {
        slots[&other].elements
    }
}

/// Something that the shader may do with the images of a slot.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Access {
    pub operation: Operation,
    pub operands: Operands,
    pub declared: ImageType,
    /// Where the sampler may be, if the operation takes one.
    pub samplers: BTreeSet<Place>,
}

/// The shader decides each descriptor's type. Whatever it does not use is left unbound.
pub(super) fn slots<'a>(
    entries: &[Entry<'a>],
    limits: &vk::PhysicalDeviceLimits,
) -> Result<Slots<'a>> {
    let mut slots = Slots::new();
    entries
        .iter()
        .try_for_each(|entry| add_slots(entry, &mut slots))?;
    check_limits(&slots, limits).map(|()| slots)
}

fn add_slots<'a>(entry: &Entry<'a>, slots: &mut Slots<'a>) -> Result<()> {
    let bindings = entry.arguments.bindings.iter();
    let bindings: HashMap<_, _> = bindings
        .filter_map(|binding| Some(((binding.set, binding.vulkan_binding?), &binding.elements)))
        .collect();
    let mut handles = HashMap::new();
    for variable in entry.variables() {
        let class = StorageClass(variable.operands[0]);
        let id = variable.result.unwrap_or_default();
        match class {
            StorageClass::UniformConstant | StorageClass::Uniform | StorageClass::StorageBuffer => {
            }
            StorageClass::PushConstant if entry.arguments.push_constants.is_empty() => {
                return Err(DeviceError::InvalidJob(
                    "the module uses push constants, and the pipeline has none".to_owned(),
                ));
            }
            _ => continue,
        }
        let name = || entry.module.describe_id(id);
        let place = entry
            .decoration(id, Decoration::DescriptorSet)
            .zip(entry.decoration(id, Decoration::Binding));
        let (set, binding) = place.ok_or_else(|| {
            DeviceError::InvalidModule(format!("{} has no descriptor set or binding", name()))
        })?;
        let invalid = |problem: &str| {
            DeviceError::InvalidJob(format!(
                "the module uses {} at binding {binding} of set {set}, {problem}",
                name()
            ))
        };
        let elements = bindings
            .get(&(set, binding))
            .ok_or_else(|| invalid("where the pipeline binds nothing"))?;
        let mut ty = contents(entry, variable)?;
        if matches!(ty.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            let length = ty
                .operands
                .get(1)
                .and_then(|length| entry.constant(*length))
                .unwrap_or(1);
            if elements.len() < length as usize {
                return Err(invalid(&format!(
                    "as an array of {length}, and the pipeline binds {}",
                    elements.len()
                )));
            }
            ty = entry.definition(ty.operands[0])?;
        }
        let (ty, image) = descriptor_type(entry, class, ty)?;
        if class == StorageClass::UniformConstant {
            handles.insert(id, ((set, binding), image));
        }
        let slot = slots.entry((set, binding)).or_insert(Slot {
            ty,
            image,
            elements,
            accesses: BTreeSet::new(),
            first_attachment: entry.decoration(id, Decoration::InputAttachmentIndex),
        });
        if slot.ty != ty {
            let is_part = |ty| {
                [
                    DescriptorType::SAMPLER,
                    DescriptorType::SAMPLED_IMAGE,
                    DescriptorType::COMBINED_IMAGE_SAMPLER,
                ]
                .contains(&ty)
            };
            if !is_part(slot.ty) || !is_part(ty) {
                return Err(invalid("where it also has another kind of descriptor"));
            }
            (slot.ty, slot.image) = (DescriptorType::COMBINED_IMAGE_SAMPLER, slot.image.or(image));
        }
    }
    if !handles.is_empty() {
        add_accesses(entry, &handles, slots);
    }
    Ok(())
}

/// `handles` has the variables of images, each with its type, and of samplers.
fn add_accesses(
    entry: &Entry,
    handles: &HashMap<u32, (Place, Option<ImageType>)>,
    slots: &mut Slots,
) {
    for (operation, operands, origins) in operations(entry) {
        let variables = || origins.iter().filter_map(|id| handles.get(id).copied());
        let separate: BTreeSet<_> = variables()
            .filter_map(|(place, image)| image.is_none().then_some(place))
            .collect();
        for (place, image) in variables() {
            let (Some(declared), Some(slot)) = (image, slots.get_mut(&place)) else {
                continue;
            };
            let is_combined =
                separate.is_empty() && slot.ty == DescriptorType::COMBINED_IMAGE_SAMPLER;
            slot.accesses.insert(Access {
                operation,
                operands,
                declared,
                samplers: if is_combined {
                    [place].into()
                } else {
                    separate.clone()
                },
            });
        }
    }
}

/// The type that a variable holds.
pub(super) fn contents<'a>(
    entry: &Entry<'a>,
    variable: Instruction<'a>,
) -> Result<Instruction<'a>> {
    let pointer = entry.definition(variable.result_type.unwrap_or_default())?;
    let holder = if pointer.opcode == Op::TypePointer {
        pointer
    } else {
        variable
    };
    entry.definition(holder.operands.get(1).copied().unwrap_or_default())
}

fn descriptor_type(
    entry: &Entry,
    class: StorageClass,
    ty: Instruction,
) -> Result<(DescriptorType, Option<ImageType>)> {
    let is_buffer_block = ty
        .result
        .and_then(|id| entry.decoration(id, Decoration::BufferBlock))
        .is_some();
    let image = ImageType::of(if ty.opcode == Op::TypeSampledImage {
        entry.definition(ty.operands[0])?
    } else {
        ty
    });
    let descriptor = match (class, image) {
        (StorageClass::Uniform, _) if !is_buffer_block => DescriptorType::UNIFORM_BUFFER,
        (StorageClass::Uniform | StorageClass::StorageBuffer, _) => DescriptorType::STORAGE_BUFFER,
        (
            _,
            Some(ImageType {
                dim: Dim::Buffer,
                storage: true,
                ..
            }),
        ) => DescriptorType::STORAGE_TEXEL_BUFFER,
        (
            _,
            Some(ImageType {
                dim: Dim::Buffer, ..
            }),
        ) => DescriptorType::UNIFORM_TEXEL_BUFFER,
        (_, Some(_)) if ty.opcode == Op::TypeSampledImage => DescriptorType::COMBINED_IMAGE_SAMPLER,
        (_, Some(image)) if image.dim == Dim::SubpassData => DescriptorType::INPUT_ATTACHMENT,
        (_, Some(ImageType { storage: true, .. })) => DescriptorType::STORAGE_IMAGE,
        (_, Some(_)) => DescriptorType::SAMPLED_IMAGE,
        _ if ty.opcode == Op::TypeSampler => DescriptorType::SAMPLER,
        _ if ty.opcode == Op::TypeAccelerationStructureKHR => {
            DescriptorType::ACCELERATION_STRUCTURE_KHR
        }
        _ => {
            return Err(DeviceError::Unsupported(format!(
                "a pipeline cannot bind an {}",
                ty.opcode
            )));
        }
    };
    Ok((descriptor, image))
}

fn check_limits(slots: &Slots, limits: &vk::PhysicalDeviceLimits) -> Result<()> {
    use DescriptorType as D;
    let count = |types: &[D]| {
        slots
            .values()
            .filter(|slot| types.contains(&slot.ty))
            .map(|slot| slot.elements.len() as u64)
            .sum()
    };
    let uses = [
        (
            "maxBoundDescriptorSets",
            slots
                .keys()
                .last()
                .map_or(0, |(set, _)| u64::from(*set) + 1),
            limits.max_bound_descriptor_sets,
        ),
        (
            "maxPerStageDescriptorStorageBuffers",
            count(&[D::STORAGE_BUFFER]),
            limits.max_per_stage_descriptor_storage_buffers,
        ),
        (
            "maxPerStageDescriptorUniformBuffers",
            count(&[D::UNIFORM_BUFFER]),
            limits.max_per_stage_descriptor_uniform_buffers,
        ),
        (
            "maxPerStageDescriptorSamplers",
            count(&[D::SAMPLER, D::COMBINED_IMAGE_SAMPLER]),
            limits.max_per_stage_descriptor_samplers,
        ),
        (
            "maxPerStageDescriptorSampledImages",
            count(&[
                D::SAMPLED_IMAGE,
                D::COMBINED_IMAGE_SAMPLER,
                D::UNIFORM_TEXEL_BUFFER,
            ]),
            limits.max_per_stage_descriptor_sampled_images,
        ),
        (
            "maxPerStageDescriptorStorageImages",
            count(&[D::STORAGE_IMAGE, D::STORAGE_TEXEL_BUFFER]),
            limits.max_per_stage_descriptor_storage_images,
        ),
        (
            "maxPerStageDescriptorInputAttachments",
            count(&[D::INPUT_ATTACHMENT]),
            limits.max_per_stage_descriptor_input_attachments,
        ),
        (
            "maxSamplerAllocationCount",
            count(&[D::SAMPLER, D::COMBINED_IMAGE_SAMPLER]),
            limits.max_sampler_allocation_count,
        ),
        (
            "maxPerStageResources",
            (slots.values().filter(|slot| slot.ty != D::SAMPLER))
                .map(|slot| slot.elements.len() as u64)
                .sum(),
            limits.max_per_stage_resources,
        ),
    ];
    (uses.into_iter()).try_for_each(|(name, used, limit)| within(name, used, limit))
}

/// Checks a dispatch of `groups` groups, each of this size.
pub(super) fn check_groups(
    entry: &Entry,
    size: [u32; 3],
    groups: [u32; 3],
    limits: &vk::PhysicalDeviceLimits,
) -> Result<()> {
    let (size, variables) = (size.map(u64::from), entry.variables().into_iter());
    let shared = variables.filter(|it| StorageClass(it.operands[0]) == StorageClass::Workgroup);
    let shared = shared
        .map(|it| contents(entry, it))
        .collect::<Result<Vec<_>>>()?;
    let mut uses = vec![
        (
            "maxComputeWorkGroupInvocations",
            size.into_iter().fold(1, u64::saturating_mul),
            limits.max_compute_work_group_invocations,
        ),
        (
            "maxComputeSharedMemorySize",
            shared_bytes(entry, &shared),
            limits.max_compute_shared_memory_size,
        ),
    ];
    for (axis, size) in size.into_iter().enumerate() {
        uses.push((
            "maxComputeWorkGroupSize",
            size,
            limits.max_compute_work_group_size[axis],
        ));
        uses.push((
            "maxComputeWorkGroupCount",
            groups[axis].into(),
            limits.max_compute_work_group_count[axis],
        ));
    }
    uses.into_iter()
        .try_for_each(|(name, used, limit)| within(name, used, limit))
}

/// The least memory that variables of these types need: padding is the driver's choice.
fn shared_bytes(entry: &Entry, types: &[Instruction]) -> u64 {
    let mut sizes = HashMap::new();
    let last = types.iter().map(|ty| ty.index + 1).max().unwrap_or(0);
    for instruction in entry.module.instructions().take(last) {
        let size_of = |id: &u32| sizes.get(&Some(*id)).copied().unwrap_or(0_u64);
        let size = match (instruction.opcode, instruction.operands) {
            (Op::TypeBool, _) => 4,
            (Op::TypeInt | Op::TypeFloat, [width, ..]) => u64::from(width / 8),
            (Op::TypeVector | Op::TypeMatrix, [element, count]) => {
                size_of(element).saturating_mul((*count).into())
            }
            (Op::TypeArray, [element, length]) => {
                size_of(element).saturating_mul(entry.constant(*length).unwrap_or(1).into())
            }
            (Op::TypeStruct, members) => members.iter().map(size_of).fold(0, u64::saturating_add),
            _ => continue,
        };
        sizes.insert(instruction.result, size);
    }
    let sizes = types.iter().filter_map(|ty| sizes.get(&ty.result).copied());
    // Blocks with an explicit layout lie over each other.
    match entry
        .module
        .capabilities()
        .any(|capability| capability == spirv::Capability::WorkgroupMemoryExplicitLayoutKHR)
    {
        true => sizes.max().unwrap_or(0),
        false => sizes.fold(0, u64::saturating_add),
    }
}
