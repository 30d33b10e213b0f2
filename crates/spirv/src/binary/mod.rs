//! A module as its words, with an index of its instructions.
//!
//! Every instruction of a [`Module`] lies within it, and one that the grammar knows has at least
//! a word for each operand that it must have. Nothing else is promised: that is a validator's job.

mod check;
mod operands;
mod outline;
mod parse;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub use check::Malformed;
pub(crate) use operands::bits;
pub use operands::{Operand, OperandError, Operands};
pub use outline::{EntryPoint, ModuleKind};
pub use parse::ParseError;

use crate::grammar::Set;
use crate::id_map::IdMap;
use crate::text::{Line, Names, Printer, line_at};
use crate::{Kind, Op, Version};

pub(crate) const MAGIC: u32 = 0x0723_0203;
pub(crate) const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Module {
    words: Vec<u32>,
    places: Vec<Place>,
    /// The index of the instruction that first defines each id.
    definitions: OnceLock<IdMap<u32>>,
    sets: OnceLock<FxHashMap<u32, Set>>,
    names: OnceLock<Names>,
    pub(crate) lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    offset: u32,
    has_type: bool,
    has_result: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction<'a> {
    /// The instruction's position in its module, from 0.
    pub index: usize,
    pub opcode: Op,
    pub result_type: Option<u32>,
    pub result: Option<u32>,
    /// The words after the type and the result. For an unknown opcode, all but the first word.
    pub operands: &'a [u32],
}

impl Module {
    pub fn version(&self) -> Version {
        Version::from_word(self.words[1])
    }

    pub fn set_version(&mut self, version: Version) {
        self.words[1] = version.to_word();
    }

    /// The generator's number in the high half, and its own version in the low half.
    pub fn generator(&self) -> u32 {
        self.words[2]
    }

    /// What the header says that every id is below. It may be wrong, or huge.
    pub fn bound(&self) -> u32 {
        self.words[3]
    }

    pub fn schema(&self) -> u32 {
        self.words[4]
    }

    /// The number of instructions.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Panics unless `index` is less than [`Module::len`].
    #[inline]
    pub fn instruction(&self, index: usize) -> Instruction<'_> {
        let place = self.places[index];
        let words = self.words_of(index);
        let result_at = 1 + usize::from(place.has_type);
        Instruction {
            index,
            opcode: Op(words[0] & 0xffff),
            result_type: place.has_type.then(|| words[1]),
            result: place.has_result.then(|| words[result_at]),
            operands: &words[result_at + usize::from(place.has_result)..],
        }
    }

    pub fn instructions(
        &self,
    ) -> impl DoubleEndedIterator<Item = Instruction<'_>> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.instruction(index))
    }

    /// The instruction whose result is `id`.
    #[inline]
    pub fn definition(&self, id: u32) -> Option<Instruction<'_>> {
        let definitions = self.definitions.get_or_init(|| {
            let mut definitions = self.id_map();
            for instruction in self.instructions() {
                if let Some(id) = instruction.result {
                    definitions.get_or_insert_with(id, || instruction.index as u32);
                }
            }
            definitions
        });
        Some(self.instruction(*definitions.get(id)? as usize))
    }

    /// The instruction that declares the type of the value `id`.
    pub fn type_of(&self, id: u32) -> Option<Instruction<'_>> {
        self.definition(self.definition(id)?.result_type?)
    }

    /// The extended instruction set that `id` imports, if the grammar has it.
    pub(crate) fn imported_set(&self, id: u32) -> Option<Kind> {
        self.set(id)?.kind
    }

    pub(crate) fn set(&self, id: u32) -> Option<Set> {
        let sets = self.sets.get_or_init(|| {
            let imports = self
                .instructions()
                .filter(|i| i.opcode == Op::ExtInstImport);
            let set =
                |i: Instruction| Some((i.result?, Set::named(&literal_string(i.operands).0)?));
            imports.filter_map(set).collect()
        });
        sets.get(&id).copied()
    }

    /// One instruction as the disassembler lists it, without the indentation.
    pub fn describe(&self, index: usize) -> String {
        Printer::new(self, self.names()).describe(index)
    }

    /// An id as the disassembler lists it, such as `%main`.
    pub fn describe_id(&self, id: u32) -> String {
        format!("%{}", self.names().text(id))
    }

    pub(crate) fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::friendly(self))
    }

    /// The line of the text on which an instruction starts, if the module was assembled.
    pub fn line_of(&self, index: usize) -> Option<u32> {
        line_at(&self.lines, self.offset_of(index))
    }

    /// The header and the instructions, in the host's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The module in little-endian order.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.words
            .iter()
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }

    /// Where an instruction starts, in words from the start of the module.
    pub fn offset_of(&self, index: usize) -> usize {
        self.places[index].offset as usize
    }

    /// All of an instruction's words.
    #[inline]
    pub fn words_of(&self, index: usize) -> &[u32] {
        let words = &self.words[self.offset_of(index)..];
        &words[..(words[0] >> 16) as usize]
    }

    /// An empty map that suits this module's ids.
    pub(crate) fn id_map<T>(&self) -> IdMap<T> {
        IdMap::new(self.words.len())
    }
}

/// The string at the start of `words`, and the words after it. Without a terminating zero,
/// the string takes every word.
pub fn literal_string(words: &[u32]) -> (String, &[u32]) {
    let (string, rest) = words.split_at(string_length(words).unwrap_or(words.len()));
    let bytes: Vec<u8> = string_bytes(string).collect();
    (String::from_utf8_lossy(&bytes).into_owned(), rest)
}

pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0)
}

/// A string's words, with the terminating zero.
pub fn string_words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let (whole, rest) = bytes.as_chunks();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain([last]).map(u32::from_le_bytes)
}

/// The number of words up to and including the one that has a string's terminating zero.
fn string_length(words: &[u32]) -> Option<usize> {
    let last = words
        .iter()
        .position(|word| word.to_le_bytes().contains(&0))?;
    Some(last + 1)
}
