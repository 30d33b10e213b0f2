//! Resource handles.
//!
//! A handle's value is an index into one list of descriptors. It becomes an object only where it
//! is used, as only then is it certain how the shader views it.

use std::ops::Range;

use dxil::{ComponentType, Module, ResourceClass, ResourceKind, ValueId};
use pipeline::job::Descriptor;
use rustc_hash::FxHashMap;

use super::descriptors::{self, Registers, Slot};
use super::textures::{form, is_multisampled};
use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::IntegerOp;
use crate::ir::{Handle, Object, Objects, Scalar, Sharing};
use crate::lower::bindings::View;
use crate::lower::{Error, Result};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    Some(Recipe::Whole(match name {
        "CreateHandle" => |l, call| {
            let declared = l
                .module
                .shader
                .resource(l.choice(call, 0, &ResourceClass::ALL)?, l.literal(call, 1)?);
            let declared = declared
                .ok_or_else(|| Error::invalid("the metadata does not declare this resource"))?;
            let (register, marked) = (l.argument(call, 2)?, l.literal(call, 3)? != 0);
            l.handle_at(
                call,
                registers_of(declared),
                register,
                marked,
                Some(Viewed::declared(declared)),
            )
        },
        "CreateHandleForLib" => |l, call| {
            let symbol = l
                .handles
                .symbols
                .get(&call.id(0)?)
                .map(|&index| &l.module.shader.resources[index]);
            let declared = symbol.ok_or_else(|| {
                Error::unimplemented("an element of an array of resources in a library")
            })?;
            l.handle_at(
                call,
                registers_of(declared),
                l.b.word(declared.lower_bound),
                false,
                Some(Viewed::declared(declared)),
            )
        },
        "CreateHandleFromBinding" => |l, call| {
            let [first, last, space, class] = l.constant_struct(call, 0)?;
            let class = ResourceClass::from_code(class)
                .ok_or_else(|| Error::invalid("a binding has no class"))?;
            let (register, marked) = (l.argument(call, 1)?, l.literal(call, 2)? != 0);
            l.handle_at(
                call,
                Registers {
                    class,
                    space,
                    first,
                    last,
                },
                register,
                marked,
                None,
            )
        },
        "CreateHandleFromHeap" => |l, call| {
            let (index, of_samplers, marked) = (
                l.argument(call, 0)?,
                l.literal(call, 1)? != 0,
                l.literal(call, 2)? != 0,
            );
            let slots = l.handles.table(Table::Heap { of_samplers }, || {
                descriptors::heap(l.request.arguments, of_samplers)
            })?;
            Ok(l.new_handle(
                call,
                Known {
                    slots: Some(slots),
                    marked,
                    viewed: None,
                },
                index,
            ))
        },
        "AnnotateHandle" => |l, call| {
            let viewed = Viewed::annotated(l.constant_struct(call, 1)?)
                .ok_or_else(|| Error::invalid("the properties name no kind of resource"))?;
            let known = Known {
                viewed: Some(viewed),
                ..l.handles.known(call.id(0)?)?
            };
            l.handles
                .known
                .extend(call.result.map(|result| (result, known)));
            Ok(vec![l.argument(call, 0)?])
        },
        _ => return None,
    }))
}

/// How the shader views a resource.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Viewed {
    pub class: ResourceClass,
    pub kind: ResourceKind,
    /// Of a structured buffer.
    pub stride: u32,
    pub signed: bool,
    pub coherent: bool,
}

impl Viewed {
    fn declared(resource: &dxil::Resource) -> Self {
        Self {
            class: resource.class,
            kind: resource.kind,
            stride: resource.stride.unwrap_or(0),
            signed: is_signed(resource.element_type),
            coherent: resource.globally_coherent,
        }
    }

    /// From the two words of `dx.types.ResourceProperties`.
    fn annotated([basic, detail]: [u32; 2]) -> Option<Self> {
        let kind = ResourceKind::from_code(basic & 0xff)?;
        let class = match kind {
            ResourceKind::CBuffer => ResourceClass::ConstantBuffer,
            ResourceKind::Sampler => ResourceClass::Sampler,
            _ if basic & 1 << 12 != 0 => ResourceClass::Uav,
            _ => ResourceClass::Srv,
        };
        let stride = if kind == ResourceKind::StructuredBuffer {
            detail
        } else {
            0
        };
        let signed =
            view(kind) != View::Buffer && is_signed(ComponentType::from_code(detail & 0xff));
        Some(Self {
            class,
            kind,
            stride,
            signed,
            coherent: basic & 1 << 14 != 0,
        })
    }

    pub(super) fn has_texels(self) -> bool {
        view(self.kind) != View::Buffer
    }
}

fn is_signed(component: Option<ComponentType>) -> bool {
    matches!(
        component,
        Some(ComponentType::I16 | ComponentType::I32 | ComponentType::I64)
    )
}

fn view(kind: ResourceKind) -> View {
    match kind {
        ResourceKind::RawBuffer
        | ResourceKind::StructuredBuffer
        | ResourceKind::CBuffer
        | ResourceKind::TBuffer => View::Buffer,
        ResourceKind::TypedBuffer => View::TexelBuffer,
        ResourceKind::Sampler => View::Sampler,
        ResourceKind::AccelerationStructure => View::Scene,
        _ => View::Image,
    }
}

fn registers_of(resource: &dxil::Resource) -> Registers {
    Registers {
        class: resource.class,
        space: resource.space,
        first: resource.lower_bound,
        last: resource
            .lower_bound
            .saturating_add(resource.size.saturating_sub(1)),
    }
}

/// A handle where it is used.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub handle: Handle,
    pub viewed: Viewed,
}

/// What is known of a handle before the shader runs.
#[derive(Clone)]
struct Known {
    /// Where in the list it may point. `None` is anywhere.
    slots: Option<Range<usize>>,
    /// Its index went through NonUniformResourceIndex.
    marked: bool,
    viewed: Option<Viewed>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table {
    Registers(Registers),
    Heap { of_samplers: bool },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Part {
    Contents,
    Counter,
}

#[derive(Default)]
pub(super) struct Handles {
    slots: Vec<Option<Slot>>,
    tables: FxHashMap<Table, Range<usize>>,
    known: FxHashMap<ValueId, Known>,
    objects: FxHashMap<(Range<usize>, Viewed, Part), Objects>,
    /// In a library, the values that were loaded from resources' globals, and which resources.
    symbols: FxHashMap<ValueId, usize>,
}

impl Handles {
    pub(super) fn has(&self, id: ValueId) -> bool {
        self.known.contains_key(&id)
    }

    fn known(&self, id: ValueId) -> Result<Known> {
        self.known
            .get(&id)
            .cloned()
            .ok_or_else(|| Error::invalid("a handle is needed"))
    }

    /// Notes that `result` is one of `sources`, if they are handles.
    pub(super) fn merge(&mut self, result: ValueId, sources: impl IntoIterator<Item = ValueId>) {
        let sources: Vec<_> = sources
            .into_iter()
            .map(|source| self.known.get(&source))
            .collect();
        if let Some(&first) = sources.iter().flatten().next() {
            let agree = sources
                .iter()
                .all(|source| source.is_some_and(|source| source.slots == first.slots));
            let marked = sources.iter().flatten().any(|source| source.marked);
            self.known.insert(
                result,
                Known {
                    slots: first.slots.clone().filter(|_| agree),
                    marked,
                    viewed: first.viewed,
                },
            );
        }
    }

    /// Notes a load from the global that stands for a resource in a library, if it is one.
    pub(super) fn load_symbol(
        &mut self,
        module: &Module,
        pointer: ValueId,
        result: ValueId,
    ) -> bool {
        let resource = module
            .shader
            .resources
            .iter()
            .position(|resource| resource.symbol == Some(pointer));
        self.symbols
            .extend(resource.map(|resource| (result, resource)));
        resource.is_some()
    }

    fn table(
        &mut self,
        table: Table,
        find: impl FnOnce() -> Result<Vec<Option<Slot>>>,
    ) -> Result<Range<usize>> {
        if !self.tables.contains_key(&table) {
            let start = self.slots.len();
            self.slots.extend(find()?);
            self.tables.insert(table, start..self.slots.len());
        }
        Ok(self.tables[&table].clone())
    }
}

impl Lowering<'_> {
    fn constant_struct<const N: usize>(&self, call: &Call, index: usize) -> Result<[u32; N]> {
        let id = call.id(index)?;
        let members: Vec<_> = (0..N)
            .map_while(|member| self.module.member_bits(id, member))
            .map(|bits| bits as u32)
            .collect();
        members.try_into().map_err(|_| {
            Error::invalid(format!(
                "argument {} of {} is not a constant",
                index + 1,
                call.name
            ))
        })
    }

    fn handle_at(
        &mut self,
        call: &Call,
        registers: Registers,
        register: Scalar,
        marked: bool,
        viewed: Option<Viewed>,
    ) -> Result<Parts> {
        let signature = self.module.root_signature.as_ref();
        let slots = self.handles.table(Table::Registers(registers), || {
            descriptors::at_registers(self.request.arguments, signature, registers)
        })?;
        if slots.is_empty() {
            return Err(Error::mismatch(format!(
                "the shader uses {registers}, where the pipeline binds nothing of that class"
            )));
        }
        Ok(self.new_handle(
            call,
            Known {
                slots: Some(slots),
                marked,
                viewed,
            },
            self.b.sub(register, self.b.word(registers.first)),
        ))
    }

    fn new_handle(&mut self, call: &Call, known: Known, index: Scalar) -> Parts {
        let (b, slots) = (self.b, known.slots.clone().unwrap_or_default());
        self.handles
            .known
            .extend(call.result.map(|result| (result, known)));
        // An index past its table must not land in the next one.
        let index = b.compute(
            IntegerOp::Bound,
            &[
                b.resize(index, Scalar::ZERO.width),
                b.word(slots.len() as u32),
            ],
        );
        vec![b.compute(
            IntegerOp::Offset,
            &[index, b.word(1), b.word(slots.start as u32)],
        )]
    }

    /// The object of the handle that is an argument of a call.
    pub(super) fn bound(&mut self, call: &Call, index: usize, part: Part) -> Result<Bound> {
        let (b, known) = (self.b, self.handles.known(call.id(index)?)?);
        let viewed = known
            .viewed
            .ok_or_else(|| Error::invalid("a handle is used before it is annotated"))?;
        let slot = self.argument(call, index)?.low.word();
        let constant = b
            .known(slot)
            .map(|slot| slot as usize)
            .filter(|&slot| slot < self.handles.slots.len());
        let slots = constant
            .map(|slot| slot..slot + 1)
            .or(known.slots)
            .unwrap_or(0..self.handles.slots.len());
        let key = (slots.clone(), viewed, part);
        if !self.handles.objects.contains_key(&key) {
            // Where the shader chooses at run time, a descriptor that does not fit is a finding only if it is chosen.
            let objects = self.handles.slots[slots.clone()].iter().map(|slot| {
                match self.object(slot.as_ref(), viewed, part) {
                    Err(_) if constant.is_none() => Ok(Object {
                        name: "a descriptor that is missing or of another kind".into(),
                        ..Object::default()
                    }),
                    object => object,
                }
            });
            let objects = b.add_objects(objects.collect::<Result<Vec<_>>>()?)?;
            self.handles.objects.insert(key.clone(), objects);
        }
        let register = b.choose(
            self.handles.objects[&key],
            b.sub(slot, b.word(slots.start as u32)),
        );
        Ok(Bound {
            handle: b.checked_handle(register, known.marked),
            viewed,
        })
    }

    fn object(&self, slot: Option<&Slot>, viewed: Viewed, part: Part) -> Result<Object> {
        let user = format!("{:?}", viewed.kind);
        let slot = slot.filter(|slot| slot.serves(viewed.class));
        let slot = slot.ok_or_else(|| {
            Error::mismatch(format!(
                "the shader uses a `{user}` where the pipeline binds nothing of that class"
            ))
        })?;
        if part == Part::Counter {
            let counter = slot.descriptor.counter.ok_or_else(|| {
                Error::mismatch(
                    "the shader uses the counter of a buffer that does not say `HasCounter: true`",
                )
            })?;
            return self.request.object(
                &Descriptor {
                    resource: Some(counter),
                    ..Descriptor::default()
                },
                View::Buffer,
                &user,
            );
        }
        let object = self
            .request
            .object(&slot.descriptor, view(viewed.kind), &user)?;
        if object.texture.is_some() {
            object.check_shape(form(viewed.kind)?.0, is_multisampled(viewed.kind))?;
        }
        Ok(Object {
            robust: !slot.is_address,
            // Direct3D 11.3, 7.14.2 and 7.14.4.
            sharing: Sharing {
                coherent: (!viewed.coherent).then(Vec::new),
                writes_are_coherent: true,
                loads_are_indivisible: true,
                ..Sharing::default()
            },
            ..object
        })
    }
}
