//! Random types and values.

use std::rc::Rc;

use super::Grower;
use crate::feature::{Features, Form};
use crate::meaning::grid;
use crate::tree::{Scalar, Struct, Type, Value};

/// No array has more scalars.
const ARRAY_LANES: usize = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Any,
    /// It has no `bool`.
    Buffer,
    /// It also keeps to rows of 16 bytes, as a uniform buffer of WGSL must.
    Rows,
}

pub(super) fn scalars(features: Features) -> Vec<Scalar> {
    let mut scalars = vec![Scalar::U32, Scalar::I32];
    for (form, bits) in [(Form::Int8, 8), (Form::Int16, 16), (Form::Int64, 64)] {
        if features.has(form) {
            scalars.extend([Scalar::Unsigned(bits), Scalar::Signed(bits)]);
        }
    }
    for (form, bits) in [(Form::Half, 16), (Form::Float, 32), (Form::Double, 64)] {
        if features.has(form) || bits == 32 && features.has(Form::Matrix) {
            scalars.push(Scalar::Float(bits));
        }
    }
    scalars
}

impl Grower<'_> {
    pub(super) fn any_type(&mut self) -> Type {
        match self.random.pick_if_any(&self.composites) {
            Some(known) if self.random.percent(25) => known,
            _ => self.ty(Purpose::Any, 2),
        }
    }

    pub(super) fn lane_count(&mut self) -> usize {
        match self.tries(Form::Vector, 55) {
            true => self.random.between(2, 4),
            false => 1,
        }
    }

    pub(super) fn matrix(&mut self) -> Type {
        let has_halves = self.tries(Form::Half, 40);
        Type::Matrix {
            scalar: Scalar::Float(if has_halves { 16 } else { 32 }),
            columns: self.random.between(2, 4),
            rows: self.random.between(2, 4),
        }
    }

    fn ty(&mut self, purpose: Purpose, depth: usize) -> Type {
        if depth > 0 && self.tries(Form::Struct, 17) {
            return self.structure(purpose, depth - 1);
        }
        let ty = if depth > 0 && self.tries(Form::Array, 22) {
            let element = match self.ty(purpose, depth - 1) {
                it if purpose == Purpose::Rows && !it.is_aggregate() => self.row(),
                it => it,
            };
            let count = self.random.between(1, 4).min(ARRAY_LANES / element.lanes());
            Type::Array(Rc::new(element), count.max(1))
        } else if self.tries(Form::Matrix, 25) {
            self.matrix()
        } else if purpose == Purpose::Any && self.random.percent(12) {
            return Type::Vector(Scalar::Bool, self.lane_count());
        } else {
            return Type::Vector(self.random.pick(&self.scalars), self.lane_count());
        };
        self.composites.push(ty.clone());
        ty
    }

    fn row(&mut self) -> Type {
        let scalar = self.random.pick(&self.scalars);
        let scalar = Some(scalar)
            .filter(|it| it.bits() == 32)
            .unwrap_or(Scalar::U32);
        Type::Vector(scalar, self.random.between(3, 4))
    }

    pub(super) fn structure(&mut self, purpose: Purpose, depth: usize) -> Type {
        let count = self.random.between(1, 2 + depth);
        let mut members = Vec::from_iter((0..count).map(|_| self.ty(purpose, depth)));
        if purpose == Purpose::Rows {
            members.insert(self.random.below(count + 1), self.row());
        }
        let number = self.struct_count;
        self.struct_count += 1;
        let ty = Type::Struct(Rc::new(Struct { number, members }));
        self.composites.push(ty.clone());
        ty
    }

    pub(super) fn value(&mut self, ty: &Type) -> Value {
        ty.scalars().into_iter().map(|it| self.lane(it)).collect()
    }

    /// Integers are often small, so that signed arithmetic fits, or next to a power of two.
    fn lane(&mut self, scalar: Scalar) -> u64 {
        let small = self.random.below(17) as i128 - 8;
        let number = match scalar {
            Scalar::Bool => small & 1,
            Scalar::Float(16) => small / 2,
            Scalar::Float(_) if self.random.percent(25) => {
                return (small as f64 * grid(scalar).0).to_bits();
            }
            Scalar::Float(_) => small,
            _ => match self.random.below(10) {
                0..=2 => small.abs(),
                3 | 4 => small,
                5 => (1 << self.random.below(scalar.bits() as usize)) + small % 2,
                6 => (1 << (scalar.bits() - 1)) + small % 2,
                7 => self.random.below(256) as i128,
                _ => self.random.bits().into(),
            },
        };
        scalar.lane(number)
    }
}
