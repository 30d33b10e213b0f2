//! A translator's HLSL leaves some things to its host. This settles them before the HLSL is compiled.

use pipeline::job::{Register, Specialization};
use pipeline::scalar::{Class, Scalar};
use spirv::{Decoration, Module, Op};

use crate::bindings::{GROUP_COUNT, PUSH_CONSTANTS, Rebinding};
use crate::input::Dialect;
use crate::{Target, ToolError};

/// The text to give to a compiler for `target`. What the host must then bind goes in `rebinding`.
pub(crate) fn bind(
    text: &str,
    dialect: &Dialect,
    target: &Target,
    rebinding: &mut Rebinding,
) -> Result<String, ToolError> {
    match dialect {
        Dialect::Naga => {
            let text = String::from_iter(text.lines().map(bind_sampler));
            if text.contains("SamplerHeap[") {
                let why = "naga reaches an array of samplers through a heap that only wgpu fills";
                return Err(ToolError::Unresolved(why.into()));
            }
            Ok(text)
        }
        Dialect::SpirvCross { defines } => {
            rebinding.has_space_for_each =
                *target == Target::Dxil && text.contains("] : register(");
            let mut bound = defines.clone();
            for line in text.lines() {
                bound.extend([&bind_resource(line, rebinding), "\n"]);
            }
            Ok(bound)
        }
    }
}

/// SPIRV-Cross makes binding *b* of set *s* register *b* of space *s*. It gives no register to the
/// two constant buffers that have no binding.
fn bind_resource(line: &str, rebinding: &mut Rebinding) -> String {
    let place = |class: &str, Register { space, index }| {
        format!(" : register({class}{index}, space{space})")
    };
    let moved = || {
        let (declaration, rest) = line.split_once(" : register(")?;
        let (register, rest) = rest.split_once(", space")?;
        let ((class, binding), (set, end)) = (register.split_at_checked(1)?, rest.split_once(')')?);
        let register = rebinding.register(set.parse().ok()?, binding.parse().ok()?)?;
        Some(format!("{declaration}{}{end}", place(class, register)))
    };
    if let Some(line) = moved() {
        line
    } else if line.starts_with("cbuffer SPIRV_Cross_NumWorkgroups") && !line.contains(':') {
        rebinding.reads_group_count = true;
        line.to_owned() + &place("b", GROUP_COUNT)
    } else if line.starts_with("cbuffer ") && !line.contains(':') {
        rebinding.reads_push_constants = true;
        line.to_owned() + &place("b", PUSH_CONSTANTS)
    } else {
        line.into()
    }
}

/// The macros through which SPIRV-Cross's HLSL takes `given` for the constants of `module`.
pub(crate) fn constant_macros(
    module: &Module,
    given: &[Specialization],
) -> Result<String, ToolError> {
    let mut macros = String::new();
    for (constant, id) in specialization_ids(module) {
        let Some(given) = given.iter().find(|it| it.id == id) else {
            continue;
        };
        let ty = module.type_of(constant).map(|it| (it.opcode, it.operands));
        let value = ty.and_then(|(opcode, operands)| literal(opcode, operands, &given.bytes));
        let value = value.ok_or_else(|| {
            ToolError::Unresolved(format!(
                "the pipeline's value for specialization constant {id} does not have its size"
            ))
        })?;
        macros += &format!("#define SPIRV_CROSS_CONSTANT_ID_{id} {value}\n");
    }
    Ok(macros)
}

/// Each constant of a module that can be specialised, with its `SpecId`.
pub(crate) fn specialization_ids(module: &Module) -> impl Iterator<Item = (u32, u32)> {
    module
        .instructions()
        .filter_map(|it| match (it.opcode, it.operands) {
            (Op::Decorate, &[constant, decoration, id])
                if Decoration(decoration) == Decoration::SpecId =>
            {
                Some((constant, id))
            }
            _ => None,
        })
}

/// A value of a SPIR-V scalar type in HLSL, to the last bit.
fn literal(opcode: Op, operands: &[u32], bytes: &[u8]) -> Option<String> {
    let (width, is_signed) = match (opcode, operands) {
        (Op::TypeBool, _) => return Some(bytes.iter().any(|byte| *byte != 0).to_string()),
        (Op::TypeInt, &[width, signed]) => (width, signed == 1),
        (Op::TypeFloat, &[width, ..]) => (width, false),
        _ => return None,
    };
    if width as usize != 8 * bytes.len() || !(1..=8).contains(&bytes.len()) {
        return None;
    }
    let bits = Scalar::new(Class::Unsigned, bytes.len()).load(bytes);
    let (sign, suffix) = (
        if is_signed { "" } else { "u" },
        if width == 64 { "ull" } else { "u" },
    );
    Some(match (opcode, width) {
        (Op::TypeFloat, 16) => format!("asfloat16(uint16_t({bits}u))"),
        (Op::TypeFloat, 32) => format!("asfloat({bits}u)"),
        (Op::TypeFloat, _) => format!("asdouble({}u, {}u)", bits as u32, bits >> 32),
        _ => format!("(({sign}int{width}_t){bits}{suffix})"),
    })
}

/// naga reaches a sampler through a heap and a table of indices that only wgpu fills. This turns
/// such a declaration into one with the sampler's own register, and drops the heaps.
fn bind_sampler(line: &str) -> String {
    let rebound = || {
        let (declaration, value) = line.strip_prefix("static const ")?.split_once(" = naga")?;
        let (_, index) = value.split_once("SamplerHeap[nagaGroup")?;
        let (group, register) = index.split_once("SamplerIndexArray[")?;
        let register = register.strip_suffix("]];")?;
        Some(format!(
            "{declaration} : register(s{register}, space{group});\n"
        ))
    };
    let is_heap = line.starts_with("Sampler") && line.contains("SamplerHeap[2048]");
    match rebound() {
        Some(line) => line,
        None if is_heap => String::new(),
        None => format!("{line}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_does_not_run_into_the_next_binding() {
        let text = "RWByteAddressBuffer a[2] : register(u0, space1);\n\
                    cbuffer U : register(b1, space1)\ncbuffer P\n";
        let dialect = Dialect::SpirvCross {
            defines: String::new(),
        };
        let mut rebinding = Rebinding::default();
        assert_eq!(
            bind(text, &dialect, &Target::Dxil, &mut rebinding).unwrap(),
            "RWByteAddressBuffer a[2] : register(u0, space101000);\n\
             cbuffer U : register(b0, space101001)\ncbuffer P : register(b0, space254)\n"
        );
        assert!(rebinding.reads_push_constants && !rebinding.reads_group_count);
    }
}
