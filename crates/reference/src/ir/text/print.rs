//! Writes a program as text.

use std::fmt::{self, Display, Formatter};

use super::{Syntax, Value, declarations, exit, instruction};
use crate::ir::{Block, BlockId, ObjectId, Program, Register};

#[derive(Default)]
pub(super) struct Printer(String);

impl Syntax for Printer {
    fn maybe(&mut self, text: &str, is_there: bool) -> bool {
        if is_there {
            self.mark(text);
        }
        is_there
    }

    fn mark(&mut self, text: &str) {
        self.0.push_str(text);
    }

    fn value(&mut self, value: &mut impl Value) {
        // Nothing in a program nests deeply enough to fail.
        self.0 += &ron::to_string(value).unwrap_or_default();
    }

    fn bits(&mut self, bits: &mut u32) {
        self.0 += &format!("{bits:#x}");
    }

    fn phrase(&mut self, phrase: &mut &'static str) {
        self.value(&mut phrase.to_owned());
    }
}

fn line<T>(syntax: impl FnOnce(&mut Printer, &mut T), mut item: T) -> String {
    let mut printer = Printer::default();
    syntax(&mut printer, &mut item);
    printer.0
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "{}", line(declarations::shape, self.shape))?;
        for reason in self.reasons.iter().copied().enumerate() {
            writeln!(f, "{}", line(declarations::reason, reason))?;
        }
        for (id, object) in (0..).map(ObjectId).zip(&self.objects) {
            if id > ObjectId::UNBOUND {
                let handle = self.notes.handles.get(id.index()).copied();
                let declared = (id, object.clone(), handle);
                writeln!(f, "{}", line(declarations::declared, declared))?;
            }
        }
        for &input in &self.inputs {
            writeln!(f, "{}", line(declarations::input, input))?;
        }
        for (register, constant) in (0..).map(Register).zip(&self.constants).skip(1) {
            if let Some(constant) = *constant {
                writeln!(f, "{}", line(declarations::constant, (register, constant)))?;
            }
        }
        for (id, block) in (0..).map(BlockId).zip(&self.blocks) {
            let structure = self.notes.structure.get(&id).copied();
            let label = (id, structure, block.needs_below);
            writeln!(f, "\n{}", line(declarations::label, label))?;
            for each in &block.instructions {
                writeln!(f, "    {}", line(instruction, each.clone()))?;
            }
            let ending = Block {
                exit: block.exit.clone(),
                exit_site: block.exit_site,
                edges: block.edges.clone(),
                ..Block::default()
            };
            writeln!(f, "    {}", line(exit, ending))?;
        }
        Ok(())
    }
}
