//! Types as lists of scalars, and the values of constants and results.

use std::ops::Range;
use std::rc::Rc;

use dxil::{Constant, Type, TypeId, ValueId, ValueKind};

use super::{Lowering, Parts};
use crate::arithmetic::{Number, Width};
use crate::ir::Scalar;
use crate::limits;
use crate::lower::{Error, Result};

/// One scalar of a type, and where it lies in memory.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub offset: u32,
    pub width: Width,
    pub number: Number,
    pub is_pointer: bool,
}

impl Lowering<'_> {
    pub(super) fn leaves(&self, ty: TypeId) -> Result<Vec<Leaf>> {
        let mut leaves = Vec::new();
        self.add_leaves(ty, 0, &mut leaves).map(|()| leaves)
    }

    fn add_leaves(&self, ty: TypeId, offset: u64, leaves: &mut Vec<Leaf>) -> Result<()> {
        self.b.spend(1)?;
        let types = &self.module.types;
        let (number, bits) = match types[ty] {
            Type::Int(bits @ (1 | 8 | 16 | 32 | 64)) => (Number::Unsigned, bits),
            Type::Int(bits) => {
                return Err(Error::invalid(format!(
                    "DXIL has no integer of {bits} bits"
                )));
            }
            Type::Float(bits) => (Number::Float, bits),
            Type::Pointer { .. } => (Number::Unsigned, 64),
            _ => {
                let mut members = (0..).map_while(|index| types.member(ty, index));
                return members.try_for_each(|(member, at)| {
                    self.add_leaves(member, offset.saturating_add(at), leaves)
                });
            }
        };
        if leaves.len() == limits::VALUE_SCALARS {
            return Err(Error::limit(
                "the number of scalars in a value",
                limits::VALUE_SCALARS,
            ));
        }
        let is_pointer = matches!(types[ty], Type::Pointer { .. });
        leaves.push(Leaf {
            offset: offset.try_into().unwrap_or(u32::MAX),
            width: Width(bits),
            number,
            is_pointer,
        });
        Ok(())
    }

    pub(super) fn first_number(&self, ty: TypeId) -> Result<(Number, Width)> {
        let leaves = self.leaves(ty)?;
        leaves
            .first()
            .map(|leaf| (leaf.number, leaf.width))
            .ok_or_else(|| Error::invalid("a number is needed"))
    }

    /// A value of a type, with a scalar for each of its leaves.
    pub(super) fn filled(&self, ty: TypeId, scalar: impl Fn(Width) -> Scalar) -> Result<Parts> {
        Ok(self
            .leaves(ty)?
            .into_iter()
            .map(|leaf| scalar(leaf.width))
            .collect())
    }

    /// The scalars of an aggregate that the member at `indices` has.
    pub(super) fn member_range(&self, mut ty: TypeId, indices: &[u32]) -> Result<Range<usize>> {
        let mut start = 0;
        for &index in indices {
            let member = |index: u32| {
                self.module
                    .types
                    .member(ty, index.into())
                    .map(|(member, _)| member)
                    .ok_or_else(|| Error::invalid("an index is not that of a member"))
            };
            for before in 0..index {
                start += self.leaves(member(before)?)?.len();
            }
            ty = member(index)?;
        }
        Ok(start..start + self.leaves(ty)?.len())
    }

    pub(super) fn define(&mut self, id: ValueId, parts: &[Scalar]) -> Result<()> {
        let leaves = self.leaves(self.module[id].ty)?;
        if leaves.len() != parts.len() {
            return Err(Error::invalid(
                "the result does not have the components that its type has",
            ));
        }
        self.values.insert(
            id,
            leaves
                .iter()
                .zip(parts)
                .map(|(leaf, &part)| self.b.resize(part, leaf.width))
                .collect(),
        );
        Ok(())
    }

    pub(super) fn parts(&mut self, id: ValueId) -> Result<Rc<[Scalar]>> {
        if let Some(parts) = self.values.get(&id) {
            return Ok(Rc::clone(parts));
        }
        let (b, value) = (self.b, &self.module[id]);
        let parts = match &value.kind {
            // It is not kept, so that each use is the origin of its own.
            ValueKind::Constant(Constant::Undefined) => {
                return Ok(self
                    .filled(value.ty, |width| b.undefined(width, crate::lower::UNDEF))?
                    .into());
            }
            ValueKind::Constant(Constant::Null) => {
                self.filled(value.ty, |width| b.constant(width, 0))?
            }
            &ValueKind::Constant(Constant::Bits(bits)) => {
                self.filled(value.ty, |width| b.constant(width, bits))?
            }
            ValueKind::Constant(Constant::Data(numbers)) => self
                .leaves(value.ty)?
                .iter()
                .zip(numbers)
                .map(|(leaf, &bits)| b.constant(leaf.width, bits))
                .collect(),
            ValueKind::Constant(Constant::Aggregate(members)) => {
                self.leaves(value.ty)?;
                members
                    .iter()
                    .map(|&member| self.parts(member))
                    .collect::<Result<Vec<_>>>()?
                    .concat()
            }
            ValueKind::Constant(Constant::Expression(op)) => {
                b.in_prologue(|| self.instruction(op, Some(id)))?
            }
            &ValueKind::Global(global) => vec![b.pointer_to(self.global(global)?)],
            ValueKind::Function(_) => {
                return Err(Error::invalid("DXIL has no pointers to functions"));
            }
            ValueKind::Argument(_) | ValueKind::Result(_) => {
                return Err(Error::invalid("a value is used before it is defined"));
            }
        };
        self.define(id, &parts)?;
        self.parts(id)
    }

    pub(super) fn scalar(&mut self, id: ValueId) -> Result<Scalar> {
        match self.parts(id)?[..] {
            [only] => Ok(only),
            _ => Err(Error::invalid("a scalar is needed")),
        }
    }

    /// Applies a function to each component of the operands. A scalar serves every component.
    pub(super) fn each<const N: usize>(
        &mut self,
        operands: [ValueId; N],
        apply: impl FnMut([Scalar; N]) -> Scalar,
    ) -> Result<Parts> {
        let operands = operands
            .iter()
            .map(|&id| self.parts(id))
            .collect::<Result<Vec<_>>>()?;
        self.b.each_component(&operands, apply)
    }

    /// Adds an instruction, with its result if it has one, to the trace.
    pub(super) fn observe(&self, result: Option<ValueId>) -> Result<()> {
        if self.request.options.trace.is_some() {
            let shown = result
                .filter(|&id| !self.handles.has(id))
                .and_then(|id| Some((self.values.get(&id)?, self.module[id].ty)));
            match shown {
                Some((parts, ty)) if matches!(self.module[ty], Type::Pointer { .. }) => {
                    self.b.observe(&[parts[0].low.word()], Number::Unsigned)
                }
                Some((parts, ty)) if !parts.is_empty() => {
                    self.b.observe(parts, self.first_number(ty)?.0)
                }
                _ => self.b.observe(&[], Number::Unsigned),
            }
        }
        Ok(())
    }
}
