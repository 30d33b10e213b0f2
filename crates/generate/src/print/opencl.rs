//! OpenCL C 1.2. An array is wrapped in a struct, so that it can be copied. A `bool` is an `int`
//! that is 0 or 1, even in a vector. Each function is given pointers to the global variables.

use super::layout::{Layout, Rules};
use super::{Dialect, Global, Module, Operation, is_comparison, members};
use crate::feature::Form;
use crate::tree::{Op, Program, Scalar, Space, Type};

pub(super) struct OpenCl;

/// The parameter by which functions reach a variable, unless it is at the scope of the program.
pub(super) fn pointer(global: &Global) -> Option<String> {
    let (space, ty) = match global.space {
        Space::Constant => return None,
        Space::Private => ("", global.ty.clone()),
        Space::Workgroup => ("local ", global.ty.part(0)),
        Space::GroupCounter(_) => ("local ", global.ty.clone()),
        Space::Uniform => ("constant ", global.ty.clone()),
        Space::Input => ("global const ", global.ty.clone()),
        _ => ("global ", global.ty.clone()),
    };
    Some(format!("{space}{} *{}", OpenCl.type_name(&ty), global.name))
}

impl OpenCl {
    fn convert(&self, ty: &Type, value: &str) -> String {
        match ty.is_scalar() {
            true => format!("(({}){value})", self.type_name(ty)),
            false => format!("convert_{}({value})", self.type_name(ty)),
        }
    }

    /// A comparison of vectors gives -1 for true, in lanes as wide as theirs.
    fn truth(&self, ty: &Type, comparison: String) -> String {
        match ty.is_scalar() {
            true => comparison,
            false => format!("(-{})", self.convert(ty, &comparison)),
        }
    }
}

impl Dialect for OpenCl {
    fn can_say(&self, module: &Module<'_>) -> bool {
        !module.features.has(Form::Matrix) && !module.features.has(Form::Fragment)
    }

    fn layout(&self, _: Space, _: &Program) -> Layout {
        Layout {
            rules: Rules::OpenCl,
            is_transposed: false,
        }
    }

    fn type_name(&self, ty: &Type) -> String {
        let integer = |bits: u32| ["char", "short", "int", "long"][bits.ilog2() as usize - 3];
        let scalar = match ty.scalar() {
            Scalar::Bool => "int".into(),
            Scalar::Signed(bits) => integer(bits).into(),
            Scalar::Unsigned(bits) => format!("u{}", integer(bits)),
            Scalar::Float(bits) => ["half", "float", "double"][bits.ilog2() as usize - 4].into(),
        };
        match ty {
            Type::Vector(_, lanes @ 2..) => format!("{scalar}{lanes}"),
            // An array of `bool` must not have the name of an array of `int`.
            Type::Array(element, count) if ty.scalar() == Scalar::Bool => {
                format!("B{count}_{}", self.type_name(element))
            }
            Type::Array(element, count) => format!("A{count}_{}", self.type_name(element)),
            Type::Struct(it) => format!("S{}", it.number),
            _ => scalar,
        }
    }

    fn literal(&self, scalar: Scalar, digits: &str) -> String {
        let suffix = match scalar {
            Scalar::I32 | Scalar::Float(64) => "",
            Scalar::U32 => "u",
            Scalar::Signed(64) => "l",
            Scalar::Unsigned(64) => "ul",
            Scalar::F32 => "f",
            Scalar::Float(_) => return self.convert(&scalar.into(), &format!("{digits}f")),
            _ => return self.convert(&scalar.into(), digits),
        };
        super::signed_literal(digits, suffix)
    }

    fn construct(&self, ty: &Type, parts: &[String]) -> String {
        let (name, parts) = (self.type_name(ty), parts.join(", "));
        match ty {
            Type::Array(..) => format!("(({name}){{{{{parts}}}}})"),
            Type::Struct(_) => format!("(({name}){{{parts}}})"),
            _ => format!("(({name})({parts}))"),
        }
    }

    fn has_braces(&self) -> bool {
        true
    }

    fn operation(&self, it: &Operation<'_>) -> Option<String> {
        let (args, ty, scalar) = (it.args, it.ty, it.ty.scalar());
        let (x, name) = (&args[0], self.type_name(ty));
        let number = |ty: &Type, number: &str| self.construct(ty, &[number.into()]);
        let text = match it.op {
            op if is_comparison(op) => self.truth(ty, it.usual()?),
            Op::Not => format!("({x} ^ 1)"),
            Op::Any | Op::All => format!("{}(-{x})", <&str>::from(it.op)),
            Op::Select if ty.is_scalar() => Operation {
                op: Op::Conditional,
                ..*it
            }
            .usual()?,
            Op::Select => {
                let mask = ty.of(Scalar::Signed(if scalar == Scalar::Bool {
                    32
                } else {
                    scalar.bits()
                }));
                format!(
                    "select({}, {}, {})",
                    args[2],
                    args[1],
                    self.convert(&mask, &format!("-{x}"))
                )
            }
            Op::Convert if scalar == Scalar::Bool => {
                self.truth(ty, format!("({x} != {})", number(it.first(), "0")))
            }
            Op::Convert => return Some(self.convert(ty, x)),
            Op::Bitcast => it.call(&format!("as_{name}")),
            Op::ShiftLeft | Op::ShiftRight if it.operands[1].ty != *ty => Operation {
                args: &[x.clone(), self.convert(ty, &args[1])],
                ..*it
            }
            .usual()?,
            // Two `ushort`s would be multiplied as signed.
            Op::Multiply if *ty == Scalar::Unsigned(16).into() => {
                format!("((uint){x} * {})", args[1])
            }
            Op::Abs if scalar.is_float() => it.call("fabs"),
            Op::Abs => return Some(self.convert(ty, &it.call("abs"))),
            Op::Sign if !scalar.is_float() => {
                format!("clamp({x}, {}, {})", number(ty, "-1"), number(ty, "1"))
            }
            Op::CountBits => it.call("popcount"),
            Op::LowestBit => {
                let bits = self.convert(&ty.of(Scalar::U32), x);
                self.convert(ty, &format!("(31u - clz({bits} & -{bits}))"))
            }
            Op::HighestBit if scalar.is_signed() => format!("(31 - clz({x} ^ ({x} >> 31)))"),
            Op::HighestBit => format!("(31u - clz({x}))"),
            Op::ExtractBits | Op::InsertBits => it.with_shifts(|count| number(ty, &count))?,
            Op::Carry | Op::Borrow => {
                self.convert(ty, &self.truth(&ty.of(Scalar::Bool), super::wraps(it)))
            }
            Op::MultiplyHigh => it.call("mul_hi"),
            Op::RoundedModulo => super::in_quarters(&it.call("fmod")),
            Op::Fract => format!("({x} - floor({x}))"),
            _ => it.usual()?,
        };
        // A narrow scalar is promoted to `int`.
        let is_promoted = ty.is_scalar() && scalar.is_integer() && scalar.bits() < 32;
        Some(if is_promoted {
            self.convert(ty, &text)
        } else {
            text
        })
    }

    fn subgroup(&self, _: Op) -> Option<(&'static str, &'static str)> {
        None
    }

    fn atomic(&self, op: Op, counter: &str, value: &str) -> String {
        format!("atomic_{}(&{counter}, {value});", <&str>::from(op))
    }

    /// The functions of OpenCL C 1.x are atomic only within a group.
    fn device_atomic(&self, op: Op, ty: &Type, counter: &str, value: &str) -> String {
        let (name, ty) = (<&str>::from(op), self.type_name(ty));
        let pointer = format!("(global atomic_{ty} *)&{counter}");
        let order_and_scope = "memory_order_relaxed, memory_scope_device";
        format!("atomic_fetch_{name}_explicit({pointer}, {value}, {order_and_scope});")
    }

    fn barrier(&self) -> &'static str {
        "barrier(CLK_LOCAL_MEM_FENCE);"
    }

    fn preamble(&self, module: &Module<'_>) -> String {
        let has_halves = module.features.has(Form::Half);
        if has_halves {
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
        } else {
            ""
        }
        .into()
    }

    fn declarator(&self, ty: &Type, name: &str) -> String {
        format!("{} {name}", self.type_name(ty))
    }

    fn local(&self, space: Space, ty: &Type, name: &str) -> String {
        match space {
            Space::Reference => self.declarator(ty, &format!("*{name}")),
            Space::Fixed => format!("const {}", self.declarator(ty, name)),
            _ => self.declarator(ty, name),
        }
    }

    fn definition(&self, ty: &Type, _: &Module<'_>) -> String {
        let members = match ty {
            Type::Array(element, count) => self.declarator(element, &format!("e[{count}]; ")),
            _ => members(ty)
                .map(|(ty, name)| self.declarator(&ty, &name) + "; ")
                .collect(),
        };
        format!("typedef struct {{ {members}}} {};\n", self.type_name(ty))
    }

    fn global(&self, global: &Global, _: &Module<'_>) -> String {
        match (global.space, &global.initial) {
            (Space::Constant, Some(value)) => {
                format!(
                    "constant {} = {value};\n",
                    self.declarator(&global.ty, &global.name)
                )
            }
            _ => String::new(),
        }
    }

    fn linkage(&self) -> &'static str {
        "static "
    }

    fn entry(&self, module: &Module<'_>, globals: &[Global]) -> String {
        let size = module.program.launch.group_size();
        let buffers = globals.iter().filter(|it| it.space.is_buffer());
        let mut text = format!(
            "__attribute__((reqd_work_group_size({size}, 1, 1)))\nkernel void run({}) {{\n",
            Vec::from_iter(buffers.filter_map(pointer)).join(", ")
        );
        for Global {
            name,
            ty,
            space,
            initial,
            ..
        } in globals
        {
            text += &match (space, initial) {
                (Space::Private, Some(value)) => {
                    format!("  {}[1] = {{{value}}};\n", self.declarator(ty, name))
                }
                (Space::Workgroup, _) => {
                    format!("  local {}[{size}];\n", self.declarator(&ty.part(0), name))
                }
                (Space::GroupCounter(_), _) => {
                    format!("  local {}[1];\n", self.declarator(ty, name))
                }
                _ => continue,
            };
        }
        text + if module.has_id {
            "  uint id = get_global_id(0);\n"
        } else {
            ""
        }
    }
}
