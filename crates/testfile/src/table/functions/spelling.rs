//! How each language, and a pipeline, writes types and numbers.

use std::fmt::Write;

use numerics::float::DOUBLE;
use oracle::accuracy::Language;
use oracle::builtin::{Expected, Form, Number, Type};

pub(super) fn scalar_type(language: Language, scalar: Type) -> String {
    let (bits, sign) = (scalar.bits(), matches!(scalar, Type::Unsigned(_)));
    let sign = if sign { "u" } else { "" };
    let by_size = |names: [&str; 4]| names[bits.max(8).ilog2() as usize - 3].to_owned();
    match (language, scalar) {
        (Language::Wgsl, _) | (_, Type::Bool) => scalar.to_string(),
        (Language::OpenCl, Type::Float(_)) => by_size(["", "half", "float", "double"]),
        (_, Type::Float(_)) => by_size(["", "float16_t", "float", "double"]),
        (Language::OpenCl, _) => sign.to_owned() + &by_size(["char", "short", "int", "long"]),
        _ if bits == 32 => format!("{sign}int"),
        _ => format!("{sign}int{bits}_t"),
    }
}

pub(super) fn type_name(language: Language, form: Form) -> String {
    let Form { width, vectors, .. } = form;
    let scalar = scalar_type(language, form.scalar);
    let glsl_prefix = || match scalar.as_str() {
        "float" => String::new(),
        "int" | "uint" | "bool" | "double" => scalar[..1].into(),
        _ => form.scalar.to_string(),
    };
    match (language, vectors) {
        _ if form.components() == 1 => scalar,
        (Language::Wgsl, 1) => format!("vec{width}<{scalar}>"),
        (Language::Wgsl, _) => format!("mat{vectors}x{width}<{scalar}>"),
        (Language::Glsl, 1) => format!("{}vec{width}", glsl_prefix()),
        (Language::Glsl, _) => format!("{}mat{vectors}x{width}", glsl_prefix()),
        (_, 1) => format!("{scalar}{width}"),
        _ => format!("{scalar}{vectors}x{width}"),
    }
}

/// What follows a value to give one of its components.
pub(super) fn component(language: Language, form: Form, index: usize) -> String {
    match (language, form.vectors) {
        _ if form.components() == 1 => String::new(),
        (Language::OpenCl, _) => format!(".s{index:x}"),
        (_, 1) => format!("[{index}]"),
        _ => format!("[{}][{}]", index / form.width, index % form.width),
    }
}

/// A value of the type `name`, from its components.
pub(super) fn construct(
    language: Language,
    name: &str,
    components: impl Iterator<Item = String>,
) -> String {
    let components = components.collect::<Vec<_>>().join(", ");
    match language {
        Language::OpenCl => format!("({name})({components})"),
        _ => format!("{name}({components})"),
    }
}

/// A component for [`construct`], which converts it exactly.
pub(super) fn literal(language: Language, scalar: Type, number: Number) -> String {
    let is_wide = scalar.bits() == 64;
    match number {
        Number::Integer(value) if scalar == Type::Bool => (value != 0).to_string(),
        Number::Integer(value) => {
            let suffix = match (language, scalar, is_wide) {
                (Language::Wgsl, Type::Unsigned(_), true) => "lu",
                (Language::Wgsl, ..) => "",
                (Language::Hlsl, Type::Unsigned(_), true) => "ull",
                (Language::Hlsl, _, true) => "ll",
                (_, Type::Unsigned(_), true) => "ul",
                (_, _, true) => "l",
                (_, Type::Unsigned(_), false) => "u",
                _ => "",
            };
            // A literal has no sign, and the type cannot hold the magnitude of its least value.
            match value == scalar.min() && value < 0 && scalar.bits() >= 32 {
                true => format!("{}{suffix} - 1{suffix}", value + 1),
                false => format!("{value}{suffix}"),
            }
        }
        Number::Float(value) if !value.is_finite() => {
            let bits = (value as f32).to_bits();
            match language {
                Language::Wgsl => format!("bitcast<f32>({bits:#x}u)"),
                Language::Hlsl => format!("asfloat({bits:#x}u)"),
                Language::Glsl => format!("uintBitsToFloat({bits:#x}u)"),
                Language::OpenCl => format!("as_float({bits:#x}u)"),
            }
        }
        // All the digits, since a constant folder may keep a literal as a double.
        Number::Float(value) => {
            let suffix = match (language, is_wide) {
                (Language::Hlsl, true) => "L",
                (Language::Glsl, true) => "lf",
                (Language::Wgsl, _) | (Language::OpenCl, true) => "",
                _ => "f",
            };
            format!("{value:?}{suffix}")
        }
    }
}

/// The type that a buffer holds for a value of `scalar`.
pub(super) fn stored(scalar: Type) -> Type {
    if scalar == Type::Bool {
        Type::U32
    } else {
        scalar
    }
}

/// A pipeline's `Format`.
pub(super) fn format(scalar: Type) -> String {
    match stored(scalar) {
        Type::Signed(bits) => format!("Int{bits}"),
        Type::Unsigned(bits) => format!("UInt{bits}"),
        _ => format!("Float{}", scalar.bits()),
    }
}

/// With the fewest digits that give the number back, through a single unless it is a double.
pub(super) fn write_number(text: &mut String, scalar: Type, number: Number) {
    _ = match number {
        Number::Integer(value) => write!(text, "{value}"),
        Number::Float(value) if value.is_nan() => write!(text, "nan"),
        Number::Float(value) if scalar == Type::Float(DOUBLE) => write!(text, "{value:?}"),
        Number::Float(value) => write!(text, "{:?}", value as f32),
    };
}

/// An element of a pipeline's `Expect`.
pub(super) fn write_expected(text: &mut String, scalar: Type, expected: Expected) {
    let (min, max) = match expected {
        Expected::Any => return text.push('_'),
        Expected::Integer { min, max } => (Number::Integer(min), Number::Integer(max)),
        Expected::Float(legal) => (Number::Float(legal.min), Number::Float(legal.max)),
    };
    if min == max {
        return write_number(text, scalar, min);
    }
    text.push_str("{ Min: ");
    write_number(text, scalar, min);
    text.push_str(", Max: ");
    write_number(text, scalar, max);
    text.push_str(" }");
}
