//! Arrays of descriptors. An index that is no constant needs the kind's dynamic indexing, and
//! one that the module marks NonUniform, on the index or on what comes of it, its non-uniform indexing.

use super::{C, Facts, Needs};
use crate::capabilities::facts::Traits;
use crate::id_map::IdMap;
use crate::{Class, Dim, ImageType, Instruction, Op, StorageClass};

/// A kind of descriptor.
struct Descriptor {
    /// Dynamic indexing, and then non-uniform indexing.
    capabilities: [C; 2],
    dynamic_rule: &'static str,
    non_uniform_rule: &'static str,
}

macro_rules! descriptor {
    ($plural:literal, $dynamic:ident $standalone:literal, $non_uniform:ident $runtime:literal) => {
        Descriptor {
            capabilities: [C::$dynamic, C::$non_uniform],
            dynamic_rule: concat!(
                "an array of ",
                $plural,
                " has an index that is no constant (VUID-StandaloneSpirv-",
                stringify!($dynamic),
                "-",
                $standalone,
                ")"
            ),
            non_uniform_rule: concat!(
                "an array of ",
                $plural,
                " has a NonUniform index (VUID-RuntimeSpirv-",
                stringify!($non_uniform),
                "-",
                $runtime,
                ")"
            ),
        }
    };
}

static UNIFORM_BUFFER: Descriptor = descriptor!("uniform buffers",
    UniformBufferArrayDynamicIndexing 10127, UniformBufferArrayNonUniformIndexing 10134);
static SAMPLED_IMAGE: Descriptor = descriptor!("sampled images or samplers",
    SampledImageArrayDynamicIndexing 10128, SampledImageArrayNonUniformIndexing 10135);
static STORAGE_BUFFER: Descriptor = descriptor!("storage buffers",
    StorageBufferArrayDynamicIndexing 10129, StorageBufferArrayNonUniformIndexing 10136);
static STORAGE_IMAGE: Descriptor = descriptor!("storage images",
    StorageImageArrayDynamicIndexing 10130, StorageImageArrayNonUniformIndexing 10137);
static INPUT_ATTACHMENT: Descriptor = descriptor!("input attachments",
    InputAttachmentArrayDynamicIndexing 10131, InputAttachmentArrayNonUniformIndexing 10138);
static UNIFORM_TEXEL_BUFFER: Descriptor = descriptor!("uniform texel buffers",
    UniformTexelBufferArrayDynamicIndexing 10132, UniformTexelBufferArrayNonUniformIndexing 10139);
static STORAGE_TEXEL_BUFFER: Descriptor = descriptor!("storage texel buffers",
    StorageTexelBufferArrayDynamicIndexing 10133, StorageTexelBufferArrayNonUniformIndexing 10140);

/// Follows pointers and handles from the access chain that chose their descriptor.
pub(super) struct Tracker<'a> {
    facts: &'a Facts<'a>,
    /// For each value that came through a dynamic index: the kind, and that access chain's index.
    chosen: IdMap<(&'static Descriptor, usize)>,
    /// Values computed from constants alone, which an optimiser would have folded.
    folded: IdMap<()>,
    /// With descriptor heaps any index may be non-uniform, and what that needs is in doubt.
    has_heaps: bool,
}

impl<'a> Tracker<'a> {
    pub(super) fn new(facts: &'a Facts<'a>) -> Self {
        Self {
            facts,
            chosen: facts.module.id_map(),
            folded: facts.module.id_map(),
            has_heaps: (facts.module.capabilities()).any(|it| it == C::DescriptorHeapEXT),
        }
    }

    pub(super) fn apply(&mut self, instruction: Instruction, needs: &mut Needs) -> Option<()> {
        let (facts, result) = (self.facts, instruction.result?);
        match (instruction.opcode, instruction.operands) {
            (Op::Variable, _) => {
                let pointer = facts.pointer(result)?;
                let is_resource = matches!(
                    pointer.class,
                    StorageClass::UniformConstant
                        | StorageClass::Uniform
                        | StorageClass::StorageBuffer
                );
                if is_resource
                    && facts.module.definition(pointer.pointee?)?.opcode == Op::TypeRuntimeArray
                {
                    needs.require(
                        &[C::RuntimeDescriptorArray],
                        "an array of resources sized at run time needs it",
                    );
                }
            }
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                self.inherit(result, *base, needs);
                let pointer = facts.pointer(*base)?;
                self.index(result, pointer.class, pointer.pointee?, indices, needs);
            }
            (
                Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR,
                [pointee, base, indices @ ..],
            ) => {
                self.inherit(result, *base, needs);
                self.index(
                    result,
                    facts.pointer(*base)?.class,
                    *pointee,
                    indices,
                    needs,
                );
            }
            // What is loaded from a buffer is data, and no longer the resource.
            (Op::Load, &[pointer, ..])
                if facts.pointer(pointer)?.class == StorageClass::UniformConstant =>
            {
                self.inherit(result, pointer, needs);
            }
            (Op::CopyObject | Op::Image | Op::ImageTexelPointer, &[source, ..]) => {
                self.inherit(result, source, needs)
            }
            (Op::SampledImage, sources) => sources
                .iter()
                .for_each(|&source| self.inherit(result, source, needs)),
            _ => {}
        }
        let is_arithmetic = instruction.opcode == Op::CopyObject
            || matches!(
                instruction.opcode.class(),
                Class::Arithmetic | Class::Bit | Class::Conversion
            );
        if is_arithmetic && instruction.operands.iter().all(|&id| self.is_constant(id)) {
            self.folded.get_or_default(result);
        }
        Some(())
    }

    fn is_constant(&self, id: u32) -> bool {
        self.folded.contains(id) || self.facts.module.is_constant(id)
    }

    fn inherit(&mut self, result: u32, source: u32, needs: &mut Needs) {
        if let Some(&choice) = self.chosen.get(source) {
            self.chosen.get_or_insert_with(result, || choice);
            self.check_uniformity(result, choice, needs);
        }
    }

    fn check_uniformity(
        &self,
        id: u32,
        (descriptor, chain): (&'static Descriptor, usize),
        needs: &mut Needs,
    ) {
        if self.facts.traits(id).has(Traits::NON_UNIFORM) {
            let at = std::mem::replace(&mut needs.at, chain);
            needs.require(&descriptor.capabilities[1..], descriptor.non_uniform_rule);
            needs.at = at;
        }
    }

    fn index(
        &mut self,
        result: u32,
        class: StorageClass,
        mut pointee: u32,
        indices: &[u32],
        needs: &mut Needs,
    ) -> Option<()> {
        let module = self.facts.module;
        let descriptor = self.descriptor(class, self.facts.element(pointee))?;
        for &index in indices {
            let array = module
                .definition(pointee)
                .filter(|t| matches!(t.opcode, Op::TypeArray | Op::TypeRuntimeArray))?;
            pointee = array.operands[0];
            if !module.is_constant(index) {
                needs.tolerate(&descriptor.capabilities);
            }
            if self.is_constant(index) || self.has_heaps {
                continue;
            }
            // Vulkan's rules, read literally, want dynamic indexing beside non-uniform indexing.
            // SPIR-V's own text does not.
            needs.require(&descriptor.capabilities, descriptor.dynamic_rule);
            needs.advise(&descriptor.capabilities[..1], descriptor.dynamic_rule);
            let choice = *self
                .chosen
                .get_or_insert_with(result, || (descriptor, needs.at));
            self.check_uniformity(index, choice, needs);
            self.check_uniformity(result, choice, needs);
        }
        Some(())
    }

    fn descriptor(&self, class: StorageClass, element: u32) -> Option<&'static Descriptor> {
        let (module, traits) = (self.facts.module, self.facts.traits(element));
        match class {
            StorageClass::Uniform if traits.has(Traits::BUFFER_BLOCK) => Some(&STORAGE_BUFFER),
            StorageClass::Uniform if traits.has(Traits::BLOCK) => Some(&UNIFORM_BUFFER),
            StorageClass::StorageBuffer if traits.has(Traits::BLOCK) => Some(&STORAGE_BUFFER),
            StorageClass::UniformConstant => {
                let handle = module.definition(element)?;
                let image = ImageType::of(match handle.opcode {
                    Op::TypeSampler => return Some(&SAMPLED_IMAGE),
                    Op::TypeSampledImage => module.definition(handle.operands[0])?,
                    _ => handle,
                })?;
                Some(match (image.dim, image.storage) {
                    (Dim::SubpassData, _) => &INPUT_ATTACHMENT,
                    (Dim::Buffer, true) => &STORAGE_TEXEL_BUFFER,
                    (Dim::Buffer, false) => &UNIFORM_TEXEL_BUFFER,
                    (_, true) => &STORAGE_IMAGE,
                    (_, false) => &SAMPLED_IMAGE,
                })
            }
            _ => None,
        }
    }
}
