//! Expressions. None has a side effect, so the order of their evaluation never matters.

use smallvec::SmallVec;
use strum::{EnumIter, IntoStaticStr};

use super::{Scalar, Type, Value, Var};

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    /// Its place among the program's expressions, as of the last [`Program::tidy`](super::Program::tidy).
    pub(crate) id: usize,
    pub(crate) ty: Type,
    pub(crate) kind: Kind,
    pub(crate) args: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Literal(Value),
    /// A scalar or a vector that is read from a buffer, so that no compiler knows it.
    Opaque(Value),
    /// The number of the invocation in the whole dispatch, or of the pixel.
    Invocation,
    Var(Var),
    /// The next invocation's copy of a variable in workgroup memory.
    Neighbour(Var),
    Member(usize),
    /// Of an array, a matrix or a vector.
    Index,
    Swizzle(SmallVec<[usize; 4]>),
    /// A value from its parts. A vector may also be made of shorter ones, or of one scalar.
    Construct,
    Op(Op),
}

/// An operator or a builtin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    And,
    Or,
    Xor,
    Complement,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    Not,
    AndAlso,
    OrElse,
    Any,
    All,
    /// `?:`, which evaluates one side only.
    Conditional,
    Select,
    Convert,
    Bitcast,
    Abs,
    Sign,
    Min,
    Max,
    Clamp,
    CountBits,
    ReverseBits,
    LowestBit,
    HighestBit,
    ExtractBits,
    InsertBits,
    /// The bit that a sum of two `uint`s carries, and that their difference borrows.
    Carry,
    Borrow,
    /// The upper half of a product.
    MultiplyHigh,
    /// No API divides floats exactly, so these two are printed with a rounding that makes them so.
    RoundedQuotient,
    RoundedModulo,
    Floor,
    Ceil,
    Trunc,
    Fract,
    Step,
    MultiplyAdd,
    Dot,
    Cross,
    /// A vector or a matrix times a scalar.
    Scale,
    /// Of two matrices, or of a matrix and a vector in either order.
    Product,
    Transpose,
    /// Each of these is printed inside an identity that gives back its operand in a subgroup of any
    /// size, such as `max(subgroupMin(x), x)`.
    SubgroupMin,
    SubgroupMax,
    SubgroupAnd,
    SubgroupOr,
    SubgroupSum,
    SubgroupScan,
    SubgroupAny,
    SubgroupAll,
    SubgroupShuffle,
}

impl Op {
    pub(crate) fn is_subgroup(self) -> bool {
        self as u8 >= Self::SubgroupMin as u8
    }
}

impl Expr {
    pub(crate) fn new(ty: Type, kind: Kind, args: Vec<Self>) -> Self {
        let id = usize::MAX;
        Self { id, ty, kind, args }
    }

    pub(crate) fn leaf(ty: Type, kind: Kind) -> Self {
        Self::new(ty, kind, Vec::new())
    }

    /// A literal that has `number` in every scalar.
    pub(crate) fn number(ty: &Type, number: i128) -> Self {
        Self::leaf(ty.clone(), Kind::Literal(ty.filled(number)))
    }

    pub(crate) fn op(op: Op, ty: Type, args: Vec<Self>) -> Self {
        Self::new(ty, Kind::Op(op), args)
    }

    /// `self OP other`, of the type of `self`.
    pub(crate) fn with(self, op: Op, other: Self) -> Self {
        Self::op(op, self.ty.clone(), vec![self, other])
    }

    pub(crate) fn with_number(self, op: Op, number: i128) -> Self {
        let other = Self::number(&self.ty, number);
        self.with(op, other)
    }

    pub(crate) fn converted(self, scalar: Scalar) -> Self {
        match self.ty.scalar() == scalar {
            true => self,
            false => Self::op(Op::Convert, self.ty.of(scalar), vec![self]),
        }
    }

    pub(crate) fn swizzled(self, lanes: SmallVec<[usize; 4]>) -> Self {
        let ty = Type::Vector(self.ty.scalar(), lanes.len());
        Self::new(ty, Kind::Swizzle(lanes), vec![self])
    }

    pub(crate) fn indexed(self, index: Self) -> Self {
        Self::new(self.ty.part(0), Kind::Index, vec![self, index])
    }

    /// One of its lanes, columns, elements or members.
    pub(crate) fn part(self, index: usize) -> Self {
        match self.ty {
            Type::Vector(..) => self.swizzled([index].into_iter().collect()),
            Type::Struct(_) => Self::new(self.ty.part(index), Kind::Member(index), vec![self]),
            _ => self.indexed(Self::number(&Type::U32, index as i128)),
        }
    }

    /// What it is a part of, if it is an access.
    pub(crate) fn base(&self) -> Option<&Self> {
        matches!(self.kind, Kind::Member(_) | Kind::Index | Kind::Swizzle(_)).then(|| &self.args[0])
    }

    /// Itself, its base, and so on.
    pub(crate) fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |it| it.base())
    }

    /// The variable that it names.
    pub(crate) fn var(&self) -> Option<Var> {
        match self.kind {
            Kind::Var(var) | Kind::Neighbour(var) => Some(var),
            _ => None,
        }
    }

    /// The variable that it is a part of.
    pub(crate) fn root(&self) -> Option<Var> {
        self.chain().last()?.var()
    }

    pub(crate) fn literal(&self) -> Option<&Value> {
        match &self.kind {
            Kind::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        let mut args = self.args.iter().zip(&other.args);
        (self.kind == other.kind && self.ty == other.ty && self.args.len() == other.args.len())
            && args.all(|(a, b)| a.is_same(b))
    }

    /// Itself, and then its operands.
    pub(crate) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.args.iter().for_each(|it| it.walk(visit));
    }

    /// Its operands, and then itself.
    pub(crate) fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        self.args.iter_mut().for_each(|it| it.walk_mut(visit));
        visit(self);
    }
}
