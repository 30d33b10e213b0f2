//! Finds the source line of an instruction in a module's debug information, and the calls that
//! lead to it.

use pipeline::finding::SourceLine;
use spirv::{Instruction, Module, Op, literal_string};

use crate::ir::Site;

/// Instructions of NonSemantic.Shader.DebugInfo.100.
const DEBUG_FUNCTION: u32 = 20;
const DEBUG_SCOPE: u32 = 23;
const DEBUG_NO_SCOPE: u32 = 24;
const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

/// Calls that the compiler has inlined come first. Of the others, only those are known whose
/// function is called from no other line.
pub(in crate::lower) fn source_lines(
    module: &Module,
    site: Site,
) -> impl Iterator<Item = SourceLine> {
    let reader = Reader(module);
    let sites = std::iter::successors(Some(site.0 as usize), move |&it| reader.only_call(it));
    let lines = sites.map_while(move |index| {
        Some(
            [reader
                .line(index)
                .or_else(|| reader.line_of_target(index))?]
            .into_iter()
            .chain(reader.inlined_at(index)),
        )
    });
    lines.flatten()
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Module);

impl<'a> Reader<'a> {
    fn before(self, index: usize) -> impl Iterator<Item = Instruction<'a>> {
        (0..index).rev().map(move |index| self.0.instruction(index))
    }

    fn operands(self, id: u32) -> Option<&'a [u32]> {
        Some(self.0.definition(id)?.operands)
    }

    fn string(self, id: u32) -> Option<String> {
        Some(literal_string(self.operands(id)?).0)
    }

    fn constant(self, id: u32) -> Option<u32> {
        self.operands(id)?.first().copied()
    }

    /// The number and the operands of a debug instruction.
    fn debug(self, instruction: Instruction<'a>) -> Option<&'a [u32]> {
        let (set, rest) = instruction
            .operands
            .split_first()
            .filter(|_| instruction.opcode == Op::ExtInst)?;
        self.string(*set)?
            .starts_with("NonSemantic.Shader.DebugInfo")
            .then_some(rest)
    }

    /// The file of a `DebugSource`.
    fn file(self, source: u32) -> Option<String> {
        self.string(*self.operands(source)?.get(2)?)
    }

    fn line(self, index: usize) -> Option<SourceLine> {
        for instruction in self.before(index) {
            let (file, line, column) = match (
                instruction.opcode,
                instruction.operands,
                self.debug(instruction),
            ) {
                (Op::Line, &[file, line, column], _) => (self.string(file)?, line, column),
                (.., Some(&[DEBUG_LINE, source, line, _, column, _])) => (
                    self.file(source)?,
                    self.constant(line)?,
                    self.constant(column)?,
                ),
                (Op::NoLine | Op::Label, ..) | (.., Some([DEBUG_NO_LINE])) => return None,
                _ => continue,
            };
            return (line > 0).then_some(SourceLine { file, line, column });
        }
        None
    }

    /// naga gives the branch back to the head of a `loop` no line, so it takes the loop's first.
    fn line_of_target(self, index: usize) -> Option<SourceLine> {
        let branch = Some(self.0.instruction(index)).filter(|it| it.opcode == Op::Branch)?;
        let head = self.0.definition(*branch.operands.first()?)?.index;
        (head..index).find_map(|it| self.line(it))
    }

    fn inlined_at(self, index: usize) -> impl Iterator<Item = SourceLine> {
        let block = self.before(index).take_while(|it| it.opcode != Op::Label);
        let mut scopes = block.filter_map(|it| self.debug(it));
        let scope = scopes.find(|it| matches!(it, [DEBUG_SCOPE | DEBUG_NO_SCOPE, ..]));
        let mut next = scope.and_then(|it| it.get(2).copied());
        std::iter::from_fn(move || {
            let &[_, _, line, scope, ref outer @ ..] = self.operands(next?)? else {
                return None;
            };
            next = outer.first().copied();
            let source = match self.operands(scope)? {
                [_, DEBUG_FUNCTION, _, _, source, ..] | [_, _, source, ..] => *source,
                _ => return None,
            };
            Some(SourceLine {
                file: self.file(source)?,
                line: self.constant(line)?,
                column: 0,
            })
        })
    }

    fn only_call(self, index: usize) -> Option<usize> {
        let function = self
            .before(index)
            .find(|it| it.opcode == Op::Function)?
            .result?;
        let all = self.0.instructions();
        let mut calls =
            all.filter(|it| it.opcode == Op::FunctionCall && it.operands[0] == function);
        let first = calls.next()?.index;
        let line = self.line(first);
        calls.all(|it| self.line(it.index) == line).then_some(first)
    }
}
