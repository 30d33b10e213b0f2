//! The names that a listing gives to ids. They are those of spirv-dis: the first claim on an id
//! stands, and a name that is taken gets a numbered suffix.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::number::{NumberType, write_integer};
use crate::id_map::IdMap;
use crate::{
    AccessQualifier, BuiltIn, Decoration, FPEncoding, Instruction, Module, Op, StorageClass,
    literal_string,
};

/// A type's name is made of those of its parts, so nesting could make it grow without end.
const LONGEST_DERIVED_NAME: usize = 4096;

#[derive(Clone, Debug)]
pub(crate) struct Names {
    /// An id that is settled, and goes by its number, maps to `None`.
    names: IdMap<Option<Arc<str>>>,
}

impl Names {
    /// Every id goes by its number.
    pub(crate) fn numeric() -> Self {
        Self {
            names: IdMap::new(0),
        }
    }

    pub(crate) fn friendly(module: &Module) -> Self {
        let mut namer = Namer::new(module);
        for instruction in module.instructions() {
            namer.read_annotation(instruction);
            let Some(id) = instruction.result else {
                continue;
            };
            let name = match instruction.opcode {
                Op::TypeStruct => Some(format!("_struct_{id}")),
                _ => namer.derive(module, instruction),
            };
            match name {
                Some(name) => namer.claim(id, &name),
                None => namer.claim_number(id),
            }
        }
        namer.finish()
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&str> {
        self.names.get(id)?.as_deref()
    }

    /// Names an id, unless it has a name, whether or not another id has that name too.
    pub(crate) fn set(&mut self, id: u32, name: &str) {
        self.names.get_or_insert_with(id, || Some(name.into()));
    }

    /// The name, or the number.
    pub(crate) fn text(&self, id: u32) -> String {
        self.get(id).map_or_else(|| id.to_string(), str::to_owned)
    }

    /// Appends `%` and the name.
    #[inline]
    pub(crate) fn write(&self, id: u32, out: &mut Vec<u8>) {
        out.push(b'%');
        match self.get(id) {
            Some(name) => out.extend_from_slice(name.as_bytes()),
            None => write_integer(id, out),
        }
    }
}

/// Hands out distinct names.
pub(crate) struct Namer {
    names: Names,
    /// For each name in use, the lowest suffix that may still be free.
    taken: FxHashMap<Arc<str>, u32>,
    has_numeric_name: bool,
    allows_numbers: bool,
}

impl Namer {
    /// A namer none of whose names could be taken for an id's number.
    pub(crate) fn without_numbers(module: &Module) -> Self {
        Self {
            allows_numbers: false,
            ..Self::new(module)
        }
    }

    fn new(module: &Module) -> Self {
        let names = Names {
            names: module.id_map(),
        };
        Self {
            names,
            taken: FxHashMap::default(),
            has_numeric_name: false,
            allows_numbers: true,
        }
    }

    pub(crate) fn finish(self) -> Names {
        self.names
    }

    pub(crate) fn name(&self, id: u32) -> Option<&str> {
        self.names.get(id)
    }

    /// Keeps a name from being given out.
    pub(crate) fn reserve(&mut self, name: &str) {
        self.taken.entry(name.into()).or_default();
    }

    /// Gives an id the free name nearest to `wish`, unless it has one.
    pub(crate) fn claim(&mut self, id: u32, wish: &str) {
        if self.names.names.contains(id) {
            return;
        }
        let keep = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte)
            } else {
                '_'
            }
        };
        let mut name: String = wish.bytes().map(keep).collect();
        if name.is_empty()
            || (!self.allows_numbers && name.starts_with(|c: char| c.is_ascii_digit()))
        {
            name.insert(0, '_');
        }
        let number = name
            .parse::<u32>()
            .ok()
            .filter(|number| number.to_string() == name);
        if number.is_some_and(|number| matches!(self.names.names.get(number), Some(None))) {
            self.reserve(&name);
        }
        self.has_numeric_name |= number.is_some();
        if let Some(&first) = self.taken.get(name.as_str()) {
            let mut suffixed = (first..u32::MAX).map(|n| (n, format!("{name}_{n}")));
            let free = suffixed.find(|(_, name)| !self.taken.contains_key(name.as_str()));
            let (suffix, free) = free.unwrap_or_default();
            self.taken.insert(name.into(), suffix + 1);
            name = free;
        }
        let name = Arc::<str>::from(name);
        self.taken.insert(name.clone(), 0);
        self.names.names.get_or_insert_with(id, || Some(name));
    }

    /// Takes the name that an `OpName` or a built-in's decoration gives.
    pub(crate) fn read_annotation(&mut self, instruction: Instruction) {
        match (instruction.opcode, instruction.operands) {
            (Op::Name, [id, name @ ..]) => self.claim(*id, &literal_string(name).0),
            (Op::Decorate, &[id, decoration, built_in, ..])
                if Decoration(decoration) == Decoration::BuiltIn =>
            {
                if let Some(name) = built_in_name(BuiltIn(built_in)) {
                    self.claim(id, &name);
                }
            }
            _ => {}
        }
    }

    fn claim_number(&mut self, id: u32) {
        if self.has_numeric_name && self.taken.contains_key(id.to_string().as_str()) {
            self.claim(id, &id.to_string());
        }
        self.names.names.get_or_insert_with(id, || None);
    }

    /// The name that describes a type or a constant, from the names given so far.
    pub(crate) fn derive(&self, module: &Module, instruction: Instruction) -> Option<String> {
        let of = |id| self.names.text(id);
        let name = match (instruction.opcode, instruction.operands) {
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::TypeInt, &[width, signed, ..]) => integer_name(width, signed != 0),
            (Op::TypeFloat, [width, encoding @ ..]) => float_name(*width, encoding.first()),
            (Op::TypeVector, &[part, count, ..]) => format!("v{count}{}", of(part)),
            (Op::TypeMatrix, &[part, count, ..]) => format!("mat{count}{}", of(part)),
            (Op::TypeArray, &[part, length, ..]) => format!("_arr_{}_{}", of(part), of(length)),
            (Op::TypeRuntimeArray, &[part, ..]) => format!("_runtimearr_{}", of(part)),
            (Op::TypeNodePayloadArrayAMDX, &[part, ..]) => format!("_payloadarr_{}", of(part)),
            (Op::TypePointer, &[class, to, ..]) => {
                format!("_ptr_{}_{}", StorageClass(class), of(to))
            }
            (Op::TypeUntypedPointerKHR, &[class, ..]) => format!("_ptr_{}", StorageClass(class)),
            (Op::TypePipe, &[access, ..]) => format!("Pipe{}", AccessQualifier(access)),
            (Op::TypeOpaque, name) => format!("Opaque_{}", literal_string(name).0),
            (
                Op::TypeEvent
                | Op::TypeDeviceEvent
                | Op::TypeReserveId
                | Op::TypeQueue
                | Op::TypePipeStorage
                | Op::TypeNamedBarrier,
                _,
            ) => instruction.opcode.name()?.strip_prefix("OpType")?.into(),
            (Op::Constant, value) => {
                let mut text = Vec::new();
                NumberType::of_literals(module, instruction)?.write(value, &mut text)?;
                let text = String::from_utf8_lossy(&text).replace('-', "n");
                format!("{}_{text}", of(instruction.result_type?))
            }
            _ => return None,
        };
        (name.len() <= LONGEST_DERIVED_NAME).then_some(name)
    }
}

fn integer_name(width: u32, signed: bool) -> String {
    let root = match width {
        8 => "char",
        16 => "short",
        32 => "int",
        64 => "long",
        _ => return format!("{}{width}", if signed { 'i' } else { 'u' }),
    };
    format!("{}{root}", if signed { "" } else { "u" })
}

fn float_name(width: u32, encoding: Option<&u32>) -> String {
    match (width, encoding.copied().map(FPEncoding)) {
        (_, Some(FPEncoding::BFloat16KHR)) => "bfloat16".into(),
        (_, Some(FPEncoding::Float8E4M3EXT)) => "fp8e4m3".into(),
        (_, Some(FPEncoding::Float8E5M2EXT)) => "fp8e5m2".into(),
        (16, _) => "half".into(),
        (32, _) => "float".into(),
        (64, _) => "double".into(),
        _ => format!("fp{width}"),
    }
}

/// GLSL's `gl_` name for one of the oldest built-ins of shaders, or the plain name for a kernel's.
fn built_in_name(built_in: BuiltIn) -> Option<String> {
    let name = built_in.name()?;
    let between = |first, last| (first..=last).contains(&built_in);
    if between(BuiltIn::Position, BuiltIn::LocalInvocationIndex)
        || between(BuiltIn::VertexIndex, BuiltIn::InstanceIndex)
        || built_in == BuiltIn::BaseInstance
    {
        Some(format!(
            "gl_{}",
            name.replace("Id", "ID").replace("group", "Group")
        ))
    } else if between(BuiltIn::WorkDim, BuiltIn::SubgroupLocalInvocationId) {
        Some(name.into())
    } else if between(BuiltIn::SubgroupEqMask, BuiltIn::SubgroupLtMask) {
        Some(format!("{name}KHR"))
    } else {
        None
    }
}
