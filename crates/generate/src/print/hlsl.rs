//! HLSL 2021. A column of the tree's matrices is a row here, so `mul` has its operands the other way round.

use super::layout::{Layout, Rules};
use super::{Dialect, Global, Module, Operation, members};
use crate::feature::Form;
use crate::tree::{Launch, Op, Program, Scalar, Space, Type};

pub(super) struct Hlsl;

impl Hlsl {
    fn cast(&self, ty: &Type, value: &str) -> String {
        format!("(({}){value})", self.type_name(ty))
    }
}

impl Dialect for Hlsl {
    fn can_say(&self, module: &Module<'_>) -> bool {
        !module.features.has(Form::Int8)
    }

    fn layout(&self, space: Space, program: &Program) -> Layout {
        Layout {
            rules: if space == Space::Uniform {
                Rules::Rows
            } else {
                Rules::Packed
            },
            is_transposed: !program.row_major,
        }
    }

    fn type_name(&self, ty: &Type) -> String {
        let scalar = match ty.scalar() {
            Scalar::Bool => "bool".into(),
            Scalar::I32 => "int".into(),
            Scalar::U32 => "uint".into(),
            Scalar::Signed(bits) => format!("int{bits}_t"),
            Scalar::Unsigned(bits) => format!("uint{bits}_t"),
            Scalar::Float(16) => "half".into(),
            Scalar::F32 => "float".into(),
            Scalar::Float(_) => "double".into(),
        };
        match ty {
            Type::Vector(_, 1) | Type::Array(..) => scalar,
            Type::Vector(_, lanes) => format!("{scalar}{lanes}"),
            Type::Matrix { columns, rows, .. } => format!("{scalar}{columns}x{rows}"),
            Type::Struct(it) => format!("S{}", it.number),
        }
    }

    /// DXC gives a literal with no suffix a type of its own, of 64 bits.
    fn literal(&self, scalar: Scalar, digits: &str) -> String {
        let name = self.type_name(&scalar.into());
        match scalar {
            Scalar::U32 => format!("{digits}u"),
            Scalar::Unsigned(64) => format!("{name}({digits}ull)"),
            Scalar::Signed(64) => format!("{name}({digits}ll)"),
            Scalar::F32 if !digits.starts_with('-') => format!("{digits}f"),
            _ => format!("{name}({digits})"),
        }
    }

    fn construct(&self, ty: &Type, parts: &[String]) -> String {
        match parts {
            [scalar] => self.cast(ty, &format!("({scalar})")),
            _ => format!("{}({})", self.type_name(ty), parts.join(", ")),
        }
    }

    fn has_braces(&self) -> bool {
        true
    }

    fn operation(&self, it: &Operation<'_>) -> Option<String> {
        let (args, typed) = (it.args, |function| self.cast(it.ty, &it.call(function)));
        Some(match it.op {
            Op::Convert => self.cast(it.ty, &args[0]),
            Op::Bitcast => it.call(&format!("as{}", self.type_name(&it.ty.scalar().into()))),
            Op::ShiftLeft | Op::ShiftRight if it.operands[1].ty != *it.ty => {
                let args = &[args[0].clone(), self.cast(it.ty, &args[1])];
                Operation { args, ..*it }.usual()?
            }
            Op::Sign => typed("sign"),
            Op::CountBits => typed("countbits"),
            Op::ReverseBits => self.cast(
                it.ty,
                &format!(
                    "reversebits({})",
                    self.cast(&it.ty.of(Scalar::U32), &args[0])
                ),
            ),
            Op::LowestBit => typed("firstbitlow"),
            Op::HighestBit => typed("firstbithigh"),
            Op::ExtractBits | Op::InsertBits => it.with_shifts(|count| self.cast(it.ty, &count))?,
            Op::Carry | Op::Borrow => self.cast(it.ty, &super::wraps(it)),
            Op::RoundedModulo => super::in_quarters(&it.call("fmod")),
            Op::Fract => it.call("frac"),
            Op::MultiplyAdd => it.call("mad"),
            Op::Product => format!("mul({}, {})", args[1], args[0]),
            _ => it.usual()?,
        })
    }

    fn subgroup(&self, op: Op) -> Option<(&'static str, &'static str)> {
        let function = match op {
            Op::SubgroupMin => "WaveActiveMin",
            Op::SubgroupMax => "WaveActiveMax",
            Op::SubgroupAnd => "WaveActiveBitAnd",
            Op::SubgroupOr => "WaveActiveBitOr",
            Op::SubgroupSum => "WaveActiveSum",
            Op::SubgroupScan => "WavePrefixSum",
            Op::SubgroupAny => "WaveActiveAnyTrue",
            Op::SubgroupAll => "WaveActiveAllTrue",
            _ => "WaveReadLaneAt",
        };
        Some((function, "WaveGetLaneIndex()"))
    }

    fn atomic(&self, op: Op, counter: &str, value: &str) -> String {
        format!("Interlocked{op:?}({counter}, {value});")
    }

    fn barrier(&self) -> &'static str {
        "GroupMemoryBarrierWithGroupSync();"
    }

    fn preamble(&self, _: &Module<'_>) -> String {
        String::new()
    }

    fn definition(&self, ty: &Type, module: &Module<'_>) -> String {
        let Type::Struct(it) = ty else {
            return String::new();
        };
        let member = |(ty, name): (Type, String)| {
            let mut element = ty.clone();
            while let Type::Array(..) = element {
                element = element.part(0);
            }
            let is_row_major = module.program.row_major && matches!(element, Type::Matrix { .. });
            let order = if is_row_major { "row_major " } else { "" };
            format!("{order}{}; ", self.declarator(&ty, &name))
        };
        format!(
            "struct S{} {{ {}}};\n",
            it.number,
            String::from_iter(members(ty).map(member))
        )
    }

    fn global(&self, global: &Global, _: &Module<'_>) -> String {
        let Global {
            name, ty, binding, ..
        } = global;
        let (element, declarator) = (self.type_name(ty), self.declarator(ty, name));
        match (global.space, &global.initial) {
            (Space::Constant, Some(value)) => format!("static const {declarator} = {value};\n"),
            (_, Some(value)) => format!("static {declarator} = {value};\n"),
            (Space::Workgroup | Space::GroupCounter(_), _) => {
                format!("groupshared {declarator};\n")
            }
            (Space::Uniform, _) => {
                format!("cbuffer B{binding} : register(b{binding}) {{ {declarator}; }}\n")
            }
            (Space::Input, _) => {
                format!("StructuredBuffer<{element}> {name} : register(t{binding});\n")
            }
            _ => format!("RWStructuredBuffer<{element}> {name} : register(u{binding});\n"),
        }
    }

    fn linkage(&self) -> &'static str {
        "static "
    }

    fn entry(&self, module: &Module<'_>, _: &[Global]) -> String {
        let id = if module.has_id {
            "uint id : SV_DispatchThreadID"
        } else {
            ""
        };
        match module.program.launch {
            Launch::Compute { size, .. } => {
                format!("[numthreads({size}, 1, 1)]\nvoid main({id}) {{\n")
            }
            Launch::Fragment => {
                "uint main(float4 at : SV_Position) : SV_Target {\n  uint id = (uint)at.x;\n".into()
            }
        }
    }
}
