//! Writes a program as a test. What the languages share is written once, and a [`Dialect`] has the rest.

mod exprs;
mod glsl;
mod hlsl;
mod layout;
mod opencl;
mod pipeline;
mod stmts;
mod test;
mod wgsl;

pub(crate) use test::test;
pub use test::{Language, Test, Translation};

use crate::feature::Features;
use crate::tree::{Expr, Function, Kind, Op, Program, Scalar, Space, Type, Var};
use layout::Layout;

/// A program, with what each of its translations needs to know of it.
struct Module<'a> {
    program: &'a Program,
    features: Features,
    globals: Vec<Var>,
    /// The contents of the buffer `a`, from which opaque values are read.
    words: Vec<u32>,
    /// The arrays and structs, each after its parts.
    aggregates: Vec<Type>,
    /// Whether anything depends on the number of the invocation, which is called `id`.
    has_id: bool,
}

/// A buffer or a global variable, as it is declared.
struct Global {
    name: String,
    /// For storage it is that of an element, and for workgroup memory that of the whole array.
    ty: Type,
    space: Space,
    binding: usize,
    initial: Option<String>,
}

/// An operation, with the text of its operands. Each of them can stand beside any operator.
struct Operation<'a> {
    op: Op,
    ty: &'a Type,
    operands: &'a [Expr],
    args: &'a [String],
}

/// What differs between languages. A method that gives `None` says that the language lacks the thing.
trait Dialect {
    fn can_say(&self, module: &Module<'_>) -> bool;
    fn layout(&self, space: Space, program: &Program) -> Layout;
    fn type_name(&self, ty: &Type) -> String;
    /// `digits` may have a sign, and for a float has a point.
    fn literal(&self, scalar: Scalar, digits: &str) -> String;
    fn operation(&self, it: &Operation<'_>) -> Option<String>;
    /// The builtin inside the identity of a subgroup operation, and the invocation's own lane.
    fn subgroup(&self, op: Op) -> Option<(&'static str, &'static str)>;
    fn atomic(&self, op: Op, counter: &str, value: &str) -> String;
    fn barrier(&self) -> &'static str;
    fn preamble(&self, module: &Module<'_>) -> String;
    /// Nothing, for one that is declared elsewhere.
    fn global(&self, global: &Global, module: &Module<'_>) -> String;
    /// Up to the first statement.
    fn entry(&self, module: &Module<'_>, globals: &[Global]) -> String;

    fn construct(&self, ty: &Type, parts: &[String]) -> String {
        format!("{}({})", self.type_name(ty), parts.join(", "))
    }

    /// Where an initialiser has braces in place of a constructor.
    fn has_braces(&self) -> bool {
        false
    }

    /// A name with its type.
    fn declarator(&self, ty: &Type, name: &str) -> String {
        match ty {
            Type::Array(element, count) => self.declarator(element, &format!("{name}[{count}]")),
            _ => format!("{} {name}", self.type_name(ty)),
        }
    }

    fn local(&self, space: Space, ty: &Type, name: &str) -> String {
        let qualifier = match space {
            Space::Fixed => "const ",
            Space::Reference => "inout ",
            _ => "",
        };
        format!("{qualifier}{}", self.declarator(ty, name))
    }

    fn definition(&self, ty: &Type, _module: &Module<'_>) -> String {
        let members =
            String::from_iter(members(ty).map(|(ty, name)| self.declarator(&ty, &name) + "; "));
        match ty {
            Type::Struct(it) => format!("struct S{} {{ {members}}};\n", it.number),
            _ => String::new(),
        }
    }

    fn signature(&self, function: &Function, parameters: &str) -> String {
        let returns = (function.result.as_ref()).map_or("void".into(), |it| self.type_name(&it.ty));
        format!(
            "{}{returns} f{}({parameters})",
            self.linkage(),
            function.number
        )
    }

    fn linkage(&self) -> &'static str {
        ""
    }

    /// An atomic operation on a counter of type `ty` that several groups share.
    fn device_atomic(&self, op: Op, _ty: &Type, counter: &str, value: &str) -> String {
        self.atomic(op, counter, value)
    }
}

fn members(ty: &Type) -> impl Iterator<Item = (Type, String)> {
    ty.parts()
        .enumerate()
        .map(|(at, it)| (it, format!("m{at}")))
}

impl<'a> Module<'a> {
    fn new(program: &'a Program) -> Self {
        let (mut words, mut aggregates) = (Vec::new(), Vec::new());
        let mut has_id = program.launch.invocations() > 1;
        let mut add_type = |ty: &Type| {
            ty.walk(&mut |it| {
                if it.is_aggregate() && !aggregates.contains(it) {
                    aggregates.push(it.clone());
                }
            });
        };
        program.each_expr(|expr| {
            add_type(&expr.ty);
            has_id |= expr.kind == Kind::Invocation;
            if let Kind::Opaque(value) = &expr.kind {
                words.extend(
                    value
                        .iter()
                        .flat_map(|&it| exprs::words(expr.ty.scalar(), it)),
                );
            }
        });
        words.sort_unstable();
        words.dedup();
        Self {
            program,
            features: Features::of(program),
            globals: program.globals(),
            words,
            aggregates,
            has_id,
        }
    }

    fn name(&self, var: Var) -> String {
        let letter = match self.program[var].space {
            Space::Local | Space::Fixed | Space::Reference => 'v',
            Space::Private => 'p',
            Space::Constant => 'k',
            Space::Workgroup => 'w',
            Space::Storage | Space::Input => 's',
            Space::Uniform => 'c',
            Space::Counter(_) | Space::GroupCounter(_) => 'n',
        };
        format!("{letter}{}", var.0)
    }

    fn subgroup_ops(&self) -> impl Iterator<Item = Op> {
        <Op as strum::IntoEnumIterator>::iter()
            .filter(|&it| it.is_subgroup() && self.features.has(it))
    }

    fn is_shared_by_groups(&self, var: Var) -> bool {
        let launch = self.program.launch;
        matches!(self.program[var].space, Space::Counter(_))
            && launch.invocations() > launch.group_size()
    }

    /// The types of the variables in a space.
    fn types_in(&self, space: Space) -> impl Iterator<Item = &Type> {
        let variables = self.globals.iter().map(|&it| &self.program[it]);
        variables
            .filter(move |it| it.space == space)
            .map(|it| &it.ty)
    }
}

impl Operation<'_> {
    fn call(&self, function: &str) -> String {
        format!("{function}({})", self.args.join(", "))
    }

    fn first(&self) -> &Type {
        &self.operands[0].ty
    }

    /// How most of the languages write it.
    fn usual(&self) -> Option<String> {
        let args = self.args;
        Some(match self.op {
            Op::Negate => format!("(-{})", args[0]),
            Op::Complement => format!("(~{})", args[0]),
            Op::Not => format!("(!{})", args[0]),
            Op::Conditional => format!("({} ? {} : {})", args[0], args[1], args[2]),
            Op::RoundedQuotient => format!("floor({} / {} + 0.5f)", args[0], args[1]),
            Op::MultiplyAdd => self.call("fma"),
            Op::Any
            | Op::All
            | Op::Select
            | Op::Abs
            | Op::Sign
            | Op::Min
            | Op::Max
            | Op::Clamp
            | Op::Floor
            | Op::Ceil
            | Op::Trunc
            | Op::Fract
            | Op::Step
            | Op::Dot
            | Op::Cross
            | Op::Transpose => self.call(self.op.into()),
            op => format!("({} {} {})", args[0], symbol(op)?, args[1]),
        })
    }

    /// A bit field's operation in shifts and masks. `cast` makes a `uint` the type of the result.
    fn with_shifts(&self, cast: impl Fn(String) -> String) -> Option<String> {
        Some(match self.args {
            [x, offset, count] => {
                let left = cast(format!("(32u - {offset} - {count})"));
                format!("(({x} << {left}) >> {})", cast(format!("(32u - {count})")))
            }
            [x, y, offset, count] => {
                let mask = format!("((0xffffffffu >> (32u - {count})) << {offset})");
                format!("({x} ^ (({x} ^ ({y} << {offset})) & {mask}))")
            }
            _ => return None,
        })
    }
}

/// A remainder of floats, as the nearest number of quarters.
fn in_quarters(remainder: &str) -> String {
    format!("(floor({remainder} * 4.0f + 0.5f) * 0.25f)")
}

/// The comparison that tells whether a sum carries or a difference borrows.
fn wraps(it: &Operation<'_>) -> String {
    match it.op {
        Op::Carry => format!("(({0} + {1}) < {1})", it.args[0], it.args[1]),
        _ => format!("({} < {})", it.args[0], it.args[1]),
    }
}

fn symbol(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "+",
        Op::Subtract => "-",
        Op::Multiply | Op::Scale | Op::Product => "*",
        Op::Divide => "/",
        Op::Remainder => "%",
        Op::And => "&",
        Op::Or => "|",
        Op::Xor => "^",
        Op::ShiftLeft => "<<",
        Op::ShiftRight => ">>",
        Op::Less => "<",
        Op::LessEqual => "<=",
        Op::Greater => ">",
        Op::GreaterEqual => ">=",
        Op::Equal => "==",
        Op::NotEqual => "!=",
        Op::AndAlso => "&&",
        Op::OrElse => "||",
        _ => return None,
    })
}

fn is_comparison(op: Op) -> bool {
    use Op::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    matches!(
        op,
        Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual
    )
}

/// The subgroup builtins of GLSL, which WGSL has too.
fn khronos_subgroup(op: Op) -> &'static str {
    match op {
        Op::SubgroupMin => "subgroupMin",
        Op::SubgroupMax => "subgroupMax",
        Op::SubgroupAnd => "subgroupAnd",
        Op::SubgroupOr => "subgroupOr",
        Op::SubgroupSum => "subgroupAdd",
        Op::SubgroupScan => "subgroupExclusiveAdd",
        Op::SubgroupAny => "subgroupAny",
        Op::SubgroupAll => "subgroupAll",
        _ => "subgroupShuffle",
    }
}

fn signed_literal(digits: &str, suffix: &str) -> String {
    match digits.starts_with('-') {
        true => format!("({digits}{suffix})"),
        false => format!("{digits}{suffix}"),
    }
}
