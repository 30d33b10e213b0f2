//! Random expressions of a given type.

use super::Grower;
use crate::feature::Form;
use crate::tree::{Expr, Kind, Op, Scalar, Space, Type};

/// What an expression may be made of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Leaves {
    Any,
    /// Any but those that have an index that varies, or indices would nest without end.
    Index,
    Constant,
}

impl Grower<'_> {
    pub(super) fn expr(&mut self, ty: &Type, depth: usize) -> Expr {
        self.tree(ty, depth, Leaves::Any)
    }

    fn tree(&mut self, ty: &Type, depth: usize, mut leaves: Leaves) -> Expr {
        if depth == 0 || self.random.percent(if ty.is_aggregate() { 50 } else { 12 }) {
            return self.leaf(ty, leaves);
        }
        if self.tries(Form::Folding, 12) {
            leaves = Leaves::Constant;
        }
        if ty.is_aggregate() || !ty.is_scalar() && self.random.percent(15) {
            return self.construct(ty, depth - 1, leaves);
        }
        if ty.is_plain() && self.may(Form::Vector) && self.tries(Form::Swizzle, 10) {
            let wider = Type::Vector(ty.scalar(), self.random.between(2, 4));
            let base = self.tree(&wider, depth - 1, leaves);
            return self.reshaped(base, ty.lanes());
        }
        for _ in 0..12 {
            let op = self.random.pick_if_any(&self.ops);
            let op = op.filter(|it| !it.is_subgroup()).unwrap_or(Op::Less);
            if let Some(types) = self.operand_types(op, ty) {
                let args = types.iter().map(|it| self.tree(it, depth - 1, leaves));
                let expr = Expr::op(op, ty.clone(), args.collect());
                return self.guarded(expr);
            }
        }
        self.leaf(ty, leaves)
    }

    pub(super) fn operand_types(&mut self, op: Op, ty: &Type) -> Option<Vec<Type>> {
        let (scalar, same) = (ty.scalar(), |count| Some(vec![ty.clone(); count]));
        if let Type::Matrix { columns, rows, .. } = *ty {
            let (inner, matrix) = (self.random.between(2, 4), |c, r| matrix(scalar, c, r));
            return match op {
                Op::Add | Op::Subtract => same(2),
                Op::Scale => Some(vec![ty.clone(), scalar.into()]),
                Op::Product => Some(vec![matrix(inner, rows), matrix(columns, inner)]),
                Op::Transpose => Some(vec![matrix(rows, columns)]),
                _ => None,
            };
        }
        let (is_bool, is_integer) = (scalar == Scalar::Bool, scalar.is_integer());
        let (is_word, has_sign) = (
            is_integer && scalar.bits() == 32,
            !is_bool && !matches!(scalar, Scalar::Unsigned(_)),
        );
        // HLSL has few builtins for doubles.
        let is_short_float = scalar.is_float() && scalar.bits() < 64;
        let other = ty.of(self.random.pick(&self.scalars));
        let vector = Type::Vector(scalar, self.random.between(2, 4));
        let has_vectors = self.may(Form::Vector);
        match op {
            Op::Add | Op::Subtract | Op::Multiply | Op::Min | Op::Max if !is_bool => same(2),
            Op::Divide | Op::Remainder | Op::And | Op::Or | Op::Xor if is_integer => same(2),
            Op::Negate | Op::Abs | Op::Sign if has_sign => same(1),
            Op::Complement if is_integer => same(1),
            Op::ShiftLeft | Op::ShiftRight if is_integer && other.scalar().is_integer() => {
                Some(vec![ty.clone(), other])
            }
            Op::Less | Op::LessEqual | Op::Greater | Op::GreaterEqual if is_bool => {
                Some(vec![other; 2])
            }
            Op::Equal | Op::NotEqual if is_bool && self.random.percent(20) => same(2),
            Op::Equal | Op::NotEqual if is_bool => Some(vec![other; 2]),
            Op::Not if is_bool => same(1),
            Op::AndAlso | Op::OrElse if *ty == Type::BOOL => same(2),
            Op::Any | Op::All if *ty == Type::BOOL && has_vectors => Some(vec![vector]),
            Op::Conditional => Some(vec![Type::BOOL, ty.clone(), ty.clone()]),
            Op::Select => Some(vec![ty.of(Scalar::Bool), ty.clone(), ty.clone()]),
            Op::Convert if other != *ty => Some(vec![other]),
            Op::Convert => Some(vec![ty.of(Scalar::Bool)]),
            Op::Bitcast if is_word && other != *ty && other.scalar().bits() == 32 => {
                Some(vec![other])
            }
            Op::Clamp if !is_bool => same(3),
            Op::CountBits | Op::ReverseBits | Op::LowestBit | Op::HighestBit if is_word => same(1),
            Op::ExtractBits if is_word => Some(vec![ty.clone(), Type::U32, Type::U32]),
            Op::InsertBits if scalar == Scalar::U32 => {
                Some(vec![ty.clone(), ty.clone(), Type::U32, Type::U32])
            }
            Op::Floor | Op::Ceil | Op::Trunc | Op::Fract if is_short_float => same(1),
            Op::Carry | Op::Borrow if scalar == Scalar::U32 => same(2),
            Op::MultiplyHigh if is_word => same(2),
            Op::RoundedQuotient | Op::RoundedModulo if scalar == Scalar::F32 => same(2),
            Op::Step if is_short_float => same(2),
            Op::MultiplyAdd if scalar.is_float() => same(3),
            Op::Dot if is_short_float && ty.is_scalar() && has_vectors => Some(vec![vector; 2]),
            Op::Cross if is_short_float && ty.lanes() == 3 => same(2),
            Op::Scale if !is_bool && !ty.is_scalar() => Some(vec![ty.clone(), scalar.into()]),
            Op::Product if is_short_float && !ty.is_scalar() && self.may(Form::Matrix) => {
                Some(match self.random.percent(50) {
                    true => vec![matrix(scalar, vector.lanes(), ty.lanes()), vector],
                    false => vec![vector.clone(), matrix(scalar, ty.lanes(), vector.lanes())],
                })
            }
            _ => None,
        }
    }

    /// Keeps divisors and counts valid even in code that does not run, where a compiler that has
    /// worked them out may refuse them.
    pub(super) fn guarded(&mut self, mut expr: Expr) -> Expr {
        let (bits, last) = (expr.ty.scalar().bits() as usize, expr.args.len() - 1);
        let mut limit = |arg: &mut Expr, least: usize, mask: usize| {
            *arg = if self.random.percent(45) {
                let mut lane = || self.random.between(least, mask) as u64;
                let value = (0..arg.ty.lanes()).map(|_| lane()).collect();
                Expr::leaf(arg.ty.clone(), Kind::Literal(value))
            } else if least == 0 {
                arg.clone().with_number(Op::And, mask as i128)
            } else {
                (arg.clone().with_number(Op::And, mask as i128)).with_number(Op::Or, 1)
            };
        };
        match expr.kind {
            Kind::Op(Op::ShiftLeft | Op::ShiftRight) => limit(&mut expr.args[1], 0, bits - 1),
            Kind::Op(Op::ExtractBits | Op::InsertBits) => {
                limit(&mut expr.args[last - 1], 0, 15);
                limit(&mut expr.args[last], 1, 15);
            }
            Kind::Op(Op::Divide | Op::Remainder) => match expr.args[1].kind {
                Kind::Literal(_) => {}
                Kind::Op(_) => expr.args[1] = expr.args[1].clone().with_number(Op::Or, 1),
                _ => limit(&mut expr.args[1], 1, 31),
            },
            _ => {}
        }
        expr
    }

    fn construct(&mut self, ty: &Type, depth: usize, leaves: Leaves) -> Expr {
        let parts = match *ty {
            Type::Vector(scalar, _) if self.random.percent(20) => vec![scalar.into()],
            Type::Vector(scalar, lanes @ 3..) if self.random.percent(60) => {
                let first = self.random.between(1, lanes - 1);
                vec![
                    Type::Vector(scalar, first),
                    Type::Vector(scalar, lanes - first),
                ]
            }
            _ => ty.parts().collect(),
        };
        let depth = depth.min(if ty.lanes() > 4 { 0 } else { 1 });
        let args = parts.iter().map(|it| self.tree(it, depth, leaves));
        Expr::new(ty.clone(), Kind::Construct, args.collect())
    }

    fn leaf(&mut self, ty: &Type, leaves: Leaves) -> Expr {
        let roll = self.random.below(100);
        if roll < 70
            && let Some(read) = self.read(ty, leaves)
        {
            return read;
        }
        let value = self.value(ty);
        match leaves {
            Leaves::Any | Leaves::Index if !ty.is_plain() && roll < 70 => {
                self.construct(ty, 0, leaves)
            }
            Leaves::Any | Leaves::Index
                if ty.is_plain() && roll.is_multiple_of(8) && ty.scalar().is_integer() =>
            {
                let id = Expr::leaf(Type::U32, Kind::Invocation).converted(ty.scalar());
                let varying = self.reshaped(id, ty.lanes());
                varying.with(Op::Xor, Expr::leaf(ty.clone(), Kind::Literal(value)))
            }
            Leaves::Any | Leaves::Index if ty.is_plain() && roll < 82 => {
                Expr::leaf(ty.clone(), Kind::Opaque(value))
            }
            _ => Expr::leaf(ty.clone(), Kind::Literal(value)),
        }
    }

    /// A part of some variable, converted and reshaped if none of the right type turns up.
    fn read(&mut self, ty: &Type, leaves: Leaves) -> Option<Expr> {
        let vars = self.in_scope(|it| leaves != Leaves::Constant || it == Space::Constant);
        for attempt in 0..5 {
            let mut expr = self.program.read(self.random.pick_if_any(&vars)?);
            while expr.ty != *ty && !expr.ty.is_plain() {
                expr = self.descend(expr, leaves == Leaves::Any);
            }
            if expr.ty == *ty {
                return Some(expr);
            }
            let may_convert = attempt > 1 && self.features.has(Op::Convert);
            if ty.is_plain() && (expr.ty.scalar() == ty.scalar() || may_convert) {
                if ty.is_scalar() && !expr.ty.is_scalar() {
                    expr = self.descend(expr, leaves == Leaves::Any);
                }
                return Some(self.reshaped(expr, ty.lanes()).converted(ty.scalar()));
            }
        }
        None
    }

    fn reshaped(&mut self, expr: Expr, lanes: usize) -> Expr {
        match expr.ty.lanes() {
            1 if lanes == 1 => expr,
            1 => Expr::new(
                Type::Vector(expr.ty.scalar(), lanes),
                Kind::Construct,
                vec![expr],
            ),
            count if count == lanes && !self.tries(Form::Swizzle, 60) => expr,
            count => expr.swizzled((0..lanes).map(|_| self.random.below(count)).collect()),
        }
    }

    /// One of the parts of a value that is no scalar.
    pub(super) fn descend(&mut self, whole: Expr, may_vary: bool) -> Expr {
        let count = whole.ty.part_count();
        let chance = match whole.ty {
            Type::Struct(_) => 0,
            Type::Vector(..) => 8,
            _ => 35,
        };
        if !(may_vary && self.tries(Form::DynamicIndex, chance)) {
            return whole.part(self.random.below(count));
        }
        let index = self.leaf(&Type::U32, Leaves::Index);
        whole.indexed(match self.random.percent(70) {
            true => index.with_number(Op::Remainder, count as i128),
            false => index.with_number(Op::Min, count as i128 - 1),
        })
    }
}

fn matrix(scalar: Scalar, columns: usize, rows: usize) -> Type {
    Type::Matrix {
        scalar,
        columns,
        rows,
    }
}
