//! One module, with each instruction split into its shape and its ids.

use std::ops::Range;

use super::{mix, mix_all};
use crate::binary::{HEADER_WORDS, string_bytes};
use crate::{Decoration, Instruction, Module, Op};

/// An id. Nodes are numbered in order of first mention, which no renumbering changes.
#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub(super) id: u32,
    /// The index of the instruction that defines it.
    pub(super) definition: Option<u32>,
    /// Hashes of its name and of its decorations, or zero if it has none.
    pub(super) name: u64,
    pub(super) decorations: u64,
}

pub(super) struct Side<'a> {
    pub(super) module: &'a Module,
    pub(super) nodes: Vec<Node>,
    /// The instructions before the first function, and those of each function.
    pub(super) declarations: Range<usize>,
    pub(super) functions: Vec<Range<usize>>,
    /// The module's words with every id zeroed.
    shapes: Vec<u32>,
    /// The nodes that the instructions mention, and where each instruction's start.
    mentions: Vec<u32>,
    starts: Vec<u32>,
}

impl<'a> Side<'a> {
    pub(super) fn of(module: &'a Module) -> Self {
        Self::ignoring(module, &[])
    }

    /// The `ignored` decorations do not count in [`Node::decorations`].
    pub(super) fn ignoring(module: &'a Module, ignored: &[Decoration]) -> Self {
        let mut side = Self {
            module,
            nodes: Vec::new(),
            declarations: 0..module.len(),
            functions: Vec::new(),
            shapes: module.words().to_vec(),
            mentions: Vec::with_capacity(module.words().len()),
            starts: vec![0],
        };
        let mut numbers = module.id_map();
        for instruction in module.instructions() {
            let Self {
                nodes,
                shapes,
                mentions,
                ..
            } = &mut side;
            visit_ids(module, instruction, |offset, is_certain| {
                let id = shapes[offset];
                mentions.push(*numbers.get_or_insert_with(id, || {
                    nodes.push(Node {
                        id,
                        ..Node::default()
                    });
                    nodes.len() as u32 - 1
                }));
                if is_certain {
                    shapes[offset] = 0;
                }
            });
            side.starts.push(side.mentions.len() as u32);
            side.note(instruction, ignored);
        }
        side
    }

    fn note(&mut self, instruction: Instruction, ignored: &[Decoration]) {
        let index = instruction.index;
        if let Some(node) = self.result(index) {
            self.nodes[node].definition.get_or_insert(index as u32);
        }
        let target = self.mentions(index).first().map(|&node| node as usize);
        match (instruction.opcode, target) {
            (Op::Function, _) => {
                self.functions
                    .last_mut()
                    .unwrap_or(&mut self.declarations)
                    .end = index;
                self.functions.push(index..self.module.len());
            }
            (Op::Decorate, _)
                if (instruction.operands.get(1))
                    .is_some_and(|it| ignored.contains(&Decoration(*it))) => {}
            (Op::Name, Some(node)) => self.name(node, &instruction.operands[1..]),
            (Op::EntryPoint, Some(node)) => self.name(node, &instruction.operands[2..]),
            (
                Op::Decorate | Op::MemberDecorate | Op::DecorateString | Op::MemberName,
                Some(node),
            ) => {
                let hash = self.shape_hash(index);
                self.nodes[node].decorations = self.nodes[node].decorations.wrapping_add(hash);
            }
            _ => {}
        }
    }

    fn name(&mut self, node: usize, string: &[u32]) {
        if self.nodes[node].name == 0 {
            self.nodes[node].name = mix_all(0, string_bytes(string));
        }
    }

    pub(super) fn is_renumbering_of(&self, other: &Self) -> bool {
        self.shapes[HEADER_WORDS..] == other.shapes[HEADER_WORDS..]
            && self.mentions == other.mentions
            && self.starts == other.starts
    }

    /// An instruction's words, with every id zeroed.
    pub(super) fn shape(&self, index: usize) -> &[u32] {
        let words = &self.shapes[self.module.offset_of(index)..];
        &words[..(words[0] >> 16) as usize]
    }

    pub(super) fn shape_hash(&self, index: usize) -> u64 {
        mix_all(0, self.shape(index).iter().copied())
    }

    pub(super) fn opcode(&self, index: usize) -> Op {
        Op(self.shape(index)[0] & 0xffff)
    }

    /// The nodes of an instruction's type, result and operands, in that order.
    pub(super) fn mentions(&self, index: usize) -> &[u32] {
        &self.mentions[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    pub(super) fn result(&self, index: usize) -> Option<usize> {
        let instruction = self.module.instruction(index);
        let position = usize::from(instruction.result_type.is_some());
        instruction
            .result
            .map(|_| self.mentions(index)[position] as usize)
    }

    pub(super) fn definition(&self, node: usize) -> Option<usize> {
        self.nodes[node].definition.map(|index| index as usize)
    }

    /// A hash of the name and decorations of an instruction's result.
    pub(super) fn annotations(&self, index: usize) -> u64 {
        self.result(index).map_or(0, |node| {
            mix(self.nodes[node].name, self.nodes[node].decorations)
        })
    }
}

/// Visits the offset of each id, and tells whether it is certain to be one. A word that cannot
/// be decoded may be an id or a literal, so it has to agree as both.
fn visit_ids(module: &Module, instruction: Instruction, mut visit: impl FnMut(usize, bool)) {
    let start = module.offset_of(instruction.index) + 1;
    let first = start
        + usize::from(instruction.result_type.is_some())
        + usize::from(instruction.result.is_some());
    (start..first).for_each(|offset| visit(offset, true));
    let mut decoded = 0;
    for operand in module.operands(instruction).flatten() {
        decoded = operand.offset + operand.words.len();
        if operand.id().is_some() {
            visit(first + operand.offset, true);
        }
    }
    (decoded..instruction.operands.len()).for_each(|offset| visit(first + offset, false));
}
