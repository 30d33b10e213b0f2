//! Prints expressions. The text of each can stand beside any operator.

use super::stmts::Printer;
use super::{Language, Operation};
use crate::feature::is_constant;
use crate::tree::{Expr, Half, Kind, Op, Scalar, Space, Type, Value, Var};

/// The words of the buffer `a` that an opaque scalar is made of. A float is counted in quarters.
pub(super) fn words(scalar: Scalar, lane: u64) -> impl Iterator<Item = u32> {
    let high = scalar.is_long().then_some((lane >> 32) as u32);
    [crate::meaning::word(scalar, lane)].into_iter().chain(high)
}

/// An opaque value, in terms of opaque words. Like [`as_word`], it never changes a sign and a width
/// in one conversion, so that a fault in that shows only where the tree has one.
fn from_words(ty: &Type, value: &[u64]) -> Expr {
    if !ty.is_scalar() {
        let lanes = ty.split(value).map(|(ty, lane)| from_words(&ty, lane));
        return Expr::new(ty.clone(), Kind::Construct, lanes.collect());
    }
    let (scalar, one) = (ty.scalar(), |lane| Value::from_elem(lane, 1));
    let step = match scalar {
        Scalar::Signed(bits) => Scalar::Unsigned(bits),
        Scalar::Float(_) => Scalar::I32,
        _ => scalar,
    };
    let read = |word: u32| Expr::leaf(Type::U32, Kind::Opaque(one(word.into()))).converted(step);
    let join = |low: Expr, high: Expr| {
        low.with(
            Op::Or,
            high.with(Op::ShiftLeft, Expr::number(&Type::U32, 32)),
        )
    };
    let whole = words(scalar, value[0]).map(read).reduce(join);
    let whole = whole.expect("a scalar has a word").converted(scalar);
    match scalar.is_float() {
        true => whole.with(
            Op::Multiply,
            Expr::leaf(ty.clone(), Kind::Literal(one(0.25f64.to_bits()))),
        ),
        false => whole,
    }
}

/// What the results hold for a scalar.
pub(super) fn as_word(value: Expr, half: Half) -> Expr {
    let value = match half {
        Half::Lower => value,
        Half::Upper => value.with(Op::ShiftRight, Expr::number(&Type::U32, 32)),
    };
    let integer = match value.ty.scalar() {
        Scalar::Float(_) => value.with_number(Op::Multiply, 4).converted(Scalar::I32),
        Scalar::Signed(_) => value.converted(Scalar::I32),
        _ => value,
    };
    integer.converted(Scalar::U32)
}

/// The text without parentheses around the whole of it.
pub(super) fn bare(text: &str) -> &str {
    let mut depth = 0;
    let first_close = text.bytes().position(|it| {
        depth += i32::from(it == b'(') - i32::from(it == b')');
        depth == 0
    });
    match text.starts_with('(') && first_close == Some(text.len() - 1) {
        true => &text[1..text.len() - 1],
        false => text,
    }
}

impl Printer<'_> {
    pub(super) fn bare(&mut self, expr: &Expr) -> Option<String> {
        Some(bare(&self.expr(expr)?).into())
    }

    /// One of a list. WGSL would read `a < b, c > d` as the arguments of a template.
    pub(super) fn item(&mut self, expr: &Expr) -> Option<String> {
        match (self.language, &expr.kind) {
            (Language::Wgsl, Kind::Op(Op::Less)) => self.expr(expr),
            _ => self.bare(expr),
        }
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Option<String> {
        Some(match &expr.kind {
            Kind::Literal(_) | Kind::Construct
                if expr.ty.is_aggregate() && self.language == Language::Hlsl =>
            {
                // HLSL has no expression for it, so a declaration comes before the statement.
                let value = self.initialiser(expr)?;
                self.temporary(&expr.ty, &value)
            }
            Kind::Literal(value) if expr.ty.is_scalar() => self.scalar(expr.ty.scalar(), value[0]),
            Kind::Literal(_) | Kind::Construct => {
                let parts =
                    Option::<Vec<_>>::from_iter(parts(expr).iter().map(|it| self.item(it)))?;
                self.dialect.construct(&expr.ty, &parts)
            }
            Kind::Opaque(value) if expr.ty == Type::U32 => {
                format!(
                    "a[{}]",
                    self.module.words.binary_search(&(value[0] as u32)).ok()?
                )
            }
            Kind::Opaque(value) => self.expr(&from_words(&expr.ty, value))?,
            Kind::Invocation => "id".into(),
            Kind::Var(var)
                if self.language == Language::Wgsl
                    && matches!(self.module.program[*var].space, Space::GroupCounter(_)) =>
            {
                format!("atomicLoad(&{})", self.variable(*var, "id"))
            }
            Kind::Var(var) => self.variable(*var, "id"),
            Kind::Neighbour(var) => self.variable(*var, "(id + 1u)"),
            Kind::Member(index) => format!("{}.m{index}", self.expr(&expr.args[0])?),
            Kind::Index => {
                let (base, index) = (self.expr(&expr.args[0])?, self.bare(&expr.args[1])?);
                match (
                    self.language,
                    expr.args[0].ty.is_plain(),
                    expr.args[1].literal(),
                ) {
                    (Language::OpenCl, true, index) => format!("{base}.s{}", index?[0]),
                    (Language::OpenCl, ..) => format!("{base}.e[{index}]"),
                    _ => format!("{base}[{index}]"),
                }
            }
            Kind::Swizzle(lanes) => {
                let letters = String::from_iter(lanes.iter().map(|&it| ['x', 'y', 'z', 'w'][it]));
                format!("{}.{letters}", self.expr(&expr.args[0])?)
            }
            Kind::Op(op) => {
                let args = Option::<Vec<_>>::from_iter(
                    (0..expr.args.len()).map(|it| self.operand(expr, it)),
                )?;
                match op.is_subgroup() {
                    true => self.identity(*op, &expr.ty, &args[0])?,
                    false => self.dialect.operation(&Operation {
                        op: *op,
                        ty: &expr.ty,
                        operands: &expr.args,
                        args: &args,
                    })?,
                }
            }
        })
    }

    /// naga cannot fold its own 64-bit types, so a constant that it would fold goes through a variable.
    fn operand(&mut self, expr: &Expr, index: usize) -> Option<String> {
        let (operand, program) = (&expr.args[index], self.module.program);
        let is_count = index == 1 && matches!(expr.kind, Kind::Op(Op::ShiftLeft | Op::ShiftRight));
        let text = self.expr(operand)?;
        let is_folded = self.language == Language::Wgsl
            && operand.ty.scalar().bits() == 64
            && is_constant(if is_count { operand } else { expr }, program);
        Some(if is_folded {
            self.temporary(&operand.ty, &text)
        } else {
            text
        })
    }

    /// What stands after the `=` of a declaration.
    pub(super) fn initialiser(&mut self, expr: &Expr) -> Option<String> {
        let is_built = matches!(expr.kind, Kind::Literal(_) | Kind::Construct);
        if !(is_built && expr.ty.is_aggregate() && self.dialect.has_braces()) {
            return self.bare(expr);
        }
        let parts = Option::<Vec<_>>::from_iter(parts(expr).iter().map(|it| self.initialiser(it)))?;
        Some(match (self.language, &expr.ty) {
            (Language::OpenCl, Type::Array(..)) => format!("{{{{{}}}}}", parts.join(", ")),
            _ => format!("{{{}}}", parts.join(", ")),
        })
    }

    fn scalar(&self, scalar: Scalar, lane: u64) -> String {
        let number = scalar.integer(lane);
        let literal = |digits: String| self.dialect.literal(scalar, &digits);
        match scalar {
            Scalar::Bool => (lane == 1).to_string(),
            Scalar::Float(_) => literal(format!("{:?}", f64::from_bits(lane))),
            // Its magnitude is no literal of the type.
            Scalar::Signed(64)
                if number < -scalar.greatest() && self.language == Language::Wgsl =>
            {
                format!("i64({} - 1)", number + 1)
            }
            Scalar::Signed(32 | 64) if number < -scalar.greatest() => {
                format!(
                    "({} - {})",
                    literal((number + 1).to_string()),
                    literal("1".into())
                )
            }
            _ => literal(number.to_string()),
        }
    }

    /// `id` is the invocation whose element is meant.
    pub(super) fn variable(&self, var: Var, id: &str) -> String {
        let (name, program) = (self.module.name(var), self.module.program);
        match (program[var].space, self.language) {
            (Space::Storage, _) if self.module.has_id => format!("{name}[id]"),
            (Space::Workgroup, _) if self.module.has_id => {
                format!("{name}[{id} % {}u]", program.launch.group_size())
            }
            (Space::Storage | Space::Workgroup | Space::Input | Space::Counter(_), _) => {
                format!("{name}[0]")
            }
            (Space::Reference, Language::Wgsl | Language::OpenCl)
            | (Space::Private | Space::Uniform | Space::GroupCounter(_), Language::OpenCl) => {
                format!("(*{name})")
            }
            _ => name,
        }
    }

    /// A subgroup operation, inside an expression that is `x` for any set of invocations.
    fn identity(&mut self, op: Op, ty: &Type, x: &str) -> Option<String> {
        let Some((function, lane)) = self.dialect.subgroup(op) else {
            return Some(x.into());
        };
        let call = format!("{function}({x})");
        Some(match op {
            Op::SubgroupMin => format!("max({call}, {x})"),
            Op::SubgroupMax => format!("min({call}, {x})"),
            Op::SubgroupAnd => format!("({call} | {x})"),
            Op::SubgroupOr => format!("({call} & {x})"),
            Op::SubgroupAny => format!("({call} && {x})"),
            Op::SubgroupAll => format!("({call} || {x})"),
            Op::SubgroupShuffle => format!("{function}({x}, {lane})"),
            _ => {
                let one = self.expr(&Expr::number(ty, 1))?;
                format!("({function}({x} + {one}) - {call} - {function}({one}) + {x})")
            }
        })
    }
}

/// Those of a constructor, or of a literal that is no scalar.
fn parts(expr: &Expr) -> std::borrow::Cow<'_, [Expr]> {
    match &expr.kind {
        Kind::Literal(value) => (expr.ty.split(value))
            .map(|(ty, share)| Expr::leaf(ty, Kind::Literal(share.into())))
            .collect(),
        _ => expr.args.as_slice().into(),
    }
}
