//! What each operation gives. `None` is that some language leaves it undefined, or may round it.

use crate::tree::{Expr, Kind, Op, Scalar, Type, Value};

/// Floats are multiples of a step, up to a limit. Sums and products of a few of them are then exact
/// in whatever order a compiler puts them, fused or not.
pub(crate) fn grid(scalar: Scalar) -> (f64, f64) {
    match scalar.bits() {
        16 => (1.0, 32.0),
        _ => (0.25, 256.0),
    }
}

/// The sign of a zero is not kept, since no API keeps it by default.
fn exact(scalar: Scalar, number: f64) -> Option<u64> {
    let (step, limit) = grid(scalar);
    ((number / step).fract() == 0.0 && number.abs() <= limit).then(|| (number + 0.0).to_bits())
}

/// The word of the results for a scalar. A float is counted in quarters.
pub(crate) fn word(scalar: Scalar, lane: u64) -> u32 {
    match scalar {
        Scalar::Float(_) => (f64::from_bits(lane) * 4.0) as i32 as u32,
        _ => lane as u32,
    }
}

/// The value of an expression that has operands, from theirs.
pub(super) fn apply(expr: &Expr, args: &[Value]) -> Option<Value> {
    let part = |index: usize| {
        let whole = &expr.args[0].ty;
        let start = (index < whole.part_count()).then(|| whole.start_of(index))?;
        Some(Value::from_slice(&args[0][start..][..expr.ty.lanes()]))
    };
    match &expr.kind {
        Kind::Member(index) => part(*index),
        Kind::Index => part(args[1][0].try_into().ok()?),
        Kind::Swizzle(lanes) => Some(lanes.iter().map(|&it| args[0][it]).collect()),
        Kind::Op(op) => operate(*op, expr, args),
        _ => Some((args.iter().flatten().copied().cycle().take(expr.ty.lanes())).collect()),
    }
}

fn operate(op: Op, expr: &Expr, args: &[Value]) -> Option<Value> {
    let (from, to) = (expr.args[0].ty.scalar(), expr.ty.scalar());
    let float = |arg: usize, lane: usize| f64::from_bits(args[arg][lane]);
    let sum = |terms: &mut dyn Iterator<Item = f64>| {
        let mut total = 0.0;
        for term in terms {
            exact(to, term)?;
            total += term;
        }
        exact(to, total)
    };
    let lanes = 0..expr.ty.lanes();
    match op {
        _ if op.is_subgroup() => Some(args[0].clone()),
        Op::Any => Some([args[0].contains(&1).into()].into_iter().collect()),
        Op::All => Some([(!args[0].contains(&0)).into()].into_iter().collect()),
        Op::Cross => lanes
            .map(|it| {
                let (j, k) = ((it + 1) % 3, (it + 2) % 3);
                sum(&mut [float(0, j) * float(1, k), -float(0, k) * float(1, j)].into_iter())
            })
            .collect(),
        Op::Dot | Op::Product => {
            // A vector on the left is a row, and one on the right is a column.
            let rows = match expr.args[0].ty {
                Type::Matrix { rows, .. } => rows,
                _ => 1,
            };
            let inner = args[0].len() / rows;
            let term =
                |at: usize, k| float(0, k * rows + at % rows) * float(1, at / rows * inner + k);
            (lanes.map(|at| sum(&mut (0..inner).map(|k| term(at, k))))).collect()
        }
        Op::Transpose => {
            let (columns, rows) = (expr.ty.part_count(), expr.ty.part(0).lanes());
            Some(
                lanes
                    .map(|at| args[0][at % rows * columns + at / rows])
                    .collect(),
            )
        }
        _ => lanes
            .map(|lane| {
                // A scalar operand serves every lane.
                let of = |arg: usize| args.get(arg).map_or(0, |it| it[lane.min(it.len() - 1)]);
                match op {
                    Op::Select | Op::Conditional => Some(of(if of(0) == 1 { 1 } else { 2 })),
                    Op::Convert => convert(from, to, of(0)),
                    Op::Bitcast => bitcast(from, to, of(0)),
                    _ if from.is_float() => {
                        on_floats(op, to, [0, 1, 2].map(of).map(f64::from_bits))
                    }
                    _ => {
                        let scalar =
                            |arg: usize| expr.args.get(arg).map_or(from, |it| it.ty.scalar());
                        on_integers(op, from, [0, 1, 2, 3].map(|it| scalar(it).integer(of(it))))
                    }
                }
            })
            .collect(),
    }
}

fn convert(from: Scalar, to: Scalar, lane: u64) -> Option<u64> {
    let number = f64::from_bits(lane);
    match (from, to) {
        (Scalar::Float(_), Scalar::Float(_)) => exact(to, number),
        (Scalar::Float(_), Scalar::Bool) => Some((number != 0.0).into()),
        (Scalar::Float(_), _) => {
            let whole = number as i128;
            let fits = whole.abs() <= to.greatest() && (to.is_signed() || number >= 0.0);
            fits.then(|| to.lane(whole))
        }
        (_, Scalar::Float(_)) => exact(to, from.integer(lane) as f64),
        _ => Some(to.lane(from.integer(lane))),
    }
}

/// Between types of 32 bits.
fn bitcast(from: Scalar, to: Scalar, lane: u64) -> Option<u64> {
    match (from, to) {
        (Scalar::Float(_), _) => {
            (lane != 0).then(|| to.lane((f64::from_bits(lane) as f32).to_bits().into()))
        }
        (_, Scalar::Float(_)) => exact(to, f32::from_bits(lane as u32).into()),
        _ => convert(from, to, lane),
    }
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Option<u64> {
    Some(u64::from(match op {
        Op::Less => a < b,
        Op::LessEqual => a <= b,
        Op::Greater => a > b,
        Op::GreaterEqual => a >= b,
        Op::Equal => a == b,
        Op::NotEqual => a != b,
        _ => return None,
    }))
}

fn on_floats(op: Op, scalar: Scalar, [a, b, c]: [f64; 3]) -> Option<u64> {
    let is_clear = |number: f64| (number - number.round()).abs() > 1.0 / 64.0;
    let number = match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply | Op::Scale => a * b,
        Op::MultiplyAdd => f64::from_bits(exact(scalar, a * b)?) + c,
        Op::Negate => -a,
        Op::Abs => a.abs(),
        Op::Sign if a == 0.0 => 0.0,
        Op::Sign => a.signum(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => (b <= c).then(|| a.clamp(b, c))?,
        // The quotient must be far from any point at which the result jumps.
        Op::RoundedQuotient => is_clear(a / b + 0.5).then(|| (a / b + 0.5).floor())?,
        Op::RoundedModulo => {
            (b > 0.0 && (a == 0.0 || a > 0.0 && is_clear(a / b))).then(|| a % b)?
        }
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::Fract => a - a.floor(),
        Op::Step => f64::from(a <= b),
        _ => return compare(op, a, b),
    };
    exact(scalar, number)
}

/// It serves for `bool` too.
fn on_integers(op: Op, scalar: Scalar, [a, b, c, d]: [i128; 4]) -> Option<u64> {
    let bits = i128::from(scalar.bits());
    // Signed overflow is undefined in DXIL and in OpenCL C.
    let fitting = |number| {
        (!scalar.is_signed() || scalar.integer(scalar.lane(number)) == number).then_some(number)
    };
    let field = |offset: i128, count: i128| (count > 0 && offset + count <= bits).then_some(());
    let number = match op {
        Op::Add => fitting(a + b)?,
        Op::Subtract => fitting(a - b)?,
        Op::Multiply | Op::Scale => fitting(a.wrapping_mul(b))?,
        Op::Divide => fitting(a.checked_div(b)?)?,
        // Vulkan leaves a negative operand undefined.
        Op::Remainder => (a >= 0 && b > 0).then(|| a % b)?,
        Op::Negate => fitting(-a)?,
        Op::Abs => fitting(a.abs())?,
        Op::Sign => a.signum(),
        Op::And | Op::AndAlso => a & b,
        Op::Or | Op::OrElse => a | b,
        Op::Xor => a ^ b,
        Op::Complement => !a,
        Op::Not => a ^ 1,
        Op::ShiftLeft => (0..bits).contains(&b).then(|| a << b)?,
        Op::ShiftRight => (0..bits).contains(&b).then(|| a >> b)?,
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Clamp => (b <= c).then(|| a.clamp(b, c))?,
        Op::Carry => (a + b) >> bits,
        Op::Borrow => (a < b).into(),
        Op::MultiplyHigh => (a * b) >> bits,
        Op::CountBits => (a as u32).count_ones().into(),
        Op::ReverseBits => (a as u32).reverse_bits().into(),
        Op::LowestBit if a == 0 => -1,
        Op::LowestBit => a.trailing_zeros().into(),
        Op::HighestBit => a.max(!a).checked_ilog2().map_or(-1, i128::from),
        Op::ExtractBits => {
            field(b, c)?;
            scalar.integer(scalar.lane(a << (bits - b - c))) >> (bits - c)
        }
        Op::InsertBits => {
            field(c, d)?;
            let mask = ((1 << d) - 1) << c;
            a & !mask | b << c & mask
        }
        _ => return compare(op, a, b),
    };
    Some(scalar.lane(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(op: Op, scalar: Scalar, numbers: &[i128]) -> Option<i128> {
        let args = Vec::from_iter(numbers.iter().map(|&it| Expr::number(&scalar.into(), it)));
        let values = Vec::from_iter(args.iter().flat_map(Expr::literal).cloned());
        Some(scalar.integer(apply(&Expr::op(op, scalar.into(), args), &values)?[0]))
    }

    #[test]
    fn what_any_language_leaves_open_has_no_value() {
        let least = i32::MIN.into();
        assert_eq!(of(Op::Add, Scalar::Signed(16), &[32767, 1]), None);
        assert_eq!(of(Op::Divide, Scalar::I32, &[least, -1]), None);
        assert_eq!(of(Op::Divide, Scalar::U32, &[1, 0]), None);
        assert_eq!(of(Op::Remainder, Scalar::I32, &[-7, 2]), None);
        assert_eq!(of(Op::ShiftLeft, Scalar::Unsigned(8), &[1, 8]), None);
        assert_eq!(of(Op::Abs, Scalar::I32, &[least]), None);
        assert_eq!(of(Op::Clamp, Scalar::I32, &[0, 2, 1]), None);
        assert_eq!(of(Op::Multiply, Scalar::Float(16), &[7, 7]), None);
    }

    #[test]
    fn integers_follow_their_width_and_sign() {
        assert_eq!(of(Op::Add, Scalar::Unsigned(16), &[65535, 2]), Some(1));
        assert_eq!(of(Op::Multiply, Scalar::Unsigned(64), &[-1, -1]), Some(1));
        assert_eq!(of(Op::Divide, Scalar::I32, &[-7, 2]), Some(-3));
        assert_eq!(of(Op::ShiftRight, Scalar::Signed(8), &[-128, 7]), Some(-1));
        assert_eq!(of(Op::HighestBit, Scalar::I32, &[-2]), Some(0));
        assert_eq!(of(Op::ExtractBits, Scalar::I32, &[0xf0, 4, 4]), Some(-1));
        assert_eq!(
            of(Op::InsertBits, Scalar::U32, &[0xfff, 0, 4, 4]),
            Some(0xf0f)
        );
    }
}
