//! Pointers, loads, stores and atomics.

use crate::arithmetic::{IntegerOp, Number, Width};
use crate::ir::{
    Access, Action, Atomic, Coherence, Fence, Handle, Initial, ObjectId, Objects, Property,
    Register, Scalar, Storage, Update,
};
use crate::lower::Builder;

/// Memory that a pointer refers to, with what the instruction says about its access.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Place {
    pub pointer: Scalar,
    pub alignment: u32,
    /// The module marks its descriptor as non-uniform.
    pub marked: bool,
    pub volatile: bool,
    pub coherence: Coherence,
}

impl Place {
    pub(in crate::lower) fn aligned(pointer: Scalar, alignment: u32) -> Self {
        Self {
            pointer,
            alignment,
            marked: false,
            volatile: false,
            coherence: Coherence::FULL,
        }
    }
}

impl Builder {
    pub(in crate::lower) fn pointer_to(&self, object: ObjectId) -> Scalar {
        Scalar::pair(Register::ZERO, self.handle(object))
    }

    /// The handle of one of an array of descriptors.
    pub(in crate::lower) fn choose(&self, objects: Objects, index: Scalar) -> Register {
        let unbound = self.handle(ObjectId::UNBOUND);
        if let Some(index) = self.known(index) {
            return if index < objects.count.into() {
                self.handle(ObjectId(objects.first.0 + index as u16))
            } else {
                unbound
            };
        }
        let index = self.resize(index, index.width.max(Width::WORD));
        let handle = self.add(
            self.word(objects.first.handle()),
            self.mul(self.word(ObjectId::SPACING), index),
        );
        let handle = self
            .select(
                self.lt(index, self.like(index, objects.count.into())),
                handle,
                unbound.word(),
            )
            .low;
        self.derive(handle, objects);
        handle
    }

    pub(in crate::lower) fn checked_handle(&self, register: Register, marked: bool) -> Handle {
        let varies = self
            .candidates(register)
            .is_some_and(|objects| objects.count > 1);
        Handle {
            register,
            must_be_uniform: varies && !marked,
        }
    }

    pub(in crate::lower) fn describe(&self, handle: Register, property: Property) -> Scalar {
        if let Some(object) = self.sole_object(handle) {
            return self.word(self.with_object(object, |object| object.describe(property)));
        }
        let to = self.register();
        self.emit(Action::Describe {
            to,
            object: handle,
            property,
        });
        to.word()
    }

    /// Steps into an array. An index that is not below `length` leaves a pointer that cannot be used.
    pub(in crate::lower) fn index(
        &self,
        pointer: Scalar,
        index: Scalar,
        stride: u32,
        length: Option<u32>,
    ) -> Scalar {
        let mut index = self.convert(index, Number::Signed, Number::Signed, Width::WORD);
        if let Some(length) = length {
            index = self.compute(IntegerOp::Bound, &[index, self.word(length)]);
        }
        Scalar {
            low: self
                .compute(
                    IntegerOp::Offset,
                    &[pointer.low.word(), index, self.word(stride)],
                )
                .low,
            ..pointer
        }
    }

    /// Adds `index * stride` bytes to a pointer, as an address.
    pub(in crate::lower) fn advance(&self, pointer: Scalar, index: Scalar, stride: u64) -> Scalar {
        let bytes = self.mul(
            self.resize_signed(index, Width::LONG),
            self.constant(Width::LONG, stride),
        );
        let offset = self
            .known(bytes)
            .zip(self.known(pointer.low.word()))
            .map(|(bytes, offset)| offset.wrapping_add(bytes));
        if let Some(offset) = offset.and_then(|offset| u32::try_from(offset).ok()) {
            return Scalar {
                low: self.word(offset).low,
                ..pointer
            };
        }
        let moved = self.add(pointer, bytes);
        self.derive_from(moved.high, pointer.high);
        moved
    }

    fn access(&self, place: Place, displacement: u32, size: u32) -> Access {
        let Place {
            pointer,
            alignment,
            marked,
            volatile,
            coherence,
        } = place;
        let (object, candidates) = (
            self.checked_handle(pointer.high, marked),
            self.candidates(pointer.high),
        );
        let alignment = if alignment.is_power_of_two() {
            alignment
        } else {
            1
        };
        Access {
            object,
            candidates,
            offset: pointer.low,
            displacement,
            size,
            alignment,
            volatile,
            coherence,
        }
    }

    pub(in crate::lower) fn load(&self, place: Place, displacement: u32, width: Width) -> Scalar {
        self.by_halves(width, |shift| {
            let to = self.register();
            self.emit(Action::Load {
                to,
                access: self.access(
                    place,
                    displacement.saturating_add(shift / 8),
                    width.bytes().min(4),
                ),
            });
            to
        })
    }

    pub(in crate::lower) fn store(&self, place: Place, displacement: u32, value: Scalar) {
        self.write_through(place.pointer, || {
            for (from, offset) in value.registers().zip([0, 4]) {
                let (at, size) = (
                    displacement.saturating_add(offset),
                    value.width.bytes().min(4),
                );
                let access = self.access(place, at, size);
                self.emit(Action::Store { from, access });
            }
            None
        });
    }

    /// Returns the value from before the update, which is as wide as `operand`. The second fence
    /// is that of a comparison that fails.
    pub(in crate::lower) fn atomic(
        &self,
        place: Place,
        update: Update,
        operand: Scalar,
        [fence, failure]: [Fence; 2],
    ) -> Scalar {
        let (to, size) = (self.scalar(operand.width), operand.width.bytes());
        let access = self.access(
            Place {
                alignment: size,
                volatile: true,
                ..place
            },
            0,
            size,
        );
        let atomic = Box::new(Atomic {
            to,
            access,
            update,
            operand,
            fence,
            failure,
            outside: self.origin("an atomic is outside its buffer or image"),
        });
        let result = self.write_through(place.pointer, || {
            self.emit(Action::Atomic(atomic));
            Some(to)
        });
        result.unwrap_or(to)
    }

    /// Starts or ends the lifetime of the variable that a pointer is known to be the start of.
    pub(in crate::lower) fn forget_contents(&self, pointer: Scalar) {
        let is_private = |&id: &ObjectId| {
            self.with_object(id, |object| matches!(&object.storage, Storage::Private(initial) if initial.words.is_empty()))
        };
        if let Some(object) = self
            .sole_object(pointer.high)
            .filter(is_private)
            .filter(|_| self.known(pointer.low.word()) == Some(0))
        {
            self.emit(Action::Reset(object));
        }
    }

    /// Copies bytes, with their definedness.
    pub(in crate::lower) fn copy_bytes(&self, target: Place, source: Place, size: Scalar) {
        const MOST_UNROLLED: u64 = 1024;
        let known = self.known(size);
        let unit = [
            target.alignment,
            source.alignment,
            known.unwrap_or(1) as u32,
            4,
        ]
        .into_iter()
        .fold(0, |all, each| all | each);
        let unit = 1 << unit.trailing_zeros();
        let copy =
            |target, source, at| self.store(target, at, self.load(source, at, Width(8 * unit)));
        match known {
            Some(size) if size <= MOST_UNROLLED => (0..size as u32)
                .step_by(unit as usize)
                .for_each(|at| copy(target, source, at)),
            _ => {
                let size = self.resize(size, Width::LONG);
                self.repeat(
                    [self.like(size, 0), size, self.like(size, unit.into())],
                    |at| {
                        let moved = |place: Place| Place {
                            pointer: self.advance(place.pointer, at, 1),
                            alignment: unit,
                            ..place
                        };
                        copy(moved(target), moved(source), 0);
                    },
                );
            }
        }
    }

    /// Puts a constant into a variable's first contents. Returns `None` if it is not one.
    pub(in crate::lower) fn initialize(
        &self,
        initial: &mut Initial,
        offset: u32,
        value: Scalar,
    ) -> Option<()> {
        for (register, offset) in value.registers().zip([offset, offset.checked_add(4)?]) {
            let constant = self.initial_value(register)?;
            let bytes = constant
                .bits
                .to_le_bytes()
                .into_iter()
                .zip(constant.undefined.to_le_bytes());
            for (at, (bits, undefined)) in (offset as usize..)
                .zip(bytes)
                .take(value.width.bytes() as usize)
            {
                *initial.words.get_mut(at / 4)? |= u32::from(bits) << (8 * (at % 4));
                initial.undefined[at / 4] |= u32::from(undefined) << (8 * (at % 4));
            }
        }
        Some(())
    }
}
