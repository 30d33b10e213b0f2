//! Has a compiler say which line of the source each instruction comes from.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::Path;

use process::Command;
use spirv::{Class, Instruction, Module, Op, literal_string};

use crate::input::Input;
use crate::preset::{Family, Method};
use crate::{Compiler, Link, Target, ToolError, Workspace};

/// The function whose calls carry lines through LLVM's SPIR-V back end, which writes none.
const MARKER: &str = "crosslit.line";

impl Compiler {
    /// The same compiler with each of its ways of writing debug information, the best first. There is
    /// none for a user's command, or if some link writes text, which has lines of its own.
    pub fn with_debug_information(&self) -> impl Iterator<Item = Self> {
        let keeps_lines = !self.links.iter().any(|it| it.definition.target.is_text());
        let ways = if keeps_lines {
            self.links[0].debug_ways().len()
        } else {
            0
        };
        (0..ways).map(|way| {
            let mut own = self.clone();
            own.links[0].debug_way = Some(way);
            own
        })
    }
}

impl Link {
    fn debug_ways(&self) -> &'static [&'static [&'static str]] {
        let Method::Family(family) = self.definition.method else {
            return &[];
        };
        match (family, &self.definition.target) {
            (Family::Naga | Family::Assembler, _) => &[&[]],
            // Only `vulkan` records inlined calls, but DXC fails on some shaders with it.
            (Family::Dxc, Target::SpirV) => &[&["-fspv-debug=vulkan"], &["-fspv-debug=line"]],
            (Family::Dxc | Family::ClangHlsl, Target::Dxil) => &[&["-Zi", "-Qembed_debug"]],
            // Its DXIL has the lines of the HLSL that it gives DXC.
            (Family::Slang, Target::Dxil) => &[],
            (Family::Slang | Family::Glslang, _) => &[&["-g"]],
            (Family::ClangOpenCl, _) => &[
                &["-gline-tables-only", "-fno-inline"],
                &["-gline-tables-only"],
            ],
            (Family::Dxc | Family::ClangHlsl | Family::Llc, _) => &[],
        }
    }

    pub(crate) fn debug_flags(&self) -> &'static [&'static str] {
        self.debug_way.map_or(&[], |way| self.debug_ways()[way])
    }

    /// Compiles to LLVM's IR, puts a call of [`MARKER`] before each instruction that has a line,
    /// compiles that, and makes each call an `OpLine`.
    pub(crate) fn run_clang_with_lines(
        &self,
        program: &Path,
        arguments: &[String],
        input: &Input<'_>,
        workspace: &mut Workspace,
    ) -> Result<Vec<u8>, ToolError> {
        let to_ir = [arguments, &["-S".into(), "-emit-llvm".into()]].concat();
        let ir = self.run_preset(program, &to_ir, input, "lines.ll", workspace)?;
        let (marked, lines) = with_markers(&String::from_utf8_lossy(&ir));
        let marked = workspace.write("lines.ll", marked.as_bytes())?;
        let command = Command::new(program).args(arguments).args([
            "-Xclang",
            "-disable-llvm-passes",
            "-o",
            "-",
        ]);
        let bytes = workspace
            .run(&self.definition.name, &command.arg(marked))?
            .stdout;
        let module = Module::parse(&bytes).map_err(|error| ToolError::failed(error.to_string()))?;
        let mut names = module.instructions().filter(|it| it.opcode == Op::Name);
        let marker = names
            .find(|it| literal_string(&it.operands[1..]).0 == MARKER)
            .map(|it| it.operands[0]);
        Ok(with_lines(&module, |it| match (it.opcode, it.operands) {
            (Op::FunctionCall, &[function, number]) if Some(function) == marker => {
                let number = module
                    .definition(number)
                    .and_then(|it| it.operands.first())
                    .unwrap_or(&0);
                (lines.get(*number as usize).cloned(), None)
            }
            _ => (None, Some(it)),
        }))
    }
}

/// A file, a line and a column.
type Line = (String, u32, u32);

/// The IR with its markers, and the line that each one's argument stands for.
fn with_markers(ir: &str) -> (String, Vec<Line>) {
    let nodes = HashMap::<_, _>::from_iter(
        ir.lines()
            .filter(|it| it.starts_with('!'))
            .filter_map(|it| it.split_once(" = ")),
    );
    let field = |node: &str, name: &str| {
        let (_, rest) = nodes.get(node)?.split_once(&format!("{name}: "))?;
        match rest.strip_prefix('"') {
            Some(text) => text.split('"').next(),
            None => rest.split([',', ')']).next(),
        }
    };
    let line_of = |instruction: &str| {
        let node = instruction.split_once(", !dbg ")?.1.split(',').next()?;
        let file = field(field(field(node, "scope")?, "file")?, "filename")?;
        let column = field(node, "column").and_then(|it| it.parse().ok());
        Some((
            file.to_owned(),
            field(node, "line")?.parse().ok()?,
            column.unwrap_or(0),
        ))
    };
    let (mut marked, mut lines) = (String::new(), Vec::new());
    for text in ir.lines() {
        // A phi must start its block, and the last line of a switch is no instruction.
        let is_instruction =
            text.starts_with("  ") && !text.contains(" = phi ") && !text.starts_with("  ]");
        if let Some(line) = line_of(text).filter(|_| is_instruction) {
            _ = writeln!(
                marked,
                "  call spir_func void @{MARKER}(i32 {})",
                lines.len()
            );
            lines.push(line);
        }
        marked.extend([text, "\n"]);
    }
    (
        marked + &format!("declare spir_func void @{MARKER}(i32)\n"),
        lines,
    )
}

/// A module that was assembled, with the lines of its own text.
pub(crate) fn with_own_lines(module: &Module, file: &str) -> Vec<u8> {
    let first = module
        .instructions()
        .take_while(|it| it.opcode != Op::Function)
        .count();
    with_lines(module, |it| {
        // Nothing may stand between a merge instruction and its branch.
        let is_free = it.index > first
            && !matches!(
                module.instruction(it.index - 1).opcode,
                Op::SelectionMerge | Op::LoopMerge
            );
        let line = module
            .line_of(it.index)
            .filter(|_| is_free && !matches!(it.opcode, Op::Label | Op::FunctionEnd));
        (line.map(|line| (file.into(), line, 0)), Some(it))
    })
}

/// `each` gives the line that starts at an instruction, and the instruction if it is to stay.
fn with_lines<'m>(
    module: &'m Module,
    each: impl Fn(Instruction<'m>) -> (Option<Line>, Option<Instruction<'m>>),
) -> Vec<u8> {
    let encode =
        |op: Op, operands: &[u32]| [&[(operands.len() as u32 + 1) << 16 | op.0], operands].concat();
    let (mut files, mut strings, mut rest) = (HashMap::new(), Vec::new(), Vec::new());
    let is_head =
        |it: &Instruction<'_>| matches!(it.opcode.class(), Class::ModeSetting | Class::Extension);
    let head = module.instructions().take_while(is_head).count();
    for (line, kept) in module.instructions().skip(head).map(each) {
        if let Some((file, line, column)) = line {
            let next = module.bound() + files.len() as u32;
            let id = *files.entry(file).or_insert_with_key(|file| {
                strings.extend(encode(
                    Op::String,
                    &Vec::from_iter(
                        [next]
                            .into_iter()
                            .chain(spirv::string_words(file.as_bytes())),
                    ),
                ));
                next
            });
            rest.extend(encode(Op::Line, &[id, line, column]));
        }
        rest.extend(kept.into_iter().flat_map(|it| module.words_of(it.index)));
    }
    let end = if head < module.len() {
        module.offset_of(head)
    } else {
        module.words().len()
    };
    let mut words = [&module.words()[..end], &strings, &rest].concat();
    // The header's bound.
    words[3] += files.len() as u32;
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
