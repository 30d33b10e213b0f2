//! SPIR-V's grammar, binary form and text form, and what can be told from a module alone: the
//! capabilities that it needs, the features that it covers, and how it differs from another.
//!
//! ```
//! use crosslit_spirv::{AssembleOptions, Op, assemble};
//!
//! let module = assemble("%t = OpTypeInt 32 0  %c = OpConstant %t 7", &AssembleOptions::default())?;
//! assert_eq!(module.instruction(1).opcode, Op::Constant);
//! assert_eq!(module.describe(1), "%uint_7 = OpConstant %uint 7");
//! # Ok::<(), crosslit_spirv::AssembleError>(())
//! ```

mod behaviour;
mod binary;
pub mod capabilities;
pub mod coverage;
pub mod diff;
mod environment;
pub mod golden;
pub mod grammar;
mod group_size;
mod id_map;
mod image;
mod text;
mod usage;
mod version;

pub use binary::{
    EntryPoint, Instruction, Malformed, Module, ModuleKind, Operand, OperandError, Operands,
    ParseError, literal_string, string_words,
};
pub use environment::{Client, Environment, UnknownEnvironment};
pub use grammar::enums::*;
pub use group_size::GroupSize;
pub use image::ImageType;
pub use text::{
    AssembleError, AssembleOptions, ListingOptions, LoadError, TextVersion, assemble,
    assemble_words, disassemble, load, write_listing,
};
pub use version::{UnknownVersion, Version};
