//! The text form, as spirv-as reads it and spirv-dis writes it.

mod assemble;
mod blocks;
pub(crate) mod colour;
mod float;
mod lexer;
mod listing;
mod names;
mod number;
mod printer;

pub(crate) use assemble::assemble_with_names;
pub use assemble::{AssembleError, AssembleOptions, TextVersion, assemble, assemble_words};
pub(crate) use listing::INDENT;
pub use listing::{ListingOptions, disassemble, write_listing};
pub(crate) use names::{Namer, Names};
pub(crate) use printer::Printer;

use crate::{Module, ParseError};

/// Ties the words of an assembled module to its text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Line {
    first_word: u32,
    number: u32,
}

pub(crate) fn line_at(lines: &[Line], word: usize) -> Option<u32> {
    let after = lines.partition_point(|line| line.first_word as usize <= word);
    Some(lines[after.checked_sub(1)?].number)
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error(transparent)]
    Binary(#[from] ParseError),
    #[error(transparent)]
    Text(#[from] AssembleError),
    #[error("the module is empty")]
    Empty,
}

impl LoadError {
    /// The message after the file's name: `FILE:LINE:COLUMN: ...` or `FILE: ...`.
    pub fn in_file(&self, file: impl std::fmt::Display) -> String {
        match self {
            Self::Text(error) => format!("{file}:{error}"),
            _ => format!("{file}: {self}"),
        }
    }
}

/// Reads a module that is either binary or text. The options apply only to text.
pub fn load(bytes: &[u8], options: &AssembleOptions) -> Result<Module, LoadError> {
    // No text has a zero byte, and every header has one.
    if Module::is_binary(bytes) || bytes.iter().take(20).any(|&byte| byte == 0) {
        return Ok(Module::parse(bytes)?);
    }
    let module = assemble(bytes, options)?;
    if module.is_empty() {
        Err(LoadError::Empty)
    } else {
        Ok(module)
    }
}
