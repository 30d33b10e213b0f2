//! Types, and values as flat lists of their scalars.

use std::rc::Rc;

use smallvec::SmallVec;

/// The scalars of a value, in order; a matrix goes column by column. An integer is extended to 64
/// bits by its sign, and a float of any width has the bits of an `f64`.
pub(crate) type Value = SmallVec<[u64; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    /// Each has its width in bits.
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

impl Scalar {
    pub(crate) const U32: Self = Self::Unsigned(32);
    pub(crate) const I32: Self = Self::Signed(32);
    pub(crate) const F32: Self = Self::Float(32);

    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) | Self::Float(bits) => bits,
        }
    }

    pub(crate) fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// Whether it is an integer of 64 bits.
    pub(crate) fn is_long(self) -> bool {
        self.is_integer() && self.bits() == 64
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    /// The number that an integer or a `bool` stands for.
    pub(crate) fn integer(self, lane: u64) -> i128 {
        match self {
            Self::Signed(_) => (lane as i64).into(),
            _ => lane.into(),
        }
    }

    /// The lane for a number. An integer keeps its low bits.
    pub(crate) fn lane(self, number: i128) -> u64 {
        let spare = 64 - self.bits();
        match self {
            Self::Bool => (number != 0).into(),
            Self::Signed(_) => ((number as i64) << spare >> spare) as u64,
            Self::Unsigned(_) => (number as u64) << spare >> spare,
            Self::Float(_) => (number as f64).to_bits(),
        }
    }

    /// The greatest integer of the type.
    pub(crate) fn greatest(self) -> i128 {
        (1 << (self.bits() - u32::from(self.is_signed()))) - 1
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    /// With one lane it is a scalar.
    Vector(Scalar, usize),
    Matrix {
        scalar: Scalar,
        columns: usize,
        rows: usize,
    },
    Array(Rc<Type>, usize),
    Struct(Rc<Struct>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Struct {
    pub(crate) number: usize,
    pub(crate) members: Vec<Type>,
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Vector(scalar, 1)
    }
}

impl Type {
    pub(crate) const U32: Self = Self::Vector(Scalar::U32, 1);
    pub(crate) const BOOL: Self = Self::Vector(Scalar::Bool, 1);

    /// The type of its first scalar.
    pub(crate) fn scalar(&self) -> Scalar {
        match self {
            Self::Vector(scalar, _) | Self::Matrix { scalar, .. } => *scalar,
            Self::Array(element, _) => element.scalar(),
            Self::Struct(it) => it.members[0].scalar(),
        }
    }

    /// How many scalars it has.
    pub(crate) fn lanes(&self) -> usize {
        match self {
            Self::Vector(_, lanes) => *lanes,
            Self::Matrix { columns, rows, .. } => columns * rows,
            Self::Array(element, count) => element.lanes() * count,
            Self::Struct(it) => it.members.iter().map(Self::lanes).sum(),
        }
    }

    /// A vector with as many lanes of another scalar.
    pub(crate) fn of(&self, scalar: Scalar) -> Self {
        Self::Vector(scalar, self.lanes())
    }

    pub(crate) fn is_scalar(&self) -> bool {
        matches!(self, Self::Vector(_, 1))
    }

    /// Whether it is a scalar or a vector.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Vector(..))
    }

    pub(crate) fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// How many lanes, columns, elements or members it has. A scalar has none.
    pub(crate) fn part_count(&self) -> usize {
        match self {
            Self::Vector(_, 1) => 0,
            Self::Vector(_, count) | Self::Array(_, count) => *count,
            Self::Matrix { columns, .. } => *columns,
            Self::Struct(it) => it.members.len(),
        }
    }

    pub(crate) fn part(&self, index: usize) -> Self {
        match self {
            Self::Vector(scalar, _) => (*scalar).into(),
            Self::Matrix { scalar, rows, .. } => Self::Vector(*scalar, *rows),
            Self::Array(element, _) => Self::clone(element),
            Self::Struct(it) => it.members[index].clone(),
        }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = Self> {
        (0..self.part_count()).map(|index| self.part(index))
    }

    /// How many scalars come before a part.
    pub(crate) fn start_of(&self, index: usize) -> usize {
        match self {
            Self::Struct(it) => it.members[..index].iter().map(Self::lanes).sum(),
            _ => self.part(0).lanes() * index,
        }
    }

    /// Each part with its share of a value.
    pub(crate) fn split<'v>(
        &self,
        mut value: &'v [u64],
    ) -> impl Iterator<Item = (Self, &'v [u64])> {
        self.parts().map(move |part| {
            let share;
            (share, value) = value.split_at(part.lanes());
            (part, share)
        })
    }

    /// The type of each of its scalars.
    pub(crate) fn scalars(&self) -> Vec<Scalar> {
        match self.is_aggregate() {
            true => self.parts().flat_map(|it| it.scalars()).collect(),
            false => vec![self.scalar(); self.lanes()],
        }
    }

    /// Calls `visit` with the types of its elements and members, and then with itself.
    pub(crate) fn walk(&self, visit: &mut impl FnMut(&Self)) {
        match self {
            Self::Array(element, _) => element.walk(visit),
            Self::Struct(it) => it.members.iter().for_each(|it| it.walk(visit)),
            Self::Vector(..) | Self::Matrix { .. } => {}
        }
        visit(self);
    }

    /// The value that has `number` in every scalar.
    pub(crate) fn filled(&self, number: i128) -> Value {
        self.scalars().iter().map(|it| it.lane(number)).collect()
    }
}
