//! Variables, and the instructions that go through pointers to them.

use dxil::{AtomicOp, Constant, GlobalId, Op, Type, TypeId, ValueId};

use super::values::Leaf;
use super::{Lowering, Parts};
use crate::arithmetic::{IntegerOp, Width};
use crate::ir::{Action, Fence, Initial, ObjectId, Scalar, Storage, Update};
use crate::lower::recipe::Place;
use crate::lower::{Error, Result};

const GROUP_SHARED: u32 = 3;

impl Lowering<'_> {
    pub(super) fn global(&mut self, id: GlobalId) -> Result<ObjectId> {
        let (b, global) = (self.b, &self.module[id]);
        let is_private = global.space != GROUP_SHARED && !global.is_constant;
        let copies = if is_private {
            self.shape.group_invocations()
        } else {
            1
        };
        let size = self
            .allocator
            .reserve(self.module.types.layout(global.ty).size, copies)?;
        let initial = match global.initializer.map(|id| (id, self.module.constant(id))) {
            // Group-shared memory starts undefined, whatever the module says.
            _ if global.space == GROUP_SHARED => Initial::default(),
            None | Some((_, Some(Constant::Undefined))) => Initial::default(),
            Some((_, Some(Constant::Null))) => Initial::zeros(size),
            Some((initializer, _)) => {
                let mut initial = Initial::zeros(size);
                for (leaf, &part) in self
                    .stored_leaves(global.ty)?
                    .iter()
                    .zip(self.parts(initializer)?.iter())
                {
                    b.initialize(&mut initial, leaf.offset, part)
                        .ok_or_else(|| {
                            Error::unimplemented("an initializer that is not constant")
                        })?;
                }
                initial
            }
        };
        let storage = match global.space {
            GROUP_SHARED => Storage::Shared(initial),
            _ if is_private => Storage::Private(initial),
            _ => Storage::Global(initial),
        };
        let object = b.add_variable(
            source_name(&self.module[global.value].name).into(),
            storage,
            size,
        )?;
        if global.space == GROUP_SHARED {
            b.with_object(object, |object| {
                // Direct3D 11.3, 7.14.2.
                object.sharing.loads_are_indivisible = true;
                // LLVM's memory model. It lets a pass move a load out from under its condition.
                object.sharing.racing_loads_are_undefined = true;
            });
        }
        if is_private {
            b.in_prologue(|| b.emit(Action::Reset(object)));
        }
        Ok(object)
    }

    pub(super) fn memory_instruction(&mut self, op: &Op, result: Option<ValueId>) -> Result<Parts> {
        let b = self.b;
        // HLSL's atomics order nothing, though DXC writes them as `seq_cst`.
        let relaxed = [Fence::default(); 2];
        Ok(match (op, result) {
            (&Op::Alloca { ty, count, .. }, Some(result)) => vec![self.alloca(result, ty, count)?],
            (
                Op::ElementPointer {
                    source,
                    base,
                    indices,
                    ..
                },
                _,
            ) => vec![self.element_pointer(*source, *base, indices)?],
            (&Op::Load { pointer, access }, Some(result)) => {
                let ty = self.module[result].ty;
                if self.handles.load_symbol(self.module, pointer, result) {
                    return self.filled(ty, |width| b.constant(width, 0));
                }
                let place = self.place(pointer, access, result)?;
                let read = |leaf: Leaf| {
                    b.resize(
                        b.load(place, leaf.offset, leaf.width.max(Width::BYTE)),
                        leaf.width,
                    )
                };
                self.stored_leaves(ty)?.into_iter().map(read).collect()
            }
            (
                &Op::Store {
                    pointer,
                    value,
                    access,
                },
                _,
            ) => {
                let place = self.place(pointer, access, value)?;
                for (leaf, &part) in self
                    .stored_leaves(self.module[value].ty)?
                    .iter()
                    .zip(self.parts(value)?.iter())
                {
                    b.store(place, leaf.offset, part);
                }
                Vec::new()
            }
            (
                &Op::Atomic {
                    op,
                    pointer,
                    value,
                    access,
                },
                _,
            ) => vec![b.atomic(
                self.place(pointer, access, value)?,
                update(op)?,
                self.scalar(value)?,
                relaxed,
            )],
            (
                &Op::CompareExchange {
                    pointer,
                    expected,
                    replacement,
                    access,
                    ..
                },
                _,
            ) => {
                let expected = self.scalar(expected)?;
                let old = b.atomic(
                    self.place(pointer, access, replacement)?,
                    Update::CompareExchange(expected),
                    self.scalar(replacement)?,
                    relaxed,
                );
                vec![old, b.eq(old, expected)]
            }
            _ => return Err(Error::invalid("DXIL does not allow this instruction here")),
        })
    }

    fn stored_leaves(&self, ty: TypeId) -> Result<Vec<Leaf>> {
        let leaves = self.leaves(ty)?;
        if leaves.iter().any(|leaf| leaf.is_pointer) {
            return Err(Error::unimplemented(
                "pointers and handles that are kept in memory",
            ));
        }
        Ok(leaves)
    }

    /// DXC states an array's alignment on accesses to its elements, so only a scalar's own is checked.
    fn place(
        &mut self,
        pointer: ValueId,
        access: dxil::Access,
        accessed: ValueId,
    ) -> Result<Place> {
        let alignment = self
            .module
            .types
            .layout(self.module[accessed].ty)
            .align
            .min(4) as u32;
        Ok(Place {
            volatile: access.volatile,
            ..Place::aligned(self.scalar(pointer)?, alignment)
        })
    }

    fn alloca(&mut self, result: ValueId, ty: TypeId, count: ValueId) -> Result<Scalar> {
        let object = match self.locals.get(&result) {
            Some(&object) => object,
            None => {
                let count = self
                    .module
                    .bits(count)
                    .ok_or_else(|| Error::invalid("the size of an `alloca` is not constant"))?;
                let size = self.allocator.reserve(
                    self.module.types.layout(ty).size.saturating_mul(count),
                    self.shape.group_invocations(),
                )?;
                let name = Some(self.module[result].name.clone()).filter(|name| !name.is_empty());
                self.b.add_variable(
                    name.unwrap_or_else(|| format!("alloca {}", self.module.describe_type(ty))),
                    Storage::Private(Initial::default()),
                    size,
                )?
            }
        };
        self.locals.insert(result, object);
        self.b.emit(Action::Reset(object));
        Ok(self.b.pointer_to(object))
    }

    fn element_pointer(
        &mut self,
        mut ty: TypeId,
        base: ValueId,
        indices: &[ValueId],
    ) -> Result<Scalar> {
        let (b, types) = (self.b, &self.module.types);
        let mut pointer = self.scalar(base)?;
        let Some((&first, rest)) = indices.split_first() else {
            return Ok(pointer);
        };
        let first = self.scalar(first)?;
        if b.known(first) != Some(0) {
            pointer = b.advance(pointer, first, types.layout(ty).size);
        }
        let narrow = |number: u64| number.try_into().unwrap_or(u32::MAX);
        for &index in rest {
            let is_struct = matches!(types[ty], Type::Struct { .. });
            let member = if is_struct {
                self.module.bits(index).unwrap_or(0)
            } else {
                0
            };
            let (inner, offset) = types
                .member(ty, member)
                .ok_or_else(|| Error::invalid("an index is not that of a member"))?;
            pointer = match is_struct {
                true => b.index(pointer, b.word(narrow(offset)), 1, None),
                false => b.index(
                    pointer,
                    self.scalar(index)?,
                    narrow(types.layout(inner).size),
                    types.members(ty).map(narrow),
                ),
            };
            ty = inner;
        }
        Ok(pointer)
    }
}

fn update(op: AtomicOp) -> Result<Update> {
    let combination = match op {
        AtomicOp::Exchange => return Ok(Update::Exchange),
        AtomicOp::Nand => return Err(Error::invalid("DXIL has no atomic `nand`")),
        AtomicOp::Add => IntegerOp::Add,
        AtomicOp::Sub => IntegerOp::Subtract,
        AtomicOp::And => IntegerOp::And,
        AtomicOp::Or => IntegerOp::Or,
        AtomicOp::Xor => IntegerOp::Xor,
        AtomicOp::Max => IntegerOp::SignedMax,
        AtomicOp::Min => IntegerOp::SignedMin,
        AtomicOp::UMax => IntegerOp::Max,
        AtomicOp::UMin => IntegerOp::Min,
    };
    Ok(Update::Combine(combination.into()))
}

/// The name in the source of a global that DXC has mangled, such as `\01?tile@@3PAIA`.
fn source_name(name: &str) -> &str {
    name.strip_prefix("\u{1}?")
        .and_then(|rest| rest.split('@').next())
        .unwrap_or(name)
}
