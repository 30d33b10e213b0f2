//! From the records of LLVM 3.7 bitcode to a [`Module`]. The codes are those of `LLVMBitCodes.h`.

mod attributes;
mod bitstream;
mod constants;
mod function;
mod instruction;
mod metadata;
mod type_table;
mod verify;

use crate::module::{Function, FunctionId, Global, GlobalId, Module, Value, ValueId, ValueKind};
use crate::types::{Bulk, Type, TypeId};
use crate::{Error, Result, invalid, limits};
use bitstream::{Block, Operands};
use metadata::Metadata;

const MODULE_BLOCK: u64 = 8;
const FUNCTION_BLOCK: u64 = 12;
const SYMBOL_TABLE_BLOCK: u64 = 14;

const VERSION: u64 = 1;
const DATA_LAYOUT: u64 = 3;
const GLOBAL: u64 = 7;
const FUNCTION: u64 = 8;
const ALIASES: [u64; 2] = [9, 14];
const VALUE_NAME: u64 = 1;

pub(crate) fn module(bitcode: &[u8]) -> Result<Module> {
    let module = module_with_any_bodies(bitcode)?;
    let mut entries = module.shader.entry_points.iter();
    match entries.any(|entry| module[entry.function].blocks.is_empty()) {
        true => Err(invalid("an entry point has no body")),
        false => Ok(module),
    }
}

pub(crate) fn module_with_any_bodies(bitcode: &[u8]) -> Result<Module> {
    let block = bitstream::read(bitcode, MODULE_BLOCK)?;
    let mut reader = Reader::default();
    reader.header(&block)?;
    reader.type_table(&block)?;
    let bodies = reader.declarations(&block)?;
    reader.constants(&block)?;
    reader.shared_values = reader.module.values.len();
    reader.first_local = reader.shared_values;
    reader.check_initializers()?;
    reader.name_values(&block)?;
    for value in &reader.module.values {
        if let ValueKind::Function(id) = value.kind {
            reader.module.functions[id.0 as usize]
                .name
                .clone_from(&value.name);
        }
    }
    let metadata = Metadata::read(&block, reader.shared_values)?;
    reader.module.shader = metadata.shader(&reader.module)?;
    reader.module.files = metadata.files();
    reader.module.inlined_calls = metadata.inlined_calls();

    if block.blocks(FUNCTION_BLOCK).count() != bodies.len() {
        return Err(invalid(
            "the module does not have one body for each function that it defines",
        ));
    }
    for (id, body) in bodies.into_iter().zip(block.blocks(FUNCTION_BLOCK)) {
        reader.function(id, body, &metadata)?;
    }
    Ok(reader.module)
}

#[derive(Default)]
struct Reader {
    module: Module,
    /// The handle of each type in the bitcode's table.
    type_ids: Vec<TypeId>,
    /// The number of values that belong to the module and not to a function.
    shared_values: usize,
    /// Where the values of the present function start. Each function numbers them from `shared_values`.
    first_local: usize,
    /// For each value. A constant has none until it has been measured.
    bulks: Vec<Option<Bulk>>,
    /// The parameters of all functions, which one type can give to any number of them.
    parameters: usize,
}

impl Reader {
    fn header(&mut self, block: &Block) -> Result<()> {
        let find = |code| {
            block
                .records()
                .find(|record| record.code == code)
                .map(|record| Operands(&record.operands))
        };
        if find(VERSION).and_then(|mut operands| operands.optional()) != Some(1) {
            return Err(invalid("the bitcode is not that of LLVM 3.7"));
        }
        self.module
            .types
            .set_data_layout(&find(DATA_LAYOUT).map(Operands::text).unwrap_or_default());
        Ok(())
    }

    /// Reads the globals and functions, and returns the functions that have bodies.
    fn declarations(&mut self, block: &Block) -> Result<Vec<FunctionId>> {
        let attributes = attributes::read(block)?;
        let mut bodies = Vec::new();
        for record in block.records() {
            let mut operands = Operands(&record.operands);
            match record.code {
                GLOBAL => self.global(operands)?,
                FUNCTION => {
                    let ty = self.ty(&mut operands)?;
                    let (_convention, is_declaration, _linkage) =
                        (operands.take()?, operands.take()?, operands.take()?);
                    let list = operands
                        .take_u32()?
                        .checked_sub(1)
                        .and_then(|index| attributes.get(index as usize));
                    let id = self.declare_function(ty, list.cloned().unwrap_or_default())?;
                    bodies.extend((is_declaration == 0).then_some(id));
                }
                code if ALIASES.contains(&code) => {
                    return Err(Error::Unsupported("aliases".to_owned()));
                }
                _ => {}
            }
        }
        Ok(bodies)
    }

    fn global(&mut self, mut operands: Operands) -> Result<()> {
        const EXPLICIT_TYPE: u32 = 2;
        let (ty, flags) = (self.ty(&mut operands)?, operands.take_u32()?);
        let (ty, space) = if flags & EXPLICIT_TYPE != 0 {
            (ty, flags >> 2)
        } else {
            self.pointee(ty)?
        };
        let initializer = operands.take_u32()?.checked_sub(1).map(ValueId);
        let address = self
            .module
            .types
            .intern(Type::Pointer { pointee: ty, space })?;
        let value = self.add_value(
            address,
            ValueKind::Global(GlobalId(self.module.globals.len() as u32)),
        );
        self.module.globals.push(Global {
            value,
            ty,
            space,
            is_constant: flags & 1 != 0,
            initializer,
        });
        Ok(())
    }

    fn declare_function(&mut self, ty: TypeId, attributes: attributes::List) -> Result<FunctionId> {
        let ty = self.pointee(ty).map_or(ty, |(pointee, _)| pointee);
        let Type::Function { result, parameters } = self.module[ty].clone() else {
            return Err(invalid("a function's type is not a function type"));
        };
        self.parameters += parameters.len();
        if self.parameters > limits::PARTS as usize {
            return Err(Error::Unsupported(format!(
                "more than {} parameters",
                limits::PARTS
            )));
        }
        let id = FunctionId(self.module.functions.len() as u32);
        let address = self.module.types.intern(Type::Pointer {
            pointee: ty,
            space: 0,
        })?;
        self.add_value(address, ValueKind::Function(id));
        self.module.functions.push(Function {
            name: String::new(),
            result,
            parameters,
            attributes,
            arguments: Vec::new(),
            blocks: Vec::new(),
            instructions: Vec::new(),
        });
        Ok(id)
    }

    fn check_initializers(&self) -> Result<()> {
        for global in &self.module.globals {
            if let Some(initializer) = global.initializer
                && self
                    .module
                    .values
                    .get(initializer.0 as usize)
                    .is_none_or(|value| value.ty != global.ty)
            {
                return Err(invalid(
                    "a global's initialiser is not a constant of its type",
                ));
            }
        }
        Ok(())
    }

    fn name_values(&mut self, block: &Block) -> Result<()> {
        for record in block
            .records_in(SYMBOL_TABLE_BLOCK)
            .filter(|record| record.code == VALUE_NAME)
        {
            let mut operands = Operands(&record.operands);
            let id = self.value_id(operands.take()?);
            let value = self
                .module
                .values
                .get_mut(id.0 as usize)
                .ok_or_else(unknown_value)?;
            value.name = operands.text();
        }
        Ok(())
    }

    fn ty(&self, operands: &mut Operands) -> Result<TypeId> {
        let id = self.type_ids.get(operands.take_u32()? as usize);
        id.copied()
            .ok_or_else(|| invalid("the bitcode names a type that it does not define"))
    }

    /// What a pointer type points to, and its address space.
    fn pointee(&self, ty: TypeId) -> Result<(TypeId, u32)> {
        match self.module[ty] {
            Type::Pointer { pointee, space } => Ok((pointee, space)),
            _ => Err(invalid(
                "a pointer is needed where the bitcode has another type",
            )),
        }
    }

    /// The handle of the value that the bitcode calls `number`. It may not exist yet, or ever.
    fn value_id(&self, number: u64) -> ValueId {
        let skipped = if number < self.shared_values as u64 {
            0
        } else {
            self.first_local - self.shared_values
        };
        ValueId(
            number
                .saturating_add(skipped as u64)
                .try_into()
                .unwrap_or(u32::MAX),
        )
    }

    fn value(&self, id: ValueId) -> Result<&Value> {
        self.module
            .values
            .get(id.0 as usize)
            .ok_or_else(unknown_value)
    }

    fn add_value(&mut self, ty: TypeId, kind: ValueKind) -> ValueId {
        self.module.values.push(Value {
            ty,
            kind,
            name: String::new(),
        });
        ValueId(self.module.values.len() as u32 - 1)
    }
}

fn unknown_value() -> Error {
    invalid("the bitcode names a value that it does not define")
}
