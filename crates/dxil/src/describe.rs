//! One instruction as `dxc -dumpbin` lists it, and where in the source it came from.

use std::mem::discriminant;

use rustc_hash::FxHashMap;

use crate::instruction::{Access, Flags, Instruction, Op};
use crate::module::{
    BlockId, Constant, Function, FunctionId, Module, SourceLine, ValueId, ValueKind,
};
use crate::types::{Type, TypeId};
use crate::{container, read};

/// A list in a description is cut short once it has this many bytes.
const LONGEST_LIST: usize = 2000;

impl Module {
    /// One line of [`Module::describe_all`]. It too numbers the whole function.
    pub(crate) fn describe(&self, function: FunctionId, index: usize) -> String {
        let (module, function) = self.listed(function);
        Printer::new(module, function).instruction(&function.instructions[index])
    }

    /// Each instruction of `function` on one line, without its attributes, metadata and comment.
    pub fn describe_all(&self, function: FunctionId) -> Vec<String> {
        let (module, function) = self.listed(function);
        let printer = Printer::new(module, function);
        function
            .instructions
            .iter()
            .map(|instruction| printer.instruction(instruction))
            .collect()
    }

    /// The file, line and column of instruction `index` of `function`, if the module has debug
    /// information; and then those of each call that it was inlined into.
    pub fn source(
        &self,
        function: FunctionId,
        index: usize,
    ) -> impl Iterator<Item = (&str, u32, u32)> {
        let (module, function) = self.listed(function);
        let caller = |it: &SourceLine| module.inlined_calls.get(&it.inlined_at).copied();
        let lines = std::iter::successors(function.instructions[index].source, caller);
        // The calls of a damaged module may form a ring.
        let lines = lines.take(module.inlined_calls.len() + 1);
        lines.map(|it| (module.files[it.file as usize].as_str(), it.line, it.column))
    }

    /// A type as a listing has it.
    pub fn describe_type(&self, id: TypeId) -> String {
        let types = |ids: &[TypeId]| list(ids.iter().map(|id| self.describe_type(*id)));
        match &self[id] {
            Type::Void => "void".to_owned(),
            Type::Label => "label".to_owned(),
            Type::Metadata => "metadata".to_owned(),
            Type::Int(bits) => format!("i{bits}"),
            Type::Float(16) => "half".to_owned(),
            Type::Float(32) => "float".to_owned(),
            Type::Float(_) => "double".to_owned(),
            Type::Pointer { pointee, space: 0 } => format!("{}*", self.describe_type(*pointee)),
            Type::Pointer { pointee, space } => {
                format!("{} addrspace({space})*", self.describe_type(*pointee))
            }
            Type::Array { element, length } => {
                format!("[{length} x {}]", self.describe_type(*element))
            }
            Type::Vector { element, length } => {
                format!("<{length} x {}>", self.describe_type(*element))
            }
            Type::Opaque { name }
            | Type::Struct {
                name: Some(name), ..
            } => identifier('%', name),
            Type::Struct { fields, .. } => enclose(&self[id], &types(fields)),
            Type::Function { result, parameters } => {
                format!("{} ({})", self.describe_type(*result), types(parameters))
            }
        }
    }

    /// The function that DXC lists: the one in the debug part, if that has the same instructions.
    fn listed(&self, id: FunctionId) -> (&Self, &Function) {
        let function = &self[id];
        let read = || {
            container::bitcode(&self.debug_part)
                .and_then(read::module)
                .ok()
                .map(Box::new)
        };
        let debug = (!self.debug_part.is_empty())
            .then(|| self.debug_module.get_or_init(read).as_deref())
            .flatten();
        let shape = |instruction: &Instruction| discriminant(&instruction.op);
        let is_twin = |twin: &&Function| {
            twin.name == function.name
                && twin
                    .instructions
                    .iter()
                    .map(shape)
                    .eq(function.instructions.iter().map(shape))
        };
        debug
            .and_then(|debug| Some((debug, debug.functions.iter().find(is_twin)?)))
            .unwrap_or((self, function))
    }
}

struct Printer<'a> {
    module: &'a Module,
    function: &'a Function,
    /// Values and blocks without names are numbered together, in order.
    values: FxHashMap<ValueId, usize>,
    blocks: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(module: &'a Module, function: &'a Function) -> Self {
        let is_unnamed = |value: &ValueId| module[*value].name.is_empty();
        let mut values: FxHashMap<_, _> = function
            .arguments
            .iter()
            .copied()
            .filter(is_unnamed)
            .zip(0..)
            .collect();
        let (mut blocks, mut unnamed_blocks) = (Vec::new(), 0);
        for block in &function.blocks {
            blocks.push(values.len() + unnamed_blocks);
            unnamed_blocks += usize::from(block.name.is_empty());
            let results = function.instructions[block.instructions.clone()]
                .iter()
                .filter_map(|instruction| instruction.result);
            for result in results.filter(is_unnamed) {
                values.insert(result, values.len() + unnamed_blocks);
            }
        }
        Self {
            module,
            function,
            values,
            blocks,
        }
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        let Some(result) = instruction.result else {
            return self.operation(&instruction.op, "void");
        };
        format!(
            "{} = {}",
            self.value(result),
            self.operation(&instruction.op, &self.type_of(result))
        )
    }

    /// `ty` is the type of the result.
    fn operation(&self, op: &Op, ty: &str) -> String {
        let operands = list(op.operands().into_iter().map(|operand| self.typed(operand)));
        let numbers = |indices: &[u32]| list(indices.iter().map(u32::to_string));
        match op {
            Op::Binary {
                op,
                left,
                right,
                flags,
            } => format!(
                "{}{} {}, {}",
                op.name(),
                promises(*flags),
                self.typed(*left),
                self.value(*right)
            ),
            Op::Cast { op, .. } => format!("{} {operands} to {ty}", op.name()),
            Op::Compare {
                predicate,
                left,
                right,
                flags,
            } => {
                let name = predicate
                    .name()
                    .replace(' ', &format!("{} ", promises(*flags)));
                format!("{name} {}, {}", self.typed(*left), self.value(*right))
            }
            Op::Select { .. } => format!("select {operands}"),
            Op::Phi(incoming) => {
                let incoming = incoming.iter().map(|(value, block)| {
                    format!("[ {}, {} ]", self.value(*value), self.block(*block))
                });
                format!("phi {ty} {}", list(incoming))
            }
            Op::Call { function, .. } => format!(
                "call {ty} {}({operands})",
                identifier('@', &self.module[*function].name)
            ),
            Op::Alloca { ty, count, align } => {
                let count = if self.module.bits(*count) == Some(1) {
                    String::new()
                } else {
                    format!(", {operands}")
                };
                format!(
                    "alloca {}{count}{}",
                    self.module.describe_type(*ty),
                    alignment(*align)
                )
            }
            Op::ElementPointer {
                source, inbounds, ..
            } => {
                format!(
                    "getelementptr{} {}, {operands}",
                    word(*inbounds, " inbounds"),
                    self.module.describe_type(*source)
                )
            }
            Op::Load { access, .. } => plain_access("load", &format!("{ty}, {operands}"), *access),
            Op::Store { access, .. } => plain_access("store", &operands, *access),
            Op::Atomic { op, access, .. } => {
                accessing("atomicrmw", &format!("{} {operands}", op.name()), *access)
            }
            Op::CompareExchange {
                access, on_failure, ..
            } => format!(
                "{} {}",
                accessing("cmpxchg", &operands, *access),
                on_failure.name()
            ),
            Op::Fence(ordering) => format!("fence {}", ordering.name()),
            Op::ExtractValue { indices, .. } => {
                format!("extractvalue {operands}, {}", numbers(indices))
            }
            Op::InsertValue { indices, .. } => {
                format!("insertvalue {operands}, {}", numbers(indices))
            }
            Op::ExtractElement { .. } => format!("extractelement {operands}"),
            Op::InsertElement { .. } => format!("insertelement {operands}"),
            Op::Shuffle { .. } => format!("shufflevector {operands}"),
            Op::Jump(target) => format!("br label {}", self.block(*target)),
            Op::Branch {
                if_true, if_false, ..
            } => format!(
                "br {operands}, label {}, label {}",
                self.block(*if_true),
                self.block(*if_false)
            ),
            Op::Switch { default, .. } => {
                format!("switch {operands}, label {} [ ... ]", self.block(*default))
            }
            Op::Return(None) => "ret void".to_owned(),
            Op::Return(Some(_)) => format!("ret {operands}"),
            Op::Unreachable => "unreachable".to_owned(),
        }
    }

    fn block(&self, id: BlockId) -> String {
        match self.function.blocks[id.0 as usize].name.as_str() {
            "" => format!("%{}", self.blocks[id.0 as usize]),
            name => identifier('%', name),
        }
    }

    fn type_of(&self, id: ValueId) -> String {
        self.module.describe_type(self.module[id].ty)
    }

    fn typed(&self, id: ValueId) -> String {
        format!("{} {}", self.type_of(id), self.value(id))
    }

    fn value(&self, id: ValueId) -> String {
        let value = &self.module[id];
        match &value.kind {
            ValueKind::Constant(constant) => self.constant(constant, value.ty),
            ValueKind::Global(global) if value.name.is_empty() => {
                let earlier = self.module.globals[..global.0 as usize].iter();
                format!(
                    "@{}",
                    earlier
                        .filter(|global| self.module[global.value].name.is_empty())
                        .count()
                )
            }
            ValueKind::Global(_) | ValueKind::Function(_) => identifier('@', &value.name),
            _ => self.values.get(&id).map_or_else(
                || identifier('%', &value.name),
                |number| format!("%{number}"),
            ),
        }
    }

    fn constant(&self, constant: &Constant, id: TypeId) -> String {
        let ty = &self.module[id];
        match constant {
            Constant::Null if matches!(ty, Type::Pointer { .. }) => "null".to_owned(),
            Constant::Null => "zeroinitializer".to_owned(),
            Constant::Undefined => "undef".to_owned(),
            Constant::Bits(bits) => number(ty, *bits),
            Constant::Aggregate(members) => {
                enclose(ty, &list(members.iter().map(|member| self.typed(*member))))
            }
            Constant::Data(numbers) => {
                let element = self
                    .module
                    .types
                    .member(id, 0)
                    .map_or(id, |(element, _)| element);
                let name = self.module.describe_type(element);
                enclose(
                    ty,
                    &list(
                        numbers
                            .iter()
                            .map(|bits| format!("{name} {}", number(&self.module[element], *bits))),
                    ),
                )
            }
            Constant::Expression(op) => {
                let operands = list(op.operands().into_iter().map(|operand| self.typed(operand)));
                match op {
                    Op::Binary { op, flags, .. } => {
                        format!("{}{} ({operands})", op.name(), promises(*flags))
                    }
                    Op::Cast { op, .. } => format!(
                        "{} ({operands} to {})",
                        op.name(),
                        self.module.describe_type(id)
                    ),
                    Op::Compare { predicate, .. } => format!("{} ({operands})", predicate.name()),
                    Op::ElementPointer {
                        source, inbounds, ..
                    } => {
                        format!(
                            "getelementptr{} ({}, {operands})",
                            word(*inbounds, " inbounds"),
                            self.module.describe_type(*source)
                        )
                    }
                    _ => format!("select ({operands})"),
                }
            }
        }
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    let mut text = String::new();
    for item in items {
        text += word(!text.is_empty(), ", ");
        if text.len() > LONGEST_LIST {
            return text + "...";
        }
        text += &item;
    }
    text
}

/// Puts the members of an aggregate in the brackets of its type.
fn enclose(ty: &Type, members: &str) -> String {
    match ty {
        Type::Array { .. } => format!("[{members}]"),
        Type::Vector { .. } => format!("<{members}>"),
        Type::Struct { packed: true, .. } => format!("<{{ {members} }}>"),
        _ if members.is_empty() => "{}".to_owned(),
        _ => format!("{{ {members} }}"),
    }
}

fn word(present: bool, text: &str) -> &str {
    if present { text } else { "" }
}

fn identifier(sigil: char, name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if name.bytes().all(is_plain) && !name.starts_with(|first: char| first.is_ascii_digit()) {
        return format!("{sigil}{name}");
    }
    let escaped = name.bytes().map(|byte| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    });
    format!("{sigil}\"{}\"", escaped.collect::<String>())
}

fn number(ty: &Type, bits: u64) -> String {
    let value = match *ty {
        Type::Int(1) => return (bits != 0).to_string(),
        Type::Int(width) => return ((bits << (64 - width)) as i64 >> (64 - width)).to_string(),
        Type::Float(16) => return format!("0xH{bits:04X}"),
        Type::Float(32) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    };
    // LLVM writes a float in decimal only if seven digits give it back exactly.
    let decimal = format!("{value:.6e}");
    match decimal
        .split_once('e')
        .filter(|_| decimal.parse() == Ok(value))
    {
        Some((digits, exponent)) => {
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
        }
        None => format!("0x{:X}", value.to_bits()),
    }
}

fn promises(flags: Flags) -> String {
    let fast = flags.fast_math & 1 != 0;
    let relaxed = |bit: u8| !fast && flags.fast_math & bit != 0;
    let words = [
        (flags.no_unsigned_wrap, " nuw"),
        (flags.no_signed_wrap, " nsw"),
        (flags.exact, " exact"),
        (fast, " fast"),
        (relaxed(2), " nnan"),
        (relaxed(4), " ninf"),
        (relaxed(8), " nsz"),
        (relaxed(16), " arcp"),
    ];
    words.map(|(present, text)| word(present, text)).concat()
}

fn alignment(align: u32) -> String {
    if align == 0 {
        String::new()
    } else {
        format!(", align {align}")
    }
}

fn plain_access(name: &str, operands: &str, access: Access) -> String {
    accessing(
        &format!("{name}{}", word(access.ordering.is_some(), " atomic")),
        operands,
        access,
    )
}

fn accessing(name: &str, operands: &str, access: Access) -> String {
    let ordering = access
        .ordering
        .map(|ordering| format!(" {}", ordering.name()))
        .unwrap_or_default();
    format!(
        "{name}{} {operands}{ordering}{}",
        word(access.volatile, " volatile"),
        alignment(access.align)
    )
}
