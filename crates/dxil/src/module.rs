//! A module: its globals, functions and values.

use std::ops::{Index, Range};
use std::sync::OnceLock;

use crate::instruction::{Instruction, Op};
use crate::root_signature::RootSignature;
use crate::shader::Shader;
use crate::types::{Type, TypeId, Types};
use crate::{Result, container, invalid, read};

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub types: Types,
    /// The values of the module and of all its functions. A [`ValueId`] is an index into this.
    pub values: Vec<Value>,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
    pub shader: Shader,
    pub root_signature: Option<RootSignature>,
    /// The names that a [`SourceLine`] indexes.
    pub(crate) files: Vec<String>,
    /// The place of each call that has been inlined, by its node of the metadata.
    pub(crate) inlined_calls: rustc_hash::FxHashMap<u64, SourceLine>,
    /// The `ILDB` part: the same program with debug information. It is read when first needed.
    pub(crate) debug_part: Vec<u8>,
    pub(crate) debug_module: OnceLock<Option<Box<Module>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GlobalId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(pub u32);

/// An index into [`Function::blocks`]. Block 0 is the entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub u32);

#[derive(Clone, Debug)]
pub struct Value {
    pub ty: TypeId,
    pub kind: ValueKind,
    /// Without its `%` or `@`. Empty if the value has none.
    pub name: String,
}

#[derive(Clone, Debug)]
pub enum ValueKind {
    /// The address of a global.
    Global(GlobalId),
    Function(FunctionId),
    Constant(Constant),
    /// The argument at this position, of the function that uses the value.
    Argument(u32),
    /// The result of the instruction at this index, in the function that uses the value.
    Result(usize),
}

#[derive(Clone, Debug)]
pub enum Constant {
    /// All zeros: an aggregate, a vector or a pointer. A zero number is `Bits(0)`.
    Null,
    Undefined,
    /// An integer or a float. The bits above its width are zero.
    Bits(u64),
    /// The members of a struct, array or vector.
    Aggregate(Vec<ValueId>),
    /// The bits of each number in an array or vector.
    Data(Vec<u64>),
    /// An operation on constants: `Binary`, `Cast`, `Compare`, `Select` or `ElementPointer`.
    Expression(Op),
}

#[derive(Clone, Debug)]
pub struct Global {
    /// Its address, which also has its name.
    pub value: ValueId,
    /// The type of the contents.
    pub ty: TypeId,
    pub space: u32,
    pub is_constant: bool,
    pub initializer: Option<ValueId>,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub result: TypeId,
    pub parameters: Vec<TypeId>,
    /// The string attributes, such as `("fp32-denorm-mode", "ftz")`.
    pub attributes: std::sync::Arc<[(String, String)]>,
    /// Empty for a declaration, as are `blocks` and `instructions`.
    pub arguments: Vec<ValueId>,
    pub blocks: Vec<Block>,
    pub instructions: Vec<Instruction>,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Indices into [`Function::instructions`]. The last is the terminator.
    pub instructions: Range<usize>,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SourceLine {
    pub file: u32,
    pub line: u32,
    pub column: u32,
    /// A key of [`Module::inlined_calls`], or 0.
    pub inlined_at: u64,
}

impl Function {
    pub fn attribute(&self, key: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(found, _)| found == key)?;
        Some(value)
    }

    pub fn block(&self, id: BlockId) -> &[Instruction] {
        &self.instructions[self.blocks[id.0 as usize].instructions.clone()]
    }
}

impl Module {
    /// The `STAT` part of a container, if it has one: the module with no code, but with the names
    /// of its resources.
    pub fn reflection(bytes: &[u8]) -> Option<Self> {
        let part = container::part(bytes, b"STAT").ok()??;
        read::module_with_any_bodies(container::bitcode(part).ok()?).ok()
    }

    /// Reads a container, or bare bitcode.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(container::BITCODE_MAGIC) {
            return read::module(bytes);
        }
        let program = container::part(bytes, b"DXIL")?
            .ok_or_else(|| invalid("the container has no DXIL part"))?;
        Ok(Self {
            root_signature: container::part(bytes, b"RTS0")?
                .map(RootSignature::read)
                .transpose()?,
            debug_part: container::part(bytes, b"ILDB")?
                .unwrap_or_default()
                .to_vec(),
            ..read::module(container::bitcode(program)?)?
        })
    }

    pub fn constant(&self, value: ValueId) -> Option<&Constant> {
        match &self[value].kind {
            ValueKind::Constant(constant) => Some(constant),
            _ => None,
        }
    }

    /// The bits of a value that is a constant number.
    pub fn bits(&self, value: ValueId) -> Option<u64> {
        match self.constant(value)? {
            Constant::Bits(bits) => Some(*bits),
            _ => None,
        }
    }

    /// The bits of member `index` of a constant struct, array or vector, if that is a number.
    pub fn member_bits(&self, value: ValueId, index: usize) -> Option<u64> {
        self.types.member(self[value].ty, index as u64)?;
        match self.constant(value)? {
            Constant::Null => Some(0),
            Constant::Aggregate(members) => self.bits(*members.get(index)?),
            Constant::Data(numbers) => numbers.get(index).copied(),
            _ => None,
        }
    }

    /// If `op` calls a `dx.op` function: the opcode, and the arguments after it.
    pub fn operation<'a>(&self, op: &'a Op) -> Option<(u32, &'a [ValueId])> {
        let Op::Call {
            function,
            arguments,
        } = op
        else {
            return None;
        };
        let (opcode, rest) = arguments
            .split_first()
            .filter(|_| self[*function].name.starts_with("dx.op."))?;
        Some((self.bits(*opcode)?.try_into().ok()?, rest))
    }
}

impl Index<TypeId> for Module {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id]
    }
}

impl Index<ValueId> for Module {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.values[id.0 as usize]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id.0 as usize]
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;

    fn index(&self, id: FunctionId) -> &Function {
        &self.functions[id.0 as usize]
    }
}
