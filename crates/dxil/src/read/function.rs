//! The body of a function.

use super::bitstream::{Block, Operands};
use super::metadata::Metadata;
use super::{Reader, SYMBOL_TABLE_BLOCK};
use crate::instruction::{Instruction, Op};
use crate::module::{self, FunctionId, ValueKind};
use crate::types::Type;
use crate::{Result, invalid};

const DECLARE_BLOCKS: u64 = 1;
const SAME_LOCATION: u64 = 33;
const LOCATION: u64 = 35;
const BLOCK_NAME: u64 = 2;

impl Reader {
    pub(super) fn function(
        &mut self,
        id: FunctionId,
        body: &Block,
        metadata: &Metadata,
    ) -> Result<()> {
        self.first_local = self.module.values.len();
        let parameters = (0..).zip(self.module[id].parameters.clone());
        let arguments = parameters
            .map(|(index, ty)| self.add_value(ty, ValueKind::Argument(index)))
            .collect();
        self.constants(body)?;
        let instructions = self.instructions(body, metadata)?;
        self.name_values(body)?;

        let mut blocks = Vec::new();
        let mut start = 0;
        for block in instructions.split_inclusive(|instruction| instruction.op.is_terminator()) {
            blocks.push(module::Block {
                instructions: start..start + block.len(),
                name: String::new(),
            });
            start += block.len();
        }
        let declared = body.records().find(|record| record.code == DECLARE_BLOCKS);
        if declared.and_then(|record| record.operands.first()) != Some(&(blocks.len() as u64))
            || instructions
                .last()
                .is_none_or(|last| !last.op.is_terminator())
        {
            return Err(invalid("a function does not end each of its blocks"));
        }
        for record in body
            .records_in(SYMBOL_TABLE_BLOCK)
            .filter(|record| record.code == BLOCK_NAME)
        {
            let mut operands = Operands(&record.operands);
            if let Some(block) = blocks.get_mut(operands.take_u32()? as usize) {
                block.name = operands.text();
            }
        }
        let function = &mut self.module.functions[id.0 as usize];
        (function.arguments, function.blocks, function.instructions) =
            (arguments, blocks, instructions);
        self.verify(id)
    }

    fn instructions(&mut self, body: &Block, metadata: &Metadata) -> Result<Vec<Instruction>> {
        let mut instructions: Vec<Instruction> = Vec::new();
        let mut location = None;
        // A location that follows a debug intrinsic belongs to no instruction that is kept.
        let mut kept_last = false;
        for record in body.records() {
            let mut operands = Operands(&record.operands);
            match record.code {
                DECLARE_BLOCKS => {}
                LOCATION | SAME_LOCATION => {
                    if record.code == LOCATION {
                        let (line, column) = (operands.take()?, operands.take()?);
                        location = metadata.source_line([
                            line,
                            column,
                            operands.take()?,
                            operands.take()?,
                        ]);
                    }
                    if let Some(last) = instructions.last_mut().filter(|_| kept_last) {
                        last.source = location;
                    }
                }
                code => {
                    let (op, ty) = self.instruction(code, operands)?;
                    let ty = ty.filter(|ty| self.module[*ty] != Type::Void);
                    kept_last = ty.is_some() || !self.takes_metadata(&op);
                    if kept_last {
                        let result =
                            ty.map(|ty| self.add_value(ty, ValueKind::Result(instructions.len())));
                        instructions.push(Instruction {
                            op,
                            result,
                            source: None,
                        });
                    }
                }
            }
        }
        Ok(instructions)
    }

    fn takes_metadata(&self, op: &Op) -> bool {
        let Op::Call { function, .. } = op else {
            return false;
        };
        self.module[*function]
            .parameters
            .iter()
            .any(|ty| self.module[*ty] == Type::Metadata)
    }
}
