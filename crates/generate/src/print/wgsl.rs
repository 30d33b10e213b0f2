//! WGSL, with naga's 16- and 64-bit types.

use super::layout::{Layout, Rules};
use super::{Dialect, Global, Module, Operation, khronos_subgroup, members};
use crate::feature::Form;
use crate::tree::{Function, Launch, Op, Program, Scalar, Space, Type};

pub(super) struct Wgsl;

const LAYOUT: Layout = Layout {
    rules: Rules::Std430,
    is_transposed: false,
};

/// Whether a type may be in a uniform buffer: each array element and each struct starts a row of 16
/// bytes, and has its last row to itself.
fn suits_uniform(ty: &Type) -> bool {
    let mut suits = true;
    ty.walk(&mut |ty| match ty {
        Type::Array(element, _) => suits &= LAYOUT.alignment(element) >= 16,
        Type::Struct(it) => {
            suits &= (it.members.iter()).all(|it| !it.is_aggregate() || LAYOUT.alignment(it) >= 16)
        }
        _ => {}
    });
    suits
}

impl Dialect for Wgsl {
    fn can_say(&self, module: &Module<'_>) -> bool {
        !module.features.has(Form::Int8) && module.types_in(Space::Uniform).all(suits_uniform)
    }

    fn layout(&self, _: Space, _: &Program) -> Layout {
        LAYOUT
    }

    fn type_name(&self, ty: &Type) -> String {
        let scalar = match ty.scalar() {
            Scalar::Bool => "bool".into(),
            Scalar::Signed(bits) => format!("i{bits}"),
            Scalar::Unsigned(bits) => format!("u{bits}"),
            Scalar::Float(bits) => format!("f{bits}"),
        };
        match ty {
            Type::Vector(_, 1) => scalar,
            Type::Vector(_, lanes) => format!("vec{lanes}<{scalar}>"),
            Type::Matrix { columns, rows, .. } => format!("mat{columns}x{rows}<{scalar}>"),
            Type::Array(element, count) => format!("array<{}, {count}>", self.type_name(element)),
            Type::Struct(it) => format!("S{}", it.number),
        }
    }

    fn literal(&self, scalar: Scalar, digits: &str) -> String {
        let suffix = match scalar {
            Scalar::I32 => "i",
            Scalar::U32 => "u",
            Scalar::F32 => "f",
            Scalar::Float(16) => "h",
            Scalar::Float(_) => "lf",
            Scalar::Signed(64) => "li",
            Scalar::Unsigned(64) => "lu",
            _ => return self.construct(&scalar.into(), &[digits.into()]),
        };
        super::signed_literal(digits, suffix)
    }

    fn operation(&self, it: &Operation<'_>) -> Option<String> {
        let (args, count) = (it.args, it.ty.of(Scalar::U32));
        Some(match it.op {
            Op::Select | Op::Conditional => {
                format!("select({}, {}, {})", args[2], args[1], args[0])
            }
            Op::Convert => self.construct(it.ty, args),
            Op::Bitcast => it.call(&format!("bitcast<{}>", self.type_name(it.ty))),
            Op::ShiftLeft | Op::ShiftRight if it.operands[1].ty != count => {
                let args = &[args[0].clone(), self.construct(&count, &args[1..])];
                Operation { args, ..*it }.usual()?
            }
            Op::Carry | Op::Borrow => self.construct(it.ty, &[super::wraps(it)]),
            Op::RoundedModulo => super::in_quarters(&format!("({} % {})", args[0], args[1])),
            Op::CountBits => it.call("countOneBits"),
            Op::ReverseBits => it.call("reverseBits"),
            Op::LowestBit => it.call("firstTrailingBit"),
            Op::HighestBit => it.call("firstLeadingBit"),
            Op::ExtractBits => it.call("extractBits"),
            Op::InsertBits => it.call("insertBits"),
            _ => it.usual()?,
        })
    }

    fn subgroup(&self, op: Op) -> Option<(&'static str, &'static str)> {
        Some((khronos_subgroup(op), "lane"))
    }

    fn atomic(&self, op: Op, counter: &str, value: &str) -> String {
        format!("atomic{op:?}(&{counter}, {value});")
    }

    fn barrier(&self) -> &'static str {
        "workgroupBarrier();"
    }

    fn preamble(&self, module: &Module<'_>) -> String {
        let extensions = [
            (Form::Half, "f16"),
            (Form::Double, "wgpu_f64"),
            (Form::Int16, "wgpu_int16"),
        ];
        let used = extensions.iter().filter(|it| module.features.has(it.0));
        used.map(|it| format!("enable {};\n", it.1)).collect()
    }

    fn declarator(&self, ty: &Type, name: &str) -> String {
        format!("{name}: {}", self.type_name(ty))
    }

    fn local(&self, space: Space, ty: &Type, name: &str) -> String {
        match space {
            Space::Reference => format!("{name}: ptr<function, {}>", self.type_name(ty)),
            Space::Fixed => format!("let {name}"),
            _ => format!("var {name}"),
        }
    }

    fn definition(&self, ty: &Type, _: &Module<'_>) -> String {
        let members = Vec::from_iter(members(ty).map(|(ty, name)| self.declarator(&ty, &name)));
        match ty {
            Type::Struct(it) => format!("struct S{} {{ {} }}\n", it.number, members.join(", ")),
            _ => String::new(),
        }
    }

    fn global(&self, global: &Global, _: &Module<'_>) -> String {
        let (name, mut ty) = (&global.name, self.type_name(&global.ty));
        if let Space::Counter(_) | Space::GroupCounter(_) = global.space {
            ty = format!("atomic<{ty}>");
        }
        let bound = format!("@group(0) @binding({}) var", global.binding);
        match (global.space, &global.initial) {
            (Space::Constant, Some(value)) => format!("const {name} = {value};\n"),
            (_, Some(value)) => format!("var<private> {name} = {value};\n"),
            (Space::Workgroup | Space::GroupCounter(_), _) => {
                format!("var<workgroup> {name}: {ty};\n")
            }
            (Space::Uniform, _) => format!("{bound}<uniform> {name}: {ty};\n"),
            (Space::Input, _) => format!("{bound}<storage> {name}: array<{ty}>;\n"),
            _ => format!("{bound}<storage, read_write> {name}: array<{ty}>;\n"),
        }
    }

    fn signature(&self, function: &Function, parameters: &str) -> String {
        let returns =
            (function.result.as_ref()).map(|it| format!(" -> {}", self.type_name(&it.ty)));
        format!(
            "fn f{}({parameters}){}",
            function.number,
            returns.unwrap_or_default()
        )
    }

    fn entry(&self, module: &Module<'_>, _: &[Global]) -> String {
        let Launch::Compute { size, .. } = module.program.launch else {
            let head = "@fragment\nfn main(@builtin(position) at: vec4f) -> @location(0) u32";
            return format!("{head} {{\n  let id = u32(at.x);\n");
        };
        let mut parameters = Vec::from_iter(
            module
                .has_id
                .then_some("@builtin(global_invocation_id) at: vec3u"),
        );
        if module.features.has(Op::SubgroupShuffle) {
            parameters.push("@builtin(subgroup_invocation_id) lane: u32");
        }
        let id = if module.has_id {
            "  let id = at.x;\n"
        } else {
            ""
        };
        format!(
            "@compute @workgroup_size({size})\nfn main({}) {{\n{id}",
            parameters.join(", ")
        )
    }
}
