//! Loads, stores and atomics on buffers, and their counters.

use dxil::ResourceKind;
use pipeline::finding::FindingKind;

use super::handles::{Bound, Part};
use super::{Call, Lowering, Parts, Recipe};
use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{Fence, Property, Register, Scalar, Update, Violation};
use crate::lower::recipe::Place;
use crate::lower::{Error, Result};

static PAST_STRUCTURE: Violation = Violation {
    kind: FindingKind::OutOfBounds,
    message: "a write goes past the end of its element of a structured buffer",
    rule: "the whole of a structured buffer becomes undefined if a write has an offset outside its structure",
};

pub(super) fn recipe(name: &str) -> Option<Recipe> {
    Some(Recipe::Whole(match name {
        "CBufferLoad" => |l, call| {
            let (buffer, offset) = (l.bound(call, 0, Part::Contents)?, l.argument(call, 1)?);
            let (number, width) = l.result_number(call)?;
            Ok(vec![l.read(
                l.place_at(buffer, offset, width),
                0,
                number,
                width,
            )])
        },
        "CBufferLoadLegacy" => |l, call| {
            let (buffer, row) = (l.bound(call, 0, Part::Contents)?, l.argument(call, 1)?);
            let place = l.place_at(
                buffer,
                l.b.compute(IntegerOp::Offset, &[Scalar::ZERO, row, l.b.word(16)]),
                Width::WORD,
            );
            let count = l.leaves(l.result_type(call)?)?.len();
            l.read_components(call, place, count, |component| {
                l.uses_member(call, component)
            })
        },
        "BufferLoad" | "RawBufferLoad" | "RawBufferVectorLoad" => |l, call| l.load(call),
        "BufferStore" | "RawBufferStore" | "RawBufferVectorStore" => {
            |l, call| l.store(call).map(|()| Vec::new())
        }
        "AtomicBinOp" => |l, call| {
            use IntegerOp::*;
            let combine = |op: IntegerOp| Update::Combine(op.into());
            let [add, and, or, xor, smin, smax, min, max] =
                [Add, And, Or, Xor, SignedMin, SignedMax, Min, Max].map(combine);
            let update = l.choice(
                call,
                1,
                &[add, and, or, xor, smin, smax, min, max, Update::Exchange],
            )?;
            l.atomic(call, 2, update)
        },
        "AtomicCompareExchange" => |l, call| {
            let expected = l.argument(call, 4)?;
            l.atomic(call, 1, Update::CompareExchange(expected))
        },
        "BufferUpdateCounter" => |l, call| {
            let (b, counter) = (l.b, l.bound(call, 0, Part::Counter)?);
            let step = b.resize_signed(l.argument(call, 1)?, Width::WORD);
            let old = b.atomic(
                l.place_at(counter, Scalar::ZERO, Width::WORD),
                Update::Combine(IntegerOp::Add.into()),
                step,
                [Fence::default(); 2],
            );
            // An increment returns the count from before it, and a decrement the one from after.
            Ok(vec![b.add(old, b.smin(step, Scalar::ZERO))])
        },
        "CheckAccessFullyMapped" => return Some(Recipe::One(|b, status| b.is_set(status))),
        _ => return None,
    }))
}

impl Lowering<'_> {
    fn place_at(&self, buffer: Bound, offset: Scalar, width: Width) -> Place {
        place(
            Scalar::pair(offset.low, buffer.handle.register),
            buffer,
            self.stored(width).bytes().min(4),
        )
    }

    /// The place that an index and an offset, from argument `first` on, name in a buffer without texels.
    fn buffer_place(
        &mut self,
        call: &Call,
        first: usize,
        buffer: Bound,
        width: Width,
    ) -> Result<Place> {
        let (b, index) = (self.b, self.argument(call, first)?);
        let (stride, offset) = match buffer.viewed.kind {
            ResourceKind::StructuredBuffer => (
                buffer.viewed.stride,
                self.optional(call, first + 1)?.unwrap_or(Scalar::ZERO),
            ),
            ResourceKind::TBuffer => (16, Scalar::ZERO),
            _ => return Ok(self.place_at(buffer, index, width)),
        };
        Ok(self.place_at(
            buffer,
            b.compute(
                IntegerOp::Offset,
                &[offset.low.word(), index, b.word(stride)],
            ),
            width,
        ))
    }

    /// Whether the first `count` components at that place do not fit in a structured buffer's element.
    fn leaves_structure(
        &mut self,
        call: &Call,
        first: usize,
        buffer: Bound,
        count: u32,
        width: Width,
    ) -> Result<Scalar> {
        let b = self.b;
        if buffer.viewed.kind != ResourceKind::StructuredBuffer {
            return Ok(b.boolean(false));
        }
        let offset = self.optional(call, first + 1)?.unwrap_or(Scalar::ZERO);
        let room = buffer
            .viewed
            .stride
            .checked_sub(count * self.stored(width).bytes());
        Ok(room.map_or(b.boolean(true), |room| b.lt(b.word(room), offset)))
    }

    fn stored(&self, width: Width) -> Width {
        if self.native_halves {
            width.max(Width::BYTE)
        } else {
            width.max(Width::WORD)
        }
    }

    fn read(&self, place: Place, component: usize, number: Number, width: Width) -> Scalar {
        let stored = self.stored(width);
        let value = self
            .b
            .load(place, component as u32 * stored.bytes(), stored);
        if number == Number::Float {
            self.b.resize_float(value, width)
        } else {
            self.b.resize(value, width)
        }
    }

    fn read_components(
        &self,
        call: &Call,
        place: Place,
        count: usize,
        is_read: impl Fn(usize) -> bool,
    ) -> Result<Parts> {
        let (number, width) = self.result_number(call)?;
        let unread = self
            .b
            .undefined(width, "the load does not include this component");
        Ok((0..count)
            .map(|component| {
                if is_read(component) {
                    self.read(place, component, number, width)
                } else {
                    unread
                }
            })
            .collect())
    }

    fn load(&mut self, call: &Call) -> Result<Parts> {
        let (b, buffer) = (self.b, self.bound(call, 0, Part::Contents)?);
        if buffer.viewed.has_texels() {
            let index = self.argument(call, 1)?;
            return self.load_texel(call, buffer, self.locate(buffer, &[index], Scalar::ZERO)?);
        }
        let (_, width) = self.result_number(call)?;
        let place = self.buffer_place(call, 1, buffer, width)?;
        let count = self
            .leaves(self.result_type(call)?)?
            .len()
            .saturating_sub(1);
        let mut parts = match call.name {
            "BufferLoad" => self.read_components(call, place, count, |component| {
                self.uses_member(call, component)
            })?,
            "RawBufferLoad" => {
                let mask = self.literal(call, 3)?;
                self.read_components(call, place, count, |component| {
                    component < 4 && mask >> component & 1 != 0
                })?
            }
            _ => self.read_components(call, place, count, |_| true)?,
        };
        for (count, part) in (1..).zip(&mut parts) {
            let outside = self.leaves_structure(call, 1, buffer, count, width)?;
            *part = b.undefined_if(
                outside,
                *part,
                "it is read from past the end of an element of a structured buffer",
            );
        }
        let status = self
            .module
            .types
            .members(self.result_type(call)?)
            .unwrap_or(0)
            .saturating_sub(1);
        parts.push(if self.uses_member(call, status as usize) {
            self.is_mapped(buffer.handle.register, place.pointer.low.word())
        } else {
            b.word(1)
        });
        Ok(parts)
    }

    fn is_mapped(&self, buffer: Register, offset: Scalar) -> Scalar {
        let b = self.b;
        b.or(
            b.lt(offset, b.describe(buffer, Property::MappedSize)),
            b.le(b.describe(buffer, Property::Size), offset),
        )
    }

    fn store(&mut self, call: &Call) -> Result<()> {
        let (b, buffer) = (self.b, self.bound(call, 0, Part::Contents)?);
        if buffer.viewed.has_texels() {
            let index = self.argument(call, 1)?;
            return self.store_texel(
                call,
                3,
                buffer,
                self.locate(buffer, &[index], Scalar::ZERO)?,
            );
        }
        let values: Vec<_> = if call.name == "RawBufferVectorStore" {
            (0..)
                .zip(self.parts(call.id(3)?)?.iter().copied())
                .collect()
        } else {
            let mask = self.literal(call, 7)?;
            (0..)
                .zip(self.arguments::<4>(call, 3)?)
                .filter(|(component, _)| mask >> component & 1 != 0)
                .collect()
        };
        let (number, width) = self.first_number(self.module[call.id(3)?].ty)?;
        let (place, stored) = (
            self.buffer_place(call, 1, buffer, width)?,
            self.stored(width),
        );
        let count = values.last().map_or(0, |&(component, _)| component + 1);
        b.forbid(
            self.leaves_structure(call, 1, buffer, count, width)?,
            &PAST_STRUCTURE,
        );
        for (component, value) in values {
            b.store(
                place,
                component * stored.bytes(),
                if number == Number::Float {
                    b.resize_float(value, stored)
                } else {
                    b.resize(value, stored)
                },
            );
        }
        Ok(())
    }

    /// The coordinates start at argument `first`, and the operand is the last argument.
    fn atomic(&mut self, call: &Call, first: usize, update: Update) -> Result<Parts> {
        let (target, operand) = (
            self.bound(call, 0, Part::Contents)?,
            self.argument(call, 5)?,
        );
        if operand.width < Width::WORD {
            return Err(Error::invalid("an atomic has 32 or 64 bits"));
        }
        let place = if target.viewed.has_texels() {
            let coordinates = self.arguments::<3>(call, first)?;
            place(self.locate(target, &coordinates, Scalar::ZERO)?, target, 1)
        } else {
            let outside = self.leaves_structure(call, first, target, 1, operand.width)?;
            self.b.forbid(outside, &PAST_STRUCTURE);
            self.buffer_place(call, first, target, operand.width)?
        };
        Ok(vec![self.b.atomic(
            place,
            update,
            operand,
            [Fence::default(); 2],
        )])
    }
}

fn place(pointer: Scalar, resource: Bound, alignment: u32) -> Place {
    Place {
        marked: !resource.handle.must_be_uniform,
        volatile: resource.viewed.coherent,
        ..Place::aligned(pointer, alignment)
    }
}
