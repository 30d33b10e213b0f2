//! Operations on several numbers in one 32-bit word, of which the first has the lowest bits.

use super::arguments::Domain::{Any, Half, Moderate, Unit};
use super::{Expected, Form, Number, Operation, Overload, Type};
use crate::accuracy::Arithmetic;
use crate::interval::Interval;
use numerics::float::{HALF, Rounding};

/// How near to a tie a scaled value may be rounded either way: Direct3D allows 0.6 of a unit.
const NEAR_A_TIE: f64 = 0.1;

pub(super) fn define(name: &str, overload: Overload) -> Option<Operation> {
    match overload.arithmetic() {
        Some(m) => floats(name, overload.form, m),
        None => integers(name, overload.form),
    }
}

fn fields(word: Number, field: Type) -> impl Iterator<Item = i128> {
    let shifts = (0..32).step_by(field.bits() as usize);
    shifts.map(move |shift| field.wrap(word.integer() >> shift))
}

fn word(fields: impl DoubleEndedIterator<Item = i128>, bits: u32) -> i128 {
    (fields.rev()).fold(0, |word, it| word << bits | Type::Unsigned(bits).wrap(it))
}

/// The bits of the two halves that are next to a value.
fn halves_around(value: Number) -> [i128; 2] {
    let toward = |rounding| i128::from(HALF.encode(value.real(), rounding));
    let (down, up) = (toward(Rounding::Down), toward(Rounding::Up));
    [down.min(up), down.max(up)]
}

fn half(bits: i128) -> Option<Expected> {
    let value = HALF.decode(bits as u64);
    Expected::float(value).filter(|_| value == 0.0 || value.abs() >= HALF.smallest_normal())
}

/// `form` is that of the unpacked vector.
fn floats(name: &str, form: Form, m: Arithmetic) -> Option<Operation> {
    let packed = Type::U32.scalar();
    let field = match (name.ends_with("snorm"), form.width) {
        (true, 2 | 4) => Some(Type::Signed(32 / form.width as u32)),
        (false, 2 | 4) => Some(Type::Unsigned(32 / form.width as u32)),
        _ => None,
    };
    Some(match (name, field) {
        ("pack_snorm" | "pack_unorm", Some(field)) => {
            let low = if field.is_signed() { -1.0 } else { 0.0 };
            let scaled = move |x: &Number| x.real().clamp(low, 1.0) * field.max() as f64;
            let domain = if form.width == 2 { Moderate } else { Unit };
            Operation::whole([form.over(domain)], packed, move |call| {
                let is_clear = |x| (scaled(x).abs().fract() - 0.5).abs() > NEAR_A_TIE;
                let rounded = call[0].iter().map(|x| scaled(x).round() as i128);
                let result = Expected::integer(word(rounded, field.bits()));
                call[0].iter().all(is_clear).then(|| vec![result])
            })
        }
        ("unpack_snorm" | "unpack_unorm", Some(field)) => {
            Operation::whole([packed.over(Any)], form, move |call| {
                let exact = |it: i128| Interval::from(it as f64) / (field.max() as f64).into();
                (fields(call[0][0], field))
                    .map(|it| Expected::float(m.within_ulps(3.0, exact(it.max(-field.max())))))
                    .collect()
            })
        }
        ("pack_halves", Some(Type::Unsigned(16))) => {
            Operation::whole([form.over(Half)], packed, |call| {
                let (low, [high, other]) = (halves_around(call[0][0]), halves_around(call[0][1]));
                let [min, max] = low.map(|low| high << 16 | low);
                (high == other).then(|| vec![Expected::Integer { min, max }])
            })
        }
        ("unpack_halves", Some(field @ Type::Unsigned(16))) => {
            Operation::whole([packed.over(Any)], form, move |call| {
                fields(call[0][0], field).map(half).collect()
            })
        }
        ("to_half_bits", _) => Operation::each([form.over(Half)], form.of(Type::U32), |x| {
            let [min, max] = halves_around(x[0]);
            Some(Expected::Integer { min, max })
        }),
        ("from_half_bits", _) => Operation::each([form.of(Type::U32).over(Any)], form, |x| {
            half(x[0].integer() & 0xffff)
        }),
        _ => return None,
    })
}

/// The bytes have the signedness of `form`.
fn integers(name: &str, form: Form) -> Option<Operation> {
    let (t, packed) = (form.scalar, Type::U32.scalar());
    let (byte, any_word) = (t.resized(8), packed.over(Any));
    let pack = |narrow: fn(Type, i128) -> i128, byte: Type| {
        Operation::whole([t.vector(4).over(Any)], packed, move |call| {
            let bytes = call[0].iter().map(|x| narrow(byte, x.integer()));
            Some(vec![Expected::integer(word(bytes, 8))])
        })
    };
    let dot = move |a, b| -> i128 {
        let pairs = fields(a, byte).zip(fields(b, byte));
        pairs.map(|(a, b)| a * b).sum()
    };
    Some(match name {
        _ if !t.is_integer() => return None,
        "pack_bytes" => pack(Type::wrap, byte),
        "pack_bytes_clamped" => pack(Type::saturate, byte),
        "pack_bytes_clamped_unsigned" => pack(Type::saturate, Type::Unsigned(8)),
        "unpack_bytes" => Operation::whole([any_word], t.vector(4), move |call| {
            Some(fields(call[0][0], byte).map(Expected::integer).collect())
        }),
        "dot_bytes" => Operation::each([any_word; 2], t.scalar(), move |x| {
            Some(Expected::integer(t.wrap(dot(x[0], x[1]))))
        }),
        "dot_bytes_add" => {
            let parameters = [any_word, any_word, t.scalar().over(Any)];
            Operation::each(parameters, t.scalar(), move |x| {
                let sum = dot(x[0], x[1]) + x[2].integer();
                t.holds(sum).then(|| Expected::integer(sum))
            })
        }
        "masked_sad" if t == Type::U32 => {
            let parameters = [any_word, t.vector(2).over(Any), t.vector(4).over(Moderate)];
            Operation::whole(parameters, t.vector(4), move |call| {
                let source: Vec<_> = call[1].iter().flat_map(|&it| fields(it, byte)).collect();
                let sum = |shift: usize| {
                    let pairs = fields(call[0][0], byte).zip(&source[shift..]);
                    let differences = pairs.map(|(a, b)| if a == 0 { 0 } else { (a - b).abs() });
                    Expected::integer(differences.sum::<i128>() + call[2][shift].integer())
                };
                Some((0..4).map(sum).collect())
            })
        }
        _ => return None,
    })
}
