//! Writes one instruction as text.

use std::io::Write;

use super::colour::{BLUE, GREEN, RED, RESET, YELLOW};
use super::names::Names;
use super::number::{NumberType, write_integer};
use crate::binary::{bits, string_bytes, string_words};
use crate::grammar::Category;
use crate::{Instruction, Kind, Module, Op, Operand};

#[derive(Clone, Copy)]
pub(crate) struct Printer<'a> {
    module: &'a Module,
    names: &'a Names,
    /// The column in which opcodes start.
    pub(crate) indent: usize,
    /// More spaces before the opcode alone.
    pub(crate) nesting: usize,
    pub(crate) has_colour: bool,
    /// Write as `!WORD` what spirv-dis would spell so that it does not read back as it was.
    pub(crate) lossless: bool,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(module: &'a Module, names: &'a Names) -> Self {
        Self {
            module,
            names,
            indent: 0,
            nesting: 0,
            has_colour: false,
            lossless: false,
        }
    }

    pub(crate) fn describe(&self, index: usize) -> String {
        let mut text = Vec::new();
        self.write(self.module.instruction(index), &mut text);
        String::from_utf8_lossy(&text).into_owned()
    }

    /// Appends an instruction with no line break. One that cannot be decoded is written as
    /// `OpUnknown`, which assembles to the same words.
    pub(crate) fn write(&self, instruction: Instruction, out: &mut Vec<u8>) {
        let start = out.len();
        if self.write_decoded(instruction, out).is_none() {
            out.truncate(start);
            out.resize(start + self.indent, b' ');
            let words = self.module.words_of(instruction.index);
            let _ = write!(out, "OpUnknown({}, {})", instruction.opcode.0, words.len());
            for word in &words[1..] {
                let _ = write!(out, " {word}");
            }
        }
    }

    fn write_decoded(&self, instruction: Instruction, out: &mut Vec<u8>) -> Option<()> {
        match instruction.result {
            Some(id) => {
                let digits = || id.checked_ilog10().unwrap_or(0) as usize + 1;
                let length = self.names.get(id).map_or_else(digits, str::len) + "% = ".len();
                self.paint(BLUE, out);
                out.resize(out.len() + self.indent.saturating_sub(length), b' ');
                self.names.write(id, out);
                self.paint(RESET, out);
                out.extend_from_slice(b" = ");
            }
            None => out.resize(out.len() + self.indent, b' '),
        }
        out.resize(out.len() + self.nesting, b' ');
        out.extend_from_slice(instruction.opcode.name()?.as_bytes());
        if let Some(id) = instruction.result_type {
            out.push(b' ');
            self.paint(YELLOW, out);
            self.names.write(id, out);
            self.paint(RESET, out);
        }
        self.write_operands(instruction, 0, out)
    }

    pub(super) fn paint(&self, colour: &str, out: &mut Vec<u8>) {
        if self.has_colour {
            out.extend_from_slice(colour.as_bytes());
        }
    }

    /// Appends the operands from the word `first` on, each after a space.
    pub(super) fn write_operands(
        &self,
        instruction: Instruction,
        first: usize,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        // After one raw word, the assembler no longer follows the grammar.
        let mut raw = false;
        for operand in self.module.operands(instruction) {
            let operand = operand.ok()?;
            if operand.offset < first {
                continue;
            }
            let start = out.len();
            out.push(b' ');
            if let Some(id) = operand.id() {
                self.paint(YELLOW, out);
                self.names.write(id, out);
            } else if raw || self.write_literal(instruction, operand, out).is_none() {
                raw = true;
                out.truncate(start);
                for word in operand.words {
                    let _ = write!(out, " !{word}");
                }
            }
            self.paint(RESET, out);
        }
        Some(())
    }

    fn write_literal(&self, of: Instruction, operand: Operand, out: &mut Vec<u8>) -> Option<()> {
        let (kind, word) = (operand.kind, operand.word());
        let is_number = matches!(
            kind,
            Kind::LiteralInteger | Kind::LiteralFloat | Kind::LiteralContextDependentNumber
        );
        if self.has_colour && (is_number || names_an_instruction(of, operand)) {
            self.paint(RED, out);
        }
        match kind {
            Kind::LiteralInteger | Kind::LiteralExtInstInteger => write_integer(word, out),
            Kind::LiteralString => self.write_string(operand.words, out)?,
            Kind::LiteralFloat => self.write_number(NumberType::SINGLE, operand.words, out)?,
            Kind::LiteralContextDependentNumber => {
                if self.lossless && !self.assembler_knows_type(of) {
                    return None;
                }
                self.write_number(
                    NumberType::of_literals(self.module, of)?,
                    operand.words,
                    out,
                )?;
            }
            Kind::Op => out.extend(kind.name_of(word)?.strip_prefix("Op")?.as_bytes()),
            _ if kind.category() == Category::BitEnum && word != 0 => {
                for bit in bits(word) {
                    out.extend(kind.name_of(bit)?.as_bytes());
                    out.push(b'|');
                }
                out.pop();
            }
            _ => out.extend(kind.name_of(word)?.as_bytes()),
        }
        if is_number {
            self.paint(RESET, out);
        }
        Some(())
    }

    /// Whether the text before a constant or a switch tells the type of its literals. An
    /// instruction that is written as `OpUnknown` tells nothing.
    fn assembler_knows_type(&self, of: Instruction) -> bool {
        let told_before = |id| {
            self.module.definition(id).filter(|&definition| {
                definition.index < of.index && self.module.operands(definition).all(|it| it.is_ok())
            })
        };
        (of.result_type)
            .or_else(|| told_before(*of.operands.first()?)?.result_type)
            .and_then(told_before)
            .is_some()
    }

    fn write_number(&self, number: NumberType, words: &[u32], out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        number.write(words, out)?;
        if self.lossless {
            let mut read_back = Vec::new();
            number.encode(&out[start..], &mut read_back)?;
            return (read_back == words).then_some(());
        }
        Some(())
    }

    fn write_string(&self, words: &[u32], out: &mut Vec<u8>) -> Option<()> {
        if self.lossless {
            // Text has no place for other encodings, nor for bytes after the terminating zero.
            let text = String::from_utf8(string_bytes(words).collect()).ok()?;
            if !string_words(text.as_bytes()).eq(words.iter().copied()) {
                return None;
            }
        }
        out.push(b'"');
        self.paint(GREEN, out);
        for byte in string_bytes(words) {
            // An escape keeps the string's own CR LF apart from the line ends of a file.
            let splits_line_end = self.lossless && byte == b'\n' && out.last() == Some(&b'\r');
            if matches!(byte, b'"' | b'\\') || splits_line_end {
                out.push(b'\\');
            }
            out.push(byte);
        }
        self.paint(RESET, out);
        out.push(b'"');
        Some(())
    }
}

/// Whether an operand is the instruction of an extended set, or the opcode of a constant's operation.
fn names_an_instruction(of: Instruction, operand: Operand) -> bool {
    let is_extended = matches!(of.opcode, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
    operand.kind == Kind::Op || is_extended && operand.offset == 1
}
