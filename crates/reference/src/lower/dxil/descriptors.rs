//! Finds the descriptors at a shader's registers: by the module's root signature if the pipeline
//! gives all of its arguments, else by the registers that the pipeline names.

use dxil::{ResourceClass, RootParameter, RootSignature, StaticSampler};
use pipeline::job::{Access, Arguments, Binding, BindingKind, Descriptor, RootArgument};
use pipeline::resource::{AddressMode, Border, Comparison, Filter, Sampler};

use crate::limits;
use crate::lower::{Error, Result};

/// A descriptor, as one register or one place in a heap has it.
#[derive(Clone)]
pub(super) struct Slot {
    pub descriptor: Descriptor,
    pub kind: Option<BindingKind>,
    /// It is a bare address in the root signature, and so has no bounds to check against.
    pub is_address: bool,
}

impl Slot {
    fn of(binding: &Binding) -> impl Iterator<Item = Self> {
        binding.elements.iter().map(|descriptor| Self {
            descriptor: descriptor.clone(),
            kind: binding.kind,
            is_address: false,
        })
    }

    fn bare(descriptor: Descriptor) -> Self {
        Self {
            descriptor,
            kind: None,
            is_address: false,
        }
    }

    pub(super) fn serves(&self, class: ResourceClass) -> bool {
        use BindingKind::*;
        match self.kind {
            None | Some(CombinedImageSampler) if class == ResourceClass::Sampler => {
                self.descriptor.sampler.is_some()
            }
            None => self.descriptor.resource.is_some(),
            Some(CombinedImageSampler | AccelerationStructure) => class == ResourceClass::Srv,
            Some(Sampler) => class == ResourceClass::Sampler,
            Some(ConstantBuffer) => class == ResourceClass::ConstantBuffer,
            Some(
                StructuredBuffer(access)
                | ByteAddressBuffer(access)
                | TexelBuffer(access)
                | Image(access),
            ) => {
                class
                    == if access == Access::ReadOnly {
                        ResourceClass::Srv
                    } else {
                        ResourceClass::Uav
                    }
            }
        }
    }
}

/// Consecutive registers that the shader declares as one resource or array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Registers {
    pub class: ResourceClass,
    pub space: u32,
    pub first: u32,
    pub last: u32,
}

impl std::fmt::Display for Registers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "register({}{}, space{})",
            ['t', 'u', 'b', 's'][self.class as usize],
            self.first,
            self.space
        )
    }
}

/// A slot for each of `wanted`, up to the last that has a descriptor.
pub(super) fn at_registers(
    given: &Arguments,
    signature: Option<&RootSignature>,
    wanted: Registers,
) -> Result<Vec<Option<Slot>>> {
    let mut found = Vec::new();
    let mut add = |space, first: u32, slots: &mut dyn Iterator<Item = Slot>| {
        let numbered = (first..=wanted.last).zip(slots).filter(|(register, slot)| {
            space == wanted.space && *register >= wanted.first && slot.serves(wanted.class)
        });
        found.extend(numbered.map(|(register, slot)| (register - wanted.first, slot)));
    };
    // Descriptor sets are the arguments of a signature that has only tables. The default bindings
    // name no kinds, and form no tables.
    let is_table = |parameter: &RootParameter| matches!(parameter, RootParameter::Table(_));
    let by_signature = signature.filter(|signature| {
        !given.root_arguments.is_empty()
            || signature.parameters.iter().all(is_table)
                && (given.bindings.iter()).all(|binding| binding.kind.is_some())
    });
    if let Some(signature) = by_signature {
        let mut arguments = given.root_arguments.iter();
        let mut set = 0;
        for (number, parameter) in signature.parameters.iter().enumerate() {
            match (parameter, arguments.next().unwrap_or(&RootArgument::Table)) {
                (RootParameter::Table(ranges), RootArgument::Table) => {
                    for range in ranges.iter().filter(|range| range.class == wanted.class) {
                        let in_heap = |binding: &&Binding| {
                            binding.set >= set
                                && binding.register.is_some()
                                && is_sampler(binding) == (range.class == ResourceClass::Sampler)
                        };
                        let table = given.bindings.iter().filter(in_heap).flat_map(Slot::of);
                        add(
                            range.space,
                            range.register,
                            &mut table.skip(range.offset as usize).take(range.count as usize),
                        );
                    }
                    set += 1;
                }
                (
                    &RootParameter::Constants {
                        register, space, ..
                    },
                    &RootArgument::Constants(resource),
                ) => {
                    let descriptor = Descriptor {
                        resource: Some(resource),
                        ..Descriptor::default()
                    };
                    add(
                        space,
                        register,
                        &mut [Slot {
                            kind: Some(BindingKind::ConstantBuffer),
                            ..Slot::bare(descriptor)
                        }]
                        .into_iter(),
                    );
                }
                (
                    &RootParameter::Descriptor {
                        class,
                        register,
                        space,
                    },
                    RootArgument::Descriptor(descriptor),
                ) => {
                    let slot = Slot {
                        is_address: true,
                        ..Slot::bare(descriptor.clone())
                    };
                    add(
                        space,
                        register,
                        &mut (class == wanted.class).then_some(slot).into_iter(),
                    );
                }
                _ => {
                    return Err(Error::mismatch(format!(
                        "the pipeline's RootParameters do not give what parameter {number} of the root signature needs"
                    )));
                }
            }
        }
    } else {
        for binding in &given.bindings {
            if let Some(register) = binding.register {
                let mut parameters = signature.iter().flat_map(|it| &it.parameters);
                let is_address = parameters.any(|parameter| {
                    matches!(*parameter, RootParameter::Descriptor { class, register: index, space }
                        if (class, index, space) == (wanted.class, register.index, register.space))
                });
                let mut slots = Slot::of(binding).map(|slot| Slot { is_address, ..slot });
                add(register.space, register.index, &mut slots);
            }
        }
    }
    for fixed in signature
        .iter()
        .flat_map(|signature| &signature.static_samplers)
    {
        add(
            fixed.space,
            fixed.register,
            &mut [Slot::bare(Descriptor {
                sampler: Some(sampler(fixed)?),
                ..Descriptor::default()
            })]
            .into_iter(),
        );
    }
    spread(found)
}

/// `ResourceDescriptorHeap`, or `SamplerDescriptorHeap`.
pub(super) fn heap(given: &Arguments, of_samplers: bool) -> Result<Vec<Option<Slot>>> {
    let bindings = given
        .bindings
        .iter()
        .filter(|binding| is_sampler(binding) == of_samplers);
    let placed = bindings
        .filter_map(|binding| Some((binding.heap_index?..=u32::MAX).zip(Slot::of(binding))));
    spread(placed.flatten().collect())
}

fn is_sampler(binding: &Binding) -> bool {
    binding
        .elements
        .iter()
        .all(|descriptor| descriptor.resource.is_none())
}

fn spread(found: Vec<(u32, Slot)>) -> Result<Vec<Option<Slot>>> {
    let length = found
        .iter()
        .map(|&(index, _)| index as usize + 1)
        .max()
        .unwrap_or(0);
    if length > limits::OBJECTS {
        return Err(Error::limit(
            "the length of an array or heap of descriptors",
            limits::OBJECTS,
        ));
    }
    let mut slots = vec![None; length];
    for (index, slot) in found {
        slots[index as usize] = Some(slot);
    }
    Ok(slots)
}

fn sampler(fixed: &StaticSampler) -> Result<Sampler> {
    use AddressMode::{ClampToBorder, ClampToEdge, MirrorOnce, MirroredRepeat, Repeat};
    use Comparison::*;
    fn from_one<T: Copy>(number: u32, choices: &[T]) -> Result<T> {
        let choice = choices.get((number as usize).wrapping_sub(1));
        choice
            .copied()
            .ok_or_else(|| Error::invalid("a static sampler has a mode that does not exist"))
    }
    let filter = |bit: u32| {
        if fixed.filter & bit == 0 {
            Filter::Nearest
        } else {
            Filter::Linear
        }
    };
    let [u, v, w] = fixed.address.map(|mode| {
        from_one(
            mode,
            &[
                Repeat,
                MirroredRepeat,
                ClampToEdge,
                ClampToBorder,
                MirrorOnce,
            ],
        )
    });
    let compare = match fixed.filter >> 7 & 3 {
        0 => None,
        // The least or greatest of one texel is that texel.
        2 | 3 if fixed.filter & 0x7f == 0 => None,
        1 => Some(from_one(
            fixed.comparison,
            &[
                Never,
                Less,
                Equal,
                LessEqual,
                Greater,
                NotEqual,
                GreaterEqual,
                Always,
            ],
        )?),
        _ => {
            return Err(Error::unimplemented(
                "linear filters that take a minimum or a maximum",
            ));
        }
    };
    Ok(Sampler {
        min_filter: filter(0x10),
        mag_filter: filter(0x4),
        mip_filter: filter(0x1),
        address: [u?, v?, w?],
        border: match fixed.border {
            0 => Border::TransparentBlack,
            1 | 3 => Border::OpaqueBlack,
            _ => Border::OpaqueWhite,
        },
        normalized: fixed.flags & 2 == 0,
        min_lod: fixed.min_lod,
        max_lod: fixed.max_lod,
        lod_bias: fixed.lod_bias,
        compare,
    })
}
