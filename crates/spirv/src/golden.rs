//! The text in which a module is stored as a golden.
//!
//! It assembles to a module with no difference from the one stored, if that defines no id twice.
//! It has no id's number, nor the bound or the generator, so a small change to the module changes
//! few of its lines.

use rustc_hash::FxHashMap;

use crate::diff::{counterparts, ids_of, mix, mix_all};
use crate::text::{INDENT, Namer, Names, Printer, assemble_with_names};
use crate::{
    AssembleError, AssembleOptions, Instruction, Module, Op, TextVersion, Version, literal_string,
};

/// The module that a golden holds. Its lines may end with CR LF, as some checkouts make them.
pub fn read(text: &str) -> Result<Module, AssembleError> {
    Ok(read_with_names(text)?.0)
}

fn read_with_names(text: &str) -> Result<(Module, FxHashMap<u32, String>), AssembleError> {
    let version = TextVersion::HeaderOr(Some(Version::LATEST));
    let options = AssembleOptions {
        version,
        preserve_numeric_ids: true,
    };
    assemble_with_names(text.replace("\r\n", "\n").as_bytes(), &options)
}

/// The golden of `module`. Give the golden that it replaces, if there is one: ids then keep the
/// names that they have there, so that the lines that change are those that `diff` shows.
pub fn write(module: &Module, previous: Option<&str>) -> String {
    // What cannot be decoded may hold ids, so then none can be renamed.
    let names = match module.check_operands() {
        Ok(()) => stable_names(module, previous),
        Err(_) => Names::numeric(),
    };
    let mut printer = Printer::new(module, &names);
    (printer.indent, printer.lossless) = (INDENT, true);
    let mut text = format!("; SPIR-V\n; Version: {}\n", module.version()).into_bytes();
    for instruction in module.instructions() {
        if instruction.opcode == Op::Function {
            text.push(b'\n');
        }
        printer.write(instruction, &mut text);
        text.push(b'\n');
    }
    String::from_utf8_lossy(&text).into_owned()
}

fn stable_names(module: &Module, previous: Option<&str>) -> Names {
    let mut namer = Namer::without_numbers(module);
    if let Some((old, old_names)) = previous.and_then(|text| read_with_names(text).ok()) {
        let counterparts = counterparts(&old, module);
        for id in module
            .instructions()
            .filter_map(|instruction| instruction.result)
        {
            if let Some(name) = counterparts.get(&id).and_then(|old| old_names.get(old)) {
                namer.claim(id, name);
            }
        }
        // A name that passed to another id would hide the change from a reader of the text.
        old_names.values().for_each(|name| namer.reserve(name));
    }
    module
        .instructions()
        .for_each(|instruction| namer.read_annotation(instruction));
    module
        .entry_points()
        .for_each(|entry| namer.claim(entry.function, &entry.name));
    let (mut scope, mut described) = (0, module.id_map());
    for instruction in module.instructions() {
        let Some(id) = instruction.result else {
            continue;
        };
        let is_global = scope == 0 || instruction.opcode == Op::Function;
        if is_global || matches!(instruction.opcode, Op::Variable | Op::FunctionParameter) {
            described.get_or_insert_with(id, || ());
        }
        if namer.name(id).is_none() {
            let name_of = |id| namer.name(id).filter(|_| described.contains(id));
            let name = descriptive_name(module, instruction, &namer).unwrap_or_else(|| {
                hashed_name(
                    module,
                    instruction,
                    if is_global { 0 } else { scope },
                    name_of,
                )
            });
            namer.claim(id, &name);
        }
        if instruction.opcode == Op::Function {
            scope = mix_all(1, namer.name(id).unwrap_or_default().bytes());
        }
    }
    ids_of(module)
        .into_iter()
        .for_each(|id| namer.claim(id, "undefined"));
    namer.finish()
}

/// The name that a listing gives to a type or constant, unless a part has no name yet.
fn descriptive_name(module: &Module, instruction: Instruction, namer: &Namer) -> Option<String> {
    if instruction.opcode == Op::ExtInstImport {
        return Some(literal_string(instruction.operands).0);
    }
    let name = namer.derive(module, instruction)?;
    let mut parts = module
        .operands(instruction)
        .flatten()
        .filter_map(|operand| operand.id())
        .chain(instruction.result_type);
    parts.all(|id| namer.name(id).is_some()).then_some(name)
}

/// The opcode and a hash of the operands, such as `load_3fa`. An operand that is itself a
/// temporary counts only by its opcode, so that a change does not run down a chain of uses.
fn hashed_name<'a>(
    module: &Module,
    instruction: Instruction,
    scope: u64,
    name_of: impl Fn(u32) -> Option<&'a str>,
) -> String {
    let add_id = |hash, id| match name_of(id) {
        Some(name) => mix_all(hash, name.bytes()),
        None => mix(
            hash,
            module
                .definition(id)
                .map_or(0, |definition| definition.opcode.0)
                .into(),
        ),
    };
    let hash = instruction.result_type.into_iter().fold(scope, add_id);
    let hash = module
        .operands(instruction)
        .flatten()
        .fold(hash, |hash, operand| match operand.id() {
            Some(id) => add_id(hash, id),
            None => mix_all(hash, operand.words.iter().copied()),
        });
    let opcode = instruction.opcode.to_string();
    let stem = opcode
        .trim_start_matches("Op")
        .trim_start_matches("Type")
        .to_ascii_lowercase();
    format!("{stem}_{:03x}", hash >> 52)
}
