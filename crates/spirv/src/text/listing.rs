//! Writes a whole module as text, laid out as spirv-dis lays it out.

use std::io::{self, Write};

use rustc_hash::FxHashMap;

use super::colour::{GREY, RESET, visible_length};
use super::{Names, Printer, blocks};
use crate::grammar::generator_name;
use crate::{Class, Instruction, Module, Op};

/// The column in which opcodes start.
pub(crate) const INDENT: usize = 15;
const COMMENT_COLUMNS: std::ops::RangeInclusive<usize> = 50..=256;
/// How much text is gathered before it is written.
const CHUNK: usize = 1 << 16;

/// The default is that of spirv-dis, and each field is one of its flags.
#[derive(Clone, Debug, Default)]
pub struct ListingOptions {
    pub no_header: bool,
    pub no_indent: bool,
    pub raw_id: bool,
    pub offsets: bool,
    pub comment: bool,
    pub nested_indent: bool,
    pub reorder_blocks: bool,
    pub color: bool,
}

/// The module as spirv-dis lists it. An instruction that cannot be decoded is listed as
/// `OpUnknown`; [`Module::check_operands`] tells why.
pub fn disassemble(module: &Module) -> String {
    let mut text = Vec::new();
    write_listing(module, &ListingOptions::default(), &mut text).expect("a Vec takes every write");
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into())
}

/// Writes the listing, in which a string keeps its bytes even where they are not UTF-8.
pub fn write_listing(
    module: &Module,
    options: &ListingOptions,
    to: &mut dyn Write,
) -> io::Result<()> {
    let numeric = Names::numeric();
    let names = if options.raw_id {
        &numeric
    } else {
        module.names()
    };
    let mut printer = Printer::new(module, names);
    printer.indent = if options.no_indent { 0 } else { INDENT };
    printer.has_colour = options.color;
    let mut comments = Comments {
        printer,
        names,
        headings: Vec::new(),
        decorations: FxHashMap::default(),
        column: 0,
    };
    let mut out = Vec::with_capacity((module.words().len() * 16).min(CHUNK + 1024));
    if !options.no_header {
        write_header(module, &mut out)?;
    }
    for (index, depth) in arranged(module, options) {
        let instruction = module.instruction(index);
        if options.comment {
            comments.write_heading(instruction, options.nested_indent, &mut out)?;
        }
        if options.nested_indent {
            let is_label = instruction.opcode == Op::Label;
            out.extend(is_label.then_some(b'\n'));
            printer.nesting = depth.map_or(0, |depth| 2 * (depth + usize::from(!is_label)));
        }
        let start = out.len();
        printer.write(instruction, &mut out);
        if options.comment || options.offsets {
            let mut notes = Vec::new();
            if options.offsets {
                let mut note = Vec::new();
                printer.paint(GREY, &mut note);
                write!(note, "{:#010x}", 4 * module.offset_of(index))?;
                printer.paint(RESET, &mut note);
                notes.push(note);
            }
            if options.comment {
                notes.extend(comments.notes_on(instruction));
            }
            comments.append(&notes, visible_length(&out[start..]), &mut out);
        }
        out.push(b'\n');
        if out.len() >= CHUNK {
            to.write_all(&out)?;
            out.clear();
        }
    }
    to.write_all(&out)
}

/// The index of each instruction in the order of the listing. One in a block has that block's depth,
/// if the options ask for the structure.
fn arranged(
    module: &Module,
    options: &ListingOptions,
) -> impl Iterator<Item = (usize, Option<usize>)> {
    let is_structured = options.nested_indent || options.reorder_blocks;
    let (mut next, mut function) = (0, Vec::new().into_iter());
    std::iter::from_fn(move || {
        if function.len() == 0
            && is_structured
            && next < module.len()
            && module.instruction(next).opcode == Op::Label
        {
            let mut blocks = blocks::in_structured_order(module, next);
            if !options.reorder_blocks {
                blocks.sort_by_key(|block| block.instructions.start);
            }
            let lines =
                |it: blocks::Block| it.instructions.map(move |index| (index, Some(it.depth)));
            function = Vec::from_iter(blocks.into_iter().flat_map(lines)).into_iter();
        }
        next += 1;
        function
            .next()
            .or((next <= module.len()).then_some((next - 1, None)))
    })
}

fn write_header(module: &Module, out: &mut Vec<u8>) -> io::Result<()> {
    let (tool, release) = (
        (module.generator() >> 16) as u16,
        module.generator() & 0xffff,
    );
    let tool = generator_name(tool).map_or_else(|| format!("Unknown({tool})"), str::to_owned);
    writeln!(out, "; SPIR-V\n; Version: {}", module.version())?;
    writeln!(out, "; Generator: {tool}; {release}")?;
    writeln!(
        out,
        "; Bound: {}\n; Schema: {}",
        module.bound(),
        module.schema()
    )
}

/// What `--comment` and `--offsets` add.
struct Comments<'a> {
    printer: Printer<'a>,
    names: &'a Names,
    headings: Vec<&'static str>,
    decorations: FxHashMap<u32, Vec<Vec<u8>>>,
    /// Where the previous line's comment starts, which the next one lines up with.
    column: usize,
}

impl Comments<'_> {
    fn write_heading(
        &mut self,
        instruction: Instruction,
        is_nested: bool,
        out: &mut Vec<u8>,
    ) -> io::Result<()> {
        let heading = match (instruction.opcode.class(), instruction.result) {
            (_, Some(id)) if instruction.opcode == Op::Function => {
                // Blank lines then set blocks apart, so functions get two.
                out.extend(is_nested.then_some(b'\n'));
                let name = self.names.text(id);
                return writeln!(out, "\n{:1$}; Function {name}", "", self.printer.indent);
            }
            (Class::Annotation, None) => "Annotations",
            (Class::Debug, _) => "Debug Information",
            (Class::TypeDeclaration, Some(_)) => "Types, variables and constants",
            _ => return Ok(()),
        };
        if !self.headings.contains(&heading) {
            self.headings.push(heading);
            writeln!(out, "\n{:1$}; {heading}", "", self.printer.indent)?;
        }
        Ok(())
    }

    fn notes_on(&mut self, instruction: Instruction) -> Vec<Vec<u8>> {
        match (instruction.opcode, instruction.result) {
            (Op::Name, _) => return vec![format!("id %{}", instruction.operands[0]).into()],
            (Op::Decorate, _) => {
                let mut text = Vec::new();
                self.printer.write_operands(instruction, 1, &mut text);
                let notes = self.decorations.entry(instruction.operands[0]).or_default();
                notes.push(text.trim_ascii_start().to_vec());
            }
            (_, Some(id)) => return self.decorations.remove(&id).unwrap_or_default(),
            _ => {}
        }
        Vec::new()
    }

    fn append(&mut self, notes: &[Vec<u8>], line_length: usize, out: &mut Vec<u8>) {
        if notes.is_empty() {
            self.column = 0;
            return;
        }
        let column = (line_length + 2)
            .max(self.column)
            .max(*COMMENT_COLUMNS.start());
        let column = column.next_multiple_of(4);
        self.column = column.min(*COMMENT_COLUMNS.end());
        out.resize(out.len() + column - line_length, b' ');
        out.extend(b"; ");
        out.extend(notes.join(&b", "[..]));
    }
}
