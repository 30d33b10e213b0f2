//! Vulkan's GLSL 4.60, with the explicit arithmetic types.

use super::layout::{Layout, Rules};
use super::{Dialect, Global, Module, Operation, khronos_subgroup};
use crate::feature::Form;
use crate::tree::{Expr, Kind, Launch, Op, Program, Scalar, Space, Type};

pub(super) struct Glsl;

impl Glsl {
    /// A function around a builtin that gives its result through a parameter.
    fn wrapper(&self, expr: &Expr) -> Option<String> {
        let Kind::Op(op) = expr.kind else {
            return None;
        };
        let call = match op {
            Op::Carry => "low = uaddCarry(x, y, high)",
            Op::Borrow => "low = usubBorrow(x, y, high)",
            Op::MultiplyHigh if expr.ty.scalar().is_signed() => "imulExtended(x, y, high, low)",
            Op::MultiplyHigh => "umulExtended(x, y, high, low)",
            _ => return None,
        };
        let ty = self.type_name(&expr.ty);
        Some(format!(
            "{ty} {op:?}({ty} x, {ty} y) {{ {ty} high, low; {call}; return high; }}\n"
        ))
    }
}

impl Dialect for Glsl {
    fn can_say(&self, _: &Module<'_>) -> bool {
        true
    }

    fn layout(&self, space: Space, program: &Program) -> Layout {
        Layout {
            rules: if space == Space::Uniform {
                Rules::Std140
            } else {
                Rules::Std430
            },
            is_transposed: program.row_major,
        }
    }

    fn type_name(&self, ty: &Type) -> String {
        let (scalar, prefix): (String, String) = match ty.scalar() {
            Scalar::Bool => ("bool".into(), "b".into()),
            Scalar::I32 => ("int".into(), "i".into()),
            Scalar::U32 => ("uint".into(), "u".into()),
            Scalar::F32 => ("float".into(), String::new()),
            Scalar::Signed(bits) => (format!("int{bits}_t"), format!("i{bits}")),
            Scalar::Unsigned(bits) => (format!("uint{bits}_t"), format!("u{bits}")),
            Scalar::Float(bits) => (format!("float{bits}_t"), format!("f{bits}")),
        };
        match ty {
            Type::Vector(_, 1) => scalar,
            Type::Vector(_, lanes) => format!("{prefix}vec{lanes}"),
            Type::Matrix { columns, rows, .. } => format!("{prefix}mat{columns}x{rows}"),
            Type::Array(..) => self.declarator(ty, "").replace(' ', ""),
            Type::Struct(it) => format!("S{}", it.number),
        }
    }

    fn literal(&self, scalar: Scalar, digits: &str) -> String {
        let suffix = match scalar {
            Scalar::I32 | Scalar::F32 => "",
            Scalar::U32 => "u",
            Scalar::Signed(64) => "l",
            Scalar::Unsigned(64) => "ul",
            Scalar::Float(16) => "hf",
            Scalar::Float(_) => "lf",
            _ => return self.construct(&scalar.into(), &[digits.into()]),
        };
        super::signed_literal(digits, suffix)
    }

    fn operation(&self, it: &Operation<'_>) -> Option<String> {
        let (args, is_vector) = (it.args, !it.ty.is_scalar());
        let typed = |function| self.construct(it.ty, &[it.call(function)]);
        Some(match it.op {
            Op::Less if is_vector => it.call("lessThan"),
            Op::LessEqual if is_vector => it.call("lessThanEqual"),
            Op::Greater if is_vector => it.call("greaterThan"),
            Op::GreaterEqual if is_vector => it.call("greaterThanEqual"),
            Op::Equal if is_vector => it.call("equal"),
            Op::NotEqual if is_vector => it.call("notEqual"),
            Op::Not if is_vector => it.call("not"),
            Op::Select => format!("mix({}, {}, {})", args[2], args[1], args[0]),
            Op::Bitcast if it.first().scalar().is_float() => {
                it.call(if it.ty.scalar().is_signed() {
                    "floatBitsToInt"
                } else {
                    "floatBitsToUint"
                })
            }
            Op::Convert | Op::Bitcast => self.construct(it.ty, args),
            Op::Carry | Op::Borrow | Op::MultiplyHigh => it.call(&format!("{:?}", it.op)),
            Op::RoundedModulo => super::in_quarters(&it.call("mod")),
            Op::CountBits => typed("bitCount"),
            Op::ReverseBits => it.call("bitfieldReverse"),
            Op::LowestBit => typed("findLSB"),
            Op::HighestBit => typed("findMSB"),
            Op::ExtractBits => format!(
                "bitfieldExtract({}, int({}), int({}))",
                args[0], args[1], args[2]
            ),
            Op::InsertBits => format!(
                "bitfieldInsert({}, int({}), int({}))",
                args[..2].join(", "),
                args[2],
                args[3]
            ),
            _ => it.usual()?,
        })
    }

    fn subgroup(&self, op: Op) -> Option<(&'static str, &'static str)> {
        Some((khronos_subgroup(op), "gl_SubgroupInvocationID"))
    }

    fn atomic(&self, op: Op, counter: &str, value: &str) -> String {
        format!("atomic{op:?}({counter}, {value});")
    }

    fn barrier(&self) -> &'static str {
        "barrier();"
    }

    fn preamble(&self, module: &Module<'_>) -> String {
        let widths = [
            Form::Int8,
            Form::Int16,
            Form::Int64,
            Form::Half,
            Form::Double,
        ];
        let mut extensions = Vec::from_iter(module.subgroup_ops().map(|it| match it {
            Op::SubgroupAny | Op::SubgroupAll => "KHR_shader_subgroup_vote",
            Op::SubgroupShuffle => "KHR_shader_subgroup_shuffle",
            _ => "KHR_shader_subgroup_arithmetic",
        }));
        extensions.dedup();
        let has_widths = widths.into_iter().any(|it| module.features.has(it));
        extensions.extend(has_widths.then_some("EXT_shader_explicit_arithmetic_types"));
        extensions.extend(
            module
                .features
                .has(Form::Unroll)
                .then_some("EXT_control_flow_attributes"),
        );
        let lines = extensions
            .iter()
            .map(|it| format!("#extension GL_{it} : require\n"));
        let mut wrappers = Vec::new();
        module
            .program
            .each_expr(|it| wrappers.extend(self.wrapper(it)));
        wrappers.sort();
        wrappers.dedup();
        format!("#version 460\n{}", String::from_iter(lines.chain(wrappers)))
    }

    fn global(&self, global: &Global, module: &Module<'_>) -> String {
        let (declarator, binding) = (self.declarator(&global.ty, &global.name), global.binding);
        let is_row_major = module.features.has(Form::RowMajor) && global.ty.is_aggregate();
        let order = if is_row_major { ", row_major" } else { "" };
        let block = |kind: &str, count: &str| {
            format!(
                "layout(binding = {binding}{order}) {kind} B{binding} {{ {declarator}{count}; }};\n"
            )
        };
        match (global.space, &global.initial) {
            (Space::Constant, Some(value)) => format!("const {declarator} = {value};\n"),
            (_, Some(value)) => format!("{declarator} = {value};\n"),
            (Space::Workgroup | Space::GroupCounter(_), _) => format!("shared {declarator};\n"),
            (Space::Uniform, _) => block("uniform", ""),
            (Space::Input, _) => block("readonly buffer", "[]"),
            _ => block("buffer", "[]"),
        }
    }

    fn entry(&self, module: &Module<'_>, _: &[Global]) -> String {
        let (head, id) = match module.program.launch {
            Launch::Compute { size, .. } => (
                format!("layout(local_size_x = {size}) in"),
                "gl_GlobalInvocationID.x",
            ),
            Launch::Fragment => (
                "layout(location = 0) out uint target".into(),
                "uint(gl_FragCoord.x)",
            ),
        };
        let id = if module.has_id {
            format!("  uint id = {id};\n")
        } else {
            String::new()
        };
        format!("{head};\nvoid main() {{\n{id}")
    }
}
