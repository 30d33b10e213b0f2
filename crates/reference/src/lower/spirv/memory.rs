//! Pointers, and the instructions that read and write through them.

use std::rc::Rc;

use pipeline::finding::FindingKind;
use spirv::{MemoryAccess, Op, StorageClass};

use super::types::{Kind, Leaf, MatrixLayout, Type};
use super::{Lowering, Node, Parts, Recipe, Value};
use crate::arithmetic::{IntegerOp, Number, WILD, Width};
use crate::ir::{ObjectId, Property, Question, Scalar, Violation};
use crate::lower::recipe::Place;
use crate::lower::{Builder, Error, Result};

static UNRELATED_POINTERS: Violation = Violation {
    kind: FindingKind::UndefinedOperation,
    message: "two pointers into different objects are subtracted",
    rule: "behaviour is undefined unless the operands of OpPtrDiff point into the same array",
};

pub(super) fn recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::Variable | Op::UntypedVariableKHR => |l, node| l.variable(node),
        Op::Load => |l, node| l.load(node),
        Op::Store => |l, node| {
            let (pointer, value) = (l.value(node, 0)?, l.value(node, 1)?);
            let place = l.place(&pointer, &value.ty, &mut node.rest(2))?;
            l.write(place, &value.ty, pointer.matrix, &value.parts)
                .map(|()| Vec::new())
        },
        Op::CopyMemory | Op::CopyMemorySized => |l, node| l.copy_memory(node).map(|()| Vec::new()),
        Op::ArrayLength | Op::UntypedArrayLengthKHR => |l, node| l.array_length(node),
        Op::PtrEqual => return Some(Recipe::Two(Builder::eq)),
        Op::PtrNotEqual => return Some(Recipe::Two(Builder::ne)),
        Op::PtrDiff => |l, node| {
            let (b, first, x, y) = (
                l.b,
                l.value(node, 0)?,
                l.scalar(node, 0)?,
                l.scalar(node, 1)?,
            );
            let object =
                |pointer: Scalar| b.shr(pointer.high.word(), b.word(ObjectId::SPACING.ilog2()));
            b.forbid(b.ne(object(x), object(y)), &UNRELATED_POINTERS);
            Ok(vec![b.compute(
                IntegerOp::SignedDivide,
                &[
                    b.sub(x, y),
                    b.constant(Width::LONG, l.pointer_stride(&first.ty, None)?),
                ],
            )])
        },
        Op::SizeOf => |l, node| {
            let pointer = l.value(node, 0)?;
            Ok(vec![
                l.b.constant(Width::LONG, l.pointee(&pointer.ty)?.size),
            ])
        },
        Op::LifetimeStart | Op::LifetimeStop => |l, node| {
            l.b.forget_contents(l.scalar(node, 0)?);
            Ok(Vec::new())
        },
        _ => return chain_recipe(op),
    }))
}

/// The instructions that a specialization constant may use too.
pub(super) fn chain_recipe(op: Op) -> Option<Recipe> {
    Some(Recipe::Whole(match op {
        Op::AccessChain | Op::InBoundsAccessChain => |l, node| l.access_chain(node, None, false),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            |l, node| l.access_chain(node, None, true)
        }
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => {
            |l, node| l.access_chain(&node.skip(1), Some(l.type_by_id(node.word(0)?)?), false)
        }
        Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR => {
            |l, node| l.access_chain(&node.skip(1), Some(l.type_by_id(node.word(0)?)?), true)
        }
        _ => return None,
    }))
}

impl Value {
    pub(super) fn storage(&self) -> Result<StorageClass> {
        match self.ty.kind {
            Kind::Pointer { storage, .. } => Ok(storage),
            _ => Err(Error::invalid("a pointer is needed")),
        }
    }
}

impl Lowering<'_> {
    pub(super) fn pointee(&self, pointer: &Type) -> Result<Rc<Type>> {
        match pointer.kind {
            Kind::Pointer {
                pointee: Some(pointee),
                ..
            } => self.type_by_id(pointee),
            _ => Err(Error::invalid("a typed pointer is needed")),
        }
    }

    fn pointer_stride(&self, pointer: &Type, pointee: Option<&Type>) -> Result<u64> {
        Ok(match (&pointer.kind, pointee) {
            (
                &Kind::Pointer {
                    stride: Some(stride),
                    storage,
                    ..
                },
                _,
                // Workgroup memory has an explicit layout only in blocks.
            ) if storage != StorageClass::Workgroup || self.shared_blocks.is_some() => {
                stride.into()
            }
            (_, Some(pointee)) => pointee.size,
            (Kind::Pointer { pointee: None, .. }, _) => 1,
            _ => self.pointee(pointer)?.size,
        })
    }

    /// Where a value of type `ty` is accessed. Takes one set of memory operands from `operands`.
    pub(super) fn place(
        &mut self,
        pointer: &Value,
        ty: &Type,
        operands: &mut &[u32],
    ) -> Result<Place> {
        // Vulkan gives a stated alignment a meaning only for a physical pointer.
        let is_physical =
            self.declared.is_kernel | (pointer.storage()? == StorageClass::PhysicalStorageBuffer);
        let mask = MemoryAccess(operands.first().copied().unwrap_or(0));
        let stated = operands
            .get(1)
            .copied()
            .filter(|_| is_physical && mask.contains(MemoryAccess::Aligned));
        let mut next = 1 + usize::from(mask.contains(MemoryAccess::Aligned));
        let mut scope = None;
        for flag in [
            MemoryAccess::MakePointerAvailable,
            MemoryAccess::MakePointerVisible,
        ] {
            if let Some(&id) = operands.get(next).filter(|_| mask.contains(flag)) {
                scope = scope.max(Some(self.scope_by_id(id)?));
                next += 1;
            }
        }
        *operands = operands.get(next..).unwrap_or_default();
        let natural = if self.declared.has_packed {
            1
        } else {
            ty.alignment.min(4)
        };
        Ok(Place {
            pointer: pointer.parts[0],
            alignment: stated.unwrap_or(natural),
            marked: pointer.marked,
            volatile: mask.contains(MemoryAccess::Volatile),
            coherence: self.coherence(mask.contains(MemoryAccess::NonPrivatePointer), scope),
        })
    }

    fn load(&mut self, node: &Node) -> Result<Parts> {
        let pointer = self.value(node, 0)?;
        let place = self.place(&pointer, &node.ty, &mut node.rest(1))?;
        if pointer.storage()? == StorageClass::UniformConstant && !self.declared.is_kernel {
            if !node.ty.is_opaque() {
                return Err(Error::unimplemented("loading a whole array of descriptors"));
            }
            return Ok(vec![place.pointer.high.word(); node.ty.count()?]);
        } else if pointer.storage()? == StorageClass::Input
            && self.b.has_helpers()
            && self.is_helper_variable(place.pointer)
        {
            return Ok(vec![self.b.ask(Question::IsHelper)]);
        }
        self.read(place, &node.ty, pointer.matrix)
    }

    pub(super) fn read(&self, place: Place, ty: &Type, matrix: MatrixLayout) -> Result<Parts> {
        let read = |leaf: Leaf| {
            let stored = self.b.load(place, leaf.offset, leaf.stored);
            if leaf.width > leaf.stored {
                self.widen_pointer(stored)
            } else {
                self.b.resize(stored, leaf.width)
            }
        };
        Ok(ty.leaves(matrix)?.into_iter().map(read).collect())
    }

    pub(super) fn write(
        &self,
        place: Place,
        ty: &Type,
        matrix: MatrixLayout,
        parts: &[Scalar],
    ) -> Result<()> {
        for (leaf, &part) in ty.leaves(matrix)?.into_iter().zip(parts) {
            self.b.store(place, leaf.offset, self.to_stored(part, leaf));
        }
        Ok(())
    }

    pub(super) fn to_stored(&self, part: Scalar, leaf: Leaf) -> Scalar {
        if leaf.width > leaf.stored {
            self.narrow_pointer(part)
        } else {
            self.b.resize(part, leaf.stored)
        }
    }

    fn copy_memory(&mut self, node: &Node) -> Result<()> {
        let (target, source) = (self.value(node, 0)?, self.value(node, 1)?);
        let is_sized = node.opcode == Op::CopyMemorySized;
        let ty = if is_sized {
            Rc::clone(&self.void)
        } else {
            self.pointee(&target.ty)
                .or_else(|_| self.pointee(&source.ty))?
        };
        let first = node.rest(2 + usize::from(is_sized));
        let mut operands = first;
        let to = self.place(&target, &ty, &mut operands)?;
        let from = self.place(
            &source,
            &ty,
            &mut if operands.is_empty() { first } else { operands },
        )?;
        if is_sized {
            let size = self.scalar(node, 2)?;
            self.b.copy_bytes(to, from, size);
            return Ok(());
        }
        self.write(
            to,
            &ty,
            target.matrix,
            &self.read(from, &ty, source.matrix)?,
        )
    }

    fn array_length(&mut self, node: &Node) -> Result<Parts> {
        let first = usize::from(node.opcode == Op::UntypedArrayLengthKHR);
        let (b, pointer) = (self.b, self.value(node, first)?);
        pointer.storage()?;
        let block = if first == 0 {
            self.pointee(&pointer.ty)?
        } else {
            self.type_by_id(node.word(0)?)?
        };
        let member = match &block.kind {
            Kind::Struct { members, .. } => members.get(node.word(first + 1)? as usize),
            _ => None,
        };
        let member =
            member.ok_or_else(|| Error::invalid("the array is not a member of the structure"))?;
        let (size, offset) = (
            b.describe(pointer.parts[0].high, Property::Size),
            b.word(member.offset),
        );
        Ok(vec![b.compute(
            IntegerOp::Divide,
            &[
                b.sub(b.max(size, offset), offset),
                b.word(member.ty.stride(member.matrix)),
            ],
        )])
    }

    fn access_chain(
        &mut self,
        node: &Node,
        base_type: Option<Rc<Type>>,
        has_element: bool,
    ) -> Result<Parts> {
        let (b, base) = (self.b, self.value(node, 0)?);
        // C lets a pointer walk from one row of an array into the next; a logical one may not.
        let is_physical =
            self.declared.is_kernel | (base.storage()? == StorageClass::PhysicalStorageBuffer);
        let mut ty = base_type.map_or_else(|| self.pointee(&base.ty), Ok)?;
        let (mut pointer, mut matrix) = (base.parts[0], base.matrix);
        let indices = (1..node.operands.len())
            .map(|index| self.scalar(node, index))
            .collect::<Result<Vec<_>>>()?;
        let mut indices = indices.into_iter();
        if let Some(element) = has_element.then(|| indices.next()).flatten() {
            pointer = b.advance(pointer, element, self.pointer_stride(&base.ty, Some(&ty))?);
        }
        if let Some(&objects) = self
            .descriptor_arrays
            .get(&pointer.high)
            .filter(|_| b.known(pointer.low.word()) == Some(0) && ty.holds_descriptors())
        {
            let mut flat = Scalar::ZERO;
            while let Kind::Array {
                element, length, ..
            } = &ty.kind
            {
                let Some(index) = indices.next() else {
                    return if flat == Scalar::ZERO {
                        Ok(vec![pointer])
                    } else {
                        Err(Error::unimplemented("a pointer to a row of descriptors"))
                    };
                };
                let length = length.unwrap_or(objects.count.into());
                let index = b
                    .index(b.constant(Width::LONG, 0), index, 1, Some(length))
                    .low
                    .word();
                flat = b.compute(IntegerOp::Offset, &[index, flat, b.word(length)]);
                ty = Rc::clone(element);
                pointer.high = b.choose(objects, flat);
            }
        }
        for index in indices {
            let (index, stride, length, inner) = match (&ty.kind, ty.elements()) {
                (Kind::Struct { members, .. }, _) => {
                    let member = b
                        .known(index)
                        .and_then(|index| members.get(index as usize))
                        .ok_or_else(|| Error::invalid("an index is not that of a member"))?;
                    matrix = member.matrix;
                    (b.word(member.offset), 1, None, &member.ty)
                }
                (_, Some((element, length))) => (index, ty.stride(matrix), length, element),
                _ => {
                    return Err(ty.check().err().unwrap_or_else(|| {
                        Error::invalid("there are more indices than levels of the type")
                    }));
                }
            };
            pointer = if is_physical {
                b.advance(pointer, index, stride.into())
            } else if length.is_none() && self.request.enables("robustBufferAccess") {
                // Only its buffer bounds this array, so no index may look like one outside it.
                let index = b.convert(index, Number::Signed, Number::Signed, Width::WORD);
                b.index(pointer, b.min(index, b.word(WILD - 1)), stride, None)
            } else {
                b.index(pointer, index, stride, length)
            };
            ty = Rc::clone(inner);
        }
        self.result_matrix = matrix;
        Ok(vec![pointer])
    }
}
